//! A report as text, Markdown and GitHub annotations. Names come from schemas, so each form escapes them.

use std::collections::HashSet;

use super::{Entry, Place, Report};
use crate::cli::output::{self, BAD, BOLD, DIM, GOOD, plain, styled};
use crate::domain::census::Census;
use crate::domain::change::ChangeKind;
use crate::domain::words;

/// A pull request's comment holds 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

impl Report {
    fn headline(&self) -> String {
        let count = |test: fn(&Entry) -> bool| self.changes.iter().filter(|entry| test(entry)).count();
        let (failing, cleared, other) =
            (count(Entry::fails), count(|own| own.cleared), count(|own| !own.change.breaking));
        let parts = [(failing, "breaking change"), (cleared, "cleared change"), (other, "compatible change")];
        let parts =
            words::list(parts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| words::count(count, noun)));
        if parts.is_empty() { "no changes".to_owned() } else { parts }
    }

    fn verdict(&self) -> &'static str {
        if self.passes { "passes" } else { "fails" }
    }

    fn directions(&self) -> [(&'static str, &'static str); 2] {
        [
            (
                "backward",
                if self.backward {
                    "yes, new readers decode old messages"
                } else {
                    "no, new readers fail on old messages"
                },
            ),
            (
                "forward",
                if self.forward {
                    "yes, old readers decode new messages"
                } else {
                    "no, old readers fail on new messages"
                },
            ),
        ]
    }

    /// Compatible changes often share a note, which is then given once.
    fn footnotes(&self) -> Vec<&String> {
        let (mut seen, compatible) = (HashSet::new(), self.changes.iter().filter(|entry| !entry.change.breaking));
        compatible.filter_map(|entry| entry.change.note.as_ref()).filter(|note| seen.insert(*note)).collect()
    }

    /// The footnotes with their numbers, then the notes on the whole.
    fn all_notes(&self) -> Vec<(String, &String)> {
        let numbered = (1..).zip(self.footnotes()).map(|(number, note)| (format!("Note {number}:"), note));
        numbered.chain(self.notes.iter().map(|note| ("Note:".to_owned(), note))).collect()
    }

    fn next(&self) -> String {
        let failing = || self.changes.iter().filter(|entry| entry.fails());
        let can_be_cleared =
            failing().any(|entry| !entry.change.removals(None, &Census::default(), |_| false).is_empty());
        match failing().flat_map(|entry| &entry.gate).find_map(|ruling| ruling.command.as_ref()) {
            _ if self.passes && !self.footnotes().is_empty() => {
                "see whether the notes apply to a reader, then merge.".to_owned()
            }
            _ if self.passes => "nothing; it can be merged.".to_owned(),
            Some(command) => format!("run `{command}`."),
            None if can_be_cleared && self.topic.is_none() => {
                "follow the steps. With `--topic TOPIC`, a change passes once its deprecation is safe.".to_owned()
            }
            None => "follow the steps.".to_owned(),
        }
    }
}

impl Entry {
    fn label(&self) -> &'static str {
        match (self.change.breaking, self.cleared) {
            (true, false) => "breaking",
            (true, true) => "cleared",
            (false, _) => "compatible",
        }
    }

    /// What changed, with names in backticks.
    fn sentence(&self) -> String {
        let change = &self.change;
        let in_event = change.event.as_ref().map(|event| format!(" in `{event}`")).unwrap_or_default();
        match (&change.event, change.path.is_root()) {
            (Some(event), true) => format!("`{event}`: {}", change.message),
            (None, true) => format!("the message: {}", change.message),
            (_, false) => format!("`{}`{in_event}: {}", change.path, change.message),
        }
    }

    /// The sentence with its footnote's number, and the details that are to go beneath it.
    fn in_list(&self, footnotes: &[&String]) -> (String, Vec<(&'static str, String)>) {
        match footnotes.iter().position(|note| Some(*note) == self.change.note.as_ref()) {
            Some(index) if !self.change.breaking => (format!("{} (note {})", self.sentence(), index + 1), Vec::new()),
            _ => (self.sentence(), self.details()),
        }
    }

    /// A removal is best shown where the field was.
    fn place(&self) -> Option<&Place> {
        let is_gone =
            matches!(self.change.kind, ChangeKind::Removed | ChangeKind::EventRemoved | ChangeKind::NumberFreed);
        let places = if is_gone { [&self.old, &self.new] } else { [&self.new, &self.old] };
        places.into_iter().flatten().find(|place| place.line.is_some())
    }

    /// Labelled lines, to follow the sentence.
    fn details(&self) -> Vec<(&'static str, String)> {
        let change = &self.change;
        let mut details = Vec::new();
        details.extend(self.fails().then(|| ("breaks", change.breaks.describe().to_owned())));
        details.extend(change.note.clone().map(|note| ("note", note)));
        for ruling in &self.gate {
            details.push(("gate", ruling.message.clone()));
            details.extend(ruling.reasons.iter().map(|reason| ("", reason.clone())));
            details.extend(ruling.command.clone().map(|command| ("run", command)));
        }
        // With a deprecation under way, its reasons say what is left to do.
        let is_under_way = !self.gate.is_empty() && self.gate.iter().all(|ruling| ruling.verdict.is_some());
        if let Some(steps) = change.steps.clone().filter(|_| !is_under_way) {
            details.extend([("expand", steps.expand), ("migrate", steps.migrate), ("contract", steps.contract)]);
        }
        details
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.file, self.line.map(|line| format!(":{line}")).unwrap_or_default())
    }
}

