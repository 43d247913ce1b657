//! `scan --file` beside DuckDB.

use std::io::{BufWriter, Write};

use crate::events::{Events, INPUT_BYTES};
use crate::floors;
use crate::measure::{best, duckdb, heading, peer, race, report, scan};

pub fn run() {
    heading(&["Input", "`scan --file`", "DuckDB", "Ratio", "Parsing alone"]);
    let made = [Events::small, Events::large, Events::shuffled, Events::optional];
    for events in made.into_iter().map(|make| make()).chain(Events::payloads()) {
        let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
        let mut writer = BufWriter::new(file.as_file());
        events.take(INPUT_BYTES).for_each(|event| writer.write_all(&[event, b"\n"].concat()).unwrap());
        writer.flush().unwrap();
        file.as_file().sync_all().unwrap();
        let (name, messages) = (file.path().to_str().unwrap(), events.take(INPUT_BYTES).count());
        let times = race(|| scan(&format!("--file {name}"), messages), || peer(&duckdb(name), messages));
        let lines: Vec<_> = events.take(INPUT_BYTES).collect();
        let floor = best(|| floors::parse_only(&lines));
        report(&events.name, file.as_file().metadata().unwrap().len() as usize, times, Some(floor));
    }
}
