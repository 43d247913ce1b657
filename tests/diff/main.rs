//! `diff` with no server, and what fixtures and dry runs make of a log.
#![cfg(test)]

mod command;
mod dry_run;
mod fixtures;
mod log;
