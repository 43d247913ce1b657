//! Telling teams: deciding what is news, and draining the outbox.

mod announce;
mod deliver;
mod report;

pub(super) use announce::Announcer;
pub(super) use deliver::Courier;
pub use report::{AlertsView, Contacts, LetterPreview, OfTeam, OutboxQuery, UnownedGroup, Unreached};

use super::App;
use super::bell::Bell;
use super::service::Pass;
use crate::config::Settings;
use crate::domain::alert::delivery::Channel;
use crate::domain::alert::signals::Directory;
use crate::domain::alert::{Alert, Audience};
use crate::notify::{Mailer, Webhooks};
use crate::store::Db;

/// The ways out, and the bells of the passes that use them.
pub(super) struct Alerts {
    mailer: Option<Mailer>,
    webhooks: Webhooks,
    announcer: Bell,
    /// By channel.
    couriers: [Bell; 2],
}

impl Alerts {
    /// Fails on settings that could never deliver.
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let (mailer, webhooks) = (Mailer::new(settings)?, Webhooks::new(settings)?);
        Ok(Self { mailer, webhooks, announcer: Bell::default(), couriers: Default::default() })
    }
}

impl App {
    /// Does one round of the passes that write and deliver letters, where no [`super::Service`] runs them.
    pub fn send_alerts(&self) -> anyhow::Result<()> {
        announce::announce(self, false)?;
        for mut courier in [Channel::Email, Channel::Webhook].map(Courier::new) {
            while courier.run(self)? {}
        }
        Ok(())
    }

    /// Queues `alert` in the caller's transaction, to go out with its team's next letter.
    ///
    /// A team hears each `key` once in 90 days. Returns false if it has heard this one, or nobody can be reached.
    pub fn tell_once(&self, db: &mut Db, audience: Audience, key: &str, alert: &Alert) -> anyhow::Result<bool> {
        self.settings.team_for(audience).map_or(Ok(false), |team| db.queue_notice(team, key, alert, self.now()))
    }
}
