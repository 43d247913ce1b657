//! The gate, fixtures and dry runs, as a producer's and a consumer's CI use them.

use serde_json::{Value, json};

use crate::support::{Engine, Kafka, Output, Server, lastreader, until, variable};

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

fn write_schemas(server: &Server, old: &Value, new: &Value) {
    server.write("old.json", &old.to_string());
    server.write("new.json", &new.to_string());
}

/// `diff --json`, whose exit code must agree with it.
#[track_caller]
fn diff(server: &Server, arguments: &str) -> Value {
    let output = server.run(&format!("diff {arguments} --json"));
    assert_eq!(output.code, i32::from(output.json()["passes"] != true), "{output:?}");
    output.json()
}

#[track_caller]
fn await_pass(server: &Server, arguments: &str) {
    until("the gate to pass", || diff(server, arguments), |report| report["passes"] == true);
}

fn await_read(server: &Server, topic: &str, messages: u64) {
    let look = || server.run(&format!("topics {topic} --json"));
    until("the topic to be read", look, |topic| topic.code == 0 && topic.json()["census"]["messages"] == messages);
}

/// The rulings on the first change, which must fail.
#[track_caller]
fn refusals(server: &Server, arguments: &str) -> Value {
    let mut report = diff(server, arguments);
    assert_eq!(report["passes"], false, "{report}");
    report["changes"][0]["gate"].take()
}

#[test]
fn a_removal_passes_only_once_its_deprecation_is_safe_for_the_step() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"id": 1, "customer": {"fax": "1", "name": "a"}})]);
    let (sms, audit) = (kafka.commit("sms", &topic, &[(0, 1)]), kafka.commit("audit", &topic, &[(0, 1)]));
    let mut server = Server::start(&kafka);
    await_read(&server, &topic, 1);
    server.ok(&format!("declare {sms} {topic} --reads customer.fax"));
    let order = |customer: Value| object(json!({"id": {}, "customer": object(customer, &[])}), &[]);
    write_schemas(&server, &order(json!({"fax": {}, "name": {}})), &order(json!({"name": {}})));
    let gate = format!("old.json new.json --topic {topic}");

    let ruling = until("both groups", || refusals(&server, &gate)[0].take(), |own| own["unknown_to"] == json!([audit]));
    assert_eq!(ruling["read_by"], json!([sms]));
    assert_eq!(ruling["command"], format!("lastreader deprecate {topic} --field customer.fax"));

    server.ok(&format!("deprecate {topic} --field customer --quiet 0"));
    assert_eq!(refusals(&server, &gate)[0]["verdict"], "blocked");
    server.ok(&format!("declare {sms} {topic} --reads id"));
    server.ok(&format!("declare {audit} {topic} --reads id"));
    await_pass(&server, &gate);
    assert_ne!(refusals(&server, &format!("{gate} --step remove"))[0]["verdict"], "safe");

    server.ok(&format!("deprecate {topic} --field customer.fax --not-before 2099-01-01 --quiet 0"));
    assert_ne!(refusals(&server, &gate)[0]["verdict"], "safe", "its own deprecation outranks the one above it");
    write_schemas(&server, &order(json!({"fax": {}, "name": {}})), &object(json!({"id": {}}), &[]));
    let command = format!("lastreader check {topic} --field customer.fax --step stop-writing");
    assert_eq!(refusals(&server, &gate)[0]["command"], command, "it also holds back the object around it");

    server.run("diff old.json new.json --topic nowhere").fails_with("`nowhere` is not known");
    server.stop("TERM");
    server.run(&format!("diff old.json old.json --topic {topic}")).fails_with("cannot reach lastreader");
}

