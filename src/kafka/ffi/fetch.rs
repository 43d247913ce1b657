//! Fetching messages in batches.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::time::Duration;

use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;

use super::{Code, OK, Owned, c_string, check, items, millis, text};
use crate::domain::record::{Header, Record};
use crate::kafka::connection::Client;
use crate::kafka::{Error, Result};

pub enum Fetched<'a> {
    Message(Record<'a>),
    /// The partition has nothing from this offset on.
    End(i64),
    Failed(Error),
}

/// Fetches partitions of one topic in batches. This is librdkafka's simple consumer, which needs no group.
pub struct Fetcher<'a> {
    queue: Owned<rd_kafka_queue_t>,
    topic: Owned<rd_kafka_topic_t>,
    started: Vec<i32>,
    batch: Vec<*mut rd_kafka_message_t>,
    client: PhantomData<&'a Client>,
}

impl<'a> Fetcher<'a> {
    pub fn new(client: &'a Client, topic: &str) -> Result<Self> {
        let handle = client.client().native_ptr();
        let topic = Owned::new(
            unsafe { rd_kafka_topic_new(handle, c_string(topic).as_ptr(), ptr::null_mut()) },
            rd_kafka_topic_destroy,
        )?;
        let queue = Owned::new(unsafe { rd_kafka_queue_new(handle) }, rd_kafka_queue_destroy)?;
        Ok(Self { queue, topic, started: Vec::new(), batch: vec![ptr::null_mut(); 1024], client: PhantomData })
    }

    pub fn start(&mut self, partition: i32, offset: i64) -> Result<()> {
        if unsafe { rd_kafka_consume_start_queue(self.topic.ptr(), partition, offset, self.queue.ptr()) } != 0 {
            return check(unsafe { rd_kafka_last_error() });
        }
        self.started.push(partition);
        Ok(())
    }

    /// What was fetched ahead for the partition is dropped, and never comes out of a later poll.
    pub fn stop(&mut self, partition: i32) {
        self.started.retain(|started| *started != partition);
        unsafe { rd_kafka_consume_stop(self.topic.ptr(), partition) };
    }

    /// Gives `each` what has arrived, with its partition. `now` stands in for a missing timestamp.
    pub fn poll(&mut self, wait: Duration, now: i64, mut each: impl FnMut(i32, Fetched)) {
        let (queue, batch) = (self.queue.ptr(), self.batch.as_mut_ptr());
        // Waiting for a whole batch would hold back the last few messages.
        let count = match unsafe { rd_kafka_consume_batch_queue(queue, 0, batch, self.batch.len()) } {
            ..=0 => unsafe { rd_kafka_consume_batch_queue(queue, millis(wait), batch, 1) },
            count => count,
        };
        for pointer in &self.batch[..count.max(0) as usize] {
            let Ok(owned) = Owned::new(*pointer, rd_kafka_message_destroy) else { continue };
            let message = unsafe { owned.0.as_ref() };
            match message.err {
                OK => unsafe {
                    let timestamp = rd_kafka_message_timestamp(message, ptr::null_mut());
                    let record = Record {
                        offset: message.offset,
                        timestamp: if timestamp < 0 { now } else { timestamp },
                        leader_epoch: Some(rd_kafka_message_leader_epoch(message)).filter(|epoch| *epoch >= 0),
                        value: (!message.payload.is_null()).then(|| items(message.payload.cast(), message.len)),
                        headers: &headers(message),
                    };
                    each(message.partition, Fetched::Message(record));
                },
                Code::RD_KAFKA_RESP_ERR__PARTITION_EOF => each(message.partition, Fetched::End(message.offset)),
                code => each(
                    message.partition,
                    Fetched::Failed(Error::new(code, unsafe { text(rd_kafka_message_errstr(message)) })),
                ),
            }
        }
    }
}

impl Drop for Fetcher<'_> {
    fn drop(&mut self) {
        std::mem::take(&mut self.started).into_iter().for_each(|partition| self.stop(partition));
    }
}

/// rdkafka panics on a header name that is not UTF-8.
unsafe fn headers(message: &rd_kafka_message_t) -> Vec<Header<'_>> {
    let mut all = ptr::null_mut();
    if unsafe { rd_kafka_message_headers(message, &mut all) } != OK {
        return Vec::new();
    }
    let header = |index| unsafe {
        let (mut name, mut value, mut size) = (ptr::null(), ptr::null::<c_void>(), 0);
        (rd_kafka_header_get_all(all, index, &mut name, &mut value, &mut size) == OK)
            .then(|| (CStr::from_ptr(name).to_bytes(), items(value.cast(), size)))
    };
    (0..).map_while(header).collect()
}
