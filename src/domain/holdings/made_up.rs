//! Messages built from paths, types, formats and magnitudes. No real value is known, so none can appear.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::Layout;
use crate::domain::census::{Census, FieldCensus};
use crate::domain::envelope::Envelope;
use crate::domain::label::{Source, Variant};
use crate::domain::path::{Path, Segment};
use crate::domain::value::{Look, StringFormat, ValueType};

const MAP_KEY: &str = "10001";
const MOMENT: &str = "2024-01-15T10:30:00Z";
const MOMENT_SECONDS: i64 = 1_705_314_600;

/// One way in which a field has been written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub of: ValueType,
    pub look: Option<Look>,
}

/// A field's forms, the usual one first and null last.
pub fn forms(field: &FieldCensus) -> Vec<Form> {
    let mut formats: Vec<_> = field.profile.formats.iter().collect();
    formats.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let magnitude = field.profile.magnitudes.iter().max_by_key(|(_, count)| **count).map(|(power, _)| *power);
    let of_type = |of: ValueType| match of {
        ValueType::String if !formats.is_empty() => {
            formats.iter().map(|(format, _)| Form { of, look: Some(Look::Format(**format)) }).collect()
        }
        ValueType::Integer | ValueType::Number => vec![Form { of, look: magnitude.map(Look::Magnitude) }],
        _ => vec![Form { of, look: None }],
    };
    field.types.iter().flat_map(of_type).collect()
}

impl Form {
    /// An empty container, or a scalar.
    fn value(self, key: &str) -> Value {
        let power = if let Some(Look::Magnitude(power)) = self.look { i32::from(power) } else { 0 };
        match (self.of, self.look) {
            (ValueType::Object, _) => json!({}),
            (ValueType::Array, _) => json!([]),
            (ValueType::Null, _) => Value::Null,
            (ValueType::Boolean, _) => json!(true),
            (ValueType::Bytes, _) => json!("ZXhhbXBsZQ=="),
            // Cut to length, so that seconds, milliseconds and microseconds since 1970 are all a likely moment.
            (ValueType::Integer, _) => {
                json!(MOMENT_SECONDS * 1_000_000_000 / 10_i64.pow((18 - power.clamp(0, 18)) as u32))
            }
            (ValueType::Number, _) if power > 0 => json!(1.7 * 10_f64.powi(power) + 0.25),
            (ValueType::Number, _) => json!(1.25 / 10_f64.powi(-power)),
            (ValueType::String, Some(Look::Format(format))) if format != StringFormat::Text => json!(example(format)),
            (ValueType::String, _) => json!(format!("example-{key}")),
        }
    }
}

fn example(format: StringFormat) -> &'static str {
    match format {
        StringFormat::Date => "2024-01-15",
        StringFormat::DateTime => MOMENT,
        StringFormat::SpacedDateTime => "2024-01-15 10:30:00",
        StringFormat::LocalDate => "01/02/2024",
        StringFormat::Uuid => "00000000-0000-4000-8000-000000000001",
        StringFormat::Numeric => "1234",
        StringFormat::Email => "someone@example.com",
        StringFormat::Url => "https://example.com/",
        StringFormat::Text => "example",
    }
}

pub struct Builder<'a> {
    variant: &'a Variant,
    census: &'a Census,
    children: BTreeMap<Path, Vec<&'a Path>>,
    pub forms: BTreeMap<&'a Path, Vec<Form>>,
    /// The fields that hold the event type and the version.
    labels: BTreeMap<&'a Path, Value>,
}

impl<'a> Builder<'a> {
    pub fn new(layout: &Layout<'a>, census: &'a Census) -> Self {
        let (variant, fields) = (layout.variant, &layout.census.fields);
        let mut children: BTreeMap<Path, Vec<&Path>> = BTreeMap::new();
        layout
            .presence
            .keys()
            .for_each(|path| children.entry(path.parent().unwrap_or_default()).or_default().push(path));
        let forms = layout.presence.keys().map(|path| (*path, forms(&fields[*path]))).collect();
        let label = |(source, text): (&'a Source, &str)| {
            let Source::Field(path) = source else { return None };
            Some((path, spell(text, fields.get(path)?)))
        };
        Self { variant, census, children, forms, labels: labelled(variant, census).filter_map(label).collect() }
    }

    pub fn is_label(&self, path: &Path) -> bool {
        self.labels.contains_key(path)
    }

