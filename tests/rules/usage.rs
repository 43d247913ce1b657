//! How declarations, reports and answers become a group's state.

use lastreader::domain::census::SchemaField;
use lastreader::domain::envelope::Envelope;
use lastreader::domain::standing::State::{Clear, Fallback, Reading, Unknown};
use lastreader::domain::subject::Subject;
use lastreader::domain::time::Time;
use lastreader::domain::usage::{MAX_STATEMENTS, MAX_USAGE_PATHS, Needs, Statement, Usage, UsageSource};

use crate::simulation::kafka::Shape::Both;
use crate::simulation::{needs, path};
use crate::story::Kind::{Amount, Event, Fax, Require, Topic, Version};
use crate::story::{empty, expanded, span};

#[test]
fn one_declaration_gives_a_state() {
    let cases = [
        (Amount, "reads=amount", Reading),
        (Amount, "reads=amount,money", Reading),
        (Amount, "reads=Amount", Reading),
        (Amount, "reads=amount.cents", Reading),
        (Amount, "reads=money requires=amount", Reading),
        (Amount, "reads=id fallbacks=amount", Reading),
        (Amount, "reads=money.value,amount fallbacks=amount", Fallback),
        (Amount, "reads=money fallbacks=amount requires=amount.cents", Fallback),
        (Amount, "reads=money fallbacks=amount requires=amount,amount.cents", Reading),
        (Amount, "reads=money fallbacks=amount.unit requires=amount.cents", Reading),
        (Amount, "reads=money requires=amount.cents", Reading),
        (Amount, "reads=money", Clear),
        (Amount, "reads=", Clear),
        (Amount, "reads=*", Unknown),
        (Amount, "reads=* fallbacks=*", Unknown),
        (Amount, "reads=*,amount", Reading),
        (Amount, "versions=2", Unknown),
        (Fax, "reads=id fallbacks=fax", Fallback),
        (Version, "versions=v1", Reading),
        (Version, "versions=3", Reading),
        (Version, "versions=1,2", Fallback),
        (Version, "versions=2", Clear),
        (Version, "versions=1,2 reads=*", Unknown),
        (Version, "reads=id", Unknown),
        (Event, "events=com.shop.Legacy", Reading),
        (Event, "events=Legacy,New", Fallback),
        (Event, "events=Other", Clear),
        (Event, "reads=id", Unknown),
        (Topic, "reads=id", Reading),
        (Require, "reads=*", Clear),
    ];
    for (kind, usage, state) in cases {
        assert_eq!(empty(kind).declare("sms", usage).group("sms").state, state, "{kind:?}: {usage}");
    }
}

#[test]
fn a_path_is_read_from_above_and_beneath_but_not_from_beside() {
    let cases = [
        ("customer.fax", None, "reads=customer.name", Clear),
        ("customer", None, "reads=customer.name", Reading),
        ("customer.fax", None, "reads=customer", Reading),
        ("customer.fax", None, "reads=id requires=customer", Clear),
        ("prices.*.net", None, "reads=prices.EUR.net", Reading),
        ("orderId", Some("id"), "reads=order_id", Reading),
        ("orderId", Some("order_id"), "reads=order_id", Clear),
        ("fax", None, "reads=after.fax", Reading),
        ("fax", None, "reads=after", Unknown),
    ];
    for (field, replacement, usage, state) in cases {
        let mut world = empty(Fax);
        world.census.envelopes.insert(Envelope::Debezium);
        world.deprecation.subject = Subject::Field { path: path(field), replacement: replacement.map(path) };
        assert_eq!(world.declare("sms", usage).group("sms").state, state, "{field}: {usage}");
    }
}

#[test]
fn in_event_narrows_usage_to_one_type() {
    let cases = [
        ("reads=fax event=New", Reading),
        ("reads=fax events=Legacy", Clear),
        ("reads=fax events=Legacy requires=fax", Reading),
        ("reads=id event=Legacy", Unknown),
    ];
    for (usage, state) in cases {
        let mut world = empty(Fax);
        world.deprecation.in_event = Some("New".to_owned());
        assert_eq!(world.declare("sms", usage).group("sms").state, state, "{usage}");
    }
}

#[test]
fn usage_of_single_event_types_must_cover_them_all() {
    expanded()
        .declare("sms", "reads=id event=New")
        .is("sms", Unknown)
        .declare("sms", "reads=id event=Legacy")
        .is("sms", Clear);
    expanded().declare("sms", "reads=id event=New events=New").is("sms", Clear);
}

#[test]
fn separate_handlers_for_the_old_and_new_event_are_a_fallback_only_in_one_instance() {
    let mut world = empty(Event);
    world.typed("sms", "a", &[0], "event=Legacy").typed("sms", "b", &[1], "event=New events=New").is("sms", Reading);
    world.typed("sms", "a", &[0], "event=New events=New").is("sms", Fallback);
}

