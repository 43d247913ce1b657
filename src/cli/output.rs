//! Printing for people: aligned, coloured on a terminal, and with users' text kept as text.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, ContentArrangement, Table};
use serde::Serialize;

use crate::domain::assessment::{Assessment, StepVerdict};
use crate::domain::reason::Level;
use crate::domain::standing::State;
use crate::domain::time::{self, Time};
use crate::domain::words;
pub use crate::domain::words::one_line as plain;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBT: Style = AnsiColor::Yellow.on_default().bold();
const CALM: Style = AnsiColor::Cyan.on_default().bold();

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}

pub fn level(level: Level) -> String {
    in_colour_of(level, level)
}

pub fn in_colour_of(level: Level, text: impl Display) -> String {
    styled([GOOD, CALM, DOUBT, BAD][level as usize], text)
}

pub fn state(state: State) -> String {
    styled([DIM, GOOD, GOOD, DOUBT, BAD][state as usize], state)
}

/// `text` must already be [`plain`] or [`styled`]. A closed pipe is not an error.
pub fn line(text: impl Display) {
    writeln!(anstream::stdout(), "{text}").ok();
}

pub fn sentence(text: impl Display) {
    line(plain(text));
}

/// For another program to read: never styled or stripped.
pub fn data(text: impl Display) {
    writeln!(std::io::stdout(), "{text}").ok();
}

pub fn warning(text: impl Display) {
    line(format_args!("{} {}", styled(DOUBT, "Warning:"), plain(text)));
}

/// For a command whose standard output is data.
pub fn aside(text: impl Display) {
    writeln!(anstream::stderr(), "{}", plain(text)).ok();
}

/// Every command ends with this.
pub fn next(text: impl Display) {
    line(format_args!("\n{} {}", styled(BOLD, "Next:"), plain(text)));
}

pub fn error(error: &anyhow::Error) {
    let lines: Vec<_> = format!("{error:#}").lines().map(plain).collect();
    writeln!(anstream::stderr(), "{} {}", styled(BAD, "error:"), lines.join("\n")).ok();
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    data(serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Cells must already be [`plain`] or [`styled`]. A heading that starts with `>` aligns its column to the right.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    if headings.iter().any(|heading| !heading.is_empty()) {
        table.set_header(headings.map(|heading| styled(DIM, heading.trim_start_matches('>'))));
    }
    table.add_rows(rows);
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((2, 0));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    line(format_args!("\n{}", table.trim_fmt()));
}

pub fn percent(share: f64) -> String {
    match share * 100.0 {
        // Rounding must not make a rare field look absent, or a nearly universal one universal.
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".to_owned(),
        percent if percent > 99.9 && percent < 100.0 => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%").replace(".0%", "%"),
    }
}

pub fn or_dash(text: impl Display) -> String {
    Some(plain(text)).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".to_owned())
}

pub fn names<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    or_dash(words::list(items))
}

pub fn ago(at: Option<Time>) -> String {
    at.map_or("never".to_owned(), |at| time::relative(at, chrono::Utc::now()))
}

/// Each step with its verdict and its date.
pub fn steps<'a>(steps: impl IntoIterator<Item = &'a StepVerdict>) {
    table([""; 3], steps.into_iter().map(|step| [step.step.to_string(), level(step.verdict), plain(&step.summary)]));
}

/// Where a deprecation stands after a change to it.
pub fn after_change(assessment: &Assessment) {
    steps(assessment.steps());
    next(format_args!("`lastreader check {}` gives the reasons.", assessment.deprecation.arguments));
}
