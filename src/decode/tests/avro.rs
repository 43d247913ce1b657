use super::*;

fn record(name: &str, fields: Value) -> Value {
    json!({"type": "record", "name": name, "fields": fields})
}

fn event(fields: Value) -> String {
    record("Event", fields).to_string()
}

#[test]
fn a_default_is_not_a_value_unless_the_deprecation_says_so() {
    let schema = event(json!([
        {"name": "amount", "type": ["null", "long"], "default": null},
        {"name": "money", "type": "string", "default": "-"},
    ]));
    let mut probe = probe(json!({"field": "amount"}), Some("money"));
    check_by(&schema, &probe, &[("02 00 022d", "old"), ("02 00 00", "carries"), ("00 022d", "carries")]);
    probe.default_is_value = true;
    check_by(&schema, &probe, &[("02 00 022d", "carries")]);
}

#[test]
fn defaults_of_every_type_are_recognised_down_to_their_parts() {
    let money =
        record("Money", json!([{"name": "value", "type": "int"}, {"name": "unit", "type": "int", "default": 2}]));
    let cases = [
        ("new", json!("boolean"), json!(true), "01", "00"),
        ("new", json!("long"), json!(-65), "8101", "8102"),
        ("new", json!("float"), json!(1), "0000803f", "00000000"),
        ("new", json!("double"), json!(0.0), "0000000000000000", "000000000000f03f"),
        ("new", json!("bytes"), json!("\u{ff}"), "02ff", "00"),
        ("new", json!({"type": "fixed", "name": "F", "size": 1}), json!("a"), "61", "62"),
        ("new", json!({"type": "enum", "name": "E", "symbols": ["A", "B"]}), json!("B"), "02", "00"),
        ("new", json!({"type": "array", "items": "int"}), json!([]), "00", "020000"),
        ("new", json!({"type": "map", "values": "int"}), json!({"a": 1}), "02 0261 02 00", "00"),
        ("new", json!(["null", "int"]), json!(1), "0202", "0200"),
        ("new.value", money, json!({"value": 0}), "0004", "0204"),
    ];
    for (path, kind, default, as_default, as_value) in cases {
        let schema = event(json!([{"name": "new", "type": kind, "default": default}]));
        check_by(&schema, &probe(json!({"require": path}), None), &[(as_default, "old"), (as_value, "clean")]);
    }
}

#[test]
fn a_field_is_carried_while_the_schema_has_it_even_beneath_a_null_or_an_empty_array() {
    let schema = event(json!([
        {"name": "customer", "type": ["null", record("Contact", json!([{"name": "fax", "type": "string"}]))]},
        {"name": "others", "type": {"type": "array", "items": "Contact"}},
        {"name": "by_role", "type": {"type": "map", "values": "Contact"}},
    ]));
    for path in ["customer.fax", "others[].fax", "by_role.*.fax"] {
        check_by(&schema, &probe(json!({"field": path}), None), &[("00 00 00", "old")]);
        check_by(&schema, &probe(json!({"field": path}), Some("email")), &[("00 00 00", "carries")]);
    }
    check_by(&schema, &probe(json!({"field": "customer.phone"}), None), &[("02 00 00 00", "clean")]);
    let census = census_by(&files(&[&schema]), &[], &["00 00 00"]);
    assert!(census.schema_fields[&"others[].fax".parse().unwrap()].no_default);
}

#[test]
fn a_maps_keys_are_data_that_only_a_probe_sees() {
    let schema = event(json!([{"name": "field_90210", "type": {"type": "map", "values": "int"}}]));
    let (marks, euros) = ("02 0644454d 02 00", "01 0a 06455552 02 00");
    check_by(&schema, &probe(json!({"field": "field_90210.DEM"}), None), &[(marks, "old"), (euros, "clean")]);
    let census = census_by(&files(&[&schema]), &[], &[marks, euros]);
    assert_eq!(fields(&census), ["field_90210 2 object", "field_90210.* 2 integer"]);
}

#[test]
fn a_recursive_type_expands_as_far_as_the_message_goes() {
    let schema = event(json!([{"name": "text", "type": "string"}, {"name": "parent", "type": ["null", "Event"]}]));
    let expected = [
        "parent 1 object",
        "parent.parent 1 object",
        "parent.parent.parent 1 null",
        "parent.parent.text 1 string",
        "parent.text 1 string",
        "text 1 string",
    ];
    assert_eq!(fields(&census_by(&files(&[&schema]), &[], &["00 02 00 02 00 00"])), expected);
    let endless = census_by(&files(&[&schema]), &[], &[&"00 02".repeat(100_000)]);
    assert_eq!(faults(&endless), [("nested too deeply", 1)]);

    let setup = Setup { probes: vec![probe(json!({"field": "parent.parent.text"}), None)], ..Setup::default() };
    let survey = read_all(Decoder::new(&setup).with_schemas(files(&[&schema])), &[], [[0, 0]]);
    assert_eq!(outcome(&survey.findings[0]), "old");
    assert!(survey.census.schema_fields[&"parent.parent.text".parse().unwrap()].no_default);
}

