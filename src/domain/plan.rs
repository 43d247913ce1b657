//! Which offsets of a partition to read next.

use std::ops::Range;

use super::contents::Contents;
use super::marks::Marks;
use super::topic::Log;

/// Places at which a first sample looks into each partition.
pub const LOOKS: i64 = 8;

/// A partition, and some of its offsets.
pub type Window = (i32, Range<i64>);

/// The next stretch for a set of deprecations, at most `longest` offsets. New messages come first.
///
/// It ends where another deprecation's checked range does, so that from there one read serves both.
pub fn in_full(marks: &[&Marks], log: &Log, longest: i64, forward: bool) -> Option<Range<i64>> {
    if forward {
        let start = marks.iter().filter_map(|marks| marks.forward(log)).map(|range| range.start).min()?;
        let ends = marks.iter().map(|marks| marks.next).filter(|next| *next > start);
        return Some(start..ends.fold(log.end.min(start + longest), i64::min));
    }
    let wanted: Vec<_> = marks.iter().filter_map(|marks| marks.backward(log)).collect();
    let end = wanted.iter().map(|range| range.end).max()?;
    let starts = wanted.iter().map(|range| if range.end == end { range.start } else { range.end });
    Some(starts.fold(end - longest, i64::max)..end)
}

/// About `messages` messages: spread over the whole log the first time, and later from its end.
pub fn sample(contents: &Contents, log: &Log, messages: i64) -> Vec<Range<i64>> {
    let from = contents.counted.end().unwrap_or(log.start).max(log.start);
    if from >= log.end {
        return Vec::new();
    }
    let looks = if contents.counted.end().is_some() || log.len() <= messages { 1 } else { LOOKS.min(messages).max(1) };
    let length = (messages / looks).clamp(1, log.end - from);
    let last_start = log.end - length;
    let start = |look: i64| last_start - (last_start - from) / (looks - 1).max(1) * look;
    (0..looks).rev().map(start).map(|start| start..start + length).collect()
}

/// Divides windows evenly among at most `readers`, each with `least` offsets or more. Only `divisible` ones are cut.
pub fn shares(whole: &[Window], divisible: &[Window], readers: usize, least: i64) -> Vec<Vec<Window>> {
    let length = |(_, offsets): &Window| offsets.end - offsets.start;
    let total: i64 = whole.iter().chain(divisible).map(length).sum();
    let readers = (total / least.max(1)).clamp(1, readers as i64);
    let mut shares = vec![(0, Vec::new()); readers as usize];
    let mut give = |(partition, mut offsets): Window, limit: i64| {
        while !offsets.is_empty()
            && let Some((load, share)) = shares.iter_mut().min_by_key(|(load, _)| *load)
        {
            let end = offsets.start + (offsets.end - offsets.start).min(limit - *load);
            share.push((partition, offsets.start..end));
            *load += end - offsets.start;
            offsets.start = end;
        }
    };
    whole.iter().for_each(|window| give(window.clone(), i64::MAX));
    // The margin spares cutting a sliver off windows that are all but equal.
    let fair = total / readers;
    divisible.iter().for_each(|window| give(window.clone(), fair + fair / 50 + 1));
    shares.into_iter().map(|(_, share)| share).filter(|share| !share.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::time::Time;

    #[test]
    fn a_first_sample_spreads_and_later_ones_follow_the_end() {
        let mut contents = Contents::default();
        let first = sample(&contents, &Log::new(100, 7110, Time::default()), 80);
        assert_eq!((first.len(), &first[0], &first[7]), (8, &(100..110), &(7100..7110)));
        contents.counted.insert(7100..7110);
        let later = |end| sample(&contents, &Log::new(100, end, Time::default()), 80).pop();
        assert_eq!([later(7110), later(7120), later(9000)], [None, Some(7110..7120), Some(8920..9000)]);
    }

    #[test]
    fn readers_get_even_shares_of_uneven_partitions() {
        assert_eq!(shares(&[], &[(0, 0..1000)], 2, 10), [[(0, 0..511)], [(0, 511..1000)]]);
        assert_eq!(shares(&[], &[(0, 0..1000)], 2, 600), [[(0, 0..1000)]]);
        assert_eq!(shares(&[], &[(0, 0..505), (1, 5..500), (2, 7..7)], 2, 10), [[(0, 0..505)], [(1, 5..500)]]);
        assert_eq!(shares(&[(0, 100..1000)], &[(0, 0..100)], 4, 10), [[(0, 100..1000)], [(0, 0..100)]]);
        assert!(shares(&[], &[(0, 3..3)], 2, 0).is_empty());
    }

    #[test]
    fn every_offset_is_in_exactly_one_share() {
        let mut rng = fastrand::Rng::with_seed(1);
        let offsets = |windows: &[Window]| {
            let each = windows.iter().flat_map(|(partition, offsets)| offsets.clone().map(|at| (*partition, at)));
            let mut all: Vec<_> = each.collect();
            all.sort_unstable();
            all
        };
        for _ in 0..1000 {
            let windows: Vec<Window> = (0..rng.i32(0..8)).map(|partition| (partition, 5..rng.i64(5..80))).collect();
            let ((whole, divisible), readers) = (windows.split_at(rng.usize(..=windows.len())), rng.usize(1..6));
            let shares = shares(whole, divisible, readers, rng.i64(0..40));
            assert_eq!(offsets(&shares.concat()), offsets(&windows));
            assert!(
                shares.len() <= readers && whole.iter().all(|own| own.1.is_empty() || shares.concat().contains(own))
            );
        }
    }

    #[test]
    fn deprecations_come_to_share_their_reads() {
        let log = Log::new(0, 9000, Time::default());
        let at = |low, next| Marks { low, next, origin: low, ..Marks::default() };
        let (early, late) = (at(5000, 6000), at(5500, 7000));
        assert_eq!(in_full(&[&early, &late], &log, 10_000, true), Some(6000..7000));
        assert_eq!(in_full(&[&early, &late], &log, 10_000, false), Some(5000..5500));
        assert_eq!(in_full(&[&early], &log, 10, false), Some(4990..5000));
    }
}
