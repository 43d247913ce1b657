//! One group against one field or version: what Kafka hands it, apart from what its code does with that.

use std::collections::BTreeSet;

use super::{Ahead, FieldView, Readership, TopicView};
use crate::domain::label::{Variant, same_event_loosely};
use crate::domain::usage::Needs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub received: bool,
    pub ahead: bool,
    pub usage: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Reads,
    Fallback,
    Unknown,
    Unused,
}

impl Cell {
    fn of<T: Ord>(name: &T, received: &BTreeSet<T>, ahead: &[Ahead<T>], usage: Use) -> Self {
        Self { received: received.contains(name), ahead: ahead.iter().any(|own| own.name == *name), usage }
    }
}

impl Readership {
    pub fn counts(&self) -> bool {
        !self.ignored && self.retired.is_none()
    }

    pub fn on_field(&self, field: &FieldView) -> Cell {
        let lists =
            [(&field.read_by, Use::Reads), (&field.fallback_of, Use::Fallback), (&field.unknown_to, Use::Unknown)];
        let usage =
            lists.into_iter().find(|(groups, _)| groups.contains(&self.group)).map_or(Use::Unused, |(_, usage)| usage);
        Cell::of(&field.path, &self.received_fields, &self.fields_ahead, usage)
    }

    pub fn on_variant(&self, variant: &Variant) -> Cell {
        let usage = match self.usage.iter().filter_map(|statement| handles(&statement.needs, variant)).max() {
            Some(true) => Use::Reads,
            Some(false) => Use::Unused,
            None => Use::Unknown,
        };
        Cell::of(variant, &self.received_versions, &self.versions_ahead, usage)
    }
}

/// Missing where it does not say.
fn handles(needs: &Needs, variant: &Variant) -> Option<bool> {
    let is_event = |name: &String| variant.event.as_ref().is_none_or(|event| same_event_loosely(name, event));
    if !needs.event.as_ref().is_none_or(is_event) {
        return None;
    }
    let event = needs.events.as_ref().filter(|_| variant.event.is_some()).map(|events| events.iter().any(is_event));
    match &variant.version {
        Some(version) if event != Some(false) => needs.versions.as_ref().map(|versions| versions.contains(version)),
        _ => event.or(needs.event.as_ref().map(|_| true)),
    }
}

impl TopicView {
    /// The fields that no group is known to need, without those beneath them.
    pub fn unread_fields(&self) -> Vec<&FieldView> {
        let is_unread = |field: &&FieldView| field.read_by.is_empty() && field.fallback_of.is_empty();
        let mut unread: Vec<_> = self.fields.iter().filter(is_unread).collect();
        unread.dedup_by(|field, above| above.path.contains(&field.path));
        unread
    }
}
