//! Putting each deprecation's two tests to a message as it is walked.
//!
//! Probes are taken 64 at a time, each as one bit of a word, so that ten cost little more than one.

use std::collections::BTreeSet;

use super::labels::Labels;
use super::tree::Held;
use crate::domain::label::Variant;
use crate::domain::path::Path;
use crate::domain::probe::{Outcome, Probe};
use crate::domain::subject::Subject;

/// Some of a bank's probes.
type Set = u64;
pub const BANK: usize = Set::BITS as usize;

/// What a place in the message means to the probes of one bank.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    /// An element of the deepest collection that the field and its replacement share, or the message itself.
    scope: Set,
    field: Set,
    replacement: Set,
}

impl std::ops::BitOrAssign for Parts {
    fn bitor_assign(&mut self, other: Self) {
        self.scope |= other.scope;
        self.field |= other.field;
        self.replacement |= other.replacement;
    }
}

/// How one message stands toward the probes of one bank.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Answers {
    /// It is of their event type, and could be read well enough.
    tested: Set,
    undecodable: Set,
    carries: Set,
    old: Set,
    has_replacement: Set,
}

impl Answers {
    pub fn outcome(&self, probe: usize) -> Option<Outcome> {
        let [tested, carries, old, has_replacement] =
            [self.tested, self.carries, self.old, self.has_replacement].map(|set| set >> probe & 1 == 1);
        tested.then_some(Outcome { carries, old, has_replacement })
    }

    pub fn is_undecodable(&self, probe: usize) -> bool {
        self.undecodable >> probe & 1 == 1
    }
}

pub struct Bank {
    /// Each with the one of the [`Labels`] readers that gives its event type and version.
    probes: Vec<(Probe, usize)>,
    kinds: Kinds,
    state: State,
    by_labels: Option<ByLabels>,
}

struct Kinds {
    all: Set,
    replaced: Set,
    dropped: Set,
    required: Set,
    whole_topic: Set,
    default_is_value: Set,
}

#[derive(Default)]
struct State {
    in_scope: Set,
    field_has_value: Set,
    replacement_has_value: Set,
    carries: Set,
    old: Set,
    has_replacement: Set,
}

/// What follows from the event type and version alone, for as long as the labels are of this `generation`.
#[derive(Clone, Copy)]
struct ByLabels {
    generation: u64,
    in_event: Set,
    old: Set,
}

fn those<T>(items: &[T], test: impl Fn(&T) -> bool) -> Set {
    items.iter().enumerate().map(|(place, item)| Set::from(test(item)) << place).sum()
}

impl Bank {
    pub fn new(probes: &[Probe], labels: &mut Labels) -> Self {
        let of_kind = |test: fn(&Subject) -> bool| those(probes, |probe| test(&probe.subject));
        let kinds = Kinds {
            all: of_kind(|_| true),
            replaced: of_kind(Subject::is_field_with_replacement),
            dropped: of_kind(|subject| matches!(subject, Subject::Field { replacement: None, .. })),
            required: of_kind(|subject| matches!(subject, Subject::Require { .. })),
            whole_topic: of_kind(|subject| matches!(subject, Subject::WholeTopic { .. })),
            default_is_value: those(probes, |probe| probe.default_is_value),
        };
        let probes = probes.iter().map(|probe| (probe.clone(), labels.register(&probe.sources))).collect();
        Self { probes, kinds, state: State::default(), by_labels: None }
    }

    /// The places that it must be told of.
    pub fn parts(&self) -> Vec<(Path, Parts)> {
        self.probes.iter().enumerate().flat_map(|(place, (probe, _))| parts_of(probe, 1 << place)).collect()
    }

