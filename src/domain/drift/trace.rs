//! Where in one stretch each field was, was not, and how it looked. A trace is never stored.

use std::collections::BTreeMap;

use crate::domain::label::Variant;
use crate::domain::path::Path;
use crate::domain::value::{Look, ValueType};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub variants: BTreeMap<Variant, VariantTrace>,
    /// The first message whose values were not looked at.
    pub skimmed_from: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct VariantTrace {
    pub all: Stint,
    pub fields: BTreeMap<Path, FieldTrace>,
}

#[derive(Clone, Debug, Default)]
pub struct FieldTrace {
    pub present: Stint,
    /// Messages that have the object above the field, and not the field.
    pub absent: Stint,
    pub types: Vec<(ValueType, Stint)>,
    pub looks: Vec<(Look, Stint)>,
}

/// Some messages of one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stint {
    pub count: u64,
    pub first: i64,
    pub last: i64,
    /// The earliest timestamp, in milliseconds.
    pub began: i64,
}

impl Default for Stint {
    fn default() -> Self {
        Self { count: 0, first: i64::MAX, last: i64::MIN, began: i64::MAX }
    }
}

impl Stint {
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
        self.began = self.began.min(other.began);
    }

    pub fn sum<'a>(stints: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        stints.into_iter().for_each(|stint| sum.add(stint));
        sum
    }

    /// How many lie after `offset`: exact when all or none do, and otherwise as if they were evenly spread.
    pub fn count_after(&self, offset: i64) -> u64 {
        match () {
            () if self.last <= offset => 0,
            () if self.first > offset => self.count,
            () => (self.count as f64 * (self.last - offset) as f64 / (self.last + 1 - self.first) as f64).ceil() as u64,
        }
    }
}

impl FieldTrace {
    pub fn of_type(&self, wanted: ValueType) -> Stint {
        Stint::sum(self.types.iter().filter(|(own, _)| *own == wanted).map(|(_, stint)| stint))
    }
}

impl VariantTrace {
    /// The messages that have an object at `path`.
    pub(super) fn objects_at(&self, path: &Path) -> Stint {
        if path.is_root() {
            return self.all;
        }
        self.fields.get(path).map(|field| field.of_type(ValueType::Object)).unwrap_or_default()
    }
}

impl Trace {
    pub fn all(&self) -> Stint {
        Stint::sum(self.variants.values().map(|variant| &variant.all))
    }
}
