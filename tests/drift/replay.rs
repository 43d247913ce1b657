//! Published payloads in shuffled order and a shifting mix, with and without planted changes.
//!
//! Run with `--nocapture` for the rates. `DRIFT_SEEDS` sets the runs for each file.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use lastreader::domain::drift::{Drift, Sign};
use lastreader::domain::path::Path;
use lastreader::domain::value::StringFormat;
use serde_json::{Map, Value, json};

use crate::stream::{Stream, breaks};

const PARTITIONS: usize = 3;
const PASSES_BEFORE: usize = 16;
const PASSES_AFTER: usize = 8;
const KINDS: [&str; 6] = ["respelt", "renamed", "removed", "type", "format", "scale"];

/// Draws lines at random. Each line's weight wanders, so that kinds of message swell, fade and drop out.
#[derive(Clone)]
struct Mix {
    random: Rng,
    log_weights: Vec<f64>,
}

impl Mix {
    fn draw(&mut self, count: usize) -> Vec<usize> {
        let total: f64 = self.log_weights.iter().map(|own| own.exp()).sum();
        let one = |_| {
            let mut left = self.random.f64() * total;
            let found = self.log_weights.iter().position(|own| {
                left -= own.exp();
                left <= 0.0
            });
            found.unwrap_or(0)
        };
        (0..count).map(one).collect()
    }

    /// From here on only about a third of the lines are drawn, whichever were before.
    fn upset(&mut self) {
        self.log_weights.iter_mut().for_each(|own| *own = if self.random.u8(..3) == 0 { 0.0 } else { -100.0 });
    }

    fn next_pass(&mut self) -> Vec<usize> {
        self.log_weights.iter_mut().for_each(|own| *own += 2.0 * self.random.f64() - 1.0);
        let size = [1, 3, 5, 10, 20, 40, 80, 160][self.random.usize(..8)];
        self.draw(size)
    }

    /// From the message numbered `from` on, lines come from `new`.
    fn deal<'a>(&mut self, picks: &[usize], old: &'a [String], new: &'a [String], from: usize) -> Vec<Vec<&'a str>> {
        let mut partitions = vec![Vec::new(); PARTITIONS];
        for (number, pick) in picks.iter().enumerate() {
            partitions[self.random.usize(..PARTITIONS)]
                .push(if number < from { &old[*pick] } else { &new[*pick] }.as_str());
        }
        partitions
    }
}

/// The objects in which the census's paths start.
fn roots(message: &mut Value) -> Vec<&mut Map<String, Value>> {
    let inner: &[&str] = match () {
        () if message.get("payload").is_some() => return roots(&mut message["payload"]),
        () if message.get("op").is_some() => &["before", "after"],
        () if message.get("specversion").is_some() => &["data"],
        () => return message.as_object_mut().into_iter().collect(),
    };
    let fields = message.as_object_mut().unwrap().iter_mut();
    fields.filter(|(key, _)| inner.contains(&key.as_str())).filter_map(|(_, value)| value.as_object_mut()).collect()
}

fn leaves(object: &Map<String, Value>, above: &[String], found: &mut BTreeMap<Vec<String>, Value>) {
    for (key, value) in object {
        let keys = [above, std::slice::from_ref(key)].concat();
        match value {
            Value::Object(inner) => leaves(inner, &keys, found),
            _ => drop(found.insert(keys, value.clone())),
        }
    }
}

/// What a change of this kind makes of a field, where it applies.
fn plant(kind: &str, key: &str, value: &Value) -> Option<Option<(String, Value)>> {
    let same_key = |value: Value| Some((key.to_owned(), value));
    match (kind, value) {
        ("respelt", _) => Some(Some((key.replace('_', "").to_uppercase(), value.clone()))),
        ("renamed", _) => Some(Some(("successor".to_owned(), value.clone()))),
        ("removed", _) => Some(None),
        ("type", Value::Number(_) | Value::Bool(_)) => Some(same_key(value.to_string().into())),
        ("type", Value::String(_)) => Some(same_key(7.into())),
        ("format", Value::String(text)) if !matches!(StringFormat::of(text.as_bytes()), StringFormat::Text) => {
            Some(same_key("03/21/2027".into()))
        }
        ("scale", Value::Number(number)) if number.as_f64() != Some(0.0) => {
            Some(same_key(number.as_i64().map_or(json!(number.as_f64()? * 100.0), |whole| json!(whole * 100))))
        }
        _ => None,
    }
}

/// The lines with one change planted, in a field drawn from those that most lines have. Labels are left alone.
fn planted(lines: &[String], kind: &str, random: &mut Rng) -> Option<(Path, bool, Vec<String>)> {
    let mut messages: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut holders: BTreeMap<Vec<String>, usize> = BTreeMap::new();
    for message in &mut messages {
        let mut found = BTreeMap::new();
        roots(message).into_iter().for_each(|root| leaves(root, &[], &mut found));
        found.retain(|keys, value| keys != &["type"] && plant(kind, &keys[keys.len() - 1], value).is_some());
        found.into_keys().for_each(|keys| *holders.entry(keys).or_default() += 1);
    }
    holders.retain(|_, count| 2 * *count > lines.len());
    let (keys, count) = random.choice(holders)?;
    let (key, above) = keys.split_last()?;
    for root in messages.iter_mut().flat_map(roots) {
        let object = above.iter().try_fold(root, |object, key| object.get_mut(key)?.as_object_mut());
        if let Some((change, object)) = object.and_then(|object| Some((plant(kind, key, object.get(key)?)?, object))) {
            object.remove(key);
            object.extend(change);
        }
    }
    let path = Path::of_keys(keys.iter().map(String::as_str));
    Some((path, count == lines.len(), messages.iter().map(Value::to_string).collect()))
}

