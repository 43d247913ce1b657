//! Asking the broker that holds a group.
//!
//! Every request names its broker, because librdkafka's own search for a coordinator is unsafe: it aborts the process
//! if it ends after its request has timed out, and it never forgets a coordinator that it keeps asking.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode;

use super::connection::{Client, Connection, Context};
use super::ffi::{Admin, AnyGroup, GroupAt};
use super::groups::OFFSETS_TOPIC;
use super::inspector::TIMEOUT;
use super::{Error, Result};

pub(super) struct Coordinators {
    connection: Connection,
    client: Mutex<Option<Client>>,
}

impl Coordinators {
    pub fn new(connection: &Connection) -> Self {
        Self { connection: connection.clone(), client: Mutex::default() }
    }

    /// Each group's answer to `request`: from the broker that `listed` it or, failing that, from any that holds it.
    pub fn ask<T>(
        &self,
        groups: &[&str],
        listed: &BTreeMap<String, AnyGroup>,
        request: impl Fn(&Admin, &[GroupAt]) -> Vec<Result<T>>,
    ) -> Vec<Result<T>> {
        let fail_all = |error: Error| groups.iter().map(|_| Err(error.clone())).collect::<Vec<_>>();
        let mut answers = fail_all(Error::new(RDKafkaErrorCode::NotCoordinator, "no broker answers for it"));
        if groups.is_empty() {
            return answers;
        }
        let (client, brokers) = match self.connect(groups) {
            Ok(connected) => connected,
            Err(error) => return fail_all(error),
        };
        let admin = Admin { client: &client, timeout: TIMEOUT };
        let mut round = |broker_for: &dyn Fn(&str) -> Option<i32>| {
            let is_open =
                |index: &usize| answers[*index].as_ref().is_err_and(|error| error.is_elsewhere() || error.is_silence());
            let place =
                |index: usize| Some((index, GroupAt { name: groups[index], broker: broker_for(groups[index])? }));
            let (indexes, places): (Vec<_>, Vec<_>) = (0..groups.len()).filter(is_open).filter_map(place).unzip();
            for (index, answer) in indexes.into_iter().zip(request(&admin, &places)) {
                if !answer.as_ref().is_err_and(Error::is_elsewhere) {
                    answers[index] = answer;
                }
            }
        };
        round(&|name| listed.get(name).map(|group| group.coordinator).filter(|broker| brokers.contains(broker)));
        brokers.iter().for_each(|broker| round(&|_| Some(*broker)));
        answers
    }

    /// The client, and the brokers in service. A request for one that it had not heard of would wait until it timed out.
    fn connect(&self, groups: &[&str]) -> Result<(Client, Vec<i32>)> {
        let mut kept = self.client.lock();
        let client = kept.clone().map_or_else(|| self.new_client(groups), Ok)?;
        *kept = Some(client.clone());
        // Its events would pile up. The requests report their own errors.
        Context::complaint(&client);
        let metadata = client.fetch_metadata(Some(OFFSETS_TOPIC), TIMEOUT)?;
        Ok((client, metadata.brokers().iter().map(|broker| broker.id()).collect()))
    }

    /// Without a `group.id`, librdkafka crashes when a broker answers that it does not hold a group's offsets.
    ///
    /// This client never subscribes or commits, so it only looks up where that group lives. It borrows a name from
    /// `groups`, since ACLs may deny that for a name of its own, and it would ask again twice a second.
    fn new_client(&self, groups: &[&str]) -> Result<Client> {
        let name = groups.iter().find(|name| !name.trim().is_empty()).unwrap_or(&"lastreader");
        // Pushed metrics would carry the borrowed name.
        let properties = [("group.id", *name), ("enable.metrics.push", "false")];
        self.connection.without(properties.map(|(name, _)| name)).client(&properties, RDKafkaLogLevel::Info)
    }
}
