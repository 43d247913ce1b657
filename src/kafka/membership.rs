//! A place in lastreader's own consumer group, which only divides partitions: it fetches and commits nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::types::RDKafkaRespErr;

use super::connection::{Client, Connection, Context};
use super::{Error, Result};

/// The brokers' default `group.min.session.timeout.ms`.
const SHORTEST_SESSION: Duration = Duration::from_secs(6);

/// Partitions by topic.
pub type Assignment = BTreeMap<String, BTreeSet<i32>>;

/// Leaves the group when dropped.
pub struct Membership {
    client: Client,
    group: String,
}

impl ConsumerContext for Context {
    /// Notes the assignment and starts no fetch, by taking on an empty one in its place.
    fn rebalance(&self, client: &BaseConsumer<Self>, event: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        let is_assigned = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let mut assignment = Assignment::new();
        for own in partitions.elements() {
            assignment.entry(own.topic().to_owned()).or_default().insert(own.partition());
        }
        let answered = if is_assigned { client.assign(&TopicPartitionList::new()) } else { client.unassign() };
        *self.assignment.lock() = (is_assigned && answered.is_ok()).then_some(assignment);
    }
}

impl Membership {
    /// The group drops a member that has been silent for `session`.
    pub fn join(connection: &Connection, group: &str, topics: &BTreeSet<String>, session: Duration) -> Result<Self> {
        let session = session.max(SHORTEST_SESSION);
        let (session, poll_interval) = (session.as_millis().to_string(), (session * 2).as_millis().to_string());
        let properties = [
            ("group.id", group),
            ("group.protocol", "classic"),
            // `range` would give every topic's first partition to one member.
            ("partition.assignment.strategy", "roundrobin"),
            ("session.timeout.ms", &session),
            ("max.poll.interval.ms", &poll_interval),
            ("heartbeat.interval.ms", "1000"),
        ];
        let ours = connection.without(properties.iter().map(|(name, _)| *name).chain(["group.instance.id"]));
        let membership = Self { client: ours.client(&properties, RDKafkaLogLevel::Info)?, group: group.to_owned() };
        membership.subscribe(topics)?;
        Ok(membership)
    }

    pub fn group(&self) -> &str {
        &self.group
    }

    pub fn subscribe(&self, topics: &BTreeSet<String>) -> Result<()> {
        *self.client.context().assignment.lock() = None;
        Ok(self.client.subscribe(&topics.iter().map(String::as_str).collect::<Vec<_>>())?)
    }

    /// Serves the group for up to `wait`. There is no assignment while it is being joined or divided anew.
    pub fn assignment(&self, wait: Duration) -> Result<Option<Assignment>> {
        match self.client.poll(wait).and_then(std::result::Result::err) {
            Some(KafkaError::MessageConsumption(code @ RDKafkaErrorCode::GroupAuthorizationFailed)) => {
                Err(Error::new(code, "this account may not join it"))
            }
            Some(
                error @ (KafkaError::MessageConsumptionFatal(_)
                | KafkaError::MessageConsumption(
                    RDKafkaErrorCode::InvalidSessionTimeout | RDKafkaErrorCode::InconsistentGroupProtocol,
                )),
            ) => Err(error.into()),
            // librdkafka recovers from the rest by itself.
            _ => Ok(self.client.context().assignment.lock().clone()),
        }
    }
}
