//! One topic and its groups, behaving as Kafka's do.

use std::collections::{BTreeMap, BTreeSet};

use lastreader::domain::cluster::BlindSpot;
use lastreader::domain::group::Sighting;
use lastreader::domain::time::{Span, Time};
use lastreader::domain::topic::Retention;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Old,
    /// The old field beside its replacement.
    Both,
    New,
    Undecodable,
}

#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub offset: i64,
    pub timestamp: Time,
    pub shape: Shape,
    key: Option<u8>,
    /// The first offset of its segment.
    segment: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Partition {
    pub messages: Vec<Message>,
    pub start: i64,
    pub end: i64,
    /// The active segment's first offset and timestamp.
    active: Option<(i64, Time)>,
}

impl Partition {
    pub fn delete_records(&mut self, below: i64) {
        self.start = self.start.max(below.min(self.end));
        self.messages.retain(|message| message.offset >= below);
    }

    /// Whole segments go, oldest first, by their largest timestamp. The active one goes too.
    fn expire(&mut self, retention: Span, now: Time) {
        match self.messages.iter().find(|message| message.timestamp + retention >= now) {
            Some(kept) => self.delete_records(kept.segment),
            None => {
                self.delete_records(self.end);
                self.active = None;
            }
        }
    }

    /// Keeps each key's last message, and leaves the active segment alone.
    fn compact(&mut self) {
        let active = self.active.map_or(self.end, |(first, _)| first);
        let closed = self.messages.iter().filter(|message| message.offset < active);
        let last: BTreeMap<_, _> = closed.map(|message| (message.key, message.offset)).collect();
        self.messages.retain(|it| it.offset >= active || it.key.is_none() || last[&it.key] == it.offset);
    }
}

#[derive(Clone, Debug)]
pub struct Kafka {
    /// How many times the topic has been made.
    pub generation: u32,
    pub partitions: Vec<Partition>,
    pub retention: Retention,
    pub groups: BTreeMap<&'static str, Sighting>,
    /// The groups of the replacement topic.
    pub moved: BTreeMap<&'static str, Sighting>,
    pub blind_spots: BTreeSet<BlindSpot>,
}

impl Kafka {
    pub fn new(partitions: usize) -> Self {
        let week = Span::days(7);
        Self {
            generation: 1,
            partitions: vec![Partition::default(); partitions],
            retention: Retention { time: Some(week), bytes: None, segment: week, compacts: false, stated: false },
            groups: BTreeMap::new(),
            moved: BTreeMap::new(),
            blind_spots: BTreeSet::new(),
        }
    }

    pub fn append(&mut self, partition: usize, shape: Shape, key: Option<u8>, timestamp: Time) {
        let log = &mut self.partitions[partition];
        let open = log.active.filter(|(_, began)| timestamp <= *began + self.retention.segment);
        let (segment, _) = *log.active.insert(open.unwrap_or((log.end, timestamp)));
        log.messages.push(Message { offset: log.end, timestamp, shape, key, segment });
        log.end += 1;
    }

    pub fn sweep(&mut self, now: Time) {
        for partition in &mut self.partitions {
            if let Some(retention) = self.retention.time {
                partition.expire(retention, now);
            }
            if self.retention.compacts {
                partition.compact();
            }
        }
    }

    /// Deleting a topic deletes every group's offsets for it.
    pub fn recreate(&mut self, partitions: usize) {
        self.generation += 1;
        self.partitions = vec![Partition::default(); partitions];
        self.groups.clear();
    }

    /// A running group that has read everything.
    pub fn caught_up(&self) -> Sighting {
        Sighting { members: 1, offsets: (0..).zip(self.partitions.iter().map(|log| log.end)).collect() }
    }
}
