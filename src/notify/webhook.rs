//! Webhooks: JSON, signed as the Standard Webhooks specification says, or a Slack message.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::blocking::Client;
use reqwest::header::{CONTENT_TYPE, USER_AGENT};
use sha2::Sha256;
use url::Url;

use super::Rendering;
use crate::config::{Secret, Settings, Team, WebhookFormat, client_for_secrets, is_confidential, stays_on_machine};
use crate::domain::alert::delivery::{Delivery, Setback};
use crate::domain::time::Time;

/// Every team's webhook.
pub struct Webhooks(BTreeMap<String, Webhook>);

struct Webhook {
    client: Client,
    url: Url,
    format: WebhookFormat,
    key: Option<Hmac<Sha256>>,
}

impl Webhooks {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        // Each client has a thread, so there are two at most: one for loopback, which takes no proxy.
        let mut clients = BTreeMap::new();
        let mut webhooks = BTreeMap::new();
        for (name, team) in &settings.teams {
            let Some(url) = &team.webhook else { continue };
            let webhook = Webhook::new(url, team, &mut clients).with_context(|| format!("[teams.{name}]"))?;
            webhooks.insert(name.clone(), webhook);
        }
        Ok(Self(webhooks))
    }

    pub fn send(&self, delivery: &Delivery, rendering: &Rendering, now: Time) -> Result<(), Setback> {
        let gone = || Setback::Refused("the team no longer has a webhook".to_owned());
        let webhook = self.0.get(&delivery.team).ok_or_else(gone)?;
        let body = match webhook.format {
            WebhookFormat::Json => rendering.json(),
            WebhookFormat::Slack => rendering.slack(),
        };
        let body = body.to_string();
        let mut request = (webhook.client.post(webhook.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(USER_AGENT, concat!("lastreader/", env!("CARGO_PKG_VERSION")))
            .header("webhook-id", &delivery.id)
            .header("webhook-timestamp", now.timestamp());
        if let Some(key) = &webhook.key {
            request = request.header("webhook-signature", signature(key, &delivery.id, now.timestamp(), &body));
        }
        let response = request.body(body).send().map_err(|error| {
            let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
            Setback::Passing(format!("cannot reach the webhook: {cause}"))
        })?;
        // The answer's body and `Location` may echo the URL, so only the status is kept.
        let status = response.status();
        let answered = format!("the webhook answered {status}");
        match status.as_u16() {
            200..300 => Ok(()),
            300..400 => Err(Setback::Passing(format!("{answered}, and redirects are not followed"))),
            400 | 410 | 413 | 415 | 422 => Err(Setback::Refused(answered)),
            _ => Err(Setback::Passing(answered)),
        }
    }
}

impl Webhook {
    fn new(url: &Secret, team: &Team, clients: &mut BTreeMap<bool, Client>) -> anyhow::Result<Self> {
        let url = Url::parse(url.expose().trim()).ok().filter(is_confidential);
        let url = url.context("webhook: must be an https:// URL, or an http:// one on loopback")?;
        let local = stays_on_machine(&url);
        let client = clients.get(&local).cloned().map_or_else(|| client_for_secrets(&url), Ok)?;
        clients.insert(local, client.clone());
        let usual = if url.host_str() == Some("hooks.slack.com") { WebhookFormat::Slack } else { WebhookFormat::Json };
        let key = team.webhook_secret.as_ref().map(|secret| key(secret.expose())).transpose()?;
        Ok(Self { client, url, format: team.webhook_format.unwrap_or(usual), key })
    }
}

fn key(secret: &str) -> anyhow::Result<Hmac<Sha256>> {
    let bytes = match secret.strip_prefix("whsec_") {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok().context("webhook_secret: base64 must follow whsec_")?,
        None => secret.into(),
    };
    ensure!(!bytes.is_empty(), "webhook_secret: must not be empty");
    Ok(Hmac::new_from_slice(&bytes)?)
}

fn signature(key: &Hmac<Sha256>, id: &str, timestamp: i64, body: &str) -> String {
    let signed = key.clone().chain_update(format!("{id}.{timestamp}.{body}")).finalize();
    format!("v1,{}", BASE64_STANDARD.encode(signed.into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example that the libraries of Standard Webhooks test against.
    #[test]
    fn signs_as_receivers_expect() {
        let key = key("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        assert_eq!(
            signature(&key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, r#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }

    #[test]
    fn mistakes_name_the_team_and_not_the_url() {
        for (settings, cause) in [
            ("webhook = 'http://hooks.example/hunter2'", "must be an https://"),
            ("webhook = 'hooks.example/hunter2'", "must be an https://"),
            ("webhook = 'https://hooks.example'\nwebhook_secret = 'whsec_hunter2!'", "base64"),
        ] {
            let settings = Settings::parse(&format!("[teams.sms]\n{settings}")).unwrap();
            let error = format!("{:#}", Webhooks::new(&settings).err().unwrap());
            assert!(error.starts_with("[teams.sms]") && error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
