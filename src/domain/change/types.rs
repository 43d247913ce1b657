//! What differs between one old type and one new one, short of the values inside them.

use super::model::{Dialect, Kind, Model, Shape, Type};
use super::{Change, ChangeKind, Sides, Versions, protobuf, units};
use crate::domain::path::Segment;

/// Values inside the two types that are to be compared in turn.
pub struct Inner {
    /// `None` is a condition on the value itself.
    pub step: Option<Segment>,
    pub old: Shape,
    pub new: Shape,
}

#[derive(Default)]
pub struct Findings {
    /// Their paths start at the compared value.
    pub changes: Vec<Change>,
    pub inner: Vec<Inner>,
}

impl Findings {
    pub fn descend(&mut self, step: Segment, old: Shape, new: Shape) {
        self.inner.push(Inner { step: Some(step), old, new });
    }
}

impl Versions<'_> {
    pub(super) fn compare_types(self, old: &Type, new: &Type) -> Findings {
        let mut found = Findings::default();
        if let Some(change) = self.type_change(old, new) {
            let nothing_in_common = change.unreadable == Sides::BOTH;
            found.changes.push(change);
            if nothing_in_common {
                return found;
            }
        }
        if self.dialect().is_some() {
            found.changes.extend(self.name_change(old, new));
            found.changes.extend(self.format_change(old, new));
            found.changes.extend(scale_change(old, new));
            found.changes.extend(self.symbol_changes(old, new));
            found.changes.extend(super::values::rule_changes(old, new));
            self.conditions(old, new, &mut found);
        }
        match (old.kind, new.kind) {
            (Kind::Object, Kind::Object) => self.compare_objects(old, new, &mut found),
            (Kind::Array, Kind::Array) => self.compare_arrays(old, new, &mut found),
            _ => {}
        }
        found
    }

    /// Whether a reader of one type decodes every value written as the other, constraints apart.
    pub(super) fn can_read(self, reader: &Type, written: &Type) -> bool {
        let (from, to) = (written.spelling.as_str(), reader.spelling.as_str());
        match self.dialect() {
            Some(Dialect::Avro) => {
                from == to
                    || matches!(
                        (from, to),
                        ("int", "long")
                            | ("int" | "long", "float")
                            | ("int" | "long" | "float", "double")
                            | ("string", "bytes")
                            | ("bytes", "string")
                    )
            }
            Some(Dialect::Protobuf) => protobuf::widens(from, to),
            _ => {
                written.kind.family() == reader.kind.family()
                    && (written.kind, reader.kind) != (Kind::Number, Kind::Integer)
            }
        }
    }

    fn type_change(self, old: &Type, new: &Type) -> Option<Change> {
        let mut sides = Sides { old_readers: !self.can_read(old, new), new_readers: !self.can_read(new, old) };
        // Whole numbers in messages do not show that their producer writes no others.
        sides.new_readers &= !self.new_is_observed();
        sides.old_readers &= !self.old_is_observed() || self.new_is_observed();
        let respelled = old.spelling != new.spelling && self.dialect().is_some_and(|d| d != Dialect::Observed);
        (respelled || sides.any()).then(|| {
            let change =
                Change::here(ChangeKind::TypeChanged, format!("changed from {} to {}", old.spelling, new.spelling));
            if sides.any() { change.failing(sides) } else { change.noting("It decodes, but as another type.") }
        })
    }

    fn name_change(self, old: &Type, new: &Type) -> Option<Change> {
        let (from, to) = old.name.as_ref().zip(new.name.as_ref()).filter(|(from, to)| from != to)?;
        let change = Change::here(ChangeKind::TypeRenamed, format!("type renamed from {from} to {to}"));
        if !self.is(Dialect::Avro) {
            let note = "The bytes are the same, but generated code changes, and so does a lookup by name.";
            return Some(change.only_breaking(Sides::NONE).noting(note));
        }
        let knows = |reader: &Type, written: &Type| {
            reader.short_name() == written.short_name()
                || reader.aliases.iter().any(|a| Some(&**a) == written.short_name())
        };
        let sides = Sides { old_readers: !knows(old, new), new_readers: !knows(new, old) };
        let by_class = "It resolves, but a reader that finds its class or union branch by full name fails.";
        Some(if sides.any() { change.failing(sides) } else { change.noting(by_class) })
    }

    fn format_change(self, old: &Type, new: &Type) -> Option<Change> {
        let validates = self.is(Dialect::JsonSchema);
        let (kind, message, unreadable) = match (&old.format, &new.format) {
            (Some(from), Some(to)) if from != to => {
                let is_decimal = from.starts_with("decimal with") && to.starts_with("decimal with");
                let units = units::only_unit(from).zip(units::only_unit(to));
                let rescaled = is_decimal || units.is_some_and(|(from, to)| from != to);
                let kind = if rescaled { ChangeKind::UnitChanged } else { ChangeKind::FormatChanged };
                // Avro resolves by the underlying type, except that decimals must agree on their scale.
                let resolves = self.is(Dialect::Protobuf) || self.is(Dialect::Avro) && !is_decimal;
                (kind, format!("changed from {from} to {to}"), if resolves { Sides::NONE } else { Sides::BOTH })
            }
            (Some(from), None) if self.is(Dialect::Observed) => {
                (ChangeKind::FormatChanged, format!("is no longer always {from}"), Sides::OLD_READERS)
            }
            (None, Some(_)) if self.is(Dialect::Observed) => return None,
            (None, Some(to)) if validates => (ChangeKind::Stricter, format!("format {to} added"), Sides::NEW_READERS),
            (Some(from), None) if validates => {
                (ChangeKind::Loosened, format!("format {from} removed"), Sides::OLD_READERS)
            }
            (None, Some(to)) => (ChangeKind::Annotated, format!("is now marked as {to}"), Sides::NONE),
            (Some(from), None) => (ChangeKind::Annotated, format!("is no longer marked as {from}"), Sides::NONE),
            _ => return None,
        };
        Some(Change::here(kind, message).unreadable_by(unreadable))
    }

    /// A condition that only one side has is compared with one that asks nothing.
    fn conditions(self, old: &Type, new: &Type, found: &mut Findings) {
        let mut anything = Model::anything();
        anything.retain(|&id| self.old[id].kind == old.kind);
        let mut unmatched: Vec<_> = new.conditions.iter().collect();
        for condition in &old.conditions {
            let twin = unmatched.iter().position(|c| (c.keyword, c.test) == (condition.keyword, condition.test));
            let then = twin.map_or(&anything, |at| &unmatched.remove(at).then);
            found.inner.push(Inner { step: None, old: condition.then.clone(), new: then.clone() });
        }
        found.inner.extend(unmatched.iter().map(|c| Inner { step: None, old: anything.clone(), new: c.then.clone() }));
    }
}

/// The power of ten, if a shift in mean magnitude is a change of unit: nearer a hundredfold than tenfold, or more.
pub fn scale_jump(shift: f64) -> Option<i8> {
    (shift.is_finite() && shift.abs().round() >= 2.0).then_some(shift.round() as i8)
}

fn scale_change(old: &Type, new: &Type) -> Option<Change> {
    scale_jump(new.magnitude? - old.magnitude?).map(|power| {
        let (factor, way) = (10_f64.powf(f64::from(power).abs()), if power > 0 { "larger" } else { "smaller" });
        Change::here(ChangeKind::UnitChanged, format!("values are about {factor} times {way}"))
    })
}
