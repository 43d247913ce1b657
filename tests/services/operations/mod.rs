//! Running the service: several instances, monitoring, faults of the database, pruning and backups.

mod instances;
mod monitoring;

use serde_json::{Value, json};

use crate::support::{Message, Server};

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

fn messages_counted(server: &Server, topic: &str) -> Value {
    let output = server.run(&format!("topics {topic} --json"));
    if output.code == 0 { output.json()["census"]["messages"].clone() } else { Value::Null }
}
