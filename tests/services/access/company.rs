//! A server with something of everything, for the tests that visit every route.

use serde_json::{Value, json};

use super::{ADMIN, run_as};
use crate::support::{Engine, Kafka, Server, free_port, until};

/// Team `owners` has the topic and the group. Team `strangers` has neither.
pub struct Company {
    pub server: Server,
    pub topic: String,
    pub group: String,
    pub deprecation: String,
    pub finding: String,
}

impl Company {
    /// Each service that takes a secret is set up, and is down.
    pub fn start() -> Self {
        let (kafka, closed) = (Kafka::shared(), format!("127.0.0.1:{}", free_port()));
        let topic = kafka.create_topic("orders", 1, &[]);
        let orders = |key: &'static str| (0..40).map(move |n| json!({key: n, "fax": "none", "version": 1}));
        kafka.produce(&topic, orders("order_id"));
        let group = kafka.commit("sms", &topic, &[(0, 1)]);
        let settings = format!(
            "admin_token = '{ADMIN}'\npublic_url = 'http://localhost'\nregistry_auth.token = 'hunter2'\n\
             [clusters.default]\nregistry = 'http://{closed}'\nsasl.password = 'hunter2'\n\
             [oidc]\nissuer = 'http://{closed}'\nclient_id = 'a'\nclient_secret = 'hunter2'\neveryone_reads = true\n\
             [email]\nurl = 'smtp://me:hunter2@{closed}'\nfrom = 'lastreader@example.com'\n\
             [teams.owners]\ntopics = ['{topic}']\ngroups = ['{group}']\nemails = ['owners@example.com']\n\
             webhook = 'http://{closed}/hunter2'\nwebhook_secret = 'hunter2'\n\
             [teams.strangers]\ntopics = ['other']\ngroups = ['other']"
        );
        let server = Server::start_with(&kafka, Engine::Sqlite, &settings);
        let mut company = Self { server, topic, group, deprecation: String::new(), finding: String::new() };
        company.deprecation = company.plan_removal();
        let topic = &company.topic;
        until(
            "the census",
            || company.admin(&format!("topics {topic} --json")),
            |view| view["census"]["messages"] == 40,
        );
        kafka.produce(topic, orders("orderId").chain([json!(null)]));
        kafka.produce(topic, [vec![0, 0, 0, 0, 7, 2]]);
        let findings = until("a finding", || company.admin("drift --json"), |found| found[0].is_object());
        company.finding = findings[0]["id"].as_str().unwrap().to_owned();
        company
    }

    /// Deprecates `fax`, which the group reads, and returns the deprecation's id.
    pub fn plan_removal(&self) -> String {
        let which = format!("{} --field fax", self.topic);
        until("the topic", || run_as(ADMIN, &self.server, &format!("deprecate {which}")), |output| output.code == 0);
        self.admin(&format!("declare {} {} --reads order_id,fax", self.group, self.topic));
        self.admin(&format!("check {which} --json"))["deprecation"]["id"].as_str().unwrap().to_owned()
    }

    /// What the command prints, if it is JSON.
    fn admin(&self, arguments: &str) -> Value {
        let output = run_as(ADMIN, &self.server, arguments);
        assert!(output.code < 2, "{output:?}");
        serde_json::from_str(&output.stdout).unwrap_or_default()
    }

    /// Puts real names in the place of `{topic}` and the like.
    pub fn fill(&self, text: &str) -> String {
        let id = if text.starts_with("/drift") { &self.finding } else { &self.deprecation };
        let names = [("topic", &self.topic), ("group", &self.group), ("id", id), ("finding", &self.finding)];
        let text = text.replace("{cluster}", "default").replace("{name}", "style.css");
        names.iter().fold(text, |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
    }
}
