//! JSON Schema, Avro and Protobuf schemas, parsed from text. Nothing is ever fetched.

mod avro;
#[cfg(test)]
mod comparison_tests;
mod json;
mod lines;
mod protobuf;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path as FilePath;

use prost_reflect::MessageDescriptor;
use serde_json::Value;

pub use self::avro::AvroSchema;
pub(super) use self::avro::fixed_behind;
pub use self::lines::Lines;
pub use self::protobuf::MessageChoice;
pub(super) use self::protobuf::{messages_beside, outermost_messages};
use crate::domain::change::model::Model;
use crate::domain::change::outline::{OutlineEntry, OutlineError, ReaderUsage};
use crate::domain::change::{Comparison, Drafts, compare};
use crate::domain::path::Path;

/// The most text that one schema or reference may have.
pub const MAX_SCHEMA_BYTES: usize = 16 * 1024 * 1024;

/// Keywords and attributes in which schemas state a field's unit.
const UNIT_KEYWORDS: [&str; 4] = ["unit", "units", "x-unit", "x-units"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaFormat {
    Json,
    Avro,
    Protobuf,
}

impl SchemaFormat {
    /// By the file's extension. Avro is often saved as `.json`, and is then told by its top level.
    pub fn of_file(file: &FilePath, text: &str) -> Option<Self> {
        match file.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "avsc" => Some(Self::Avro),
            "proto" => Some(Self::Protobuf),
            "json" if parse_json(text).is_ok_and(|top| top["type"] == "record" || top.is_array()) => Some(Self::Avro),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

/// Another schema that this one uses, under its `$ref`, import path or Avro name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub name: String,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: String, cause: std::io::Error },
    #[error("cannot tell the format of {0}: name it .json (JSON Schema), .avsc (Avro) or .proto")]
    UnknownFormat(String),
    #[error("the schema is larger than 16 MiB")]
    TooLarge,
    #[error("the schema is not valid JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("the schema nests more than 128 levels deep")]
    TooDeep,
    #[error("not a valid JSON Schema: {0}")]
    Json(String),
    #[error("the schema holds only definitions and describes no message; give a schema that refers to them")]
    OnlyDefinitions,
    #[error("not a valid Avro schema: {0}")]
    Avro(String),
    #[error("not a valid Protobuf schema: {0}")]
    Protobuf(String),
    #[error("the schema refers to {0}, which was not supplied; references are never fetched")]
    MissingReference(String),
    #[error("in the reference {name}: {cause}")]
    InReference { name: String, cause: Box<SchemaError> },
    #[error("the schema has no message {wanted}; it has: {known}")]
    NoSuchMessage { wanted: String, known: String },
    #[error("the schema is too involved to analyse: {0}")]
    TooInvolved(&'static str),
}

#[derive(Clone, Debug)]
enum Parsed {
    Json,
    Avro(Box<AvroSchema>),
    Protobuf {
        message: MessageDescriptor,
        /// Someone asked for this message, as against the file.
        chosen: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Schema {
    parsed: Parsed,
    name: Option<String>,
    model: Model,
}

impl Schema {
    /// Protobuf may be `.proto` text or a base64 `FileDescriptorProto`, and stands for its first message.
    /// `references` holds indirect references too, in any order.
    pub fn parse(format: SchemaFormat, text: &str, references: &[Reference]) -> Result<Self, SchemaError> {
        Self::parse_from(format, text, references, None)
    }

    /// A Protobuf import is sought in the file's folder and its parents, a relative `$ref` beside the file.
    pub fn from_file(file: &FilePath) -> Result<Self, SchemaError> {
        let text = read_text(file)?;
        let unknown = || SchemaError::UnknownFormat(file.display().to_string());
        let format = SchemaFormat::of_file(file, &text).ok_or_else(unknown)?;
        let file = std::path::absolute(file).map_err(|cause| unreadable(file, cause))?;
        Self::parse_from(format, &text, &[], Some(&file))
    }

    fn parse_from(
        format: SchemaFormat,
        text: &str,
        references: &[Reference],
        file: Option<&FilePath>,
    ) -> Result<Self, SchemaError> {
        match format {
            SchemaFormat::Json => {
                let (model, name) = json::parse(text, references, file)?;
                Ok(Self { parsed: Parsed::Json, name, model })
            }
            SchemaFormat::Avro => {
                let avro = AvroSchema::parse(text, references)?;
                let name = avro.root().name().map(|name| name.fullname(None));
                Ok(Self { model: avro::lower(&avro), name, parsed: Parsed::Avro(Box::new(avro)) })
            }
            SchemaFormat::Protobuf => {
                let compiled = protobuf::compile(text, references, file)?;
                Ok(Self::of_message(MessageChoice::Indexes(&[]).find(&compiled)?, false))
            }
        }
    }

    fn of_message(message: MessageDescriptor, chosen: bool) -> Self {
        let model = protobuf::lower(std::slice::from_ref(&message));
        Self { name: Some(message.full_name().to_owned()), model, parsed: Parsed::Protobuf { message, chosen } }
    }

    /// Another message of the same Protobuf file, without compiling it again.
    pub fn with_message(&self, choice: MessageChoice<'_>) -> Result<Self, SchemaError> {
        let only_protobuf = || SchemaError::Protobuf("only a .proto file has messages to choose from".into());
        let file = self.protobuf().ok_or_else(only_protobuf)?.parent_file();
        choice.find(&file).map(|message| Self::of_message(message, true))
    }

    /// What a reader of these Protobuf messages decodes; with none named, of each that no other in the file holds.
    pub fn of_messages(&self, names: &[String]) -> Result<Model, SchemaError> {
        let outermost = self.protobuf().map(outermost_messages).unwrap_or_default();
        let names = if names.is_empty() { &outermost } else { names };
        let chosen =
            names.iter().map(|name| self.with_message(MessageChoice::Name(name))).collect::<Result<Vec<_>, _>>()?;
        let messages: Vec<_> = chosen.iter().filter_map(Self::protobuf).cloned().collect();
        Ok(if messages.is_empty() { self.model.clone() } else { protobuf::lower(&messages) })
    }

    pub fn format(&self) -> SchemaFormat {
        match self.parsed {
            Parsed::Json => SchemaFormat::Json,
            Parsed::Avro(_) => SchemaFormat::Avro,
            Parsed::Protobuf { .. } => SchemaFormat::Protobuf,
        }
    }

    /// The record's or message's full name, or the title.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn avro(&self) -> Option<&AvroSchema> {
        if let Parsed::Avro(avro) = &self.parsed { Some(avro) } else { None }
    }

    pub fn protobuf(&self) -> Option<&MessageDescriptor> {
        if let Parsed::Protobuf { message, .. } = &self.parsed { Some(message) } else { None }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn outline(&self) -> Result<Vec<OutlineEntry>, OutlineError> {
        self.model.outline()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.model.has(path)
    }

    pub fn reader_usage(&self) -> Result<ReaderUsage, OutlineError> {
        self.model.reader_usage()
    }

    /// What changed from this schema to `new`. Unless a message was chosen, any message of a `.proto` file
    /// may be on the topic, so whole files are compared.
    pub fn compare(&self, new: &Self, drafts: &Drafts) -> Comparison {
        match (&self.parsed, &new.parsed) {
            (Parsed::Protobuf { message: old, chosen: false }, Parsed::Protobuf { message: new, chosen: false }) => {
                let [old, new] = protobuf::events([old.parent_file(), new.parent_file()]);
                compare(&protobuf::lower(&old), &protobuf::lower(&new), drafts)
            }
            _ => compare(&self.model, &new.model, drafts),
        }
    }
}

impl SchemaError {
    fn in_reference(self, name: &str) -> Self {
        Self::InReference { name: name.to_owned(), cause: Box::new(self) }
    }
}

fn unreadable(file: &FilePath, cause: std::io::Error) -> SchemaError {
    SchemaError::Unreadable { file: file.display().to_string(), cause }
}

/// Stops just past the size limit, which [`checked`] then reports.
fn read_text(file: &FilePath) -> Result<String, SchemaError> {
    let mut text = String::new();
    std::fs::File::open(file)
        .map(encoding_rs_io::DecodeReaderBytes::new)
        .and_then(|reader| reader.take(MAX_SCHEMA_BYTES as u64 + 1).read_to_string(&mut text))
        .map_err(|cause| unreadable(file, cause))?;
    Ok(text)
}

fn checked(text: &str) -> Result<&str, SchemaError> {
    if text.len() > MAX_SCHEMA_BYTES { Err(SchemaError::TooLarge) } else { Ok(text.trim_start_matches('\u{feff}')) }
}

fn parse_json(text: &str) -> Result<Value, SchemaError> {
    serde_json::from_str(checked(text)?).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            SchemaError::TooDeep
        } else {
            SchemaError::NotJson(error)
        }
    })
}

/// `"deprecated": true`, or a sentence that says why.
fn marks_deprecated(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.eq_ignore_ascii_case("false"),
        _ => true,
    }
}
