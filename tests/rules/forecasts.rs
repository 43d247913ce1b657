//! Dates, as spans from the moment at which they are asked for.

use lastreader::domain::time::Span;

use crate::simulation::World;
use crate::simulation::kafka::Shape::{New, Old};
use crate::story::Kind::{Fax, Version};
use crate::story::{empty, expanded, migrated, span};

/// The earliest and latest date for `remove`, with `-` for none.
fn dates(world: &World) -> String {
    let remove = world.assess().remove;
    let from_now = |date: Option<_>| date.map_or("-".to_owned(), |date| Span::between(world.now, date).to_string());
    format!("{} to {}", from_now(remove.earliest), from_now(remove.latest))
}

#[test]
fn with_default_settings_an_old_message_leaves_in_seven_to_fourteen_days() {
    let mut world = migrated(Fax);
    assert_eq!(dates(world.write(Old)), "7d to -");
    assert_eq!(dates(world.wait("1d")), "6d to 13d 5m 30s");
    world.deprecation.terms.rollout = span("2d");
    assert_eq!(dates(&world), "8d to 15d 5m 30s");
}

#[test]
fn a_date_that_has_passed_makes_nothing_safe() {
    let mut world = migrated(Fax);
    world.write(Old).wait("7d").write(New).wait("7d").remove("in-log");
    assert_eq!(dates(&world), "0s to 5m 30s");
    assert_eq!(dates(world.wait("1s").remove("")), "- to -");
}

#[test]
fn retention_counts_from_the_largest_timestamp_before_the_message() {
    let mut world = migrated(Fax);
    world.kafka.append(0, New, None, world.now + span("10d"));
    assert_eq!(dates(world.pass().write(Old).wait("1d")), "16d to 23d 5m 30s");
}

#[test]
fn compaction_has_no_latest_date_and_size_or_hidden_retention_has_none() {
    let mut world = migrated(Fax);
    world.write(Old).wait("1d").kafka.retention.compacts = true;
    assert_eq!(dates(world.pass()), "6d to -");
    (world.kafka.retention.time, world.kafka.retention.bytes) = (None, Some(1 << 30));
    assert_eq!(dates(world.pass().remove("writes-settling in-log")), "- to -");
    world.topic.retention = None;
    assert_eq!(dates(world.remove("writes-settling in-log")), "- to -");
}

#[test]
fn a_blocked_verdict_has_the_earliest_date_if_everyone_acted_today() {
    assert_eq!(dates(expanded().declare("sms", "reads=amount").wait("20d")), "7d to -");
}

#[test]
fn waiting_on_consumers_ends_when_the_last_message_has_left() {
    let mut world = empty(Version);
    world.cluster.watched_since = Some(world.now);
    world.consume("sms").write(Old).wait("1d").remove("group-unknown short-history writes-settling in-log");
    assert_eq!(dates(&world), "6d to 13d 5m 30s");
}
