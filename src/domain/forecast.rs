//! When a reason is expected to end. Only seeing it end makes a verdict safe.

use super::marks::Mark;
use super::time::{Span, Time};
use super::topic::Retention;

/// A range of dates. Either end is missing when nothing bounds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forecast {
    pub earliest: Option<Time>,
    pub latest: Option<Time>,
}

impl Forecast {
    pub const NO_DATE: Self = Self { earliest: None, latest: None };

    pub fn at(moment: Time) -> Self {
        Self { earliest: Some(moment), latest: Some(moment) }
    }

    /// It ends no sooner than `moment`, and only if somebody acts.
    pub fn not_before(moment: Time) -> Self {
        Self { earliest: Some(moment), latest: None }
    }

    /// When both will have ended.
    pub fn and(self, other: Self) -> Self {
        let later = |a: Option<Time>, b: Option<Time>| a.zip(b).map(|(a, b)| a.max(b));
        Self { earliest: later(self.earliest, other.earliest), latest: later(self.latest, other.latest) }
    }

    /// When either will have ended.
    pub fn or(self, other: Self) -> Self {
        let sooner = |a: Option<Time>, b: Option<Time>| a.into_iter().chain(b).min();
        Self { earliest: sooner(self.earliest, other.earliest), latest: sooner(self.latest, other.latest) }
    }

    pub fn after(self, margin: Span) -> Self {
        Self { earliest: self.earliest.map(|at| at + margin), latest: self.latest.map(|at| at + margin) }
    }

    /// When a marked message will be seen to have left the log. `noticing` covers the broker's sweep and our own pass.
    ///
    /// Kafka deletes whole segments by their largest timestamp, and a segment can take writes for `segment.ms`.
    pub fn expiry(mark: &Mark, retention: Option<&Retention>, noticing: Span, now: Time) -> Self {
        let Some((retention, time)) = retention.and_then(|retention| Some((retention, retention.time?))) else {
            return Self::NO_DATE;
        };
        // The cleaner merges small segments, so on a compacted topic one can span any length of time.
        let latest = (!retention.compacts).then(|| (mark.expires_from + time + retention.segment).max(now) + noticing);
        Self { earliest: Some((mark.expires_from + time).max(now)), latest }
    }
}
