//! Changes to the fields of an object and the elements of an array.

use std::collections::{HashMap, HashSet};

use super::model::{Dialect, Field, Kind, Model, Rest, Shape, Type, pattern_matches};
use super::rename::{self, Candidate, Evidence};
use super::types::Findings;
use super::{Change, ChangeKind, Sides, Versions, units};
use crate::domain::path::{Path, Segment};

impl Versions<'_> {
    pub(super) fn compare_arrays(self, old: &Type, new: &Type, found: &mut Findings) {
        for index in 0..old.positions.len().max(new.positions.len()) {
            let at = |array: &Type| array.positions.get(index).cloned().unwrap_or_else(|| rest_shape(array));
            found.descend(Segment::Element, at(old), at(new));
        }
        self.compare_rest(Segment::Element, old, new, found);
    }

    pub(super) fn compare_objects(self, old: &Type, new: &Type, found: &mut Findings) {
        if self.is(Dialect::Protobuf) {
            self.compare_messages(old, new, found);
        } else {
            self.compare_by_name(old, new, found);
        }
        if self.is(Dialect::JsonSchema) {
            let under = |object: &Type, pattern: &String| {
                let own = object.patterns.iter().find(|(other, _)| other == pattern);
                own.map_or_else(|| rest_shape(object), |(_, shape)| shape.clone())
            };
            for (pattern, shape) in &old.patterns {
                found.descend(Segment::AnyKey, shape.clone(), under(new, pattern));
            }
            for (pattern, shape) in &new.patterns {
                found.descend(Segment::AnyKey, under(old, pattern), shape.clone());
            }
        }
        self.compare_rest(Segment::AnyKey, old, new, found);
    }

    fn compare_rest(self, step: Segment, old: &Type, new: &Type, found: &mut Findings) {
        match (&old.rest, &new.rest) {
            (Rest::Of(before), Rest::Of(after)) => found.descend(step, before.clone(), after.clone()),
            _ if !self.is(Dialect::JsonSchema) || old.rest == new.rest => {}
            (_, Rest::Closed) if old.kind == Kind::Object => {
                let closed = Change::here(ChangeKind::Stricter, "no longer allows other properties");
                found.changes.push(closed.unreadable_by(Sides::NEW_READERS));
            }
            (Rest::Closed, _) if old.kind == Kind::Object => {
                let opened = Change::here(ChangeKind::Loosened, "now allows other properties");
                found.changes.push(opened.unreadable_by(Sides::OLD_READERS));
            }
            _ => found.descend(step, rest_shape(old), rest_shape(new)),
        }
    }

    fn compare_by_name(self, old: &Type, new: &Type, found: &mut Findings) {
        let new_fields: HashMap<&str, &Field> = new.fields.iter().map(|field| (field.name.as_str(), field)).collect();
        let old_names: HashSet<&str> = old.fields.iter().map(|field| field.name.as_str()).collect();
        let mut removed = Vec::new();
        for before in &old.fields {
            match new_fields.get(before.name.as_str()) {
                Some(after) => self.compare_fields(before, after, found),
                None => removed.push(before),
            }
        }
        let added: Vec<&Field> = new.fields.iter().filter(|field| !old_names.contains(field.name.as_str())).collect();
        let renames = rename::pair(&candidates(self.old, &removed), &candidates(self.new, &added));
        for rename in &renames {
            self.rename((old, removed[rename.removed]), (new, added[rename.added]), rename.evidence, found);
        }
        let (from, to): (HashSet<_>, HashSet<_>) = renames.iter().map(|rename| (rename.removed, rename.added)).unzip();
        for (_, field) in removed.iter().enumerate().filter(|(index, _)| !from.contains(index)) {
            self.removed(field, new, found);
        }
        for (_, field) in added.iter().enumerate().filter(|(index, _)| !to.contains(index)) {
            self.added(field, old, found);
        }
    }

    fn rename(
        self,
        (old, before): (&Type, &Field),
        (new, after): (&Type, &Field),
        why: Evidence,
        found: &mut Findings,
    ) {
        let mut apart = Findings::default();
        self.removed(before, new, &mut apart);
        self.added(after, old, &mut apart);
        let failing = apart.changes.iter().fold(Sides::NONE, |sides, change| sides | change.unreadable);
        let unaliased = Sides {
            old_readers: !before.aliases.contains(&after.name),
            new_readers: !after.aliases.contains(&before.name),
        };
        let mut change = renamed(before, after).unreadable_by(failing & unaliased);
        if why == Evidence::SameType {
            change = change.noting("Or one field was removed and another of the same type added.");
            // A guess must not hide that the added field is required.
            found.changes.extend(apart.changes.into_iter().filter(|change| change.kind.breaks().new_readers));
        } else {
            change.breaks = unaliased | Sides::OLD_READERS;
            self.compare_fields(before, after, found);
        }
        found.changes.push(change);
        found.inner.append(&mut apart.inner);
    }

    pub(super) fn removed(self, field: &Field, new: &Type, found: &mut Findings) {
        let successors = shapes_for_undeclared(new, &field.name);
        let is_free_form = !successors.is_empty() || new.fields.is_empty() && new.rest == Rest::Open;
        let refused = successors.is_empty() && new.rest == Rest::Closed;
        for shape in successors {
            found.descend(Segment::key(&field.name), field.shape.clone(), shape.clone());
        }
        // Keys that were seen are not gone just because a schema leaves them unnamed.
        if self.dialect().is_none() && self.old_is_observed() && is_free_form || field.shape.is_empty() && refused {
            return;
        }
        let change = if field.shape.is_empty() && self.is(Dialect::JsonSchema) {
            Change::here(ChangeKind::Loosened, "is now allowed")
        } else {
            Change::here(ChangeKind::Removed, "removed")
        };
        let sides = Sides { old_readers: field.required, new_readers: refused };
        found.changes.push(Change { breaks: change.breaks | sides, ..change }.unreadable_by(sides).at_key(&field.name));
    }

    pub(super) fn added(self, field: &Field, old: &Type, found: &mut Findings) {
        let forerunners = shapes_for_undeclared(old, &field.name);
        let refused = forerunners.is_empty() && old.rest == Rest::Closed;
        for shape in forerunners {
            found.descend(Segment::key(&field.name), shape.clone(), field.shape.clone());
        }
        let required = field.required && !self.new_is_observed();
        let (kind, message) = match required {
            true if self.new.dialect == Dialect::Avro => (ChangeKind::AddedWithoutDefault, "added with no default"),
            true => (ChangeKind::NewlyRequired, "added as required"),
            // The old side lists whole objects, which may hold this key.
            false if old.symbols.is_some() => (ChangeKind::Undecided, "added where the old schema lists whole objects"),
            false => (ChangeKind::Added, "added"),
        };
        let sides = Sides { old_readers: refused, new_readers: kind != ChangeKind::Added };
        found.changes.push(Change::here(kind, message).unreadable_by(sides).at_key(&field.name));
    }

    pub(super) fn compare_fields(self, old: &Field, new: &Field, found: &mut Findings) {
        let mut changes: Vec<Change> = self.presence_change(old, new).into_iter().collect();
        if self.dialect().is_some() {
            let is_numeric = old.shape.iter().any(|&id| self.old[id].kind.family() == Kind::Number);
            let has_format = |model: &Model, field: &Field| field.shape.iter().any(|&id| model[id].format.is_some());
            // A format says more than prose does, and is compared with the type.
            let trusts_prose =
                is_numeric && !(self.is(Dialect::Avro) && has_format(self.old, old) && has_format(self.new, new));
            changes.extend(units::meaning_change(old, new, trusts_prose));
            changes.extend(self.default_change(old, new));
            changes.extend(
                (new.deprecated && !old.deprecated).then(|| Change::here(ChangeKind::Deprecated, "deprecated")),
            );
        }
        found.changes.extend(changes.into_iter().map(|change| change.at_key(&old.name)));
        found.descend(Segment::key(&old.name), old.shape.clone(), new.shape.clone());
    }

    fn presence_change(self, old: &Field, new: &Field) -> Option<Change> {
        // An Avro writer writes every field, so a default matters only for messages older than the field.
        let (kind, message, unreadable) = match (old.required, new.required) {
            (false, true) if self.new_is_observed() => return None,
            (false, true) if self.is(Dialect::Avro) => (ChangeKind::NewlyRequired, "lost its default", Sides::NONE),
            (false, true) => (ChangeKind::NewlyRequired, "is now required", Sides::NEW_READERS),
            (true, false) if self.old_is_observed() && !self.new_is_observed() => return None,
            (true, false) if self.is(Dialect::Avro) => (ChangeKind::MadeOptional, "gained a default", Sides::NONE),
            (true, false) => (ChangeKind::MadeOptional, "is now optional", Sides::OLD_READERS),
            _ => return None,
        };
        Some(Change::here(kind, message).unreadable_by(unreadable))
    }

    fn default_change(self, old: &Field, new: &Field) -> Option<Change> {
        let is_protobuf = self.is(Dialect::Protobuf);
        let shown =
            |field: &Field| field.default.as_ref().map(ToString::to_string).or(is_protobuf.then(|| "none".into()));
        let (from, to) = shown(old).zip(shown(new)).filter(|_| old.default != new.default)?;
        let change = Change::here(ChangeKind::DefaultChanged, format!("default changed from {from} to {to}"));
        // A Protobuf writer may leave a default out, and each reader then fills in its own.
        Some(if is_protobuf { change.only_breaking(Sides::BOTH) } else { change })
    }
}

