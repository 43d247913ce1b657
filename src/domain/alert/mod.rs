//! Who is told what, and when.
//!
//! [`signals`] says what is true for each team now, [`ledger`] compares that with what the team has been told, and
//! the difference becomes a [`Letter`].

pub mod delivery;
pub mod ledger;
pub mod signals;
pub mod wording;

use serde::{Deserialize, Serialize};

use super::reason::Step;
use super::time::Time;
use super::words;

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Occasion {
    Broken,
    NoLongerSafe,
    Reopened,
    AtRisk,
    Drift,
    Reminder,
    Stale,
    Safe,
    Concerns,
    /// In a digest: a deprecation that the team owns.
    Open,
    Test,
}

/// One thing to tell a team. Names in its sentences are in backticks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    pub kind: Occasion,
    /// With no full stop, as it may be a mail's subject.
    pub headline: String,
    pub details: Vec<String>,
    /// What to do.
    pub action: String,
    #[serde(flatten)]
    pub about: About,
}

/// An alert links to its group's page, or else its deprecation's, or else its topic's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct About {
    pub cluster: Option<String>,
    pub topic: Option<String>,
    /// The deprecation's id.
    pub deprecation: Option<String>,
    pub step: Option<Step>,
    pub group: Option<String>,
    /// A link to the migration guide.
    pub guide: Option<String>,
}

impl About {
    pub fn topic(cluster: &str, topic: &str) -> Self {
        Self { cluster: Some(cluster.to_owned()), topic: Some(topic.to_owned()), ..Self::default() }
    }
}

/// Whom something is for. The settings turn it into a team that can be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Audience<'a> {
    /// Its team comes first.
    pub group: Option<&'a str>,
    /// Then this team.
    pub owner: Option<&'a str>,
    /// Then this topic's team, and last the fallback team.
    pub topic: &'a str,
}

impl<'a> Audience<'a> {
    pub fn owner_of(topic: &'a str) -> Self {
        Self { group: None, owner: None, topic }
    }

    pub fn team_of(group: &'a str, topic: &'a str) -> Self {
        Self { group: Some(group), owner: None, topic }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Changes,
    Digest,
    Test,
}

/// What one mail or webhook call says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub purpose: Purpose,
    pub team: String,
    pub written_at: Time,
    pub alerts: Vec<Alert>,
}

impl Letter {
    /// There is no letter with nothing to say.
    pub fn new(purpose: Purpose, team: &str, mut alerts: Vec<Alert>, now: Time) -> Option<Self> {
        alerts.sort_by(|a, b| (a.kind, &a.headline).cmp(&(b.kind, &b.headline)));
        (!alerts.is_empty()).then(|| Self { purpose, team: team.to_owned(), written_at: now, alerts })
    }

    /// One line, with names in backticks.
    pub fn subject(&self) -> String {
        const LONGEST: usize = 160;
        let first = self.alerts.first().map(|alert| words::shortened(&words::one_line(&alert.headline), LONGEST));
        match (self.purpose, first.unwrap_or_default(), self.alerts.len()) {
            (Purpose::Digest, _, count) => {
                format!("{} for `{}`", words::count(count, "open item"), words::one_line(&self.team))
            }
            (_, first, ..=1) => first,
            (_, first, count) => format!("{first}, and {} more", words::number(count - 1)),
        }
    }
}
