//! A trie of the places that messages have had. Every format's walker steps through it and reports what it meets.

mod declared;
mod growth;
mod spelled;

use foldhash::HashMap;

use self::declared::Bindings;
pub use self::declared::Keys;
use self::spelled::Memory;
use super::Fault;
use super::labels::Labels;
use super::layers;
use super::probes::{Bank, Parts};
use super::slots::{Slot, Slots};
use crate::domain::envelope::Envelope;
use crate::domain::label::Source;
use crate::domain::maps::MAX_PATHS;
use crate::domain::path::{Path, Segment};
use crate::domain::record::Header;
use crate::domain::value::{Look, ValueType};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeId(u32);

/// Stands for all of an envelope that is not the event, and for a link that is not there yet.
const IGNORED: NodeId = NodeId(0);
const MAX_NODES: usize = 2 * MAX_PATHS;

/// What a field holds. Only Avro and Protobuf have defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Null,
    Default,
    Value,
}

/// What the hot path needs of a place.
#[derive(Default)]
struct Node {
    /// How JSON last wrote its key, from after the brace or comma to the colon.
    spelling: Box<[u8]>,
    /// The keys that came first, and after this one, last time.
    first: NodeId,
    next: NodeId,
    element: NodeId,
    slot: Slot,
    signal: u32,
    /// The walk, and the type, for which a further visit would add nothing to the census.
    nothing_new: u64,
    /// By bank, as far as the last that has a probe here.
    parts: Box<[Parts]>,
    is_probed: bool,
    is_top: bool,
    wants_value: bool,
    shows_content: bool,
}

#[derive(Default)]
struct Detail {
    role: Role,
    children: HashMap<Box<[u8]>, NodeId>,
    any_key: NodeId,
    /// Indexes of the patterns that match down to here and go on.
    patterns: Vec<usize>,
    /// The sources of labels that are found here.
    labels: Vec<usize>,
    /// It is where an envelope keeps what it wraps.
    is_wrapped: bool,
    /// The last record type met here, and where its fields start among the bindings.
    bound: (u64, usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Ignored,
    /// The top of the envelope at this depth of `layers`.
    Wrapper(usize),
    /// Debezium's `source`, which names the table.
    Origin,
    /// Inside the event, this many segments down.
    Event(usize),
}

#[derive(Clone, Copy)]
enum Hook {
    /// For the bank of probes with this index.
    Probes(usize, Parts),
    Label(usize),
}

/// A slot, one of its types, and whether this is the slot's first entry for the message.
/// As a plain number, lists of them compare as bytes.
pub type Touch = u32;

#[inline]
pub fn parts_of(touch: Touch) -> (Slot, u8, bool) {
    (touch >> 9, touch as u8, touch & 0x100 != 0)
}

pub struct Tree {
    nodes: Vec<Node>,
    details: Vec<Detail>,
    bindings: Bindings,
    memory: Memory,
    patterns: Vec<(Path, Hook)>,
    tops: Vec<(Vec<Envelope>, NodeId)>,
    top: NodeId,
    /// By slot: the number of the last walk that met it, and the types that walk met.
    met: Vec<u64>,
    walk: u64,
    pub slots: Slots,
    pub labels: Labels,
    pub banks: Vec<Bank>,
    /// The envelopes that the walk assumes, outermost first.
    pub layers: Vec<Envelope>,
    pub signals: u32,
    /// Events that are strings, so that whatever fields they have cannot be seen.
    pub opaque: u32,
    /// A Protobuf message has fields that its schema lacks.
    pub has_unknown_fields: bool,
    pub touched: Vec<Touch>,
    /// Whether to note how this message's values look.
    pub profiling: bool,
    pub looks: Vec<(Slot, Look)>,
}

impl Tree {
    pub fn new(slots: Slots, labels: Labels, banks: Vec<Bank>) -> Self {
        let parts = |(index, bank): (usize, &Bank)| {
            bank.parts().into_iter().map(move |(path, parts)| (path, Hook::Probes(index, parts)))
        };
        let field = |(index, source): (usize, &Source)| {
            if let Source::Field(path) = source { Some((path.clone(), Hook::Label(index))) } else { None }
        };
        let patterns = banks
            .iter()
            .enumerate()
            .flat_map(parts)
            .chain(labels.sources().iter().enumerate().filter_map(field))
            .collect();
        let mut tree = Self {
            nodes: Vec::new(),
            details: Vec::new(),
            bindings: Bindings::default(),
            memory: Memory::default(),
            patterns,
            tops: Vec::new(),
            top: IGNORED,
            met: Vec::new(),
            walk: 0,
            slots,
            labels,
            banks,
            layers: Vec::new(),
            signals: 0,
            opaque: 0,
            has_unknown_fields: false,
            touched: Vec::new(),
            profiling: false,
            looks: Vec::new(),
        };
        tree.clear();
        tree
    }

