//! Groups: what each receives, has ahead and has declared, and how its migrations stand.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::HISTORY_LENGTH;
use super::release::{self, Release};
use crate::app::dossier::Dossier;
use crate::app::{App, Error, Result};
use crate::domain::assessment::{Assessment, GroupVerdict, Heading, StepVerdict};
use crate::domain::contents::{Contents, Extent};
use crate::domain::group::Reader;
use crate::domain::label::Variant;
use crate::domain::path::Path;
use crate::domain::time::Time;
use crate::domain::usage::{Retirement, Statement};
use crate::domain::verdict::Stage;
use crate::domain::words;
use crate::store::{Change, Db, HistoryOf};

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct GroupSummary {
    pub cluster: String,
    pub name: String,
    pub team: Option<String>,
    pub ignored: bool,
    pub topics: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct GroupStatus {
    pub cluster: String,
    pub group: String,
    pub team: Option<String>,
    /// It holds no deprecation up, and is neither at risk nor broken.
    pub ok: bool,
    pub deprecations: Vec<Migration>,
    pub topics: Vec<Readership>,
    /// Its usage, release by release.
    pub releases: Vec<Release>,
    pub history: Vec<Change>,
}

/// One deprecation, as it concerns one group.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Migration {
    pub deprecation: Heading,
    pub stage: Stage,
    #[serde(flatten)]
    pub group: GroupVerdict,
    pub stop_writing: Option<StepVerdict>,
    pub remove: StepVerdict,
}

impl Migration {
    pub fn needs_action(&self) -> bool {
        self.group.needs_action()
    }
}

/// One group, or pattern, on one topic.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Readership {
    pub group: String,
    pub topic: String,
    pub team: Option<String>,
    /// For a pattern, the groups that match.
    pub matches: Vec<String>,
    pub ignored: bool,
    pub retired: Option<Retirement>,
    /// Whether Kafka has ever shown it here.
    pub seen_in_kafka: bool,
    #[schema(value_type = Option<DateTime>)]
    pub forgotten_at: Option<Time>,
    pub members: usize,
    /// When a commit was last seen to move.
    #[schema(value_type = Option<DateTime>)]
    pub last_commit_at: Option<Time>,
    pub lag: i64,
    /// What lay in the offsets that it has passed lately.
    pub received_fields: BTreeSet<Path>,
    pub received_versions: BTreeSet<Variant>,
    pub fields_ahead: Vec<Ahead<Path>>,
    pub versions_ahead: Vec<Ahead<Variant>>,
    /// Its current declarations and reports.
    pub usage: Vec<Statement>,
    /// Set when it depends on draft fields.
    pub draft_warning: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Ahead<T> {
    pub name: T,
    /// An estimate, from where it was first and last seen.
    pub messages: u64,
}

/// What a group has received of something, and has yet to.
struct Split<K> {
    received: BTreeSet<K>,
    ahead: BTreeMap<K, u64>,
}

impl<K: Ord + Clone> Split<K> {
    fn new() -> Self {
        Self { received: BTreeSet::new(), ahead: BTreeMap::new() }
    }

    fn add(&mut self, extents: &BTreeMap<K, Extent>, committed: Option<i64>, position: i64, coverage: f64, now: Time) {
        for (key, extent) in extents {
            if committed.is_some_and(|offset| extent.received_lately(offset, now)) && !self.received.contains(key) {
                self.received.insert(key.clone());
            }
            let ahead =
                (extent.count_from(position) as f64 / coverage.max(1e-9)).min((extent.last + 1 - position) as f64);
            if ahead > 0.0 {
                *self.ahead.entry(key.clone()).or_default() += ahead.round() as u64;
            }
        }
    }

    fn into_parts(self) -> (BTreeSet<K>, Vec<Ahead<K>>) {
        (self.received, self.ahead.into_iter().map(|(name, messages)| Ahead { name, messages }).collect())
    }
}

/// The topics on which a group is known, by its own name or through a pattern.
pub fn topics_read_by(db: &mut Db, cluster: &str, group: &str) -> anyhow::Result<BTreeSet<String>> {
    Ok(&db.topics_of(cluster, group)? | &db.topics_by_pattern(cluster, group)?)
}

impl App {
    pub fn groups(&self) -> Result<Vec<GroupSummary>> {
        let mut all = Vec::new();
        for cluster in self.settings.clusters.keys() {
            let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
            self.store
                .read(|db| db.readerships(cluster))?
                .into_iter()
                .for_each(|(topic, group)| groups.entry(group).or_default().push(topic));
            all.extend(groups.into_iter().map(|(name, topics)| self.group_summary(cluster, name, topics)));
        }
        Ok(all)
    }

