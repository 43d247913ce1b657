//! Stepping through the tree where messages spell out their keys.
//!
//! A producer writes the same keys in the same order and the same way. Bytes that the parser has once taken for a key
//! mean that key again, so comparing them stands in for both parsing and looking up.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use super::{IGNORED, NodeId, Tree};
use crate::decode::Fault;
use crate::decode::short::is_same;

/// White space can make a spelling any length.
const LONGEST_SPELLING: usize = 256;
const BOILERPLATE_BYTES: RangeInclusive<usize> = 128..=1 << 20;

const REMEMBERED_KEYS: usize = 4096;

pub struct Memory {
    /// Objects and their keys. Where two fall in one place, the later stays.
    keys: Box<[(NodeId, NodeId); REMEMBERED_KEYS]>,
    /// The last long object or array that lay outside the event.
    boilerplate: Vec<u8>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { keys: Box::new([(IGNORED, IGNORED); REMEMBERED_KEYS]), boilerplate: Vec::new() }
    }
}

impl Memory {
    #[inline(always)]
    fn place(object: NodeId, spelling: &[u8]) -> usize {
        foldhash::fast::FixedState::with_seed(object.0.into()).hash_one(spelling) as usize % REMEMBERED_KEYS
    }
}

impl Tree {
    #[inline(always)]
    pub fn first_key(&self, object: NodeId) -> NodeId {
        self.node(object).first
    }

    #[inline(always)]
    pub fn next_key(&self, key: NodeId) -> NodeId {
        self.node(key).next
    }

    /// What follows in `input`, if it starts with `key` as that was last spelled.
    #[inline(always)]
    pub fn after_key<'a>(&self, key: NodeId, input: &'a [u8]) -> Option<&'a [u8]> {
        let spelling = &self.node(key).spelling;
        let (start, rest) = input.split_at_checked(spelling.len())?;
        (is_same(start, spelling) && !spelling.is_empty()).then_some(rest)
    }

    /// The key of `object` that was last written as `spelling`, if that is still remembered.
    #[inline(always)]
    pub fn recall(&self, object: NodeId, spelling: &[u8]) -> Option<NodeId> {
        let (parent, key) = self.memory.keys[Memory::place(object, spelling)];
        (parent == object && is_same(&self.node(key).spelling, spelling)).then_some(key)
    }

    /// The node for `key` in `object`, where it was written as `spelling`.
    pub fn learn(&mut self, object: NodeId, key: &str, spelling: &[u8]) -> Result<NodeId, Fault> {
        let Some(child) = self.own_node(object, key, false)? else { return self.any_key(object) };
        if spelling.len() <= LONGEST_SPELLING {
            self.memory.keys[Memory::place(object, spelling)] = (object, child);
            if !is_same(&self.node(child).spelling, spelling) {
                self.nodes[child.0 as usize].spelling = spelling.into();
            }
        }
        Ok(child)
    }

    /// Notes that `key` came after `previous`, or first.
    #[inline(always)]
    pub fn expect(&mut self, object: NodeId, previous: Option<NodeId>, key: NodeId) {
        match previous {
            // It is shared among objects, so no key of theirs may follow from it.
            Some(IGNORED) => {}
            Some(previous) => self.nodes[previous.0 as usize].next = key,
            None => self.nodes[object.0 as usize].first = key,
        }
    }

    /// Kafka Connect repeats the whole schema in every message, where it is often most of the bytes.
    pub fn after_boilerplate<'a>(&self, input: &'a [u8]) -> Option<&'a [u8]> {
        input.strip_prefix(Some(&self.memory.boilerplate[..]).filter(|known| !known.is_empty())?)
    }

    pub fn note_boilerplate(&mut self, container: &[u8]) {
        if BOILERPLATE_BYTES.contains(&container.len()) {
            container.clone_into(&mut self.memory.boilerplate);
        }
    }
}
