//! Groups that librdkafka's own list leaves out, and groups that Kafka forgets. These affect a whole cluster.

use std::process::{Child, Command, Stdio};

use super::shop::{STOP_FAX, Shop};
use crate::support::{Broker, kafka_script, until};

/// A Java consumer, which runs until it is dropped.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
fn share_and_streams_groups_hold_the_verdict_until_they_declare() {
    let broker = Broker::start(&[
        "group.streams.initial.rebalance.delay.ms=0",
        "group.streams.heartbeat.interval.ms=500",
        "group.streams.min.heartbeat.interval.ms=500",
    ]);
    let shop = Shop::open_on(broker.kafka(), 1, &[], "");
    let quiet = shop.kafka.create_topic("quiet", 1, &[]);
    shop.deprecate_fax(3);
    shop.ok("declare @billing @orders --reads id");
    shop.expect(STOP_FAX, "safe");

    let share = shop.named("--group @queue --topic @orders");
    let share = Running::start(&mut broker.tool("consumer.ConsoleShareConsumer", &share));
    until("the share group", || shop.check(STOP_FAX), |check| check["reasons"][0]["code"] == "groups-hidden");
    shop.expect_saying(STOP_FAX, "unknown: groups-hidden", "lastreader declare @queue");
    assert!(shop.ok("doctor").stdout.contains(&shop.named("`@queue`")));
    shop.ok("declare @queue @orders --reads fax");
    shop.expect(STOP_FAX, "blocked: group-reads");
    shop.ok("declare @queue @orders --reads id");
    shop.expect(STOP_FAX, "safe");
    drop(share);

    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/verdict/StreamsReader.java");
    let mut streams = kafka_script();
    streams.args(["--tool", source, &broker.address, &shop.named("@stream"), &quiet]).arg(shop.server.folder.path());
    let _streams = Running::start(&mut streams);
    // Until it commits, nothing says which topic it reads.
    until("the streams group", || shop.check(STOP_FAX), |check| check["reasons"][0]["code"] == "groups-hidden");
    shop.kafka.produce(&quiet, [serde_json::json!({"id": 1, "fax": "x"})]);
    shop.expect(STOP_FAX, "safe");
    shop.ok("deprecate @quiet --field fax --quiet 1s");
    let stop_quiet = "@quiet --field fax --step stop-writing";
    shop.expect_saying(stop_quiet, "unknown: group-unknown", "@stream");
    shop.expect_lag("@stream", 0);
    shop.ok("declare @stream @quiet --reads id");
    shop.expect(stop_quiet, "safe");
}

#[test]
fn a_group_that_kafka_forgets_counts_until_it_is_retired_and_again_when_it_returns() {
    let broker = Broker::start(&["offsets.retention.minutes=1"]);
    let kafka = broker.kafka();
    let orders = kafka.create_topic("orders", 1, &[]);
    kafka.commit("monthly", &orders, &[(0, 0)]);
    let shop = Shop::watch(kafka, orders, crate::support::Engine::Sqlite, "refresh = '1s'\nstale_after = '10s'");
    shop.deprecate_fax(5);
    shop.ok("declare @billing @orders --reads id");
    until("Kafka to forget it", || shop.expect_lag("@monthly", 5)["forgotten_at"].take(), |at| at.is_string());
    shop.expect_saying(STOP_FAX, "unknown: group-unknown", "@monthly");

    shop.ok("retire @monthly --because 'switched off'");
    shop.expect(STOP_FAX, "safe");
    shop.kafka.commit("monthly", &shop.orders, &[(0, 0)]);
    shop.expect_saying(STOP_FAX, "unknown: group-unknown", "@monthly");
    shop.ok("declare @monthly @orders --reads id");
    shop.expect(STOP_FAX, "safe");
}