    pub(super) fn group_summary(&self, cluster: &str, name: String, topics: Vec<String>) -> GroupSummary {
        GroupSummary {
            cluster: cluster.to_owned(),
            team: self.settings.team_of_group(&name).map(str::to_owned),
            ignored: words::matches_any(&self.settings.ignore_groups, &name),
            name,
            topics,
        }
    }

    pub fn group_status(&self, cluster: Option<&str>, group: &str) -> Result<GroupStatus> {
        let cluster = self.cluster_name(cluster)?;
        words::check_name("group", group).map_err(Error::Invalid)?;
        self.store.read(|db| {
            let (mut deprecations, mut topics, mut releases) = (Vec::new(), Vec::new(), Vec::new());
            for topic in topics_read_by(db, cluster, group)? {
                let dossier = Dossier::load(db, cluster, &topic)?;
                let contents = db.contents(cluster, &topic)?;
                let is_own =
                    |name: &str| name == group || (words::matches_pattern(name, group) && !words::is_pattern(group));
                for reader in dossier.readers(self).iter().filter(|reader| is_own(reader.name)) {
                    let readership = self.readership(&topic, reader, &dossier, &contents);
                    releases.extend(release::releases(&topic, &readership.usage, &dossier.census));
                    topics.push(readership);
                }
                for assessment in dossier.judge_all(self, db, Assessment::of)? {
                    let migrations = assessment.groups.iter().filter(|own| is_own(&own.name)).map(|own| Migration {
                        deprecation: assessment.deprecation.clone(),
                        stage: assessment.stage,
                        group: own.clone(),
                        stop_writing: assessment.stop_writing.clone(),
                        remove: assessment.remove.clone(),
                    });
                    deprecations
                        .extend(migrations.filter(|own| own.deprecation.closed_at.is_none() || own.needs_action()));
                }
            }
            if topics.is_empty() {
                let hint = words::did_you_mean(group, db.readerships(cluster)?.into_iter().map(|(_, group)| group));
                return Err(Error::NotFound(format!(
                    "group `{group}` is not known: it has no offsets, members or declared usage.{hint}"
                )));
            }
            deprecations.sort_by_key(|migration| !migration.needs_action());
            Ok(GroupStatus {
                cluster: cluster.to_owned(),
                group: group.to_owned(),
                team: self.settings.team_of_group(group).map(str::to_owned),
                ok: !deprecations.iter().any(Migration::needs_action),
                deprecations,
                topics,
                releases,
                history: db.history(HistoryOf::Group { cluster, group }, HISTORY_LENGTH)?,
            })
        })
    }

    pub(super) fn readership(
        &self,
        topic: &str,
        reader: &Reader,
        dossier: &Dossier,
        contents: &BTreeMap<i32, Contents>,
    ) -> Readership {
        let (timing, now) = (self.settings.timing(), self.now());
        let presences: Vec<_> = reader.groups().into_iter().filter_map(|(_, group)| group.presence.as_ref()).collect();
        let (mut fields, mut variants, mut lag) = (Split::new(), Split::new(), 0);
        let unread = Contents::default();
        for (partition, log) in dossier.topic.partitions() {
            let contents = contents.get(&partition).filter(|own| own.topic_id == dossier.topic.id).unwrap_or(&unread);
            let position = reader.position(partition, log);
            let committed = presences
                .iter()
                .filter_map(|presence| presence.commits.get(&partition))
                .map(|commit| commit.offset)
                .filter(|offset| *offset <= log.end)
                .max();
            lag += contents.lag(position, log);
            fields.add(&contents.fields, committed, position, contents.coverage(log), now);
            variants.add(&contents.variants, committed, position, contents.coverage(log), now);
        }
        let ((received_fields, fields_ahead), (received_versions, versions_ahead)) =
            (fields.into_parts(), variants.into_parts());
        let usage: Vec<Statement> = reader.usages().flat_map(|usage| usage.current(&timing, now)).cloned().collect();
        Readership {
            group: reader.name.to_owned(),
            topic: topic.to_owned(),
            team: self.settings.team_of_group(reader.name).map(str::to_owned),
            matches: reader.matched.iter().map(|(name, _)| (*name).to_owned()).collect(),
            ignored: reader.ignored,
            retired: reader.own.retirement().cloned(),
            seen_in_kafka: !presences.is_empty(),
            forgotten_at: reader.own.presence.as_ref().and_then(|presence| presence.forgotten_at),
            members: presences.iter().map(|presence| presence.members).sum(),
            last_commit_at: presences.iter().filter_map(|presence| presence.last_commit_at()).max(),
            lag,
            received_fields,
            received_versions,
            fields_ahead,
            versions_ahead,
            draft_warning: self
                .settings
                .topic(&dossier.cluster_name, topic)
                .drafts
                .warning(usage.iter().map(|statement| &statement.needs)),
            usage,
        }
    }
}
