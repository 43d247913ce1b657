//! Where one topic's schemas come from, and the ones that its decoder has met.

use std::sync::Arc;

use foldhash::HashMap;

use super::Fault;
use super::cursor::Cursor;
use super::frame::{Naming, Selector};
use super::probes::Parts;
use super::writer::{Writer, WriterSchema};
use crate::domain::envelope::Envelope;
use crate::domain::schema_id::SchemaId;

/// Binary messages that only look framed would cost a request each, so a decoder stops asking after this many misses.
const MAX_MISSES: usize = 1000;
/// A varint has many spellings, so the ways to name one schema's types are bounded.
const MAX_SPELLINGS: usize = 4096;

/// Why a message was not decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    Undecodable(Fault),
    /// Its schema cannot be had just now, for this reason.
    Waiting(Arc<str>),
}

impl From<Fault> for Unread {
    fn from(fault: Fault) -> Self {
        Self::Undecodable(fault)
    }
}

/// A registry, as one topic sees it.
pub trait Catalog: Send + Sync {
    fn find(&self, id: SchemaId) -> Result<Arc<WriterSchema>, Unread>;
}

#[derive(Clone)]
pub struct SchemaFile {
    pub schema: Arc<WriterSchema>,
    /// The id that messages written with it have, as [`SchemaId`] prints.
    pub id: Option<String>,
}

#[derive(Clone, Default)]
pub struct Schemas {
    pub files: Vec<SchemaFile>,
    pub catalog: Option<Arc<dyn Catalog>>,
}

/// A writer, and what it says of the probes' fields inside the envelopes that its messages have.
pub struct Met {
    pub writer: Arc<Writer>,
    pub layers: Option<Vec<Envelope>>,
    /// By bank of probes: the fields and replacements that it has.
    pub declared: Vec<Parts>,
}

struct Entry {
    schema: Arc<WriterSchema>,
    /// Places in `met`.
    spellings: Vec<(Selector, Box<[u8]>, usize)>,
}

/// Schemas and writers as small numbers, so that reading a message takes no lock. The files come first.
#[derive(Default)]
pub struct Known {
    sources: Schemas,
    fingerprints: Vec<Option<u64>>,
    entries: Vec<Entry>,
    by_id: HashMap<SchemaId, Result<usize, Fault>>,
    latest: Option<(SchemaId, usize)>,
    misses: usize,
    /// The files that no id is stated for: the one JSON Schema, and the others.
    pub json_file: Option<usize>,
    pub binary_files: Arc<[(usize, Arc<WriterSchema>)]>,
    pub met: Vec<Met>,
}

impl Known {
    pub fn new(sources: Schemas) -> Self {
        let files = || sources.files.iter().map(|file| &file.schema);
        let entries = files().map(|schema| Entry { schema: Arc::clone(schema), spellings: Vec::new() }).collect();
        let fingerprints = files().map(|schema| schema.fingerprint()).collect();
        let unstated = sources.files.iter().enumerate().filter(|(_, file)| file.id.is_none());
        let (json, binary): (Vec<_>, Vec<_>) =
            unstated.map(|(place, file)| (place, Arc::clone(&file.schema))).partition(|(_, schema)| schema.is_json());
        let json_file = if let [(only, _)] = json[..] { Some(only) } else { None };
        Self { entries, fingerprints, json_file, binary_files: binary.into(), sources, ..Self::default() }
    }

    #[inline]
    pub fn find(&mut self, id: SchemaId) -> Result<usize, Unread> {
        if let Some((_, schema)) = self.latest.filter(|(latest, _)| *latest == id) {
            return Ok(schema);
        }
        let schema = self.by_id.get(&id).copied().map_or_else(|| self.fetch(id), |found| Ok(found?))?;
        self.latest = Some((id, schema));
        Ok(schema)
    }

    #[inline(never)]
    fn fetch(&mut self, id: SchemaId) -> Result<usize, Unread> {
        let stated = self.sources.files.iter().zip(&self.fingerprints).position(|(file, fingerprint)| {
            fingerprint.map(SchemaId::Fingerprint) == Some(id)
                || file.id.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(&id.to_string()))
        });
        let found = match (stated, &self.sources.catalog, id) {
            (Some(file), ..) => Ok(file),
            (_, None, _) | (.., SchemaId::Glue(_) | SchemaId::Fingerprint(_)) => return Err(Fault::NoSchema.into()),
            _ if self.misses >= MAX_MISSES => return Err(Fault::SchemaGone.into()),
            (_, Some(catalog), _) => match catalog.find(id) {
                Ok(schema) => {
                    self.entries.push(Entry { schema, spellings: Vec::new() });
                    Ok(self.entries.len() - 1)
                }
                Err(Unread::Undecodable(fault)) => Err(fault),
                Err(waiting) => return Err(waiting),
            },
        };
        self.misses += usize::from(found.is_err());
        self.by_id.insert(id, found);
        Ok(found?)
    }

    /// The place in `met` of the writer of `body`, and what is left of the body.
    #[inline]
    pub fn select<'a>(
        &mut self,
        schema: usize,
        naming: Naming<'a>,
        body: &'a [u8],
    ) -> Result<(usize, &'a [u8]), Fault> {
        let (entry, mut body) = (&mut self.entries[schema], Cursor(body));
        let (selector, spelling) = entry.schema.select(naming, &mut body)?;
        let known = entry.spellings.iter().find(|(own, bytes, _)| *own == selector && bytes.iter().eq(spelling));
        if let Some((.., met)) = known {
            return Ok((*met, body.0));
        }
        let writer = entry.schema.writer(selector, spelling)?;
        let met = self.met.iter().position(|met| Arc::ptr_eq(&met.writer, &writer)).unwrap_or_else(|| {
            self.met.push(Met { writer, layers: None, declared: Vec::new() });
            self.met.len() - 1
        });
        if entry.spellings.len() < MAX_SPELLINGS {
            entry.spellings.push((selector, spelling.into(), met));
        }
        Ok((met, body.0))
    }
}
