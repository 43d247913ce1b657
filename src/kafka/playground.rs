//! The demo's own cluster, producer and consumers. The service itself never uses them.

use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{ClientConfig, Message};

use super::ffi::Embedded;
use super::{Error, Result};
use crate::domain::time::Time;
use crate::domain::topic::Retention;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Playground {
    producer: ThreadedProducer<DefaultProducerContext>,
    brokers: String,
}

fn config(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set_log_level(RDKafkaLogLevel::Error);
    config
}

impl Playground {
    /// librdkafka's embedded cluster, which lives as long as this does.
    pub fn embedded() -> Result<Self> {
        let mut config = ClientConfig::new();
        config.set("test.mock.num.brokers", "1").set_log_level(RDKafkaLogLevel::Error);
        let producer: ThreadedProducer<DefaultProducerContext> = config.create()?;
        let brokers = producer.client().mock_cluster().map(|cluster| cluster.bootstrap_servers()).unwrap_or_default();
        Embedded::of(producer.client()).iter().for_each(Embedded::elect_controller);
        Ok(Self { producer, brokers })
    }

    pub fn at(brokers: &str) -> Result<Self> {
        Ok(Self { producer: config(brokers).create()?, brokers: brokers.to_owned() })
    }

    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    /// A topic that exists is left as it is.
    pub fn create_topic(&self, name: &str, partitions: i32, retention: &Retention) -> Result<()> {
        if let Some(cluster) = self.producer.client().mock_cluster() {
            return Ok(cluster.create_topic(name, partitions, 1)?);
        }
        let [time, segment] =
            [retention.time, Some(retention.segment)].map(|span| span.map_or(-1, |span| span.as_millis()).to_string());
        let topic = NewTopic::new(name, partitions, TopicReplication::Fixed(-1))
            .set("retention.ms", &time)
            .set("segment.ms", &segment);
        let admin: AdminClient<DefaultClientContext> = config(&self.brokers).create()?;
        let created = admin.create_topics([&topic], &AdminOptions::new().request_timeout(Some(TIMEOUT)));
        match actix_web::rt::System::new().block_on(created)?.pop() {
            Some(Err((_, code))) if code != RDKafkaErrorCode::TopicAlreadyExists => {
                Err(Error::new(code, format!("cannot create {name}: {code}")))
            }
            _ => Ok(()),
        }
    }

    pub fn send(&self, topic: &str, partition: i32, at: Time, value: &str) -> Result<()> {
        let record =
            BaseRecord::<(), _>::to(topic).partition(partition).timestamp(at.timestamp_millis()).payload(value);
        Ok(self.producer.send(record).map_err(|(error, _)| error)?)
    }

    /// Waits until everything sent has been written.
    pub fn flush(&self) -> Result<()> {
        Ok(self.producer.flush(TIMEOUT)?)
    }

    /// The embedded cluster has no retention, so the demo deletes for it. A real cluster is left to do its own.
    pub fn expire(&self, topic: &str, partition: i32, before: i64) -> Result<()> {
        Embedded::of(self.producer.client()).map_or(Ok(()), |cluster| cluster.delete_records(topic, partition, before))
    }

    pub fn subscribe(&self, group: &str, topic: &str) -> Result<Subscriber> {
        let mut config = config(&self.brokers);
        config.set("group.id", group).set("auto.offset.reset", "earliest").set("auto.commit.interval.ms", "1000");
        let consumer: BaseConsumer = config.create()?;
        consumer.subscribe(&[topic])?;
        Ok(Subscriber(consumer))
    }
}

pub struct Subscriber(BaseConsumer);

impl Subscriber {
    /// The next message's value, if one has arrived.
    pub fn receive(&self) -> Option<Vec<u8>> {
        self.0.poll(Duration::from_millis(1))?.ok()?.payload().map(<[u8]>::to_vec)
    }

    pub fn partitions(&self) -> Vec<i32> {
        self.0
            .assignment()
            .map(|assigned| assigned.elements().iter().map(|entry| entry.partition()).collect())
            .unwrap_or_default()
    }
}
