//! Each kind of change, each way in which it can arrive, and what must raise nothing.

use serde_json::{Value, json};

use crate::stream::Stream;

const NOTHING: [&str; 0] = [];

fn order(n: i64) -> Value {
    json!({"order_id": n % 50 + 100, "amount": 12.5 + (n % 60) as f64, "day": "03/21/2027", "items": [{"sku": "a"}]})
}

/// An order without `gone`, and with the fields of `added`.
fn edited(n: i64, gone: &[&str], added: Value) -> Value {
    let mut fields = order(n).as_object().unwrap().clone();
    fields.retain(|key, _| !gone.contains(&key.as_str()));
    fields.extend(added.as_object().unwrap().clone());
    fields.into()
}

fn respelt(n: i64) -> Value {
    edited(n, &["order_id"], json!({"orderId": n % 50 + 100}))
}

fn orders() -> Stream {
    Stream::with((0..100).map(order))
}

const RESPELT: &str = "`order_id` is gone, and `orderId` came in its place: partition 0, offset";

#[test]
fn each_kind_is_found_once_at_its_exact_offset_in_the_middle_of_a_pass() {
    let cases = [
        (vec!["order_id"], json!({"orderId": 101}), "`order_id` is gone, and `orderId` came in its place"),
        (vec!["order_id"], json!({"reference": 101}), "`order_id` is gone, and `reference` came in its place"),
        (
            vec!["order_id"],
            json!({"head": {"order_id": 1}}),
            "`order_id` is gone, and `head.order_id` came in its place",
        ),
        (vec!["order_id"], json!({}), "`order_id` is no longer sent"),
        (vec!["items"], json!({}), "`items` is no longer sent"),
        (vec![], json!({"items": [{}]}), "`items[].sku` is no longer sent"),
        (vec![], json!({"order_id": null}), "`order_id` is now always null"),
        (vec![], json!({"order_id": "101"}), "`order_id` changed type from integer to string"),
        (vec![], json!({"items": "a"}), "`items` changed type from array to string"),
        (vec![], json!({"day": "2027-03-21"}), "`day` changed from dates with the year last to ISO dates"),
        (vec![], json!({"amount": 1250}), "`amount` has values about 100 times larger"),
        (vec![], json!({"amount": 0.0125}), "`amount` has values about 1,000 times smaller"),
    ];
    for (gone, added, title) in cases {
        let mut stream = orders();
        let changed = |n| edited(n, &gone, added.clone());
        let found = stream.pass((0..37).map(order).chain((0..30).map(changed)));
        assert_eq!(found, [format!("{title}: partition 0, offset 137")]);
        (0..5).for_each(|_| assert_eq!(stream.pass((0..150).map(changed)), NOTHING, "{title}"));
    }
}

#[test]
fn a_handful_of_messages_a_pass_adds_up() {
    let mut stream = Stream::with((0..3).map(order));
    (1..10).for_each(|pass| assert_eq!(stream.pass((3 * pass..3 * pass + 3).map(order)), NOTHING));
    let changed = |n| edited(n, &["order_id", "day"], json!({"orderId": 101}));
    let found: Vec<_> = (0..10).flat_map(|pass| stream.pass((0..3).map(changed)).into_iter().zip([pass])).collect();
    let gone = "`day` is no longer sent: partition 0, offset 30".to_owned();
    assert_eq!(found, [(format!("{RESPELT} 30"), 1), (gone, 6)]);
}

#[test]
fn a_new_version_is_compared_with_the_old() {
    let mut stream = Stream::with((0..50).map(|n| edited(n, &[], json!({"eventType": "Made", "version": 1}))));
    let second = |n| edited(n, &["day"], json!({"eventType": "Made", "version": 2}));
    assert_eq!(stream.pass((0..50).map(second)), ["`day` in `Made` is no longer sent: partition 0, offset 50"]);
}

#[test]
fn a_change_within_one_of_two_versions_is_found() {
    let mixed = |gone: &'static [&str]| {
        (0..100).map(move |n| edited(n, if n % 2 == 1 { gone } else { &[] }, json!({"schemaVersion": n % 2 + 1})))
    };
    let found = Stream::with(mixed(&[])).pass(mixed(&["day"]));
    assert_eq!(found, ["`day` at version 2 is no longer sent: partition 0, offset 101"]);
}

#[test]
fn a_gradual_rollout_is_found_once_it_completes_and_placed_at_its_start() {
    let changed = |n| edited(n, &["day"], json!({"amount": 1250 + n, "order_id": "a"}));
    let mut stream = orders();
    for new_in_ten in [1, 3, 5, 7] {
        let messages = (0..50).map(|n| if n % 10 < new_in_ten { changed(n) } else { order(n) });
        assert_eq!(stream.pass(messages), NOTHING);
    }
    let mut found: Vec<_> = (0..4).flat_map(|_| stream.pass((0..50).map(changed))).collect();
    found.sort();
    let titles = [
        "`amount` has values about 100 times larger",
        "`day` is no longer sent",
        "`order_id` changed type from integer to string",
    ];
    assert_eq!(found, titles.map(|title| format!("{title}: partition 0, offset 100")));
}

