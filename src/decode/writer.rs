//! The schemas that messages were written with, each compiled once and shared by every decoder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use prost_reflect::MessageDescriptor;

use super::cursor::Cursor;
use super::frame::{Naming, Selector, read_indexes};
use super::schema::{MessageChoice, Schema, SchemaError, messages_beside, outermost_messages};
use super::tree::Tree;
use super::{Fault, avro, json, protobuf};
use crate::domain::census::SchemaField;
use crate::domain::change::model::{Dialect, Kind, Model, Shape};
use crate::domain::change::outline::{OutlineEntry, number_beneath};
use crate::domain::deprecation::digest;
use crate::domain::envelope::Envelope;
use crate::domain::maps::MAX_PATHS;
use crate::domain::path::{Path, Segment};
use crate::domain::record::Header;

/// One schema, which may describe several types of message.
pub struct WriterSchema {
    /// Missing for a JSON Schema that could not be parsed: its messages can be read without it.
    schema: Option<Schema>,
    version: Option<String>,
    /// The Protobuf messages that a body with no framing may be. Any other schema has one blank name.
    pub(super) unframed: Vec<String>,
    avro: Option<(Arc<avro::Plan>, avro::Op)>,
    writers: Mutex<HashMap<Choice, Arc<Writer>>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Choice {
    Whole,
    Branch(usize),
    Indexes(Vec<usize>),
    Name(String),
}

impl WriterSchema {
    pub fn new(schema: Schema, version: Option<String>) -> Result<Self, Fault> {
        let avro = schema.avro().map(avro::Plan::compile).transpose()?.map(|(plan, root)| (Arc::new(plan), root));
        let unframed = schema.protobuf().map_or_else(|| vec![String::new()], outermost_messages);
        Ok(Self { schema: Some(schema), avro, unframed, ..Self::json(version) })
    }

    /// For JSON whose schema gives only its version.
    pub fn json(version: Option<String>) -> Self {
        Self { schema: None, version, unframed: vec![String::new()], avro: None, writers: Mutex::default() }
    }

    /// Says which Protobuf message the bodies with no framing are.
    pub fn holding(self, message: &str) -> Result<Self, SchemaError> {
        let chosen =
            self.schema.as_ref().map(|schema| schema.with_message(MessageChoice::Name(message))).transpose()?;
        Ok(Self { unframed: chosen.iter().filter_map(Schema::name).map(str::to_owned).collect(), ..self })
    }

    /// Changes whenever messages might be read differently.
    pub fn digest(&self) -> String {
        let avro = self.schema.as_ref().and_then(Schema::avro).map(|avro| avro.root());
        let protobuf = self.protobuf().map(|message| message.parent_pool().encode_to_vec());
        digest(&(avro, protobuf, self.schema.as_ref().and_then(Schema::name), &self.version, &self.unframed))
    }

    pub(super) fn is_json(&self) -> bool {
        self.avro.is_none() && self.protobuf().is_none()
    }

    pub(super) fn fingerprint(&self) -> Option<u64> {
        self.schema.as_ref()?.avro().map(avro::fingerprint)
    }

    fn protobuf(&self) -> Option<&MessageDescriptor> {
        self.schema.as_ref()?.protobuf()
    }

    /// Reads from `body` whatever tells which of the schema's types it is.
    #[inline]
    pub(super) fn select<'a>(&self, naming: Naming<'a>, body: &mut Cursor<'a>) -> Result<(Selector, &'a [u8]), Fault> {
        let start = body.0;
        match self.avro {
            Some((_, avro::Op::Union(_))) => body.index().map(|_| (Selector::Branch, body.since(start))),
            None if self.protobuf().is_some() => naming.select(body),
            _ => Ok((Selector::Whole, &[])),
        }
    }

    pub(super) fn writer(&self, selector: Selector, spelling: &[u8]) -> Result<Arc<Writer>, Fault> {
        let choice = self.choice(selector, spelling)?;
        let mut writers = self.writers.lock();
        if let Some(writer) = writers.get(&choice) {
            return Ok(Arc::clone(writer));
        }
        let writer = Arc::new(self.compile(&choice).ok_or(Fault::Mismatch)?);
        writers.insert(choice, Arc::clone(&writer));
        Ok(writer)
    }

    fn choice(&self, selector: Selector, spelling: &[u8]) -> Result<Choice, Fault> {
        let mut input = Cursor(spelling);
        Ok(match selector {
            Selector::Whole => Choice::Whole,
            Selector::Branch => Choice::Branch(input.index()?),
            Selector::Indexes => {
                let mut indexes = Vec::new();
                read_indexes(&mut input, |index| indexes.push(index)).map(|()| Choice::Indexes(indexes))?
            }
            Selector::Name => match (spelling, &self.unframed[..]) {
                ([], [only]) => Choice::Name(only.clone()),
                _ => Choice::Name(String::from_utf8_lossy(spelling).into_owned()),
            },
            Selector::Rank => {
                let messages = self.protobuf().into_iter().flat_map(messages_beside);
                let names: BTreeSet<String> = messages.map(|message| message.full_name().to_owned()).collect();
                Choice::Name(names.into_iter().nth(input.varint()? as usize).ok_or(Fault::Mismatch)?)
            }
        })
    }

