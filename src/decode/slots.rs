//! Census paths as small numbers.

use foldhash::HashMap;

use super::Fault;
use crate::domain::maps::MAX_PATHS;
use crate::domain::path::{Path, Segment};

pub type Slot = u32;

/// The message itself, and anything else that is not counted.
pub const UNCOUNTED: Slot = 0;
/// Keys of objects that later prove to be maps keep their slots until the reading ends, so there is room to spare.
const MAX_SLOTS: usize = 10 * MAX_PATHS;
/// Even with every byte escaped, a path this long can be printed and parsed again.
const MAX_PATH_BYTES: usize = 4096;

struct Entry {
    parent: Slot,
    segment: Segment,
    bytes: usize,
    is_map: bool,
}

pub struct Slots {
    entries: Vec<Entry>,
    index: HashMap<(Slot, Segment), Slot>,
}

impl Slots {
    pub fn new<'a>(maps: impl IntoIterator<Item = &'a Path>) -> Self {
        let root = Entry { parent: UNCOUNTED, segment: Segment::AnyKey, bytes: 0, is_map: false };
        let mut slots = Self { entries: vec![root], index: HashMap::default() };
        slots.restore(maps);
        slots
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn child(&mut self, parent: Slot, segment: Segment) -> Result<Slot, Fault> {
        let key = (parent, segment);
        if let Some(slot) = self.index.get(&key) {
            return Ok(*slot);
        }
        let bytes =
            self.entries[parent as usize].bytes + 2 + if let Segment::Key(name) = &key.1 { name.len() } else { 0 };
        if bytes > MAX_PATH_BYTES {
            return Err(Fault::TooDeep);
        }
        if self.len() >= MAX_SLOTS {
            return Err(Fault::TooManyPaths);
        }
        let slot = self.len() as Slot;
        self.entries.push(Entry { parent, segment: key.1.clone(), bytes, is_map: false });
        self.index.insert(key, slot);
        Ok(slot)
    }

    pub fn path(&self, slot: Slot) -> Path {
        let ancestry = std::iter::successors(Some(slot), |slot| Some(self.entries[*slot as usize].parent));
        let slots: Vec<Slot> = ancestry.take_while(|slot| *slot != UNCOUNTED).collect();
        slots.iter().rev().map(|slot| self.entries[*slot as usize].segment.clone()).collect()
    }

    pub fn parent(&self, slot: Slot) -> Slot {
        self.entries[slot as usize].parent
    }

    pub fn is_map(&self, slot: Slot) -> bool {
        self.entries[slot as usize].is_map
    }

    pub fn make_map(&mut self, slot: Slot) {
        self.entries[slot as usize].is_map = true;
    }

    pub fn maps(&self) -> impl Iterator<Item = Path> {
        (0..).zip(&self.entries).filter(|(_, entry)| entry.is_map).map(|(slot, _)| self.path(slot))
    }

    /// Gives back the slots made since there were `length`, but for any maps found since.
    pub fn truncate(&mut self, length: usize) {
        let maps: Vec<Path> = (length..self.len())
            .filter(|slot| self.entries[*slot].is_map)
            .map(|slot| self.path(slot as Slot))
            .collect();
        for entry in self.entries.drain(length..) {
            self.index.remove(&(entry.parent, entry.segment));
        }
        self.restore(&maps);
    }

    fn restore<'a>(&mut self, maps: impl IntoIterator<Item = &'a Path>) {
        for map in maps {
            if let Ok(slot) =
                map.segments().iter().try_fold(UNCOUNTED, |parent, segment| self.child(parent, segment.clone()))
            {
                self.make_map(slot);
            }
        }
    }
}
