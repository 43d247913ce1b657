//! Each topic's baseline, and its findings.

use std::ops::Range;

use diesel::prelude::*;

use super::schema::{baselines, findings};
use super::{Db, Result, from_body, from_optional, to_body};
use crate::domain::drift::{Baseline, Finding};

/// Findings kept for one topic. Closed ones make room first, oldest first.
pub const MAX_FINDINGS: usize = 200;

/// Each part that is given narrows the list.
#[derive(Clone, Copy, Default)]
pub struct FindingsOf<'a> {
    pub cluster: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub only_open: bool,
}

impl Db<'_> {
    pub fn baseline(&mut self, cluster: &str, topic: &str) -> Result<Baseline> {
        let query = baselines::table.find((cluster, topic)).select(baselines::body);
        Ok(from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)?.unwrap_or_default())
    }

    pub fn put_baseline(&mut self, cluster: &str, topic: &str, baseline: &Baseline) -> Result<()> {
        let rows =
            [(baselines::cluster.eq(cluster), baselines::topic.eq(topic), baselines::body.eq(to_body(baseline)?))];
        Ok(upsert!(self, baselines, rows, body)?)
    }

    pub fn finding(&mut self, id: &str) -> Result<Option<Finding>> {
        let query = findings::table.find(id).select(findings::body);
        from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)
    }

    /// Open ones first, then the newest.
    pub fn findings(&mut self, of: FindingsOf, limit: usize) -> Result<Vec<Finding>> {
        let bodies: Vec<String> = on_engine!(self, |connection| {
            let order = (findings::is_open.desc(), findings::found_at.desc(), findings::id);
            let mut query = findings::table.select(findings::body).order(order).limit(limit as i64).into_boxed();
            if let Some(cluster) = of.cluster {
                query = query.filter(findings::cluster.eq(cluster));
            }
            if let Some(topic) = of.topic {
                query = query.filter(findings::topic.eq(topic));
            }
            if of.only_open {
                query = query.filter(findings::is_open);
            }
            query.load(connection)
        })?;
        bodies.iter().map(|body| from_body(body)).collect()
    }

    /// One page of the open findings or of the closed ones, newest first.
    pub fn findings_page(&mut self, clusters: &[&str], are_open: bool, places: Range<usize>) -> Result<Vec<Finding>> {
        let query = findings::table
            .filter(findings::is_open.eq(are_open).and(findings::cluster.eq_any(clusters)))
            .order((findings::found_at.desc(), findings::id))
            .offset(places.start as i64)
            .limit(places.len() as i64)
            .select(findings::body);
        on_engine!(self, |connection| query.load::<String>(connection))?.iter().map(|body| from_body(body)).collect()
    }

    pub fn count_findings(&mut self, clusters: &[&str], are_open: bool) -> Result<i64> {
        let query = findings::table.filter(findings::is_open.eq(are_open).and(findings::cluster.eq_any(clusters)));
        Ok(on_engine!(self, |connection| query.count().get_result(connection))?)
    }

    pub fn put_finding(&mut self, finding: &Finding) -> Result<()> {
        let rows = [(
            findings::id.eq(&finding.id),
            findings::cluster.eq(&finding.cluster),
            findings::topic.eq(&finding.topic),
            findings::is_open.eq(finding.closed.is_none()),
            findings::found_at.eq(finding.found_at.naive_utc()),
            findings::body.eq(to_body(finding)?),
        )];
        Ok(upsert!(self, findings, rows, is_open, found_at, body)?)
    }

    pub fn delete_finding(&mut self, id: &str) -> Result<()> {
        on_engine!(self, |connection| diesel::delete(findings::table.find(id)).execute(connection))?;
        Ok(())
    }
}