    /// The fields and replacements of its probes.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.probes.iter().flat_map(|(probe, _)| paths_of(probe)).flatten()
    }

    /// The fields and replacements that a schema `has`.
    pub fn declared(&self, has: impl Fn(&Path) -> bool) -> Parts {
        let has_field = |probe: &Probe| paths_of(probe)[0].into_iter().chain(&probe.other_names).any(&has);
        Parts {
            scope: 0,
            field: those(&self.probes, |(probe, _)| has_field(probe)),
            replacement: those(&self.probes, |(probe, _)| paths_of(probe)[1].is_some_and(&has)),
        }
    }

    #[inline]
    pub fn begin(&mut self) {
        self.state = State::default();
    }

    #[inline(always)]
    pub fn meet(&mut self, parts: &Parts, held: Held) {
        if parts.scope != 0 {
            self.next_scope(parts.scope);
        }
        let has_value = match held {
            Held::Value => Set::MAX,
            Held::Default => self.kinds.default_is_value,
            Held::Null => 0,
        };
        self.state.field_has_value |= parts.field & has_value;
        self.state.replacement_has_value |= parts.replacement & has_value;
        self.declare(parts);
    }

    /// In Avro and Protobuf a message carries all that its schema declares, even beneath a null or an empty array.
    #[inline]
    pub fn declare(&mut self, parts: &Parts) {
        self.state.carries |= parts.field;
        self.state.has_replacement |= parts.replacement;
    }

    #[inline]
    fn next_scope(&mut self, probes: Set) {
        let state = &mut self.state;
        let needs_value = state.field_has_value | self.kinds.required;
        state.old |= probes & state.in_scope & needs_value & !state.replacement_has_value;
        state.in_scope |= probes;
        state.field_has_value &= !probes;
        state.replacement_has_value &= !probes;
    }

    /// For the message just walked.
    #[inline]
    pub fn answers(&mut self, labels: &Labels, has_unknown_fields: bool) -> Answers {
        self.next_scope(self.kinds.all);
        let by_labels = match self.by_labels {
            Some(known) if known.generation == labels.generation() => known,
            _ => *self.by_labels.insert(self.by_labels(labels)),
        };
        let (Kinds { replaced, dropped, required, whole_topic, .. }, found) = (&self.kinds, &self.state);
        let old_if_carried = found.carries & dropped | found.old & required | by_labels.old | whole_topic;
        let carries = found.carries & replaced | old_if_carried;
        // A field that the schema lacks may be the very one, under its old number.
        let undecodable = if has_unknown_fields { by_labels.in_event & (replaced | dropped) & !carries } else { 0 };
        Answers {
            tested: by_labels.in_event & !undecodable | whole_topic,
            undecodable,
            carries,
            old: found.old & replaced | old_if_carried,
            has_replacement: found.has_replacement,
        }
    }

    /// For a tombstone, or a message that `is_undecodable`. Either still belongs to its topic.
    pub fn answers_unwalked(&self, is_undecodable: bool) -> Answers {
        let Kinds { all, whole_topic, .. } = self.kinds;
        let undecodable = if is_undecodable { all & !whole_topic } else { 0 };
        Answers { tested: whole_topic, undecodable, carries: whole_topic, old: whole_topic, has_replacement: 0 }
    }

    fn by_labels(&self, labels: &Labels) -> ByLabels {
        let those = |test: fn(&Probe, &Variant) -> bool| {
            those(&self.probes, |(probe, reader)| test(probe, labels.variant(*reader)))
        };
        ByLabels {
            generation: labels.generation(),
            in_event: those(|probe, variant| variant.is_in(probe.in_event.as_deref())),
            old: those(|probe, variant| match (&probe.subject, &variant.version) {
                (Subject::Version { version, .. }, Some(own)) => own == version,
                (Subject::Version { .. }, None) => probe.takes_unversioned(variant.event.as_deref()),
                (Subject::Event { name, .. }, _) => variant.is_in(Some(name)),
                _ => false,
            }),
        }
    }
}

fn parts_of(probe: &Probe, own: Set) -> Vec<(Path, Parts)> {
    let scope = |path| (path, Parts { scope: own, ..Parts::default() });
    let field = |path| (path, Parts { field: own, ..Parts::default() });
    let replacement = |path| (path, Parts { replacement: own, ..Parts::default() });
    let names = |path: Path| probe.other_names.iter().cloned().chain([path]);
    match probe.subject.clone() {
        Subject::Field { path, replacement: None } => names(path).map(field).collect(),
        Subject::Field { path, replacement: Some(new) } => {
            let depth = path.shared_collection(&new).segments().len();
            let scopes: BTreeSet<Path> = names(path.clone()).map(|name| name.prefix(depth)).collect();
            scopes.into_iter().map(scope).chain(names(path).map(field)).chain([replacement(new)]).collect()
        }
        Subject::Require { path } => vec![scope(path.shared_collection(&path)), replacement(path)],
        _ => Vec::new(),
    }
}

/// Its field and its replacement, or the newly required one in the replacement's place.
fn paths_of(probe: &Probe) -> [Option<&Path>; 2] {
    match &probe.subject {
        Subject::Field { path, replacement } => [Some(path), replacement.as_ref()],
        Subject::Require { path } => [None, Some(path)],
        _ => [None, None],
    }
}
