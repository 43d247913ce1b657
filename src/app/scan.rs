//! A census of one topic or file, with no server and no database.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, anyhow, bail};
use parking_lot::Mutex;
use serde::Serialize;

use super::schemas::ClusterSchemas;
use super::threads::{self, cores};
use super::turn;
use crate::config::{self, Settings, TopicSettings};
use crate::decode::{Decoder, MAX_MESSAGE_BYTES, Schemas, Setup};
use crate::domain::census::Census;
use crate::domain::contents::Contents;
use crate::domain::envelope::Envelope;
use crate::domain::label::Version;
use crate::domain::path::Path;
use crate::domain::plan::Window;
use crate::domain::record::Record;
use crate::domain::time::Time;
use crate::domain::topic::Log;
use crate::domain::value::Types;
use crate::domain::{plan, words};
use crate::kafka::{Connection, Inspector, Pace, Reader};

/// Small enough to stay in a core's cache between reading and walking.
const BLOCK_BYTES: usize = 256 << 10;
/// Fewer are not worth another connection.
const OFFSETS_PER_THREAD: i64 = 1000;

/// Is told how much there is to read, and then of each piece read.
pub trait Progress: Sync {
    fn total(&self, amount: u64);
    fn advance(&self, amount: u64);
}

impl Progress for () {
    fn total(&self, _: u64) {}
    fn advance(&self, _: u64) {}
}

#[derive(Debug, Serialize)]
pub struct ScanReport {
    /// Every message read, tombstones and undecodable ones included.
    pub messages: u64,
    pub tombstones: u64,
    pub undecodable: u64,
    /// Undecodable messages by cause.
    pub faults: BTreeMap<String, u64>,
    /// For a sample, how many offsets the log holds.
    pub sampled_from: Option<i64>,
    pub formats: Vec<String>,
    pub envelopes: Vec<Envelope>,
    pub events: Vec<EventCount>,
    pub versions: Vec<VersionCount>,
    pub fields: Vec<FieldCount>,
}

#[derive(Debug, Serialize)]
pub struct EventCount {
    pub event: String,
    pub count: u64,
}

#[derive(Debug, Serialize)]
pub struct VersionCount {
    pub version: Version,
    pub count: u64,
}

#[derive(Debug, Serialize)]
pub struct FieldCount {
    pub path: Path,
    /// Messages that have the path, null or not.
    pub count: u64,
    pub types: Types,
}

pub struct Scan {
    pub census: Census,
    pub sampled_from: Option<i64>,
}

impl Scan {
    pub fn report(&self) -> ScanReport {
        let census = &self.census;
        ScanReport {
            messages: census.messages,
            tombstones: census.tombstones,
            undecodable: census.undecodable,
            faults: census.faults.clone(),
            sampled_from: self.sampled_from,
            formats: census.formats.iter().cloned().collect(),
            envelopes: census.envelopes.iter().copied().collect(),
            events: census.events().into_iter().map(|(event, count)| EventCount { event, count }).collect(),
            versions: census.versions().into_iter().map(|(version, count)| VersionCount { version, count }).collect(),
            fields: census
                .fields()
                .into_iter()
                .map(|(path, field)| FieldCount { path, count: field.seen.count, types: field.types })
                .collect(),
        }
    }
}

/// Runs `work` on `workers` threads, each with its number and a decoder, and adds up what they counted.
fn in_parallel(
    workers: usize,
    settings: &TopicSettings,
    schemas: &Schemas,
    profiles: bool,
    work: impl Fn(usize, &mut Decoder) -> anyhow::Result<Census> + Sync,
) -> anyhow::Result<Census> {
    let setup = Setup { profiles, ..turn::setup(settings, &Census::default()) };
    let mut census = Census::default();
    let work = |worker| work(worker, &mut Decoder::new(&setup).with_schemas(schemas.clone()));
    for counted in threads::in_parallel(workers, work) {
        census.add(&counted?);
    }
    census.settle(settings.version.is_none());
    Ok(census)
}

/// Reads all of a topic, or about `sample` messages spread over it. Progress is in offsets.
pub fn topic(
    settings: &Settings,
    cluster: Option<&str>,
    name: &str,
    sample: Option<i64>,
    progress: &dyn Progress,
) -> anyhow::Result<Scan> {
    let (cluster, cluster_settings) = settings.cluster(cluster).map_err(anyhow::Error::msg)?;
    let topic_settings = settings.topic(cluster, name);
    let schemas = ClusterSchemas::open(settings, cluster)?.of(name, &topic_settings);
    let connection = Connection::new(cluster_settings)?;
    let inspector = Inspector::new(&connection)?;
    inspector.cluster()?;
    let (id, bounds) = inspector.logs(name).map_err(|error| match inspector.topic_names() {
        Ok(names) if error.is_unknown_topic() => {
            anyhow!("topic `{name}` does not exist.{}", words::did_you_mean(name, names))
        }
        _ => anyhow!("cannot read topic `{name}`: {error}"),
    })?;
    let logs: Vec<Log> = bounds.iter().map(|(start, end)| Log::new(*start, *end, Time::default())).collect();
    let retained: i64 = logs.iter().map(Log::len).sum();
    let sample = sample.filter(|messages| *messages < retained);
    let windows_of = |log: &Log| match sample {
        Some(messages) => plan::sample(
            &Contents::default(),
            log,
            (messages as f64 * log.len() as f64 / retained as f64).ceil() as i64,
        ),
        None => Vec::from_iter(Some(log.start..log.end)),
    };
    let windows: Vec<Window> = (0..)
        .zip(&logs)
        .flat_map(|(partition, log)| windows_of(log).into_iter().map(move |offsets| (partition, offsets)))
        .collect();
    progress.total(windows.iter().map(|(_, offsets)| (offsets.end - offsets.start) as u64).sum());
    let shares = plan::shares(&[], &windows, cores(), OFFSETS_PER_THREAD);
    let census = in_parallel(shares.len(), &topic_settings, &schemas, false, |worker, decoder| {
        let reader = Reader::new(&connection, if sample.is_some() { Pace::Sample } else { Pace::Bulk })?;
        read_windows(&reader, &inspector, name, shares[worker].clone(), decoder, progress)
            .with_context(|| format!("cannot read topic `{name}`"))
    })?;
    inspector.confirm(name, &id)?;
    Ok(Scan { census, sampled_from: sample.map(|_| retained) })
}

