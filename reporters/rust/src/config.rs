use std::time::Duration;

/// A reporter's settings. It has no `Debug`, as it holds the token.
#[derive(Clone)]
pub struct Config {
    pub group: String,
    pub topic: String,
    /// Narrows the report to one event type. Start one reporter for each.
    pub event: Option<String>,
    /// Paths that the code uses only when their replacement is missing.
    pub fallbacks: Vec<String>,
    /// The versions that the code handles.
    pub versions: Vec<String>,
    /// The event types that the code handles.
    pub events: Vec<String>,
    /// Says that decoding fails on unknown fields, where the type cannot show it.
    pub strict: bool,
    pub server: String,
    pub token: Option<String>,
    pub cluster: Option<String>,
    pub release: Option<String>,
    pub heartbeat: Duration,
}

impl Config {
    /// Takes `server`, `token`, `cluster`, `release` and `heartbeat` from the `LASTREADER_*` variables.
    pub fn new(group: impl Into<String>, topic: impl Into<String>) -> Self {
        Self {
            group: group.into(),
            topic: topic.into(),
            event: None,
            fallbacks: Vec::new(),
            versions: Vec::new(),
            events: Vec::new(),
            strict: false,
            server: variable("SERVER").unwrap_or_else(|| "http://127.0.0.1:8780".into()),
            token: variable("TOKEN"),
            cluster: variable("CLUSTER"),
            release: variable("RELEASE"),
            heartbeat: heartbeat().unwrap_or(Duration::from_secs(30)),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("LASTREADER_{name}")).ok().filter(|text| !text.trim().is_empty())
}

fn heartbeat() -> Option<Duration> {
    let text = variable("HEARTBEAT")?;
    let heartbeat = humantime::parse_duration(&text).ok().filter(|heartbeat| !heartbeat.is_zero());
    if heartbeat.is_none() {
        log::warn!("LASTREADER_HEARTBEAT {text:?} is not a duration such as 30s; using 30s");
    }
    heartbeat
}
