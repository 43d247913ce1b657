//! `scan`, on files and topics.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Kafka, Message, Output, lastreader, outside_data};

fn scan_file(file: &Path) -> Output {
    Output::of(lastreader("scan --json --file").arg(file))
}

fn scan_bytes(bytes: &[u8]) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    scan_file(file.path())
}

fn counts(scan: &Value) -> BTreeMap<String, u64> {
    scan["fields"]
        .as_array()
        .unwrap()
        .iter()
        .map(|field| (field["path"].as_str().unwrap().to_owned(), field["count"].as_u64().unwrap()))
        .collect()
}

/// Shares nothing with the walker: a tree of values, and paths as strings.
fn paths_in(value: &Value, at: &str, paths: &mut BTreeSet<String>) {
    let dot = if at.is_empty() { "" } else { "." };
    let keys = value.as_object().into_iter().flatten().map(|(key, inner)| (format!("{at}{dot}{key}"), inner));
    for (path, inner) in keys.chain(value.as_array().into_iter().flatten().map(|inner| (format!("{at}[]"), inner))) {
        paths_in(inner, &path, paths);
        paths.insert(path);
    }
}

#[test]
fn a_file_agrees_with_an_independent_count() {
    let Some(data) = outside_data() else { return };
    for name in ["github-issues", "github-pull-request", "github-release", "stripe-2022", "stripe-2024"] {
        let file = data.join(format!("payloads/{name}.jsonl"));
        let text = std::fs::read_to_string(&file).unwrap();
        let mut expected = BTreeMap::new();
        for line in text.lines() {
            let mut paths = BTreeSet::new();
            paths_in(&serde_json::from_str(line).unwrap(), "", &mut paths);
            paths.into_iter().for_each(|path| *expected.entry(path).or_default() += 1);
        }
        let scan = scan_file(&file).succeeds().json();
        assert_eq!((&scan["messages"], &scan["undecodable"]), (&json!(text.lines().count()), &json!(0)), "{name}");
        let found = counts(&scan);
        let differing: Vec<_> =
            found.keys().chain(expected.keys()).filter(|path| found.get(*path) != expected.get(*path)).collect();
        assert!(differing.is_empty(), "{name}: {differing:?}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "{\"id\":1,\"näme\":\"x\"}\n{\"id\":2}\n";
    let expected = scan_bytes(clean.as_bytes()).json();
    assert_eq!(counts(&expected), [("id".to_owned(), 2), ("näme".to_owned(), 1)].into());
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \n\n"),
        format!("\u{feff}{}", clean.trim()),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(scan_bytes(&bytes).json(), expected);
    }
    scan_bytes(b"[\n  {\"id\": 1}\n]\n").fails_with("one message a line");
}

#[test]
fn lines_survive_being_cut_into_blocks() {
    let text: String = (0..3000)
        .map(|index| format!("{}\n", json!({"pad": "x".repeat(if index == 7 { 700_000 } else { index % 900 })})))
        .collect();
    let scan = scan_bytes(text.as_bytes()).json();
    assert_eq!((&scan["messages"], counts(&scan)["pad"]), (&json!(3000), 3000));
}

#[test]
fn a_topic_is_read_whole_or_by_sample() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("events", 3, &[]);
    let events =
        (0..30_000).map(|id| Message { partition: id % 2, ..json!({"id": id, "version": 1 + id / 20_000}).into() });
    kafka.produce(&topic, events.chain([Message::default(), b"not JSON".to_vec().into()]));
    let scan = |flags: &str| {
        Output::of(&mut lastreader(&format!("scan {topic} --brokers {} {flags}", kafka.brokers))).succeeds()
    };

    let whole = scan("--json").json();
    assert_eq!([&whole["messages"], &whole["tombstones"], &whole["undecodable"]], [30_002, 1, 1]);
    assert_eq!(whole["versions"], json!([{"version": "1", "count": 20_000}, {"version": "2", "count": 10_000}]));
    assert_eq!(whole["fields"][0], json!({"path": "id", "count": 30_000, "types": ["integer"]}));

    let sample = scan("--json --sample 320").json();
    assert!((300..=340).contains(&sample["messages"].as_u64().unwrap()), "{sample}");
    assert_eq!((sample["versions"].as_array().unwrap().len(), &sample["sampled_from"]), (2, &json!(30_002)));
    assert!(scan("").stdout.lines().last().unwrap().starts_with("Next: "));
}
