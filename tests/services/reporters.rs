//! The running example with a real consumer in each language, and no declarations.

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};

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

#[test]
fn the_verdict_follows_what_running_code_reads() {
    assert!(script("build").status().unwrap().success());
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 2, &[]);
    let server = Server::start_with(&kafka, Engine::Sqlite, "stale_after = '10s'\nlongest_idle = '5s'");
    let which = format!("{orders} --field amount --step stop-writing");
    server.ok(&format!("deprecate {orders} --field amount --replacement money --quiet 1s"));
    let deploy = |language: &str, release: &str| {
        let mut command = script("example");
        command.args([language, &kafka.brokers, &orders, &kafka.name(language), release]);
        Release(command.env("LASTREADER_SERVER", &server.url).env("LASTREADER_HEARTBEAT", "500ms").spawn().unwrap())
    };
    // Orders keep coming while it looks, since a consumer reports only what it has handled.
    let states = || {
        let order = json!({"id": 7, "amount": 1250, "money": {"value": 1250, "currency": "EUR"}});
        kafka.produce(&orders, (0..2).map(|partition| Message { partition, ..order.clone().into() }));
        let check = server.check(&which);
        let state =
            |group: &Value| (group["name"].as_str().unwrap().to_owned(), group["state"].as_str().unwrap().to_owned());
        (check["groups"].as_array().unwrap().iter().map(state).collect::<BTreeMap<_, _>>(), Server::brief(&check))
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
