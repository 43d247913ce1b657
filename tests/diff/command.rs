use std::process::Command;

use serde_json::{Value, json};

/// Runs `diff` on two files. Returns the exit code, and all that it printed.
fn diff(old: (&str, &str), new: (&str, &str), flags: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    [old, new].iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_lastreader"));
    let output =
        command.current_dir(&folder).args(["diff", old.0, new.0]).args(flags.split_whitespace()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// `kind path old-line new-line` for each change.
fn placed(old: (&str, &str), new: (&str, &str), flags: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(&diff(old, new, &format!("--json {flags}")).1).unwrap();
    let describe =
        |own: &Value| format!("{} {} {} {}", own["kind"], own["path"], own["old"]["line"], own["new"]["line"]);
    report["changes"].as_array().unwrap().iter().map(|change| describe(change).replace('"', "")).collect()
}

const ORDER: &str = r##"{
  "type": "object",
  "properties": {
    "id": {"type": "string"},
    "amount": {"type": "integer"},
    "customer": {
      "$ref": "#/$defs/Customer"
    }
  },
  "$defs": {"Customer": {"type": "object", "properties": {
    "fax": {"type": "string"},
    "id": {"type": "string"}
  }}}
}"##;

fn changed_order() -> String {
    let without_fax = ORDER.replace(
        "    \"fax\": {\"type\": \"string\"},\n    \"id\": {\"type\": \"string\"}",
        "    \"id\": {\"type\": \"integer\"}",
    );
    without_fax.replace("\"amount\": {\"type\": \"integer\"},", "\"amount\": {\"type\": \"integer\"}, \"tip\": {},")
}

#[test]
fn each_format_shows_the_changes_and_where_they_are() {
    let new = changed_order();
    for (name, flags) in
        [("text", ""), ("markdown", "--format markdown"), ("github", "--format github"), ("json", "--json")]
    {
        let (code, printed) = diff(("old.json", ORDER), ("new.json", &new), flags);
        assert_eq!(code, 1);
        insta::assert_snapshot!(name, printed);
    }
    assert_eq!(diff(("old.json", ORDER), ("new.json", ORDER), "").0, 0);
}

#[test]
fn a_note_that_several_changes_share_is_given_once() {
    let old = r#"{"properties": {"a": {}, "b": {}}, "required": ["a", "b"]}"#;
    let (code, printed) = diff(("old.json", old), ("new.json", r#"{"properties": {"a": {}, "b": {}}}"#), "");
    assert_eq!((code, printed.matches("(note 1)").count(), printed.matches("may rely on it").count()), (0, 2, 1));
}

#[test]
fn lines_are_the_same_whatever_ends_them() {
    for end in ["\n", "\r\n", "\r"] {
        let [old, new] = [ORDER, &changed_order()].map(|text| format!("\u{feff}{}", text.replace('\n', end)));
        let expected = ["removed customer.fax 11 6", "type-changed customer.id 12 11", "added tip null 5"];
        assert_eq!(placed(("old.json", &old), ("new.json", &new), ""), expected);
    }
}

#[test]
fn avro_and_protobuf_fields_are_found_by_their_record() {
    let record = |name: &str, of: &str| {
        format!(
            "{{\"type\": \"record\", \"name\": \"{name}\", \"fields\": [\n{{\"type\": \"{of}\", \"name\": \"id\"}}]}}"
        )
    };
    let union = |of: &str| format!("[{},\n{}]", record("Paid", "int"), record("Sent", of));
    assert_eq!(placed(("a.avsc", &union("int")), ("b.avsc", &union("string")), ""), ["type-changed id 4 4"]);

    let file = |of: &str| {
        format!("syntax = \"proto3\";\nmessage Paid {{ int32 id = 1; }}\nmessage Sent {{\n  {of} id = 1;\n}}")
    };
    let (old, new) = (file("int32"), file("string"));
    assert_eq!(placed(("a.proto", &old), ("b.proto", &new), ""), ["type-changed id 4 4"]);
    assert_eq!(placed(("a.proto", &old), ("b.proto", &new), "--message Sent"), ["type-changed id 4 4"]);
    assert_eq!(placed(("a.proto", &old), ("b.proto", &new), "--message Paid"), [""; 0]);
}

#[test]
fn examples_show_renames_formats_and_units() {
    let old = r#"{"order_id": "a", "day": "03/21/2027", "total": 12, "draftedAttributes": {"x": 1}}"#;
    let new = r#"{"orderId": "a", "day": "2027-03-21", "total": 1200, "draftedAttributes": {"x": "1"}}"#;
    let found = ["format-changed day", "renamed order_id", "unit-changed total", "type-changed draftedAttributes.x"];
    assert_eq!(placed(("a.jsonl", old), ("b.jsonl", new), ""), found.map(|change| format!("{change} null null")));
    let drafts = "--draft day --draft order_id --draft total";
    assert_eq!(diff(("a.jsonl", old), ("b.jsonl", new), drafts).0, 1);
    assert_eq!(diff(("a.jsonl", old), ("b.jsonl", new), &format!("{drafts} --draft draftedAttributes")).0, 0);
}

#[test]
fn a_schema_is_set_beside_its_own_event_type_and_inside_its_envelope() {
    let event = |name: &str, data: Value| json!({"specversion": "1.0", "type": name, "data": data}).to_string();
    let examples =
        [event("shop.Paid", json!({"sum": 1, "fax": "x"})), event("shop.Sent", json!({"to": "x"}))].join("\n");
    let inner = json!({"title": "Paid", "type": "object", "properties": {"sum": {"type": "integer"}}});
    let outer =
        json!({"type": "object", "properties": {"specversion": {}, "type": {"const": "shop.Paid"}, "data": inner}});
    for schema in [inner, outer] {
        assert_eq!(placed(("a.jsonl", &examples), ("b.json", &schema.to_string()), ""), ["removed fax null null"]);
    }
}

#[test]
fn names_stay_text_in_markdown_and_annotations() {
    let schema = json!({"properties": {"id": {}, "a`<img>`\n::error::@all 100%": {}}}).to_string();
    let printed = |format: &str| diff(("a,b:.json", &schema), ("c,d:.json", r#"{"properties": {"id": {}}}"#), format).1;
    let annotations = printed("--format github");
    assert_eq!(annotations.lines().count(), 2);
    assert!(annotations.starts_with("::error file=c%2Cd%3A.json,") && annotations.contains("100%25"), "{annotations}");
    let markdown = printed("--format markdown");
    assert_eq!(markdown.matches("<img").count(), markdown.matches("\\<img").count(), "{markdown}");
}

#[test]
fn what_cannot_be_compared_is_exit_2_with_its_cause() {
    let cases = [
        (("a.jsonl", "{\"id\": 1}\n{\"id\":"), "", "cannot use a.jsonl: 1 line could not be decoded"),
        (("a.jsonl", "\n"), "", "holds no messages"),
        (("a.yaml", "type: object"), "", "cannot tell the format"),
        (("a.json", "{"), "", "not valid JSON"),
        (("a.json", "{}"), "--message Paid", "only a .proto file"),
        (("a.jsonl", "{\"eventType\": \"Paid\"}"), "--in-event Payed", "Did you mean `Paid`?"),
        (("topic:live", ""), "", "name the topic with --topic"),
        (("registry:latest", ""), "", "name the subject with --subject"),
    ];
    for (old, flags, cause) in cases {
        let (code, printed) = diff(old, ("b.json", ORDER), flags);
        assert!(code == 2 && printed.contains(cause), "{printed}");
    }
}

#[test]
fn a_field_that_is_no_draft_may_not_take_a_drafts_number() {
    let file = |field: &str| format!("syntax = \"proto3\"; message M {{ {field} = 1; }}");
    let (old, new) = (file("string beta"), file("int64 total"));
    assert_eq!(diff(("a.proto", &old), ("b.proto", &new), "--draft beta").0, 1);
    assert_eq!(diff(("a.proto", &old), ("b.proto", &new), "--draft beta --draft total").0, 0);
}
