//! Loading a topic's evidence, judging its deprecations, and writing down what the judgement must remember.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::turn::Watch;
use super::{Actor, App, Edit, Error, Result};
use crate::domain::census::Census;
use crate::domain::cluster::Cluster;
use crate::domain::deprecation::Deprecation;
use crate::domain::evidence::Evidence;
use crate::domain::group::{Group, Reader};
use crate::domain::label::Source;
use crate::domain::renames::Names;
use crate::domain::subject::Subject;
use crate::domain::time::Time;
use crate::domain::topic::Topic;
use crate::domain::verdict::{self, Judgement};
use crate::domain::words;
use crate::store::Db;

/// What is stored about one topic.
pub struct Dossier {
    pub cluster_name: String,
    pub cluster: Cluster,
    pub topic: Topic,
    pub census: Arc<Census>,
    /// Their usage is in the writers' names as well as their own, so it must not be stored again.
    pub groups: BTreeMap<String, Group>,
}

/// The topic, or an error that says why it is not known.
pub fn known_topic(db: &mut Db, cluster: &str, name: &str) -> Result<Topic> {
    words::check_name("topic", name).map_err(Error::Invalid)?;
    if let Some(topic) = db.topic(cluster, name)? {
        return Ok(topic);
    }
    let state = db.cluster(cluster)?;
    let hint = match (state.problem, state.observed_at) {
        (Some(problem), _) => format!(" The last pass failed: {problem}."),
        (None, None) => " The first pass over Kafka has not finished.".to_owned(),
        (None, Some(_)) => words::did_you_mean(name, db.topic_names(cluster)?),
    };
    Err(Error::NotFound(format!("topic `{name}` is not known.{hint}")))
}

impl Dossier {
    pub fn load(db: &mut Db, cluster: &str, name: &str) -> Result<Self> {
        let topic = known_topic(db, cluster, name)?;
        let (census, mut groups) = (db.census(cluster, name)?, db.groups(cluster, name)?);
        let names = Names::of(&census);
        let statements = groups.values_mut().flat_map(|group| &mut group.usage.statements);
        statements.for_each(|statement| names.add_to(&mut statement.needs));
        Ok(Self { cluster_name: cluster.to_owned(), cluster: db.cluster(cluster)?, topic, census, groups })
    }

    pub fn readers<'a>(&'a self, app: &App) -> Vec<Reader<'a>> {
        Reader::all(&self.groups, &app.settings.ignore_groups)
    }

    pub fn judge<T>(
        &self,
        app: &App,
        db: &mut Db,
        deprecation: Deprecation,
        now: Time,
        take: impl FnOnce(&Judgement) -> T,
    ) -> Result<T> {
        let mut on_replacement = BTreeSet::new();
        if let Subject::WholeTopic { replacement: Some(replacement) } = &deprecation.subject {
            let presences = db.presences(&deprecation.cluster, replacement)?.into_iter();
            let here = |group: &str| self.groups.get(group).and_then(|group| group.presence.as_ref());
            let moved =
                presences.filter(|(group, there)| there.has_taken_over_from(here(group), &app.settings.timing()));
            on_replacement.extend(moved.map(|(group, _)| group));
        }
        let watch = Watch::load(app, db, deprecation, &self.topic, &self.census, now)?;
        let evidence = Evidence {
            deprecation: &watch.deprecation,
            cluster: &self.cluster,
            topic: &self.topic,
            census: &self.census,
            marks: &watch.marks,
            readers: &self.readers(app),
            on_replacement: &on_replacement,
            timing: &app.settings.timing(),
        };
        Ok(take(&Judgement::new(evidence, now)))
    }
}

/// Each of a topic's deprecations that has something new to remember, as it is stored and as it should be.
fn outdated(app: &App, db: &mut Db, cluster: &str, topic: &str, now: Time) -> Result<Vec<(Deprecation, Deprecation)>> {
    let deprecations = db.deprecations(cluster, topic)?;
    if deprecations.is_empty() {
        return Ok(Vec::new());
    }
    let dossier = Dossier::load(db, cluster, topic)?;
    let mut outdated = Vec::new();
    for stored in deprecations {
        let mut deprecation = stored.clone();
        // It keeps the sources it was made with, but a producer that spells the label another way must not slip by.
        learn(&mut deprecation.sources.event, &dossier.census.event_sources);
        learn(&mut deprecation.sources.version, &dossier.census.version_sources);
        let current = dossier.judge(app, db, deprecation, now, |judgement| Deprecation {
            verdicts: judgement.steps().iter().map(|step| (*step, verdict::verdict(&judgement.holds(*step)))).collect(),
            ..judgement.remembered()
        })?;
        outdated.extend((current != stored).then_some((stored, current)));
    }
    Ok(outdated)
}

fn learn(sources: &mut Vec<Source>, seen: &BTreeSet<Source>) {
    let new: Vec<_> = seen.iter().filter(|source| !sources.contains(source)).cloned().collect();
    sources.extend(new);
}

impl Edit<'_, '_> {
    /// The topic must be locked.
    pub(super) fn review(&mut self, cluster: &str, topic: &str) -> Result<()> {
        let changes = outdated(self.app, self.db, cluster, topic, self.now)?;
        let mut edit = Edit { app: self.app, db: self.db, actor: &Actor::service(), now: self.now };
        for (stored, current) in changes {
            edit.db.put_deprecation(&current)?;
            for (step, verdict) in
                current.verdicts.iter().filter(|(step, verdict)| stored.verdicts.get(step) != Some(verdict))
            {
                edit.record(cluster, topic, Some(&current.id), None, format!("found `{step}` {verdict}"))?;
            }
            for group in stored.answers.keys().filter(|group| !current.answers.contains_key(*group)) {
                edit.record(
                    cluster,
                    topic,
                    Some(&current.id),
                    Some(group),
                    format!("voided the answer of `{group}`, which has read it since"),
                )?;
            }
        }
        Ok(())
    }
}

impl App {
    pub(super) fn review_cluster(&self, cluster: &str) -> Result<()> {
        for topic in self.store.read(|db| db.deprecated_topics(cluster))?.keys() {
            if !self.store.read(|db| outdated(self, db, cluster, topic, self.now()))?.is_empty() {
                self.edit_topic(cluster, topic, &Actor::service(), |_| Ok(()))?;
            }
        }
        Ok(())
    }
}
