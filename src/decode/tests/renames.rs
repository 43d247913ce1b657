use super::*;
use crate::domain::renames::{Names, other_names};
use crate::domain::usage::Needs;

fn proto3(body: &str) -> String {
    format!("syntax = 'proto3'; {body}")
}

/// The census of one message by each schema.
fn written_with(schemas: &[&str], message: &str) -> Census {
    let mut census = Census::default();
    schemas.iter().for_each(|schema| census.add(&census_by(&files(&[schema]), &[], &[message])));
    census
}

fn paths(list: &str) -> BTreeSet<Path> {
    list.split_whitespace().map(|path| path.parse().unwrap()).collect()
}

fn declared(body: &str) -> Needs {
    let schema = Schema::parse(SchemaFormat::Protobuf, &proto3(body), &[]).unwrap();
    let usage = schema.of_messages(&[]).unwrap().reader_usage().unwrap();
    Needs { reads: Some(usage.reads.into_iter().collect()), numbers: usage.numbers, ..Needs::default() }
}

fn completed(mut needs: Needs, census: &Census) -> Needs {
    Names::of(census).add_to(&mut needs);
    needs
}

#[test]
fn a_reader_reads_whatever_has_its_numbers() {
    let order = "package shop; message Order { int32 amount = 1; repeated Item items = 2; int32 fax = 3; } \
        message Item { string sku = 1; int32 size = 2; }";
    let census = written_with(&[&proto3(order)], "");
    let reader = declared(
        "message Bill { int32 total = 1; repeated Line lines = 2; } message Line { string id = 1; int32 later = 9; }",
    );
    let needs = completed(Needs { fallbacks: paths("lines"), ..reader }, &census);
    assert_eq!(needs.reads, Some(paths("total amount lines[].id items[].sku lines[].later items[].later")));
    assert_eq!(needs.fallbacks, paths("lines items"));
}

#[test]
fn numbers_count_only_in_messages_that_the_reader_may_be_given() {
    let written =
        ["package shop; message Order { int32 id = 1; }", "package shop; message Refund { int32 reason = 1; }"];
    let census = written_with(&[&proto3(written[0]), &proto3(written[1])], "");
    let reads = |needs| completed(needs, &census).reads.unwrap();
    let order = "message Order { int32 key = 1; }";
    assert_eq!(reads(declared(&format!("{order} message Refund {{ int32 other = 2; }}"))), paths("key id other"));
    assert_eq!(reads(declared(order)), paths("key id reason"));
    assert_eq!(reads(Needs { events: Some(["Order".to_owned()].into()), ..declared(order) }), paths("key id"));
}

#[test]
fn a_field_that_a_writer_renamed_is_still_read_and_carried() {
    let with = |list: &str, name: &str| {
        proto3(&format!("message M {{ repeated I {list} = 1; }} message I {{ int32 {name} = 1; int32 b = 2; }}"))
    };
    let renamed = with("lines", "old_a");
    let census = written_with(&[&with("items", "a"), &renamed], "");
    let listed = completed(Needs { reads: Some(paths("items.A")), ..Needs::default() }, &census);
    assert_eq!(listed.reads, Some(paths("items.A items[].a lines[].old_a")));

    let other_names = other_names(&"items[].a".parse().unwrap(), &census);
    assert_eq!(other_names, paths("lines[].old_a"));
    let migration = Probe { other_names, ..probe(json!({"field": "items[].a"}), Some("items[].b")) };
    check_by(&renamed, &migration, &[("0a 02 0801", "old"), ("", "carries")]);
}

#[test]
fn an_avro_alias_is_an_earlier_name_of_the_field() {
    let customer = json!({"type": "record", "name": "C", "fields": [{"name": "fax", "type": "int"}]});
    let order = json!({"type": "record", "name": "O", "fields": [{"name": "customer", "aliases": ["client"], "type": customer}]});
    let census = written_with(&[&order.to_string()], "02");
    assert_eq!(other_names(&"customer.fax".parse().unwrap(), &census), paths("client.fax"));
    assert_eq!(other_names(&"client.fax".parse().unwrap(), &census), paths(""));

    let usage = Schema::parse(SchemaFormat::Avro, &order.to_string(), &[]).unwrap().reader_usage().unwrap();
    assert_eq!(BTreeSet::from_iter(usage.reads), paths("client.fax customer.fax"));
    assert_eq!(BTreeSet::from_iter(usage.requires), paths("client client.fax customer customer.fax"));
}