fn read_windows(
    reader: &Reader,
    inspector: &Inspector,
    topic: &str,
    mut windows: Vec<Window>,
    decoder: &mut Decoder,
    progress: &dyn Progress,
) -> anyhow::Result<Census> {
    // Only the census is kept, so one tally can take every partition.
    let mut tally = decoder.tally();
    while !windows.is_empty() {
        let ended = reader.read(topic, &windows, &AtomicBool::new(false), |_, record| {
            decoder.read(record, true, &mut tally);
            if tally.messages() % 1024 == 0 {
                progress.advance(1024);
            }
            if tally.is_waiting() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let mut overtaken = Vec::new();
        for ((partition, offsets), ended) in windows.into_iter().zip(ended) {
            let Some(error) = ended.error else { continue };
            // Retention has deleted what was to be read next, so go on from the log's new start.
            let start = if error.is_out_of_range() {
                inspector.logs(topic)?.1.get(partition as usize).map(|(start, _)| *start)
            } else {
                None
            };
            overtaken.push((partition, start.filter(|start| *start > ended.reached).ok_or(error)?..offsets.end));
        }
        windows = overtaken;
    }
    let census = decoder.finish(tally, 0..0).census;
    census.problem.clone().map_or(Ok(census), |problem| Err(anyhow!(problem)))
}

/// Hands out whole lines, a block at a time.
struct Blocks<R> {
    source: R,
    /// The start of a line that the last block cut.
    rest: Vec<u8>,
    is_first: bool,
}

impl<R: Read> Blocks<R> {
    /// Leaves `block` empty at the end.
    fn next(&mut self, block: &mut Vec<u8>) -> anyhow::Result<()> {
        block.clear();
        block.append(&mut self.rest);
        loop {
            // Of a line that is too long, only enough is kept to be refused.
            block.truncate(MAX_MESSAGE_BYTES + 1);
            let from = block.len();
            block.reserve(BLOCK_BYTES);
            if (&mut self.source).take(BLOCK_BYTES as u64).read_to_end(block)? == 0 {
                break;
            }
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', &block[from..]) {
                self.rest.extend(block.drain(from + end + 1..));
                break;
            }
        }
        if std::mem::take(&mut self.is_first)
            && lines(block).next().is_some_and(|line| matches!(line, b"{" | b"[" | b"[{"))
        {
            bail!(
                "it is JSON spread over several lines, and one message a line is needed; `jq -c .` or `jq -c '.[]'` converts it"
            );
        }
        Ok(())
    }
}

fn lines(block: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', block).chain([block.len()]);
    ends.map(move |end| block[std::mem::replace(&mut start, end + 1)..end].trim_ascii()).filter(|line| !line.is_empty())
}

/// Reads one message a line. Progress is in bytes.
pub fn file(source: impl Read + Send, settings: &TopicSettings, progress: &dyn Progress) -> anyhow::Result<Scan> {
    read_lines(source, settings, false, progress)
}

/// Like [`file`], and notes the formats of strings and the scale of numbers.
pub fn examples(source: impl Read + Send, settings: &TopicSettings) -> anyhow::Result<Census> {
    read_lines(source, settings, true, &()).map(|scan| scan.census)
}

fn read_lines(
    source: impl Read + Send,
    settings: &TopicSettings,
    profiles: bool,
    progress: &dyn Progress,
) -> anyhow::Result<Scan> {
    let blocks = Mutex::new(Blocks { source: config::as_utf8(source), rest: Vec::new(), is_first: true });
    let census = in_parallel(cores(), settings, &Schemas::default(), profiles, |_, decoder| {
        let (mut tally, mut block) = (decoder.tally(), Vec::new());
        loop {
            blocks.lock().next(&mut block)?;
            if block.is_empty() {
                return Ok(decoder.finish(tally, 0..0).census);
            }
            lines(&block)
                .for_each(|line| decoder.read(&Record { value: Some(line), ..Record::default() }, true, &mut tally));
            progress.advance(block.len() as u64);
        }
    })?;
    Ok(Scan { census, sampled_from: None })
}