#[test]
fn an_offset_after_a_gap_or_among_skimmed_values_is_approximate() {
    let mut stream = orders();
    stream.skip(900);
    assert_eq!(stream.pass((0..30).map(respelt)), [format!("{RESPELT} 1000 or earlier (approximate)")]);

    let mut stream = orders();
    let iso = |n| edited(n, &[], json!({"day": "2027-03-21"}));
    assert_eq!(stream.pass((0..250).map(order).chain((0..100).map(iso))), NOTHING);
    let found = stream.pass((0..30).map(iso));
    assert!(found.len() == 1 && found[0].ends_with("offset 403 or earlier (approximate)"), "{found:?}");
}

#[test]
fn an_optional_field_is_followed_when_it_is_respelt() {
    let some = |key: &'static str| {
        (0..200).map(move |n| edited(n, &[], if n % 5 == 0 { json!({key: "x"}) } else { json!({}) }))
    };
    let found = Stream::with(some("gift_note")).pass(some("giftNote"));
    assert_eq!(found, ["`gift_note` is gone, and `giftNote` came in its place: partition 0, offset 200"]);
}

#[test]
fn writing_both_spellings_raises_nothing_until_the_old_one_goes() {
    let mut stream = orders();
    assert_eq!(stream.pass((0..900).map(|n| edited(n, &[], json!({"orderId": 101})))), NOTHING);
    assert_eq!(stream.pass((0..30).map(respelt)), [format!("{RESPELT} 1000")]);
}

#[test]
fn stragglers_from_the_old_producer_are_not_a_rollback() {
    let mut stream = orders();
    assert_eq!(stream.pass((0..50).map(respelt)).len(), 1);
    assert_eq!([stream.pass((0..10).map(order)), stream.pass((0..50).map(respelt))].concat(), NOTHING);
}

#[test]
fn a_change_before_the_first_look_is_not_news() {
    let mut stream = Stream::with((0..100).map(order).chain((0..100).map(respelt)));
    assert_eq!(stream.pass((0..500).map(respelt)), NOTHING);
    assert_eq!(stream.pass((0..30).map(|n| edited(n, &["order_id"], json!({})))).len(), 1, "the new field is followed");
}

#[test]
fn a_stray_message_neither_raises_nor_blinds() {
    let mut stream = orders();
    assert_eq!(stream.pass([json!({"ping": true})].into_iter().chain((0..299).map(order))), NOTHING);
    assert_eq!(stream.pass((0..30).map(respelt)), [format!("{RESPELT} 400")]);
}

#[test]
fn optional_fields_quiet_passes_drafts_and_growth_raise_nothing() {
    let rare = |n| edited(n, &[], if n % 3 == 0 { json!({"coupon": "x"}) } else { json!({}) });
    let mut stream = Stream::with((0..300).map(rare));
    assert_eq!([stream.pass([]), stream.pass((0..2000).map(order))].concat(), NOTHING);

    let drafted = |value: Value| (0..50).map(move |n| edited(n, &[], json!({"draftedAttributes": value})));
    assert_eq!(Stream::with(drafted(json!({"a": 1, "b": 1}))).pass(drafted(json!({"a": "x"}))), NOTHING);

    let mut stream = Stream::with((1..30).map(|n| json!({"id": n})));
    (1..120).for_each(|pass| assert_eq!(stream.pass((0..30).map(|n| json!({"id": pass * 100 + n - 70}))), NOTHING));

    assert_eq!(orders().pass((0..50).map(|n| edited(n, &[], json!({"amount": 20})))), NOTHING, "20 is 20.0");
}

#[test]
fn another_kind_of_message_taking_over_raises_nothing_labelled_or_not() {
    let shipment = json!({"order_id": 101, "carrier": "dhl", "parcels": 2});
    assert_eq!(orders().pass(vec![shipment.clone(); 300]), NOTHING);
    let labelled = |mut message: Value, label: &str| {
        message["eventType"] = label.into();
        vec![message; 300]
    };
    assert_eq!(Stream::with(labelled(order(1), "Made")).pass(labelled(shipment, "Sent")), NOTHING);
}

#[test]
fn the_baseline_survives_storage_and_holds_no_value_or_data_key() {
    let message = |n: i64| json!({"name": "Ada Lovelace", "pin": 987_654, "by": {format!("user-{n}"): 1}});
    let mut stream = Stream::with((0..30).map(message));
    stream.pass((30..300).map(message).chain([json!({})]));
    let stored = serde_json::to_string(&stream.baseline).unwrap();
    assert!(
        stored.contains("pin") && !["Ada", "987", "user-"].iter().any(|secret| stored.contains(secret)),
        "{stored}"
    );
    assert_eq!(serde_json::from_str::<lastreader::domain::drift::Baseline>(&stored).unwrap(), stream.baseline);
}
