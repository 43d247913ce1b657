//! Judging one deprecation, or each of a cluster's.

use std::collections::{BTreeMap, BTreeSet};

use super::dossier::Dossier;
use super::{App, Result};
use crate::domain::census::Census;
use crate::domain::deprecation::Deprecation;
use crate::domain::evidence::Evidence;
use crate::domain::marks::Marks;
use crate::domain::probe::Probe;
use crate::domain::subject::Subject;
use crate::domain::time::Time;
use crate::domain::topic::Topic;
use crate::domain::verdict::Judgement;
use crate::store::Db;

/// Topics, or deprecations, whose evidence is asked for and held at once.
const BATCH: usize = 50;

/// A deprecation, with all that is stored about it and its topic.
pub struct Case<'a> {
    pub dossier: &'a Dossier,
    pub deprecation: Deprecation,
    stored_marks: BTreeMap<i32, Marks>,
}

impl<'a> Case<'a> {
    pub fn load(db: &mut Db, dossier: &'a Dossier, deprecation: Deprecation) -> Result<Self> {
        Ok(Self { dossier, stored_marks: db.marks(&deprecation.id)?, deprecation })
    }

    /// Visits every deprecation of a cluster, closed ones too, by topic and then oldest first.
    pub fn each<T>(db: &mut Db, cluster: &str, mut visit: impl FnMut(&mut Db, Case) -> Result<T>) -> Result<Vec<T>> {
        let (topics, mut all) = (db.deprecated_topics(cluster)?, Vec::new());
        for names in Vec::from_iter(topics.keys().map(String::as_str)).chunks(BATCH) {
            let dossiers = Dossier::load_each(db, cluster, names)?;
            for deprecations in db.deprecations_on(cluster, names)?.chunks(BATCH) {
                let mut marks = db.marks_of(&Vec::from_iter(deprecations.iter().map(|own| own.id.as_str())))?;
                for deprecation in deprecations {
                    let dossier = &dossiers[&deprecation.topic];
                    let stored_marks = marks.remove(&deprecation.id).unwrap_or_default();
                    all.push(visit(db, Case { dossier, deprecation: deprecation.clone(), stored_marks })?);
                }
            }
        }
        Ok(all)
    }

    pub fn judge<T>(&self, app: &App, db: &mut Db, now: Time, take: impl FnOnce(&Judgement) -> T) -> Result<T> {
        let (Dossier { cluster, topic, census, .. }, deprecation) = (self.dossier, &self.deprecation);
        let (_, marks) = app.resume_marks(deprecation, topic, census, &self.stored_marks, now);
        let evidence = Evidence {
            deprecation,
            cluster,
            topic,
            census,
            marks: &marks,
            readers: &self.dossier.readers(app),
            on_replacement: &self.on_replacement(app, db)?,
            timing: &app.settings.timing(),
        };
        Ok(take(&Judgement::new(evidence, now)))
    }

    /// The groups that have moved to the topic that replaces this one.
    fn on_replacement(&self, app: &App, db: &mut Db) -> Result<BTreeSet<String>> {
        let Subject::WholeTopic { replacement: Some(replacement) } = &self.deprecation.subject else {
            return Ok(BTreeSet::new());
        };
        let presences = db.presences(&self.deprecation.cluster, replacement)?.into_iter();
        let here = |group: &str| self.dossier.groups.get(group).and_then(|group| group.presence.as_ref());
        let moved = presences.filter(|(group, there)| there.has_taken_over_from(here(group), &app.settings.timing()));
        Ok(moved.map(|(group, _)| group).collect())
    }
}

impl App {
    /// What a deprecation looks for, and each partition's marks as far as they still hold for that.
    pub(super) fn resume_marks(
        &self,
        deprecation: &Deprecation,
        topic: &Topic,
        census: &Census,
        stored: &BTreeMap<i32, Marks>,
        now: Time,
    ) -> (Probe, Vec<Marks>) {
        let probe = Probe::new(deprecation, census);
        let fingerprint = probe.fingerprint(&self.decoding(&deprecation.cluster, &deprecation.topic));
        let resume = |(partition, _)| {
            Marks::resume(stored.get(&partition).cloned(), deprecation, &fingerprint, topic, partition, now)
        };
        (probe, topic.partitions().map(resume).collect())
    }

    /// Judges every deprecation of one cluster or of all, from one snapshot of the database.
    pub(super) fn judge_each<T>(&self, only: Option<&str>, take: impl Fn(&Judgement) -> T) -> Result<Vec<T>> {
        self.store.read(|db| {
            let mut all = Vec::new();
            for cluster in self.settings.clusters.keys().filter(|name| only.is_none_or(|only| only == *name)) {
                all.extend(Case::each(db, cluster, |db, case| case.judge(self, db, self.now(), &take))?);
            }
            Ok(all)
        })
    }
}
