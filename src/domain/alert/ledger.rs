//! What a team has been told, and so what is news to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Alert, Occasion};
use crate::domain::time::{Span, Time};

/// How long something that is over still counts towards flapping.
const MEMORY: Span = Span::days(7);
const LONGEST_DAMPING: Span = Span::days(1);

/// What is true of one condition now. A condition with no signal is over, in silence.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    Holds(News),
    /// It does not hold, which is news to a team that was told that it did.
    Ended(News),
    /// Whatever the team was last told stands.
    Unclear,
}

#[derive(Clone, Debug, PartialEq)]
pub struct News {
    pub alert: Box<Alert>,
    /// How long it must last to be worth telling.
    pub after: Span,
}

impl From<Alert> for News {
    fn from(alert: Alert) -> Self {
        Self { alert: Box::new(alert), after: Span::ZERO }
    }
}

/// By the condition's key.
pub type Signals = BTreeMap<String, Signal>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    conditions: BTreeMap<String, Entry>,
    /// When a digest was last due, or the team was first seen.
    pub digest_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    /// The team believes that it holds.
    believed: bool,
    /// How often it has ended lately, and when it last did.
    ended: Option<(u32, Time)>,
    /// Since when the truth has differed from the belief.
    news_since: Option<Time>,
}

impl Entry {
    /// Each time that a condition comes back, it must last five times as long before it is told again.
    fn damping(&self, gather: Span) -> Span {
        match self.ended {
            Some((times, _)) if !self.believed => {
                let unit = gather.max(Span::seconds(1)).as_millis();
                Span::millis(unit.saturating_mul(5_i64.saturating_pow(times))).min(LONGEST_DAMPING)
            }
            _ => Span::ZERO,
        }
    }

    fn flip(&mut self, now: Time) {
        if self.believed {
            self.ended = Some((self.ended.map_or(1, |(times, _)| times.saturating_add(1)), now));
        }
        (self.believed, self.news_since) = (!self.believed, None);
    }
}

impl Ledger {
    /// Takes in the signals. Once the oldest news has waited for `gather`, returns all the news, as told.
    ///
    /// `queued_at` is when the oldest notice that waits for this team was queued; it shares the same wait.
    pub fn advance(
        &mut self,
        signals: &Signals,
        queued_at: Option<Time>,
        gather: Span,
        now: Time,
    ) -> Option<Vec<Alert>> {
        for (key, signal) in signals {
            if matches!(signal, Signal::Holds(_)) && !self.conditions.contains_key(key) {
                self.conditions.insert(key.clone(), Entry::default());
            }
        }
        let mut ready = Vec::new();
        for (key, entry) in &mut self.conditions {
            entry.ended = entry.ended.filter(|(_, at)| now < *at + MEMORY);
            match (signals.get(key), entry.believed) {
                (Some(Signal::Holds(news)), false) | (Some(Signal::Ended(news)), true) => {
                    let since = *entry.news_since.get_or_insert(now);
                    let ready_at = since + news.after.max(entry.damping(gather));
                    ready.extend((ready_at <= now).then_some((ready_at, entry, news)));
                }
                (None, true) => entry.flip(now),
                _ => entry.news_since = None,
            }
        }
        let oldest = ready.iter().map(|(at, ..)| *at).chain(queued_at).min();
        let told = oldest.filter(|at| *at + gather <= now).map(|_| {
            ready.iter_mut().for_each(|(_, entry, _)| entry.flip(now));
            without_echoes(ready.iter().map(|(.., news)| &*news.alert).collect())
        });
        self.conditions.retain(|_, entry| *entry != Entry::default());
        told
    }
}

/// One alert for each group on each deprecation: the most urgent, which says all that the others would.
fn without_echoes(mut alerts: Vec<&Alert>) -> Vec<Alert> {
    alerts.sort_by_key(|alert| (&alert.about.deprecation, &alert.about.group, alert.kind));
    alerts.dedup_by(|later, first| {
        later.about.group.is_some() && later.about == first.about && later.kind >= Occasion::AtRisk
    });
    alerts.into_iter().cloned().collect()
}
