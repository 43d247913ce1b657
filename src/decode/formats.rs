//! Finding each message's format. One topic can hold several, so nothing is assumed from the message before.

use std::sync::Arc;

use super::frame::{self, Frame, Naming};
use super::schemas::{Known, Unread};
use super::tree::Tree;
use super::writer::Writer;
use super::{Fault, MAX_MESSAGE_BYTES, json, layers};
use crate::domain::record::Header;
use crate::domain::schema_id::SchemaId;

/// Walks of one message. Each further one follows a wrong guess at its envelopes, or a newly found map.
const MAX_WALKS: usize = 12;

/// The place in [`Known::met`] of a walked message's writer. Plain JSON has none.
pub type Walked = Option<usize>;

/// The reading of one message.
pub struct Reading<'a> {
    pub tree: &'a mut Tree,
    pub known: &'a mut Known,
    pub headers: &'a [Header<'a>],
    pub unwraps: bool,
}

impl Reading<'_> {
    /// Leaves the tree holding the walk that succeeded.
    #[inline]
    pub fn read(&mut self, value: &[u8]) -> Result<Walked, Unread> {
        if value.len() > MAX_MESSAGE_BYTES {
            return Err(Fault::TooLarge.into());
        }
        let Some(frame) = Frame::in_headers(value, self.headers) else { return self.by_value(value) };
        match self.framed(frame) {
            // Read as plain JSON, Avro's JSON encoding would hide fields beneath the names of unions' branches.
            read @ Err(_) if self.headers.contains(&(b"apicurio.value.encoding", b"JSON")) => read,
            // An application that passes its input's headers on leaves an id that is not this value's.
            Err(Unread::Undecodable(fault @ (Fault::Mismatch | Fault::NoSchema))) => self
                .by_value(value)
                .map_err(|unread| if let Unread::Undecodable(_) = unread { fault.into() } else { unread }),
            read => read,
        }
    }

    #[inline]
    fn by_value(&mut self, value: &[u8]) -> Result<Walked, Unread> {
        let frame = Frame::in_prefix(value);
        if self.known.binary_files.is_empty() {
            return if let Some(frame) = frame { self.framed(frame) } else { Ok(self.json(value)?) };
        }
        // Avro with no framing can start with any byte, so the files are tried before a prefix is believed.
        match (self.without_id(None, value), frame) {
            (Err(_), Some(frame)) => self.framed(frame),
            (read, _) => Ok(read?),
        }
    }

    #[inline]
    fn framed(&mut self, frame: Frame) -> Result<Walked, Unread> {
        let inflated = frame.deflated.then(|| frame::inflate(frame.body)).transpose()?;
        let body = inflated.as_deref().unwrap_or(frame.body);
        match self.known.find(frame.id) {
            Ok(schema) => Ok(self.walk_as(schema, frame.naming, body)?),
            Err(Unread::Undecodable(Fault::NoSchema)) if !matches!(frame.id, SchemaId::Fingerprint(_)) => {
                Ok(self.without_id(Some(frame.naming), body)?)
            }
            Err(unread) => Err(unread),
        }
    }

    /// As JSON, or else by the one schema file that fits. `naming` is missing when there is no frame at all.
    fn without_id(&mut self, naming: Option<Naming>, body: &[u8]) -> Result<Walked, Fault> {
        if json::starts_container(body) {
            match self.json(body) {
                Err(Fault::NotJson) => {}
                walked => return walked,
            }
        }
        let files = Arc::clone(&self.known.binary_files);
        let mut candidates = Vec::new();
        for (place, schema) in files.iter() {
            let stated = schema.unframed.iter().filter(|_| naming.is_none()).map(|name| Naming::Stated(name));
            candidates.extend(stated.chain(naming).filter_map(|naming| self.known.select(*place, naming, body).ok()));
        }
        let is_named = |(met, _): &(usize, &[u8])| {
            let name = self.known.met[*met].writer.name.as_ref();
            name.is_some_and(|name| self.headers.iter().any(|(_, value)| *value == name.as_bytes()))
        };
        if candidates.iter().any(is_named) {
            candidates.retain(is_named);
        }
        if candidates.len() > 1 {
            candidates.retain(|(met, body)| self.walk(Some(*met), body).is_ok() && !self.tree.has_unknown_fields);
        }
        match candidates[..] {
            [] => Err(if files.is_empty() { Fault::NoSchema } else { Fault::Mismatch }),
            [(met, body)] => self.walk(Some(met), body),
            _ => Err(Fault::Ambiguous),
        }
    }

    #[inline]
    fn json(&mut self, body: &[u8]) -> Result<Walked, Fault> {
        match self.known.json_file {
            Some(file) => self.walk_as(file, Naming::Leading, body),
            None => self.walk(None, body),
        }
    }

    #[inline]
    fn walk_as(&mut self, schema: usize, naming: Naming, body: &[u8]) -> Result<Walked, Fault> {
        let (met, body) = self.known.select(schema, naming, body)?;
        self.walk(Some(met), body)
    }

    fn walk(&mut self, met: Walked, body: &[u8]) -> Result<Walked, Fault> {
        let (tree, headers) = (&mut *self.tree, self.headers);
        let writer = met.map(|met| &*self.known.met[met].writer);
        let slots_before = tree.slots.len();
        let mut had_all_the_room = false;
        for _ in 0..MAX_WALKS {
            let walked = match writer {
                Some(writer) => writer.walk(body, headers, tree),
                None => json::walk(body, headers, tree),
            };
            match walked {
                Err(Fault::TooManyPaths) => {
                    let collapsed = !writer.is_some_and(Writer::is_binary) && tree.collapse_widest();
                    tree.slots.truncate(slots_before);
                    tree.clear();
                    if std::mem::replace(&mut had_all_the_room, true) && !collapsed {
                        break;
                    }
                }
                Err(fault) => return Err(fault),
                Ok(()) => match layers::correct(&tree.layers, tree.signals).filter(|_| self.unwraps) {
                    Some(layers) => tree.assume(layers),
                    None if tree.opaque > 0 => return Err(Fault::Opaque),
                    None => return Ok(met),
                },
            }
        }
        Err(Fault::TooManyPaths)
    }
}
