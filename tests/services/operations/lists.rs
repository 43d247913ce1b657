//! Lists that span topics: loaded in batches, kept for pages, and brought up to date topic by topic.

use lastreader::app::Actor;
use lastreader::app::requests::Named;
use lastreader::app::views::Outline;
use lastreader::domain::assessment::Assessment;
use lastreader::domain::drift::{Closing, Finding, Sign};
use lastreader::domain::marks::Marks;
use lastreader::domain::reason::Code;
use lastreader::domain::time::Span;
use lastreader::store::Change;
use serde_json::{from_value, json};

use super::bench::{Bench, CLUSTER, on_both_engines};

fn declare(bench: &Bench, group: &str, topic: &str, source: &str, reads: &str) {
    let report = json!({"group": group, "topic": topic, "source": source, "reads": [reads]});
    bench.app.report_usage(&from_value(report).unwrap(), &Actor::named("ada")).unwrap();
}

fn brief(outline: &Outline) -> String {
    let Outline { deprecation, remove, blockers, .. } = outline;
    format!("{} {} {blockers:?}", deprecation.arguments, remove.verdict)
}

/// All that the pages take from the overview, less what moves with the clock.
fn shown(bench: &Bench) -> Vec<String> {
    let (overview, alerts) = (bench.app.overview().unwrap(), bench.app.alerts_view(&Default::default()).unwrap());
    let topics = overview.topics.iter().map(|topic| format!("{topic:?}"));
    let groups = overview.groups().map(|row| format!("{:?}", (&row.group, row.burden, &row.pattern, &row.teams)));
    let teams = overview.teams.iter().map(|(name, own)| format!("{:?}", (name, own.groups, own.burden, own.owns)));
    let unreached = format!("{:?}", (alerts.unheard, alerts.unowned));
    overview.outlines().map(brief).chain(topics).chain(groups).chain(teams).chain([unreached]).collect()
}

fn listed_topics(bench: &Bench) -> Vec<String> {
    bench.app.overview().unwrap().topics.iter().map(|topic| topic.name.clone()).collect()
}

fn record(bench: &Bench, topic: &str, ago: Span) {
    let change = json!({"at": bench.app.now() - ago, "actor": "ada", "cluster": CLUSTER, "topic": topic, "change": ""});
    bench.db(|db| db.record(&from_value::<Change>(change).unwrap()));
}

#[test]
fn after_each_change_the_overview_is_as_if_loaded_whole() {
    on_both_engines(|bench| {
        ["audit", "orders", "payments"].iter().for_each(|topic| bench.topic(topic, false));
        bench.topic("gone", true);
        ["sms", "tax-mail", "cache-1", "console-consumer-1"].iter().for_each(|name| bench.group("orders", name, false));
        let deprecate = |topic, owner| drop(bench.deprecate(json!({"topic": topic, "field": "fax", "owner": owner})));
        let withdraw = |topic| {
            let named: Named = from_value(json!({"topic": topic, "field": "fax"})).unwrap();
            bench.app.withdraw(&named.target(), &Actor::named("ada")).unwrap();
        };
        let changes: [&dyn Fn(); 9] = [
            &|| deprecate("orders", "Billing"),
            &|| deprecate("audit", "newcomers"),
            &|| deprecate("gone", ""),
            &|| declare(bench, "tax", "audit", "declared", "fax"),
            &|| declare(bench, "sms", "audit", "typed", "fax"),
            &|| declare(bench, "cache-*", "orders", "declared", "fax"),
            &|| declare(bench, "cache-*", "orders", "declared", "id"),
            &|| withdraw("gone"),
            &|| withdraw("audit"),
        ];
        let mut before = shown(bench);
        for (index, change) in changes.iter().enumerate() {
            change();
            let after = shown(bench);
            assert_ne!(after, before, "change {index}");
            bench.app.advance_clock(bench.app.settings.refresh);
            before = shown(bench);
            assert_eq!(after, before, "change {index}");
        }
        let teams = &bench.app.overview().unwrap().teams;
        let totals = teams.iter().map(|(name, own)| (name.as_str(), own.groups, own.burden.holds_up, own.owns));
        assert_eq!(Vec::from_iter(totals), [("billing", 2, 1, 1), ("messaging", 2, 2, 0)]);
    });
}

