//! A model check of the verdict's rules, on seeded timelines whose truth is known.
//!
//! `cargo test --release --test model -- --nocapture` runs 100,000 and prints what they met; a debug build runs fewer.

mod consumer;
#[path = "../simulation/mod.rs"]
mod simulation;
mod timeline;
mod truth;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::thread;

use lastreader::domain::census::Census;
use lastreader::domain::cluster::BlindSpot;
use lastreader::domain::reason::{Hold, Level, Step};
use lastreader::domain::time::Span;
use lastreader::domain::verdict::{forecast, verdict};
use simulation::{CODES, World};
use timeline::Timeline;

const TIMELINES: u64 = if cfg!(debug_assertions) { 4_000 } else { 100_000 };
const STEPS: usize = 10;

const FALSE_SAFE: &str = "false safe";
const SAFE_BY_LOSS: &str = "safe by losing evidence";
const LATE: &str = "late";

/// How often each thing came about, and the first timeline to break each property.
#[derive(Default)]
struct Tally {
    counts: BTreeMap<(&'static str, &'static str), u64>,
    failures: BTreeMap<&'static str, String>,
}

static TALLY: LazyLock<Tally> = LazyLock::new(|| {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let share = |first: u64| {
        let mut tally = Tally::default();
        (first..TIMELINES).step_by(threads).for_each(|seed| tally.run(seed));
        tally
    };
    let mut total = Tally::default();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads as u64).map(|first| scope.spawn(move || share(first))).collect();
        for tally in workers.into_iter().map(|worker| worker.join().expect("the rules do not panic")) {
            tally.counts.into_iter().for_each(|(key, count)| *total.counts.entry(key).or_default() += count);
            total.failures.extend(tally.failures);
        }
    });
    total.counts.iter().for_each(|((what, which), count)| println!("{count:>9}  {what}: {which}"));
    total
});

impl Tally {
    fn run(&mut self, seed: u64) {
        let mut timeline = Timeline::new(seed);
        for _ in 0..STEPS {
            for (step, holds) in timeline.step() {
                self.compare_with_truth(seed, &timeline, step, &holds);
                // Evidence is lost where it would matter most: with one reason left.
                if holds.len() == 1 {
                    self.lose_evidence(seed, &mut timeline, step);
                }
            }
        }
        if !timeline.world.misspelt {
            self.finish(seed, &mut timeline);
        }
    }

    fn compare_with_truth(&mut self, seed: u64, timeline: &Timeline, step: Step, holds: &[Hold]) {
        self.count("verdict", verdict(holds).name());
        holds.iter().for_each(|hold| self.count("reason", hold.cause.code().name()));
        let Some(harm) = timeline.harm(step) else { return };
        let Some(code) = holds.first().map(|hold| hold.cause.code()) else {
            return self.fail(FALSE_SAFE, harm, seed, timeline);
        };
        let others: Vec<_> = holds.iter().filter(|hold| hold.cause.code() != code).cloned().collect();
        if verdict(&others) == Level::Safe {
            self.count("false safe without", code.name());
        }
    }

    fn lose_evidence(&mut self, seed: u64, timeline: &mut Timeline, step: Step) {
        type Loss = (&'static str, fn(&mut World));
        let losses: [Loss; 6] = [
            ("passes", |world| world.outage(Span::days(100))),
            ("the list of groups", |world| world.cluster.blind_spots.extend([BlindSpot::MayNotList])),
            ("retention", |world| world.topic.retention = None),
            ("the census", |world| world.census = Census::default()),
            ("usage", |world| world.groups.values_mut().for_each(|group| group.usage = Default::default())),
            ("commits", |world| {
                let known = world.groups.values_mut().filter_map(|group| group.presence.as_mut());
                known.for_each(|presence| *presence = presence.forgotten(world.now));
            }),
        ];
        // A group that turns unknown rightly stops holding once nobody can be receiving the thing.
        let (what, lose) = losses[timeline.rng.usize(..if timeline.can_be_received() { 6 } else { 4 })];
        let mut world = timeline.world.clone();
        lose(&mut world);
        self.count("lost", what);
        if world.judge(|judgement| verdict(&judgement.holds(step))) == Level::Safe {
            self.fail(SAFE_BY_LOSS, what, seed, timeline);
        }
    }

    /// Holds the verdict to the first latest date that it gives after everyone has migrated.
    fn finish(&mut self, seed: u64, timeline: &mut Timeline) {
        timeline.finish_migration();
        let horizon = timeline.world.now + Span::days(60);
        let (mut promised, mut gap) = (None, Span::minutes(10));
        loop {
            let (step, holds) = timeline.advance(gap).pop().expect("every kind has a last step");
            self.compare_with_truth(seed, timeline, step, &holds);
            let now = timeline.world.now;
            if verdict(&holds) == Level::Safe {
                return self.count("ended safe", if promised.is_some() { "by its date" } else { "with no date given" });
            }
            promised = promised.or(forecast(&holds).latest);
            if now >= promised.unwrap_or(horizon) {
                return self.fail(LATE, holds[0].cause.code().name(), seed, timeline);
            }
            // Of the service's constant passes, the one that sees the message gone starts the rollout margin.
            let seen_gone = promised.map(|date| date - timeline.world.deprecation.terms.rollout).filter(|at| now < *at);
            gap = Span::between(now, seen_gone.or(promised).unwrap_or(horizon)).min(Span::days(6));
        }
    }

    fn count(&mut self, what: &'static str, which: &'static str) {
        *self.counts.entry((what, which)).or_default() += 1;
    }

    fn fail(&mut self, property: &'static str, how: &'static str, seed: u64, timeline: &Timeline) {
        self.count(property, how);
        self.failures.entry(property).or_insert_with(|| {
            let Timeline { world, consumers, story, .. } = timeline;
            let World { now, deprecation, kafka, marks, groups, .. } = world;
            format!("seed {seed} at {now}: {how}\n{story:?}\n{consumers:?}\n{deprecation:?}\n{kafka:?}\n{marks:?}\n{groups:?}")
        });
    }

    fn times(&self, what: &'static str, which: &'static str) -> u64 {
        self.counts.get(&(what, which)).copied().unwrap_or(0)
    }
}

#[track_caller]
fn assert_never(property: &str) {
    if let Some(failure) = TALLY.failures.get(property) {
        panic!("{property}: {failure}");
    }
}

#[test]
fn safe_is_never_given_when_the_step_would_do_harm() {
    assert_never(FALSE_SAFE);
    assert!(TALLY.times("verdict", "safe") > 2 * TIMELINES, "safe must be common for this to mean anything");
}

#[test]
fn losing_evidence_never_turns_a_verdict_safe() {
    assert_never(SAFE_BY_LOSS);
    assert!(TALLY.times("lost", "usage") > TIMELINES / 20);
}

#[test]
fn once_everyone_has_migrated_safe_comes_by_the_latest_date() {
    assert_never(LATE);
    assert!(TALLY.times("ended safe", "by its date") > TIMELINES / 3);
}

#[test]
fn taking_out_any_one_reason_gives_a_false_safe() {
    let spare: Vec<_> = CODES.into_iter().filter(|code| TALLY.times("false safe without", code.name()) == 0).collect();
    assert_eq!(spare, []);
}
