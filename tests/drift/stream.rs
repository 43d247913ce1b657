//! A topic that is read pass by pass, as the service reads one.

use lastreader::decode::{Decoder, Setup};
use lastreader::domain::census::Census;
use lastreader::domain::drift::{Baseline, Sample, Sign};
use lastreader::domain::record::Record;
use lastreader::domain::time;
use serde_json::Value;

#[derive(Clone, Default)]
pub struct Stream {
    pub census: Census,
    pub baseline: Baseline,
    /// By partition: the next offset, and where the census has got to.
    ends: Vec<(i64, Option<i64>)>,
    clock: i64,
}

impl Stream {
    /// A topic with one partition, whose first look finds `history`.
    pub fn with(history: impl IntoIterator<Item = Value>) -> Self {
        let mut stream = Self::default();
        assert_eq!(stream.pass(history), [""; 0]);
        stream
    }

    /// Each sign's title and first offset.
    pub fn pass(&mut self, messages: impl IntoIterator<Item = Value>) -> Vec<String> {
        let texts: Vec<String> = messages.into_iter().map(|message| message.to_string()).collect();
        let signs = self.read(&[texts.iter().map(String::as_str).collect()]);
        signs.iter().filter(|sign| breaks(sign)).map(|sign| format!("{}: {}", sign.title(), sign.first)).collect()
    }

    /// Messages that a sample passes over.
    pub fn skip(&mut self, messages: i64) {
        self.ends[0].0 += messages;
    }

    /// Reads one stretch of each partition.
    pub fn read(&mut self, partitions: &[Vec<&str>]) -> Vec<Sign> {
        self.ends.resize(partitions.len(), (0, None));
        let setup = Setup {
            sources: self.census.sources(None, None),
            maps: self.census.maps.clone(),
            profiles: true,
            ..Setup::default()
        };
        let mut decoder = Decoder::new(&setup);
        let before = self.census.clone();
        let mut surveys = Vec::new();
        for ((partition, messages), (next, counted)) in (0..).zip(partitions).zip(&mut self.ends) {
            let (mut tally, from) = (decoder.tally(), *next);
            for (timestamp, message) in (self.clock..).zip(messages) {
                let record = Record { offset: *next, timestamp, value: Some(message.as_bytes()), ..Record::default() };
                decoder.read(&record, true, &mut tally);
                *next += 1;
            }
            if *next > from {
                surveys.push((partition, counted.replace(*next), decoder.finish(tally, from..*next)));
            }
        }
        self.clock += 1_000_000;
        surveys.iter().for_each(|(.., survey)| self.census.add(&survey.census));
        self.census.settle(true);
        let samples: Vec<_> = surveys
            .iter()
            .map(|(partition, counted_to, survey)| Sample {
                partition: *partition,
                trace: &survey.trace,
                from: survey.stretch.offsets.start,
                counted_to: *counted_to,
            })
            .collect();
        self.baseline.observe(&samples, &before, &self.census, time::from_millis(self.clock))
    }
}

/// Whether it is raised even where no group has said what it needs.
pub fn breaks(sign: &Sign) -> bool {
    sign.change(&Default::default()).breaking
}
