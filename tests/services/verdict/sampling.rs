//! Topics with no deprecation, which are sampled within a budget.

use serde_json::{Value, json};

use super::shop::{Shop, field_counts, on};
use crate::support::{Engine, Kafka, until};

/// The server makes one pass when it starts, and then only when asked.
const ON_DEMAND: &str = "refresh = '1h'\nstale_after = '2h'\n";

#[test]
fn large_messages_keep_to_the_budget_and_each_first_look_still_spans_its_log() {
    const PARTITIONS: i32 = 6;
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", PARTITIONS, &[]);
    let pad = "x".repeat(100_000);
    let message = |partition, offset: i32| {
        let era = ["early", "middle", "late"][offset as usize / 10];
        on(partition, format!(r#"{{"{era}":1,"pad":"{pad}"}}"#).into_bytes().into())
    };
    let messages = (0..PARTITIONS).flat_map(|partition| (0..30).map(move |offset| message(partition, offset)));
    kafka.produce_with(&[("compression.type", "lz4"), ("batch.num.messages", "1")], &orders, messages);
    let shop = Shop::watch(kafka, orders, Engine::Sqlite, &format!("{ON_DEMAND}sample_bytes = 1000000"));

    let read = |topic: &Value| topic["census"]["messages"].as_u64().unwrap();
    let first = until("a sample", || shop.topic(), |topic| read(topic) > 0);
    assert!(read(&first) <= 20, "{} messages of 100 kB for a budget of 1 MB", read(&first));
    let next_pass = || {
        // A topic that the server does not know makes it look at Kafka again.
        shop.run("declare @sms @missing --reads id");
        shop.topic()
    };
    let last = until("every partition", next_pass, |topic| read(topic) >= 8 * PARTITIONS as u64);
    let counts = field_counts(&last);
    assert!(
        ["early", "middle", "late"].iter().all(|era| counts[era].as_i64() >= Some(2 * i64::from(PARTITIONS))),
        "{counts}"
    );
    assert!(read(&last) <= 10 * PARTITIONS as u64, "{counts}");
}

#[test]
fn every_one_of_many_partitions_gets_its_first_look_and_is_read_in_full_when_it_matters() {
    const PARTITIONS: i32 = 300;
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", PARTITIONS, &[("segment.index.bytes", "1024")]);
    let message = |partition| if partition == 299 { json!({"fax": 1}) } else { json!({"id": 1}) };
    kafka.produce(&orders, (0..PARTITIONS).map(|partition| on(partition, message(partition).into())));
    let shop = Shop::watch(kafka, orders, Engine::Sqlite, "refresh = '1s'\nstale_after = '20s'");
    assert_eq!(field_counts(&shop.counted(300)), json!({"id": 299, "fax": 1}));

    shop.ok("declare @sms @orders --reads id");
    shop.ok("deprecate @orders --field fax --quiet 1s");
    let held = |check: &Value| check["reasons"].to_string().contains("partition 299, offset 0");
    until("the old message", || shop.check("@orders --field fax"), held);
    shop.delete_before(299, 1);
    shop.expect("@orders --field fax", "safe");
    shop.delete_topic();
}
