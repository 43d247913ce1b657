//! A topic, `@orders`, and a server that watches it. In commands and names, `@` stands for the test's own prefix.

use chrono::{DateTime, TimeDelta, Utc};
use rdkafka::admin::AdminOptions;
use serde_json::{Value, json};

use crate::support::{Engine, Kafka, Message, Output, Server, block_on, until};

pub const AMOUNT: &str = "@orders --field amount";
/// The first step of removing `fax`, which depends on the groups alone.
pub const STOP_FAX: &str = "@orders --field fax --step stop-writing";

pub struct Shop {
    pub kafka: Kafka,
    pub orders: String,
    pub server: Server,
}

/// Has only `amount`.
pub fn old() -> Message {
    json!({"id": 1, "amount": 5}).into()
}

/// Has `amount` and `money`.
pub fn both() -> Message {
    json!({"id": 1, "amount": 5, "money": 5}).into()
}

pub fn dated(hours_ago: f64, message: impl Into<Message>) -> Message {
    Message { timestamp: Some(Utc::now().timestamp_millis() - (hours_ago * 3_600_000.0) as i64), ..message.into() }
}

pub fn on(partition: i32, message: Message) -> Message {
    Message { partition, ..message }
}

pub fn times(count: usize, message: Message) -> impl Iterator<Item = Message> {
    std::iter::repeat_n(message, count)
}

/// How many hours from now a check's `earliest` or `latest` lies, to the nearest.
pub fn hours_until(moment: &Value) -> i64 {
    (moment.as_str().unwrap().parse::<DateTime<Utc>>().unwrap() - Utc::now() + TimeDelta::minutes(30)).num_hours()
}

/// A group's state in a check, with its flags.
pub fn state(check: &Value, name: &str) -> String {
    let mut groups = check["groups"].as_array().unwrap().iter();
    let Some(group) = groups.find(|group| group["name"].as_str().unwrap().ends_with(name)) else {
        return "absent".to_owned();
    };
    let flags = ["at_risk", "broken", "ignored", "retired"].into_iter().filter(|flag| group[flag] == true);
    group["state"].as_str().into_iter().chain(flags).collect::<Vec<_>>().join(" ")
}

impl Shop {
    pub fn open(partitions: i32, topic_settings: &[(&str, &str)]) -> Self {
        Self::open_on(Kafka::shared(), partitions, topic_settings, "")
    }

    pub fn open_on(kafka: Kafka, partitions: i32, topic_settings: &[(&str, &str)], settings: &str) -> Self {
        let orders = kafka.create_topic("orders", partitions, topic_settings);
        Self::watch(kafka, orders, Engine::Sqlite, settings)
    }

    pub fn watch(kafka: Kafka, orders: String, engine: Engine, settings: &str) -> Self {
        let server = Server::start_with(&kafka, engine, &settings.replace('@', &kafka.name("")));
        let shop = Self { kafka, orders, server };
        until(
            "the first pass",
            || shop.run("topics --json").json(),
            |list| !list["clusters"][0]["observed_at"].is_null(),
        );
        shop
    }

    pub fn named(&self, text: &str) -> String {
        text.replace('@', &self.kafka.name(""))
    }

    pub fn write(&self, messages: impl IntoIterator<Item = impl Into<Message>>) {
        self.kafka.produce(&self.orders, messages);
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.server.run(&self.named(arguments))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Output {
        self.run(arguments).succeeds()
    }

    /// Retries while it is refused, as it is until the server has seen what the test has just done.
    #[track_caller]
    pub fn ok_soon(&self, arguments: &str) -> Output {
        until(arguments, || self.run(arguments), |output| output.code == 0)
    }

    #[track_caller]
    pub fn check(&self, which: &str) -> Value {
        self.server.check(&self.named(which))
    }

    #[track_caller]
    pub fn expect(&self, which: &str, expected: &str) -> Value {
        self.server.expect(&self.named(which), expected)
    }

    /// Like [`Self::expect`], until the reasons also say `words`.
    #[track_caller]
    pub fn expect_saying(&self, which: &str, expected: &str, words: &str) -> Value {
        let words = self.named(words);
        until(&words, || self.expect(which, expected), |check| check["reasons"].to_string().contains(&words))
    }

    #[track_caller]
    pub fn expect_state(&self, which: &str, group: &str, expected: &str) -> Value {
        until(&format!("{group} to be {expected}"), || self.check(which), |check| state(check, group) == expected)
    }

    /// Deprecates `amount` for `money`, with one reader that has already moved, so that only the log holds it up.
    pub fn deprecate_amount(&self, flags: &str) {
        self.ok_soon("declare @billing @orders --reads id,money --fallbacks amount");
        self.ok(&format!("deprecate {AMOUNT} --replacement money --quiet 1s {flags}"));
    }

    /// Writes messages with `fax`, and deprecates it.
    pub fn deprecate_fax(&self, messages: usize) {
        self.write(times(messages, json!({"id": 1, "fax": "x"}).into()));
        self.ok_soon("deprecate @orders --field fax --quiet 1s");
    }

    pub fn delete_before(&self, partition: i32, offset: i64) {
        self.kafka.delete_before(&self.orders, partition, offset);
    }

    pub fn delete_topic(&self) {
        block_on(self.kafka.admin.delete_topics(&[&self.orders], &AdminOptions::new())).unwrap().remove(0).unwrap();
    }

    /// Does `change` while the server is stopped, so that it sees only the result.
    pub fn unseen(&mut self, change: impl FnOnce(&Self)) {
        self.server.stop("TERM");
        change(self);
        self.server.resume();
    }

    pub fn topic(&self) -> Value {
        self.ok_soon("topics @orders --json").json()
    }

    /// The topic's view, once the census has counted this many messages.
    #[track_caller]
    pub fn counted(&self, messages: u64) -> Value {
        until(&format!("{messages} messages"), || self.topic(), |topic| topic["census"]["messages"] == messages)
    }

    /// A group's view of the topic, once it is this far behind.
    #[track_caller]
    pub fn expect_lag(&self, group: &str, lag: i64) -> Value {
        let look = || serde_json::from_str(&self.run(&format!("status {group} --json")).stdout).unwrap_or(Value::Null);
        until(&format!("{group} to be {lag} behind"), look, |status| status["topics"][0]["lag"] == lag)["topics"][0]
            .take()
    }
}

/// Each path in a topic's view, with the number of messages that have it.
pub fn field_counts(topic: &Value) -> Value {
    let fields = topic["fields"].as_array().unwrap().iter();
    Value::Object(fields.map(|field| (field["path"].as_str().unwrap().to_owned(), field["count"].clone())).collect())
}
