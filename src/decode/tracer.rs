//! Noting where in a stretch each field was, was not, and how it looked, so that a change can be placed.

use super::slots::{Slot, Slots, UNCOUNTED};
use super::tree::{Touch, parts_of};
use crate::domain::drift::{FieldTrace, Stint, VariantTrace};
use crate::domain::value::{Look, Types, ValueType};

/// For one event type and version.
#[derive(Default)]
pub struct Tracer {
    /// By slot: its place in `fields`, where the first stands for the message itself.
    places: Vec<u32>,
    fields: Vec<Field>,
    shapes: u64,
}

#[derive(Default)]
struct Field {
    slot: Slot,
    trace: FieldTrace,
    children: Vec<usize>,
    /// The number of the last shape that had it.
    met: u64,
}

fn entry<K: PartialEq>(stints: &mut Vec<(K, Stint)>, key: K) -> &mut Stint {
    let place = stints.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
        stints.push((key, Stint::default()));
        stints.len() - 1
    });
    &mut stints[place].1
}

impl Tracer {
    /// Adds messages that all have one shape. Shapes may come in any order.
    pub fn add(&mut self, shape: &[Touch], stint: &Stint, slots: &Slots) {
        self.shapes += 1;
        let mut objects = vec![self.place(UNCOUNTED, slots)];
        for (slot, type_bit, is_first) in shape.iter().copied().map(parts_of).filter(|(slot, ..)| *slot != UNCOUNTED) {
            let place = self.place(slot, slots);
            let field = &mut self.fields[place];
            field.met = self.shapes;
            if is_first {
                field.trace.present.add(stint);
            }
            match Types::from_bits(type_bit).iter().next() {
                Some(ValueType::Object) => objects.push(place),
                Some(value_type) => entry(&mut field.trace.types, value_type).add(stint),
                None => {}
            }
        }
        // Only now, since a field that is new in this shape was absent from just the earlier ones.
        for object in objects {
            entry(&mut self.fields[object].trace.types, ValueType::Object).add(stint);
            let children = std::mem::take(&mut self.fields[object].children);
            for child in &children {
                let child = &mut self.fields[*child];
                if child.met != self.shapes {
                    child.trace.absent.add(stint);
                }
            }
            self.fields[object].children = children;
        }
    }

    /// Adds how one message's values look.
    pub fn look(&mut self, looks: &[(Slot, Look)], message: &Stint, slots: &Slots) {
        for (slot, look) in looks {
            let place = self.place(*slot, slots);
            let stint = entry(&mut self.fields[place].trace.looks, *look);
            if stint.last != message.last {
                stint.add(message);
            }
        }
    }

    fn place(&mut self, slot: Slot, slots: &Slots) -> usize {
        if self.fields.is_empty() {
            self.fields.push(Field::default());
        }
        if self.places.len() <= slot as usize {
            self.places.resize(slot as usize + 1, 0);
        }
        if slot != UNCOUNTED && self.places[slot as usize] == 0 {
            let (parent, place) = (self.place(slots.parent(slot), slots), self.fields.len());
            let absent = self.fields[parent].trace.of_type(ValueType::Object);
            self.fields[parent].children.push(place);
            self.fields.push(Field { slot, trace: FieldTrace { absent, ..FieldTrace::default() }, ..Field::default() });
            self.places[slot as usize] = place as u32;
        }
        self.places[slot as usize] as usize
    }

    pub fn finish(self, slots: &Slots) -> VariantTrace {
        let mut fields = self.fields.into_iter();
        let all = fields.next().map(|message| message.trace.of_type(ValueType::Object)).unwrap_or_default();
        VariantTrace { all, fields: fields.map(|field| (slots.path(field.slot), field.trace)).collect() }
    }
}
