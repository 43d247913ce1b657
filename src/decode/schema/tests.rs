use base64::Engine;
use prost_reflect::prost::Message;
use serde_json::json;

use super::SchemaFormat::{Avro, Json, Protobuf};
use super::*;

pub fn parse(format: SchemaFormat, text: impl ToString) -> Schema {
    Schema::parse(format, &text.to_string(), &[]).unwrap()
}

fn refusal(format: SchemaFormat, text: impl ToString) -> String {
    Schema::parse(format, &text.to_string(), &[]).unwrap_err().to_string()
}

fn reference(name: &str, text: impl ToString) -> Reference {
    Reference { name: name.into(), text: text.to_string() }
}

fn joined<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    paths.into_iter().map(Path::to_string).collect::<Vec<_>>().join(" ")
}

fn paths_where(schema: &Schema, keep: fn(&OutlineEntry) -> bool) -> String {
    joined(schema.outline().unwrap().iter().filter(|entry| keep(entry)).map(|entry| &entry.path))
}

fn paths(schema: &Schema) -> String {
    paths_where(schema, |_| true)
}

fn has(schema: &Schema, path: &str) -> bool {
    schema.has(&path.parse().unwrap())
}

#[test]
fn a_recursive_record_is_cut_in_the_outline_and_whole_in_has() {
    let comment = json!({"type": "record", "name": "Comment", "namespace": "blog", "fields": [
        {"name": "text", "type": "string", "deprecated": "use body"},
        {"name": "parent", "type": ["null", "Comment"], "default": null}]});
    let schema = parse(Avro, comment);
    assert_eq!(schema.name(), Some("blog.Comment"));
    assert_eq!(paths(&schema), "parent text");
    assert_eq!(paths_where(&schema, |entry| entry.no_default && entry.deprecated), "text");
    assert_eq!(paths_where(&schema, |entry| entry.recurs), "parent");
    assert!(has(&schema, &format!("{}text", "parent.".repeat(500))) && has(&schema, "*.*.text"));
    assert!(!has(&schema, "parent.parent.fax") && !has(&schema, "text.parent"));
    let usage = schema.reader_usage().unwrap();
    assert_eq!((joined(&usage.reads), joined(&usage.requires)), ("parent text".into(), "text".into()));
}

#[test]
fn avro_references_resolve_in_any_order_and_keep_unfitting_defaults() {
    let currency = json!({"type": "enum", "name": "shop.Currency", "symbols": ["EUR"]});
    let money = json!({"type": "record", "name": "Money", "namespace": "shop", "fields": [
        {"name": "currency", "type": "Currency", "default": null}]});
    let order = json!({"type": "record", "name": "Order", "fields": [
        {"name": "prices", "type": {"type": "map", "values": {"type": "array", "items": "shop.Money"}}}]});
    let references = [reference("shop.Money", money), reference("shop.Currency", currency)];
    let schema = Schema::parse(Avro, &order.to_string(), &references).unwrap();
    assert_eq!(paths(&schema), "prices prices.* prices.*[] prices.*[].currency");
    assert_eq!(paths_where(&schema, |entry| entry.required), "prices");
    assert!(has(&schema, "prices.EUR[].currency"));
    assert_eq!(schema.avro().unwrap().names().len(), 3);
    assert!(refusal(Avro, order).contains("shop.Money is not defined"));
}

#[test]
fn a_json_reader_reads_leaves_and_open_objects_whole() {
    let schema = parse(
        Json,
        json!({"title": "Order", "type": "object", "required": ["customer"], "additionalProperties": false,
        "properties": {
            "customer": {"anyOf": [{"$ref": "#/$defs/Customer"}, {"type": "null"}]},
            "extra": {"oneOf": [{"type": "object"}, {"properties": {"a": {}}}]},
            "next": {"$ref": "#"},
            "prices": {"type": "object", "additionalProperties": {"properties": {"net": {"deprecated": true}}}}},
        "if": {"required": ["gift"]}, "then": {"properties": {"card": {"type": "string"}}},
        "$defs": {"Customer": {"allOf": [{"properties": {"name": {"type": "string"}}}, {"required": ["name"]}]}}}),
    );
    let usage = schema.reader_usage().unwrap();
    assert_eq!(joined(&usage.reads), "card customer.name extra gift next prices.*.net");
    assert_eq!(joined(&usage.requires), "customer customer.name gift");
    assert!(usage.strict);
    assert_eq!(schema.name(), Some("Order"));
    assert_eq!(paths_where(&schema, |entry| entry.deprecated), "prices.*.net");
    assert!(has(&schema, "next.next.card") && !has(&schema, "customer.fax"));
    assert_eq!(parse(Json, json!({"type": "object"})).reader_usage().unwrap().reads, [Path::whole()]);
}

