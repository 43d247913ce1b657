//! What is deprecated: a field, a version, an event type, a topic, or the absence of a field.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::label::Version;
use super::path::Path;
use super::words::{self, shell};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Subject {
    Field { path: Path, replacement: Option<Path> },
    Version { version: Version, replacement: Option<Version> },
    Event { name: String, replacement: Option<String> },
    WholeTopic { replacement: Option<String> },
    Require { path: Path },
}

/// A subject as commands, requests and files name it: exactly one of the first five.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub whole_topic: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require: Option<Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_event: Option<String>,
}

impl Kind {
    pub fn subject(&self, replacement: Option<&str>) -> Result<Subject, String> {
        for (what, name) in
            [("event", self.event.as_deref()), ("in_event", self.in_event.as_deref()), ("replacement", replacement)]
        {
            name.map(|name| words::check_name(what, name)).transpose()?;
        }
        let subject = match (
            self.field.clone(),
            self.version.clone(),
            self.event.clone(),
            self.whole_topic,
            self.require.clone(),
        ) {
            (Some(path), None, None, false, None) => {
                let replacement =
                    replacement.map(str::parse).transpose().map_err(|error| format!("replacement: {error}"))?;
                Subject::Field { path, replacement }
            }
            (None, Some(version), None, false, None) => {
                Subject::Version { version, replacement: replacement.map(Version::new) }
            }
            (None, None, Some(name), false, None) => {
                Subject::Event { name, replacement: replacement.map(str::to_owned) }
            }
            (None, None, None, true, None) => Subject::WholeTopic { replacement: replacement.map(str::to_owned) },
            (None, None, None, false, Some(_)) if replacement.is_some() => {
                return Err("a newly required field has no replacement".to_owned());
            }
            (None, None, None, false, Some(path)) => Subject::Require { path },
            _ => return Err("name exactly one of field, version, event, whole_topic and require".to_owned()),
        };
        subject.check(self.in_event.is_some()).map_err(str::to_owned)?;
        Ok(subject)
    }

    /// The flags that name it in a command.
    pub fn flags(&self) -> String {
        let flag = |name: &str, value: Option<String>| value.map(|value| format!("--{name} {}", shell(value)));
        let flags = [
            flag("field", self.field.as_ref().map(Path::to_string)),
            flag("version", self.version.as_ref().map(Version::to_string)),
            flag("event", self.event.clone()),
            self.whole_topic.then(|| "--whole-topic".to_owned()),
            flag("require", self.require.as_ref().map(Path::to_string)),
            flag("in-event", self.in_event.clone()),
        ];
        flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Subject {
    fn check(&self, in_event: bool) -> Result<(), &'static str> {
        match self {
            Self::Field { path, .. } | Self::Require { path } if path.is_whole() => {
                Err("* is the whole message; name a field, or deprecate the whole topic")
            }
            Self::Field { path, replacement: Some(replacement) }
                if path.contains(replacement) || replacement.contains(path) =>
            {
                Err("the replacement must not be the field itself, nor lie above or beneath it")
            }
            Self::Version { version, replacement: Some(replacement) } if version == replacement => {
                Err("a version cannot replace itself")
            }
            Self::Event { name, replacement: Some(replacement) } if name == replacement => {
                Err("an event type cannot replace itself")
            }
            Self::Event { .. } | Self::WholeTopic { .. } if in_event => {
                Err("in_event narrows a field, a version or a required field; deprecate the event type itself instead")
            }
            _ => Ok(()),
        }
    }

    pub fn kind(&self, in_event: Option<&str>) -> Kind {
        let kind = Kind { in_event: in_event.map(str::to_owned), ..Kind::default() };
        match self.clone() {
            Self::Field { path, .. } => Kind { field: Some(path), ..kind },
            Self::Version { version, .. } => Kind { version: Some(version), ..kind },
            Self::Event { name, .. } => Kind { event: Some(name), ..kind },
            Self::WholeTopic { .. } => Kind { whole_topic: true, ..kind },
            Self::Require { path } => Kind { require: Some(path), ..kind },
        }
    }

    /// The replacement as it would be typed.
    pub fn replacement(&self) -> Option<String> {
        match self {
            Self::Field { replacement, .. } => replacement.as_ref().map(Path::to_string),
            Self::Version { replacement, .. } => replacement.as_ref().map(Version::to_string),
            Self::Event { replacement, .. } | Self::WholeTopic { replacement } => replacement.clone(),
            Self::Require { .. } => None,
        }
    }

    /// The replacement for a sentence.
    pub fn successor(&self) -> Option<String> {
        match (self, self.replacement()) {
            (Self::Version { .. }, Some(version)) => Some(format!("version {version}")),
            (Self::Version { .. }, None) => Some("a later version".to_owned()),
            (_, replacement) => replacement.map(|name| format!("`{name}`")),
        }
    }

    /// What makes a message old, to follow "a message".
    pub fn old_shape(&self) -> String {
        match self {
            Self::Field { path, replacement: Some(replacement) } => format!("with `{path}` and no `{replacement}`"),
            Self::Field { path, replacement: None } => format!("with `{path}`"),
            Self::Version { version, .. } => format!("of version {version}"),
            Self::Event { name, .. } => format!("of type `{name}`"),
            Self::WholeTopic { .. } => "on this topic".to_owned(),
            Self::Require { path } => format!("without `{path}`"),
        }
    }

    pub fn is_field_with_replacement(&self) -> bool {
        matches!(self, Self::Field { replacement: Some(_), .. })
    }
}

/// For a sentence, with names in backticks.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field { path, .. } => write!(f, "`{path}`"),
            Self::Version { version, .. } => write!(f, "version {version}"),
            Self::Event { name, .. } => write!(f, "event `{name}`"),
            Self::WholeTopic { .. } => f.write_str("the whole topic"),
            Self::Require { path } => write!(f, "support for messages without `{path}`"),
        }
    }
}
