//! Messages that are odd, or past a limit. None may pass for clean.

use serde_json::{Value, json};

use super::shop::{AMOUNT, Shop, both, field_counts};
use crate::support::{Message, until};

/// Letters only, so that no single key looks like an id.
fn word(number: usize) -> String {
    (0..5).map(|place| char::from(b'a' + (number / 26_usize.pow(place) % 26) as u8)).collect()
}

fn object(entries: impl Iterator<Item = (String, String)>) -> String {
    format!("{{{}}}", entries.map(|(key, value)| format!("\"{key}\":{value}")).collect::<Vec<_>>().join(","))
}

fn with_money(rest: &str) -> Message {
    format!(r#"{{"money":5,"rest":{rest}}}"#).into_bytes().into()
}

fn tree(depth: usize) -> String {
    if depth == 0 { "1".to_owned() } else { object((0..40).map(|key| (word(key), tree(depth - 1)))) }
}

#[test]
fn a_message_past_a_limit_is_undecodable_and_one_within_it_is_not() {
    let shop = Shop::open(1, &[("max.message.bytes", "10000000")]);
    let nested = |depth| with_money(&("[".repeat(depth) + &"]".repeat(depth)));
    let padded = |bytes| with_money(&format!("\"{}\"", "x".repeat(bytes)));
    let write = |message| {
        let large = [("message.max.bytes", "200000000"), ("compression.type", "zstd")];
        shop.kafka.produce_with(&large, &shop.orders, [message]);
    };
    [both(), nested(99), padded(5 << 20)].into_iter().for_each(write);
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");
    for (offset, message) in (3..).zip([nested(100), nested(100_000), with_money(&tree(3)), padded(64 << 20)]) {
        write(message);
        let seen = |check: &Value| check["reasons"].to_string().contains(&format!("offset {offset} could not"));
        until("the message to hold the verdict", || shop.check(AMOUNT), seen);
    }
    let faults = json!({"nested too deeply": 2, "too many distinct paths": 1, "larger than 64 MiB": 1});
    assert_eq!(shop.counted(7)["faults"], faults);
    shop.delete_before(0, 7);
    shop.expect(AMOUNT, "safe");
}

#[test]
fn a_million_ids_collapse_and_are_stored_nowhere_while_a_wide_record_keeps_its_fields() {
    let shop = Shop::open(1, &[]);
    shop.write([both()]);
    shop.deprecate_amount("");
    let wide = object((0..500).map(|column| (format!("col{column}"), "1".to_owned())));
    let message = |batch: usize| {
        let ids = object((0..5000).map(|id| (format!("zq{}", word(batch * 5000 + id)), r#"{"net":1}"#.to_owned())));
        with_money(&format!(r#"{{"users":{ids},"row":{wide},"note":"zqsecret"}}"#))
    };
    shop.write((0..200).map(message));
    let counts = field_counts(&shop.counted(201));
    assert_eq!([&counts["rest.users.*.net"], &counts["rest.row.col499"]], [200, 200]);
    assert_eq!(counts.as_object().unwrap().len(), 509);
    shop.expect(AMOUNT, "safe");

    let files: Vec<_> = std::fs::read_dir(&shop.server.folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let holds = |text: &str| {
        files.iter().any(|file| memchr::memmem::find(&std::fs::read(file).unwrap(), text.as_bytes()).is_some())
    };
    assert!(holds("rest.row.col499"), "the search cannot see into the database");
    let ids = [0, 1, 1999, 2000, 4999, 5000, 999_999].map(word);
    assert!(!ids.iter().map(String::as_str).chain(["secret"]).any(|id| holds(&format!("zq{id}"))));
}

#[test]
fn huge_numbers_and_half_characters_are_ordinary_values() {
    let shop = Shop::open(1, &[]);
    let texts = [
        r#"{"id":9007199254740993,"amount":1,"money":1}"#,
        r#"{"id":18446744073709551615}"#,
        r#"{"name":"\ud83d","n":1e999}"#,
    ];
    shop.write(texts.map(|text| text.as_bytes().to_vec()));
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");
    let topic = shop.counted(3);
    let types = |path| &topic["fields"].as_array().unwrap().iter().find(|own| own["path"] == path).unwrap()["types"];
    assert_eq!(json!(["id", "name", "n"].map(types)), json!([["integer"], ["string"], ["number"]]));
}
