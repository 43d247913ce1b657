//! A pass over a large cluster, and what that cluster costs at rest.

use std::fmt::Write;
use std::process::Command;
use std::time::Duration;

use diesel::sql_types::BigInt;
use diesel::{Connection, PgConnection, RunQueryDsl};
use serde_json::json;

use crate::floors;
use crate::measure::{best, cpu_seconds, heading, median, peak_memory, seconds};
use crate::support::{Broker, Engine, Output, Server, until};

pub const TOPICS: usize = 1000;
const REST: Duration = Duration::from_secs(120);
/// Kafka's own intervals, since sweeping 10,000 partitions five times a second would take a core.
const LARGE_BROKER: [&str; 7] = [
    "--heap",
    "2g",
    "log.index.size.max.bytes=4096",
    "log.retention.check.interval.ms=300000",
    "log.cleaner.backoff.ms=15000",
    "offsets.retention.check.interval.ms=600000",
    "broker.session.timeout.ms=60000",
];

fn kadm(broker: &Broker, arguments: &str) -> String {
    let mut command = Command::new("go");
    command.args(["run", "-C", concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/kadm"), ".", &broker.address]);
    Output::of(command.args(arguments.split(' '))).succeeds().stdout
}

/// 1,000 topics of 10 partitions, and 2,000 groups that have each committed on two of them.
pub fn large_cluster() -> Broker {
    let broker = Broker::start(&LARGE_BROKER);
    kadm(&broker, &format!("create {TOPICS}"));
    kadm(&broker, &format!("commit {TOPICS} 0"));
    broker
}

/// A server with the default timing on the first `topics` topics, a tenth of which have a deprecation and declared readers.
pub fn watch(broker: &Broker, engine: Engine, topics: usize, settings: &str) -> Server {
    let names: Vec<_> = (0..topics).map(|index| format!("t-{index}")).collect();
    let only = if topics == TOPICS { vec!["*".to_owned()] } else { names };
    let defaults = "refresh = '30s'\nstale_after = '5m'\nlongest_idle = '35d'";
    let server = Server::start_with(
        &broker.kafka(),
        engine,
        &format!("{defaults}\n{settings}\n[clusters.default]\nonly_topics = {only:?}"),
    );
    let sampled = || {
        server.ok("topics --json").json()["topics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|topic| topic["census"]["messages"] == 30)
            .count()
    };
    until("every topic to be sampled", sampled, |count| *count == topics);
    let mut manifest = String::new();
    for topic in (0..topics).step_by(10) {
        writeln!(manifest, "[[deprecations]]\ntopic = 't-{topic}'\nfield = 'amount'\nreplacement = 'money'").unwrap();
        for (group, reads) in [(2 * topic, "amount"), (2 * topic + 1, "money")] {
            writeln!(manifest, "[[declarations]]\ntopic = 't-{topic}'\ngroup = 'g-{group}'\nreads = ['{reads}']")
                .unwrap();
        }
    }
    server.write("plan.toml", &manifest);
    server.ok("apply plan.toml");
    until(
        "every deprecation to be read",
        || server.ok("deprecations --json").stdout.contains("\"not-read\""),
        |unread| !unread,
    );
    server
}

/// Asking for a deprecation returns only after a whole new pass has been saved and every verdict made again.
fn pass(server: &Server) -> f64 {
    let request = reqwest::blocking::Client::new().post(format!("{}/api/v1/deprecations", server.url));
    seconds(|| {
        drop(request.json(&json!({"topic": "t-0", "field": "amount"})).send().unwrap().error_for_status().unwrap())
    })
}

pub fn run() {
    let broker = large_cluster();
    let tool = seconds(|| {
        drop(Output::of(&mut broker.tool("consumer.group.ConsumerGroupCommand", "--describe --all-groups")).succeeds())
    });
    heading(&["Pass", "lastreader", "`kadm`", "Ratio", "Kafka's tool", "Ratio"]);
    let report = |pass: &str, ours: f64| {
        let peer: f64 = kadm(&broker, "lag").trim().parse().unwrap();
        println!("| {pass} | {ours:.2} s | {peer:.2} s | {:.2} | {tool:.0} s | {:.0} |", peer / ours, tool / ours);
    };
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let server = watch(&broker, engine, TOPICS, "");
        for moves in [false, true] {
            let round = |round: usize| {
                if moves {
                    kadm(&broker, &format!("commit {TOPICS} {}", 1 + round % 3));
                }
                pass(&server)
            };
            let state = if moves { "every offset moved" } else { "nothing moved" };
            report(&format!("{engine:?}, {state}"), median((0..5).map(round).collect()));
        }
    }
    report("librdkafka's requests alone", best(floors::requests(&broker.address)));
    at_rest(&broker);
}

fn at_rest(broker: &Broker) {
    heading(&["At rest", "Of a core", "Peak memory", "Rows written a pass"]);
    let servers = [Engine::Sqlite, Engine::Postgres].map(|engine| (engine, watch(broker, engine, TOPICS, "")));
    let settings: toml::Table =
        std::fs::read_to_string(servers[1].1.folder.path().join("lastreader.toml")).unwrap().parse().unwrap();
    let mut database = PgConnection::establish(settings["database"].as_str().unwrap()).unwrap();
    let mut written = || {
        let sum = "(SELECT sum(n_tup_ins + n_tup_upd + n_tup_del)::bigint FROM pg_stat_user_tables)";
        diesel::select(diesel::dsl::sql::<BigInt>(sum)).get_result::<i64>(&mut database).unwrap()
    };
    // PostgreSQL publishes a connection's counts some seconds late.
    std::thread::sleep(Duration::from_secs(15));
    let (rows, cpu) = (written(), servers.each_ref().map(|(_, server)| cpu_seconds(server.process_id())));
    std::thread::sleep(REST);
    for ((engine, server), cpu) in servers.iter().zip(cpu) {
        let share = (cpu_seconds(server.process_id()) - cpu) / REST.as_secs_f64();
        let rows = if matches!(engine, Engine::Postgres) {
            ((written() - rows) * 30 / REST.as_secs() as i64).to_string()
        } else {
            "-".to_owned()
        };
        println!("| {engine:?} | {:.1}% | {:.0} MB | {rows} |", share * 100.0, peak_memory(server.process_id()));
    }
}
