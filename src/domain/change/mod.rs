//! What a schema allows, and what a change to it breaks.
//!
//! [`ChangeKind::breaks`] is the one table of what breaks. [`compare`] finds the changes between two
//! [`model::Model`]s; whatever finds changes another way builds the same [`Change`]s.

mod advice;
mod containers;
mod counted;
mod events;
pub mod gate;
mod graph;
pub mod model;
pub mod observed;
pub mod outline;
mod protobuf;
pub mod rename;
mod report;
mod types;
mod unions;
mod units;
mod values;

use std::collections::BTreeSet;
use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

pub use self::advice::Steps;
use self::model::{Dialect, Model};
pub use self::types::scale_jump;
use crate::domain::envelope::{self, Envelope};
use crate::domain::path::{Path, Segment};
use crate::domain::subject::Subject;
use crate::domain::usage::Needs;
use crate::domain::words;

/// The two ways in which a change can hurt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sides {
    /// Consumers still on the old schema, given new messages.
    pub old_readers: bool,
    /// Consumers on the new schema, given old messages.
    pub new_readers: bool,
}

impl Sides {
    pub const NONE: Self = Self { old_readers: false, new_readers: false };
    pub const OLD_READERS: Self = Self { old_readers: true, new_readers: false };
    pub const NEW_READERS: Self = Self { old_readers: false, new_readers: true };
    pub const BOTH: Self = Self { old_readers: true, new_readers: true };

    pub fn any(self) -> bool {
        self != Self::NONE
    }

    /// Who is hurt, in words.
    pub fn describe(self) -> &'static str {
        match (self.old_readers, self.new_readers) {
            (true, true) => "old readers of new messages, and new readers of old messages",
            (true, false) => "old readers of new messages",
            (false, true) => "new readers of old messages",
            (false, false) => "nobody",
        }
    }
}

impl BitAnd for Sides {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { old_readers: self.old_readers && other.old_readers, new_readers: self.new_readers && other.new_readers }
    }
}

impl BitOr for Sides {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { old_readers: self.old_readers || other.old_readers, new_readers: self.new_readers || other.new_readers }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Removed,
    Renamed,
    EventRemoved,
    TypeChanged,
    TypeRenamed,
    FormatChanged,
    UnitChanged,
    NewlyRequired,
    AddedWithoutDefault,
    SymbolAdded,
    SymbolRemoved,
    Stricter,
    NumberReused,
    NumberChanged,
    NumberFreed,
    OneofChanged,
    /// The topic already holds the new field, with another type.
    Conflict,
    Undecided,
    Added,
    EventAdded,
    MadeOptional,
    Loosened,
    DefaultChanged,
    /// A logical type came or went, over the same bytes.
    Annotated,
    Deprecated,
}

impl ChangeKind {
    /// Whom a change of this kind breaks, unless its details narrow that.
    pub fn breaks(self) -> Sides {
        use ChangeKind::*;
        match self {
            Removed | EventRemoved | SymbolAdded | NumberFreed => Sides::OLD_READERS,
            NewlyRequired | AddedWithoutDefault | SymbolRemoved | Stricter | Conflict => Sides::NEW_READERS,
            Renamed | TypeChanged | TypeRenamed | FormatChanged | UnitChanged | NumberReused | NumberChanged
            | OneofChanged | Undecided => Sides::BOTH,
            Added | EventAdded | MadeOptional | Loosened | DefaultChanged | Annotated | Deprecated => Sides::NONE,
        }
    }

