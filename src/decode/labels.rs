//! Picking up a message's event type and version as it is walked.

use std::sync::Arc;

use foldhash::HashMap;

use super::short::is_same;
use crate::domain::label::{MAX_LABEL_BYTES, Source, Sources, Variant, Version};
use crate::domain::record::Header;

const MAX_CACHED: usize = 4096;

/// Every source that the census or a probe may ask for, and what the current message gave for each.
#[derive(Default)]
pub struct Labels {
    sources: Vec<Source>,
    values: Vec<Vec<u8>>,
    given: Vec<usize>,
    /// What was given when the readers' labels were last settled, and whether any value differs from then.
    settled_from: Vec<usize>,
    has_changed: bool,
    generation: u64,
    readers: Vec<LabelReader>,
    schema: Option<usize>,
    /// The writer whose schema alone gave the last message's labels.
    settled_by: Option<usize>,
}

/// One order of preference among the sources.
struct LabelReader {
    sources: Sources,
    /// By source: its place in that order, for the event type and for the version.
    ranks: Vec<[Option<usize>; 2]>,
    used: [Option<usize>; 2],
    spelling: Vec<u8>,
    variant: Arc<Variant>,
    cache: HashMap<Vec<u8>, Arc<Variant>>,
}

impl Labels {
    /// Returns the number by which to ask for labels read from `sources`.
    pub fn register(&mut self, sources: &Sources) -> usize {
        if let Some(index) = self.readers.iter().position(|reader| reader.sources == *sources) {
            return index;
        }
        for source in sources.event.iter().chain(&sources.version) {
            if !self.sources.contains(source) {
                // A schema gives two values, its name and then its version, so it takes two places.
                for _ in 0..=usize::from(*source == Source::Schema) {
                    self.sources.push(source.clone());
                    self.values.push(Vec::new());
                }
            }
        }
        let rank =
            |source| [&sources.event, &sources.version].map(|list| list.iter().position(|other| other == source));
        let mut ranks: Vec<_> = self.sources.iter().map(rank).collect();
        self.schema = self.index_of(&Source::Schema);
        if let Some(name) = self.schema {
            (ranks[name][1], ranks[name + 1][0]) = (None, None);
        }
        self.readers.push(LabelReader {
            sources: sources.clone(),
            ranks,
            used: [None; 2],
            spelling: Vec::new(),
            variant: Arc::default(),
            cache: HashMap::default(),
        });
        self.readers.len() - 1
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub fn index_of(&self, source: &Source) -> Option<usize> {
        self.sources.iter().position(|known| known == source)
    }

    /// Whether `source` is only ever one of several tried for the version.
    pub fn is_guess(&self, source: &Source) -> bool {
        !self.readers.iter().any(|reader| reader.sources.version == std::slice::from_ref(source))
    }

    #[inline]
    pub fn begin(&mut self, headers: &[Header]) {
        self.given.clear();
        for (name, value) in headers {
            let named =
                |source: &Source| matches!(source, Source::Header(own) if own.as_bytes().eq_ignore_ascii_case(name));
            if let Some(source) = self.sources.iter().position(named) {
                // Spring writes the headers that it maps as JSON strings.
                let unquoted = value.strip_prefix(b"\"").and_then(|value| value.strip_suffix(b"\""));
                self.give(source, unquoted.unwrap_or(value));
            }
        }
    }

    /// A value that cannot be a name leaves the message without the label, which errs toward matching.
    #[inline]
    pub fn give(&mut self, source: usize, value: &[u8]) {
        let value = value.trim_ascii();
        if value.is_empty() {
            return;
        }
        if !is_same(&self.values[source], value) {
            if value.len() > MAX_LABEL_BYTES || value.iter().any(u8::is_ascii_control) {
                return;
            }
            value.clone_into(&mut self.values[source]);
            self.has_changed = true;
        }
        if !self.given.contains(&source) {
            self.given.push(source);
        }
    }

    /// Like [`Labels::resolve`], given the name and the version of the writer's schema, whose number is `writer`.
    #[inline]
    pub fn resolve_with_schema(&mut self, writer: usize, labels: [Option<&str>; 2]) {
        let alone = self.given.is_empty().then_some(writer);
        if alone.is_some() && alone == self.settled_by {
            return;
        }
        for (source, label) in self.schema.into_iter().flat_map(|first| (first..).zip(labels)) {
            self.give(source, label.unwrap_or_default().as_bytes());
        }
        self.resolve();
        self.settled_by = alone;
    }

    /// Settles each reader's labels for the message just walked.
    #[inline]
    pub fn resolve(&mut self) {
        self.settled_by = None;
        let (given, before) = (&self.given, &self.settled_from);
        if self.has_changed || given.len() != before.len() || !given.iter().all(|source| before.contains(source)) {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.settled_from.clone_from(&self.given);
        self.has_changed = false;
        self.generation += 1;
        for reader in &mut self.readers {
            let best = |label: usize| {
                let ranked = self.given.iter().filter_map(|source| Some((reader.ranks.get(*source)?[label]?, *source)));
                ranked.min().map(|(_, source)| source)
            };
            reader.used = [best(0), best(1)];
            let [event, version] = reader.used.map(|source| source.map_or(&[][..], |source| &self.values[source]));
            reader.spell(event, version);
        }
    }

    /// Stays the same only while every reader's labels do.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation
    }

    #[inline]
    pub fn variant(&self, reader: usize) -> &Arc<Variant> {
        &self.readers[reader].variant
    }

    /// The sources that gave `reader` its event type and its version.
    #[inline]
    pub fn used(&self, reader: usize) -> [Option<usize>; 2] {
        self.readers[reader].used
    }
}

impl LabelReader {
    fn spell(&mut self, event: &[u8], version: &[u8]) {
        self.spelling.clear();
        [event, &[0], version].iter().for_each(|part| self.spelling.extend_from_slice(part));
        if let Some(variant) = self.cache.get(&self.spelling) {
            self.variant = Arc::clone(variant);
            return;
        }
        let text = |bytes| std::str::from_utf8(bytes).ok().map(str::trim).filter(|text| !text.is_empty());
        self.variant =
            Arc::new(Variant { event: text(event).map(str::to_owned), version: text(version).map(Version::new) });
        if self.cache.len() >= MAX_CACHED {
            self.cache.clear();
        }
        self.cache.insert(self.spelling.clone(), Arc::clone(&self.variant));
    }
}
