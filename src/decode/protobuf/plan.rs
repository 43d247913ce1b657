//! A Protobuf message and those that it holds, reduced to what reading their bytes takes.

use std::collections::HashMap;
use std::ops::Range;

use prost_reflect::{FieldDescriptor, Kind as Declared, MessageDescriptor};

use crate::decode::tree::{Held, Keys};
use crate::domain::value::ValueType;

/// Field numbers below this are found in a table, and others by search.
const TABLE: u32 = 512;

pub const VARINT: u8 = 0;
pub const FIXED_64: u8 = 1;
pub const DELIMITED: u8 = 2;
pub const GROUP_START: u8 = 3;
pub const GROUP_END: u8 = 4;
pub const FIXED_32: u8 = 5;

/// The numbers are places in the [`Plan`]'s lists.
#[derive(Clone, Copy)]
pub enum Kind {
    Signed,
    Unsigned,
    Zigzag,
    Boolean,
    Enum(u32),
    Fixed32 { signed: bool },
    Fixed64 { signed: bool },
    Float,
    Double,
    String,
    Bytes,
    Message(u32),
    Group(u32),
}

impl Kind {
    pub fn wire_type(self) -> u8 {
        match self {
            Self::Signed | Self::Unsigned | Self::Zigzag | Self::Boolean | Self::Enum(_) => VARINT,
            Self::Fixed64 { .. } | Self::Double => FIXED_64,
            Self::Fixed32 { .. } | Self::Float => FIXED_32,
            Self::String | Self::Bytes | Self::Message(_) => DELIMITED,
            Self::Group(_) => GROUP_START,
        }
    }

    pub fn value_type(self) -> ValueType {
        match self {
            Self::Boolean => ValueType::Boolean,
            Self::Float | Self::Double => ValueType::Number,
            Self::Enum(_) | Self::String => ValueType::String,
            Self::Bytes => ValueType::Bytes,
            Self::Message(_) | Self::Group(_) => ValueType::Object,
            _ => ValueType::Integer,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// A zero is left off the wire, and is the default.
    Implicit,
    /// Set or not: a message, an `optional` field, or a member of a `oneof`.
    Explicit {
        has_default: bool,
    },
    List,
    Map {
        key: Kind,
    },
}

pub struct Field {
    pub number: u32,
    pub kind: Kind,
    /// Its wire type, unless it is a list or a map.
    pub single: Option<u8>,
    /// What it holds when a zero is on the wire.
    pub zero: Held,
    pub shape: Shape,
}

pub struct Message {
    pub keys: Keys,
    /// In the order of their numbers.
    pub fields: Vec<Field>,
    /// A bit for each of the first 64.
    pub first_fields: u64,
    pub extensions: Vec<Range<u32>>,
    places: Vec<Option<u16>>,
}

impl Message {
    #[inline(always)]
    pub fn place_of(&self, number: u32) -> Option<usize> {
        match self.places.get(number as usize) {
            Some(place) => place.map(usize::from),
            None => self.fields.binary_search_by_key(&number, |field| field.number).ok(),
        }
    }
}

/// The first message is the whole event.
#[derive(Default)]
pub struct Plan {
    pub messages: Vec<Message>,
    /// Each in the order of its numbers.
    pub enums: Vec<Vec<(i32, String)>>,
}

impl Plan {
    pub fn compile(root: &MessageDescriptor) -> Self {
        let mut compiler = Compiler::default();
        compiler.kind(Declared::Message(root.clone()));
        while let Some(source) = compiler.sources.get(compiler.plan.messages.len()).cloned() {
            let message = compiler.message(&source);
            compiler.plan.messages.push(message);
        }
        compiler.plan
    }
}

#[derive(Default)]
struct Compiler {
    plan: Plan,
    named: HashMap<String, Kind>,
    /// In the order of the plan's messages. Those past its end have yet to be compiled.
    sources: Vec<MessageDescriptor>,
}

impl Compiler {
    fn message(&mut self, source: &MessageDescriptor) -> Message {
        let mut declared: Vec<_> = source.fields().collect();
        declared.sort_by_key(FieldDescriptor::number);
        let fields: Vec<_> = declared.iter().map(|field| self.field(field)).collect();
        let mut places = Vec::new();
        for (field, place) in fields.iter().take_while(|field| field.number < TABLE).zip(0..) {
            places.resize(field.number as usize, None);
            places.push(Some(place));
        }
        let keys = Keys::new(declared.iter().map(FieldDescriptor::name));
        let first_fields = (0..fields.len().min(64)).map(|place| 1 << place).sum();
        Message { keys, fields, first_fields, places, extensions: source.extension_ranges().collect() }
    }

    fn field(&mut self, field: &FieldDescriptor) -> Field {
        let (declared, shape) = match field.kind() {
            Declared::Message(entry) if field.is_map() => (
                entry.map_entry_value_field().kind(),
                Shape::Map { key: self.kind(entry.map_entry_key_field().kind()) },
            ),
            declared if field.is_list() => (declared, Shape::List),
            declared if field.supports_presence() => {
                (declared, Shape::Explicit { has_default: field.field_descriptor_proto().default_value.is_some() })
            }
            declared => (declared, Shape::Implicit),
        };
        let kind = match self.kind(declared) {
            Kind::Message(message) if field.is_group() => Kind::Group(message),
            kind => kind,
        };
        let single = matches!(shape, Shape::Implicit | Shape::Explicit { .. }).then(|| kind.wire_type());
        let zero = if matches!(shape, Shape::Implicit) { Held::Default } else { Held::Value };
        Field { number: field.number(), kind, single, zero, shape }
    }

    fn kind(&mut self, declared: Declared) -> Kind {
        match declared {
            Declared::Int32 | Declared::Int64 => Kind::Signed,
            Declared::Uint32 | Declared::Uint64 => Kind::Unsigned,
            Declared::Sint32 | Declared::Sint64 => Kind::Zigzag,
            Declared::Fixed32 => Kind::Fixed32 { signed: false },
            Declared::Sfixed32 => Kind::Fixed32 { signed: true },
            Declared::Fixed64 => Kind::Fixed64 { signed: false },
            Declared::Sfixed64 => Kind::Fixed64 { signed: true },
            Declared::Float => Kind::Float,
            Declared::Double => Kind::Double,
            Declared::Bool => Kind::Boolean,
            Declared::String => Kind::String,
            Declared::Bytes => Kind::Bytes,
            Declared::Message(message) => *self.named.entry(message.full_name().to_owned()).or_insert_with(|| {
                self.sources.push(message);
                Kind::Message(self.sources.len() as u32 - 1)
            }),
            Declared::Enum(listed) => *self.named.entry(listed.full_name().to_owned()).or_insert_with(|| {
                let mut symbols: Vec<_> = listed.values().map(|value| (value.number(), value.name().into())).collect();
                symbols.sort_by_key(|(number, _)| *number);
                self.plan.enums.push(symbols);
                Kind::Enum(self.plan.enums.len() as u32 - 1)
            }),
        }
    }
}
