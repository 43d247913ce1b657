//! Writing down what a judgement must remember.

use std::collections::BTreeSet;

use super::case::Case;
use super::dossier::Dossier;
use super::{Actor, App, Edit, Result};
use crate::domain::deprecation::Deprecation;
use crate::domain::label::Source;
use crate::domain::time::Time;
use crate::domain::verdict;
use crate::store::Db;

/// The deprecation as it is stored and as it should be, if it has something new to remember.
fn outdated(app: &App, db: &mut Db, mut case: Case, now: Time) -> Result<Option<(Deprecation, Deprecation)>> {
    let (stored, census) = (case.deprecation.clone(), &case.dossier.census);
    // It keeps the sources it was made with, but a producer that spells the label another way must not slip by.
    learn(&mut case.deprecation.sources.event, &census.event_sources);
    learn(&mut case.deprecation.sources.version, &census.version_sources);
    let current = case.judge(app, db, now, |judgement| Deprecation {
        verdicts: judgement.steps().iter().map(|step| (*step, verdict::verdict(&judgement.holds(*step)))).collect(),
        ..judgement.remembered()
    })?;
    Ok((current != stored).then_some((stored, current)))
}

fn learn(sources: &mut Vec<Source>, seen: &BTreeSet<Source>) {
    let new: Vec<_> = seen.iter().filter(|source| !sources.contains(source)).cloned().collect();
    sources.extend(new);
}

impl Edit<'_, '_> {
    /// The topic must be locked.
    pub(super) fn review(&mut self, cluster: &str, topic: &str) -> Result<()> {
        let deprecations = self.db.deprecations(cluster, topic)?;
        if deprecations.is_empty() {
            return Ok(());
        }
        let dossier = Dossier::load(self.db, cluster, topic)?;
        let mut edit = Edit { app: self.app, db: self.db, actor: &Actor::service(), now: self.now };
        for deprecation in deprecations {
            let case = Case::load(edit.db, &dossier, deprecation)?;
            if let Some((stored, current)) = outdated(edit.app, edit.db, case, edit.now)? {
                edit.remember(&stored, &current)?;
            }
        }
        Ok(())
    }

    fn remember(&mut self, stored: &Deprecation, current: &Deprecation) -> Result<()> {
        let Deprecation { id, cluster, topic, verdicts, answers, .. } = current;
        self.db.put_deprecation(current)?;
        for (step, verdict) in verdicts.iter().filter(|(step, verdict)| stored.verdicts.get(step) != Some(verdict)) {
            self.record(cluster, topic, Some(id), None, format!("found `{step}` {verdict}"))?;
        }
        for group in stored.answers.keys().filter(|group| !answers.contains_key(*group)) {
            let change = format!("voided the answer of `{group}`, which has read it since");
            self.record(cluster, topic, Some(id), Some(group), change)?;
        }
        Ok(())
    }
}

impl App {
    /// Only a topic with something to write down is locked, and it is judged again under that lock.
    pub(super) fn review_cluster(&self, cluster: &str) -> Result<()> {
        let look = |db: &mut Db, case: Case| Ok(outdated(self, db, case, self.now())?.map(|(stored, _)| stored.topic));
        let topics = self.store.read(|db| Case::each(db, cluster, look))?;
        for topic in BTreeSet::from_iter(topics.into_iter().flatten()) {
            self.edit_topic(cluster, &topic, &Actor::service(), |_| Ok(()))?;
        }
        Ok(())
    }
}
