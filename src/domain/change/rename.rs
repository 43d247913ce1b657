//! Which vanished field became which new one, among the keys of one object.

use std::collections::{HashMap, HashSet};

use super::units;
use crate::domain::path::bare_letters;

pub struct Candidate<'a> {
    pub name: &'a str,
    pub aliases: &'a [String],
    /// Any text that is equal for equal types.
    pub type_key: String,
    pub description: Option<&'a str>,
}

/// Why two names are taken for one field, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Alias,
    /// They differ only in letter case, `_` and `-`.
    Spelling,
    /// They differ only in a unit: `amount` and `amount_cents`.
    Unit,
    /// They are the only removal and the only addition of their type, and no description says otherwise.
    SameType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rename {
    pub removed: usize,
    pub added: usize,
    pub evidence: Evidence,
}

/// Pairs indexes into the two lists. Evidence that fits several fields pairs none.
pub fn pair(removed: &[Candidate], added: &[Candidate]) -> Vec<Rename> {
    let mut paired = [vec![false; removed.len()], vec![false; added.len()]];
    let mut renames = Vec::new();
    for evidence in [Evidence::Alias, Evidence::Spelling, Evidence::Unit, Evidence::SameType] {
        let mut by_key: HashMap<String, [Vec<usize>; 2]> = HashMap::new();
        for (side, candidates) in [removed, added].into_iter().enumerate() {
            for (index, candidate) in candidates.iter().enumerate().filter(|(index, _)| !paired[side][*index]) {
                for key in keys(candidate, evidence).into_iter().filter(|key| !key.is_empty()) {
                    by_key.entry(key).or_default()[side].push(index);
                }
            }
        }
        let unique = by_key.values().filter(|sides| sides.iter().all(|side| side.len() == 1));
        let mut found: Vec<(usize, usize)> = unique.map(|[removed, added]| (removed[0], added[0])).collect();
        found.retain(|&(from, to)| evidence != Evidence::SameType || !are_described_apart(&removed[from], &added[to]));
        found.sort_unstable();
        for (removed, added) in found {
            if !paired[0][removed] && !paired[1][added] {
                (paired[0][removed], paired[1][added]) = (true, true);
                renames.push(Rename { removed, added, evidence });
            }
        }
    }
    renames
}

/// Whether both have descriptions, and these share under half the words of the shorter.
fn are_described_apart(a: &Candidate, b: &Candidate) -> bool {
    let telling = |text: &str| units::words(text).into_iter().filter(|word| word.len() > 3).collect::<HashSet<_>>();
    let Some((a, b)) = a.description.map(telling).zip(b.description.map(telling)) else { return false };
    2 * a.intersection(&b).count() < a.len().min(b.len())
}

fn keys(candidate: &Candidate, evidence: Evidence) -> Vec<String> {
    match evidence {
        Evidence::Alias => candidate.aliases.iter().cloned().chain([candidate.name.to_owned()]).collect(),
        Evidence::Spelling => vec![bare_letters(candidate.name).collect()],
        Evidence::Unit => vec![units::stem(candidate.name)],
        Evidence::SameType => vec![candidate.type_key.clone()],
    }
}
