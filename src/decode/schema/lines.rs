//! The line of a schema's file on which a field is declared.

use std::ops::Range;

use jiter::{Jiter, JiterError, Peek};
use prost_reflect::{Kind, MessageDescriptor};

use super::{Parsed, Schema, outermost_messages};
use crate::domain::path::{Path, Segment};

pub struct Lines(Source);

enum Source {
    Json {
        text: String,
        line_ends: Vec<usize>,
        fields: Vec<Declaration>,
    },
    /// The messages that a path may start in.
    Protobuf(Vec<MessageDescriptor>),
}

/// A key of a JSON Schema's `properties`, or an element of an Avro record's `fields`.
struct Declaration {
    /// Its name, then those of the fields that enclose it in the text.
    names: Vec<String>,
    at: usize,
    /// It lies under `definitions` or `$defs`, so it may be at any path.
    is_shared: bool,
    /// The outermost object that declares it or a field around it.
    owner: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Schema,
    Properties,
    Fields,
    Field,
}

impl Lines {
    /// `text` is what `schema` was parsed from.
    pub fn of(schema: &Schema, text: String) -> Self {
        if let Parsed::Protobuf { message, chosen } = &schema.parsed {
            let names = if *chosen { vec![message.full_name().to_owned()] } else { outermost_messages(message) };
            let named = |name: &String| message.parent_pool().get_message_by_name(name);
            return Self(Source::Protobuf(names.iter().filter_map(named).collect()));
        }
        let text = text.replace("\r\n", "\n");
        let mut json = Jiter::new(text.as_bytes());
        let fields = json.peek().and_then(|peek| declarations(&mut json, peek, Role::Schema)).unwrap_or_default();
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).collect();
        Self(Source::Json { text, line_ends, fields })
    }

    /// Counted from 1. Where several declarations fit equally well, there is no answer.
    pub fn find(&self, path: &Path, event: Option<&str>) -> Option<usize> {
        let key = |segment: &'_ Segment| if let Segment::Key(key) = segment { Some(key.to_string()) } else { None };
        let keys: Vec<String> = path.segments().iter().filter_map(key).collect();
        match &self.0 {
            Source::Protobuf(roots) => {
                let roots = roots.iter().filter(|root| event.is_none_or(|event| root.name() == event));
                roots.cloned().find_map(|root| protobuf_line(root, &keys))
            }
            Source::Json { text, line_ends, fields } => {
                let quoted = event.map(|event| format!("\"{event}\""));
                let fit = |field: &Declaration| {
                    let shared = field.names.iter().zip(keys.iter().rev()).take_while(|(a, b)| a == b).count();
                    let is_exact = !field.is_shared && shared == keys.len() && shared == field.names.len();
                    let is_in_event = quoted.as_ref().is_some_and(|name| text[field.owner.clone()].contains(name));
                    (is_in_event, is_exact, shared, field.is_shared && shared == field.names.len())
                };
                let named = fields.iter().filter(|field| field.names.first() == keys.last());
                let mut ranked: Vec<_> = named.map(|field| (fit(field), field.at)).collect();
                ranked.sort_unstable();
                let (best, at) = ranked.pop()?;
                let is_clear = ranked.last().is_none_or(|(next, _)| *next < best);
                is_clear.then(|| line_ends.partition_point(|end| *end < at) + 1)
            }
        }
    }
}

fn declarations(json: &mut Jiter, peek: Peek, role: Role) -> Result<Vec<Declaration>, JiterError> {
    let (start, mut found) = (json.current_index(), Vec::new());
    if peek == Peek::Array {
        let mut next = json.known_array()?;
        while let Some(peek) = next {
            found.extend(declarations(json, peek, if role == Role::Fields { Role::Field } else { Role::Schema })?);
            next = json.array_step()?;
        }
        return Ok(found);
    } else if peek != Peek::Object {
        return json.known_skip(peek).map(|()| found);
    }
    let (mut name, mut declares) = (None, false);
    let mut next = json.known_object()?.map(str::to_owned);
    while let Some(key) = next {
        let (at, peek) = (json.current_index() - 1, json.peek()?);
        match (role, key.as_str()) {
            (Role::Properties, _) => found.extend(enclose(key, at, declarations(json, peek, Role::Schema)?)),
            (Role::Field, "name") => name = Some((json.next_str()?.to_owned(), at)),
            (_, "properties" | "fields") => {
                declares = true;
                found.extend(declarations(json, peek, if key == "fields" { Role::Fields } else { Role::Properties })?);
            }
            (_, "definitions" | "$defs") => {
                let shared = declarations(json, peek, Role::Schema)?.into_iter();
                found.extend(shared.map(|field| Declaration { is_shared: true, ..field }));
            }
            (_, "examples" | "default" | "const" | "enum") => json.known_skip(peek)?,
            _ => found.extend(declarations(json, peek, Role::Schema)?),
        }
        next = json.next_key()?.map(str::to_owned);
    }
    if declares {
        found.iter_mut().for_each(|field| field.owner = start..json.current_index());
    }
    Ok(if let Some((name, at)) = name { enclose(name, at, found) } else { found })
}

fn enclose(name: String, at: usize, mut inner: Vec<Declaration>) -> Vec<Declaration> {
    inner.iter_mut().for_each(|field| field.names.push(name.clone()));
    inner.push(Declaration { names: vec![name], at, is_shared: false, owner: 0..0 });
    inner
}

/// A field of an imported message is placed where this file last has a say.
fn protobuf_line(root: MessageDescriptor, keys: &[String]) -> Option<usize> {
    let file = root.parent_file();
    let (mut place, mut message) = (root.path().to_vec(), Some(root));
    for key in keys {
        let field = message?.get_field_by_name(key)?;
        if field.parent_file() == file {
            place = field.path().to_vec();
        }
        message = match field.kind() {
            Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind().as_message().cloned(),
            other => other.as_message().cloned(),
        };
    }
    let locations = &file.file_descriptor_proto().source_code_info.as_ref()?.location;
    usize::try_from(*locations.iter().find(|own| own.path == place)?.span.first()? + 1).ok()
}