#[test]
fn debezium_columns_are_found_inside_its_envelope() {
    let row = record("Value", json!([{"name": "fax", "type": ["null", "string"], "deprecated": true}]));
    let schema = event(json!([
        {"name": "before", "type": ["null", row]},
        {"name": "after", "type": ["null", "Value"]},
        {"name": "source", "type": record("Source", json!([{"name": "table", "type": "string"}]))},
        {"name": "op", "type": "string"},
    ]));
    let (insert, truncate) = ("00 02 00 0274 0263", "00 00 0274 0274");
    check_by(&schema, &probe(json!({"field": "fax"}), None), &[(insert, "old"), (truncate, "old")]);
    check_by(&schema, &probe(json!({"field": "op"}), None), &[(insert, "clean")]);
    let census = census_by(&files(&[&schema]), &[], &[insert]);
    assert_eq!((fields(&census), variants(&census)), (vec!["fax 1 null".into()], vec!["t: 1".into()]));
    let described: Vec<_> =
        census.schema_fields.iter().map(|(path, field)| (path.to_string(), field.deprecated)).collect();
    assert_eq!(described, [("fax".to_owned(), true)]);
}

#[test]
fn each_branch_of_a_union_at_the_top_is_an_event_type() {
    let schema = json!([record("A", json!([{"name": "fax", "type": "int"}])), record("B", json!([]))]).to_string();
    check_by(
        &schema,
        &probe(json!({"field": "fax"}), None),
        &[("00 00", "old"), ("02", "clean"), ("04", "undecodable")],
    );
    assert_eq!(variants(&census_by(&files(&[&schema]), &[], &["00 00", "02", "02"])), ["A: 1", "B: 2"]);
}

#[test]
fn a_logical_type_is_read_as_what_lies_beneath_it_even_where_it_is_misplaced() {
    let cases = [
        (json!({"type": "long", "logicalType": "timestamp-micros"}), "02", "integer"),
        (json!({"type": "bytes", "logicalType": "decimal", "precision": 4}), "02ff", "bytes"),
        (json!({"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"}), &"00".repeat(16), "bytes"),
        (json!({"type": "string", "logicalType": "uuid", "avro.java.string": "String"}), "0261", "string"),
        (json!({"type": "string", "logicalType": "timestamp-millis"}), "0261", "string"),
        (json!({"type": "double", "logicalType": "decimal"}), "0000000000000000", "number"),
        (json!({"type": "bytes", "logicalType": "decimal"}), "0261", "bytes"),
        (json!({"type": "fixed", "name": "D", "size": 1, "logicalType": "duration"}), "61", "bytes"),
        (json!({"type": "array", "items": "int", "logicalType": "map"}), "00", "array"),
    ];
    for (kind, message, expected) in cases {
        let schema = event(json!([{"name": "f", "type": kind}]));
        assert_eq!(fields(&census_by(&files(&[&schema]), &[], &[message])), [format!("f 1 {expected}")], "{kind}");
    }
}

#[test]
fn an_envelope_may_hold_its_event_as_json_text() {
    let schema = event(json!([{"name": "specversion", "type": "string"}, {"name": "data", "type": "bytes"}]));
    let fax = format!("0231 12 {}", hex::encode(r#"{"fax":1}"#));
    check_by(
        &schema,
        &probe(json!({"field": "fax"}), None),
        &[(&fax, "old"), ("0231 04 7b7d", "clean"), ("0231 02ff", "undecodable")],
    );
}

#[test]
fn wrong_bytes_and_vast_lengths_are_undecodable() {
    let schema = event(json!([{"name": "tags", "type": {"type": "array", "items": "string"}}]));
    let huge = "feffffffffffffff7f";
    let messages = ["", "02", "02 04 61", "00 00", &format!("02 {huge}"), &format!("{huge} 00"), "02 01 00"];
    assert_eq!(faults(&census_by(&files(&[&schema]), &[], &messages)), [("it does not fit its schema", 7)]);

    let nulls = event(json!([{"name": "n", "type": {"type": "array", "items": "null"}}]));
    assert_eq!(fields(&census_by(&files(&[&nulls]), &[], &[&format!("{huge} 00")])), ["n 1 array", "n[] 1 null"]);
}

#[test]
fn a_schema_that_multiplies_without_reading_a_byte_is_cut_short() {
    let double = |inner, level: usize| {
        let again = json!({"name": "b", "type": format!("L{}", level - 1), "default": {}});
        record(&format!("L{level}"), json!([{"name": "a", "type": inner, "default": {}}, again]))
    };
    let schema = (1..=30).fold(record("L0", json!([])), double).to_string();
    assert_eq!(census_by(&files(&[&schema]), &[], &[""]).undecodable, 1);
}
