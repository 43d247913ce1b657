//! The comparer against other tools' compatibility suites and published schema histories, in `TEST_DATA_DIR`.
#![cfg(test)]

use std::path::{Path, PathBuf};

use lastreader::decode::schema::{Schema, SchemaFormat};
use lastreader::domain::change::{ChangeKind, Comparison, Drafts};
use serde_json::Value;

fn data(folder: &str) -> Option<PathBuf> {
    let root = std::env::var_os("TEST_DATA_DIR");
    if root.is_none() {
        eprintln!("skipped: TEST_DATA_DIR is not set");
    }
    root.map(|root| Path::new(&root).join(folder))
}

fn compare(case: &Value) -> Comparison {
    let parse = |schema: &Value| match case["format"].as_str().unwrap() {
        "protobuf" => Schema::parse(SchemaFormat::Protobuf, schema.as_str().unwrap(), &[]),
        "avro" => Schema::parse(SchemaFormat::Avro, &schema.to_string(), &[]),
        _ => Schema::parse(SchemaFormat::Json, &schema.to_string(), &[]),
    };
    parse(&case["old"]).unwrap().compare(&parse(&case["new"]).unwrap(), &Drafts::default())
}

/// Whether a value has a key that its writer's schema names nowhere.
fn has_undeclared_key(value: &Value, writer: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_undeclared_key(item, writer)),
        Value::Object(entries) => entries
            .iter()
            .any(|(key, inner)| !writer.contains(&format!("{key:?}")) || has_undeclared_key(inner, writer)),
        _ => false,
    }
}

#[test]
fn no_breaking_pair_is_called_compatible_and_most_verdicts_agree() {
    let Some(folder) = data("compat") else { return };
    let mut files: Vec<PathBuf> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let (mut pairs, mut agreeing, mut excused, mut missed) = (0, 0, 0, Vec::new());
    for line in files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect::<String>().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let found = compare(&case);
        let mut agrees = None;
        for (direction, ours, writer) in [("backward", found.backward, "old"), ("forward", found.forward, "new")] {
            let Some(theirs) = case[direction].as_bool() else { continue };
            if ours && has_undeclared_key(&case["counterexamples"][direction], &case[writer].to_string()) {
                excused += 1;
                continue;
            }
            if ours && !theirs {
                missed.push(format!("{} {direction}", case["name"]));
            } else if ours != theirs {
                println!("too cautious: {} {direction}", case["name"]);
            }
            agrees = Some(agrees.unwrap_or(true) && ours == theirs);
        }
        pairs += usize::from(agrees.is_some());
        agreeing += usize::from(agrees == Some(true));
    }
    println!("{agreeing} of {pairs} pairs agree; {excused} verdicts rest on an undeclared property");
    assert_eq!(missed, [""; 0], "breaking, but called compatible");
    assert!(pairs > 0 && agreeing * 100 >= pairs * 95);
}

#[test]
fn published_histories_are_decided_and_no_schema_differs_from_itself() {
    let Some(folder) = data("histories") else { return };
    let index: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.join("index.json")).unwrap()).unwrap();
    assert!(!index.is_empty());
    for step in index {
        let [old, new] =
            ["old", "new"].map(|side| Schema::from_file(&folder.join(step[side].as_str().unwrap())).unwrap());
        assert_eq!(new.compare(&new, &Drafts::default()).changes, []);
        let found = old.compare(&new, &Drafts::default());
        println!("{}: publisher says {}, breaking here: {}", step["new"], step["publisher_says"], found.is_breaking());
        for change in &found.changes {
            println!(
                "  {} {:?} {}: {}",
                if change.breaking { '!' } else { ' ' },
                change.kind,
                change.path,
                change.message
            );
            assert_ne!(change.kind, ChangeKind::Undecided);
            assert!(!change.kind.removes_path() || old.has(&change.path));
        }
    }
}
