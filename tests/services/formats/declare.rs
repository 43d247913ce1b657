use serde_json::{Value, json};

use super::serialized;
use crate::support::{Engine, Kafka, Server, until, variable};

#[test]
fn a_readers_schema_says_what_it_reads_and_requires() {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&orders, serialized("avro", &orders));
    let server = Server::start_with(&kafka, Engine::Sqlite, &format!("registry = '{}'", variable("TEST_REGISTRY")));
    let (id, group) = (format!("{orders} --field id --step stop-writing"), kafka.name("billing"));
    server.ok(&format!("deprecate {orders} --field id --quiet 1s"));
    let declare = |name: &str, text: &str, flags: &str| {
        server.write(name, text);
        server.run(&format!("declare {group} {orders} --schema {name} {flags}"))
    };
    let avro = |field: Value| json!({"type": "record", "name": "Order", "fields": [field]}).to_string();

    // The writer's `id` has no default, so a list of fields cannot tell whether the reader's schema needs it.
    server.ok(&format!("declare {group} {orders} --reads amount"));
    server.expect(&id, "unknown: group-unknown");

    let proto = "syntax = 'proto3'; message Note { string text = 1; } message Order { int64 id = 1; }";
    let cases = [
        ("a.avsc", avro(json!({"name": "amount", "type": "double"})), "", "clear"),
        ("a.avsc", avro(json!({"name": "id", "type": "long", "default": 0})), "--fallbacks id", "fallback"),
        ("a.avsc", avro(json!({"name": "id", "type": "long"})), "--fallbacks id", "reading"),
        ("a.avsc", avro(json!({"name": "key", "aliases": ["id"], "type": "long"})), "", "reading"),
        ("a.avsc", avro(json!({"name": "key", "aliases": ["id"], "type": "long"})), "--fallbacks id", "reading"),
        ("a.proto", proto.to_owned(), "", "reading"),
        ("a.proto", proto.to_owned(), "--message Note", "clear"),
        (
            "a.json",
            json!({"type": ["object", "null"], "properties": {"Id": {"type": "integer"}}}).to_string(),
            "",
            "reading",
        ),
    ];
    for (name, text, flags, state) in cases {
        declare(name, &text, flags).succeeds();
        assert_eq!(server.check(&id)["groups"][0]["state"], state, "{text} {flags}");
    }

    declare("a.json", r#"{"properties": {"amount": {}}, "additionalProperties": false}"#, "").succeeds();
    let status = server.run(&format!("status {group} --json")).stdout.replace([' ', '\n'], "");
    assert!(status.contains(r#""strict":true"#), "{status}");

    declare("a.avsc", "{", "").fails_with("cannot declare with a.avsc: the schema is not valid JSON");
    declare("a.proto", proto, "--message Nope").fails_with("it has: Note, Order");
    declare("a.proto", proto, "--reads id").fails_with("cannot be used with");
}

#[test]
fn a_protobuf_field_is_known_by_its_number() {
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&orders, serialized("renamed", &orders));
    kafka.commit("billing", &orders, &[(0, 1)]);
    let server = Server::start_with(&kafka, Engine::Sqlite, &format!("registry = '{}'", variable("TEST_REGISTRY")));
    let declare = |fields: &str| {
        server.write("a.proto", &format!("syntax = 'proto3'; package billing; message Order {{ {fields} }}"));
        server.ok(&format!("declare {} {orders} --schema a.proto", kafka.name("billing")));
    };
    let fax = format!("{orders} --field fax");
    declare("string telefax = 2;");
    server.ok(&format!("deprecate {fax} --quiet 1h --no-replay"));
    server.expect(&format!("{fax} --step stop-writing"), "blocked: group-reads");
    declare("string key = 1;");
    assert_eq!(server.check(&fax)["groups"][0]["state"], "clear");

    // The last message has it only as `old_fax`, and so is still ahead of a group that has read the first.
    until("the renamed field to count", || Server::brief(&server.check(&fax)), |brief| brief.contains("group-behind"));
}
