//! A server with topics, groups, deprecations, findings, history and sent mail in proportion, and calls to it.

use std::cell::Cell;
use std::rc::Rc;

use lastreader::app::{Actor, App};
use lastreader::config::Settings;
use lastreader::domain::alert::delivery::{Channel, Delivery};
use lastreader::domain::alert::{Letter, Purpose, wording};
use lastreader::domain::deprecation::Deprecation;
use lastreader::domain::drift::{Closing, Finding, Sign};
use lastreader::domain::time::Span;
use lastreader::store::Db;
use reqwest::blocking::Client;
use serde_json::{from_value, json};

use super::inbox::Mailpit;
use super::requests::{Call, Request};
use crate::cluster::watch;
use crate::measure::seconds;
use crate::support::{Broker, Engine, Output, Server, lastreader, until};

const CHANGES_A_TOPIC: usize = 20;
const LETTERS_A_TOPIC: usize = 2;

pub struct Site {
    server: Server,
    /// On the server's database, and with no passes of its own. It sets scenes.
    app: App,
    mailpit: Rc<Mailpit>,
    http: Client,
    token: String,
    /// The deprecation of `amount` on `t-0`.
    id: String,
    /// A deprecation that is ready to be closed.
    finished: String,
    /// One to withdraw, over and over.
    spare: Deprecation,
    finding: Finding,
    calls: Cell<usize>,
}

/// `first` is the same at any size. Five more teams have a tenth of the groups each, and the rest have no team.
fn settings(mailpit: &Mailpit) -> String {
    let team = |name: &str, owns: &str| format!("[teams.{name}]\nemails = ['{name}@example.com']\n{owns}\n");
    let tenths = (0..5).map(|n| team(&format!("tenth-{n}"), &format!("groups = ['g-*{n}']\ntopics = ['t-*{n}0']")));
    let email = format!("[email]\nurl = 'smtp://127.0.0.1:{}'\nfrom = 'a@example.com'\ngather = 0\n", mailpit.port);
    email + &team("first", "groups = ['g-0', 'g-1']\ntopics = ['t-0']") + &String::from_iter(tenths)
}

fn open_beside(server: &Server, engine: Engine) -> App {
    let folder = server.folder.path();
    let mut settings: toml::Table = std::fs::read_to_string(folder.join("lastreader.toml")).unwrap().parse().unwrap();
    if let Engine::Sqlite = engine {
        settings["database"] = folder.join(engine.new_database()).to_str().unwrap().into();
    }
    App::open(Settings::parse(&settings.to_string()).unwrap()).unwrap()
}

fn declare(app: &App, group: &str, topic: &str, reads: [&str; 2]) {
    let declaration = json!({"group": group, "topic": topic, "source": "declared", "reads": reads});
    app.report_usage(&from_value(declaration).unwrap(), &Actor::named("tester")).unwrap();
}

fn add_history(app: &App, topics: usize) {
    for (topic, change) in (0..topics).step_by(10).flat_map(|topic| (0..CHANGES_A_TOPIC).map(move |n| (topic, n))) {
        declare(app, &format!("g-{}", 2 * topic + 1), &format!("t-{topic}"), ["money", &format!("f{change}")]);
    }
    let (alerts, now) = (vec![wording::test("first", "tester")], app.now());
    let letter = Letter { purpose: Purpose::Test, team: "first".to_owned(), written_at: now, alerts };
    let sent = |n| Delivery::new(&letter, Channel::Email, Some("first@example.com".to_owned()), n).after(Ok(()), now);
    app.store.write(|db| (0..topics * LETTERS_A_TOPIC).try_for_each(|n| db.post(&sent(n as u64), &letter))).unwrap();
}

/// Gives each deprecation of `amount` a day in the calendar.
fn promise_dates(app: &App) {
    for mut deprecation in app.store.read(|db| db.all_deprecations("default")).unwrap() {
        deprecation.terms.not_before = Some(app.now() + Span::days(60));
        app.store.write(|db| db.put_deprecation(&deprecation)).unwrap();
    }
}

/// Three open findings and three closed ones on a tenth of the topics. Returns an open one.
fn add_findings(app: &App, topics: usize) -> Finding {
    let finding = |(topic, (index, path)): (usize, (usize, &str))| {
        let (topic, at) = (format!("t-{topic}"), app.now());
        let first = json!({"partition": 0, "offset": 0, "at": at, "exact": true});
        let sign = json!({"scope": {}, "drift": {"kind": "vanished", "path": path}, "first": first});
        let (sign, closed): (Sign, _) = (from_value(sign).unwrap(), (index >= 3).then_some(Closing::Undone { at }));
        Finding { id: sign.id("default", &topic), cluster: "default".to_owned(), topic, sign, found_at: at, closed }
    };
    let paths = ["id", "amount", "items", "money", "money.value", "money.currency"].into_iter().enumerate();
    let places = (5..topics).step_by(10).flat_map(|topic| paths.clone().map(move |path| (topic, path)));
    let mut findings = Vec::from_iter(places.map(finding));
    app.store.write(|db| findings.iter().try_for_each(|finding| db.put_finding(finding))).unwrap();
    findings.remove(0)
}

