//! Keeps docs/settings.md true: it has every key, no other, and the right defaults.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use lastreader::config::{ClusterSettings, Settings};
use serde_json::{Value, json};

const REFERENCE: &str = include_str!("../docs/settings.md");
const IN_CLUSTER: &str = "clusters.NAME.";

/// Each row's key and default.
fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    REFERENCE.lines().filter_map(|line| {
        let (key, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        Some((key, rest.split_once(" | ")?.0))
    })
}

/// The settings that have only `value`, at `key`.
fn with(key: &str, value: Value) -> serde_json::Result<Settings> {
    let wrap = |inner, name: &str| name.strip_suffix("[]").map_or(json!({name: inner}), |list| json!({list: [inner]}));
    serde_json::from_value(key.rsplit('.').filter(|name| !name.is_empty()).fold(value, wrap))
}

/// The names that the table at `key` takes, as it says when given another.
fn names_in(key: &str) -> Option<Vec<String>> {
    if key == IN_CLUSTER {
        // It passes unknown names on to librdkafka.
        let fields = format!("{:#?}", ClusterSettings::default());
        let names = fields.lines().filter_map(|line| Some(line.strip_prefix("    ")?.split_once(':')?.0.to_owned()));
        return Some(names.filter(|name| name != "properties" && !name.starts_with(' ')).collect());
    }
    let error = with(key, json!({"?": 0})).err()?.to_string();
    let expected = error.strip_prefix("unknown field `?`")?;
    Some(expected.split('`').skip(1).step_by(2).map(str::to_owned).collect())
}

fn keys_under(table: &str) -> Option<BTreeSet<String>> {
    let keys_of = |name: String| {
        let mut tables = [".", ".NAME.", "[]."].into_iter().map(|shape| format!("{table}{name}{shape}"));
        tables.find_map(|inner| keys_under(&inner)).unwrap_or_else(|| [format!("{table}{name}")].into())
    };
    Some(names_in(table)?.into_iter().flat_map(keys_of).collect())
}

#[test]
fn the_reference_has_exactly_the_keys_that_are_read() {
    let read = keys_under("").unwrap();
    let documented: BTreeSet<String> = rows().map(|(key, _)| key.to_owned()).collect();
    // What may stand both at the top and under a cluster is described once.
    let twin = |key: &str| key.strip_prefix(IN_CLUSTER).map_or(format!("{IN_CLUSTER}{key}"), str::to_owned);
    let missing: Vec<_> = read.difference(&documented).filter(|key| !documented.contains(&twin(key))).collect();
    let invented: Vec<_> = documented.difference(&read).collect();
    assert!(missing.is_empty() && invented.is_empty(), "not documented: {missing:?}; not settings: {invented:?}");
}

#[test]
fn writing_a_default_out_changes_nothing() {
    for (key, default) in rows().filter(|(_, default)| default.starts_with('`')) {
        let value = format!("value = {}", default.trim_matches('`')).parse::<toml::Table>().unwrap();
        let written = with(key, json!(value["value"])).unwrap();
        let left_out = with(key.rsplit_once('.').map_or("", |(table, _)| table), json!({})).unwrap();
        assert_eq!(format!("{written:?}"), format!("{left_out:?}"), "{key}");
        assert_eq!(written.database.expose(), left_out.database.expose());
    }
}

#[test]
fn the_example_is_accepted() {
    let example = REFERENCE.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    assert_eq!(Settings::parse(example).unwrap().team_of_topic("orders"), Some("checkout"));
}
