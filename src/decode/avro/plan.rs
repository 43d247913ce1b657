//! An Avro schema, reduced to what reading its bytes takes.

use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::schema::{Name, RecordSchema, UuidSchema};
use prost_reflect::prost::encoding::encode_varint;
use serde_json::Value;

use crate::decode::schema::{AvroSchema, fixed_behind};
use crate::decode::tree::Keys;
use crate::decode::{Fault, MAX_DEPTH};

/// Values in one default. A record's default can draw on those of its fields, which may multiply or recur.
const MAX_DEFAULT_VALUES: usize = 1000;

/// A type. The numbers are places in the [`Plan`]'s lists, but for a fixed type's size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Null,
    Boolean,
    Integer,
    Float,
    Double,
    Bytes,
    String,
    Fixed(u32),
    Enum(u32),
    Array(u32),
    Map(u32),
    Union(u32),
    Record(u32),
}

pub struct Record {
    pub keys: Keys,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub op: Op,
    /// The default's encoding, unless it is null.
    pub default: Option<Box<[u8]>>,
}

#[derive(Default)]
pub struct Plan {
    pub records: Vec<Record>,
    pub enums: Vec<Vec<String>>,
    pub unions: Vec<Vec<Op>>,
    pub items: Vec<Op>,
}

impl Plan {
    /// The plan, and the schema's own type in it.
    pub fn compile(schema: &AvroSchema) -> Result<(Self, Op), Fault> {
        let mut compiler = Compiler::default();
        for (name, definition) in schema.names() {
            let op = match definition {
                Schema::Record(record) => Op::Record(push(&mut compiler.sources, record)),
                Schema::Enum(listed) => Op::Enum(push(&mut compiler.plan.enums, listed.symbols.clone())),
                fixed => compiler.op(fixed)?,
            };
            compiler.named.insert(name, op);
        }
        for source in compiler.sources.clone() {
            let fields = source.fields.iter().map(|field| Ok(Field { op: compiler.op(&field.schema)?, default: None }));
            let fields = fields.collect::<Result<_, Fault>>()?;
            let keys = Keys::new(source.fields.iter().map(|field| field.name.as_str()));
            compiler.plan.records.push(Record { keys, fields });
        }
        for (record, source) in compiler.sources.iter().enumerate() {
            for (index, field) in source.fields.iter().enumerate() {
                let Some(default) = field.default.as_ref().filter(|default| !default.is_null()) else { continue };
                let mut encoder = Encoder { compiler: &compiler, bytes: Vec::new(), values: 0 };
                let encoded = encoder.value(compiler.plan.records[record].fields[index].op, default, 0);
                compiler.plan.records[record].fields[index].default = encoded.map(|()| encoder.bytes.into());
            }
        }
        let root = compiler.op(schema.root())?;
        Ok((compiler.plan, root))
    }
}

fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}

#[derive(Default)]
struct Compiler<'a> {
    plan: Plan,
    named: HashMap<&'a Name, Op>,
    /// In the order of the plan's records.
    sources: Vec<&'a RecordSchema>,
}

impl Compiler<'_> {
    fn op(&mut self, schema: &Schema) -> Result<Op, Fault> {
        if let Some(fixed) = fixed_behind(schema) {
            return u32::try_from(fixed.size).map(Op::Fixed).map_err(|_| Fault::BadSchema);
        }
        Ok(match schema {
            Schema::Record(_) | Schema::Enum(_) | Schema::Ref { .. } => {
                *schema.name().and_then(|name| self.named.get(name)).ok_or(Fault::BadSchema)?
            }
            Schema::Array(array) => self.op(&array.items).map(|op| Op::Array(push(&mut self.plan.items, op)))?,
            Schema::Map(map) => self.op(&map.types).map(|op| Op::Map(push(&mut self.plan.items, op)))?,
            Schema::Union(union) => {
                let branches = union.variants().iter().map(|branch| self.op(branch)).collect::<Result<_, _>>()?;
                Op::Union(push(&mut self.plan.unions, branches))
            }
            other => primitive(other).0,
        })
    }
}

