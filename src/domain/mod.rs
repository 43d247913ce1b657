//! The model and its rules. Nothing here does I/O or reads a clock.

pub mod change;
pub mod path;
