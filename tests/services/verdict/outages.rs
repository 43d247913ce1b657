//! Brokers and servers that stop, and what the verdict says meanwhile and afterwards.

use std::time::Duration;

use serde_json::{Value, json};

use super::shop::{AMOUNT, Shop, both, field_counts, old, on, times};
use crate::support::{Broker, Engine, Kafka, Output, until};

#[test]
fn a_broker_that_goes_away_makes_the_verdict_unknown_until_it_is_back() {
    let mut broker = Broker::start(&[]);
    let shop = Shop::open_on(broker.kafka(), 1, &[], "");
    shop.write([both()]);
    shop.kafka.commit("billing", &shop.orders, &[(0, 1)]);
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");

    let is_stale_for = |cause: &str| {
        let check = until(cause, || shop.check(AMOUNT), |check| check["reasons"].to_string().contains(cause));
        assert_eq!(check["verdict"], "unknown");
    };
    // It still answers, like a fenced broker, but names no broker at all.
    Output::of(&mut broker.tool("ClusterTool", "unregister --id 1")).succeeds();
    is_stale_for("cannot reach Kafka");
    broker.stop("KILL");
    is_stale_for("Connection refused");
    broker.resume();
    broker.await_leader(&shop.orders, 0);
    shop.write([old()]);
    shop.expect(AMOUNT, "waiting: in-log");
    broker.kafka().delete_before(&shop.orders, 0, 2);
    shop.expect(AMOUNT, "safe");
}

/// A broker that loses the end of a log and comes back under a new epoch is what an unclean election looks like.
#[test]
fn a_log_that_is_cut_and_rewritten_is_read_again() {
    let mut broker = Broker::start(&[]);
    let mut shop = Shop::open_on(broker.kafka(), 3, &[], "");
    let segments =
        [0, 1, 2].map(|partition| broker.partition_folder(&shop.orders, partition).join(format!("{:020}.log", 0)));
    let write_each = |count| shop.write((0..3).flat_map(|partition| times(count, on(partition, both()))));
    write_each(5);
    let kept = segments.clone().map(|file| std::fs::metadata(file).unwrap().len());
    write_each(5);
    shop.deprecate_amount("");
    shop.expect(AMOUNT, "safe");

    shop.unseen(|shop| {
        broker.stop("KILL");
        for (file, length) in segments.iter().zip(kept) {
            std::fs::File::options().write(true).open(file).unwrap().set_len(length).unwrap();
        }
        broker.resume();
        // Shorter than it was, just as long, and longer.
        for (partition, more) in [(0, 1), (1, 4), (2, 9)] {
            broker.await_leader(&shop.orders, partition);
            shop.write([old()].into_iter().chain(times(more, both())).map(|message| on(partition, message)));
        }
    });
    let kafka = broker.kafka();
    assert_eq!([0, 1, 2].map(|partition| kafka.bounds(&shop.orders, partition).1), [7, 10, 15]);
    let old_offsets = || marks(&shop).into_iter().map(|marks| marks["old"].clone()).collect::<Vec<_>>();
    until("each old message", old_offsets, |offsets| *offsets == [5, 5, 5]);
    shop.expect(AMOUNT, "waiting: in-log");
    (0..3).for_each(|partition| kafka.delete_before(&shop.orders, partition, 6));
    shop.expect(AMOUNT, "safe");
}

fn details(shop: &Shop) -> Value {
    let id = shop.check(AMOUNT)["deprecation"]["id"].take();
    let url = format!("{}/api/v1/deprecations/{}", shop.server.url, id.as_str().unwrap());
    reqwest::blocking::get(url).unwrap().json().unwrap()
}

/// What has been checked on each partition, and where its marks are.
fn marks(shop: &Shop) -> Vec<Value> {
    let brief = |own: &Value| json!({"checked": [own["checked_from"], own["checked_to"]], "old": own["old"]["offset"], "carries": own["carries"]["offset"]});
    details(shop)["partitions"].as_array().unwrap().iter().map(brief).collect()
}

fn killed_while_reading_ends_like_an_unbroken_run(engine: Engine) {
    const ROUNDS: usize = 8;
    const BATCH: usize = 3000;
    let kafka = Kafka::shared();
    let orders = kafka.create_topic("orders", 2, &[]);
    let batch = || {
        let message = |index| if index == 1234 { both() } else { json!({"id": 1, "money": 5}).into() };
        (0..2).flat_map(move |partition| (0..BATCH).map(move |index| on(partition, message(index))))
    };
    kafka.produce(&orders, [on(0, old()), on(1, old())].into_iter().chain((0..ROUNDS).flat_map(|_| batch())));
    let twin = Kafka { prefix: kafka.prefix.clone(), ..Kafka::shared() };
    let mut killed = Shop::watch(kafka, orders.clone(), engine, "");
    let unbroken = Shop::watch(twin, orders, engine, "");
    unbroken.deprecate_amount("");
    killed.deprecate_amount("");

    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..ROUNDS {
        // This pause chooses the moment; nothing waits on it.
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
        killed.server.stop("KILL");
        killed.write(batch());
        killed.server.resume();
    }

    let (batches, end) = (2 * ROUNDS, 2 * ROUNDS * BATCH + 1);
    let expected = json!({"checked": [0, end], "old": 0, "carries": end - BATCH + 1234});
    let outcomes = [&killed, &unbroken].map(|shop| {
        until("the whole log", || marks(shop), |marks| *marks == [expected.clone(), expected.clone()]);
        shop.expect(AMOUNT, "waiting: in-log");
        (field_counts(&shop.counted(2 * end as u64)), details(shop)["shapes"].take())
    });
    assert_eq!(outcomes[0].0, json!({"id": 2 * end, "money": 2 * (end - 1), "amount": 2 * (batches + 1)}));
    assert_eq!(outcomes[0], outcomes[1]);
    (0..2).for_each(|partition| killed.delete_before(partition, 1));
    killed.expect(AMOUNT, "safe");
}

#[test]
fn kill_9_loses_and_repeats_nothing_on_sqlite() {
    killed_while_reading_ends_like_an_unbroken_run(Engine::Sqlite);
}

#[test]
fn kill_9_loses_and_repeats_nothing_on_postgres() {
    killed_while_reading_ends_like_an_unbroken_run(Engine::Postgres);
}
