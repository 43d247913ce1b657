//! Asking for groups' committed offsets, through a client kept for that alone.

use parking_lot::Mutex;
use rdkafka::TopicPartitionList;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::Consumer;

use super::Result;
use super::connection::{Client, Connection, Context};
use super::ffi::{Admin, Position};
use super::groups::OFFSETS_TOPIC;
use super::inspector::TIMEOUT;

pub(super) struct Commits {
    connection: Connection,
    client: Mutex<Option<Client>>,
}

impl Commits {
    pub fn new(connection: &Connection) -> Self {
        Self { connection: connection.clone(), client: Mutex::default() }
    }

    /// Each group's committed offsets: on `only` these partitions, or on all.
    pub fn of(
        &self,
        groups: &[&str],
        coordinator: impl Fn(&str) -> Option<i32>,
        only: Option<&TopicPartitionList>,
    ) -> Vec<Result<Vec<Position>>> {
        if groups.is_empty() {
            return Vec::new();
        }
        let ask = |client: Client| {
            // A request for a broker that the client has not heard of would wait until it timed out.
            client.fetch_metadata(Some(OFFSETS_TOPIC), TIMEOUT)?;
            Ok(Admin { client: &client, timeout: TIMEOUT }.committed(groups, coordinator, only))
        };
        self.client(groups).and_then(ask).unwrap_or_else(|error| groups.iter().map(|_| Err(error.clone())).collect())
    }

    /// Without a `group.id`, librdkafka crashes when a broker answers that it is not a group's coordinator.
    ///
    /// This client never subscribes or commits, so it only looks up where that group lives. It borrows a name from
    /// `groups`, since ACLs may deny that for a name of its own, and it would ask again twice a second.
    fn client(&self, groups: &[&str]) -> Result<Client> {
        let mut kept = self.client.lock();
        if let Some(client) = &*kept {
            // Its events would pile up. The requests report their own errors.
            Context::complaint(client);
            return Ok(client.clone());
        }
        let name = groups.iter().find(|name| !name.is_empty()).unwrap_or(&"lastreader");
        // Pushed metrics would carry the borrowed name.
        let properties = [("group.id", *name), ("enable.metrics.push", "false")];
        let ours = self.connection.without(properties.map(|(name, _)| name));
        Ok(kept.insert(ours.client(&properties, RDKafkaLogLevel::Info)?).clone())
    }
}
