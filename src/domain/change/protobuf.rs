//! Protobuf's own rules: on the wire a field or symbol is its number, and in code it is its name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::containers::renamed;
use super::model::{Field, Symbols, Type};
use super::types::Findings;
use super::values::list;
use super::{Change, ChangeKind, Sides, Versions, units};
use crate::domain::path::Path;

/// What a field's name may gain or lose and still mean the same.
const RETIRING_WORDS: [&str; 5] = ["old", "legacy", "deprecated", "obsolete", "unused"];

/// Whether every value written as one type keeps its meaning when read as the other.
pub fn widens(from: &str, to: &str) -> bool {
    from == to
        || matches!(
            (from, to),
            ("bool", "int32" | "uint32" | "int64" | "uint64")
                | ("enum", "int32")
                | ("enum" | "int32" | "uint32", "int64")
                | ("uint32", "uint64")
                | ("sint32", "sint64")
                | ("string" | "message", "bytes")
        )
}

fn reserves(owner: &Type, number: i64) -> bool {
    owner.reserved.iter().any(|range| range.contains(&number))
}

fn freed(number: i64) -> Change {
    Change::here(ChangeKind::NumberFreed, format!("number {number} is freed without `reserved`"))
        .noting("Whatever takes the number later is mistaken for this, in old messages and by old readers.")
}

fn reused(message: String) -> Change {
    Change::here(ChangeKind::NumberReused, message).unreadable_by(Sides::BOTH)
}

/// Nothing but the names tells the two apart, and a deprecation clears only a rename.
fn renamed_or_reused(number: i64, old: &Field, new: &Field) -> Change {
    let core = |name: &str| -> String {
        units::words(name).into_iter().filter(|word| !RETIRING_WORDS.contains(&word.as_str())).collect()
    };
    let change = renamed(old, new);
    if core(&old.name) == core(&new.name) {
        return change;
    }
    let message = format!("its number {number} now belongs to {}", new.name);
    Change { kind: ChangeKind::NumberReused, message, ..change }
        .noting("It decodes, but the values of one field are read as the other's.")
}

/// The first number that was reserved, and now is neither reserved nor taken.
fn unreserved(old: &Type, new: &Type, is_taken: impl Fn(i64) -> bool) -> Option<Change> {
    old.reserved.iter().find_map(|range| {
        let mut number = range.start;
        while number < range.end {
            match new.reserved.iter().find(|kept| kept.contains(&number)) {
                Some(kept) => number = kept.end,
                None if is_taken(number) => number += 1,
                None => return Some(freed(number)),
            }
        }
        None
    })
}

impl Versions<'_> {
    pub(super) fn compare_messages(self, old: &Type, new: &Type, found: &mut Findings) {
        let (old_numbers, new_numbers) = (by_number(old), by_number(new));
        let old_names: HashSet<&str> = old.fields.iter().map(|field| field.name.as_str()).collect();
        let new_names: HashMap<&str, i64> = new_numbers.iter().map(|(n, field)| (field.name.as_str(), *n)).collect();
        let mut kept = Vec::new();
        for (&number, &before) in &old_numbers {
            let moved_to = new_names.get(before.name.as_str()).filter(|to| **to != number);
            let mut changes = Vec::new();
            if let Some(to) = moved_to {
                let message = format!("moved from number {number} to {to}");
                changes.push(Change::here(ChangeKind::NumberChanged, message).unreadable_by(Sides::BOTH));
            }
            match new_numbers.get(&number) {
                Some(&after) if after.name == before.name => kept.push((before, after)),
                Some(&after)
                    if moved_to.is_none() && !old_names.contains(after.name.as_str()) && self.alike(before, after) =>
                {
                    found.changes.push(renamed_or_reused(number, before, after));
                    kept.push((before, after));
                }
                Some(after) => {
                    let change = reused(format!("its number {number} now belongs to {}", after.name));
                    changes.push(Change { replacement: Some(Path::of_keys([after.name.as_str()])), ..change });
                }
                None if moved_to.is_some() => {}
                None => {
                    self.removed(before, new, found);
                    changes.extend((!reserves(new, number)).then(|| freed(number)));
                }
            }
            found.changes.extend(changes.into_iter().map(|change| change.at_key(&before.name)));
        }
        for (&number, &after) in new_numbers.iter().filter(|(number, _)| !old_numbers.contains_key(number)) {
            if reserves(old, number) {
                found.changes.push(reused(format!("takes the reserved number {number}")).at_key(&after.name));
            } else if !old_names.contains(after.name.as_str()) {
                self.added(after, old, found);
            }
        }
        kept.iter().for_each(|(before, after)| self.compare_fields(before, after, found));
        found.changes.extend(oneof_changes(&kept));
        found.changes.extend(unreserved(old, new, |number| new_numbers.contains_key(&number)));
    }

    fn alike(self, old: &Field, new: &Field) -> bool {
        old.shape.iter().zip(&new.shape).all(|(&old, &new)| self.old[old].spelling == self.new[new].spelling)
    }
}

