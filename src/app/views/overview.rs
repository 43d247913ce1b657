//! The lists that span every topic, kept between changes so that a page need not judge every deprecation again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::{GroupSummary, Outline, TopicList};
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::app::{App, Result};
use crate::domain::assessment::Assessment;
use crate::domain::time::Time;

pub struct Overview {
    pub outlines: Vec<Outline>,
    pub assessments: Vec<Assessment>,
    pub topics: TopicList,
    pub groups: Vec<GroupSummary>,
}

/// Moves with each poll, each change that a person makes, and each change of a verdict, on any instance.
#[derive(PartialEq)]
struct Stamp {
    polls: Vec<(Option<Time>, Option<String>)>,
    last_change: Option<String>,
    reports: u64,
}

#[derive(Default)]
pub struct KeptOverview {
    kept: Mutex<Option<(Stamp, Time, Arc<Overview>)>>,
    /// Reports that changed what a group needs. The history leaves them out.
    reports: AtomicU64,
    pub bell: Bell,
}

impl KeptOverview {
    pub fn note_report(&self) {
        self.reports.fetch_add(1, Ordering::Relaxed);
    }
}

impl App {
    /// At most one `refresh` old, since verdicts also change with time. `check` and a deprecation's page never use it.
    pub fn overview(&self) -> Result<Arc<Overview>> {
        let mut kept = self.overview.kept.lock();
        let (stamp, now) = (self.stamp()?, self.now());
        let holds =
            |(own, at, _): &&(Stamp, Time, _)| *own == stamp && (*at..*at + self.settings.refresh).contains(&now);
        if let Some((_, _, overview)) = kept.as_ref().filter(holds) {
            return Ok(Arc::clone(overview));
        }
        let overview = Arc::new(Overview {
            outlines: self.outlines()?,
            assessments: self.assessments(None)?,
            topics: self.topics(None)?,
            groups: self.groups()?,
        });
        *kept = Some((stamp, now, Arc::clone(&overview)));
        Ok(overview)
    }

    fn stamp(&self) -> anyhow::Result<Stamp> {
        let reports = self.overview.reports.load(Ordering::Relaxed);
        self.store.read(|db| {
            let polls =
                self.settings.clusters.keys().map(|name| db.cluster(name).map(|own| (own.observed_at, own.problem)));
            Ok(Stamp { polls: polls.collect::<anyhow::Result<_>>()?, last_change: db.last_change()?, reports })
        })
    }
}

/// Has the overview ready after each poll, once anybody has asked for one.
pub struct OverviewPass;

impl Pass for OverviewPass {
    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        if app.overview.kept.lock().is_some() {
            app.overview()?;
        }
        Ok(false)
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.overview.bell
    }
}
