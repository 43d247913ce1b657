//! Where things are on the dashboard, as paths from its root.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A name as one segment of a path, or one value of a query.
pub fn encoded(name: &str) -> impl Display + '_ {
    utf8_percent_encode(name, RESERVED)
}

pub fn deprecation(id: &str) -> String {
    format!("/deprecations/{}", encoded(id))
}

pub fn topic(cluster: &str, topic: &str) -> String {
    format!("/topics/{}/{}", encoded(cluster), encoded(topic))
}

/// The name is in the query because a group may be called `..`, which no path can hold.
pub fn group(cluster: &str, name: &str) -> String {
    format!("/group?cluster={}&name={}", encoded(cluster), encoded(name))
}

pub fn team(name: &str) -> String {
    format!("/team?name={}", encoded(name))
}
