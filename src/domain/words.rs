//! Small helpers for names and sentences.

use std::fmt::Display;

use serde::{Deserialize, Deserializer};

/// The longest name of a group, declarer, team or event type, in bytes.
pub const MAX_NAME_BYTES: usize = 1000;

/// `1,234,567`.
pub fn number(value: impl Display) -> String {
    let digits = value.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) && grouped != "-" {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 group`, `2 groups`.
pub fn count(value: impl Display, noun: &str) -> String {
    let value = number(value);
    format!("{value} {noun}{}", if value == "1" { "" } else { "s" })
}

/// `a, b and c`, cut short when there are many.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > SHOWN + 1 {
        let more = items.len() - SHOWN;
        items.truncate(SHOWN);
        items.push(format!("{} more", number(more)));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Names come from messages and other teams, so they must not be able to move a cursor or start a line.
pub fn one_line(text: impl Display) -> String {
    let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    text.to_string().chars().flat_map(|c| if breaks(c) { c.escape_default().collect() } else { vec![c] }).collect()
}

/// A sentence in pieces, each with whether it is a name in backticks. An unpaired backtick stays text.
pub fn spans(sentence: &str) -> impl Iterator<Item = (&str, bool)> {
    let pieces = sentence.splitn(sentence.matches('`').count() / 2 * 2 + 1, '`');
    pieces.zip([false, true].into_iter().cycle()).filter(|(text, _)| !text.is_empty())
}

/// At most `longest` characters, and `…` if there were more.
pub fn shortened(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// A name as one word of a shell command.
pub fn shell(word: impl Display) -> String {
    let word = word.to_string().replace('\0', "");
    shlex::try_quote(&word).map(String::from).unwrap_or_default()
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<T: Display>(typed: &str, candidates: impl IntoIterator<Item = T>) -> Option<String> {
    let typed = typed.to_lowercase().replace("[]", "");
    let last_word = |text: &str| text.rsplit('.').next().unwrap_or_default().to_owned();
    let scored = candidates.into_iter().map(|candidate| {
        let candidate = candidate.to_string();
        let plain = candidate.to_lowercase().replace("[]", "");
        let whole = strsim::normalized_damerau_levenshtein(&typed, &plain);
        (if last_word(&plain) == last_word(&typed) { whole.max(0.7 + whole / 10.0) } else { whole }, candidate)
    });
    scored.filter(|(score, _)| *score >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// ` Did you mean …?`, or nothing when no candidate is near.
pub fn did_you_mean<T: Display>(typed: &str, candidates: impl IntoIterator<Item = T>) -> String {
    nearest(typed, candidates).map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default()
}

/// Whether a name is a pattern such as `cache-*`.
pub fn is_pattern(name: &str) -> bool {
    name.contains('*')
}

/// Matches `name` against a pattern in which only `*` is special.
pub fn matches_pattern(pattern: &str, name: &str) -> bool {
    if is_pattern(pattern) {
        wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(name)
    } else {
        pattern == name
    }
}

pub fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| matches_pattern(pattern, name))
}

/// Refuses a name that could not be stored or shown.
pub fn check_name(what: &str, name: &str) -> Result<(), String> {
    if name.trim().is_empty() {
        Err(format!("{what}: must not be empty"))
    } else if name.len() > MAX_NAME_BYTES {
        Err(format!("{what}: must not be longer than {MAX_NAME_BYTES} bytes"))
    } else if name.contains('\0') {
        Err(format!("{what}: must not hold a NUL character"))
    } else {
        Ok(())
    }
}

/// People write `version = 1` and `quiet = 0` as readily as they quote them.
pub fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => Ok(text),
        serde_json::Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        serde_json::Value::Number(_) => {
            Err(serde::de::Error::custom("put this in quotes: as numbers, 1.10 and 1.1 are the same"))
        }
        _ => Err(serde::de::Error::custom("expected text or a number")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_lists_read_well() {
        assert_eq!([count(1, "day"), count(1_234_567, "message")], ["1 day", "1,234,567 messages"]);
        assert_eq!([list(["a"]), list(["a", "b", "c"])], ["a", "a, b and c"]);
        assert_eq!(list(1..=10), "1, 2, 3, 4, 5, 6 and 4 more");
    }

    #[test]
    fn suggests_only_what_is_near() {
        let known = ["amount", "id", "customer.fax", "items[].sku"];
        assert_eq!(nearest("amuont", known).as_deref(), Some("amount"));
        assert_eq!(nearest("fax", known).as_deref(), Some("customer.fax"));
        assert_eq!(nearest("items.sku", known).as_deref(), Some("items[].sku"));
        assert_eq!(nearest("warehouse", known), None);
    }
}