#[test]
fn event_types_renames_and_required_fields_each_need_their_own_deprecation() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("events", 1, &[]);
    let event = |name: &str| json!({"eventType": name, "fax": "1", "order_id": "a", "orderId": "a"});
    kafka.produce(&topic, [json!({"eventType": "Paid"}), event("Paid"), event("Sent")]);
    let server = Server::start(&kafka);
    await_read(&server, &topic, 3);
    server.ok(&format!("declare {} {topic} --reads eventType --events Paid", kafka.name("sms")));
    let gate = format!("old.json new.json --topic {topic}");
    let of =
        |name: &str, field: &str, required: &[&str]| object(json!({"eventType": {"const": name}, field: {}}), required);
    let bare = |name: &str| of(name, "note", &[]);
    let without = |name: &str| object(json!({"eventType": {"const": name}}), &[]);

    server.ok(&format!("deprecate {topic} --field fax --in-event Paid --quiet 0"));
    write_schemas(&server, &of("Paid", "fax", &[]), &without("Paid"));
    await_pass(&server, &gate);
    write_schemas(&server, &of("Sent", "fax", &[]), &without("Sent"));
    assert_eq!(
        refusals(&server, &gate)[0]["command"],
        format!("lastreader deprecate {topic} --field fax --in-event Sent")
    );
    write_schemas(&server, &object(json!({"id": {}, "fax": {}}), &[]), &object(json!({"id": {}}), &[]));
    assert_eq!(refusals(&server, &gate)[0]["verdict"], Value::Null, "a schema for both types needs both cleared");

    write_schemas(&server, &json!({"oneOf": [bare("Paid"), bare("Sent")]}), &json!({"oneOf": [bare("Paid")]}));
    assert_eq!(refusals(&server, &gate)[0]["command"], format!("lastreader deprecate {topic} --event Sent"));
    server.ok(&format!("deprecate {topic} --event Sent --quiet 0"));
    await_pass(&server, &gate);

    server.ok(&format!("deprecate {topic} --field order_id --quiet 0"));
    write_schemas(&server, &of("Paid", "order_id", &[]), &of("Paid", "orderId", &[]));
    await_pass(&server, &gate);
    write_schemas(&server, &of("Paid", "order_id", &["order_id"]), &of("Paid", "orderId", &["orderId"]));
    let command = format!("lastreader deprecate {topic} --require orderId --in-event Paid");
    assert_eq!(refusals(&server, &gate)[1]["command"], command);
    server.ok(&format!("deprecate {topic} --require orderId --in-event Paid --quiet 0"));
    until("the old message", || refusals(&server, &gate)[1].to_string(), |own| own.contains("offset 0"));
    kafka.delete_before(&topic, 0, 1);
    await_pass(&server, &gate);
}

#[test]
fn a_closed_shared_schema_must_keep_a_field_that_the_log_still_carries() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"amount": 1, "money": 1})]);
    let server = Server::start(&kafka);
    server.ok(&format!("declare {} {topic} --reads money", kafka.name("sms")));
    server.ok(&format!("deprecate {topic} --field amount --replacement money --quiet 0"));
    let gate = format!("old.json new.json --topic {topic} --step remove");
    let (old, mut new) = (object(json!({"amount": {}, "money": {}}), &[]), object(json!({"money": {}}), &[]));
    write_schemas(&server, &old, &new);
    await_pass(&server, &gate);
    new["additionalProperties"] = json!(false);
    write_schemas(&server, &old, &new);
    let look = || diff(&server, &gate).to_string();
    until("the refusal", look, |report| report.contains("The new schema refuses messages with `amount`"));
}

#[test]
fn the_live_topic_shows_removals_and_conflicts_that_no_schema_does() {
    let kafka = Kafka::shared();
    let (clean, topic) = (kafka.create_topic("a", 1, &[]), kafka.create_topic("b", 1, &[]));
    kafka.produce(&clean, [json!({"id": "a"})]);
    kafka.produce(&topic, [json!({"id": "a", "tip": "none", "beta": 1})]);
    let server = Server::start_with(&kafka, Engine::Sqlite, &format!("[topics.'{topic}']\ndrafts = ['beta']"));
    [&clean, &topic].into_iter().for_each(|topic| await_read(&server, topic, 1));
    let id = json!({"type": "string"});
    write_schemas(&server, &object(json!({"id": id}), &[]), &object(json!({"id": id, "tip": {"type": "number"}}), &[]));
    await_pass(&server, &format!("old.json new.json --topic {clean}"));
    let conflict = diff(&server, &format!("old.json new.json --topic {topic}"))["changes"][0].take();
    assert_eq!((&conflict["kind"], &conflict["path"]), (&json!("conflict"), &json!("tip")));

    let live = format!("topic:live old.json --topic {topic}");
    let look = || server.run(&format!("diff {live} --json"));
    let changes = until("a fresh census", look, |output| output.code < 2).json()["changes"].take();
    let breaking = |at: usize| (changes[at]["path"].as_str().unwrap(), changes[at]["breaking"] == true);
    assert_eq!([breaking(0), breaking(1)], [("tip", true), ("beta", false)]);
    kafka.produce(&topic, [json!({"id": "b"})]);
    kafka.delete_before(&topic, 0, 1);
    until("`tip` to be forgotten", look, |output| output.code == 0);

    let (group, warning) = (kafka.name("sms"), "Warning: It reads `beta.x`. Draft fields may change");
    assert!(server.ok(&format!("declare {group} {topic} --reads id,beta.x")).stdout.contains(warning));
    assert!(server.ok(&format!("status {group}")).stdout.contains(warning));
    assert!(!server.ok(&format!("declare {group} {clean} --reads id,beta.x")).stdout.contains("Warning"));
}

