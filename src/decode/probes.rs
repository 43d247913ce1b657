//! Putting each deprecation's two tests to a message as it is walked.

use std::collections::BTreeSet;

use super::tree::Held;
use crate::domain::label::Variant;
use crate::domain::path::Path;
use crate::domain::probe::{Outcome, Probe};
use crate::domain::subject::Subject;

/// What a place in the message means to one probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An element of the deepest collection that the field and its replacement share, or the message itself.
    Scope,
    Field,
    Replacement,
}

pub struct Test {
    pub probe: Probe,
    /// Which of the [`super::labels::Labels`] readers gives its event type and version.
    pub labels: usize,
    state: State,
}

#[derive(Clone, Copy, Default)]
struct State {
    in_scope: bool,
    field_has_value: bool,
    replacement_has_value: bool,
    outcome: Outcome,
}

impl Test {
    pub fn new(probe: Probe, labels: usize) -> Self {
        Self { probe, labels, state: State::default() }
    }

    /// The places that it must be told of. A scope comes before what lies in it.
    pub fn parts(&self) -> Vec<(Path, Part)> {
        let names = |path: Path| self.probe.other_names.iter().cloned().chain([path]);
        match self.probe.subject.clone() {
            Subject::Field { path, replacement: None } => names(path).map(|name| (name, Part::Field)).collect(),
            Subject::Field { path, replacement: Some(new) } => {
                let depth = path.shared_collection(&new).segments().len();
                let scopes: BTreeSet<Path> = names(path.clone()).map(|name| name.prefix(depth)).collect();
                let scopes = scopes.into_iter().map(|scope| (scope, Part::Scope));
                scopes.chain(names(path).map(|name| (name, Part::Field))).chain([(new, Part::Replacement)]).collect()
            }
            Subject::Require { path } => vec![(path.shared_collection(&path), Part::Scope), (path, Part::Replacement)],
            _ => Vec::new(),
        }
    }

    #[inline]
    pub fn begin(&mut self) {
        self.state = State::default();
    }

    #[inline]
    pub fn meet(&mut self, part: Part, held: Held) {
        let has_value = held == Held::Value || (held == Held::Default && self.probe.default_is_value);
        match part {
            Part::Scope => {
                self.end_scope();
                self.state = State { in_scope: true, outcome: self.state.outcome, ..State::default() };
            }
            Part::Field => {
                self.state.outcome.carries = true;
                self.state.field_has_value |= has_value;
            }
            Part::Replacement => {
                self.state.outcome.has_replacement = true;
                self.state.replacement_has_value |= has_value;
            }
        }
    }

    /// Its field and its replacement, or the newly required one in the replacement's place.
    pub fn paths(&self) -> [Option<&Path>; 2] {
        match &self.probe.subject {
            Subject::Field { path, replacement } => [Some(path), replacement.as_ref()],
            Subject::Require { path } => [None, Some(path)],
            _ => [None, None],
        }
    }

    /// In Avro and Protobuf a message carries all that its schema declares, even beneath a null or an empty array.
    #[inline]
    pub fn declare(&mut self, field: bool, replacement: bool) {
        self.state.outcome.carries |= field;
        self.state.outcome.has_replacement |= replacement;
    }

    #[inline]
    fn end_scope(&mut self) {
        let state = &mut self.state;
        let needs_value = state.field_has_value || matches!(self.probe.subject, Subject::Require { .. });
        state.outcome.old |= state.in_scope && needs_value && !state.replacement_has_value;
    }

    /// The result for the message just walked, unless it is of another event type.
    #[inline]
    pub fn finish(&mut self, variant: &Variant) -> Option<Outcome> {
        if !variant.is_in(self.probe.in_event.as_deref()) {
            return None;
        }
        self.end_scope();
        let found = self.state.outcome;
        let old = match &self.probe.subject {
            Subject::Field { replacement: Some(_), .. } => return Some(found),
            Subject::Field { replacement: None, .. } => found.carries,
            Subject::Require { .. } => found.old,
            Subject::Version { version, .. } => variant
                .version
                .as_ref()
                .map_or_else(|| self.probe.takes_unversioned(variant.event.as_deref()), |own| own == version),
            Subject::Event { name, .. } => variant.is_in(Some(name)),
            Subject::WholeTopic { .. } => true,
        };
        Some(Outcome { carries: old, old, ..found })
    }

    pub fn is_whole_topic(&self) -> bool {
        matches!(self.probe.subject, Subject::WholeTopic { .. })
    }
}