/// The primitive type behind a schema that has no name and holds no other, and that type's own name.
pub fn primitive(schema: &Schema) -> (Op, &'static str) {
    match schema {
        Schema::Null => (Op::Null, "null"),
        Schema::Boolean => (Op::Boolean, "boolean"),
        Schema::Float => (Op::Float, "float"),
        Schema::Double => (Op::Double, "double"),
        Schema::String | Schema::Uuid(UuidSchema::String) => (Op::String, "string"),
        Schema::Bytes | Schema::Uuid(_) | Schema::Decimal(_) | Schema::BigDecimal => (Op::Bytes, "bytes"),
        Schema::Int | Schema::Date | Schema::TimeMillis => (Op::Integer, "int"),
        _ => (Op::Integer, "long"),
    }
}

/// Writes a default as a producer would. Gives nothing for one that does not fit its type.
struct Encoder<'a> {
    compiler: &'a Compiler<'a>,
    bytes: Vec<u8>,
    values: usize,
}

impl Encoder<'_> {
    fn value(&mut self, op: Op, value: &Value, depth: usize) -> Option<()> {
        self.values += 1;
        if self.values > MAX_DEFAULT_VALUES || depth > MAX_DEPTH {
            return None;
        }
        let (plan, depth) = (&self.compiler.plan, depth + 1);
        // A default spells each byte as the character of that number.
        let octets = || value.as_str()?.chars().map(|c| u8::try_from(c).ok()).collect::<Option<Vec<u8>>>();
        match op {
            Op::Null => value.as_null()?,
            Op::Boolean => self.bytes.push(value.as_bool()?.into()),
            Op::Integer => self.long(value.as_i64()?),
            Op::Float => self.bytes.extend((real(value)? as f32).to_le_bytes()),
            Op::Double => self.bytes.extend(real(value)?.to_le_bytes()),
            Op::String => self.run(value.as_str()?.as_bytes()),
            Op::Bytes => self.run(&octets()?),
            Op::Fixed(size) => self.bytes.extend(octets().filter(|octets| octets.len() == size as usize)?),
            Op::Enum(symbols) => self.count(plan.enums[symbols as usize].iter().position(|symbol| value == symbol)?),
            Op::Array(items) => {
                let elements = value.as_array()?;
                self.count(elements.len());
                elements.iter().try_for_each(|element| self.value(plan.items[items as usize], element, depth))?;
                self.bytes.extend((!elements.is_empty()).then_some(0));
            }
            Op::Map(values) => {
                let entries = value.as_object()?;
                self.count(entries.len());
                for (key, entry) in entries {
                    self.run(key.as_bytes());
                    self.value(plan.items[values as usize], entry, depth)?;
                }
                self.bytes.extend((!entries.is_empty()).then_some(0));
            }
            Op::Union(union) => {
                let start = self.bytes.len();
                plan.unions[union as usize].iter().enumerate().find_map(|(index, branch)| {
                    self.bytes.truncate(start);
                    self.count(index);
                    self.value(*branch, value, depth)
                })?;
            }
            Op::Record(record) => {
                let (given, sources) = (value.as_object()?, &self.compiler.sources[record as usize].fields);
                for (field, source) in plan.records[record as usize].fields.iter().zip(sources) {
                    self.value(field.op, given.get(&source.name).or(source.default.as_ref())?, depth)?;
                }
            }
        }
        Some(())
    }

    fn long(&mut self, value: i64) {
        encode_varint(((value << 1) ^ (value >> 63)).cast_unsigned(), &mut self.bytes);
    }

    fn count(&mut self, count: usize) {
        self.long(count as i64);
    }

    fn run(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.bytes.extend(bytes);
    }
}

/// `"NaN"` and `"Infinity"` are given as strings.
fn real(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}
