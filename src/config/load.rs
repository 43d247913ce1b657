//! Laying the file, the variables and the flags over one another, and saying what is wrong with them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use figment::Figment;
use figment::error::Kind;
use figment::providers::{Env, Serialized};

use super::{DEFAULT_FILE, OWN_GROUP_PREFIX, Settings, located, read_text, secret};
use crate::domain::time::Span;
use crate::domain::words;

/// What a command line says. Each setting is named as in the file.
#[derive(Default)]
pub struct Flags {
    pub file: Option<PathBuf>,
    pub settings: BTreeMap<&'static str, String>,
    /// `-X key=value`, for every cluster.
    pub properties: Vec<(String, String)>,
}

impl Settings {
    pub fn load(flags: &Flags) -> anyhow::Result<Self> {
        let default_file = Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists());
        let file = flags.file.as_deref().or(default_file);
        let text = file.map(read_text).transpose()?.unwrap_or_default();
        let name = file.unwrap_or(Path::new(DEFAULT_FILE)).display().to_string();
        let variables = Env::prefixed("LASTREADER_").filter(|name| !is_for_another_program(name.as_str())).split("__");
        let mut layers = Figment::from(parse_toml(&text, &name)?).merge(&variables);
        // figment reads a variable as a number where it can, which would turn the password 007 into 7.
        for (key, text) in variables.iter() {
            let read = text.parse::<figment::value::Value>()?;
            if read.to_num().is_some() && serde_json::to_string(&read)? != text {
                layers = layers.merge(Serialized::default(key.as_str(), text));
            }
        }
        Self::from_layers(layers, &name, flags)
    }

    /// Settings from text alone, whatever the environment holds.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        Self::from_layers(Figment::from(parse_toml(text, DEFAULT_FILE)?), DEFAULT_FILE, &Flags::default())
    }

    fn from_layers(layers: Figment, file: &str, flags: &Flags) -> anyhow::Result<Self> {
        let layers = layers.merge(Serialized::defaults(&flags.settings));
        let folder = Path::new(file).parent().unwrap_or(Path::new(""));
        let mut settings: Self =
            secret::from_folder(folder, || layers.extract_lossy().map_err(|error| explain(&error, file)))?;
        settings.check_access()?;
        settings.folder = Path::new(file).parent().map(Path::to_owned).unwrap_or_default();
        settings.apply_short_forms()?;
        settings.check_alerts()?;
        settings.add_properties(&flags.properties);
        let own_groups = format!("{OWN_GROUP_PREFIX}*");
        if !words::matches_any(&settings.ignore_groups, &own_groups) {
            settings.ignore_groups.push(own_groups);
        }
        ensure!((Span::seconds(2)..=Span::minutes(5)).contains(&settings.takeover), "takeover: must be from 2s to 5m");
        ensure!(settings.keep_history >= Span::days(7), "keep_history: must be at least 7d");
        ensure!(settings.refresh >= Span::millis(50), "refresh: must be at least 50ms");
        ensure!(
            settings.stale_after > settings.refresh,
            "stale_after ({}) must be longer than refresh ({}), or no verdict could stay safe",
            settings.stale_after,
            settings.refresh
        );
        Ok(settings)
    }
}

/// The command line client and the reporters share the prefix, and Kubernetes sets some for a service of this name.
fn is_for_another_program(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["SERVER", "TOKEN", "CONFIG", "CLUSTER", "RELEASE", "HEARTBEAT"].contains(&name.as_str())
        || ["SERVICE_", "PORT_"].iter().any(|prefix| name.starts_with(prefix))
        || (name == "PORT" && std::env::var("LASTREADER_PORT").is_ok_and(|value| value.starts_with("tcp://")))
}

fn parse_toml(text: &str, file: &str) -> anyhow::Result<Serialized<toml::Table>> {
    // The parser's own message quotes the line, which may hold a password.
    let table = text
        .parse()
        .map_err(|error: toml::de::Error| anyhow!("{}", located(file, text, error.span(), error.message())))?;
    Ok(Serialized::defaults(table))
}

fn explain(error: &figment::Error, file: &str) -> anyhow::Error {
    let key = error.path.join(".");
    let from_variable = error.metadata.as_ref().is_some_and(|source| source.name.contains("environment"));
    let place = if from_variable {
        format!("LASTREADER_{}", error.path.join("__").to_uppercase())
    } else {
        format!("{file}: `{key}`")
    };
    match &error.kind {
        Kind::UnknownField(name, known) => {
            anyhow!("{place} is not a setting.{}", words::did_you_mean(name, known.iter()))
        }
        // figment would quote the value.
        Kind::InvalidType(_, expected) | Kind::InvalidValue(_, expected) => anyhow!("{place}: expected {expected}"),
        kind => anyhow!("{place}: {kind}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        Settings::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn mistakes_name_the_key() {
        assert_eq!(error("refrsh = '1s'"), "lastreader.toml: `refrsh` is not a setting. Did you mean `refresh`?");
        assert!(
            error("[topics.orders]\nretention = 'soon'")
                .contains("`topics.orders.retention`: \"soon\" is not a duration")
        );
        assert!(error("refresh = '10m'").contains("must be longer than refresh"));
    }

    #[test]
    fn a_syntax_error_gives_its_place_and_not_the_line() {
        let message = error("[clusters.a]\n\"sasl.password\" = hunter2");
        assert!(message.starts_with("lastreader.toml:2:19: ") && !message.contains("hunter2"), "{message}");
    }
}
