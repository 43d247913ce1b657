//! A topic as the brokers describe it: its logs and its retention.

use serde::{Deserialize, Serialize};

use super::time::{Span, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Topic {
    /// Changes when the topic is deleted and made again.
    pub id: String,
    /// By partition number.
    pub logs: Vec<Log>,
    /// Missing when the account may not describe the topic's settings.
    pub retention: Option<Retention>,
    pub deleted_at: Option<Time>,
    /// Set while passes over the cluster fail for this topic.
    pub stalled: Option<Stall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub observed_at: Option<Time>,
    pub problem: String,
}

impl Topic {
    /// When the logs were last observed. Only failures are stored per topic, so a quiet cluster writes one row a pass.
    pub fn observed_at(&self, cluster_observed_at: Option<Time>) -> Option<Time> {
        self.stalled.as_ref().map_or(cluster_observed_at, |stall| stall.observed_at)
    }

    pub fn partitions(&self) -> impl Iterator<Item = (i32, &Log)> {
        (0..).zip(&self.logs)
    }

    pub fn log(&self, partition: i32) -> Option<&Log> {
        self.logs.get(usize::try_from(partition).ok()?)
    }

    pub fn retained(&self) -> i64 {
        self.logs.iter().map(Log::len).sum()
    }

    /// Whether messages may vanish from the middle of a log.
    pub fn may_compact(&self) -> bool {
        self.retention.as_ref().is_none_or(|retention| retention.compacts || retention.stated)
    }

    /// Takes in each partition's start and end. `before` is when this topic was last observed.
    pub fn observe(&mut self, id: &str, bounds: &[(i64, i64)], before: Option<Time>, now: Time) {
        if self.id != id {
            id.clone_into(&mut self.id);
            self.logs.clear();
        }
        self.logs.truncate(bounds.len());
        for (index, (start, end)) in bounds.iter().copied().enumerate() {
            let mut log = Log::new(start, end, now);
            match self.logs.get_mut(index) {
                Some(known) if known.end == end => known.start = log.start,
                Some(known) => {
                    log.earlier = before.map(|before| (known.end, before));
                    *known = log;
                }
                None => self.logs.push(log),
            }
        }
        (self.deleted_at, self.stalled) = (None, None);
    }

    /// The brokers no longer have the topic, so nothing is left in its logs.
    pub fn deleted(&mut self, now: Time) {
        self.logs.iter_mut().for_each(|log| log.start = log.end);
        (self.deleted_at, self.stalled) = (self.deleted_at.or(Some(now)), None);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    pub start: i64,
    /// The offset after the last, read uncommitted: Java consumers receive aborted and open transactions.
    pub end: i64,
    /// When `end` was first seen.
    pub end_since: Time,
    /// The end before this one, and the last time it was seen.
    pub earlier: Option<(i64, Time)>,
}

impl Log {
    pub fn new(start: i64, end: i64, now: Time) -> Self {
        Self { start: start.min(end), end, end_since: now, earlier: None }
    }

    pub fn len(&self) -> i64 {
        self.end - self.start
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where a group reads next. With no commit, or one outside the log, it may reset to the start.
    pub fn position(&self, committed: Option<i64>) -> i64 {
        committed.filter(|offset| (self.start..=self.end).contains(offset)).unwrap_or(self.start)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Retention {
    /// `retention.ms`, if it is limited and the cleanup policy includes `delete`.
    pub time: Option<Span>,
    /// `retention.bytes`, on the same terms.
    pub bytes: Option<u64>,
    /// `segment.ms`.
    pub segment: Span,
    pub compacts: bool,
    /// It comes from lastreader's settings, not from the broker.
    pub stated: bool,
}

impl Retention {
    /// From a topic's settings. Nothing is assumed where one is missing.
    pub fn from_settings<'a>(setting: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let number = |name| setting(name).and_then(|value| value.parse::<i64>().ok());
        let policy = setting("cleanup.policy")?;
        let has = |word| policy.split(',').any(|item| item.trim() == word);
        let time = number("retention.ms")?;
        Some(Self {
            time: (has("delete") && (0..Span::LONGEST.as_millis()).contains(&time)).then(|| Span::millis(time)),
            bytes: number("retention.bytes").and_then(|bytes| u64::try_from(bytes).ok()).filter(|_| has("delete")),
            segment: number("segment.ms").map_or(Span::days(7), Span::millis),
            compacts: has("compact"),
            stated: false,
        })
    }

    pub fn keeps_forever(&self) -> bool {
        self.time.is_none() && self.bytes.is_none()
    }
}

impl std::fmt::Display for Retention {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bytes = self.bytes.map(|bytes| format!("{} a partition", super::words::count(bytes, "byte")));
        let limits: Vec<_> = self.time.map(|time| time.to_string()).into_iter().chain(bytes).collect();
        match (limits.is_empty(), self.compacts) {
            (true, true) => f.write_str("compacted"),
            (true, false) => f.write_str("forever"),
            (false, compacts) => write!(f, "{}{}", limits.join(" or "), if compacts { ", compacted" } else { "" }),
        }
    }
}
