//! Asking a cluster about its topics and settings.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rdkafka::Offset;
use rdkafka::bindings::rd_kafka_ResourceType_t as Resource;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode;

use super::connection::{Client, Connection, Context};
use super::coordinators::Coordinators;
use super::ffi::{Admin, ClusterDescription, TopicDescription};
use super::groups::OFFSETS_TOPIC;
use super::{Error, Result};
use crate::domain::time::Span;
use crate::domain::topic::Retention;

pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a cluster that keeps refusing connections is given, in case only one of its brokers is down.
const PATIENCE: Duration = Duration::from_secs(3);
/// librdkafka's cost for one request grows with the square of the number of partitions in it.
const PARTITIONS_PER_REQUEST: usize = 100;

pub struct Inspector {
    client: Client,
    brokers: String,
    pub(super) coordinators: Coordinators,
}

/// The brokers' settings that bear on dates.
#[derive(Clone, Copy, Default)]
pub struct BrokerSettings {
    pub retention_check: Option<Span>,
    pub offsets_retention: Option<Span>,
}

impl Inspector {
    pub fn new(connection: &Connection) -> Result<Self> {
        let client = connection.client(&[], RDKafkaLogLevel::Info)?;
        Ok(Self { client, brokers: connection.brokers().to_owned(), coordinators: Coordinators::new(connection) })
    }

    pub(super) fn admin(&self) -> Admin<'_> {
        Admin { client: &self.client, timeout: TIMEOUT }
    }

    /// The first call to make: it fails within seconds, with the cause, when the cluster cannot be reached.
    pub fn cluster(&self) -> Result<ClusterDescription> {
        let started = Instant::now();
        let mut complaint = None;
        Context::complaint(&self.client);
        loop {
            let timeout = started.elapsed().max(Duration::from_secs(1));
            let error = match self.describe_cluster(timeout) {
                Ok(description) => return Ok(description),
                Err(error) => error,
            };
            complaint = Context::complaint(&self.client).or(complaint);
            if !error.is_silence() || started.elapsed() > if complaint.is_some() { PATIENCE } else { TIMEOUT / 2 } {
                let cause = complaint.unwrap_or(error.message);
                return Err(Error::new(error.code, format!("cannot reach Kafka at {}: {cause}", self.brokers)));
            }
        }
    }

    /// librdkafka aborts the process if that answer names no broker, as a fenced broker's may. So ask safely first.
    fn describe_cluster(&self, timeout: Duration) -> Result<ClusterDescription> {
        if self.client.fetch_metadata(Some(OFFSETS_TOPIC), timeout)?.brokers().is_empty() {
            return Err(Error::new(RDKafkaErrorCode::BrokerNotAvailable, "no broker is in service"));
        }
        Admin { timeout, ..self.admin() }.describe_cluster()
    }

    /// The topics that this account may describe.
    pub fn topic_names(&self) -> Result<Vec<String>> {
        let metadata = self.client.fetch_metadata(None, TIMEOUT)?;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
    }

    pub fn topics(&self, names: &[&str]) -> Result<BTreeMap<String, Result<TopicDescription>>> {
        self.admin().describe_topics(names, false)
    }

    /// Like [`Self::topics`], with whether each may be read.
    pub fn topics_with_rights(&self, names: &[&str]) -> Result<BTreeMap<String, Result<TopicDescription>>> {
        self.admin().describe_topics(names, true)
    }

    pub fn topic(&self, name: &str) -> Result<TopicDescription> {
        self.topics(&[name])?
            .remove(name)
            .unwrap_or_else(|| Err(Error::new(RDKafkaErrorCode::UnknownTopic, "no such topic")))
    }

    /// Fails if the topic is no longer the one that had this id.
    pub fn confirm(&self, name: &str, id: &str) -> Result<()> {
        if self.topic(name)?.id == id {
            Ok(())
        } else {
            Err(Error::new(RDKafkaErrorCode::UnknownTopic, "the topic was deleted and made again"))
        }
    }

    /// Each partition's start and end, for topics given with their number of partitions.
    pub fn bounds<'a>(&self, topics: &[(&'a str, i32)]) -> BTreeMap<&'a str, Result<Vec<(i64, i64)>>> {
        let all: Vec<_> =
            topics.iter().flat_map(|(name, count)| (0..*count).map(|partition| (*name, partition))).collect();
        let batches: Vec<_> = all.chunks(PARTITIONS_PER_REQUEST).collect();
        let mut bounds: BTreeMap<_, Result<_>> =
            topics.iter().map(|(name, count)| (*name, Ok(vec![(-1, -1); *count as usize]))).collect();
        for which in [Offset::Beginning, Offset::End] {
            for (batch, answer) in batches.iter().zip(self.admin().list_offsets(&batches, which)) {
                let positions = answer.unwrap_or_else(|error| {
                    bounds.extend(batch.iter().map(|(name, _)| (*name, Err(error.clone()))));
                    Vec::new()
                });
                for position in positions {
                    let Some(topic) = bounds.get_mut(position.topic.as_str()) else { continue };
                    let log = topic.as_mut().ok().and_then(|logs| logs.get_mut(position.partition as usize));
                    match (log, position.offset) {
                        (Some(log), Ok(offset)) if which == Offset::End => log.1 = offset,
                        (Some(log), Ok(offset)) => log.0 = offset,
                        (_, Err(error)) => *topic = Err(error),
                        (None, Ok(_)) => {}
                    }
                }
            }
        }
        let lacks_one = |logs: &Vec<(i64, i64)>| logs.iter().any(|(start, end)| *start < 0 || *end < 0);
        for topic in bounds.values_mut().filter(|topic| topic.as_ref().is_ok_and(lacks_one)) {
            *topic = Err(Error::new(RDKafkaErrorCode::LeaderNotAvailable, "a partition's offsets were not returned"));
        }
        bounds
    }

    /// One topic's id and bounds.
    pub fn logs(&self, name: &str) -> Result<(String, Vec<(i64, i64)>)> {
        let topic = self.topic(name)?;
        let bounds = self.bounds(&[(name, topic.partitions)]).remove(name).transpose()?;
        Ok((topic.id, bounds.unwrap_or_default()))
    }

    /// Each topic's retention; missing where its settings do not say.
    pub fn retention(&self, names: &[&str]) -> BTreeMap<String, Result<Option<Retention>>> {
        let mut found = BTreeMap::new();
        for batch in names.chunks(200) {
            match self.admin().describe_configs(Resource::RD_KAFKA_RESOURCE_TOPIC, batch) {
                Ok(configs) => found.extend(configs.into_iter().map(|(name, config)| {
                    (
                        name,
                        config
                            .map(|config| Retention::from_settings(|setting| config.get(setting).map(String::as_str))),
                    )
                })),
                Err(error) => found.extend(batch.iter().map(|name| ((*name).to_owned(), Err(error.clone())))),
            }
        }
        found
    }

    pub fn broker_settings(&self, broker: i32) -> Result<BrokerSettings> {
        let configs = self.admin().describe_configs(Resource::RD_KAFKA_RESOURCE_BROKER, &[&broker.to_string()])?;
        let config = configs.into_values().next().transpose()?.unwrap_or_default();
        let number = |name: &str| config.get(name).and_then(|value| value.parse().ok());
        Ok(BrokerSettings {
            retention_check: number("log.retention.check.interval.ms").map(Span::millis),
            offsets_retention: number("offsets.retention.minutes").map(Span::minutes),
        })
    }
}
