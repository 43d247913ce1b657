//! Settings for reading Avro and Protobuf: how to sign in to a registry, and a topic's schema files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Secret;
use crate::domain::label::Version;
use crate::domain::words;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegistryAuth {
    pub username: Option<Secret>,
    pub password: Option<Secret>,
    pub token: Option<Secret>,
    /// Read before each request, so that another program can renew the token.
    pub token_file: Option<PathBuf>,
    pub headers: BTreeMap<String, Secret>,
    pub ca_file: Option<PathBuf>,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

/// Which of Apicurio's two ids a topic's producers write. By default, 4 bytes are a content id and 8 a global id.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ApicurioId {
    ContentId,
    GlobalId,
}

/// A file's name alone, or a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct SchemaSetting {
    pub file: PathBuf,
    /// Which Protobuf message a value with no framing is.
    pub message: Option<String>,
    /// The id in the framing of the messages that were written with it.
    #[serde(default, deserialize_with = "some_id")]
    pub id: Option<String>,
    pub version: Option<Version>,
    /// Avro files that define the types which it names.
    #[serde(default)]
    pub references: Vec<PathBuf>,
}

fn some_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let text = words::text_or_number(from)?;
    let number = text.trim().parse::<u64>().map(|id| id.to_string());
    let id = number.or_else(|_| apache_avro::Uuid::parse_str(text.trim()).map(|id| id.to_string()));
    id.map(Some).map_err(|_| serde::de::Error::custom("a schema's id is a number or a UUID"))
}

impl<'de> Deserialize<'de> for SchemaSetting {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct NameOrTable;

        impl<'de> Visitor<'de> for NameOrTable {
            type Value = SchemaSetting;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a file's name, or a table with `file`")
            }

            fn visit_str<E>(self, file: &str) -> Result<SchemaSetting, E> {
                Ok(SchemaSetting { file: file.into(), ..SchemaSetting::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<SchemaSetting, A::Error> {
                SchemaSetting::deserialize(MapAccessDeserializer::new(table))
            }
        }

        from.deserialize_any(NameOrTable)
    }
}
