//! Settings: `lastreader.toml`, then `LASTREADER_*` variables, then flags.

mod access;
mod formats;
mod operations;
mod secret;

mod alerts;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use alerts::{EmailSettings, Team, WebhookFormat};
use anyhow::{Context, anyhow, bail, ensure};
use figment::Figment;
use figment::error::Kind;
use figment::providers::{Env, Serialized};
use serde::Deserialize;

pub use self::access::{Oidc, client_for_secrets, is_confidential, is_loopback, stays_on_machine};
pub use self::formats::{ApicurioId, RegistryAuth, SchemaSetting};
pub use self::operations::{LogFormat, LogLevel, OWN_GROUP_PREFIX, ReadRate};
pub use self::secret::Secret;
use crate::domain::change::Drafts;
use crate::domain::cluster::Timing;
use crate::domain::deprecation::DEFAULT_CLUSTER;
use crate::domain::label::Source;
use crate::domain::time::Span;
use crate::domain::topic::Retention;
use crate::domain::{path, words};

pub const DEFAULT_FILE: &str = "lastreader.toml";
/// The largest settings, schema or manifest file.
const MAX_FILE_BYTES: u64 = 16 << 20;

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

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ClusterSettings {
    pub brokers: Option<Hosts>,
    pub registry: Option<Secret>,
    pub registry_auth: Option<RegistryAuth>,
    /// Every group that there is, where the account may not list them.
    pub groups: Option<Vec<String>>,
    /// Watch only the topics that match one of these.
    pub only_topics: Option<Vec<String>>,
    /// The brokers' `log.retention.check.interval.ms`, where the account may not read it.
    pub retention_check: Option<Span>,
    pub topics: BTreeMap<String, TopicSettings>,
    /// Everything else goes to librdkafka.
    #[serde(flatten, deserialize_with = "secret::properties")]
    properties: BTreeMap<String, Secret>,
}

impl ClusterSettings {
    pub const KEYS: [&str; 7] =
        ["brokers", "registry", "registry_auth", "groups", "only_topics", "retention_check", "topics"];

    /// librdkafka's properties.
    pub fn properties(&self) -> BTreeMap<String, String> {
        let mut properties: BTreeMap<_, _> =
            self.properties.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())).collect();
        properties.extend(self.brokers.as_ref().map(|brokers| ("bootstrap.servers".to_owned(), brokers.to_string())));
        properties
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicSettings {
    /// Where the event type is.
    pub event: Option<Source>,
    pub version: Option<Source>,
    /// False keeps envelopes in paths.
    pub unwrap: Option<bool>,
    /// For messages whose schemas no registry gives.
    pub schemas: Vec<SchemaSetting>,
    pub apicurio_id: Option<ApicurioId>,
    /// Objects that are keyed by data.
    pub maps: Vec<path::Path>,
    /// Paths under which anything may change.
    pub drafts: Drafts,
    /// Stands in for the topic's own settings, where the account may not describe them.
    pub retention: Option<StatedRetention>,
    pub segment: Option<Span>,
}

impl TopicSettings {
    pub fn stated_retention(&self) -> Option<Retention> {
        let StatedRetention(time) = self.retention?;
        Some(Retention {
            time,
            bytes: None,
            segment: self.segment.unwrap_or(Span::days(7)),
            compacts: false,
            stated: true,
        })
    }
}

/// A duration, or `forever`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct StatedRetention(pub Option<Span>);

impl TryFrom<String> for StatedRetention {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("forever") { Ok(Self(None)) } else { text.parse().map(Some).map(Self) }
    }
}

/// `"a:9092,b:9092"` or a list.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected host:port, or a list of them")]
pub enum Hosts {
    Joined(String),
    Listed(Vec<String>),
}

impl std::fmt::Display for Hosts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Joined(hosts) => f.write_str(hosts),
            Self::Listed(hosts) => f.write_str(&hosts.join(",")),
        }
    }
}

/// What a command line says. Each setting is named as in the file.
#[derive(Default)]
pub struct Flags {
    pub file: Option<PathBuf>,
    pub settings: BTreeMap<&'static str, String>,
    /// `-X key=value`, for every cluster.
    pub properties: Vec<(String, String)>,
}

