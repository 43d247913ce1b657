//! One turn at reading a topic: what was stored, what was then read, and the one transaction that saves both.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Actor, App, Edit, Result};
use crate::config::TopicSettings;
use crate::decode::{Decoder, Setup, Survey};
use crate::domain::census::Census;
use crate::domain::contents::Contents;
use crate::domain::deprecation::Deprecation;
use crate::domain::drift::Sample;
use crate::domain::marks::{Marks, Seen};
use crate::domain::probe::Probe;
use crate::domain::time::Time;
use crate::domain::topic::Topic;
use crate::kafka::Assignment;
use crate::store::Db;

pub struct Turn {
    pub cluster: String,
    pub name: String,
    pub topic: Topic,
    pub contents: BTreeMap<i32, Contents>,
    pub watches: Vec<Watch>,
    settings: TopicSettings,
    observed_at: Option<Time>,
    census: Arc<Census>,
    /// The census and the contents start again with this turn.
    recounts: bool,
    revisions: BTreeMap<i32, i64>,
    /// The partitions that are this instance's, unless all are.
    share: Option<BTreeSet<i32>>,
}

/// A deprecation and its marks, by partition.
pub struct Watch {
    pub deprecation: Deprecation,
    pub marks: Vec<Marks>,
    probe: Probe,
    stored: BTreeMap<i32, Marks>,
}

/// How to read a topic of which `census` is known.
pub fn setup(settings: &TopicSettings, census: &Census) -> Setup {
    Setup {
        sources: census.sources(settings.event.as_ref(), settings.version.as_ref()),
        maps: census.maps.iter().chain(&settings.maps).cloned().collect(),
        unwraps: settings.unwrap.unwrap_or(true),
        ..Setup::default()
    }
}

impl Watch {
    pub fn load(
        app: &App,
        db: &mut Db,
        deprecation: Deprecation,
        topic: &Topic,
        census: &Census,
        now: Time,
    ) -> anyhow::Result<Self> {
        let stored = db.marks(&deprecation.id)?;
        let (probe, marks) = app.resume_marks(&deprecation, topic, census, &stored, now);
        Ok(Self { deprecation, marks, probe, stored })
    }

    fn changed_marks(&self) -> impl Iterator<Item = (&str, i32, &Marks)> {
        let all = (0..).zip(&self.marks).filter(|_| self.deprecation.is_open());
        all.filter(|(partition, marks)| self.stored.get(partition) != Some(marks))
            .map(|(partition, marks)| (self.deprecation.id.as_str(), partition, marks))
    }
}

impl App {
    /// Names every setting that changes what a topic's bytes mean. Marks made under other settings are read again.
    pub(super) fn decoding(&self, cluster: &str, topic: &str) -> String {
        let settings = self.settings.topic(cluster, topic);
        self.schemas.get(cluster).map(|schemas| schemas.decoding(&settings)).unwrap_or_default()
    }
}

impl Turn {
    pub fn load(app: &App, cluster: &str, name: &str) -> anyhow::Result<Option<Self>> {
        app.store.read(|db| {
            let Some(topic) = db.topic(cluster, name)? else { return Ok(None) };
            let census = db.census(cluster, name)?;
            let watches = db
                .deprecations(cluster, name)?
                .into_iter()
                .map(|deprecation| Watch::load(app, db, deprecation, &topic, &census, app.now()));
            let watches = watches.collect::<anyhow::Result<_>>()?;
            let recounts = census.needs_recount(&app.decoding(cluster, name));
            let mut stored = if recounts { BTreeMap::new() } else { db.contents(cluster, name)? };
            let mut current = |(partition, log): (i32, &crate::domain::topic::Log)| {
                let same_log = |own: &Contents| own.topic_id == topic.id && own.counted.end() <= Some(log.end);
                (
                    partition,
                    stored
                        .remove(&partition)
                        .filter(same_log)
                        .unwrap_or_else(|| Contents { topic_id: topic.id.clone(), ..Contents::default() }),
                )
            };
            Ok(Some(Self {
                cluster: cluster.to_owned(),
                name: name.to_owned(),
                contents: topic.partitions().map(&mut current).collect(),
                settings: app.settings.topic(cluster, name),
                observed_at: topic.observed_at(db.cluster(cluster)?.observed_at),
                revisions: db.revisions(cluster, name)?,
                share: None,
                topic,
                watches,
                census,
                recounts,
            }))
        })
    }

