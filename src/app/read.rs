//! Reading messages: in full where a deprecation is open, and by sample elsewhere.

mod full;
mod recheck;
mod sampler;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use foldhash::HashMap;

pub use self::full::FullReader;
pub use self::sampler::Sampler;
use super::turn::Turn;
use super::{App, threads};
use crate::decode::Survey;
use crate::domain::plan::{self, Window};
use crate::domain::record::Record;
use crate::kafka::{self, Connection, Inspector, Pace, Reader};

/// A turn is divided among threads, each with connections of its own, once there is this much for each.
const BYTES_PER_THREAD: u64 = 4 << 20;
/// librdkafka never forgets a partition, and looks at each whenever it fetches, so clients are replaced past this.
const PARTITIONS_PER_CLIENT: usize = 1000;
/// One topic's share of `sample_bytes`.
const SAMPLE_BYTES: Range<u64> = 64 << 10..4 << 20;
/// What a message costs to read, however short its value.
const SMALLEST_SIZE: u64 = 50;
/// Partitions sampled at once.
const WAVE: usize = 32;
/// Partitions read in one turn. Each has a tally of its own in memory.
const PARTITIONS_PER_TURN: usize = 128;

/// What both ways of reading share.
struct Worker {
    cluster: String,
    connection: Connection,
    /// Made when first needed, and again after an error.
    clients: Option<Clients>,
    /// Each topic's mean message size, by which bytes become offsets.
    sizes: HashMap<String, u64>,
    /// Each topic's id and number of partitions when these clients last read it.
    layouts: HashMap<String, (String, usize)>,
}

struct Clients {
    inspector: Inspector,
    /// One for each thread that has been needed.
    bulk: Vec<Reader>,
    sample: Reader,
}

#[derive(Default)]
struct Reading {
    surveys: Vec<(i32, Survey)>,
    error: Option<kafka::Error>,
    /// Why a window ended at a message whose schema cannot be had just now.
    waiting: Option<String>,
}

