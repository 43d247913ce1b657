//! Confluent's REST API, which most registries offer.

use reqwest::StatusCode;
use serde::Deserialize;

use super::http::{Failure, Http, locate};
use super::{Registered, gather_references};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Link>>,
}

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
struct Link {
    name: String,
    subject: String,
    version: i64,
}

#[derive(Deserialize)]
struct Registration {
    subject: String,
    version: i64,
}

#[derive(Deserialize)]
struct Placement {
    context: String,
    id: u32,
}

/// An id is unique only within a context, which the subject selects. A schema may be under another subject, though.
pub fn by_id(http: &Http, id: u32, topic: &str) -> Result<Registered, Failure> {
    let (id, subject) = (id.to_string(), format!("{topic}-value"));
    let within = |scope: &[(&str, &str)]| {
        let document = http.json(&locate(&http.base, &["schemas", "ids", &id], scope))?;
        complete(http, document, versions(http, &id, scope)?)
    };
    match within(&[("subject", &subject)]) {
        Err(Failure::NotFound | Failure::Refused(StatusCode::FORBIDDEN)) => within(&[]),
        found => found,
    }
}

pub fn by_guid(http: &Http, guid: &str) -> Result<Registered, Failure> {
    let document = http.json(&locate(&http.base, &["schemas", "guids", guid], &[]))?;
    let mut all = Vec::new();
    for Placement { context, id } in
        http.json::<Vec<_>>(&locate(&http.base, &["schemas", "guids", guid, "ids"], &[]))?
    {
        all.extend(versions(http, &id.to_string(), &[("subject", &format!(":{context}:"))])?);
    }
    complete(http, document, all)
}

pub fn latest(http: &Http, subject: &str) -> Result<Registered, Failure> {
    complete(http, http.json(&locate(&http.base, &["subjects", subject, "versions", "latest"], &[]))?, Vec::new())
}

fn versions(http: &Http, id: &str, scope: &[(&str, &str)]) -> Result<Vec<(String, String)>, Failure> {
    let url = locate(&http.base, &["schemas", "ids", id, "versions"], &[scope, &[("deleted", "true")]].concat());
    match http.json::<Vec<Registration>>(&url) {
        Ok(mut all) => {
            all.sort_by_key(|registration| registration.version);
            Ok(all.into_iter().map(|Registration { subject, version }| (subject, version.to_string())).collect())
        }
        // Some registries lack the call. Asking again for the schema tells that from a proxy's passing failure.
        Err(Failure::NotFound | Failure::Refused(StatusCode::NOT_FOUND | StatusCode::NOT_IMPLEMENTED)) => {
            http.json::<Document>(&locate(&http.base, &["schemas", "ids", id], scope)).map(|_| Vec::new())
        }
        Err(failure) => Err(failure),
    }
}

fn complete(http: &Http, document: Document, versions: Vec<(String, String)>) -> Result<Registered, Failure> {
    let references = gather_references(document.references.unwrap_or_default(), |link| {
        let path = ["subjects", &link.subject, "versions", &link.version.to_string()];
        let Document { schema, references, .. } = http.json(&locate(&http.base, &path, &[("deleted", "true")]))?;
        Ok(((link.name.clone(), schema), references.unwrap_or_default()))
    })?;
    let format = document.schema_type.unwrap_or_else(|| "AVRO".to_owned());
    Ok(Registered { format, text: document.schema, references, versions })
}
