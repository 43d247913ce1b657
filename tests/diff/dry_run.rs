use std::collections::BTreeMap;

use lastreader::domain::holdings::readable::Readable::{self, Likely, No, Unknown, Yes};
use lastreader::domain::holdings::readable::{Finding, Trial};
use lastreader::domain::usage::Needs;
use serde_json::{Value, json};

use crate::log::{ReadLog, times};

fn findings(log: &ReadLog, needs: Value, current: &[&Needs], accepts: Value) -> Vec<Finding> {
    let (needs, accepts) = (serde_json::from_value(needs).unwrap(), serde_json::from_value(accepts).unwrap());
    let aliases = &BTreeMap::new();
    Trial { holdings: &log.holdings(), needs: &needs, accepts: &accepts, aliases, current, proofs: &[] }.findings()
}

#[track_caller]
fn expect(log: &ReadLog, needs: Value, level: Readable, says: &str) {
    let found = findings(log, needs, &[], json!({}));
    let (worst, message) = found.first().map_or((Yes, ""), |worst| (worst.level, &worst.message));
    assert!(worst == level && message.contains(says), "{found:#?}");
}

#[test]
fn a_replacement_cannot_be_read_alone_until_old_messages_have_gone() {
    let old = times(3, json!({"id": 1, "amount": 5}));
    let mut log = ReadLog::of(old.chain(times(3, json!({"id": 1, "money": {"value": 5}}))));
    expect(&log, json!({"reads": ["id", "money.value"]}), No, "reads `money`, which some retained messages lack");
    expect(&log, json!({"reads": ["id", "amount"]}), No, "reads `amount`");
    expect(&log, json!({"reads": ["id", "money.value"], "fallbacks": ["amount"]}), Yes, "");
    expect(&log, json!({"reads": ["id", "money.value"], "requires": ["id"]}), Yes, "reads `money`");
    expect(&log, json!({"reads": ["money"], "requires": ["money"], "fallbacks": ["amount"]}), No, "requires `money`");
    log.expire_below(2);
    expect(&log, json!({"reads": ["money.value"]}), No, "reads `money`");
    log.expire_below(3);
    expect(&log, json!({"reads": ["money.value"]}), Likely, "seem to have left the log");
    expect(&log, json!({"reads": ["amount"]}), No, "reads `amount`");
}

#[test]
fn one_partition_that_lags_a_migration_is_enough() {
    let mut log = ReadLog::of(times(50, json!({"money": 5})));
    log.write(1, &[], [json!({"amount": 5})]);
    expect(&log, json!({"reads": ["money"]}), No, "reads `money`");
}

#[test]
fn an_optional_field_may_be_read_but_not_required() {
    let message = |id: i32| if id % 7 == 3 { json!({"id": id, "coupon": "x"}) } else { json!({"id": id}) };
    let log = ReadLog::of((0..100).map(message));
    expect(&log, json!({"reads": ["id", "coupon"]}), Yes, "optional");
    expect(&log, json!({"requires": ["coupon"]}), No, "requires `coupon`");
    expect(&log, json!({"reads": ["cupon"]}), No, "Did you mean `coupon`?");
    expect(&log, json!({"reads": ["id"], "strict": true}), No, "does not know `coupon`");
    expect(&log, json!({"reads": ["*"], "strict": true}), Yes, "");

    let one_lacks = ReadLog::of((0..100).map(|id| if id == 50 { json!({}) } else { json!({"id": id}) }));
    expect(&one_lacks, json!({"requires": ["id"]}), No, "requires `id`");
}

#[test]
fn a_second_producer_that_writes_the_old_field_is_found() {
    let log = ReadLog::of((0..40).map(|id| if id % 4 == 1 { json!({"amount": 5}) } else { json!({"money": 5}) }));
    expect(&log, json!({"reads": ["money"]}), No, "have `amount` instead");
    expect(&log, json!({"reads": ["money"], "fallbacks": ["amount"]}), Yes, "");
}

#[test]
fn a_field_that_one_event_type_gained_late_is_found_though_another_always_had_it() {
    let pair = |id: i32| {
        let sent = if id < 50 { json!({"eventType": "Sent"}) } else { json!({"eventType": "Sent", "money": 1}) };
        [json!({"eventType": "Paid", "money": 1}), sent]
    };
    let mut log = ReadLog::of((0..100).flat_map(pair));
    expect(&log, json!({"reads": ["money"]}), No, "some retained messages of `Sent` lack");
    log.expire_below(100);
    expect(&log, json!({"reads": ["money"]}), Yes, "");
}

#[test]
fn every_retained_version_must_be_handled() {
    let mut log = ReadLog::of([json!({"id": 1}), json!({"version": 1}), json!({"version": "v2"})]);
    expect(&log, json!({"versions": ["1", "2"]}), Yes, "");
    expect(&log, json!({"versions": ["2"]}), No, "does not handle");
    log.expire_below(2);
    expect(&log, json!({"versions": ["2"]}), Yes, "");
}

