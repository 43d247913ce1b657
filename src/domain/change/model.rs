//! One description of messages, into which every schema format and the census are lowered.
//!
//! Types live in one list and refer to each other by index, so reuse and recursion cost nothing.

use std::ops::{Index, IndexMut, Range};

use serde_json::Value;

/// Whose rules say what a reader can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    JsonSchema,
    Avro,
    Protobuf,
    /// Messages that were seen, which show no constraints.
    Observed,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonSchema => "JSON Schema",
            Self::Avro => "Avro",
            Self::Protobuf => "Protobuf",
            Self::Observed => "messages",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    #[default]
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Bytes,
    Array,
    Object,
}

impl Kind {
    /// Every JSON value is of one of these.
    pub const JSON: [Self; 6] = [Self::Null, Self::Boolean, Self::Number, Self::String, Self::Array, Self::Object];

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Array => "array",
            Self::Object => "object",
        }
    }

    /// The kind in [`Kind::JSON`] that holds this one.
    pub fn family(self) -> Self {
        match self {
            Self::Integer => Self::Number,
            Self::Bytes => Self::String,
            other => other,
        }
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(usize);

/// The types that a value may have. Empty allows no value.
pub type Shape = Vec<TypeId>;

#[derive(Clone, Debug, Default)]
pub struct Type {
    pub kind: Kind,
    /// The format's own word for it: `long`, `sint32`, `fixed(16)`, `enum`.
    pub spelling: String,
    /// The full name of a record, message or enum, or an observed event type.
    pub name: Option<String>,
    pub aliases: Vec<String>,
    /// Allowed only because the schema names no type.
    pub implied: bool,
    /// A string format or a logical type.
    pub format: Option<String>,
    /// The base-10 logarithm of a typical observed number.
    pub magnitude: Option<f64>,
    pub symbols: Option<Symbols>,
    pub rules: Vec<Rule>,
    pub conditions: Vec<Condition>,
    pub fields: Vec<Field>,
    /// Values under keys that match a regular expression.
    pub patterns: Vec<(String, Shape)>,
    /// A tuple's leading elements.
    pub positions: Vec<Shape>,
    /// An array's other elements, or an object's other keys.
    pub rest: Rest,
    /// Protobuf numbers that no field or symbol may take.
    pub reserved: Vec<Range<i64>>,
}

impl Type {
    pub fn new(kind: Kind, spelling: impl Into<String>) -> Self {
        Self { kind, spelling: spelling.into(), ..Self::default() }
    }

    pub fn of(kind: Kind) -> Self {
        Self::new(kind, kind.name())
    }

    /// An array or a map.
    pub fn holding(kind: Kind, spelling: impl Into<String>, values: Shape) -> Self {
        Self { rest: Rest::Of(values), ..Self::new(kind, spelling) }
    }

    /// The name without its namespace.
    pub fn short_name(&self) -> Option<&str> {
        self.name.as_deref().and_then(|name| name.rsplit('.').next())
    }

    /// The shapes under `[]` or `*`.
    pub fn repeated(&self) -> impl Iterator<Item = &Shape> {
        let rest = if let Rest::Of(shape) = &self.rest { Some(shape) } else { None };
        self.positions.iter().chain(self.patterns.iter().map(|(_, shape)| shape)).chain(rest)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Rest {
    /// The schema does not say.
    #[default]
    Open,
    Closed,
    Of(Shape),
}

#[derive(Clone, Debug, Default)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    /// A reader fails without it. Of observed messages: every parent had it.
    pub required: bool,
    pub deprecated: bool,
    pub aliases: Vec<String>,
    pub number: Option<i64>,
    pub oneof: Option<String>,
    pub default: Option<Value>,
    /// What a keyword such as `unit` says.
    pub unit: Option<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub values: Vec<Value>,
    /// In Protobuf, each value's number.
    pub numbers: Vec<i64>,
    /// A reader has a way to take a symbol that it lacks.
    pub open: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// On a number's value, or the size of anything else.
    Bound {
        keyword: &'static str,
        lower: bool,
        limit: f64,
        exclusive: bool,
    },
    MultipleOf(f64),
    Pattern(String),
    /// Met only by the same statement, such as `uniqueItems`.
    Stated(String),
    /// Too involved to reason about. Equal fingerprints mean equal rules.
    Opaque {
        keyword: &'static str,
        fingerprint: u64,
    },
}

/// A further shape that the same value must have when a test holds.
#[derive(Clone, Debug)]
pub struct Condition {
    pub keyword: &'static str,
    /// The test's fingerprint.
    pub test: u64,
    /// What the test looks at.
    pub tested: Shape,
    pub then: Shape,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub dialect: Dialect,
    pub root: Shape,
    types: Vec<Type>,
}

impl Model {
    pub fn new(dialect: Dialect) -> Self {
        let types = Kind::JSON.map(|kind| Type { implied: true, ..Type::of(kind) }).into();
        Self { dialect, root: Shape::new(), types }
    }

    /// The shape that allows every value, in any model.
    pub fn anything() -> Shape {
        (0..Kind::JSON.len()).map(TypeId).collect()
    }

    pub fn add(&mut self, new: Type) -> TypeId {
        self.types.push(new);
        TypeId(self.types.len() - 1)
    }

    pub fn types(&self) -> &[Type] {
        &self.types
    }
}

impl Index<TypeId> for Model {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0]
    }
}

impl IndexMut<TypeId> for Model {
    fn index_mut(&mut self, id: TypeId) -> &mut Type {
        &mut self.types[id.0]
    }
}

/// Whether a JSON Schema pattern is found in `text`; `None` if it uses more than the engine knows.
pub fn pattern_matches(pattern: &str, text: &str) -> Option<bool> {
    regex_lite::Regex::new(pattern).ok().map(|regex| regex.is_match(text))
}
