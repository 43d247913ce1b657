//! The lastreader binary: one command, or a running server with a database of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use diesel::connection::SimpleConnection;
use diesel::{Connection, PgConnection};
use serde_json::Value;
use tempfile::TempDir;

use super::{Kafka, unique, until, variable};

#[derive(Clone, Copy, Debug)]
pub enum Engine {
    Sqlite,
    Postgres,
}

impl Engine {
    /// The URL of a new, empty database. A SQLite one is relative to the server's folder.
    pub fn new_database(self) -> String {
        let Self::Postgres = self else { return "lastreader.db".to_owned() };
        let (server, name) = (variable("TEST_POSTGRES"), unique("test"));
        PgConnection::establish(&server).unwrap().batch_execute(&format!("CREATE DATABASE \"{name}\"")).unwrap();
        format!("{server}/{name}")
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    /// It could not answer, and says why.
    #[track_caller]
    pub fn fails_with(&self, cause: &str) {
        assert!(self.code == 2 && self.stderr.contains(cause), "expected {cause:?} in {self:?}");
    }
}

/// The binary, with `arguments` split as a shell would, and none of the caller's own settings.
pub fn lastreader(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lastreader"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("LASTREADER_")) {
        command.env_remove(name);
    }
    command
        .args(shlex::split(arguments).unwrap())
        .env("USER", "tester")
        .current_dir(env!("CARGO_TARGET_TMPDIR"))
        .stdin(Stdio::null());
    command
}

pub struct Server {
    pub url: String,
    pub folder: TempDir,
    process: Option<Child>,
}

impl Server {
    /// Watches only this test's topics, often, and with no waiting for a history.
    pub fn start(kafka: &Kafka) -> Self {
        Self::start_with(kafka, Engine::Sqlite, "")
    }

    /// `settings` is TOML that is laid over those defaults. The cluster is `[clusters.default]`.
    pub fn start_with(kafka: &Kafka, engine: Engine, settings: &str) -> Self {
        let defaults = format!(
            "database = '{}'\nlisten = '127.0.0.1:0'\nrefresh = '300ms'\nstale_after = '3s'\nlongest_idle = 0\n\
             [clusters.default]\nbrokers = '{}'\nonly_topics = ['{}.*']",
            engine.new_database(),
            kafka.brokers,
            kafka.prefix
        );
        let layer = |text: &str| figment::providers::Serialized::defaults(text.parse::<toml::Table>().unwrap());
        let merged: toml::Table = figment::Figment::from(layer(&defaults)).merge(layer(settings)).extract().unwrap();
        let mut server = Self { url: String::new(), folder: tempfile::tempdir().unwrap(), process: None };
        server.write("lastreader.toml", &merged.to_string());
        server.resume();
        server
    }

    /// Puts a file where the server and its commands run.
    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Starts the process, on whatever settings and database the folder has.
    pub fn resume(&mut self) {
        let log = std::fs::File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        let process = lastreader("serve").current_dir(&self.folder).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(self.process.insert(process).stdout.take().unwrap()).read_line(&mut line).unwrap();
        self.url = line.split_whitespace().last().unwrap_or_else(|| panic!("the server did not start")).to_owned();
    }

    pub fn id(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn signal(&self, name: &str) {
        super::signal(self.process.as_ref().unwrap(), name);
    }

    /// Sends a signal such as `TERM` or `KILL`, and returns the exit code.
    pub fn stop(&mut self, signal: &str) -> Option<i32> {
        self.signal(signal);
        self.process.take().unwrap().wait().unwrap().code()
    }

    #[allow(dead_code, reason = "only the benchmarks ask")]
    pub fn process_id(&self) -> u32 {
        self.process.as_ref().unwrap().id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    pub fn run(&self, arguments: &str) -> Output {
        Output::of(lastreader(arguments).env("LASTREADER_SERVER", &self.url).current_dir(&self.folder))
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Output {
        self.run(arguments).succeeds()
    }

    /// `check --json`, whose exit code must agree with its verdict. `which` is `TOPIC KIND`, perhaps with `--step`.
    #[track_caller]
    pub fn check(&self, which: &str) -> Value {
        let output = self.run(&format!("check {which} --json"));
        let check = output.json();
        assert_eq!(output.code, i32::from(check["verdict"] != "safe"), "{output:?}");
        check
    }

    /// Waits for exactly this answer, such as `safe` or `blocked: group-reads in-log`.
    ///
    /// While waiting for any other, it also fails at a `safe` that is as new as the call.
    #[track_caller]
    pub fn expect(&self, which: &str, expected: &str) -> Value {
        let asked = chrono::Utc::now();
        let look = || {
            let check = self.check(which);
            let is_fresh = check["as_of"].as_str().is_some_and(|at| {
                at.parse::<chrono::DateTime<chrono::Utc>>().unwrap() > asked + chrono::TimeDelta::seconds(2)
            });
            assert!(
                expected == "safe" || check["verdict"] != "safe" || !is_fresh,
                "a false safe, where {expected:?} was expected: {check}"
            );
            (Self::brief(&check), check)
        };
        until(expected, look, |(brief, _)| brief == expected).1
    }

    /// A verdict and its distinct reasons, as [`Self::expect`] takes them.
    pub fn brief(check: &Value) -> String {
        let mut codes: Vec<_> =
            check["reasons"].as_array().unwrap().iter().map(|reason| reason["code"].as_str().unwrap()).collect();
        codes.dedup();
        format!("{}: {}", check["verdict"].as_str().unwrap(), codes.join(" ")).trim_end_matches(": ").to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).ok();
        }
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
    }
}
