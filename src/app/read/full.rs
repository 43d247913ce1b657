//! Reading every message of the topics that have an open deprecation.

use std::collections::BTreeSet;
use std::time::Instant;

use foldhash::HashMap;

use super::{PARTITIONS_PER_TURN, Reading, SAMPLE_BYTES, Worker, is_reachable, read_in_full};
use crate::app::App;
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::app::turn::Turn;
use crate::domain::plan;
use crate::kafka::{self, Connection};

/// Read from one topic between saves, so that one long log does not keep the others waiting.
const TURN_BYTES: u64 = 1 << 30;

pub struct FullReader {
    pub(super) worker: Worker,
    /// Topics that may have more to read.
    unfinished: BTreeSet<String>,
    /// The bell's count when every topic was last given a turn.
    rings: u64,
    /// When each topic's idle logs were last checked for having been rewritten.
    pub(super) rechecked: HashMap<String, Instant>,
}

impl Pass for FullReader {
    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        let cluster = self.worker.cluster.clone();
        let rings = self.bell(app).rings();
        let has_news = std::mem::replace(&mut self.rings, rings) != rings || self.unfinished.is_empty();
        let mut topics = std::mem::take(&mut self.unfinished);
        if has_news {
            topics = if is_reachable(app, &cluster)? { read_in_full(app, &cluster)? } else { BTreeSet::new() };
        }
        for name in topics.into_iter().take_while(|_| !app.is_stopping()) {
            let Some(mut turn) = Turn::load(app, &cluster, &name)?.filter(|turn| turn.topic.stalled.is_none()) else {
                continue;
            };
            turn.keep_to(app.peers.share(&cluster).as_deref());
            let reading = self.take_turn(app, &mut turn, has_news);
            if self.worker.finish(app, turn, reading)? {
                self.unfinished.insert(name);
            }
        }
        Ok(!self.unfinished.is_empty())
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.bells(&self.worker.cluster).read
    }
}

impl FullReader {
    pub fn new(cluster: &str, connection: &Connection) -> Self {
        Self {
            worker: Worker::new(cluster, connection),
            unfinished: BTreeSet::new(),
            rings: 0,
            rechecked: HashMap::default(),
        }
    }

    fn take_turn(&mut self, app: &App, turn: &mut Turn, has_news: bool) -> kafka::Result<Reading> {
        // Reading backward may stop early, so the census still needs its first look at the whole log.
        let unseen: Vec<i32> = turn
            .topic
            .partitions()
            .filter(|(partition, log)| !log.is_empty() && turn.contents[partition].counted.end().is_none())
            .map(|(partition, _)| partition)
            .filter(|partition| turn.reads(*partition))
            .collect();
        if !unseen.is_empty() {
            return self.worker.sample(app, turn, unseen.into_iter(), SAMPLE_BYTES.end / 4);
        }
        if has_news && turn.topic.may_compact() {
            self.refetch_marks(app, turn)?;
        }
        let next = |longest: i64| {
            let windows = [true, false].into_iter().flat_map(|forward| {
                let turn = &*turn;
                turn.topic.partitions().filter_map(move |(partition, log)| {
                    Some((forward, (partition, plan::in_full(&turn.marks(partition), log, longest, forward)?)))
                })
            });
            windows.collect::<Vec<_>>()
        };
        let count = next(i64::from(i32::MAX)).len().min(PARTITIONS_PER_TURN);
        let mut windows = match count {
            0 => Vec::new(),
            _ => next((app.turn_bytes(TURN_BYTES) / count as u64 / self.worker.message_size(app, turn)?).max(1) as i64),
        };
        if windows.len() > count {
            // In their natural order, a busy topic's first partitions would always take the turn.
            fastrand::shuffle(&mut windows);
            windows.truncate(count);
        }
        let [forward, backward] = [true, false].map(|direction| {
            Vec::from_iter(windows.iter().filter(|(own, _)| *own == direction).map(|(_, window)| window.clone()))
        });
        let mut reading = self.worker.read_all(app, turn, &forward, &backward)?;
        self.check_for_truncation(app, turn, &mut reading)?;
        Ok(reading)
    }
}
