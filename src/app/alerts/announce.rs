//! The pass that turns news and open items into letters in the outbox.

use std::time::{Duration, Instant};

use crate::app::App;
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::domain::alert::delivery::{Channel, Delivery};
use crate::domain::alert::ledger::{Ledger, Signals};
use crate::domain::alert::{Letter, Purpose, signals};
use crate::domain::time::{Span, Time};
use crate::store::{Db, Notice};

/// How long deliveries and notices are remembered.
const KEPT: Span = Span::days(90);
const PRUNE_EVERY: Duration = Duration::from_secs(6 * 3600);

#[derive(Default)]
pub struct Announcer {
    first_ran_at: Option<Instant>,
    pruned_at: Option<Instant>,
}

/// What a pass has decided for one team.
struct Decision<'a> {
    team: &'a str,
    before: Ledger,
    after: Ledger,
    letters: Vec<Letter>,
    /// Those that went into a letter.
    notices: Vec<Notice>,
}

impl Pass for Announcer {
    const LEASED: bool = true;

    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        let starting =
            self.first_ran_at.get_or_insert_with(Instant::now).elapsed() < app.settings.stale_after.duration();
        announce(app, starting)?;
        if self.pruned_at.is_none_or(|at| at.elapsed() > PRUNE_EVERY) {
            app.store.write(|db| db.prune_alerts(app.now() - KEPT))?;
            self.pruned_at = Some(Instant::now());
        }
        Ok(false)
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.alerts.announcer
    }
}

pub(super) fn announce(app: &App, starting: bool) -> anyhow::Result<()> {
    for decision in decide(app, starting)? {
        if app.store.write(|db| decision.save(app, db))? && !decision.letters.is_empty() {
            app.alerts.couriers.iter().for_each(|bell| _ = bell.ring());
        }
    }
    Ok(())
}

/// Only the teams for which something has changed.
fn decide(app: &App, starting: bool) -> anyhow::Result<Vec<Decision<'_>>> {
    let settings = &app.settings;
    let teams: Vec<_> = settings.teams.iter().filter(|(_, team)| settings.can_reach(team)).collect();
    if teams.is_empty() {
        return Ok(Vec::new());
    }
    // Ledgers are read before verdicts, so that a save from older verdicts than another instance's cannot succeed.
    let (mut ledgers, mut waiting) = app.store.read(|db| anyhow::Ok((db.ledgers()?, db.waiting_notices()?)))?;
    let (assessments, now) = (app.assessments(None)?, app.now());
    let (signals, silence) = (signals::signals(&assessments, settings, &settings.timing(), now), Signals::new());
    // A digest that fell due while the service was down waits for fresh evidence.
    let catching_up = starting && assessments.iter().any(signals::is_stale);
    let mut open_items = None;
    let mut decisions = Vec::new();
    for team in teams.into_iter().map(|(name, _)| name.as_str()) {
        let before = ledgers.remove(team).unwrap_or_default();
        let mut decision = Decision { team, after: before.clone(), before, letters: Vec::new(), notices: Vec::new() };
        let notices = waiting.remove(team).unwrap_or_default();
        decision.gather(signals.get(team).unwrap_or(&silence), notices, settings.email.gather, now);
        let digest_at = decision.after.digest_at.get_or_insert(now);
        if !catching_up && settings.email.next_digest(*digest_at).is_some_and(|due| due <= now) {
            *digest_at = now;
            let all = open_items.get_or_insert_with(|| signals::open_items(&assessments, settings, now));
            decision.letters.extend(Letter::new(Purpose::Digest, team, all.remove(team).unwrap_or_default(), now));
        }
        if decision.after != decision.before || !decision.letters.is_empty() {
            decisions.push(decision);
        }
    }
    Ok(decisions)
}

impl Decision<'_> {
    fn gather(&mut self, signals: &Signals, notices: Vec<Notice>, gather: Span, now: Time) {
        let queued_at = notices.first().map(|notice| notice.queued_at);
        if let Some(mut alerts) = self.after.advance(signals, queued_at, gather, now) {
            alerts.extend(notices.iter().map(|notice| notice.alert.clone()));
            self.letters.extend(Letter::new(Purpose::Changes, self.team, alerts, now));
            self.notices = notices;
        }
    }

    /// Returns false, and changes nothing, if another instance was first.
    fn save(&self, app: &App, db: &mut Db) -> anyhow::Result<bool> {
        db.lock(&format!("alerts {}", self.team))?;
        // Whoever takes a team's notices takes the oldest too.
        let is_first = db.ledger(self.team)? == self.before
            && self.notices.first().map_or(Ok(true), |oldest| db.take_notice(&oldest.id))?;
        if is_first {
            self.notices.iter().skip(1).try_for_each(|notice| db.take_notice(&notice.id).map(drop))?;
            db.put_ledger(self.team, &self.after)?;
            for letter in &self.letters {
                app.address(letter).iter().try_for_each(|delivery| db.post(delivery, letter))?;
            }
        }
        Ok(is_first)
    }
}

impl App {
    /// One delivery for each of the team's contacts, so that one that fails holds no other up.
    pub(super) fn address(&self, letter: &Letter) -> Vec<Delivery> {
        let Some(team) = self.settings.teams.get(&letter.team) else { return Vec::new() };
        let emails =
            self.settings.addresses_of(team).into_iter().map(|to| (Channel::Email, Some(to.email.to_string())));
        let contacts = emails.chain(team.webhook.iter().map(|_| (Channel::Webhook, None)));
        contacts.map(|(channel, address)| Delivery::new(letter, channel, address, fastrand::u64(..))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;
    use crate::domain::alert::{Audience, wording};

    #[test]
    fn of_two_instances_that_decide_alike_only_the_first_saves() {
        let folder = tempfile::tempdir().unwrap();
        let team = "teams.a = { topics = ['*'], webhook = 'http://localhost' }";
        let settings = format!("database = '{}/db'\nemail.gather = 0\n{team}", folder.path().display());
        let app = App::open(Settings::parse(&settings).unwrap()).unwrap();
        // The first round changes the ledger; the second only takes a notice.
        for key in ["first", "second"] {
            let alert = wording::test("a", key);
            app.store.write(|db| app.tell_once(db, Audience::owner_of("orders"), key, &alert)).unwrap();
            let rivals = [(); 2].map(|()| decide(&app, false).unwrap().remove(0));
            assert_eq!(rivals.map(|rival| app.store.write(|db| rival.save(&app, db)).unwrap()), [true, false]);
            assert!(decide(&app, false).unwrap().is_empty(), "with nothing new, nothing is written");
        }
        assert_eq!(app.alerts_view(&Default::default()).unwrap().pending, 2);
    }
}