#[test]
fn an_event_type_may_be_passed_over_only_if_the_group_does_so_already() {
    let log = ReadLog::of([json!({"eventType": "Paid", "sum": 1}), json!({"eventType": "Sent", "to": "x"})]);
    expect(&log, json!({"reads": ["sum", "to"], "events": ["Paid", "Sent"]}), Yes, "");
    expect(&log, json!({"reads": ["sum"], "requires": ["sum"], "event": "Paid"}), Yes, "");
    expect(&log, json!({"requires": ["nothing"], "event": "Payed"}), Unknown, "Did you mean `Paid`?");
    expect(&log, json!({"events": ["Paid"]}), No, "does not handle `Sent`");
    for (today, level) in [(json!(["Paid"]), Yes), (json!(["Paid", "Sent"]), No)] {
        let today = serde_json::from_value(json!({"events": today})).unwrap();
        assert_eq!(findings(&log, json!({"events": ["Paid"]}), &[&today], json!({}))[0].level, level);
    }
}

#[test]
fn paths_may_name_an_envelope_a_map_or_an_empty_array() {
    let row = json!({"id": 1, "tags": [], "items": [{"sku": "a"}], "by_user": {"user_90210": 1}});
    let log = ReadLog::of([json!({"before": null, "after": row, "source": {"table": "t"}, "op": "c"})]);
    let reads = ["after.id", "op", "source.table", "tags[].name", "items.sku", "by_user.user_12345"];
    expect(&log, json!({"reads": reads}), Yes, "");
    expect(&log, json!({"reads": ["after.items[].size"]}), No, "`items[].size`");
}

#[test]
fn a_type_that_the_decoder_refuses_fails() {
    let log = ReadLog::of([json!({"id": 1}), json!({"id": "x"})]);
    let found = findings(&log, json!({"reads": ["id"]}), &[], json!({"id": ["integer"]}));
    assert_eq!((found[0].level, found[0].message.contains("string at `id`")), (No, true));
}

#[test]
fn a_sample_is_never_a_plain_yes_and_an_unread_log_is_unknown() {
    let mut log = ReadLog::of([json!({"id": 1})]);
    log.topic.logs[0].end = 10;
    expect(&log, json!({"reads": ["id"]}), Likely, "a sample, 10% of the log");
    (log.census.messages, log.census.undecodable) = (10, 9);
    expect(&log, json!({"reads": ["id"]}), Unknown, "9 messages could not be decoded");
    log.census.undecodable = 0;
    log.expire_below(1);
    expect(&log, json!({"reads": ["id"]}), Unknown, "No message in the log has been read");
    expect(&ReadLog::of([json!({"id": 1})]), json!({}), Unknown, "names no fields");
}

#[test]
fn a_null_object_lacks_the_key_that_is_required_in_it() {
    let log = ReadLog::of([json!({"money": {"value": 5}}), json!({"money": null})]);
    let needs = json!({"requires": ["money", "money.value"]});
    expect(&log, needs.clone(), No, "does not allow null at `money`");
    assert!(findings(&log, needs, &[], json!({"money": ["object", "null"]})).is_empty());
}

#[test]
fn a_required_field_may_come_under_its_alias_but_not_with_another_type() {
    let worst = |old: Value| {
        let log = ReadLog::of([old, json!({"version": 2, "total": 5})]);
        let needs = &serde_json::from_value(json!({"requires": ["total", "amount"]})).unwrap();
        let accepts = &serde_json::from_value(json!({"total": ["integer"]})).unwrap();
        let aliases = &serde_json::from_value(json!({"total": ["amount"]})).unwrap();
        let found = Trial { holdings: &log.holdings(), needs, accepts, aliases, current: &[], proofs: &[] }.findings();
        found.first().map_or(Yes, |worst| worst.level)
    };
    assert_eq!(worst(json!({"version": 1, "amount": 5})), Yes);
    assert_eq!(worst(json!({"version": 1, "amount": "5"})), No);
    assert_eq!(worst(json!({"version": 1})), No);
}

#[test]
fn a_protobuf_field_must_have_the_type_that_writers_give_its_number() {
    let mut log = ReadLog::of([json!({"amount": 5})]);
    let numbers = json!([{"message": "shop.Order", "path": "1"}]);
    log.census.schema_fields = serde_json::from_value(json!({"amount": {"numbers": numbers}})).unwrap();
    let needs = json!({"reads": ["total"], "requires": [], "numbers": {"total": numbers}});
    for (accepted, level) in [("integer", Yes), ("string", No)] {
        assert_eq!(findings(&log, needs.clone(), &[], json!({"total": [accepted]}))[0].level, level);
    }
}

#[test]
fn counts_of_messages_do_not_prove_that_every_element_has_a_key() {
    let log =
        ReadLog::of([json!({"items": [{"sku": "a"}, {}], "by_user": {"user_90210": {"n": 1}, "user_12345": {}}})]);
    for path in ["items[].sku", "items.sku", "by_user.*.n"] {
        expect(&log, json!({"requires": [path]}), Likely, "only some elements or entries may have");
    }
    expect(&log, json!({"requires": ["items"], "reads": ["items[].sku"]}), Yes, "");
}

#[test]
fn a_fallback_stands_for_one_field_and_not_for_a_misspelt_one() {
    let new = times(3, json!({"amount": 5, "money": {"value": 5, "currency": "EUR"}, "email": "a"}));
    let log = ReadLog::of(times(3, json!({"amount": 5})).chain(new));
    let reading = |reads: &[&str]| json!({"reads": reads, "fallbacks": ["amount"]});
    expect(&log, reading(&["money.value", "money.currency"]), Yes, "");
    expect(&log, reading(&["money.value", "email"]), No, "reads `email`");
    expect(&log, reading(&["moneys"]), No, "Did you mean `money`?");
    expect(&ReadLog::of([json!({"amount": 5})]), reading(&["amount_cents"]), Yes, "");
}
