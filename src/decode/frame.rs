//! The ways in which serializers tell, in a header or a prefix, which schema they wrote with.

use std::io::Read;

use super::cursor::Cursor;
use super::{Fault, MAX_DEPTH, MAX_MESSAGE_BYTES};
use crate::domain::record::Header;
use crate::domain::schema_id::SchemaId;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub id: SchemaId,
    pub body: &'a [u8],
    pub naming: Naming<'a>,
    pub deflated: bool,
}

/// Where to learn which message of a `.proto` file the body is.
#[derive(Clone, Copy)]
pub enum Naming<'a> {
    /// Confluent's indexes or Apicurio's name lead the body.
    Leading,
    /// Confluent's indexes follow the id in its header.
    Indexes(&'a [u8]),
    /// Apicurio's name leads the body, or else a header has given it.
    Named(&'a [u8]),
    /// Glue's rank leads the body.
    Rank,
    /// The topic's settings name it.
    Stated(&'a str),
}

/// One of a schema's several types, as the message spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    Whole,
    Branch,
    Indexes,
    Name,
    Rank,
}

impl<'a> Frame<'a> {
    fn new(id: SchemaId, body: &'a [u8]) -> Self {
        Self { id, body, naming: Naming::Leading, deflated: false }
    }

    #[inline]
    pub fn in_headers(value: &'a [u8], headers: &[Header<'a>]) -> Option<Self> {
        if !headers.iter().any(|(name, _)| *name == b"__value_schema_id" || name.starts_with(b"apicurio.value.")) {
            return None;
        }
        let last = |wanted: &[u8]| headers.iter().rfind(|(name, _)| *name == wanted).map(|(_, value)| *value);
        if let Some((id, indexes)) = last(b"__value_schema_id").and_then(confluent) {
            return Some(Self { naming: Naming::Indexes(indexes), ..Self::new(id, value) });
        }
        let long = |name: &[u8]| Some(u64::from_be_bytes(last(name)?.try_into().ok()?));
        let content = || Some(SchemaId::Number(long(b"apicurio.value.contentId")?.try_into().ok()?));
        let id = long(b"apicurio.value.globalId").map(SchemaId::Global).or_else(content)?;
        Some(Self {
            naming: Naming::Named(last(b"apicurio.protobuf.type").unwrap_or_default()),
            ..Self::new(id, value)
        })
    }

    #[inline]
    pub fn in_prefix(value: &'a [u8]) -> Option<Self> {
        match value {
            // No registry gives out the id 0, so this is the upper half of Apicurio's eight bytes.
            [0, 0, 0, 0, 0, rest @ ..] => rest
                .split_first_chunk()
                .map(|(id, body)| Self::new(SchemaId::Global(u32::from_be_bytes(*id).into()), body)),
            [0 | 1, ..] => confluent(value).map(|(id, body)| Self::new(id, body)),
            [3, compression @ (0 | 5), rest @ ..] => rest.split_first_chunk().map(|(id, body)| Self {
                id: SchemaId::Glue(u128::from_be_bytes(*id)),
                body,
                naming: Naming::Rank,
                deflated: *compression == 5,
            }),
            [0xc3, 1, rest @ ..] => rest
                .split_first_chunk()
                .map(|(id, body)| Self::new(SchemaId::Fingerprint(u64::from_le_bytes(*id)), body)),
            _ => None,
        }
    }
}

#[inline]
fn confluent(bytes: &[u8]) -> Option<(SchemaId, &[u8])> {
    match bytes {
        [0, rest @ ..] => rest.split_first_chunk().map(|(id, rest)| (SchemaId::Number(u32::from_be_bytes(*id)), rest)),
        [1, rest @ ..] => rest.split_first_chunk().map(|(id, rest)| (SchemaId::Guid(u128::from_be_bytes(*id)), rest)),
        _ => None,
    }
}

impl<'a> Naming<'a> {
    /// Reads from `body` whatever names the Protobuf message.
    #[inline]
    pub fn select(self, body: &mut Cursor<'a>) -> Result<(Selector, &'a [u8]), Fault> {
        let start = body.0;
        if matches!(self, Self::Leading | Self::Named(_))
            && let Some(name) = leading_name(body)
        {
            return Ok((Selector::Name, name));
        }
        Ok(match self {
            Self::Leading => read_indexes(body, drop).map(|()| (Selector::Indexes, body.since(start)))?,
            Self::Indexes(indexes) => (Selector::Indexes, indexes),
            Self::Named(name) => (Selector::Name, name),
            Self::Rank => body.varint().map(|_| (Selector::Rank, body.since(start)))?,
            Self::Stated(name) => (Selector::Name, name.as_bytes()),
        })
    }
}

/// Apicurio writes a delimited message whose one field is the name. As indexes, it would nest past any real file.
#[inline]
fn leading_name<'a>(body: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let mut after = *body;
    let mut reference = Cursor(after.delimited().ok()?.strip_prefix(b"\x0a")?);
    let name = reference.delimited().ok()?;
    let is_name = !name.is_empty() && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte));
    (is_name && reference.0.is_empty()).then(|| {
        *body = after;
        name
    })
}

/// A count, and that many places among nested messages.
#[inline]
pub fn read_indexes(input: &mut Cursor, mut each: impl FnMut(usize)) -> Result<(), Fault> {
    match input.index()? {
        count @ ..=MAX_DEPTH => (0..count).try_for_each(|_| input.index().map(&mut each)),
        _ => Err(Fault::Mismatch),
    }
}

pub fn inflate(body: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut plain = Vec::new();
    match flate2::read::ZlibDecoder::new(body).take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut plain) {
        Ok(..=MAX_MESSAGE_BYTES) => Ok(plain),
        Ok(_) => Err(Fault::TooLarge),
        Err(_) => Err(Fault::Mismatch),
    }
}
