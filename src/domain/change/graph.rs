//! Every pair of an old and a new type that meet, each compared once, however often it is reused.

use std::collections::HashMap;

use super::model::TypeId;
use super::types::Inner;
use super::{Change, Sides, Versions};
use crate::domain::path::Segment;

const MAX_STEPS: usize = 2_000_000;

/// One value, whose old and new types are matched.
pub struct Link {
    pub step: Option<Segment>,
    pub changes: Vec<Change>,
    choices: Vec<Choice>,
}

/// The pairs among which one type finds its best counterpart.
struct Choice {
    serves: Sides,
    event: Option<String>,
    pairs: Vec<usize>,
}

#[derive(Default)]
pub struct Pair {
    pub changes: Vec<Change>,
    pub links: Vec<Link>,
    /// Something differs in it or beneath it.
    differs: bool,
    parents: Vec<usize>,
}

/// A pair to look into, with the readers for whom it counts.
pub struct Chosen {
    pub pair: usize,
    pub serves: Sides,
    pub event: Option<String>,
}

/// The first pair stands above the roots.
pub struct Graph {
    pub pairs: Vec<Pair>,
}

impl Graph {
    /// `None` when the work passes its limit.
    pub fn build(versions: Versions) -> Option<Self> {
        let mut pairs = vec![Pair::default()];
        let mut known: HashMap<(TypeId, TypeId), usize> = HashMap::new();
        let roots = Inner { step: None, old: versions.old.root.clone(), new: versions.new.root.clone() };
        let mut pending = vec![(0, roots)];
        let mut steps = 0;
        while let Some((parent, inner)) = pending.pop() {
            let matching = versions.match_shapes(&inner.old, &inner.new, parent == 0);
            steps += inner.old.len() * inner.new.len() / 16;
            let mut choices = Vec::new();
            for counterparts in matching.counterparts {
                let mut choice = Choice { serves: counterparts.serves, event: counterparts.event, pairs: Vec::new() };
                for (old, new) in counterparts.pairs {
                    let index = *known.entry((old, new)).or_insert_with(|| {
                        let found = versions.compare_types(&versions.old[old], &versions.new[new]);
                        steps += found.changes.len() + found.inner.len();
                        pending.extend(found.inner.into_iter().map(|inner| (pairs.len(), inner)));
                        pairs.push(Pair { changes: found.changes, ..Pair::default() });
                        pairs.len() - 1
                    });
                    pairs[index].parents.push(parent);
                    choice.pairs.push(index);
                    steps += 1;
                    if steps > MAX_STEPS {
                        return None;
                    }
                }
                choices.push(choice);
            }
            pairs[parent].links.push(Link { step: inner.step, changes: matching.changes, choices });
        }
        let mut graph = Self { pairs };
        graph.mark_differences();
        Some(graph)
    }

    fn mark_differences(&mut self) {
        for pair in &mut self.pairs {
            pair.parents.dedup();
        }
        let mut pending: Vec<usize> = (0..self.pairs.len()).collect();
        while let Some(index) = pending.pop() {
            let pair = &self.pairs[index];
            if !pair.differs && (!pair.changes.is_empty() || pair.links.iter().any(|link| self.link_differs(link))) {
                pending.extend(&pair.parents);
                self.pairs[index].differs = true;
            }
        }
    }

    fn link_differs(&self, link: &Link) -> bool {
        let has_no_twin = |choice: &Choice| choice.pairs.iter().all(|&pair| self.pairs[pair].differs);
        !link.changes.is_empty() || link.choices.iter().any(has_no_twin)
    }

    /// Each type's closest counterpart, where that differs from it.
    pub fn choose(&self, link: &Link) -> Vec<Chosen> {
        let mut chosen: Vec<Chosen> = Vec::new();
        for choice in &link.choices {
            let best = match choice.pairs[..] {
                [only] => Some(only),
                _ => choice.pairs.iter().copied().min_by_key(|&pair| self.distance(pair, choice.serves)),
            };
            let Some(pair) = best.filter(|&pair| self.pairs[pair].differs) else { continue };
            match chosen.iter_mut().find(|other| other.pair == pair) {
                Some(other) => {
                    other.serves = other.serves | choice.serves;
                    other.event = other.event.take().or(choice.event.clone());
                }
                None => chosen.push(Chosen { pair, serves: choice.serves, event: choice.event.clone() }),
            }
        }
        chosen
    }

    fn distance(&self, index: usize, serves: Sides) -> (bool, bool, usize) {
        let pair = &self.pairs[index];
        let fails = pair.changes.iter().any(|change| change.path.is_root() && (change.unreadable & serves).any());
        (pair.differs, fails, pair.changes.len() + pair.links.iter().filter(|link| self.link_differs(link)).count())
    }
}
