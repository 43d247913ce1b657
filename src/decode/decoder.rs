//! From a message to its counts and its answers to each probe. `scan` and `serve` both read through this.

use std::collections::BTreeSet;
use std::ops::Range;

use super::labels::Labels;
use super::probes::Test;
use super::slots::Slots;
use super::tally::{Survey, Tally};
use super::tree::Tree;
use super::{Fault, MAX_MESSAGE_BYTES, json, layers};
use crate::domain::envelope::Envelope;
use crate::domain::label::Sources;
use crate::domain::path::Path;
use crate::domain::probe::{Outcome, Probe};
use crate::domain::record::Record;

/// Walks of one message. Each further one follows a wrong guess at its envelopes, or a newly found map.
const MAX_WALKS: usize = 12;
/// Values are profiled in the first messages of a stretch, and then in one of this many.
const PROFILE_FIRST: i64 = 200;
const PROFILE_EVERY: i64 = 101;

/// How to read one topic.
#[derive(Clone, Debug)]
pub struct Setup {
    pub sources: Sources,
    pub maps: BTreeSet<Path>,
    pub unwraps: bool,
    pub probes: Vec<Probe>,
    /// Whether to note the formats of strings and the scale of numbers.
    pub profiles: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self { sources: Sources::usual(), maps: BTreeSet::new(), unwraps: true, probes: Vec::new(), profiles: false }
    }
}

pub struct Decoder {
    tree: Tree,
    /// The census's reader of labels.
    labels: usize,
    unwraps: bool,
    profiles: bool,
}

impl Decoder {
    pub fn new(setup: &Setup) -> Self {
        let mut labels = Labels::default();
        let own = labels.register(&setup.sources);
        let tests =
            setup.probes.iter().map(|probe| Test::new(probe.clone(), labels.register(&probe.sources))).collect();
        Self {
            tree: Tree::new(Slots::new(&setup.maps), labels, tests),
            labels: own,
            unwraps: setup.unwraps,
            profiles: setup.profiles,
        }
    }

    /// A tally for one stretch of one partition. Several can be open at once.
    pub fn tally(&self) -> Tally {
        Tally::new(self.tree.tests.len())
    }

    /// Tests `record` against every probe and, if `counted`, adds it to the census.
    pub fn read(&mut self, record: &Record, counted: bool, tally: &mut Tally) {
        self.tree.profiling =
            self.profiles && counted && (tally.messages() < PROFILE_FIRST || tally.messages() % PROFILE_EVERY == 0);
        let walked = record.value.map(|value| self.walk(value, record));
        let hit = tally.pass(record, counted);
        let tree = &mut self.tree;
        for (test, finding) in tree.tests.iter_mut().zip(&mut tally.survey.findings) {
            match walked {
                _ if test.is_whole_topic() => {
                    finding.add(Outcome { carries: true, old: true, has_replacement: false }, hit)
                }
                Some(Ok(())) => test
                    .finish(tree.labels.variant(test.labels))
                    .into_iter()
                    .for_each(|outcome| finding.add(outcome, hit)),
                Some(Err(_)) => finding.add_undecodable(hit),
                None => {}
            }
        }
        match walked.filter(|_| counted) {
            Some(Ok(())) => tally.count(tree, self.labels, hit),
            Some(Err(fault)) => tally.count_fault(fault),
            None => {}
        }
        if record.headers.iter().any(|(name, _)| *name == b"ce_specversion") {
            tally.note_envelopes(&[Envelope::CloudEvents]);
        }
    }

    /// Closes a tally that has been given every message in `offsets`.
    pub fn finish(&self, tally: Tally, offsets: Range<i64>) -> Survey {
        let mut survey = tally.finish(&self.tree);
        if survey.census.decoded() > 0 {
            survey.census.formats.insert("JSON".to_owned());
        }
        survey.contents.counted.insert(offsets.clone());
        survey.stretch.offsets = offsets;
        survey
    }

    fn walk(&mut self, value: &[u8], record: &Record) -> Result<(), Fault> {
        if value.len() > MAX_MESSAGE_BYTES {
            return Err(Fault::TooLarge);
        }
        let tree = &mut self.tree;
        let slots_before = tree.slots.len();
        let mut had_all_the_room = false;
        for _ in 0..MAX_WALKS {
            match json::walk(value, record.headers, tree) {
                Err(Fault::TooManyPaths) => {
                    let collapsed = tree.collapse_widest();
                    tree.slots.truncate(slots_before);
                    tree.clear();
                    if std::mem::replace(&mut had_all_the_room, true) && !collapsed {
                        break;
                    }
                }
                Err(fault) => return Err(fault),
                Ok(()) => match layers::correct(&tree.layers, tree.signals).filter(|_| self.unwraps) {
                    Some(layers) => tree.assume(layers),
                    None if tree.opaque || layers::hides_data(&tree.layers, tree.signals) => return Err(Fault::Opaque),
                    None => {
                        tree.labels.resolve();
                        return Ok(());
                    }
                },
            }
        }
        Err(Fault::TooManyPaths)
    }
}
