//! Each release leaves a database in tests/releases, which every later one must open whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use diesel::connection::SimpleConnection;
use diesel::{Connection, PgConnection};
use lastreader::app::App;
use lastreader::config::Settings;
use lastreader::domain::time::{Span, Time};
use lastreader::domain::{access, alert, census, cluster, contents, deprecation, drift, group, marks, topic, usage};
use lastreader::store::{CensusSummary, Change, HistoryOf, SinceBackup, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{await_count, deprecate_amount, orders, tables};
use crate::alerts::inbox::{Hooks, Mailpit};
use crate::support::{Engine, Kafka, Message, Server, until};

/// What a release made of its database, kept beside it.
#[derive(Serialize, Deserialize)]
struct Record {
    at: Time,
    verdicts: BTreeMap<String, Value>,
}

/// The settings that verdicts depend on, for writing and for opening.
const SETTINGS: &str = "stale_after = '1h'\nlongest_idle = 0\n";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

/// Levels, reasons, dates and states. Sentences may be reworded.
fn verdicts(database: &str, at: Time) -> BTreeMap<String, Value> {
    let settings = Settings::parse(&format!("database = '{database}'\n{SETTINGS}[clusters.default]")).unwrap();
    let app = App::open(settings).unwrap();
    app.set_clock(at);
    let assessments = app.assessments(None).unwrap();
    let summaries = assessments.iter().map(|own| {
        let steps = own.steps().map(|step| {
            let reasons = Vec::from_iter(step.reasons.iter().map(|reason| json!([reason.code, reason.group])));
            json!({"step": step.step, "verdict": step.verdict, "reasons": reasons, "latest": step.latest})
        });
        let groups = BTreeMap::from_iter(own.groups.iter().map(|group| (&group.name, group.state)));
        let summary = json!({"stage": own.stage, "as_of": own.as_of, "steps": Vec::from_iter(steps), "groups": groups});
        (own.deprecation.arguments.clone(), summary)
    });
    summaries.collect()
}

/// Parses a column's JSON as the type that the store takes it for, and writes it again.
fn reread(table: &str, column: &str, text: &str) -> Value {
    fn as_type<T: Serialize + DeserializeOwned>(text: &str) -> Value {
        serde_json::from_str(&serde_json::to_string(&serde_json::from_str::<T>(text).unwrap()).unwrap()).unwrap()
    }
    let parse = match (table, column) {
        ("baselines", "body") => as_type::<drift::Baseline>,
        ("censuses", "body") => as_type::<census::Census>,
        ("censuses", "summary") => as_type::<CensusSummary>,
        ("clusters", "body") => as_type::<cluster::Cluster>,
        ("contents", "body") => as_type::<contents::Contents>,
        ("deprecations", "body") => as_type::<deprecation::Deprecation>,
        ("findings", "body") => as_type::<drift::Finding>,
        ("ledgers", "body") => as_type::<alert::ledger::Ledger>,
        ("marks", "body") => as_type::<marks::Marks>,
        ("notices", "body") => as_type::<alert::Alert>,
        ("outbox", "body") => as_type::<alert::delivery::Delivery>,
        ("outbox", "letter") => as_type::<alert::Letter>,
        ("presences", "body") => as_type::<group::Presence>,
        ("sessions", "body") => as_type::<access::Holder>,
        ("tokens", "body") => as_type::<access::Token>,
        ("topics", "body") => as_type::<topic::Topic>,
        ("usages", "body") => as_type::<usage::Usage>,
        _ => panic!("add the type of {table}.{column} here"),
    };
    parse(text)
}

/// Whether `new` has all that `old` has. A field that was renamed with no migration would parse, as its default.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        // serde_json may read a float's last digit differently.
        (Value::Number(new), Value::Number(old)) if old.is_f64() => {
            new.as_f64().zip(old.as_f64()).is_some_and(|(new, old)| (new - old).abs() <= old.abs() * 1e-9)
        }
        _ => new == old,
    }
}

