//! What a schema allows, and what a change to it breaks.

pub mod model;
pub mod outline;
