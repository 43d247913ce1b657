//! Stepping through the tree where a schema says what is a field's name and what is a map's key.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use super::{Held, IGNORED, MAX_NODES, NodeId, Role, Tree};
use crate::decode::{Fault, json};
use crate::domain::value::ValueType;

/// Every version of a schema binds its own fields.
const MAX_BOUND: usize = 100 * MAX_NODES;

/// The field names of one record or message type.
pub struct Keys {
    id: u64,
    names: Box<[Box<str>]>,
}

impl Keys {
    pub fn new(names: impl IntoIterator<Item = impl Into<Box<str>>>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), names: names.into_iter().map(Into::into).collect() }
    }
}

/// The nodes of each record type's fields, wherever it has occurred, so that no name is compared twice.
#[derive(Default)]
pub struct Bindings {
    starts: HashMap<(u32, u64), usize>,
    nodes: Vec<NodeId>,
}

impl Tree {
    /// Visits a record. Its field number `index` is at [`Tree::field`] of the result plus `index`.
    #[inline(always)]
    pub fn record(&mut self, node: NodeId, keys: &Keys, held: Held) -> Result<usize, Fault> {
        self.visit(node, ValueType::Object, held);
        let (id, start) = self.details[node.0 as usize].bound;
        if id == keys.id { Ok(start) } else { self.bind(node, keys) }
    }

    #[inline(always)]
    pub fn field(&self, place: usize) -> NodeId {
        self.bindings.nodes[place]
    }

    #[inline(never)]
    fn bind(&mut self, parent: NodeId, keys: &Keys) -> Result<usize, Fault> {
        let fresh = self.bindings.nodes.len();
        let start = self.bindings.starts.get(&(parent.0, keys.id)).copied().unwrap_or(fresh);
        if start == fresh {
            if fresh > MAX_BOUND {
                return Err(Fault::TooManyPaths);
            }
            for name in &keys.names {
                let child = self.own_node(parent, name, true)?.unwrap_or(IGNORED);
                self.bindings.nodes.push(child);
            }
            self.bindings.starts.insert((parent.0, keys.id), start);
        }
        self.details[parent.0 as usize].bound = (keys.id, start);
        Ok(start)
    }

    /// Visits a map. Returns the node for all of its values, unless a probe or a label names one of its keys.
    #[inline]
    pub fn map(&mut self, node: NodeId, held: Held) -> Result<Option<NodeId>, Fault> {
        self.visit(node, ValueType::Object, held);
        let detail = &self.details[node.0 as usize];
        match detail.role {
            Role::Event(_) => self.slots.make_map(self.node(node).slot),
            Role::Ignored => return Ok(Some(IGNORED)),
            Role::Wrapper(_) | Role::Origin => return Ok(None),
        }
        if detail.patterns.is_empty() { self.any_key(node).map(Some) } else { Ok(None) }
    }

    pub fn entry(&mut self, map: NodeId, key: &[u8]) -> Result<NodeId, Fault> {
        self.key(map, &String::from_utf8_lossy(key))
    }

    /// Visits a string or a run of bytes.
    #[inline(always)]
    pub fn visit_text(&mut self, node: NodeId, value_type: ValueType, held: Held, text: &[u8]) -> Result<(), Fault> {
        if self.offer(node, value_type, held) && (value_type == ValueType::String || self.holds_event(node)) {
            json::string(self, node, text)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn visit_number(&mut self, node: NodeId, value_type: ValueType, held: Held, number: impl std::fmt::Debug) {
        if self.offer(node, value_type, held) {
            self.spell(node, number);
        }
    }

    #[inline(never)]
    fn spell(&mut self, node: NodeId, number: impl std::fmt::Debug) {
        let mut digits = std::io::Cursor::new([0; 32]);
        if write!(digits, "{number:?}").is_ok() {
            self.number(node, &digits.get_ref()[..digits.position() as usize]);
        }
    }
}
