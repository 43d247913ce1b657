//! What one topic's messages are usually like, learnt from its traces.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::explain::{Fields, explain, key_of};
use super::field::{Field, Slice};
use super::finding::{Drift, Sign, Spot};
use super::habit::{Pass, Place};
use super::trace::Trace;
use crate::domain::census::{Census, VariantCensus, as_pairs};
use crate::domain::deprecation::Deprecation;
use crate::domain::envelope::Envelope;
use crate::domain::label::{self, Variant};
use crate::domain::path::{Path, bare_letters};
use crate::domain::reason::{Level, Step};
use crate::domain::time::Time;

/// Fields followed on one topic, over all its event types and versions.
const MAX_FIELDS: usize = 10_000;

/// A stretch that has just been read.
pub struct Sample<'a> {
    pub partition: i32,
    pub trace: &'a Trace,
    /// The first offset that was asked for.
    pub from: i64,
    /// Where the census had got to on this partition.
    pub counted_to: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    began: Option<Time>,
    passes: u64,
    /// Each event type over all its versions, so that a new version is compared with the old.
    /// Where it has several, each is also followed alone, since they may be written side by side for good.
    #[serde(with = "as_pairs")]
    scopes: BTreeMap<Variant, Fields>,
    /// Partitions whose last stretch had values that were not looked at.
    skimmed: BTreeSet<i32>,
    /// Deprecations whose `stop-writing` has been safe, and not blocked since. An outage does not unsay that.
    cleared: BTreeSet<String>,
}

impl Baseline {
    /// Takes in one pass. `before` and `after` are the census without it and with it.
    pub fn observe(&mut self, samples: &[Sample], before: &Census, after: &Census, now: Time) -> Vec<Sign> {
        let began = self.began.map(|began| began.timestamp_millis());
        self.began.get_or_insert(now);
        let (mut first_look, mut news) = (Vec::new(), Vec::new());
        for sample in samples.iter().filter(|sample| sample.teaches()) {
            match sample.counted_to {
                // A partition that was empty at the first look has only news.
                None if began.is_none_or(|began| sample.trace.all().began < began) => first_look.push(sample),
                _ => news.push(sample),
            }
        }
        self.keep_only(after);
        self.take(&first_look, false, before, after);
        let mut signs = self.take(&news, true, before, after);
        signs.extend(self.labels(&news, before, after));
        signs
    }

    pub fn note_verdicts(&mut self, deprecations: &[Deprecation]) {
        let is_cleared = |own: &&Deprecation| match own.verdicts.get(&Step::StopWriting) {
            Some(Level::Safe) => true,
            Some(Level::Blocked) => false,
            _ => self.cleared.contains(&own.id),
        };
        self.cleared = deprecations.iter().filter(is_cleared).map(|own| own.id.clone()).collect();
    }

    /// Whether its producer has been told that it may stop writing.
    pub fn has_cleared(&self, deprecation: &Deprecation) -> bool {
        !deprecation.is_open() || self.cleared.contains(&deprecation.id)
    }

    /// Names that the census has dropped may be data, and must not be kept here either.
    fn keep_only(&mut self, census: &Census) {
        self.scopes.retain(|scope, fields| {
            let counted = counted_in(census, scope);
            fields.retain(|path, field| has(&counted, path) && field.rival().is_none_or(|rival| has(&counted, rival)));
            !fields.is_empty()
        });
    }

    fn take(&mut self, samples: &[&Sample], is_news: bool, before: &Census, after: &Census) -> Vec<Sign> {
        if samples.is_empty() {
            return Vec::new();
        }
        self.passes += 1;
        let pass = Pass { number: self.passes, is_news };
        let mut room = MAX_FIELDS.saturating_sub(self.scopes.values().map(Fields::len).sum());
        let mut signs = Vec::new();
        for (scope, slices) in self.slices(samples, after) {
            let (counted, known) = (counted_in(after, &scope), counted_in(before, &scope));
            let fields = self.scopes.entry(scope.clone()).or_default();
            let arrivals = admit(fields, &slices, &counted, pass, &mut room);
            let observe = |(path, field): (&Path, &mut Field)| {
                let outcome = field.observe(path, &slices, pass);
                let tells = outcome.loss.is_some() || outcome.respelt.is_some() || !outcome.changes.is_empty();
                tells.then(|| (path.clone(), outcome))
            };
            let outcomes = fields.iter_mut().filter_map(observe).collect();
            let may_be_mixed = scope.event.is_none() && (scope.version.is_some() || counted.len() == 1);
            let mut found = explain(fields, outcomes, may_be_mixed);
            found.iter().for_each(|(drift, _)| adapt(fields, drift));
            // A deleted row is sent with only its key filled in.
            found.retain(|(drift, _)| {
                !(matches!(drift, Drift::Emptied { .. }) && after.envelopes.contains(&Envelope::Debezium))
            });
            if is_news && scope.version.is_none() && !known.is_empty() {
                found.extend(arrivals.iter().filter_map(|path| new_field(path, &slices, &known)));
            }
            signs.extend(found.into_iter().map(|(drift, first)| Sign { scope: scope.clone(), drift, first }));
        }
        for sample in samples {
            match sample.trace.skimmed_from {
                Some(_) => self.skimmed.insert(sample.partition),
                None => self.skimmed.remove(&sample.partition),
            };
        }
        signs
    }

