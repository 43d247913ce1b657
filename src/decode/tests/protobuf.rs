use super::*;

fn proto3(body: &str) -> String {
    format!("syntax = 'proto3'; {body}")
}

#[test]
fn a_zero_is_not_a_missing_field() {
    let schema = proto3("message Seat { string id = 1; bool taken = 2; }");
    let census = census_by(&files(&[&schema]), &[], &["0a 01 61 10 01", "0a 01 61", ""]);
    assert_eq!(fields(&census), ["id 3 string", "taken 3 boolean"]);
    check_by(&schema, &probe(json!({"field": "taken"}), None), &[("0a 01 61", "old")]);
}

#[test]
fn a_zero_is_a_value_only_where_the_field_tracks_presence() {
    let migration = probe(json!({"field": "old"}), Some("new"));
    let with = |new: &str| proto3(&format!("message M {{ int32 old = 1; {new} message Inner {{}} }}"));
    let cases = [("08 01", "old"), ("08 01 10 00", "old"), ("08 01 10 02", "carries"), ("", "carries")];
    check_by(&with("int32 new = 2;"), &migration, &cases);
    for present in ["optional int32 new = 2;", "oneof choice { int32 new = 2; }"] {
        check_by(&with(present), &migration, &[("08 01", "old"), ("10 00 08 01", "carries")]);
    }
    check_by(&with("Inner new = 2;"), &migration, &[("08 01", "old"), ("08 01 12 00", "carries")]);
    let cases = [("08 01 12 00", "old"), ("08 01 12 01 00", "carries"), ("08 01 10 00", "carries")];
    check_by(&with("repeated int32 new = 2;"), &migration, &cases);
    check_by(&with("int32 new = 2;"), &Probe { default_is_value: true, ..migration }, &[("08 01", "carries")]);
}

#[test]
fn elements_and_entries_are_tested_one_by_one() {
    let schema = proto3(
        "message M { repeated Item items = 1; map<sint32, Item> by_id = 2; } message Item { int32 a = 1; int32 b = 2; }",
    );
    let cases = [("0a 02 1001 0a 02 0801", "old"), ("0a 04 1001 0801 0a 00", "carries"), ("", "carries")];
    check_by(&schema, &probe(json!({"field": "items[].a"}), Some("items[].b")), &cases);
    let cases = [("12 06 12020801 080e", "old"), ("12 02 080e", "old"), ("12 02 0810", "clean"), ("12 00", "clean")];
    check_by(&schema, &probe(json!({"field": "by_id.7"}), None), &cases);
}

#[test]
fn a_field_that_the_schema_lacks_may_be_the_deprecated_one() {
    let schema = proto3("message M { int32 id = 1; reserved 2; }");
    check_by(&schema, &probe(json!({"field": "fax"}), None), &[("08 01 12 01 61", "undecodable"), ("08 01", "clean")]);
    check_by(&schema, &probe(json!({"field": "id"}), None), &[("08 01 12 01 61", "old")]);
    assert_eq!(fields(&census_by(&files(&[&schema]), &[], &["08 01 12 01 61"])), ["id 1 integer"]);
}

#[test]
fn proto2_groups_defaults_and_extensions_are_read() {
    let schema = "syntax = 'proto2'; message M { repeated group Line = 1 { optional int32 n = 2 [default = 5]; } \
        extensions 10 to 20; }";
    let census = census_by(&files(&[schema]), &[], &["0b 0c 0b 1001 0c", "0b 14", &"0b".repeat(100_000)]);
    assert_eq!(fields(&census), ["line 1 array", "line[] 1 object", "line[].n 1 integer"]);
    assert_eq!(census.undecodable, 2);
    check_by(schema, &probe(json!({"field": "fax"}), None), &[("50 01", "clean")]);
}

#[test]
fn an_enum_gives_the_event_type_even_at_zero() {
    let schema =
        proto3("message M { Kind event_type = 1; int32 schema_version = 900; } enum Kind { MADE = 0; PAID = 1; }");
    assert_eq!(variants(&census_by(&files(&[&schema]), &[], &["", "08 01 a038 02"])), ["MADE: 1", "PAID version 2: 1"]);
}

#[test]
fn a_message_with_hundreds_of_fields_has_them_all() {
    let declared: String = (1..=300).map(|number| format!("bool f{number} = {number};")).collect();
    let schema = proto3(&format!("message M {{ {declared} }}"));
    assert_eq!(census_by(&files(&[&schema]), &[], &["e012 01"]).fields().len(), 300);
    check_by(&schema, &probe(json!({"require": "f300"}), None), &[("e012 01", "clean"), ("08 01", "old")]);
}

#[test]
fn any_line_end_closes_a_comment() {
    for end in ["\n", "\r\n", "\r"] {
        let schema = proto3(&format!("// A seat.{end}message Seat {{ string id = 1; }}"));
        assert_eq!(fields(&census_by(&files(&[&schema]), &[], &[""])), ["id 1 string"]);
    }
}

#[test]
fn wrong_bytes_and_vast_lengths_are_undecodable() {
    let schema = proto3("message M { string id = 1; M next = 2; }");
    let messages = ["0a", "0a 05 61", "0a ffffffffffffffff7f", "08 01", "0f", "12 01 0a", "ffffffffffffffffffffff"];
    assert_eq!(faults(&census_by(&files(&[&schema]), &[], &messages)), [("it does not fit its schema", 7)]);
}

#[test]
fn with_no_framing_the_outermost_message_is_meant_or_the_one_that_a_header_names() {
    let schemas = files(&[&proto3("package p; message Money { int32 n = 1; } message Order { Money money = 1; }")]);
    assert_eq!(variants(&census_by(&schemas, &[], &[""])), ["p.Order: 1"]);
    let schemas = files(&[&proto3("package p; message A { int32 n = 1; } message B { int32 n = 1; int32 m = 2; }")]);
    let census = census_by(&schemas, &[], &["08 01", "10 01"]);
    assert_eq!(variants(&census), ["p.B: 1"]);
    assert_eq!(faults(&census), [("it fits more than one of the topic's schemas", 1)]);
    assert_eq!(variants(&census_by(&schemas, &[(b"proto", b"p.A")], &["08 01"])), ["p.A: 1"]);
}
