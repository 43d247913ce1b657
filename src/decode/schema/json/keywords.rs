//! What plain keywords say about a value that must satisfy all of several schemas.

use serde_json::Value;

use crate::decode::schema::SchemaError;
use crate::domain::change::model::{Kind, Rule};

const KINDS: [Kind; 7] =
    [Kind::Null, Kind::Boolean, Kind::Integer, Kind::Number, Kind::String, Kind::Array, Kind::Object];

fn kind_of(value: &Value) -> Kind {
    match value {
        Value::Null => Kind::Null,
        Value::Bool(_) => Kind::Boolean,
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => Kind::Integer,
        Value::Number(_) => Kind::Number,
        Value::String(_) => Kind::String,
        Value::Array(_) => Kind::Array,
        Value::Object(_) => Kind::Object,
    }
}

/// A keyword's value, be it one item or a list.
pub fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The entries of a keyword such as `properties`.
pub fn entries<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema[keyword].as_object().into_iter().flatten()
}

pub fn required_names<'a>(schemas: &[&'a Value]) -> impl Iterator<Item = &'a str> {
    schemas.iter().flat_map(|schema| listed(&schema["required"])).filter_map(Value::as_str)
}

/// Refuses what would otherwise be read as a schema that says nothing.
pub fn check(schema: &Value) -> Result<(), SchemaError> {
    let invalid = |problem: String| Err(SchemaError::Json(problem));
    if !schema.is_object() && !schema.is_boolean() {
        return invalid(format!("a schema is an object, true or false, but one is a {}", kind_of(schema).name()));
    }
    if let Some(name) = listed(&schema["type"]).iter().find(|name| KINDS.iter().all(|kind| *name != kind.name())) {
        return invalid(format!("{name} is not a type; the types are {}", KINDS.map(Kind::name).join(", ")));
    }
    let lists = ["allOf", "anyOf", "oneOf", "enum", "required"].map(|keyword| (keyword, Kind::Array));
    for (keyword, kind) in lists.into_iter().chain([("properties", Kind::Object)]) {
        if schema.get(keyword).is_some_and(|value| kind_of(value) != kind) {
            return invalid(format!("{keyword} must be an {}", kind.name()));
        }
    }
    Ok(())
}

/// The values that `enum` and `const` leave, if either is there.
pub fn values(schemas: &[&Value]) -> Option<Vec<Value>> {
    let stated = schemas.iter().flat_map(|schema| {
        let constant = schema.get("const").map(std::slice::from_ref);
        schema["enum"].as_array().map(Vec::as_slice).into_iter().chain(constant)
    });
    // 1.0 and 1 are one value.
    let plain = |value: &Value| match value.as_f64() {
        Some(number) if value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15 => Value::from(number as i64),
        _ => value.clone(),
    };
    stated.map(|values| values.iter().map(plain).collect::<Vec<_>>()).reduce(|mut kept, other| {
        kept.retain(|value| other.contains(value));
        kept
    })
}

/// The kind that a value of `family` must have, with its possible values if they are listed.
pub fn admitted(schemas: &[&Value], family: Kind) -> Option<(Kind, Option<Vec<Value>>)> {
    let mut kind = family;
    for schema in schemas.iter().filter(|schema| !schema["type"].is_null()) {
        let names = |kind: Kind| listed(&schema["type"]).iter().any(|name| name == kind.name());
        if family == Kind::Number && !names(Kind::Number) && names(Kind::Integer) {
            kind = Kind::Integer;
        } else if !(names(family) || family == Kind::Null && schema["nullable"] == true) {
            return None;
        }
    }
    let Some(mut values) = values(schemas) else { return Some((kind, None)) };
    values.retain(|value| kind_of(value) == kind || kind_of(value).family() == kind);
    let kind = values.iter().map(kind_of).max()?;
    let lists_all = kind == Kind::Null || kind == Kind::Boolean && values.len() > 1;
    Some((kind, (!lists_all).then_some(values)))
}

/// Whether a schema says anything about values of this family, beyond their type.
pub fn constrains(schema: &Value, family: Kind) -> bool {
    let keywords: &[&str] = match family {
        Kind::Object => &[
            "properties",
            "patternProperties",
            "additionalProperties",
            "unevaluatedProperties",
            "required",
            "dependencies",
            "dependentRequired",
            "dependentSchemas",
            "propertyNames",
            "minProperties",
            "maxProperties",
        ],
        _ => &["items", "prefixItems", "unevaluatedItems", "contains", "minItems", "maxItems", "uniqueItems"],
    };
    keywords.iter().chain(&["enum", "const", "not", "if"]).any(|keyword| schema.get(keyword).is_some())
}

pub fn rules(schema: &Value, family: Kind) -> Vec<Rule> {
    let bound = |keyword, lower, exclusive| {
        let limit = schema[keyword].as_f64()?;
        let says_nothing = family != Kind::Number && lower && limit <= 0.0;
        (!says_nothing).then_some(Rule::Bound { keyword, lower, limit, exclusive })
    };
    let sizes = |least, most| [bound(least, true, false), bound(most, false, false)].into_iter().flatten();
    let stated = |keyword| schema.get(keyword).map(|value| Rule::Stated(format!("{keyword} {value}")));
    match family {
        Kind::Number => [
            // In draft 4 the exclusive keywords are flags on the others.
            bound("minimum", true, schema["exclusiveMinimum"] == true),
            bound("maximum", false, schema["exclusiveMaximum"] == true),
            bound("exclusiveMinimum", true, true),
            bound("exclusiveMaximum", false, true),
            schema["multipleOf"].as_f64().map(Rule::MultipleOf),
        ]
        .into_iter()
        .flatten()
        .collect(),
        Kind::String => sizes("minLength", "maxLength")
            .chain(schema["pattern"].as_str().map(|pattern| Rule::Pattern(pattern.to_owned())))
            .chain(["contentEncoding", "contentMediaType"].into_iter().filter_map(stated))
            .collect(),
        Kind::Array => sizes("minItems", "maxItems")
            .chain(stated("uniqueItems").filter(|_| schema["uniqueItems"] == true))
            .chain(stated("maxContains"))
            .chain(
                schema.get("contains").map(|_| stated("minContains").unwrap_or(Rule::Stated("minContains 1".into()))),
            )
            .collect(),
        Kind::Object => {
            let dependent = entries(schema, "dependencies").chain(entries(schema, "dependentRequired"));
            let needs = dependent.flat_map(|(key, needed)| {
                needed.as_array().into_iter().flatten().map(move |other| Rule::Stated(format!("{key:?} needs {other}")))
            });
            sizes("minProperties", "maxProperties").chain(needs).collect()
        }
        _ => Vec::new(),
    }
}
