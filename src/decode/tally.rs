//! Adding up the messages of one stretch of one partition.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::Fault;
use super::probes::{Answers, BANK};
use super::slots::{Slot, Slots, UNCOUNTED};
use super::streak::Streak;
use super::tracer::Tracer;
use super::tree::{Touch, Tree, parts_of};
use crate::domain::census::{Census, FieldCensus, MAX_VARIANTS, Sightings, VariantCensus, merge_into};
use crate::domain::contents::{Contents, Extent};
use crate::domain::drift::{Stint, Trace};
use crate::domain::envelope::Envelope;
use crate::domain::label::{self, Variant, Version};
use crate::domain::probe::{Finding, Hit, Stretch};
use crate::domain::record::Record;
use crate::domain::series::Series;
use crate::domain::time;
use crate::domain::value::{Profile, Types};

/// Optional fields give one event type several shapes. Long ones share a place, to bound a tally's memory.
const SHAPES: usize = 32;
const LONGEST_KEPT_SHAPE: usize = 256;

/// What one stretch held. The census has yet to go through [`Census::absorb`], which applies the limits.
#[derive(Debug, Default)]
pub struct Survey {
    pub census: Census,
    pub contents: Contents,
    /// One for each probe.
    pub findings: Vec<Finding>,
    pub stretch: Stretch,
    pub bytes: u64,
    /// Empty for history, and unless values were profiled.
    pub trace: Trace,
}

#[derive(Default)]
pub struct Tally {
    pub(super) survey: Survey,
    /// One for each bank of probes.
    streaks: Vec<Streak>,
    faults: BTreeMap<Fault, u64>,
    variants: Vec<VariantTally>,
    index: HashMap<Arc<Variant>, usize>,
    latest: usize,
    sources: BTreeSet<[Option<usize>; 2]>,
    last_sources: Option<[Option<usize>; 2]>,
    pub(super) traces: bool,
    pub(super) has_plain_json: bool,
    /// By the decoder's number for a writer: the envelopes that its messages have had.
    pub(super) writers: Vec<Vec<Vec<Envelope>>>,
    /// The offset of a message whose schema cannot be had just now, and why.
    pub(super) waiting: Option<(i64, Arc<str>)>,
}

/// Some messages: how many, and their extreme offsets and timestamps.
#[derive(Clone, Copy)]
struct Run {
    count: u64,
    offsets: (i64, i64),
    timestamps: (i64, i64),
}

impl Default for Run {
    fn default() -> Self {
        Self { count: 0, offsets: (i64::MAX, i64::MIN), timestamps: (i64::MAX, i64::MIN) }
    }
}

impl Run {
    #[inline]
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.offsets = (self.offsets.0.min(other.offsets.0), self.offsets.1.max(other.offsets.1));
        self.timestamps = (self.timestamps.0.min(other.timestamps.0), self.timestamps.1.max(other.timestamps.1));
    }

    fn seen(&self) -> Sightings {
        let (first, last) = self.timestamps;
        Sightings { count: self.count, first_seen: time::from_millis(first), last_seen: time::from_millis(last) }
    }

    fn stint(&self) -> Stint {
        Stint { count: self.count, first: self.offsets.0, last: self.offsets.1, began: self.timestamps.0 }
    }

    fn extent(&self) -> Extent {
        Extent { first: self.offsets.0, last: self.offsets.1, count: self.count, last_seen: self.seen().last_seen }
    }
}

#[derive(Default)]
struct VariantTally {
    variant: Arc<Variant>,
    all: Run,
    series: Series,
    /// Messages with one shape are added to their fields together, when another shape takes their place.
    shapes: [(Vec<Touch>, Run); SHAPES],
    latest: usize,
    /// By slot: one more than its place in `fields`.
    places: Vec<u32>,
    fields: Vec<(Slot, Run, u8)>,
    profiles: HashMap<Slot, Profile>,
    tracer: Option<Tracer>,
}

