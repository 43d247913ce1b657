//! Adding a node for a place that no message has had yet.

use super::{Detail, Hook, IGNORED, MAX_NODES, Node, NodeId, Role, Tree};
use crate::decode::probes::Parts;
use crate::decode::slots::{Slot, UNCOUNTED};
use crate::decode::{Fault, layers};
use crate::domain::envelope::Envelope;
use crate::domain::label::Source;
use crate::domain::maps::{self, MAX_KEYS, WIDE};
use crate::domain::path::Segment;

impl Tree {
    /// The node for `key` in the object or map at `parent`.
    pub fn key(&mut self, parent: NodeId, key: &str) -> Result<NodeId, Fault> {
        self.own_node(parent, key, false)?.map_or_else(|| self.any_key(parent), Ok)
    }

    /// The node of its own that `key` has in the object at `parent`, unless the key is data.
    pub(super) fn own_node(&mut self, parent: NodeId, key: &str, declared: bool) -> Result<Option<NodeId>, Fault> {
        let known = self.details[parent.0 as usize].children.get(key.as_bytes()).copied();
        if known.is_some() { Ok(known) } else { self.add_key(parent, key, declared) }
    }

    pub(super) fn any_key(&mut self, parent: NodeId) -> Result<NodeId, Fault> {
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
                    self.add(UNCOUNTED, Detail { role: Role::Origin, ..Detail::default() }, Vec::new())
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
        self.details[parent.0 as usize].children.insert(key.as_bytes().into(), child);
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
        let labels = self.labels.index_of(&Source::Envelope).filter(|_| is_event_type).into_iter().collect();
        self.add(UNCOUNTED, Detail { labels, ..Detail::default() }, Vec::new())
    }

    /// The top of the envelope at `depth`, or past the last of them, of the event.
    pub(super) fn add_layer(&mut self, depth: usize) -> NodeId {
        if depth < self.layers.len() {
            return self.add(
                UNCOUNTED,
                Detail { role: Role::Wrapper(depth), is_wrapped: depth > 0, ..Detail::default() },
                Vec::new(),
            );
        }
        // A row's `version` counts its updates, so it is read only where it is the one source named.
        let counter =
            self.labels.index_of(&Source::bare_version()).filter(|_| self.labels.is_guess(&Source::bare_version()));
        let counter = counter.filter(|_| self.layers.contains(&Envelope::Debezium));
        let patterns = (0..self.patterns.len())
            .filter(|index| !matches!(self.patterns[*index].1, Hook::Label(source) if Some(source) == counter));
        let (detail, parts) = self.event_detail(0, patterns.collect());
        self.add(UNCOUNTED, Detail { is_wrapped: depth > 0, ..detail }, parts)
    }

    /// `actual` is matched against probes; `counted` goes into the census.
    pub(super) fn add_field(&mut self, parent: NodeId, actual: &Segment, counted: Segment) -> Result<NodeId, Fault> {
        let detail = &self.details[parent.0 as usize];
        let Role::Event(depth) = detail.role else { return Ok(IGNORED) };
        if self.nodes.len() >= MAX_NODES {
            return Err(Fault::TooManyPaths);
        }
        let follows = |index: &usize| {
            let wanted = &self.patterns[*index].0.segments()[depth];
            wanted == actual || (*wanted == Segment::AnyKey && wanted.matches(actual))
        };
        let (detail, parts) = self.event_detail(depth + 1, detail.patterns.iter().copied().filter(follows).collect());
        let slot = self.slots.child(self.node(parent).slot, counted)?;
        Ok(self.add(slot, detail, parts))
    }

    fn event_detail(&self, depth: usize, matching: Vec<usize>) -> (Detail, Vec<Parts>) {
        let (ending, patterns): (Vec<_>, Vec<_>) =
            matching.into_iter().partition(|index| self.patterns[*index].0.segments().len() == depth);
        let mut detail = Detail { role: Role::Event(depth), patterns, ..Detail::default() };
        let mut by_bank = Vec::new();
        for index in ending {
            match self.patterns[index].1 {
                Hook::Label(source) => detail.labels.push(source),
                Hook::Probes(bank, parts) => {
                    by_bank.resize(by_bank.len().max(bank + 1), Parts::default());
                    by_bank[bank] |= parts;
                }
            }
        }
        (detail, by_bank)
    }

    fn add(&mut self, slot: Slot, detail: Detail, parts: Vec<Parts>) -> NodeId {
        let is_top = detail.role == Role::Event(0);
        self.nodes.push(Node {
            slot,
            is_probed: is_top || !parts.is_empty(),
            parts: parts.into(),
            is_top,
            wants_value: detail.is_wrapped || !detail.labels.is_empty(),
            shows_content: detail.role != Role::Ignored,
            ..Node::default()
        });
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
