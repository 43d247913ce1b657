//! The Avro walker.

mod canonical;
mod plan;

pub use self::canonical::fingerprint;
pub use self::plan::{Op, Plan};
use super::cursor::{Cursor, Effort};
use super::tree::{Held, NodeId, Tree};
use super::{Fault, MAX_DEPTH};
use crate::domain::value::ValueType;

pub fn walk(plan: &Plan, root: Op, bytes: &[u8], tree: &mut Tree, top: NodeId) -> Result<(), Fault> {
    let mut walk = Walk { plan, tree, input: Cursor(bytes), effort: Effort::for_bytes(bytes.len()) };
    walk.value(root, top, Held::Value, 0)?;
    // Avro has no tags, so bytes left over are the only sign of many a wrong schema.
    if walk.input.0.is_empty() { Ok(()) } else { Err(Fault::Mismatch) }
}

struct Walk<'a> {
    plan: &'a Plan,
    tree: &'a mut Tree,
    input: Cursor<'a>,
    effort: Effort,
}

impl<'a> Walk<'a> {
    #[inline(always)]
    fn value(&mut self, mut op: Op, node: NodeId, held: Held, depth: usize) -> Result<(), Fault> {
        if let Op::Union(union) = op {
            op = *self.plan.unions[union as usize].get(self.input.index()?).ok_or(Fault::Mismatch)?;
        }
        match op {
            Op::Null => self.tree.visit(node, ValueType::Null, Held::Null),
            Op::Boolean => match self.input.array()? {
                [0 | 1] => self.tree.visit(node, ValueType::Boolean, held),
                _ => return Err(Fault::Mismatch),
            },
            Op::Integer => self.tree.visit_number(node, ValueType::Integer, held, self.input.zigzag()?),
            Op::Float => self.tree.visit_number(node, ValueType::Number, held, f32::from_le_bytes(self.input.array()?)),
            Op::Double => {
                self.tree.visit_number(node, ValueType::Number, held, f64::from_le_bytes(self.input.array()?));
            }
            Op::String => {
                let text = self.bytes()?;
                self.tree.visit_text(node, ValueType::String, held, text)?;
            }
            Op::Bytes => {
                let bytes = self.bytes()?;
                self.tree.visit_text(node, ValueType::Bytes, held, bytes)?;
            }
            Op::Fixed(size) => {
                self.input.take(size as usize)?;
                self.tree.visit(node, ValueType::Bytes, held);
            }
            Op::Enum(symbols) => {
                let symbol = self.plan.enums[symbols as usize].get(self.input.index()?).ok_or(Fault::Mismatch)?;
                self.tree.visit_text(node, ValueType::String, held, symbol.as_bytes())?;
            }
            _ if depth >= MAX_DEPTH => return Err(Fault::TooDeep),
            Op::Record(record) => self.record(record, node, held, depth + 1)?,
            Op::Array(items) => self.array(self.plan.items[items as usize], node, held, depth + 1)?,
            Op::Map(values) => self.map(self.plan.items[values as usize], node, held, depth + 1)?,
            Op::Union(_) => return Err(Fault::BadSchema),
        }
        Ok(())
    }

    #[inline(always)]
    fn bytes(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.input.index()?;
        self.input.take(length)
    }

    /// All that lies in a default is a default too.
    fn record(&mut self, record: u32, node: NodeId, held: Held, depth: usize) -> Result<(), Fault> {
        let record = &self.plan.records[record as usize];
        self.effort.spend(record.fields.len())?;
        let start = self.tree.record(node, &record.keys, held)?;
        for (place, field) in (start..).zip(&record.fields) {
            // No value's encoding starts with another's, so this is a test of equality.
            let is_default = field.default.as_ref().is_some_and(|default| {
                default.len() <= self.input.0.len() && default.iter().zip(self.input.0).all(|(a, b)| a == b)
            });
            self.value(field.op, self.tree.field(place), if is_default { Held::Default } else { held }, depth)?;
        }
        Ok(())
    }

    fn array(&mut self, items: Op, node: NodeId, held: Held, depth: usize) -> Result<(), Fault> {
        self.tree.visit(node, ValueType::Array, held);
        while let count @ 1.. = self.block()? {
            let element = self.tree.element(node)?;
            for _ in 0..count {
                let before = self.input.0.len();
                self.value(items, element, held, depth)?;
                // Items that take no bytes are all alike, however many the block claims.
                if self.input.0.len() == before {
                    break;
                }
            }
        }
        Ok(())
    }

    fn map(&mut self, values: Op, node: NodeId, held: Held, depth: usize) -> Result<(), Fault> {
        let shared = self.tree.map(node, held)?;
        while let count @ 1.. = self.block()? {
            for _ in 0..count {
                let key = self.bytes()?;
                let entry = shared.map_or_else(|| self.tree.entry(node, key), Ok)?;
                self.value(values, entry, held, depth)?;
            }
        }
        Ok(())
    }

    /// The number of items in the next block. A negative count is followed by the block's size.
    #[inline(always)]
    fn block(&mut self) -> Result<u64, Fault> {
        let count = self.input.zigzag()?;
        if count < 0 {
            self.input.index()?;
        }
        Ok(count.unsigned_abs())
    }
}
