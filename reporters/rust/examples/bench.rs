//! Prints the CPU seconds to consume and decode a message, without and with the reporter, one pair a line.
//! Usage: bench BROKERS TOPIC MESSAGES PAIRS

use std::error::Error;
use std::hint::black_box;

use cpu_time::ProcessTime;
use lastreader_reporter::{Config, Reporter};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
struct Order {
    id: String,
    money: Money,
    items: Vec<Item>,
}

#[derive(Deserialize, Serialize)]
struct Money {
    value: f64,
    currency: String,
}

#[derive(Deserialize, Serialize)]
struct Item {
    sku: String,
    quantity: u32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [brokers, topic, messages, pairs] = &arguments[..] else {
        return Err("usage: bench BROKERS TOPIC MESSAGES PAIRS".into());
    };
    for pair in 0..pairs.parse::<usize>()? {
        let mut seconds = [0.0; 2];
        for reported in [pair % 2 == 0, pair % 2 != 0] {
            let start = ProcessTime::now();
            round(brokers, topic, messages.parse()?, reported)?;
            seconds[usize::from(reported)] = start.elapsed().as_secs_f64() / messages.parse::<f64>()?;
        }
        println!("{} {}", seconds[0], seconds[1]);
    }
    Ok(())
}

fn round(brokers: &str, topic: &str, messages: usize, reported: bool) -> Result<(), Box<dyn Error>> {
    let reporter = reported.then(|| Reporter::start::<Order>(Config::new("bench", topic)));
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .set("group.id", "bench")
        .set("enable.auto.commit", "false")
        .set("fetch.queue.backoff.ms", "1")
        .create()?;
    let mut assignment = TopicPartitionList::new();
    assignment.add_partition_offset(topic, 0, Offset::Offset(0))?;
    consumer.assign(&assignment)?;
    for message in consumer.iter().take(messages) {
        let message = message?;
        if let Some(reporter) = &reporter {
            reporter.saw(&message);
        }
        black_box(serde_json::from_slice::<Order>(message.payload().unwrap_or_default())?);
    }
    Ok(())
}
