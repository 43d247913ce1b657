//! Bytes to paths. Each message is walked once, with no tree of values and no allocation per field.

mod decoder;
mod json;
mod labels;
mod layers;
mod probes;
pub mod schema;
mod slots;
mod tally;
mod tree;

pub use decoder::{Decoder, Setup};
pub use tally::{Survey, Tally};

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
}

#[cfg(test)]
mod tests;
