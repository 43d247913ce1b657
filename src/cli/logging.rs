//! The service's log, on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{LogFormat, LogLevel, Settings};

pub fn start(settings: &Settings) {
    let LogLevel(level) = settings.log_level;
    let ours = Targets::new().with_target("lastreader", level).with_default(level.min(Level::WARN));
    // A line that cannot be written, as on a full disk, is dropped: reporting that would panic.
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let lines = match settings.log_format {
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(ours).init();
}
