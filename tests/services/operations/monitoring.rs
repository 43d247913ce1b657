//! Metrics, probes and the log.

use serde_json::Value;

use super::{get, metric, orders};
use crate::support::{Engine, Kafka, Server, until};

#[test]
fn metrics_follow_the_verdict() {
    let kafka = Kafka::shared();
    let topic = kafka.create_topic("orders", 1, &[("retention.ms", "604800000")]);
    kafka.produce(&topic, orders(0..20, 1));
    let group = kafka.commit("sms", &topic, &[(0, 20)]);
    let server = Server::start(&kafka);
    let which = format!("{topic} --field amount");
    server.ok(&format!("deprecate {which} --replacement money --quiet 1s --owner 'a\"b\\c'"));
    server.ok(&format!("declare {group} {topic} --reads amount"));
    server.expect(&which, "blocked: group-reads in-log");
    let labels = format!(r#"cluster="default",topic="{topic}",kind="--field amount",owner="a\"b\\c""#);
    let value = |name: &str, more: &str| metric(&server, name, &[&labels, more]);
    let remove = |verdict: &str| value("verdict", &format!(r#"step="remove",verdict="{verdict}""#));
    assert_eq!([remove("blocked"), remove("safe")], [Some(1.0), Some(0.0)]);
    assert_eq!([value("blocking_groups", ""), value("read_lag_offsets", "")], [Some(1.0), Some(0.0)]);
    assert_eq!(value("days_to_removal", "latest"), None, "a blocked removal has no latest date");

    server.ok(&format!("declare {group} {topic} --reads money --fallbacks amount"));
    server.expect(&which, "waiting: in-log");
    let days = ["earliest", "latest"].map(|bound| value("days_to_removal", bound).unwrap().round());
    assert_eq!((days, value("blocking_groups", "")), ([7.0, 14.0], Some(0.0)));
    assert!(value("evidence_age_seconds", "").is_some_and(|age| age > 0.0));
    assert!(metric(&server, "read_bytes_total", &[]).is_some_and(|bytes| bytes > 300.0));

    let (_, text) = get(&server, "/metrics");
    for name in text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(include_str!("../../../docs/operations.md").contains(&format!("`{name}")), "{name} is not documented");
    }
    server.ok(&format!("withdraw {which}"));
    assert_eq!(value("verdict", ""), None);
    assert_eq!((get(&server, "/healthz").0, get(&server, "/readyz")), (200, (200, "ready\n".to_owned())));
}

#[test]
fn the_log_can_be_json_at_a_chosen_level() {
    let kafka = Kafka::shared();
    let mut server = Server::start_with(&kafka, Engine::Postgres, "log_format = 'json'");
    until("a line with a field", || server.log(), |log| log.contains("poll default"));
    server.stop("TERM");
    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["message"].is_string()), "{lines:?}");
    assert!(lines.iter().any(|line| line["level"] == "INFO" && line["pass"] == "poll default"), "{lines:?}");

    let mut quiet = Server::start_with(&kafka, Engine::Sqlite, "log_level = 'error'");
    get(&quiet, "/healthz");
    quiet.stop("TERM");
    assert_eq!(quiet.log(), "");
}
