//! Learns a type's structure by running its `Deserialize` along one route, and noting what it asks for at the end.
//! No value has to be built, so types that validate their input do not stop the walk.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::iter::once;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, Visitor};

use crate::sample::{Lessons, Sample};

/// Options and newtypes in a row; more can only be a type that wraps itself.
const MAX_WRAPPERS: u8 = 32;

#[derive(Clone, Copy)]
pub enum Step {
    Field(&'static str),
    Element,
    AnyKey,
}

#[derive(Clone, Copy, Default)]
pub enum Shape {
    /// A scalar, or anything that does not show its parts.
    #[default]
    Opaque,
    Struct {
        name: &'static str,
        fields: &'static [&'static str],
    },
    Collection {
        name: &'static str,
        step: Step,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Findings {
    pub shape: Shape,
    pub optional: bool,
    pub strict: bool,
}

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    route: &'a [Step],
    wrappers: u8,
    findings: &'a Cell<Findings>,
    /// With these, a struct at the route's end is offered a sample instead of an unknown key.
    lessons: Option<&'a Lessons>,
}

impl<'a> Probe<'a> {
    pub fn new(route: &'a [Step], findings: &'a Cell<Findings>, lessons: Option<&'a Lessons>) -> Self {
        Self { route, wrappers: 0, findings, lessons }
    }

    fn note(self, change: impl FnOnce(&mut Findings)) {
        let mut findings = self.findings.get();
        change(&mut findings);
        self.findings.set(findings);
    }

    fn inside_wrapper(self) -> Result<Self, Error> {
        if self.wrappers < MAX_WRAPPERS { Ok(Self { wrappers: self.wrappers + 1, ..self }) } else { Err(Error::Other) }
    }

    fn next(self) -> Option<(Step, Self)> {
        self.route.split_first().map(|(step, route)| (*step, Self { route, wrappers: 0, ..self }))
    }

    /// Only a known collection treats all its elements alike; a struct with `flatten` also asks for a map.
    fn inside_collection<Collection>(self, step: Step) -> Result<Self, Error> {
        let name = type_name::<Collection>();
        if let Some((_, inner)) = self.next() {
            return Ok(inner);
        }
        if ["alloc::", "std::", "indexmap::", "hashbrown::", "smallvec::"].iter().any(|krate| name.starts_with(krate)) {
            self.note(|findings| findings.shape = Shape::Collection { name, step });
        }
        Err(Error::Other)
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::Other)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.route.is_empty() && self.wrappers == 0 {
            self.note(|findings| findings.optional = true);
        }
        visitor.visit_some(self.inside_wrapper()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self.inside_wrapper()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(once(self.inside_collection::<V::Value>(Step::Element)?)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.inside_collection::<V::Value>(Step::AnyKey)?;
        visitor.visit_map(MapDeserializer::new(once((Sample::new(&Lessons::default()), value))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (self.next(), self.lessons) {
            (Some((Step::Field(field), inner)), _) => visitor.visit_map(MapDeserializer::new(once((field, inner)))),
            (Some(_), _) => Err(Error::Other),
            (None, Some(lessons)) => Sample::new(lessons).deserialize_struct(name, fields, visitor),
            (None, None) => {
                self.note(|findings| findings.shape = Shape::Struct { name: type_name::<V::Value>(), fields });
                let outcome = visitor.visit_map(MapDeserializer::new(once(("\0unknown", ()))));
                self.note(|findings| findings.strict = matches!(outcome, Err(Error::UnknownField)));
                Err(Error::Other)
            }
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct tuple tuple_struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    MissingField(&'static str),
    UnknownField,
    Other,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lastreader is listing this type's fields")
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }

    fn missing_field(field: &'static str) -> Self {
        Self::MissingField(field)
    }

    fn unknown_field(_: &str, _: &'static [&'static str]) -> Self {
        Self::UnknownField
    }
}
