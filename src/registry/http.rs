//! Requests to the registry. No error holds a secret, or anything that the server wrote.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Identity, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::{self, RegistryAuth, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const TIMEOUT: Duration = Duration::from_secs(10);
/// Before the second and third attempts.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];
/// Twice the largest schema, which is escaped inside the answer.
const MAX_ANSWER_BYTES: u64 = 32 << 20;

#[derive(Debug)]
pub enum Failure {
    /// The registry itself says that it has no such thing.
    NotFound,
    /// This request failed, which may or may not mean that others would.
    Refused(StatusCode),
    Down(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotFound | Self::Refused(StatusCode::NOT_FOUND) => {
                f.write_str("answers 404 Not Found; check its URL (Apicurio's ends in /apis/ccompat/v7)")
            }
            Self::Refused(StatusCode::OK) => f.write_str("does not answer as a schema registry would; check its URL"),
            Self::Refused(status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)) => {
                write!(f, "answers {status}; check `registry_auth` and the account's rights")
            }
            Self::Refused(status) => write!(f, "answers {status}"),
            Self::Down(cause) => f.write_str(cause),
        }
    }
}

enum Credentials {
    None,
    Basic(Secret, Option<Secret>),
    Token(Secret),
    TokenFile(PathBuf),
}

pub struct Http {
    /// Without user, password or query, so it can be shown.
    pub base: Url,
    client: Client,
    credentials: Credentials,
}

impl Http {
    /// Files are sought from `folder`.
    pub fn new(url: &Secret, auth: &RegistryAuth, folder: &Path) -> anyhow::Result<Self> {
        let parsed = Url::parse(url.expose().trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base = parsed.context("registry: expected one URL that starts with http:// or https://")?;
        ensure!(!base.path().contains(['@', ',']) && base.query().is_none() && base.fragment().is_none(), {
            "registry: expected one URL with no query; percent-encode any / ? or # in a password"
        });
        let credentials = credentials(&base, auth, folder)?;
        base.set_username("").and(base.set_password(None)).map_err(|()| anyhow!("registry: the URL has no host"))?;
        let mut builder = Client::builder()
            .user_agent(concat!("lastreader/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers(auth)?)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            // Headers may hold secrets, which must not follow a redirect to another host.
            .redirect(redirect::Policy::none());
        let pem = |file: &PathBuf| config::read_text(&folder.join(file)).map(String::into_bytes);
        if let Some(file) = &auth.ca_file {
            let certificates = Certificate::from_pem_bundle(&pem(file)?).ok().filter(|all| !all.is_empty());
            builder = builder.tls_certs_merge(certificates.context("registry_auth.ca_file holds no PEM certificate")?);
        }
        match (&auth.certificate_file, &auth.key_file) {
            (Some(certificate), Some(key)) => {
                let identity = Identity::from_pkcs8_pem(&pem(certificate)?, &pem(key)?).context(
                    "registry_auth needs a PEM certificate and an unencrypted PKCS #8 key, \
                     which `openssl pkcs8 -topk8 -nocrypt` writes",
                )?;
                builder = builder.identity(identity);
            }
            (None, None) => {}
            _ => bail!("registry_auth: certificate_file and key_file go together"),
        }
        Ok(Self { base, client: builder.build().context("cannot set up the registry's client")?, credentials })
    }

    pub fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<T, Failure> {
        serde_json::from_str(&self.text(url)?).map_err(|_| Failure::Refused(StatusCode::OK))
    }

    pub fn text(&self, url: &Url) -> Result<String, Failure> {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let (failure, may_pass) = match self.attempt(url) {
                Ok((StatusCode::OK, text)) => return Ok(text),
                Ok((StatusCode::NOT_FOUND, text)) if says_not_found(&text) => (Failure::NotFound, false),
                Ok((status, _)) if matches!(status.as_u16(), 408 | 429 | 502..=504) => {
                    (Failure::Down(format!("answers {status}")), true)
                }
                Ok((status, _)) => (Failure::Refused(status), status.is_server_error()),
                Err(error) => {
                    let timed_out = error.downcast_ref().is_some_and(reqwest::Error::is_timeout);
                    (Failure::Down(format!("{error}: {}", error.root_cause())), !timed_out)
                }
            };
            std::thread::sleep(pauses.next().filter(|_| may_pass).ok_or(failure)?);
        }
    }

    fn attempt(&self, url: &Url) -> anyhow::Result<(StatusCode, String)> {
        let request = self.client.get(url.clone());
        let request = match &self.credentials {
            Credentials::None => request,
            Credentials::Basic(user, password) => {
                request.basic_auth(user.expose(), password.as_ref().map(Secret::expose))
            }
            Credentials::Token(token) => request.bearer_auth(token.expose().trim()),
            Credentials::TokenFile(file) => {
                request.bearer_auth(config::read_text(file).context("needs its token_file")?.trim())
            }
        };
        let response = request.send().context("cannot be reached")?;
        let (status, mut body) = (response.status(), Vec::new());
        response.take(MAX_ANSWER_BYTES).read_to_end(&mut body).context("broke off its answer")?;
        Ok((status, String::from_utf8_lossy(&body).into_owned()))
    }
}

/// `base` with more segments, each escaped, and a query.
pub fn locate(base: &Url, path: &[&str], query: &[(&str, &str)]) -> Url {
    let mut url = base.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url
}

/// A proxy or a wrong URL gives 404 too, but not with these codes and names.
fn says_not_found(body: &str) -> bool {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    matches!(body["error_code"].as_u64(), Some(40401..=40403))
        || matches!(body["name"].as_str(), Some("ArtifactNotFoundException" | "VersionNotFoundException"))
}

fn credentials(url: &Url, auth: &RegistryAuth, folder: &Path) -> anyhow::Result<Credentials> {
    let from_url = |part: &str| Secret::from(percent_decode_str(part).decode_utf8_lossy().into_owned());
    let user = auth.username.clone().or_else(|| Some(url.username()).filter(|user| !user.is_empty()).map(from_url));
    Ok(match (user, auth.password.clone().or_else(|| url.password().map(from_url)), &auth.token, &auth.token_file) {
        (None, None, None, None) => Credentials::None,
        (Some(user), password, None, None) => Credentials::Basic(user, password),
        (None, None, Some(token), None) => Credentials::Token(token.clone()),
        (None, None, None, Some(file)) => Credentials::TokenFile(folder.join(file)),
        _ => bail!("registry_auth: give one of a username with its password, a token, or a token_file"),
    })
}

fn headers(auth: &RegistryAuth) -> anyhow::Result<HeaderMap> {
    let accepted = HeaderValue::from_static("application/vnd.schemaregistry.v1+json, application/json, */*");
    let mut headers = HeaderMap::from_iter([(ACCEPT, accepted)]);
    for (name, value) in &auth.headers {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose()).ok());
        let (name, value) = header.with_context(|| format!("registry_auth.headers: {name:?} is not a valid header"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}
