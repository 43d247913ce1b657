//! A trie of the places that messages have had. Every format's walker steps through it and reports what it meets.

mod declared;

use foldhash::HashMap;

use self::declared::Bindings;
pub use self::declared::Keys;
use super::Fault;
use super::labels::Labels;
use super::layers;
use super::probes::{Part, Test};
use super::slots::{Slot, Slots, UNCOUNTED};
use crate::domain::envelope::Envelope;
use crate::domain::label::Source;
use crate::domain::maps::{self, MAX_KEYS, MAX_PATHS, WIDE};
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
    key: Box<str>,
    /// The keys that came first, and after this one, last time. Producers keep their order, so this spares a hash.
    first: NodeId,
    next: NodeId,
    element: NodeId,
    slot: Slot,
    signal: u32,
    hooked: bool,
    wants_value: bool,
}

#[derive(Default)]
struct Detail {
    role: Role,
    children: HashMap<Box<str>, NodeId>,
    any_key: NodeId,
    has_backslash: bool,
    /// Indexes of the patterns that match down to here and go on.
    patterns: Vec<usize>,
    hooks: Vec<Hook>,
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
    Test(usize, Part),
    Label(usize),
    /// The event's own top.
    Top,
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
    patterns: Vec<(Path, Hook)>,
    tops: Vec<(Vec<Envelope>, NodeId)>,
    top: NodeId,
    /// By slot: the number of the last walk that met it, and the types that walk met.
    met: Vec<u64>,
    walk: u64,
    pub slots: Slots,
    pub labels: Labels,
    pub tests: Vec<Test>,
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
    pub fn new(slots: Slots, labels: Labels, tests: Vec<Test>) -> Self {
        let parts = |(index, test): (usize, &Test)| {
            test.parts().into_iter().map(move |(path, part)| (path, Hook::Test(index, part)))
        };
        let field = |(index, source): (usize, &Source)| {
            if let Source::Field(path) = source { Some((path.clone(), Hook::Label(index))) } else { None }
        };
        let patterns = tests
            .iter()
            .enumerate()
            .flat_map(parts)
            .chain(labels.sources().iter().enumerate().filter_map(field))
            .collect();
        let mut tree = Self {
            nodes: Vec::new(),
            details: Vec::new(),
            bindings: Bindings::default(),
            patterns,
            tops: Vec::new(),
            top: IGNORED,
            met: Vec::new(),
            walk: 0,
            slots,
            labels,
            tests,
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
        self.bindings = Bindings::default();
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
        self.tests.iter_mut().for_each(Test::begin);
        self.top
    }

    /// The node for `key` in the object at `parent`. `previous` is the node for the key before it.
    #[inline(always)]
    pub fn child(&mut self, parent: NodeId, previous: Option<NodeId>, key: &str) -> Result<NodeId, Fault> {
        self.expected(parent, previous, key.as_bytes()).map_or_else(|| self.look_up(parent, previous, key), Ok)
    }

    /// The node for `key`, if that is the key which came here last time. One that holds a backslash is never expected,
    /// so JSON's keys can be tried as they are written.
    #[inline(always)]
    pub fn expected(&self, parent: NodeId, previous: Option<NodeId>, key: &[u8]) -> Option<NodeId> {
        let guess = previous.map_or_else(|| self.node(parent).first, |previous| self.node(previous).next);
        (guess != IGNORED && same_key(self.node(guess).key.as_bytes(), key)).then_some(guess)
    }

    #[inline(always)]
    pub fn element(&mut self, parent: NodeId) -> Result<NodeId, Fault> {
        if self.node(parent).element == IGNORED {
            self.nodes[parent.0 as usize].element = self.add_field(parent, &Segment::Element, Segment::Element)?;
        }
        Ok(self.node(parent).element)
    }

    /// Whether nothing at or beneath `node` matters, so that a walker may skip it.
    #[inline(always)]
    pub fn ignores(&self, node: NodeId) -> bool {
        node == IGNORED
    }

    /// Reports a value at `node`, before anything inside it.
    #[inline(always)]
    pub fn visit(&mut self, id: NodeId, value_type: ValueType, held: Held) {
        let Node { slot, signal, hooked, .. } = *self.node(id);
        self.signals |= signal & layers::borne_out_by(value_type);
        let bit = 1u8 << value_type as u8;
        let met = &mut self.met[slot as usize];
        let is_first = *met < self.walk;
        if is_first || *met & u64::from(bit) == 0 {
            *met = (*met).max(self.walk) | u64::from(bit);
            self.touched.push(slot << 9 | u32::from(is_first) << 8 | u32::from(bit));
        }
        if hooked {
            self.run_hooks(id, value_type, held);
        }
    }

    /// Whether the walker should follow a visit with [`Tree::text`] or [`Tree::number`].
    #[inline(always)]
    pub fn wants_value(&self, node: NodeId) -> bool {
        self.profiling || self.node(node).wants_value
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
        for hook in &self.details[node.0 as usize].hooks {
            if let Hook::Label(source) = hook {
                self.labels.give(*source, bytes);
            }
        }
        if self.profiling && self.looks.len() < MAX_PATHS {
            let slot = self.node(node).slot;
            self.looks.extend(look().map(|look| (slot, look)));
        }
    }

    #[inline(always)]
    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    fn run_hooks(&mut self, node: NodeId, value_type: ValueType, held: Held) {
        for hook in &self.details[node.0 as usize].hooks {
            match *hook {
                // Debezium's `before` is null for an insert, which is no row at all.
                Hook::Top if held == Held::Null => return,
                Hook::Top if matches!(value_type, ValueType::String | ValueType::Bytes) => return self.opaque += 1,
                Hook::Top => {}
                Hook::Test(test, part) => self.tests[test].meet(part, held),
                Hook::Label(_) => {}
            }
        }
    }

    #[inline(never)]
    fn look_up(&mut self, parent: NodeId, previous: Option<NodeId>, key: &str) -> Result<NodeId, Fault> {
        let child = match self.details[parent.0 as usize].children.get(key) {
            Some(child) => *child,
            None => match self.add_key(parent, key, false)? {
                Some(child) => child,
                None => return self.any_key(parent),
            },
        };
        match previous {
            _ if self.details[child.0 as usize].has_backslash => {}
            Some(IGNORED) => {}
            Some(previous) => self.nodes[previous.0 as usize].next = child,
            None => self.nodes[parent.0 as usize].first = child,
        }
        Ok(child)
    }

    fn any_key(&mut self, parent: NodeId) -> Result<NodeId, Fault> {
        if self.details[parent.0 as usize].any_key == IGNORED {
            let child = self.add_field(parent, &Segment::AnyKey, Segment::AnyKey)?;
            self.details[parent.0 as usize].any_key = child;
            self.set_signal(parent, child, "");
        }
        Ok(self.details[parent.0 as usize].any_key)
    }

    /// A node of its own for `key`, unless the key is data, as one that a schema has `declared` never is.
    fn add_key(&mut self, parent: NodeId, key: &str, declared: bool) -> Result<Option<NodeId>, Fault> {
        let detail = &self.details[parent.0 as usize];
        let crowded = !declared && detail.children.len() >= MAX_KEYS;
        let child = match detail.role {
            Role::Ignored => return Ok(None),
            Role::Wrapper(depth) if self.layers[depth].inner_keys().contains(&key) => self.add_layer(depth + 1),
            Role::Wrapper(_) | Role::Origin if crowded => return Ok(None),
            Role::Wrapper(depth) => match (self.layers[depth], key) {
                (Envelope::Debezium, "source") => {
                    self.add(UNCOUNTED, Detail { role: Role::Origin, ..Detail::default() })
                }
                (envelope, _) => self.add_attribute(envelope == Envelope::CloudEvents && key == "type"),
            },
            Role::Origin => self.add_attribute(key == "table"),
            Role::Event(depth) => {
                let slot = self.node(parent).slot;
                if crowded {
                    self.slots.make_map(slot);
                }
                let is_data = !declared && (self.slots.is_map(slot) || maps::is_data(key));
                // A probe is tested on the real key, even where the census says `*`.
                let names_it = |index: &usize| matches!(&self.patterns[*index].0.segments()[depth], Segment::Key(own) if **own == *key);
                if is_data && !detail.patterns.iter().any(names_it) {
                    return Ok(None);
                }
                self.add_field(parent, &Segment::key(key), if is_data { Segment::AnyKey } else { Segment::key(key) })?
            }
        };
        self.nodes[child.0 as usize].key = key.into();
        self.details[child.0 as usize].has_backslash = key.contains('\\');
        self.details[parent.0 as usize].children.insert(key.into(), child);
        self.set_signal(parent, child, key);
        Ok(Some(child))
    }

    fn set_signal(&mut self, parent: NodeId, child: NodeId, key: &str) {
        self.nodes[child.0 as usize].signal = match self.details[parent.0 as usize].role {
            _ if child == IGNORED => 0,
            Role::Wrapper(depth) => layers::signal(key, depth),
            Role::Event(0) => layers::signal(key, self.layers.len()),
            _ => 0,
        };
    }

    fn add_attribute(&mut self, is_event_type: bool) -> NodeId {
        let hooks =
            self.labels.index_of(&Source::Envelope).filter(|_| is_event_type).map(Hook::Label).into_iter().collect();
        self.add(UNCOUNTED, Detail { hooks, ..Detail::default() })
    }

    /// The top of the envelope at `depth`, or past the last of them, of the event.
    fn add_layer(&mut self, depth: usize) -> NodeId {
        if depth < self.layers.len() {
            return self
                .add(UNCOUNTED, Detail { role: Role::Wrapper(depth), is_wrapped: depth > 0, ..Detail::default() });
        }
        // A row's `version` counts its updates, so it is read only where it is the one source named.
        let counter =
            self.labels.index_of(&Source::bare_version()).filter(|_| self.labels.is_guess(&Source::bare_version()));
        let counter = counter.filter(|_| self.layers.contains(&Envelope::Debezium));
        let patterns = (0..self.patterns.len())
            .filter(|index| !matches!(self.patterns[*index].1, Hook::Label(source) if Some(source) == counter));
        let mut detail = self.event_detail(0, patterns.collect());
        detail.hooks.insert(0, Hook::Top);
        detail.is_wrapped = depth > 0;
        self.add(UNCOUNTED, detail)
    }

    /// `actual` is matched against probes; `counted` goes into the census.
    fn add_field(&mut self, parent: NodeId, actual: &Segment, counted: Segment) -> Result<NodeId, Fault> {
        let detail = &self.details[parent.0 as usize];
        let Role::Event(depth) = detail.role else { return Ok(IGNORED) };
        if self.nodes.len() >= MAX_NODES {
            return Err(Fault::TooManyPaths);
        }
        let follows = |index: &usize| {
            let wanted = &self.patterns[*index].0.segments()[depth];
            wanted == actual || (*wanted == Segment::AnyKey && wanted.matches(actual))
        };
        let detail = self.event_detail(depth + 1, detail.patterns.iter().copied().filter(follows).collect());
        let slot = self.slots.child(self.node(parent).slot, counted)?;
        Ok(self.add(slot, detail))
    }

    fn event_detail(&self, depth: usize, matching: Vec<usize>) -> Detail {
        let (ending, patterns): (Vec<_>, Vec<_>) =
            matching.into_iter().partition(|index| self.patterns[*index].0.segments().len() == depth);
        let hooks = ending.into_iter().map(|index| self.patterns[index].1).collect();
        Detail { role: Role::Event(depth), patterns, hooks, ..Detail::default() }
    }

    fn add(&mut self, slot: Slot, detail: Detail) -> NodeId {
        let wants_value = detail.is_wrapped || detail.hooks.iter().any(|hook| matches!(hook, Hook::Label(_)));
        let hooked = detail.hooks.iter().any(|hook| !matches!(hook, Hook::Label(_)));
        self.nodes.push(Node { slot, hooked, wants_value, ..Node::default() });
        self.details.push(detail);
        self.met.resize(self.met.len().max(self.slots.len()), 0);
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Out of room: takes the object with the most keys for a map. Returns whether there was a wide one.
    pub fn collapse_widest(&mut self) -> bool {
        let is_record =
            |(node, detail): &(&Node, &Detail)| matches!(detail.role, Role::Event(_)) && !self.slots.is_map(node.slot);
        let objects = self.nodes.iter().zip(&self.details).filter(is_record);
        let widest =
            objects.map(|(node, detail)| (detail.children.len(), node.slot)).max().filter(|(keys, _)| *keys >= WIDE);
        widest.map(|(_, slot)| self.slots.make_map(slot)).is_some()
    }
}

/// Keys are short, so comparing their two ends beats calling `memcmp`.
#[inline(always)]
fn same_key(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    a.len() == b.len()
        && match a.len() {
            2..4 => same_ends::<2>(a, b),
            4..8 => same_ends::<4>(a, b),
            8..16 => same_ends::<8>(a, b),
            16..=32 => same_ends::<16>(a, b),
            _ => a == b,
        }
}
