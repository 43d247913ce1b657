use serde_json::{Value, json};

use super::stand_in::StandIn;
use super::{message, serialized, serializer_lines, tallied};
use crate::support::{Kafka, Message, Output, lastreader, variable};

fn run(kafka: &Kafka, topic: &str, flags: &str) -> Output {
    Output::of(&mut lastreader(&format!("scan {topic} --brokers {} --json {flags}", kafka.brokers)))
}

/// Scans a new topic with the real registry. `messages` is given the topic's name.
fn scan(messages: impl FnOnce(&str) -> Vec<Message>) -> Value {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("events", 1, &[]);
    kafka.produce(&topic, messages(&topic));
    run(&kafka, &topic, &format!("--registry {}", variable("TEST_REGISTRY"))).succeeds().json()
}

#[test]
fn a_topic_that_moved_from_json_to_avro_with_references() {
    let stray = b"\0stray bytes".to_vec();
    let scan =
        scan(|topic| [vec![json!({"id": 0, "fax": "x"}).into(), stray.into()], serialized("avro", topic)].concat());
    let fields = ["amount 2", "fax 1", "id 4", "money 2", "money.currency 2", "money.value 2"];
    assert_eq!(tallied(&scan["fields"], "path"), fields);
    assert_eq!(tallied(&scan["versions"], "version"), ["1 1", "2 1", "3 1"]);
    assert_eq!(scan["formats"], json!(["Avro", "JSON"]));
    assert_eq!(scan["faults"], json!({"its schema is not in the registry": 1}));
}

#[test]
fn several_record_types_on_one_topic() {
    let scan = scan(|topic| serialized("several_types", topic));
    assert_eq!(tallied(&scan["events"], "event"), ["shop.Made 1", "shop.Paid 1"]);
    assert_eq!(tallied(&scan["versions"], "version"), ["1 2"]);
}

#[track_caller]
fn assert_protobuf_case(scan: &Value) {
    assert_eq!(tallied(&scan["fields"], "path"), ["gift 1", "money 1", "money.value 1", "sku 1"], "{scan}");
    assert_eq!(tallied(&scan["events"], "event"), ["shop.Order 1", "shop.Refund.Line 1"]);
    assert_eq!(tallied(&scan["versions"], "version"), ["1 2"]);
}

#[test]
fn protobuf_with_an_import_and_message_indexes() {
    assert_protobuf_case(&scan(|topic| serialized("protobuf", topic)));
}

#[test]
fn json_schema() {
    let scan = scan(|topic| serialized("json_schema", topic));
    assert_eq!([tallied(&scan["fields"], "path"), tallied(&scan["versions"], "version")], [["id 1"], ["1 1"]]);
}

#[test]
fn guids_in_headers() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("events", 1, &[]);
    let mut lines = serializer_lines("in_headers", "mock://registry", &topic);
    let answers = lines.pop().unwrap();
    let registry = StandIn::start(move |request| {
        Some((200, answers["answers"][request.target.split('?').next().unwrap()].to_string()))
    });
    kafka.produce(&topic, lines.iter().map(message));
    assert_protobuf_case(&run(&kafka, &topic, &format!("--registry {}", registry.url)).succeeds().json());
}

/// The Avro case, with the id of this `kind` in a prefix of `width` bytes, and the last message's in a header.
fn framed_by_apicurio(topic: &str, kind: &str, width: usize) -> Vec<Message> {
    let mut messages = serialized("avro", topic);
    let root = variable("TEST_REGISTRY").replace("ccompat/v6", "registry/v2");
    for (version, message) in (1..).zip(&mut messages) {
        let url = format!("{root}/groups/default/artifacts/{topic}-value/versions/{version}/meta");
        let meta: Value = reqwest::blocking::get(url).unwrap().json().unwrap();
        let (id, body) = (meta[kind].as_u64().unwrap().to_be_bytes(), message.value.take().unwrap().split_off(5));
        message.value = Some(if version == 3 { body } else { [&[0], &id[8 - width..], &body].concat() });
        message.headers.extend((version == 3).then(|| (format!("apicurio.value.{kind}"), id.to_vec())));
    }
    messages
}

