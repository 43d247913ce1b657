//! Sampling the topics that have no open deprecation, within `sample_bytes`.

use std::collections::BTreeMap;
use std::time::Instant;

use super::{Reading, SAMPLE_BYTES, Worker, is_reachable, read_in_full};
use crate::app::App;
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::app::turn::Turn;
use crate::domain::topic::Topic;
use crate::kafka::Connection;

pub struct Sampler {
    worker: Worker,
    /// When each topic was last sampled, and its state if that left nothing new.
    sampled: BTreeMap<String, (Instant, Option<Topic>)>,
}

impl Sampler {
    pub fn new(cluster: &str, connection: &Connection) -> Self {
        Self { worker: Worker::new(cluster, connection), sampled: BTreeMap::new() }
    }
}

impl Pass for Sampler {
    const LEASED: bool = true;

    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        let cluster = self.worker.cluster.clone();
        if !is_reachable(app, &cluster)? {
            return Ok(false);
        }
        let (topics, in_full) = (app.store.read(|db| db.topics(&cluster))?, read_in_full(app, &cluster)?);
        self.sampled.retain(|name, _| topics.contains_key(name) && !in_full.contains(name));
        let last = |name: &str| self.sampled.get(name);
        let has_news =
            |(name, topic): &(&String, &Topic)| last(name).is_none_or(|(_, settled)| settled.as_ref() != Some(topic));
        let readable = topics
            .iter()
            .filter(|(name, topic)| topic.stalled.is_none() && topic.retained() > 0 && !in_full.contains(*name));
        let mut due: Vec<&String> = readable.filter(has_news).map(|(name, _)| name).collect();
        due.sort_by_key(|name| last(name).map(|(at, _)| *at));
        let mut budget = app.settings.sample_bytes;
        let share = (budget / due.len().max(1) as u64).clamp(SAMPLE_BYTES.start, SAMPLE_BYTES.end);
        for name in due {
            if budget == 0 || app.is_stopping() {
                break;
            }
            let Some(turn) = Turn::load(app, &cluster, name)? else { continue };
            let reading = self.worker.sample(app, &turn, turn.contents.keys().copied(), share.min(budget));
            let surveys = reading.as_ref().map_or(&[][..], |reading| &reading.surveys);
            budget = budget.saturating_sub(reading.as_ref().map_or(0, Reading::bytes));
            let reached = |partition: i32| {
                surveys.iter().filter(|(own, _)| *own == partition).map(|(_, survey)| survey.stretch.offsets.end).max()
            };
            let settled = turn.topic.partitions().all(|(partition, log)| {
                log.is_empty() || reached(partition).max(turn.contents[&partition].counted.end()) == Some(log.end)
            });
            self.sampled.insert(name.clone(), (Instant::now(), settled.then(|| turn.topic.clone())));
            if let Err(error) = self.worker.finish(app, turn, reading) {
                self.sampled.remove(name);
                return Err(error);
            }
        }
        Ok(false)
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.bells(&self.worker.cluster).sample
    }
}
