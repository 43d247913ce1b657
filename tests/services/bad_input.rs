//! Mistakes get a message that names the cause, and exit code 2 or a 4xx.

use serde_json::{Value, json};

use crate::support::{Kafka, Output, Server, lastreader};

fn closed_port() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
fn what_cannot_be_reached_is_named() {
    let (closed, folder) = (closed_port(), tempfile::tempdir().unwrap());
    let run = |arguments: String| Output::of(lastreader(&arguments).current_dir(&folder));
    run(format!("scan orders --brokers {closed}")).fails_with("Connection refused");
    run(format!("serve --brokers {closed} --listen 127.0.0.1:0"))
        .fails_with(&format!("cannot reach Kafka at {closed}"));
    run(format!("topics --server {closed}")).fails_with("cannot reach lastreader");
    let database =
        run(format!("serve --brokers {closed} --listen 127.0.0.1:0 --database postgres://me:hunter2@{closed}/db"));
    database.fails_with("cannot connect to PostgreSQL");
    assert!(!database.stderr.contains("hunter2"));
}

#[test]
fn malformed_flags_and_settings_are_named() {
    for (arguments, cause) in [
        ("serve", "no brokers are set"),
        ("serve --brokers a:1 --refresh soon", "\"soon\" is not a duration"),
        ("serve --brokers a:1 --config missing.toml", "cannot read missing.toml"),
        ("serve --brokers a:1 --listen 127.0.0.1:0 --database mysql://x", "not mysql://"),
        ("scan orders --brokers a:1 -X sasl.usrname=u", "Did you mean `sasl.username`?"),
        ("scan --file missing.jsonl", "cannot read missing.jsonl"),
        ("check orders --field 'items[0]'", "write [] for an array's elements"),
        ("check orders --field a --whole-topic", "cannot be used with"),
    ] {
        Output::of(&mut lastreader(arguments)).fails_with(cause);
    }
    Output::of(lastreader("serve").env("LASTREADER_REFRSH", "1s"))
        .fails_with("LASTREADER_REFRSH is not a setting. Did you mean `refresh`?");
}

#[test]
fn unknown_names_suggest_the_nearest_and_create_nothing() {
    let kafka = Kafka::shared();
    let (orders, typo) = (kafka.create_topic("orders", 1, &[]), kafka.name("ordrs"));
    let suggestion = format!("Did you mean `{orders}`?");
    Output::of(&mut lastreader(&format!("scan {typo} --brokers {}", kafka.brokers))).fails_with(&suggestion);
    let server = Server::start(&kafka);
    server.run(&format!("deprecate {typo} --field fax")).fails_with(&suggestion);
    server.run(&format!("declare sms {typo} --reads id")).fails_with(&suggestion);
    server.run(&format!("check {orders} --field fax")).fails_with("has no deprecation `--field fax`");
    server
        .run(&format!("deprecate {orders} --field fax --not-before 01/02/2028"))
        .fails_with("could mean 2028-02-01 or 2028-01-02");
    server.run("status nobody").fails_with("group `nobody` is not known");
    assert_eq!(server.ok("deprecations --json").json(), json!([]));
}

#[test]
fn a_malformed_request_gets_a_4xx_that_names_the_field() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    let server = Server::start(&kafka);
    let post = |body: String| {
        let request = reqwest::blocking::Client::new().post(format!("{}/api/v1/usage", server.url));
        let response = request.header("content-type", "application/json").body(body).send().unwrap();
        (response.status().as_u16(), response.json::<Value>().unwrap()["error"].as_str().unwrap_or_default().to_owned())
    };
    for (key, value) in [
        ("reads", json!(["a..b"])),
        ("source", json!("guessed")),
        ("partitions", json!([-1])),
        ("group", json!("")),
        ("raeds", json!([])),
        ("strict", json!("yes")),
    ] {
        let mut report = json!({"group": "sms", "topic": topic, "source": "typed"});
        report[key] = value;
        let (status, error) = post(report.to_string());
        assert!(status == 400 && error.starts_with(key), "{key}: {status} {error}");
    }
    assert_eq!(post("{".to_owned()).0, 400);
    assert_eq!(post(format!("{{\"reads\":{}", "[".repeat(100_000))).0, 400);
    assert_eq!(post(" ".repeat((4 << 20) + 1)).0, 413);
}
