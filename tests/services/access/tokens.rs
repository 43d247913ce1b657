//! Loopback, tokens, sessions, and what each role may change.

use serde_json::json;

use super::{ADMIN, get, new_token, post_form, run_as, sign_in, status, teams, with_session};
use crate::support::{Engine, Kafka, Output, Server, lastreader, until};

#[test]
fn on_loopback_nobody_signs_in_and_only_its_own_names_are_answered() {
    let server = Server::start_with(&Kafka::shared(), Engine::Sqlite, "public_url = 'https://lastreader.example'");
    let as_host = |host: &str| status(get(&server, "/api/v1/topics").header("host", host));
    assert_eq!(["localhost:8780", "127.0.0.1", "[::1]:1", "LOCALHOST"].map(as_host), [200; 4]);
    let strangers = ["rebound.example:8780", "localhost.example", "127.0.0.1.example", "0.0.0.0", "lastreader.example"];
    assert_eq!(strangers.map(as_host), [421; 5]);
    let forwarded = get(&server, "/topics").header("host", "rebound.example").header("x-forwarded-host", "localhost");
    assert_eq!(status(forwarded), 421);
    let signs_of_a_proxy = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];
    assert_eq!(signs_of_a_proxy.map(|name| status(get(&server, "/api/v1/topics").header(name, "192.0.2.1"))), [421; 4]);

    let admin = new_token("", &server, "first --role admin");
    let as_host = |host: &str| status(get(&server, "/api/v1/topics").bearer_auth(&admin).header("host", host));
    assert_eq!(["lastreader.example", "rebound.example"].map(as_host), [200, 421]);
    assert_eq!(status(get(&server, "/api/v1/topics").bearer_auth(&admin).header("x-forwarded-for", "192.0.2.1")), 200);
    let cookie = sign_in(&server, &admin);
    for flag in ["__Host-lastreader-session=", "HttpOnly", "Secure", "SameSite=Lax", "Path=/", "Max-Age=43200"] {
        assert!(cookie.contains(flag), "{cookie}");
    }
}

#[test]
fn other_machines_are_served_only_once_there_is_a_token_and_revoking_the_last_opens_nothing() {
    let mut server = Server::start(&Kafka::shared());
    server.run("serve --listen 0.0.0.0:0").fails_with("nobody would have to sign in");
    server.run("token create ci").fails_with("the first must have the role admin");
    let admin = new_token("", &server, "first --role admin");
    server.run("topics").fails_with("this server needs a token");
    run_as(&admin, &server, "token create first").fails_with("there is a token `first` already");
    run_as(&admin, &server, "token revoke first").succeeds();
    run_as(&admin, &server, "topics").fails_with("the token `first` is revoked");
    server.run("token create second --role admin").fails_with("this server needs a token");

    server.stop("TERM");
    let stored =
        std::fs::read_dir(&server.folder).unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    assert!(!String::from_utf8_lossy(&Vec::from_iter(stored)).contains(&admin["lastreader_".len()..]));

    // The setting is the way back in.
    let settings = std::fs::read_to_string(server.folder.path().join("lastreader.toml")).unwrap();
    server.write("token", &format!("{ADMIN}\r\n"));
    server.write(
        "lastreader.toml",
        &format!("admin_token.file = 'token'\n{}", settings.replace("127.0.0.1:0", "0.0.0.0:0")),
    );
    server.resume();
    server.url = server.url.replace("0.0.0.0", "127.0.0.1");
    server.run("topics").fails_with("this server needs a token");
    assert_eq!(status(get(&server, "/healthz").header("host", "lastreader:8780")), 200);
    let listed = run_as(ADMIN, &server, "token list --json").json();
    assert_eq!([&listed[0]["created_by"], &listed[0]["revoked_by"]], ["tester", "token first"]);
}