impl Site {
    pub fn open(broker: &Broker, mailpit: Rc<Mailpit>, engine: Engine, topics: usize) -> Self {
        let server = watch(broker, engine, topics, &settings(&mailpit));
        let app = open_beside(&server, engine);
        promise_dates(&app);
        server.write("new.jsonl", r#"{"version":2,"id":1,"money":{"value":1,"currency":"EUR"},"items":[{"sku":"a"}]}"#);
        server.ok("deprecate t-3 --field id");
        server.ok("deprecate t-2 --version 1 --quiet 0");
        server.ok("waive t-2 --version 1 --reason never-seen --because test --until 1d");
        until("a deprecation to close", || server.check("t-2 --version 1"), |check| check["stage"] == "removed");
        add_history(&app, topics);
        let id = |which| server.check(which)["deprecation"]["id"].as_str().unwrap().to_owned();
        Self {
            id: id("t-0 --field amount"),
            finished: id("t-2 --version 1"),
            spare: app.store.read(|db| db.deprecation(&id("t-3 --field id"))).unwrap().unwrap(),
            finding: add_findings(&app, topics),
            // Last, since from here on every call needs it.
            token: server.ok("token create bench --role admin").stdout.trim().to_owned(),
            http: Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap(),
            calls: Cell::new(0),
            server,
            app,
            mailpit,
        }
    }

    pub fn seconds(&self, request: &Request) -> f64 {
        self.calls.set(self.calls.get() + 1);
        (request.before)(self);
        match request.call {
            Call::Command(arguments) => self.run(&self.fill(arguments)),
            Call::Route(route, input) => self.fetch(&self.fill(route), self.fill(input)),
            Call::Email(what) => {
                let mails = || self.mailpit.get("messages?limit=1")["total"].as_u64().unwrap();
                let (before, time) = (mails(), seconds(|| self.app.send_alerts().unwrap()));
                until(what, mails, |now| *now > before);
                time
            }
        }
    }

    fn fill(&self, text: &str) -> String {
        let names = [
            ("{n}", self.calls.get().to_string()),
            ("{id}", self.id.clone()),
            ("{finished}", self.finished.clone()),
            ("{spare}", self.spare.id.clone()),
            ("{finding}", self.finding.id.clone()),
            ("{token}", self.token.clone()),
        ];
        let text = text.replace("{cluster}", "default").replace("{topic}", "t-0").replace("{name}", "style.css");
        names.iter().fold(text, |text, (name, value)| text.replace(name, value))
    }

    fn run(&self, arguments: &str) -> f64 {
        let mut command = lastreader(arguments);
        command.env("LASTREADER_SERVER", &self.server.url).env("LASTREADER_TOKEN", &self.token);
        seconds(|| {
            let output = Output::of(command.current_dir(&self.server.folder));
            assert!(output.code < 2, "{arguments}: {output:?}");
        })
    }

    fn fetch(&self, route: &str, input: String) -> f64 {
        let (method, path) = route.split_once(' ').unwrap();
        let url = format!("{}{path}", self.server.url);
        let kind = if input.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
        let request = match method {
            "GET" => self.http.get(format!("{url}?{input}")),
            _ => self.http.post(url).header("content-type", kind).body(input),
        };
        seconds(|| {
            let response = request.bearer_auth(&self.token).send().unwrap();
            let (status, body) = (response.status(), response.bytes().unwrap());
            assert!(status.as_u16() < 400, "{route}: {status} {}", String::from_utf8_lossy(&body));
        })
    }

    fn write(&self, work: impl FnOnce(&mut Db) -> anyhow::Result<()>) {
        self.app.store.write(work).unwrap();
    }

    /// Has the group declare something new on `t-0`.
    pub fn declare(&self, group: &str) {
        declare(&self.app, &self.fill(group), "t-0", ["amount", &format!("f{}", fastrand::u32(..))]);
    }

    pub fn set_closed(&self, is_closed: bool) {
        self.write(|db| {
            db.lock_topic("default", "t-2")?;
            let stored = db.deprecation(&self.finished)?.unwrap();
            db.put_deprecation(&Deprecation { closed_at: is_closed.then(|| self.app.now()), ..stored })
        });
    }

    pub fn restore_spare(&self) {
        self.write(|db| db.put_deprecation(&self.spare));
    }

    pub fn reopen_finding(&self) {
        self.write(|db| db.put_finding(&self.finding));
    }

    pub fn create_token(&self) {
        self.fetch("POST /api/v1/tokens", self.fill(r#"{"name": "n{n}", "role": "read"}"#));
    }

    pub fn make_digest_due(&self, team: &str) {
        self.write(|db| {
            let mut ledger = db.ledger(team)?;
            ledger.digest_at = Some(self.app.now() - Span::days(8));
            db.put_ledger(team, &ledger)
        });
    }
}
