//! Consumes orders and reports what it reads. Usage: consumer BROKERS TOPIC GROUP old|new

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lastreader_reporter::{Config, Reporter};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use signal_hook::consts::{SIGINT, SIGTERM};

#[derive(Deserialize, Serialize)]
struct OldOrder {
    id: Value,
    amount: f64,
}

#[derive(Deserialize, Serialize)]
struct NewOrder {
    id: Value,
    money: Money,
}

#[derive(Deserialize, Serialize)]
struct Money {
    value: f64,
    currency: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [brokers, topic, group, "old"] => consume::<OldOrder>(brokers, topic, group, "old"),
        [brokers, topic, group, "new"] => consume::<NewOrder>(brokers, topic, group, "new"),
        _ => Err("usage: consumer BROKERS TOPIC GROUP old|new".into()),
    }
}

fn consume<Order>(brokers: &str, topic: &str, group: &str, release: &str) -> Result<(), Box<dyn Error>>
where
    Order: DeserializeOwned + Serialize,
{
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }

    let reporter = Reporter::start::<Order>(Config { release: Some(release.into()), ..Config::new(group, topic) });
    let consumer: BaseConsumer<_> = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .set("group.id", group)
        .set("auto.offset.reset", "earliest")
        .set("auto.commit.interval.ms", "200")
        .create_with_context(reporter.context())?;
    consumer.subscribe(&[topic])?;

    while !stop.load(Ordering::Relaxed) {
        match consumer.poll(Duration::from_millis(200)) {
            Some(Ok(message)) => match serde_json::from_slice::<Order>(message.payload().unwrap_or_default()) {
                Ok(order) => println!("{}", serde_json::to_string(&order)?),
                Err(error) => eprintln!("skipped offset {}: {error}", message.offset()),
            },
            Some(Err(error)) => eprintln!("{error}"),
            None => {}
        }
    }
    Ok(())
}
