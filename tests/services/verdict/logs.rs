//! Old messages that hide in a log, and the ways in which they leave it.

use rdkafka::admin::{AdminOptions, NewPartitions};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use super::shop::{AMOUNT, Shop, both, dated, field_counts, hours_until, old, on, times};
use crate::support::{Kafka, Message, PATIENCE, block_on, until};

const HOUR: &str = "3600000";

#[test]
fn one_old_message_among_a_million_new_ones_holds_the_removal() {
    let shop = Shop::open(1, &[]);
    let messages = times(123_456, both()).chain([old()]).chain(times(876_544, both()));
    shop.kafka.produce_with(&[("compression.type", "lz4")], &shop.orders, messages);
    shop.deprecate_amount("");
    // A loaded machine may take long over the whole log, so each step of the reading gets its own patience.
    let progress = || shop.check(AMOUNT)["reasons"][0].take();
    let mut last = progress();
    while last["code"] != "in-log" {
        assert!(!last.is_null(), "a false safe");
        last = until("progress", progress, |now| now["fact"] != last["fact"]);
    }
    shop.expect_saying(AMOUNT, "waiting: in-log", "partition 0, offset 123456");
    shop.delete_before(0, 123_456);
    until("the new start", || shop.topic()["retained"].take(), |retained| *retained == 876_545);
    shop.expect(AMOUNT, "waiting: in-log");
    shop.delete_before(0, 123_457);
    shop.expect(AMOUNT, "safe");
}

#[test]
fn a_log_that_threads_divide_is_read_whole_and_counted_once() {
    let shop = Shop::open(1, &[]);
    let padded = json!({"amount": 5, "money": 5, "note": "x".repeat(1000)});
    shop.kafka.produce_with(&[("compression.type", "lz4")], &shop.orders, std::iter::repeat_n(padded, 50_000));
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");
    assert_eq!(shop.topic()["census"]["messages"], 50_000);
}

#[test]
fn a_nightly_producer_counts_after_its_message_has_expired() {
    let shop = Shop::open(1, &[("retention.ms", HOUR)]);
    shop.deprecate_amount("");
    shop.ok(&format!("deprecate {AMOUNT} --quiet 2d"));
    // It expires a few seconds after it is written.
    shop.write([dated(1.0 - 5.0 / 3600.0, old())]);
    until("it to expire", || shop.kafka.bounds(&shop.orders, 0), |bounds| *bounds == (1, 1));
    shop.write([both()]);
    let holds = |check: &Value| check["reasons"].to_string();
    // On a slow machine it is deleted unread, which must hold the verdict just as long.
    let check = until(
        "an empty log that still holds",
        || shop.check(AMOUNT),
        |check| {
            !holds(check).contains("in-log")
                && (holds(check).contains("still-written") || holds(check).contains("deleted unread"))
        },
    );
    assert_ne!(check["verdict"], "safe");
    shop.ok(&format!("deprecate {AMOUNT} --quiet 1s"));
    shop.expect(AMOUNT, "safe");
}

#[test]
fn messages_that_retention_takes_before_they_are_read_may_have_been_old() {
    let mut shop = Shop::open(1, &[("retention.ms", HOUR)]);
    shop.deprecate_amount("");
    shop.write([both()]);
    shop.expect(AMOUNT, "safe");
    shop.delete_before(0, 1);
    shop.ok(&format!("deprecate {AMOUNT} --quiet 1d"));
    shop.expect(AMOUNT, "waiting: groups-settling");
    shop.unseen(|shop| {
        shop.kafka.configure(&shop.orders, &[("retention.ms", "1")]);
        shop.write([old()]);
        until("it to expire", || shop.kafka.bounds(&shop.orders, 0), |bounds| *bounds == (2, 2));
    });
    let check = shop.expect_saying(AMOUNT, "waiting: groups-settling writes-settling", "deleted unread");
    assert_eq!(hours_until(&check["earliest"]), 24);
    shop.ok(&format!("deprecate {AMOUNT} --quiet 1s"));
    shop.expect(AMOUNT, "safe");
}

