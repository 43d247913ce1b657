mod agreement;
mod avro;
mod framing;
mod protobuf;
mod renames;
mod shortcuts;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::schema::{Schema, SchemaFormat};
use super::*;
use crate::domain::census::Census;
use crate::domain::label::Sources;
use crate::domain::path::{Path, Segment};
use crate::domain::probe::{Finding, Probe};
use crate::domain::record::{Header, Record};
use crate::domain::subject::Kind;

fn survey(setup: &Setup, headers: &[Header], messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Survey {
    read_all(Decoder::new(setup), headers, messages)
}

fn read_all(mut decoder: Decoder, headers: &[Header], messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Survey {
    let mut tally = decoder.tally();
    for (offset, message) in (0..).zip(messages) {
        decoder.read(&Record { offset, value: Some(message.as_ref()), headers, ..Record::default() }, true, &mut tally);
    }
    let end = tally.messages();
    decoder.finish(tally, 0..end)
}

fn census(messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Census {
    let mut census = Census::default();
    census.absorb(&survey(&Setup::default(), &[], messages).census, true);
    census
}

fn fields(census: &Census) -> Vec<String> {
    census.fields().iter().map(|(path, field)| format!("{path} {} {}", field.seen.count, field.types)).collect()
}

fn probe(kind: Value, replacement: Option<&str>) -> Probe {
    let kind: Kind = serde_json::from_value(kind).unwrap();
    let subject = kind.subject(replacement).unwrap();
    Probe {
        subject,
        in_event: kind.in_event,
        default_is_value: false,
        sources: Sources::usual(),
        unversioned: BTreeSet::new(),
        other_names: BTreeSet::new(),
    }
}

#[track_caller]
fn check(probe: &Probe, cases: &[(Value, &str)]) {
    let setup = Setup { probes: vec![probe.clone()], maps: ["prices".parse().unwrap()].into(), ..Setup::default() };
    for (message, expected) in cases {
        assert_eq!(outcome(&survey(&setup, &[], [message.to_string()]).findings[0]), *expected, "{message}");
    }
}

fn outcome(finding: &Finding) -> &'static str {
    let found = [(finding.undecodable, "undecodable"), (finding.old, "old"), (finding.carries, "carries")];
    found.iter().find(|(hit, _)| hit.is_some()).map_or("clean", |(_, name)| name)
}

/// Avro if it starts like JSON, and otherwise Protobuf.
fn writer_schema(text: &str, version: Option<&str>) -> Arc<WriterSchema> {
    let format = if text.starts_with(['{', '[']) { SchemaFormat::Avro } else { SchemaFormat::Protobuf };
    Arc::new(WriterSchema::new(Schema::parse(format, text, &[]).unwrap(), version.map(str::to_owned)).unwrap())
}

fn files(texts: &[&str]) -> Schemas {
    let files = texts.iter().map(|text| SchemaFile { schema: writer_schema(text, None), id: None }).collect();
    Schemas { files, catalog: None }
}

fn bytes(hexadecimal: &str) -> Vec<u8> {
    hex::decode(hexadecimal.replace(' ', "")).unwrap()
}

fn census_by(schemas: &Schemas, headers: &[Header], messages: &[&str]) -> Census {
    let decoder = Decoder::new(&Setup::default()).with_schemas(schemas.clone());
    read_all(decoder, headers, messages.iter().map(|message| bytes(message))).census
}

#[track_caller]
fn check_by(schema: &str, probe: &Probe, cases: &[(&str, &str)]) {
    let setup = Setup { probes: vec![probe.clone()], ..Setup::default() };
    for (message, expected) in cases {
        let survey = read_all(Decoder::new(&setup).with_schemas(files(&[schema])), &[], [bytes(message)]);
        assert_eq!(outcome(&survey.findings[0]), *expected, "{message}");
    }
}

fn variants(census: &Census) -> Vec<String> {
    census.variants.iter().map(|(variant, census)| format!("{variant}: {}", census.seen.count)).collect()
}

fn faults(census: &Census) -> Vec<(&str, u64)> {
    census.faults.iter().map(|(cause, count)| (cause.as_str(), *count)).collect()
}

#[test]
fn counts_messages_that_have_a_path_null_or_not() {
    let census = census([r#"{"id":1,"items":[{"sku":"a"},{"sku":null}],"a.b":{}}"#, r#"{"items":[],"id":1.5}"#]);
    let expected =
        ["\"a.b\" 1 object", "id 2 integer, number", "items 2 array", "items[] 1 object", "items[].sku 1 string, null"];
    assert_eq!(fields(&census), expected);
}

#[test]
fn a_key_is_not_mistaken_for_one_that_is_spelled_like_its_escape() {
    let census = census([r#"{"a\\u0062":1}"#, r#"{"a\u0062":1}"#, r#"{"ab":1}"#]);
    assert_eq!(fields(&census), [r#""a\\u0062" 1 integer"#, "ab 2 integer"]);
}

#[test]
fn large_integers_stay_integers() {
    let messages =
        ["9007199254740993", "9007199254740992", "18446744073709551615"].map(|id| format!("{{\"id\":{id}}}"));
    assert_eq!(fields(&census(messages)), ["id 3 integer"]);
}

#[test]
fn accepts_what_consumers_accept() {
    let messages = [
        r#"{"name":"\ud83d","n":1e999}"#,
        r#"{"name":"\ude00 \\ud83d","n":NaN}"#,
        "\u{feff}{\"n\\u0061me\":\"\",\"n\":0.5}",
    ];
    assert_eq!(fields(&census(messages)), ["n 3 number", "name 3 string"]);
}

#[test]
fn an_undecodable_message_adds_no_fields_and_reading_goes_on() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let census = census([r#"{"fax":1,"#, "hello", "", r#"{"a":1} {"b":2}"#, r#""{\"fax\":1}""#, &deep, r#"{"id":1}"#]);
    assert_eq!((census.messages, census.undecodable, fields(&census)), (7, 6, vec!["id 1 integer".to_owned()]));
}

#[test]
fn a_field_is_old_while_it_has_a_value_and_its_replacement_has_none() {
    check(
        &probe(json!({"field": "amount"}), Some("money")),
        &[
            (json!({"amount": 1}), "old"),
            (json!({"money": null, "amount": 0}), "old"),
            (json!({"amount": 1, "money": {}}), "carries"),
            (json!({"amount": null}), "carries"),
            (json!({"money": {"amount": 1}}), "clean"),
        ],
    );
    check(&probe(json!({"field": "fax"}), None), &[(json!({"fax": null}), "old"), (json!({"Fax": 1}), "clean")]);
}

#[test]
fn collections_are_tested_per_element() {
    check(
        &probe(json!({"field": "items[].price"}), Some("items[].money")),
        &[
            (json!({"items": [{"price": 1, "money": 1}, {"price": 2}]}), "old"),
            (json!({"items": [{"price": 1}, {"money": 1}]}), "old"),
            (json!({"items": [{"price": 1, "money": 1}, {"money": 1}]}), "carries"),
            (json!({"items": []}), "clean"),
        ],
    );
    check(
        &probe(json!({"require": "prices.*.net"}), None),
        &[(json!({"prices": {"EUR": {"net": 1}, "USD": {"net": null}}}), "old"), (json!({"prices": {}}), "clean")],
    );
}

#[test]
fn a_probe_sees_real_keys_where_the_census_has_a_map() {
    check(
        &probe(json!({"field": "prices.DEM"}), Some("prices.EUR")),
        &[
            (json!({"prices": {"DEM": 1, "USD": 1}}), "old"),
            (json!({"prices": {"DEM": 1, "EUR": 1}}), "carries"),
            (json!({"prices": {"USD": 1}}), "clean"),
        ],
    );
}

#[test]
fn labels_narrow_and_a_message_with_no_type_matches_every_type() {
    check(
        &probe(json!({"field": "fax", "in_event": "A"}), None),
        &[
            (json!({"fax": 1, "eventType": "A"}), "old"),
            (json!({"fax": 1, "eventType": "B"}), "clean"),
            (json!({"fax": 1}), "old"),
        ],
    );
    check(
        &probe(json!({"event": "A"}), None),
        &[(json!({"type": "A"}), "old"), (json!({"type": "A", "event_type": "B"}), "clean")],
    );
    check(
        &probe(json!({"version": 1}), None),
        &[
            (json!({"version": "v1"}), "old"),
            (json!({"version": 1.0}), "old"),
            (json!({"version": 1, "schemaVersion": 2}), "clean"),
        ],
    );
}

#[test]
fn headers_give_labels_whatever_the_other_headers_hold() {
    let headers: [Header; 3] =
        [(b"\xff\xfe", b"x"), (b"__TypeId__", b"com.shop.Order"), (b"Schema-Version", b"\"v2\"")];
    let variants = survey(&Setup::default(), &headers, ["{}"]).census.variants;
    assert_eq!(variants.keys().map(ToString::to_string).collect::<Vec<_>>(), ["com.shop.Order version 2"]);
}

#[test]
fn an_update_counter_is_not_a_version() {
    let counter = census((1..1000).map(|version| json!({"version": version}).to_string()));
    assert_eq!((counter.versions().len(), fields(&counter)), (0, vec!["version 999 integer".to_owned()]));
    let row = json!({"before": null, "after": {"version": 3}, "op": "c", "source": {"table": "t", "version": "3.0"}});
    assert_eq!(census([row.to_string()]).variants.keys().map(ToString::to_string).collect::<Vec<_>>(), ["t"]);
}

#[test]
fn at_most_a_hundred_event_types_are_kept() {
    let census = census((0..5000).map(|index| json!({"eventType": format!("e{index}")}).to_string()));
    assert_eq!((census.events().len(), census.events().values().sum::<u64>()), (101, 5000));
}

#[test]
fn envelopes_are_unwrapped() {
    let change = |before: Value| json!({"before": before, "after": {"amount": 1, "money": 1}, "op": "u", "source": {}});
    let cases = [
        (json!({"specversion": "1.0", "type": "A", "data": {"amount": 1}}), "old"),
        (json!({"specversion": "1.0", "type": "A", "amount": 1, "data": {}}), "clean"),
        (json!({"specversion": "1.0", "type": "A", "data_base64": "AAE="}), "undecodable"),
        (json!({"specversion": "1.0", "type": "A", "data": "{\"amount\":1"}), "undecodable"),
        (json!({"specversion": "1.0", "type": "A", "data_base64": "eyJhbW91bnQiOjF9"}), "old"),
        (json!({"before": null, "after": "{\"amount\":1,\"money\":2}", "op": "c", "source": {}}), "carries"),
        (json!({"after": "{\"amount\":1"}), "clean"),
        (json!({"schema": {"fields": []}, "payload": {"amount": 1}}), "old"),
        (json!({"schema": {}, "payload": {"amount": 1}, "id": 1}), "clean"),
        (change(Value::Null), "carries"),
        (json!({"schema": null, "payload": change(json!({"amount": 1}))}), "old"),
    ];
    check(&probe(json!({"field": "amount"}), Some("money")), &cases);
    let mixed = census(cases.iter().map(|(message, _)| message.to_string()));
    assert_eq!(mixed.fields()[&"amount".parse().unwrap()].seen.count, 6);
}

#[test]
fn a_million_ids_collapse_and_none_is_kept() {
    let name = |index: usize| -> String { index.to_string().bytes().map(|digit| char::from(digit + 49)).collect() };
    let message = |batch: usize| {
        let entries: Vec<_> =
            (0..1000).map(|index| format!("\"{}\":{{\"n\":1}}", name(batch * 1000 + index))).collect();
        format!("{{\"by_user\":{{{}}}}}", entries.join(","))
    };
    assert_eq!(
        fields(&census((0..1000).map(message))),
        ["by_user 1000 object", "by_user.* 1000 object", "by_user.*.n 1000 integer"]
    );
    let numbered = census((0..200).map(|index| json!({"seen": {format!("user-{index}"): true}}).to_string()));
    assert_eq!(fields(&numbered), ["seen 200 object", "seen.* 200 boolean"]);
    assert_eq!(fields(&census([r#"{"to":{"ann@example.com":1,"90210":2}}"#])), ["to 1 object", "to.* 1 integer"]);
}

#[test]
fn a_wide_record_does_not_collapse() {
    let record: BTreeMap<_, _> = (0..900).map(|index| (format!("field_{index:03}"), 1)).collect();
    let sparse = |seed: usize| {
        json!((0..30).map(|step| (format!("attr{}", (seed * 7 + step * 13) % 500), 1)).collect::<BTreeMap<_, _>>())
    };
    assert_eq!(census([json!(record).to_string()]).fields().len(), 900);
    assert_eq!(census((0..500).map(|seed| sparse(seed).to_string())).fields().len(), 500);
}

#[test]
fn a_message_with_too_many_paths_is_undecodable_and_spoils_no_other() {
    let bushy = (0..5).fold(json!(1), |inner, _| ('a'..='j').map(|key| (key.to_string(), inner.clone())).collect());
    let census = census([bushy.to_string(), r#"{"id":1}"#.to_owned()]);
    assert_eq!((census.undecodable, fields(&census)), (1, vec!["id 1 integer".to_owned()]));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        ".{0,5}".prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 30, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[a-c\"é]{0,2}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn paths_of(value: &Value, at: &Path, paths: &mut BTreeSet<Path>) {
    let keys = value.as_object().into_iter().flatten().map(|(key, inner)| (Segment::key(key), inner));
    for (segment, inner) in keys.chain(value.as_array().into_iter().flatten().map(|inner| (Segment::Element, inner))) {
        paths.insert(at.child(segment.clone()));
        paths_of(inner, &at.child(segment), paths);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_a_tree_of_values(values in prop::collection::vec(any_json(), 1..6)) {
        let messages: Vec<Value> = values.into_iter().map(|value| json!({"m": value})).collect();
        let mut expected = BTreeMap::new();
        for message in &messages {
            let mut paths = BTreeSet::new();
            paths_of(message, &Path::root(), &mut paths);
            paths.into_iter().for_each(|path| *expected.entry(path).or_insert(0) += 1);
        }
        let found = census(messages.iter().map(Value::to_string)).fields();
        prop_assert_eq!(found.into_iter().map(|(path, field)| (path, field.seen.count)).collect::<BTreeMap<_, _>>(), expected);
    }

    #[test]
    fn damaged_bytes_decode_exactly_when_they_are_json(value in any_json(), edits in prop::collection::vec((any::<usize>(), "[\\[\\]{}\",:\\\\ 0a-]"), 1..4)) {
        let mut text: Vec<char> = json!([value]).to_string().chars().collect();
        for (place, character) in edits {
            let place = 1 + place % (text.len() - 1);
            text.splice(place..=place, character.chars());
        }
        let text: String = text.into_iter().collect();
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(census([&text]).undecodable, u64::from(!is_json), "{}", text);
    }
}
