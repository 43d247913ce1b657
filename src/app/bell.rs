//! Waking a background thread, and waiting for the round of work that follows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Default)]
pub struct Bell {
    state: Arc<Mutex<State>>,
    changed: Arc<Condvar>,
}

/// Counts of rings.
#[derive(Default)]
struct State {
    rung: u64,
    /// Rung before the round under way began.
    heard: u64,
    /// Rung before the last finished round began.
    answered: u64,
    attended: bool,
}

impl Bell {
    pub fn ring(&self) -> u64 {
        let mut state = self.state.lock();
        state.rung += 1;
        self.changed.notify_all();
        state.rung
    }

    /// Returns once a round that began after this call has ended, or at once if no thread attends the bell.
    pub fn ring_and_wait(&self, limit: Duration) {
        let ring = self.ring();
        self.changed.wait_while_for(&mut self.state.lock(), |state| state.attended && state.answered < ring, limit);
    }

    pub fn rings(&self) -> u64 {
        self.state.lock().rung
    }

    pub fn has_answered(&self, ring: u64) -> bool {
        self.state.lock().answered >= ring
    }

    /// Another instance has done a round that began after `ring`.
    pub fn answer(&self, ring: u64) {
        let mut state = self.state.lock();
        state.answered = state.answered.max(ring);
        self.changed.notify_all();
    }

    pub fn attend(&self, attended: bool) {
        self.state.lock().attended = attended;
        self.changed.notify_all();
    }

    /// Ends a round, and waits for a ring or `until` before the next.
    pub fn rest(&self, until: Instant) {
        let mut state = self.state.lock();
        state.answered = state.answered.max(state.heard);
        self.changed.notify_all();
        self.changed.wait_while_until(&mut state, |state| state.rung == state.heard, until);
        state.heard = state.rung;
    }
}
