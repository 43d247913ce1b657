//! A full disk, backups, moving between engines, and a database from a newer release.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use diesel::connection::SimpleConnection;
use diesel::{Connection, PgConnection};
use lastreader::store::Store;

use super::{await_count, deprecate_amount, get, metric, orders, tables};
use crate::support::{Engine, Kafka, Output, Server, lastreader, until};

fn run_in(folder: &Path, arguments: &str) -> Output {
    Output::of(lastreader(arguments).current_dir(folder))
}

#[test]
fn a_full_disk_loses_nothing_and_heals() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 2, &[]);
    let server = Server::start(&kafka);
    deprecate_amount(&server, &topic);
    kafka.produce(&topic, orders(0..100, 2));
    await_count(&server, &topic, 100);
    let limit_files = |size: &str| {
        Output::of(Command::new("prlimit").args([format!("--pid={}", server.id()), format!("--fsize={size}:")]))
            .succeeds()
    };

    limit_files("0");
    kafka.produce(&topic, orders(100..300, 2));
    let declare = format!("declare {} {topic} --reads amount", kafka.name("sms"));
    server.run(&declare).fails_with("nothing was changed");
    until("the poll to fail", || metric(&server, "pass_failing", &["poll"]), |failing| *failing == Some(1.0));
    let check = || Server::brief(&server.check(&format!("{topic} --field amount")));
    until("the verdict to go stale", check, |brief| brief.contains("stale"));

    limit_files("unlimited");
    await_count(&server, &topic, 300);
    server.ok(&declare);
    until("a fresh verdict", check, |brief| brief.contains("group-reads") && !brief.contains("stale"));
}

#[test]
fn a_running_service_moves_to_postgres_and_back_by_backups() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 2, &[]);
    let mut server = Server::start(&kafka);
    deprecate_amount(&server, &topic);
    server.ok(&format!("declare {} {topic} --reads amount", kafka.name("sms")));
    let (which, mut written) = (format!("{topic} --field amount"), 0);
    for (engine, backup) in [(Engine::Postgres, "first.db"), (Engine::Sqlite, "second.db")] {
        kafka.produce(&topic, orders(written..written + 100, 2));
        await_count(&server, &topic, written + 100);
        server.ok(&format!("backup {backup}"));
        server.run(&format!("backup {backup}")).fails_with("exists; name a new file");
        server.run(&format!("restore {backup}")).fails_with("is not empty");
        kafka.produce(&topic, orders(written + 100..written + 200, 2));
        written += 200;

        let (folder, database) = (tempfile::tempdir().unwrap(), engine.new_database());
        let backup = server.folder.path().join(backup);
        run_in(folder.path(), &format!("restore {} --database {database}", backup.display())).succeeds();
        server = Server::start_with(
            &kafka,
            Engine::Sqlite,
            &format!(
                "database = '{}'",
                match engine {
                    Engine::Postgres => database,
                    Engine::Sqlite => folder.path().join(database).display().to_string(),
                }
            ),
        );
        await_count(&server, &topic, written);
        assert_eq!(server.check(&which)["groups"][0]["state"], "reading");
        assert!(server.ok(&format!("history {which}")).stdout.contains("deprecated `amount`"));
    }
}

#[test]
fn every_row_of_every_table_survives_both_engines() {
    let folder = tempfile::tempdir().unwrap();
    let first = folder.path().join("first.db");
    drop(Store::open(first.to_str().unwrap()).unwrap());
    tables::fill(&first);
    let postgres = Engine::Postgres.new_database();
    let steps = [
        format!("restore first.db --nothing-lost --database {postgres}"),
        format!("backup second.db --database {postgres}"),
        "restore second.db --nothing-lost --database third.db".to_owned(),
        "backup fourth.db --database third.db".to_owned(),
    ];
    steps.iter().for_each(|step| drop(run_in(folder.path(), step).succeeds()));
    let (before, after) = (tables::dump(&first), tables::dump(&folder.path().join("fourth.db")));
    assert!(before.len() > 9 && before.values().all(|rows| !rows.is_empty()));
    for (table, rows) in before {
        assert!(after[&table] == rows, "the table {table} differs");
    }
}

#[test]
fn a_file_that_is_no_backup_is_refused_and_nothing_is_made() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("empty"), "").unwrap();
    std::fs::write(folder.path().join("text"), "-- a dump\n".repeat(100)).unwrap();
    for (file, cause) in
        [("empty", "not a database of lastreader's"), ("text", "not a database"), ("none", "No such file")]
    {
        run_in(folder.path(), &format!("restore {file}")).fails_with(cause);
        run_in(folder.path(), &format!("backup out.db --database {file}")).fails_with(cause);
    }
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn only_its_owner_can_read_a_new_database_or_backup() {
    let server = Server::start(&Kafka::shared());
    let postgres = Engine::Postgres.new_database();
    server.ok("backup sqlite.db");
    server.ok("restore sqlite.db --database restored.db");
    server.ok(&format!("restore sqlite.db --database {postgres}"));
    server.ok(&format!("backup postgres.db --database {postgres}"));
    for name in ["lastreader.db", "lastreader.db-wal", "lastreader.db-shm", "sqlite.db", "restored.db", "postgres.db"] {
        let mode = server.folder.path().join(name).metadata().unwrap().permissions().mode();
        assert_eq!(format!("{:o}", mode & 0o777), "600", "{name}");
    }
    server.run("restore sqlite.db --database file:other.db").fails_with("must be a file or a postgres:// URL");
}

const UPGRADE: &str = "INSERT INTO __diesel_schema_migrations (version) VALUES ('29990101000000')";

#[test]
fn a_newer_sqlite_database_is_refused_untouched() {
    let kafka = Kafka::shared();
    for (journal, crashed) in [("DELETE", false), ("WAL", false), ("WAL", true)] {
        let (making, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let made = making.path().join("lastreader.db");
        drop(Store::open(made.to_str().unwrap()).unwrap());
        let mut newer = tables::connect(&made);
        // The pool closes its connections in the background, and the mode cannot change until it has.
        let set_mode = || newer.batch_execute(&format!("PRAGMA journal_mode = {journal}"));
        until("the journal's mode to be set", set_mode, Result::is_ok).unwrap();
        newer.batch_execute(UPGRADE).unwrap();
        let _still_open = crashed.then_some(newer);
        let names = ["lastreader.db", "lastreader.db-wal"];
        names.iter().for_each(|name| drop(std::fs::copy(making.path().join(name), folder.path().join(name))));
        let bytes = || names.map(|name| std::fs::read(folder.path().join(name)).ok());
        let before = bytes();
        let serve = format!("serve --listen 0 --brokers {}", kafka.brokers);
        for command in [&serve, "backup out.db", "restore lastreader.db --database other.db"] {
            run_in(folder.path(), command).fails_with("written by a newer release");
            assert!(bytes() == before, "`{command}` changed a file in {journal} mode");
        }
    }
}

#[test]
fn an_instance_stops_using_a_postgres_that_a_newer_release_has_migrated() {
    let (kafka, database) = (Kafka::shared(), Engine::Postgres.new_database());
    let server = Server::start_with(&kafka, Engine::Sqlite, &format!("database = '{database}'"));
    PgConnection::establish(&database).unwrap().batch_execute(UPGRADE).unwrap();
    until("it to notice", || server.log(), |log| log.contains("written by a newer release"));
    assert_eq!((get(&server, "/readyz").0, server.run("topics").code), (503, 2));
    server.run("serve").fails_with("written by a newer release");
}
