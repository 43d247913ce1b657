//! Counts over time, in bounded space.

use serde::{Deserialize, Serialize};

use super::time::{self, Span, Time};

const MAX_BUCKETS: usize = 96;
/// The narrowest bucket is two to this power milliseconds wide.
const FINEST: u32 = 10;

/// Buckets double in width whenever there are too many, so the result does not depend on the order of adding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Series {
    /// A bucket is `1024 << doublings` milliseconds wide.
    doublings: u32,
    buckets: Vec<(i64, u64)>,
}

impl Series {
    #[inline]
    pub fn add(&mut self, timestamp_ms: i64, count: u64) {
        let bucket = timestamp_ms.max(0) >> (FINEST + self.doublings);
        match self.buckets.last_mut() {
            Some(last) if last.0 == bucket => last.1 += count,
            _ => self.insert(bucket, count),
        }
    }

    /// Whether two timestamps fall in one bucket of every series.
    #[inline]
    pub fn never_parts(one_ms: i64, other_ms: i64) -> bool {
        one_ms >> FINEST == other_ms >> FINEST
    }

    fn insert(&mut self, bucket: i64, count: u64) {
        match self.buckets.binary_search_by_key(&bucket, |entry| entry.0) {
            Ok(index) => self.buckets[index].1 += count,
            Err(index) => self.buckets.insert(index, (bucket, count)),
        }
        while self.buckets.len() > MAX_BUCKETS {
            self.widen();
        }
    }

    fn widen(&mut self) {
        self.doublings += 1;
        let pairs = self.buckets.chunk_by(|a, b| a.0 >> 1 == b.0 >> 1);
        self.buckets = pairs.map(|pair| (pair[0].0 >> 1, pair.iter().map(|entry| entry.1).sum())).collect();
    }

    pub fn merge(&mut self, other: &Self) {
        while self.doublings < other.doublings {
            self.widen();
        }
        for (bucket, count) in &other.buckets {
            self.add(bucket << (FINEST + other.doublings), *count);
        }
    }

    pub fn total(&self) -> u64 {
        self.buckets.iter().map(|entry| entry.1).sum()
    }

    pub fn width(&self) -> Span {
        Span::millis(1 << (FINEST + self.doublings))
    }

    /// Each bucket's start and count, oldest first. Empty buckets are left out.
    pub fn points(&self) -> impl Iterator<Item = (Time, u64)> {
        self.buckets.iter().map(|(bucket, count)| (time::from_millis(bucket << (FINEST + self.doublings)), *count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_bounded_and_ignores_order() {
        let stamps: Vec<i64> = (0..5000).map(|index| 1_800_000_000_000 + index * index * 37).collect();
        let series = |stamps: &mut dyn Iterator<Item = &i64>| {
            let mut series = Series::default();
            stamps.for_each(|stamp| series.add(*stamp, 1));
            series
        };
        let forward = series(&mut stamps.iter());
        let mut halves = series(&mut stamps[100..].iter().rev());
        halves.merge(&series(&mut stamps[..100].iter()));
        assert_eq!(forward, halves);
        assert_eq!(forward.total(), 5000);
        assert!(forward.points().count() <= MAX_BUCKETS);
    }
}
