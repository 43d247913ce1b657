//! The dashboard, in Chromium and by selector.

mod journeys;
mod pages;

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::support::{Engine, Kafka, Message, Server, until};

/// The topic `orders`, with old messages and newer ones. `sms` reads `amount`, and `audit` has said nothing.
struct Shop {
    server: Server,
    orders: String,
    sms: String,
    audit: String,
}

impl Shop {
    /// The newer messages also have the fields of `extra`.
    fn open(extra: &Value) -> Self {
        let kafka = Kafka::shared();
        let orders = kafka.create_topic("orders", 1, &[("retention.ms", "604800000")]);
        let written = Some((Utc::now() - TimeDelta::days(2)).timestamp_millis());
        let old = |id| Message { timestamp: written, ..json!({"id": id, "version": 1, "amount": 5}).into() };
        let mut both = json!({"id": 0, "version": 2, "amount": 5, "money": {"value": 5}, "fax": "x"});
        both.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        kafka.produce(&orders, (0..10).map(old).chain(vec![both.into(); 10]));
        let (sms, audit) = (kafka.commit("sms", &orders, &[(0, 20)]), kafka.commit("audit", &orders, &[(0, 5)]));
        // The verdict must not turn stale while a loaded machine starts a browser.
        let settings = format!(
            "stale_after = '5m'\n[teams.checkout]\ntopics = ['{orders}']\n[teams.messaging]\ngroups = ['{sms}']"
        );
        let server = Server::start_with(&kafka, Engine::Sqlite, &settings);
        server.ok(&format!("declare {sms} {orders} --reads id,amount --versions 1,2"));
        let topic = || server.ok(&format!("topics {orders} --json")).json();
        until("the sample", topic, |topic| topic["census"]["messages"] == 20 && topic["groups"] == json!([audit, sms]));
        Self { server, orders, sms, audit }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.url)
    }

    /// Returns the path of its page, once the log has been read.
    fn deprecate_amount(&self) -> String {
        let amount = format!("{} --field amount", self.orders);
        self.server.ok(&format!("deprecate {amount} --replacement money --quiet 0 --not-before 2999-03-01"));
        let check = self.server.expect(&amount, "blocked: group-reads group-unknown in-log not-before");
        format!("/deprecations/{}", check["deprecation"]["id"].as_str().unwrap())
    }

    fn post(&self, route: &str, body: &Value) {
        let response =
            reqwest::blocking::Client::new().post(self.url(&format!("/api/v1/{route}"))).json(body).send().unwrap();
        assert!(response.status().is_success(), "{:?}", response.text());
    }
}
