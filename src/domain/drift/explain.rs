//! From the habits that ended in one pass to what happened: renames, removals, or only another kind of message.

use std::collections::{BTreeMap, BTreeSet};

use super::field::{Field, Outcome};
use super::finding::{Drift, Spot};
use super::habit::Break;
use crate::domain::change::rename::{self, Candidate, Evidence};
use crate::domain::path::{Path, Segment};

pub type Fields = BTreeMap<Path, Field>;
type Loss = (Path, Break<bool>);

pub fn key_of(path: &Path) -> Option<&str> {
    if let Some(Segment::Key(key)) = path.segments().last() { Some(key) } else { None }
}

/// `may_be_mixed`: nothing tells these messages' kinds apart, so another kind may have taken over.
pub fn explain(fields: &Fields, outcomes: Vec<(Path, Outcome)>, may_be_mixed: bool) -> Vec<(Drift, Spot)> {
    let (mut renames, mut changes) = (Vec::new(), Vec::new());
    let mut losses: BTreeMap<Path, Vec<Loss>> = BTreeMap::new();
    for (path, Outcome { loss, respelt, changes: own }) in outcomes {
        changes.extend(own);
        let lost_to_rival =
            || Some((fields.get(&path)?.rival().filter(|to| fields.contains_key(*to))?.clone(), loss?.first));
        if let Some((to, first)) = lost_to_rival().or(respelt) {
            renames.push((Drift::Renamed { path, to }, first));
        } else if let Some((loss, parent)) = loss.zip(path.parent()) {
            losses.entry(parent).or_default().push((path, loss));
        }
    }
    let taken: BTreeSet<Path> = renames.iter().filter_map(|(drift, _)| drift.successor().cloned()).collect();
    for (parent, lost) in losses {
        let newcomers = newcomers(fields, &parent, &lost, &taken);
        let explained = pair(fields, &parent, &lost, &newcomers);
        let unexplained = explained.iter().filter(|(_, sure)| !sure).count();
        let siblings = |path: &&Path| path.parent().as_ref() == Some(&parent);
        let arrived = newcomers.iter().copied().filter(siblings).count().saturating_sub(lost.len() - unexplained);
        let kept = beneath(fields, &parent).filter(|(path, field)| siblings(path) && field.is_always_there()).count();
        if may_be_mixed && unexplained >= 2 && (arrived >= 2 || (unexplained >= 3 && unexplained > kept)) {
            changes.retain(|(drift, _)| !drift.path().is_some_and(|path| parent.contains(path)));
            continue;
        }
        renames.extend(explained.into_iter().zip(lost).map(|((to, _), (path, loss))| match to {
            Some(to) => (Drift::Renamed { path, to }, loss.first),
            None => (Drift::Vanished { path }, loss.first),
        }));
    }
    renames.extend(changes);
    renames
}

fn beneath<'a>(fields: &'a Fields, parent: &'a Path) -> impl Iterator<Item = (&'a Path, &'a Field)> {
    fields.range(parent..).take_while(|(path, _)| path.segments().starts_with(parent.segments()))
}

/// The fields beneath `parent` that came when the lost ones began to go, and have been in most messages since.
fn newcomers<'a>(fields: &'a Fields, parent: &'a Path, lost: &[Loss], taken: &BTreeSet<Path>) -> Vec<&'a Path> {
    let since = lost.iter().map(|(_, loss)| loss.pass).min();
    let streak = lost.iter().map(|(_, loss)| loss.streak).min().unwrap_or(0);
    let is_new = |(path, field): &(&Path, &Field)| {
        field.born >= since && 2 * field.count >= streak && key_of(path).is_some() && !taken.contains(*path)
    };
    beneath(fields, parent).filter(is_new).map(|(path, _)| path).collect()
}

/// For each lost field, the one that took its place, and whether their names show it.
fn pair(fields: &Fields, parent: &Path, lost: &[Loss], newcomers: &[&Path]) -> Vec<(Option<Path>, bool)> {
    fn candidates<'a>(fields: &Fields, paths: impl Iterator<Item = &'a Path>) -> Vec<Candidate<'a>> {
        let candidate = |path: &'a Path| Candidate {
            name: key_of(path).unwrap_or_default(),
            aliases: &[],
            type_key: fields.get(path).and_then(Field::value_type).map_or("", |own| own.name()).to_owned(),
            description: None,
        };
        paths.map(candidate).collect()
    }
    let removed = candidates(fields, lost.iter().map(|(path, _)| path));
    let (beside, deeper): (Vec<&Path>, Vec<&Path>) =
        newcomers.iter().partition(|path| path.segments().len() == parent.segments().len() + 1);
    let mut explained = vec![(None, false); lost.len()];
    for (added, is_beside) in [(beside, true), (deeper, false)] {
        for found in rename::pair(&removed, &candidates(fields, added.iter().copied())) {
            let sure = found.evidence != Evidence::SameType;
            // A field that moved into a new object is known only by its name.
            if (sure || is_beside) && !explained[found.removed].1 {
                explained[found.removed] = (Some(added[found.added].clone()), sure);
            }
        }
    }
    explained
}
