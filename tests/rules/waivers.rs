//! A waiver covers only what was known when it was given, and only until it expires.

use lastreader::domain::cluster::BlindSpot;
use lastreader::domain::reason::Code;
use lastreader::domain::standing::State::{Reading, Waived};

use crate::simulation::kafka::Shape::{New, Undecodable};
use crate::story::Kind::Fax;
use crate::story::{expanded, migrated, span};

#[test]
fn a_waived_group_is_shown_and_holds_nothing_until_the_waiver_expires() {
    let mut world = expanded();
    world.declare("a", "reads=amount").waive_group("a").is("a", Waived).both("");
    assert_eq!(world.assess().remove.waived[0].code, Code::GroupReads);
    world.wait("29d 23h 59m 59s").both("").wait("1s").both("group-reads");
}

#[test]
fn waiving_one_group_does_not_excuse_another_with_the_same_usage() {
    expanded()
        .declare("a", "reads=amount")
        .declare("b", "reads=amount")
        .waive_group("a")
        .both("group-reads")
        .is("b", Reading);
}

#[test]
fn a_worse_state_or_a_strict_decoder_ends_a_waiver() {
    let mut world = expanded();
    world.consume("a").waive_group("a").both("");
    world.clone().declare("a", "reads=amount").both("group-reads");
    world.clone().declare("a", "reads=* strict").remove("still-written kept-forever group-unknown");
    world.declare("a", "reads=money").both("");
}

#[test]
fn waiving_no_consumers_does_not_cover_one_that_appears() {
    expanded().waive_reason(Code::NoConsumers).both("").consume("sms").both("group-unknown");
}

#[test]
fn waiving_hidden_groups_does_not_cover_another_gap() {
    let failed = |problem: &str| BlindSpot::ListFailed { problem: problem.to_owned() };
    let share = BlindSpot::TopicsUnknown { group: "queue".to_owned() };
    for (later, expected) in [(failed("again"), ""), (BlindSpot::MayNotList, "groups-hidden"), (share, "groups-hidden")]
    {
        let mut world = expanded();
        world.kafka.blind_spots.insert(failed("timed out"));
        world.declare("sms", "reads=money").wait("7d").waive_reason(Code::GroupsHidden).both("");
        world.kafka.blind_spots.insert(later);
        world.pass().both(expected);
    }
}

#[test]
fn waiving_a_short_history_does_not_cover_a_later_gap() {
    let mut world = expanded();
    world.cluster.watched_since = Some(world.now);
    world.declare("sms", "reads=money").wait("7d").waive_reason(Code::ShortHistory).both("").outage(span("8d"));
    world.pass().both("short-history");
}

#[test]
fn a_name_that_is_right_and_long_gone_can_be_waived() {
    let mut world = migrated(Fax);
    world.census = Default::default();
    world.both("never-seen").waive_reason(Code::NeverSeen).both("");
}

#[test]
fn waiving_an_undecodable_message_does_not_cover_a_newer_one() {
    migrated(Fax)
        .write(Undecodable)
        .waive_reason(Code::Undecodable)
        .remove("")
        .write(Undecodable)
        .remove("undecodable");
}

#[test]
fn waiving_an_undecodable_message_does_not_cover_an_older_one_found_later() {
    let mut world = migrated(Fax);
    world.write(Undecodable).write(New).write(Undecodable).open();
    world.budget = 1;
    world.pass().budget = 0;
    world.waive_reason(Code::Undecodable).remove("not-read").budget = 10;
    world.wait("1s").remove("undecodable");
}
