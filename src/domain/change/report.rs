//! The changes in a [`Graph`], at every path where they show.

use std::collections::{BTreeMap, HashSet};

use super::graph::Graph;
use super::model::Dialect;
use super::outline::MAX_DEPTH;
use super::{Change, ChangeKind, Sides, Versions};
use crate::domain::path::Path;

/// Past this many places and changes, a reused type's changes are listed only where it first occurs.
const MAX_LISTED: usize = 20_000;

#[derive(Clone)]
struct Visit {
    pair: usize,
    path: Path,
    event: Option<String>,
    /// One side only, where a branch of a union is compared with the nearest to it.
    serves: Sides,
    /// Under `then`, `else` or `dependentSchemas`.
    conditional: bool,
    parent: Option<usize>,
    depth: usize,
}

pub fn changes(versions: Versions) -> Vec<Change> {
    let undecided = |why: &str| Change::here(ChangeKind::Undecided, why).unreadable_by(Sides::BOTH);
    if [versions.old, versions.new].iter().any(|model| model.dialect == Dialect::Observed && model.root.is_empty()) {
        return vec![undecided("cannot be compared: there are no messages")];
    }
    let Some(graph) = Graph::build(versions) else {
        return vec![undecided("cannot be compared: the unions have too many branches that nothing tells apart")];
    };
    let mut report = Report { versions, changes: BTreeMap::new(), too_deep: false, abridged: false };
    report.walk(&graph);
    let mut changes: Vec<Change> = report.changes.into_values().collect();
    if report.too_deep {
        changes.push(undecided(&format!("has a change more than {MAX_DEPTH} levels deep")));
    }
    if report.abridged && changes.iter().any(|change| change.breaks.any()) {
        changes.push(Change::here(ChangeKind::Undecided, "has breaking changes at more paths than can be listed"));
    }
    if versions.dialect().is_none() && !versions.old_is_observed() && !versions.new_is_observed() {
        let message = format!("changed from {} to {}", versions.old.dialect.name(), versions.new.dialect.name());
        changes.push(Change::here(ChangeKind::FormatChanged, message).unreadable_by(Sides::BOTH));
    }
    changes
}

struct Report<'a> {
    versions: Versions<'a>,
    changes: BTreeMap<(Option<String>, Path, ChangeKind, String), Change>,
    too_deep: bool,
    abridged: bool,
}

impl Report<'_> {
    /// Breadth first, so that a limit cuts the longest paths.
    fn walk(&mut self, graph: &Graph) {
        let (path, serves) = (Path::root(), Sides::BOTH);
        let mut visits = vec![Visit { pair: 0, path, event: None, serves, conditional: false, parent: None, depth: 0 }];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(visit) = visits.get(next).cloned() {
            let pair = &graph.pairs[visit.pair];
            self.record(&pair.changes, &visit);
            for link in &pair.links {
                let inside = Visit {
                    path: link.step.clone().map_or_else(|| visit.path.clone(), |step| visit.path.child(step)),
                    conditional: visit.conditional || link.step.is_none() && next > 0,
                    parent: Some(next),
                    depth: visit.depth + 1,
                    ..visit.clone()
                };
                self.record(&link.changes, &inside);
                for chosen in graph.choose(link) {
                    let serves = visit.serves & chosen.serves;
                    let mut above = std::iter::successors(Some(&visit), |visit| visit.parent.map(|at| &visits[at]));
                    if !serves.any() || above.any(|visit| visit.pair == chosen.pair) {
                        continue;
                    }
                    if !seen.insert((chosen.pair, serves)) && visits.len() + self.changes.len() > MAX_LISTED {
                        self.abridged = true;
                    } else if inside.depth > MAX_DEPTH {
                        self.too_deep = true;
                    } else {
                        let event = chosen.event.or_else(|| visit.event.clone());
                        visits.push(Visit { pair: chosen.pair, serves, event, ..inside.clone() });
                    }
                }
            }
            next += 1;
        }
    }

    fn record(&mut self, changes: &[Change], visit: &Visit) {
        let from_root = |path: &Path| visit.path.segments().iter().chain(path.segments()).cloned().collect::<Path>();
        for change in changes {
            let mut placed = Change {
                path: from_root(&change.path),
                replacement: change.replacement.as_ref().map(from_root),
                event: change.event.clone().or_else(|| visit.event.clone()),
                ..change.clone()
            };
            // The message's own name is its event type.
            if placed.kind == ChangeKind::TypeRenamed && placed.path.is_root() && !placed.breaks.any() {
                placed.breaks = Sides::BOTH;
            }
            let is_whole = visit.serves == Sides::BOTH && !visit.conditional;
            let Some(change) = (if is_whole { Some(placed) } else { self.in_part(placed, visit) }) else { continue };
            let key = (change.event.clone(), change.path.clone(), change.kind, change.message.clone());
            let (breaks, unreadable) = (change.breaks, change.unreadable);
            let listed = self.changes.entry(key).or_insert(change);
            (listed.breaks, listed.unreadable) = (listed.breaks | breaks, listed.unreadable | unreadable);
        }
    }

    /// A change found in one branch or condition, where the rest of the schema may still have the field.
    fn in_part(&self, change: Change, visit: &Visit) -> Option<Change> {
        let unreadable = change.unreadable & visit.serves;
        let restated = |kind, message, unreadable: Sides| {
            let event = change.event.clone();
            unreadable.any().then(|| Change { event, unreadable, ..Change::new(kind, change.path.clone(), message) })
        };
        if change.kind.removes_path() && self.versions.new.has(&change.path) {
            return match unreadable {
                Sides { new_readers: true, .. } => {
                    restated(ChangeKind::Stricter, "is refused in some cases", unreadable)
                }
                _ if visit.conditional => {
                    restated(ChangeKind::Loosened, "lost a condition", Sides::OLD_READERS & visit.serves)
                }
                _ => restated(ChangeKind::MadeOptional, "is now absent in some cases", unreadable),
            };
        }
        if self.versions.old.has(&change.path) && visit.conditional && change.kind == ChangeKind::Added {
            return restated(ChangeKind::Stricter, "gained a condition", Sides::NEW_READERS & visit.serves);
        }
        let (breaks, counts) = match change.kind {
            ChangeKind::Removed | ChangeKind::Renamed => (change.breaks, true),
            ChangeKind::Added => (Sides::NONE, !self.versions.old.has(&change.path)),
            _ => (change.breaks & visit.serves, visit.serves == Sides::BOTH || (change.breaks & visit.serves).any()),
        };
        (counts || unreadable.any()).then_some(Change { breaks, unreadable, ..change })
    }
}
