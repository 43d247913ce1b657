//! Deprecations and their marks.

use std::collections::BTreeMap;

use diesel::prelude::*;

use super::schema::{deprecations, marks};
use super::{Db, Result, from_body, from_nested_rows, from_optional, to_body};
use crate::domain::deprecation::Deprecation;
use crate::domain::marks::Marks;

impl Db<'_> {
    pub fn deprecation(&mut self, id: &str) -> Result<Option<Deprecation>> {
        let query = deprecations::table.find(id).select(deprecations::body);
        from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)
    }

    /// A topic's deprecations, closed ones too, oldest first.
    pub fn deprecations(&mut self, cluster: &str, topic: &str) -> Result<Vec<Deprecation>> {
        self.deprecations_on(cluster, &[topic])
    }

    /// By topic, and then oldest first.
    pub fn deprecations_on(&mut self, cluster: &str, topics: &[&str]) -> Result<Vec<Deprecation>> {
        let query = deprecations::table
            .filter(deprecations::cluster.eq(cluster).and(deprecations::topic.eq_any(topics)))
            .select(deprecations::body);
        let bodies = on_engine!(self, |connection| query.load::<String>(connection))?;
        let mut all = bodies.iter().map(|body| from_body(body)).collect::<Result<Vec<Deprecation>>>()?;
        all.sort_by(|a, b| (&a.topic, a.opened_at, &a.id).cmp(&(&b.topic, b.opened_at, &b.id)));
        Ok(all)
    }

    /// Those of `ids` that name a deprecation.
    pub fn deprecations_among(&mut self, ids: &[&str]) -> Result<Vec<String>> {
        let query = deprecations::table.filter(deprecations::id.eq_any(ids)).select(deprecations::id);
        Ok(on_engine!(self, |connection| query.load(connection))?)
    }

    pub fn all_deprecations(&mut self, cluster: &str) -> Result<Vec<Deprecation>> {
        let query = deprecations::table.filter(deprecations::cluster.eq(cluster)).select(deprecations::body);
        on_engine!(self, |connection| query.load::<String>(connection))?.iter().map(|body| from_body(body)).collect()
    }

    /// The topics that have deprecations, each with how many.
    pub fn deprecated_topics(&mut self, cluster: &str) -> Result<BTreeMap<String, i64>> {
        let of_cluster = deprecations::table.filter(deprecations::cluster.eq(cluster));
        let query = of_cluster.group_by(deprecations::topic).select((deprecations::topic, diesel::dsl::count_star()));
        Ok(on_engine!(self, |connection| query.load::<(String, i64)>(connection))?.into_iter().collect())
    }

    pub fn put_deprecation(&mut self, deprecation: &Deprecation) -> Result<()> {
        let Deprecation { id, cluster, topic, .. } = deprecation;
        let body = deprecations::body.eq(to_body(deprecation)?);
        let rows = [(deprecations::id.eq(id), deprecations::cluster.eq(cluster), deprecations::topic.eq(topic), body)];
        Ok(upsert!(self, deprecations, rows, body)?)
    }

    /// Its marks go with it.
    pub fn delete_deprecation(&mut self, id: &str) -> Result<()> {
        on_engine!(self, |connection| diesel::delete(deprecations::table.find(id)).execute(connection))?;
        Ok(())
    }

    pub fn marks(&mut self, deprecation: &str) -> Result<BTreeMap<i32, Marks>> {
        Ok(self.marks_of(&[deprecation])?.remove(deprecation).unwrap_or_default())
    }

    /// By deprecation, then partition.
    pub fn marks_of(&mut self, deprecations: &[&str]) -> Result<BTreeMap<String, BTreeMap<i32, Marks>>> {
        let query = marks::table.filter(marks::deprecation.eq_any(deprecations));
        from_nested_rows(on_engine!(self, |connection| query.load(connection))?)
    }

    /// Takes each as deprecation, partition and marks.
    pub fn put_marks<'a>(&mut self, changed: impl IntoIterator<Item = (&'a str, i32, &'a Marks)>) -> Result<()> {
        let row = |(id, partition, own): (&'a str, i32, &Marks)| {
            Ok((marks::deprecation.eq(id), marks::partition_number.eq(partition), marks::body.eq(to_body(own)?)))
        };
        let rows = changed.into_iter().map(row).collect::<Result<Vec<_>>>()?;
        Ok(upsert!(self, marks, rows, body)?)
    }
}
