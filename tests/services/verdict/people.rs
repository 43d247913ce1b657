//! What people say and decide: answers, waivers, edits, closing, and the history of it all.

use serde_json::json;

use super::shop::{AMOUNT, STOP_FAX, Shop, both, hours_until, old};
use crate::support::{Kafka, until};

const FAX: &str = "@orders --field fax";

/// Who did what, oldest first, without the service's own verdicts.
fn history(shop: &Shop, which: &str) -> Vec<String> {
    let changes = shop.ok(&format!("history {which} --json")).json();
    let lines = changes.as_array().unwrap().iter().rev().map(|change| change["change"].as_str().unwrap());
    lines.filter(|line| !line.starts_with("found ")).map(|line| line.replace(&shop.named("@"), "")).collect()
}

#[test]
fn an_answer_stands_until_something_newer_contradicts_it() {
    let shop = Shop::open(1, &[]);
    shop.kafka.commit("sms", &shop.orders, &[(0, 0)]);
    shop.deprecate_fax(1);
    let answer = |what: &str| shop.ok_soon(&format!("answer {FAX} --group @sms {what}"));
    answer("--migrating-by 2999-03-01");
    shop.expect_saying(STOP_FAX, "blocked: group-reads", "migrating by 1 Mar 2999");
    answer("--retract");
    shop.expect(STOP_FAX, "unknown: group-unknown");
    answer("--not-affected");
    shop.expect(STOP_FAX, "safe");
    shop.ok("declare @sms @orders --reads fax");
    shop.expect(STOP_FAX, "blocked: group-reads");
    shop.run(&format!("answer {FAX} --group @smss --not-affected")).fails_with(&shop.named("Did you mean `@sms`?"));
    assert_eq!(
        history(&shop, FAX),
        [
            "deprecated `fax` on `orders`",
            "answered that `sms` is migrating by 1 Mar 2999",
            "took back the answer of `sms`",
            "answered that `sms` is not affected",
            "voided the answer of `sms`, which has read it since"
        ]
    );
    shop.ok("declare @sms @orders --reads id");
    shop.expect(STOP_FAX, "safe");
}

#[test]
fn a_waiver_covers_one_group_as_it_was_and_only_until_its_date() {
    let shop = Shop::open(1, &[]);
    shop.deprecate_fax(1);
    let waive = |group: &str, until: &str| {
        shop.ok_soon(&format!("waive {FAX} --group {group} --because 'to be shut down' --until {until}"))
    };
    shop.ok("declare @a @orders --reads id,fax");
    shop.ok("declare @b @orders --reads id,fax");
    waive("@a", "7d");
    shop.expect_saying(STOP_FAX, "blocked: group-reads", "`@b` reads");
    shop.ok("declare @b @orders --reads '*'");
    waive("@b", "7d");
    assert!(shop.expect(STOP_FAX, "safe")["notes"].to_string().contains("to be shut down"));

    shop.ok("declare @b @orders --reads fax");
    shop.expect(STOP_FAX, "blocked: group-reads");
    waive("@b", "1s");
    shop.expect(STOP_FAX, "blocked: group-reads");
    shop.run(&format!("waive {FAX} --group @b --because why --until yesterday")).fails_with("has already passed");
    shop.run(&format!("waive {FAX} --reason in-log --because why --until 7d")).fails_with("in-log");
    shop.ok("retire @b --topic @orders --because gone");
    shop.expect(STOP_FAX, "safe");
    shop.ok(&format!("waive {FAX} --group @a --revoke"));
    shop.expect(STOP_FAX, "blocked: group-reads");
}