#[test]
fn only_changed_topics_are_loaded_again_unless_they_are_too_many_to_follow() {
    on_both_engines(|bench| {
        bench.topic("a", false);
        record(bench, "a", Span::ZERO);
        assert_eq!(listed_topics(bench), ["a"]);
        ["b", "c", "d"].iter().for_each(|topic| bench.topic(topic, false));
        record(bench, "c", Span::ZERO);
        assert_eq!(listed_topics(bench), ["a", "c"]);
        // A slow transaction is saved after a newer one.
        record(bench, "b", Span::seconds(5));
        assert_eq!(listed_topics(bench), ["a", "b", "c"]);
        record(bench, "d", Span::ZERO);
        (0..100).for_each(|_| record(bench, "a", Span::ZERO));
        assert_eq!(listed_topics(bench), ["a", "b", "c", "d"]);
        record(bench, "pruned", Span::ZERO);
        assert_eq!(listed_topics(bench), ["a", "b", "c", "d"]);
    });
}

#[test]
fn lists_for_programs_see_what_the_overview_has_not() {
    on_both_engines(|bench| {
        bench.topic("orders", false);
        bench.deprecate(json!({"topic": "orders", "field": "fax"}));
        bench.app.overview().unwrap();
        bench.group("orders", "sms", false);
        assert!(bench.app.overview().unwrap().outlines().all(|outline| outline.blockers.is_empty()));
        assert!(bench.app.outlines().unwrap()[0].blockers.contains("sms"));
        assert!(bench.app.progress().unwrap().deprecations[0].outline.blockers.contains("sms"));
        assert!(bench.app.assessments(None).unwrap()[0].groups[0].holds_up);
    });
}

#[test]
fn every_deprecation_is_judged_in_a_list_as_it_is_alone() {
    on_both_engines(|bench| {
        let mut ids = Vec::new();
        // More topics than one batch, and more deprecations on one of them.
        for n in 0..60 {
            let topic = format!("t-{n:02}");
            bench.topic(&topic, false);
            bench.group(&topic, &format!("seen-{n}"), false);
            declare(bench, &format!("declared-{n}"), &topic, "declared", if n % 2 == 0 { "f0" } else { "id" });
            let fields = (0..if n == 7 { 55 } else { 1 }).map(|field| format!("f{field}"));
            ids.extend(fields.map(|field| bench.deprecate(json!({"topic": topic, "field": field}))));
        }
        let lost =
            Marks { topic_id: "id".to_owned(), next: 200, unread_until: Some(bench.app.now()), ..Marks::default() };
        bench.db(|db| db.put_marks(ids.iter().step_by(3).map(|id| (id.as_str(), 0, &lost))));
        let essence = |own: Assessment| {
            let reasons = Vec::from_iter(own.remove.reasons.into_iter().map(|reason| (reason.code, reason.group)));
            (own.deprecation, reasons, Vec::from_iter(own.groups.into_iter().map(|group| (group.name, group.state))))
        };
        let alone = ids.iter().map(|id| essence(bench.app.assessment(id).unwrap()));
        let listed = Vec::from_iter(bench.app.assessments(None).unwrap().into_iter().map(essence));
        assert_eq!(listed, Vec::from_iter(alone));
        let marked = listed.iter().filter(|(_, reasons, _)| reasons.contains(&(Code::WritesSettling, None)));
        assert_eq!(marked.count(), ids.len() / 3);
    });
}

#[test]
fn findings_come_a_page_at_a_time_each_with_its_own_topics_readers() {
    on_both_engines(|bench| {
        for (age, topic) in (0..).zip(["a", "b", "c", "d", "e"]) {
            bench.topic(topic, false);
            declare(bench, &format!("on-{topic}"), topic, "declared", "fax");
            let at = bench.app.now() - Span::days(age);
            let first = json!({"partition": 0, "offset": 0, "at": at, "exact": true});
            let sign = json!({"scope": {}, "drift": {"kind": "vanished", "path": "fax"}, "first": first});
            let (sign, closed): (Sign, _) =
                (from_value(sign).unwrap(), (topic == "b").then_some(Closing::Undone { at }));
            let (id, cluster, topic) = (sign.id(CLUSTER, topic), CLUSTER.to_owned(), topic.to_owned());
            bench.db(|db| db.put_finding(&Finding { id, cluster, topic, sign, found_at: at, closed }));
        }
        let [on_b, on_d] = ["b", "d"].map(|topic| bench.deprecate(json!({"topic": topic, "field": "fax"})));
        assert_eq!([true, false].map(|are_open| bench.app.count_findings(are_open).unwrap()), [4, 1]);
        let open =
            bench.app.open_findings(1..3).unwrap().into_iter().map(|own| json!([own.impact.hits, own.deprecation]));
        assert_eq!(Vec::from_iter(open), [json!([["on-c"], null]), json!([["on-d"], on_d])]);
        let closed = bench.app.closed_findings(0..25).unwrap().into_iter().map(|(own, id)| (own.topic, id));
        assert_eq!(Vec::from_iter(closed), [("b".to_owned(), Some(on_b))]);
    });
}