#[test]
fn a_field_list_does_not_clear_an_avro_field_with_no_default() {
    let mut world = expanded();
    world.census.schema_fields.insert(path("amount"), SchemaField { no_default: true, ..SchemaField::default() });
    world
        .declare("sms", "reads=money")
        .is("sms", Unknown)
        .declare("sms", "reads=money requires=money")
        .is("sms", Clear);
}

#[test]
fn a_declaration_on_one_event_type_leaves_the_general_one_which_replaces_all() {
    let mut world = expanded();
    world.declare("sms", "reads=amount").declare("sms", "reads=id event=New").is("sms", Reading);
    world.declare("sms", "reads=amount event=New").declare("sms", "reads=id").is("sms", Clear);
}

#[test]
fn a_declaration_lapses_after_ninety_days() {
    expanded().declare("sms", "reads=money").wait("89d 23h 59m 59s").both("").wait("1s").both("group-unknown");
}

#[test]
fn a_read_in_any_current_usage_counts() {
    let mut world = expanded();
    world.declare("sms", "reads=money").typed("sms", "a", &[0], "reads=amount").is("sms", Reading);
    world.typed("sms", "a", &[0], "reads=money").is("sms", Clear);
    world.accept("sms", UsageSource::Declared, "another service", &[], needs("reads=amount"));
    world.declare("sms", "reads=money").is("sms", Reading);
}

#[test]
fn a_report_lasts_until_all_its_partitions_are_taken_over() {
    let mut world = expanded();
    world.typed("sms", "old", &[0, 1], "reads=amount").wait("30d").typed("sms", "new", &[0], "reads=money");
    world.is("sms", Reading).typed("sms", "newer", &[1], "reads=money").is("sms", Clear);
    world.typed("sms", "rolled back", &[1], "reads=amount").is("sms", Reading);
}

#[test]
fn a_report_on_an_event_type_is_taken_over_by_one_that_leaves_the_type_out() {
    let start = |usage: &str| empty(Event).typed("sms", "old", &[0, 1], usage).clone();
    let mut world = start("event=Legacy");
    world.typed("sms", "new", &[0, 1], "event=New").is("sms", Reading);
    world.typed("sms", "new", &[0], "event=New events=New").is("sms", Reading);
    world.typed("sms", "new", &[0, 1], "event=New events=New").is("sms", Clear);

    let mut same_pod = start("event=Legacy");
    same_pod.wait("5m").typed("sms", "old", &[0, 1], "event=New events=New").is("sms", Fallback);
    same_pod.wait("1s").typed("sms", "old", &[0, 1], "event=New events=New").is("sms", Clear);

    start("event=Legacy events=Other").typed("sms", "new", &[0, 1], "event=Other events=Other").is("sms", Reading);
}

#[test]
fn a_standby_counts_while_it_keeps_reporting() {
    let mut world = expanded();
    world.typed("sms", "standby", &[], "reads=amount").wait("5m").typed("sms", "new", &[0], "reads=money");
    world.is("sms", Reading).wait("1s").typed("sms", "new", &[0], "reads=money").is("sms", Clear);
}

#[test]
fn a_silent_instance_is_not_spoken_for_by_another() {
    let mut world = empty(Version);
    world.typed("sms", "a", &[0], "versions=2").typed("sms", "b", &[1], "reads=id").is("sms", Unknown);
    world.declare("sms", "versions=2").is("sms", Clear);
}

#[test]
fn a_commit_that_no_report_names_makes_the_group_unknown() {
    let mut world = expanded();
    world.typed("sms", "new", &[0], "reads=money").wait("5m").consume("sms").is("sms", Clear);
    world.wait("1s").write(Both).consume("sms").is("sms", Unknown).forget("sms").is("sms", Unknown);
    world.clone().declare("sms", "reads=money").is("sms", Clear);
    world.typed("sms", "new", &[0], "reads=money").is("sms", Clear);
}

#[test]
fn an_unreported_commit_still_counts_after_kafka_drops_the_offset() {
    let mut world = expanded();
    world.kafka.partitions.push(Default::default());
    world.typed("sms", "new", &[0], "reads=money").consume("sms").show("sms", 1, None).is("sms", Unknown);
    world.wait("1s").typed("sms", "new", &[0], "reads=money").is("sms", Unknown).kafka.recreate(1);
    world.pass().is("sms", Clear);
}

