//! How each Kafka cluster is reached.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Deserialize;

use super::{DEFAULT_FILE, RegistryAuth, Secret, Settings, TopicSettings, secret};
use crate::domain::deprecation::DEFAULT_CLUSTER;
use crate::domain::time::Span;
use crate::domain::words;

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

impl Settings {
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

    pub(super) fn apply_short_forms(&mut self) -> anyhow::Result<()> {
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

    /// Gives `-X` properties to every cluster. They can name the brokers, and so make the only one.
    pub(super) fn add_properties(&mut self, properties: &[(String, String)]) {
        if self.clusters.is_empty() && !properties.is_empty() {
            self.clusters.insert(DEFAULT_CLUSTER.to_owned(), ClusterSettings::default());
        }
        for cluster in self.clusters.values_mut() {
            cluster.properties.extend(properties.iter().map(|(name, value)| (name.clone(), value.clone().into())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
