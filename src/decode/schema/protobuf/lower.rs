//! Protobuf messages as a [`Model`].

use std::collections::HashMap;

use prost_reflect::{Cardinality, EnumDescriptor, FieldDescriptor, Kind as Declared, MessageDescriptor, Syntax};

use crate::domain::change::model::{Dialect, Field, Kind, Model, Symbols, Type, TypeId};

/// A model whose root is any one of `roots`.
pub fn lower(roots: &[MessageDescriptor]) -> Model {
    let (named, pending, comments) = Default::default();
    let mut lowering = Lowering { model: Model::new(Dialect::Protobuf), named, pending, comments };
    lowering.model.root = roots.iter().map(|root| lowering.single(Declared::Message(root.clone()))).collect();
    while let Some((id, message)) = lowering.pending.pop() {
        lowering.model[id] = lowering.message(&message);
    }
    lowering.model
}

struct Lowering {
    model: Model,
    named: HashMap<String, TypeId>,
    pending: Vec<(TypeId, MessageDescriptor)>,
    /// By file, then by the path of what they describe.
    comments: HashMap<String, HashMap<Vec<i32>, String>>,
}

impl Lowering {
    fn message(&mut self, message: &MessageDescriptor) -> Type {
        let name = message.full_name().to_owned();
        let well_known = matches!(message.package_name(), "google.protobuf" | "google.type" | "confluent.type");
        Type {
            format: well_known.then(|| name.clone()),
            name: Some(name),
            fields: message.fields().map(|field| self.field(&field)).collect(),
            reserved: message.reserved_ranges().map(|range| range.start.into()..range.end.into()).collect(),
            ..Type::new(Kind::Object, "message")
        }
    }

    fn field(&mut self, field: &FieldDescriptor) -> Field {
        let id = match field.kind() {
            Declared::Message(entry) if field.is_map() => {
                let values = vec![self.single(entry.map_entry_value_field().kind())];
                let spelling = format!("map by {:?}", entry.map_entry_key_field().kind());
                self.model.add(Type::holding(Kind::Object, spelling, values))
            }
            declared if field.is_list() => {
                let elements = vec![self.single(declared)];
                self.model.add(Type::holding(Kind::Array, "repeated", elements))
            }
            declared => self.single(declared),
        };
        let proto = field.field_descriptor_proto();
        Field {
            name: field.name().to_owned(),
            shape: vec![id],
            required: field.cardinality() == Cardinality::Required,
            deprecated: proto.options.as_ref().is_some_and(|options| options.deprecated()),
            number: Some(field.number().into()),
            oneof: field.containing_oneof().map(|oneof| oneof.name().to_owned()),
            default: proto.default_value.clone().map(Into::into),
            description: self.comment(field),
            ..Field::default()
        }
    }

    fn comment(&mut self, field: &FieldDescriptor) -> Option<String> {
        let file = field.parent_file();
        let comments = self.comments.entry(file.name().to_owned()).or_insert_with(|| {
            let places = file.file_descriptor_proto().source_code_info.iter().flat_map(|info| &info.location);
            let commented = places.filter(|at| at.leading_comments.is_some() || at.trailing_comments.is_some());
            commented.map(|at| (at.path.clone(), [at.leading_comments(), at.trailing_comments()].concat())).collect()
        });
        comments.get(field.path()).cloned()
    }

    fn single(&mut self, declared: Declared) -> TypeId {
        let name = match &declared {
            Declared::Message(message) => message.full_name().to_owned(),
            Declared::Enum(listed) => listed.full_name().to_owned(),
            scalar => format!(".{scalar:?}"),
        };
        *self.named.entry(name).or_insert_with(|| {
            let kind = match &declared {
                Declared::Message(message) => {
                    let id = self.model.add(Type::default());
                    self.pending.push((id, message.clone()));
                    return id;
                }
                Declared::Enum(listed) => return self.model.add(enumeration(listed)),
                Declared::Bool => Kind::Boolean,
                Declared::Float | Declared::Double => Kind::Number,
                Declared::String => Kind::String,
                Declared::Bytes => Kind::Bytes,
                _ => Kind::Integer,
            };
            self.model.add(Type::new(kind, format!("{declared:?}")))
        })
    }
}

fn enumeration(listed: &EnumDescriptor) -> Type {
    let (values, numbers) = listed.values().map(|value| (value.name().into(), i64::from(value.number()))).unzip();
    Type {
        name: Some(listed.full_name().to_owned()),
        symbols: Some(Symbols { values, numbers, open: listed.parent_file().syntax() == Syntax::Proto3 }),
        reserved: listed
            .reserved_ranges()
            .map(|range| i64::from(*range.start())..i64::from(*range.end()) + 1)
            .collect(),
        ..Type::new(Kind::String, "enum")
    }
}
