//! Each topic's census, and each partition's contents.

use std::collections::BTreeMap;
use std::sync::Arc;

use diesel::prelude::*;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::schema::{censuses, contents};
use super::{Db, Result, from_body, from_rows, to_body};
use crate::domain::census::Census;
use crate::domain::contents::Contents;
use crate::domain::label::Version;

const CACHED_BYTES: usize = 16 << 20;

/// Every verdict needs its topic's census, which is the largest thing to parse. Entries are checked by revision.
#[derive(Default)]
pub(super) struct CensusCache(Mutex<(usize, HashMap<TopicKey, Cached>)>);

type TopicKey = (String, String);

struct Cached {
    revision: i64,
    bytes: usize,
    census: Arc<Census>,
}

/// What lists of topics show, stored beside the census so that they need not load it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct CensusSummary {
    /// Messages read.
    pub messages: u64,
    pub undecodable: u64,
    pub fields: usize,
    pub events: usize,
    pub versions: Vec<Version>,
    pub formats: Vec<String>,
    pub problem: Option<String>,
}

impl CensusSummary {
    pub fn of(census: &Census) -> Self {
        let paths: std::collections::BTreeSet<_> =
            census.variants.values().flat_map(|variant| variant.fields.keys()).collect();
        Self {
            messages: census.messages,
            undecodable: census.undecodable,
            fields: paths.len(),
            events: census.events().len(),
            versions: census.versions().into_keys().collect(),
            formats: census.formats.iter().cloned().collect(),
            problem: census.problem.clone(),
        }
    }
}

impl Db<'_> {
    pub fn census(&mut self, cluster: &str, topic: &str) -> Result<Arc<Census>> {
        Ok(self.censuses_on(cluster, &[topic])?.pop().unwrap_or_default())
    }

    /// [`Self::census`] for each of `topics`, in their order.
    pub fn censuses_on(&mut self, cluster: &str, topics: &[&str]) -> Result<Vec<Arc<Census>>> {
        let query = censuses::table
            .filter(censuses::cluster.eq(cluster).and(censuses::topic.eq_any(topics)))
            .select((censuses::topic, censuses::revision));
        let revisions = BTreeMap::from_iter(on_engine!(self, |connection| query.load::<(String, i64)>(connection))?);
        topics.iter().map(|topic| self.census_at(cluster, topic, revisions.get(*topic).copied())).collect()
    }

    fn census_at(&mut self, cluster: &str, topic: &str, revision: Option<i64>) -> Result<Arc<Census>> {
        let Some(revision) = revision else { return Ok(Arc::default()) };
        let key = (cluster.to_owned(), topic.to_owned());
        if let Some(cached) = self.censuses.0.lock().1.get(&key).filter(|cached| cached.revision == revision) {
            return Ok(Arc::clone(&cached.census));
        }
        let row = censuses::table.find((cluster, topic));
        let (revision, body): (i64, String) =
            on_engine!(self, |connection| row.select((censuses::revision, censuses::body)).first(connection))?;
        let census = Arc::new(from_body(&body)?);
        self.remember(key, Cached { revision, bytes: body.len(), census: Arc::clone(&census) });
        Ok(census)
    }

    fn remember(&self, key: TopicKey, cached: Cached) {
        let (bytes, entries) = &mut *self.censuses.0.lock();
        if *bytes > CACHED_BYTES {
            (*bytes, *entries) = Default::default();
        }
        *bytes += cached.bytes;
        *bytes -= entries.insert(key, cached).map_or(0, |replaced| replaced.bytes);
    }

    pub fn put_census(&mut self, cluster: &str, topic: &str, census: Arc<Census>) -> Result<()> {
        // Random, so that a cached census from a transaction that was undone matches no later one.
        let revision = fastrand::i64(..);
        let (summary, body) = (to_body(&CensusSummary::of(&census))?, to_body(&census)?);
        self.remember((cluster.to_owned(), topic.to_owned()), Cached { revision, bytes: body.len(), census });
        let keys = (censuses::cluster.eq(cluster), censuses::topic.eq(topic));
        let rows =
            [(keys.0, keys.1, censuses::revision.eq(revision), censuses::summary.eq(summary), censuses::body.eq(body))];
        Ok(upsert!(self, censuses, rows, revision, summary, body)?)
    }

    pub fn census_summaries(&mut self, cluster: &str) -> Result<BTreeMap<String, CensusSummary>> {
        let query = censuses::table.filter(censuses::cluster.eq(cluster)).select((censuses::topic, censuses::summary));
        from_rows(on_engine!(self, |connection| query.load(connection))?)
    }

    pub fn contents(&mut self, cluster: &str, topic: &str) -> Result<BTreeMap<i32, Contents>> {
        let of_topic = contents::table.filter(contents::cluster.eq(cluster).and(contents::topic.eq(topic)));
        from_rows(on_engine!(self, |connection| of_topic
            .select((contents::partition_number, contents::body))
            .load(connection))?)
    }

    /// How often each partition has been saved.
    pub fn revisions(&mut self, cluster: &str, topic: &str) -> Result<BTreeMap<i32, i64>> {
        let of_topic = contents::table.filter(contents::cluster.eq(cluster).and(contents::topic.eq(topic)));
        let rows = on_engine!(self, |connection| of_topic
            .select((contents::partition_number, contents::revision))
            .load::<(i32, i64)>(connection))?;
        Ok(rows.into_iter().collect())
    }

    /// Saves partitions' contents, each with its new revision.
    pub fn put_contents<'a>(
        &mut self,
        cluster: &str,
        topic: &str,
        changed: impl IntoIterator<Item = (i32, i64, &'a Contents)>,
    ) -> Result<()> {
        let row = |(partition, revision, own): (i32, i64, &Contents)| {
            let body = contents::body.eq(to_body(own)?);
            Ok((
                contents::cluster.eq(cluster),
                contents::topic.eq(topic),
                contents::partition_number.eq(partition),
                contents::revision.eq(revision),
                body,
            ))
        };
        let rows = changed.into_iter().map(row).collect::<Result<Vec<_>>>()?;
        Ok(upsert!(self, contents, rows, revision, body)?)
    }
}