    fn compile(&self, choice: &Choice) -> Option<Writer> {
        let writer = |walker, name: Option<&str>, model| Writer {
            walker,
            name: name.map(str::to_owned),
            version: self.version.clone(),
            model,
            outline: OnceLock::new(),
        };
        let Some(schema) = &self.schema else {
            return Some(writer(Walker::Json, None, Model::new(Dialect::JsonSchema)));
        };
        let message = match (choice, self.avro.clone()) {
            (Choice::Indexes(indexes), _) => MessageChoice::Indexes(indexes),
            (Choice::Name(name), _) => MessageChoice::Name(name),
            // A union at the top is how one subject holds several event types, so each branch is a schema to itself.
            (Choice::Branch(index), Some((plan, avro::Op::Union(union)))) => {
                let (op, mut model) = (*plan.unions[union as usize].get(*index)?, schema.model().clone());
                model.root = vec![*model.root.get(*index)?];
                let name = model[model.root[0]].name.clone();
                return Some(writer(Walker::Avro(plan, op), name.as_deref(), model));
            }
            (_, avro) => {
                let walker = avro.map_or(Walker::Json, |(plan, root)| Walker::Avro(plan, root));
                return Some(writer(walker, schema.name(), schema.model().clone()));
            }
        };
        let chosen = schema.with_message(message).ok()?;
        let plan = protobuf::Plan::compile(chosen.protobuf()?);
        Some(writer(Walker::Protobuf(plan), chosen.name(), chosen.model().clone()))
    }
}

enum Walker {
    Json,
    Avro(Arc<avro::Plan>, avro::Op),
    Protobuf(protobuf::Plan),
}

/// One type of message.
pub struct Writer {
    walker: Walker,
    pub name: Option<String>,
    pub version: Option<String>,
    model: Model,
    outline: OnceLock<Vec<OutlineEntry>>,
}

impl Writer {
    pub fn format(&self) -> &'static str {
        self.model.dialect.name()
    }

    /// Whether its messages carry exactly the fields that it declares.
    #[inline]
    pub fn is_binary(&self) -> bool {
        !matches!(self.walker, Walker::Json)
    }

    #[inline]
    pub fn walk(&self, body: &[u8], headers: &[Header], tree: &mut Tree) -> Result<(), Fault> {
        match &self.walker {
            Walker::Json => json::walk(body, headers, tree),
            Walker::Avro(plan, root) => {
                let top = tree.begin(headers);
                avro::walk(plan, *root, body, tree, top)
            }
            Walker::Protobuf(plan) => {
                let top = tree.begin(headers);
                protobuf::walk(plan, body, tree, top)
            }
        }
    }

    /// What the schema says of `path` in the event inside `layers`. A map's key is data, which no schema declares.
    pub fn declared(&self, layers: &[Envelope], path: &Path) -> Option<SchemaField> {
        let envelopes = layers.iter().map(|layer| layer.inner_keys().iter().map(|key| Segment::key(key)).collect());
        let steps = envelopes.chain(path.segments().iter().map(|segment| vec![segment.clone()]));
        let mut here: BTreeMap<_, _> = self.model.root.iter().map(|id| (*id, self.model.root_number(*id))).collect();
        let mut found = SchemaField::default();
        for step in steps.collect::<Vec<Vec<Segment>>>() {
            found = SchemaField::default();
            for (id, outer) in std::mem::take(&mut here) {
                let holder = &self.model[id];
                let mut enter = |segment, field, shape: &Shape| {
                    let number = outer.as_ref().map(|outer| number_beneath(outer, segment, field));
                    found.numbers.extend(number.clone());
                    here.extend(shape.iter().map(|id| (*id, number.clone())));
                };
                let is_named = |name: &str| step.iter().any(|segment| segment.matches(&Segment::key(name)));
                for field in holder.fields.iter().filter(|field| is_named(&field.name)) {
                    found.no_default |= field.required && self.model.dialect == Dialect::Avro;
                    found.deprecated |= field.deprecated;
                    enter(Segment::key(&field.name), Some(field), &field.shape);
                }
                let repeated = if holder.kind == Kind::Array { Segment::Element } else { Segment::AnyKey };
                if step == [repeated.clone()] {
                    holder.repeated().for_each(|shape| enter(repeated.clone(), None, shape));
                }
            }
        }
        (!here.is_empty()).then_some(found)
    }

    /// The fields of the event inside `layers`, as far as they can be listed.
    pub fn fields(&self, layers: &[Envelope]) -> impl Iterator<Item = (Path, SchemaField)> {
        let outline = self.outline.get_or_init(|| self.model.outline().unwrap_or_default());
        let unwrap = move |entry: &OutlineEntry| {
            let (outer, inner) = entry.path.segments().split_at_checked(layers.len())?;
            let wraps = |(segment, layer): (&Segment, &Envelope)| matches!(segment, Segment::Key(key) if layer.inner_keys().contains(&&**key));
            let OutlineEntry { no_default, deprecated, numbers, aliases, .. } = entry.clone();
            let field = SchemaField { no_default, deprecated, numbers, aliases };
            (!inner.is_empty() && outer.iter().zip(layers).all(wraps)).then(|| (inner.iter().cloned().collect(), field))
        };
        outline.iter().filter_map(unwrap).take(MAX_PATHS)
    }
}
