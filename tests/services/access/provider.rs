//! An OpenID provider of one test's own.

use std::process::{Child, Command};

use tempfile::NamedTempFile;

use crate::support::{free_port, until};

/// Of both its clients, `dashboard` and `lastreader`. It needs encoding in a request.
pub const CLIENT_SECRET: &str = "hunter2 +&/provider";

pub struct Provider {
    /// On `localhost`, which a browser takes for another site than 127.0.0.1.
    pub issuer: String,
    process: Child,
    log: NamedTempFile,
}

impl Provider {
    /// `server` is lastreader's address.
    pub fn start(server: &str) -> Self {
        let (port, log) = (free_port().to_string(), NamedTempFile::new().unwrap());
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/access/provider.mjs");
        let mut command = Command::new("node");
        command.args([script, &port, &format!("{server}/sign-in/callback")]);
        let output = log.reopen().unwrap();
        let process = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        let mut provider = Self { issuer: format!("http://localhost:{port}"), process, log };
        let look = || (provider.process.try_wait().unwrap().is_some(), provider.log());
        let (ended, log) = until("the provider", look, |(ended, log)| *ended || log.contains("ready\n"));
        assert!(!ended, "{log}");
        provider
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
