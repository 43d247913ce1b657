//! One made-up message for each version and shape that is still in the log.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::made_up::{Builder, Form};
use super::{Holdings, Layout};
use crate::domain::label::Variant;
use crate::domain::path::{Path, Segment};
use crate::domain::value::ValueType;
use crate::domain::words;

/// For one event type and version.
const MAX_FIXTURES: usize = 100;
/// With more eras than this, the messages are too unlike for each to be given.
const MAX_ERAS: usize = 30;
/// Sets of optional fields that are each left out of a message of their own.
const MAX_LEFT_OUT: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Fixture {
    #[serde(flatten)]
    pub variant: Variant,
    /// What sets it apart from the variant's other fixtures.
    pub shape: String,
    pub headers: BTreeMap<String, String>,
    pub value: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Fixtures {
    pub fixtures: Vec<Fixture>,
    /// What they may not cover.
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
struct Recipe<'a> {
    absent: BTreeSet<&'a Path>,
    chosen: BTreeMap<&'a Path, Form>,
    remark: Option<&'static str>,
}

impl Holdings<'_> {
    /// The shapes with and without each of `deprecated` come before those of other optional fields.
    pub fn fixtures(&self, deprecated: &[&Path]) -> Fixtures {
        let mut all = Fixtures::default();
        for mut layout in self.layouts() {
            if layout.eras.len() > MAX_ERAS {
                let step = layout.eras.len().div_ceil(MAX_ERAS);
                layout.eras = layout.eras.into_iter().step_by(step).chain([BTreeSet::new()]).collect();
                all.notes.push(format!(
                    "Shapes vary too much to give each ({}). One message has every field.",
                    layout.variant
                ));
            }
            let (builder, mut seen) = (Builder::new(&layout, self.census), HashSet::new());
            let fixture = |recipe: Recipe| Fixture {
                variant: layout.variant.clone(),
                shape: recipe.describe(),
                headers: builder.headers(),
                value: builder.message(&recipe.absent, &recipe.chosen),
            };
            let made = recipes(&layout, &builder, deprecated).into_iter().map(fixture);
            let mut distinct = made.filter(|fixture| seen.insert(fixture.value.to_string()));
            all.fixtures.extend(distinct.by_ref().take(MAX_FIXTURES));
            let more = || format!("Only the first {MAX_FIXTURES} shapes are given ({}).", layout.variant);
            all.notes.extend(distinct.next().map(|_| more()));
        }
        let census = self.census;
        let binary = census.formats.iter().filter(|format| !format.starts_with("JSON")).collect::<Vec<_>>();
        let notes = [
            self.sampling(),
            (!binary.is_empty())
                .then(|| format!("{} messages are given as JSON, as they decode.", words::list(binary))),
            (census.tombstones > 0).then(|| "The topic has also had tombstones, which have no value.".to_owned()),
            (census.undecodable > 0)
                .then(|| format!("{} could not be decoded.", words::count(census.undecodable, "message"))),
        ];
        all.notes.extend(notes.into_iter().flatten());
        all
    }
}

