//! Producers, consumers and an administrator, as teams would run them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use super::{PATIENCE, unique, until, variable};

/// A broker, and a prefix that keeps one test's topics apart from the others'.
pub struct Kafka {
    pub brokers: String,
    pub prefix: String,
    pub admin: AdminClient<DefaultClientContext>,
}

#[derive(Clone, Default)]
pub struct Message {
    pub partition: i32,
    pub key: Option<String>,
    pub value: Option<Vec<u8>>,
    /// In milliseconds.
    pub timestamp: Option<i64>,
    pub headers: Vec<(String, Vec<u8>)>,
}

impl From<serde_json::Value> for Message {
    fn from(value: serde_json::Value) -> Self {
        value.to_string().into_bytes().into()
    }
}

impl From<Vec<u8>> for Message {
    fn from(value: Vec<u8>) -> Self {
        Self { value: Some(value), ..Self::default() }
    }
}

/// A message that the broker refuses must fail the test.
struct MustDeliver;

impl ClientContext for MustDeliver {}

impl ProducerContext for MustDeliver {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &rdkafka::message::DeliveryResult, (): ()) {
        assert!(result.is_ok(), "{result:?}");
    }
}

/// A subscribed consumer that commits what it reads, until it is dropped.
pub struct Member(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Drop for Member {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
        self.1.take().unwrap().join().ok();
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    actix_web::rt::System::new().block_on(future)
}

impl Kafka {
    pub fn shared() -> Self {
        Self::at(&variable("TEST_KAFKA"))
    }

    pub fn at(brokers: &str) -> Self {
        let admin = ClientConfig::new()
            .set("bootstrap.servers", brokers)
            .set("allow.auto.create.topics", "false")
            .create()
            .unwrap();
        Self { brokers: brokers.to_owned(), prefix: unique("t"), admin }
    }

    /// A topic's or group's name in this test.
    pub fn name(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix)
    }

    pub fn config(&self, properties: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", &self.brokers)
            .extend(properties.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        config
    }

    /// Returns the topic's full name.
    pub fn create_topic(&self, name: &str, partitions: i32, settings: &[(&str, &str)]) -> String {
        let name = self.name(name);
        let topic = NewTopic {
            name: &name,
            num_partitions: partitions,
            replication: TopicReplication::Fixed(1),
            config: settings.to_vec(),
        };
        let create = || block_on(self.admin.create_topics([&topic], &AdminOptions::new()));
        until("the topic to be created", create, |result| result.as_ref().is_ok_and(|topics| topics[0].is_ok()))
            .unwrap();
        until(
            "the topic to have leaders",
            || self.admin.inner().fetch_watermarks(&name, partitions - 1, Duration::from_secs(2)),
            Result::is_ok,
        )
        .unwrap();
        name
    }

    /// Replaces all of a topic's settings.
    pub fn configure(&self, topic: &str, settings: &[(&str, &str)]) {
        let change =
            AlterConfig { specifier: ResourceSpecifier::Topic(topic), entries: settings.iter().copied().collect() };
        block_on(self.admin.alter_configs([&change], &AdminOptions::new())).unwrap().remove(0).unwrap();
    }

    pub fn produce(&self, topic: &str, messages: impl IntoIterator<Item = impl Into<Message>>) {
        self.produce_with(&[], topic, messages);
    }

    pub fn produce_with(
        &self,
        properties: &[(&str, &str)],
        topic: &str,
        messages: impl IntoIterator<Item = impl Into<Message>>,
    ) {
        let mut config = self.config(&[("queue.buffering.max.messages", "0"), ("enable.idempotence", "true")]);
        config.extend(properties.iter().map(|(key, value)| (key.to_string(), value.to_string())));
        let producer: BaseProducer<MustDeliver> = config.create_with_context(MustDeliver).unwrap();
        producer.client().fetch_metadata(Some(topic), PATIENCE).unwrap();
        for message in messages {
            let Message { partition, key, value, timestamp, headers } = message.into();
            let add =
                |all: OwnedHeaders, (key, value): &(String, Vec<u8>)| all.insert(Header { key, value: Some(value) });
            let headers = (!headers.is_empty()).then(|| headers.iter().fold(OwnedHeaders::new(), add));
            let record = BaseRecord {
                payload: value.as_ref(),
                key: key.as_ref(),
                timestamp,
                headers,
                ..BaseRecord::to(topic).partition(partition)
            };
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    }

    /// Moves a partition's start, with DeleteRecords.
    pub fn delete_before(&self, topic: &str, partition: i32, offset: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(topic, partition, Offset::Offset(offset)).unwrap();
        let delete = || block_on(self.admin.delete_records(&list, &AdminOptions::new()))?.elements()[0].error();
        until("the records to be deleted", delete, Result::is_ok).unwrap();
    }

    /// A partition's start and end.
    pub fn bounds(&self, topic: &str, partition: i32) -> (i64, i64) {
        self.admin.inner().fetch_watermarks(topic, partition, PATIENCE).unwrap()
    }

    /// Commits without joining, as a consumer that assigns itself partitions does. Returns the group's full name.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[(i32, i64)]) -> String {
        let group = self.name(group);
        let consumer: BaseConsumer = self.config(&[("group.id", &group)]).create().unwrap();
        let mut list = TopicPartitionList::new();
        offsets.iter().for_each(|(partition, offset)| {
            list.add_partition_offset(topic, *partition, Offset::Offset(*offset)).unwrap()
        });
        until("the commit", || consumer.commit(&list, CommitMode::Sync), Result::is_ok).unwrap();
        group
    }

    /// Returns once the member has its partitions.
    pub fn join(&self, group: &str, topic: &str, properties: &[(&str, &str)]) -> Member {
        let group = self.name(group);
        let defaults =
            [("group.id", group.as_str()), ("auto.offset.reset", "earliest"), ("auto.commit.interval.ms", "100")];
        let consumer: BaseConsumer = self.config(&[&defaults, properties].concat()).create().unwrap();
        consumer.subscribe(&[topic]).unwrap();
        let assigned = || {
            consumer.poll(Duration::from_millis(50));
            consumer.assignment().unwrap().count()
        };
        until("an assignment", assigned, |count| *count > 0);
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = std::thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                consumer.poll(Duration::from_millis(100));
            }
        });
        Member(stop, Some(thread))
    }
}
