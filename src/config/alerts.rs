//! Teams, their contacts, and when they are written to.

use std::path::PathBuf;

use anyhow::ensure;
use chrono_tz::Tz;
use croner::Cron;
use lettre::message::Mailbox;
use serde::Deserialize;

use super::{Secret, Settings};
use crate::domain::alert::Audience;
use crate::domain::alert::signals::Directory;
use crate::domain::time::{Span, Time};
use crate::domain::words;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Team {
    pub groups: Vec<String>,
    pub topics: Vec<String>,
    pub emails: Vec<Address>,
    pub webhook: Option<Secret>,
    /// Signs each call.
    pub webhook_secret: Option<Secret>,
    /// Unset, it is Slack's for a URL of Slack's.
    pub webhook_format: Option<WebhookFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    Json,
    Slack,
}

/// All but the first four also govern webhooks.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmailSettings {
    pub url: Option<Secret>,
    /// Stands in for one in the URL, and needs no percent-encoding.
    pub password: Option<Secret>,
    /// Certificates to trust beside the system's, as PEM.
    pub ca_file: Option<PathBuf>,
    pub from: Option<Address>,
    pub digest: Schedule,
    pub timezone: Zone,
    pub gather: Span,
    /// Hears whatever has no other team to go to.
    pub fallback_team: Option<String>,
}

impl Default for EmailSettings {
    fn default() -> Self {
        Self {
            url: None,
            password: None,
            ca_file: None,
            from: None,
            digest: Schedule("0 9 * * MON".parse().ok()),
            timezone: Zone(Tz::UTC),
            gather: Span::minutes(2),
            fallback_team: None,
        }
    }
}

impl EmailSettings {
    pub fn next_digest(&self, after: Time) -> Option<Time> {
        let next = self.digest.0.as_ref()?.find_next_occurrence(&after.with_timezone(&self.timezone.0), false);
        next.ok().map(|at| at.to_utc())
    }
}

/// `a@example.com` or `Name <a@example.com>`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Address(pub Mailbox);

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| format!("{text:?} is not one email address"))
    }
}

/// A cron schedule, or `off`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Schedule(Option<Cron>);

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("off") {
            return Ok(Self(None));
        }
        let explain =
            |error| format!("{text:?} is neither a cron schedule such as \"0 9 * * MON\" nor \"off\": {error}");
        text.trim().parse().map(Some).map(Self).map_err(explain)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub Tz);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let zones = chrono_tz::TZ_VARIANTS;
        zones.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(text.trim())).map(Self).ok_or_else(|| {
            format!("{text:?} is not a time zone such as Europe/Berlin.{}", words::did_you_mean(&text, zones))
        })
    }
}

impl Settings {
    /// A team's distinct addresses, if there is a mail server to reach them through.
    pub fn addresses_of<'a>(&self, team: &'a Team) -> Vec<&'a Mailbox> {
        let mut addresses: Vec<_> = team.emails.iter().map(|own| &own.0).filter(|_| self.email.url.is_some()).collect();
        let key = |mailbox: &&Mailbox| mailbox.email.to_string().to_lowercase();
        addresses.sort_by_key(key);
        addresses.dedup_by_key(|mailbox| key(mailbox));
        addresses
    }

    /// What links start with.
    pub fn public_address(&self) -> String {
        match &self.public_url {
            Some(url) => format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/')),
            None => format!("http://{}", self.listen.replace("0.0.0.0", "localhost").replace("[::]", "localhost")),
        }
    }

    pub fn can_reach(&self, team: &Team) -> bool {
        team.webhook.is_some() || (self.email.url.is_some() && !team.emails.is_empty())
    }

    /// People type an owner's name in any letter case.
    pub fn team(&self, name: &str) -> Option<(&str, &Team)> {
        let in_any_case = || self.teams.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        self.teams.get_key_value(name).or_else(in_any_case).map(|(name, team)| (name.as_str(), team))
    }

    pub(super) fn check_alerts(&self) -> anyhow::Result<()> {
        ensure!(
            self.public_url.as_ref().is_none_or(|url| matches!(url.scheme(), "http" | "https")),
            "public_url: must start with https:// or http://"
        );
        if let Some(name) = &self.email.fallback_team {
            self.check_team(name).map_err(|problem| anyhow::anyhow!("email.fallback_team: {problem}"))?;
        }
        self.teams.keys().try_for_each(|name| words::check_name("a team's name", name)).map_err(anyhow::Error::msg)
    }
}

impl Directory for Settings {
    fn team_for(&self, audience: Audience) -> Option<&str> {
        let reachable = |name: Option<&str>| self.team(name?).filter(|(_, team)| self.can_reach(team));
        let found = reachable(audience.group.and_then(|group| self.team_of_group(group)))
            .or_else(|| reachable(audience.owner))
            .or_else(|| reachable(self.team_of_topic(audience.topic)))
            .or_else(|| reachable(self.email.fallback_team.as_deref()));
        found.map(|(name, _)| name)
    }

    fn team_owning(&self, group: &str) -> Option<&str> {
        self.team_of_group(group)
    }
}
