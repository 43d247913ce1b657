//! Which of a value's old types answers to which of its new ones.

use std::collections::BTreeSet;

use serde_json::Value;

use super::model::{Dialect, Kind, Model, Type, TypeId};
use super::{Change, ChangeKind, Sides, Versions};

/// A type of one version, with those of the other that may stand for it.
pub struct Counterparts {
    /// The readers who need one of the pairs to fit.
    pub serves: Sides,
    pub event: Option<String>,
    pub pairs: Vec<(TypeId, TypeId)>,
}

#[derive(Default)]
pub struct Matching {
    pub changes: Vec<Change>,
    pub counterparts: Vec<Counterparts>,
}

struct Branch<'a> {
    id: TypeId,
    of: &'a Type,
    /// What tells it from its neighbours: its name, or a constant such as `"type": "OrderCreated"`.
    tag: Option<String>,
}

impl<'a> Versions<'a> {
    pub(super) fn match_shapes(self, old: &[TypeId], new: &[TypeId], at_root: bool) -> Matching {
        let key = discriminator(self.old, old).or_else(|| discriminator(self.new, new));
        let (old, new) = (branches(self.old, old, key), branches(self.new, new, key));
        let several = |branches: &[Branch]| branches.iter().filter(|branch| branch.tag.is_some()).count() > 1;
        let tags_count = match self.dialect() {
            Some(dialect) => dialect == Dialect::Observed || several(&old) || several(&new),
            None => several(&old) && several(&new),
        };
        let names_events = at_root && (tags_count || several(&old) || several(&new));

        let mut matching = Matching::default();
        let mut unmatched = [Vec::new(), Vec::new()];
        for (side, (own, others)) in [(&old, &new), (&new, &old)].into_iter().enumerate() {
            for branch in own {
                let found = self.counterparts(branch, others, tags_count);
                let event = branch.tag.clone().filter(|_| names_events);
                let pair = |other: &&Branch| if side == 0 { (branch.id, other.id) } else { (other.id, branch.id) };
                if !found.is_empty() {
                    let serves = if side == 0 { Sides::NEW_READERS } else { Sides::OLD_READERS };
                    matching.counterparts.push(Counterparts { serves, event, pairs: found.iter().map(pair).collect() });
                } else if event.is_some() {
                    matching.changes.push(Change { event, ..self.event_change(side == 0) });
                } else {
                    unmatched[side].push(branch);
                }
            }
        }
        matching.changes.extend(self.union_change(&old, &new, &unmatched[0], &unmatched[1]));
        matching
    }

    fn counterparts<'b>(self, branch: &Branch, others: &'b [Branch<'a>], tags_count: bool) -> Vec<&'b Branch<'a>> {
        let known_as = |a: &Branch, b: &Branch| b.tag.as_ref().is_some_and(|tag| a.of.aliases.contains(tag));
        let related = |other: &&Branch| {
            let tags_differ = branch.tag.as_ref().zip(other.tag.as_ref()).is_some_and(|(a, b)| a != b);
            let is_other = tags_count && tags_differ && !known_as(branch, other) && !known_as(other, branch);
            let alike = branch.of.kind.family() == other.of.kind.family();
            !is_other && (alike || self.can_read(branch.of, other.of) || self.can_read(other.of, branch.of))
        };
        let mut found: Vec<&Branch> = others.iter().filter(related).collect();
        let is_twin = |other: &&Branch| (&other.of.spelling, &other.of.name) == (&branch.of.spelling, &branch.of.name);
        if self.is(Dialect::Avro) && found.iter().any(is_twin) {
            found.retain(is_twin);
        }
        found
    }

    fn event_change(self, removed: bool) -> Change {
        let is_declared = self.is(Dialect::JsonSchema) || self.is(Dialect::Avro);
        if removed {
            let unreadable = if self.new_is_observed() { Sides::NONE } else { Sides::NEW_READERS };
            Change::here(ChangeKind::EventRemoved, "event type removed").unreadable_by(unreadable)
        } else {
            let unreadable = Sides { old_readers: is_declared, new_readers: false };
            let added = Change::here(ChangeKind::EventAdded, "event type added").unreadable_by(unreadable);
            // An Avro reader cannot pass over a branch that it lacks.
            if self.is(Dialect::Avro) { added.only_breaking(unreadable) } else { added }
        }
    }

