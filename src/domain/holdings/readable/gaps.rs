//! The retained messages that lack a field which a release reads or requires.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, Proof, Readable, Trial, finding, messages_of};
use crate::domain::holdings::{Layout, Presence};
use crate::domain::label::Variant;
use crate::domain::path::{Path, Segment};
use crate::domain::stance::relies_on_successor;
use crate::domain::subject::Subject;
use crate::domain::value::ValueType;
use crate::domain::words;

/// Which messages lack a path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    All,
    Stretch,
    Instead(Path),
    Optional,
    Expired,
    /// Only some elements of an array, or entries of a map, may have it.
    Uncounted,
}

impl Trial<'_> {
    /// What is to be said of the messages without `path`. Fallbacks may answer for those of the `covered` variants.
    pub(super) fn lacking(
        &self,
        path: &Path,
        is_required: bool,
        layouts: &[Layout],
        covered: &BTreeSet<Variant>,
    ) -> Vec<Finding> {
        let census = self.holdings.census;
        // One list of reads serves several event types, so a path is looked for only in those that have had it.
        let is_anywhere = layouts.iter().any(|layout| self.has_had(path, layout));
        let is_misspelt = !is_anywhere
            && !covered.is_empty()
            && !words::did_you_mean(&path.to_string(), census.paths_in(None).filter(|own| !self.knows(own))).is_empty();
        let mut gaps: BTreeMap<(Path, Gap), Vec<&Variant>> = BTreeMap::new();
        let names = self.names_of(path);
        for layout in layouts.iter().filter(|layout| is_required || !is_anywhere || self.has_had(path, layout)) {
            let has_a_name =
                is_required && names.iter().any(|name| layout.presence.get(name) == Some(&Presence::Always));
            let may_fall_back = !is_misspelt && covered.contains(layout.variant);
            let mut found = if has_a_name { Vec::new() } else { self.gaps(path, is_required, may_fall_back, layout) };
            if is_required && found.is_empty() && self.is_uncounted(path, layout) {
                found.push((path.clone(), Gap::Uncounted));
            }
            for gap in found {
                gaps.entry(gap).or_default().push(layout.variant);
            }
        }
        // With a list of what its decoder requires, it is known to do without the rest.
        let copes = !is_required && self.needs.requires.is_some();
        let is_listed =
            |path: &Path| self.needs.requires.iter().flatten().any(|own| self.meaning(own).as_ref() == Some(path));
        gaps.retain(|(path, _), _| is_required || !is_listed(path));
        let verb = if is_required { "requires" } else { "reads" };
        let judge = |((path, gap), variants): ((Path, Gap), Vec<&Variant>)| {
            let (it, messages) = (format!("It {verb} `{path}`"), messages_of(variants));
            let way_out = match is_required || copes {
                true => "",
                false => {
                    " Name what it reads in its place in `--fallbacks`, or all that it cannot do without in `--requires`."
                }
            };
            let level = if copes { Readable::Yes } else { Readable::No };
            match gap {
                Gap::All if !is_anywhere => {
                    let hint =
                        words::did_you_mean(&path.to_string(), census.paths_in(None).filter(|own| **own != path));
                    finding(level, format!("{it}, which no retained message has.{hint}"))
                }
                Gap::All => finding(level, format!("{it}, which {messages} lack.{way_out}")),
                Gap::Stretch => finding(level, format!("{it}, which some {messages} lack.{way_out}")),
                Gap::Instead(other) => {
                    finding(level, format!("{it}, but some {messages} have `{other}` instead.{way_out}"))
                }
                Gap::Optional if is_required => finding(level, format!("{it}, which some {messages} lack.")),
                Gap::Optional => finding(Readable::Yes, format!("{it}, which is optional: some {messages} lack it.")),
                Gap::Uncounted => finding(
                    Readable::Likely,
                    format!(
                        "{it}, which only some elements or entries may have. `lastreader deprecate` with `--require` checks each."
                    ),
                ),
                Gap::Expired => finding(
                    if copes { Readable::Yes } else { Readable::Likely },
                    format!(
                        "{it}, which earlier messages lacked. They seem to have left the log; `lastreader deprecate` with `--require` proves it."
                    ),
                ),
            }
        };
        gaps.into_iter().map(judge).collect()
    }

    /// Whether any version of the layout's event type has had `path`.
    fn has_had(&self, path: &Path, layout: &Layout) -> bool {
        let mut same_event =
            self.holdings.census.variants.iter().filter(|(other, _)| other.event == layout.variant.event);
        same_event.any(|(_, own)| named(path, &own.fields).is_some())
    }

    /// The census counts a message as having a key if any one element or entry has it.
    fn is_uncounted(&self, path: &Path, layout: &Layout) -> bool {
        let is_key = path.segments().last().is_some_and(|last| !last.repeats());
        let found = named(path, &layout.census.fields).filter(|own| layout.presence.contains_key(own));
        found.is_some_and(|own| {
            is_key && own.segments().iter().any(Segment::repeats) && !self.is_settled(own, true, layout.variant)
        })
    }

    /// The variants with a fallback for each field that they lack. Nothing says which stands for which.
    pub(super) fn covered_by_fallbacks(&self, layouts: &[Layout]) -> BTreeSet<Variant> {
        let reads: Vec<Path> = self.needs.firm_reads().filter_map(|path| self.meaning(path)).collect();
        let is_covered = |layout: &&Layout| {
            let is_sought =
                |path: &&Path| self.has_had(path, layout) || !layouts.iter().any(|other| self.has_had(path, other));
            let gaps = reads.iter().filter(is_sought).flat_map(|path| self.gaps(path, false, false, layout));
            let missing = gaps.filter(|(_, gap)| matches!(gap, Gap::All | Gap::Stretch)).map(|(path, _)| path);
            let spare = self.unpaired_fallbacks(layout).len();
            spare > 0 && missing.collect::<BTreeSet<_>>().len() <= spare
        };
        layouts.iter().filter(is_covered).map(|layout| layout.variant.clone()).collect()
    }

    /// Every name of a field that has aliases. A message needs only one of them.
    fn names_of(&self, path: &Path) -> Vec<Path> {
        let mut found = Vec::new();
        for (own, aliases) in self.aliases {
            let names: Vec<Path> = aliases.iter().chain([own]).filter_map(|name| self.meaning(name)).collect();
            if names.contains(path) {
                found.extend(names);
            }
        }
        found
    }

    fn gaps(&self, path: &Path, is_required: bool, may_fall_back: bool, layout: &Layout) -> Vec<(Path, Gap)> {
        let (mut gaps, mut parent) = (Vec::new(), Path::root());
        for length in 1..=path.segments().len() {
            let wanted = path.prefix(length);
            let found = named(&wanted, &layout.census.fields).filter(|own| layout.presence.contains_key(own));
            match (wanted.segments().last(), found.and_then(|own| own.segments().last())) {
                (Some(Segment::Element), _) => continue,
                // Which keys a map has is not counted.
                (Some(Segment::AnyKey), _) | (_, Some(Segment::AnyKey)) => break,
                _ => {}
            }
            let gap = match found.map(|own| (own, layout.presence[own])) {
                None if !parent.is_root() && !shows_contents(&parent, layout) => None,
                None => Some(Gap::All),
                Some((_, Presence::Always)) => None,
                Some((_, Presence::Lately)) => Some(Gap::Expired),
                Some((_, Presence::Partly)) => Some(Gap::Stretch),
                Some((own, Presence::Sometimes)) => {
                    let other = layout.alternative(own).filter(|other| !self.knows(other));
                    Some(other.map_or(Gap::Optional, |other| Gap::Instead(other.clone())))
                }
            };
            let matters = match is_required {
                true => length == path.segments().len(),
                false => {
                    matches!(gap, Some(Gap::Optional | Gap::Instead(_)))
                        || !(may_fall_back && self.falls_back(found, layout))
                }
            };
            if matters && !self.is_settled(&wanted, is_required, layout.variant) {
                gaps.extend(gap.map(|gap| (wanted, gap)));
            }
            let Some(found) = found else { break };
            parent = found.clone();
        }
        gaps
    }

    /// Its fallbacks that the layout has had, other than those that a deprecation pairs off.
    fn unpaired_fallbacks<'a>(&self, layout: &'a Layout) -> BTreeSet<&'a Path> {
        let is_paired = |fallback: &Path| {
            let mut subjects = self.proofs.iter().map(|proof| &proof.subject);
            subjects.any(|own| matches!(own, Subject::Field { path, replacement: Some(_) } if path.overlaps(fallback)))
        };
        let fallbacks = self.needs.fallbacks.iter().filter_map(|used| self.meaning(used)).filter(|own| !is_paired(own));
        fallbacks.filter_map(|own| named(&own, &layout.census.fields)).collect()
    }

    /// Whether each era that lacks `path` has one of those.
    fn falls_back(&self, path: Option<&Path>, layout: &Layout) -> bool {
        let fallbacks = self.unpaired_fallbacks(layout);
        let mut eras = layout.eras.iter().filter(|era| path.is_none_or(|path| era.contains(path)));
        eras.all(|era| fallbacks.iter().any(|fallback| layout.has_in(fallback, era)))
    }

    /// Whether a deprecation answers for the messages that lack `path`.
    fn is_settled(&self, path: &Path, is_required: bool, variant: &Variant) -> bool {
        let applies = |proof: &&Proof| proof.in_event.is_none() || proof.in_event == variant.event;
        self.proofs.iter().filter(applies).any(|proof| match &proof.subject {
            Subject::Require { path: required } => required.matches(path) && self.depends_on(proof),
            Subject::Field { replacement: Some(replacement), .. } => {
                // It says nothing to a release that reads only something else in the replacement's object.
                !is_required
                    && path.contains(replacement)
                    && relies_on_successor(&proof.subject, self.needs, self.holdings.census)
            }
            _ => false,
        })
    }
}

/// The census's spelling of `path`, which may have `*` for a key and a `[]` that was left out.
fn named<'a, T>(path: &Path, fields: &'a BTreeMap<Path, T>) -> Option<&'a Path> {
    let alike = || fields.keys().find(|own| own.depth() == path.depth() && own.overlaps(path));
    fields.get_key_value(path).map(|(own, _)| own).or_else(alike)
}

/// An array that was always empty, or an object that was always null, shows nothing of what it may hold.
fn shows_contents(parent: &Path, layout: &Layout) -> bool {
    let may_be_empty =
        layout.census.fields[parent].types.iter().all(|own| matches!(own, ValueType::Array | ValueType::Null));
    let mut beneath = layout.presence.range::<&Path, _>(parent..).skip(1);
    !may_be_empty || beneath.next().is_some_and(|(own, _)| own.segments().starts_with(parent.segments()))
}
