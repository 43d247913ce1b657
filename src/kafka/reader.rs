//! Reading exact ranges of offsets.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode;

use super::connection::{BULK_BYTES, Client, Connection, Context};
use super::ffi::{Fetched, Fetcher};
use super::{Error, Result};
use crate::domain::plan::Window;
use crate::domain::record::Record;

/// How long reading may go without a message before it is given up.
const SILENCE: Duration = Duration::from_secs(20);
const PARTITIONS_AT_ONCE: usize = 64;

/// How far to fetch ahead of what has been asked for.
#[derive(Clone, Copy)]
pub enum Pace {
    Bulk,
    Sample,
}

pub struct Reader {
    client: Client,
}

/// How far a window was read without a gap, and why no further.
#[derive(Clone, Debug)]
pub struct Ended {
    pub reached: i64,
    pub error: Option<Error>,
}

impl Reader {
    pub fn new(connection: &Connection, pace: Pace) -> Result<Self> {
        let (kilobytes, bytes) = ((BULK_BYTES >> 10).to_string(), BULK_BYTES.to_string());
        let ahead: &[(&str, &str)] = match pace {
            Pace::Bulk => &[("queued.max.messages.kbytes", &kilobytes), ("fetch.max.bytes", &bytes)],
            Pace::Sample => {
                &[("queued.min.messages", "1"), ("max.partition.fetch.bytes", "65536"), ("fetch.max.bytes", "1048576")]
            }
        };
        // The defaults pause for a second when the queue is full, and for half of one at the end of a log.
        let prompt = [("fetch.queue.backoff.ms", "1"), ("fetch.wait.max.ms", "10"), ("fetch.error.backoff.ms", "100")];
        // A new client's first question about a topic is often lost with its first connection, and repeated after this.
        let eager = [("retry.backoff.ms", "5")];
        // A batch too large to receive would stop the partition for good.
        let roomy = [("receive.message.max.bytes", "2147483647")];
        Ok(Self { client: connection.client(&[ahead, &prompt, &eager, &roomy].concat(), RDKafkaLogLevel::Info)? })
    }

    /// Gives `each` the messages of each window, in order, with the window's index. `Break` ends a window before its message.
    pub fn read(
        &self,
        topic: &str,
        windows: &[Window],
        stop: &AtomicBool,
        mut each: impl FnMut(usize, &Record) -> ControlFlow<()>,
    ) -> Result<Vec<Ended>> {
        let mut ended: Vec<_> =
            windows.iter().map(|(_, offsets)| Ended { reached: offsets.start, error: None }).collect();
        let mut waiting: VecDeque<usize> = (0..windows.len()).filter(|index| !windows[*index].1.is_empty()).collect();
        let mut open: HashMap<i32, usize> = HashMap::default();
        let mut finished = Vec::new();
        Context::complaint(&self.client);
        let mut fetcher = Fetcher::new(&self.client, topic)?;
        let mut last_heard = Instant::now();
        while !stop.load(Ordering::Relaxed) {
            for _ in 0..waiting.len().min(PARTITIONS_AT_ONCE - open.len()) {
                let Some(index) = waiting.pop_front() else { break };
                let (partition, offsets) = &windows[index];
                if open.contains_key(partition) {
                    waiting.push_back(index);
                } else {
                    fetcher.start(*partition, offsets.start)?;
                    open.insert(*partition, index);
                }
            }
            if open.is_empty() {
                break;
            }
            let mut heard = false;
            fetcher.poll(Duration::from_millis(50), chrono::Utc::now().timestamp_millis(), |partition, fetched| {
                let Some(index) = open.get(&partition).copied() else { return };
                heard = true;
                if advance(&mut ended[index], windows[index].1.end, fetched, |record| each(index, record)).is_break() {
                    open.remove(&partition);
                    finished.push(partition);
                }
            });
            finished.drain(..).for_each(|partition| fetcher.stop(partition));
            if heard {
                last_heard = Instant::now();
            } else if last_heard.elapsed() > SILENCE {
                let cause = Context::complaint(&self.client)
                    .unwrap_or_else(|| "the brokers sent nothing for 20 seconds".to_owned());
                for index in open.values().chain(&waiting) {
                    ended[*index].error = Some(Error::new(RDKafkaErrorCode::OperationTimedOut, cause.clone()));
                }
                break;
            }
        }
        Ok(ended)
    }
}

#[inline]
fn advance(
    ended: &mut Ended,
    end: i64,
    fetched: Fetched,
    mut each: impl FnMut(&Record) -> ControlFlow<()>,
) -> ControlFlow<()> {
    match fetched {
        // Transaction markers and compacted messages leave holes, so a window can end between messages.
        Fetched::Message(Record { offset, .. }) | Fetched::End(offset) if offset >= end => ended.reached = end,
        Fetched::Message(record) if record.offset < ended.reached => {}
        Fetched::Message(record) => {
            each(&record)?;
            ended.reached = record.offset + 1;
        }
        Fetched::End(_) => {
            ended.error = Some(Error::new(RDKafkaErrorCode::OffsetOutOfRange, "the log has become shorter"))
        }
        Fetched::Failed(error) => ended.error = Some(error),
    }
    if ended.reached < end && ended.error.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}
