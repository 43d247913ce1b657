//! Which groups a change hits.

use std::collections::BTreeMap;

use lastreader::domain::cluster::Timing;
use lastreader::domain::drift::Impact;
use lastreader::domain::group::{Group, Reader};
use lastreader::domain::time::{Span, Time};
use lastreader::domain::usage::{Statement, UsageSource};
use serde_json::{Value, json};

use crate::stream::Stream;

/// Each sign that `new` gives and that hits somebody, as `title: hit groups / unknown groups`.
fn impacts(new: Value) -> Vec<String> {
    let needs = json!({
        "reads-id": {"reads": ["order_id"]},
        "falls-back": {"reads": ["orderId"], "fallbacks": ["order_id"]},
        "other-event": {"reads": ["order_id"], "events": ["Sent"]},
        "mirror": {"reads": ["*"]},
        "silent": {},
        "strict": {"reads": ["total"], "strict": true, "versions": [1], "events": ["Made"]},
        "strict-ready": {"reads": ["total", "orderId", "tip"], "strict": true, "versions": [1, 2]},
    });
    let group = |(name, needs): (&String, &Value)| {
        let mut group = Group::default();
        group.usage.statements.push(Statement {
            source: UsageSource::Declared,
            by: "ci".into(),
            release: None,
            partitions: [].into(),
            at: Time::default(),
            needs: serde_json::from_value(needs.clone()).unwrap(),
        });
        (name.clone(), group)
    };
    let groups: BTreeMap<_, _> = needs.as_object().unwrap().iter().map(group).collect();
    let timing = Timing { refresh: Span::ZERO, stale_after: Span::ZERO, longest_idle: Span::days(1) };
    let mut stream = Stream::with(vec![json!({"eventType": "Made", "version": 1, "order_id": 1, "total": 5}); 30]);
    let signs = stream.read(&[vec![&new.to_string(); 30]]);
    let described = signs.iter().filter_map(|sign| {
        let Impact { hits, unknown } =
            Impact::of(sign, &Reader::all(&groups, &[]), &stream.census, &timing, Time::default());
        (!hits.is_empty()).then(|| format!("{}: {} / {}", sign.title(), hits.join(" "), unknown.join(" ")))
    });
    described.collect()
}

#[test]
fn a_rename_hits_readers_of_the_old_name_and_strict_readers_of_neither() {
    let expected = [
        "`order_id` in `Made` is gone, and `orderId` came in its place: reads-id / mirror silent",
        "`orderId` in `Made` is new, and a strict reader does not know it: strict / ",
    ];
    assert_eq!(impacts(json!({"eventType": "Made", "version": 1, "orderId": 1, "total": 5})), expected);
}

#[test]
fn a_new_object_is_one_new_field() {
    let new = json!({"eventType": "Made", "version": 1, "order_id": 1, "total": 5, "tip": {"a": 1, "b": 2}});
    assert_eq!(impacts(new), ["`tip` in `Made` is new, and a strict reader does not know it: strict / "]);
}

#[test]
fn a_version_or_event_type_hits_those_who_list_others() {
    let unsaid = "falls-back mirror reads-id silent";
    assert_eq!(
        impacts(json!({"eventType": "Made", "version": 2, "order_id": 1, "total": 5})),
        [format!("Version 2 in `Made` is being sent, and not every group handles it: strict / {unsaid}")]
    );
    assert_eq!(
        impacts(json!({"eventType": "Sent", "version": 1})),
        [format!("`Sent` is a new event type, which not every group handles: strict / {unsaid} strict-ready")]
    );
}
