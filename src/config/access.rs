//! Settings for signing in.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::Deserialize;
use url::Url;

use super::{Secret, Settings};
use crate::domain::time::Span;
use crate::domain::words;

/// Nothing limits guesses, so a token must be too long to guess.
const MIN_TOKEN_CHARS: usize = 32;

/// An OpenID Connect provider, and what the groups that it names may do here.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Oidc {
    /// Compared with the provider's own spelling, letter for letter.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    /// Asked for beside `openid`.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub admins: Vec<String>,
    /// By the name of a `[teams.NAME]` section.
    pub teams: BTreeMap<String, Vec<String>>,
    pub readers: Vec<String>,
    /// Whoever the provider signs in may read.
    pub everyone_reads: bool,
}

impl Default for Oidc {
    fn default() -> Self {
        Self {
            issuer: String::new(),
            client_id: String::new(),
            client_secret: None,
            scopes: ["email", "profile"].map(String::from).into(),
            groups_claim: "groups".to_owned(),
            admins: Vec::new(),
            teams: BTreeMap::new(),
            readers: Vec::new(),
            everyone_reads: false,
        }
    }
}

/// Whether a connection that we make to a URL's host stays on this machine.
pub fn stays_on_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Whether a browser takes a URL's host for this machine. The system's resolver may ask DNS for `x.localhost`.
pub fn is_loopback(url: &Url) -> bool {
    stays_on_machine(url) || url.domain().is_some_and(|name| name.ends_with(".localhost"))
}

/// Whether a secret may be sent there.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && stays_on_machine(url))
}

/// A client for sending secrets to `url`. A redirect would carry the secret elsewhere, so none is followed.
pub fn client_for_secrets(url: &Url) -> reqwest::Result<reqwest::blocking::Client> {
    let builder = reqwest::blocking::Client::builder()
        .timeout(std::time::Duration::from_secs(15))
        .redirect(reqwest::redirect::Policy::none());
    if stays_on_machine(url) { builder.no_proxy() } else { builder }.build()
}

impl Settings {
    pub(super) fn check_access(&self) -> anyhow::Result<()> {
        let is_strong = |token: &str| token.len() >= MIN_TOKEN_CHARS && token.chars().all(|c| c.is_ascii_graphic());
        ensure!(
            self.admin_token.as_ref().is_none_or(|token| is_strong(token.expose())),
            "admin_token: must be at least {MIN_TOKEN_CHARS} ASCII characters with no space; `openssl rand -hex 32` makes one"
        );
        ensure!(self.session_length >= Span::millis(1000), "session_length: must be at least 1s");
        let Some(oidc) = &self.oidc else { return Ok(()) };
        ensure!(self.public_url.is_some(), "[oidc] needs public_url, to which the provider sends people back");
        ensure!(
            Url::parse(&oidc.issuer).is_ok_and(|url| is_confidential(&url)),
            "oidc.issuer: must be an https:// URL, or an http:// one on loopback"
        );
        ensure!(!oidc.client_id.is_empty(), "oidc.client_id: must not be empty");
        for team in oidc.teams.keys() {
            self.check_team(team).map_err(|problem| anyhow::anyhow!("oidc.teams: {problem}"))?;
        }
        ensure!(
            oidc.everyone_reads || !(oidc.admins.is_empty() && oidc.teams.is_empty() && oidc.readers.is_empty()),
            "[oidc] lets nobody in; name the provider's groups in admins, teams or readers"
        );
        Ok(())
    }

    pub fn check_team(&self, name: &str) -> Result<(), String> {
        if self.teams.contains_key(name) {
            return Ok(());
        }
        Err(format!("the settings have no team `{name}`.{}", words::did_you_mean(name, self.teams.keys())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsafe_or_useless_sign_in_settings_are_refused() {
        let oidc = "public_url = 'https://a.example'\n[teams.sms]\n[oidc]\nclient_id = 'c'\n";
        for (text, cause) in [
            ("admin_token = 'hunter2'".to_owned(), "at least 32"),
            ("[oidc]".to_owned(), "needs public_url"),
            (format!("{oidc}issuer = 'http://id.example'"), "must be an https://"),
            (format!("{oidc}issuer = 'https://id.example'"), "lets nobody in"),
            (format!("{oidc}issuer = 'https://id.example'\nteams.smss = ['g']"), "Did you mean `sms`?"),
        ] {
            let message = Settings::parse(&text).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
