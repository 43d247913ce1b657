//! Each kind of deprecation, from its first verdict to safe.

use serde_json::json;

use super::shop::{AMOUNT, Shop, both, old, times};

#[test]
fn a_version_goes_when_its_messages_have_gone_even_if_a_group_never_speaks() {
    let shop = Shop::open(1, &[]);
    let which = "@orders --version 1";
    // The message with no version counts as the lowest.
    shop.write([json!({"version": "v1"}), json!({"id": 1}), json!({"version": 2})]);
    shop.kafka.commit("silent", &shop.orders, &[(0, 3)]);
    shop.ok("declare @sms @orders --versions 1");
    shop.ok("deprecate @orders --version V1 --replacement 2 --quiet 1s");
    shop.expect_saying(which, "blocked: group-reads group-unknown in-log", "offset 1.");
    shop.ok("declare @sms @orders --versions 1,2");
    shop.expect_state(which, "sms", "fallback");
    shop.expect(which, "unknown: group-unknown in-log");
    shop.delete_before(0, 2);
    assert_eq!(shop.expect(which, "safe")["stage"], "removed");
}

#[test]
fn an_event_type_goes_when_no_group_needs_it_and_none_is_left() {
    let shop = Shop::open(1, &[]);
    let which = "@orders --event Legacy";
    shop.write([json!({"eventType": "Legacy"}), json!({"eventType": "New"})]);
    shop.ok("declare @sms @orders --events Legacy");
    shop.ok("declare @audit @orders --events Other");
    shop.ok(&format!("deprecate {which} --replacement New --quiet 1s"));
    shop.expect_saying(which, "blocked: group-reads in-log", "`@sms` handles");
    shop.ok("declare @sms @orders --events Legacy,New");
    shop.expect(&format!("{which} --step stop-writing"), "safe");
    shop.expect(which, "waiting: in-log");
    shop.delete_before(0, 1);
    shop.expect(which, "safe");
}

#[test]
fn a_topic_goes_when_its_groups_have_moved_and_stays_safe_once_deleted() {
    let shop = Shop::open(1, &[]);
    let (which, successor) = ("@orders --whole-topic", shop.kafka.create_topic("orders.v2", 1, &[]));
    shop.write([both()]);
    let member = shop.kafka.join("sms", &shop.orders, &[]);
    shop.expect_lag("@sms", 0);
    shop.ok(&format!("deprecate {which} --replacement @orders.v2 --quiet 1s"));
    shop.expect_saying(which, "blocked: group-reads in-log", "move to");

    drop(member);
    shop.kafka.produce(&successor, [both()]);
    let _moved = shop.kafka.join("sms", &successor, &[]);
    shop.expect_state(which, "sms", "clear");
    shop.expect(&format!("{which} --step stop-writing"), "safe");
    shop.expect(which, "waiting: in-log");

    shop.delete_topic();
    assert!(shop.expect(which, "safe")["notes"].to_string().contains("The topic was deleted"));
    shop.ok_soon(&format!("close {which}"));
}

#[test]
fn a_field_may_be_required_when_no_message_lacks_it() {
    let shop = Shop::open(1, &[]);
    let which = "@orders --require items[].tier";
    let items = |items| json!({"items": items});
    shop.write([items(json!([{"tier": 1}, {"tier": null}])), items(json!([])), items(json!([{"tier": 2}]))]);
    shop.ok("declare @sms @orders --reads items[].tier");
    shop.ok(&format!("deprecate {which} --quiet 1s"));
    shop.expect_saying(which, "waiting: in-log", "offset 0.");
    shop.expect_state(which, "sms", "clear at_risk");
    shop.run(&format!("check {which} --step stop-writing")).fails_with("only the step `remove`");
    shop.delete_before(0, 1);
    shop.expect(which, "safe");
    shop.ok("status @sms");
}

#[test]
fn in_event_leaves_other_types_and_their_readers_out() {
    let shop = Shop::open(1, &[]);
    let which = "@orders --field fax --in-event Created";
    shop.write([
        json!({"eventType": "Created", "fax": 1}),
        json!({"fax": 1}),
        json!({"eventType": "Shipped", "fax": 1}),
    ]);
    shop.ok("declare @shipping @orders --reads fax --events Shipped");
    shop.ok("declare @sms @orders --reads fax --in-event Created");
    shop.ok(&format!("deprecate {which} --quiet 1s"));
    // The message with no type could be of any.
    shop.expect_saying(which, "blocked: group-reads in-log", "offset 1.");
    shop.expect_state(which, "shipping", "clear");
    shop.ok("declare @sms @orders --reads id --in-event Created");
    shop.delete_before(0, 2);
    shop.expect(which, "safe");
}

#[test]
fn a_field_is_read_from_above_and_beneath_but_not_from_beside() {
    let shop = Shop::open(1, &[]);
    shop.write([json!({"customer": {"name": "A", "fax": "1"}})]);
    shop.ok("declare @sms @orders --reads customer.name");
    let [customer, fax] = ["customer", "customer.fax"].map(|path| {
        shop.ok(&format!("deprecate @orders --field {path} --quiet 1s"));
        format!("@orders --field {path} --step stop-writing")
    });
    shop.expect(&customer, "blocked: group-reads");
    shop.expect(&fax, "safe");
    shop.ok("declare @sms @orders --reads customer");
    shop.expect(&fax, "blocked: group-reads");
}

#[test]
fn a_strict_group_waits_for_every_message_that_carries_the_field() {
    let shop = Shop::open(1, &[]);
    shop.write([both(), json!({"money": 5}).into()]);
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");
    shop.ok("declare @ledger @orders --reads money --strict");
    shop.expect_saying(AMOUNT, "waiting: in-log", "a strict group");
    shop.expect(&format!("{AMOUNT} --step stop-writing"), "safe");
    shop.delete_before(0, 1);
    shop.expect(AMOUNT, "safe");
}

#[test]
fn a_group_is_at_risk_before_an_old_message_and_broken_after_the_last_that_suits_it() {
    let shop = Shop::open(1, &[]);
    shop.write([old()].into_iter().chain(times(20, both())));
    shop.deprecate_amount("");
    shop.ok("declare @eager @orders --reads money");
    shop.ok("declare @late @orders --reads amount");
    shop.expect_state(AMOUNT, "eager", "clear at_risk");
    assert!(shop.run("status @eager").stdout.contains("keep a fallback"));
    shop.kafka.commit("eager", &shop.orders, &[(0, 1)]);
    shop.expect_state(AMOUNT, "eager", "clear");
    shop.expect_state(AMOUNT, "late", "reading");

    shop.write(times(20, json!({"money": 5}).into()));
    shop.expect_state(AMOUNT, "late", "reading broken");
    assert!(shop.run("status @late").stdout.contains("Messages no longer have `amount`"));
    shop.ok("declare @late @orders --reads money");
    shop.delete_before(0, 1);
    shop.expect(AMOUNT, "safe");
    shop.ok("status @late");
}
