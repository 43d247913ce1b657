//! Tells a lastreader service which fields a Kafka consumer deserializes.
//!
//! ```no_run
//! # use lastreader_reporter::{Config, Reporter};
//! # #[derive(serde::Deserialize)]
//! # struct Order { id: String }
//! # fn consume(message: rdkafka::message::BorrowedMessage<'_>) {
//! let reporter = Reporter::start::<Order>(Config::new("sms", "orders"));
//! reporter.saw(&message); // for each message
//! # }
//! ```
//!
//! It sends names, never values, from its own thread, and never fails the consumer.

mod client;
mod config;
mod partitions;
mod probe;
mod reporter;
mod sample;
mod usage;

pub use config::Config;
pub use reporter::{Context, Reporter};

#[cfg(test)]
fn fixture(name: &str) -> serde_json::Map<String, serde_json::Value> {
    let text = std::fs::read_to_string(format!("{}/../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    serde_json::from_str(&text).unwrap()
}
