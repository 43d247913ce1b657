//! Keeping the database bounded, without changing any verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::NaiveTime;

use super::bell::Bell;
use super::dossier::Dossier;
use super::service::Pass;
use super::{Actor, App, Error, Result};
use crate::config::OWN_GROUP_PREFIX;
use crate::domain::assessment::Assessment;
use crate::domain::census::Census;
use crate::domain::group::Group;
use crate::domain::label::Variant;
use crate::domain::marks::Marks;
use crate::domain::time::{Span, Time};
use crate::domain::usage::{self, UsageSource};
use crate::domain::words;
use crate::store::Db;

/// A start has enough to do, but a service that restarts every hour must still prune.
const FIRST_AFTER: Span = Span::minutes(10);
const EVERY: Span = Span::minutes(6 * 60);
/// How long what no verdict uses is still shown.
const GRACE: Span = Span::days(7);
/// More changes of one step's verdict in a day are flapping.
const CHANGES_A_DAY: usize = 3;

pub struct Pruner {
    due: Time,
}

impl Pruner {
    pub fn new(app: &App) -> Self {
        Self { due: app.now() + FIRST_AFTER }
    }
}

impl Pass for Pruner {
    const LEASED: bool = true;

    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        if self.due <= app.now() {
            app.prune()?;
            self.due = app.now() + EVERY;
        }
        Ok(false)
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.pruning
    }
}

impl App {
    pub fn prune(&self) -> Result<()> {
        self.prune_history()?;
        for cluster in self.settings.clusters.keys() {
            for topic in self.store.read(|db| db.topic_names(cluster))?.iter().take_while(|_| !self.is_stopping()) {
                if self.store.read(|db| Leftovers::find(self, db, cluster, topic, self.now()))? == Leftovers::default()
                {
                    continue;
                }
                match self.store.write(|db| self.prune_topic(db, cluster, topic)) {
                    Err(Error::Refused(why)) => tracing::debug!(cluster, topic, "not pruned: {why}"),
                    other => other?,
                }
            }
        }
        Ok(())
    }

    fn prune_history(&self) -> anyhow::Result<()> {
        let (now, service) = (self.now(), Actor::service().name);
        self.store.write(|db| db.delete_history(now - self.settings.keep_history, &service))?;
        // Whole days only, so that each is rolled up once.
        let before = (now - Span::days(2)).date_naive().and_time(NaiveTime::MIN).and_utc();
        for id in self.store.read(|db| db.deprecations_in_history())? {
            let entries = self.store.read(|db| db.entries_by(&service, &id, before))?;
            let mut days: BTreeMap<_, (Vec<&str>, &str)> = BTreeMap::new();
            for (id, at, change) in &entries {
                if let Some((step, _)) = change.strip_prefix("found `").and_then(|rest| rest.split_once('`')) {
                    let (ids, last) = days.entry((at.date(), step)).or_default();
                    ids.push(id);
                    *last = change;
                }
            }
            for (ids, last) in days.values().filter(|(ids, _)| ids.len() > CHANGES_A_DAY) {
                let summary = format!("{last}, the last of {} that day", words::count(ids.len(), "change"));
                self.store.write(|db| db.roll_up(ids, &summary))?;
            }
        }
        Ok(())
    }

    /// The rules below should never touch a verdict. If they would, the transaction is undone.
    fn prune_topic(&self, db: &mut Db, cluster: &str, topic: &str) -> Result<()> {
        db.lock(&format!("cluster {cluster}"))?;
        db.lock_topic(cluster, topic)?;
        let now = self.now();
        let before = self.verdicts(db, cluster, topic, now)?;
        Leftovers::find(self, db, cluster, topic, now)?.delete(db, cluster, topic)?;
        if self.verdicts(db, cluster, topic, now)? != before {
            return Err(Error::Refused("a verdict would change".to_owned()));
        }
        Ok(())
    }

    /// Every judgement on a topic, less the names of groups that take no part in it.
    fn verdicts(&self, db: &mut Db, cluster: &str, topic: &str, now: Time) -> Result<Vec<Assessment>> {
        let mut all = Vec::new();
        for deprecation in db.deprecations(cluster, topic)? {
            let mut assessment =
                Dossier::load(db, cluster, topic)?.judge(self, db, deprecation, now, Assessment::of)?;
            assessment.groups.retain(|group| group.counts());
            assessment.groups.iter_mut().for_each(|group| group.matches.clear());
            all.push(assessment);
        }
        Ok(all)
    }
}

/// What one topic no longer needs.
#[derive(Default, PartialEq)]
struct Leftovers {
    topic: bool,
    census: bool,
    groups: Vec<String>,
    partitions: Vec<i32>,
    marks: Vec<(String, i32)>,
    variants: Vec<Variant>,
}

