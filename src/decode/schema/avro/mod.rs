//! Avro schemas with their references.

mod lower;

use std::collections::HashSet;

use apache_avro::Schema;
use apache_avro::schema::{DecimalSchema, FixedSchema, InnerDecimalSchema, Name, Names, UnionSchema, UuidSchema};
use serde_json::{Map, Value, json};

pub(super) use self::lower::lower;
use super::{Reference, SchemaError, UNIT_KEYWORDS, parse_json};

/// Where a default waits while the library parses. It would refuse defaults that registries accept, and
/// checking those of reused records takes it exponential time.
const SET_ASIDE_DEFAULT: &str = "lastreader.default";
/// Kafka Connect's and Debezium's logical types, such as `io.debezium.time.MicroTimestamp`.
const CONNECT_NAME: &str = "connect.name";

/// A field's `default` is as the schema wrote it, and may not fit the field's type.
#[derive(Clone, Debug)]
pub struct AvroSchema {
    root: Schema,
    names: Names,
}

impl AvroSchema {
    pub fn root(&self) -> &Schema {
        &self.root
    }

    /// The definition behind every `Schema::Ref`, by full name.
    pub fn names(&self) -> &Names {
        &self.names
    }

    pub(super) fn parse(text: &str, references: &[Reference]) -> Result<Self, SchemaError> {
        let read = |reference: &Reference| Document::read(&reference.text).map_err(|e| e.in_reference(&reference.name));
        let mut documents = definitions_first(references.iter().map(read).collect::<Result<_, _>>()?);
        documents.push(Document::read(text)?);
        let defined: HashSet<&String> = documents.iter().flat_map(|document| &document.defines).collect();
        if let Some(name) = documents.iter().flat_map(|document| &document.uses).find(|name| !defined.contains(name)) {
            return Err(invalid(format!("the type {name} is not defined in it or in its references")));
        }

        // As one record's fields, the documents are parsed in order and share their nested names.
        let field = |(index, document): (usize, Document)| json!({"name": format!("f{index}"), "type": document.json});
        let fields: Vec<Value> = documents.into_iter().enumerate().map(field).collect();
        let all = Schema::parse(json!({"type": "record", "name": "_lastreader", "fields": fields})).map_err(invalid)?;
        let mut schema = Self { root: Schema::Null, names: Names::new() };
        if let Schema::Record(all) = all {
            for mut field in all.fields {
                finish(&mut field.schema, &mut schema.names)?;
                schema.root = field.schema;
            }
        }
        if let Schema::Ref { name } = &schema.root
            && let Some(definition) = schema.names.get(name)
        {
            schema.root = definition.clone();
        }
        Ok(schema)
    }
}

fn invalid(cause: impl ToString) -> SchemaError {
    SchemaError::Avro(cause.to_string())
}

#[derive(Default)]
struct Document {
    json: Value,
    defines: Vec<String>,
    uses: Vec<String>,
}

impl Document {
    fn read(text: &str) -> Result<Self, SchemaError> {
        let mut json = parse_json(text)?;
        let mut document = Self::default();
        document.prepare(&mut json, "");
        Ok(Self { json, ..document })
    }

    fn prepare(&mut self, schema: &mut Value, namespace: &str) {
        const BUILT_IN: [&str; 8] = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];
        match schema {
            Value::String(name) if !BUILT_IN.contains(&name.as_str()) => self.uses.push(full_name(name, namespace)),
            Value::Array(branches) => branches.iter_mut().for_each(|branch| self.prepare(branch, namespace)),
            Value::Object(object) => {
                let inner = match object.get("type").and_then(Value::as_str) {
                    Some("record" | "enum" | "fixed") => return self.prepare_named(object, namespace),
                    Some("array") => "items",
                    Some("map") => "values",
                    _ => "type",
                };
                object.get_mut(inner).into_iter().for_each(|inner| self.prepare(inner, namespace));
            }
            _ => {}
        }
    }

    fn prepare_named(&mut self, object: &mut Map<String, Value>, enclosing: &str) {
        let text = |key| object.get(key).and_then(Value::as_str);
        let name = full_name(text("name").unwrap_or_default(), text("namespace").unwrap_or(enclosing));
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let fields = object.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten();
        for field in fields.filter_map(Value::as_object_mut) {
            if let Some(default) = field.remove("default") {
                field.insert(SET_ASIDE_DEFAULT.into(), default);
            }
            keep_type_attributes(field);
            field.get_mut("type").into_iter().for_each(|schema| self.prepare(schema, namespace));
        }
        self.defines.push(name);
    }
}

/// The library drops a primitive type's attributes, so those that state a unit move to its field.
fn keep_type_attributes(field: &mut Map<String, Value>) {
    for keyword in UNIT_KEYWORDS.into_iter().chain([CONNECT_NAME]) {
        let stated = match field.get("type") {
            Some(Value::Array(branches)) => branches.iter().find_map(|branch| branch.get(keyword)),
            other => other.and_then(|schema| schema.get(keyword)),
        };
        if let Some(stated) = stated.cloned() {
            field.entry(keyword).or_insert(stated);
        }
    }
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.trim_start_matches('.').to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

fn definitions_first(mut waiting: Vec<Document>) -> Vec<Document> {
    let (mut ordered, mut defined) = (Vec::new(), HashSet::new());
    loop {
        let is_ready = |document: &mut Document| {
            let ready = document.uses.iter().all(|name| defined.contains(name) || document.defines.contains(name));
            if ready {
                defined.extend(document.defines.clone());
            }
            ready
        };
        let ready: Vec<Document> = waiting.extract_if(.., is_ready).collect();
        if ready.is_empty() {
            ordered.append(&mut waiting);
            return ordered;
        }
        ordered.extend(ready);
    }
}

/// Puts defaults back and collects the named types.
fn finish(schema: &mut Schema, names: &mut Names) -> Result<(), SchemaError> {
    match schema {
        Schema::Array(array) => finish(&mut array.items, names)?,
        Schema::Map(map) => finish(&mut map.types, names)?,
        Schema::Union(union) => {
            let mut branches = union.variants().to_vec();
            branches.iter_mut().try_for_each(|branch| finish(branch, names))?;
            *union = UnionSchema::new(branches).map_err(invalid)?;
        }
        Schema::Record(record) => {
            for field in &mut record.fields {
                field.default = field.custom_attributes.remove(SET_ASIDE_DEFAULT);
                finish(&mut field.schema, names)?;
            }
        }
        _ => {}
    }
    if let Some(name) = defined_name(schema) {
        names.insert(name.clone(), schema.clone());
    }
    Ok(())
}

fn defined_name(schema: &Schema) -> Option<&Name> {
    match schema {
        Schema::Record(record) => Some(&record.name),
        Schema::Enum(symbols) => Some(&symbols.name),
        other => fixed_behind(other).map(|fixed| &fixed.name),
    }
}

pub fn fixed_behind(schema: &Schema) -> Option<&FixedSchema> {
    match schema {
        Schema::Fixed(fixed)
        | Schema::Duration(fixed)
        | Schema::Uuid(UuidSchema::Fixed(fixed))
        | Schema::Decimal(DecimalSchema { inner: InnerDecimalSchema::Fixed(fixed), .. }) => Some(fixed),
        _ => None,
    }
}
