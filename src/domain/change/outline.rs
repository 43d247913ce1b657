//! The paths that a schema has, and what a consumer that decodes with it depends on.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Dialect, Field, Kind, Model, Rest, Type, TypeId};
use crate::domain::path::{Path, Segment};
use crate::domain::renames::Numbered;
use crate::domain::value::{Types, ValueType};

pub const MAX_PATHS: usize = 100_000;
pub const MAX_DEPTH: usize = 128;
/// Unions reach one path many times.
const MAX_STEPS: usize = 10 * MAX_PATHS;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutlineEntry {
    pub path: Path,
    /// A reader fails on a parent that lacks it, in at least one branch of a union.
    pub required: bool,
    /// An Avro field with no default.
    pub no_default: bool,
    pub deprecated: bool,
    /// A type recurs here, so what lies beneath is not listed.
    pub recurs: bool,
    pub numbers: BTreeSet<Numbered>,
    pub aliases: BTreeSet<String>,
}

/// What a consumer that decodes with a schema depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReaderUsage {
    /// Each stands for that place and everything beneath it.
    pub reads: Vec<Path>,
    /// Each stands for that key alone: a required object's optional fields may still go.
    pub requires: Vec<Path>,
    /// Some object refuses keys that it does not declare.
    pub strict: bool,
    /// In Protobuf, those of the paths that it reads.
    pub numbers: BTreeMap<Path, BTreeSet<Numbered>>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OutlineError {
    #[error("the schema has more than {MAX_PATHS} field paths once its named types are expanded")]
    TooManyPaths,
    #[error("the schema's fields nest more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

impl Model {
    /// Every path, each parent directly before its descendants.
    pub fn outline(&self) -> Result<Vec<OutlineEntry>, OutlineError> {
        Ok(Walk::over(self, false)?.entries.into_values().collect())
    }

    pub fn reader_usage(&self) -> Result<ReaderUsage, OutlineError> {
        let Walk { entries, mut whole, strict, .. } = Walk::over(self, true)?;
        let parents: BTreeSet<Path> = entries.keys().filter_map(Path::parent).collect();
        whole.extend(entries.keys().filter(|path| !parents.contains(path)).cloned());
        let mut reads: Vec<Path> = Vec::new();
        for path in whole {
            if !reads.last().is_some_and(|above| path.segments().starts_with(above.segments())) {
                reads.push(path);
            }
        }
        if reads.first().is_none_or(Path::is_root) {
            reads = vec![Path::whole()];
        }
        let numbered = |path: &Path| Some((path.clone(), entries.get(path)?.numbers.clone()));
        let numbers = reads.iter().filter_map(numbered).filter(|(_, numbers)| !numbers.is_empty()).collect();
        let requires = entries.into_values().filter(|entry| entry.required).map(|entry| entry.path).collect();
        Ok(ReaderUsage { reads, requires, strict, numbers })
    }

    /// Where the numbers of a Protobuf message's fields start from.
    pub fn root_number(&self, root: TypeId) -> Option<Numbered> {
        let message = self[root].name.clone().filter(|_| self.dialect == Dialect::Protobuf)?;
        Some(Numbered { message, path: Path::root() })
    }

    /// Whether the schema declares this path, at any depth of recursion. `*` matches any key, on either side.
    pub fn has(&self, path: &Path) -> bool {
        !self.types_at(path).is_empty()
    }

    /// For each path, the types of the values that a reader with this schema decodes there.
    pub fn accepted_types(&self) -> Result<BTreeMap<Path, Types>, OutlineError> {
        let accepted = |id: TypeId| match self[id].kind {
            Kind::Null => &[ValueType::Null][..],
            Kind::Boolean => &[ValueType::Boolean],
            Kind::Integer => &[ValueType::Integer],
            Kind::Number => &[ValueType::Integer, ValueType::Number],
            Kind::String | Kind::Bytes => &[ValueType::String, ValueType::Bytes],
            Kind::Array => &[ValueType::Array],
            Kind::Object => &[ValueType::Object],
        };
        // The census counts a Protobuf field that is not set as null.
        let unset = (self.dialect == Dialect::Protobuf).then_some(ValueType::Null);
        let types =
            |path: &Path| self.types_at(path).into_iter().flat_map(accepted).copied().chain(unset).collect::<Vec<_>>();
        Ok(self.outline()?.into_iter().map(|entry| (entry.path.clone(), types(&entry.path).into())).collect())
    }

    /// For each Avro field with aliases, the other paths from which a reader takes it.
    pub fn alias_paths(&self) -> Result<BTreeMap<Path, BTreeSet<Path>>, OutlineError> {
        let aliased = self.outline()?.into_iter().filter(|entry| !entry.aliases.is_empty());
        let beside = |entry: OutlineEntry| {
            let parent = entry.path.parent().unwrap_or_default();
            let paths: BTreeSet<Path> = entry.aliases.iter().map(|alias| parent.child(Segment::key(alias))).collect();
            (entry.path, paths)
        };
        Ok(aliased.map(beside).collect())
    }

    fn types_at(&self, path: &Path) -> BTreeSet<TypeId> {
        let mut here: BTreeSet<TypeId> = self.root.iter().copied().collect();
        for segment in path.segments() {
            let mut pending: Vec<TypeId> = here.iter().copied().collect();
            let mut beneath = BTreeSet::new();
            while let Some(id) = pending.pop() {
                pending.extend(self[id].conditional().filter(|other| here.insert(*other)));
                beneath.extend(self[id].beneath(segment));
            }
            here = beneath;
        }
        here
    }
}

impl Type {
    fn conditional(&self) -> impl Iterator<Item = TypeId> {
        self.conditions.iter().flat_map(|condition| condition.tested.iter().chain(&condition.then)).copied()
    }

    fn repeated_segment(&self) -> Segment {
        if self.kind == Kind::Array { Segment::Element } else { Segment::AnyKey }
    }

    fn beneath(&self, segment: &Segment) -> impl Iterator<Item = TypeId> {
        let named = self.fields.iter().filter(move |field| match segment {
            Segment::Key(key) => **key == field.name,
            other => *other == Segment::AnyKey,
        });
        let repeated = self.repeated().filter(|_| self.repeated_segment().matches(segment));
        named.map(|field| &field.shape).chain(repeated).flatten().copied()
    }
}

struct Walk<'a> {
    model: &'a Model,
    entries: BTreeMap<Path, OutlineEntry>,
    /// Places that a reader takes whole, whatever is listed beneath them.
    whole: BTreeSet<Path>,
    strict: bool,
    /// An Avro reader takes a field by its aliases too.
    follows_aliases: bool,
    enclosing: Vec<TypeId>,
    /// In Protobuf, the place being walked.
    number: Option<Numbered>,
    steps: usize,
}

