//! This instance's place among those that share its database: which passes it runs, and which partitions it reads.
//!
//! All of this only saves work. Every save is guarded, so two instances that do the same thing do no harm.

mod divider;
mod heartbeat;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) use divider::Divider;
pub(super) use heartbeat::Heartbeat;
use parking_lot::{Condvar, Mutex};

use super::bell::Bell;
use crate::kafka::Assignment;

pub(super) struct Peers {
    /// Sorts by age, so that a newcomer takes the elders' group.
    pub id: String,
    /// False on SQLite, where there is one instance and it does everything.
    shared: bool,
    takeover: Duration,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The passes that run on one instance at a time.
    leased: BTreeMap<String, Bell>,
    held: BTreeSet<String>,
    /// Whether each pass's last round here worked.
    outcomes: BTreeMap<String, bool>,
    /// When the last heartbeat that was saved began.
    heard_at: Option<Instant>,
    others: usize,
    group: String,
    /// By cluster, with when the group last confirmed it.
    shares: BTreeMap<String, (Instant, Arc<Assignment>)>,
}

/// A pass as this instance sees it.
pub struct PassState {
    pub name: String,
    pub runs_here: bool,
    pub failing: bool,
}

impl Peers {
    pub fn new(shared: bool, takeover: Duration) -> Self {
        let id = format!("{:08x}{:08x}", chrono::Utc::now().timestamp(), fastrand::u32(..));
        Self { id, shared, takeover, state: Mutex::default(), changed: Condvar::new() }
    }

    /// Makes `pass` one that runs on one instance at a time. Ringing `bell` on any of them wakes it.
    pub fn lease(&self, pass: &str, bell: &Bell) {
        self.state.lock().leased.insert(pass.to_owned(), bell.clone());
    }

    /// Whether `pass` may run here, waiting up to `limit` for its lease.
    pub fn may_run(&self, pass: &str, limit: Duration) -> bool {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| !self.runs_here(state, pass), limit);
        self.runs_here(&state, pass)
    }

    fn runs_here(&self, state: &State, pass: &str) -> bool {
        !self.shared || !state.leased.contains_key(pass) || (state.held.contains(pass) && self.is_heard(state))
    }

    /// An instance that has been frozen or cut off for this long must assume that the others have taken over.
    fn is_heard(&self, state: &State) -> bool {
        state.heard_at.is_some_and(|at| at.elapsed() < self.takeover)
    }

    pub fn note_outcome(&self, pass: &str, worked: bool) {
        self.state.lock().outcomes.insert(pass.to_owned(), worked);
    }

    pub fn passes(&self) -> Vec<PassState> {
        let state = self.state.lock();
        let names: BTreeSet<&String> = state.outcomes.keys().chain(state.leased.keys()).collect();
        let describe = |name: &String| {
            let runs_here = self.runs_here(&state, name);
            PassState { name: name.clone(), runs_here, failing: runs_here && state.outcomes.get(name) == Some(&false) }
        };
        names.into_iter().map(describe).collect()
    }

    /// The running instances, this one included.
    pub fn count(&self) -> usize {
        self.state.lock().others + 1
    }

    /// Missing while this instance is alone, or could not save what it read.
    fn group(&self) -> Option<String> {
        let state = self.state.lock();
        (state.others > 0 && self.is_heard(&state)).then(|| state.group.clone())
    }

    /// The partitions to read here. All of a topic that it does not name are, and without one, all of every topic.
    pub fn share(&self, cluster: &str) -> Option<Arc<Assignment>> {
        let state = self.state.lock();
        state.shares.get(cluster).filter(|(at, _)| at.elapsed() < self.takeover).map(|(_, share)| Arc::clone(share))
    }

    fn set_share(&self, cluster: &str, share: Option<Assignment>) {
        let shares = &mut self.state.lock().shares;
        match share {
            Some(share) => shares.insert(cluster.to_owned(), (Instant::now(), Arc::new(share))),
            None => shares.remove(cluster),
        };
    }
}