pub(super) fn renamed(old: &Field, new: &Field) -> Change {
    let change = Change::here(ChangeKind::Renamed, format!("renamed to {}", Path::of_keys([new.name.as_str()])));
    Change { replacement: Some(Path::of_keys([new.name.as_str()])), ..change }.at_key(&old.name)
}

fn rest_shape(container: &Type) -> Shape {
    match &container.rest {
        Rest::Open => Model::anything(),
        Rest::Closed => Shape::new(),
        Rest::Of(shape) => shape.clone(),
    }
}

/// What an object says about a key that is none of its fields.
fn shapes_for_undeclared<'a>(object: &'a Type, key: &str) -> Vec<&'a Shape> {
    let patterned = object.patterns.iter().filter(|(pattern, _)| pattern_matches(pattern, key) != Some(false));
    let shapes: Vec<&Shape> = patterned.map(|(_, shape)| shape).collect();
    match &object.rest {
        Rest::Of(shape) if shapes.is_empty() => vec![shape],
        _ => shapes,
    }
}

fn candidates<'a>(model: &Model, fields: &[&'a Field]) -> Vec<Candidate<'a>> {
    let candidate = |field: &&'a Field| {
        let types = field.shape.iter().map(|&id| &model[id]).filter(|of| of.kind != Kind::Null);
        let mut words: Vec<&str> =
            types.flat_map(|of| of.fields.iter().map(|inner| inner.name.as_str()).chain([of.kind.name()])).collect();
        words.sort_unstable();
        Candidate {
            name: &field.name,
            aliases: &field.aliases,
            type_key: words.join(" "),
            description: field.description.as_deref(),
        }
    };
    fields.iter().map(candidate).collect()
}
