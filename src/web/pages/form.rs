//! What was typed into a form, kept as text so that a refusal can show it again.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::LOCATION;
use serde::Deserialize;

use super::Shown;
use crate::app::{Error, Result};
use crate::web::error::Failure;

#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Typed {
    values: BTreeMap<String, String>,
    refusal: Option<(StatusCode, String)>,
}

impl From<BTreeMap<String, String>> for Typed {
    fn from(values: BTreeMap<String, String>) -> Self {
        Self { values, refusal: None }
    }
}

impl Typed {
    /// Empty when it is missing.
    pub fn get(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).trim().is_empty()
    }

    pub fn given(&self, name: &str) -> Option<String> {
        self.has(name).then(|| self.get(name).to_owned())
    }

    /// Browsers send each line break as CR LF.
    pub fn lines(&self, name: &str) -> String {
        self.get(name).replace("\r\n", "\n")
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<T> {
        self.get(name).trim().parse().map_err(|problem| Error::Invalid(format!("{name}: {problem}")))
    }

    pub fn set(&mut self, name: &str, value: impl Display) {
        self.values.insert(name.to_owned(), value.to_string());
    }

    pub fn refuse(&mut self, failure: Failure) {
        self.refusal = Some((failure.status, failure.message));
    }

    pub fn status(&self) -> StatusCode {
        self.refusal.as_ref().map_or(StatusCode::OK, |(status, _)| *status)
    }

    pub fn problem(&self) -> Option<&str> {
        self.refusal.as_ref().map(|(_, message)| message.as_str())
    }

    /// The problem, if it is with this field.
    pub fn problem_with(&self, name: &str) -> Option<&str> {
        self.problem()?.strip_prefix(name)?.strip_prefix(": ")
    }

    /// The page that the form was opened from, which must be one of this server's.
    pub fn back(&self, otherwise: &str) -> String {
        let back = self.get("back");
        if is_local(back) { back } else { otherwise }.to_owned()
    }
}

/// Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
pub fn is_local(link: &str) -> bool {
    link.starts_with('/') && !link.starts_with("//") && link.chars().all(|c| c.is_ascii_graphic() && c != '\\')
}

pub fn go_to(path: &str) -> Shown {
    Ok(HttpResponse::SeeOther().insert_header((LOCATION, path)).finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leads_back_only_to_this_server() {
        let back = |to: &str| Typed::from(BTreeMap::from([("back".to_owned(), to.to_owned())])).back("/");
        assert_eq!(back("/team?name=a%20b"), "/team?name=a%20b");
        for elsewhere in ["", "//a.test", "/\\a.test", "/\t/a.test", "https://a.test", "javascript:0"] {
            assert_eq!(back(elsewhere), "/");
        }
    }
}
