//! The few words that stand for a longer thing in a list.

use chrono::Datelike;

use crate::app::views::{Cell, Outlook, Use};
use crate::domain::assessment::Heading;
use crate::domain::reason::{Code, Level, Step};
use crate::domain::time::{self, Time};
use crate::domain::verdict::Stage;

/// What is waited for, to follow "waiting for".
pub fn awaited(code: &Code) -> &'static str {
    match code {
        Code::GroupReads | Code::GroupUnknown | Code::GroupBehind => "a group",
        Code::StillWritten => "producers to change",
        Code::KeptForever => "a log that never expires",
        Code::NoConsumers => "a known consumer",
        Code::GroupsHidden => "a full list of groups",
        Code::NeverSeen => "a first sighting",
        Code::NotRead => "the log to be read",
        Code::Undecodable => "undecodable messages",
        Code::Stale => "fresh evidence",
        Code::ShortHistory => "a longer history",
        Code::GroupsSettling | Code::WritesSettling => "the quiet period",
        Code::InLog => "old messages to expire",
        Code::NotBefore => "the promised date",
    }
}

pub fn meaning(stage: &Stage) -> &'static str {
    match stage {
        Stage::Expand => "Producers add the new shape",
        Stage::Migrate => "Consumers move over",
        Stage::Drain => "Old messages leave the log",
        Stage::Safe => "It may be removed",
        Stage::Removed => "Nothing carries it",
    }
}

pub fn step(step: &Step) -> &'static str {
    match step {
        Step::StopWriting => "Stop writing",
        Step::Remove => "Remove",
    }
}

/// Its title, with what replaces it.
pub fn title(deprecation: &Heading) -> String {
    let (title, subject) = (&deprecation.title, deprecation.kind.subject(deprecation.replacement.as_deref()));
    let title = match subject.ok().filter(|subject| subject.replacement().is_some()) {
        Some(subject) => {
            let (old, new) = (subject.to_string(), subject.successor().unwrap_or_default());
            title.strip_prefix(&old).map_or(format!("{title} → {new}"), |place| format!("{old} → {new}{place}"))
        }
        None => title.clone(),
    };
    super::filters::capitalised(&title)
}

/// A forecast, as short as its distance allows.
pub fn when(outlook: &Outlook, now: &Time) -> String {
    let is_near = |at: Time| (at - *now).num_hours() < 24;
    let date = |at: Time| at.format(if at.year() == now.year() { "%-d %b" } else { "%-d %b %Y" }).to_string();
    let one = |at: Time| if is_near(at) { time::relative(at, *now) } else { date(at) };
    match (
        outlook.verdict,
        outlook.forecast.earliest.filter(|at| (*at - *now).num_seconds() > 0),
        outlook.forecast.latest,
    ) {
        (Level::Safe, ..) => "now".to_owned(),
        _ if outlook.forecast.earliest.is_none() => "no date".to_owned(),
        (Level::Waiting, Some(earliest), Some(latest)) if one(earliest) == one(latest) => one(earliest),
        (Level::Waiting, Some(earliest), Some(latest)) if !is_near(earliest) => {
            format!("{} to {}", date(earliest), date(latest))
        }
        (Level::Waiting, _, Some(latest)) => format!("{} at the latest", one(latest.max(*now))),
        (_, Some(earliest), _) => format!("{} at the earliest", one(earliest)),
        (Level::Waiting, None, None) => "any time now".to_owned(),
        (_, None, _) => "once that is dealt with".to_owned(),
    }
}

/// The class of a cell's dot, and what it means.
pub fn delivery(cell: &Cell) -> (&'static str, &'static str) {
    match (cell.received, cell.ahead) {
        (true, _) => ("received", "received lately"),
        (false, true) => ("ahead", "still ahead"),
        (false, false) => ("absent", "not received"),
    }
}

pub fn usage(cell: &Cell) -> Option<&'static str> {
    match cell.usage {
        Use::Reads => Some("reads"),
        Use::Fallback => Some("fallback"),
        Use::Unknown => Some("unknown"),
        Use::Unused => None,
    }
}

/// Rounding never turns some into none, or most into all.
pub fn share(share: &f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 1.0 => "<1%".to_owned(),
        percent if percent > 99.0 && percent < 100.0 => ">99%".to_owned(),
        percent => format!("{:.0}%", percent.min(100.0)),
    }
}
