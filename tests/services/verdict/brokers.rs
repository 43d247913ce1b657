//! Two brokers, between which leaders and coordinators move as they do in a rolling restart.

use serde_json::json;

use super::shop::{AMOUNT, STOP_FAX, Shop, both, old, on};
use crate::support::{Broker, Engine, Kafka, Output, PATIENCE, free_port, until};

const OFFSETS: &str = "__consumer_offsets";
/// Their names' hashes differ by one, so they fall on different partitions of [`OFFSETS`].
const GROUPS: [&str; 2] = ["group-0", "group-1"];

fn two_brokers() -> [Broker; 2] {
    let controller = free_port().to_string();
    let shared = ["--format-arg", "--cluster-id=twoBrokersTestCluster0", "offsets.topic.num.partitions=2"];
    // A dead broker outlasts a request's time-out before its partitions move.
    let first = ["--controller-port", &controller, "broker.session.timeout.ms=25000"];
    let first = Broker::start(&[&shared[..], &first].concat());
    let second = [
        "node.id=2",
        "process.roles=broker",
        "listeners=PLAINTEXT://127.0.0.1:{port}",
        &format!("controller.quorum.voters=1@127.0.0.1:{controller}"),
    ];
    [first, Broker::start(&[&shared[..], &second].concat())]
}

/// Puts each of a topic's two partitions on its `replicas`, and returns once the first of them leads it.
fn reassign(broker: &Broker, topic: &str, replicas: [&[i32]; 2]) {
    let moves = [0, 1].map(|index| json!({"topic": topic, "partition": index, "replicas": replicas[index]}));
    let plan = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&plan, json!({"version": 1, "partitions": moves}).to_string()).unwrap();
    let mut tool = broker.tool("reassign.ReassignPartitionsCommand", "--execute");
    Output::of(tool.arg("--reassignment-json-file").arg(plan.path())).succeeds();
    let kafka = broker.kafka();
    let has_moved = || {
        let metadata = kafka.admin.inner().fetch_metadata(Some(topic), PATIENCE).unwrap();
        metadata.topics()[0].partitions().iter().all(|partition| {
            let wanted = replicas[partition.id() as usize];
            partition.leader() == wanted[0] && partition.isr().len() == wanted.len()
        })
    };
    until("the new leaders", has_moved, |moved| *moved);
}

#[test]
fn groups_are_followed_from_one_coordinator_to_the_next() {
    let [broker, mut second] = two_brokers();
    let listed = Shop::open_on(broker.kafka(), 2, &[], "");
    let twin = Kafka { prefix: listed.kafka.prefix.clone(), ..broker.kafka() };
    let stating = "[clusters.default]\ngroups = ['@group-0', '@group-1', '@never-started']";
    let stated = Shop::watch(twin, listed.orders.clone(), Engine::Sqlite, stating);
    listed.deprecate_fax(10);
    stated.deprecate_fax(0);
    let _member = listed.kafka.join("live", &listed.orders, &[("enable.auto.commit", "false")]);
    for shop in [&listed, &stated] {
        GROUPS.iter().chain(&["live"]).for_each(|group| drop(shop.ok(&format!("declare @{group} @orders --reads id"))));
    }

    let commits_are_seen = |offset| {
        GROUPS.iter().for_each(|group| drop(listed.kafka.commit(group, &listed.orders, &[(0, offset)])));
        for shop in [&listed, &stated] {
            GROUPS.iter().for_each(|group| drop(shop.expect_lag(&format!("@{group}"), 10 - offset)));
            shop.expect(STOP_FAX, "safe");
        }
    };
    reassign(&broker, &listed.orders, [&[1], &[2]]);
    reassign(&broker, &listed.orders, [&[1, 2], &[2, 1]]);
    for (offset, replicas) in (1..).zip([[&[1][..], &[2]], [&[2], &[2]], [&[2, 1], &[2, 1]]]) {
        reassign(&broker, OFFSETS, replicas);
        commits_are_seen(offset);
    }
    second.stop("KILL");
    commits_are_seen(4);
}

#[test]
fn a_group_with_a_blank_name_hides_no_other() {
    let broker = Broker::start(&[]);
    let shop = Shop::open_on(broker.kafka(), 1, &[], "");
    shop.deprecate_fax(1);
    let elsewhere = shop.kafka.create_topic("other", 1, &[]);
    let blank = format!("--reset-offsets --to-earliest --execute --group ' ' --topic {elsewhere}");
    Output::of(&mut broker.tool("consumer.group.ConsumerGroupCommand", &blank)).succeeds();
    shop.kafka.commit("billing", &shop.orders, &[(0, 1)]);
    let doctor = shop.ok("doctor");
    assert!(doctor.stdout.contains("every group (2)"), "{doctor:?}");
}

#[test]
fn logs_are_followed_from_one_leader_to_the_next() {
    let [broker, mut second] = two_brokers();
    let shop = Shop::open_on(broker.kafka(), 2, &[], "");
    shop.write([on(0, both()), on(1, both())]);
    shop.kafka.commit("billing", &shop.orders, &[(0, 1), (1, 1)]);
    shop.deprecate_amount("");
    let old_messages_come_and_go = || {
        shop.expect(AMOUNT, "safe");
        for partition in [0, 1] {
            broker.kafka().produce(&shop.orders, [on(partition, old())]);
            shop.expect(AMOUNT, "waiting: in-log");
            let kafka = broker.kafka();
            kafka.delete_before(&shop.orders, partition, kafka.bounds(&shop.orders, partition).1);
            shop.expect(AMOUNT, "safe");
        }
    };
    for replicas in [[&[1][..], &[2]], [&[2], &[1]], [&[2, 1], &[1, 2]]] {
        reassign(&broker, &shop.orders, replicas);
        old_messages_come_and_go();
    }

    reassign(&broker, OFFSETS, [&[1], &[1]]);
    second.stop("TERM");
    old_messages_come_and_go();
}
