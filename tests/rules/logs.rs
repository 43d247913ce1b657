//! Reasons that come from messages, and from how far they have been read.

use std::collections::BTreeMap;

use lastreader::domain::label::{self, Variant};
use lastreader::domain::probe::Probe;
use lastreader::domain::reason::Step::StopWriting;
use lastreader::domain::subject::Subject;
use lastreader::domain::time::Span;
use lastreader::domain::topic::Retention;
use lastreader::domain::verdict::Stage;

use crate::simulation::kafka::Partition;
use crate::simulation::kafka::Shape::{self, Both, New, Old, Undecodable};
use crate::simulation::{World, path};
use crate::story::Kind::{Amount, Event, Fax, Require, Topic, Version};
use crate::story::{empty, migrated, span};

#[test]
fn the_last_old_message_blocks_for_a_day_then_settles_then_leaves() {
    for kind in [Amount, Fax, Version, Event, Topic, Require] {
        let mut world = migrated(kind);
        world.remove("").write(Old).wait("23h 59m 59s").remove("still-written in-log");
        world.wait("1s").remove("writes-settling in-log").wait("5d 23h 59m 59s").remove("writes-settling in-log");
        world.wait("1s").remove("in-log").wait("1s").remove("");
    }
}

#[test]
fn old_messages_hold_stop_writing_only_for_a_field_with_a_replacement() {
    migrated(Amount).write(Old).check(StopWriting, "still-written").wait("7d").check(StopWriting, "");
    for kind in [Fax, Version, Event, Topic] {
        migrated(kind).write(Old).write(Undecodable).check(StopWriting, "");
    }
    assert_eq!(migrated(Require).assess().stop_writing, None);
}

#[test]
fn a_short_quiet_shortens_still_written_but_not_below_stale_after() {
    for (quiet, almost) in [("1h", "59m 59s"), ("0", "4m 59s")] {
        let mut world = migrated(Fax);
        world.deprecation.terms.quiet = span(quiet);
        world.write(Old).wait(almost).remove("still-written in-log").wait("1s").remove("in-log");
    }
}

#[test]
fn a_nightly_producer_holds_a_topic_with_an_hour_of_retention() {
    let mut world = migrated(Fax);
    world.kafka.retention.time = Some(span("1h"));
    for _ in 0..10 {
        world.write(Old).wait("23h").remove("still-written").wait("2h").remove("writes-settling");
    }
    world.wait("6d").remove("");
}

#[test]
fn a_log_that_never_expires_blocks_until_the_records_are_deleted() {
    let mut world = migrated(Fax);
    world.kafka.retention.time = None;
    world.write(Old).write(Old).write(New).wait("30d").remove("kept-forever");
    world.kafka.partitions[0].delete_records(1);
    world.pass().remove("kept-forever");
    world.kafka.partitions[0].delete_records(2);
    world.pass().remove("");
}

#[test]
fn rollout_counts_from_when_the_message_was_seen_to_leave() {
    let mut world = migrated(Fax);
    world.deprecation.terms.rollout = span("2d");
    world.write(Old).wait("8d").wait("1d 23h 59m 59s").remove("in-log").wait("1s").remove("");
}

#[test]
fn the_promised_date_holds_both_steps() {
    let mut world = migrated(Fax);
    world.deprecation.terms.not_before = Some(world.now + span("1s"));
    world.both("not-before").wait("1s").both("");
}

#[test]
fn a_verdict_goes_stale_without_passes() {
    let mut world = migrated(Fax);
    world.outage(span("5m"));
    world.both("").outage(span("1s"));
    world.both("stale").pass().both("");
}

#[test]
fn a_busy_log_may_run_a_little_ahead_of_its_reader() {
    let mut world = migrated(Fax);
    world.budget = 0;
    world
        .write(New)
        .write(New)
        .wait("90s")
        .remove("")
        .wait("1s")
        .remove("not-read")
        .wait("4m")
        .remove("not-read stale");
    world.budget = 10;
    world.pass().remove("");
}

/// A log that was written, without the service reading it, before the deprecation opened.
fn opened_after(world: &mut World, shapes: &[(Shape, &str)]) {
    for (shape, then) in shapes {
        world.kafka.append(0, *shape, None, world.now);
        world.outage(span(then));
        world.observe();
    }
    world.open();
}

