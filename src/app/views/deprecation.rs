//! Verdicts: all of them, one in full, and the answer to `check`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::HISTORY_LENGTH;
use crate::app::deprecate::find;
use crate::app::dossier::Dossier;
use crate::app::requests::Check;
use crate::app::{App, Error, Result};
use crate::domain::assessment::{Assessment, GroupVerdict, Heading, StepVerdict};
use crate::domain::deprecation::Deprecation;
use crate::domain::evidence::Evidence;
use crate::domain::marks::Mark;
use crate::domain::probe::Shapes;
use crate::domain::reason::Level;
use crate::domain::time::Time;
use crate::domain::verdict::{Judgement, Stage};
use crate::store::{Change, Db, HistoryOf};

/// The verdict on one step.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CheckResult {
    #[serde(flatten)]
    pub result: StepVerdict,
    #[schema(value_type = Option<DateTime>)]
    pub as_of: Option<Time>,
    pub stage: Stage,
    pub groups: Vec<GroupVerdict>,
    pub notes: Vec<String>,
    pub deprecation: Heading,
    /// The verdict on the other step, if there is one.
    pub other_step: Option<StepVerdict>,
}

impl CheckResult {
    pub fn is_safe(&self) -> bool {
        self.result.verdict == Level::Safe
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DeprecationView {
    pub assessment: Assessment,
    pub partitions: Vec<PartitionView>,
    pub partition_count: usize,
    pub shapes: Shapes,
    pub history: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct PartitionView {
    pub partition: i32,
    pub start: i64,
    pub end: i64,
    /// Offsets from here up to `checked_to` have been read.
    pub checked_from: i64,
    pub checked_to: i64,
    /// The marks that are still in the log.
    pub carries: Option<Mark>,
    pub old: Option<Mark>,
    pub undecodable: Option<Mark>,
    /// The offset that each group that counts reads next.
    pub positions: BTreeMap<String, i64>,
}

fn partitions(evidence: &Evidence, size: usize, page: usize) -> Vec<PartitionView> {
    let last_page = evidence.topic.logs.len().saturating_sub(1) / size;
    let views = evidence.partitions().skip(page.min(last_page) * size).take(size).map(|(partition, log, marks)| {
        let retained = |mark: Option<Mark>| mark.filter(|mark| mark.is_in(log));
        let readers = evidence.readers.iter().filter(|reader| reader.counts());
        PartitionView {
            partition,
            start: log.start,
            end: log.end,
            checked_from: marks.low.max(log.start),
            checked_to: marks.next,
            carries: retained(marks.carries),
            old: retained(marks.old),
            undecodable: retained(marks.undecodable),
            positions: readers.map(|reader| (reader.name.to_owned(), reader.position(partition, log))).collect(),
        }
    });
    views.collect()
}

impl App {
    /// Every deprecation of one cluster or of all, closed ones too.
    pub fn assessments(&self, cluster: Option<&str>) -> Result<Vec<Assessment>> {
        let only = cluster.map(|name| self.cluster_name(Some(name))).transpose()?;
        self.judge_each(only, Assessment::of)
    }

    pub fn assessment(&self, id: &str) -> Result<Assessment> {
        self.store.read(|db| self.judge_by_id(db, id, Assessment::of))
    }

    pub fn deprecation_view(&self, id: &str) -> Result<DeprecationView> {
        self.deprecation_view_in_pages(id, usize::MAX, 0)
    }

    /// With only one page of its partitions, counted from 0.
    pub fn deprecation_view_in_pages(&self, id: &str, size: usize, page: usize) -> Result<DeprecationView> {
        self.store.read(|db| {
            let view = self.judge_by_id(db, id, |judgement| {
                let mut shapes = Shapes::default();
                judgement.evidence.marks.iter().for_each(|marks| shapes.merge(&marks.shapes));
                DeprecationView {
                    assessment: Assessment::of(judgement),
                    partitions: partitions(&judgement.evidence, size, page),
                    partition_count: judgement.evidence.topic.logs.len(),
                    shapes,
                    history: Vec::new(),
                }
            })?;
            Ok(DeprecationView { history: db.history(HistoryOf::Deprecation(id), HISTORY_LENGTH)?, ..view })
        })
    }

    pub fn check(&self, request: &Check) -> Result<CheckResult> {
        let cluster = self.cluster_name(request.cluster.as_deref())?;
        let assessment = self.store.read(|db| {
            let deprecation = find(db, cluster, &request.target())?;
            self.judge_one(db, deprecation, Assessment::of)
        })?;
        let result = assessment.step(request.step).cloned();
        let result =
            result.ok_or_else(|| Error::Invalid("a newly required field has only the step `remove`".to_owned()))?;
        let other_step = assessment.steps().find(|other| other.step != request.step).cloned();
        let Assessment { deprecation, stage, as_of, groups, notes, .. } = assessment;
        Ok(CheckResult { result, as_of, stage, groups, notes, deprecation, other_step })
    }

    fn judge_by_id<T>(&self, db: &mut Db, id: &str, take: impl FnOnce(&Judgement) -> T) -> Result<T> {
        let is_id = id.chars().all(|c| c.is_ascii_hexdigit());
        let stored = if is_id { db.deprecation(id)? } else { None };
        let deprecation = stored.filter(|deprecation| self.settings.clusters.contains_key(&deprecation.cluster));
        self.judge_one(
            db,
            deprecation.ok_or_else(|| {
                Error::NotFound("there is no such deprecation; it may have been withdrawn".to_owned())
            })?,
            take,
        )
    }

    fn judge_one<T>(&self, db: &mut Db, deprecation: Deprecation, take: impl FnOnce(&Judgement) -> T) -> Result<T> {
        Dossier::load(db, &deprecation.cluster, &deprecation.topic)?.judge(self, db, deprecation, self.now(), take)
    }
}
