//! Who reads a topic: what Kafka shows of each group, joined with its usage.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::cluster::Timing;
use super::time::Time;
use super::topic::Log;
use super::usage::{Retirement, Usage, UsageSource};
use super::words;

/// One group on one topic, as Kafka has shown it. It is kept after Kafka forgets the group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub first_seen: Time,
    /// The last time it appeared, committed, or gained or lost a member.
    pub active_at: Time,
    pub members: usize,
    pub commits: BTreeMap<i32, Commit>,
    /// When the group last committed on each partition for which Kafka has since dropped its offset.
    pub dropped: BTreeMap<i32, Time>,
    pub forgotten_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub offset: i64,
    /// Kafka gives no commit time, so this is when the offset was seen to change.
    pub moved_at: Option<Time>,
}

/// One pass's view of a group on a topic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    pub members: usize,
    pub offsets: BTreeMap<i32, i64>,
}

impl Presence {
    /// `first_pass` is set on a cluster's first pass, when nothing can be said of when a commit was made.
    pub fn observe(known: Option<&Self>, sighting: &Sighting, first_pass: bool, now: Time) -> Self {
        let commit = |(partition, offset): (&i32, &i64)| {
            let same = known.and_then(|known| known.commits.get(partition)).filter(|commit| commit.offset == *offset);
            (*partition, same.copied().unwrap_or(Commit { offset: *offset, moved_at: (!first_pass).then_some(now) }))
        };
        let commits: BTreeMap<_, _> = sighting.offsets.iter().map(commit).collect();
        let moved = commits.values().any(|commit| commit.moved_at == Some(now));
        let idle = known.filter(|known| !moved && known.forgotten_at.is_none() && known.members == sighting.members);
        let earlier = known.into_iter().flat_map(Self::commit_times);
        Self {
            dropped: earlier.filter(|(partition, _)| !commits.contains_key(partition)).collect(),
            first_seen: known.map_or(now, |known| known.first_seen),
            active_at: idle.map_or(now, |known| known.active_at),
            members: sighting.members,
            commits,
            forgotten_at: None,
        }
    }

    /// Kafka no longer shows the group here. Its commits are kept to show, but it would not resume from them.
    pub fn forgotten(&self, now: Time) -> Self {
        Self { members: 0, forgotten_at: self.forgotten_at.or(Some(now)), ..self.clone() }
    }

    pub fn is_in_kafka(&self) -> bool {
        self.forgotten_at.is_none()
    }

    pub fn committed(&self, partition: i32) -> Option<i64> {
        self.commits.get(&partition).filter(|_| self.is_in_kafka()).map(|commit| commit.offset)
    }

    /// When it was last seen to commit on each partition, whether or not Kafka still has the offset.
    pub fn commit_times(&self) -> impl Iterator<Item = (i32, Time)> {
        let kept = self.commits.iter().filter_map(|(partition, commit)| Some((*partition, commit.moved_at?)));
        kept.chain(self.dropped.iter().map(|(partition, at)| (*partition, *at)))
    }

    pub fn last_commit_at(&self) -> Option<Time> {
        self.commits.values().filter_map(|commit| commit.moved_at).max()
    }

    /// Whether a group with this presence on a replacement topic reads it now. `old` is its presence on the old one.
    ///
    /// Commits outlive a rollback by days, so they prove nothing once the group has run on the old topic alone.
    pub fn has_taken_over_from(&self, old: Option<&Self>, timing: &Timing) -> bool {
        let went_back = |old: &Self| old.members > 0 || old.active_at > self.active_at + timing.stale_after;
        self.is_in_kafka() && !self.commits.is_empty() && (self.members > 0 || !old.is_some_and(went_back))
    }
}

/// What is stored about one group, or one declared pattern, on one topic.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub presence: Option<Presence>,
    pub usage: Usage,
}

impl Group {
    /// Its retirement, unless it has come back since.
    pub fn retirement(&self) -> Option<&Retirement> {
        let returned = |retired: &Retirement| {
            self.presence.as_ref().is_some_and(|seen| seen.members > 0 || seen.active_at > retired.at)
        };
        self.usage.retired.as_ref().filter(|retired| !returned(retired))
    }

    pub fn position(&self, partition: i32, log: &Log) -> i64 {
        log.position(self.presence.as_ref().and_then(|presence| presence.committed(partition)))
    }

    fn is_in_kafka(&self) -> bool {
        self.presence.as_ref().is_some_and(Presence::is_in_kafka)
    }
}

/// A group, or all the groups that match a declared pattern, which share one state.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    pub name: &'a str,
    pub own: &'a Group,
    /// The groups that match, for a pattern.
    pub matched: Vec<(&'a str, &'a Group)>,
    /// It is in `ignore_groups`.
    pub ignored: bool,
}

impl<'a> Reader<'a> {
    pub fn all(groups: &'a BTreeMap<String, Group>, ignore: &[String]) -> Vec<Self> {
        let reader = |(name, own): (&'a String, &'a Group)| Self {
            name,
            own,
            matched: Vec::new(),
            ignored: words::matches_any(ignore, name),
        };
        let is_pattern = |(name, group): &(&String, &Group)| words::is_pattern(name) && group.presence.is_none();
        let mut patterns: Vec<Self> = groups.iter().filter(is_pattern).map(reader).collect();
        let mut readers = Vec::new();
        for single in groups.iter().filter(|entry| !is_pattern(entry)).map(reader) {
            let mut matched = false;
            for pattern in patterns.iter_mut().filter(|pattern| single.counts() && pattern.counts()) {
                if words::matches_pattern(pattern.name, single.name) {
                    pattern.matched.push((single.name, single.own));
                    matched = true;
                }
            }
            if !matched {
                readers.push(single);
            }
        }
        readers.extend(patterns);
        readers.sort_by_key(|reader| reader.name);
        readers
    }

    pub fn counts(&self) -> bool {
        !self.ignored && self.own.retirement().is_none()
    }

    /// The groups that stand behind this name. A pattern's short-lived groups drop out once Kafka forgets them.
    pub fn groups(&self) -> Vec<(&'a str, &'a Group)> {
        let lasts = |(_, group): &(&str, &Group)| group.is_in_kafka() || !group.usage.statements.is_empty();
        let matched: Vec<_> = self.matched.iter().copied().filter(lasts).collect();
        if matched.is_empty() { vec![(self.name, self.own)] } else { matched }
    }

    /// Its own usage, and that of each group that matches.
    pub fn usages(&self) -> impl Iterator<Item = &'a Usage> + use<'a, '_> {
        [&self.own.usage].into_iter().chain(self.matched.iter().map(|(_, group)| &group.usage))
    }

    /// The offset that the furthest behind of its groups reads next.
    pub fn position(&self, partition: i32, log: &Log) -> i64 {
        // One that declared for itself is no short-lived group, and will be back.
        let declared = |group: &Group| group.usage.statements.iter().any(|said| said.source == UsageSource::Declared);
        let live = self.matched.iter().filter(|(_, group)| group.is_in_kafka() || declared(group));
        live.map(|(_, group)| group.position(partition, log)).min().unwrap_or_else(|| self.own.position(partition, log))
    }

    pub fn names(&self) -> BTreeSet<&'a str> {
        self.matched.iter().map(|(name, _)| *name).chain([self.name]).collect()
    }
}