#[test]
fn one_old_message_behind_many_new_ones_is_found_and_dated_by_its_timestamp() {
    let mut world = migrated(Amount);
    opened_after(&mut world, &[(Old, "0"), (Old, "2d")]);
    opened_after(&mut world, &[(New, "0"); 2000]);
    world.budget = 1000;
    world.pass().both("not-read").pass().both("not-read").pass().remove("writes-settling in-log");
}

#[test]
fn a_future_timestamp_keeps_its_segment_but_is_not_written_in_the_future() {
    let mut world = migrated(Fax);
    world.kafka.append(0, Old, None, world.now + span("30d"));
    world.observe();
    world.open();
    world.pass().remove("still-written in-log").wait("37d").remove("in-log").wait("1s").remove("");
}

#[test]
fn a_past_timestamp_read_forward_is_dated_when_seen() {
    let mut world = migrated(Fax);
    world.kafka.append(0, Old, None, world.now - span("300d"));
    world.pass().wait("1h").remove("still-written");
}

#[test]
fn what_expired_before_the_deprecation_may_have_been_old() {
    let mut world = migrated(Fax);
    world.kafka.retention.time = Some(span("1h"));
    opened_after(&mut world, &[(Old, "2h"), (New, "0")]);
    world.pass().remove("writes-settling").wait("6d 23h 59m 59s").remove("writes-settling").wait("1s").remove("");
}

#[test]
fn what_expired_during_an_outage_may_have_been_old() {
    let mut world = migrated(Fax);
    world.kafka.retention.time = Some(span("1h"));
    world.kafka.append(0, New, None, world.now);
    world.outage(span("2h"));
    world.pass().remove("writes-settling").wait("7d").remove("");
}

fn compacted() -> World {
    let mut world = migrated(Fax);
    let retention = &mut world.kafka.retention;
    (retention.time, retention.compacts, retention.segment) = (None, true, Span::ZERO);
    world
}

/// Writes a key, then closes its segment and lets the cleaner run.
fn put(world: &mut World, key: u8, shape: Shape) -> &mut World {
    world.kafka.append(0, shape, Some(key), world.now);
    world.pass().wait("1s").write(New).wait("1s")
}

#[test]
fn compacting_the_marked_message_reveals_an_older_one() {
    let mut world = compacted();
    put(put(&mut world, 1, Old), 2, Old).wait("7d");
    put(&mut world, 2, New).remove("kept-forever");
    assert_eq!(world.marks[0].old.map(|mark| mark.offset), Some(0));
    put(&mut world, 1, New).remove("");
}

#[test]
fn what_was_compacted_away_unread_may_have_been_old() {
    let mut world = compacted();
    world.budget = 0;
    put(put(&mut world, 1, Old), 1, New).wait("1h").budget = 100;
    world.pass().remove("writes-settling").wait("7d").remove("");
}

#[test]
fn a_hole_found_reading_backward_is_dated_by_the_message_after_it() {
    let mut world = compacted();
    world.budget = 0;
    put(put(world.write(New).wait("30d"), 1, Old), 1, New).open();
    // The first stretch ends just above the hole, and the second holds only a month-old message.
    world.budget = 3;
    world.pass().pass().remove("writes-settling");
}

#[test]
fn a_quiet_log_is_not_stale_because_two_passes_outran_its_reader() {
    let mut world = migrated(Fax);
    world.budget = 0;
    world.write(New).wait("30s").write(New).remove("");
}

#[test]
fn a_message_with_no_version_counts_as_the_lowest_seen_for_its_type() {
    for (seen, counts) in [(&["1", "2"][..], true), (&["2", label::OTHER], true), (&["0", "1"], false), (&[], false)] {
        let World { mut census, deprecation, .. } = empty(Version);
        let any = census.variants.values().next().unwrap().clone();
        for version in seen.iter().map(|text| Some(label::Version::new(text))).chain([None]) {
            census.variants.insert(Variant { event: Some("Paid".to_owned()), version }, any.clone());
        }
        assert_eq!(Probe::new(&deprecation, &census).takes_unversioned(Some("Paid")), counts, "{seen:?}");
    }
}

#[test]
fn only_the_delete_policy_lets_a_log_expire() {
    for (policy, millis, bytes, expected) in [
        ("delete", "3600000", "-1", "1h"),
        ("delete", "-1", "-1", "forever"),
        ("delete", "9223372036854775807", "1000", "1,000 bytes a partition"),
        ("compact, delete", "3600000", "-1", "1h, compacted"),
        ("compact", "3600000", "1000", "compacted"),
        ("", "3600000", "1000", "forever"),
    ] {
        let settings =
            BTreeMap::from([("cleanup.policy", policy), ("retention.ms", millis), ("retention.bytes", bytes)]);
        assert_eq!(Retention::from_settings(|name| settings.get(name).copied()).unwrap().to_string(), expected);
    }
    assert_eq!(Retention::from_settings(|_| None), None);
}