impl<'a> Walk<'a> {
    fn over(model: &'a Model, follows_aliases: bool) -> Result<Self, OutlineError> {
        let (entries, whole, enclosing) = Default::default();
        let mut walk =
            Self { model, entries, whole, strict: false, follows_aliases, enclosing, number: None, steps: 0 };
        for root in &model.root {
            walk.number = model.root_number(*root);
            walk.shape(&Path::root(), &[*root])?;
        }
        Ok(walk)
    }

    fn shape(&mut self, path: &Path, shape: &[TypeId]) -> Result<(), OutlineError> {
        for &id in shape {
            let found = &self.model[id];
            let says_nothing = found.fields.is_empty() && found.repeated().next().is_none() && found.rest == Rest::Open;
            if says_nothing && (found.kind == Kind::Object || found.kind == Kind::Array && !found.implied) {
                self.whole.insert(path.clone());
            }
            self.expand(path, id)?;
        }
        Ok(())
    }

    fn expand(&mut self, path: &Path, id: TypeId) -> Result<(), OutlineError> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.entries.len() > MAX_PATHS {
            return Err(OutlineError::TooManyPaths);
        }
        if self.enclosing.contains(&id) {
            self.whole.insert(path.clone());
            self.entries.entry(path.clone()).and_modify(|entry| entry.recurs = true);
            return Ok(());
        }
        if self.enclosing.len() > MAX_DEPTH {
            return Err(OutlineError::TooDeep);
        }
        let found = &self.model[id];
        self.strict |= found.kind == Kind::Object && found.rest == Rest::Closed;
        self.enclosing.push(id);
        for field in &found.fields {
            let aliases = if self.follows_aliases { &field.aliases[..] } else { &[] };
            for name in aliases.iter().chain([&field.name]) {
                self.child(path, Segment::key(name), &field.shape, Some(field))?;
            }
        }
        for shape in found.repeated() {
            self.child(path, found.repeated_segment(), shape, None)?;
        }
        for other in found.conditional() {
            self.expand(path, other)?;
        }
        self.enclosing.pop();
        Ok(())
    }

    fn child(
        &mut self,
        parent: &Path,
        segment: Segment,
        shape: &[TypeId],
        field: Option<&Field>,
    ) -> Result<(), OutlineError> {
        if shape.is_empty() {
            return Ok(());
        }
        let path = parent.child(segment.clone());
        let number = self.number.as_ref().map(|outer| number_beneath(outer, segment, field));
        let blank = || OutlineEntry { path: path.clone(), ..OutlineEntry::default() };
        let entry = self.entries.entry(path.clone()).or_insert_with(blank);
        if let Some(field) = field {
            entry.required |= field.required;
            entry.no_default |= field.required && self.model.dialect == Dialect::Avro;
            entry.deprecated |= field.deprecated;
            entry.aliases.extend(field.aliases.iter().cloned());
        }
        entry.numbers.extend(number.clone());
        let outer = std::mem::replace(&mut self.number, number);
        self.shape(&path, shape)?;
        self.number = outer;
        Ok(())
    }
}

/// A step into `field`, or else into the elements or entries at `segment`.
pub fn number_beneath(outer: &Numbered, segment: Segment, field: Option<&Field>) -> Numbered {
    let step = field.and_then(|field| field.number).map_or(segment, |number| Segment::key(&number.to_string()));
    Numbered { message: outer.message.clone(), path: outer.path.child(step) }
}
