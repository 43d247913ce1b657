//! The verdict's rules, as short timelines with their expected reasons.

mod alerts;
mod forecasts;
mod groups;
mod logs;
mod restores;
mod sentences;
#[path = "../simulation/mod.rs"]
mod simulation;
mod story;
mod usage;
mod waivers;
