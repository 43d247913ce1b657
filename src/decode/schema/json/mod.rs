//! JSON Schema, drafts 4 to 2020-12, as a [`Model`].
//!
//! `$ref`, `allOf`, `anyOf` and `oneOf` are multiplied out into alternatives: lists of schemas that a value
//! must all satisfy. Each alternative gives one type for each kind of value that it admits.

mod containers;
mod documents;
mod keywords;

use std::collections::HashMap;
use std::path::Path as FilePath;

use serde_json::Value;

use self::documents::{Links, address};
use self::keywords::{admitted, entries, listed, required_names};
use super::{Reference, SchemaError};
use crate::domain::change::model::{Condition, Dialect, Kind, Model, Rule, Shape, Symbols, Type, TypeId};

const MAX_ALTERNATIVES: usize = 2000;
const MAX_TYPES: usize = 300_000;
const MAX_STEPS: usize = 5_000_000;

/// The model, and the schema's title.
pub(super) fn parse(
    text: &str,
    references: &[Reference],
    file: Option<&FilePath>,
) -> Result<(Model, Option<String>), SchemaError> {
    let documents = documents::load(text, references, file)?;
    let root = &documents[0].json;
    if root.as_object().is_some_and(|keywords| !keywords.is_empty() && !keywords.keys().any(|key| is_keyword(key))) {
        return Err(SchemaError::Json("it has no keyword such as type or properties; is it a message?".into()));
    }
    let (containers, pending, overlaps) = Default::default();
    let (links, model) = (Links::new(&documents), Model::new(Dialect::JsonSchema));
    let mut lowering = Lowering { links, model, containers, pending, overlaps, steps: 0 };
    lowering.model.root = lowering.shape(&[root])?;
    while let Some((id, schemas)) = lowering.pending.pop() {
        lowering.fill(id, &schemas)?;
    }
    // Such a file allows every message, so no change to its definitions would ever show.
    let defines = ["definitions", "$defs"].iter().any(|keyword| entries(root, keyword).next().is_some());
    let uses = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|keyword| root.get(keyword).is_some())
        || Kind::JSON.iter().any(|&kind| keywords::constrains(root, kind));
    if defines && !uses {
        return Err(SchemaError::OnlyDefinitions);
    }
    let title = root["title"].as_str().or(lowering.links.follow(root)?.and_then(|target| target["title"].as_str()));
    Ok((lowering.model, title.map(str::to_owned)))
}

fn is_keyword(key: &str) -> bool {
    let alone = serde_json::json!({ key: 1 });
    key.starts_with('$')
        || ["type", "id", "title", "description", "definitions", "allOf", "anyOf", "oneOf", "format", "pattern"]
            .contains(&key)
        || Kind::JSON
            .iter()
            .any(|&kind| keywords::constrains(&alone, kind) || !keywords::rules(&alone, kind).is_empty())
}

/// Schemas that one value must all satisfy.
type Alternative<'a> = Vec<&'a Value>;

struct Lowering<'a> {
    links: Links<'a>,
    model: Model,
    /// The same schemas give the same type, which is how recursion ends.
    containers: HashMap<(Kind, Vec<usize>), TypeId>,
    /// Types whose insides are still to be lowered.
    pending: Vec<(TypeId, Alternative<'a>)>,
    overlaps: HashMap<(usize, Kind), Option<Rule>>,
    steps: usize,
}

impl<'a> Lowering<'a> {
    fn spend(&mut self, steps: usize) -> Result<(), SchemaError> {
        self.steps += steps;
        if self.steps > MAX_STEPS || self.model.types().len() > MAX_TYPES {
            return Err(SchemaError::TooInvolved("its references and combinations multiply past the limit"));
        }
        Ok(())
    }

    fn fingerprint(&mut self, schema: &'a Value) -> Result<u64, SchemaError> {
        let (fingerprint, steps) = self.links.fingerprint(schema)?;
        self.spend(steps).map(|()| fingerprint)
    }