impl VariantTally {
    #[inline]
    fn run_of(&mut self, tree: &Tree) -> &mut Run {
        let shape = &tree.touched;
        if self.shapes[self.latest].0 != *shape {
            let place = (tree.shape_hash() >> (u32::BITS - SHAPES.ilog2())) as usize;
            self.latest = if shape.len() > LONGEST_KEPT_SHAPE { 0 } else { place };
            if !tree.has_shape(&self.shapes[self.latest].0) {
                self.end_run(self.latest, &tree.slots);
                shape.clone_into(&mut self.shapes[self.latest].0);
            }
        }
        &mut self.shapes[self.latest].1
    }

    fn end_run(&mut self, place: usize, slots: &Slots) {
        let run = std::mem::take(&mut self.shapes[place].1);
        if let Some(tracer) = self.tracer.as_mut().filter(|_| run.count > 0) {
            tracer.add(&self.shapes[place].0, &run.stint(), slots);
        }
        for (slot, type_bit, is_first) in self.shapes[place].0.iter().copied().map(parts_of) {
            if self.places.len() <= slot as usize {
                self.places.resize(slot as usize + 1, 0);
            }
            let place = &mut self.places[slot as usize];
            if *place == 0 {
                self.fields.push((slot, Run::default(), 0));
                *place = self.fields.len() as u32;
            }
            let (_, field, types) = &mut self.fields[*place as usize - 1];
            *types |= type_bit;
            if is_first {
                field.add(&run);
            }
        }
        self.all.add(&run);
    }
}

impl Tally {
    pub(super) fn new(probes: usize, traces: bool) -> Self {
        Self {
            survey: Survey { findings: vec![Finding::default(); probes], ..Survey::default() },
            streaks: vec![Streak::default(); probes.div_ceil(BANK)],
            traces,
            ..Self::default()
        }
    }

    pub fn messages(&self) -> i64 {
        self.survey.stretch.messages
    }

    /// Whether a message waits for the registry. It and all later ones are left unread, so the caller may as well stop.
    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// The size of the values read so far.
    pub fn bytes(&self) -> u64 {
        self.survey.bytes
    }

    /// Notes a message, whatever it holds, and returns its place.
    #[inline]
    pub(super) fn pass(&mut self, record: &Record, counted: bool) -> Hit {
        let Survey { stretch, bytes, contents, census, .. } = &mut self.survey;
        let (first, largest) = stretch.timestamps.unwrap_or((record.timestamp, record.timestamp));
        let running_max = largest.max(record.timestamp);
        stretch.timestamps = Some((first, running_max));
        stretch.messages += 1;
        stretch.epoch = record.leader_epoch.map(|epoch| (record.offset, epoch));
        contents.newest_message = Some(record.offset);
        *bytes += record.value.map_or(0, <[u8]>::len) as u64;
        census.messages += u64::from(counted);
        census.tombstones += u64::from(counted && record.value.is_none());
        Hit { offset: record.offset, timestamp: record.timestamp, running_max }
    }

    #[inline]
    pub(super) fn answer(&mut self, bank: usize, answers: Answers, hit: Hit) {
        let findings = self.survey.findings.chunks_mut(BANK).nth(bank).unwrap_or_default();
        self.streaks[bank].add(answers, hit, findings);
    }

    pub(super) fn count_fault(&mut self, fault: Fault) {
        *self.faults.entry(fault).or_default() += 1;
    }