    fn slices<'a>(&self, samples: &[&Sample<'a>], census: &Census) -> BTreeMap<Variant, Vec<Slice<'a>>> {
        let mut versions: BTreeMap<&Option<String>, usize> = BTreeMap::new();
        census.variants.keys().for_each(|variant| *versions.entry(&variant.event).or_default() += 1);
        let mut slices: BTreeMap<Variant, Vec<Slice>> = BTreeMap::new();
        for sample in samples {
            let mut scopes: BTreeMap<Variant, Vec<_>> = BTreeMap::new();
            for (variant, trace) in &sample.trace.variants {
                let Some(versions) = versions.get(&variant.event).filter(|_| !is_other(variant.event.as_deref()))
                else {
                    continue;
                };
                scopes.entry(Variant { event: variant.event.clone(), version: None }).or_default().push(trace);
                if *versions > 1 && variant.version.is_some() && census.variants.contains_key(variant) {
                    scopes.entry(variant.clone()).or_default().push(trace);
                }
            }
            let place = sample.place();
            let looked_until =
                if self.skimmed.contains(&sample.partition) { Some(i64::MIN) } else { sample.trace.skimmed_from };
            let looked = Place { exact_until: place.exact_until.min(looked_until.unwrap_or(i64::MAX)), ..place };
            for (scope, variants) in scopes {
                slices.entry(scope).or_default().push(Slice { place, looked, variants });
            }
        }
        slices
    }

    /// Each new event type, and each version that is being written. They matter only if a group does not handle them.
    fn labels(&self, news: &[&Sample], before: &Census, after: &Census) -> Vec<Sign> {
        let known_events = before.events();
        let mut signs = Vec::new();
        for sample in news {
            for (variant, trace) in sample.trace.variants.iter().filter(|(own, _)| after.variants.contains_key(own)) {
                let scope = Variant { event: variant.event.clone(), version: None };
                let first = sample.place().start_of(&trace.all);
                if variant.event.as_ref().is_some_and(|own| !known_events.contains_key(own) && own != label::OTHER) {
                    signs.push(Sign { scope: scope.clone(), drift: Drift::NewEvent, first });
                }
                if let Some(version) = variant.version.clone().filter(|own| own.as_str() != label::OTHER) {
                    let first = Spot { exact: first.exact && !before.variants.contains_key(variant), ..first };
                    signs.push(Sign { scope, drift: Drift::UnhandledVersion { version }, first });
                }
            }
        }
        signs.sort_by_key(|sign| (sign.first.at, sign.first.offset));
        let mut listed = BTreeSet::new();
        signs.retain(|sign| listed.insert((sign.scope.clone(), sign.drift.clone())));
        signs
    }
}

impl Sample<'_> {
    /// A backward read shows only the past.
    pub fn teaches(&self) -> bool {
        !self.trace.variants.is_empty() && self.counted_to.is_none_or(|end| self.trace.all().first >= end)
    }

    fn place(&self) -> Place {
        let follows_on = self.from <= self.counted_to.unwrap_or(0);
        Place { partition: self.partition, exact_until: if follows_on { i64::MAX } else { i64::MIN } }
    }
}

fn is_other(event: Option<&str>) -> bool {
    event == Some(label::OTHER)
}

fn counted_in<'a>(census: &'a Census, scope: &Variant) -> Vec<&'a VariantCensus> {
    let within = |own: &Variant| own.event == scope.event && (scope.version.is_none() || own.version == scope.version);
    census.variants.iter().filter(|(own, _)| within(own)).map(|(_, counted)| counted).collect()
}

fn has(counted: &[&VariantCensus], path: &Path) -> bool {
    counted.iter().any(|variant| variant.fields.contains_key(path))
}

/// Starts to follow the fields that are new here, and returns them.
fn admit(fields: &mut Fields, slices: &[Slice], counted: &[&VariantCensus], pass: Pass, room: &mut usize) -> Vec<Path> {
    let seen = slices.iter().flat_map(|slice| &slice.variants).flat_map(|variant| variant.fields.keys());
    let new: BTreeSet<&Path> = seen.filter(|path| !fields.contains_key(*path) && has(counted, path)).collect();
    let new: Vec<Path> = new.into_iter().take(*room).cloned().collect();
    *room -= new.len();
    if pass.is_news && !new.is_empty() {
        let letters = |path: &Path| Some((path.parent()?, bare_letters(key_of(path)?).collect::<String>()));
        let by_letters: HashMap<_, _> = new.iter().filter_map(|path| Some((letters(path)?, path))).collect();
        for (path, field) in fields.iter_mut() {
            if let Some(rival) = letters(path).and_then(|letters| by_letters.get(&letters)) {
                field.meet_rival((*rival).clone());
            }
        }
    }
    fields.extend(new.iter().map(|path| (path.clone(), Field::born_in(pass))));
    new
}

/// Only the top of a new object is a new field.
fn new_field(path: &Path, slices: &[Slice], known: &[&VariantCensus]) -> Option<(Drift, Spot)> {
    let parent = path.parent().filter(|_| key_of(path).is_some() && !has(known, path))?;
    let stints = slices.iter().map(|slice| (slice.place, slice.present(path))).filter(|(_, stint)| stint.count > 0);
    let first = stints.map(|(place, stint)| place.start_of(&stint)).min_by_key(|spot| spot.at)?;
    (parent.is_root() || has(known, &parent)).then(|| (Drift::NewField { path: path.clone() }, first))
}

/// The new state of things is the baseline from here on.
fn adapt(fields: &mut Fields, drift: &Drift) {
    if let Drift::Vanished { path } | Drift::Renamed { path, .. } = drift {
        fields.retain(|own, _| !own.segments().starts_with(path.segments()));
    }
    if let Some(successor) = drift.successor().and_then(|path| fields.get_mut(path)) {
        successor.succeed();
    }
}
