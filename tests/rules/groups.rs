//! Which groups count, and what holds while they may be missing or may roll back.

use lastreader::domain::cluster::BlindSpot;
use lastreader::domain::group::Sighting;
use lastreader::domain::reason::Step::StopWriting;
use lastreader::domain::standing::State::{Clear, Fallback, Reading, Unknown};

use crate::simulation::kafka::Shape::{Both, New, Old};
use crate::story::Kind::{Amount, Fax, Require, Topic};
use crate::story::{empty, expanded, migrated, span};

#[test]
fn a_group_settles_for_quiet_after_it_migrates_and_again_after_a_rollback() {
    let mut world = expanded();
    world.both("no-consumers").consume("sms").both("group-unknown");
    for _ in 0..2 {
        world.declare("sms", "reads=amount").both("group-reads").declare("sms", "reads=money");
        world.wait("6d 23h 59m 59s").both("groups-settling").wait("1s").both("");
    }
}

#[test]
fn usage_from_before_the_deprecation_settles_from_when_it_changed() {
    let mut world = expanded();
    world.declare("sms", "reads=amount").wait("9d").declare("sms", "reads=money").wait("6d").open();
    world.declare("sms", "reads=money").both("groups-settling").wait("1d").both("");
}

#[test]
fn a_short_history_holds_until_a_monthly_job_would_have_run() {
    let mut world = expanded();
    world.cluster.watched_since = Some(world.now);
    world.declare("sms", "reads=money").wait("34d 23h 59m 59s").both("short-history").wait("1s").both("");
    world.outage(span("7d"));
    world.pass().both("").outage(span("7d 1s"));
    world.pass().both("short-history");
}

#[test]
fn hidden_groups_hold_and_a_long_blindness_restarts_the_history() {
    for (blind_for, afterwards) in [("7d", ""), ("7d 1s", "short-history")] {
        let mut world = expanded();
        world.declare("sms", "reads=money").wait("7d").kafka.blind_spots.insert(BlindSpot::MayNotList);
        world.wait(blind_for).both("groups-hidden").kafka.blind_spots.clear();
        world.pass().both(afterwards);
    }
}

#[test]
fn requiring_a_field_minds_hidden_groups_only_without_replay() {
    let mut world = empty(Require);
    world.kafka.retention.time = None;
    world.kafka.blind_spots.insert(BlindSpot::MayNotList);
    world.write(Old).wait("7d").remove("kept-forever").deprecation.terms.replay = false;
    world.remove("groups-hidden");
}

#[test]
fn an_idle_caught_up_reader_still_blocks() {
    migrated(Fax).write(Old).consume("audit").declare("audit", "reads=fax").wait("30d").both("group-reads");
}

#[test]
fn a_group_that_stopped_or_never_committed_has_old_messages_ahead() {
    let mut world = migrated(Fax);
    (world.kafka.retention.time, world.deprecation.terms.replay) = (None, false);
    world.write(New).consume("sms").write(Old).write(New).wait("7d").remove("group-behind").consume("sms").remove("");
    world.show("cache", 1, None).remove("group-unknown group-behind");
}

#[test]
fn a_forgotten_group_counts_until_retired_and_again_when_it_returns() {
    let mut world = expanded();
    world.declare("sms", "reads=money").show("monthly", 0, Some(1)).forget("monthly").wait("40d").both("group-unknown");
    world.retire("monthly").both("").show("monthly", 0, Some(1)).both("group-unknown");
    world.forget("monthly").both("group-unknown").retire("monthly").both("");
    world.declare("monthly", "reads=amount").both("group-reads");
}

#[test]
fn a_group_with_members_cannot_be_retired() {
    expanded().consume("sms").retire("sms").both("group-unknown");
}

#[test]
fn an_ignored_group_is_shown_and_never_counts() {
    let mut world = expanded();
    world.ignored.push("console-consumer-*".to_owned());
    world.consume("console-consumer-7").declare("console-consumer-7", "reads=amount").both("no-consumers");
    assert!(world.group("console-consumer-7").ignored);
}

#[test]
fn groups_that_match_a_pattern_share_its_state() {
    let mut world = expanded();
    world.consume("cache-1").consume("cache-2").both("group-unknown group-unknown");
    world.declare("cache-*", "reads=money").wait("7d").consume("cache-3").both("");
    assert_eq!(world.group("cache-*").matches, ["cache-1", "cache-2", "cache-3"]);
    world.declare("cache-2", "reads=amount").is("cache-*", Reading).forget("cache-2").is("cache-*", Reading);
}

#[test]
fn a_pattern_does_not_hide_a_group_that_is_migrating() {
    let mut world = expanded();
    world.declare("cache-*", "reads=money").consume("cache-1").migrating("cache-1").is("cache-*", Reading);
    world.not_affected("cache-*").is("cache-*", Clear);
}

#[test]
fn a_pattern_is_as_far_behind_as_its_slowest_lasting_group() {
    let mut world = migrated(Fax);
    (world.kafka.retention.time, world.deprecation.terms.replay) = (None, false);
    world.declare("job-*", "reads=id").write(Old).consume("sms").consume("job-1").show("job-2", 0, Some(0)).wait("7d");
    world.remove("group-behind").forget("job-2").remove("").declare("job-2", "reads=id").remove("group-behind");
}

#[test]
fn a_group_moves_to_the_replacement_topic_and_may_roll_back() {
    let mut world = empty(Topic);
    let on_replacement = |members| [("sms", Sighting { members, offsets: [(0, 1)].into() })].into();
    world.write(Old).consume("sms").is("sms", Reading).kafka.moved = on_replacement(1);
    world
        .pass()
        .is("sms", Fallback)
        .show("sms", 0, Some(1))
        .wait("4m 59s")
        .is("sms", Fallback)
        .wait("1s")
        .is("sms", Clear);
    world.kafka.moved = on_replacement(0);
    world
        .pass()
        .is("sms", Clear)
        .wait("1h")
        .consume("sms")
        .is("sms", Reading)
        .show("sms", 0, Some(1))
        .is("sms", Reading);
}

#[test]
fn a_group_that_left_a_topic_for_nowhere_is_unknown_until_the_topic_is_empty() {
    let mut world = empty(Topic);
    world.write(Old).consume("sms").forget("sms").is("sms", Unknown).check(StopWriting, "group-unknown");
    world.wait("8d").both("");
}

#[test]
fn a_group_that_reads_only_the_replacement_is_at_risk_until_it_passes_the_last_old_message() {
    let mut world = empty(Amount);
    world.write(Old).write(Both).declare("sms", "reads=money").declare("crm", "reads=id");
    world.declare("billing", "reads=money fallbacks=amount");
    assert_eq!(["sms", "crm", "billing"].map(|name| world.group(name).at_risk), [true, false, false]);
    assert!(world.show("sms", 1, Some(0)).group("sms").at_risk);
    assert!(!world.show("sms", 1, Some(1)).group("sms").at_risk);
}

#[test]
fn a_reader_is_broken_once_messages_lack_the_field_for_longer_than_its_rarity_explains() {
    for (shapes, broken) in [([Old; 20], true), (std::array::from_fn(|at| if at == 19 { Old } else { New }), false)] {
        let mut world = empty(Fax);
        for shape in shapes.into_iter().chain([New; 5]) {
            world.kafka.append(0, shape, None, world.now);
        }
        assert!(!world.declare("sms", "reads=fax").wait("5m").group("sms").broken);
        assert_eq!(world.wait("1s").group("sms").broken, broken);
    }
}
