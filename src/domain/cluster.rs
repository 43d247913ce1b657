//! What is known of a cluster as a whole: since when it is watched, and what cannot be seen.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::time::{Span, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Cluster {
    pub id: Option<String>,
    /// When the last successful pass began.
    #[schema(value_type = Option<DateTime>)]
    pub observed_at: Option<Time>,
    #[schema(value_type = Option<DateTime>)]
    pub watched_since: Option<Time>,
    /// When the database was last restored from a backup, and so lost what had been said and seen after it.
    #[schema(value_type = Option<DateTime>)]
    pub restored_at: Option<Time>,
    /// When the list of groups was last complete.
    #[schema(value_type = Option<DateTime>)]
    pub listed_at: Option<Time>,
    pub blind_spots: BTreeSet<BlindSpot>,
    /// The groups come from lastreader's settings.
    pub stated_groups: bool,
    /// `log.retention.check.interval.ms`.
    pub retention_check: Span,
    /// `offsets.retention.minutes`: how long Kafka remembers an idle group.
    pub offsets_retention: Span,
    /// Why the last pass failed.
    pub problem: Option<String>,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            id: None,
            observed_at: None,
            watched_since: None,
            restored_at: None,
            listed_at: None,
            blind_spots: BTreeSet::new(),
            stated_groups: false,
            retention_check: Span::minutes(5),
            offsets_retention: Span::days(7),
            problem: None,
        }
    }
}

/// A way in which a reader could be missing from what lastreader knows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum BlindSpot {
    /// Without Describe on the cluster, brokers leave groups out and say nothing.
    MayNotList,
    ListFailed {
        problem: String,
    },
    /// Its offsets or members could not be read.
    GroupUnreadable {
        group: String,
        problem: String,
    },
    /// A share group, or a streams group with no commits: its topics cannot be asked for.
    TopicsUnknown {
        group: String,
    },
}

impl BlindSpot {
    pub fn group(&self) -> Option<&str> {
        match self {
            Self::GroupUnreadable { group, .. } | Self::TopicsUnknown { group } => Some(group),
            Self::MayNotList | Self::ListFailed { .. } => None,
        }
    }

    /// Whether both hide the same thing, however the problem is worded.
    pub fn is_same_gap(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.group() == other.group()
    }
}

impl Cluster {
    /// Records a successful pass that began at `now`.
    pub fn observe(&mut self, id: Option<String>, blind_spots: BTreeSet<BlindSpot>, now: Time) {
        let listed = blind_spots.iter().all(|spot| spot.group().is_some());
        // In a gap this long, a group can come, commit and be forgotten.
        let last_look = if listed { self.listed_at } else { self.observed_at };
        let may_have_missed = last_look.is_none_or(|at| at + self.offsets_retention < now);
        let replaced = self.id.is_some() && id.is_some() && self.id != id;
        if may_have_missed || replaced {
            self.watched_since = Some(now);
        }
        if listed {
            self.listed_at = Some(now);
        }
        self.id = id.or(self.id.take());
        (self.observed_at, self.blind_spots, self.problem) = (Some(now), blind_spots, None);
    }

    /// Whether what was said at `at` comes from a backup, and may have been taken back in the time that is lost.
    pub fn predates_restore(&self, at: Time) -> bool {
        self.restored_at.is_some_and(|restored_at| at <= restored_at)
    }
}

/// The service's own timing, which the rules depend on.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub refresh: Span,
    pub stale_after: Span,
    pub longest_idle: Span,
}

impl Default for Timing {
    fn default() -> Self {
        Self { refresh: Span::seconds(30), stale_after: Span::minutes(5), longest_idle: Span::days(35) }
    }
}