impl Reading {
    /// Each window stops once it has had `share` bytes.
    fn of(app: &App, turn: &Turn, reader: &Reader, windows: &[Window], share: u64) -> kafka::Result<Self> {
        let mut decoder = turn.decoder(app);
        let tally_of = |(partition, offsets): &Window| {
            let counted = &turn.contents[partition].counted;
            let tally = if Some(offsets.end) <= counted.end() { decoder.tally_of_history() } else { decoder.tally() };
            (tally, counted, counted.has(offsets.start))
        };
        let mut tallies: Vec<_> = windows.iter().map(tally_of).collect();
        let mut meter = app.meter(&turn.cluster);
        let ended = reader.read(&turn.name, windows, &app.stopping, |index, record| {
            meter.add(record.value.map_or(0, <[u8]>::len));
            let (tally, counted, (is_counted, until)) = &mut tallies[index];
            if tally.bytes() >= share {
                return ControlFlow::Break(());
            }
            if record.offset >= *until {
                (*is_counted, *until) = counted.has(record.offset);
            }
            decoder.read(record, !*is_counted, tally);
            if tally.is_waiting() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let mut reading = Self::default();
        for (((partition, offsets), (tally, ..)), ended) in windows.iter().zip(tallies).zip(ended) {
            reading.error = reading.error.or(ended.error);
            let mut survey = decoder.finish(tally, offsets.start..ended.reached);
            reading.waiting =
                reading.waiting.or(survey.census.problem.take().map(|why| format!("in partition {partition}, {why}")));
            if ended.reached > offsets.start {
                reading.surveys.push((*partition, survey));
            }
        }
        Ok(reading)
    }

    fn bytes(&self) -> u64 {
        self.surveys.iter().map(|(_, survey)| survey.bytes).sum()
    }

    fn add(&mut self, other: Self) {
        self.surveys.extend(other.surveys);
        self.error = self.error.take().or(other.error);
        self.waiting = self.waiting.take().or(other.waiting);
    }
}

impl Worker {
    fn new(cluster: &str, connection: &Connection) -> Self {
        Self {
            cluster: cluster.to_owned(),
            connection: connection.clone(),
            clients: None,
            sizes: HashMap::default(),
            layouts: HashMap::default(),
        }
    }

    fn clients(&mut self, turn: &Turn) -> kafka::Result<&mut Clients> {
        // A client keeps what it knows of a topic for minutes, and would ask for the wrong log or partitions.
        let layout = (turn.topic.id.clone(), turn.topic.logs.len());
        let is_crowded =
            || self.layouts.values().map(|(_, partitions)| partitions).sum::<usize>() > PARTITIONS_PER_CLIENT;
        if self.layouts.get(&turn.name).map_or_else(is_crowded, |known| *known != layout) {
            self.clients = None;
            self.layouts.clear();
        }
        self.layouts.insert(turn.name.clone(), layout);
        let connection = &self.connection;
        let connect = || {
            Ok::<_, kafka::Error>(Clients {
                inspector: Inspector::new(connection)?,
                bulk: Vec::new(),
                sample: Reader::new(connection, Pace::Sample)?,
            })
        };
        let clients = self.clients.take().map_or_else(connect, Ok)?;
        Ok(self.clients.insert(clients))
    }

    /// The topic's mean message size. The first time, it is taken from the last few messages of its longest log.
    fn message_size(&mut self, app: &App, turn: &Turn) -> kafka::Result<u64> {
        if let Some(size) = self.sizes.get(&turn.name) {
            return Ok(*size);
        }
        let longest = turn.topic.partitions().max_by_key(|(_, log)| log.len());
        let last_few = longest.map(|(partition, log)| (partition, (log.end - 4).max(log.start)..log.end));
        let mut largest = 0;
        self.clients(turn)?.sample.read(&turn.name, last_few.as_slice(), &app.stopping, |_, record| {
            largest = largest.max(record.value.map_or(0, <[u8]>::len) as u64);
            ControlFlow::Continue(())
        })?;
        Ok(largest.max(SMALLEST_SIZE))
    }

    /// About `bytes` from those of `partitions` that have news: first those never looked at, then the furthest behind.
    ///
    /// A first look is never thinned out to fit, so large messages mean fewer partitions in each turn.
    fn sample(
        &mut self,
        app: &App,
        turn: &Turn,
        partitions: impl Iterator<Item = i32>,
        bytes: u64,
    ) -> kafka::Result<Reading> {
        let backlog = |partition: i32| {
            let (log, contents) = (turn.topic.log(partition)?, turn.contents.get(&partition)?);
            Some((log.end - contents.counted.end().unwrap_or(0).max(log.start), partition, log, contents))
                .filter(|(new, ..)| *new > 0)
        };
        let mut behind: Vec<_> = partitions.filter_map(backlog).collect();
        behind.sort_by_key(|(new, _, _, contents)| (contents.counted.end().is_some(), -new));
        behind.truncate(PARTITIONS_PER_TURN);
        let (mut reading, mut waiting) = (Reading::default(), &behind[..]);
        // The size is only an estimate, so each wave of partitions corrects it for the next.
        while !waiting.is_empty() && reading.bytes() < bytes && reading.error.is_none() && !app.is_stopping() {
            let (size, left) = (self.message_size(app, turn)?, bytes - reading.bytes());
            let affordable = (left / size) as i64;
            let least = if waiting[0].3.counted.end().is_none() { plan::LOOKS } else { 1 };
            let each = (affordable / waiting.len() as i64).max(least);
            let (wave, rest) = waiting.split_at(((affordable / each) as usize).clamp(1, WAVE).min(waiting.len()));
            let windows = wave.iter().flat_map(|(_, partition, log, contents)| {
                plan::sample(contents, log, each).into_iter().map(|offsets| (*partition, offsets))
            });
            let allowance = if rest.is_empty() { left } else { size * each as u64 * wave.len() as u64 };
            reading.add(self.read_within(app, turn, &windows.collect::<Vec<_>>(), allowance)?);
            waiting = rest;
        }
        Ok(reading)
    }

    /// Each window stops once it has had its share of `bytes`.
    fn read_within(&mut self, app: &App, turn: &Turn, windows: &[Window], bytes: u64) -> kafka::Result<Reading> {
        if windows.is_empty() {
            return Ok(Reading::default());
        }
        let reading = Reading::of(app, turn, &self.clients(turn)?.sample, windows, bytes / windows.len() as u64 + 1)?;
        self.confirm(turn, reading)
    }

    /// The surveys keep the windows' order. One that is read `backward` may come in pieces, newest first.
    fn read_all(&mut self, app: &App, turn: &Turn, forward: &[Window], backward: &[Window]) -> kafka::Result<Reading> {
        let windows = [forward, backward].concat();
        if windows.is_empty() {
            return Ok(Reading::default());
        }
        let size = self.sizes.get(&turn.name).copied().unwrap_or(SMALLEST_SIZE);
        // A log that is rewritten shows in the last message read forward, so such a window has one reader.
        let shares = plan::shares(forward, backward, threads::cores(), (BYTES_PER_THREAD / size) as i64);
        let connection = self.connection.clone();
        let readers = &mut self.clients(turn)?.bulk;
        while readers.len() < shares.len() {
            readers.push(Reader::new(&connection, Pace::Bulk)?);
        }
        let read = |worker: usize| Reading::of(app, turn, &readers[worker], &shares[worker], u64::MAX);
        let mut reading = Reading::default();
        for part in threads::in_parallel(shares.len(), read) {
            reading.add(part?);
        }
        reading.surveys.sort_by_cached_key(|(partition, survey)| {
            let start = survey.stretch.offsets.start;
            (windows.iter().position(|(own, offsets)| own == partition && offsets.contains(&start)), Reverse(start))
        });
        self.confirm(turn, reading)
    }

    /// Checks that `reading` is of the log that the turn was planned for, and learns the size of its messages.
    fn confirm(&mut self, turn: &Turn, reading: Reading) -> kafka::Result<Reading> {
        // librdkafka carries on at its old position when a topic is made again.
        self.clients(turn)?.inspector.confirm(&turn.name, &turn.topic.id)?;
        let (bytes, messages) = reading.surveys.iter().fold((0, 0), |(bytes, messages), (_, survey)| {
            (bytes + survey.bytes, messages + survey.stretch.messages as u64)
        });
        if let Some(size) = bytes.checked_div(messages) {
            self.sizes.insert(turn.name.clone(), size.max(SMALLEST_SIZE));
        }
        Ok(reading)
    }

    /// For each window that could be read, whether it has a message that passes `test`.
    fn find(
        &mut self,
        app: &App,
        turn: &Turn,
        windows: &[Window],
        test: impl Fn(usize, &Record) -> bool,
    ) -> kafka::Result<Vec<Option<bool>>> {
        if windows.is_empty() {
            return Ok(Vec::new());
        }
        let clients = self.clients(turn)?;
        let mut found = vec![false; windows.len()];
        let ended = clients.sample.read(&turn.name, windows, &app.stopping, |index, record| {
            found[index] |= test(index, record);
            ControlFlow::Continue(())
        })?;
        clients.inspector.confirm(&turn.name, &turn.topic.id)?;
        Ok(windows
            .iter()
            .zip(ended)
            .zip(found)
            .map(|(((_, offsets), ended), found)| (found || ended.reached == offsets.end).then_some(found))
            .collect())
    }

    /// Saves what was read. Returns whether anything was, and without trouble.
    fn finish(&mut self, app: &App, turn: Turn, reading: kafka::Result<Reading>) -> anyhow::Result<bool> {
        let Reading { surveys, error, waiting } =
            reading.unwrap_or_else(|error| Reading { error: Some(error), ..Reading::default() });
        // The log has moved under the reader, which the next poll will show.
        let moved = error.as_ref().is_some_and(|error| error.is_out_of_range() || error.is_unknown_topic());
        let problem = error.as_ref().filter(|_| !moved).map(ToString::to_string).or(waiting.clone());
        if let Some(problem) = problem.as_ref().filter(|problem| turn.problem() != Some(problem)) {
            tracing::warn!(cluster = self.cluster, topic = turn.name, "cannot read: {problem}");
        }
        if error.as_ref().is_some_and(|error| !error.is_denied()) {
            self.clients = None;
        }
        if error.as_ref().is_some_and(kafka::Error::is_out_of_range) {
            app.bells(&self.cluster).poll.ring();
        }
        turn.save(app, &surveys, problem)?;
        Ok(!surveys.is_empty() && error.is_none() && waiting.is_none())
    }
}

/// The topics with an open deprecation.
pub(super) fn read_in_full(app: &App, cluster: &str) -> anyhow::Result<BTreeSet<String>> {
    app.store.read(|db| {
        Ok(db.all_deprecations(cluster)?.into_iter().filter(|own| own.is_open()).map(|own| own.topic).collect())
    })
}

/// Whether the last poll reached the cluster. Reading one that is down would only wait out time-outs.
fn is_reachable(app: &App, cluster: &str) -> anyhow::Result<bool> {
    Ok(app.store.read(|db| db.cluster(cluster))?.problem.is_none())
}
