//! The habits of one field.

use serde::{Deserialize, Serialize};

use super::finding::{Drift, Spot};
use super::habit::{Break, ENDED_BY, Habit, Pass, Place, Seen};
use super::scale::Scale;
use super::trace::{FieldTrace, Stint, VariantTrace};
use crate::domain::path::{Path, Segment};
use crate::domain::value::{Look, StringFormat, ValueType};

/// Messages with a new spelling and without the old. It takes few, since chance does not respell a name.
const RESPELT_BY: u64 = 5;

/// The messages of one event type in one stretch.
pub struct Slice<'a> {
    pub place: Place,
    /// The same, for what needs a look at the values.
    pub looked: Place,
    pub variants: Vec<&'a VariantTrace>,
}

impl<'a> Slice<'a> {
    pub fn traces(&self, path: &Path) -> impl Iterator<Item = &'a FieldTrace> {
        self.variants.iter().filter_map(move |variant| variant.fields.get(path))
    }

    pub fn present(&self, path: &Path) -> Stint {
        Stint::sum(self.traces(path).map(|trace| &trace.present))
    }

    fn presence(&self, path: &Path, parent: &Path) -> Option<Seen<bool>> {
        let sides = |variant: &&VariantTrace| match variant.fields.get(path) {
            Some(trace) => [(true, trace.present), (false, trace.absent)],
            None => [(true, Stint::default()), (false, variant.objects_at(parent))],
        };
        Seen::new(self.place, self.variants.iter().flat_map(sides))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    /// Messages that have had it.
    pub count: u64,
    /// The pass that brought it, unless a first look did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub born: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    present: Option<Habit<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filled: Option<Habit<bool>>,
    /// Null aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    value_type: Option<Habit<ValueType>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Habit<StringFormat>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<Scale>,
    /// A newcomer with the same letters, and the habit of preferring this spelling to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    rival: Option<(Path, Habit<bool>)>,
}

/// What one pass showed of one field.
#[derive(Default)]
pub struct Outcome {
    pub loss: Option<Break<bool>>,
    /// The spelling that has taken its place.
    pub respelt: Option<(Path, Spot)>,
    pub changes: Vec<(Drift, Spot)>,
}

impl Field {
    pub fn born_in(pass: Pass) -> Self {
        Self { born: pass.is_news.then_some(pass.number), ..Self::default() }
    }

    pub fn is_always_there(&self) -> bool {
        self.present.as_ref().is_some_and(|habit| habit.usual() && habit.is_formed())
    }

    pub fn value_type(&self) -> Option<ValueType> {
        self.value_type.as_ref().map(Habit::usual)
    }

    pub fn meet_rival(&mut self, rival: Path) {
        self.rival = Some((rival, Habit::new(true, self.count)));
    }

    pub fn rival(&self) -> Option<&Path> {
        self.rival.as_ref().map(|(path, _)| path)
    }

    /// It has taken another field's place, so the messages that lacked it during the rollout say nothing about it.
    pub fn succeed(&mut self) {
        self.present = None;
    }

    pub fn observe(&mut self, path: &Path, slices: &[Slice], pass: Pass) -> Outcome {
        let mut outcome = Outcome::default();
        if let Some((parent, Segment::Key(_))) = path.parent().zip(path.segments().last()) {
            let seen: Vec<_> = slices.iter().filter_map(|slice| slice.presence(path, &parent)).collect();
            outcome.loss = Habit::follow(&mut self.present, &seen, pass).filter(|end| end.from);
        }
        if let Some((rival, habit)) = &mut self.rival {
            let sides =
                |slice: &Slice| Seen::new(slice.place, [(true, slice.present(path)), (false, slice.present(rival))]);
            // A newcomer is not ousted by a few stragglers from the producer that it replaced.
            let least = if self.born.is_some() { ENDED_BY } else { RESPELT_BY };
            let end = habit.observe(&slices.iter().filter_map(sides).collect::<Vec<_>>(), pass, least);
            outcome.respelt = end.filter(|end| end.from).map(|end| (rival.clone(), end.first));
        }
        let traced = slices.iter().map(|slice| (slice, slice.traces(path).collect::<Vec<_>>()));
        let traced: Vec<_> = traced.filter(|(_, traces)| !traces.is_empty()).collect();
        if !traced.is_empty() {
            self.count += traced.iter().flat_map(|(_, traces)| traces).map(|trace| trace.present.count).sum::<u64>();
            outcome.changes.extend(self.observe_types(path, &traced, pass).into_iter().flatten());
            outcome.changes.extend(self.observe_looks(path, &traced, pass).into_iter().flatten());
        }
        outcome
    }

    fn observe_types(&mut self, path: &Path, traced: &Traced, pass: Pass) -> [Option<(Drift, Spot)>; 2] {
        let filled = types(traced, |own| Some(own != ValueType::Null));
        let emptied = Habit::follow(&mut self.filled, &filled, pass).filter(|end| end.from);
        // Many writers print 12.0 as 12, so a whole number is one of the fractions wherever those are known.
        let has_fractions = match self.value_type.as_ref().filter(|habit| habit.is_formed()) {
            Some(habit) => habit.usual() == ValueType::Number,
            None => {
                let mut all = traced.iter().flat_map(|(_, traces)| traces).flat_map(|trace| &trace.types);
                self.value_type() == Some(ValueType::Number) || all.any(|(own, _)| *own == ValueType::Number)
            }
        };
        let typed = types(traced, |own| match own {
            ValueType::Null => None,
            ValueType::Integer if has_fractions => Some(ValueType::Number),
            own => Some(own),
        });
        let retyped = Habit::follow(&mut self.value_type, &typed, pass);
        [
            emptied.map(|end| (Drift::Emptied { path: path.clone() }, end.first)),
            retyped.map(|end| (Drift::Retyped { path: path.clone(), from: end.from, to: end.to }, end.first)),
        ]
    }

    fn observe_looks(&mut self, path: &Path, traced: &Traced, pass: Pass) -> [Option<(Drift, Spot)>; 2] {
        let formats = looks(traced, |look| if let Look::Format(format) = look { Some(format) } else { None });
        let sizes = looks(traced, |look| if let Look::Magnitude(power) = look { Some(power) } else { None });
        let reformatted = Habit::follow(&mut self.format, &formats, pass);
        let rescaled = (!sizes.is_empty()).then(|| self.scale.get_or_insert_default().observe(&sizes, pass)).flatten();
        [
            reformatted.map(|end| (Drift::Reformatted { path: path.clone(), from: end.from, to: end.to }, end.first)),
            rescaled.map(|(power, first)| (Drift::Rescaled { path: path.clone(), power }, first)),
        ]
    }
}

/// The stretches that had the field, each with its traces there.
type Traced<'a> = [(&'a Slice<'a>, Vec<&'a FieldTrace>)];

fn types<V: Copy>(traced: &Traced, class: impl Fn(ValueType) -> Option<V>) -> Vec<Seen<V>> {
    let seen = traced.iter().filter_map(|(slice, traces)| {
        let all = traces.iter().flat_map(|trace| &trace.types);
        Seen::new(slice.place, all.filter_map(|(own, stint)| Some((class(*own)?, *stint))))
    });
    seen.collect()
}

fn looks<V: Copy>(traced: &Traced, class: impl Fn(Look) -> Option<V>) -> Vec<Seen<V>> {
    let seen = traced.iter().filter_map(|(slice, traces)| {
        let all = traces.iter().flat_map(|trace| &trace.looks);
        Seen::new(slice.looked, all.filter_map(|(own, stint)| Some((class(*own)?, *stint))))
    });
    seen.collect()
}