#[test]
fn each_waivable_reason_can_be_waived_and_a_new_undecodable_message_holds_again() {
    let shop = Shop::open_on(Kafka::shared(), 1, &[], "longest_idle = '35d'");
    let waive =
        |which: &str, code: &str| shop.run(&format!("waive {which} --reason {code} --because checked --until 7d"));
    shop.write([both(), b"<xml/>".to_vec().into()]);
    shop.ok(&format!("deprecate {AMOUNT} --replacement monye --quiet 1s"));
    shop.expect_saying(
        AMOUNT,
        "unknown: no-consumers never-seen undecodable short-history in-log",
        "Did you mean `money`?",
    );
    shop.ok(&format!("deprecate {AMOUNT} --replacement money"));
    shop.expect(AMOUNT, "unknown: no-consumers undecodable short-history");
    waive(AMOUNT, "never-seen").fails_with("nothing to waive");
    for code in ["no-consumers", "undecodable", "short-history"] {
        waive(AMOUNT, code).succeeds();
    }
    assert_eq!(shop.expect(AMOUNT, "safe")["waived"].as_array().unwrap().len(), 3);
    shop.write([b"<xml/>".to_vec()]);
    shop.expect_saying(AMOUNT, "unknown: undecodable", "offset 2 ");

    shop.delete_before(0, 3);
    shop.expect(AMOUNT, "safe");
    shop.ok(&format!("deprecate {FAX} --quiet 1s"));
    shop.expect(FAX, "unknown: never-seen");
    waive(FAX, "never-seen").succeeds();
    shop.expect(FAX, "safe");
}

#[test]
fn an_edit_keeps_what_it_leaves_out_and_a_withdrawal_keeps_only_the_history() {
    let shop = Shop::open(1, &[]);
    shop.write([old(), both()]);
    shop.deprecate_amount("--not-before 'in 30 days' --owner checkout");
    assert_eq!(hours_until(&shop.expect(AMOUNT, "waiting: in-log not-before")["earliest"]), 720);
    shop.ok(&format!("deprecate {AMOUNT} --not-before '' --rollout 2h"));
    shop.delete_before(0, 1);
    let check = shop.expect_saying(AMOUNT, "waiting: in-log", "rollout margin");
    assert_eq!((hours_until(&check["latest"]), &check["deprecation"]["terms"]["owner"]), (2, &json!("checkout")));
    assert!(shop.ok(&format!("deprecate {AMOUNT} --rollout 2h")).stdout.contains("already as asked"));
    shop.ok(&format!("deprecate {AMOUNT} --rollout 0"));
    shop.expect(AMOUNT, "safe");

    shop.ok(&format!("waive {AMOUNT} --group @billing --because why --until 2999-01-01"));
    shop.ok(&format!("withdraw {AMOUNT}"));
    shop.run(&format!("check {AMOUNT}")).fails_with("has no deprecation");
    shop.deprecate_amount("");
    assert_eq!(shop.expect(AMOUNT, "safe")["deprecation"]["waivers"], json!([]));
    let history = history(&shop, AMOUNT);
    assert_eq!(
        history[2..5],
        [
            "changed `rollout` from 2h to 0s",
            "waived `billing` until 1 Jan 2999: why",
            "withdrew the deprecation of `amount` on `orders`"
        ]
    );
}

#[test]
fn a_closed_deprecation_reopens_when_the_field_comes_back() {
    let shop = Shop::open(1, &[]);
    shop.deprecate_fax(1);
    shop.ok("declare @sms @orders --reads id");
    shop.expect(FAX, "waiting: in-log");
    shop.run(&format!("close {FAX}")).fails_with("at the stage `drain`");
    shop.delete_before(0, 1);
    shop.ok_soon(&format!("close {FAX}"));
    assert_eq!(shop.ok("deprecations --json").json(), json!([]));

    shop.write([json!({"id": 2})]);
    shop.counted(2);
    assert!(shop.expect(FAX, "safe")["deprecation"]["closed_at"].is_string());
    shop.write([json!({"id": 3, "fax": null})]);
    until("it to reopen", || shop.check(FAX), |check| check["deprecation"]["reopened_at"].is_string());
    shop.expect_saying(FAX, "waiting: in-log", "offset 2.");
    assert_eq!(history(&shop, FAX)[1..], ["closed it", "reopened it: it showed up again at partition 0, offset 2"]);

    shop.delete_before(0, 3);
    shop.ok_soon(&format!("close {FAX}"));
    shop.ok(&format!("reopen {FAX}"));
    assert!(shop.expect(FAX, "safe")["deprecation"]["closed_at"].is_null());
}
