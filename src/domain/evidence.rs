//! Everything that a verdict is made from.

use std::collections::BTreeSet;

use super::census::Census;
use super::cluster::{Cluster, Timing};
use super::deprecation::Deprecation;
use super::group::Reader;
use super::marks::{Mark, Marks};
use super::path::{Path, Segment};
use super::reason::Missing;
use super::subject::Subject;
use super::time::{Span, Time};
use super::topic::{Log, Topic};

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub deprecation: &'a Deprecation,
    pub cluster: &'a Cluster,
    pub topic: &'a Topic,
    pub census: &'a Census,
    /// One for each of the topic's logs, each from [`Marks::resume`].
    pub marks: &'a [Marks],
    pub readers: &'a [Reader<'a>],
    /// The groups that commit on the replacement topic.
    pub on_replacement: &'a BTreeSet<String>,
    pub timing: &'a Timing,
}

/// Which of a partition's marks is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trail {
    Carries,
    Old,
    Undecodable,
}

impl<'a> Evidence<'a> {
    pub fn partitions(&self) -> impl Iterator<Item = (i32, &'a Log, &'a Marks)> + use<'a> {
        self.topic.partitions().zip(self.marks).map(|((partition, log), marks)| (partition, log, marks))
    }

    pub fn marks_of(&self, trail: Trail) -> impl Iterator<Item = (i32, &'a Log, Mark)> + use<'a> {
        self.partitions().filter_map(move |(partition, log, marks)| {
            let mark = match trail {
                Trail::Carries => marks.carries,
                Trail::Old => marks.old,
                Trail::Undecodable => marks.undecodable,
            };
            Some((partition, log, mark?))
        })
    }

    /// The marks that are still in the log.
    pub fn retained(&self, trail: Trail) -> impl Iterator<Item = (i32, &'a Log, Mark)> + use<'a> {
        self.marks_of(trail).filter(|(_, log, mark)| mark.is_in(log))
    }

    pub fn written_at(&self, trail: Trail) -> Option<Time> {
        self.marks_of(trail).map(|(_, _, mark)| mark.written_at).max()
    }

    /// A retained mark that `reader` has yet to pass.
    pub fn ahead_of(&self, reader: &Reader, trail: Trail) -> Option<(i32, Mark)> {
        let ahead =
            self.retained(trail).filter(|(partition, log, mark)| reader.position(*partition, log) <= mark.offset);
        ahead.map(|(partition, _, mark)| (partition, mark)).max_by_key(|(_, mark)| mark.expires_from)
    }

    /// Offsets that were deleted unread had been written by this time.
    pub fn unread_until(&self) -> Option<Time> {
        // Deleting the topic is how a whole-topic deprecation ends. For the others it hides the log's last messages.
        let deleted_at =
            self.topic.deleted_at.filter(|_| !matches!(self.deprecation.subject, Subject::WholeTopic { .. }));
        self.marks.iter().filter_map(|marks| marks.unread_until).chain(deleted_at).max()
    }

    pub fn observed_at(&self) -> Option<Time> {
        self.topic.observed_at(self.cluster.observed_at)
    }

    /// The last moment at which groups, offsets and each log's end had all been read.
    pub fn as_of(&self) -> Option<Time> {
        let observed_at = self.observed_at()?;
        let since = self.deprecation.reopened_at.unwrap_or(self.deprecation.opened_at);
        let read = self.partitions().map(|(_, log, marks)| marks.read_as_of(log, Some(observed_at)).unwrap_or(since));
        read.filter(|_| self.deprecation.is_open()).chain([observed_at]).min()
    }

    /// Offsets that matter and are unread. A busy log is always a pass ahead of its reader, which does not count
    /// unless the reader is stuck.
    pub fn unread(&self) -> i64 {
        let observed_at = self.observed_at();
        let keeps_up = |log: &Log, marks: &Marks| {
            let times = marks.read_as_of(log, observed_at).zip(observed_at);
            let is_close = times.is_some_and(|(read, observed)| read + self.tail_allowance() >= observed);
            is_close && self.census.problem.is_none()
        };
        let lacking =
            self.partitions().filter(|(_, log, marks)| marks.backward(log).is_some() || !keeps_up(log, marks));
        lacking.map(|(_, log, marks)| marks.unread(log)).sum()
    }

    fn tail_allowance(&self) -> Span {
        self.timing.refresh + self.timing.refresh + self.timing.refresh
    }

    /// How long it takes to see that an expired message has gone: the broker's sweep, then a pass of our own.
    pub fn noticing(&self) -> Span {
        self.cluster.retention_check + self.timing.refresh
    }

    /// How recent a write must be to count as "still written".
    pub fn still_written_within(&self) -> Span {
        self.deprecation.terms.quiet.min(Span::days(1)).max(self.timing.stale_after)
    }

    /// What no message or schema has ever had.
    pub fn missing(&self) -> Option<Missing> {
        let in_event = self.deprecation.in_event.as_deref();
        let carried = self.marks.iter().any(|marks| marks.carries.is_some());
        let replaced = self.marks.iter().any(|marks| marks.replacement_seen);
        let mut variants = self.census.variants.keys().filter(|variant| variant.is_in(in_event));
        // A map in the census would match any typo, so here its `*` stands only for itself.
        let is = |wanted: &Path, known: &Path| {
            wanted.matches(known)
                && wanted.segments().iter().zip(known.segments()).all(|(a, b)| a == b || *a == Segment::AnyKey)
        };
        let had = |wanted: &Path| self.census.paths_in(in_event).any(|known| is(wanted, known));
        let seen = match &self.deprecation.subject {
            Subject::Field { path, .. } => carried || had(path),
            Subject::Version { version, .. } => {
                carried || variants.any(|variant| variant.version.as_ref() == Some(version))
            }
            Subject::Event { name, .. } => carried || variants.any(|variant| variant.event.as_ref() == Some(name)),
            Subject::WholeTopic { .. } => true,
            Subject::Require { path } => replaced || had(path),
        };
        match &self.deprecation.subject {
            _ if !seen => Some(Missing::Subject),
            Subject::Field { replacement: Some(path), .. } if !replaced && !had(path) => Some(Missing::Replacement),
            _ => None,
        }
    }

    /// Whether messages keep coming without the thing, for longer than its rarity explains.
    pub fn no_longer_sent(&self, now: Time) -> bool {
        let Some(written_at) = self.written_at(Trail::Carries) else { return false };
        let sum = |count: &dyn Fn(&Marks) -> u64| self.marks.iter().map(count).sum::<u64>() as f64;
        let carried = sum(&|marks| marks.shapes.old.total() + marks.shapes.both.total());
        let since = sum(&|marks| marks.since_carried);
        let share = carried / (carried + sum(&|marks| marks.shapes.new.total()) - since).max(1.0);
        let by_chance = (1.0 - share.min(1.0)).powf(since);
        written_at + self.timing.stale_after < now && (by_chance < 0.001 || self.topic.deleted_at.is_some())
    }
}
