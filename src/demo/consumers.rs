//! The shop's consumers. Each decodes the fields of its release, and some report those as a typed reporter would.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::api::{Accepted, Client};
use crate::app::requests::UsageReport;
use crate::domain::path::{self, Path, Segment};
use crate::domain::usage::UsageSource;
use crate::kafka::{Playground, Subscriber};

const HEARTBEAT: Duration = Duration::from_secs(2);

/// Each group, its topic, and whether it runs a reporter.
const GROUPS: [(&str, &str, bool); 8] = [
    ("reporting", "orders", false),
    ("sms", "orders", true),
    ("warehouse", "orders", true),
    ("accounting", "orders", false),
    ("crm", "customers", true),
    ("tracking", "shipments", false),
    ("data-lake", "payments", false),
    ("fraud-check", "payments", false),
];

pub fn groups() -> Vec<&'static str> {
    GROUPS.map(|(group, ..)| group).into()
}

struct Consumer {
    subscriber: Subscriber,
    /// What the running release is, and needs.
    usage: UsageReport,
    has_reporter: bool,
    reported_at: Option<Instant>,
}

pub struct Consumers(Vec<Consumer>);

impl Consumers {
    pub fn start(playground: &Playground) -> anyhow::Result<Self> {
        let start = |(group, topic, has_reporter): (&str, &str, bool)| {
            let usage = UsageReport { group: group.to_owned(), topic: topic.to_owned(), ..UsageReport::default() };
            Ok(Consumer { subscriber: playground.subscribe(group, topic)?, usage, has_reporter, reported_at: None })
        };
        GROUPS.into_iter().map(start).collect::<anyhow::Result<_>>().map(Self)
    }

    /// Replaces a group's release, and returns the declaration that its pipeline would send.
    pub fn deploy(&mut self, group: &str, release: &str, reads: &str, fallbacks: &str) -> anyhow::Result<UsageReport> {
        let consumer = self
            .0
            .iter_mut()
            .find(|consumer| consumer.usage.group == group)
            .ok_or_else(|| anyhow::anyhow!("the shop has no {group}"))?;
        let paths = |list| path::parse_list(list).map(|paths| Some(BTreeSet::from_iter(paths)));
        consumer.usage = UsageReport {
            release: Some(release.to_owned()),
            reads: paths(reads)?,
            fallbacks: paths(fallbacks)?,
            ..consumer.usage.clone()
        };
        consumer.reported_at = None;
        Ok(UsageReport { source: Some(UsageSource::Declared), ..consumer.usage.clone() })
    }

    pub fn tick(&mut self, client: &Client) -> anyhow::Result<()> {
        let outcomes: Vec<_> = self.0.iter_mut().map(|consumer| consumer.tick(client)).collect();
        outcomes.into_iter().collect()
    }
}

impl Consumer {
    fn tick(&mut self, client: &Client) -> anyhow::Result<()> {
        while let Some(bytes) = self.subscriber.receive() {
            self.handle(&serde_json::from_slice(&bytes)?)?;
        }
        let partitions = BTreeSet::from_iter(self.subscriber.partitions());
        if self.has_reporter && !partitions.is_empty() && self.reported_at.is_none_or(|at| at.elapsed() > HEARTBEAT) {
            let instance = format!("{}-{}", self.usage.group, self.usage.release.as_deref().unwrap_or_default());
            let report = UsageReport {
                source: Some(UsageSource::Typed),
                instance: Some(instance),
                partitions: Some(partitions),
                ..self.usage.clone()
            };
            client.post::<Accepted>(&["usage"], &report)?;
            self.reported_at = Some(Instant::now());
        }
        Ok(())
    }

    /// A consumer that needs a price and finds none would be the outage that lastreader exists to prevent.
    fn handle(&self, message: &Value) -> anyhow::Result<()> {
        let is_price = |path: &&Path| matches!(path.segments().first(), Some(Segment::Key(key)) if matches!(&**key, "amount" | "money"));
        let mut prices = self.usage.reads.iter().chain(&self.usage.fallbacks).flatten().filter(is_price).peekable();
        let missing = prices.peek().is_some()
            && prices.all(|path| message.pointer(&format!("/{}", path.to_string().replace('.', "/"))).is_none());
        anyhow::ensure!(!missing, "{} met an order with no price that it can read", self.usage.group);
        Ok(())
    }
}
