//! Topics: the list, and one with its fields, versions and readers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::HISTORY_LENGTH;
use super::group::Readership;
use crate::app::dossier::{Dossier, known_topic};
use crate::app::{App, Result};
use crate::domain::assessment::Assessment;
use crate::domain::census::{FieldCensus, Sightings};
use crate::domain::cluster::Cluster;
use crate::domain::dependents::Dependents;
use crate::domain::envelope::Envelope;
use crate::domain::group::Reader;
use crate::domain::holdings;
use crate::domain::label::{Source, Variant};
use crate::domain::path::Path;
use crate::domain::series::Series;
use crate::domain::subject::Subject;
use crate::domain::time::Time;
use crate::domain::topic::{Retention, Topic};
use crate::domain::value::Types;
use crate::domain::words;
use crate::store::{CensusSummary, Change, HistoryOf};

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct TopicList {
    pub clusters: Vec<ClusterView>,
    pub topics: Vec<TopicSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ClusterView {
    pub name: String,
    #[serde(flatten)]
    pub state: Cluster,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct TopicSummary {
    pub cluster: String,
    pub name: String,
    pub team: Option<String>,
    pub partitions: usize,
    /// Offsets in the log.
    pub retained: i64,
    pub retention: Option<Retention>,
    pub groups: Vec<String>,
    pub deprecations: usize,
    #[schema(value_type = Option<DateTime>)]
    pub deleted_at: Option<Time>,
    /// Why it cannot be observed or read.
    pub problem: Option<String>,
    pub census: CensusSummary,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct TopicView {
    #[serde(flatten)]
    pub summary: TopicSummary,
    #[schema(value_type = Option<DateTime>)]
    pub as_of: Option<Time>,
    /// The share of the log that has been read. Below 1, counts of what is in the log are estimates.
    pub coverage: f64,
    pub tombstones: u64,
    /// Undecodable messages by cause.
    pub faults: BTreeMap<String, u64>,
    /// `JSON`, `Avro` and so on.
    pub formats: Vec<String>,
    /// Fields that a writer's schema marks as deprecated, and that have no deprecation here yet.
    pub deprecated_in_schema: Vec<Path>,
    pub envelopes: Vec<Envelope>,
    pub event_sources: Vec<Source>,
    pub version_sources: Vec<Source>,
    pub fields: Vec<FieldView>,
    pub variants: Vec<VariantView>,
    pub readers: Vec<Readership>,
    pub assessments: Vec<Assessment>,
    pub history: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FieldView {
    pub path: Path,
    pub types: Types,
    #[serde(flatten)]
    pub seen: Sightings,
    /// Of the decoded messages read.
    pub share: f64,
    /// The groups whose usage needs it.
    pub read_by: Vec<String>,
    pub fallback_of: Vec<String>,
    /// Groups that count, and whose usage does not rule it out.
    pub unknown_to: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct VariantView {
    #[serde(flatten)]
    pub variant: Variant,
    #[serde(flatten)]
    pub seen: Sightings,
    pub series: Series,
}

impl App {
    pub fn clusters(&self) -> Result<Vec<ClusterView>> {
        let view =
            |db: &mut crate::store::Db, name: &String| Ok(ClusterView { name: name.clone(), state: db.cluster(name)? });
        self.store.read(|db| self.settings.clusters.keys().map(|name| view(db, name)).collect())
    }

    /// The topics of one cluster, or of all.
    pub fn topics(&self, cluster: Option<&str>) -> Result<TopicList> {
        let only = cluster.map(|name| self.cluster_name(Some(name))).transpose()?;
        let mut clusters = self.clusters()?;
        clusters.retain(|cluster| only.is_none_or(|only| only == cluster.name));
        let mut topics = Vec::new();
        for ClusterView { name: cluster, .. } in &clusters {
            self.store.read(|db| {
                let (deprecated, mut censuses) = (db.deprecated_topics(cluster)?, db.census_summaries(cluster)?);
                let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
                db.readerships(cluster)?
                    .into_iter()
                    .for_each(|(topic, group)| groups.entry(topic).or_default().push(group));
                for (name, topic) in db.topics(cluster)? {
                    let deprecations = deprecated.get(&name).map_or(0, |count| *count as usize);
                    if self.is_listed(cluster, &name, &topic, deprecations) {
                        let (groups, census) =
                            (groups.remove(&name).unwrap_or_default(), censuses.remove(&name).unwrap_or_default());
                        topics.push(self.summary(cluster, &name, &topic, groups, deprecations, census));
                    }
                }
                anyhow::Ok(())
            })?;
        }
        Ok(TopicList { clusters, topics })
    }

    /// A deleted topic is listed while it has deprecations.
    pub(super) fn is_listed(&self, cluster: &str, name: &str, topic: &Topic, deprecations: usize) -> bool {
        deprecations > 0 || (topic.deleted_at.is_none() && self.settings.watches(cluster, name))
    }

    pub(super) fn summary_of(&self, dossier: &Dossier, deprecations: usize) -> TopicSummary {
        let Dossier { cluster_name, name, topic, census, groups, .. } = dossier;
        let groups = groups.keys().cloned().collect();
        self.summary(cluster_name, name, topic, groups, deprecations, CensusSummary::of(census))
    }

    fn summary(
        &self,
        cluster: &str,
        name: &str,
        topic: &Topic,
        mut groups: Vec<String>,
        deprecations: usize,
        census: CensusSummary,
    ) -> TopicSummary {
        groups.retain(|group| !words::matches_any(&self.settings.ignore_groups, group));
        TopicSummary {
            cluster: cluster.to_owned(),
            name: name.to_owned(),
            team: self.settings.team_of_topic(name).map(str::to_owned),
            partitions: topic.logs.len(),
            retained: topic.retained(),
            retention: topic.retention,
            groups,
            deprecations,
            deleted_at: topic.deleted_at,
            problem: topic.stalled.as_ref().map(|stall| stall.problem.clone()).or_else(|| census.problem.clone()),
            census,
        }
    }

    pub fn topic_view(&self, cluster: Option<&str>, name: &str) -> Result<TopicView> {
        let cluster = self.cluster_name(cluster)?;
        self.store.read(|db| {
            let dossier = Dossier::load(db, cluster, name)?;
            let Dossier { topic, census, .. } = &dossier;
            let (contents, readers) = (db.contents(cluster, name)?, dossier.readers(self));
            let assessments = dossier.judge_all(self, db, Assessment::of)?;
            let variants = census.variants.iter().map(|(variant, own)| VariantView {
                variant: variant.clone(),
                seen: own.seen,
                series: own.series.clone(),
            });
            let planned = db.deprecations(cluster, name)?;
            let is_planned = |path: &Path| {
                planned.iter().any(|own| matches!(&own.subject, Subject::Field { path: own, .. } if own.contains(path)))
            };
            let offered = census.schema_fields.iter().filter(|(path, field)| field.deprecated && !is_planned(path));
            Ok(TopicView {
                formats: census.formats.iter().cloned().collect(),
                deprecated_in_schema: offered.map(|(path, _)| path.clone()).collect(),
                summary: self.summary_of(&dossier, assessments.len()),
                as_of: topic.observed_at(dossier.cluster.observed_at),
                coverage: holdings::coverage(topic, &contents),
                tombstones: census.tombstones,
                faults: census.faults.clone(),
                envelopes: census.envelopes.iter().copied().collect(),
                event_sources: census.event_sources.iter().cloned().collect(),
                version_sources: census.version_sources.iter().cloned().collect(),
                fields: census
                    .fields()
                    .into_iter()
                    .map(|(path, field)| self.field_view(path, &field, &dossier, &readers))
                    .collect(),
                variants: variants.collect(),
                readers: readers.iter().map(|reader| self.readership(name, reader, &dossier, &contents)).collect(),
                assessments,
                history: db.history(HistoryOf::Topic { cluster, topic: name }, HISTORY_LENGTH)?,
            })
        })
    }

    /// The fields, versions and event types that a topic has had.
    pub fn names_in(&self, cluster: &str, topic: &str) -> Result<Vec<String>> {
        let cluster = self.cluster_name(Some(cluster))?;
        let census =
            self.store.read(|db| known_topic(db, cluster, topic).and_then(|_| Ok(db.census(cluster, topic)?)))?;
        let labels =
            census.variants.keys().flat_map(|own| [own.event.clone(), own.version.as_ref().map(ToString::to_string)]);
        let labels: std::collections::BTreeSet<_> = labels.flatten().collect();
        Ok(census.fields().keys().map(Path::to_string).chain(labels).collect())
    }

    fn field_view(&self, path: Path, seen: &FieldCensus, dossier: &Dossier, readers: &[Reader]) -> FieldView {
        let subject = Subject::Field { path: path.clone(), replacement: None };
        let Dependents { read_by, fallback_of, unknown_to } =
            Dependents::of(&subject, None, readers, &dossier.census, &self.settings.timing(), self.now());
        let share = seen.seen.count as f64 / dossier.census.decoded().max(1) as f64;
        FieldView { path, types: seen.types, seen: seen.seen, share, read_by, fallback_of, unknown_to }
    }
}
