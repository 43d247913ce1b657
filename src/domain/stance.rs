//! What one statement of usage says about one deprecated thing.

use std::collections::BTreeSet;

use super::census::Census;
use super::envelope;
use super::label::{Version, same_event_loosely};
use super::path::Path;
use super::subject::Subject;
use super::usage::Needs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    /// Its decoder fails without the thing.
    Requires,
    Reads,
    /// It hands the whole message on, so what is needed cannot be told.
    PassesOn,
    /// It says nothing on this kind of thing.
    Silent,
    Fallback,
    Clear,
}

/// A deprecated field, as consumers may spell it.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub path: &'a Path,
    pub replacement: Option<&'a Path>,
    pub census: &'a Census,
}

impl<'a> Field<'a> {
    pub fn of(subject: &'a Subject, census: &'a Census) -> Option<Self> {
        let Subject::Field { path, replacement } = subject else { return None };
        Some(Self { path, replacement: replacement.as_ref(), census })
    }

    /// A path that differs only in letter case or `_`/`-` counts as the field, unless it is the replacement.
    fn is_touched_by(&self, used: &Path) -> bool {
        let is_replacement = || self.replacement.is_some_and(|replacement| replacement.overlaps(used));
        !used.is_whole() && (self.path.overlaps(used) || (self.path.overlaps_loosely(used) && !is_replacement()))
    }

    pub fn is_read_by(&self, used: &Path) -> bool {
        any_meaning(used, self.census, |used| self.is_touched_by(used))
    }

    /// Requiring `customer` does not require `customer.fax`, but requiring `customer.fax` requires `customer`.
    pub fn is_required_by(&self, required: &Path) -> bool {
        any_meaning(required, self.census, |used| self.is_touched_by(used) && used.depth() >= self.path.depth())
    }

    /// Reporters list what an optional object must hold if it is there. That does not require a fallback to be there.
    fn is_required_in(&self, needs: &Needs) -> bool {
        let reaches = |used: &Path| {
            any_meaning(used, self.census, |used| {
                self.is_touched_by(used) && used.segments().len() <= self.path.segments().len()
            })
        };
        let optional = needs.fallbacks.iter().any(reaches);
        needs.requires.iter().flatten().any(|used| self.is_required_by(used) && (!optional || reaches(used)))
    }

    pub fn is_replaced_by(&self, used: &Path) -> bool {
        self.replacement
            .is_some_and(|new| any_meaning(used, self.census, |used| !used.is_whole() && new.overlaps_loosely(used)))
    }

    pub fn stance(&self, needs: &Needs) -> Stance {
        let falls_back = needs.fallbacks.iter().any(|used| self.is_read_by(used));
        let prefers_new =
            || self.replacement.is_none() || needs.reads.iter().flatten().any(|used| self.is_replaced_by(used));
        if self.is_required_in(needs) {
            Stance::Requires
        } else if needs.firm_reads().any(|used| self.is_read_by(used)) || (falls_back && !prefers_new()) {
            Stance::Reads
        } else if passes_on(needs, self.census) {
            Stance::PassesOn
        } else if needs.reads.is_none() {
            Stance::Silent
        } else if falls_back {
            Stance::Fallback
        } else {
            Stance::Clear
        }
    }

    /// Whether an Avro reader that merely has the field in its schema would fail without it.
    pub fn has_no_default(&self) -> bool {
        self.census.schema_fields.iter().any(|(path, field)| field.no_default && self.path.matches(path))
    }
}

pub fn stance(subject: &Subject, needs: &Needs, census: &Census) -> Stance {
    let unless_passed_on = |stance| if passes_on(needs, census) { Stance::PassesOn } else { stance };
    match subject {
        Subject::Field { path, replacement } => Field { path, replacement: replacement.as_ref(), census }.stance(needs),
        Subject::Version { version, replacement } => match &needs.versions {
            None => unless_passed_on(Stance::Silent),
            Some(handled) if !handles_successor(handled, version, replacement.as_ref()) => Stance::Reads,
            Some(handled) if handled.contains(version) => unless_passed_on(Stance::Fallback),
            Some(_) => Stance::Clear,
        },
        Subject::Event { name, replacement } => match handled_events(needs, name, replacement.as_deref()) {
            (true, false) => Stance::Reads,
            (true, true) => unless_passed_on(Stance::Fallback),
            (false, _) if needs.events.is_some() => Stance::Clear,
            (false, _) => unless_passed_on(Stance::Silent),
        },
        Subject::WholeTopic { .. } | Subject::Require { .. } => Stance::Silent,
    }
}

/// Whether it hands whole messages on, to readers whose needs its own lists do not show.
fn passes_on(needs: &Needs, census: &Census) -> bool {
    needs.reads.iter().flatten().chain(&needs.fallbacks).any(|used| means_whole(used, census))
}

pub fn means_whole(used: &Path, census: &Census) -> bool {
    any_meaning(used, census, Path::is_whole)
}

fn any_meaning(used: &Path, census: &Census, test: impl Fn(&Path) -> bool) -> bool {
    test(used) || (!census.envelopes.is_empty() && envelope::meanings(used, &census.envelopes).iter().any(test))
}

/// Whether it counts on the new shape, so that an old message could trip it up.
pub fn relies_on_successor(subject: &Subject, needs: &Needs, census: &Census) -> bool {
    match subject {
        Subject::Field { path, replacement } => {
            let field = Field { path, replacement: replacement.as_ref(), census };
            needs.reads.iter().chain(&needs.requires).flatten().any(|used| field.is_replaced_by(used))
        }
        Subject::Version { version, replacement } => {
            needs.versions.as_ref().is_some_and(|handled| handles_successor(handled, version, replacement.as_ref()))
        }
        Subject::Event { name, replacement } => handled_events(needs, name, replacement.as_deref()).1,
        Subject::Require { path } => {
            let field = Field { path, replacement: None, census };
            match &needs.requires {
                Some(requires) => requires.iter().any(|used| field.is_required_by(used)),
                None => needs.firm_reads().any(|used| field.is_required_by(used)),
            }
        }
        Subject::WholeTopic { .. } => false,
    }
}

fn handles_successor(handled: &BTreeSet<Version>, old: &Version, replacement: Option<&Version>) -> bool {
    replacement.map_or_else(|| handled.iter().any(|version| version > old), |new| handled.contains(new))
}

/// Whether it handles the old type, and the new. A spelling that could be either counts as the old.
fn handled_events(needs: &Needs, old: &str, replacement: Option<&str>) -> (bool, bool) {
    let handled = || needs.events.iter().flatten().chain(&needs.event);
    let is_old = |event: &String| Some(event.as_str()) != replacement && same_event_loosely(event, old);
    let is_new = |event: &String| !is_old(event) && replacement.is_some_and(|new| same_event_loosely(event, new));
    (handled().any(is_old), handled().any(is_new))
}
