//! The retained messages that lack a field which a release reads or requires.

use std::collections::BTreeMap;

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
}

impl Trial<'_> {
    /// What is to be said of the messages without `path`.
    pub(super) fn lacking(&self, path: &Path, is_required: bool, layouts: &[Layout]) -> Vec<Finding> {
        let census = self.holdings.census;
        let has_had = |variant: &Variant| {
            let mut same_event = census.variants.iter().filter(|(other, _)| other.event == variant.event);
            same_event.any(|(_, own)| named(path, &own.fields).is_some())
        };
        // One list of reads serves several event types, so a path is looked for only in those that have had it.
        let is_anywhere = layouts.iter().any(|layout| has_had(layout.variant));
        let mut gaps: BTreeMap<(Path, Gap), Vec<&Variant>> = BTreeMap::new();
        let names = self.names_of(path);
        for layout in layouts.iter().filter(|layout| is_required || !is_anywhere || has_had(layout.variant)) {
            if is_required && names.iter().any(|name| layout.presence.get(name) == Some(&Presence::Always)) {
                continue;
            }
            for gap in self.gaps(path, is_required, layout) {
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

    fn gaps(&self, path: &Path, is_required: bool, layout: &Layout) -> Vec<(Path, Gap)> {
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
                false => matches!(gap, Some(Gap::Optional | Gap::Instead(_))) || !self.falls_back(found, layout),
            };
            if matters && !self.is_settled(&wanted, is_required, layout.variant) {
                gaps.extend(gap.map(|gap| (wanted, gap)));
            }
            let Some(found) = found else { break };
            parent = found.clone();
        }
        gaps
    }

    /// Whether each era that lacks `path` has one of its fallbacks, other than those that a deprecation pairs off.
    fn falls_back(&self, path: Option<&Path>, layout: &Layout) -> bool {
        let is_paired = |fallback: &Path| {
            let mut subjects = self.proofs.iter().map(|proof| &proof.subject);
            subjects.any(|own| matches!(own, Subject::Field { path, replacement: Some(_) } if path.overlaps(fallback)))
        };
        let fallbacks = self.needs.fallbacks.iter().filter_map(|used| self.meaning(used)).filter(|own| !is_paired(own));
        let fallbacks: Vec<&Path> = fallbacks.filter_map(|own| named(&own, &layout.census.fields)).collect();
        let mut eras = layout.eras.iter().filter(|era| path.is_none_or(|path| era.contains(path)));
        !fallbacks.is_empty() && eras.all(|era| fallbacks.iter().any(|fallback| layout.has_in(fallback, era)))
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
