//! The running example: `amount` becomes `money`, on a topic with four consumer groups.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Engine, Kafka, Message, Server, until};

fn states(check: &Value) -> Vec<String> {
    let describe = |group: &Value| {
        format!("{} {}", group["name"].as_str().unwrap().rsplit('.').next().unwrap(), group["state"].as_str().unwrap())
    };
    check["groups"].as_array().unwrap().iter().map(describe).collect()
}

fn plays_from_blocked_to_safe(engine: Engine) {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 2, &[("retention.ms", "604800000")]);
    let written = Utc::now() - TimeDelta::days(2);
    let old = |id: i32| Message {
        partition: id % 2,
        timestamp: Some(written.timestamp_millis()),
        ..json!({"id": id, "version": 1, "amount": 1250}).into()
    };
    let both = |id: i32| Message {
        partition: id % 2,
        ..json!({"id": id, "version": 2, "amount": 1250, "money": {"value": 1250, "currency": "EUR"}}).into()
    };
    kafka.produce(&orders, (0..20).map(old));
    let _members = ["reporting", "sms", "warehouse", "accounting"].map(|group| kafka.join(group, &orders, &[]));
    let mut server = Server::start_with(&kafka, engine, "");
    let declare = |server: &Server, group: &str, usage: &str| {
        server.ok(&format!("declare {} {orders} {usage}", kafka.name(group)))
    };
    let (remove, stop_writing) =
        (format!("{orders} --field amount"), format!("{orders} --field amount --step stop-writing"));

    server.ok(&format!("deprecate {remove} --replacement money --quiet 1s"));
    declare(&server, "reporting", "--reads id,money --fallbacks amount");
    declare(&server, "warehouse", "--reads id");
    declare(&server, "sms", "--reads id,amount");
    assert_eq!(server.expect(&remove, "blocked: group-reads group-unknown never-seen in-log")["stage"], "expand");

    kafka.produce(&orders, (20..40).map(both));
    let blocked = server.expect(&remove, "blocked: group-reads group-unknown in-log");
    assert_eq!(states(&blocked), ["sms reading", "accounting unknown", "reporting fallback", "warehouse clear"]);
    assert_eq!((&blocked["stage"], &blocked["latest"]), (&json!("migrate"), &Value::Null));
    let status = until(
        "sms to catch up",
        || server.run(&format!("status {} --json", kafka.name("sms"))),
        |status| {
            let topic = &status.json()["topics"][0];
            topic["lag"] == 0 && topic["received_versions"].as_array().unwrap().len() == 2
        },
    );
    let received = json!(["amount", "id", "money", "money.currency", "money.value", "version"]);
    assert_eq!((status.code, &status.json()["topics"][0]["received_fields"]), (1, &received));

    declare(&server, "sms", "--reads id,money.value --fallbacks amount");
    server.expect(&remove, "unknown: group-unknown in-log");
    server.expect(&stop_writing, "unknown: group-unknown");
    server.ok(&format!("status {}", kafka.name("sms")));

    declare(&server, "accounting", "--reads money");
    server.expect(&stop_writing, "safe");
    let waiting = server.expect(&remove, "waiting: in-log");
    let days_after_writing = |key: &str| {
        (waiting[key].as_str().unwrap().parse::<DateTime<Utc>>().unwrap() - written + TimeDelta::seconds(1)).num_days()
    };
    assert_eq!((days_after_writing("earliest"), days_after_writing("latest")), (7, 14));

    assert_eq!(server.stop("TERM"), Some(0));
    server.resume();
    server.expect(&remove, "waiting: in-log");
    assert_eq!(server.ok(&format!("topics {orders} --json")).json()["census"]["messages"], 40);

    // Past its retention, the old message still shares a segment with newer ones, so it stays.
    kafka.configure(&orders, &[("retention.ms", "86400000")]);
    let overdue =
        until("the new retention", || server.check(&remove), |check| check["earliest"] != waiting["earliest"]);
    assert_eq!((&overdue["verdict"], kafka.bounds(&orders, 0).0), (&json!("waiting"), 0));

    kafka.configure(&orders, &[("retention.ms", "1000")]);
    server.expect(&remove, "safe");
    assert!(
        [0, 1].iter().all(|partition| kafka.bounds(&orders, *partition).0 >= 10),
        "safe while an old message was retained"
    );
}

#[test]
fn on_sqlite() {
    plays_from_blocked_to_safe(Engine::Sqlite);
}

#[test]
fn on_postgres() {
    plays_from_blocked_to_safe(Engine::Postgres);
}
