//! A change in the live stream, in words, and what has been done about it.

use serde::{Deserialize, Serialize};

use crate::domain::census::Census;
use crate::domain::change::{Change, ChangeKind, Drafts};
use crate::domain::deprecation::{Deprecation, digest};
use crate::domain::label::{Variant, Version};
use crate::domain::path::Path;
use crate::domain::subject::Subject;
use crate::domain::time::{self, Time};
use crate::domain::value::{StringFormat, ValueType};
use crate::domain::words;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Drift {
    Vanished {
        path: Path,
    },
    Renamed {
        path: Path,
        to: Path,
    },
    /// It always had a value, and is now always null.
    Emptied {
        path: Path,
    },
    Retyped {
        path: Path,
        from: ValueType,
        to: ValueType,
    },
    Reformatted {
        path: Path,
        from: StringFormat,
        to: StringFormat,
    },
    /// Its numbers are ten to this power times what they were.
    Rescaled {
        path: Path,
        power: i8,
    },
    NewField {
        path: Path,
    },
    NewEvent,
    UnhandledVersion {
        version: Version,
    },
}

impl Drift {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Vanished { path }
            | Self::Renamed { path, .. }
            | Self::Emptied { path }
            | Self::Retyped { path, .. }
            | Self::Reformatted { path, .. }
            | Self::Rescaled { path, .. }
            | Self::NewField { path } => Some(path),
            Self::NewEvent | Self::UnhandledVersion { .. } => None,
        }
    }

    pub fn successor(&self) -> Option<&Path> {
        if let Self::Renamed { to, .. } = self { Some(to) } else { None }
    }

    fn kind(&self) -> ChangeKind {
        match self {
            Self::Vanished { .. } | Self::Emptied { .. } => ChangeKind::Removed,
            Self::Renamed { .. } => ChangeKind::Renamed,
            Self::Retyped { .. } => ChangeKind::TypeChanged,
            Self::Reformatted { .. } => ChangeKind::FormatChanged,
            Self::Rescaled { .. } => ChangeKind::UnitChanged,
            Self::NewField { .. } => ChangeKind::Added,
            Self::NewEvent | Self::UnhandledVersion { .. } => ChangeKind::EventAdded,
        }
    }

    /// To follow the name of what changed.
    fn predicate(&self) -> String {
        match self {
            Self::Vanished { .. } => "is no longer sent".to_owned(),
            Self::Renamed { to, .. } => format!("is gone, and `{to}` came in its place"),
            Self::Emptied { .. } => "is now always null".to_owned(),
            Self::Retyped { from, to, .. } => format!("changed type from {} to {}", from.name(), to.name()),
            Self::Reformatted { from, to, .. } => format!("changed from {} to {}", in_words(*from), in_words(*to)),
            Self::Rescaled { power, .. } => {
                let factor = words::number(10_f64.powi(power.unsigned_abs().into()));
                format!("has values about {factor} times {}", if *power > 0 { "larger" } else { "smaller" })
            }
            Self::NewField { .. } => "is new, and a strict reader does not know it".to_owned(),
            Self::NewEvent => "is a new event type, which not every group handles".to_owned(),
            Self::UnhandledVersion { .. } => "is being sent, and not every group handles it".to_owned(),
        }
    }

    fn reverse(&self) -> Option<Self> {
        match self.clone() {
            Self::Renamed { path, to } => Some(Self::Renamed { path: to, to: path }),
            Self::Retyped { path, from, to } => Some(Self::Retyped { path, from: to, to: from }),
            Self::Reformatted { path, from, to } => Some(Self::Reformatted { path, from: to, to: from }),
            Self::Rescaled { path, power } => Some(Self::Rescaled { path, power: -power }),
            _ => None,
        }
    }
}

fn in_words(format: StringFormat) -> &'static str {
    match format {
        StringFormat::Date => "ISO dates",
        StringFormat::DateTime => "ISO dates with a time",
        StringFormat::SpacedDateTime => "dates with a space before the time",
        StringFormat::LocalDate => "dates with the year last",
        StringFormat::Uuid => "UUIDs",
        StringFormat::Numeric => "numbers in quotes",
        StringFormat::Email => "email addresses",
        StringFormat::Url => "URLs",
        StringFormat::Text => "plain text",
    }
}

