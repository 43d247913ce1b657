use std::collections::BTreeSet;

use lastreader::domain::census::Census;
use lastreader::domain::time::Span;
use serde_json::{Value, json};

use crate::log::{ReadLog, times};

fn values(log: &ReadLog) -> Vec<Value> {
    log.holdings().fixtures(&[]).fixtures.into_iter().map(|fixture| fixture.value).collect()
}

/// Each fixture's top-level keys.
fn shapes(log: &ReadLog) -> BTreeSet<String> {
    values(log).iter().map(|value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")).collect()
}

fn set<const N: usize>(shapes: [&str; N]) -> BTreeSet<String> {
    shapes.map(String::from).into()
}

/// Every variant, and every type of every path in it.
fn facts(census: &Census) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for (variant, own) in &census.variants {
        facts.insert(variant.to_string());
        for (path, field) in &own.fields {
            facts.extend(field.types.iter().map(|of| format!("{variant}: {path} {}", of.name())));
        }
    }
    facts
}

#[test]
fn each_stage_of_a_migration_has_a_fixture_until_it_leaves_the_log() {
    let stages = [json!({"amount": 5}), json!({"amount": 5, "money": {"value": 5}}), json!({"money": {"value": 5}})];
    let mut log = ReadLog::of(stages.into_iter().flat_map(|message| times(3, message)));
    assert_eq!(shapes(&log), set(["amount", "amount money", "money"]));
    log.expire_below(3);
    assert_eq!(shapes(&log), set(["amount money", "money"]));
    log.expire_below(6);
    assert_eq!(shapes(&log), set(["money"]));
}

#[test]
fn no_shape_is_invented_between_two_that_never_met() {
    let mut log = ReadLog::of(times(20, json!({"amount": 5})));
    log.write_marker();
    log.write(0, &[], times(20, json!({"money": 5})));
    assert_eq!(shapes(&log), set(["amount", "money"]));

    let two_producers = (0..40).map(|id| if id % 2 == 0 { json!({"amount": 5}) } else { json!({"money": 5}) });
    assert_eq!(shapes(&ReadLog::of(two_producers)), set(["amount", "money"]));
}

#[test]
fn optional_fields_nulls_and_other_types_are_each_shown() {
    let message = |id: i32| match id % 10 {
        3 => json!({"id": id, "note": null, "coupon": "SECRET"}),
        7 => json!({"id": "x", "note": "hello"}),
        _ => json!({"id": id, "note": "hello"}),
    };
    let log = ReadLog::of((0..100).map(message));
    assert_eq!(shapes(&log), set(["coupon id note", "id note"]));
    assert_eq!(facts(&ReadLog::of(values(&log)).census), facts(&log.census));
}

#[test]
fn values_are_made_up_in_the_formats_and_magnitudes_that_were_seen() {
    let log = ReadLog::of([json!({
        "eventType": "Paid", "version": "v2", "at": 1_799_999_999_123_i64, "day": "2027-03-21", "to": "ann@shop.test",
        "price": 49.99, "items": [{"sku": "SECRET"}], "by_user": {"user_90210": true},
    })]);
    let expected = json!({
        "eventType": "Paid", "version": "v2", "at": 1_705_314_600_000_i64, "day": "2024-01-15",
        "to": "someone@example.com", "price": 17.25, "items": [{"sku": "example-sku"}], "by_user": {"10001": true},
    });
    assert_eq!(values(&log), [expected]);
}

#[test]
fn labels_go_back_into_headers_and_envelopes() {
    let mut log = ReadLog::default();
    log.write(0, &[(b"eventType", b"Paid"), (b"schemaVersion", b"3")], [json!({"ok": false})]);
    let headers = serde_json::to_value(&log.holdings().fixtures(&[]).fixtures[0].headers).unwrap();
    assert_eq!(headers, json!({"eventType": "Paid", "schemaVersion": "3"}));

    let row = json!({"before": null, "after": {"id": 1}, "source": {"table": "users"}, "op": "c"});
    let event = json!({"specversion": "1.0", "type": "shop.Paid", "data": {"id": 1}});
    for message in [json!({"schema": {}, "payload": row}), row, event] {
        let log = ReadLog::of([message]);
        let again = ReadLog::of(values(&log)).census;
        assert_eq!((facts(&again), again.envelopes), (facts(&log.census), log.census.envelopes));
    }
}

#[test]
fn fixtures_of_published_payloads_have_every_variant_path_and_type() {
    let Some(folder) = std::env::var_os("TEST_DATA_DIR") else { return eprintln!("skipped: TEST_DATA_DIR is not set") };
    for file in
        std::fs::read_dir(std::path::Path::new(&folder).join("payloads")).unwrap().map(|own| own.unwrap().path())
    {
        let text = std::fs::read_to_string(&file).unwrap();
        let log = ReadLog::of(text.lines().map(|line| serde_json::from_str(line).unwrap()));
        let made = log.holdings().fixtures(&[]);
        println!("{}: {} fixtures; {:?}", file.display(), made.fixtures.len(), made.notes);
        let (real, shown) = (facts(&log.census), facts(&ReadLog::of(values(&log)).census));
        assert_eq!(real.symmetric_difference(&shown).take(10).collect::<Vec<_>>(), [""; 0], "{}", file.display());
    }
}

#[test]
fn the_live_census_keeps_a_field_for_as_long_as_a_monthly_job_may_write_it() {
    let has_fax = |log: &ReadLog| log.holdings().live(Span::days(35)).fields().contains_key(&"fax".parse().unwrap());
    let mut log = ReadLog::of([json!({"id": 1, "fax": "x"})]);
    log.expire_below(1);
    log.pass(Span::days(34));
    log.write(0, &[], [json!({"id": 2})]);
    assert!(has_fax(&log));
    log.pass(Span::days(2));
    assert!(has_fax(&log), "a quiet topic forgets nothing");
    log.write(0, &[], [json!({"id": 3})]);
    assert!(!has_fax(&log));

    let mut log = ReadLog::of([json!({"id": 1, "fax": "x"})]);
    log.pass(Span::days(36));
    log.write(0, &[], [json!({"id": 2})]);
    assert!(!has_fax(&log) && log.holdings().in_log().fields().len() == 2, "it is retained, but no longer written");
}
