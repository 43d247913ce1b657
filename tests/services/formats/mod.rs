//! Avro, Protobuf and JSON Schema, as Confluent's serializers write them, with a real registry.

mod declare;
mod registry;
mod scan;
mod serve;
mod stand_in;

use std::process::Command;

use serde_json::Value;

use crate::support::{Message, Output, variable};

/// Each line that `serialize.py` prints for `case`.
fn serializer_lines(case: &str, registry: &str, topic: &str) -> Vec<Value> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/formats/serialize.py");
    let output = Output::of(Command::new(variable("TEST_PYTHON")).args([script, case, registry, topic])).succeeds();
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn message(line: &Value) -> Message {
    let bytes = |text: &Value| hex::decode(text.as_str().unwrap()).unwrap();
    let headers = line["headers"].as_object().unwrap().iter().map(|(name, value)| (name.clone(), bytes(value)));
    Message { headers: headers.collect(), ..bytes(&line["value"]).into() }
}

/// Registers the schemas of `case` for `topic`, and returns its messages.
fn serialized(case: &str, topic: &str) -> Vec<Message> {
    serializer_lines(case, &variable("TEST_REGISTRY"), topic).iter().map(message).collect()
}

/// `name count`, for each entry of a scan's or a topic's list.
fn tallied(list: &Value, name: &str) -> Vec<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| format!("{} {}", entry[name].as_str().unwrap(), entry["count"]))
        .collect()
}
