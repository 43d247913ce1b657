//! How the service itself is doing, and how far each deprecation's reading is behind.

use super::{ClusterView, Outline};
use crate::app::peers::PassState;
use crate::app::{App, Result};
use crate::domain::time::Time;
use crate::domain::verdict::Judgement;

/// The same on every instance, as it comes from the database.
pub struct Progress {
    pub now: Time,
    pub clusters: Vec<ClusterView>,
    pub deprecations: Vec<Reading>,
}

/// An open deprecation, and how far its evidence is behind.
pub struct Reading {
    pub outline: Outline,
    pub as_of: Option<Time>,
    /// Offsets that have yet to be checked.
    pub unread: i64,
}

/// This instance's own. It needs no database.
pub struct Vitals {
    pub instances: usize,
    pub passes: Vec<PassState>,
    pub readers: Vec<ReaderState>,
}

pub struct ReaderState {
    pub cluster: String,
    pub bytes: u64,
    /// Missing while this instance reads them all.
    pub partitions: Option<usize>,
}

impl App {
    /// Fails unless the database answers. A cluster that is down only makes its verdicts stale, which is an answer.
    pub fn readiness(&self) -> anyhow::Result<()> {
        self.store.notice_upgrade()
    }

    pub fn vitals(&self) -> Vitals {
        let readers = self.throttles.iter().map(|(cluster, throttle)| ReaderState {
            cluster: cluster.clone(),
            bytes: throttle.bytes_read(),
            partitions: self.peers.share(cluster).map(|share| share.values().map(|own| own.len()).sum()),
        });
        Vitals { instances: self.peers.count(), passes: self.peers.passes(), readers: readers.collect() }
    }

    pub fn progress(&self) -> Result<Progress> {
        let measure = |judgement: &Judgement| {
            let evidence = &judgement.evidence;
            let unread = evidence.partitions().map(|(_, log, marks)| marks.unread(log)).sum();
            evidence.deprecation.is_open().then(|| Reading {
                outline: Outline::of(judgement),
                as_of: evidence.as_of(),
                unread,
            })
        };
        let (now, clusters) = (self.now(), self.clusters()?);
        Ok(Progress { now, clusters, deprecations: self.judge_each(None, measure)?.into_iter().flatten().collect() })
    }
}
