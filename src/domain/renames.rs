//! One field under several names. Protobuf knows a field by its number, and an Avro field may have aliases.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::census::Census;
use super::label::same_event_loosely;
use super::path::{Path, Segment};
use super::usage::Needs;

/// Where a Protobuf field is on the wire.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Numbered {
    /// The outermost message's full name.
    pub message: String,
    /// The field's path with a number for each name: `3[].1`.
    pub path: Path,
}

/// The names that writers have given each number, by message.
pub struct Names<'a>(BTreeMap<&'a str, BTreeMap<&'a [Segment], Vec<&'a Path>>>);

impl<'a> Names<'a> {
    pub fn of(census: &'a Census) -> Self {
        let mut names = Self(BTreeMap::new());
        for (name, field) in &census.schema_fields {
            for Numbered { message, path } in &field.numbers {
                names.0.entry(message).or_default().entry(path.segments()).or_default().push(name);
            }
        }
        names
    }

    /// Adds to each of a reader's paths the names that writers have for the same field.
    pub fn add_to(&self, needs: &mut Needs) {
        let numbers = std::mem::take(&mut needs.numbers);
        let own = numbers.values().flatten().map(|number| number.message.as_str()).collect();
        let decodes: BTreeMap<&str, Vec<&str>> = self.decoders(&own, needs);
        let renamed: Vec<_> = self.0.values().flat_map(BTreeMap::values).filter(|names| names.len() > 1).collect();
        let other_names = |used: &Path| -> Vec<Path> {
            if numbers.is_empty() {
                let is_used = |name: &&Path| name.depth() == used.depth() && name.overlaps_loosely(used);
                let same = renamed.iter().filter(|names| !used.is_whole() && names.iter().any(is_used));
                return same.flat_map(|names| names.iter().map(|name| (*name).clone())).collect();
            }
            let beneath = numbers.range(used..).take_while(|(path, _)| path.segments().starts_with(used.segments()));
            let places = beneath.flat_map(|(_, numbers)| numbers).flat_map(|number| {
                decodes.get(number.message.as_str()).into_iter().flatten().map(move |written| (*written, &number.path))
            });
            places.flat_map(|(written, numbers)| self.in_message(written, numbers, used)).collect()
        };
        for paths in needs.reads.iter_mut().chain(&mut needs.requires).chain([&mut needs.fallbacks]) {
            let more: Vec<Path> = paths.iter().flat_map(other_names).collect();
            paths.extend(more);
        }
    }

    /// For each of a reader's messages, the written ones that it may be given.
    ///
    /// Messages can be renamed too, so one with no namesake may be any, unless the reader's event types rule it out.
    fn decoders<'r>(&self, own: &BTreeSet<&'r str>, needs: &Needs) -> BTreeMap<&'r str, Vec<&'a str>> {
        let events = || needs.event.iter().chain(needs.events.iter().flatten().filter(|_| needs.event.is_none()));
        let is_listed = |written: &str| events().any(|event| same_event_loosely(event, written));
        let lists_messages = self.0.keys().any(|written| is_listed(written));
        let mut decodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for written in self.0.keys().copied() {
            let tests: [&dyn Fn(&str) -> bool; 3] =
                [&|name| name == written, &|name| name.rsplit('.').next() == written.rsplit('.').next(), &|_| {
                    !lists_messages || is_listed(written)
                }];
            if let Some(fits) = tests.iter().find(|fits| own.iter().any(|name| fits(name))) {
                own.iter().filter(|name| fits(name)).for_each(|name| decodes.entry(*name).or_default().push(written));
            }
        }
        decodes
    }

    /// `used`, with as much of its start as the writers know spelled their way.
    fn in_message(&self, written: &str, numbers: &Path, used: &Path) -> Vec<Path> {
        let known = (1..=used.segments().len()).rev().find_map(|length| {
            Some((self.0.get(written)?.get(numbers.segments().get(..length)?)?, &used.segments()[length..]))
        });
        let Some((names, rest)) = known else { return Vec::new() };
        names.iter().map(|name| name.segments().iter().chain(rest).cloned().collect()).collect()
    }
}

/// The other paths under which a message can hold the field that readers know as `path`.
pub fn other_names(path: &Path, census: &Census) -> BTreeSet<Path> {
    let names = Names::of(census);
    let mut others = BTreeSet::<Path>::new();
    for (known, field) in census.schema_fields.iter().filter(|(known, _)| known.contains(path)) {
        let depth = known.segments().len();
        for alias in &field.aliases {
            let spelled =
                |(place, own): (usize, &Segment)| if place + 1 == depth { Segment::key(alias) } else { own.clone() };
            others.insert(path.segments().iter().enumerate().map(spelled).collect());
        }
        for number in field.numbers.iter().filter(|_| known.matches(path)) {
            for name in names.in_message(&number.message, &number.path, known) {
                // A map's key stays as it was given.
                let segments = name.segments().iter().zip(path.segments());
                others.insert(segments.map(|(new, own)| if new.repeats() { own } else { new }).cloned().collect());
            }
        }
    }
    others.retain(|other| !other.matches(path));
    others
}
