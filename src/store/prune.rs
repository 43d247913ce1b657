//! Deleting what is no longer needed. `app::prune` decides what that is.

use chrono::NaiveDateTime;
use diesel::prelude::*;

use super::schema::{baselines, censuses, contents, deprecations, findings, history, marks, presences, topics, usages};
use super::{Db, Result};
use crate::domain::time::Time;

diesel::allow_tables_to_appear_in_same_query!(deprecations, history);

/// Deletes one topic's rows from each table, where they also pass its condition.
macro_rules! delete_of_topic {
    ($db:expr, $cluster:expr, $topic:expr, $($table:ident $(if $condition:expr)?),+) => {$(
        let rows = $table::table.filter($table::cluster.eq($cluster).and($table::topic.eq($topic)))$(.filter($condition))?;
        on_engine!($db, |connection| diesel::delete(rows).execute(connection))?;
    )+};
}

/// One row of the history: its id, time and text.
pub type Entry = (String, NaiveDateTime, String);

impl Db<'_> {
    /// The topic must have no deprecations. Its history stays.
    pub fn delete_topic(&mut self, cluster: &str, topic: &str) -> Result<()> {
        delete_of_topic!(self, cluster, topic, presences, usages, topics);
        self.delete_census(cluster, topic)
    }

    /// Forgets what was read from a topic.
    pub fn delete_census(&mut self, cluster: &str, topic: &str) -> Result<()> {
        delete_of_topic!(self, cluster, topic, censuses, contents, baselines, findings);
        Ok(())
    }

    pub fn delete_group(&mut self, cluster: &str, topic: &str, group: &str) -> Result<()> {
        delete_of_topic!(self, cluster, topic, presences if presences::group_name.eq(group), usages if usages::group_name.eq(group));
        Ok(())
    }

    pub fn delete_contents(&mut self, cluster: &str, topic: &str, partition: i32) -> Result<()> {
        delete_of_topic!(self, cluster, topic, contents if contents::partition_number.eq(partition));
        Ok(())
    }

    pub fn delete_marks(&mut self, deprecation: &str, partition: i32) -> Result<()> {
        on_engine!(self, |connection| diesel::delete(marks::table.find((deprecation, partition))).execute(connection))?;
        Ok(())
    }

    /// Spares what anyone but `service` did to a deprecation that still exists.
    pub fn delete_history(&mut self, before: Time, service: &str) -> Result<()> {
        let existing = deprecations::table.select(deprecations::id.nullable());
        let is_orphan = history::deprecation.is_null().or(history::deprecation.ne_all(existing));
        let rows =
            history::table.filter(history::at.lt(before.naive_utc()).and(history::actor.eq(service).or(is_orphan)));
        on_engine!(self, |connection| diesel::delete(rows).execute(connection))?;
        Ok(())
    }

    /// Withdrawn ones too.
    pub fn deprecations_in_history(&mut self) -> Result<Vec<String>> {
        let query = history::table.select(history::deprecation).distinct();
        Ok(on_engine!(self, |connection| query.load::<Option<String>>(connection))?.into_iter().flatten().collect())
    }

    /// What `actor` did to a deprecation before some time, oldest first.
    pub fn entries_by(&mut self, actor: &str, deprecation: &str, before: Time) -> Result<Vec<Entry>> {
        let query = history::table
            .filter(history::deprecation.eq(deprecation).and(history::actor.eq(actor)))
            .filter(history::at.lt(before.naive_utc()))
            .order(history::id)
            .select((history::id, history::at, history::change));
        Ok(on_engine!(self, |connection| query.load(connection))?)
    }

    /// Deletes all but the last of `ids`, and gives that one the text `summary`.
    pub fn roll_up(&mut self, ids: &[&str], summary: &str) -> Result<()> {
        let Some((last, earlier)) = ids.split_last() else { return Ok(()) };
        for ids in earlier.chunks(500) {
            on_engine!(self, |connection| diesel::delete(history::table.filter(history::id.eq_any(ids)))
                .execute(connection))?;
        }
        let update = diesel::update(history::table.find(last)).set(history::change.eq(summary));
        on_engine!(self, |connection| update.execute(connection))?;
        Ok(())
    }
}
