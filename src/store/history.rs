//! Who changed what.

use std::sync::atomic::{AtomicU16, Ordering};

use chrono::NaiveDateTime;
use diesel::prelude::*;
use serde::{Deserialize, Serialize};

use super::schema::history;
use super::{Db, Result};
use crate::domain::time::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Change {
    #[schema(value_type = DateTime)]
    pub at: Time,
    pub actor: String,
    pub cluster: String,
    pub topic: String,
    pub deprecation: Option<String>,
    pub group: Option<String>,
    /// To follow the actor's name.
    pub change: String,
}

/// A change, and the topic that it was made on.
#[derive(PartialEq, Queryable)]
pub struct Touch {
    id: String,
    pub cluster: String,
    pub topic: String,
}

#[derive(Clone, Copy)]
pub enum HistoryOf<'a> {
    Deprecation(&'a str),
    Topic { cluster: &'a str, topic: &'a str },
    Group { cluster: &'a str, group: &'a str },
}

type Row = (String, NaiveDateTime, String, String, String, Option<String>, Option<String>, String);

impl Db<'_> {
    pub fn record(&mut self, change: &Change) -> Result<()> {
        // Ids sort by time, then by the order of writing.
        static SEQUENCE: AtomicU16 = AtomicU16::new(0);
        let id = format!(
            "{:016x}{:04x}{:08x}",
            change.at.timestamp_micros(),
            SEQUENCE.fetch_add(1, Ordering::Relaxed),
            fastrand::u32(..)
        );
        let row = (
            history::id.eq(id),
            history::at.eq(change.at.naive_utc()),
            history::actor.eq(&change.actor),
            history::cluster.eq(&change.cluster),
            history::topic.eq(&change.topic),
            history::deprecation.eq(&change.deprecation),
            history::group_name.eq(&change.group),
            // PostgreSQL's text cannot hold a NUL, which a quoted name may.
            history::change.eq(change.change.replace('\0', "\\u0000")),
        );
        on_engine!(self, |connection| diesel::insert_into(history::table).values(row).execute(connection))?;
        Ok(())
    }

    /// Where the latest changes to anything were made, newest first.
    pub fn latest_touches(&mut self, limit: usize) -> Result<Vec<Touch>> {
        let latest = history::table.order(history::id.desc()).limit(limit as i64);
        let query = latest.select((history::id, history::cluster, history::topic));
        Ok(on_engine!(self, |connection| query.load(connection))?)
    }

    /// The latest changes, newest first.
    pub fn history(&mut self, of: HistoryOf, limit: i64) -> Result<Vec<Change>> {
        let rows: Vec<Row> = on_engine!(self, |connection| {
            let latest = history::table.order(history::id.desc()).limit(limit).into_boxed();
            match of {
                HistoryOf::Deprecation(id) => latest.filter(history::deprecation.eq(id)),
                HistoryOf::Topic { cluster, topic } => {
                    latest.filter(history::cluster.eq(cluster).and(history::topic.eq(topic)))
                }
                HistoryOf::Group { cluster, group } => {
                    latest.filter(history::cluster.eq(cluster).and(history::group_name.eq(group)))
                }
            }
            .load(connection)
        })?;
        let change = |(_, at, actor, cluster, topic, deprecation, group, change): Row| Change {
            at: at.and_utc(),
            actor,
            cluster,
            topic,
            deprecation,
            group,
            change,
        };
        Ok(rows.into_iter().map(change).collect())
    }
}
