//! Changes in the live stream, from a real topic to findings, alerts and the dashboard.

use serde_json::{Value, json};

use crate::alerts::inbox::Mailpit;
use crate::support::browser::{Browser, Scripts};
use crate::support::{Engine, Kafka, Server, until};

fn orders(key: &str, count: i32) -> Vec<Value> {
    (0..count).map(|n| json!({key: 100 + n, "total": 12, "fax": "none"})).collect()
}

/// Produces `messages`, and waits until the census has counted `total`.
fn feed(kafka: &Kafka, server: &Server, topic: &str, messages: Vec<Value>, total: u64) {
    kafka.produce(topic, messages);
    let look = || server.run(&format!("topics {topic} --json"));
    until("the messages to be read", look, |output| output.code == 0 && output.json()["census"]["messages"] == total);
}

fn findings(server: &Server, flags: &str) -> Vec<Value> {
    server.run(&format!("drift --json {flags}")).json().as_array().unwrap().clone()
}

fn titles(server: &Server) -> Vec<String> {
    let mut titles: Vec<_> = findings(server, "").iter().map(|own| own["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

/// `shop` owns the topic, and `sms` and `tax` the groups of those names.
fn teams(mailpit: &Mailpit) -> String {
    format!(
        "email = {{ url = 'smtp://127.0.0.1:{}', gather = '1s' }}\n\
         teams.shop = {{ topics = ['*'], emails = ['shop@example.com'] }}\n\
         teams.sms = {{ groups = ['sms'], emails = ['sms@example.com'] }}\n\
         teams.tax = {{ groups = ['tax'], emails = ['tax@example.com'] }}",
        mailpit.port
    )
}

fn a_rename_is_found_told_and_dismissed(engine: Engine) {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let silent = kafka.commit("audit", &topic, &[(0, 0)]);
    let mailpit = Mailpit::start("");
    let mut server = Server::start_with(&kafka, engine, &teams(&mailpit));
    feed(&kafka, &server, &topic, orders("order_id", 40), 40);
    server.ok(&format!("declare sms {topic} --reads order_id"));
    server.ok(&format!("declare tax {topic} --reads total"));
    server.ok("drift");

    feed(&kafka, &server, &topic, [orders("order_id", 7), orders("orderId", 30)].concat(), 77);
    let found = until("the silent group", || findings(&server, &topic), |all| all[0]["unknown"] == json!([silent]));
    let [found] = &found[..] else { panic!("{found:?}") };
    assert_eq!(found["drift"], json!({"kind": "renamed", "path": "order_id", "to": "orderId"}));
    assert_eq!((&found["first"]["offset"], &found["first"]["exact"]), (&json!(47), &json!(true)));
    assert_eq!(found["hits"], json!(["sms"]));
    let listed = server.run("drift");
    assert!(listed.code == 1 && listed.stdout.contains("partition 0, offset 47"), "{listed:?}");

    for address in ["shop@example.com", "sms@example.com"] {
        let mail = mailpit.mail(address, 1);
        let says = |part: &str| mail["Text"].as_str().unwrap().contains(part);
        assert!(["order_id", "orderId", "offset 47", "It hits"].into_iter().all(says), "{mail}");
    }
    until("the outbox to empty", || server.ok("alerts --json").json(), |outbox| outbox["pending"] == 0);

    server.run("drift --dismiss nothing").fails_with("there is no finding `nothing`");
    server.run("drift nowhere").fails_with("is not known");
    server.ok(&format!("drift --dismiss {}", found["id"].as_str().unwrap()));
    server.stop("TERM");
    server.resume();
    feed(&kafka, &server, &topic, orders("orderId", 40), 117);
    server.ok("drift");
    assert_eq!(findings(&server, "--all")[0]["closed"]["by"], "tester");
    let mails = ["shop", "sms", "tax"].map(|team| mailpit.mails_to(&format!("{team}@example.com")).len());
    assert_eq!(mails, [1, 1, 0]);
}

#[test]
fn on_sqlite() {
    a_rename_is_found_told_and_dismissed(Engine::Sqlite);
}

#[test]
fn on_postgres() {
    a_rename_is_found_told_and_dismissed(Engine::Postgres);
}

#[test]
fn a_draft_raises_nothing_but_its_reader_is_warned() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let mailpit = Mailpit::start("");
    let server = Server::start_with(&kafka, Engine::Sqlite, &teams(&mailpit));
    feed(&kafka, &server, &topic, vec![json!({"draftedAttributes": {"tip": 1}}); 40], 40);
    server.ok(&format!("declare sms {topic} --reads draftedAttributes.tip"));
    feed(&kafka, &server, &topic, vec![json!({"draftedAttributes": {"tip": "none"}}); 40], 80);
    assert!(mailpit.mail("sms@example.com", 1)["Text"].as_str().unwrap().contains("draft path"));
    assert_eq!(findings(&server, "--all").len(), 0);
}

#[test]
fn a_rollback_closes_the_finding_and_a_repeat_is_told_again() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let mailpit = Mailpit::start("");
    let server = Server::start_with(&kafka, Engine::Sqlite, &teams(&mailpit));
    let mut raised = 0;
    for (key, total, open) in [("order_id", 40, 0), ("orderId", 80, 1), ("order_id", 120, 0), ("orderId", 160, 1)] {
        feed(&kafka, &server, &topic, orders(key, 40), total);
        assert_eq!(titles(&server).len(), open, "after {total}");
        raised += open;
        until("an alert for each opening", || mailpit.mails_to("shop@example.com").len(), |told| *told == raised);
    }
    assert_eq!(findings(&server, "--all").len(), 1);
}

#[test]
fn a_removal_is_expected_only_once_stop_writing_is_safe() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let server = Server::start(&kafka);
    feed(&kafka, &server, &topic, orders("id", 40), 40);
    server.ok(&format!("declare tax {topic} --reads total"));
    for field in ["fax", "total"] {
        server.ok(&format!("deprecate {topic} --field {field} --quiet 0"));
    }
    server.expect(&format!("{topic} --field fax --step stop-writing"), "safe");
    let history = || server.ok(&format!("history {topic} --field fax")).stdout;
    until("the verdict to be noted", history, |history| history.contains("`stop-writing` safe"));
    feed(&kafka, &server, &topic, vec![json!({"id": 101}); 40], 80);
    assert_eq!(titles(&server), ["`total` is no longer sent"]);
}

