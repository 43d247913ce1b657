//! The rules, driven as the service drives them, against a simulated Kafka and a settable clock.

pub mod kafka;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use kafka::{Kafka, Shape};
use lastreader::domain::census::{Census, SchemaField, Sightings, VariantCensus};
use lastreader::domain::cluster::{BlindSpot, Cluster, Timing};
use lastreader::domain::deprecation::{Answer, DEFAULT_CLUSTER, Deprecation};
use lastreader::domain::evidence::Evidence;
use lastreader::domain::group::{Group, Presence, Reader, Sighting};
use lastreader::domain::label::{Variant, Version};
use lastreader::domain::marks::{Marks, Seen};
use lastreader::domain::path::Path;
use lastreader::domain::plan;
use lastreader::domain::probe::{Finding, Hit, Outcome, Stretch};
use lastreader::domain::reason::Code;
use lastreader::domain::subject::Subject;
use lastreader::domain::time::{self, Span, Time};
use lastreader::domain::topic::Topic;
use lastreader::domain::usage::{Needs, Statement, UsageSource};
use lastreader::domain::verdict::Judgement;

pub const CODES: [Code; 16] = [
    Code::GroupReads,
    Code::StillWritten,
    Code::KeptForever,
    Code::GroupUnknown,
    Code::NoConsumers,
    Code::GroupsHidden,
    Code::NeverSeen,
    Code::NotRead,
    Code::Undecodable,
    Code::Stale,
    Code::ShortHistory,
    Code::GroupsSettling,
    Code::WritesSettling,
    Code::InLog,
    Code::GroupBehind,
    Code::NotBefore,
];

pub fn path(text: &str) -> Path {
    text.parse().expect("a path")
}

/// `amount` for `money`, `fax`, version 1 for 2, `Legacy` for `New`, the whole topic, and requiring `tier`.
pub fn subjects() -> [Subject; 6] {
    [
        Subject::Field { path: path("amount"), replacement: Some(path("money")) },
        Subject::Field { path: path("fax"), replacement: None },
        Subject::Version { version: Version::new("1"), replacement: Some(Version::new("2")) },
        Subject::Event { name: "Legacy".to_owned(), replacement: Some("New".to_owned()) },
        Subject::WholeTopic { replacement: Some("orders.v2".to_owned()) },
        Subject::Require { path: path("tier") },
    ]
}

/// Usage, written as in `reads=money,id fallbacks=amount strict`.
pub fn needs(text: &str) -> Needs {
    let mut needs = Needs::default();
    for word in text.split_whitespace() {
        let (name, list) = word.split_once('=').unwrap_or((word, ""));
        let items = list.split(',').filter(|item| !item.is_empty());
        match name {
            "reads" => needs.reads = Some(items.map(path).collect()),
            "fallbacks" => needs.fallbacks = items.map(path).collect(),
            "requires" => needs.requires = Some(items.map(path).collect()),
            "versions" => needs.versions = Some(items.map(Version::new).collect()),
            "events" => needs.events = Some(items.map(str::to_owned).collect()),
            "event" => needs.event = Some(list.to_owned()),
            "strict" => needs.strict = true,
            _ => panic!("{name} is not part of usage"),
        }
    }
    needs
}

#[derive(Clone)]
pub struct World {
    pub now: Time,
    pub kafka: Kafka,
    pub timing: Timing,
    pub cluster: Cluster,
    pub topic: Topic,
    pub census: Census,
    pub deprecation: Deprecation,
    pub marks: Vec<Marks>,
    pub groups: BTreeMap<String, Group>,
    pub ignored: Vec<String>,
    pub probe: String,
    /// The deprecation names something that no message has.
    pub misspelt: bool,
    /// Offsets that one pass may read in each partition.
    pub budget: i64,
    moved: BTreeMap<String, Group>,
}

impl World {
    /// An empty topic on a cluster that has long been watched. Its census knows every name in [`subjects`].
    pub fn new(subject: Subject, partitions: usize) -> Self {
        let now = time::from_millis(1_803_859_200_000);
        let mut census = Census::default();
        census
            .schema_fields
            .extend(["amount", "money", "fax", "tier"].map(|name| (path(name), SchemaField::default())));
        for (event, version) in [("Legacy", "1"), ("New", "2")] {
            let seen = Sightings { count: 1, first_seen: now, last_seen: now };
            let variant = Variant { event: Some(event.to_owned()), version: Some(Version::new(version)) };
            census
                .variants
                .insert(variant, VariantCensus { seen, series: Default::default(), fields: BTreeMap::new() });
        }
        let mut world = Self {
            now,
            kafka: Kafka::new(partitions),
            timing: Timing::default(),
            cluster: Cluster::default(),
            topic: Topic::default(),
            census,
            deprecation: Deprecation::open(DEFAULT_CLUSTER, "orders", &Topic::default(), subject, None, now),
            marks: Vec::new(),
            groups: BTreeMap::new(),
            ignored: Vec::new(),
            probe: String::new(),
            misspelt: false,
            budget: i64::MAX,
            moved: BTreeMap::new(),
        };
        // Nothing is decoded here.
        world.deprecation.sources = Default::default();
        world.observe();
        world.cluster.watched_since = Some(now - Span::days(365));
        world.open();
        world
    }

    /// Opens the deprecation anew, knowing nothing of what was read or tracked before.
    pub fn open(&mut self) {
        self.deprecation.opened_at = self.now;
        self.deprecation.opened_on = (self.topic.id.clone(), self.topic.logs.iter().map(|log| log.end).collect());
        self.deprecation.tracks.clear();
        self.marks.clear();
    }

