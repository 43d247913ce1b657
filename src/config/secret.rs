//! Secrets: given in place, as `{ file = "PATH" }` or as `{ env = "NAME" }`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

thread_local! {
    /// serde cannot pass the settings file's folder down to a field.
    static FOLDER: RefCell<PathBuf> = RefCell::default();
}

/// Text that may hold a password, and so cannot be printed by accident.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl TryFrom<Value> for Secret {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Some(Ok(text)),
            Value::Number(_) | Value::Bool(_) => Some(Ok(value.to_string())),
            Value::Object(table) => fetch(&table),
            Value::Null | Value::Array(_) => None,
        }
        .unwrap_or_else(|| Err(r#"expected text, { file = "PATH" } or { env = "NAME" }"#.to_owned()))
        .map(Self)
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("(secret)")
    }
}

/// Runs `read` with secrets' files sought from `folder`.
pub(super) fn from_folder<T>(folder: &Path, read: impl FnOnce() -> T) -> T {
    FOLDER.set(folder.to_owned());
    let result = read();
    FOLDER.take();
    result
}

/// The text that `table` points to, if it is a pointer.
fn fetch(table: &Map<String, Value>) -> Option<Result<String, String>> {
    let (kind, place) = table.iter().next().filter(|_| table.len() == 1)?;
    let place = place.as_str()?;
    let text = match kind.as_str() {
        "file" => super::read_text(&FOLDER.with_borrow(|folder| folder.join(place)))
            .map(|text| text.trim_end().to_owned())
            .map_err(|error| format!("{error:#}")),
        "env" => std::env::var(place).map_err(|_| format!("the variable {place} is not set")),
        _ => return None,
    };
    Some(text.and_then(|text| if text.is_empty() { Err(format!("{place} is empty")) } else { Ok(text) }))
}

/// librdkafka's properties. An unquoted `sasl.username` arrives as a table, so tables are flattened.
pub(super) fn properties<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Secret>, D::Error> {
    fn flatten(name: String, value: Value, into: &mut BTreeMap<String, Secret>) -> Result<(), String> {
        let secret = match value {
            Value::Object(table) => match fetch(&table) {
                Some(text) => text.map(Secret),
                None => {
                    return table
                        .into_iter()
                        .try_for_each(|(key, inner)| flatten(format!("{name}.{key}"), inner, into));
                }
            },
            other => other.try_into(),
        };
        let secret = secret.map_err(|problem| format!("`{name}`: {problem}"))?;
        into.insert(name, secret);
        Ok(())
    }
    let mut given = Vec::from_iter(Map::deserialize(from)?);
    // A variable always arrives as a table, and must win over the file's quoted key.
    given.sort_by_key(|(name, _)| !name.contains('.'));
    let mut properties = BTreeMap::new();
    given.into_iter().try_for_each(|(name, value)| flatten(name, value, &mut properties)).map_err(D::Error::custom)?;
    Ok(properties)
}

#[cfg(test)]
mod tests {
    use crate::config::{Flags, Settings};

    fn load(settings: &str, secret: &[u8]) -> anyhow::Result<Settings> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("secret"), secret)?;
        std::fs::write(folder.path().join("settings"), settings)?;
        Settings::load(&Flags { file: Some(folder.path().join("settings")), ..Flags::default() })
    }

    #[test]
    fn a_file_gives_one_secret_however_it_was_saved() {
        let text =
            "database.file = 'secret'\n[clusters.a]\nsasl.password.file = 'secret'\n'ssl.key.password'.file = 'secret'";
        for saved in
            [&b" p w"[..], b" p w\n", b" p w \r\n \r\n", b"\xef\xbb\xbf p w\n", b"\xff\xfe \0p\0 \0w\0\r\0\n\0"]
        {
            let settings = load(text, saved).unwrap();
            let properties = settings.clusters["a"].properties();
            assert_eq!(
                [settings.database.expose(), &properties["sasl.password"], &properties["ssl.key.password"]],
                [" p w"; 3]
            );
            assert!(!format!("{settings:?}").contains("p w"));
        }
    }

    #[test]
    fn a_missing_secret_names_its_setting_and_its_place() {
        for (text, cause) in [
            ("database.file = 'secret'", "`database`: secret is empty"),
            ("database.file = 'gone'", "gone: No such file"),
            ("[clusters.a]\nsasl.password.env = 'NO_SUCH'", "`sasl.password`: the variable NO_SUCH is not set"),
            ("database.path = 'secret'", "`database`: expected text, { file"),
        ] {
            let message = load(text, b"\n").unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
