//! An Avro schema as a [`Model`].

use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::schema::{Name, RecordField, UuidSchema};
use serde_json::Value;

use super::{AvroSchema, CONNECT_NAME, defined_name, fixed_behind};
use crate::decode::schema::{UNIT_KEYWORDS, marks_deprecated};
use crate::domain::change::model::{Dialect, Field, Kind, Model, Rule, Shape, Symbols, Type, TypeId};

pub fn lower(avro: &AvroSchema) -> Model {
    let mut model = Model::new(Dialect::Avro);
    let named = avro.names.keys().map(|name| (name, model.add(Type::default()))).collect();
    let mut lowering = Lowering { model, named };
    for (name, definition) in &avro.names {
        let (id, lowered) = (lowering.named[name], lowering.definition(definition));
        let aliases = definition.aliases().into_iter().flatten().map(|alias| alias.name().to_owned()).collect();
        lowering.model[id] = Type { name: Some(name.fullname(None)), aliases, ..lowered };
    }
    lowering.model.root = lowering.shape(&avro.root);
    lowering.model
}

struct Lowering<'a> {
    model: Model,
    named: HashMap<&'a Name, TypeId>,
}

impl Lowering<'_> {
    fn shape(&mut self, schema: &Schema) -> Shape {
        let name = match schema {
            Schema::Union(union) => return union.variants().iter().flat_map(|branch| self.shape(branch)).collect(),
            Schema::Ref { name } => Some(name),
            other => defined_name(other),
        };
        let id = name.and_then(|name| self.named.get(name).copied()).unwrap_or_else(|| {
            let lowered = self.definition(schema);
            self.model.add(lowered)
        });
        vec![id]
    }

    fn definition(&mut self, schema: &Schema) -> Type {
        match schema {
            Schema::Array(array) => Type::holding(Kind::Array, "array", self.shape(&array.items)),
            Schema::Map(map) => Type::holding(Kind::Object, "map", self.shape(&map.types)),
            Schema::Record(record) => {
                let fields = record.fields.iter().map(|field| self.field(field)).collect();
                Type { fields, ..Type::new(Kind::Object, "record") }
            }
            Schema::Enum(listed) => {
                let values = listed.symbols.iter().map(|symbol| symbol.as_str().into()).collect();
                let symbols = Symbols { values, numbers: Vec::new(), open: listed.default.is_some() };
                Type { symbols: Some(symbols), ..Type::new(Kind::String, "enum") }
            }
            Schema::Decimal(decimal) => {
                let limit = decimal.precision.get() as f64;
                let rules = vec![Rule::Bound { keyword: "precision", lower: false, limit, exclusive: false }];
                Type { format: Some(format!("decimal with scale {}", decimal.scale)), rules, ..scalar(schema) }
            }
            other => scalar(other),
        }
    }

    fn field(&mut self, field: &RecordField) -> Field {
        let attribute = |key: &str| field.custom_attributes.get(key);
        // The Java code generator's way, and the way of Avro IDL comments.
        let annotated = attribute("javaAnnotation").is_some_and(|value| value.to_string().contains("Deprecated"));
        let documented = field.doc.as_deref().is_some_and(|doc| doc.contains("@deprecated"));
        let unit = UNIT_KEYWORDS.into_iter().chain([CONNECT_NAME]).find_map(attribute);
        Field {
            name: field.name.clone(),
            shape: self.shape(&field.schema),
            required: field.default.is_none(),
            deprecated: attribute("deprecated").is_some_and(marks_deprecated) || annotated || documented,
            aliases: field.aliases.clone(),
            default: field.default.clone(),
            unit: unit.and_then(Value::as_str).map(str::to_owned),
            description: field.doc.clone(),
            ..Field::default()
        }
    }
}

fn scalar(schema: &Schema) -> Type {
    let long = |format| (Kind::Integer, "long", Some(format));
    let (kind, spelling, format) = match schema {
        Schema::Null => (Kind::Null, "null", None),
        Schema::Boolean => (Kind::Boolean, "boolean", None),
        Schema::Int => (Kind::Integer, "int", None),
        Schema::Long => (Kind::Integer, "long", None),
        Schema::Float => (Kind::Number, "float", None),
        Schema::Double => (Kind::Number, "double", None),
        Schema::String => (Kind::String, "string", None),
        Schema::Uuid(UuidSchema::String) => (Kind::String, "string", Some("uuid")),
        Schema::Uuid(_) => (Kind::Bytes, "bytes", Some("uuid")),
        Schema::BigDecimal => (Kind::Bytes, "bytes", Some("big-decimal")),
        Schema::Duration(_) => (Kind::Bytes, "bytes", Some("duration")),
        Schema::Date => (Kind::Integer, "int", Some("date")),
        Schema::TimeMillis => (Kind::Integer, "int", Some("time-millis")),
        Schema::TimeMicros => long("time-micros"),
        Schema::TimestampMillis => long("timestamp-millis"),
        Schema::TimestampMicros => long("timestamp-micros"),
        Schema::TimestampNanos => long("timestamp-nanos"),
        Schema::LocalTimestampMillis => long("local-timestamp-millis"),
        Schema::LocalTimestampMicros => long("local-timestamp-micros"),
        Schema::LocalTimestampNanos => long("local-timestamp-nanos"),
        _ => (Kind::Bytes, "bytes", None),
    };
    let spelling = fixed_behind(schema).map_or(spelling.to_owned(), |fixed| format!("fixed({})", fixed.size));
    Type { format: format.map(str::to_owned), ..Type::new(kind, spelling) }
}