#[test]
fn the_dashboard_dismisses_one_finding_and_deprecates_another() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.commit("audit", &topic, &[(0, 0)]);
    let server = Server::start(&kafka);
    feed(&kafka, &server, &topic, orders("order_id", 40), 40);
    server.ok(&format!("declare <b>sms {topic} --reads order_id,total"));
    feed(&kafka, &server, &topic, vec![json!({"orderId": 101, "total": 1200, "fax": "none"}); 40], 80);

    let browser = Browser::start(Scripts::On);
    browser.open(&server.url);
    browser.expect("#drift", "2 unplanned changes");
    browser.follow("#drift a");
    browser.expect("[data-id=hits]", "<b>sms");
    browser.assert_accessible();
    browser.follow("[data-id=deprecate-finding]");
    let check = server.check(&format!("{topic} --field order_id"));
    assert!(browser.url().ends_with(check["deprecation"]["id"].as_str().unwrap()), "{check}");

    let topic_page = format!("{}/topics/default/{topic}", server.url);
    browser.open(&topic_page);
    browser.expect("[data-id=change]", "total has values about 100 times larger");
    browser.follow("[data-id=dismiss]");
    assert_eq!(browser.url(), topic_page);
    browser.open(&format!("{}/drift", server.url));
    browser.expect("[data-id=no-drift] h2", "No change is open");
    browser.assert_accessible();
    server.ok("drift");
}