    /// Whether the path stops being written, so that its deprecation can clear the change.
    pub fn removes_path(self) -> bool {
        matches!(self, Self::Removed | Self::Renamed)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// As the old side spells it. The root is the message itself.
    pub path: Path,
    pub kind: ChangeKind,
    pub breaking: bool,
    /// Whom it breaks, loudly or not.
    pub breaks: Sides,
    /// Who fails to decode, by the format's own rules. A removed optional field breaks readers and still decodes.
    pub unreadable: Sides,
    /// The event type, where there are several.
    pub event: Option<String>,
    /// A renamed field's new path, or the field that took its number.
    pub replacement: Option<Path>,
    /// What happened, to be shown after the path: "changed from int to long".
    pub message: String,
    pub note: Option<String>,
    pub steps: Option<Steps>,
    pub draft: bool,
    /// The deprecations that clear a changed enum, should it be the version field's.
    #[serde(skip)]
    pub as_versions: Vec<Subject>,
}

impl Change {
    /// Finish it with [`Change::settled`].
    pub fn new(kind: ChangeKind, path: Path, message: impl Into<String>) -> Self {
        Self {
            path,
            kind,
            breaking: kind.breaks().any(),
            breaks: kind.breaks(),
            unreadable: Sides::NONE,
            event: None,
            replacement: None,
            message: message.into(),
            note: None,
            steps: None,
            draft: false,
            as_versions: Vec::new(),
        }
    }

    /// Applies the draft rule, and adds the kind's note and steps.
    pub fn settled(mut self, drafts: &Drafts) -> Self {
        // Whatever takes a draft's number misreads the old messages, and is no draft itself.
        let heir = self.replacement.as_ref().filter(|_| self.kind == ChangeKind::NumberReused);
        // An Avro reader fails on the whole message for want of a default, whether or not it uses the field.
        let spoils_message = self.kind == ChangeKind::AddedWithoutDefault;
        self.draft |= !spoils_message && drafts.cover(&self.path) && heir.is_none_or(|heir| drafts.cover(heir));
        if self.draft && self.breaks.any() {
            self.breaks = Sides::NONE;
            self.note = Some("It lies under a draft path, which may change at any time.".into());
        }
        self.breaking = self.breaks.any();
        self.note = self.note.take().or_else(|| advice::note(&self).map(str::to_owned));
        self.steps = self.breaking.then(|| advice::steps(&self));
        self
    }

    /// A change to the value being compared; the walk supplies the path.
    fn here(kind: ChangeKind, message: impl Into<String>) -> Self {
        Self::new(kind, Path::root(), message)
    }

    fn at_key(self, key: &str) -> Self {
        Self { path: Path::of_keys([key]), ..self }
    }

    fn unreadable_by(self, unreadable: Sides) -> Self {
        Self { unreadable, ..self }
    }

    fn only_breaking(self, breaks: Sides) -> Self {
        Self { breaks, ..self }
    }

    /// It breaks exactly those who cannot decode.
    fn failing(self, sides: Sides) -> Self {
        self.unreadable_by(sides).only_breaking(sides)
    }

    fn noting(self, note: &str) -> Self {
        Self { note: Some(note.to_owned()), ..self }
    }
}

/// Paths under which anything may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Drafts(pub Vec<Path>);

impl Default for Drafts {
    fn default() -> Self {
        Self(vec![Path::of_keys(["draftedAttributes"])])
    }
}

impl Drafts {
    pub fn cover(&self, path: &Path) -> bool {
        self.0.iter().any(|draft| draft.covers(path))
    }

    /// The same paths, also inside each envelope that `schema` describes.
    fn within(&self, schema: &Model) -> Self {
        let mut holders = vec![Path::root()];
        for envelope in Envelope::OUTERMOST_FIRST {
            for holder in holders.clone() {
                if schema.has(&holder.child(Segment::key(envelope.attributes()[0]))) {
                    holders.extend(envelope.inner_keys().iter().map(|key| holder.child(Segment::key(key))));
                }
            }
        }
        let join =
            |holder: &Path, draft: &Path| holder.segments().iter().chain(draft.segments()).cloned().collect::<Path>();
        Self(holders.iter().flat_map(|holder| self.0.iter().map(move |draft| join(holder, draft))).collect())
    }

