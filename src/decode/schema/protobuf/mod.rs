//! Protobuf files with their imports.

mod built_in;
mod lower;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::collections::HashSet;
use std::path::{Component, Path as FilePath, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;
use prost_reflect::{FileDescriptor, Kind, MessageDescriptor};
use protox::file::{File, FileResolver, GoogleFileResolver};

pub(super) use self::lower::lower;
use super::{Reference, SchemaError, checked, read_text};

const MAX_FILES: usize = 1000;
const MAX_BRACKET_DEPTH: usize = 100;
/// The compiler recurses once for each import in a chain.
const COMPILER_STACK_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone, Copy, Debug)]
pub enum MessageChoice<'a> {
    /// The full name, or the name without its package.
    Name(&'a str),
    /// Confluent's message indexes: a path through nested messages. Empty means the first message.
    Indexes(&'a [usize]),
}

impl MessageChoice<'_> {
    pub(super) fn find(self, file: &FileDescriptor) -> Result<MessageDescriptor, SchemaError> {
        let (found, wanted) = match self {
            Self::Name(name) => {
                let named = |name: &str| file.parent_pool().get_message_by_name(name);
                (named(&format!("{}.{name}", file.package_name())).or_else(|| named(name)), name.to_owned())
            }
            Self::Indexes(indexes) => {
                let (first, nested) = indexes.split_first().unwrap_or((&0, &[]));
                // Serializers count the messages that the text shows, which a map's entry is not.
                let child = |parent: MessageDescriptor, index: &usize| {
                    parent.child_messages().filter(|child| !child.is_map_entry()).nth(*index)
                };
                let found = file.messages().nth(*first).and_then(|top| nested.iter().try_fold(top, child));
                (found, format!("at index {first}{}", nested.iter().map(|i| format!(".{i}")).collect::<String>()))
            }
        };
        found.ok_or_else(|| {
            let names: Vec<String> = file.messages().map(|message| message.full_name().to_owned()).collect();
            SchemaError::NoSuchMessage {
                wanted,
                known: if names.is_empty() { "none".into() } else { names.join(", ") },
            }
        })
    }
}

/// In two versions of a file, the top-level messages that are sent on their own in either.
pub(super) fn events(files: [FileDescriptor; 2]) -> [Vec<MessageDescriptor>; 2] {
    let mut names = HashSet::new();
    for file in &files {
        // Messages that nothing else holds come first. Those that remain after them hold each other.
        let held: HashSet<String> = file.messages().flat_map(inner_messages).map(|m| m.full_name().into()).collect();
        let (free, others): (Vec<_>, Vec<_>) = file.messages().partition(|message| !held.contains(message.full_name()));
        let mut reached = HashSet::new();
        for message in free.into_iter().chain(others) {
            if !reached.contains(message.full_name()) {
                names.insert(message.name().to_owned());
                let mut pending = vec![message];
                while let Some(outer) = pending.pop() {
                    pending
                        .extend(inner_messages(outer).into_iter().filter(|m| reached.insert(m.full_name().to_owned())));
                }
            }
        }
    }
    files.map(|file| file.messages().filter(|message| names.contains(message.name())).collect())
}

/// The other messages that this one's fields hold, in maps too.
fn inner_messages(outer: MessageDescriptor) -> Vec<MessageDescriptor> {
    let held = outer.fields().map(|field| match field.kind() {
        Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
        other => other,
    });
    held.filter_map(|kind| kind.as_message().cloned()).filter(|inner| *inner != outer).collect()
}

/// Every message of the same file, nested ones and maps' entries too.
pub fn messages_beside(message: &MessageDescriptor) -> Vec<MessageDescriptor> {
    let file = message.parent_file();
    file.parent_pool().all_messages().filter(|other| other.parent_file() == file).collect()
}

/// The messages at the top of a file that no other message in it holds; all of them if each is held.
pub fn outermost_messages(first: &MessageDescriptor) -> Vec<String> {
    let mut held = BTreeSet::new();
    for message in messages_beside(first) {
        let kinds = message.fields().filter_map(|field| Some(field.kind().as_message()?.full_name().to_owned()));
        let is_own = |name: &String| format!("{}.", message.full_name()).starts_with(&format!("{name}."));
        held.extend(kinds.filter(|name| !is_own(name)));
    }
    let tops: Vec<String> = first.parent_file().messages().map(|message| message.full_name().to_owned()).collect();
    let outermost: Vec<String> = tops.iter().filter(|name| !held.contains(*name)).cloned().collect();
    if outermost.is_empty() { tops } else { outermost }
}

