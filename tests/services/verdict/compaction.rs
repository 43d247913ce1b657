//! Topics on which messages leave from the middle of the log.

use serde_json::Value;

use super::shop::{AMOUNT, Shop, both, dated, old};
use crate::support::{Message, until};

const AT_ONCE: [(&str, &str); 2] = [("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0")];

fn keyed(key: &str, message: Message) -> Message {
    Message { key: Some(key.to_owned()), ..message }
}

/// Only closed segments are cleaned, and only a write closes one.
fn write_until(shop: &Shop, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let look = || {
        shop.write([keyed("filler", both())]);
        shop.check(AMOUNT)
    };
    until(what, look, holds)
}

#[test]
fn an_older_message_is_found_when_compaction_takes_the_marked_one() {
    let shop = Shop::open(1, &[&AT_ONCE[..], &[("cleanup.policy", "compact")]].concat());
    shop.write([keyed("a", old()), keyed("b", both()), keyed("c", old())]);
    shop.deprecate_amount("");
    shop.expect_saying(AMOUNT, "blocked: kept-forever", "offset 2,");

    shop.write([keyed("c", both())]);
    write_until(&shop, "the older message", |check| {
        assert_ne!(check["verdict"], "safe");
        check["reasons"].to_string().contains("offset 0,")
    });

    shop.write([keyed("a", Message::default())]);
    write_until(&shop, "the tombstone to act", |check| check["verdict"] == "safe");
    assert_eq!((shop.kafka.bounds(&shop.orders, 0).0, &shop.topic()["tombstones"]), (0, &1.into()));
}

#[test]
fn compact_and_delete_has_no_latest_date_and_ends_by_retention() {
    let policy = ("cleanup.policy", "compact,delete");
    let shop = Shop::open(1, &[policy]);
    shop.write([keyed("a", dated(2.0, old())), keyed("b", dated(2.0, both()))]);
    shop.deprecate_amount("");
    let check = shop.expect(AMOUNT, "waiting: in-log");
    assert!(check["earliest"].is_string() && check["latest"].is_null(), "{check}");
    shop.kafka.configure(&shop.orders, &[policy, ("retention.ms", "3600000")]);
    shop.expect(AMOUNT, "safe");
}

#[test]
fn a_tombstone_counts_only_for_the_whole_topic() {
    let shop = Shop::open(1, &[]);
    shop.write([both(), keyed("a", Message::default())]);
    shop.ok("deprecate @orders --require money --quiet 1s");
    shop.ok("deprecate @orders --whole-topic --quiet 1s");
    shop.expect("@orders --require money", "safe");
    shop.delete_before(0, 1);
    shop.expect_saying("@orders --whole-topic", "unknown: no-consumers in-log", "offset 1.");
    shop.delete_before(0, 2);
    shop.expect("@orders --whole-topic", "safe");
}
