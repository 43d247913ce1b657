//! OAUTHBEARER tokens, by OAuth's client credentials grant. librdkafka can fetch them only when it is built with curl.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use chrono::Utc;
use parking_lot::Mutex;
use rdkafka::consumer::Consumer;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;
use url::Url;

use super::connection::Client;
use crate::config::is_confidential;
use crate::domain::time::{Span, Time};

const RETRY: Span = Span::millis(5000);
const TICK: Duration = Duration::from_millis(250);
/// For a token whose issuer does not say.
const USUAL_LIFETIME_SECONDS: u32 = 300;

/// One cluster's clients share one of these, and so one token.
pub(super) struct TokenSource {
    endpoint: Url,
    client_id: String,
    client_secret: String,
    scope: Option<String>,
    /// Keys and values in turn.
    extensions: Vec<String>,
    latest: Mutex<Latest>,
}

#[derive(Default)]
struct Latest {
    token: Option<Token>,
    problem: String,
    renew_at: Time,
}

#[derive(Clone, PartialEq)]
struct Token {
    value: String,
    expires_at: Time,
}

impl TokenSource {
    /// Takes out the properties that librdkafka would have used for this.
    pub fn take_from(properties: &mut BTreeMap<String, String>) -> anyhow::Result<Option<Self>> {
        let uses_oauth = ["sasl.mechanism", "sasl.mechanisms"]
            .iter()
            .any(|name| properties.get(*name).is_some_and(|mechanism| mechanism == "OAUTHBEARER"));
        if !uses_oauth || properties.contains_key("enable.sasl.oauthbearer.unsecure.jwt") {
            return Ok(None);
        }
        let mut take = |name: &str| {
            let name = format!("sasl.oauthbearer.{name}");
            properties.remove(&name).with_context(|| format!("OAUTHBEARER needs the Kafka setting `{name}`"))
        };
        take("method").ok();
        let endpoint = Url::parse(&take("token.endpoint.url")?).ok().filter(is_confidential).context(
            "Kafka setting `sasl.oauthbearer.token.endpoint.url`: must be an https:// URL, or an http:// one on loopback",
        )?;
        let mut extensions = Vec::new();
        for pair in take("extensions").unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty()) {
            let (key, value) =
                pair.split_once('=').context("Kafka setting `sasl.oauthbearer.extensions`: expected KEY=VALUE,…")?;
            extensions.extend([key, value].map(|text| text.trim().to_owned()));
        }
        Ok(Some(Self {
            endpoint,
            client_id: take("client.id")?,
            client_secret: take("client.secret")?,
            scope: take("scope").ok(),
            extensions,
            latest: Mutex::default(),
        }))
    }

    /// Keeps `client` in tokens for as long as it lives. librdkafka's own callback runs only when the client is polled,
    /// which a long read or an idle client is not, and rdkafka's wrapper of it cannot send extensions.
    pub fn supply(self: Arc<Self>, client: &Client) -> std::io::Result<()> {
        let client = Arc::downgrade(client);
        let supply = move || {
            let mut given = None;
            while client.strong_count() > 0 {
                let token = self.current();
                let Some(client) = client.upgrade() else { break };
                let outcome = token.and_then(|token| {
                    if given.as_ref() != Some(&token) {
                        let expires_at = token.expires_at.timestamp_millis();
                        super::ffi::set_token(&client, &token.value, expires_at, &self.client_id, &self.extensions)?;
                        given = Some(token);
                    }
                    Ok(())
                });
                if let Err(problem) = outcome {
                    client.context().complain(&problem);
                }
                drop(client);
                std::thread::sleep(TICK);
            }
        };
        std::thread::Builder::new().name("oauth".to_owned()).spawn(supply).map(drop)
    }

    /// A token is renewed after half its life, and serves out the rest while its issuer is down.
    fn current(&self) -> Result<Token, String> {
        let mut latest = self.latest.lock();
        let now = Utc::now();
        if latest.renew_at <= now {
            match self.fetch() {
                Ok(token) => {
                    latest.renew_at = now + (token.expires_at - now) / 2;
                    latest.problem = "the OAuth token has expired".to_owned();
                    latest.token = Some(token);
                }
                Err(error) => {
                    let issuer = self.endpoint.origin().ascii_serialization();
                    latest.renew_at = Utc::now() + RETRY;
                    latest.problem = format!("cannot get an OAuth token from {issuer}: {}", error.root_cause());
                }
            }
        }
        latest.token.clone().filter(|token| Utc::now() < token.expires_at).ok_or_else(|| latest.problem.clone())
    }

    fn fetch(&self) -> anyhow::Result<Token> {
        let asked_at = Utc::now();
        let form = [("grant_type", Some("client_credentials")), ("scope", self.scope.as_deref())];
        // RFC 6749, section 2.3.1.
        let encoded = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let response = crate::config::client_for_secrets(&self.endpoint)?
            .post(self.endpoint.clone())
            .basic_auth(encoded(&self.client_id), Some(encoded(&self.client_secret)))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json")
            .body(serde_urlencoded::to_string(form)?)
            .send()
            .map_err(reqwest::Error::without_url)?;
        let status = response.status();
        let body: Value = response.json().map_err(|_| anyhow!("it answered {status}, and not in JSON"))?;
        let Some(value) = body["access_token"].as_str() else {
            // The description is left out, since it may quote the request.
            bail!("it answered {status}: {}", body["error"].as_str().unwrap_or("no access_token"));
        };
        // Some issuers quote the number.
        let seconds = body["expires_in"].to_string().trim_matches('"').parse().unwrap_or(USUAL_LIFETIME_SECONDS);
        ensure!(seconds > 0, "its token has already expired");
        Ok(Token { value: value.to_owned(), expires_at: asked_at + Span::millis(i64::from(seconds) * 1000) })
    }
}