#[test]
fn aborted_and_open_transactions_count_and_markers_do_not() {
    let shop = Shop::open(1, &[]);
    let id = shop.kafka.name("writer");
    let producer: BaseProducer =
        shop.kafka.config(&[("transactional.id", &id), ("transaction.timeout.ms", "600000")]).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    let begin = |messages: Vec<Message>| {
        producer.begin_transaction().unwrap();
        for value in messages.into_iter().filter_map(|message| message.value) {
            producer.send(BaseRecord::<(), _>::to(&shop.orders).payload(&value)).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    };
    let ends_at = |end| until("the marker", || shop.kafka.bounds(&shop.orders, 0).1, |seen| *seen == end);

    begin(times(3, both()).collect());
    producer.commit_transaction(PATIENCE).unwrap();
    ends_at(4);
    shop.kafka.commit("billing", &shop.orders, &[(0, 3)]);
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");
    shop.counted(3);
    assert_eq!(shop.expect_lag("@billing", 0)["fields_ahead"], json!([]));

    begin(vec![old()]);
    producer.abort_transaction(PATIENCE).unwrap();
    shop.expect_saying(AMOUNT, "waiting: in-log", "offset 4.");
    ends_at(6);
    begin(vec![old()]);
    shop.expect_saying(AMOUNT, "waiting: in-log", "offset 6.");
    producer.commit_transaction(PATIENCE).unwrap();
    ends_at(8);
    shop.delete_before(0, 7);
    shop.expect(AMOUNT, "safe");
}

#[test]
fn the_forecast_follows_retention_as_it_changes() {
    let shop = Shop::open(1, &[("retention.ms", "-1")]);
    shop.write([dated(2.0, old()), dated(2.0, both())]);
    shop.deprecate_amount("");
    let forever = shop.expect_saying(AMOUNT, "blocked: kept-forever", "`retention.ms`");
    assert_eq!((&forever["earliest"], &forever["latest"]), (&Value::Null, &Value::Null));

    shop.kafka.configure(&shop.orders, &[("retention.ms", "36000000"), ("segment.ms", HOUR)]);
    let dated = shop.expect(AMOUNT, "waiting: in-log");
    assert_eq!([hours_until(&dated["earliest"]), hours_until(&dated["latest"])], [8, 9]);

    // With no cleanup policy, Kafka ignores `retention.ms`.
    shop.kafka.configure(&shop.orders, &[("cleanup.policy", ""), ("retention.ms", HOUR)]);
    shop.expect(AMOUNT, "blocked: kept-forever");
    shop.kafka.configure(&shop.orders, &[("retention.ms", HOUR)]);
    shop.expect(AMOUNT, "safe");
}

#[test]
fn retention_by_size_has_no_date_and_ends_when_the_log_is_pushed_on() {
    let shop = Shop::open(1, &[("retention.ms", "-1"), ("retention.bytes", "1048576"), ("segment.bytes", "1048576")]);
    shop.write([old(), both()]);
    shop.deprecate_amount("");
    assert_eq!(shop.expect_saying(AMOUNT, "waiting: in-log", "`retention.bytes`")["earliest"], Value::Null);
    shop.write(times(8, json!({"money": 5, "pad": "x".repeat(400_000)}).into()));
    shop.expect(AMOUNT, "safe");
    assert!(shop.kafka.bounds(&shop.orders, 0).0 > 0);
}

#[test]
fn a_future_timestamp_delays_the_date_and_a_past_one_does_not_hide_a_write() {
    let shop = Shop::open(1, &[("retention.ms", "36000000"), ("message.timestamp.after.max.ms", "999999999999")]);
    shop.write([dated(-100.0, both()), dated(5.0, old())]);
    shop.deprecate_amount("");
    // Retention counts from the largest timestamp at or before the old message.
    let check = until("the date", || shop.expect(AMOUNT, "waiting: in-log"), |check| check["earliest"].is_string());
    assert_eq!(hours_until(&check["earliest"]), 110);

    shop.ok(&format!("deprecate {AMOUNT} --quiet 1h"));
    shop.expect(AMOUNT, "waiting: groups-settling in-log");
    shop.write([dated(9000.0, old())]);
    shop.expect(AMOUNT, "blocked: still-written groups-settling in-log");

    shop.write([dated(-200.0, old())]);
    shop.expect_saying(AMOUNT, "blocked: still-written groups-settling in-log", "offset 3.");
    shop.delete_before(0, 4);
    shop.ok(&format!("deprecate {AMOUNT} --quiet 1s"));
    shop.expect(AMOUNT, "safe");
}

#[test]
fn a_topic_that_is_made_again_is_read_again_whether_shorter_or_longer() {
    let mut shop = Shop::open(2, &[]);
    shop.write(times(10, both()));
    shop.deprecate_amount("");
    for (length, watched) in [(3, false), (30, false), (60, true)] {
        shop.expect(AMOUNT, "safe");
        let make_again = |shop: &Shop| {
            shop.delete_topic();
            shop.kafka.create_topic("orders", 1, &[]);
            shop.write([old()].into_iter().chain(times(length, both())));
        };
        if watched {
            make_again(&shop)
        } else {
            shop.unseen(make_again)
        }
        shop.expect_saying(AMOUNT, "waiting: in-log", "partition 0, offset 0.");
        shop.delete_before(0, 1);
    }
    shop.expect(AMOUNT, "safe");
}

#[test]
fn an_added_partition_is_read_from_its_start() {
    let shop = Shop::open(1, &[]);
    shop.write([both()]);
    shop.kafka.commit("billing", &shop.orders, &[(0, 1)]);
    shop.deprecate_amount("--no-replay");
    shop.expect(AMOUNT, "safe");
    let more = [NewPartitions::new(&shop.orders, 3)];
    block_on(shop.kafka.admin.create_partitions(&more, &AdminOptions::new())).unwrap().remove(0).unwrap();
    let admin = Kafka::shared().admin;
    until("the partition", || admin.inner().fetch_watermarks(&shop.orders, 2, PATIENCE), Result::is_ok).unwrap();
    shop.write([on(2, old())]);
    shop.expect_saying(AMOUNT, "waiting: group-behind", "partition 2, offset 0.");
    shop.kafka.commit("billing", &shop.orders, &[(2, 1)]);
    shop.expect(AMOUNT, "safe");
    assert!(!shop.server.log().contains("cannot read"), "{}", shop.server.log());
}

#[test]
fn every_codec_is_read() {
    let shop = Shop::open(1, &[]);
    shop.write([both()]);
    shop.deprecate_amount("");
    for (index, codec) in (1..).zip(["gzip", "snappy", "lz4", "zstd"]) {
        // A batch that compression would not shrink is sent plain.
        let padded = json!({"amount": 5, codec: "x".repeat(5000)});
        shop.kafka.produce_with(&[("compression.type", codec)], &shop.orders, [padded]);
        shop.expect_saying(AMOUNT, "waiting: in-log", &format!("offset {index}."));
    }
    assert_eq!(field_counts(&shop.counted(5))["amount"], 5);
    shop.delete_before(0, 5);
    shop.expect(AMOUNT, "safe");
}

#[test]
#[allow(unsafe_code)]
fn a_header_name_that_is_not_utf8_hides_neither_the_message_nor_its_other_headers() {
    let shop = Shop::open(1, &[]);
    // rdkafka takes only text for a name, and hands its bytes to librdkafka unread.
    let name = unsafe { String::from_utf8_unchecked(vec![0xff, 0xfe, b'x']) };
    let headers = vec![(name, b"?".to_vec()), ("schemaVersion".to_owned(), b"1".to_vec())];
    shop.write([Message { headers, ..both() }]);
    shop.ok("declare @billing @orders --versions 1,2");
    shop.ok("deprecate @orders --version 1 --quiet 1s");
    shop.expect("@orders --version 1", "waiting: in-log");
    shop.delete_before(0, 1);
    shop.expect("@orders --version 1", "safe");
}
