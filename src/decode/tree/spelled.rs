//! Stepping through the tree where messages spell out their keys.
//!
//! A producer writes the same keys in the same order and the same way. Bytes that the parser has once taken for a key
//! mean that key again, so comparing them stands in for both parsing and looking up.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hasher};
use std::ops::RangeInclusive;

use super::{IGNORED, NodeId, Tree};
use crate::decode::short::is_same;

/// White space can make a spelling any length.
const LONGEST_SPELLING: usize = 256;
const BOILERPLATE_BYTES: RangeInclusive<usize> = 128..=256 << 10;
const REMEMBERED_BOILERPLATE: usize = 8;
const REMEMBERED_KEYS: usize = 4096;

pub struct Memory {
    /// Objects and their keys. Where two fall in one place, the later stays.
    keys: Box<[(NodeId, NodeId); REMEMBERED_KEYS]>,
    /// The last few long objects or arrays that lay outside the event.
    boilerplate: VecDeque<Box<[u8]>>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { keys: Box::new([(IGNORED, IGNORED); REMEMBERED_KEYS]), boilerplate: VecDeque::new() }
    }
}

impl Memory {
    #[inline(always)]
    fn place(object: NodeId, spelling: &[u8]) -> usize {
        let mut hasher = foldhash::fast::FixedState::with_seed(object.0.into()).build_hasher();
        hasher.write(spelling);
        hasher.finish() as usize % REMEMBERED_KEYS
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

    /// The key of `object` that `input` starts with, if its spelling is remembered, and what follows.
    #[inline(always)]
    pub fn recall<'a>(&self, object: NodeId, input: &'a [u8]) -> Option<(NodeId, &'a [u8])> {
        let colon = memchr::memchr(b':', &input[..input.len().min(LONGEST_SPELLING)])?;
        let (spelling, rest) = input.split_at(colon + 1);
        let (parent, key) = self.memory.keys[Memory::place(object, spelling)];
        (parent == object && is_same(&self.node(key).spelling, spelling)).then_some((key, rest))
    }

    /// Notes that the parser took `spelling` for `key` of `object`.
    pub fn learn(&mut self, object: NodeId, key: NodeId, spelling: &[u8]) {
        // A key that is data comes only once, and its node stands for them all.
        if spelling.len() <= LONGEST_SPELLING && key != self.details[object.0 as usize].any_key {
            self.memory.keys[Memory::place(object, spelling)] = (object, key);
            if !is_same(&self.node(key).spelling, spelling) {
                self.nodes[key.0 as usize].spelling = spelling.into();
            }
        }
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
        self.memory.boilerplate.iter().find_map(|known| input.strip_prefix(&**known))
    }

    pub fn note_boilerplate(&mut self, container: &[u8]) {
        if BOILERPLATE_BYTES.contains(&container.len()) {
            self.memory.boilerplate.push_front(container.into());
            self.memory.boilerplate.truncate(REMEMBERED_BOILERPLATE);
        }
    }
}
