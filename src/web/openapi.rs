//! The API's OpenAPI document, from its handlers and types, and a page that shows it.

use std::sync::LazyLock;

use actix_web::web;
use askama::Template;
use serde_json::{Value, json};
use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{OpenApi, PartialSchema, ToSchema};

use super::pages::{Page, Shown, filters, show};
use crate::api::{PREFIX, Problem};
use crate::domain::label::{Source, Version};
use crate::domain::path::Path;
use crate::domain::time::Span;
use crate::domain::value::{Types, ValueType};

/// Each status, whether only a request with a body can meet it, and its meaning.
const FAILURES: [(u16, bool, &str); 8] = [
    (400, false, "The request is malformed."),
    (401, false, "There is no token, or it is unknown, expired or revoked."),
    (403, false, "The token's role does not allow this."),
    (404, false, "Something that the request names is not known."),
    (409, false, "The request is sound, but cannot be met at this moment."),
    (413, true, "The body is larger than 4 MiB."),
    (415, true, "The body is not `application/json`."),
    (421, false, "The server is on loopback, and `Host` is not one of its names."),
];

#[derive(OpenApi)]
#[openapi(info(title = "lastreader"), components(schemas(Problem)))]
struct Frame;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(Frame::openapi().nest(PREFIX, super::api::Described::openapi()));
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"token": []}]);
    let problem = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        let has_body = operation.get("requestBody").is_some();
        operation["responses"]["200"]["description"] = "Done.".into();
        for (status, _, meaning) in FAILURES.iter().filter(|(_, needs_body, _)| has_body || !needs_body) {
            operation["responses"][status.to_string()] = json!({"description": meaning, "content": problem});
        }
    }
    document
});

pub fn routes(config: &mut web::ServiceConfig) {
    config.route("/api", web::get().to(reference)).route("/api/openapi.json", web::get().to(document));
}

async fn document() -> web::Json<&'static Value> {
    web::Json(&DOCUMENT)
}

/// For the types that are written as text. Some are also read from a number. `ComposeSchema` is what the derive
/// would implement, and generic types such as `Ahead<Path>` need it.
macro_rules! written_as_text {
    ($($name:ident: [$($kind:ident),+], $meaning:literal, $example:literal;)+) => {$(
        impl ToSchema for $name {}

        impl utoipa::__dev::ComposeSchema for $name {
            fn compose(_: Vec<RefOr<Schema>>) -> RefOr<Schema> {
                let kinds = SchemaType::from_iter([$(Type::$kind),+]);
                ObjectBuilder::new().schema_type(kinds).description(Some($meaning)).examples([$example]).into()
            }
        }
    )+};
}

written_as_text! {
    Path: [String], "A field, such as `money.value`, `items[].sku` or `prices.*.net`.", "money.value";
    Span: [String, Number], "A duration, such as `90s` or `7d`. The only number allowed is 0.", "7d";
    Version: [String, Number], "A version of an event. `1`, `\"1\"` and `\"v1\"` are one version.", "2";
    Source: [String], "Where a message's event type or version is found.", "version";
}

impl ToSchema for Types {}

impl PartialSchema for Types {
    fn schema() -> RefOr<Schema> {
        utoipa::openapi::Array::new(ValueType::schema()).into()
    }
}

#[derive(Template)]
#[template(path = "api.html")]
struct Reference {
    page: Page,
    operations: Vec<Operation>,
    types: Vec<Described>,
}

struct Operation {
    id: &'static str,
    method: String,
    path: &'static str,
    summary: String,
    parameters: Vec<Described>,
    body: Option<Vec<Word>>,
    answer: Vec<Word>,
}

/// A type, a field or a parameter.
struct Described {
    name: &'static str,
    meaning: &'static str,
    required: bool,
    shape: Vec<Word>,
    fields: Vec<Described>,
}

/// Part of a shape such as `list of Path or null`.
enum Word {
    Plain(String),
    Type(&'static str),
}

async fn reference(page: Page) -> Shown {
    let content = |of: &'static Value| shape(&of["content"]["application/json"]["schema"]);
    let parameter = |given: &'static Value| Described {
        meaning: text(&given["description"]),
        ..describe(text(&given["name"]), &given["schema"], given["required"] == true)
    };
    let mut operations = Vec::new();
    for (path, methods) in entries(&DOCUMENT["paths"]) {
        operations.extend(entries(methods).map(|(method, operation)| Operation {
            id: text(&operation["operationId"]),
            method: method.to_uppercase(),
            path,
            summary: format!("{} {}", text(&operation["summary"]), text(&operation["description"])),
            parameters: items(&operation["parameters"]).map(parameter).collect(),
            body: operation.get("requestBody").map(content),
            answer: content(&operation["responses"]["200"]),
        }));
    }
    let types = entries(&DOCUMENT["components"]["schemas"]).map(|(name, schema)| describe(name, schema, false));
    show(&Reference { page, operations, types: types.collect() })
}

fn describe(name: &'static str, schema: &'static Value, required: bool) -> Described {
    let parts = || [schema].into_iter().chain(items(&schema["allOf"])).chain(items(&schema["oneOf"]));
    let fields = parts().flat_map(|part| {
        let is_required = |name| schema.get("oneOf").is_none() && items(&part["required"]).any(|key| key == name);
        entries(&part["properties"]).map(move |(name, field)| describe(name, field, is_required(name)))
    });
    let meaning = parts().find_map(|part| part["description"].as_str()).unwrap_or_default();
    Described { name, meaning, required, shape: shape(schema), fields: fields.collect() }
}

fn shape(schema: &'static Value) -> Vec<Word> {
    let plain = |text: &str| Word::Plain(text.to_owned());
    if let Some(target) = schema["$ref"].as_str() {
        return vec![Word::Type(target.rsplit('/').next().unwrap_or(target))];
    }
    for (key, joint) in [("oneOf", "or"), ("allOf", "and")] {
        if schema.get(key).is_some() {
            return items(&schema[key])
                .flat_map(|part| [plain(joint)].into_iter().chain(shape(part)))
                .skip(1)
                .collect();
        }
    }
    let names: Vec<String> = match (schema.get("enum"), schema["format"] == "date-time") {
        (Some(values), _) => items(values).map(Value::to_string).collect(),
        (None, is_time) => {
            let kinds = items(&schema["type"]).map(text).chain(schema["type"].as_str());
            kinds.map(|kind| if is_time && kind == "string" { "time" } else { kind }.to_owned()).collect()
        }
    };
    let inner =
        ["items", "additionalProperties"].iter().find_map(|key| schema.get(key).filter(|inner| inner.is_object()));
    let inner = inner.into_iter().flat_map(|inner| [plain("of")].into_iter().chain(shape(inner)));
    let others = names.iter().skip(1).flat_map(|name| [plain("or"), plain(name)]);
    names.first().map(|name| plain(name)).into_iter().chain(inner).chain(others).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
