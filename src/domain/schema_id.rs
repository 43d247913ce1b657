//! How a message names the schema that it was written with.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaId {
    /// Confluent's schema id, or Apicurio's content id.
    Number(u32),
    /// Confluent's GUID.
    Guid(u128),
    /// Apicurio's global id.
    Global(u64),
    /// AWS Glue's schema version id.
    Glue(u128),
    /// The CRC-64 of an Avro schema's canonical form.
    Fingerprint(u64),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number(id) => id.fmt(f),
            Self::Global(id) => id.fmt(f),
            Self::Guid(id) | Self::Glue(id) => apache_avro::Uuid::from_u128(id).fmt(f),
            Self::Fingerprint(id) => write!(f, "{id:016x}"),
        }
    }
}
