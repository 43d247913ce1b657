//! What a year leaves in the database.

use lastreader::app::Actor;
use lastreader::domain::census::{Census, Sightings, VariantCensus};
use lastreader::domain::contents::{Contents, Extent};
use lastreader::domain::label::{Variant, Version};
use lastreader::domain::marks::Marks;
use lastreader::domain::time::Span;
use lastreader::store::{Change, HistoryOf};
use serde_json::{from_value, json};

use super::bench::{Bench, CLUSTER, on_both_engines};

impl Bench {
    fn prune_after(&self, days: i64) {
        self.app.advance_clock(Span::days(days));
        self.app.prune().unwrap();
    }

    fn groups(&self) -> Vec<String> {
        self.db(|db| db.groups(CLUSTER, "orders")).into_keys().collect()
    }
}

#[test]
fn a_forgotten_group_goes_only_if_it_never_counted_by_itself() {
    on_both_engines(|bench| {
        bench.topic("orders", false);
        let forgotten = ["monthly", "retired", "console-consumer-1", "cache-1", "cache-reported", "cache-declared"];
        forgotten.iter().for_each(|name| bench.group("orders", name, true));
        ["console-consumer-live", "cache-live"].iter().for_each(|name| bench.group("orders", name, false));
        [("cache-*", "declared"), ("cache-declared", "declared"), ("cache-reported", "typed")]
            .iter()
            .for_each(|(group, source)| bench.usage(group, source));
        let retire = from_value(json!({"group": "retired", "because": "shut down"})).unwrap();
        bench.app.retire(&retire, &Actor::named("ada")).unwrap();
        bench.deprecate(json!({"topic": "orders", "field": "amount"}));

        let mut expected = bench.groups();
        let stages: [(i64, &[&str]); 4] =
            [(6, &[]), (2, &["console-consumer-1", "cache-1"]), (100, &["cache-reported"]), (300, &["retired"])];
        for (days, gone) in stages {
            bench.usage("cache-*", "declared");
            bench.app.advance_clock(Span::days(days - 1));
            bench.usage("cache-*", "declared");
            bench.prune_after(1);
            expected.retain(|name| !gone.contains(&name.as_str()));
            assert_eq!(bench.groups(), expected, "after {days} more days");
        }
        assert_eq!(expected, ["cache-*", "cache-declared", "cache-live", "console-consumer-live", "monthly"]);
    });
}

fn census(bench: &Bench, ages: &[(&str, i64)]) -> Census {
    let variant = |(version, days): &(&str, i64)| {
        let at = bench.app.now() - Span::days(*days);
        let seen = Sightings { count: 10, first_seen: at, last_seen: at };
        let variant = Variant { event: None, version: Some(Version::new(version)) };
        (variant, VariantCensus { seen, series: Default::default(), fields: Default::default() })
    };
    Census { messages: 10 * ages.len() as u64, variants: ages.iter().map(variant).collect(), ..Census::default() }
}

#[test]
fn a_deleted_topic_goes_unless_a_deprecation_or_a_group_keeps_it() {
    on_both_engines(|bench| {
        for name in ["deprecated", "live", "read", "unread"] {
            bench.topic(name, name != "live");
            bench.db(|db| db.put_census(CLUSTER, name, census(bench, &[("1", 0)]).into()));
        }
        bench.group("read", "monthly", true);
        bench.deprecate(json!({"topic": "deprecated", "whole_topic": true}));
        let stored = || {
            let counted = Vec::from_iter(bench.db(|db| db.census_summaries(CLUSTER)).into_keys());
            (Vec::from_iter(bench.db(|db| db.topics(CLUSTER)).into_keys()).join(" "), counted.join(" "))
        };
        bench.prune_after(89);
        assert_eq!(stored(), ("deprecated live read unread".into(), "deprecated live read unread".into()));
        bench.prune_after(2);
        assert_eq!(stored(), ("deprecated live read".into(), "deprecated live".into()));
    });
}