impl Settings {
    pub fn load(flags: &Flags) -> anyhow::Result<Self> {
        let default_file = Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists());
        let file = flags.file.as_deref().or(default_file);
        let text = file.map(read_text).transpose()?.unwrap_or_default();
        let name = file.unwrap_or(Path::new(DEFAULT_FILE)).display().to_string();
        let variables = Env::prefixed("LASTREADER_").filter(|name| !is_for_another_program(name.as_str())).split("__");
        let mut layers = Figment::from(parse_toml(&text, &name)?).merge(&variables);
        // figment reads a variable as a number where it can, which would turn the password 007 into 7.
        for (key, text) in variables.iter() {
            let read = text.parse::<figment::value::Value>()?;
            if read.to_num().is_some() && serde_json::to_string(&read)? != text {
                layers = layers.merge(Serialized::default(key.as_str(), text));
            }
        }
        Self::from_layers(layers, &name, flags)
    }

    /// Settings from text alone, whatever the environment holds.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        Self::from_layers(Figment::from(parse_toml(text, DEFAULT_FILE)?), DEFAULT_FILE, &Flags::default())
    }

    fn from_layers(layers: Figment, file: &str, flags: &Flags) -> anyhow::Result<Self> {
        let layers = layers.merge(Serialized::defaults(&flags.settings));
        let folder = Path::new(file).parent().unwrap_or(Path::new(""));
        let mut settings: Self =
            secret::from_folder(folder, || layers.extract_lossy().map_err(|error| explain(&error, file)))?;
        settings.check_access()?;
        settings.folder = Path::new(file).parent().map(Path::to_owned).unwrap_or_default();
        settings.apply_short_forms()?;
        settings.check_alerts()?;
        for cluster in settings.clusters.values_mut() {
            cluster
                .properties
                .extend(flags.properties.iter().map(|(name, value)| (name.clone(), value.clone().into())));
        }
        let from_properties = flags.properties.iter().map(|(name, value)| (name.clone(), value.clone().into()));
        if settings.clusters.is_empty() && !flags.properties.is_empty() {
            let cluster = ClusterSettings { properties: from_properties.collect(), ..ClusterSettings::default() };
            settings.clusters.insert(DEFAULT_CLUSTER.to_owned(), cluster);
        }
        let own_groups = format!("{OWN_GROUP_PREFIX}*");
        if !words::matches_any(&settings.ignore_groups, &own_groups) {
            settings.ignore_groups.push(own_groups);
        }
        ensure!((Span::seconds(2)..=Span::minutes(5)).contains(&settings.takeover), "takeover: must be from 2s to 5m");
        ensure!(settings.keep_history >= Span::days(7), "keep_history: must be at least 7d");
        ensure!(settings.refresh >= Span::millis(50), "refresh: must be at least 50ms");
        ensure!(
            settings.stale_after > settings.refresh,
            "stale_after ({}) must be longer than refresh ({}), or no verdict could stay safe",
            settings.stale_after,
            settings.refresh
        );
        Ok(settings)
    }

    fn apply_short_forms(&mut self) -> anyhow::Result<()> {
        if self.brokers.is_none() && self.registry.is_none() && self.registry_auth.is_none() && self.groups.is_none() {
            return Ok(());
        }
        ensure!(
            self.clusters.len() <= 1,
            "there are several clusters, so brokers, registry and groups belong under [clusters.NAME]"
        );
        let name = self.clusters.keys().next().map_or(DEFAULT_CLUSTER, String::as_str).to_owned();
        let cluster = self.clusters.entry(name).or_default();
        cluster.brokers = self.brokers.take().or(cluster.brokers.take());
        cluster.registry = self.registry.take().or(cluster.registry.take());
        cluster.registry_auth = self.registry_auth.take().or(cluster.registry_auth.take());
        cluster.groups = self.groups.take().or(cluster.groups.take());
        Ok(())
    }

    pub fn timing(&self) -> Timing {
        Timing { refresh: self.refresh, stale_after: self.stale_after, longest_idle: self.longest_idle }
    }

    /// The cluster with this name, or with no name, the only one.
    pub fn cluster(&self, name: Option<&str>) -> Result<(&str, &ClusterSettings), String> {
        let names = || words::list(self.clusters.keys());
        let found = match name {
            Some(name) => self
                .clusters
                .get_key_value(name)
                .ok_or_else(|| format!("there is no cluster {name:?}; there is {}", names())),
            None if self.clusters.len() > 1 => {
                Err(format!("there are several clusters ({}); choose one with --cluster", names()))
            }
            None => self
                .clusters
                .first_key_value()
                .ok_or_else(|| format!("no brokers are set; pass --brokers HOST:PORT, or name them in {DEFAULT_FILE}")),
        };
        found.map(|(name, cluster)| (name.as_str(), cluster))
    }

    /// The section with the topic's name, or else the longest pattern that matches. A cluster's own come first.
    pub fn topic(&self, cluster: &str, topic: &str) -> TopicSettings {
        let sections = self.clusters.get(cluster).map(|cluster| &cluster.topics).into_iter().chain([&self.topics]);
        let mut found = sections.filter_map(|sections| {
            let matching = sections.iter().filter(|(pattern, _)| words::matches_pattern(pattern, topic));
            matching.max_by_key(|(pattern, _)| (*pattern == topic, pattern.len()))
        });
        found.next().map(|(_, settings)| settings.clone()).unwrap_or_default()
    }

    pub fn watches(&self, cluster: &str, topic: &str) -> bool {
        let only = self.clusters.get(cluster).and_then(|cluster| cluster.only_topics.as_ref());
        !words::matches_any(&self.ignore_topics, topic)
            && only.is_none_or(|patterns| words::matches_any(patterns, topic))
    }

    pub fn team_of_group(&self, group: &str) -> Option<&str> {
        self.teams.iter().find(|(_, team)| words::matches_any(&team.groups, group)).map(|(name, _)| name.as_str())
    }

    pub fn team_of_topic(&self, topic: &str) -> Option<&str> {
        self.teams.iter().find(|(_, team)| words::matches_any(&team.topics, topic)).map(|(name, _)| name.as_str())
    }
}

