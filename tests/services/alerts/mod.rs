//! Alerts, as a real mail server and a real HTTP listener receive them.

mod feeds;
pub mod inbox;
mod mail;
mod webhooks;

use serde_json::{Value, json};

use crate::support::{Engine, Kafka, Server, until};

/// A line break, a header, markup, a Slack mention, an encoded word and iCalendar's separators.
const ODD: &str = "a\r\nBcc: spy@example.com <b>&<!channel> =?utf-8?b?aGk=?=;,";

/// A topic on which `amount` is written beside `money`.
struct Shop {
    orders: String,
    server: Server,
    kafka: Kafka,
}

impl Shop {
    /// `platform` owns the topic and `messaging` the groups named `sms…`. `settings` gives them contacts.
    fn open(engine: Engine, settings: &str) -> Self {
        let kafka = Kafka::shared();
        let orders = kafka.create_topic("orders", 1, &[]);
        kafka.produce(&orders, [json!({"id": 1, "amount": 5, "money": 5})]);
        let settings = format!(
            "public_url = 'http://localhost:8780'\nemail.gather = '1s'\n\
             teams.platform.topics = ['*']\nteams.messaging.groups = ['sms*']\n{settings}"
        );
        Self { server: Server::start_with(&kafka, engine, &settings), orders, kafka }
    }

    fn declare(&self, group: &str, reads: &str) {
        self.server.ok(&format!("declare {} {} --reads {reads}", shlex::try_quote(group).unwrap(), self.orders));
    }

    /// Returns its id.
    fn deprecate(&self, flags: &str) -> String {
        let which = format!("{} --field amount", self.orders);
        self.server.ok(&format!("deprecate {which} --replacement money --quiet 0 {flags}"));
        text(&self.server.check(&which)["deprecation"]["id"]).to_owned()
    }

    /// Waits until the outbox is as `holds` wants it.
    #[track_caller]
    fn outbox(&self, holds: impl Fn(&Value) -> bool) -> Value {
        until("the outbox", || self.server.ok("alerts --json").json(), holds)
    }

    fn get(&self, path: &str) -> reqwest::blocking::Response {
        inbox::http().get(format!("{}{path}", self.server.url)).send().unwrap()
    }

    /// Neither the log, the command nor the SQLite database holds it.
    #[track_caller]
    fn keeps_secret(&self, secret: &str) {
        let files = ["log", "lastreader.db", "lastreader.db-wal"].map(|name| self.server.folder.path().join(name));
        let files = files.map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
        let shown = [self.server.ok("alerts --json").stdout, self.get("/alerts").text().unwrap()];
        assert!(!files.iter().chain(&shown).any(|text| text.contains(secret)));
    }
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}