    pub fn decoder(&self, app: &App) -> Decoder {
        let setup = Setup {
            probes: self.watches.iter().map(|watch| watch.probe.clone()).collect(),
            profiles: true,
            ..setup(&self.settings, &self.census)
        };
        Decoder::new(&setup).with_schemas(app.schemas[&self.cluster].of(&self.name, &self.settings))
    }

    /// Why the last turn could not read.
    pub fn problem(&self) -> Option<&String> {
        self.census.problem.as_ref()
    }

    /// Leaves other instances' partitions alone: saving even their marks would void what those have read.
    pub fn keep_to(&mut self, assignment: Option<&Assignment>) {
        self.share = assignment.and_then(|assignment| assignment.get(&self.name)).cloned();
        let Some(share) = &self.share else { return };
        for Watch { marks, stored, .. } in &mut self.watches {
            let elsewhere = (0..).zip(&*marks).filter(|(partition, _)| !share.contains(partition));
            stored.extend(elsewhere.map(|(partition, marks)| (partition, marks.clone())));
        }
    }

    pub fn reads(&self, partition: i32) -> bool {
        self.share.as_ref().is_none_or(|share| share.contains(&partition))
    }

    /// The open deprecations' marks on one partition, if it is read here.
    pub fn marks(&self, partition: i32) -> Vec<&Marks> {
        self.watches
            .iter()
            .filter(|watch| watch.deprecation.is_open() && self.reads(partition))
            .filter_map(|watch| watch.marks.get(partition as usize))
            .collect()
    }

    pub fn marks_mut(&mut self, partition: i32) -> impl Iterator<Item = &mut Marks> {
        self.watches
            .iter_mut()
            .filter(|watch| watch.deprecation.is_open())
            .filter_map(move |watch| watch.marks.get_mut(partition as usize))
    }

    /// Saves counts, marks and positions together, or nothing if another reader has saved these partitions since.
    pub fn save(mut self, app: &App, surveys: &[(i32, Survey)], problem: Option<String>) -> Result<()> {
        let unchanged = self.watches.iter().all(|watch| watch.changed_marks().next().is_none());
        if surveys.is_empty() && unchanged && problem == self.census.problem {
            return Ok(());
        }
        app.edit_topic(&self.cluster.clone(), &self.name.clone(), &Actor::service(), |edit| {
            self.absorb(surveys, edit);
            let marked = self.watches.iter().flat_map(Watch::changed_marks).map(|(_, partition, _)| partition);
            let emptied = self.contents.keys().copied().filter(|_| self.recounts);
            let partitions: BTreeSet<i32> =
                surveys.iter().map(|(partition, _)| *partition).chain(marked).chain(emptied).collect();
            let revisions = edit.db.revisions(&self.cluster, &self.name)?;
            if partitions.iter().any(|partition| revisions.get(partition) != self.revisions.get(partition)) {
                return Ok(());
            }
            self.save_census(edit, surveys, problem, &partitions, &revisions)?;
            let current = edit.db.deprecations(&self.cluster, &self.name)?;
            let remaining =
                self.watches.iter().filter(|watch| current.iter().any(|own| own.id == watch.deprecation.id));
            edit.db.put_marks(remaining.flat_map(Watch::changed_marks))?;
            current
                .into_iter()
                .filter(|own| !own.is_open())
                .try_for_each(|closed| self.reopen_if_back(edit, closed, surveys))
        })
    }