    /// What to tell a group that depends on draft fields. A path may go through an envelope.
    pub fn warning<'a>(&self, needs: impl IntoIterator<Item = &'a Needs>) -> Option<String> {
        let used = |needs: &'a Needs| needs.reads.iter().chain(&needs.requires).flatten().chain(&needs.fallbacks);
        let is_draft = |path: &&Path| envelope::meanings(path, &Envelope::ALL.into()).iter().any(|own| self.cover(own));
        let drafts: BTreeSet<&Path> = needs.into_iter().flat_map(used).filter(is_draft).collect();
        let names = words::list(drafts.iter().map(|path| format!("`{path}`")));
        (!drafts.is_empty()).then(|| format!("It reads {names}. Draft fields may change or go with no deprecation."))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// A reader with the new schema decodes every old message.
    pub backward: bool,
    /// A reader with the old schema decodes every new message.
    pub forward: bool,
    /// Breaking changes first, then by event type and path.
    pub changes: Vec<Change>,
}

impl Comparison {
    fn of(changes: impl IntoIterator<Item = Change>, drafts: &Drafts) -> Self {
        let mut changes: Vec<Change> = changes.into_iter().map(|change| change.settled(drafts)).collect();
        changes.sort_by(|a, b| (!a.breaking, &a.event, &a.path, a.kind).cmp(&(!b.breaking, &b.event, &b.path, b.kind)));
        let unreadable = changes.iter().fold(Sides::NONE, |sides, change| sides | change.unreadable);
        Self { backward: !unreadable.new_readers, forward: !unreadable.old_readers, changes }
    }

    pub fn is_breaking(&self) -> bool {
        self.changes.iter().any(|change| change.breaking)
    }

    /// Adds the new fields that the topic already holds with another type, though no schema declared them.
    ///
    /// Like `live`, `old` and `new` describe what is inside any envelope.
    pub fn checked_against(self, live: &Model, old: &Model, new: &Model, drafts: &Drafts) -> Self {
        let planned = report::changes(Versions { old, new });
        let requires = |own: &Change| matches!(own.kind, ChangeKind::NewlyRequired | ChangeKind::AddedWithoutDefault);
        let is_new = |path: &Path| {
            planned.iter().any(|change| {
                let added = change.replacement.as_ref().or((change.kind == ChangeKind::Added).then_some(&change.path));
                added.is_some_and(|added| added.contains(path))
            })
        };
        // That is part of the rename, and a deprecation can clear it.
        let is_required_rename = |found: &Change| {
            requires(found)
                && planned.iter().any(|own| own.unreadable.new_readers && own.replacement.as_ref() == Some(&found.path))
        };
        // `--require` shows that every message has a value there, and nothing of its type.
        let is_required_as_other_type = |found: &Change| {
            found.kind == ChangeKind::TypeChanged
                && !old.has(&found.path)
                && planned.iter().any(|own| requires(own) && own.path.contains(&found.path))
        };
        let conflicts: Vec<Change> = report::changes(Versions { old: live, new })
            .into_iter()
            .filter(|change| change.unreadable.new_readers && live.has(&change.path))
            .filter(|change| (is_new(&change.path) && !is_required_rename(change)) || is_required_as_other_type(change))
            .map(|change| {
                let message = format!("conflicts with what the topic already holds there: {}", change.message);
                Change { kind: ChangeKind::Conflict, message, ..change }.failing(Sides::NEW_READERS)
            })
            .collect();
        Self::of(self.changes.into_iter().chain(conflicts), drafts)
    }
}

/// A JSON producer is taken to write only the properties that it declares. What cannot be decided is breaking.
/// Between a schema and observed messages, only paths, JSON types and presence are compared.
pub fn compare(old: &Model, new: &Model, drafts: &Drafts) -> Comparison {
    Comparison::of(report::changes(Versions { old, new }), &drafts.within(old))
}

#[derive(Clone, Copy)]
struct Versions<'a> {
    old: &'a Model,
    new: &'a Model,
}

impl Versions<'_> {
    /// The dialect whose rules apply, when both sides have the same.
    fn dialect(self) -> Option<Dialect> {
        (self.old.dialect == self.new.dialect).then_some(self.old.dialect)
    }

    fn is(self, dialect: Dialect) -> bool {
        self.dialect() == Some(dialect)
    }

    fn old_is_observed(self) -> bool {
        self.old.dialect == Dialect::Observed
    }

    fn new_is_observed(self) -> bool {
        self.new.dialect == Dialect::Observed
    }
}
