//! An account that may not see everything, and the ACLs that `doctor` prints for it.

use serde_json::json;

use super::shop::{AMOUNT, Shop, both, old};
use crate::support::{Broker, until};

/// The arguments of each `kafka-acls.sh` command that `doctor` prints, past those that say where and as whom.
fn prescriptions(shop: &Shop) -> Vec<String> {
    let findings = shop.run("doctor --json").json()["findings"].take();
    let fixes = findings.as_array().unwrap().iter().filter_map(|finding| finding["fix"].as_str());
    fixes.map(|fix| fix.split_once("admin.properties ").unwrap().1.to_owned()).collect()
}

/// Runs the one command that holds `rights`, as an administrator would.
#[track_caller]
fn follow(broker: &Broker, shop: &Shop, rights: &str) {
    let rights = shop.named(rights);
    let find = || prescriptions(shop).into_iter().find(|fix| fix.ends_with(&rights));
    broker.acls(&until(&rights, find, Option::is_some).unwrap());
}

#[test]
fn each_missing_right_holds_the_verdict_until_the_doctors_acl_is_added() {
    let broker = Broker::start(&[]);
    let shop = Shop::open_on(broker.kafka(), 1, &[], &broker.as_reader());
    shop.write([old(), both()]);
    shop.kafka.commit("hidden", &shop.orders, &[(0, 2)]);
    let blind = shop.run("doctor");
    assert!(blind.code == 1 && blind.stdout.contains("sees no topic"), "{blind:?}");

    broker.allow("reader", &shop.named("--operation Describe --topic @orders"));
    shop.deprecate_amount("");
    shop.expect_saying(AMOUNT, "unknown: groups-hidden never-seen not-read", "Reading is stuck");
    follow(&broker, &shop, "--operation Read --topic @orders");
    assert!(shop.expect_saying(AMOUNT, "unknown: groups-hidden in-log", "DescribeConfigs")["earliest"].is_null());
    follow(&broker, &shop, "--operation DescribeConfigs --topic @orders");
    shop.expect_saying(AMOUNT, "unknown: groups-hidden in-log", "expected between");
    shop.delete_before(0, 1);
    shop.expect_saying(AMOUNT, "unknown: groups-hidden", "may not list every group");

    // A waiver covers the gap that was known, and not the next.
    shop.ok(&format!("waive {AMOUNT} --reason groups-hidden --because 'asked around' --until tomorrow"));
    shop.expect(AMOUNT, "safe");
    follow(&broker, &shop, "--operation Describe --cluster");
    shop.expect_saying(AMOUNT, "unknown: groups-hidden", "`@hidden` cannot be inspected");
    follow(&broker, &shop, "--operation Describe --group '*'");
    shop.expect_saying(AMOUNT, "unknown: group-unknown", "@hidden");
    shop.ok("declare @hidden @orders --reads money");
    shop.expect(AMOUNT, "safe");
    shop.ok("doctor");

    // Offsets on a topic that is hidden vanish with no error, and the topic with them.
    broker.acls(&shop.named("--remove --force --topic @orders"));
    shop.expect_saying(AMOUNT, "unknown: stale", "uthorization failed");
    assert_eq!(shop.expect_lag("@hidden", 0)["forgotten_at"], json!(null));
    follow(&broker, &shop, "--topic '*'");
    follow(&broker, &shop, "--operation DescribeConfigs --cluster");
    shop.expect(AMOUNT, "safe");
    until("a clean bill", || prescriptions(&shop), Vec::is_empty);
}

#[test]
fn stated_groups_and_retention_stand_in_for_missing_rights() {
    let broker = Broker::start(&[]);
    let settings = broker.as_reader() + "groups = ['@sms']\n[topics.'@orders']\nretention = '3d'";
    let shop = Shop::open_on(broker.kafka(), 1, &[], &settings);
    shop.write([old(), both()]);
    shop.kafka.commit("sms", &shop.orders, &[(0, 2)]);
    broker.allow("reader", &shop.named("--operation Read --topic @orders"));
    shop.deprecate_amount("");
    shop.expect_saying(AMOUNT, "unknown: groups-hidden in-log", "`@sms` cannot be inspected");
    follow(&broker, &shop, "--operation Describe --group '*'");
    shop.expect(AMOUNT, "unknown: group-unknown in-log");
    shop.ok("declare @sms @orders --reads money");
    let check = shop.expect(AMOUNT, "waiting: in-log");
    assert_eq!((super::shop::hours_until(&check["earliest"]), check["notes"].as_array().unwrap().len()), (72, 2));
    shop.delete_before(0, 1);
    shop.expect(AMOUNT, "safe");
}
