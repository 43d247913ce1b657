//! Keeping the overview: whole from one poll to the next, and topic by topic as changes are made.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Overview;
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::app::{App, Result};
use crate::domain::time::Time;
use crate::store::Touch;

/// Changes that are followed one by one. A change may be saved after a newer one, so the newest alone would not do.
const FOLLOWED: usize = 16;

#[derive(Default)]
pub struct KeptOverview {
    kept: Mutex<Option<Kept>>,
    /// The topics on which a report has changed what a group needs. The history leaves reports out.
    reported: Mutex<BTreeSet<(String, String)>>,
    pub bell: Bell,
}

struct Kept {
    overview: Arc<Overview>,
    loaded_at: Time,
    /// Taken before the overview was brought up to date, so that no change falls between the two.
    stamp: Stamp,
}

/// Moves with each poll, each change that a person makes, and each change of a verdict, on any instance.
struct Stamp {
    polls: Vec<(Option<Time>, Option<String>)>,
    touches: Vec<Touch>,
}

impl KeptOverview {
    pub fn note_report(&self, cluster: &str, topic: &str) {
        self.reported.lock().insert((cluster.to_owned(), topic.to_owned()));
    }
}

impl Stamp {
    fn take(app: &App) -> anyhow::Result<Self> {
        app.store.read(|db| {
            let polls =
                app.settings.clusters.keys().map(|name| db.cluster(name).map(|own| (own.observed_at, own.problem)));
            Ok(Self { polls: polls.collect::<anyhow::Result<_>>()?, touches: db.latest_touches(FOLLOWED)? })
        })
    }

    /// The topics that have changed since `earlier`, unless any may have.
    fn changes_since(&self, earlier: &Self) -> Option<BTreeSet<(&str, &str)>> {
        let is_new = |touch: &&Touch| !earlier.touches.contains(touch);
        let has_lost_track = self.touches.get(FOLLOWED - 1).filter(is_new).is_some();
        let topics = self.touches.iter().filter(is_new).map(|touch| (touch.cluster.as_str(), touch.topic.as_str()));
        (self.polls == earlier.polls && !has_lost_track).then(|| topics.collect())
    }
}

impl Kept {
    /// The overview with every change up to `stamp`, or nothing if it must be loaded whole.
    fn catch_up(mut self, app: &App, stamp: &Stamp, reported: &BTreeSet<(String, String)>) -> Option<Self> {
        let is_recent = (self.loaded_at..self.loaded_at + app.settings.refresh).contains(&app.now());
        let mut changed = stamp.changes_since(&self.stamp).filter(|_| is_recent && reported.len() <= FOLLOWED)?;
        changed.extend(reported.iter().map(|(cluster, topic)| (cluster.as_str(), topic.as_str())));
        if !changed.is_empty() {
            // The history can name a topic that has been pruned. Any other fault is met again in the whole load.
            Arc::make_mut(&mut self.overview).reload(app, changed.into_iter()).ok()?;
        }
        Some(self)
    }
}

impl App {
    /// At most one `refresh` old, since verdicts also change with time. It is for lists that people read: whatever
    /// gives a program a verdict must judge afresh.
    pub fn overview(&self) -> Result<Arc<Overview>> {
        let mut kept = self.overview.kept.lock();
        let (stamp, now) = (Stamp::take(self)?, self.now());
        let reported = std::mem::take(&mut *self.overview.reported.lock());
        let (overview, loaded_at) = match kept.take().and_then(|kept| kept.catch_up(self, &stamp, &reported)) {
            Some(Kept { overview, loaded_at, .. }) => (overview, loaded_at),
            None => (Arc::new(Overview::load(self)?), now),
        };
        *kept = Some(Kept { overview: Arc::clone(&overview), loaded_at, stamp });
        Ok(overview)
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
