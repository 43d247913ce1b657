//! Clusters and their topics.

use std::collections::BTreeMap;

use diesel::prelude::*;

use super::schema::{clusters, topics};
use super::{Db, Result, from_optional, from_rows, to_body};
use crate::domain::cluster::Cluster;
use crate::domain::topic::Topic;

impl Db<'_> {
    pub fn cluster(&mut self, cluster: &str) -> Result<Cluster> {
        let query = clusters::table.find(cluster).select(clusters::body);
        Ok(from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)?.unwrap_or_default())
    }

    pub fn put_cluster(&mut self, name: &str, cluster: &Cluster) -> Result<()> {
        let rows = [(clusters::cluster.eq(name), clusters::body.eq(to_body(cluster)?))];
        Ok(upsert!(self, clusters, rows, body)?)
    }

    pub fn topic(&mut self, cluster: &str, topic: &str) -> Result<Option<Topic>> {
        let query = topics::table.find((cluster, topic)).select(topics::body);
        from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)
    }

    pub fn topics(&mut self, cluster: &str) -> Result<BTreeMap<String, Topic>> {
        let query = topics::table.filter(topics::cluster.eq(cluster)).select((topics::topic, topics::body));
        from_rows(on_engine!(self, |connection| query.load(connection))?)
    }

    pub fn topics_named(&mut self, cluster: &str, names: &[&str]) -> Result<BTreeMap<String, Topic>> {
        let named = topics::table.filter(topics::cluster.eq(cluster).and(topics::topic.eq_any(names)));
        from_rows(on_engine!(self, |connection| named.select((topics::topic, topics::body)).load(connection))?)
    }

    pub fn topic_names(&mut self, cluster: &str) -> Result<Vec<String>> {
        let query = topics::table.filter(topics::cluster.eq(cluster)).select(topics::topic);
        Ok(on_engine!(self, |connection| query.load(connection))?)
    }

    pub fn put_topics<'a>(
        &mut self,
        cluster: &str,
        changed: impl IntoIterator<Item = (&'a str, &'a Topic)>,
    ) -> Result<()> {
        let row =
            |(name, topic)| Ok((topics::cluster.eq(cluster), topics::topic.eq(name), topics::body.eq(to_body(topic)?)));
        let rows = changed.into_iter().map(row).collect::<Result<Vec<_>>>()?;
        Ok(upsert!(self, topics, rows, body)?)
    }
}
