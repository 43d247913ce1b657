//! Changes to enums and constraints.

use std::collections::HashSet;
use std::fmt;

use regex_syntax::hir::Look;
use serde_json::Value;

use super::model::{Dialect, Kind, Rule, Symbols, Type, pattern_matches};
use super::{Change, ChangeKind, Sides, Versions, protobuf};
use crate::domain::label::{MAX_LABELS, Version};
use crate::domain::subject::Subject;

const LISTED_SYMBOLS: usize = 8;

impl Versions<'_> {
    pub(super) fn symbol_changes(self, old: &Type, new: &Type) -> Vec<Change> {
        match (&old.symbols, &new.symbols) {
            (Some(before), Some(after)) if self.is(Dialect::Protobuf) => {
                protobuf::symbol_changes((old, before), (new, after))
            }
            (Some(before), Some(after)) => {
                let removed = unknown_to(after, before, ChangeKind::SymbolRemoved, "no longer allows");
                removed
                    .into_iter()
                    .chain(unknown_to(before, after, ChangeKind::SymbolAdded, "now also allows"))
                    .collect()
            }
            (None, Some(after)) if self.is(Dialect::JsonSchema) => {
                let message = format!("is now limited to {}", list(&after.values));
                vec![Change::here(ChangeKind::Stricter, message).unreadable_by(Sides::NEW_READERS)]
            }
            (Some(before), None) if self.is(Dialect::JsonSchema) => {
                let message = format!("is no longer limited to {}", list(&before.values));
                vec![Change::here(ChangeKind::Loosened, message).unreadable_by(Sides::OLD_READERS)]
            }
            _ => Vec::new(),
        }
    }
}

fn unknown_to(reader: &Symbols, written: &Symbols, kind: ChangeKind, verb: &str) -> Option<Change> {
    let known: HashSet<&Value> = reader.values.iter().collect();
    let unknown: Vec<Value> = written.values.iter().filter(|value| !known.contains(value)).cloned().collect();
    let change = (!unknown.is_empty()).then(|| Change::here(kind, format!("{verb} {}", list(&unknown))))?;
    let change = Change { as_versions: as_versions(kind, &unknown, &reader.values), ..change };
    Some(if reader.open {
        change.only_breaking(Sides::NONE).noting("A reader that lacks a symbol gets its enum's default instead.")
    } else {
        change.unreadable_by(kind.breaks())
    })
}

/// A version may go once it is safe, and come once it is the safe replacement of the latest before it.
fn as_versions(kind: ChangeKind, unknown: &[Value], known: &[Value]) -> Vec<Subject> {
    if unknown.len() > MAX_LABELS {
        return Vec::new();
    }
    let version =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned).parse::<Version>().ok();
    let latest = known.iter().filter(|value| !value.is_null()).filter_map(version).max();
    let subject = |value: &Value| {
        Some(match kind {
            ChangeKind::SymbolAdded => {
                Subject::Version { version: latest.clone()?, replacement: Some(version(value)?) }
            }
            _ => Subject::Version { version: version(value)?, replacement: None },
        })
    };
    unknown.iter().map(subject).collect::<Option<_>>().unwrap_or_default()
}

