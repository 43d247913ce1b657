//! Units and date layouts, as names, keywords and descriptions state them.

use super::model::Field;
use super::{Change, ChangeKind};

/// Each unit's dimension, its name, and other words for it.
const UNITS: [(&str, &str, &[&str]); 25] = [
    ("time", "nanoseconds", &["nanos", "nanosecond", "ns"]),
    ("time", "microseconds", &["micros", "microsecond"]),
    ("time", "milliseconds", &["millis", "millisecond", "ms", "msec"]),
    ("time", "seconds", &["secs", "sec"]),
    ("time", "minutes", &["mins"]),
    ("time", "hours", &["hrs"]),
    ("time", "days", &[]),
    ("money", "cents", &["pence", "pennies"]),
    ("money", "dollars", &["usd"]),
    ("money", "euros", &["eur"]),
    ("size", "bytes", &[]),
    ("size", "kilobytes", &["kb", "kib"]),
    ("size", "megabytes", &["mb", "mib"]),
    ("size", "gigabytes", &["gb", "gib"]),
    ("length", "millimetres", &["millimeters"]),
    ("length", "centimetres", &["centimeters", "cm"]),
    ("length", "metres", &["meters"]),
    ("length", "kilometres", &["kilometers", "km"]),
    ("length", "miles", &[]),
    ("length", "feet", &[]),
    ("mass", "grams", &[]),
    ("mass", "kilograms", &["kg"]),
    ("mass", "lbs", &[]),
    ("temperature", "celsius", &[]),
    ("temperature", "fahrenheit", &[]),
];

const DATE_LAYOUTS: [(&str, &[&str]); 3] = [
    ("mm/dd/yyyy", &["mm/dd/yy", "mm-dd-yy"]),
    ("dd/mm/yyyy", &["dd/mm/yy", "dd-mm-yy", "dd.mm.yy"]),
    ("ISO 8601", &["yyyy-mm-dd", "iso 8601", "iso-8601", "iso8601", "rfc 3339", "rfc3339"]),
];

/// In lower case, split at punctuation and where camel case rises.
pub fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in text.chars() {
        spaced.extend((after_lower && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
        after_lower = c.is_lowercase();
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn unit_called(word: &str) -> Option<(&'static str, &'static str)> {
    let found = UNITS.iter().find(|(_, name, others)| *name == word || others.contains(&word));
    found.map(|(dimension, name, _)| (*dimension, *name))
}

/// `amountInCents` without its unit.
pub fn stem(name: &str) -> String {
    words(name).into_iter().filter(|word| word != "in" && unit_called(word).is_none()).collect()
}

/// The dimension and name of the one unit that `text` mentions.
pub fn only_unit(text: &str) -> Option<(&'static str, &'static str)> {
    let mut units: Vec<_> = words(text).iter().filter_map(|word| unit_called(word)).collect();
    // "USD cents" are cents.
    if units.contains(&("money", "cents")) {
        units.retain(|(dimension, name)| *dimension != "money" || *name == "cents");
    }
    units.first().copied().filter(|first| units.iter().all(|unit| unit == first))
}

fn only_layout(field: &Field) -> Option<&'static str> {
    let text = field.description.as_ref()?.to_lowercase();
    let mut found = DATE_LAYOUTS.iter().filter(|(_, signs)| signs.iter().any(|sign| text.contains(sign)));
    found.next().filter(|_| found.next().is_none()).map(|(name, _)| *name)
}

/// Prose counts only where each side names exactly one unit of the same dimension, or one date layout.
pub(super) fn meaning_change(old: &Field, new: &Field, is_numeric: bool) -> Option<Change> {
    let unit = |field: &Field| {
        let texts = [field.unit.as_ref(), Some(&field.name), field.description.as_ref().filter(|_| is_numeric)];
        texts.into_iter().flatten().find_map(|text| only_unit(text))
    };
    let stated = |field: &Field| field.unit.as_ref().map(|text| only_unit(text).map_or(text.clone(), |u| u.1.into()));
    let changed = |from: &str, to: &str| Change::here(ChangeKind::UnitChanged, format!("changed from {from} to {to}"));
    if let Some((from, to)) = stated(old).zip(stated(new)) {
        return (!from.eq_ignore_ascii_case(&to)).then(|| changed(&from, &to));
    }
    let worded = "Found in the field's name or description.";
    if let Some((from, to)) = unit(old).zip(unit(new)).filter(|(from, to)| from.0 == to.0 && from != to) {
        return Some(changed(from.1, to.1).noting(worded));
    }
    let (from, to) = only_layout(old).zip(only_layout(new)).filter(|(from, to)| from != to)?;
    Some(Change { kind: ChangeKind::FormatChanged, ..changed(from, to) }.noting(worded))
}
