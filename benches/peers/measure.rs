//! Timing, and what Linux says of a process.

use std::process::Command;
use std::time::Instant;

use crate::support::{Output, variable};

pub const ROUNDS: usize = 3;

pub fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

/// Each one's best time, taking turns so that a noisy moment falls on both.
pub fn race(mut ours: impl FnMut(), mut theirs: impl FnMut()) -> (f64, f64) {
    let round = |_| (seconds(&mut ours), seconds(&mut theirs));
    (0..ROUNDS).map(round).fold((f64::MAX, f64::MAX), |best, round| (best.0.min(round.0), best.1.min(round.1)))
}

pub fn best(mut work: impl FnMut()) -> f64 {
    (0..ROUNDS).map(|_| seconds(&mut work)).fold(f64::MAX, f64::min)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// One row of a race over `bytes`. With a `floor`, also the ratio that the libraries alone would have.
pub fn report(input: &str, bytes: usize, (ours, theirs): (f64, f64), floor: Option<f64>) {
    let speed = |seconds: f64| bytes as f64 / 1e6 / seconds;
    let ceiling = floor.map(|floor| format!(" {:.1} |", theirs / floor)).unwrap_or_default();
    println!("| {input} | {:.0} MB/s | {:.0} MB/s | {:.2} |{ceiling}", speed(ours), speed(theirs), theirs / ours);
}

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// Runs a `scan --json`, and checks that it decoded every message.
pub fn scan(arguments: &str, messages: usize) {
    let report = Output::of(&mut crate::support::lastreader(&format!("scan --json {arguments}"))).succeeds().json();
    assert_eq!([&report["messages"], &report["undecodable"]], [messages, 0]);
}

/// A shell command that groups the JSON lines in `file` by their structure, and prints how many there were.
pub fn duckdb(file: &str) -> String {
    format!("{} {}/benches/peers/structures.py {file}", variable("TEST_PYTHON"), env!("CARGO_MANIFEST_DIR"))
}

pub fn peer(command: &str, messages: usize) {
    assert_eq!(Output::of(Command::new("sh").args(["-c", command])).succeeds().json(), messages);
}

/// The most memory that a process has held, in MB.
pub fn peak_memory(id: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

pub fn cpu_seconds(id: u32) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
    let user_and_system = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_A_SECOND
}

/// Bytes that have crossed the loopback interface, for any process.
pub fn loopback_bytes() -> f64 {
    let devices = std::fs::read_to_string("/proc/net/dev").unwrap();
    let counts = devices.lines().find_map(|line| line.trim().strip_prefix("lo:")).unwrap();
    counts.split_whitespace().next().unwrap().parse().unwrap()
}
