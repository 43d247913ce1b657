//! Settings for reaching one cluster, and clients made from them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use super::oauth::TokenSource;
use crate::config::ClusterSettings;
use crate::domain::words;

/// Applied after the user's properties, since results depend on them.
const REQUIRED: [(&str, &str); 6] = [
    ("allow.auto.create.topics", "false"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    // The default jumps to the end when retention overtakes a reader.
    ("auto.offset.reset", "error"),
    // Java consumers and share groups receive aborted messages by default.
    ("isolation.level", "read_uncommitted"),
];
const COMMON_PROPERTIES: [&str; 9] = [
    "bootstrap.servers",
    "security.protocol",
    "sasl.mechanism",
    "sasl.username",
    "sasl.password",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
];

/// What a bulk reader fetches at once, and queues. A fetch is decompressed whole, so this decides its memory.
pub(super) const BULK_BYTES: u64 = 2 << 20;

#[derive(Clone)]
pub struct Connection {
    config: ClientConfig,
    brokers: String,
    tokens: Option<Arc<TokenSource>>,
}

pub(super) type Client = Arc<BaseConsumer<Context>>;

impl Connection {
    pub fn new(settings: &ClusterSettings) -> anyhow::Result<Self> {
        let mut config = ClientConfig::new();
        config.set("client.id", "lastreader");
        // A new client also waits half of the first pause before its second connection, which every client needs.
        config.set("reconnect.backoff.ms", "20").set("reconnect.backoff.max.ms", "2000");
        let mut properties = settings.properties();
        // With no group, a client can neither commit nor join one, whatever else is set.
        properties.remove("group.id");
        let tokens = TokenSource::take_from(&mut properties)?.map(Arc::new);
        // The OpenSSL that is linked in would seek the system's authorities under /usr/local/ssl.
        if !properties.contains_key("ssl.ca.pem")
            && ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().all(|name| std::env::var_os(name).is_none())
        {
            config.set("ssl.ca.location", "probe");
        }
        // It concerns only producers, and librdkafka refuses to start if it exceeds the size of a fetch.
        properties.remove("message.max.bytes");
        for (name, value) in &properties {
            if let Err(KafkaError::ClientConfig(_, problem, ..)) =
                ClientConfig::new().set(name, value).create_native_config()
            {
                let known = ClusterSettings::KEYS.iter().chain(&COMMON_PROPERTIES).filter(|known| *known != name);
                let hint =
                    if problem.starts_with("No such") { words::did_you_mean(name, known) } else { String::new() };
                bail!("Kafka setting `{name}`: {problem}.{hint}");
            }
            config.set(name, value);
        }
        let brokers =
            properties.get("bootstrap.servers").or(properties.get("metadata.broker.list")).cloned().unwrap_or_default();
        ensure!(!brokers.trim().is_empty(), "no brokers are set; pass --brokers HOST:PORT");
        Ok(Self { config, brokers, tokens })
    }

    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    pub(super) fn without<'a>(&self, properties: impl IntoIterator<Item = &'a str>) -> Self {
        let mut rest = self.clone();
        for name in properties {
            rest.config.remove(name);
        }
        rest
    }

    /// For a reader that takes only `rate` bytes a second. What it has fetched ahead when a window ends is wasted.
    pub fn paced_for(&self, rate: Option<u64>) -> Self {
        let mut paced = self.clone();
        let Some(ahead) = rate.map(|rate| rate / 8).filter(|ahead| *ahead < BULK_BYTES) else { return paced };
        let limits = [
            ("queued.max.messages.kbytes", ahead >> 10),
            ("max.partition.fetch.bytes", (ahead / 8).max(16 << 10)),
            // librdkafka refuses less than `message.max.bytes`.
            ("fetch.max.bytes", ahead.max(1 << 20)),
        ];
        for (name, value) in limits.into_iter().filter(|(name, _)| self.config.get(name).is_none()) {
            paced.config.set(name, value.to_string());
        }
        paced
    }

    /// `tuning` applies where the user has set nothing.
    pub(super) fn client(&self, tuning: &[(&str, &str)], log_level: RDKafkaLogLevel) -> super::Result<Client> {
        let mut config = self.config.clone();
        for (name, value) in tuning.iter().filter(|(name, _)| self.config.get(name).is_none()).chain(&REQUIRED) {
            config.set(*name, *value);
        }
        let client = Arc::new(config.set_log_level(log_level).create_with_context(Context::default())?);
        if let Some(tokens) = self.tokens.clone() {
            tokens.supply(&client).map_err(|error| super::Error::new(RDKafkaErrorCode::Fail, error.to_string()))?;
        }
        Ok(client)
    }
}

/// Keeps the last complaint about a connection, which says more than the time-out that follows it.
#[derive(Default)]
pub(super) struct Context {
    complaint: Mutex<Option<String>>,
    /// Only a [`super::Membership`] ever has one.
    pub assignment: Mutex<Option<super::Assignment>>,
}

impl Context {
    /// Serves the client's events, and returns what went wrong since the last call.
    pub fn complaint(client: &Client) -> Option<String> {
        while client.poll(Duration::from_millis(1)).is_some() {}
        client.context().complaint.lock().take()
    }

    pub fn complain(&self, problem: &str) {
        *self.complaint.lock() = Some(problem.to_owned());
    }
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "{message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            // What follows is timing, which would make one problem look like many.
            let reason = reason.split(" (after ").next().unwrap_or(reason);
            self.complain(reason);
        }
    }
}
