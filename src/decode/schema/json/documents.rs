//! A JSON Schema with the documents that it refers to, and where each `$ref` leads.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path as FilePath;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::decode::schema::{Reference, SchemaError, parse_json, read_text};

const MAX_FILES: usize = 1000;
pub const REFERRING: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords whose keys are names that the author chose.
const NAMING: [&str; 6] =
    ["properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"];
/// Keywords that hold data, not schemas.
const DATA: [&str; 5] = ["enum", "const", "default", "examples", "example"];
const ANNOTATING: [&str; 7] = ["title", "description", "$comment", "default", "examples", "example", "deprecated"];

/// A schema's identity: where it lies in its document.
pub fn address(schema: &Value) -> usize {
    std::ptr::from_ref(schema).addr()
}

pub struct Document {
    pub json: Value,
    url: Url,
    supplied_as: Option<String>,
}

/// The schema first, then its references and the files that it names by a relative path.
pub fn load(text: &str, references: &[Reference], file: Option<&FilePath>) -> Result<Vec<Document>, SchemaError> {
    let in_memory = || Url::parse("supplied:/").map_err(|error| SchemaError::Json(error.to_string()));
    let url = file.and_then(|file| Url::from_file_path(file).ok()).map_or_else(in_memory, Ok)?;
    let mut documents = vec![Document { json: parse_json(text)?, url: url.clone(), supplied_as: None }];
    for Reference { name, text } in references {
        let json = parse_json(text).map_err(|error| error.in_reference(name))?;
        let url = url.join(name).map_err(|error| SchemaError::Json(error.to_string()).in_reference(name))?;
        documents.push(Document { json, url, supplied_as: Some(name.clone()) });
    }
    let mut next = 0;
    while file.is_some()
        && let Some(document) = documents.get(next)
    {
        let mut neighbours = Vec::new();
        visit(&document.json, &document.url, &mut |schema, _| {
            let relative = schema["$ref"].as_str().filter(|to| !to.starts_with(['#', '/']) && Url::parse(to).is_err());
            neighbours.extend(relative.and_then(|to| document.url.join(to).ok()).map(without_fragment));
        });
        for url in neighbours {
            let unread = documents.iter().all(|document| document.url != url);
            if let Some(file) = url.to_file_path().ok().filter(|file| unread && file.is_file()) {
                let json = parse_json(&read_text(&file)?).map_err(|e| e.in_reference(&file.display().to_string()))?;
                documents.push(Document { json, url, supplied_as: None });
            }
            if documents.len() > MAX_FILES {
                return Err(SchemaError::TooInvolved("it refers to more than 1000 files"));
            }
        }
        next += 1;
    }
    Ok(documents)
}

fn without_fragment(mut url: Url) -> Url {
    url.set_fragment(None);
    url
}

fn declared_id(schema: &Value, base: &Url) -> Option<Url> {
    base.join(schema["$id"].as_str().or(schema["id"].as_str())?).ok()
}

/// Calls `each` with every schema and the URL that its references start from.
fn visit<'a>(value: &'a Value, base: &Url, each: &mut impl FnMut(&'a Value, &Url)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, base, each)),
        Value::Object(keywords) => {
            let own = declared_id(value, base).map(without_fragment);
            let base = own.as_ref().unwrap_or(base);
            each(value, base);
            for (keyword, inner) in keywords.iter().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
                match inner.as_object().filter(|_| NAMING.contains(&keyword.as_str())) {
                    Some(named) => named.values().for_each(|schema| visit(schema, base, each)),
                    None => visit(inner, base, each),
                }
            }
        }
        _ => {}
    }
}

#[derive(Default)]
pub struct Links<'a> {
    /// By URL, with the anchor if there is one, and by the name that a reference was supplied under.
    targets: HashMap<String, &'a Value>,
    /// For each schema that refers: its base URL, and its document's own.
    bases: HashMap<usize, (Url, &'a Url)>,
}

