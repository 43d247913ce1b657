//! `serve` reading in full: its speed, how little it reads for a first verdict, and its memory.

use lastreader::domain::words::count;
use serde_json::{Value, json};

use crate::events::{Events, Filled, INPUT_BYTES, fill};
use crate::measure::{ROUNDS, heading, loopback_bytes, median, peak_memory, race, report, scan};
use crate::support::{Broker, Engine, Kafka, PATIENCE, Server};

/// No message is old for any of these, so each has the whole log read.
const TEN: [&str; 10] = [
    "field = 'amount'\nreplacement = 'money'",
    "field = 'items[].price'\nreplacement = 'items[].quantity'",
    "field = 'customer.fax'\nreplacement = 'customer.email'",
    "field = 'gift'\nreplacement = 'id'",
    "field = 'legacy_id'",
    "field = 'items[].legacy'",
    "version = 1",
    "event = 'OrderPlaced'",
    "require = 'placed_at'",
    "require = 'items[].sku'",
];

/// The usual timing, and no limit on the rate of reading, as `scan` has none.
fn start(kafka: &Kafka, engine: Engine, topic: &Filled) -> Server {
    let settings = format!(
        "refresh = '30s'\nstale_after = '5m'\nread_rate = 'off'\n[clusters.default]\nonly_topics = ['{}']",
        topic.name
    );
    Server::start_with(kafka, engine, &settings)
}

/// Opens deprecations, and returns once none of them has anything left to read.
fn read_for(server: &Server, topic: &Filled, deprecations: &[&str]) {
    let entry = |entry: &&str| format!("[[deprecations]]\ntopic = '{}'\n{entry}\n", topic.name);
    server.write("plan.toml", &deprecations.iter().map(entry).collect::<String>());
    server.ok("apply plan.toml");
    let (client, started) = (reqwest::blocking::Client::new(), std::time::Instant::now());
    while client
        .get(format!("{}/api/v1/deprecations", server.url))
        .send()
        .unwrap()
        .text()
        .unwrap()
        .contains("\"not-read\"")
    {
        assert!(started.elapsed() < PATIENCE, "reading did not finish");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

pub fn in_full() {
    heading(&["Input", "`serve`, 10 deprecations", "`scan TOPIC`", "Ratio"]);
    let broker = Broker::start(&["--heap", "1g"]);
    let kafka = broker.kafka();
    let (small, both) = (Events::small(), [Engine::Sqlite, Engine::Postgres]);
    let inputs = [
        (&small, 6, &both[..]),
        (&Events::large(), 6, &both),
        (&small, 1, &both[..1]),
        (&Events::shuffled(), 6, &both[1..]),
    ];
    for (events, partitions, engines) in inputs {
        let topic = fill(&kafka, partitions, "lz4", events.take(10 * INPUT_BYTES));
        for engine in engines.iter().copied() {
            let servers: Vec<_> = (0..ROUNDS).map(|_| start(&kafka, engine, &topic)).collect();
            let mut fresh = servers.iter();
            let times = race(
                || read_for(fresh.next().unwrap(), &topic, &TEN),
                || scan(&format!("{} --brokers {}", topic.name, kafka.brokers), topic.messages),
            );
            report(
                &format!("{}, {}, {engine:?}", events.name, count(partitions, "partition")),
                topic.bytes,
                times,
                None,
            );
        }
    }
}

pub fn first_verdict() {
    heading(&["Input", "Fetched for the first verdict", "Fetched by `scan`", "Share"]);
    let broker = Broker::start(&["--heap", "1g"]);
    let kafka = broker.kafka();
    let old = json!({"amount": 1}).to_string();
    for (events, partitions) in [(Events::small(), 1), (Events::small(), 6), (Events::large(), 6)] {
        // The worst case: each partition's newest old message is at the very start of its last hundredth.
        let all = events.take(5 * INPUT_BYTES);
        let first_old = all.clone().count() / 100 * 99;
        let is_old = |index| (first_old..first_old + partitions as usize).contains(&index);
        let topic = fill(
            &kafka,
            partitions,
            "lz4",
            all.enumerate().map(|(index, event)| if is_old(index) { old.as_bytes() } else { event }),
        );
        let before = loopback_bytes();
        let server = start(&kafka, Engine::Sqlite, &topic);
        read_for(&server, &topic, &TEN[..1]);
        let ours = loopback_bytes() - before;
        let check = server.check(&format!("{} --field amount", topic.name));
        assert!(check["reasons"].as_array().unwrap().iter().any(|reason: &Value| reason["code"] == "in-log"));
        scan(&format!("{} --brokers {}", topic.name, kafka.brokers), topic.messages);
        let whole = loopback_bytes() - before - ours;
        println!(
            "| {}, {} | {:.1} MB | {:.0} MB | 1/{:.0} |",
            events.name,
            count(partitions, "partition"),
            ours / 1e6,
            whole / 1e6,
            whole / ours
        );
    }
}

pub fn memory() {
    heading(&["Log", "`serve`'s peak memory"]);
    let broker = Broker::start(&["--heap", "1g"]);
    let (kafka, events) = (broker.kafka(), Events::small());
    for bytes in [INPUT_BYTES, 10 * INPUT_BYTES, 1_000_000_000, 10_000_000_000] {
        let topic = fill(&kafka, 6, "lz4", events.take(bytes));
        let peak = |_| {
            let server = start(&kafka, Engine::Sqlite, &topic);
            read_for(&server, &topic, &TEN);
            peak_memory(server.process_id())
        };
        println!("| {} MB | {:.0} MB |", topic.bytes / 1_000_000, median((0..ROUNDS).map(peak).collect()));
    }
}