    fn alternatives(&mut self, schemas: &[&'a Value]) -> Result<Vec<Alternative<'a>>, SchemaError> {
        let mut finished = Vec::new();
        // The schemas taken in so far, and those still to take. A list among the latter is a choice.
        let mut open: Vec<(Alternative<'a>, Vec<(&'a Value, bool)>)> =
            vec![(Vec::new(), schemas.iter().rev().map(|schema| (*schema, false)).collect())];
        'alternatives: while let Some((mut taken, mut waiting)) = open.pop() {
            while let Some((schema, is_choice)) = waiting.pop() {
                self.spend(1 + taken.len())?;
                if is_choice {
                    for branch in listed(schema).iter().rev() {
                        self.spend(taken.len() + waiting.len())?;
                        open.push((taken.clone(), waiting.iter().copied().chain([(branch, false)]).collect()));
                    }
                    continue 'alternatives;
                }
                keywords::check(schema)?;
                if *schema == false {
                    continue 'alternatives;
                }
                if taken.iter().all(|other| address(other) != address(schema)) {
                    taken.push(schema);
                    waiting
                        .extend(["anyOf", "oneOf"].iter().filter_map(|key| schema.get(key)).map(|list| (list, true)));
                    let parts = listed(&schema["allOf"]).iter().rev().chain(self.links.follow(schema)?);
                    waiting.extend(parts.map(|part| (part, false)));
                }
            }
            finished.push(taken);
            if finished.len() > MAX_ALTERNATIVES {
                return Err(SchemaError::TooInvolved("anyOf and oneOf give one value more than 2000 alternatives"));
            }
        }
        Ok(finished)
    }