impl<'a> Links<'a> {
    pub fn new(documents: &'a [Document]) -> Self {
        let mut links = Self::default();
        for Document { json, url, supplied_as } in documents {
            for name in supplied_as.iter().cloned().chain([url.to_string()]) {
                links.targets.entry(name).or_insert(json);
            }
            visit(json, url, &mut |schema, base| {
                let id = declared_id(schema, base).and_then(|id| id.fragment().map(str::to_owned));
                let anchors = ["$anchor", "$dynamicAnchor"].into_iter().filter_map(|key| schema[key].as_str());
                let anchored = anchors.chain(id.as_deref()).map(|anchor| format!("{base}#{anchor}"));
                // The first schema seen with a base is the one that set it.
                for name in anchored.chain([base.to_string()]) {
                    links.targets.entry(name).or_insert(schema);
                }
                if REFERRING.iter().any(|keyword| schema[keyword].is_string()) {
                    links.bases.insert(address(schema), (base.clone(), url));
                }
            });
        }
        links
    }

    /// The schema that this one refers to, if it refers to any.
    pub fn follow(&self, schema: &Value) -> Result<Option<&'a Value>, SchemaError> {
        let Some(to) = REFERRING.iter().find_map(|keyword| schema[keyword].as_str()) else { return Ok(None) };
        let (document, fragment) = to.split_once('#').unwrap_or((to, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let bases = self.bases.get(&address(schema)).into_iter().flat_map(|(base, own)| [base, *own]);
        let urls = bases.filter_map(|base| base.join(to).ok()).map(|url| without_fragment(url).to_string());
        let found = urls.chain([document.to_owned()]).find_map(|name| {
            if fragment.is_empty() || fragment.starts_with('/') {
                self.targets.get(&name)?.pointer(&fragment)
            } else {
                self.targets.get(&format!("{name}#{fragment}")).copied()
            }
        });
        match found {
            None if document.is_empty() => Err(SchemaError::Json(format!("nothing is at the $ref {to}"))),
            None => Err(SchemaError::MissingReference(to.to_owned())),
            found => Ok(found),
        }
    }

    /// Equal for schemas that say the same and refer to the same, whatever their wording and key order.
    /// Also gives the number of values that it looked at.
    pub fn fingerprint(&self, schema: &'a Value) -> Result<(u64, usize), SchemaError> {
        #[derive(Clone, Copy, PartialEq)]
        enum Role {
            Schema,
            Names,
            Data,
        }
        let (mut hasher, mut followed, mut steps) = (DefaultHasher::new(), HashMap::new(), 0);
        let mut pending = vec![("", schema, Role::Schema)];
        let skipped: HashSet<&str> = ANNOTATING.into_iter().chain(REFERRING).collect();
        while let Some((key, value, role)) = pending.pop() {
            steps += 1;
            key.hash(&mut hasher);
            let before = pending.len();
            match value {
                Value::Array(items) => pending.extend(items.iter().map(|item| ("[]", item, role))),
                Value::Object(keywords) => {
                    let kept =
                        keywords.iter().filter(|(key, _)| role != Role::Schema || !skipped.contains(key.as_str()));
                    pending.extend(kept.map(|(key, inner)| match role {
                        Role::Schema if NAMING.contains(&key.as_str()) => (key.as_str(), inner, Role::Names),
                        Role::Schema if DATA.contains(&key.as_str()) => (key.as_str(), inner, Role::Data),
                        Role::Data => (key.as_str(), inner, Role::Data),
                        _ => (key.as_str(), inner, Role::Schema),
                    }));
                    pending[before..].sort_by_key(|(key, ..)| *key);
                    if role == Role::Schema
                        && let Some(target) = self.follow(value)?
                    {
                        let count = followed.len();
                        let order = *followed.entry(address(target)).or_insert(count);
                        order.hash(&mut hasher);
                        pending.extend((order == count).then_some(("$ref", target, Role::Schema)));
                    }
                }
                scalar => scalar.hash(&mut hasher),
            }
            (pending.len() - before).hash(&mut hasher);
        }
        Ok((hasher.finish(), steps))
    }
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
