//! Noticing, with no schema and no stored value, that a topic's new messages have changed.
//!
//! The decoder leaves a [`Trace`] of each stretch. A [`Baseline`] learns from traces what each field usually does,
//! and gives a [`Sign`] when one stops. A sign that breaks somebody becomes a [`Finding`].

mod baseline;
mod explain;
mod field;
mod finding;
mod habit;
mod impact;
mod scale;
mod trace;

pub use baseline::{Baseline, Sample};
pub use finding::{Closing, Drift, Finding, Sign, Spot};
pub use impact::Impact;
pub use trace::{FieldTrace, Stint, Trace, VariantTrace};
