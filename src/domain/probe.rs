//! The two tests that a deprecation puts to each message, and what a stretch of log answered.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::census::Census;
use super::deprecation::{Deprecation, digest};
use super::label::{self, Sources, Version};
use super::path::Path;
use super::renames;
use super::series::Series;
use super::subject::Subject;

/// Everything that decides whether a message carries the thing or is old.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Probe {
    pub subject: Subject,
    pub in_event: Option<String>,
    pub default_is_value: bool,
    pub sources: Sources,
    /// Event types whose messages count as the deprecated version when they have none.
    pub unversioned: BTreeSet<Option<String>>,
    /// What other versions of the schema call the deprecated field.
    pub other_names: BTreeSet<Path>,
}

impl Probe {
    pub fn new(deprecation: &Deprecation, census: &Census) -> Self {
        let in_event = deprecation.in_event.as_deref();
        let unversioned = match &deprecation.subject {
            Subject::Version { version, .. } => counted_as(version, in_event, census),
            _ => BTreeSet::new(),
        };
        let other_names = match &deprecation.subject {
            Subject::Field { path, replacement } => {
                &renames::other_names(path, census) - &replacement.iter().cloned().collect()
            }
            _ => BTreeSet::new(),
        };
        Self {
            subject: deprecation.subject.clone(),
            in_event: deprecation.in_event.clone(),
            default_is_value: deprecation.terms.default_is_value,
            sources: deprecation.sources.clone(),
            unversioned,
            other_names,
        }
    }

    /// Marks hold only for the probe that made them, on messages decoded the same way. `decoding` names that way.
    pub fn fingerprint(&self, decoding: &str) -> String {
        digest(&(self, decoding))
    }

    /// Whether a message with no version counts as the deprecated one.
    pub fn takes_unversioned(&self, event: Option<&str>) -> bool {
        // A type that the census had no room for could be any of them.
        self.unversioned.iter().any(|known| known.as_deref() == event || known.as_deref() == Some(label::OTHER))
    }
}

/// A message with no version counts as the lowest version seen for its event type.
///
/// A deprecated version below that one has not been seen, so the messages with no version are taken for it too.
fn counted_as(version: &Version, in_event: Option<&str>, census: &Census) -> BTreeSet<Option<String>> {
    let mut lowest: BTreeMap<Option<&String>, &Version> = BTreeMap::new();
    for variant in census.variants.keys() {
        if let Some(seen) = variant.version.as_ref().filter(|seen| seen.as_str() != label::OTHER) {
            // A message with no type matches every type, so `None` gathers them all.
            for event in [variant.event.as_ref(), None] {
                lowest.entry(event).and_modify(|known| *known = seen.min(*known)).or_insert(seen);
            }
        }
    }
    let unversioned = census.variants.keys().filter(|variant| variant.version.is_none() && variant.is_in(in_event));
    let counted =
        unversioned.filter(|variant| lowest.get(&variant.event.as_ref()).is_some_and(|seen| version <= *seen));
    counted.map(|variant| variant.event.clone()).collect()
}

/// How one message stands toward a deprecation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub carries: bool,
    pub old: bool,
    /// It has the replacement field, or the newly required one.
    pub has_replacement: bool,
}

/// Messages over time: those that need the old code, those that suit both, and those without the old thing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Shapes {
    pub old: Series,
    pub both: Series,
    pub new: Series,
}

impl Shapes {
    pub fn merge(&mut self, other: &Self) {
        self.old.merge(&other.old);
        self.both.merge(&other.both);
        self.new.merge(&other.new);
    }
}

/// A message's place in the log. Times are Kafka timestamps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hit {
    pub offset: i64,
    pub timestamp: i64,
    /// The largest timestamp read up to here, which is what the segment expires by.
    pub running_max: i64,
}

/// What one probe found in one stretch of a log. Each hit is the newest of its sort, with the largest timestamp of any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finding {
    pub carries: Option<Hit>,
    pub old: Option<Hit>,
    pub undecodable: Option<Hit>,
    pub replacement_seen: bool,
    pub shapes: Shapes,
    /// Messages tested after the newest that carries the thing.
    pub since_carried: u64,
}

impl Finding {
    /// Adds `count` messages of one moment, of which `hit` is the newest. They must come in the order of their offsets.
    #[inline]
    pub fn add(&mut self, outcome: Outcome, hit: Hit, count: u64) {
        self.replacement_seen |= outcome.has_replacement;
        self.since_carried = if outcome.carries { 0 } else { self.since_carried + count };
        if outcome.carries {
            keep(&mut self.carries, hit);
        }
        if outcome.old {
            keep(&mut self.old, hit);
        }
        let shape = match (outcome.old, outcome.carries) {
            (true, _) => &mut self.shapes.old,
            (false, true) => &mut self.shapes.both,
            (false, false) => &mut self.shapes.new,
        };
        shape.add(hit.timestamp, count);
    }

    pub fn add_undecodable(&mut self, hit: Hit) {
        keep(&mut self.undecodable, hit);
    }
}

#[inline]
fn keep(newest: &mut Option<Hit>, hit: Hit) {
    let timestamp = newest.map_or(hit.timestamp, |earlier| earlier.timestamp.max(hit.timestamp));
    *newest = Some(Hit { timestamp, ..hit });
}

/// A run of offsets that was read without a gap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stretch {
    pub offsets: Range<i64>,
    pub messages: i64,
    /// The first message's timestamp, and the largest.
    pub timestamps: Option<(i64, i64)>,
    /// The last message's offset and leader epoch.
    pub epoch: Option<(i64, i32)>,
}
