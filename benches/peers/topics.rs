//! `scan TOPIC` beside kcat piped into DuckDB.

use lastreader::domain::words::count;

use crate::events::{Events, INPUT_BYTES, fill};
use crate::floors;
use crate::measure::{best, duckdb, heading, peer, race, report, scan};
use crate::support::Broker;

/// Without these, kcat spends most of its time paused. The last two spare it the waits of a new client.
const KCAT_TUNING: &str = "-X queued.min.messages=10000000 -X queued.max.messages.kbytes=2000000 \
    -X fetch.wait.max.ms=10 -X reconnect.backoff.ms=20 -X retry.backoff.ms=5";

pub fn run() {
    heading(&["Input", "`scan TOPIC`", "kcat into DuckDB", "Ratio", "Fetching and parsing alone"]);
    let broker = Broker::start(&["--heap", "1g"]);
    let kafka = broker.kafka();
    let (small, large, others) = (Events::small(), Events::large(), [Events::shuffled(), Events::optional()]);
    let payloads = Events::payloads();
    let codecs = ["none", "snappy", "zstd", "gzip"].map(|codec| (&small, 6, codec));
    let usual = [&small, &large].into_iter().chain(&others).chain(&payloads).map(|events| (events, 6, "lz4"));
    for (events, partitions, codec) in usual.chain(codecs).chain([(&small, 1, "lz4"), (&small, 100, "lz4")]) {
        let topic = fill(&kafka, partitions, codec, events.take(INPUT_BYTES));
        let (name, brokers) = (&topic.name, &kafka.brokers);
        let times = race(
            || scan(&format!("{name} --brokers {brokers}"), topic.messages),
            || {
                peer(
                    &format!("kcat -C -e -q -b {brokers} -t {name} {KCAT_TUNING} | {}", duckdb("/dev/stdin")),
                    topic.messages,
                )
            },
        );
        report(
            &format!("{}, {codec}, {}", events.name, count(partitions, "partition")),
            topic.bytes,
            times,
            Some(best(|| floors::fetch(brokers, name, floors::parse))),
        );
    }
}
