//! Something that a field has done without exception, and noticing when it stops for good.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::finding::Spot;
use super::trace::Stint;

/// Messages in a row that make a habit.
pub const FORMED_BY: u64 = 20;
/// The same, for a field that has been seen to vary.
const FORMED_AGAIN_BY: u64 = 300;
/// Messages in a row that end a habit.
pub const ENDED_BY: u64 = 20;
/// The most that are asked for after a gradual rollout, when the old form was already rare.
const ENDED_AT_MOST_BY: u64 = 200;
/// Usual messages in a row after which the odd ones before them are forgotten.
const RECOVERED_BY: u64 = 200;
/// A rollout may hold this many old messages, or twice as many as formed the habit. Past that, the field varies.
pub const LONGEST_ROLLOUT: u64 = 500;

/// One round of reading a topic.
#[derive(Clone, Copy)]
pub struct Pass {
    pub number: u64,
    /// False for a first look, which teaches and raises nothing.
    pub is_news: bool,
}

/// A stretch, as far as placing a change needs it.
#[derive(Clone, Copy)]
pub struct Place {
    pub partition: i32,
    /// No message before this offset went unseen.
    pub exact_until: i64,
}

impl Place {
    pub fn start_of(self, stint: &Stint) -> Spot {
        Spot::new(self.partition, stint.first, stint.began, stint.first < self.exact_until)
    }
}

/// What one stretch showed. A value may be listed more than once.
pub struct Seen<V> {
    pub place: Place,
    pub values: Vec<(V, Stint)>,
}

impl<V: Copy> Seen<V> {
    pub fn new(place: Place, values: impl IntoIterator<Item = (V, Stint)>) -> Option<Self> {
        let values: Vec<_> = values.into_iter().filter(|(_, stint)| stint.count > 0).collect();
        (!values.is_empty()).then_some(Self { place, values })
    }

    pub fn with(&self, test: impl Fn(V) -> bool) -> Stint {
        Stint::sum(self.values.iter().filter(|(value, _)| test(*value)).map(|(_, stint)| stint))
    }
}

/// The earliest message whose value passes `test`.
pub fn first_with<V: Copy>(seen: &[Seen<V>], test: impl Fn(V) -> bool) -> Option<Spot> {
    let stints = seen.iter().map(|seen| (seen.place, seen.with(&test))).filter(|(_, stint)| stint.count > 0);
    stints.map(|(place, stint)| place.start_of(&stint)).min_by_key(|spot| spot.at)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Habit<V> {
    usual: V,
    held: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_varied: bool,
    /// The longest run of exceptions that it has come back from.
    #[serde(skip_serializing_if = "Option::is_none")]
    longest_gap: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lapse: Option<Lapse>,
}

/// What has come since the first exception. The habit learns nothing meanwhile, or a slow rollout would erase it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Lapse {
    first: Spot,
    pass: u64,
    usual: u64,
    exceptions: u64,
    /// Exceptions since the last usual message, and the reverse.
    streak: u64,
    calm: u64,
}

/// A habit has ended.
#[derive(Clone, Copy, Debug)]
pub struct Break<V> {
    pub from: V,
    pub to: V,
    pub first: Spot,
    /// The pass in which the first exception came.
    pub pass: u64,
    pub streak: u64,
}

impl<V: Copy + Ord> Habit<V> {
    pub fn new(usual: V, held: u64) -> Self {
        Self { usual, held, has_varied: false, longest_gap: None, lapse: None }
    }

    pub fn usual(&self) -> V {
        self.usual
    }

    pub fn is_formed(&self) -> bool {
        self.held >= if self.has_varied { FORMED_AGAIN_BY } else { FORMED_BY }
    }

    /// Starts a habit in `slot` if it has none.
    pub fn follow(slot: &mut Option<Self>, seen: &[Seen<V>], pass: Pass) -> Option<Break<V>> {
        let (value, _) = seen.first()?.values.first()?;
        slot.get_or_insert(Self::new(*value, 0)).observe(seen, pass, ENDED_BY)
    }

