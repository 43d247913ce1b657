//! What reading one partition has proved about one deprecation.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::deprecation::Deprecation;
use super::probe::{Finding, Hit, Shapes, Stretch};
use super::time::{self, Span, Time};
use super::topic::{Log, Topic};

/// The first step backward, in offsets. Each later one doubles what has been read.
const FIRST_STEP: i64 = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// The fingerprint of the probe that made them.
    pub probe: String,
    pub topic_id: String,
    /// Offsets from `low` up to `next` have been checked.
    pub low: i64,
    pub next: i64,
    /// Where reading began.
    pub origin: i64,
    /// Offsets from here on are in `shapes`. Compaction can raise `low` above it.
    pub tallied_from: i64,
    /// The offset and leader epoch of the newest message read, by which a log that was cut and rewritten shows.
    pub epoch: Option<(i64, i32)>,
    /// When the log was last seen to end where reading had reached.
    pub caught_up_at: Option<Time>,
    pub carries: Option<Mark>,
    pub old: Option<Mark>,
    pub undecodable: Option<Mark>,
    /// Offsets that were deleted unread had been written by this time.
    pub unread_until: Option<Time>,
    pub largest_timestamp: Option<Time>,
    /// The timestamp of the oldest message read.
    pub oldest_timestamp: Option<Time>,
    /// Reading has reached the log's start, or an old message.
    pub reached_back: bool,
    pub replacement_seen: bool,
    pub shapes: Shapes,
    pub since_carried: u64,
}

/// The newest message of some sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Mark {
    pub offset: i64,
    #[schema(value_type = DateTime)]
    pub timestamp: Time,
    /// The largest timestamp at or before it: retention counts from here.
    #[schema(value_type = DateTime)]
    pub expires_from: Time,
    /// The last time that any such message was written.
    #[schema(value_type = DateTime)]
    pub written_at: Time,
    #[schema(value_type = DateTime)]
    pub found_at: Time,
    #[schema(value_type = Option<DateTime>)]
    pub left_at: Option<Time>,
}

impl Mark {
    pub fn is_in(&self, log: &Log) -> bool {
        self.left_at.is_none() && self.offset >= log.start
    }
}

impl Marks {
    /// The marks to go on from: `stored` if they still describe this log and probe, or else a new start.
    pub fn resume(
        stored: Option<Self>,
        deprecation: &Deprecation,
        probe: &str,
        topic: &Topic,
        partition: i32,
        now: Time,
    ) -> Self {
        let Some(log) = topic.log(partition) else { return stored.unwrap_or_default() };
        let start_at = |offset| Self::starting_at(offset, probe, &topic.id);
        let (opened_id, opened_ends) = &deprecation.opened_on;
        // A partition that was added later is read forward from its first offset.
        let opened_end = usize::try_from(partition).ok().and_then(|index| opened_ends.get(index)).copied().unwrap_or(0);
        let mut marks = stored.unwrap_or_else(|| Self::starting_at(opened_end, probe, opened_id));
        if marks.topic_id != topic.id || marks.next > log.end {
            marks = marks.after_loss(start_at(log.end), now);
        } else if marks.probe != probe {
            marks = Self { unread_until: marks.unread_until, caught_up_at: marks.caught_up_at, ..start_at(marks.next) };
        }
        marks.observe(log, now);
        marks
    }

    fn starting_at(offset: i64, probe: &str, topic_id: &str) -> Self {
        let (probe, topic_id) = (probe.to_owned(), topic_id.to_owned());
        Self { probe, topic_id, low: offset, next: offset, origin: offset, tallied_from: offset, ..Self::default() }
    }

    /// The log was replaced or cut. What was written to it still counts, and its end may never have been read.
    fn after_loss(self, fresh: Self, now: Time) -> Self {
        let gone = |mark: Option<Mark>| mark.map(|mark| Mark { left_at: mark.left_at.or(Some(now)), ..mark });
        Self {
            carries: gone(self.carries),
            old: gone(self.old),
            undecodable: gone(self.undecodable),
            unread_until: Some(now),
            replacement_seen: self.replacement_seen,
            shapes: self.shapes,
            ..fresh
        }
    }

    /// Offsets below `next` now hold other messages.
    pub fn truncated(&mut self, log: &Log, now: Time) {
        let fresh = Self::starting_at(log.end, &self.probe, &self.topic_id);
        *self = std::mem::take(self).after_loss(fresh, now);
    }

    /// Takes in the log's start: what lies below it is gone, read or not.
    fn observe(&mut self, log: &Log, now: Time) {
        self.caught_up_at = self.last_caught_up(log);
        if self.next < log.start {
            self.note_unread(log.end_since.min(now));
            (self.next, self.epoch) = (log.start, None);
        }
        for mark in self.each_mark().filter(|mark| mark.offset < log.start) {
            mark.left_at.get_or_insert(now);
        }
        if !self.reached_back && self.backward(log).is_none() {
            self.reached_back = true;
            if self.low > 0 && self.low <= log.start && self.old.is_none() {
                // What was deleted before reading got there is no newer than the oldest message read.
                self.note_unread(self.oldest_timestamp.unwrap_or(log.end_since).min(now));
            }
        }
    }

    fn note_unread(&mut self, until: Time) {
        self.unread_until = self.unread_until.max(Some(until));
    }

    fn each_mark(&mut self) -> impl Iterator<Item = &mut Mark> {
        [&mut self.carries, &mut self.old, &mut self.undecodable].into_iter().flatten()
    }

    pub fn forward(&self, log: &Log) -> Option<Range<i64>> {
        Some(self.next..log.end).filter(|range| !range.is_empty())
    }

