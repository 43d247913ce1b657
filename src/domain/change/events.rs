//! Setting a schema beside messages: which event types it describes, and what lies inside its envelope.

use std::collections::BTreeSet;

use super::model::{Dialect, Kind, Model, Shape};
use super::observed::Observation;
use super::unions::constant;
use crate::domain::census::Census;
use crate::domain::envelope::Envelope;
use crate::domain::label::same_event_loosely;

impl Census {
    /// The event type that `name` spells, if it can be only one.
    pub fn event_called(&self, name: &str) -> Option<String> {
        let events = self.events();
        let alike: Vec<&String> = events.keys().filter(|event| same_event_loosely(event, name)).collect();
        let only = if let [only] = alike[..] { Some(only) } else { None };
        events.get_key_value(name).map(|(event, _)| event).or(only).cloned()
    }

    /// The messages of one event type, or of all.
    pub fn model(&self, in_event: Option<&str>) -> Model {
        Model::observed(self.observations_in(in_event))
    }

    fn observations_in(&self, in_event: Option<&str>) -> Vec<Observation> {
        let mut all = self.observations();
        all.retain(|seen| {
            seen.event.as_deref().zip(in_event).is_none_or(|(own, wanted)| same_event_loosely(own, wanted))
        });
        all
    }

    /// The messages that `schema` is about, with event types as it spells them.
    pub fn model_beside(&self, schema: &Model, in_event: Option<&str>) -> Model {
        let (tags, mut all) = (schema.tags(), self.observations_in(in_event));
        for seen in &mut all {
            let tag = |event: &String| tags.iter().find(|tag| same_event_loosely(tag, event)).unwrap_or(event).clone();
            seen.event = seen.event.as_ref().map(tag);
            // A field that is not set counts as null, which no Protobuf type mentions.
            seen.kinds.retain(|kind| *kind != Kind::Null || schema.dialect != Dialect::Protobuf);
        }
        Model::observed(all)
    }
}

impl Model {
    /// The one event type in `census` that this schema's `name`, or one of its constants, spells.
    pub fn event_in(&self, name: Option<&str>, census: &Census) -> Option<String> {
        let [root] = self.root[..] else { return None };
        let constants = self[root].fields.iter().filter_map(|field| constant(self, &self[root], &field.name));
        let names = constants.chain(self[root].name.clone()).chain(name.map(str::to_owned));
        let mut events: BTreeSet<String> = names.filter_map(|name| census.event_called(&name)).collect();
        events.pop_first().filter(|_| events.is_empty())
    }

    /// The event itself, where the schema describes one of `envelopes` around it.
    pub fn inside(mut self, envelopes: &BTreeSet<Envelope>) -> Self {
        for envelope in Envelope::OUTERMOST_FIRST.iter().filter(|own| envelopes.contains(own)) {
            let fields = || self.root.iter().flat_map(|&id| &self[id].fields);
            let wrapped = fields().filter(|field| envelope.inner_keys().contains(&field.name.as_str()));
            let events: BTreeSet<_> =
                wrapped.flat_map(|field| &field.shape).filter(|&&id| self[id].kind.is_container()).copied().collect();
            if !events.is_empty() && fields().any(|field| field.name == envelope.attributes()[0]) {
                self.root = Shape::from_iter(events);
            }
        }
        self
    }
}
