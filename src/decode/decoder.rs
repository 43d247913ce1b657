//! From a message to its counts and its answers to each probe. `scan` and `serve` both read through this.

use std::collections::BTreeSet;
use std::ops::Range;

use super::formats::{Reading, Walked};
use super::labels::Labels;
use super::probes::{BANK, Bank};
use super::schemas::{Known, Schemas, Unread};
use super::slots::Slots;
use super::tally::{Survey, Tally};
use super::tree::Tree;
use super::writer::Writer;
use crate::domain::census::{Census, merge_into};
use crate::domain::envelope::Envelope;
use crate::domain::label::Sources;
use crate::domain::path::Path;
use crate::domain::probe::Probe;
use crate::domain::record::Record;

/// Values are profiled in the first messages of a stretch that is traced, and otherwise in one of this many.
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
    known: Known,
    /// The census's reader of labels.
    labels: usize,
    probes: usize,
    unwraps: bool,
    profiles: bool,
}

impl Decoder {
    pub fn new(setup: &Setup) -> Self {
        let mut labels = Labels::default();
        let own = labels.register(&setup.sources);
        let banks = setup.probes.chunks(BANK).map(|probes| Bank::new(probes, &mut labels)).collect();
        Self {
            tree: Tree::new(Slots::new(&setup.maps), labels, banks),
            known: Known::default(),
            labels: own,
            probes: setup.probes.len(),
            unwraps: setup.unwraps,
            profiles: setup.profiles,
        }
    }

    /// Without schemas, only JSON can be read.
    pub fn with_schemas(self, schemas: Schemas) -> Self {
        Self { known: Known::new(schemas), ..self }
    }

    /// A tally for one stretch of one partition. Several can be open at once.
    pub fn tally(&self) -> Tally {
        Tally::new(self.probes, self.profiles)
    }

    /// Like [`Self::tally`], for a stretch behind what has been counted. It can show no drift, so it leaves no trace.
    pub fn tally_of_history(&self) -> Tally {
        Tally::new(self.probes, false)
    }

    /// Tests `record` against every probe and, if `counted`, adds it to the census.
    pub fn read(&mut self, record: &Record, counted: bool, tally: &mut Tally) {
        if tally.is_waiting() {
            return;
        }
        let is_early = tally.traces && tally.messages() < PROFILE_FIRST;
        self.tree.profiling = self.profiles && counted && (is_early || tally.messages() % PROFILE_EVERY == 0);
        let mut reading =
            Reading { tree: &mut self.tree, known: &mut self.known, headers: record.headers, unwraps: self.unwraps };
        let walked = match record.value.map(|value| reading.read(value)) {
            Some(Ok(walked)) => Some(Ok(self.settle(walked, tally))),
            Some(Err(Unread::Undecodable(fault))) => Some(Err(fault)),
            Some(Err(Unread::Waiting(problem))) => return tally.waiting = Some((record.offset, problem)),
            None => None,
        };
        let hit = tally.pass(record, counted);
        let tree = &mut self.tree;
        for (index, bank) in tree.banks.iter_mut().enumerate() {
            let answers = match walked {
                Some(Ok(writer)) => {
                    writer.into_iter().for_each(|met| bank.declare(&self.known.met[met].declared[index]));
                    bank.answers(&tree.labels, tree.has_unknown_fields)
                }
                unwalked => bank.answers_unwalked(unwalked.is_some()),
            };
            tally.answer(index, answers, hit);
        }
        match walked.filter(|_| counted) {
            Some(Ok(_)) => tally.count(tree, self.labels, hit),
            Some(Err(fault)) => tally.count_fault(fault),
            None => {}
        }
        if record.headers.iter().any(|(name, _)| *name == b"ce_specversion") {
            tally.note_envelopes(&[Envelope::CloudEvents]);
        }
    }

    /// Closes a tally that has been given every message in `offsets`.
    ///
    /// If a message waits for the registry, the stretch ends before it, and the census's `problem` says why.
    pub fn finish(&self, mut tally: Tally, mut offsets: Range<i64>) -> Survey {
        let census = &mut tally.survey.census;
        census.formats.extend(tally.has_plain_json.then(|| "JSON".to_owned()));
        for (met, envelopes) in self.known.met.iter().zip(&tally.writers) {
            envelopes.iter().for_each(|layers| self.describe(&met.writer, layers, census));
        }
        if let Some((offset, problem)) = &tally.waiting {
            offsets.end = offsets.end.min(*offset);
            census.problem = Some(format!("the message at offset {offset} waits for its schema: {problem}"));
        }
        let mut survey = tally.finish(&self.tree);
        survey.contents.counted.insert(offsets.clone());
        survey.stretch.offsets = offsets;
        survey
    }

    /// Settles the labels of the message just walked. Returns its writer, if that decides which fields it carries.
    #[inline]
    fn settle(&mut self, walked: Walked, tally: &mut Tally) -> Walked {
        let tree = &mut self.tree;
        let Some(number) = walked else {
            tally.has_plain_json = true;
            tree.labels.resolve();
            return None;
        };
        let met = &mut self.known.met[number];
        tree.labels.resolve_with_schema(number, [met.writer.name.as_deref(), met.writer.version.as_deref()]);
        tally.note_writer(number, &tree.layers);
        if !met.layers.as_ref().is_some_and(|layers| layers.iter().eq(&tree.layers)) {
            let has = |path: &Path| met.writer.declared(&tree.layers, path).is_some();
            met.declared = tree.banks.iter().map(|bank| bank.declared(has)).collect();
            met.layers = Some(tree.layers.clone());
        }
        walked.filter(|_| met.writer.is_binary())
    }

    /// The probes' fields are looked up as well, since no list reaches into a recursive type.
    fn describe(&self, writer: &Writer, layers: &[Envelope], census: &mut Census) {
        census.formats.insert(writer.format().to_owned());
        let probed = self.tree.banks.iter().flat_map(Bank::paths);
        let probed = probed.filter_map(|path| Some((path.clone(), writer.declared(layers, path)?)));
        for (path, field) in writer.fields(layers).chain(probed) {
            merge_into(&mut census.schema_fields, &path, &field);
        }
    }
}