fn assert_opens_whole(file: &Path) {
    let record: Record = serde_json::from_slice(&std::fs::read(file.with_extension("json")).unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.db");
    std::fs::copy(file, &copy).unwrap();
    let postgres = Engine::Postgres.new_database();
    lastreader::store::restore(&copy, &postgres, SinceBackup::Nothing).unwrap();
    for database in [copy.to_str().unwrap(), &postgres] {
        assert_eq!(verdicts(database, record.at), record.verdicts);
    }
    for (table, rows) in tables::dump(&copy) {
        for (column, value) in rows.iter().flat_map(|row| row.as_object().unwrap()) {
            if let Some(text) = value.as_str().filter(|text| text.starts_with('{')) {
                let (new, old) = (reread(&table, column, text), serde_json::from_str(text).unwrap());
                assert!(keeps(&new, &old), "{table}.{column} loses something:\n{old}\n{new}");
            }
        }
    }
}

#[test]
fn the_database_of_every_release_opens_whole() {
    assert!(folder().join(concat!(env!("CARGO_PKG_VERSION"), ".db")).exists(), "run scripts/release-database");
    let files = std::fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|own| own == "db")).for_each(|file| assert_opens_whole(&file));
}

#[test]
fn an_upgrade_tells_a_person_called_lastreader_from_the_service() {
    let by_service = ["found `remove` safe", "voided the answer of `sms`, which", "reopened it: it showed up again"];
    let by_person = ["reopened it", "waived `sms` until 3 Mar 2027: found `x`"];
    let forget_migration = "DELETE FROM __diesel_schema_migrations WHERE version = '20270102000700'";
    let folder = tempfile::tempdir().unwrap();
    let (file, postgres) = (folder.path().join("old.db"), Engine::Postgres.new_database());
    for database in [file.to_str().unwrap(), &postgres] {
        let row = |change: &str| Change {
            at: chrono::Utc::now(),
            actor: "lastreader".to_owned(),
            cluster: "default".to_owned(),
            topic: "orders".to_owned(),
            deprecation: Some("id".to_owned()),
            group: None,
            change: change.to_owned(),
        };
        let mut changes = by_service.into_iter().chain(by_person);
        Store::open(database).unwrap().write(|db| changes.try_for_each(|change| db.record(&row(change)))).unwrap();
        match database == postgres {
            true => PgConnection::establish(database).unwrap().batch_execute(forget_migration).unwrap(),
            false => tables::connect(&file)
                .batch_execute(&format!("PRAGMA busy_timeout = 30000; {forget_migration}"))
                .unwrap(),
        }
        let rows = Store::open(database).unwrap().read(|db| db.history(HistoryOf::Deprecation("id"), 10)).unwrap();
        let of =
            |actor: &str| Vec::from_iter(rows.iter().rev().filter(|row| row.actor == actor).map(|row| &row.change));
        assert_eq!(of("lastreader"), by_service);
        assert_eq!(of("user lastreader"), by_person);
    }
}

