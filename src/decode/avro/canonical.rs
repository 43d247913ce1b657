//! The fingerprint by which Avro's single-object encoding names a schema.
//!
//! The library's canonical form keeps traces of logical types, so its fingerprints differ from the specification's.

use std::collections::HashSet;

use apache_avro::Schema;
use apache_avro::rabin::Rabin;
use apache_avro::schema::Names;
use serde_json::{Value, json};
use sha2::Digest;

use super::plan::primitive;
use crate::decode::schema::{AvroSchema, fixed_behind};

pub fn fingerprint(schema: &AvroSchema) -> u64 {
    let text = canonical(schema.root(), schema.names(), &mut HashSet::new()).to_string();
    u64::from_le_bytes(Rabin::digest(text).into())
}

fn canonical(schema: &Schema, names: &Names, defined: &mut HashSet<String>) -> Value {
    let name = fixed_behind(schema).map(|fixed| &fixed.name).or(schema.name());
    let schema = name.and_then(|name| names.get(name)).unwrap_or(schema);
    let name = name.map(|name| name.fullname(None));
    if name.as_ref().is_some_and(|name| !defined.insert(name.clone())) {
        return json!(name);
    }
    let mut inner = |schema: &Schema| canonical(schema, names, defined);
    match (schema, fixed_behind(schema)) {
        (_, Some(fixed)) => json!({"name": name, "type": "fixed", "size": fixed.size}),
        (Schema::Record(record), _) => {
            let fields = record.fields.iter().map(|field| json!({"name": field.name, "type": inner(&field.schema)}));
            json!({"name": name, "type": "record", "fields": fields.collect::<Value>()})
        }
        (Schema::Enum(listed), _) => json!({"name": name, "type": "enum", "symbols": listed.symbols}),
        (Schema::Array(array), _) => json!({"type": "array", "items": inner(&array.items)}),
        (Schema::Map(map), _) => json!({"type": "map", "values": inner(&map.types)}),
        (Schema::Union(union), _) => union.variants().iter().map(inner).collect(),
        (other, _) => json!(primitive(other).1),
    }
}
