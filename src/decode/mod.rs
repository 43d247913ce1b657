//! Bytes and schemas to paths.

pub mod schema;
