use std::io::Read;
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use crate::Config;

pub const TIMEOUT: Duration = Duration::from_secs(2);
const WARNING_INTERVAL: Duration = Duration::from_secs(600);

pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    warned_at: Option<Instant>,
}

impl Client {
    pub fn new(config: &Config) -> Self {
        let agent = Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .max_idle_connections(0)
            .http_status_as_error(false)
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Self {
            agent: agent.build().into(),
            url: format!("{}/api/v1/usage", config.server.trim_end_matches('/')),
            token: config.token.as_deref().map(str::trim).filter(|token| !token.is_empty()).map(String::from),
            warned_at: None,
        }
    }

    /// Returns whether the service took the report.
    pub fn send(&mut self, report: &serde_json::Value) -> bool {
        let Err(mut problem) = self.post(report) else { return true };
        if self.warned_at.is_none_or(|at| at.elapsed() > WARNING_INTERVAL) {
            self.warned_at = Some(Instant::now());
            if let Some(token) = &self.token {
                problem = problem.replace(token, "[token]");
            }
            log::warn!("could not report usage to lastreader, and will keep trying: {problem}");
        }
        false
    }

    fn post(&self, report: &serde_json::Value) -> Result<(), String> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let mut response = request.send(report.to_string()).map_err(|error| error.to_string())?;
        if response.status().is_success() {
            return Ok(());
        }
        let mut answer = Vec::new();
        // The status alone will do.
        let _ = response.body_mut().as_reader().take(1024).read_to_end(&mut answer);
        Err(format!("HTTP {} {}", response.status().as_u16(), String::from_utf8_lossy(&answer)))
    }
}
