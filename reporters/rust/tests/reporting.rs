#![cfg(test)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use lastreader_reporter::{Config, Reporter};
use rdkafka::TopicPartitionList;
use rdkafka::consumer::Rebalance;
use rdkafka::message::{OwnedMessage, Timestamp};
use serde_json::{Value, json};

#[derive(serde::Deserialize)]
struct Price {
    #[serde(rename = "net")]
    _net: f64,
}

/// Answers every request with `status`. The function waits for the next request's head and body.
fn listen(status: u16) -> (Config, impl Fn() -> (String, Value)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("http://{}/", listener.local_addr().unwrap());
    let (requests, received) = mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let body = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
            let _ = requests.send((head, body));
            let answer =
                format!("HTTP/1.1 {status} X\r\nlocation: /elsewhere\r\ncontent-length: 14\r\n\r\nrefused secret");
            let _ = stream.get_mut().write_all(answer.as_bytes());
        }
    });
    let config = Config { server, token: Some("secret\n".into()), ..Config::new("sms", "orders") };
    (config, move || received.recv_timeout(Duration::from_secs(60)).unwrap())
}

fn message(topic: &str, partition: i32) -> OwnedMessage {
    OwnedMessage::new(None, None, topic.into(), Timestamp::NotAvailable, partition, 0, None)
}

#[test]
fn reports_news_at_once_and_again_when_dropped() {
    let (config, next) = listen(200);
    let reporter = Reporter::start::<Price>(Config {
        heartbeat: Duration::from_secs(3600),
        release: Some("1.2".into()),
        fallbacks: vec!["net".into()],
        ..config
    });
    reporter.saw(&message("another", 9));
    reporter.saw(&message("orders", 3));
    let (head, body) = next();
    assert!(head.starts_with("POST /api/v1/usage ") && head.contains("authorization: Bearer secret\r\n"), "{head}");
    let expected = json!({
        "group": "sms", "topic": "orders", "source": "typed", "release": "1.2", "partitions": [3],
        "instance": body["instance"].as_str().unwrap(), "reads": ["net"], "requires": ["net"], "fallbacks": ["net"],
    });
    assert_eq!(body, expected);

    let mut assignment = TopicPartitionList::new();
    reporter.context().rebalanced(&Rebalance::Assign(&assignment));
    assignment.add_partition("orders", 4);
    assignment.add_partition("another", 5);
    reporter.context().rebalanced(&Rebalance::Assign(&assignment));
    assert_eq!(next().1["partitions"], json!([3, 4]));
    drop(reporter);
    assert_eq!(next().1["partitions"], json!([3, 4]));
}

struct Warnings(Mutex<Vec<String>>);

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn keeps_trying_with_one_warning_and_no_redirect() {
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let (config, next) = listen(302);
    let reporter = Reporter::start::<Price>(Config { heartbeat: Duration::from_millis(10), ..config });
    reporter.saw(&message("orders", 0));
    for _ in 0..4 {
        assert!(next().0.starts_with("POST /api/v1/usage "));
    }
    let warnings = WARNINGS.0.lock().unwrap();
    assert_eq!(warnings.iter().filter(|line| line.ends_with("HTTP 302 refused [token]")).count(), 1, "{warnings:?}");
}

#[test]
fn standbys_in_one_process_report_under_its_name() {
    let [first, second] = [(); 2].map(|()| {
        let (config, next) = listen(200);
        let _reporter = Reporter::start::<Price>(Config { heartbeat: Duration::from_millis(10), ..config });
        let (_, body) = next();
        assert_eq!((&body["partitions"], &body["reads"]), (&json!([]), &json!(["net"])));
        body["instance"].as_str().unwrap().to_owned()
    });
    assert_ne!(first, second);
    assert_eq!(first.split(' ').next().unwrap(), second.split_once(" (reporter ").unwrap().0);
}
