//! An example shop: live producers and consumers, and teams that migrate while lastreader watches.

mod consumers;
mod producers;
mod story;

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use consumers::Consumers;
use producers::{Producers, TOPICS};
use story::Story;

use crate::api::Client;
use crate::config::Settings;
use crate::kafka::Playground;

const TICK: Duration = Duration::from_millis(200);

/// Days become seconds, so that a whole migration fits in two minutes.
const SETTINGS: &str = r#"
refresh = "1s"
stale_after = "10s"
longest_idle = "20s"

[teams]
checkout = { topics = ["orders", "invoices-v1"] }
crm = { groups = ["crm"] }
data = { groups = ["reporting", "data-lake"] }
finance = { groups = ["accounting"], topics = ["payments"] }
identity = { topics = ["customers"] }
logistics = { groups = ["warehouse", "tracking"], topics = ["shipments"] }
messaging = { groups = ["sms"] }
"#;

pub struct Shop {
    playground: Playground,
    producers: Producers,
}

impl Shop {
    /// Makes the topics and their past, on `brokers` or else on an embedded cluster.
    pub fn open(brokers: Option<&str>) -> anyhow::Result<Self> {
        let playground = brokers.map_or_else(Playground::embedded, Playground::at)?;
        let producers = Producers::start(&playground)?;
        Ok(Self { playground, producers })
    }

    /// Settings for a server on the embedded cluster, which can neither list groups nor describe topics.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let (brokers, groups) = (self.playground.brokers(), consumers::groups());
        let mut text = format!(
            "{SETTINGS}\n[clusters.default]\nbrokers = {brokers:?}\ngroups = {groups:?}\nretention_check = '1s'\n"
        );
        for topic in &TOPICS {
            let time = topic.retention.map_or("forever".to_owned(), |time| time.to_string());
            writeln!(text, "[topics.{}]\nretention = '{time}'\nsegment = '{}'", topic.name, topic.segment)?;
        }
        Settings::parse(&text)
    }

    /// Runs until `stop`. Teams reach lastreader only through `client`, and `tell` hears what they do.
    pub fn run(mut self, client: &Client, stop: &AtomicBool, mut tell: impl FnMut(&str)) -> anyhow::Result<()> {
        let mut consumers = Consumers::start(&self.playground)?;
        let mut story = Story::begin(client, &mut consumers, &mut tell)?;
        let mut last_problem = None;
        while !stop.load(Ordering::Relaxed) {
            let started = Instant::now();
            let produced = self.producers.tick(&self.playground);
            let worked = produced.and(consumers.tick(client)).and(story.tick(
                client,
                &mut self.producers,
                &mut consumers,
                &mut tell,
            ));
            // The shop outlives a restart of its broker or of lastreader.
            let problem = worked.err().map(|error| format!("{error:#}")).filter(|_| !stop.load(Ordering::Relaxed));
            if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
                tracing::warn!("the shop: {problem}");
            }
            last_problem = problem;
            std::thread::sleep(TICK.saturating_sub(started.elapsed()));
        }
        Ok(())
    }
}