    /// The message without `absent`, in its envelope. `chosen` overrides fields' usual forms.
    pub fn message(&self, absent: &BTreeSet<&Path>, chosen: &BTreeMap<&Path, Form>) -> Value {
        let root = Path::root();
        let mut top = self.children.get(&root).into_iter().flatten();
        let is_array = top.all(|path| path.segments() == [Segment::Element]) && self.children.contains_key(&root);
        let event = self.fill(if is_array { json!([]) } else { json!({}) }, &root, absent, chosen);
        let wraps = |envelope: &Envelope| self.census.envelopes.contains(envelope) && !self.is_in_headers(*envelope);
        let inside_out = [Envelope::Debezium, Envelope::CloudEvents, Envelope::Connect].into_iter().filter(wraps);
        let name = self.variant.event.as_deref().filter(|_| self.census.event_sources.contains(&Source::Envelope));
        inside_out.fold(event, |inner, envelope| wrap(envelope, inner, name.unwrap_or("example")))
    }

    fn fill(&self, mut value: Value, at: &Path, absent: &BTreeSet<&Path>, chosen: &BTreeMap<&Path, Form>) -> Value {
        for path in self.children.get(at).into_iter().flatten().filter(|path| !absent.contains(*path)) {
            let Some(form) = chosen.get(path).or(self.forms[path].first()) else { continue };
            let inner = |key: &str| match self.labels.get(path) {
                Some(label) => label.clone(),
                None => self.fill(form.value(key), path, absent, chosen),
            };
            match (&mut value, path.segments().last()) {
                (Value::Array(elements), Some(Segment::Element)) => elements.push(inner("item")),
                (Value::Object(entries), Some(Segment::Key(key))) => drop(entries.insert(key.to_string(), inner(key))),
                (Value::Object(entries), Some(Segment::AnyKey)) => drop(entries.insert(MAP_KEY.into(), inner("value"))),
                _ => {}
            }
        }
        value
    }

    pub fn headers(&self) -> BTreeMap<String, String> {
        let header = |(source, text): (&Source, &str)| match source {
            Source::Header(name) => Some((name.clone(), text.to_owned())),
            _ => None,
        };
        let mut headers: BTreeMap<_, _> = labelled(self.variant, self.census).filter_map(header).collect();
        if self.is_in_headers(Envelope::CloudEvents) {
            headers.extend(cloud_event_attributes().map(|(name, value)| (format!("ce_{name}"), value.to_owned())));
        }
        headers
    }

    /// CloudEvents' binary mode.
    fn is_in_headers(&self, envelope: Envelope) -> bool {
        let sources = &self.census.event_sources;
        envelope == Envelope::CloudEvents
            && sources.contains(&Source::Header("ce_type".into()))
            && !sources.contains(&Source::Envelope)
    }
}

/// Each source that the topic uses, with what it would say of `variant`.
fn labelled<'a>(variant: &'a Variant, census: &'a Census) -> impl Iterator<Item = (&'a Source, &'a str)> {
    let events = census.event_sources.iter().filter_map(|source| Some((source, variant.event.as_deref()?)));
    events.chain(census.version_sources.iter().filter_map(|source| Some((source, variant.version.as_ref()?.as_str()))))
}

/// The census keeps `1`, `"1"` and `"v1"` as one version; the field's type and format tell which it was.
fn spell(label: &str, field: &FieldCensus) -> Value {
    let number = label.parse::<serde_json::Number>().ok().filter(|_| !field.types.contains(ValueType::String));
    let lost_its_v = label.parse::<u64>().is_ok() && field.profile.formats.keys().eq([&StringFormat::Text]);
    number.map_or_else(|| json!(format!("{}{label}", if lost_its_v { "v" } else { "" })), Value::Number)
}

fn cloud_event_attributes() -> impl Iterator<Item = (&'static str, &'static str)> {
    [("specversion", "1.0"), ("id", example(StringFormat::Uuid)), ("source", "/example"), ("time", MOMENT)].into_iter()
}

fn wrap(envelope: Envelope, inner: Value, name: &str) -> Value {
    match envelope {
        Envelope::Connect => json!({"schema": null, "payload": inner}),
        Envelope::Debezium => {
            json!({"before": null, "after": inner, "source": {"table": name}, "op": "c", "ts_ms": MOMENT_SECONDS * 1000})
        }
        Envelope::CloudEvents => {
            let attributes = cloud_event_attributes().map(|(key, value)| (key.to_owned(), json!(value)));
            attributes.chain([("type".into(), json!(name)), ("data".into(), inner)]).collect::<Map<_, _>>().into()
        }
    }
}