    /// Time goes by, and the service makes no pass.
    pub fn outage(&mut self, span: Span) {
        self.now = self.now + span;
        self.kafka.sweep(self.now);
    }

    pub fn observe(&mut self) {
        let before = self.cluster.observed_at;
        self.cluster.observe(None, self.kafka.blind_spots.clone(), self.now);
        let bounds: Vec<_> = self.kafka.partitions.iter().map(|log| (log.start, log.end)).collect();
        self.topic.observe(&self.kafka.generation.to_string(), &bounds, before, self.now);
        self.topic.retention = Some(self.kafka.retention);
        if !self.kafka.blind_spots.contains(&BlindSpot::MayNotList) {
            observe_groups(&mut self.groups, &self.kafka.groups, self.now);
            observe_groups(&mut self.moved, &self.kafka.moved, self.now);
        }
    }

    pub fn read(&mut self) {
        let mut all = self.resumed();
        for ((marks, log), partition) in all.iter_mut().zip(&self.topic.logs).zip(&self.kafka.partitions) {
            let (compacts, stale_after) = (self.topic.may_compact(), self.timing.stale_after);
            for offset in if compacts { marks.marked_offsets(log) } else { Vec::new() } {
                if !partition.messages.iter().any(|message| message.offset == offset) {
                    marks.compacted(offset, self.now);
                }
            }
            let seen = Seen { log, at: self.cluster.observed_at, compacts, stale_after };
            let mut budget = self.budget;
            for forward in [true, false] {
                while let Some(offsets) = plan::in_full(&[marks], log, budget.min(3), forward).filter(|_| budget > 0) {
                    budget -= offsets.end - offsets.start;
                    let (stretch, finding) = self.fetch(&partition.messages, offsets);
                    marks.absorb(&stretch, &finding, &seen, self.now);
                }
            }
        }
        self.marks = all;
    }

    fn fetch(&self, messages: &[kafka::Message], offsets: Range<i64>) -> (Stretch, Finding) {
        let (mut stretch, mut finding) =
            (Stretch { offsets: offsets.clone(), ..Stretch::default() }, Finding::default());
        for message in messages.iter().filter(|message| offsets.contains(&message.offset)) {
            let timestamp = message.timestamp.timestamp_millis();
            let (first, largest) = stretch.timestamps.unwrap_or((timestamp, timestamp));
            let hit = Hit { offset: message.offset, timestamp, running_max: largest.max(timestamp) };
            stretch.timestamps = Some((first, hit.running_max));
            stretch.messages += 1;
            let outcome = |carries, old| Outcome { carries, old, has_replacement: !old };
            match message.shape {
                Shape::Undecodable => finding.add_undecodable(hit),
                _ if self.misspelt => finding.add(outcome(false, false), hit, 1),
                shape => finding.add(outcome(shape != Shape::New, shape == Shape::Old), hit, 1),
            }
        }
        (stretch, finding)
    }

    fn resumed(&self) -> Vec<Marks> {
        let stored = |partition: i32| self.marks.get(partition as usize).cloned();
        let resume = |at| Marks::resume(stored(at), &self.deprecation, &self.probe, &self.topic, at, self.now);
        self.topic.partitions().map(|(partition, _)| resume(partition)).collect()
    }

    pub fn judge<T>(&self, look: impl FnOnce(&Judgement) -> T) -> T {
        let Self { deprecation, cluster, topic, census, timing, .. } = self;
        let has_moved = |(name, group): &(&String, &Group)| {
            let old = self.groups.get(*name).and_then(|group| group.presence.as_ref());
            group.presence.as_ref().is_some_and(|new| new.has_taken_over_from(old, timing))
        };
        let on_replacement: &BTreeSet<_> = &self.moved.iter().filter(has_moved).map(|(name, _)| name.clone()).collect();
        let (marks, readers) = (&self.resumed(), &Reader::all(&self.groups, &self.ignored));
        let evidence = Evidence { deprecation, cluster, topic, census, marks, readers, on_replacement, timing };
        look(&Judgement::new(evidence, self.now))
    }

    pub fn remember(&mut self) {
        self.deprecation = self.judge(|judgement| judgement.remembered());
    }

    /// Takes in a declaration or a report made now.
    pub fn accept(&mut self, group: &str, source: UsageSource, by: &str, partitions: &[i32], needs: Needs) {
        let (by, partitions) = (by.to_owned(), partitions.iter().copied().collect());
        let statement = Statement { source, by, release: None, partitions, at: self.now, needs };
        let usage = &mut self.groups.entry(group.to_owned()).or_default().usage;
        if usage.accept(statement, &self.timing).expect("usage within the limits") {
            self.remember();
        }
    }

    /// With no date, the answer is "not affected".
    pub fn answer(&mut self, group: &str, migrating_by: Option<Time>) {
        self.deprecation.answers.insert(group.to_owned(), Answer { migrating_by, by: "team".to_owned(), at: self.now });
        self.remember();
    }
}

fn observe_groups(known: &mut BTreeMap<String, Group>, shown: &BTreeMap<&str, Sighting>, now: Time) {
    for (_, group) in known.iter_mut().filter(|(name, _)| !shown.contains_key(name.as_str())) {
        group.presence = group.presence.as_ref().map(|presence| presence.forgotten(now));
    }
    for (name, sighting) in shown {
        let group = known.entry((*name).to_owned()).or_default();
        group.presence = Some(Presence::observe(group.presence.as_ref(), sighting, false, now));
    }
}
