//! A message's event type and version, and where they are read from.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::path::Path;
use super::words;

/// Distinct event types, and distinct versions, kept for one topic.
pub const MAX_LABELS: usize = 100;
/// A longer value is not taken for an event type or version.
pub const MAX_LABEL_BYTES: usize = 255;
/// Stands for every event type or version past [`MAX_LABELS`].
pub const OTHER: &str = "(other)";

/// `1`, `"1"`, `"v1"` and `1.0` are one version. Runs of digits sort as numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Version(String);

impl Version {
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        let starts_with_digit = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit());
        let text = text.strip_prefix(['v', 'V']).filter(starts_with_digit).unwrap_or(text);
        let Ok(mut numbers) = text.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>() else {
            return Self(text.to_owned());
        };
        while numbers.len() > 1 && numbers.last() == Some(&0) {
            numbers.pop();
        }
        Self(numbers.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn sort_key(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = self.0.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(other.sort_key())
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        words::check_name("a version", text).map(|()| Self::new(text))
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        words::text_or_number(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Whether two spellings may name one event type, as `com.shop.OrderCreated` and `order_created` do.
pub fn same_event_loosely(a: &str, b: &str) -> bool {
    let words = |name: &str| -> Vec<String> {
        name.rsplit(['.', '$']).map(|word| word.replace(['_', '-'], "").to_lowercase()).collect()
    };
    a == b || words(a).iter().zip(&words(b)).all(|(a, b)| a == b)
}

/// One event type at one version. Either may be missing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Variant {
    pub event: Option<String>,
    pub version: Option<Version>,
}

impl Variant {
    /// A message with no type matches every type.
    pub fn is_in(&self, in_event: Option<&str>) -> bool {
        self.event.as_deref().zip(in_event).is_none_or(|(own, wanted)| own == wanted)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.event, &self.version) {
            (Some(event), Some(version)) => write!(f, "{event} version {version}"),
            (Some(event), None) => f.write_str(event),
            (None, Some(version)) => write!(f, "version {version}"),
            (None, None) => f.write_str("no type or version"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    Header(String),
    Field(Path),
    /// The CloudEvents `type`, or a Debezium change's table.
    Envelope,
    /// The writer's schema: its record's name, or its subject's version.
    Schema,
    /// The topic has no such label.
    None,
}

impl Source {
    /// A bare `version` is as often a row's update counter as a schema's version.
    pub fn bare_version() -> Self {
        Self::Field(Path::of_keys(["version"]))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header(name) => write!(f, "header:{name}"),
            Self::Field(path) => write!(f, "field:{path}"),
            Self::Envelope => f.write_str("envelope"),
            Self::Schema => f.write_str("schema"),
            Self::None => f.write_str("none"),
        }
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.split_once(':').unwrap_or((text, ""));
        match (kind.trim().to_lowercase().as_str(), name.trim()) {
            ("envelope", "") => Ok(Self::Envelope),
            ("schema", "") => Ok(Self::Schema),
            ("none", "") => Ok(Self::None),
            ("header", name) if !name.is_empty() => Ok(Self::Header(name.to_owned())),
            ("field", path) => path.parse().map(Self::Field).map_err(|error| error.to_string()),
            _ => Err(format!("{text:?} is not a source; write field:PATH, header:NAME, envelope, schema or none")),
        }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Where to look for each label. The first source that a message has wins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Sources {
    pub event: Vec<Source>,
    pub version: Vec<Source>,
}

impl Sources {
    /// The spellings that are recognised when a topic's settings name none.
    pub fn usual() -> Self {
        let sources = |text: &str| text.split_whitespace().filter_map(|source| source.parse().ok()).collect();
        Self {
            event: sources(
                "header:ce_type envelope header:eventType header:event_type header:event-type header:__TypeId__
                 field:eventType field:event_type field:EventType field:eventName field:event_name
                 field:messageType field:message_type field:detail-type field:metadata.eventType
                 field:metadata.event_type field:meta.eventType field:meta.event_type field:@type field:$type
                 schema header:type field:type field:event",
            ),
            version: sources(
                "schema header:schemaVersion header:schema_version header:schema-version header:eventVersion
                 header:event_version header:event-version header:ce_dataversion
                 field:schemaVersion field:schema_version field:SchemaVersion field:eventVersion field:event_version
                 field:EventVersion field:metadata.schemaVersion field:metadata.schema_version
                 field:meta.schemaVersion field:meta.schema_version header:version field:version field:Version
                 field:metadata.version field:meta.version",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_version_are_one() {
        for text in ["1", "v1", "V1", " 1.0 ", "01", "v1.0.0"] {
            assert_eq!(Version::new(text).as_str(), "1");
        }
        assert_eq!(Version::new("vintage").as_str(), "vintage");
    }

    #[test]
    fn versions_sort_as_numbers() {
        let versions = ["1", "1.2", "1.10", "2", "10", "2020-08-27", "2022-11-15"].map(Version::new);
        assert!(versions.is_sorted());
    }

    #[test]
    fn a_short_event_name_matches_its_full_one() {
        assert!(same_event_loosely("com.shop.OrderCreated", "order_created"));
        assert!(!same_event_loosely("shop.v1.Order", "shop.v2.Order"));
    }
}
