//! The insides of objects and arrays.

use std::collections::HashSet;

use serde_json::Value;

use super::Lowering;
use super::keywords::{entries, required_names};
use crate::decode::schema::{SchemaError, UNIT_KEYWORDS, marks_deprecated};
use crate::domain::change::model::{Field, Rest, TypeId, pattern_matches};

impl<'a> Lowering<'a> {
    pub(super) fn fill_object(&mut self, id: TypeId, schemas: &[&'a Value]) -> Result<(), SchemaError> {
        let required: HashSet<&str> = required_names(schemas).collect();
        let declared = schemas.iter().flat_map(|schema| entries(schema, "properties")).map(|(name, _)| name.as_str());
        let mut seen = HashSet::new();
        for name in declared.chain(required_names(schemas)).filter(|name| seen.insert(*name)) {
            let field = self.field(name, schemas)?;
            self.model[id].fields.push(Field { required: required.contains(name), ..field });
        }
        for (pattern, schema) in schemas.iter().flat_map(|schema| entries(schema, "patternProperties")) {
            let shape = self.shape(&[schema])?;
            self.model[id].patterns.push((pattern.clone(), shape));
        }
        let others = schemas.iter().filter_map(|s| s.get("additionalProperties").or(s.get("unevaluatedProperties")));
        self.model[id].rest = self.rest(others.collect())?;
        Ok(())
    }

    fn field(&mut self, name: &str, owners: &[&'a Value]) -> Result<Field, SchemaError> {
        let mut applying = Vec::new();
        for &owner in owners {
            let before = applying.len();
            applying.extend(owner["properties"].get(name));
            for (pattern, schema) in entries(owner, "patternProperties") {
                // Compiling a pattern costs far more than any other step.
                self.spend(50)?;
                applying.extend((pattern_matches(pattern, name) == Some(true)).then_some(schema));
            }
            // Generators close a base type and then extend it with allOf. They do not mean to forbid the new keys.
            if applying.len() == before {
                applying.extend(owner.get("additionalProperties").filter(|schema| schema.is_object()));
            }
        }
        let alternatives = self.alternatives(&applying)?;
        let stated = |keyword: &str| alternatives.iter().flatten().find_map(|schema| schema.get(keyword));
        let text = |keyword: &str| stated(keyword).and_then(Value::as_str).map(str::to_owned);
        let is_deprecated = |schemas: &Vec<&Value>| {
            schemas.iter().any(|schema| marks_deprecated(&schema["deprecated"]) || schema["x-deprecated"] == true)
        };
        let mut valued = alternatives.iter().filter(|schemas| schemas.iter().all(|s| s["type"] != "null")).peekable();
        Ok(Field {
            name: name.to_owned(),
            deprecated: valued.peek().is_some() && valued.all(is_deprecated),
            default: stated("default").cloned(),
            unit: UNIT_KEYWORDS.into_iter().find_map(text),
            description: text("description"),
            shape: self.shape_of(&alternatives)?,
            ..Field::default()
        })
    }

    pub(super) fn fill_array(&mut self, id: TypeId, schemas: &[&'a Value]) -> Result<(), SchemaError> {
        let layout = |schema: &&'a Value| -> (&'a [Value], Option<&'a Value>) {
            let (leading, rest) = match schema["items"].as_array() {
                Some(leading) => (Some(leading), schema.get("additionalItems")),
                None => (schema["prefixItems"].as_array(), schema.get("items")),
            };
            (leading.map_or(&[], Vec::as_slice), rest.or(schema.get("unevaluatedItems")))
        };
        let layouts: Vec<_> = schemas.iter().map(layout).collect();
        for index in 0..layouts.iter().map(|(leading, _)| leading.len()).max().unwrap_or(0) {
            let applying: Vec<_> = layouts.iter().filter_map(|(leading, rest)| leading.get(index).or(*rest)).collect();
            let shape = self.shape(&applying)?;
            self.model[id].positions.push(shape);
        }
        self.model[id].rest = self.rest(layouts.iter().filter_map(|(_, rest)| *rest).collect())?;
        Ok(())
    }

    fn rest(&mut self, schemas: Vec<&'a Value>) -> Result<Rest, SchemaError> {
        if schemas.iter().all(|schema| **schema == true) {
            return Ok(Rest::Open);
        }
        let shape = self.shape(&schemas)?;
        Ok(if shape.is_empty() { Rest::Closed } else { Rest::Of(shape) })
    }
}
