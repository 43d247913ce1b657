//! Wrappers around an event. Paths name what is inside them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::path::{Path, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Envelope {
    CloudEvents,
    Connect,
    Debezium,
}

impl Envelope {
    pub const ALL: [Self; 3] = [Self::CloudEvents, Self::Connect, Self::Debezium];
    pub const OUTERMOST_FIRST: [Self; 3] = [Self::Connect, Self::CloudEvents, Self::Debezium];

    /// The keys that hold the event itself.
    pub fn inner_keys(self) -> &'static [&'static str] {
        match self {
            Self::CloudEvents => &["data", "data_base64"],
            Self::Connect => &["payload"],
            Self::Debezium => &["before", "after"],
        }
    }

    /// The keys that describe the event.
    pub fn attributes(self) -> &'static [&'static str] {
        match self {
            Self::CloudEvents => {
                &["specversion", "id", "source", "type", "time", "subject", "datacontenttype", "dataschema"]
            }
            Self::Connect => &["schema"],
            Self::Debezium => &["op", "source", "ts_ms", "ts_us", "ts_ns", "transaction"],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::CloudEvents => "CloudEvents",
            Self::Connect => "Kafka Connect",
            Self::Debezium => "Debezium",
        }
    }
}

/// What a consumer's path may mean, since some name the envelope (`after.x`) and some do not (`x`).
pub fn meanings(path: &Path, envelopes: &BTreeSet<Envelope>) -> Vec<Path> {
    let wraps = |segment: &Segment| {
        let mut keys = envelopes.iter().flat_map(|envelope| envelope.inner_keys());
        matches!(segment, Segment::Key(key) if keys.any(|inner| inner.eq_ignore_ascii_case(key)))
    };
    let depth = path.segments().iter().take_while(|segment| wraps(segment)).count();
    let unwrapped = (0..=depth).map(|skipped| path.segments()[skipped..].iter().cloned().collect::<Path>());
    unwrapped.map(|inner| if inner.is_root() { Path::whole() } else { inner }).collect()
}

/// Whether `path` lies in a part of one of `envelopes` that the census does not count.
pub fn is_attribute(path: &Path, envelopes: &BTreeSet<Envelope>) -> bool {
    let mut attributes = envelopes.iter().flat_map(|envelope| envelope.attributes());
    attributes.any(|name| path.segments().first() == Some(&Segment::key(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_through_an_envelope_also_means_what_is_inside() {
        let of = |text: &str, envelopes: &[Envelope]| -> Vec<String> {
            let envelopes = envelopes.iter().copied().collect();
            meanings(&text.parse().unwrap(), &envelopes).iter().map(Path::to_string).collect()
        };
        assert_eq!(of("payload.after.fax", &Envelope::ALL), ["payload.after.fax", "after.fax", "fax"]);
        assert_eq!(of("data", &[Envelope::CloudEvents]), ["data", "*"]);
        assert_eq!(of("data.fax", &[]), ["data.fax"]);
    }
}