#[test]
fn a_topic_made_again_is_read_anew_whether_shorter_or_longer() {
    for length in [1, 9] {
        let mut world = migrated(Fax);
        world.write(New).write(New).write(New).kafka.recreate(1);
        (0..length).for_each(|at| world.kafka.append(0, if at == 0 { Old } else { New }, None, world.now));
        world.pass().remove("still-written writes-settling in-log").wait("8d").remove("");
    }
}

#[test]
fn making_a_topic_again_does_not_erase_what_was_written() {
    let mut world = migrated(Fax);
    world.write(Old).kafka.recreate(1);
    world.pass().remove("still-written writes-settling").wait("7d").remove("");
}

#[test]
fn deleting_the_topic_ends_its_drain() {
    let mut world = migrated(Topic);
    world.kafka.retention.time = None;
    world.write(Old).wait("7d").remove("kept-forever");
    world.topic.deleted(world.now);
    world.remove("");
}

#[test]
fn an_added_partition_is_read_from_its_start() {
    let mut world = migrated(Fax);
    world.kafka.partitions.push(Partition::default());
    world.kafka.append(1, Old, None, world.now);
    world.pass().remove("still-written in-log");
}

#[test]
fn an_edit_discards_what_was_proved() {
    let mut world = migrated(Fax);
    world.write(New).remove("").probe.push('x');
    world.remove("not-read").pass().remove("");
}

#[test]
fn an_undecodable_message_matters_as_long_as_an_old_one_would() {
    migrated(Amount).write(Undecodable).both("undecodable").wait("7d").both("undecodable").wait("1s").both("");
    let mut world = migrated(Fax);
    world.kafka.retention.time = Some(span("1h"));
    world.write(Undecodable).wait("6d 23h 59m 59s").remove("undecodable").wait("1s").remove("");
}

#[test]
fn a_name_that_nothing_ever_had_is_taken_for_a_typo() {
    for (name, replacement) in [("amuont", "money"), ("amount", "mony")] {
        let mut world = migrated(Amount);
        world.deprecation.subject = Subject::Field { path: path(name), replacement: Some(path(replacement)) };
        world.both("never-seen");
    }
    for kind in [Fax, Version, Event, Require] {
        let mut world = migrated(kind);
        world.remove("").census = Default::default();
        world.remove("never-seen").write(Old).write(New).remove("still-written in-log");
    }
}

#[test]
fn what_nobody_can_receive_needs_no_word_from_consumers() {
    for kind in [Fax, Version, Event] {
        let mut world = empty(kind);
        world.cluster.watched_since = Some(world.now);
        world.write(Old).consume("sms").wait("7d").remove("group-unknown short-history in-log").wait("1s").both("");
        world.write(Undecodable).check(StopWriting, "group-unknown short-history");
    }
}

#[test]
fn without_replay_an_old_message_counts_until_every_group_has_passed_it() {
    let mut world = migrated(Fax);
    (world.kafka.retention.time, world.deprecation.terms.replay) = (None, false);
    world.write(New).write(Old).write(New).wait("7d");
    for (committed, expected) in
        [(None, "group-behind"), (Some(1), "group-behind"), (Some(2), ""), (Some(9), "group-behind")]
    {
        world.show("sms", 1, committed).remove(expected).check(StopWriting, "");
    }
    world.consume("sms").remove("").forget("sms").remove("group-behind");
}

#[test]
fn a_strict_group_makes_remove_wait_for_the_field_to_be_gone() {
    let mut world = migrated(Amount);
    world.write(Both).both("").declare("sms", "reads=money strict");
    world.check(StopWriting, "").remove("still-written in-log").wait("8d").both("");
}

#[test]
fn stages_follow_the_evidence() {
    let mut world = empty(Amount);
    let mut stages = vec![world.declare("sms", "reads=amount").write(Old).assess().stage];
    stages.push(world.wait("1d").write(Both).assess().stage);
    stages.push(world.declare("sms", "reads=money fallbacks=amount").assess().stage);
    stages.push(world.wait("8d").write(Both).assess().stage);
    stages.push(world.wait("7d").assess().stage);
    assert_eq!(stages, Stage::ALL);
}