pub(super) fn list(values: &[Value]) -> String {
    let shown = values.iter().take(LISTED_SYMBOLS).map(Value::to_string).collect::<Vec<_>>().join(", ");
    match values.len().saturating_sub(LISTED_SYMBOLS) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub(super) fn rule_changes(old: &Type, new: &Type) -> Vec<Change> {
    let mut dropped: Vec<&Rule> = old.rules.iter().filter(|rule| !rule.is_met_by(new)).collect();
    let mut changes = Vec::new();
    for rule in new.rules.iter().filter(|rule| !rule.is_met_by(old)) {
        let before = old.rules.iter().find(|before| before.topic() == rule.topic() && !new.rules.contains(before));
        let count = dropped.len();
        dropped.retain(|other| Some(*other) != before);
        let sides = Sides { old_readers: dropped.len() < count, new_readers: true };
        let message = before.map_or_else(|| format!("{rule} added"), |before| format!("{before} became {rule}"));
        let change = match (rule, before) {
            (Rule::Opaque { keyword, .. }, Some(_)) => {
                Change::here(ChangeKind::Undecided, format!("{keyword} changed"))
                    .noting("Whether it still allows the same values cannot be decided, so it counts as breaking.")
            }
            (Rule::Pattern(_), Some(_)) => Change::here(ChangeKind::FormatChanged, message)
                .noting("Whether one pattern allows all that the other does is not decided, so it counts as breaking."),
            _ => Change::here(ChangeKind::Stricter, message),
        };
        changes.push(change.unreadable_by(sides));
    }
    for rule in dropped {
        let after = new.rules.iter().find(|after| after.topic() == rule.topic() && !old.rules.contains(after));
        let message = after.map_or_else(|| format!("{rule} removed"), |after| format!("{rule} became {after}"));
        changes.push(Change::here(ChangeKind::Loosened, message).unreadable_by(Sides::OLD_READERS));
    }
    changes
}

impl Rule {
    /// Equal for an old rule and the new one that took its place.
    fn topic(&self) -> &str {
        match self {
            Self::Bound { lower: true, .. } => "at least",
            Self::Bound { .. } => "at most",
            Self::MultipleOf(_) => "multipleOf",
            Self::Pattern(_) => "pattern",
            Self::Stated(text) => text,
            Self::Opaque { keyword, .. } => keyword,
        }
    }

    /// Whether every value of `written` is sure to keep this rule.
    fn is_met_by(&self, written: &Type) -> bool {
        let whole = written.kind != Kind::Number;
        written.rules.iter().any(|other| other.implies(self, whole))
            || whole && Self::MultipleOf(1.0).implies(self, whole)
            || written.symbols.as_ref().is_some_and(|symbols| symbols.values.iter().all(|value| self.admits(value)))
    }

    fn implies(&self, weaker: &Self, whole: bool) -> bool {
        match (self, weaker) {
            (Self::Bound { .. }, Self::Bound { .. }) => {
                self.topic() == weaker.topic() && self.tightness(whole) >= weaker.tightness(whole)
            }
            (Self::MultipleOf(step), Self::MultipleOf(divisor)) => is_multiple(*step, *divisor),
            (Self::Pattern(pattern), &Self::Bound { keyword, lower: false, .. }) => {
                longest_match(pattern).is_some_and(|limit| {
                    Self::Bound { keyword, lower: false, limit, exclusive: false }.implies(weaker, true)
                })
            }
            _ => self == weaker,
        }
    }

    /// Grows as a bound allows less. Among whole numbers, above 0 is the same as at least 1.
    fn tightness(&self, whole: bool) -> Option<(f64, bool)> {
        let Self::Bound { lower, limit, exclusive, .. } = *self else { return None };
        let limit = if lower { limit } else { -limit };
        Some(match (whole, exclusive) {
            (true, true) => (limit.floor() + 1.0, false),
            (true, false) => (limit.ceil(), false),
            (false, _) => (limit, exclusive),
        })
    }

    fn admits(&self, value: &Value) -> bool {
        let measure = value.as_f64().or_else(|| value.as_str().map(|text| text.chars().count() as f64));
        match (self, measure) {
            (&Self::Bound { keyword, lower, .. }, Some(limit)) => {
                Self::Bound { keyword, lower, limit, exclusive: false }.implies(self, false)
            }
            (Self::MultipleOf(divisor), Some(number)) => is_multiple(number, *divisor),
            (Self::Pattern(pattern), _) => value.as_str().and_then(|text| pattern_matches(pattern, text)) == Some(true),
            _ => false,
        }
    }
}

/// The length of the longest string that a pattern allows, if it is anchored at both ends.
fn longest_match(pattern: &str) -> Option<f64> {
    let parsed = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(pattern).ok()?;
    let facts = parsed.properties();
    let is_anchored = facts.look_set_prefix().contains(Look::Start) && facts.look_set_suffix().contains(Look::End);
    facts.maximum_len().filter(|_| is_anchored).map(|length| length as f64)
}

fn is_multiple(number: f64, divisor: f64) -> bool {
    let times = number / divisor;
    (times - times.round()).abs() <= times.abs() * 4.0 * f64::EPSILON
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bound { keyword: keyword @ ("minimum" | "maximum"), limit, exclusive: true, .. } => {
                write!(f, "exclusive {keyword} {limit}")
            }
            Self::Bound { keyword, limit, .. } if limit.abs() == i64::MAX as f64 => {
                write!(f, "{keyword} {}", *limit as i64)
            }
            Self::Bound { keyword, limit, .. } => write!(f, "{keyword} {limit}"),
            Self::MultipleOf(divisor) => write!(f, "multipleOf {divisor}"),
            Self::Pattern(pattern) => write!(f, "pattern {pattern}"),
            Self::Stated(text) => f.write_str(text),
            Self::Opaque { keyword, .. } => write!(f, "the constraint {keyword}"),
        }
    }
}
