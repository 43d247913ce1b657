//! After a restore, nothing from the backup makes a verdict safe until it is confirmed.

use lastreader::domain::group::Sighting;
use lastreader::domain::reason::Code;
use lastreader::domain::standing::State::{Clear, Fallback, Reading, Unknown, Waived};
use lastreader::domain::usage::UsageSource;

use crate::simulation::kafka::Shape::{New, Old, Undecodable};
use crate::simulation::{World, needs};
use crate::story::Kind::{Fax, Require, Topic};
use crate::story::{empty, expanded, migrated, span};

#[test]
fn a_safe_verdict_waits_for_the_team_and_the_owner() {
    let mut world = expanded();
    world.declare("sms", "reads=money").wait("7d").both("");
    world.restore().is("sms", Unknown).both("group-unknown short-history");
    world.clone().waive_reason(Code::ShortHistory).wait("20d").both("group-unknown");
    world.declare("sms", "reads=money").is("sms", Clear).both("short-history groups-settling");
    world.waive_reason(Code::ShortHistory).wait("7d").both("");
    world.restore().both("group-unknown short-history");
}

#[test]
fn a_reader_that_never_commits_is_waited_for_until_its_declaration_is_due() {
    let mut world = expanded();
    world.declare("sms", "reads=money").restore().wait("30d").declare("sms", "reads=money").wait("59d 23h 59m 58s");
    assert_eq!(world.both("short-history").assess().remove.latest, Some(world.now + span("1s")));
    world.wait("1s").both("");
}

#[test]
fn a_read_in_the_backup_still_counts() {
    expanded().declare("sms", "reads=amount").restore().is("sms", Reading);
}

#[test]
fn a_group_that_had_finished_migrating_is_unknown_and_not_reading() {
    let mut world = expanded();
    world.declare("sms", "reads=amount").migrating("sms").declare("sms", "reads=money fallbacks=amount");
    world.restore().is("sms", Unknown).declare("sms", "reads=money fallbacks=amount").is("sms", Fallback);
}

#[test]
fn each_declarer_must_be_heard_from() {
    let mut world = expanded();
    world.accept("sms", UsageSource::Declared, "batch", &[], needs("reads=id"));
    world.declare("sms", "reads=money").restore().declare("sms", "reads=money").is("sms", Unknown);
    assert!(world.group("sms").advice.contains("--as batch"));
    world.clone().traced("sms", "pod", "reads=money").is("sms", Unknown);
    world.clone().typed("sms", "pod", &[0], "versions=2").is("sms", Unknown);
    world.clone().typed("sms", "pod", &[0], "reads=money").is("sms", Unknown);
    world.clone().not_affected("sms").is("sms", Clear);
    world.accept("sms", UsageSource::Declared, "batch", &[], needs("reads=id"));
    world.is("sms", Clear);
}

#[test]
fn each_reported_partition_must_be_reported_again_unless_the_team_declares() {
    let mut world = expanded();
    world.typed("sms", "a", &[0], "reads=money").typed("sms", "b", &[1], "reads=money");
    world.typed("sms", "standby", &[], "reads=money").restore();
    world.typed("sms", "a", &[0], "reads=money").is("sms", Unknown);
    world.clone().declare("sms", "reads=money").is("sms", Clear);
    world.typed("sms", "c", &[1], "reads=money").is("sms", Clear);
}

#[test]
fn tracing_starts_again_since_a_rare_read_may_be_lost() {
    let trace_for = |world: &mut World, days| {
        for _ in 0..days {
            world.wait("1d").traced("sms", "pod", "reads=money");
        }
    };
    let mut world = expanded();
    trace_for(&mut world, 36);
    world.is("sms", Clear).restore();
    trace_for(&mut world, 34);
    world.is("sms", Unknown);
    trace_for(&mut world, 1);
    world.is("sms", Clear);
}

#[test]
fn a_pattern_must_be_declared_again() {
    let mut world = expanded();
    world.consume("cache-1").declare("cache-*", "reads=money").restore().is("cache-*", Unknown);
    world.declare("cache-*", "reads=money").is("cache-*", Clear);
}

#[test]
fn an_answer_must_be_given_again_or_no_longer_be_needed() {
    for usage in ["reads=amount", "reads=*", "reads=money"] {
        let mut world = expanded();
        world.declare("sms", usage).not_affected("sms").is("sms", Clear).restore().is("sms", Unknown);
        world.clone().wait("100d").both("group-unknown");
        world.clone().declare("sms", "reads=*").is("sms", Unknown);
        world.clone().declare("sms", "reads=money").is("sms", Clear);
        world.not_affected("sms").is("sms", Clear);
    }
}

#[test]
fn for_a_topic_kafka_is_believed_and_an_old_answer_is_not() {
    let mut world = empty(Topic);
    world.kafka.moved.insert("moved", Sighting { members: 1, offsets: [(0, 0)].into() });
    world.write(Old).declare("moved", "reads=id").show("idle", 0, Some(0)).not_affected("idle").is("idle", Clear);
    world.restore().is("moved", Clear).is("idle", Unknown).not_affected("idle").is("idle", Clear);
}

#[test]
fn every_waiver_ends_and_can_be_given_again() {
    let mut world = expanded();
    world.declare("sms", "reads=amount").waive_group("sms").both("").restore().is("sms", Reading);
    assert!(world.assess().notes[0].contains("ended the waiver of `sms`"));
    world.waive_group("sms").is("sms", Waived).waive_reason(Code::ShortHistory).both("");

    let mut world = migrated(Fax);
    world.write(Undecodable).waive_reason(Code::Undecodable).remove("");
    world.restore().remove("group-unknown undecodable short-history");
}

#[test]
fn a_retired_group_that_may_have_come_and_gone_is_waited_for_like_a_new_one() {
    let mut world = expanded();
    world.declare("sms", "reads=money").show("old", 0, Some(0)).retire("old").forget("old").wait("7d").both("");
    world.restore().declare("sms", "reads=money").wait("7d").both("short-history");
}

#[test]
fn lost_settings_hold_a_deprecation_that_no_reader_could() {
    for kind in [Fax, Require] {
        let mut world = migrated(kind);
        world.write(New).remove("").restore().remove("short-history").open();
        world.pass().remove("");
    }
}

#[test]
fn a_closed_deprecation_waits_too_since_its_reopening_may_be_lost() {
    let mut world = migrated(Fax);
    world.write(New).remove("").deprecation.closed_at = Some(world.now);
    world.wait("1s").restore().remove("short-history");
    world.clone().wait("90d").remove("");
    world.waive_reason(Code::ShortHistory).remove("");
}

#[test]
fn a_later_deprecation_waits_wherever_a_missing_reader_matters() {
    let mut world = expanded();
    world.declare("sms", "reads=money").restore().open();
    world.pass().both("group-unknown short-history");

    let mut world = empty(Require);
    world.kafka.retention.time = None;
    world.deprecation.terms.replay = false;
    world.write(Old).consume("sms").wait("8d").remove("").restore().open();
    world.pass().remove("short-history");
}

#[test]
fn the_sentences_say_why_and_what_to_do() {
    let mut world = expanded();
    world.declare("a", "reads=money").typed("b", "pod", &[0], "reads=money").consume("c").not_affected("c");
    let reasons = world.waive_group("c").restore().wait("2h").assess().remove.reasons;
    let messages = reasons.iter().map(|reason| &reason.message);
    let notes = world.assess().notes;
    insta::assert_snapshot!(Vec::from_iter(messages.chain(&notes).map(String::as_str)).join("\n"));
}