fn is_of_kind(sign: &Sign, kind: &str) -> bool {
    matches!(
        (kind, &sign.drift),
        ("respelt" | "renamed", Drift::Renamed { .. })
            | ("removed", Drift::Vanished { .. })
            | ("type", Drift::Retyped { .. })
            | ("format", Drift::Reformatted { .. })
            | ("scale", Drift::Rescaled { power: 2, .. })
    )
}

#[derive(Default)]
struct Rates {
    /// The mix is upset before the first look and every ten passes, and nothing is planted.
    is_abrupt: bool,
    /// By kind, and whether every line has the field: changes found and planted.
    found: BTreeMap<(bool, &'static str), (usize, usize)>,
    delays: Vec<usize>,
    clean_runs: usize,
    clean_messages: usize,
    falsely_raised: Vec<String>,
    raised_beside: BTreeSet<String>,
}

impl Rates {
    fn replay(&mut self, name: &str, lines: &[String], seed: u64) {
        let mut mix = Mix { random: Rng::with_seed(seed), log_weights: vec![0.0; lines.len()] };
        let mut stream = Stream::default();
        if self.is_abrupt {
            mix.upset();
        }
        let first_look = mix.draw(100);
        stream.read(&mix.deal(&first_look, lines, lines, 0));
        self.clean_runs += 1;
        for pass in 0..2 * PASSES_BEFORE + PASSES_AFTER {
            if self.is_abrupt && pass % 10 == 9 {
                mix.upset();
            } else if !self.is_abrupt && pass == PASSES_BEFORE {
                KINDS.into_iter().for_each(|kind| self.fork(name, lines, kind, stream.clone(), &mut mix));
            }
            let picks = mix.next_pass();
            self.clean_messages += picks.len();
            let signs = stream.read(&mix.deal(&picks, lines, lines, 0));
            self.falsely_raised
                .extend(signs.into_iter().filter(breaks).map(|sign| format!("{name} {seed}: {}", sign.title())));
        }
    }

    fn fork(&mut self, name: &str, lines: &[String], kind: &'static str, mut stream: Stream, mix: &mut Mix) {
        let mut mix = Mix { random: mix.random.fork(), ..mix.clone() };
        let Some((path, is_everywhere, changed)) = planted(lines, kind, &mut mix.random) else { return };
        let (found, total) = self.found.entry((is_everywhere, kind)).or_default();
        *total += 1;
        for pass in 0..PASSES_AFTER {
            let picks = mix.next_pass();
            let from = if pass == 0 { mix.random.usize(..picks.len()) } else { 0 };
            let signs = stream.read(&mix.deal(&picks, lines, &changed, from)).into_iter().filter(breaks);
            let (own, others): (Vec<_>, Vec<_>) = signs.partition(|sign| sign.drift.path() == Some(&path));
            self.raised_beside.extend(others.iter().map(|sign| format!("{name} {kind} {path}: {}", sign.title())));
            if own.iter().any(|sign| is_of_kind(sign, kind)) {
                *found += 1;
                return self.delays.push(pass + 1);
            }
        }
        println!("missed: {name} {kind} {path}");
    }

    fn share_found(&self, is_everywhere: bool) -> f64 {
        let own = self.found.iter().filter(|((own, _), _)| *own == is_everywhere).map(|(_, counts)| counts);
        let (found, total) = own.fold((0, 0), |sum, counts| (sum.0 + counts.0, sum.1 + counts.1));
        found as f64 / total as f64
    }
}

fn replay_all(mut rates: Rates) -> Option<Rates> {
    let Some(folder) = std::env::var_os("TEST_DATA_DIR") else {
        eprintln!("skipped: TEST_DATA_DIR is not set");
        return None;
    };
    let seeds = std::env::var("DRIFT_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    let files = std::fs::read_dir(std::path::Path::new(&folder).join("payloads")).unwrap();
    let files: BTreeSet<_> = files.map(|entry| entry.unwrap().path()).collect();
    for (number, file) in (0..).zip(files) {
        let lines: Vec<String> = std::fs::read_to_string(&file).unwrap().lines().map(str::to_owned).collect();
        (0..seeds)
            .for_each(|seed| rates.replay(&file.file_stem().unwrap().to_string_lossy(), &lines, 100 * seed + number));
    }
    println!("{} clean runs of {} messages raised {:#?}", rates.clean_runs, rates.clean_messages, rates.falsely_raised);
    Some(rates)
}

#[test]
fn planted_changes_are_found_and_a_wandering_mix_is_not() {
    let Some(mut rates) = replay_all(Rates::default()) else { return };
    rates.delays.sort_unstable();
    println!("found and planted, by whether every line has the field: {:?}", rates.found);
    println!("passes until found: median {}", rates.delays[rates.delays.len() / 2]);
    println!("raised beside a planted change: {:#?}", rates.raised_beside);
    assert!(rates.share_found(true) >= 0.9, "{:?}", rates.found);
    assert!(rates.falsely_raised.len() * 20 <= rates.clean_runs, "{:#?}", rates.falsely_raised);
}

#[test]
fn a_mix_that_changes_abruptly_seldom_raises_anything() {
    let Some(rates) = replay_all(Rates { is_abrupt: true, ..Rates::default() }) else { return };
    assert!(rates.falsely_raised.len() * 2 <= rates.clean_runs, "{:#?}", rates.falsely_raised);
}
