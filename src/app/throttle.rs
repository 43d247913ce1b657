//! Keeps one cluster's readers, on all instances together, within `read_rate`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::App;

/// Bytes that are paid for at once, so that the clock is not read for every message.
const LUMP: u64 = 32 << 10;
/// Time spent saving and planning may be made up for, but not a long rest.
const CATCH_UP: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Throttle {
    /// When all that has been read so far would have been, at the limit.
    paid_until: Mutex<Option<Instant>>,
    total: AtomicU64,
}

impl Throttle {
    pub fn bytes_read(&self) -> u64 {
        self.total.load(Ordering::Relaxed)
    }

    /// How long to wait after reading `bytes`.
    fn pay(&self, bytes: u64, rate: u64, now: Instant) -> Duration {
        let mut paid_until = self.paid_until.lock();
        let from = paid_until.unwrap_or(now).max(now.checked_sub(CATCH_UP).unwrap_or(now));
        paid_until.insert(from + Duration::from_secs_f64(bytes as f64 / rate as f64)).saturating_duration_since(now)
    }
}

/// Counts one reader's bytes, and sleeps when it is ahead.
pub(super) struct Meter<'a> {
    app: &'a App,
    throttle: &'a Throttle,
    unpaid: u64,
}

impl App {
    pub(super) fn meter(&self, cluster: &str) -> Meter<'_> {
        Meter { app: self, throttle: &self.throttles[cluster], unpaid: 0 }
    }

    /// This instance's part of the limit, in bytes a second.
    pub(super) fn read_rate(&self) -> Option<u64> {
        self.settings.read_rate.0.map(|rate| rate / self.peers.count() as u64)
    }

    /// `bytes`, or as many as a few seconds allow: a turn saves nothing until it ends.
    pub(super) fn turn_bytes(&self, bytes: u64) -> u64 {
        self.read_rate().map_or(bytes, |rate| bytes.min(rate.saturating_mul(3)))
    }
}

impl Meter<'_> {
    #[inline]
    pub fn add(&mut self, bytes: usize) {
        self.unpaid += bytes as u64;
        if self.unpaid >= LUMP {
            self.settle();
        }
    }

    fn settle(&mut self) {
        let bytes = std::mem::take(&mut self.unpaid);
        self.throttle.total.fetch_add(bytes, Ordering::Relaxed);
        if let Some(rate) = self.app.read_rate().filter(|_| !self.app.is_stopping()) {
            std::thread::sleep(self.throttle.pay(bytes, rate, Instant::now()));
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.settle();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_add_up_and_a_rest_earns_little() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        let waits = [(); 3].map(|()| throttle.pay(500, 1000, start).as_millis());
        assert_eq!(waits, [500, 1000, 1500]);
        assert_eq!(throttle.pay(1000, 1000, start + Duration::from_secs(3600)), Duration::from_secs(1) - CATCH_UP);
    }
}