    /// Counts the message that `tree` has just walked. `labels` is the census's reader of labels.
    #[inline]
    pub(super) fn count(&mut self, tree: &Tree, labels: usize, hit: Hit) {
        let (variant, sources) = (tree.labels.variant(labels), tree.labels.used(labels));
        if self.last_sources.replace(sources) != Some(sources) {
            self.sources.insert(sources);
        }
        if !self.variants.get(self.latest).is_some_and(|latest| Arc::ptr_eq(&latest.variant, variant)) {
            self.latest = self.place_of(variant);
        }
        let tally = &mut self.variants[self.latest];
        let one = Run { count: 1, offsets: (hit.offset, hit.offset), timestamps: (hit.timestamp, hit.timestamp) };
        tally.run_of(tree).add(&one);
        match &mut tally.tracer {
            Some(tracer) if tree.profiling => tracer.look(&tree.looks, &one.stint(), &tree.slots),
            Some(_) => _ = self.survey.trace.skimmed_from.get_or_insert(hit.offset),
            None => {}
        }
        tally.series.add(hit.timestamp, 1);
        tree.looks.iter().for_each(|(slot, look)| tally.profiles.entry(*slot).or_default().add(*look));
        self.note_envelopes(&tree.layers);
    }

    #[inline]
    pub(super) fn note_envelopes(&mut self, envelopes: &[Envelope]) {
        self.survey.census.envelopes.extend(envelopes);
    }

    #[inline]
    pub(super) fn note_writer(&mut self, writer: usize, layers: &[Envelope]) {
        if self.writers.len() <= writer {
            self.writers.resize(writer + 1, Vec::new());
        }
        if !self.writers[writer].iter().any(|known| known.iter().eq(layers)) {
            self.writers[writer].push(layers.to_vec());
        }
    }

    fn place_of(&mut self, variant: &Arc<Variant>) -> usize {
        if let Some(place) = self.index.get(variant) {
            return *place;
        }
        let other = Variant {
            event: variant
                .event
                .clone()
                .map(|event| if self.variants.len() < 2 * MAX_VARIANTS { event } else { label::OTHER.to_owned() }),
            version: variant.version.as_ref().map(|_| Version::new(label::OTHER)),
        };
        let variant = if self.variants.len() < MAX_VARIANTS { Arc::clone(variant) } else { Arc::new(other) };
        *self.index.entry(Arc::clone(&variant)).or_insert_with(|| {
            self.variants.push(VariantTally {
                variant,
                tracer: self.traces.then(Tracer::default),
                ..VariantTally::default()
            });
            self.variants.len() - 1
        })
    }

    pub(super) fn finish(self, tree: &Tree) -> Survey {
        let mut survey = self.survey;
        let Survey { census, contents, trace, findings, .. } = &mut survey;
        self.streaks.into_iter().zip(findings.chunks_mut(BANK)).for_each(|(mut streak, own)| streak.end(own));
        census.undecodable = self.faults.values().sum();
        census.faults = self.faults.iter().map(|(fault, count)| (fault.to_string(), *count)).collect();
        census.maps = tree.slots.maps().collect();
        let source = |index: Option<usize>| index.map(|index| tree.labels.sources()[index].clone());
        census.event_sources = self.sources.iter().filter_map(|[event, _]| source(*event)).collect();
        census.version_sources = self.sources.iter().filter_map(|[_, version]| source(*version)).collect();
        for mut tally in self.variants {
            (0..SHAPES).for_each(|place| tally.end_run(place, &tree.slots));
            trace.variants.extend(tally.tracer.map(|tracer| ((*tally.variant).clone(), tracer.finish(&tree.slots))));
            let mut fields = BTreeMap::new();
            for (slot, run, types) in tally.fields.iter().filter(|(slot, ..)| *slot != UNCOUNTED) {
                let (path, profile) = (tree.slots.path(*slot), tally.profiles.remove(slot).unwrap_or_default());
                merge_into(&mut contents.fields, &path, &run.extent());
                fields.insert(path, FieldCensus { seen: run.seen(), types: Types::from_bits(*types), profile });
            }
            contents.variants.insert((*tally.variant).clone(), tally.all.extent());
            census.variants.insert(
                (*tally.variant).clone(),
                VariantCensus { seen: tally.all.seen(), series: tally.series, fields },
            );
        }
        survey
    }
}
