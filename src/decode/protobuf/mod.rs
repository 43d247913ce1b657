//! The Protobuf walker. A message's fields are all visited, whether or not they are on the wire.

mod plan;

pub use self::plan::Plan;
use self::plan::{DELIMITED, FIXED_32, FIXED_64, Field, GROUP_END, GROUP_START, Kind, Shape, VARINT};
use super::cursor::{Cursor, Effort, unzigzag};
use super::tree::{Held, NodeId, Tree};
use super::{Fault, MAX_DEPTH, json};
use crate::domain::value::ValueType;

/// Read as any type, these give its zero.
const ZEROS: &[u8] = &[0; 8];

pub fn walk(plan: &Plan, bytes: &[u8], tree: &mut Tree, top: NodeId) -> Result<(), Fault> {
    Walk { plan, tree, effort: Effort::for_bytes(bytes.len()), depth: 0 }.message(0, bytes, top)
}

struct Walk<'a> {
    plan: &'a Plan,
    tree: &'a mut Tree,
    effort: Effort,
    depth: usize,
}

impl Walk<'_> {
    fn message(&mut self, message: u32, bytes: &[u8], node: NodeId) -> Result<(), Fault> {
        if self.depth >= MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        self.depth += 1;
        let message = &self.plan.messages[message as usize];
        self.effort.spend(message.fields.len())?;
        let start = self.tree.record(node, &message.keys, Held::Value)?;
        // The fields met, as bits. Only a message with more than 64 needs memory for them.
        let (mut first, mut further) = (0_u64, vec![0_u64; message.fields.len().saturating_sub(1) / 64]);
        let mut input = Cursor(bytes);
        while !input.0.is_empty() {
            let (number, wire_type) = tag(&mut input)?;
            if let Some(place) = message.place_of(number) {
                match place {
                    ..64 => first |= 1 << place,
                    _ => further[place / 64 - 1] |= 1 << (place % 64),
                }
                self.field(&message.fields[place], wire_type, &mut input, self.tree.field(start + place))?;
            } else {
                skip(&mut input, number, wire_type, self.depth)?;
                self.tree.has_unknown_fields |= !message.extensions.iter().any(|range| range.contains(&number));
            }
        }
        if first != message.first_fields {
            self.absent_among(&message.fields, first, start)?;
        }
        for (word, seen) in (1..).zip(further) {
            self.absent_among(&message.fields[64 * word..], seen, start + 64 * word)?;
        }
        self.depth -= 1;
        Ok(())
    }

    #[inline(always)]
    fn field(&mut self, field: &Field, wire_type: u8, input: &mut Cursor, node: NodeId) -> Result<(), Fault> {
        if Some(wire_type) == field.single {
            return self.value(field, input, node, field.zero);
        }
        match field.shape {
            Shape::List => self.list(field, wire_type, input, node),
            Shape::Map { key } if wire_type == DELIMITED => self.entry(field, key, input.delimited()?, node),
            _ => Err(Fault::Mismatch),
        }
    }

    /// Visits those of the first 64 `fields` whose bit is not in `seen`.
    fn absent_among(&mut self, fields: &[Field], mut seen: u64, start: usize) -> Result<(), Fault> {
        while seen != u64::MAX
            && let Some(field) = fields.get(seen.trailing_ones() as usize)
        {
            self.absent(field, self.tree.field(start + seen.trailing_ones() as usize))?;
            seen |= seen + 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn absent(&mut self, field: &Field, node: NodeId) -> Result<(), Fault> {
        match (field.shape, field.kind) {
            // An enum's zero has a name, which may be the event's type.
            (Shape::Implicit, Kind::Enum(symbols)) => self.symbol(symbols, 0, node, Held::Default)?,
            (Shape::Implicit | Shape::Explicit { has_default: true }, kind) => {
                self.tree.visit(node, kind.value_type(), Held::Default);
            }
            (Shape::Explicit { .. }, _) => self.tree.visit(node, ValueType::Null, Held::Null),
            (Shape::List, _) => self.tree.visit(node, ValueType::Array, Held::Default),
            (Shape::Map { .. }, _) => self.tree.visit(node, ValueType::Object, Held::Default),
        }
        Ok(())
    }

    /// `zero` is what the field holds if its value is its type's zero.
    #[inline(always)]
    fn value(&mut self, field: &Field, input: &mut Cursor, node: NodeId, zero: Held) -> Result<(), Fault> {
        let held = |is_zero: bool| if is_zero { zero } else { Held::Value };
        match field.kind {
            Kind::String | Kind::Bytes => {
                let text = input.delimited()?;
                let value_type = if matches!(field.kind, Kind::String) { ValueType::String } else { ValueType::Bytes };
                self.tree.visit_text(node, value_type, held(text.is_empty()), text)?;
            }
            Kind::Message(message) => self.message(message, input.delimited()?, node)?,
            Kind::Group(message) => self.message(message, group(input, field.number, self.depth)?, node)?,
            Kind::Enum(symbols) => {
                let number = input.varint()? as i32;
                self.symbol(symbols, number, node, held(number == 0))?;
            }
            Kind::Boolean => self.tree.visit(node, ValueType::Boolean, held(input.varint()? == 0)),
            Kind::Float => {
                let bits = u32::from_le_bytes(input.array()?);
                self.tree.visit_number(node, ValueType::Number, held(bits == 0), f32::from_bits(bits));
            }
            Kind::Double => {
                let bits = u64::from_le_bytes(input.array()?);
                self.tree.visit_number(node, ValueType::Number, held(bits == 0), f64::from_bits(bits));
            }
            // The commonest number is spared a second match.
            Kind::Signed => {
                let number = input.varint()?.cast_signed();
                self.tree.visit_number(node, ValueType::Integer, held(number == 0), number);
            }
            kind => {
                let number = integer(kind, input)?;
                self.tree.visit_number(node, ValueType::Integer, held(number == 0), number);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn symbol(&mut self, symbols: u32, number: i32, node: NodeId, held: Held) -> Result<(), Fault> {
        if !self.tree.offer(node, ValueType::String, held) {
            return Ok(());
        }
        let symbols = &self.plan.enums[symbols as usize];
        let found = symbols.get(symbols.partition_point(|(own, _)| *own < number)).filter(|(own, _)| *own == number);
        json::string(self.tree, node, found.map_or(&[], |(_, name)| name.as_bytes()))
    }

    /// Numbers may come packed or one by one, whatever the schema says.
    fn list(&mut self, field: &Field, wire_type: u8, input: &mut Cursor, node: NodeId) -> Result<(), Fault> {
        let element = self.tree.element(node)?;
        if wire_type == field.kind.wire_type() {
            self.tree.visit(node, ValueType::Array, Held::Value);
            return self.value(field, input, element, Held::Value);
        }
        if wire_type != DELIMITED || matches!(field.kind, Kind::Group(_)) {
            return Err(Fault::Mismatch);
        }
        let mut packed = Cursor(input.delimited()?);
        self.tree.visit(node, ValueType::Array, if packed.0.is_empty() { Held::Default } else { Held::Value });
        while !packed.0.is_empty() {
            self.value(field, &mut packed, element, Held::Value)?;
        }
        Ok(())
    }

    /// An entry's key and value come in either order, and either may be left out.
    fn entry(&mut self, field: &Field, key_kind: Kind, bytes: &[u8], node: NodeId) -> Result<(), Fault> {
        let (mut input, mut key, mut value) = (Cursor(bytes), Cursor(ZEROS), Cursor(ZEROS));
        while !input.0.is_empty() {
            let (number, wire_type) = tag(&mut input)?;
            match number {
                1 if wire_type == key_kind.wire_type() => key = input,
                2 if wire_type == field.kind.wire_type() => value = input,
                _ => return Err(Fault::Mismatch),
            }
            skip(&mut input, number, wire_type, self.depth)?;
        }
        let entry = match (self.tree.map(node, Held::Value)?, key_kind) {
            (Some(shared), _) => shared,
            (None, Kind::String) => self.tree.entry(node, key.delimited()?)?,
            (None, Kind::Boolean) => self.tree.entry(node, (key.varint()? != 0).to_string().as_bytes())?,
            (None, kind) => self.tree.entry(node, integer(kind, &mut key)?.to_string().as_bytes())?,
        };
        self.value(field, &mut value, entry, Held::Value)
    }
}

#[inline(always)]
fn integer(kind: Kind, input: &mut Cursor) -> Result<i128, Fault> {
    Ok(match kind {
        Kind::Fixed32 { signed: true } => i32::from_le_bytes(input.array()?).into(),
        Kind::Fixed32 { signed: false } => u32::from_le_bytes(input.array()?).into(),
        Kind::Fixed64 { signed: true } => i64::from_le_bytes(input.array()?).into(),
        Kind::Fixed64 { signed: false } => u64::from_le_bytes(input.array()?).into(),
        Kind::Zigzag => unzigzag(input.varint()?).into(),
        Kind::Unsigned => input.varint()?.into(),
        _ => input.varint()?.cast_signed().into(),
    })
}

#[inline(always)]
fn tag(input: &mut Cursor) -> Result<(u32, u8), Fault> {
    match u32::try_from(input.varint()?) {
        Ok(tag @ 8..) => Ok((tag >> 3, tag as u8 & 7)),
        _ => Err(Fault::Mismatch),
    }
}

#[inline(always)]
fn skip(input: &mut Cursor, number: u32, wire_type: u8, depth: usize) -> Result<(), Fault> {
    match wire_type {
        VARINT => input.varint().map(drop),
        FIXED_64 => input.take(8).map(drop),
        FIXED_32 => input.take(4).map(drop),
        DELIMITED => input.delimited().map(drop),
        GROUP_START => group(input, number, depth).map(drop),
        _ => Err(Fault::Mismatch),
    }
}

/// The fields of the group that has just started.
#[inline(never)]
fn group<'a>(input: &mut Cursor<'a>, number: u32, depth: usize) -> Result<&'a [u8], Fault> {
    if depth >= MAX_DEPTH {
        return Err(Fault::TooDeep);
    }
    let start = input.0;
    loop {
        let fields = input.since(start);
        match tag(input)? {
            (own, GROUP_END) if own == number => return Ok(fields),
            (inner, wire_type) => skip(input, inner, wire_type, depth + 1)?,
        }
    }
}