#[test]
fn tokens_and_sessions_work_on_every_instance_until_they_end() {
    let kafka = Kafka::shared();
    let settings = format!("database = '{}'\nadmin_token = '{ADMIN}'\n", Engine::Postgres.new_database());
    let one = Server::start_with(&kafka, Engine::Sqlite, &settings);
    let other = Server::start_with(&kafka, Engine::Sqlite, &format!("{settings}session_length = '1s'"));
    let works = |cookie: &str| status(with_session(get(&other, "/api/v1/groups"), cookie)) == 200;

    let reader = new_token(ADMIN, &one, "reader --expires 90d");
    run_as(&reader, &other, "topics").succeeds();
    let [kept, closed] = [(); 2].map(|()| sign_in(&one, &reader));
    assert!(works(&kept) && works(&closed));
    let sign_out = || with_session(post_form(&other, "/sign-out", &[]), &closed);
    assert_eq!(status(sign_out().header("sec-fetch-site", "cross-site")), 403);
    assert_eq!(status(sign_out()), 303);
    assert!(works(&kept) && !works(&closed));
    let short = sign_in(&other, &reader);
    until("the session to expire", || works(&short), |works| !works);
    assert!(works(&kept));
    run_as(ADMIN, &one, "token revoke reader").succeeds();
    assert!(!works(&kept));

    let brief = new_token(ADMIN, &one, "brief --expires 2s");
    until("the token to expire", || run_as(&brief, &other, "topics"), |output| output.code != 0)
        .fails_with("the token `brief` is expired");
    for (arguments, cause) in [
        ("x --expires yesterday", "has already passed"),
        ("x --role team", "needs at least one"),
        ("x --team nobody", "no team `nobody`"),
    ] {
        run_as(ADMIN, &one, &format!("token create {arguments}")).fails_with(cause);
    }
    Output::of(lastreader("topics").env("LASTREADER_SERVER", &one.url).env("LASTREADER_TOKEN", "a\nhunter2"))
        .fails_with("LASTREADER_TOKEN");
}

#[test]
fn a_team_acts_only_for_its_own_groups_and_topics_and_the_history_names_it() {
    let kafka = Kafka::shared();
    let [orders, refunds] = ["orders", "refunds"].map(|name| kafka.create_topic(name, 1, &[]));
    kafka.produce(&orders, [json!({"id": 1, "fax": 2})]);
    let [sms, billing] = ["sms", "billing"].map(|group| kafka.commit(group, &orders, &[(0, 1)]));
    let server =
        Server::start_with(&kafka, Engine::Sqlite, &format!("admin_token = '{ADMIN}'\n{}", teams(&kafka.prefix)));
    let [shop, texts] = ["shop", "texts"].map(|team| new_token(ADMIN, &server, &format!("{team}-ci --team {team}")));
    let fax = format!("{orders} --field fax");

    for (owner, stranger, command) in [
        (&shop, &texts, format!("deprecate {fax}")),
        (&shop, &texts, format!("deprecate {fax} --quiet 1d --owner texts")),
        (&shop, &texts, format!("waive {fax} --group {sms} --because test --until 30d")),
        (&texts, &shop, format!("declare {sms} {orders} --reads id")),
        (&texts, &shop, format!("answer {fax} --group {sms} --not-affected")),
        (&texts, &shop, format!("declare '{sms}-*' {orders} --reads id")),
        (&texts, &shop, format!("retire {sms} --because gone")),
    ] {
        run_as(stranger, &server, &command).fails_with("may not");
        run_as(owner, &server, &command).succeeds();
    }
    for command in [
        format!("declare '{}.*' {orders} --reads id", kafka.prefix),
        format!("declare '*{sms}' {orders} --reads id"),
        format!("answer {fax} --group {billing} --not-affected"),
        format!("deprecate {refunds} --field fax"),
        format!("close {fax}"),
        format!("reopen {fax}"),
        format!("withdraw {fax}"),
        "token create mine --team texts".to_owned(),
    ] {
        run_as(&texts, &server, &command).fails_with("may not");
    }

    let entry = |group| format!("[[declarations]]\ngroup = '{group}'\ntopic = '{refunds}'\nreads = []\n");
    server.write("manifest.toml", &(entry(&sms) + &entry(&billing)));
    run_as(&texts, &server, "apply manifest.toml").fails_with(&format!("may not act for group `{billing}`"));
    assert!(!run_as(&texts, &server, &format!("status {sms} --json")).stdout.contains(&refunds));

    let history = run_as(&texts, &server, &format!("history {fax} --json")).json();
    let by = |verb: &str| {
        let mut changes = history.as_array().unwrap().iter();
        &changes.find(|change| change["change"].as_str().unwrap().starts_with(verb)).unwrap()["actor"]
    };
    assert_eq!([by("deprecated"), by("answered")], ["token shop-ci", "token texts-ci"]);
}

#[test]
fn a_token_that_only_reads_can_run_the_checks_for_ci() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[]);
    kafka.produce(&topic, [json!({"id": 1})]);
    let server = Server::start_with(&kafka, Engine::Sqlite, &format!("admin_token = '{ADMIN}'"));
    let reader = new_token(ADMIN, &server, "ci");
    let declare = format!("declare sms {topic} --reads id");
    for command in [
        format!("diff topic:live topic:live --topic {topic}"),
        format!("{declare} --dry-run"),
        format!("fixtures {topic}"),
    ] {
        until(&command, || run_as(&reader, &server, &command), |output| output.code == 0);
    }
    run_as(&reader, &server, &declare).fails_with("may not");
}