#[test]
fn apicurios_ids_in_the_prefix_and_in_a_header() {
    let (kafka, folder) = (Kafka::shared(), tempfile::tempdir().unwrap());
    let file = folder.path().join("lastreader.toml");
    for (kind, width, setting) in [
        ("globalId", 8, ""),
        ("globalId", 4, "apicurio_id = 'globalId'"),
        ("contentId", 8, "apicurio_id = 'contentId'"),
    ] {
        let topic = kafka.create_topic(&format!("{kind}{width}"), 1, &[]);
        kafka.produce(&topic, framed_by_apicurio(&topic, kind, width));
        std::fs::write(&file, format!("registry = '{}'\n[topics.'*']\n{setting}", variable("TEST_REGISTRY"))).unwrap();
        let scan = run(&kafka, &topic, &format!("--config {}", file.display())).succeeds().json();
        assert_eq!(tallied(&scan["versions"], "version"), ["1 1", "2 1", "3 1"], "{scan}");
        assert!(tallied(&scan["fields"], "path").contains(&"money.value 2".to_owned()));
    }
}

#[test]
fn a_registry_that_is_down_gives_no_census() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("events", 1, &[]);
    kafka.produce(&topic, [b"{}".to_vec(), vec![0, 0, 0, 0, 1, 2]]);
    let registry = StandIn::start(|_| Some((401, String::new())));
    let flags = format!("--registry {}", registry.url);
    run(&kafka, &topic, &flags).fails_with("the message at offset 1 waits for its schema");
    let doctor = Output::of(&mut lastreader(&format!("doctor --brokers {} {flags}", kafka.brokers)));
    assert!(doctor.code == 1 && doctor.stdout.contains("answers 401 Unauthorized"), "{doctor:?}");
}

#[test]
fn schema_files_are_sought_beside_the_settings() {
    let (kafka, folder) = (Kafka::shared(), tempfile::tempdir().unwrap());
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "note.avsc",
        r#"{"type":"record","name":"Note","fields":[{"name":"n","type":"long"},{"name":"s","type":"Text"}]}"#,
    );
    write("text.avsc", r#"{"type":"record","name":"Text","fields":[{"name":"body","type":"string"}]}"#);
    write(
        "seats.proto",
        "syntax = 'proto3'; message Row { string id = 1; } message Seat { string id = 1; bool taken = 2; }",
    );
    let topic = kafka.create_topic("events", 1, &[]);
    kafka.produce(&topic, [&b"\x0e\x0ahello"[..], b"\x00\x0ahello", b"\x0a\x01a"].map(<[u8]>::to_vec));
    let with = |schemas: &str| {
        write("lastreader.toml", &format!("[topics.'*']\nschemas = [{schemas}]"));
        run(&kafka, &topic, &format!("--config {}/lastreader.toml", folder.path().display()))
    };
    let scan = with(
        "{ file = 'note.avsc', references = ['text.avsc'] }, { file = 'seats.proto', message = 'Seat', version = 2 }",
    );
    assert_eq!(tallied(&scan.json()["fields"], "path"), ["id 1", "n 2", "s 2", "s.body 2", "taken 1"]);
    assert_eq!(tallied(&scan.json()["versions"], "version"), ["2 1"]);

    with("'note.avsc'").fails_with("the schema note.avsc of topic `*`: not a valid Avro schema: the type Text");
    with("'absent.proto'").fails_with("cannot read");
    with("{ file = 'seats.proto', message = 'Chair' }").fails_with("has no message Chair; it has: Row, Seat");
    with("{ file = 'seats.proto', mesage = 'Seat' }").fails_with("Did you mean `message`?");
    with("{ file = 'seats.proto', id = 'first' }").fails_with("a number or a UUID");
}