/// Uses every kind of deprecation, usage and excuse.
fn play(kafka: &Kafka, server: &Server) {
    let topic = kafka.create_topic("orders", 2, &[]);
    let legacy = kafka.create_topic("legacy", 1, &[]);
    let versioned = |version: i32| json!({"eventType": "Paid", "version": version, "id": 1, "money": 5});
    kafka.produce(&topic, orders(0..70, 2).chain([1, 2].map(versioned).map(Message::from)));
    kafka.produce(&topic, [b"\xff not JSON".to_vec()]);
    let [sms, billing, audit, old, _] =
        ["sms", "billing", "audit", "old", "cache-1"].map(|group| kafka.commit(group, &topic, &[(0, 10), (1, 5)]));
    deprecate_amount(server, &topic);
    let amount = format!("{topic} --field amount");
    for command in [
        format!("deprecate {amount} --note 'Read `money`.' --not-before 'in 30 days' --rollout 1d"),
        format!("deprecate {topic} --version 1 --replacement 2 --no-replay"),
        format!("deprecate {topic} --event Paid"),
        format!("deprecate {topic} --require money"),
        format!("deprecate {legacy} --whole-topic --quiet 0"),
        format!("declare {sms} {topic} --reads id,amount --versions 1 --events Paid --strict"),
        format!("declare {} {topic} --reads money --fallbacks amount", kafka.name("cache-*")),
        format!("answer {amount} --group {sms} --migrating-by 'in 20 days'"),
        format!("answer {amount} --group {billing} --not-affected"),
        format!("waive {amount} --group {audit} --because 'it copies bytes' --until 'in 60 days'"),
        format!("retire {old} --because 'shut down'"),
    ] {
        server.ok(&command);
    }
    for source in ["typed", "traced"] {
        let report = json!({"group": billing, "topic": topic, "source": source, "instance": source, "partitions": [0, 1], "reads": ["money"]});
        let client = lastreader::api::Client::new(&server.url, None, None).unwrap();
        client.post::<Value>(&["usage"], &report).unwrap();
    }
    await_count(server, &topic, 73);
    server.expect(&format!("{legacy} --whole-topic"), "safe");

    let clicks = kafka.create_topic("clicks", 1, &[]);
    for (key, count) in [("page_id", 40), ("pageId", 80)] {
        kafka.produce(&clicks, (0..40).map(|id| json!({key: id, "dwell": 1.5})));
        await_count(server, &clicks, count);
        server.ok(&format!("declare {sms} {clicks} --reads page_id"));
    }
    let outbox = || server.ok("alerts --json").json();
    until("a letter that waits", outbox, |outbox| outbox["pending"].as_i64() > Some(0));
    // Last, since from here on everyone must sign in.
    server.ok("token create ci --role admin --expires 90d");
}

#[test]
#[ignore = "it rewrites this release's database; scripts/release-database runs it"]
fn write_the_database_of_this_release() {
    let (kafka, mailpit, hooks) = (Kafka::shared(), Mailpit::start(""), Hooks::start());
    mailpit.fail(100);
    let team = format!("topics = ['*'], groups = ['*'], emails = ['shop@example.com'], webhook = '{}/hook'", hooks.url);
    let email = format!("url = 'smtp://127.0.0.1:{}', gather = '1s'", mailpit.port);
    let mut server = Server::start_with(
        &kafka,
        Engine::Sqlite,
        &format!("{SETTINGS}teams.shop = {{ {team} }}\nemail = {{ {email} }}"),
    );
    play(&kafka, &server);
    server.stop("TERM");
    let (database, at) = (server.folder.path().join("lastreader.db").display().to_string(), chrono::Utc::now());
    let sign_in = |db: &mut lastreader::store::Db| {
        let holder = access::Holder::Token { hash: db.tokens()?.remove(0).0 };
        db.add_session("0", &holder, at + Span::days(1))
    };
    Store::open(&database).unwrap().write(sign_in).unwrap();

    let file = folder().join(concat!(env!("CARGO_PKG_VERSION"), ".db"));
    std::fs::create_dir_all(folder()).unwrap();
    std::fs::remove_file(&file).ok();
    lastreader::store::back_up(&database, &file).unwrap();
    // It stands for a server's own database, so it must not open as a backup.
    tables::connect(&file).batch_execute("PRAGMA user_version = 0").unwrap();
    let record = serde_json::to_string_pretty(&Record { at, verdicts: verdicts(&database, at) }).unwrap();
    std::fs::write(file.with_extension("json"), record + "\n").unwrap();
    for (table, rows) in tables::dump(&file) {
        assert!(!rows.is_empty(), "make `play` put a row in {table}");
    }
    assert_opens_whole(&file);
}