pub(super) fn compile(
    text: &str,
    references: &[Reference],
    file: Option<&FilePath>,
) -> Result<FileDescriptor, SchemaError> {
    let mut name = file.and_then(FilePath::file_name).map_or("schema.proto".into(), |name| name.display().to_string());
    while references.iter().any(|reference| reference.name == name) {
        name.insert(0, '_');
    }
    let mut supplied = vec![Reference { name: name.clone(), text: text.to_owned() }];
    supplied.extend_from_slice(references);
    let folders = file.into_iter().flat_map(|file| file.ancestors().skip(1)).map(PathBuf::from).collect();
    let imports = Imports { supplied, folders, opened: Cell::new(0) };
    let run = move || {
        let mut compiler = protox::Compiler::with_file_resolver(imports);
        // Only the debug form of the error gives the file and line.
        compiler.open_file(&name).map_err(|error| format!("{error:?}"))?;
        compiler.descriptor_pool().get_file_by_name(&name).ok_or_else(|| format!("{name} did not compile"))
    };
    std::thread::Builder::new()
        .stack_size(COMPILER_STACK_BYTES)
        .spawn(run)
        .map_err(|error| error.to_string())
        .and_then(|thread| thread.join().unwrap_or_else(|_| Err("the compiler could not process it".into())))
        .map_err(SchemaError::Protobuf)
}

struct Imports {
    supplied: Vec<Reference>,
    folders: Vec<PathBuf>,
    opened: Cell<usize>,
}

impl FileResolver for Imports {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if self.opened.replace(self.opened.get() + 1) > MAX_FILES {
            return Err(refusal(SchemaError::TooInvolved("it imports more than 1000 files")));
        }
        if let Ok(well_known) = GoogleFileResolver::new().open_file(name) {
            return Ok(well_known);
        }
        if let Some(reference) = self.supplied.iter().find(|reference| reference.name == name) {
            return parse_file(name, &reference.text);
        }
        let stays_inside = FilePath::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        if stays_inside && let Some(file) = self.folders.iter().map(|at| at.join(name)).find(|file| file.is_file()) {
            return parse_file(name, &read_text(&file).map_err(refusal)?);
        }
        built_in::text(name).map_or_else(|| Err(protox::Error::file_not_found(name)), |text| parse_file(name, &text))
    }
}

fn refusal(cause: impl ToString) -> protox::Error {
    protox::Error::new(Refusal(cause.to_string()))
}

#[derive(thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

impl std::fmt::Debug for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

fn parse_file(name: &str, text: &str) -> Result<File, protox::Error> {
    let text = checked(text).map_err(refusal)?;
    // Source text always holds a space or a brace, so it is never base64.
    if let Ok(bytes) = BASE64_STANDARD.decode(text.trim()) {
        let descriptor = FileDescriptorProto::decode(bytes.as_slice()).map_err(refusal)?;
        return Ok(FileDescriptorProto { name: Some(name.to_owned()), ..descriptor }.into());
    }
    // The compiler ends a comment only at a line feed.
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    if bracket_depth(text) > MAX_BRACKET_DEPTH {
        return Err(refusal(format!("{name} nests more than {MAX_BRACKET_DEPTH} levels deep")));
    }
    File::from_source(name, text)
}

/// The compiler limits how deep messages nest, but not the values of options.
fn bracket_depth(text: &str) -> usize {
    let (mut depth, mut deepest, mut rest) = (0_usize, 0, text.as_bytes());
    let past = |rest: &[u8], end: &[u8]| memchr::memmem::find(rest, end).map_or(rest.len(), |at| at + end.len());
    let mut quote = None;
    while let [first, after @ ..] = rest {
        let mut skipped = 0;
        match (quote, first, after.first()) {
            (Some(_), b'\\', Some(_)) => skipped = 1,
            (Some(open), ..) => quote = quote.filter(|_| open != first),
            (None, b'"' | b'\'', _) => quote = Some(first),
            (None, b'/', Some(b'/')) => skipped = past(after, b"\n"),
            (None, b'/', Some(b'*')) => skipped = past(after, b"*/"),
            (None, b'{' | b'<' | b'[', _) => depth += 1,
            (None, b'}' | b'>' | b']', _) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
        rest = &after[skipped..];
    }
    deepest
}
