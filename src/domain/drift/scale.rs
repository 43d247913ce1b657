//! Noticing that a field's numbers have moved by powers of ten, as from dollars to cents.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::finding::Spot;
use super::habit::{ENDED_BY, FORMED_BY, LONGEST_ROLLOUT, Pass, Seen, first_with};
use crate::domain::change::scale_jump;

/// Past this many values, older ones count for half, so that the usual scale follows slow growth.
const MEMORY: u64 = 100_000;

/// How many values had each order of magnitude.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Magnitudes(BTreeMap<i8, u64>);

impl Magnitudes {
    fn add(&mut self, magnitude: i8, count: u64) {
        if count > 0 {
            *self.0.entry(magnitude).or_default() += count;
        }
    }

    fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(magnitude, count)| self.add(magnitude, count));
        if self.total() > MEMORY {
            self.0.values_mut().for_each(|count| *count /= 2);
            self.0.retain(|_, count| *count > 0);
        }
    }

    fn total(&self) -> u64 {
        self.0.values().sum()
    }

    fn mean_of(&self, measure: impl Fn(i8) -> f64) -> f64 {
        let sum: f64 = self.0.iter().map(|(magnitude, count)| measure(*magnitude) * *count as f64).sum();
        sum / self.total().max(1) as f64
    }

    fn mean(&self) -> f64 {
        self.mean_of(f64::from)
    }

    fn spread(&self) -> f64 {
        let mean = self.mean();
        self.mean_of(|magnitude| (f64::from(magnitude) - mean).powi(2)).sqrt()
    }

    fn finds_strange(&self, magnitude: i8) -> bool {
        self.0.get(&magnitude).is_none_or(|count| count * 1000 < self.total())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    usual: Magnitudes,
    #[serde(skip_serializing_if = "Option::is_none")]
    lapse: Option<Lapse>,
}

/// What has come since the first value of a strange size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Lapse {
    first: Spot,
    /// Values that have yet to be judged, and those that were neither a jump nor a return.
    latest: Magnitudes,
    undecided: Magnitudes,
}

impl Scale {
    /// The power of ten by which values have jumped, and where.
    pub fn observe(&mut self, seen: &[Seen<i8>], pass: Pass) -> Option<(i8, Spot)> {
        let is_strange = |magnitude| self.usual.finds_strange(magnitude);
        let judges = pass.is_news && self.usual.total() >= FORMED_BY;
        let (mut before, mut after) = (Magnitudes::default(), Magnitudes::default());
        for seen in seen {
            let last_usual = match () {
                () if !judges => i64::MAX,
                () if self.lapse.is_some() => i64::MIN,
                () => seen.with(is_strange).first - 1,
            };
            for (magnitude, stint) in &seen.values {
                let late = stint.count_after(last_usual);
                before.add(*magnitude, stint.count - late);
                after.add(*magnitude, late);
            }
        }
        if judges && self.lapse.is_none() {
            let begin = |first| Lapse { first, latest: Magnitudes::default(), undecided: Magnitudes::default() };
            self.lapse = first_with(seen, is_strange).map(begin);
        }
        self.usual.absorb(before);
        let mut lapse = self.lapse.take()?;
        lapse.latest.absorb(after);
        if lapse.latest.total() < ENDED_BY {
            self.lapse = Some(lapse);
            return None;
        }
        self.judge(lapse)
    }

    fn judge(&mut self, mut lapse: Lapse) -> Option<(i8, Spot)> {
        let latest = std::mem::take(&mut lapse.latest);
        let shift = latest.mean() - self.usual.mean();
        let strange = latest.mean_of(|magnitude| f64::from(self.usual.finds_strange(magnitude)));
        // A change of unit moves all values alike. Another mix of messages, or half a rollout, changes their spread.
        let keeps_shape = (latest.spread() - self.usual.spread()).abs() <= 0.35 && shift.abs() >= self.usual.spread();
        if let Some(power) = scale_jump(shift).filter(|_| strange >= 0.2 && keeps_shape) {
            // Where old and new sizes overlap, a new value may have come earlier and looked old.
            let overlaps = latest.0.keys().any(|magnitude| self.usual.0.contains_key(magnitude));
            self.usual = latest;
            return Some((power, Spot { exact: lapse.first.exact && !overlaps, ..lapse.first }));
        }
        lapse.undecided.absorb(latest);
        if strange == 0.0 || lapse.undecided.total() > LONGEST_ROLLOUT.max(2 * self.usual.total()).min(MEMORY / 2) {
            self.usual.absorb(lapse.undecided);
        } else {
            self.lapse = Some(lapse);
        }
        None
    }
}