#[test]
fn usage_past_a_limit_is_refused() {
    let timing = expanded().timing;
    let said = |source, by: String, needs| Statement {
        source,
        by,
        release: None,
        partitions: [0].into(),
        at: Time::default(),
        needs,
    };
    let mut usage = Usage::default();
    let mut declare = |by: usize| usage.accept(said(UsageSource::Declared, by.to_string(), needs("reads=id")), &timing);
    assert!((0..MAX_STATEMENTS).chain([0]).all(|by| declare(by).is_ok()));
    assert!(declare(MAX_STATEMENTS).unwrap_err().starts_with("instance: "));
    for (paths, accepted) in [(MAX_USAGE_PATHS, true), (MAX_USAGE_PATHS + 1, false)] {
        let reads =
            Needs { reads: Some((0..paths).map(|key| path(&format!("key{key}"))).collect()), ..Needs::default() };
        assert_eq!(
            Usage::default().accept(said(UsageSource::Traced, "pod".to_owned(), reads), &timing).is_ok(),
            accepted
        );
    }
}

#[test]
fn traced_silence_counts_only_after_longest_idle() {
    for group in ["sms", "sms-*"] {
        let mut world = expanded();
        world.consume("sms-1").traced(group, "a", "reads=money").wait("34d 23h 59m 59s");
        world.traced(group, "a", "reads=money").is(group, Unknown).wait("1s").is(group, Clear);
        world.wait("35d").is(group, Unknown);
    }
}

#[test]
fn a_traced_read_outlives_its_instance() {
    let mut world = expanded();
    world.traced("sms", "old", "reads=amount").wait("34d").traced("sms", "new", "reads=money").wait("23h 59m 59s");
    world.is("sms", Reading).wait("1s").is("sms", Clear);
}

#[test]
fn restarting_a_traced_consumer_does_not_restart_its_settling() {
    let mut world = expanded();
    world.declare("sms", "reads=money").traced("sms", "a", "reads=money fallbacks=amount").wait("7d");
    world.traced("sms", "b", "reads= fallbacks=amount").is("sms", Fallback).both("");
}

#[test]
fn not_affected_overrides_older_usage_and_a_newer_read_voids_it_for_good() {
    let mut world = expanded();
    world.declare("sms", "reads=amount").not_affected("sms").is("sms", Clear);
    world.declare("sms", "reads=amount").is("sms", Reading).declare("sms", "reads=*").is("sms", Unknown);
    world.not_affected("sms").declare("sms", "reads=*").is("sms", Clear);
    world.traced("sms", "a", "reads=amount").is("sms", Reading).not_affected("sms").is("sms", Clear);
}

#[test]
fn no_answer_overrides_a_decoder_that_requires_the_field() {
    expanded().declare("sms", "reads=money requires=amount").not_affected("sms").is("sms", Reading);
}

#[test]
fn migrating_counts_as_reading_until_the_team_says_something_new() {
    expanded().consume("sms").migrating("sms").wait("60d").is("sms", Reading);
    let fallback = "reads=money fallbacks=amount";
    expanded()
        .declare("sms", fallback)
        .migrating("sms")
        .is("sms", Reading)
        .declare("sms", fallback)
        .is("sms", Fallback);
    let mut world = expanded();
    world.typed("sms", "a", &[0], "reads=id").migrating("sms").typed("sms", "a", &[0], "reads=id").is("sms", Reading);
    world.typed("sms", "b", &[0], "reads=id,money").is("sms", Clear);
}

#[test]
fn endless_pods_take_bounded_room_and_keep_an_old_read_only_while_it_lasts() {
    let mut world = expanded();
    world.typed("sms", "old", &[], "reads=amount");
    for pod in 0..1000 {
        world.outage(span("2h"));
        world.typed("sms", &format!("pod-{pod}"), &[], "reads=money");
    }
    assert_eq!(world.groups["sms"].usage.statements.len(), MAX_STATEMENTS + 2);
    world.is("sms", Reading).wait("7d").is("sms", Clear);
}

#[test]
fn endless_different_needs_take_bounded_room_and_lose_no_read() {
    let mut world = expanded();
    for pod in 0..400 {
        let reads = if pod == 100 { "reads=amount".to_owned() } else { format!("reads=field{pod}") };
        world.typed("sms", &format!("pod-{pod}"), &[pod], &reads);
    }
    assert!(world.groups["sms"].usage.statements.len() <= MAX_STATEMENTS + 20);
    world.is("sms", Reading);
}

#[test]
fn reporters_in_one_process_do_not_take_over_from_each_other() {
    let mut world = expanded();
    world
        .typed("sms", "a", &[0], "reads=amount")
        .typed("sms", "a (reporter 2)", &[0], "reads=money")
        .is("sms", Reading);
    world.typed("sms", "b (reporter 2)", &[0], "reads=money").is("sms", Clear);
}

#[test]
fn an_idle_reporter_keeps_its_partitions_until_they_are_taken_over() {
    let mut world = expanded();
    world.typed("sms", "a", &[0], "reads=amount").typed("sms", "a", &[], "reads=amount").wait("1h");
    world.typed("sms", "b", &[1], "reads=money").is("sms", Reading);
    world.typed("sms", "b", &[0, 1], "reads=money").is("sms", Clear);
}
