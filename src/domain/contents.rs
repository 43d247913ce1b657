//! Where in one partition each field and version lies, and which offsets the census has counted.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::census::{Census, Merge, as_pairs, merge_into, rekey};
use super::label::Variant;
use super::maps;
use super::path::Path;
use super::time::{Span, Time};
use super::topic::Log;

/// How far back "has received lately" looks.
pub const LATELY: Span = Span::days(7);
const MAX_RANGES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contents {
    pub topic_id: String,
    pub counted: Offsets,
    /// The newest message read. Transaction markers may lie after it.
    pub newest_message: Option<i64>,
    pub fields: BTreeMap<Path, Extent>,
    #[serde(with = "as_pairs")]
    pub variants: BTreeMap<Variant, Extent>,
}

/// The first and last offset at which something was seen, and in how many messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub first: i64,
    pub last: i64,
    pub count: u64,
    pub last_seen: Time,
}

impl Merge for Extent {
    fn merge(&mut self, other: &Self) {
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
        self.count += other.count;
        self.last_seen = self.last_seen.max(other.last_seen);
    }
}

impl Extent {
    /// About how many of its messages lie at or after `offset`.
    pub fn count_from(&self, offset: i64) -> u64 {
        let share = (self.last + 1 - offset.max(self.first)).max(0) as f64 / (self.last + 1 - self.first) as f64;
        (self.count as f64 * share).ceil() as u64
    }

    pub fn received_lately(&self, committed: i64, now: Time) -> bool {
        self.first < committed && (self.last >= committed || self.last_seen + LATELY >= now)
    }
}

impl Contents {
    /// Adds `other`, keeping only the names that `census` kept, and only what is retained or recent.
    pub fn absorb(&mut self, other: &Self, census: &Census, log: &Log, now: Time) {
        other.counted.0.iter().for_each(|run| self.counted.insert(run.offsets.clone()));
        self.counted.forget_below(log.start);
        self.newest_message = self.newest_message.max(other.newest_message);
        other.fields.iter().for_each(|(path, extent)| merge_into(&mut self.fields, path, extent));
        other.variants.iter().for_each(|(variant, extent)| merge_into(&mut self.variants, variant, extent));
        let matters = |extent: &Extent| extent.last >= log.start || extent.last_seen + LATELY >= now;
        self.fields.retain(|_, extent| matters(extent));
        self.variants.retain(|_, extent| matters(extent));
        self.conform_to(census);
    }

    pub fn conform_to(&mut self, census: &Census) {
        if !census.maps.is_empty() {
            rekey(&mut self.fields, |path| maps::collapse(path, &census.maps));
        }
        self.fields.retain(|path, _| census.variants.values().any(|variant| variant.fields.contains_key(path)));
        rekey(&mut self.variants, |variant| {
            let version = variant.version.clone().filter(|_| census.variants.contains_key(variant));
            Variant { event: variant.event.clone(), version }
        });
        self.variants.retain(|variant, _| census.variants.contains_key(variant));
    }

    /// The share of the log that the census has counted.
    pub fn coverage(&self, log: &Log) -> f64 {
        if log.is_empty() { 1.0 } else { self.counted.count_within(log.start..log.end) as f64 / log.len() as f64 }
    }

    /// Offsets from `position` to the log's end, less any transaction markers known to end it.
    pub fn lag(&self, position: i64, log: &Log) -> i64 {
        let after_newest = self.newest_message.map_or(log.start, |offset| offset + 1).clamp(log.start, log.end);
        let only_markers = self.counted.count_within(after_newest..log.end) == log.end - after_newest;
        (if only_markers { after_newest } else { log.end } - position).max(0)
    }
}

/// Disjoint ranges of offsets, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offsets(Vec<Run>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Run {
    offsets: Range<i64>,
    /// Offsets in gaps that were closed to save space. They stay uncounted, so none is ever counted twice.
    skipped: i64,
}

impl Offsets {
    pub fn insert(&mut self, offsets: Range<i64>) {
        if offsets.is_empty() {
            return;
        }
        let from = self.0.partition_point(|run| run.offsets.end < offsets.start);
        let to = self.0.partition_point(|run| run.offsets.start <= offsets.end);
        let joined = self.0[from..to].iter().fold(Run { offsets, skipped: 0 }, |a, b| Run {
            offsets: a.offsets.start.min(b.offsets.start)..a.offsets.end.max(b.offsets.end),
            skipped: a.skipped + b.skipped,
        });
        self.0.splice(from..to, [joined]);
        if self.0.len() > MAX_RANGES {
            let oldest = self.0.remove(0);
            let next = &mut self.0[0];
            next.skipped += oldest.skipped + next.offsets.start - oldest.offsets.end;
            next.offsets.start = oldest.offsets.start;
        }
    }

    /// Whether `offset` is among them, and the next offset for which that may differ.
    pub fn has(&self, offset: i64) -> (bool, i64) {
        match self.0.get(self.0.partition_point(|run| run.offsets.end <= offset)) {
            Some(run) if run.offsets.start <= offset => (true, run.offsets.end),
            Some(run) => (false, run.offsets.start),
            None => (false, i64::MAX),
        }
    }

    /// The offset after the newest one.
    pub fn end(&self) -> Option<i64> {
        self.0.last().map(|run| run.offsets.end)
    }

    /// About how many offsets within `bounds` were counted.
    pub fn count_within(&self, bounds: Range<i64>) -> i64 {
        let counted = |Run { offsets, skipped }: &Run| {
            let shared = (offsets.end.min(bounds.end) - offsets.start.max(bounds.start)).max(0);
            shared - (*skipped as f64 * shared as f64 / (offsets.end - offsets.start) as f64).ceil() as i64
        };
        self.0.iter().map(counted).sum()
    }

    fn forget_below(&mut self, offset: i64) {
        self.0.retain(|run| run.offsets.end >= offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_join_where_they_touch() {
        let mut offsets = Offsets::default();
        [10..20, 30..40, 0..5, 20..30].into_iter().for_each(|range| offsets.insert(range));
        assert_eq!(offsets.0.len(), 2);
        assert_eq!(
            [4, 5, 10, 39, 40].map(|offset| offsets.has(offset)),
            [(true, 5), (false, 10), (true, 40), (true, 40), (false, i64::MAX)]
        );
        assert_eq!(offsets.count_within(3..12), 4);
    }

    #[test]
    fn many_samples_take_bounded_space_and_still_add_up() {
        let mut offsets = Offsets::default();
        (0..1000).for_each(|pass| offsets.insert(pass * 100..pass * 100 + 10));
        assert_eq!((offsets.0.len(), offsets.count_within(0..100_000)), (MAX_RANGES, 10_000));
    }

    #[test]
    fn a_transaction_marker_at_the_end_is_not_lag() {
        let log = Log::new(0, 4, Time::default());
        let mut contents = Contents { newest_message: Some(2), ..Contents::default() };
        assert_eq!(contents.lag(3, &log), 1, "offset 3 has not been read, so it may be a message");
        contents.counted.insert(0..4);
        assert_eq!([contents.lag(3, &log), contents.lag(1, &log)], [0, 2]);
    }
}
