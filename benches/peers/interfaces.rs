//! Each command, page, route and email, at the usual size and at ten times that.

#[allow(dead_code)]
#[path = "../../tests/services/alerts/inbox.rs"]
mod inbox;
mod requests;
mod site;

use std::rc::Rc;

use inbox::Mailpit;
use requests::{Request, SECTIONS, Section};
use site::Site;

use crate::cluster::{TOPICS, large_cluster};
use crate::measure::{heading, median};
use crate::support::Engine;

const COLUMNS: [&str; 7] = ["ms", "SQLite", "ten times", "Ratio", "PostgreSQL", "ten times", "Ratio"];
/// A request that grows by more than this gets a row of its own.
const GOAL: f64 = 2.0;

/// Milliseconds at the usual size and at ten times that.
type Pair = [f64; 2];

/// A request, and its times on each engine.
type Row<'a> = (&'a Request, [Pair; 2]);

/// Each round makes every request at both sizes, so that a poll or a noisy moment falls on few calls of any one.
fn medians(section: &Section, sites: &[Site; 2]) -> Vec<Pair> {
    let mut times = vec![[Vec::new(), Vec::new()]; section.requests.len()];
    for round in 0..section.rounds {
        for (request, times) in section.requests.iter().zip(&mut times) {
            for size in [round % 2, 1 - round % 2] {
                times[size].push(sites[size].seconds(request) * 1000.0);
            }
        }
    }
    times.into_iter().map(|times| times.map(median)).collect()
}

fn ratio([usual, large]: Pair) -> f64 {
    large / usual
}

/// Several rows give the range of each column.
fn line(label: &str, rows: &[Row]) -> String {
    let cell = |engine: usize, pick: fn(Pair) -> f64| {
        let values = || rows.iter().map(|(_, pairs)| pick(pairs[engine]));
        let ends = [values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max)];
        let mut ends = ends.map(|end| format!("{end:.*}", usize::from(end < 10.0))).to_vec();
        ends.dedup();
        ends.join("–")
    };
    let cells = [0, 1].map(|engine| [cell(engine, |pair| pair[0]), cell(engine, |pair| pair[1]), cell(engine, ratio)]);
    format!("| {label} | {} |", cells.concat().join(" | "))
}

fn own_line(row: &Row) -> String {
    line(&format!("`{}`", row.0.label()), &[*row])
}

pub fn run() {
    let (broker, mailpit) = (large_cluster(), Rc::new(Mailpit::start("")));
    let [sqlite, postgres] = [Engine::Sqlite, Engine::Postgres].map(|engine| {
        let sites = [TOPICS / 10, TOPICS].map(|topics| Site::open(&broker, Rc::clone(&mailpit), engine, topics));
        SECTIONS.each_ref().map(|section| medians(section, &sites))
    });
    heading(&COLUMNS);
    let mut in_full = vec![format!("| {} |\n|{}", COLUMNS.join(" | "), "---|".repeat(COLUMNS.len()))];
    for (section, (sqlite, postgres)) in SECTIONS.iter().zip(sqlite.into_iter().zip(postgres)) {
        let rows: Vec<Row> = section.requests.iter().zip(sqlite.into_iter().zip(postgres).map(Into::into)).collect();
        let title = format!("**{}** ({})", section.title, rows.len());
        println!("{}", line(&title, &rows));
        let can_single_out = rows.len() > 1 && section.rounds > 1;
        let misses = rows.iter().filter(|(_, pairs)| can_single_out && pairs.iter().any(|pair| ratio(*pair) > GOAL));
        misses.for_each(|row| println!("{}", own_line(row)));
        in_full.push(line(&title, &rows));
        in_full.extend(rows.iter().map(own_line));
    }
    let file = concat!(env!("CARGO_TARGET_TMPDIR"), "/interfaces.md");
    std::fs::write(file, in_full.join("\n") + "\n").unwrap();
    println!("\nA heading gives the range of its requests. Each has its own row in {file}.");
}
