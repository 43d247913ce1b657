//! Several instances on one PostgreSQL.

use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use super::{await_count, deprecate_amount, get, metric, orders};
use crate::alerts::inbox::Mailpit;
use crate::support::{Broker, Engine, Kafka, Message, Postgres, Server, until};

const PARTITIONS: i32 = 6;
const MESSAGING: &str = "messaging@example.com";

fn instance(kafka: &Kafka, database: &str, more: &str) -> Server {
    Server::start_with(kafka, Engine::Sqlite, &format!("database = '{database}'\n{more}"))
}

fn polls(server: &Server) -> bool {
    metric(server, "pass_runs_here", &["poll default"]) == Some(1.0)
}

/// Waits until exactly one of them polls and each has an equal share of the partitions. Returns the one that polls.
#[track_caller]
fn await_division(servers: &[&Server]) -> usize {
    let share = Some(f64::from(PARTITIONS) / servers.len() as f64).filter(|_| servers.len() > 1);
    let look = || Vec::from_iter(servers.iter().map(|own| (polls(own), metric(own, "assigned_partitions", &[]))));
    let seen = until("the work to be divided", look, |seen| {
        seen.iter().filter(|(polls, _)| *polls).count() == 1 && seen.iter().all(|(_, own)| *own == share)
    });
    seen.iter().position(|(polls, _)| *polls).unwrap()
}

/// What reading has found, without the times at which it was found.
fn findings(server: &Server, topic: &str) -> Value {
    let id = server.check(&format!("{topic} --field amount"))["deprecation"]["id"].as_str().unwrap().to_owned();
    let view: Value = serde_json::from_str(&get(server, &format!("/api/v1/deprecations/{id}")).1).unwrap();
    let marks = view["partitions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| json!([own["checked_from"], own["checked_to"], own["carries"]["offset"], own["old"]["offset"]]));
    let census = server.ok(&format!("topics {topic} --json")).json();
    let fields = census["fields"].as_array().unwrap().iter().map(|field| json!([field["path"], field["count"]]));
    json!({"marks": Vec::from_iter(marks), "fields": Vec::from_iter(fields), "shapes": view["shapes"]})
}

#[test]
fn three_count_as_one_through_a_kill_a_freeze_and_a_database_restart() {
    let (kafka, mut postgres) = (Kafka::shared(), Postgres::start());
    let topic = kafka.create_topic("orders", PARTITIONS, &[]);
    let single = Server::start(&kafka);
    let mailpit = Mailpit::start("");
    let settings = format!(
        "takeover = '6s'\nemail = {{ url = 'smtp://127.0.0.1:{}', gather = '1s', digest = 'off' }}\n\
         teams.messaging = {{ groups = ['sms-*'], emails = ['{MESSAGING}'] }}",
        mailpit.port
    );
    let mut three = [(); 3].map(|()| instance(&kafka, &postgres.url, &settings));
    for server in [&single, &three[2]] {
        deprecate_amount(server, &topic);
    }
    let mut written = 0;
    let mut write = || {
        kafka.produce(&topic, orders(written..written + 3000, PARTITIONS));
        written += 3000;
        written
    };
    let mut mails = 0;
    let mut expect_one_mail = |server: &Server| {
        mails += 1;
        server.ok(&format!("declare sms-{mails} {topic} --reads amount"));
        let subject = mailpit.mail(MESSAGING, mails)["Subject"].to_string();
        assert!(subject.contains(&format!("sms-{mails} is affected")), "{subject}");
        until("the outbox to empty", || server.ok("alerts --json").json(), |outbox| outbox["pending"] == 0);
    };

    let poller = await_division(&three.each_ref());
    await_count(&three[0], &topic, write());
    let read = three.each_ref().map(|server| metric(server, "read_bytes_total", &[]).unwrap());
    assert!(read.iter().all(|bytes| *bytes > 0.0), "an instance read nothing: {read:?}");
    expect_one_mail(&three[0]);

    write();
    three[poller].stop("KILL");
    three.swap(poller, 2);
    expect_one_mail(&three[0]);
    let count = write();
    let poller = await_division(&[&three[0], &three[1]]);
    await_count(&three[0], &topic, count);

    three[2].resume();
    three.swap(poller, 0);
    await_division(&three.each_ref());
    write();
    three[0].signal("STOP");
    expect_one_mail(&three[1]);
    let count = write();
    await_division(&[&three[1], &three[2]]);
    await_count(&three[1], &topic, count);
    three[0].signal("CONT");
    until("it to wake", || get(&three[0], "/readyz").0, |status| *status == 200);
    expect_one_mail(&three[0]);
    write();
    await_division(&three.each_ref());

    write();
    postgres.crash();
    until("the outage to show", || get(&three[0], "/readyz").0, |status| *status == 503);
    assert_eq!((get(&three[0], "/healthz").0, metric(&three[0], "database_up", &[])), (200, Some(0.0)));
    let count = write();
    postgres.resume();
    await_division(&three.each_ref());
    assert_eq!(get(&three[0], "/readyz").0, 200);
    expect_one_mail(&three[0]);

    await_count(&single, &topic, count);
    await_count(&three[0], &topic, count);
    let expected = findings(&single, &topic);
    assert_eq!(expected["fields"], json!([["amount", 3429], ["id", 24_000], ["money", 20_571]]));
    three.iter().for_each(|server| assert_eq!(findings(server, &topic), expected));

    assert_eq!(mailpit.mails_to(MESSAGING).len(), 5);
    assert_own_group_is_inert(&kafka, &three[0], &topic);
}

/// It is shown, does not count, and has committed nothing.
fn assert_own_group_is_inert(kafka: &Kafka, server: &Server, topic: &str) {
    let check = server.check(&format!("{topic} --field amount"));
    let ignored = check["groups"].as_array().unwrap().iter().find(|group| group["ignored"] == true);
    let name = ignored.unwrap()["name"].as_str().unwrap();
    assert!(name.starts_with("lastreader-instances-"), "{name}");
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_range(topic, 0, PARTITIONS - 1);
    let client: BaseConsumer = kafka.config(&[("group.id", name)]).create().unwrap();
    let committed = client.committed_offsets(partitions, crate::support::PATIENCE).unwrap();
    assert!(committed.elements().iter().all(|own| own.offset() == Offset::Invalid), "{committed:?}");
}

/// With these times, only a ring or a release can make anything happen before the test gives up.
const NEVER_BY_ITSELF: &str = "refresh = '1h'\nstale_after = '2h'\ntakeover = '5m'";

#[test]
fn a_command_on_any_instance_has_kafka_polled_and_a_clean_stop_hands_over() {
    let (kafka, database) = (Kafka::shared(), Engine::Postgres.new_database());
    let first = instance(&kafka, &database, NEVER_BY_ITSELF);
    until("the first poll", || metric(&first, "cluster_up", &[]), |up| *up == Some(1.0));
    let second = instance(&kafka, &database, NEVER_BY_ITSELF);
    let topic = kafka.create_topic("orders", PARTITIONS, &[]);
    deprecate_amount(&second, &topic);
    let mut pair = [first, second];
    let poller = await_division(&pair.each_ref());
    pair.swap(0, poller);
    let [mut first, second] = pair;

    kafka.produce(&topic, orders(0..600, PARTITIONS));
    let counted = || {
        deprecate_amount(&second, &topic);
        first.ok(&format!("topics {topic} --json")).json()["census"]["messages"].clone()
    };
    until("both to read after a poll that the other asked for", counted, |counted| *counted == 600);

    assert_eq!(first.stop("TERM"), Some(0));
    await_division(&[&second]);
}

#[test]
fn one_alone_joins_no_group_even_after_a_crash() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    for (engine, settings) in [(Engine::Sqlite, "takeover = '5m'"), (Engine::Postgres, "takeover = '2s'")] {
        let mut server = Server::start_with(&kafka, engine, settings);
        deprecate_amount(&server, &topic);
        server.stop("KILL");
        server.resume();
        kafka.produce(&topic, orders(0..10, 1));
        let end = kafka.bounds(&topic, 0).1;
        await_count(&server, &topic, end as i32);
        assert_eq!(server.check(&format!("{topic} --field amount"))["groups"], json!([]));
        assert!(!server.log().contains("number of instances"), "{}", server.log());
    }
}

