//! Settings: `lastreader.toml`, then `LASTREADER_*` variables, then flags.

mod access;
mod alerts;
mod cluster;
mod formats;
mod load;
mod operations;
mod secret;
mod text;
mod topic;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

pub use self::access::{Oidc, client_for_secrets, is_confidential, is_loopback, stays_on_machine};
pub use self::alerts::{EmailSettings, Team, WebhookFormat};
pub use self::cluster::{ClusterSettings, Hosts};
pub use self::formats::{ApicurioId, RegistryAuth, SchemaSetting};
pub use self::load::Flags;
pub use self::operations::{LogFormat, LogLevel, OWN_GROUP_PREFIX, ReadRate};
pub use self::secret::Secret;
pub use self::text::{as_utf8, located, read_text};
pub use self::topic::{StatedRetention, TopicSettings};
use crate::domain::cluster::Timing;
use crate::domain::time::Span;
use crate::domain::words;

pub const DEFAULT_FILE: &str = "lastreader.toml";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub listen: String,
    /// Where people reach the dashboard.
    pub public_url: Option<url::Url>,
    pub database: Secret,
    /// A token with the role admin, from which the others can be made.
    pub admin_token: Option<Secret>,
    pub oidc: Option<Oidc>,
    /// How long a browser stays signed in.
    pub session_length: Span,
    pub refresh: Span,
    pub stale_after: Span,
    pub longest_idle: Span,
    /// Message bytes sampled from one cluster in one pass.
    pub sample_bytes: u64,
    /// Message bytes read from one cluster, by all instances together.
    pub read_rate: ReadRate,
    /// How long an instance may be silent before the others take over its work.
    pub takeover: Span,
    pub keep_history: Span,
    pub log_format: LogFormat,
    pub log_level: LogLevel,
    pub ignore_groups: Vec<String>,
    pub ignore_topics: Vec<String>,
    pub clusters: BTreeMap<String, ClusterSettings>,
    /// By topic name or pattern, in every cluster.
    pub topics: BTreeMap<String, TopicSettings>,
    pub teams: BTreeMap<String, Team>,
    pub email: EmailSettings,
    /// The settings file's folder, from which the files that it names are sought.
    #[serde(skip)]
    pub folder: PathBuf,
    // These are short for the same keys of the only cluster.
    brokers: Option<Hosts>,
    registry: Option<Secret>,
    registry_auth: Option<RegistryAuth>,
    groups: Option<Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        let Timing { refresh, stale_after, longest_idle } = Timing::default();
        Self {
            listen: "127.0.0.1:8780".to_owned(),
            public_url: None,
            database: Secret::from("lastreader.db".to_owned()),
            admin_token: None,
            oidc: None,
            session_length: Span::minutes(12 * 60),
            refresh,
            stale_after,
            longest_idle,
            sample_bytes: 64 << 20,
            read_rate: ReadRate::default(),
            takeover: Span::seconds(15),
            keep_history: Span::days(365),
            log_format: LogFormat::default(),
            log_level: LogLevel::default(),
            ignore_groups: ["console-consumer-*", "lastreader*"].map(String::from).into(),
            ignore_topics: ["__*", "_schemas", "_confluent*"].map(String::from).into(),
            clusters: BTreeMap::new(),
            topics: BTreeMap::new(),
            teams: BTreeMap::new(),
            email: EmailSettings::default(),
            folder: PathBuf::new(),
            brokers: None,
            registry: None,
            registry_auth: None,
            groups: None,
        }
    }
}

impl Settings {
    pub fn timing(&self) -> Timing {
        Timing { refresh: self.refresh, stale_after: self.stale_after, longest_idle: self.longest_idle }
    }

    pub fn team_of_group(&self, group: &str) -> Option<&str> {
        self.teams.iter().find(|(_, team)| words::matches_any(&team.groups, group)).map(|(name, _)| name.as_str())
    }

    pub fn team_of_topic(&self, topic: &str) -> Option<&str> {
        self.teams.iter().find(|(_, team)| words::matches_any(&team.topics, topic)).map(|(name, _)| name.as_str())
    }
}