    /// It takes at least `least` exceptions in a row to end it.
    pub fn observe(&mut self, seen: &[Seen<V>], pass: Pass, least: u64) -> Option<Break<V>> {
        let mut counts: BTreeMap<V, u64> = BTreeMap::new();
        for (value, stint) in seen.iter().flat_map(|seen| &seen.values) {
            *counts.entry(*value).or_default() += stint.count;
        }
        if !pass.is_news || !self.is_formed() {
            self.learn(&counts);
            return None;
        }
        let usual = counts.remove(&self.usual).unwrap_or(0);
        let begun = || {
            let first = first_with(seen, |value| value != self.usual)?;
            Some(Lapse { first, pass: pass.number, usual: 0, exceptions: 0, streak: 0, calm: 0 })
        };
        let Some(mut lapse) = self.lapse.or_else(begun) else {
            self.held += usual;
            return None;
        };
        self.extend(&mut lapse, seen, usual, counts.values().sum());
        self.lapse = Some(lapse);
        let mixed = lapse.exceptions.saturating_sub(lapse.streak);
        let needed = (2 * mixed).clamp(least, ENDED_AT_MOST_BY).max(2 * self.longest_gap.unwrap_or(0));
        if lapse.streak >= needed {
            let (from, to) = (self.usual, commonest(&counts)?.0);
            *self = Self::new(to, lapse.streak);
            return Some(Break { from, to, first: lapse.first, pass: lapse.pass, streak: lapse.streak });
        }
        if lapse.calm >= RECOVERED_BY {
            (self.held, self.lapse) = (self.held + lapse.calm, None);
        } else if lapse.usual > LONGEST_ROLLOUT.max(2 * self.held) {
            (self.held, self.has_varied, self.lapse) = (0, true, None);
        }
        None
    }

    fn extend(&mut self, lapse: &mut Lapse, seen: &[Seen<V>], usual: u64, exceptions: u64) {
        let sides = seen.iter().map(|seen| (seen.with(|own| own == self.usual), seen.with(|own| own != self.usual)));
        let sides: Vec<(Stint, Stint)> = sides.collect();
        if usual == 0 {
            lapse.streak += exceptions;
        } else {
            if lapse.streak > 0 {
                self.longest_gap = self.longest_gap.max(Some(lapse.streak));
            }
            lapse.streak = tail(sides.iter().map(|(usual, odd)| (odd, usual)));
            // Those before the very first exception belong to the habit, not to the rollout.
            lapse.usual += sides.iter().map(|(usual, odd)| self.within_lapse(usual, odd)).sum::<u64>();
        }
        lapse.calm = if exceptions == 0 { lapse.calm + usual } else { tail(sides.iter().map(|(a, b)| (a, b))) };
        lapse.exceptions += exceptions;
    }

    fn within_lapse(&self, usual: &Stint, odd: &Stint) -> u64 {
        if self.lapse.is_some() { usual.count } else { usual.count_after(odd.first) }
    }

    fn learn(&mut self, counts: &BTreeMap<V, u64>) {
        let Some((value, count)) = commonest(counts) else { return };
        // One stray message in a hundred does not make a field optional.
        let agrees = count * 100 >= counts.values().sum::<u64>() * 99;
        if !agrees || (value != self.usual && self.held > 0) {
            (self.held, self.has_varied, self.lapse) = (0, true, None);
        }
        self.usual = value;
        self.held += if agrees { count } else { 0 };
    }
}

fn commonest<V: Copy>(counts: &BTreeMap<V, u64>) -> Option<(V, u64)> {
    counts.iter().map(|(value, count)| (*value, *count)).max_by_key(|(_, count)| *count)
}

/// How many of one side came after the last of the other, over all stretches. None, if any ends on the other.
fn tail<'a>(sides: impl Iterator<Item = (&'a Stint, &'a Stint)>) -> u64 {
    let after = |(own, other): (&Stint, &Stint)| Some(own.count_after(other.last)).filter(|count| *count > 0);
    sides.map(after).sum::<Option<u64>>().unwrap_or(0)
}