    /// The next stretch to read backward, until the newest old message is found or the log starts.
    pub fn backward(&self, log: &Log) -> Option<Range<i64>> {
        let found = self.old.is_some_and(|old| old.is_in(log) && old.offset >= self.low);
        let step = (self.origin - self.low).max(FIRST_STEP);
        Some((self.low - step).max(log.start)..self.low).filter(|range| !found && !range.is_empty())
    }

    /// Offsets that have yet to be checked, at most.
    pub fn unread(&self, log: &Log) -> i64 {
        let behind = self.backward(log).map_or(0, |_| self.low - log.start);
        behind + (log.end - self.next.max(log.start)).max(0)
    }

    /// The last moment at which the log was known to hold nothing past what has been read.
    pub fn read_as_of(&self, log: &Log, observed_at: Option<Time>) -> Option<Time> {
        if self.next >= log.end {
            return observed_at;
        }
        self.last_caught_up(log)
    }

    fn last_caught_up(&self, log: &Log) -> Option<Time> {
        self.caught_up_at.max(log.earlier.filter(|(end, _)| self.next >= *end).map(|(_, at)| at))
    }

    /// The offsets to fetch again on a compacted topic.
    pub fn marked_offsets(&self, log: &Log) -> Vec<i64> {
        let marks = [self.carries, self.old, self.undecodable].into_iter().flatten();
        marks.filter(|mark| mark.is_in(log)).map(|mark| mark.offset).collect()
    }

    /// Compaction removed `offset`. Older messages like it may survive, so the backward read resumes there.
    pub fn compacted(&mut self, offset: i64, now: Time) {
        let mut lost = false;
        for mark in self.each_mark().filter(|mark| mark.offset == offset && mark.left_at.is_none()) {
            mark.left_at = Some(now);
            lost = true;
        }
        if lost {
            self.low = self.low.max(offset);
            self.origin = self.low;
        }
    }

    /// Takes in a stretch that was read, if it adjoins what has been checked.
    pub fn absorb(&mut self, stretch: &Stretch, finding: &Finding, seen: &Seen, now: Time) {
        let Range { start, end } = stretch.offsets;
        let forward = start == self.next;
        if start >= end || !(forward || end == self.low) {
            return;
        }
        let largest = stretch.timestamps.map(|(_, largest)| time::from_millis(largest));
        let has_holes = seen.compacts && stretch.messages < end - start;
        if forward {
            // Compaction takes a while to act, so holes in a tail that was followed closely are transaction markers.
            if has_holes && self.read_as_of(seen.log, seen.at).is_none_or(|at| at + seen.stale_after < now) {
                self.note_unread(now);
            }
            self.since_carried = finding.since_carried + if finding.carries.is_some() { 0 } else { self.since_carried };
            self.shapes.merge(&finding.shapes);
            (self.next, self.epoch) = (end, stretch.epoch.or(self.epoch));
            if end >= seen.log.end {
                self.caught_up_at = seen.at;
            }
        } else {
            self.epoch = self.epoch.or(stretch.epoch);
            if end <= self.tallied_from {
                self.since_carried += if self.carries.is_some() { 0 } else { finding.since_carried };
                self.shapes.merge(&finding.shapes);
                if has_holes {
                    // A hole is no newer than the message after it, which may lie past this stretch.
                    self.note_unread(largest.max(self.oldest_timestamp).unwrap_or(seen.log.end_since).min(now));
                }
            }
            // A waiver does not cover an undecodable message that is found after it, however old.
            if finding.undecodable.is_some() && start < self.tallied_from {
                self.undecodable = self.undecodable.map(|mark| Mark { found_at: now, ..mark });
            }
            (self.low, self.tallied_from) = (start, start.min(self.tallied_from));
        }
        if let Some((first, _)) = stretch.timestamps.filter(|_| !forward || self.oldest_timestamp.is_none()) {
            self.oldest_timestamp = Some(time::from_millis(first));
        }
        let before = self.largest_timestamp.filter(|_| forward);
        let hits = [
            (&mut self.carries, finding.carries),
            (&mut self.old, finding.old),
            (&mut self.undecodable, finding.undecodable),
        ];
        for (mark, hit) in hits {
            if let Some(hit) = hit {
                *mark = Some(newest(*mark, hit, forward, before, now));
            }
        }
        self.largest_timestamp = self.largest_timestamp.max(largest);
        self.replacement_seen |= finding.replacement_seen;
        self.observe(seen.log, now);
    }
}

/// The state of the log that a stretch was planned from.
pub struct Seen<'a> {
    pub log: &'a Log,
    pub at: Option<Time>,
    pub compacts: bool,
    pub stale_after: Span,
}

/// A message read forward is dated when it is seen; one read backward by its timestamp, but never in the future.
fn newest(known: Option<Mark>, hit: Hit, forward: bool, largest_before: Option<Time>, now: Time) -> Mark {
    let timestamp = time::from_millis(hit.timestamp);
    let written_at = if forward { now } else { timestamp.min(now) };
    match known {
        // Reading the same message again must not date it anew.
        Some(known) if known.left_at.is_none() && known.offset == hit.offset => known,
        Some(known) if known.left_at.is_none() && known.offset > hit.offset => {
            Mark { written_at: known.written_at.max(written_at), ..known }
        }
        _ => Mark {
            offset: hit.offset,
            timestamp,
            expires_from: time::from_millis(hit.running_max).max(largest_before.unwrap_or(timestamp)),
            written_at: known.map_or(written_at, |known| known.written_at.max(written_at)),
            found_at: now,
            left_at: None,
        },
    }
}
