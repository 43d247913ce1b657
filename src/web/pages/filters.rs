//! Filters for every template. askama finds them where a page's module has `use super::filters`.

use std::fmt::Display;

use askama::filters::{Html, Safe, escape};
use askama::{Result, Values};

/// A sentence whose names are in backticks.
#[askama::filter_fn]
pub fn prose(text: impl Display, _: &dyn Values) -> Result<Safe<String>> {
    marked_up(&text.to_string()).map(Safe)
}

/// A sentence without its backticks, for a title or a label.
#[askama::filter_fn]
pub fn plain(text: impl Display, _: &dyn Values) -> Result<String> {
    Ok(text.to_string().replace('`', ""))
}

/// A place or a length in a drawing.
#[askama::filter_fn]
pub fn percent(value: impl Display, _: &dyn Values) -> Result<String> {
    Ok(format!("{value:.2}%"))
}

/// An error's message, with a capital and a full stop.
#[askama::filter_fn]
pub fn sentence(text: impl Display, _: &dyn Values) -> Result<String> {
    let text = capitalised(&text.to_string());
    Ok(if text.ends_with(['.', '?']) { text } else { text + "." })
}

/// A verdict or a state, as a word with its colour and sign.
#[askama::filter_fn]
pub fn badge(word: impl Display, _: &dyn Values) -> Result<Safe<String>> {
    let word = escape(word, Html)?.to_string();
    Ok(Safe(format!(r#"<span class="badge is-{}">{word}</span>"#, word.replace(' ', "-"))))
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn marked_up(text: &str) -> Result<String> {
    let span = |(text, is_name)| {
        let text = escape(text, Html)?;
        Ok(if is_name { format!("<code>{text}</code>") } else { text.to_string() })
    };
    crate::domain::words::spans(text).map(span).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_code_and_stay_text() {
        assert_eq!(marked_up("`<b>` & `c").unwrap(), "<code>&#60;b&#62;</code> &#38; `c");
    }
}