#[test]
fn the_latest_registered_schema_can_be_old() {
    let (registry, subject) = (variable("TEST_REGISTRY"), crate::support::unique("orders"));
    let record = |fields: Value| json!({"type": "record", "name": "Order", "fields": fields}).to_string();
    let (id, fax) = (json!({"name": "id", "type": "long"}), json!({"name": "fax", "type": "string", "default": ""}));
    for fields in [json!([id]), json!([id, fax])] {
        let request = reqwest::blocking::Client::new().post(format!("{registry}/subjects/{subject}/versions"));
        request.json(&json!({"schema": record(fields)})).send().unwrap().error_for_status().unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("new.avsc"), record(json!([id]))).unwrap();
    let run = |subject: &str| {
        let arguments = format!("diff registry:latest new.avsc --registry {registry} --subject {subject} --json");
        Output::of(lastreader(&arguments).current_dir(&folder))
    };
    let output = run(&subject);
    assert_eq!((output.code, &output.json()["changes"][0]["path"]), (1, &json!("fax")));
    run(&format!("{subject}-typo")).fails_with("has no subject");
}

#[test]
fn a_consumer_tests_a_release_against_what_is_retained() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let old = json!({"version": 1, "amount": 1250, "card": "SECRET"});
    kafka.produce(&topic, [old, json!({"version": 2, "amount": 1250, "money": {"value": 1250}})]);
    let (server, group) = (Server::start(&kafka), kafka.name("sms"));
    await_read(&server, &topic, 2);
    let expect = |usage: &str, readable: &str| {
        let look = || server.run(&format!("declare {group} {topic} {usage} --dry-run --json"));
        let output = until(readable, look, |output| output.json()["readable"] == readable);
        assert_eq!(output.code, i32::from(readable != "yes"));
        output.stdout
    };
    let new = "{\"amount\":1705,\"money\":{\"value\":1705},\"version\":2}\n";
    let printed = server.ok(&format!("fixtures {topic}")).stdout;
    assert_eq!(printed, format!("{{\"amount\":1705,\"card\":\"example-card\",\"version\":1}}\n{new}"));
    server.ok(&format!("fixtures {topic} --out made"));
    assert!(server.folder.path().join("made/002-v2-every-field.json").exists());
    server.run(&format!("fixtures {topic} --out made")).fails_with("not empty");

    expect("--versions 2", "no");
    expect("--requires money.value", "no");
    server.write("reader.json", &object(json!({"amount": {"type": "string"}}), &[]).to_string());
    assert!(expect("--schema reader.json", "no").contains("does not allow integer at `amount`"));
    server.ok(&format!("deprecate {topic} --field amount --replacement money"));
    assert!(expect("--reads money --requires ''", "no").contains("partition 0, offset 0"));
    expect("--reads money --fallbacks amount --versions 1,2", "yes");
    server.ok(&format!("deprecate {topic} --version 1"));
    let look = || expect("--versions 2", "no");
    until("the old version's offset", look, |found| found.contains("of version 1 is still in the log, at partition 0"));
    kafka.delete_before(&topic, 0, 1);
    expect("--reads money --versions 2", "yes");
    assert_eq!(server.ok(&format!("fixtures {topic}")).stdout, new);
    server.run(&format!("status {group}")).fails_with("is not known");
}

