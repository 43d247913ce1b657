//! A blocking client for the API.

use std::time::Duration;

use anyhow::{Context, anyhow};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::RequestBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::{ACTOR_HEADER, PREFIX, Problem};

pub struct Client {
    http: reqwest::blocking::Client,
    server: Url,
    token: Option<String>,
    actor: Option<String>,
}

/// The server understood the request, and said no.
#[derive(Debug, thiserror::Error)]
#[error("{}", .problem.error)]
pub struct Refusal {
    pub status: u16,
    pub problem: Problem,
}

impl Client {
    pub fn new(server: &str, token: Option<String>, actor: Option<String>) -> anyhow::Result<Self> {
        let server = if server.contains("://") { server.parse() } else { format!("http://{server}").parse() };
        let server: Url = server.context("the server must be a URL such as http://127.0.0.1:8780")?;
        anyhow::ensure!(
            token.iter().all(|token| token.trim().chars().all(|c| c.is_ascii_graphic())),
            "LASTREADER_TOKEN must hold the token alone, on one line"
        );
        let mut http = reqwest::blocking::Client::builder()
            .connect_timeout(Duration::from_secs(5))
            .timeout(Duration::from_secs(60));
        if matches!(server.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            http = http.no_proxy();
        }
        // A redirect would turn a POST into a GET, which could look like success.
        Ok(Self { http: http.redirect(reqwest::redirect::Policy::none()).build()?, server, token, actor })
    }

    /// The server's address, fit to print.
    pub fn address(&self) -> String {
        format!("{}{}", self.server.origin().ascii_serialization(), self.server.path().trim_end_matches('/'))
    }

    /// `path` is beneath `/api/v1`, one segment an item.
    pub fn get<T: DeserializeOwned>(&self, path: &[&str], query: &impl Serialize) -> anyhow::Result<T> {
        self.send(self.http.get(self.url(path)?).query(query))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> anyhow::Result<T> {
        self.send(self.http.post(self.url(path)?).json(body))
    }

    fn url(&self, path: &[&str]) -> anyhow::Result<Url> {
        let mut url = self.server.clone();
        let mut segments =
            url.path_segments_mut().map_err(|()| anyhow!("the server must be an http:// or https:// URL"))?;
        segments.pop_if_empty().extend(PREFIX.split('/').skip(1)).extend(path);
        drop(segments);
        Ok(url)
    }

    fn send<T: DeserializeOwned>(&self, mut request: RequestBuilder) -> anyhow::Result<T> {
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.trim());
        }
        if let Some(actor) = &self.actor {
            request = request.header(ACTOR_HEADER, utf8_percent_encode(actor, NON_ALPHANUMERIC).to_string());
        }
        let response = request.send().map_err(|error| {
            let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
            anyhow!(
                "cannot reach lastreader at {}: {cause}. Start it with `lastreader serve`, or set --server.",
                self.address()
            )
        })?;
        let status = response.status();
        let stranger = || format!("{} answered {status}, but not as lastreader would; check --server", self.address());
        let body = response.bytes().with_context(stranger)?;
        if status.is_success() {
            return serde_json::from_slice(&body).with_context(stranger);
        }
        let problem = serde_json::from_slice(&body).map_err(|_| anyhow!(stranger()))?;
        Err(Refusal { status: status.as_u16(), problem }.into())
    }
}
