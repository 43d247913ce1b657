//! Telling teams: deciding what is news, and draining the outbox.

use super::App;
use crate::domain::alert::signals::Directory;
use crate::domain::alert::{Alert, Audience};
use crate::store::Db;

impl App {
    /// Queues `alert` in the caller's transaction, to go out with its team's next letter.
    ///
    /// A team hears each `key` once in 90 days. Returns false if it has heard this one, or nobody can be reached.
    pub fn tell_once(&self, db: &mut Db, audience: Audience, key: &str, alert: &Alert) -> anyhow::Result<bool> {
        self.settings.team_for(audience).map_or(Ok(false), |team| db.queue_notice(team, key, alert, self.now()))
    }
}