#[test]
fn two_deployments_on_one_kafka_each_read_everything() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", PARTITIONS, &[]);
    let deployments =
        [(); 2].map(|()| Engine::Postgres.new_database()).map(|url| [(); 2].map(|()| instance(&kafka, &url, "")));
    for [server, _] in &deployments {
        deprecate_amount(server, &topic);
    }
    deployments.iter().for_each(|pair| _ = await_division(&pair.each_ref()));
    kafka.produce(&topic, orders(0..600, PARTITIONS));
    for [server, _] in &deployments {
        await_count(server, &topic, 600);
    }
}

#[test]
fn reading_goes_on_while_the_group_is_refused_and_polling_leaves_an_instance_that_is_cut_off() {
    let (broker, database) = (Broker::start(&[]), Engine::Postgres.new_database());
    let kafka = broker.kafka();
    let topic = kafka.create_topic("orders", PARTITIONS, &[]);
    broker.allow("reader", &format!("--operation Read --operation Describe --topic {topic}"));
    let settings = format!("takeover = '6s'\n{}", broker.as_reader());
    let pair = [(); 2].map(|()| instance(&kafka, &database, &settings));
    deprecate_amount(&pair[0], &topic);
    for server in &pair {
        until("the refusal", || server.log(), |log| log.contains("Read on groups prefixed `lastreader-instances-`"));
    }
    kafka.produce(&topic, orders(0..600, PARTITIONS));
    await_count(&pair[0], &topic, 600);

    broker.allow("reader", "--operation Read --group lastreader-instances- --resource-pattern-type prefixed");
    await_division(&pair.each_ref());

    drop(pair);
    let cut_off = instance(&kafka, &database, &settings.replace("test-only", "wrong"));
    until("its poll to fail", || metric(&cut_off, "pass_failing", &["poll default"]), |own| *own == Some(1.0));
    let healthy = instance(&kafka, &database, &settings);
    until("the other to poll", || metric(&healthy, "cluster_up", &[]), |up| *up == Some(1.0));
    assert!(polls(&healthy));
}

#[test]
fn reading_is_no_faster_than_the_limit() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let server = Server::start_with(&kafka, Engine::Sqlite, "read_rate = '500KB/s'");
    deprecate_amount(&server, &topic);
    let started = Instant::now();
    kafka.produce(&topic, (0..2000).map(|_| Message::from(json!({"amount": "x".repeat(1000)}))));
    await_count(&server, &topic, 2000);
    assert!(started.elapsed() > Duration::from_secs(3), "2 MB were read in {:?}", started.elapsed());
}