impl Leftovers {
    fn find(app: &App, db: &mut Db, cluster: &str, name: &str, now: Time) -> Result<Self> {
        let dossier = match Dossier::load(db, cluster, name) {
            Err(Error::NotFound(_)) => return Ok(Self::default()),
            loaded => loaded?,
        };
        let (topic, deprecations) = (&dossier.topic, db.deprecations(cluster, name)?);
        let mut found = Self { groups: spent_groups(app, &dossier, now), ..Self::default() };
        found.partitions.extend(db.revisions(cluster, name)?.into_keys().filter(|own| topic.log(*own).is_none()));
        for deprecation in &deprecations {
            // Should the partition come back, what was lately written to it still counts.
            let counts_for = deprecation.terms.quiet + deprecation.terms.rollout + GRACE;
            let is_spent = |(partition, marks): &(i32, Marks)| {
                let written = [marks.carries, marks.undecodable].into_iter().flatten().map(|mark| mark.written_at);
                topic.log(*partition).is_none() && written.chain(marks.caught_up_at).all(|at| at + counts_for < now)
            };
            let spent = db.marks(&deprecation.id)?.into_iter().filter(is_spent);
            found.marks.extend(spent.map(|(partition, _)| (deprecation.id.clone(), partition)));
        }
        if !deprecations.is_empty() {
            return Ok(found);
        }
        if topic.deleted_at.is_some_and(|at| at + usage::LIFETIME.max(app.settings.longest_idle) < now) {
            found.census = *dossier.census != Census::default();
            // Its groups would count again on a new topic of this name.
            found.topic = !dossier.readers(app).iter().any(|reader| reader.counts());
        }
        let unseen_for = app.settings.keep_history.max(usage::LIFETIME);
        let unseen = dossier.census.variants.iter().filter(|(_, own)| own.seen.last_seen + unseen_for < now);
        found.variants.extend(unseen.map(|(variant, _)| variant.clone()));
        if !found.variants.is_empty() {
            for (partition, contents) in db.contents(cluster, name)? {
                let start = topic.log(partition).map_or(i64::MAX, |log| log.start);
                found.variants.retain(|variant| contents.variants.get(variant).is_none_or(|own| own.last < start));
            }
        }
        Ok(found)
    }

    fn delete(self, db: &mut Db, cluster: &str, topic: &str) -> anyhow::Result<()> {
        if self.topic {
            return db.delete_topic(cluster, topic);
        }
        self.groups.iter().try_for_each(|group| db.delete_group(cluster, topic, group))?;
        self.partitions.iter().try_for_each(|partition| db.delete_contents(cluster, topic, *partition))?;
        self.marks.iter().try_for_each(|(id, partition)| db.delete_marks(id, *partition))?;
        if self.census {
            db.delete_census(cluster, topic)?;
        } else if !self.variants.is_empty() {
            let mut census = Arc::unwrap_or_clone(db.census(cluster, topic)?);
            let dropped = self.variants.iter().filter_map(|variant| census.variants.remove(variant));
            census.messages -= dropped.map(|own| own.seen.count).sum::<u64>();
            db.put_census(cluster, topic, Arc::new(census))?;
        }
        Ok(())
    }
}

/// Groups that Kafka has forgotten and that do not count by themselves: ignored, retired or covered by a pattern.
fn spent_groups(app: &App, dossier: &Dossier, now: Time) -> Vec<String> {
    let timing = app.settings.timing();
    let is_gone_for = |group: &Group, span: Span| {
        let (presence, usage) = (group.presence.as_ref(), &group.usage);
        let lapses = usage.statements.iter().map(|statement| statement.lapses_at(&timing));
        let signs = lapses.chain(presence.and_then(|own| own.forgotten_at)).chain(usage.changed_at);
        // One that declared for itself is no short-lived group, and will be back.
        !usage.statements.iter().any(|statement| statement.source == UsageSource::Declared)
            && presence.is_none_or(|own| !own.is_in_kafka())
            && signs.max().is_some_and(|at| at + span <= now)
    };
    let mut spent = Vec::new();
    for reader in dossier.readers(app) {
        let kept_for = match (reader.ignored, reader.own.retirement()) {
            (true, _) if reader.name.starts_with(OWN_GROUP_PREFIX) => Some(Span::ZERO),
            (true, _) => Some(GRACE),
            // With no presence, only its usage says which topics a share group reads.
            (false, Some(_)) => reader.own.presence.as_ref().map(|_| app.settings.keep_history),
            (false, None) => None,
        };
        spent.extend(kept_for.filter(|span| is_gone_for(reader.own, *span)).map(|_| reader.name));
        spent.extend(reader.matched.iter().filter(|(_, group)| is_gone_for(group, GRACE)).map(|(name, _)| *name));
    }
    spent.into_iter().map(str::to_owned).collect()
}