#[test]
fn a_conflict_is_found_inside_an_envelope() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"specversion": "1.0", "type": "Paid", "data": {"sum": 1, "tip": "none"}})]);
    let server = Server::start(&kafka);
    await_read(&server, &topic, 1);
    let event = |data: Value| object(json!({"specversion": {}, "type": {}, "data": object(data, &[])}), &[]);
    write_schemas(&server, &event(json!({"sum": {}})), &event(json!({"sum": {}, "tip": {"type": "number"}})));
    let conflict = diff(&server, &format!("old.json new.json --topic {topic}"))["changes"][0].take();
    assert_eq!((&conflict["kind"], &conflict["path"]), (&json!("conflict"), &json!("tip")));
}

#[test]
fn a_version_that_leaves_a_union_or_an_enum_is_cleared_by_its_deprecation() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"version": 1, "amount": 1}), json!({"version": 2, "money": 1})]);
    let server = Server::start(&kafka);
    await_read(&server, &topic, 2);
    server.ok(&format!("declare {} {topic} --reads money --versions 1,2", kafka.name("sms")));
    let of = |version: i32, field: &str| object(json!({"version": {"const": version}, field: {}}), &[]);
    write_schemas(&server, &json!({"oneOf": [of(1, "amount"), of(2, "money")]}), &json!({"oneOf": [of(2, "money")]}));
    let gate = format!("old.json new.json --topic {topic}");
    assert_eq!(refusals(&server, &gate)[0]["command"], format!("lastreader deprecate {topic} --version 1"));
    server.ok(&format!("deprecate {topic} --version 1 --quiet 0"));
    await_pass(&server, &gate);

    let change = |key: &str, old: Value, new: Value| {
        write_schemas(&server, &object(json!({key: old}), &[]), &object(json!({key: new}), &[]));
    };
    change("version", json!({"enum": [1, 2]}), json!({"enum": [2]}));
    await_pass(&server, &gate);
    change("priority", json!({"enum": [1, 2]}), json!({"enum": [2]}));
    assert_eq!(refusals(&server, &gate), json!([]), "only the version field's values are versions");
    change("version", json!({"const": 1}), json!({"const": 2}));
    let command = format!("lastreader deprecate {topic} --version 1 --replacement 2");
    assert_eq!(refusals(&server, &gate)[0]["command"], command);
    server.ok(&format!("deprecate {topic} --version 1 --replacement 2 --quiet 0"));
    await_pass(&server, &gate);
    change("version", json!({"const": 1}), json!({"const": 3}));
    assert_eq!(refusals(&server, &gate)[0]["verdict"], Value::Null, "no reader is known to handle version 3");
}

#[test]
fn a_deprecation_does_not_vouch_for_its_replacements_neighbours() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let new = json!({"version": 2, "money": {"value": 1, "currency": "EUR"}});
    kafka.produce(&topic, [json!({"version": 1, "amount": 1}), new]);
    let (server, group) = (Server::start(&kafka), kafka.name("sms"));
    await_read(&server, &topic, 2);
    server.ok(&format!("deprecate {topic} --field amount --replacement money.value"));
    let output = server.run(&format!("declare {group} {topic} --reads money.currency --dry-run"));
    assert!(output.code == 1 && output.stdout.contains("It reads `money`"), "{output:?}");
}

#[test]
fn only_a_deprecation_shows_whether_every_element_has_a_key() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"items": [{"sku": "a"}, {}]}), json!({"items": [{"sku": "a"}]})]);
    let (server, group) = (Server::start(&kafka), kafka.name("sms"));
    await_read(&server, &topic, 2);
    let look = || server.run(&format!("declare {group} {topic} --requires items[].sku --dry-run --json")).json();
    let expect = |readable: &str| until(readable, look, |result| result["readable"] == readable);
    let codes = || {
        let run = |flag| server.run(&format!("declare {group} {topic} --requires items[].sku --dry-run {flag}"));
        ["", "--allow-likely"].map(|flag| run(flag).code)
    };
    expect("likely");
    assert_eq!(codes(), [1, 0]);
    server.ok(&format!("deprecate {topic} --require items[].sku"));
    expect("no");
    assert_eq!(codes(), [1, 1]);
    kafka.delete_before(&topic, 0, 1);
    expect("yes");
}
