//! A census as [`Observation`]s.

use std::collections::BTreeMap;

use super::model::Kind;
use super::observed::Observation;
use crate::domain::census::{Census, VariantCensus, merge_into};
use crate::domain::path::Path;
use crate::domain::value::{Profile, StringFormat, Types, ValueType};

/// Strings have a format when at least this share of them do.
const FORMAT_SHARE: f64 = 0.9;

impl Census {
    /// Each event type's fields, with its versions taken together.
    pub fn observations(&self) -> Vec<Observation> {
        let mut events = BTreeMap::new();
        self.variants.iter().for_each(|(variant, census)| merge_into(&mut events, &variant.event, census));
        events.iter().flat_map(|(event, census)| census.observations(event.as_deref())).collect()
    }
}

impl VariantCensus {
    pub fn observations(&self, event: Option<&str>) -> Vec<Observation> {
        let (event, holders) = (event.map(str::to_owned), self.holders());
        let fields = self.fields.iter().map(|(path, field)| Observation {
            event: event.clone(),
            path: path.clone(),
            kinds: kinds(field.types),
            always: path.parent().is_some_and(|parent| field.seen.count >= holders[&parent]),
            format: field.profile.shared_format().map(|format| format.name().to_owned()),
            magnitude: field.profile.typical_magnitude(),
        });
        let empty = || Observation { event: event.clone(), kinds: vec![Kind::Object], ..Observation::default() };
        fields.chain(self.fields.is_empty().then(empty)).collect()
    }

    /// For each path with something beneath it, the number of messages in which it could hold keys.
    ///
    /// Types are not counted apart, so for an object that is sometimes null its commonest key stands in.
    pub fn holders(&self) -> BTreeMap<Path, u64> {
        let mut holders = BTreeMap::new();
        for (parent, field) in self.fields.iter().filter_map(|(path, field)| Some((path.parent()?, field))) {
            let count = match self.fields.get(&parent) {
                Some(above) if above.types.iter().count() > 1 => field.seen.count,
                Some(above) => above.seen.count,
                None => self.seen.count,
            };
            let most: &mut u64 = holders.entry(parent).or_default();
            *most = count.max(*most);
        }
        holders
    }
}

fn kinds(types: Types) -> Vec<Kind> {
    let kind = |value_type| match value_type {
        ValueType::Object => Kind::Object,
        ValueType::Array => Kind::Array,
        ValueType::String => Kind::String,
        ValueType::Integer => Kind::Integer,
        ValueType::Number => Kind::Number,
        ValueType::Boolean => Kind::Boolean,
        ValueType::Bytes => Kind::Bytes,
        ValueType::Null => Kind::Null,
    };
    types.iter().map(kind).collect()
}

impl Profile {
    /// The format that nearly all of its strings have. Plain text is none.
    pub fn shared_format(&self) -> Option<StringFormat> {
        let least = self.formats.values().sum::<u64>() as f64 * FORMAT_SHARE;
        let shared = self.formats.iter().find(|(_, count)| **count as f64 >= least);
        shared.map(|(format, _)| *format).filter(|format| *format != StringFormat::Text)
    }

    /// The mean power of ten of its numbers.
    pub fn typical_magnitude(&self) -> Option<f64> {
        let powers: f64 = self.magnitudes.iter().map(|(power, count)| f64::from(*power) * *count as f64).sum();
        (!self.magnitudes.is_empty()).then(|| powers / self.magnitudes.values().sum::<u64>() as f64)
    }
}

impl StringFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Date => "ISO date",
            Self::DateTime => "ISO date and time",
            Self::SpacedDateTime => "date and time with a space",
            Self::LocalDate => "local date",
            Self::Uuid => "UUID",
            Self::Numeric => "digits",
            Self::Email => "email address",
            Self::Url => "URL",
            Self::Text => "text",
        }
    }
}
