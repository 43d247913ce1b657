//! Tests on real servers, driven through the binary. Run them with `./scripts/test`, or under `./scripts/services`.

#![allow(clippy::unwrap_used)]

mod access;
mod alerts;
mod bad_input;
mod dashboard;
mod demo;
mod drift;
mod example;
mod formats;
mod operations;
mod pipelines;
mod reporters;
mod scan;
mod status;
mod support;
mod verdict;
