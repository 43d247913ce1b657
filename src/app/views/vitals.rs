//! How the service itself is doing, and how far each deprecation's reading is behind.

use super::ClusterView;
use crate::app::dossier::Dossier;
use crate::app::peers::PassState;
use crate::app::{App, Result};
use crate::domain::assessment::Assessment;
use crate::domain::time::Time;
use crate::domain::verdict::Judgement;

/// The same on every instance, as it comes from the database.
pub struct Progress {
    pub now: Time,
    pub clusters: Vec<ClusterView>,
    /// Each open deprecation, with the offsets that it has yet to check.
    pub deprecations: Vec<(Assessment, i64)>,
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
            let unread = judgement.evidence.partitions().map(|(_, log, marks)| marks.unread(log));
            (Assessment::of(judgement), unread.sum())
        };
        let (now, clusters) = (self.now(), self.clusters()?);
        self.store.read(|db| {
            let mut deprecations = Vec::new();
            for ClusterView { name: cluster, .. } in &clusters {
                for topic in db.deprecated_topics(cluster)?.keys() {
                    let dossier = Dossier::load(db, cluster, topic)?;
                    for open in db.deprecations(cluster, topic)?.into_iter().filter(|own| own.is_open()) {
                        deprecations.push(dossier.judge(self, db, open, now, measure)?);
                    }
                }
            }
            Ok(Progress { now, clusters, deprecations })
        })
    }
}