/// The first message in which a change was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Spot {
    pub partition: i32,
    pub offset: i64,
    /// The message's timestamp.
    #[schema(value_type = DateTime)]
    pub at: Time,
    /// False when the change may have begun in a message that was not looked at.
    pub exact: bool,
}

impl Spot {
    pub(super) fn new(partition: i32, offset: i64, millis: i64, exact: bool) -> Self {
        Self { partition, offset, at: time::from_millis(millis), exact }
    }
}

impl std::fmt::Display for Spot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let hedge = if self.exact { "" } else { " or earlier (approximate)" };
        write!(f, "partition {}, offset {}{hedge}", self.partition, self.offset)
    }
}

/// A change that has been noticed, whether or not it breaks anybody.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Sign {
    /// The event type, and the version if the change is within one of several.
    pub scope: Variant,
    pub drift: Drift,
    pub first: Spot,
}

impl Sign {
    /// The same wherever and whenever the same change is noticed.
    pub fn id(&self, cluster: &str, topic: &str) -> String {
        digest(&(cluster, topic, &self.scope.event, &self.drift))
    }

    /// Names are in backticks.
    pub fn title(&self) -> String {
        let (name, event) = match (&self.drift, self.scope.event.as_ref()) {
            (Drift::UnhandledVersion { version }, event) => (format!("Version {version}"), event),
            (Drift::NewEvent, event) => (format!("`{}`", event.map_or("", String::as_str)), None),
            (drift, event) => (drift.path().map(|path| format!("`{path}`")).unwrap_or_default(), event),
        };
        let event = event.map(|event| format!(" in `{event}`")).unwrap_or_default();
        let version = self.scope.version.as_ref().map(|own| format!(" at version {own}")).unwrap_or_default();
        format!("{name}{event}{version} {}", self.drift.predicate())
    }

    /// As the rules for what breaks judge it.
    pub fn change(&self, drafts: &Drafts) -> Change {
        let path = self.drift.path().cloned().unwrap_or_default();
        let change = Change::new(self.drift.kind(), path, self.drift.predicate());
        Change { event: self.scope.event.clone(), replacement: self.drift.successor().cloned(), ..change }
            .settled(drafts)
    }

    /// The change that this one would put back.
    pub fn reverse(&self) -> Option<Self> {
        Some(Self { drift: self.drift.reverse()?, ..self.clone() })
    }

    /// What to deprecate, where the change is a removal that nobody planned.
    pub fn subject(&self) -> Option<Subject> {
        let path = self.drift.path().filter(|_| self.drift.kind().removes_path())?;
        Some(Subject::Field { path: path.clone(), replacement: self.drift.successor().cloned() })
    }

    /// Whether it is the removal that `deprecation` plans: of the field, or of the only version that had it.
    pub fn is_planned_by(&self, deprecation: &Deprecation, census: &Census) -> bool {
        let Some(gone) = self.drift.path().filter(|_| self.drift.kind().removes_path()) else { return false };
        let mut holders = census
            .variants
            .iter()
            .filter(|(variant, counted)| variant.event == self.scope.event && counted.fields.contains_key(gone));
        self.scope.is_in(deprecation.in_event.as_deref())
            && match &deprecation.subject {
                Subject::Field { path, .. } => path.contains(gone),
                Subject::Version { version, .. } => {
                    holders.all(|(variant, _)| variant.version.as_ref().is_none_or(|own| own == version))
                }
                _ => false,
            }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Finding {
    pub id: String,
    pub cluster: String,
    pub topic: String,
    #[serde(flatten)]
    pub sign: Sign,
    #[schema(value_type = DateTime)]
    pub found_at: Time,
    pub closed: Option<Closing>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case", tag = "how")]
pub enum Closing {
    Dismissed {
        #[schema(value_type = DateTime)]
        at: Time,
        by: String,
    },
    Deprecated {
        #[schema(value_type = DateTime)]
        at: Time,
        by: String,
    },
    /// The messages went back to how they were.
    Undone {
        #[schema(value_type = DateTime)]
        at: Time,
    },
}

impl std::fmt::Display for Closing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Dismissed { by, .. } => write!(f, "dismissed by {by}"),
            Self::Deprecated { by, .. } => write!(f, "turned into a deprecation by {by}"),
            Self::Undone { .. } => f.write_str("rolled back"),
        }
    }
}
