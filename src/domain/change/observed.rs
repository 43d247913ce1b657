//! Example messages or the census as a [`Model`].

use std::collections::BTreeMap;

use super::model::{Dialect, Field, Kind, Model, Rest, Shape, Type};
use crate::domain::path::{Path, Segment};

/// What was seen at one path, in one event type.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub event: Option<String>,
    pub path: Path,
    pub kinds: Vec<Kind>,
    /// Every parent object had the key.
    pub always: bool,
    /// The format that its strings share, in any words that both sides use alike.
    pub format: Option<String>,
    /// The base-10 logarithm of its typical number.
    pub magnitude: Option<f64>,
}

#[derive(Default)]
struct Place {
    seen: Observation,
    fields: Vec<Field>,
    elements: Option<Shape>,
    values: Option<Shape>,
}

impl Model {
    /// Observations come in any order, and parents may be left out.
    /// To compare with the schema of one event type, give only that type's observations.
    pub fn observed(observations: impl IntoIterator<Item = Observation>) -> Self {
        let mut places: BTreeMap<(Option<String>, Path), Place> = BTreeMap::new();
        for seen in observations {
            let place = places.entry((seen.event.clone(), seen.path.clone())).or_default();
            let kinds = [place.seen.kinds.as_slice(), &seen.kinds].concat();
            place.seen = Observation { kinds, ..seen };
        }
        let mut model = Self::new(Dialect::Observed);
        // A parent sorts before its descendants, so each place is complete when it is the last.
        while let Some(((event, path), place)) = places.pop_last() {
            let required = place.seen.always;
            let shape = model.add_place(place, event.as_ref().filter(|_| path.is_root()));
            let Some((above, last)) = path.parent().zip(path.segments().last()) else {
                model.root.extend(shape);
                continue;
            };
            let parent = places.entry((event, above)).or_default();
            parent.seen.kinds.push(if *last == Segment::Element { Kind::Array } else { Kind::Object });
            match last {
                Segment::Element => parent.elements = Some(shape),
                Segment::AnyKey => parent.values = Some(shape),
                Segment::Key(key) => {
                    parent.fields.push(Field { name: key.to_string(), shape, required, ..Field::default() });
                }
            }
        }
        model
    }

    fn add_place(&mut self, mut place: Place, name: Option<&String>) -> Shape {
        let mut kinds = place.seen.kinds;
        if kinds.contains(&Kind::Number) {
            kinds.retain(|kind| *kind != Kind::Integer);
        }
        kinds.sort_unstable();
        kinds.dedup();
        let add = |kind: Kind| {
            let mut found = Type { name: name.cloned(), ..Type::of(kind) };
            match kind.family() {
                Kind::String => found.format = place.seen.format.take(),
                Kind::Number => found.magnitude = place.seen.magnitude,
                Kind::Array => found.rest = place.elements.take().map_or(Rest::Open, Rest::Of),
                Kind::Object => {
                    found.rest = place.values.take().map_or(Rest::Open, Rest::Of);
                    found.fields = std::mem::take(&mut place.fields);
                }
                _ => {}
            }
            self.add(found)
        };
        kinds.into_iter().map(add).collect()
    }
}
