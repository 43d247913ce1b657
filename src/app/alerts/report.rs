//! What was sent, who cannot be reached, and previews and tests.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::app::{Actor, App, Error, Result, Role};
use crate::config::{Settings, Team};
use crate::domain::alert::delivery::{Delivery, Status};
use crate::domain::alert::{Letter, Purpose, signals, wording};
use crate::domain::assessment::{Assessment, Heading};
use crate::domain::time::Time;
use crate::domain::words;
use crate::notify::Rendering;

const PAGE_LENGTH: usize = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct OutboxQuery {
    pub status: Option<Status>,
    /// The `older` of the page before.
    pub before: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct AlertsView {
    /// Newest first.
    pub deliveries: Vec<Delivery>,
    /// Set where there are older ones.
    pub older: Option<String>,
    pub sent: i64,
    pub pending: i64,
    pub failed: i64,
    pub has_mail_server: bool,
    #[schema(value_type = Option<DateTime>)]
    pub next_digest: Option<Time>,
    pub teams: Vec<Contacts>,
    /// Open deprecations whose verdicts reach nobody.
    #[schema(value_type = Vec<Heading>)]
    pub unheard: Vec<Arc<Heading>>,
    /// Groups that have something to do and belong to no team.
    #[schema(value_type = Vec<UnownedGroup>)]
    pub unowned: Vec<Arc<UnownedGroup>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Contacts {
    pub team: String,
    pub emails: Vec<String>,
    pub has_webhook: bool,
    pub reachable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
pub struct UnownedGroup {
    pub cluster: String,
    pub name: String,
}

/// What one deprecation adds to [`AlertsView::unheard`] and [`AlertsView::unowned`].
pub struct Unreached {
    heading: Option<Arc<Heading>>,
    groups: Vec<Arc<UnownedGroup>>,
}

impl Unreached {
    pub fn of(assessment: &Assessment, settings: &Settings) -> Self {
        let is_unheard = assessment.deprecation.closed_at.is_none() && signals::owner(settings, assessment).is_none();
        let groups = signals::unowned_groups(std::slice::from_ref(assessment), settings).into_iter();
        let groups = groups.map(|(cluster, name)| UnownedGroup { cluster: cluster.to_owned(), name: name.to_owned() });
        Self {
            heading: is_unheard.then(|| Arc::new(assessment.deprecation.clone())),
            groups: groups.map(Arc::new).collect(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct OfTeam {
    pub team: String,
}

/// One letter in every format.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct LetterPreview {
    pub subject: String,
    pub text: String,
    pub html: String,
    pub json: serde_json::Value,
    pub slack: serde_json::Value,
}

impl App {
    pub fn alerts_view(&self, query: &OutboxQuery) -> Result<AlertsView> {
        if query.before.as_ref().is_some_and(|id| !id.chars().all(|c| c.is_ascii_hexdigit())) {
            return Err(Error::Invalid("before: must be a delivery's id".to_owned()));
        }
        let (overview, settings) = (self.overview()?, &self.settings);
        let unreached = || overview.deprecations().map(|judged| &judged.unreached);
        let unowned: BTreeSet<_> = unreached().flat_map(|own| &own.groups).collect();
        let teams = settings.teams.iter().map(|(name, team)| Contacts {
            team: name.clone(),
            emails: team.emails.iter().map(|address| address.0.email.to_string()).collect(),
            has_webhook: team.webhook.is_some(),
            reachable: settings.can_reach(team),
        });
        self.store.read(|db| {
            let mut deliveries = db.deliveries(query.status, query.before.as_deref(), PAGE_LENGTH as i64 + 1)?;
            let has_older = deliveries.len() > PAGE_LENGTH;
            deliveries.truncate(PAGE_LENGTH);
            Ok(AlertsView {
                older: deliveries.last().filter(|_| has_older).map(|last| last.id.clone()),
                deliveries,
                sent: db.count_deliveries(Status::Sent)?,
                pending: db.count_deliveries(Status::Pending)?,
                failed: db.count_deliveries(Status::Failed)?,
                has_mail_server: self.alerts.mailer.is_some(),
                next_digest: settings.email.next_digest(self.now()),
                teams: teams.collect(),
                unheard: unreached().filter_map(|own| own.heading.clone()).collect(),
                unowned: unowned.into_iter().cloned().collect(),
            })
        })
    }

    /// The digest that the team would get now, if it would get one. Nothing is sent.
    pub fn preview_digest(&self, team: &str) -> Result<Option<LetterPreview>> {
        let (team, now) = (self.reachable_team(team)?, self.now());
        let items = signals::open_items(&self.assessments(None)?, &self.settings, now).remove(team);
        let Some(letter) = Letter::new(Purpose::Digest, team, items.unwrap_or_default(), now) else { return Ok(None) };
        let rendering = Rendering::new(&letter, &self.settings);
        Ok(Some(LetterPreview {
            subject: rendering.subject(),
            text: rendering.text().map_err(anyhow::Error::from)?,
            html: rendering.html().map_err(anyhow::Error::from)?,
            json: rendering.json(),
            slack: rendering.slack(),
        }))
    }

    /// Tries each of the team's contacts once, at once, and says how it went.
    pub fn send_test(&self, team: &str, actor: &Actor) -> Result<Vec<Delivery>> {
        let (team, now) = (self.reachable_team(team)?, self.now());
        if actor.role != Role::Admin && !matches!(&actor.role, Role::Team(teams) if teams.contains(team)) {
            return Err(Error::Forbidden(format!("only `{team}` or an admin may send it a test")));
        }
        let alerts = vec![wording::test(team, &actor.name)];
        let letter = &Letter { purpose: Purpose::Test, team: team.to_owned(), written_at: now, alerts };
        let deliveries: Vec<_> = std::thread::scope(|scope| {
            let attempt = |delivery: Delivery| scope.spawn(move || self.attempt(&delivery.claimed(now), letter));
            let attempts: Vec<_> = self.address(letter).into_iter().map(attempt).collect();
            attempts.into_iter().flat_map(|attempt| attempt.join()).collect()
        });
        self.store.write(|db| deliveries.iter().try_for_each(|delivery| db.post(delivery, letter)))?;
        Ok(deliveries)
    }

    pub fn known_team(&self, name: &str) -> Result<(&str, &Team)> {
        words::check_name("team", name).map_err(Error::Invalid)?;
        self.settings.team(name).ok_or_else(|| {
            let hint = words::did_you_mean(name, self.settings.teams.keys());
            Error::NotFound(format!("the settings have no team `{name}`.{hint}"))
        })
    }

    fn reachable_team(&self, name: &str) -> Result<&str> {
        let (name, team) = self.known_team(name)?;
        match (self.settings.can_reach(team), team.emails.is_empty()) {
            (true, _) => Ok(name),
            (false, true) => Err(Error::Refused(format!("`{name}` has no contact; give it `emails` or a `webhook`"))),
            (false, false) => Err(Error::Refused(format!("`{name}` has `emails`, but `[email] url` is not set"))),
        }
    }
}
