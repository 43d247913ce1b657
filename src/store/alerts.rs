//! What each team has been told, the notices that wait for it, and the outbox.

use std::collections::BTreeMap;

use chrono::NaiveDateTime;
use diesel::prelude::*;

use super::schema::{ledgers, notices, outbox};
use super::{Db, Result, from_body, from_optional, from_rows, to_body};
use crate::domain::alert::delivery::{Channel, Delivery, Status};
use crate::domain::alert::ledger::Ledger;
use crate::domain::alert::{Alert, Letter};
use crate::domain::deprecation::digest;
use crate::domain::time::Time;

/// Something to tell one team once.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub id: String,
    pub queued_at: Time,
    pub alert: Alert,
}

impl Db<'_> {
    /// By team.
    pub fn ledgers(&mut self) -> Result<BTreeMap<String, Ledger>> {
        from_rows(on_engine!(self, |connection| ledgers::table.load(connection))?)
    }

    pub fn ledger(&mut self, team: &str) -> Result<Ledger> {
        let query = ledgers::table.find(team).select(ledgers::body);
        Ok(from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)?.unwrap_or_default())
    }

    pub fn put_ledger(&mut self, team: &str, ledger: &Ledger) -> Result<()> {
        let rows = [(ledgers::team.eq(team), ledgers::body.eq(to_body(ledger)?))];
        Ok(upsert!(self, ledgers, rows, body)?)
    }

    /// Returns false, and changes nothing, if the team already has a notice with this key.
    pub fn queue_notice(&mut self, team: &str, key: &str, alert: &Alert, now: Time) -> Result<bool> {
        let row = (
            notices::id.eq(digest(&(team, key))),
            notices::team.eq(team),
            notices::queued_at.eq(now.naive_utc()),
            notices::body.eq(to_body(alert)?),
        );
        let insert = diesel::insert_into(notices::table).values(row).on_conflict_do_nothing();
        Ok(on_engine!(self, |connection| insert.execute(connection))? == 1)
    }

    /// By team, oldest first.
    pub fn waiting_notices(&mut self) -> Result<BTreeMap<String, Vec<Notice>>> {
        let query = notices::table.filter(notices::body.is_not_null()).order(notices::queued_at);
        let rows: Vec<(String, String, NaiveDateTime, Option<String>)> =
            on_engine!(self, |connection| query.load(connection))?;
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, team, at, body) in rows {
            let notice = from_optional(body)?.map(|alert| Notice { id, queued_at: at.and_utc(), alert });
            all.entry(team).or_default().extend(notice);
        }
        Ok(all)
    }

    /// Returns false if the notice has already gone into a letter.
    pub fn take_notice(&mut self, id: &str) -> Result<bool> {
        let waiting = notices::table.find(id).filter(notices::body.is_not_null());
        let update = diesel::update(waiting).set(notices::body.eq(None::<String>));
        Ok(on_engine!(self, |connection| update.execute(connection))? == 1)
    }

    pub fn post(&mut self, delivery: &Delivery, letter: &Letter) -> Result<()> {
        let row = (
            outbox::id.eq(&delivery.id),
            outbox::channel.eq(delivery.channel.name()),
            outbox::queue.eq(digest(&(&delivery.team, &delivery.address))),
            outbox::status.eq(delivery.status.name()),
            outbox::at.eq(delivery.at.naive_utc()),
            outbox::body.eq(to_body(delivery)?),
            outbox::letter.eq((delivery.status == Status::Pending).then(|| to_body(letter)).transpose()?),
        );
        on_engine!(self, |connection| diesel::insert_into(outbox::table).values(row).execute(connection))?;
        Ok(())
    }

    /// Each recipient's oldest pending delivery, if it is due. An old "safe" must never overtake the news after it.
    pub fn due_deliveries(&mut self, channel: Channel, now: Time) -> Result<Vec<Delivery>> {
        let earlier = diesel::alias!(outbox as earlier);
        let is_ahead = (earlier.field(outbox::status).eq(Status::Pending.name()))
            .and(earlier.field(outbox::channel).eq(channel.name()))
            .and(earlier.field(outbox::queue).eq(outbox::queue))
            .and(earlier.field(outbox::id).lt(outbox::id));
        let query = outbox::table
            .filter(outbox::status.eq(Status::Pending.name()).and(outbox::channel.eq(channel.name())))
            .filter(outbox::at.le(now.naive_utc()))
            .filter(diesel::dsl::not(diesel::dsl::exists(earlier.filter(is_ahead).select(earlier.field(outbox::id)))))
            .order(outbox::at)
            .select(outbox::body);
        on_engine!(self, |connection| query.load::<String>(connection))?.iter().map(|body| from_body(body)).collect()
    }

    /// Missing once the delivery is no longer pending.
    pub fn letter(&mut self, delivery: &str) -> Result<Option<Letter>> {
        let query = outbox::table.find(delivery).select(outbox::letter);
        from_optional(on_engine!(self, |connection| query.first::<Option<String>>(connection)).optional()?.flatten())
    }

    /// Returns false, and changes nothing, if another instance has moved it on from `from`.
    pub fn move_delivery(&mut self, from: &Delivery, to: &Delivery) -> Result<bool> {
        let unchanged = outbox::table.find(&from.id).filter(outbox::body.eq(to_body(from)?));
        let update = diesel::update(unchanged).set((
            outbox::status.eq(to.status.name()),
            outbox::at.eq(to.at.naive_utc()),
            outbox::body.eq(to_body(to)?),
            (to.status != Status::Pending).then_some(outbox::letter.eq(None::<String>)),
        ));
        Ok(on_engine!(self, |connection| update.execute(connection))? == 1)
    }

    /// Newest first, from just before the id `before`.
    pub fn deliveries(&mut self, status: Option<Status>, before: Option<&str>, limit: i64) -> Result<Vec<Delivery>> {
        let bodies: Vec<String> = on_engine!(self, |connection| {
            let mut query = outbox::table.select(outbox::body).order(outbox::id.desc()).limit(limit).into_boxed();
            if let Some(status) = status {
                query = query.filter(outbox::status.eq(status.name()));
            }
            if let Some(before) = before {
                query = query.filter(outbox::id.lt(before));
            }
            query.load(connection)
        })?;
        bodies.iter().map(|body| from_body(body)).collect()
    }

    pub fn count_deliveries(&mut self, status: Status) -> Result<i64> {
        let query = outbox::table.filter(outbox::status.eq(status.name())).count();
        Ok(on_engine!(self, |connection| query.get_result(connection))?)
    }

    /// Forgets the notices that were queued, and the deliveries that were last touched, before `cutoff`.
    pub fn prune_alerts(&mut self, cutoff: Time) -> Result<()> {
        let notices = diesel::delete(notices::table.filter(notices::queued_at.lt(cutoff.naive_utc())));
        let deliveries = diesel::delete(outbox::table.filter(outbox::at.lt(cutoff.naive_utc())));
        on_engine!(self, |connection| notices.execute(connection).and_then(|_| deliveries.execute(connection)))?;
        Ok(())
    }
}