    fn absorb(&mut self, surveys: &[(i32, Survey)], edit: &Edit) {
        let compacts = self.topic.may_compact();
        for (partition, survey) in surveys {
            let Some(log) = self.topic.log(*partition) else { continue };
            let seen = Seen { log, at: self.observed_at, compacts, stale_after: edit.app.settings.stale_after };
            for (watch, finding) in
                self.watches.iter_mut().zip(&survey.findings).filter(|(watch, _)| watch.deprecation.is_open())
            {
                watch.marks[*partition as usize].absorb(&survey.stretch, finding, &seen, edit.now);
            }
        }
    }

    fn save_census(
        &mut self,
        edit: &mut Edit,
        surveys: &[(i32, Survey)],
        problem: Option<String>,
        partitions: &BTreeSet<i32>,
        revisions: &BTreeMap<i32, i64>,
    ) -> Result<()> {
        let (cluster, name) = (&self.cluster, &self.name);
        let before = edit.db.census(cluster, name)?;
        let kept = if self.recounts { before.emptied() } else { Census::clone(&before) };
        let mut census = Census { problem, decoding: edit.app.decoding(cluster, name), ..kept };
        let samples = self.samples(surveys);
        surveys.iter().for_each(|(_, survey)| census.add(&survey.census));
        census.settle(self.settings.version.is_none());
        for (partition, survey) in surveys {
            if let Some((contents, log)) = self.contents.get_mut(partition).zip(self.topic.log(*partition)) {
                contents.absorb(&survey.contents, &census, log, edit.now);
            }
        }
        let revision = |partition: &i32| revisions.get(partition).copied().unwrap_or(0) + 1;
        let mut changed: BTreeMap<i32, Contents> = BTreeMap::new();
        if census.maps != before.maps || census.version_is_counter != before.version_is_counter {
            // What was taken for names has proved to be data, so it must go from every partition.
            changed = edit.db.contents(cluster, name)?;
        }
        changed.extend(self.contents.extract_if(.., |partition, _| partitions.contains(partition)));
        changed.values_mut().for_each(|contents| contents.conform_to(&census));
        edit.db.put_contents(
            cluster,
            name,
            changed.iter().map(|(partition, contents)| (*partition, revision(partition), contents)),
        )?;
        if census != *before {
            edit.db.put_census(cluster, name, Arc::new(census))?;
        }
        let known = if self.recounts { Arc::default() } else { before };
        edit.notice_drift(cluster, name, &samples, &known)
    }

    /// To be called before the contents take the surveys in.
    fn samples<'a>(&self, surveys: &'a [(i32, Survey)]) -> Vec<Sample<'a>> {
        let sample = |(partition, survey): &'a (i32, Survey)| Sample {
            partition: *partition,
            trace: &survey.trace,
            from: survey.stretch.offsets.start,
            counted_to: self.contents.get(partition).and_then(|contents| contents.counted.end()),
        };
        surveys.iter().map(sample).filter(Sample::teaches).collect()
    }

    fn reopen_if_back(&self, edit: &mut Edit, mut closed: Deprecation, surveys: &[(i32, Survey)]) -> Result<()> {
        let Some((index, watch)) = self.watches.iter().enumerate().find(|(_, watch)| watch.deprecation.id == closed.id)
        else {
            return Ok(());
        };
        let unchecked = |partition: &i32, offset: i64| {
            watch.stored.get(partition).is_none_or(|marks| marks.topic_id != self.topic.id || offset >= marks.next)
        };
        let mut hits =
            surveys.iter().filter_map(|(partition, survey)| Some((partition, survey.findings[index].carries?.offset)));
        let Some((partition, offset)) = hits.find(|(partition, offset)| unchecked(partition, *offset)) else {
            return Ok(());
        };
        (closed.closed_at, closed.reopened_at) = (None, Some(edit.now));
        edit.app.bells(&self.cluster).read.ring();
        edit.save(&closed, None, format!("reopened it: it showed up again at partition {partition}, offset {offset}"))
    }
}