#[test]
fn a_version_goes_once_it_is_long_unseen_out_of_the_log_and_no_verdict_could_use_it() {
    on_both_engines(|bench| {
        let census = census(bench, &[("1", 400), ("2", 400), ("3", 0)]);
        let extent = |last| Extent { first: 0, last, count: 10, last_seen: bench.app.now() };
        let variants = census.variants.keys().cloned().zip([99, 100, 199].map(extent)).collect();
        let contents = Contents { variants, ..Contents::default() };
        for name in ["plain", "deprecated"] {
            bench.topic(name, false);
            bench.db(|db| db.put_census(CLUSTER, name, census.clone().into()));
            bench.db(|db| db.put_contents(CLUSTER, name, [(0, 1, &contents), (1, 1, &contents)]));
        }
        let id = bench.deprecate(json!({"topic": "deprecated", "version": "1"}));
        let marks = Marks { caught_up_at: Some(bench.app.now()), ..Marks::default() };
        bench.db(|db| db.put_marks([(id.as_str(), 0, &marks), (id.as_str(), 1, &marks)]));
        let marked = || Vec::from_iter(bench.db(|db| db.marks(&id)).into_keys());

        bench.prune_after(13);
        let plain = bench.db(|db| db.census(CLUSTER, "plain"));
        assert_eq!(
            (Vec::from_iter(plain.versions().into_keys()), plain.messages),
            (["2", "3"].map(Version::new).into(), 20)
        );
        assert_eq!(*bench.db(|db| db.census(CLUSTER, "deprecated")), census);
        assert_eq!((bench.db(|db| db.contents(CLUSTER, "plain")).len(), marked()), (1, vec![0, 1]));
        bench.prune_after(2);
        assert_eq!(marked(), [0], "only the partition that is gone loses its marks");
    });
}

#[test]
fn years_of_flapping_leave_a_bounded_history() {
    on_both_engines(|bench| {
        bench.topic("orders", false);
        let id = bench.deprecate(json!({"topic": "orders", "field": "amount"}));
        let found = |verdict: &str| Change {
            at: bench.app.now(),
            actor: "lastreader".to_owned(),
            cluster: CLUSTER.to_owned(),
            topic: "orders".to_owned(),
            deprecation: Some(id.clone()),
            group: None,
            change: format!("found `remove` {verdict}"),
        };
        let history = || bench.db(|db| db.history(HistoryOf::Topic { cluster: CLUSTER, topic: "orders" }, 100_000));
        for _ in 0..80 {
            bench.db(|db| ["unknown", "safe"].repeat(10).iter().try_for_each(|verdict| db.record(&found(verdict))));
            bench.prune_after(10);
        }
        let kept = history();
        let (opening, days) = kept.split_last().unwrap();
        assert_eq!((opening.actor.as_str(), opening.change.as_str()), ("ada", "deprecated `amount` on `orders`"));
        assert_eq!(days.len(), 36, "one row for each flapping day of the last year");
        assert!(
            days.iter().all(|day| day.change == "found `remove` safe, the last of 20 changes that day"),
            "{days:?}"
        );
        bench.prune_after(0);
        assert_eq!(history(), kept);
    });
}

#[test]
fn what_a_person_with_the_services_name_did_is_kept() {
    on_both_engines(|bench| {
        bench.topic("orders", false);
        let request = from_value(json!({"topic": "orders", "field": "amount"})).unwrap();
        bench.app.deprecate(&request, &Actor::named("lastreader")).unwrap();
        bench.prune_after(400);
        let kept = bench.db(|db| db.history(HistoryOf::Topic { cluster: CLUSTER, topic: "orders" }, 10));
        let kept = Vec::from_iter(kept.iter().map(|row| format!("{} {}", row.actor, row.change)));
        assert_eq!(kept, ["user lastreader deprecated `amount` on `orders`"]);
    });
}
