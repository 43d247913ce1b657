use serde_json::{Value, json};

use super::SchemaFormat::{Avro, Json, Protobuf};
use super::tests::{chain, parse};
use super::*;
use crate::domain::change::model::Kind;
use crate::domain::change::observed::Observation;
use crate::domain::change::{ChangeKind, Sides};

/// Each change as `Kind event:path`, with `!` first if it is breaking.
fn summary(comparison: &Comparison) -> String {
    let lines = comparison.changes.iter().map(|change| {
        assert_eq!(change.steps.is_some(), change.breaking);
        let event = change.event.as_ref().map_or(String::new(), |event| format!("{event}:"));
        let line = format!("{}{:?} {event}{}", if change.breaking { "!" } else { "" }, change.kind, change.path);
        line.trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join(", ")
}

fn diff(format: SchemaFormat, old: impl ToString, new: impl ToString) -> Comparison {
    parse(format, old).compare(&parse(format, new), &Drafts::default())
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn seen(event: Option<&str>, path: &str, kind: Kind) -> Observation {
    let (event, path) = (event.map(str::to_owned), path.parse().unwrap());
    Observation { event, path, kinds: vec![kind], always: true, ..Observation::default() }
}

#[test]
fn json_properties_follow_the_table() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let worded = |kind: &str, words: &str| json!({"type": kind, "description": words});
    let cases = [
        (json!({"a": text, "b": text}), json!({"a": text}), "!Removed b"),
        (json!({"a": text}), json!({"a": text, "b": text}), "Added b"),
        (json!({"order_id": text, "x": text}), json!({"orderId": text}), "!Renamed order_id, !Removed x"),
        (json!({"zip": text}), json!({"postcode": text}), "!Renamed zip"),
        (
            json!({"ip": worded("string", "Client address")}),
            json!({"v": worded("string", "Protocol")}),
            "!Removed ip, Added v",
        ),
        (json!({"a": text}), json!({"a": number}), "!TypeChanged a"),
        (json!({"a": text}), json!({"a": {"type": ["string", "null"]}}), "MadeOptional a"),
        (
            json!({"a": object(json!({"b": text}))}),
            json!({"a": {"type": "object", "required": ["b"], "properties": {"b": text}}}),
            "!NewlyRequired a.b",
        ),
        (json!({"a": {"enum": ["x"]}}), json!({"a": {"oneOf": [{"const": "x"}, {"const": "y"}]}}), "!SymbolAdded a"),
        (json!({"a": {"maxLength": 5}}), json!({"a": {"maxLength": 9}}), "Loosened a"),
        (json!({"a": {"pattern": "^\\d{5}$"}}), json!({"a": {"pattern": "^\\d{5}$", "maxLength": 5}}), ""),
        (json!({"a": {"pattern": "^\\d{5}"}}), json!({"a": {"pattern": "^\\d{5}", "maxLength": 5}}), "!Stricter a"),
        (json!({"a": {"not": {"const": 1}}}), json!({"a": {"not": {"const": 2}}}), "!Undecided a"),
        (
            json!({"a": worded("number", "In dollars")}),
            json!({"a": worded("number", "In USD cents")}),
            "!UnitChanged a",
        ),
        (json!({"a": worded("number", "In ms")}), json!({"a": worded("number", "Milliseconds")}), ""),
        (json!({"a": {"x-unit": "USD"}}), json!({"a": {"x-unit": "GBP"}}), "!UnitChanged a"),
        (json!({"wait_ms": number}), json!({"waitSeconds": number}), "!Renamed wait_ms, !UnitChanged wait_ms"),
        (json!({"a": worded("string", "mm/dd/yyyy")}), json!({"a": worded("string", "ISO 8601")}), "!FormatChanged a"),
        (
            json!({"draftedAttributes": object(json!({"a": text}))}),
            json!({"draftedAttributes": object(json!({"a": number}))}),
            "TypeChanged draftedAttributes.a",
        ),
    ];
    for (old, new, expected) in cases {
        assert_eq!(summary(&diff(Json, object(old.clone()), object(new))), expected, "{old}");
    }
}

#[test]
fn event_types_in_a_union_are_compared_one_by_one() {
    let event = |name: &str, field: &str| json!({"type": "object", "required": ["type"], "properties": {"type": {"const": name}, field: {"type": "string"}}});
    let old = json!({"oneOf": [event("Created", "fax"), event("Paid", "fax"), event("Legacy", "fax")]});
    let new = json!({"oneOf": [event("Paid", "fax"), event("Created", "Fax"), event("Sent", "fax")]});
    assert_eq!(summary(&diff(Json, old, new)), "!Renamed Created:fax, !EventRemoved Legacy:, EventAdded Sent:");
}

#[test]
fn conditions_are_looked_into() {
    let schema =
        |then: Value| json!({"type": "object", "properties": {"a": {}}, "if": {"required": ["b"]}, "then": then});
    let (card, needs_a) = (json!({"properties": {"card": {}}}), json!({"required": ["a"]}));
    assert_eq!(summary(&diff(Json, schema(card), schema(json!({})))), "!Removed card");
    assert_eq!(summary(&diff(Json, schema(json!({})), schema(needs_a.clone()))), "!NewlyRequired a");
    assert_eq!(summary(&diff(Json, schema(needs_a), schema(json!({})))), "Loosened a");
}

#[test]
fn a_new_optional_property_breaks_only_where_the_topic_holds_another_type() {
    let old = parse(Json, object(json!({"id": {"type": "string"}})));
    let new = parse(Json, object(json!({"id": {"type": "string"}, "tip": {"type": "number"}})));
    let on_topic = |tip: Option<Kind>| {
        let live =
            Model::observed([seen(None, "id", Kind::String)].into_iter().chain(tip.map(|tip| seen(None, "tip", tip))));
        old.compare(&new, &Drafts::default()).checked_against(&live, old.model(), new.model(), &Drafts::default())
    };
    assert_eq!(summary(&on_topic(None)), "Added tip");
    assert_eq!(summary(&on_topic(Some(Kind::Integer))), "Added tip");
    let conflicting = on_topic(Some(Kind::String));
    assert_eq!(summary(&conflicting), "!Conflict tip, Added tip");
    assert!(!conflicting.backward && conflicting.changes[0].message.contains("from string to number"));
}

#[test]
fn a_new_required_property_conflicts_too() {
    let (id, drafts) = (json!({"type": "string"}), Drafts::default());
    let old = parse(Json, object(json!({"id": id})));
    let new = parse(
        Json,
        json!({"type": "object", "properties": {"id": id, "tip": {"type": "number"}}, "required": ["tip"]}),
    );
    let on_topic = |tip: Kind| {
        let live = Model::observed([seen(None, "id", Kind::String), seen(None, "tip", tip)]);
        summary(&old.compare(&new, &drafts).checked_against(&live, old.model(), new.model(), &drafts))
    };
    assert_eq!(on_topic(Kind::Integer), "!NewlyRequired tip");
    assert_eq!(on_topic(Kind::String), "!NewlyRequired tip, !Conflict tip");
}

#[test]
fn observed_messages_follow_the_same_rules() {
    let created = |path, kind| seen(Some("Created"), path, kind);
    let amount = |magnitude| Observation { magnitude: Some(magnitude), ..created("items[].amount", Kind::Integer) };
    let day = |format: &str| Observation { format: Some(format.into()), ..created("day", Kind::String) };
    let old = [created("order_id", Kind::String), created("note", Kind::Null), amount(1.3), day("mm/dd/yyyy")];
    let new = [created("orderId", Kind::String), created("note", Kind::String), amount(3.3), day("date")];
    let old = Model::observed(old.into_iter().chain([seen(Some("Legacy"), "id", Kind::String)]));
    assert_eq!(
        summary(&compare(&old, &Model::observed(new), &Drafts::default())),
        "!FormatChanged Created:day, !UnitChanged Created:items[].amount, !Renamed Created:order_id, !EventRemoved Legacy:"
    );
    assert_eq!(summary(&compare(&old, &Model::observed([]), &Drafts::default())), "!Undecided");
}

#[test]
fn the_census_is_compared_with_a_schema_by_paths_and_types() {
    let live = [("id", Kind::Integer), ("fax", Kind::String), ("extra.a", Kind::String), ("prices.EUR", Kind::String)];
    let live = Model::observed(live.map(|(path, kind)| seen(None, path, kind)));
    let prices = json!({"type": "object", "additionalProperties": {"type": "number"}});
    let new =
        parse(Json, object(json!({"id": {"type": ["number", "null"], "minimum": 1}, "extra": {}, "prices": prices})));
    assert_eq!(summary(&compare(&live, new.model(), &Drafts::default())), "!Removed fax, !TypeChanged prices.EUR");
}

fn comment(field: Value) -> Value {
    json!({"type": "record", "name": "Comment", "fields": [field, {"name": "parent", "type": ["null", "Comment"]}]})
}

#[test]
fn avro_fields_follow_the_table() {
    let typed = |schema: Value| json!({"name": "text", "type": schema});
    let long = |key: &str, name: &str| typed(json!({"type": "long", key: name}));
    let cases = [
        (typed(json!("string")), typed(json!("int")), "!TypeChanged text"),
        (long("logicalType", "timestamp-millis"), long("logicalType", "timestamp-micros"), "!UnitChanged text"),
        (
            long("connect.name", "io.debezium.time.Timestamp"),
            long("connect.name", "io.debezium.time.MicroTimestamp"),
            "!UnitChanged text",
        ),
        (typed(json!("int")), json!({"name": "body", "type": "string"}), "!AddedWithoutDefault body, !Removed text"),
    ];
    for (old, new, expected) in cases {
        assert_eq!(summary(&diff(Avro, comment(old), comment(new))), expected);
    }
    let aliased = json!({"name": "body", "type": "int", "aliases": ["text"]});
    let renamed = diff(Avro, comment(typed(json!("int"))), comment(aliased));
    assert_eq!((renamed.backward, renamed.forward, renamed.changes[0].breaks), (true, false, Sides::OLD_READERS));
}

#[test]
fn protobuf_numbers_follow_the_table() {
    let file = |body: &str| format!("syntax = \"proto3\"; message Order {{ {body} }}");
    let both = "string a = 1; string b = 2;";
    let cases = [
        (both, "string a = 1;", "!Removed b, !NumberFreed b"),
        (both, "string a = 1; reserved 2;", "!Removed b"),
        (both, "string a = 1; string old_b = 2;", "!Renamed b"),
        ("string order_id = 1;", "string orderId = 1;", "!Renamed order_id"),
        ("string fax = 2;", "string email = 2;", "!NumberReused fax"),
        ("string name = 2;", "string company_name = 2;", "!NumberReused name"),
        (both, "string a = 1; int32 c = 2;", "!NumberReused b"),
        (both, "string a = 2; string b = 1;", "!NumberReused a, !NumberChanged a, !NumberReused b, !NumberChanged b"),
        (both, "oneof x { string a = 1; string b = 2; }", "!OneofChanged a, !OneofChanged b"),
        (both, "optional string a = 1; string b = 2; bool c = 3;", "Added c"),
        ("reserved 2;", "string c = 2;", "!NumberReused c"),
        ("reserved 2 to max;", "reserved 3 to max;", "!NumberFreed"),
        ("int64 a = 1; // in cents\n", "int64 a = 1; // in dollars\n", "!UnitChanged a"),
        (
            "enum E { A = 0; B = 1; } E e = 1;",
            "enum E { A = 0; C = 2; reserved 1; } E e = 1;",
            "!SymbolAdded e, !SymbolRemoved e",
        ),
    ];
    for (old, new, expected) in cases {
        assert_eq!(summary(&diff(Protobuf, file(old), file(new))), expected, "{new}");
    }
}

#[test]
fn every_message_of_a_proto_file_is_compared() {
    let file = |rest: &str| format!("syntax = \"proto3\"; message Money {{ int64 value = 1; }} {rest}");
    let old = file("message Order { Money sum = 1; string fax = 2; } message Legacy {}");
    let new = file("message Order { Money sum = 1; reserved 2; }");
    assert_eq!(summary(&diff(Protobuf, old, new)), "!EventRemoved Legacy:, !Removed Order:fax");
}

#[test]
fn depth_and_reuse_are_compared_in_bounded_work() {
    let changed = |levels: usize, fields: &[&str]| {
        let (old, mut new) = (chain(levels, fields), chain(levels, fields));
        assert_eq!(diff(Json, &old, &new).changes, []);
        new["$defs"][format!("t{levels}")]["required"] = json!(["x"]);
        diff(Json, old, new).changes.iter().map(|change| change.kind).collect::<Vec<_>>()
    };
    assert_eq!(changed(60, &["a", "b"]), [ChangeKind::Undecided, ChangeKind::NewlyRequired]);
    assert_eq!(changed(3000, &["a"]), [ChangeKind::Undecided]);
}

#[test]
fn a_new_avro_draft_field_needs_a_default() {
    let drafted = |fields: Value| {
        comment(json!({"name": "draftedAttributes", "type": {"type": "record", "name": "Drafts", "fields": fields}}))
    };
    let adding = |field: Value| summary(&diff(Avro, drafted(json!([])), drafted(json!([field]))));
    assert_eq!(adding(json!({"name": "tip", "type": "int"})), "!AddedWithoutDefault draftedAttributes.tip");
    assert_eq!(adding(json!({"name": "tip", "type": "int", "default": 0})), "Added draftedAttributes.tip");
}

#[test]
fn a_draft_path_is_found_inside_an_envelope_and_no_other_object() {
    let retyped = |beside: &str| {
        let data = |of: &str| object(json!({"draftedAttributes": object(json!({"x": {"type": of}}))}));
        let [old, new] = ["string", "number"].map(|of| object(json!({beside: {}, "data": data(of)})));
        summary(&diff(Json, old, new))
    };
    assert_eq!(retyped("specversion"), "TypeChanged data.draftedAttributes.x");
    assert_eq!(retyped("id"), "!TypeChanged data.draftedAttributes.x");
}

#[test]
fn a_jump_nearer_a_hundredfold_than_tenfold_is_a_change_of_unit() {
    let sized =
        |magnitude| Model::observed([Observation { magnitude: Some(magnitude), ..seen(None, "a", Kind::Integer) }]);
    for (magnitude, expected) in [(3.4, ""), (3.6, "!UnitChanged a"), (0.4, "!UnitChanged a")] {
        assert_eq!(summary(&compare(&sized(2.0), &sized(magnitude), &Drafts::default())), expected);
    }
}
