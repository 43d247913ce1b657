//! A database on either engine, to be filled by hand.

use lastreader::app::{Actor, App};
use lastreader::config::Settings;
use lastreader::domain::group::{Presence, Sighting};
use lastreader::domain::topic::Topic;
use lastreader::store::Db;
use serde_json::{Value, from_value, json};
use tempfile::TempDir;

use crate::support::Engine;

pub const CLUSTER: &str = "default";
const TEAMS: &str = "[teams.billing]\ngroups = ['tax*']\n[teams.messaging]\ngroups = ['sms', 'tax-mail']";

/// The application without its passes, so the test writes what they would.
pub struct Bench {
    pub app: App,
    _folder: TempDir,
}

impl Bench {
    fn new(engine: Engine) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = match engine {
            Engine::Sqlite => folder.path().join("lastreader.db").display().to_string(),
            Engine::Postgres => engine.new_database(),
        };
        let app = App::open(Settings::parse(&format!("database = '{database}'\n[clusters.default]\n{TEAMS}")).unwrap())
            .unwrap();
        app.set_clock("2027-01-01T06:00:00Z".parse().unwrap());
        Self { app, _folder: folder }
    }

    pub fn db<T>(&self, work: impl FnOnce(&mut Db) -> anyhow::Result<T>) -> T {
        self.app.store.write(work).unwrap()
    }

    pub fn topic(&self, name: &str, is_deleted: bool) {
        let mut topic = Topic::default();
        topic.observe("id", &[(100, 200)], None, self.app.now());
        if is_deleted {
            topic.deleted(self.app.now());
        }
        self.db(|db| db.put_topics(CLUSTER, [(name, &topic)]));
    }

    pub fn group(&self, topic: &str, name: &str, is_forgotten: bool) {
        let seen = Presence::observe(None, &Sighting { members: 0, offsets: [(0, 150)].into() }, false, self.app.now());
        let presence = if is_forgotten { seen.forgotten(self.app.now()) } else { seen };
        self.db(|db| db.put_presences(CLUSTER, [(topic, name, &presence)]));
    }

    pub fn usage(&self, group: &str, source: &str) {
        let report = json!({"group": group, "topic": "orders", "source": source, "reads": ["id"]});
        self.app.report_usage(&from_value(report).unwrap(), &Actor::named("ada")).unwrap();
    }

    pub fn deprecate(&self, request: Value) -> String {
        self.app.deprecate(&from_value(request).unwrap(), &Actor::named("ada")).unwrap().assessment.deprecation.id
    }
}

pub fn on_both_engines(test: impl Fn(&Bench)) {
    [Engine::Sqlite, Engine::Postgres].into_iter().for_each(|engine| test(&Bench::new(engine)));
}