/// The command line client and the reporters share the prefix, and Kubernetes sets some for a service of this name.
fn is_for_another_program(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["SERVER", "TOKEN", "CONFIG", "CLUSTER", "RELEASE", "HEARTBEAT"].contains(&name.as_str())
        || ["SERVICE_", "PORT_"].iter().any(|prefix| name.starts_with(prefix))
        || (name == "PORT" && std::env::var("LASTREADER_PORT").is_ok_and(|value| value.starts_with("tcp://")))
}

fn parse_toml(text: &str, file: &str) -> anyhow::Result<Serialized<toml::Table>> {
    // The parser's own message quotes the line, which may hold a password.
    let table = text
        .parse()
        .map_err(|error: toml::de::Error| anyhow!("{}", located(file, text, error.span(), error.message())))?;
    Ok(Serialized::defaults(table))
}

/// `file:line:column: message`.
pub fn located(file: &str, text: &str, span: Option<std::ops::Range<usize>>, message: &str) -> String {
    let before = text.get(..span.map_or(0, |span| span.start)).unwrap_or(text);
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("{file}:{}:{column}: {message}", before.matches('\n').count() + 1)
}

fn explain(error: &figment::Error, file: &str) -> anyhow::Error {
    let key = error.path.join(".");
    let from_variable = error.metadata.as_ref().is_some_and(|source| source.name.contains("environment"));
    let place = if from_variable {
        format!("LASTREADER_{}", error.path.join("__").to_uppercase())
    } else {
        format!("{file}: `{key}`")
    };
    match &error.kind {
        Kind::UnknownField(name, known) => {
            anyhow!("{place} is not a setting.{}", words::did_you_mean(name, known.iter()))
        }
        // figment would quote the value.
        Kind::InvalidType(_, expected) | Kind::InvalidValue(_, expected) => anyhow!("{place}: expected {expected}"),
        kind => anyhow!("{place}: {kind}"),
    }
}

/// UTF-8, or what a byte-order mark says.
pub fn as_utf8(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let read =
        std::fs::File::open(file).and_then(|opened| as_utf8(opened).take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
    if read.with_context(|| format!("cannot read {}", file.display()))? as u64 > MAX_FILE_BYTES {
        bail!("{} is larger than 16 MiB", file.display());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        Settings::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn mistakes_name_the_key() {
        assert_eq!(error("refrsh = '1s'"), "lastreader.toml: `refrsh` is not a setting. Did you mean `refresh`?");
        assert!(
            error("[topics.orders]\nretention = 'soon'")
                .contains("`topics.orders.retention`: \"soon\" is not a duration")
        );
        assert!(error("refresh = '10m'").contains("must be longer than refresh"));
    }

    #[test]
    fn a_syntax_error_gives_its_place_and_not_the_line() {
        let message = error("[clusters.a]\n\"sasl.password\" = hunter2");
        assert!(message.starts_with("lastreader.toml:2:19: ") && !message.contains("hunter2"), "{message}");
    }

    #[test]
    fn properties_pass_through_quoted_or_not() {
        let settings =
            Settings::parse("brokers = ['a:1', 'b:1']\n[clusters.eu]\nsasl.username = 'u'\n'fetch.min.bytes' = 2")
                .unwrap();
        let (name, cluster) = settings.cluster(None).unwrap();
        let properties: Vec<_> =
            cluster.properties().into_iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(
            (name, properties.join(" ").as_str()),
            ("eu", "bootstrap.servers=a:1,b:1 fetch.min.bytes=2 sasl.username=u")
        );
    }

    #[test]
    fn a_topic_takes_its_closest_section() {
        let settings = Settings::parse(
            "[topics.'*']\nsegment = '1d'\n[topics.'orders*']\nsegment = '2d'\n[topics.orders]\nsegment = '3d'",
        )
        .unwrap();
        let days = ["x", "orders.v2", "orders"].map(|topic| settings.topic("any", topic).segment);
        assert_eq!(days, [1, 2, 3].map(|days| Some(Span::days(days))));
    }
}
