//! Apicurio's own REST API, which alone knows its global ids.

use reqwest::Url;
use serde::Deserialize;

use super::http::{Failure, Http, locate};
use super::{Registered, gather_references};

const PAGE: usize = 500;
const MAX_PAGES: usize = 200;

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
struct Link {
    name: String,
    group_id: Option<String>,
    artifact_id: String,
    version: String,
}

#[derive(Deserialize)]
struct Found {
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    id: String,
    group_id: Option<String>,
    r#type: String,
}

#[derive(Deserialize)]
struct Page {
    versions: Vec<Version>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    global_id: u64,
    version: String,
}

pub fn by_global_id(http: &Http, id: u64, topic: &str) -> Result<Registered, Failure> {
    // Any other registry gives out no global ids.
    let (root, _) = http.base.as_str().rsplit_once("/apis/ccompat").ok_or(Failure::NotFound)?;
    let api = Url::parse(&format!("{root}/apis/registry/v2")).map_err(|_| Failure::NotFound)?;
    let content = |url: Url| Ok((http.text(&url)?, http.json::<Vec<Link>>(&locate(&url, &["references"], &[]))?));
    let (text, links) = content(locate(&api, &["ids", "globalIds", &id.to_string()], &[]))?;
    let references = gather_references(links, |link| {
        let versions = versions_of(&api, link.group_id.as_deref(), &link.artifact_id);
        content(locate(&versions, &[&link.version], &[])).map(|(text, links)| ((link.name.clone(), text), links))
    })?;
    let found: Found = http.json(&locate(&api, &["search", "artifacts"], &[("globalId", &id.to_string())]))?;
    // Some releases find only an artifact's latest version, so the serializer's default name is tried otherwise.
    let usual = || Artifact { id: format!("{topic}-value"), group_id: None, r#type: format_of(&text).to_owned() };
    let artifact = found.artifacts.into_iter().next().unwrap_or_else(usual);
    let version = match version(http, &versions_of(&api, artifact.group_id.as_deref(), &artifact.id), id) {
        Err(Failure::NotFound) => None,
        version => Some((artifact.id, version?)),
    };
    Ok(Registered { format: artifact.r#type, text, references, versions: Vec::from_iter(version) })
}

fn format_of(text: &str) -> &'static str {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(top) if top["type"] == "record" || top.is_array() => "AVRO",
        Ok(_) => "JSON",
        Err(_) => "PROTOBUF",
    }
}

fn versions_of(api: &Url, group: Option<&str>, artifact: &str) -> Url {
    locate(api, &["groups", group.unwrap_or("default"), "artifacts", artifact, "versions"], &[])
}

fn version(http: &Http, versions: &Url, id: u64) -> Result<String, Failure> {
    for page in 0..MAX_PAGES {
        let url = locate(versions, &[], &[("offset", &(page * PAGE).to_string()), ("limit", &PAGE.to_string())]);
        let Page { versions } = http.json(&url)?;
        if let Some(found) = versions.iter().find(|version| version.global_id == id) {
            return Ok(found.version.clone());
        }
        if versions.len() < PAGE {
            break;
        }
    }
    Err(Failure::NotFound)
}
