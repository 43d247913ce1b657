//! A topic's census and extents, made by the real decoder from messages in memory.

use std::collections::BTreeMap;

use lastreader::decode::{Decoder, Setup};
use lastreader::domain::census::Census;
use lastreader::domain::contents::Contents;
use lastreader::domain::holdings::Holdings;
use lastreader::domain::record::{Header, Record};
use lastreader::domain::time::{self, Span};
use lastreader::domain::topic::{Log, Topic};
use serde_json::Value;

#[derive(Default)]
pub struct ReadLog {
    pub census: Census,
    pub topic: Topic,
    contents: BTreeMap<i32, Contents>,
    now_ms: i64,
}

impl ReadLog {
    pub fn of(messages: impl IntoIterator<Item = Value>) -> Self {
        let mut log = Self::default();
        log.write(0, &[], messages);
        log
    }

    /// Appends and reads the messages, a second apart.
    pub fn write(&mut self, partition: usize, headers: &[Header], messages: impl IntoIterator<Item = Value>) {
        self.topic.logs.resize(self.topic.logs.len().max(partition + 1), Log::new(0, 0, time::from_millis(0)));
        let log = &mut self.topic.logs[partition];
        let mut decoder = Decoder::new(&Setup { profiles: true, ..Setup::default() });
        let (mut tally, start) = (decoder.tally(), log.end);
        for text in messages.into_iter().map(|message| message.to_string()) {
            self.now_ms += 1000;
            let (offset, timestamp, value) = (log.end, self.now_ms, Some(text.as_bytes()));
            decoder.read(&Record { offset, timestamp, value, headers, leader_epoch: None }, true, &mut tally);
            log.end += 1;
        }
        let survey = decoder.finish(tally, start..log.end);
        self.census.absorb(&survey.census, true);
        let contents = self.contents.entry(partition as i32).or_default();
        contents.absorb(&survey.contents, &self.census, log, time::from_millis(self.now_ms));
    }

    /// An offset that holds a transaction marker.
    pub fn write_marker(&mut self) {
        let end = &mut self.topic.logs[0].end;
        self.contents.entry(0).or_default().counted.insert(*end..*end + 1);
        *end += 1;
    }

    pub fn expire_below(&mut self, offset: i64) {
        self.topic.logs[0].start = offset;
    }

    pub fn pass(&mut self, span: Span) {
        self.now_ms += span.as_millis();
    }

    pub fn holdings(&self) -> Holdings<'_> {
        Holdings::new(&self.census, &self.topic, &self.contents)
    }
}

pub fn times(count: usize, message: Value) -> impl Iterator<Item = Value> {
    std::iter::repeat_n(message, count)
}