fn by_number(message: &Type) -> BTreeMap<i64, &Field> {
    message.fields.iter().filter_map(|field| Some((field.number?, field))).collect()
}

/// Fields that come to share a oneof, or stop sharing one. A reader keeps only one field of a oneof.
fn oneof_changes(kept: &[(&Field, &Field)]) -> Vec<Change> {
    let mut members: HashMap<(bool, &str), BTreeSet<usize>> = HashMap::new();
    for (index, (old, new)) in kept.iter().enumerate() {
        for (is_new, field) in [(false, old), (true, new)] {
            field.oneof.iter().for_each(|oneof| _ = members.entry((is_new, oneof)).or_default().insert(index));
        }
    }
    let change = |(index, (old, new)): (usize, &(&Field, &Field))| {
        let alone = BTreeSet::from([index]);
        let with = |is_new, field: &Field| {
            field.oneof.as_deref().and_then(|oneof| members.get(&(is_new, oneof))).unwrap_or(&alone).clone()
        };
        let (before, after) = (with(false, old), with(true, new));
        let sides = Sides { old_readers: !before.is_subset(&after), new_readers: !after.is_subset(&before) };
        let message = new.oneof.as_ref().map_or("left its oneof".into(), |oneof| format!("joined the oneof {oneof}"));
        (sides.any() && old.oneof != new.oneof)
            .then(|| Change::here(ChangeKind::OneofChanged, message).failing(sides).at_key(&old.name))
    };
    kept.iter().enumerate().filter_map(change).collect()
}

pub fn symbol_changes((old, before): (&Type, &Symbols), (new, after): (&Type, &Symbols)) -> Vec<Change> {
    let numbered = |symbols: &Symbols| symbols.numbers.iter().copied().zip(symbols.values.clone()).collect::<Vec<_>>();
    let old_numbers: HashSet<i64> = before.numbers.iter().copied().collect();
    let new_names: HashMap<Value, i64> = numbered(after).into_iter().map(|(number, name)| (name, number)).collect();
    let new_numbers: HashMap<i64, Value> = numbered(after).into_iter().collect();
    let (mut changes, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for (number, name) in numbered(before) {
        match (new_names.get(&name), new_numbers.get(&number)) {
            (Some(&to), _) if to == number => {}
            (Some(to), _) => {
                let message = format!("{name} moved from number {number} to {to}");
                changes.push(Change::here(ChangeKind::NumberChanged, message).unreadable_by(Sides::BOTH));
            }
            (None, Some(other)) => changes.push(reused(format!("number {number} was {name} and is now {other}"))),
            (None, None) => {
                changes.extend((!reserves(new, number)).then(|| freed(number)));
                removed.push(name);
            }
        }
    }
    for (number, name) in numbered(after).into_iter().filter(|(number, _)| !old_numbers.contains(number)) {
        if reserves(old, number) {
            changes.push(reused(format!("{name} takes the reserved number {number}")));
        } else if !before.values.contains(&name) {
            added.push(name);
        }
    }
    let lacking = [
        (ChangeKind::SymbolRemoved, "no longer allows", removed, after.open),
        (ChangeKind::SymbolAdded, "now also allows", added, before.open),
    ];
    for (kind, verb, names, is_open) in lacking.into_iter().filter(|(_, _, names, _)| !names.is_empty()) {
        let change = Change::here(kind, format!("{verb} {}", list(&names)));
        let note = "It decodes, but a reader that lacks the symbol gets a number with no name.";
        changes.push(if is_open { change.noting(note) } else { change.unreadable_by(kind.breaks()) });
    }
    changes.extend(unreserved(old, new, |number| new_numbers.contains_key(&number)));
    changes
}
