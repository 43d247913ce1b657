//! Groups: their presence on each topic, and their usage of it.

use std::collections::{BTreeMap, BTreeSet};

use diesel::prelude::*;

use super::schema::{presences, usages};
use super::{Db, Result, from_body, from_optional, from_rows, to_body};
use crate::domain::group::{Group, Presence};
use crate::domain::usage::Usage;
use crate::domain::words;

impl Db<'_> {
    /// Every group and pattern that is known on a topic.
    pub fn groups(&mut self, cluster: &str, topic: &str) -> Result<BTreeMap<String, Group>> {
        let query = usages::table
            .filter(usages::cluster.eq(cluster).and(usages::topic.eq(topic)))
            .select((usages::group_name, usages::body));
        let usages: Vec<(String, Usage)> = from_rows(on_engine!(self, |connection| query.load(connection))?)?;
        let mut groups: BTreeMap<_, _> =
            usages.into_iter().map(|(name, usage)| (name, Group { presence: None, usage })).collect();
        for (name, presence) in self.presences(cluster, topic)? {
            groups.entry(name).or_default().presence = Some(presence);
        }
        Ok(groups)
    }

    pub fn presences(&mut self, cluster: &str, topic: &str) -> Result<BTreeMap<String, Presence>> {
        let of_topic = presences::table.filter(presences::cluster.eq(cluster).and(presences::topic.eq(topic)));
        from_rows(on_engine!(self, |connection| of_topic
            .select((presences::group_name, presences::body))
            .load(connection))?)
    }

    /// By topic, then group.
    pub fn all_presences(&mut self, cluster: &str) -> Result<BTreeMap<String, BTreeMap<String, Presence>>> {
        let query = presences::table.filter(presences::cluster.eq(cluster)).select((
            presences::topic,
            presences::group_name,
            presences::body,
        ));
        let mut all: BTreeMap<String, BTreeMap<_, _>> = BTreeMap::new();
        for (topic, group, body) in on_engine!(self, |connection| query.load::<(String, String, String)>(connection))? {
            all.entry(topic).or_default().insert(group, from_body(&body)?);
        }
        Ok(all)
    }

    /// Takes each as topic, group and presence.
    pub fn put_presences<'a>(
        &mut self,
        cluster: &str,
        changed: impl IntoIterator<Item = (&'a str, &'a str, &'a Presence)>,
    ) -> Result<()> {
        let row = |(topic, group, presence)| {
            Ok((
                presences::cluster.eq(cluster),
                presences::topic.eq(topic),
                presences::group_name.eq(group),
                presences::body.eq(to_body(presence)?),
            ))
        };
        let rows = changed.into_iter().map(row).collect::<Result<Vec<_>>>()?;
        Ok(upsert!(self, presences, rows, body)?)
    }

    pub fn usage(&mut self, cluster: &str, topic: &str, group: &str) -> Result<Usage> {
        let query = usages::table.find((cluster, topic, group)).select(usages::body);
        Ok(from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)?.unwrap_or_default())
    }

    pub fn put_usage(&mut self, cluster: &str, topic: &str, group: &str, usage: &Usage) -> Result<()> {
        let (is_pattern, body) = (usages::is_pattern.eq(words::is_pattern(group)), usages::body.eq(to_body(usage)?));
        let rows =
            [(usages::cluster.eq(cluster), usages::topic.eq(topic), usages::group_name.eq(group), is_pattern, body)];
        Ok(upsert!(self, usages, rows, body)?)
    }

    /// Every topic and group, or pattern, that go together.
    pub fn readerships(&mut self, cluster: &str) -> Result<BTreeSet<(String, String)>> {
        let seen =
            presences::table.filter(presences::cluster.eq(cluster)).select((presences::topic, presences::group_name));
        let stated = usages::table.filter(usages::cluster.eq(cluster)).select((usages::topic, usages::group_name));
        Ok(on_engine!(self, |connection| seen.union(stated).load::<(String, String)>(connection))?
            .into_iter()
            .collect())
    }

    /// The topics on which `group` has been seen or has usage.
    pub fn topics_of(&mut self, cluster: &str, group: &str) -> Result<BTreeSet<String>> {
        let seen = presences::table
            .filter(presences::cluster.eq(cluster).and(presences::group_name.eq(group)))
            .select(presences::topic);
        let stated =
            usages::table.filter(usages::cluster.eq(cluster).and(usages::group_name.eq(group))).select(usages::topic);
        Ok(on_engine!(self, |connection| seen.union(stated).load::<String>(connection))?.into_iter().collect())
    }

    /// The topics on which a declared pattern matches `group`.
    pub fn topics_by_pattern(&mut self, cluster: &str, group: &str) -> Result<BTreeSet<String>> {
        let query = usages::table
            .filter(usages::cluster.eq(cluster).and(usages::is_pattern.eq(true)))
            .select((usages::topic, usages::group_name));
        let patterns = on_engine!(self, |connection| query.load::<(String, String)>(connection))?;
        Ok(patterns
            .into_iter()
            .filter(|(_, pattern)| words::matches_pattern(pattern, group))
            .map(|(topic, _)| topic)
            .collect())
    }
}