#[test]
fn json_references_are_supplied_and_never_fetched() {
    let order = json!({"$id": "https://shop.example/order.json", "properties": {
        "a": {"$ref": "money.json#/definitions/Money"}, "b": {"$ref": "https://shop.example/x.json#tag"}}});
    let references = [
        reference("money.json", json!({"definitions": {"Money": {"properties": {"value": {}}}}})),
        reference("x", json!({"$id": "https://shop.example/x.json", "$defs": {"t": {"$anchor": "tag", "items": {}}}})),
    ];
    assert_eq!(paths(&Schema::parse(Json, &order.to_string(), &references).unwrap()), "a a.value b b[]");
    assert!(refusal(Json, order).contains("never fetched"));
}

#[test]
fn what_is_not_a_json_schema_is_refused() {
    assert!(refusal(Json, json!({"$defs": {"Money": {}}})).contains("only definitions"));
    assert!(refusal(Json, json!({"amount": 3})).contains("is it a message?"));
    assert!(refusal(Json, json!({"type": "OrderCreated"})).contains("is not a type"));
    assert!(refusal(Json, json!({"properties": {"a": "string"}})).contains("one is a string"));
}

const ORDERS: &str = r#"syntax = "proto3"; package shop;
    import "google/protobuf/timestamp.proto"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
    message Order {
      map<string, Line> lines = 1;
      string fax = 2 [deprecated = true, (confluent.field_meta) = { tags: "PII" }];
      message Line { repeated google.protobuf.Timestamp at = 1; }
    }
    message Refund { confluent.type.Decimal sum = 1; }"#;

#[test]
fn a_protobuf_message_is_chosen_by_name_or_indexes() {
    let schema = parse(Protobuf, ORDERS);
    let expected = "fax lines lines.* lines.*.at lines.*.at[] lines.*.at[].nanos lines.*.at[].seconds";
    assert_eq!(paths(&schema), expected);
    assert_eq!(paths_where(&schema, |entry| entry.deprecated), "fax");
    let name = |choice| schema.with_message(choice).map(|chosen| chosen.name().unwrap().to_owned());
    assert_eq!(name(MessageChoice::Indexes(&[0, 0])).unwrap(), "shop.Order.Line");
    assert_eq!(name(MessageChoice::Indexes(&[1])).unwrap(), "shop.Refund");
    assert_eq!(name(MessageChoice::Name("Refund")).unwrap(), "shop.Refund");
    assert!(name(MessageChoice::Indexes(&[2])).unwrap_err().to_string().contains("shop.Order, shop.Refund"));

    let descriptor = schema.protobuf().unwrap().parent_file().file_descriptor_proto().encode_to_vec();
    assert_eq!(paths(&parse(Protobuf, base64::prelude::BASE64_STANDARD.encode(descriptor))), expected);
}

#[test]
fn files_find_their_neighbours_however_they_were_saved() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("shop")).unwrap();
    let write = |name: &str, text: &str| {
        let utf16: Vec<u8> = format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(folder.path().join(name), utf16).unwrap();
        folder.path().join(name)
    };
    write("shop/money.proto", "message Money { required int32 value = 1; }");
    write("money.json", r#"{"properties": {"value": {}}}"#);
    for file in [
        write("shop/order.PROTO", r#"import "shop/money.proto"; message Order { optional Money money = 1; }"#),
        write("shop/order.json", r#"{"properties": {"money": {"$ref": "../money.json"}}}"#),
    ] {
        assert_eq!(paths(&Schema::from_file(&file).unwrap()), "money money.value");
    }
}

pub fn chain(levels: usize, fields: &[&str]) -> Value {
    let level = |n: usize| {
        let next = fields.iter().map(|name| (name.to_string(), json!({"$ref": format!("#/$defs/t{}", n + 1)})));
        (format!("t{n}"), json!({"type": "object", "properties": next.take(levels - n).collect::<Value>()}))
    };
    json!({"$ref": "#/$defs/t0", "$defs": (0..=levels).map(level).collect::<Value>()})
}

#[test]
fn depth_and_reuse_meet_a_limit() {
    let doubling = parse(Json, chain(60, &["a", "b"]));
    assert_eq!(doubling.outline(), Err(OutlineError::TooManyPaths));
    assert!(has(&doubling, &["b"; 50].join(".")));
    assert_eq!(parse(Json, chain(5000, &["a"])).outline(), Err(OutlineError::TooDeep));
    assert_eq!(paths(&parse(Json, json!({"$ref": "#", "properties": {"a": {}}}))), "a");

    let choices = vec![json!({"anyOf": [{"minimum": 1}, {"maximum": 9}]}); 40];
    assert!(refusal(Json, json!({"allOf": choices})).contains("too involved"));
    for format in [Json, Avro] {
        assert!(refusal(format, "[".repeat(100_000)).contains("128 levels"));
    }
    assert!(refusal(Protobuf, format!("option (a) = {}", "{a:".repeat(100_000))).contains("100 levels"));
}