    fn shape(&mut self, schemas: &[&'a Value]) -> Result<Shape, SchemaError> {
        let alternatives = self.alternatives(schemas)?;
        self.shape_of(&alternatives)
    }

    fn shape_of(&mut self, alternatives: &[Alternative<'a>]) -> Result<Shape, SchemaError> {
        let mut shape = Shape::new();
        for schemas in alternatives {
            for family in Kind::JSON {
                if let Some(found) = self.outside(schemas, family)? {
                    self.join(&mut shape, found, schemas);
                }
            }
        }
        Ok(shape)
    }

    /// A type without the parts that hold other schemas.
    fn outside(&mut self, schemas: &[&'a Value], family: Kind) -> Result<Option<Type>, SchemaError> {
        let Some((kind, values)) = admitted(schemas, family) else { return Ok(None) };
        self.spend(values.as_ref().map_or(0, Vec::len))?;
        let mut found = Type::of(kind);
        found.implied = values.is_none() && schemas.iter().all(|schema| schema["type"].is_null());
        found.symbols = values.map(|values| Symbols { values, ..Symbols::default() });
        for &schema in schemas {
            found.rules.extend(keywords::rules(schema, family));
            found.rules.extend(self.overlap(schema, family)?);
            match schema["format"].as_str().filter(|_| matches!(family, Kind::String | Kind::Number)) {
                Some(format) if found.format.is_none() => found.format = Some(format.to_owned()),
                further => found.rules.extend(further.map(|format| Rule::Stated(format!("format {format}")))),
            }
            let inner = [("contains", Kind::Array), ("propertyNames", Kind::Object), ("not", family)];
            for (keyword, _) in inner.into_iter().filter(|(_, applies_to)| *applies_to == family) {
                if let Some(inner) = schema.get(keyword) {
                    found.rules.push(Rule::Opaque { keyword, fingerprint: self.fingerprint(inner)? });
                }
            }
        }
        Ok(Some(found))
    }

    fn join(&mut self, shape: &mut Shape, found: Type, schemas: &[&'a Value]) {
        if found.kind.is_container() {
            let mut telling = schemas.to_vec();
            telling.retain(|schema| {
                let overlaps = matches!(self.overlaps.get(&(address(schema), found.kind)), Some(Some(_)));
                overlaps || keywords::constrains(schema, found.kind)
            });
            let mut addresses: Vec<usize> = telling.iter().map(|schema| address(schema)).collect();
            addresses.sort_unstable();
            addresses.push(found.implied.into());
            let id = *self.containers.entry((found.kind, addresses)).or_insert_with(|| {
                let id = self.model.add(found);
                self.pending.push((id, telling));
                id
            });
            return shape.extend((!shape.contains(&id)).then_some(id));
        }
        let conditional = schemas.iter().any(|schema| schema.get("if").is_some());
        // A union of constants is an enum.
        let twin = shape.iter().find(|&&id| {
            let other = &self.model[id];
            (other.kind, &other.format, &other.rules) == (found.kind, &found.format, &found.rules)
        });
        match twin.filter(|_| !conditional) {
            Some(&id) => match (&mut self.model[id].symbols, found.symbols) {
                (Some(symbols), Some(more)) => symbols.values.extend(more.values),
                (symbols, _) => *symbols = None,
            },
            None => {
                let id = self.model.add(found);
                self.pending.extend(conditional.then(|| (id, schemas.to_vec())));
                shape.push(id);
            }
        }
    }

    /// A value that fits two branches of a `oneOf` fits none, which only matters where branches overlap.
    fn overlap(&mut self, schema: &'a Value, family: Kind) -> Result<Option<Rule>, SchemaError> {
        let Some(branches) = schema.get("oneOf") else { return Ok(None) };
        if let Some(known) = self.overlaps.get(&(address(schema), family)) {
            return Ok(known.clone());
        }
        let (mut earlier, mut overlapping) = (Vec::<Alternative<'a>>::new(), false);
        for branch in listed(branches) {
            let mut own = self.alternatives(&[branch])?;
            own.retain(|schemas| admitted(schemas, family).is_some());
            self.spend(own.len() * earlier.len())?;
            for (a, b) in own.iter().flat_map(|a| earlier.iter().map(move |b| (a, b))) {
                overlapping = overlapping || !self.are_apart(a, b, family)?;
            }
            earlier.append(&mut own);
        }
        let mut rule = None;
        if overlapping {
            let each = listed(branches).iter().map(|branch| self.fingerprint(branch));
            let fingerprint = each.collect::<Result<Vec<_>, _>>()?.into_iter().fold(0, u64::wrapping_add);
            rule = Some(Rule::Opaque { keyword: "oneOf with overlapping branches", fingerprint });
        }
        self.overlaps.insert((address(schema), family), rule.clone());
        Ok(rule)
    }

    fn are_apart(&mut self, a: &[&'a Value], b: &[&'a Value], family: Kind) -> Result<bool, SchemaError> {
        let both = [a, b].concat();
        if family != Kind::Object {
            return Ok(admitted(&both, family).is_none());
        }
        let property = |schemas: &[&'a Value], name: &str| -> Alternative<'a> {
            schemas.iter().filter_map(|schema| schema["properties"].get(name)).collect()
        };
        // A producer writes only what its branch declares.
        let needs_more = |a: &[&'a Value], b: &[&'a Value]| {
            required_names(a).any(|name| property(b, name).is_empty() && required_names(b).all(|other| other != name))
        };
        if needs_more(a, b) && needs_more(b, a) {
            return Ok(true);
        }
        for (name, _) in a.iter().flat_map(|schema| entries(schema, "properties")) {
            if !property(b, name).is_empty() && required_names(&both).any(|required| required == name) {
                let alternatives = self.alternatives(&property(&both, name))?;
                if alternatives.iter().all(|all| Kind::JSON.iter().all(|&kind| admitted(all, kind).is_none())) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn fill(&mut self, id: TypeId, schemas: &[&'a Value]) -> Result<(), SchemaError> {
        let family = self.model[id].kind.family();
        match family {
            Kind::Object => self.fill_object(id, schemas)?,
            Kind::Array => self.fill_array(id, schemas)?,
            _ => {}
        }
        for &schema in schemas {
            let mut conditions = Vec::new();
            if let Some(test) = schema.get("if") {
                let fingerprint = self.fingerprint(test)?;
                for keyword in ["then", "else"] {
                    conditions.extend(schema.get(keyword).map(|then| (keyword, fingerprint, Some(test), then)));
                }
            }
            let dependent = entries(schema, "dependencies").chain(entries(schema, "dependentSchemas"));
            for (key, then) in dependent.filter(|(_, then)| family == Kind::Object && !then.is_array()) {
                conditions.push(("dependentSchemas", documents::hash_of(key), None, then));
            }
            for (keyword, test, tested, then) in conditions {
                // A scalar has no fields to list, and its conditions are not followed further.
                if !family.is_container() {
                    let fingerprint = documents::hash_of((test, self.fingerprint(then)?));
                    self.model[id].rules.push(Rule::Opaque { keyword, fingerprint });
                    continue;
                }
                let mut tested = tested.map_or(Ok(Shape::new()), |test| self.shape(&[test]))?;
                let mut then = self.shape(&[then])?;
                tested.retain(|&other| self.model[other].kind == family);
                then.retain(|&other| self.model[other].kind == family);
                self.model[id].conditions.push(Condition { keyword, test, tested, then });
            }
        }
        Ok(())
    }
}
