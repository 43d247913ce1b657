//! Learns which fields a struct requires. serde names only the first missing one,
//! so each run supplies made-up values for those known so far, and learns one more thing.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::iter::{empty, repeat_n};

use serde::de::value::{BorrowedStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};

use crate::probe::Error;

/// Tried in turn on a field, for types that parse their text.
const TEXTS: [&str; 8] = [
    "1",
    "00000000-0000-4000-8000-000000000000",
    "2000-01-01T00:00:00Z",
    "2000-01-01T00:00:00",
    "2000-01-01",
    "00:00:00",
    "https://example.com/",
    "127.0.0.1",
];
const MAX_DEPTH: u8 = 32;

#[derive(Default)]
pub struct Lessons {
    /// By struct: each required field, and which of `TEXTS` to offer it.
    required: RefCell<HashMap<&'static str, Vec<(&'static str, usize)>>>,
    built: RefCell<HashSet<&'static str>>,
    /// Whether this run's innermost failure taught anything; `None` until something fails.
    progress: Cell<Option<bool>>,
}

impl Lessons {
    /// Returns the fields that `name` is known to require, and whether that is all of them.
    pub fn learn(&self, name: &'static str, run: impl Fn()) -> (Vec<&'static str>, bool) {
        let is_built = || self.built.borrow().contains(name);
        while !is_built() {
            run();
            if self.progress.take() != Some(true) {
                break;
            }
        }
        (self.fields(name).into_iter().map(|(field, _)| field).collect(), is_built())
    }

    fn fields(&self, name: &'static str) -> Vec<(&'static str, usize)> {
        self.required.borrow().get(name).cloned().unwrap_or_default()
    }

    fn failed(&self, name: &'static str, fields: &[&str], error: &Error) {
        if self.progress.get().is_some() {
            return;
        }
        let mut required = self.required.borrow_mut();
        let known = required.entry(name).or_default();
        let progress = match *error {
            Error::MissingField(field) if fields.contains(&field) && known.iter().all(|(other, _)| *other != field) => {
                known.push((field, 0));
                true
            }
            // All but the newest field were accepted in an earlier run.
            _ => known.last_mut().is_some_and(|(_, attempt)| {
                *attempt += 1;
                *attempt < TEXTS.len()
            }),
        };
        self.progress.set(Some(progress));
    }
}

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    lessons: &'a Lessons,
    attempt: usize,
    depth: u8,
}

impl<'a> Sample<'a> {
    pub fn new(lessons: &'a Lessons) -> Self {
        Self { lessons, attempt: 0, depth: 0 }
    }

    fn deeper(self) -> Result<Self, Error> {
        if self.depth < MAX_DEPTH { Ok(Self { depth: self.depth + 1, ..self }) } else { Err(Error::Other) }
    }
}

macro_rules! offer {
    ($visit:ident $arguments:tt for $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit $arguments
        }
    )*};
}

impl<'de> Deserializer<'de> for Sample<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(TEXTS[self.attempt % TEXTS.len()])
    }

    offer!(visit_bool(true) for deserialize_bool);
    offer!(visit_u64(1) for deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    offer!(visit_i64(1) for deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    offer!(visit_f64(1.0) for deserialize_f32 deserialize_f64);
    offer!(visit_none() for deserialize_option);
    offer!(visit_unit() for deserialize_unit);
    offer!(visit_seq(SeqDeserializer::new(empty::<()>())) for deserialize_seq);
    offer!(visit_map(MapDeserializer::new(empty::<((), ())>())) for deserialize_map);

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self.deeper()?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(repeat_n(self.deeper()?, length)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(BorrowedStrDeserializer::new(variants.get(self.attempt).ok_or(Error::Other)?))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (name, inner) = (type_name::<V::Value>(), self.deeper()?);
        let known = self.lessons.fields(name).into_iter();
        let outcome =
            visitor.visit_map(MapDeserializer::new(known.map(|(field, attempt)| (field, Self { attempt, ..inner }))));
        match &outcome {
            Ok(_) => _ = self.lessons.built.borrow_mut().insert(name),
            Err(error) => self.lessons.failed(name, fields, error),
        }
        outcome
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit_struct tuple_struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Sample<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