    /// Forgets every node. Slots stay, since tallies refer to them.
    pub fn clear(&mut self) {
        (self.nodes, self.details, self.tops) = (vec![Node::default()], vec![Detail::default()], Vec::new());
        (self.bindings, self.memory) = Default::default();
        self.assume(self.layers.clone());
    }

    pub fn assume(&mut self, layers: Vec<Envelope>) {
        self.layers = layers;
        let known = self.tops.iter().find(|(layers, _)| *layers == self.layers).map(|(_, top)| *top);
        self.top = known.unwrap_or_else(|| self.add_layer(0));
        if known.is_none() {
            self.tops.push((self.layers.clone(), self.top));
        }
    }

    /// Starts a walk, and returns the node for the whole message.
    #[inline]
    pub fn begin(&mut self, headers: &[Header]) -> NodeId {
        self.walk += 1 << 8;
        (self.signals, self.opaque, self.has_unknown_fields) = (0, 0, false);
        self.touched.clear();
        self.looks.clear();
        self.labels.begin(headers);
        self.banks.iter_mut().for_each(Bank::begin);
        self.top
    }

    #[inline(always)]
    pub fn element(&mut self, parent: NodeId) -> Result<NodeId, Fault> {
        if self.node(parent).element == IGNORED {
            self.nodes[parent.0 as usize].element = self.add_field(parent, &Segment::Element, Segment::Element)?;
        }
        Ok(self.node(parent).element)
    }

    /// Whether nothing beneath `node` matters, so that a walker may skip it.
    #[inline(always)]
    pub fn hides_content(&self, node: NodeId) -> bool {
        !self.node(node).shows_content
    }

    /// Reports a value at `node`, before anything inside it.
    #[inline(always)]
    pub fn visit(&mut self, node: NodeId, value_type: ValueType, held: Held) {
        self.offer(node, value_type, held);
    }

    /// Like [`Tree::visit`]. Returns whether to follow with [`Tree::text`] or [`Tree::number`].
    #[inline(always)]
    pub fn offer(&mut self, id: NodeId, value_type: ValueType, held: Held) -> bool {
        let node = &mut self.nodes[id.0 as usize];
        if node.is_probed {
            match value_type {
                // Debezium's `before` is null for an insert, which is no row at all.
                ValueType::Null if node.is_top => {}
                ValueType::String | ValueType::Bytes if node.is_top => self.opaque += 1,
                _ => self.banks.iter_mut().zip(&node.parts).for_each(|(bank, parts)| bank.meet(parts, held)),
            }
        }
        let bit = 1u8 << value_type as u8;
        let stamp = self.walk | u64::from(bit);
        if node.nothing_new == stamp {
            return false;
        }
        self.signals |= node.signal & layers::borne_out_by(value_type);
        let met = &mut self.met[node.slot as usize];
        if *met < self.walk {
            *met = stamp;
            self.touched.push(node.slot << 9 | 1 << 8 | u32::from(bit));
        } else if *met & u64::from(bit) == 0 {
            *met |= stamp;
            self.touched.push(node.slot << 9 | u32::from(bit));
        }
        let wants_value = node.wants_value | self.profiling;
        if !wants_value {
            node.nothing_new = stamp;
        }
        wants_value
    }

    /// Whether this walk met just these slots and types, in any order.
    #[inline]
    pub fn has_shape(&self, shape: &[Touch]) -> bool {
        let was_met = |(slot, bit, _): (Slot, u8, bool)| {
            self.met[slot as usize] > self.walk && self.met[slot as usize] & u64::from(bit) != 0
        };
        shape.len() == self.touched.len() && (shape == self.touched || shape.iter().copied().map(parts_of).all(was_met))
    }

    /// The same for any order of the same keys.
    #[inline]
    pub fn shape_hash(&self) -> u32 {
        let squares = self.touched.iter().map(|touch| (touch ^ touch >> 9).wrapping_mul(*touch));
        squares.fold(0, u32::wrapping_add).wrapping_mul(0x9e37_79b9)
    }

    pub fn holds_event(&self, node: NodeId) -> bool {
        self.details[node.0 as usize].is_wrapped
    }

    /// The string at `node` held JSON, which has been walked.
    pub fn saw_through(&mut self, node: NodeId) {
        self.opaque -= u32::from(self.details[node.0 as usize].role == Role::Event(0));
    }

    pub fn text(&mut self, node: NodeId, text: &[u8]) {
        self.take_value(node, text, || Look::of_string(text));
    }

    /// `digits` is the number as JSON writes it.
    pub fn number(&mut self, node: NodeId, digits: &[u8]) {
        self.take_value(node, digits, || Look::of_number(std::str::from_utf8(digits).ok()?.parse().ok()?));
    }

    fn take_value(&mut self, node: NodeId, bytes: &[u8], look: impl FnOnce() -> Option<Look>) {
        self.details[node.0 as usize].labels.iter().for_each(|source| self.labels.give(*source, bytes));
        if self.profiling && self.looks.len() < MAX_PATHS {
            let slot = self.node(node).slot;
            self.looks.extend(look().map(|look| (slot, look)));
        }
    }

    #[inline(always)]
    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}