    fn union_change(self, old: &[Branch], new: &[Branch], lost: &[&Branch], gained: &[&Branch]) -> Option<Change> {
        let shows_no_type = |branches: &[Branch]| branches.iter().all(|branch| branch.of.kind == Kind::Null);
        let mut sides = Sides { old_readers: !gained.is_empty(), new_readers: !lost.is_empty() };
        // Messages show some of what their producer may write, never all of it.
        let only_unseen = self.new_is_observed()
            && (!sides.old_readers || shows_no_type(new) && self.old_is_observed())
            || self.old_is_observed() && shows_no_type(old) && (self.new_is_observed() || !sides.new_readers)
            || self.old_is_observed() && !self.new_is_observed() && !sides.new_readers;
        if !sides.any() || only_unseen {
            return None;
        }
        let only_null = |branches: &[&Branch]| branches.iter().all(|branch| branch.of.kind == Kind::Null);
        let is_untyped = |branches: &[Branch]| !branches.is_empty() && branches.iter().all(|branch| branch.of.implied);
        let from_to = format!("from {} to {}", describe(old), describe(new));
        if self.new_is_observed() && only_null(gained) {
            sides.new_readers = false;
        }
        let (kind, message) = match sides {
            Sides::OLD_READERS if old.is_empty() => (ChangeKind::Loosened, "is now allowed".into()),
            Sides::NEW_READERS if new.is_empty() => (ChangeKind::Stricter, "is no longer allowed".into()),
            Sides::OLD_READERS if only_null(gained) => (ChangeKind::MadeOptional, "may now be null".into()),
            Sides::NEW_READERS if only_null(lost) => (ChangeKind::NewlyRequired, "may no longer be null".into()),
            Sides::OLD_READERS if is_untyped(new) => (ChangeKind::Loosened, format!("widened {from_to}")),
            Sides::NEW_READERS if is_untyped(old) => (ChangeKind::Stricter, format!("narrowed {from_to}")),
            _ => return Some(Change::here(ChangeKind::TypeChanged, format!("changed {from_to}")).failing(sides)),
        };
        Some(Change::here(kind, message).unreadable_by(sides))
    }
}

impl Model {
    /// What tells each branch of the root from the others.
    pub(super) fn tags(&self) -> Vec<String> {
        branches(self, &self.root, discriminator(self, &self.root))
            .into_iter()
            .filter_map(|branch| branch.tag)
            .collect()
    }
}

fn branches<'a>(model: &'a Model, shape: &[TypeId], key: Option<&str>) -> Vec<Branch<'a>> {
    let branch = |&id: &TypeId| {
        let of = &model[id];
        let tag = match model.dialect {
            Dialect::JsonSchema => key.and_then(|key| constant(model, of, key)),
            Dialect::Observed => of.name.clone(),
            Dialect::Avro | Dialect::Protobuf => of.short_name().map(str::to_owned),
        };
        Branch { id, of, tag }
    };
    shape.iter().map(branch).collect()
}

pub(super) fn constant(model: &Model, object: &Type, key: &str) -> Option<String> {
    let [only] = object.fields.iter().find(|field| field.name == key)?.shape[..] else { return None };
    match &model[only].symbols.as_ref()?.values[..] {
        [Value::String(text)] => Some(text.clone()),
        [other] => Some(other.to_string()),
        _ => None,
    }
}

/// The key whose constant tells the most objects of a union apart.
fn discriminator<'a>(model: &'a Model, shape: &[TypeId]) -> Option<&'a str> {
    let objects: Vec<&Type> = shape.iter().map(|&id| &model[id]).filter(|of| !of.fields.is_empty()).collect();
    let [first, _, ..] = objects[..] else { return None };
    let distinct = |key: &str| objects.iter().filter_map(|of| constant(model, of, key)).collect::<BTreeSet<_>>().len();
    let constants = first.fields.iter().rev().filter(|field| field.shape.iter().all(|&id| model[id].symbols.is_some()));
    let counted = constants.map(|field| (field.name.as_str(), distinct(&field.name)));
    counted.filter(|(_, count)| *count > 1).max_by_key(|(_, count)| *count).map(|(key, _)| key)
}

fn describe(branches: &[Branch]) -> String {
    if branches.len() == Kind::JSON.len() && branches.iter().all(|branch| branch.of.implied) {
        return "any type".into();
    }
    let word = |branch: &Branch| branch.tag.clone().unwrap_or_else(|| branch.of.spelling.clone());
    let mut words: Vec<(bool, String)> = branches.iter().map(|b| (b.of.kind == Kind::Null, word(b))).collect();
    words.sort();
    words.dedup();
    words.into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(" or ")
}