/// Each era's fullest message first, so that a limit cuts only variations.
fn recipes<'a>(layout: &Layout<'a>, builder: &Builder<'a>, deprecated: &[&Path]) -> Vec<Recipe<'a>> {
    let eras = || layout.eras.iter().map(|absent| Recipe { absent: absent.clone(), ..Recipe::default() });
    let together = optional_sets(layout, deprecated);
    let mut recipes: Vec<Recipe> = eras().collect();
    // Where two fields take turns, no message had both. Each is shown by the message without the other.
    let turns: Vec<_> = together.iter().take(MAX_LEFT_OUT).filter_map(|set| layout.alternative(set.first()?)).collect();
    if turns.len() == 2 && together.len() == 2 {
        recipes.retain(|era| !turns.iter().all(|path| layout.has_in(path, &era.absent)));
    }
    for set in together.iter().take(MAX_LEFT_OUT) {
        let shown = eras().filter(|era| set.iter().any(|path| layout.has_in(path, &era.absent)));
        recipes.extend(shown.take(1).map(|era| era.without(set.iter().copied())));
    }
    // Unless the counts leave room for it, no message need have lacked them all.
    let counts = together.iter().filter_map(|set| set.first()).map(|path| layout.census.fields[*path].seen.count);
    if together.len() > 2 || counts.sum::<u64>() < layout.census.seen.count {
        let minimal = eras().map(|era| era.without(layout.optional.iter().copied()));
        recipes.extend(minimal.map(|recipe| Recipe { remark: Some("no optional field"), ..recipe }));
    }
    recipes.extend(other_forms(builder).into_iter().flat_map(|(chosen, remark)| {
        // Eras are taken until each of the fields has been shown.
        let mut unshown: BTreeSet<&Path> = chosen.keys().copied().collect();
        let shows_more =
            move |era: &Recipe| unshown.extract_if(.., |path| layout.has_in(path, &era.absent)).count() > 0;
        eras().filter(shows_more).map(move |era| Recipe { chosen: chosen.clone(), remark: Some(remark), ..era })
    }));
    recipes
}

/// Optional fields that were seen equally often and at the same times, and so are taken to come together.
fn optional_sets<'a>(layout: &Layout<'a>, deprecated: &[&Path]) -> Vec<Vec<&'a Path>> {
    let mut sets: BTreeMap<_, Vec<&Path>> = BTreeMap::new();
    for path in &layout.optional {
        let seen = layout.census.fields[*path].seen;
        let is_watched = deprecated.iter().any(|watched| watched.matches(path));
        let apart = (is_watched || layout.alternative(path).is_some()).then_some(*path);
        sets.entry((!is_watched, path.depth(), apart, seen.count, seen.first_seen, seen.last_seen))
            .or_default()
            .push(path);
    }
    sets.into_values().collect()
}

/// Choices of forms that together show every type and format of every field.
fn other_forms<'a>(builder: &Builder<'a>) -> Vec<(BTreeMap<&'a Path, Form>, &'static str)> {
    // An object that takes another form hides its fields, so each depth has messages of its own.
    let mut rounds: BTreeMap<(bool, usize, usize), BTreeMap<&Path, Form>> = BTreeMap::new();
    for (path, forms) in builder.forms.iter().filter(|(path, _)| !builder.is_label(path)) {
        let holds_fields = matches!(forms[..], [Form { of: ValueType::Object | ValueType::Array, .. }, ..]);
        let depth = if holds_fields { path.segments().len() } else { 0 };
        for (rank, form) in forms.iter().enumerate().skip(1) {
            let is_null = form.of == ValueType::Null;
            rounds.entry((!is_null, if is_null { 0 } else { rank }, depth)).or_default().insert(path, *form);
        }
    }
    let remark = |is_other| if is_other { "other types and formats" } else { "nulls" };
    rounds.into_iter().map(|((is_other, ..), chosen)| (chosen, remark(is_other))).collect()
}

impl<'a> Recipe<'a> {
    fn without(mut self, paths: impl Iterator<Item = &'a Path>) -> Self {
        self.absent.extend(paths);
        self
    }

    fn describe(&self) -> String {
        let is_topmost = |path: &&&Path| path.parent().is_none_or(|parent| !self.absent.contains(&parent));
        let name = |path: &&Path| match path.segments().last() {
            Some(Segment::Key(_)) => format!("`{path}`"),
            _ => format!("anything in `{}`", path.parent().unwrap_or_default()),
        };
        let absent = words::list(self.absent.iter().filter(is_topmost).map(name));
        match (absent.is_empty(), self.remark) {
            (true, None) => "every field".to_owned(),
            (true, Some(remark)) => remark.to_owned(),
            (false, None) => format!("without {absent}"),
            (false, Some(remark)) => format!("{remark}, without {absent}"),
        }
    }
}
