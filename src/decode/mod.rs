//! Bytes to paths. Each message is walked once, with no tree of values and no allocation per field.

mod avro;
mod cursor;
mod decoder;
mod formats;
mod frame;
mod json;
mod labels;
mod layers;
mod probes;
mod protobuf;
pub mod schema;
mod schemas;
mod short;
mod slots;
mod streak;
mod tally;
mod tracer;
mod tree;
mod writer;

pub use decoder::{Decoder, Setup};
pub use schemas::{Catalog, SchemaFile, Schemas, Unread};
pub use tally::{Survey, Tally};
pub use writer::WriterSchema;

/// A larger message is undecodable. Kafka's own default limit is 1 MiB.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Objects and arrays inside one another.
pub const MAX_DEPTH: usize = 100;

/// Why a message is undecodable. The text is stored, so it never quotes the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Fault {
    #[error("not JSON")]
    NotJson,
    #[error("the event is wrapped in a string")]
    Opaque,
    #[error("larger than 64 MiB")]
    TooLarge,
    #[error("nested too deeply")]
    TooDeep,
    #[error("too many distinct paths")]
    TooManyPaths,
    #[error("far more fields than bytes")]
    TooInvolved,
    #[error("written with a schema that no registry or schema file in the settings gives")]
    NoSchema,
    #[error("its schema is not in the registry")]
    SchemaGone,
    #[error("the registry keeps refusing to give its schema")]
    SchemaRefused,
    #[error("its schema cannot be parsed")]
    BadSchema,
    #[error("it does not fit its schema")]
    Mismatch,
    #[error("it fits more than one of the topic's schemas")]
    Ambiguous,
}

#[cfg(test)]
mod tests;
