//! The running example with a real consumer in each language, and no declarations.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::sync::Once;

use serde_json::{Value, json};

use crate::support::{Engine, Kafka, Message, Server, until};

const LANGUAGES: [&str; 4] = ["go", "java", "python", "rust"];

/// One of the example consumers, which stops as a pod does.
struct Release(Child);

impl Drop for Release {
    fn drop(&mut self) {
        Command::new("sh").args(["-c", "kill \"$0\"", &self.0.id().to_string()]).status().ok();
        self.0.wait().ok();
    }
}

fn script(name: &str) -> Command {
    let mut command = Command::new(format!("{}/reporters/{name}", env!("CARGO_MANIFEST_DIR")));
    command.stdin(Stdio::null()).stdout(Stdio::null());
    command
}

fn deploy(kafka: &Kafka, server: &Server, language: &str, [topic, group, release]: [&str; 3]) -> Release {
    static BUILD: Once = Once::new();
    BUILD.call_once(|| assert!(script("build").status().unwrap().success()));
    let mut command = script("example");
    command.args([language, &kafka.brokers, topic, &kafka.name(group), release]);
    Release(command.env("LASTREADER_SERVER", &server.url).env("LASTREADER_HEARTBEAT", "500ms").spawn().unwrap())
}

/// By group.
fn states_in(check: &Value) -> BTreeMap<String, String> {
    let state =
        |group: &Value| (group["name"].as_str().unwrap().to_owned(), group["state"].as_str().unwrap().to_owned());
    check["groups"].as_array().unwrap().iter().map(state).collect()
}

#[test]
fn spring_kafka_looks_clear_only_where_its_classes_are_all_known() {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 1, &[]);
    let headers = vec![("__TypeId__".to_owned(), b"lastreader.examples.SpringConsumers$Order".to_vec())];
    kafka.produce(&orders, [Message { headers, ..json!({"id": 7, "amount": 1250, "fax": "1"}).into() }]);
    let server = Server::start_with(&kafka, Engine::Sqlite, "stale_after = '1m'\nlongest_idle = '1h'");
    let _running = deploy(&kafka, &server, "java", [&orders, "", "spring"]);
    let set_ups = ["json", "guarded", "named", "headers", "instance", "converter"];
    for (field, states) in [
        ("amount", ["reading", "reading", "reading", "reading", "reading", "unknown"]),
        ("fax", ["clear", "clear", "clear", "unknown", "unknown", "unknown"]),
    ] {
        let which = format!("{orders} --field {field}");
        server.ok(&format!("deprecate {which}"));
        let expected: BTreeMap<_, _> =
            set_ups.map(|name| kafka.name(name)).into_iter().zip(states.map(String::from)).collect();
        until(&format!("{expected:?}"), || states_in(&server.check(&which)), |states| *states == expected);
    }
    let status = || server.run(&format!("status {} --json", kafka.name("converter"))).stdout;
    until("the converter's group to report the whole message", status, |status| status.contains(r#""*""#));
}

#[test]
fn the_verdict_follows_what_running_code_reads() {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 2, &[]);
    let server = Server::start_with(&kafka, Engine::Sqlite, "stale_after = '10s'\nlongest_idle = '5s'");
    let which = format!("{orders} --field amount --step stop-writing");
    server.ok(&format!("deprecate {orders} --field amount --replacement money --quiet 1s"));
    let deploy = |language: &str, release: &str| deploy(&kafka, &server, language, [&orders, language, release]);
    // Orders keep coming while it looks, since a consumer reports only what it has handled.
    let states = || {
        let order = json!({"id": 7, "amount": 1250, "money": {"value": 1250, "currency": "EUR"}});
        kafka.produce(&orders, (0..2).map(|partition| Message { partition, ..order.clone().into() }));
        let check = server.check(&which);
        (states_in(&check), Server::brief(&check))
    };
    let expect = |state_of: &dyn Fn(&str) -> &'static str, verdict: &str| {
        let expected: BTreeMap<_, _> =
            LANGUAGES.map(|language| (kafka.name(language), state_of(language).to_owned())).into();
        until(&format!("{expected:?}, {verdict}"), states, |(states, brief)| *states == expected && brief == verdict);
    };

    let mut running: BTreeMap<_, _> = LANGUAGES.map(|language| (language, deploy(language, "old"))).into();
    expect(&|_| "reading", "blocked: group-reads");
    for migrated in LANGUAGES {
        running.remove(migrated);
        running.insert(migrated, deploy(migrated, "new"));
        let verdict = if migrated == "rust" { "safe" } else { "blocked: group-reads" };
        expect(&|language| if language <= migrated { "clear" } else { "reading" }, verdict);
    }

    running.remove("go");
    running.insert("go", deploy("go", "old"));
    expect(&|language| if language == "go" { "reading" } else { "clear" }, "blocked: group-reads");
    running.remove("go");
    running.insert("go", deploy("go", "new"));
    expect(&|_| "clear", "safe");

    // A release from before the reporter was added cannot hide behind the last report.
    running.remove("rust");
    let _silent = kafka.join("rust", &orders, &[]);
    expect(&|language| if language == "rust" { "unknown" } else { "clear" }, "unknown: group-unknown");
}
