//! The pass that drains the outbox. Each channel has its own, so a mail outage delays no webhook.

use std::time::Duration;

use crate::app::App;
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::domain::alert::Letter;
use crate::domain::alert::delivery::{Channel, Delivery, Setback, Status};
use crate::notify::Rendering;

/// Keeps retries on time, however seldom Kafka is polled.
const LONGEST_REST: Duration = Duration::from_secs(5);

pub struct Courier {
    channel: Channel,
    /// An attempt as claimed and as it ended, until the database has taken it. Forgetting it would send it twice.
    unrecorded: Option<(Delivery, Delivery)>,
}

impl Courier {
    pub fn new(channel: Channel) -> Self {
        Self { channel, unrecorded: None }
    }

    fn record(&mut self, app: &App) -> anyhow::Result<()> {
        if let Some((claimed, ended)) = &self.unrecorded {
            app.store.write(|db| db.move_delivery(claimed, ended))?;
        }
        self.unrecorded = None;
        Ok(())
    }
}

impl Pass for Courier {
    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        self.record(app)?;
        let due = app.store.read(|db| db.due_deliveries(self.channel, app.now()))?;
        for delivery in due.iter().take_while(|_| !app.is_stopping()) {
            let claimed = delivery.claimed(app.now());
            let letter = app.store.write(|db| match db.move_delivery(delivery, &claimed)? {
                true => db.letter(&claimed.id),
                false => Ok(None),
            })?;
            let Some(letter) = letter else { continue };
            let ended = app.attempt(&claimed, &letter);
            if let Some(problem) =
                ended.problem.as_ref().filter(|_| ended.attempts == 1 || ended.status == Status::Failed)
            {
                let (team, status) = (ended.team.as_str(), ended.status.name());
                tracing::warn!(team, to = ended.recipient(), status, "an alert was not delivered: {problem}");
            }
            self.unrecorded = Some((claimed, ended));
            self.record(app)?;
        }
        // Others may have waited behind these.
        Ok(!due.is_empty())
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.alerts.couriers[self.channel as usize]
    }

    fn interval(&self, app: &App) -> Duration {
        app.settings.refresh.duration().min(LONGEST_REST)
    }
}

impl App {
    /// Sends a claimed delivery, and returns it as it then stands.
    pub(super) fn attempt(&self, claimed: &Delivery, letter: &Letter) -> Delivery {
        let rendering = Rendering::new(letter, &self.settings);
        let outcome = match &claimed.address {
            None => self.alerts.webhooks.send(claimed, &rendering, self.now()),
            Some(address) => self.mail(claimed, address, &rendering),
        };
        claimed.after(outcome, self.now())
    }

    fn mail(&self, delivery: &Delivery, address: &str, rendering: &Rendering) -> Result<(), Setback> {
        let mailer = self.alerts.mailer.as_ref().ok_or_else(|| Setback::Passing("email.url is not set".to_owned()))?;
        let team = self.settings.teams.get(&delivery.team);
        let mut known = team.into_iter().flat_map(|team| self.settings.addresses_of(team));
        let to = known.find(|known| known.email.to_string().eq_ignore_ascii_case(address));
        let to = to.ok_or_else(|| Setback::Refused("the team no longer has this address".to_owned()))?;
        mailer.send(delivery, to, rendering)
    }
}
