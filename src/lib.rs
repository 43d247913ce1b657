//! lastreader tells teams when an old field, version or topic can be removed from their Kafka events.
//!
//! `docs/architecture.md` maps the modules and says what each may import.

pub mod api;
pub mod app;
pub mod cli;
pub mod config;
pub mod decode;
pub mod demo;
pub mod domain;
pub mod kafka;
pub mod notify;
pub mod registry;
pub mod store;
pub mod web;
