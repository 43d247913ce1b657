//! Running the service: several instances, monitoring, faults of the database, pruning and backups.

mod bench;
mod completions;
mod database;
mod instances;
mod lists;
mod monitoring;
mod pruning;
mod releases;
mod restores;
mod tables;

use serde_json::json;

use crate::support::{Message, Server, until};

fn get(server: &Server, path: &str) -> (u16, String) {
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let response = client.get(format!("{}{path}", server.url)).send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

/// The value of the first series of `name` whose labels hold every one of `labels`.
fn metric(server: &Server, name: &str, labels: &[&str]) -> Option<f64> {
    let (_, text) = get(server, "/metrics");
    let is_wanted = |line: &&str| {
        line.split(['{', ' ']).next() == Some(&format!("lastreader_{name}"))
            && labels.iter().all(|label| line.contains(label))
    };
    text.lines().find(is_wanted).map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
}

/// Orders spread over `partitions`. Every seventh is old: it has `amount` and no `money`.
fn orders(ids: std::ops::Range<i32>, partitions: i32) -> impl Iterator<Item = Message> {
    ids.map(move |id| {
        let order = if id % 7 == 0 { json!({"id": id, "amount": 5}) } else { json!({"id": id, "money": 5}) };
        Message { partition: id % partitions, ..order.into() }
    })
}

/// A command waits only briefly for a poll, which on a busy machine may not yet have shown the topic.
fn deprecate_amount(server: &Server, topic: &str) {
    let deprecate = || server.run(&format!("deprecate {topic} --field amount --replacement money"));
    until("the topic to be known", deprecate, |output| output.code == 0);
}

#[track_caller]
fn await_count(server: &Server, topic: &str, messages: i32) {
    let counted = || {
        let output = server.run(&format!("topics {topic} --json"));
        (output.code == 0).then(|| output.json()["census"]["messages"].clone())
    };
    until("every message to be counted once", counted, |counted| *counted == Some(json!(messages)));
}
