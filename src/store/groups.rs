//! Groups: their presence on each topic, and their usage of it.

use std::collections::{BTreeMap, BTreeSet};

use diesel::prelude::*;

use super::schema::{presences, usages};
use super::{Db, Result, from_nested_rows, from_optional, from_rows, to_body};
use crate::domain::group::{Group, Presence};
use crate::domain::usage::Usage;
use crate::domain::words;

fn joined(usages: BTreeMap<String, Usage>, presences: BTreeMap<String, Presence>) -> BTreeMap<String, Group> {
    let mut groups: BTreeMap<_, _> =
        usages.into_iter().map(|(name, usage)| (name, Group { presence: None, usage })).collect();
    for (name, presence) in presences {
        groups.entry(name).or_default().presence = Some(presence);
    }
    groups
}

impl Db<'_> {
    /// Every group and pattern that is known on a topic.
    pub fn groups(&mut self, cluster: &str, topic: &str) -> Result<BTreeMap<String, Group>> {
        Ok(self.groups_on(cluster, &[topic])?.pop().unwrap_or_default())
    }

    /// [`Self::groups`] for each of `topics`, in their order.
    pub fn groups_on(&mut self, cluster: &str, topics: &[&str]) -> Result<Vec<BTreeMap<String, Group>>> {
        let stated = usages::table.filter(usages::cluster.eq(cluster).and(usages::topic.eq_any(topics))).select((
            usages::topic,
            usages::group_name,
            usages::body,
        ));
        let seen = presences::table
            .filter(presences::cluster.eq(cluster).and(presences::topic.eq_any(topics)))
            .select((presences::topic, presences::group_name, presences::body));
        let mut stated = from_nested_rows(on_engine!(self, |connection| stated.load(connection))?)?;
        let mut seen = from_nested_rows(on_engine!(self, |connection| seen.load(connection))?)?;
        let of =
            |topic: &&str| joined(stated.remove(*topic).unwrap_or_default(), seen.remove(*topic).unwrap_or_default());
        Ok(topics.iter().map(of).collect())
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
        from_nested_rows(on_engine!(self, |connection| query.load(connection))?)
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
        // The set drops what is in both, more cheaply than either engine does.
        let pairs = on_engine!(self, |connection| seen.union_all(stated).load::<(String, String)>(connection))?;
        Ok(pairs.into_iter().collect())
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
