//! What the libraries alone take, with none of lastreader's own work.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use lastreader::app::threads::{cores, in_parallel};
use lastreader::config::Settings;
use lastreader::domain::plan;
use lastreader::kafka::{Connection, Inspector, Pace, Reader};

fn connection(brokers: &str) -> Connection {
    Connection::new(Settings::parse(&format!("brokers = '{brokers}'")).unwrap().cluster(None).unwrap().1).unwrap()
}

pub fn parse(message: &[u8]) {
    jiter::Jiter::new(message).next_skip().unwrap();
}

/// jiter passes over events that are already in memory, and looks at no key.
pub fn parse_only(events: &[&[u8]]) {
    let shares: Vec<_> = events.chunks(events.len().div_ceil(cores())).collect();
    in_parallel(shares.len(), |worker| shares[worker].iter().copied().for_each(parse));
}

/// librdkafka fetches a whole topic as `scan` has it do, and hands each value to `take`.
pub fn fetch(brokers: &str, topic: &str, take: fn(&[u8])) {
    let connection = connection(brokers);
    let (_, bounds) = Inspector::new(&connection).unwrap().logs(topic).unwrap();
    let windows: Vec<_> = (0..).zip(bounds).map(|(partition, (start, end))| (partition, start..end)).collect();
    let shares = plan::shares(&[], &windows, cores(), 1);
    in_parallel(shares.len(), |worker| {
        let reader = Reader::new(&connection, Pace::Bulk).unwrap();
        let ended = reader.read(topic, &shares[worker], &AtomicBool::new(false), |_, record| {
            take(record.value.unwrap());
            ControlFlow::Continue(())
        });
        assert!(ended.unwrap().iter().all(|window| window.error.is_none()));
    });
}

/// Returns a warm client's requests for what `kadm` fetches: every group's offsets, and every log's bounds.
pub fn requests(brokers: &str) -> impl Fn() + use<> {
    let inspector = Inspector::new(&connection(brokers)).unwrap();
    let names: Vec<_> = inspector.topic_names().unwrap().into_iter().filter(|name| name.starts_with("t-")).collect();
    move || {
        assert!(inspector.groups(true, &BTreeSet::new()).blind_spots.is_empty());
        let topics: Vec<_> = names.iter().map(|name| (name.as_str(), 10)).collect();
        assert!(inspector.bounds(&topics).values().all(Result::is_ok));
    }
}
