use serde_json::{Value, json};

use super::stand_in::StandIn;
use super::{serialized, tallied};
use crate::support::{Engine, Kafka, Server, until, variable};

fn view(server: &Server, topic: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let look = || serde_json::from_str(&server.run(&format!("topics {topic} --json")).stdout).unwrap_or_default();
    until("the topic's view", look, holds)
}

#[test]
fn messages_wait_while_the_registry_is_down_and_are_then_all_read() {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 1, &[]);
    let [old, both, new] = serialized("avro", &orders).try_into().ok().unwrap();
    let registry = StandIn::start(|_| None);
    let settings =
        format!("registry = '{}'\nregistry_auth = {{ username = 'ann', password = 'hunter2' }}", registry.url);
    let server = Server::start_with(&kafka, Engine::Sqlite, &settings);
    kafka.produce(&orders, [both.clone(), new]);
    let seen = view(&server, &orders, |view| view["census"]["messages"] == 2);
    assert_eq!((&seen["deprecated_in_schema"], &seen["formats"]), (&json!(["amount"]), &json!(["Avro"])));

    let amount = format!("{orders} --field amount");
    server.ok(&format!("deprecate {amount} --replacement money --quiet 1s"));
    server.ok(&format!("declare {} {orders} --reads money", kafka.name("billing")));
    server.expect(&amount, "safe");

    // The old message's schema has yet to be fetched.
    registry.answer_with(|_| Some((404, "<html>no route</html>".into())));
    kafka.produce(&orders, [both.clone(), old, both]);
    let stuck = view(&server, &orders, |view| view["problem"].is_string());
    assert!(stuck["problem"].as_str().unwrap().contains("offset 3 waits for its schema"), "{stuck}");
    assert_eq!((&stuck["census"]["messages"], &stuck["faults"]), (&json!(3), &json!({})));
    assert_eq!(stuck["deprecated_in_schema"], json!([]));
    assert_eq!(server.check(&amount)["verdict"], "unknown");

    registry.answer_with(|_| None);
    server.expect(&amount, "waiting: in-log");
    let read = view(&server, &orders, |view| view["problem"].is_null());
    assert_eq!(tallied(&read["variants"], "version"), ["1 1", "2 3", "3 1"]);
    let fetches = registry.requests().iter().filter(|request| request.target.contains("/versions?subject")).count();
    assert_eq!(fetches, 3, "each schema is fetched once");
    assert!(!server.log().contains("hunter2") && !stuck.to_string().contains("hunter2"));
}

#[test]
fn a_topic_is_read_again_once_it_has_a_registry() {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&orders, serialized("avro", &orders));
    let mut server = Server::start(&kafka);
    let [first, unwritten] = ["--version 1", "--field money.fax"].map(|kind| format!("{orders} {kind}"));
    for which in [&first, &unwritten] {
        server.ok(&format!("deprecate {which} --quiet 1s"));
    }
    server.ok(&format!("declare {} {orders} --versions 2,3 --reads id", kafka.name("billing")));
    server.expect(&first, "unknown: never-seen undecodable");

    server.stop("TERM");
    let settings = std::fs::read_to_string(server.folder.path().join("lastreader.toml")).unwrap();
    server.write("lastreader.toml", &format!("registry = '{}'\n{settings}", variable("TEST_REGISTRY")));
    server.resume();
    server.expect(&first, "waiting: in-log");
    server.expect(&unwritten, "unknown: never-seen");
    let read = view(&server, &orders, |view| view["faults"] == json!({}));
    assert_eq!(read["census"]["messages"], 3);
}

#[test]
fn a_changed_schema_file_cannot_hide_a_field_that_the_log_still_holds() {
    let kafka = Kafka::shared();
    let (seats, folder) = (kafka.create_topic("seats", 1, &[]), tempfile::tempdir().unwrap());
    let file = folder.path().join("seat.proto");
    let write =
        |fields: &str| std::fs::write(&file, format!("syntax = 'proto3'; message Seat {{ {fields} }}")).unwrap();
    write("string id = 1; bool taken = 2;");
    kafka.produce(&seats, [b"\x0a\x01a\x10\x01".to_vec()]);
    let mut server =
        Server::start_with(&kafka, Engine::Sqlite, &format!("topics.'*'.schemas = ['{}']", file.display()));
    let taken = format!("{seats} --field taken");
    server.ok(&format!("deprecate {taken} --quiet 1s"));
    server.ok(&format!("declare {} {seats} --reads id", kafka.name("billing")));
    server.expect(&taken, "waiting: in-log");

    server.stop("TERM");
    write("string id = 1; reserved 2;");
    server.resume();
    server.expect(&taken, "unknown: undecodable");
}

#[test]
fn every_kind_of_schema_offers_its_deprecated_fields() {
    let kafka = Kafka::shared();
    let events = kafka.create_topic("events", 1, &[]);
    kafka.produce(
        &events,
        ["avro", "protobuf", "json_schema"].iter().flat_map(|case| serialized(case, &kafka.name(case))),
    );
    let server = Server::start_with(&kafka, Engine::Postgres, &format!("registry = '{}'", variable("TEST_REGISTRY")));
    let seen = view(&server, &events, |view| view["census"]["messages"] == 6);
    assert_eq!(seen["deprecated_in_schema"], json!(["amount", "fax", "gift"]));
    assert!(server.ok(&format!("topics {events}")).stdout.contains("Marked deprecated in a schema"));
}