pub fn text(report: &Report) {
    let verdict = styled(if report.passes { GOOD } else { BAD }, report.verdict());
    output::line(format_args!("{verdict}: {}", styled(BOLD, report.headline())));
    for (direction, answer) in report.directions() {
        output::line(format_args!("  {} {answer}", styled(DIM, format_args!("{direction:<9}"))));
    }
    let (mut is_spaced, footnotes) = (true, report.footnotes());
    for entry in &report.changes {
        let (sentence, details) = entry.in_list(&footnotes);
        let style = if entry.fails() {
            BAD
        } else if entry.cleared {
            GOOD
        } else {
            DIM
        };
        let place = entry.place().map(|place| format!("  {}", styled(DIM, place))).unwrap_or_default();
        let gap = if std::mem::replace(&mut is_spaced, entry.change.breaking) { "\n" } else { "" };
        let label = styled(style, format_args!("{:<11}", entry.label()));
        output::line(format_args!("{gap}{label} {}{place}", plain(sentence)));
        for (label, detail) in details {
            output::line(format_args!("  {} {}", styled(DIM, format_args!("{label:<9}")), plain(detail)));
        }
    }
    for (index, (label, note)) in report.all_notes().into_iter().enumerate() {
        output::line(format_args!("{}{} {}", if index == 0 { "\n" } else { "" }, styled(DIM, label), plain(note)));
    }
    output::next(report.next());
}

pub fn markdown(report: &Report) {
    output::data(format_args!("### lastreader diff {}: {}\n", report.verdict(), report.headline()));
    let on = report.topic.as_ref().zip(report.step).map(|(topic, step)| format!(" on {}, step `{step}`", code(topic)));
    output::data(format_args!("{} to {}{}\n", code(&report.old), code(&report.new), on.unwrap_or_default()));
    report
        .directions()
        .iter()
        .for_each(|(direction, answer)| output::data(format_args!("- **{direction}:** {answer}")));
    let (mut written, footnotes) = (0, report.footnotes());
    for (index, entry) in report.changes.iter().enumerate() {
        let (sentence, details) = entry.in_list(&footnotes);
        let place = entry.place().map(|place| format!(" ({})", code(place))).unwrap_or_default();
        let mut section = format!("\n**{}** {}{place}\n", entry.label(), prose(&sentence));
        for (label, detail) in details {
            section += &match label {
                "" => format!("\n  - {}", prose(&detail)),
                "run" => format!("\n- run: {}", code(detail)),
                _ => format!("\n- {label}: {}", prose(&detail)),
            };
        }
        written += section.len();
        if written > MAX_MARKDOWN_BYTES {
            output::data(format_args!("\nAnd {} more.", words::count(report.changes.len() - index, "change")));
            break;
        }
        output::data(section.trim_end());
    }
    report.all_notes().iter().for_each(|(label, note)| output::data(format_args!("\n> {label} {}", prose(note))));
}

/// A code span, fenced by more backticks than it holds in a row.
fn code(text: impl std::fmt::Display) -> String {
    let text = plain(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

/// Keeps names in backticks as code, and makes everything else literal.
fn prose(sentence: &str) -> String {
    let literal = |text: &str| {
        let escape = |c: char| match c {
            // An entity is not enough to keep a mention from notifying.
            '@' => "@\u{200b}".to_owned(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '#' | '!' | '$' => format!("\\{c}"),
            _ => c.to_string(),
        };
        plain(text).chars().map(escape).collect::<String>()
    };
    let parts: Vec<&str> = sentence.split('`').collect();
    // A name that holds a backtick leaves no telling which parts are names.
    let is_quoted = |(index, part): (usize, &&str)| index % 2 == 0 || part.matches('"').count().is_multiple_of(2);
    let has_gap = parts.iter().skip(1).rev().skip(1).any(|part| part.is_empty());
    if parts.len().is_multiple_of(2) || has_gap || !parts.iter().enumerate().all(is_quoted) {
        return literal(sentence);
    }
    parts.iter().enumerate().map(|(index, part)| if index % 2 == 1 { code(part) } else { literal(part) }).collect()
}

/// Workflow commands: an error for each change that fails, and a notice for each other that has something to say.
pub fn annotations(report: &Report) {
    let data = |text: &str| plain(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    for entry in &report.changes {
        let details = entry.details();
        if details.is_empty() {
            continue;
        }
        let lines = details.iter().map(|(label, detail)| match *label {
            "" => data(detail),
            _ => format!("{label}: {}", data(detail)),
        });
        let file = entry.new.as_ref().map(|new| format!("file={},", property(new.file.trim_start_matches("./"))));
        let line = entry.new.as_ref().and_then(|new| new.line).map(|line| format!("line={line},"));
        output::data(format_args!(
            "::{} {}{}title={}::{}",
            if entry.fails() { "error" } else { "notice" },
            file.unwrap_or_default(),
            line.unwrap_or_default(),
            property(&format!("{} change", entry.label())),
            [data(&entry.sentence())].into_iter().chain(lines).collect::<Vec<_>>().join("%0A")
        ));
    }
    report.notes.iter().for_each(|note| output::data(format_args!("::notice::{}", data(note))));
    output::data(format_args!("{}: {}", report.verdict(), report.headline()));
}
