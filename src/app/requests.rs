//! What can be asked of the service. The API takes these as JSON, and a manifest as TOML.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Error, Result};
use crate::domain::assessment::{Assessment, Heading};
use crate::domain::label::Version;
use crate::domain::path::Path;
use crate::domain::reason::Step;
use crate::domain::renames::Numbered;
use crate::domain::subject::Kind;
use crate::domain::time::{self, Span, Time};
use crate::domain::usage::UsageSource;

/// Which deprecation is meant.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub cluster: Option<String>,
    pub topic: String,
    pub kind: Kind,
}

impl From<&Heading> for Target {
    fn from(Heading { cluster, topic, kind, .. }: &Heading) -> Self {
        Self { cluster: Some(cluster.clone()), topic: topic.clone(), kind: kind.clone() }
    }
}

/// A request that names a deprecation. serde cannot refuse unknown keys beside a flattened struct, hence the macro.
macro_rules! targeted {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema, utoipa::IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub struct $name {
            /// Needed only where there are several.
            pub cluster: Option<String>,
            pub topic: String,
            pub field: Option<Path>,
            pub version: Option<Version>,
            pub event: Option<String>,
            #[serde(default)]
            pub whole_topic: bool,
            /// A field that is to become required.
            pub require: Option<Path>,
            /// Narrows it to one event type.
            pub in_event: Option<String>,
            $($(#[$meta])* #[serde(default)] pub $field: $type,)*
        }

        impl $name {
            pub fn target(&self) -> Target {
                let Self { cluster, topic, field, version, event, whole_topic, require, in_event, .. } = self.clone();
                Target { cluster, topic, kind: Kind { field, version, event, whole_topic, require, in_event } }
            }
        }

        impl From<Target> for $name {
            fn from(Target { cluster, topic, kind }: Target) -> Self {
                let Kind { field, version, event, whole_topic, require, in_event } = kind;
                Self { cluster, topic, field, version, event, whole_topic, require, in_event, $($field: Default::default(),)* }
            }
        }
    };
}

targeted! {
    /// Opens a deprecation, or changes the given settings of one that exists. Empty text clears a setting.
    Deprecate {
        #[serde(deserialize_with = "typed")]
        replacement: Option<String>,
        quiet: Option<Span>,
        rollout: Option<Span>,
        #[serde(deserialize_with = "typed")]
        not_before: Option<String>,
        replay: Option<bool>,
        default_is_value: Option<bool>,
        owner: Option<String>,
        note: Option<String>,
        guide: Option<String>,
    }
}

targeted! {
    /// Names a deprecation to close, reopen or withdraw.
    Named {}
}

targeted! {
    Check {
        step: Step,
    }
}

targeted! {
    /// Exactly one of `not_affected`, `migrating_by` and `retract`.
    Answer {
        group: String,
        not_affected: bool,
        migrating_by: Option<String>,
        retract: bool,
    }
}

targeted! {
    /// Exactly one of `group` and `reason`.
    Waive {
        group: Option<String>,
        reason: Option<String>,
        because: String,
        until: String,
        /// Ends the waiver instead.
        revoke: bool,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retire {
    pub cluster: Option<String>,
    pub group: String,
    /// Every topic of the group, if missing.
    pub topic: Option<String>,
    pub because: String,
}

/// A declaration, or a running consumer's report.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UsageReport {
    pub group: String,
    pub topic: String,
    pub source: Option<UsageSource>,
    pub cluster: Option<String>,
    pub event: Option<String>,
    /// For a declaration, the declarer.
    #[serde(alias = "as")]
    pub instance: Option<String>,
    pub release: Option<String>,
    pub partitions: Option<BTreeSet<i32>>,
    pub reads: Option<BTreeSet<Path>>,
    pub fallbacks: Option<BTreeSet<Path>>,
    pub requires: Option<BTreeSet<Path>>,
    pub versions: Option<BTreeSet<Version>>,
    pub events: Option<BTreeSet<String>>,
    pub strict: Option<bool>,
    /// Only in a declaration: a Protobuf reader's numbers for its paths.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub numbers: BTreeMap<Path, BTreeSet<Numbered>>,
}

/// Deprecations and declarations, applied together or not at all. A setting that is left out takes its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    pub deprecations: Vec<Deprecate>,
    pub declarations: Vec<UsageReport>,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Created,
    Changed,
    Unchanged,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Deprecated {
    pub effect: Effect,
    pub assessment: Assessment,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Applied {
    pub effect: Effect,
    /// Names are in backticks.
    pub what: String,
}

/// TOML has dates and numbers of its own, and people write them unquoted.
fn typed<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<String>, D::Error> {
    match Option::<toml::Value>::deserialize(deserializer)? {
        Some(toml::Value::Datetime(date)) => Ok(Some(date.to_string())),
        value => value.map(crate::domain::words::text_or_number).transpose().map_err(serde::de::Error::custom),
    }
}

pub(super) fn moment(what: &str, text: &str, now: Time) -> Result<Time> {
    time::parse_moment(text, now).map_err(|problem| Error::Invalid(format!("{what}: {problem}")))
}

/// A justification or a note, trimmed.
pub(super) fn prose(what: &str, text: &str) -> Result<String> {
    const MAX_BYTES: usize = 10_000;
    match text.trim() {
        "" => Err(Error::Invalid(format!("{what}: must not be empty"))),
        text if text.len() > MAX_BYTES => {
            Err(Error::Invalid(format!("{what}: must not be longer than {MAX_BYTES} bytes")))
        }
        text => Ok(text.to_owned()),
    }
}
