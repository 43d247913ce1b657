//! What is kept about a field's values: their types, and roughly how they look. Never a value.

use std::collections::BTreeMap;
use std::ops::BitOrAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ValueType {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    Bytes,
    Null,
}

impl ValueType {
    const ALL: [Self; 8] =
        [Self::Object, Self::Array, Self::String, Self::Integer, Self::Number, Self::Boolean, Self::Bytes, Self::Null];

    pub fn name(self) -> &'static str {
        ["object", "array", "string", "integer", "number", "boolean", "bytes", "null"][self as usize]
    }
}

/// A set of types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<ValueType>", into = "Vec<ValueType>")]
pub struct Types(u8);

impl Types {
    /// Bit `n` stands for the type whose discriminant is `n`.
    pub fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    pub fn contains(self, value_type: ValueType) -> bool {
        self.0 & Self::from(value_type).0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = ValueType> {
        ValueType::ALL.into_iter().filter(move |value_type| self.contains(*value_type))
    }
}

impl std::fmt::Display for Types {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.iter().map(ValueType::name).collect::<Vec<_>>().join(", "))
    }
}

impl From<ValueType> for Types {
    #[inline]
    fn from(value_type: ValueType) -> Self {
        Self(1 << value_type as u8)
    }
}

impl From<Vec<ValueType>> for Types {
    fn from(types: Vec<ValueType>) -> Self {
        Self(types.into_iter().fold(0, |bits, value_type| bits | Self::from(value_type).0))
    }
}

impl From<Types> for Vec<ValueType> {
    fn from(types: Types) -> Self {
        types.iter().collect()
    }
}

impl BitOrAssign for Types {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The look of a string, or the order of magnitude of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Format(StringFormat),
    Magnitude(i8),
}

impl Look {
    /// Empty strings and zeros say nothing about format or scale.
    pub fn of_string(text: &[u8]) -> Option<Self> {
        (!text.is_empty()).then(|| Self::Format(StringFormat::of(text)))
    }

    pub fn of_number(number: f64) -> Option<Self> {
        number.is_normal().then(|| Self::Magnitude(number.abs().log10().floor().clamp(-20.0, 20.0) as i8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StringFormat {
    /// `2027-03-21`
    Date,
    /// `2027-03-21T10:00:00Z`
    DateTime,
    /// `2027-03-21 10:00:00`
    SpacedDateTime,
    /// `03/21/2027` or `21.03.2027`, with or without a time
    LocalDate,
    Uuid,
    Numeric,
    Email,
    Url,
    Text,
}

impl StringFormat {
    pub fn of(text: &[u8]) -> Self {
        // In a template, `9` stands for a digit and `x` for a hexadecimal one.
        let starts_like = |template: &[u8]| {
            let fits = |(byte, wanted): (&u8, &u8)| match wanted {
                b'9' => byte.is_ascii_digit(),
                b'x' => byte.is_ascii_hexdigit(),
                _ => byte == wanted,
            };
            text.len() >= template.len() && text.iter().zip(template).all(fits)
        };
        let local_dates: [&[u8]; 6] =
            [b"99/99/9999", b"9/99/9999", b"99/9/9999", b"9/9/9999", b"99.99.9999", b"99-99-9999"];
        let short = std::str::from_utf8(text).ok().filter(|text| text.len() <= 254).unwrap_or_default();
        let is_email =
            |(user, host): (&str, &str)| !user.is_empty() && host.contains('.') && !short.contains([' ', '/', ':']);
        match () {
            () if starts_like(b"9999-99-99T99:99") => Self::DateTime,
            () if starts_like(b"9999-99-99 99:99") => Self::SpacedDateTime,
            () if text.len() == 10 && starts_like(b"9999-99-99") => Self::Date,
            () if local_dates.into_iter().any(starts_like) => Self::LocalDate,
            () if text.len() == 36 && starts_like(b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx") => Self::Uuid,
            () if short.ends_with(|c: char| c.is_ascii_digit()) && short.parse::<f64>().is_ok() => Self::Numeric,
            () if starts_like(b"http://") || starts_like(b"https://") => Self::Url,
            () if short.split_once('@').is_some_and(is_email) => Self::Email,
            () => Self::Text,
        }
    }
}

/// How a share of a field's values looked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub formats: BTreeMap<StringFormat, u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub magnitudes: BTreeMap<i8, u64>,
}

impl Profile {
    pub fn add(&mut self, look: Look) {
        match look {
            Look::Format(format) => *self.formats.entry(format).or_default() += 1,
            Look::Magnitude(magnitude) => *self.magnitudes.entry(magnitude).or_default() += 1,
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.formats.iter().for_each(|(format, count)| *self.formats.entry(*format).or_default() += count);
        other.magnitudes.iter().for_each(|(power, count)| *self.magnitudes.entry(*power).or_default() += count);
    }
}
