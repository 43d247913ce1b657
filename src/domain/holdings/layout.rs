//! Where in the log each field of one event type and version is found.
//!
//! Whole shapes are not stored. They are told from where each field's extent begins and ends.

use std::collections::{BTreeMap, BTreeSet};

use super::Holdings;
use crate::domain::census::{Census, Sightings, VariantCensus};
use crate::domain::contents::{Contents, Extent};
use crate::domain::label::Variant;
use crate::domain::path::Path;
use crate::domain::topic::Log;

/// A run of messages without a field is taken for a change of shape when chance would give it this rarely.
const CHANCE: f64 = 1e-4;
/// A field that this share of the messages within its extent have is taken to be in all of them.
const SOLID: f64 = 0.9;
/// Fewer offsets than this between two extents may all be markers, or other event types.
const SHORTEST_ERA: u64 = 10;
/// Only the commonest fields divide the log into eras. The others count as optional.
const MAX_DIVIDERS: usize = 200;

/// Which of the retained messages that have a field's parent also have the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Always,
    /// Some lacked it, and they seem to have left the log.
    Lately,
    /// Here and there: it is optional.
    Sometimes,
    /// A stretch of the log lacks it: it came, or went.
    Partly,
}

pub struct Layout<'a> {
    pub variant: &'a Variant,
    pub census: &'a VariantCensus,
    /// The fields that are still in the log.
    pub presence: BTreeMap<&'a Path, Presence>,
    /// Those that some messages lack at random, within their extent.
    pub optional: BTreeSet<&'a Path>,
    /// For each stretch with a shape of its own, the fields that it lacks.
    pub eras: BTreeSet<BTreeSet<&'a Path>>,
}

/// Where a field lies in one partition. An end that chance could explain is left open.
#[derive(Clone, Copy, PartialEq)]
enum Window {
    Nowhere,
    Between(i64, i64),
}

impl Window {
    const EVERYWHERE: Self = Self::Between(i64::MIN, i64::MAX);

    fn holds(self, offset: i64) -> bool {
        matches!(self, Self::Between(first, last) if (first..=last).contains(&offset))
    }
}

/// About how many of an extent's messages lie from `first` to `last`.
fn count_between(extent: &Extent, first: i64, last: i64) -> u64 {
    extent.count_from(first).saturating_sub(extent.count_from(last + 1))
}

pub(super) fn densities<'a>(census: &'a Census, logs: &[(&Log, &Contents)]) -> BTreeMap<&'a Path, f64> {
    let mut owners: BTreeMap<&Path, Vec<&Variant>> = BTreeMap::new();
    for (variant, own) in &census.variants {
        own.fields.keys().for_each(|path| owners.entry(path).or_default().push(variant));
    }
    let density = |(path, variants): (&'a Path, Vec<&Variant>)| {
        let (parent, mut had, mut could) = (path.parent().unwrap_or_default(), 0, 0);
        for (own, contents) in logs.iter().filter_map(|(_, contents)| Some((contents.fields.get(path)?, contents))) {
            let within = |extent: &Extent| count_between(extent, own.first, own.last);
            let siblings = variants.iter().filter_map(|variant| contents.variants.get(variant));
            had += own.count;
            could += contents.fields.get(&parent).map_or_else(|| siblings.map(within).sum(), within);
        }
        (path, (had as f64 / could.max(1) as f64).min(1.0))
    };
    owners.into_iter().map(density).collect()
}

/// Whether so many messages in a row would rarely lack a field that this share of them have.
fn is_telling(density: f64, messages: u64) -> bool {
    (1.0 - density.min(1.0)).powf(messages as f64) < CHANCE
}

/// Extents are shared by all event types, so where another has the same path, only timestamps show it come or go.
fn has_edge_in_time(census: &VariantCensus, field: &Sightings, in_log: u64) -> bool {
    let (mut during, mut after) = (0, 0);
    for (start, count) in census.series.points().filter(|(start, _)| *start + census.series.width() > field.first_seen)
    {
        *(if start > field.last_seen { &mut after } else { &mut during }) += count;
    }
    let density = field.count.saturating_sub(1) as f64 / during.max(1) as f64;
    is_telling(density, after) || is_telling(density, in_log.saturating_sub(during + after))
}

/// One partition that has had the variant.
struct Stretch<'a> {
    log: &'a Log,
    contents: &'a Contents,
    variant: &'a Extent,
}

impl Stretch<'_> {
    /// The messages that could have had `path`: those of the variant, where they have its parent.
    fn holders(&self, path: &Path) -> Option<Extent> {
        let Some(parent) = path.parent().filter(|parent| !parent.is_root()) else { return Some(*self.variant) };
        let above = self.contents.fields.get(&parent)?;
        let (first, last) = (above.first.max(self.variant.first), above.last.min(self.variant.last));
        let count = count_between(above, first, last).min(count_between(self.variant, first, last));
        (first <= last).then_some(Extent { first, last, count, ..*above })
    }

    fn window(&self, path: &Path, density: f64) -> Window {
        let Some(holders) = self.holders(path) else { return Window::EVERYWHERE };
        let is_telling = |messages: u64| is_telling(density, messages);
        let Some(own) = self.contents.fields.get(path) else {
            return if is_telling(holders.count) { Window::Nowhere } else { Window::EVERYWHERE };
        };
        let came =
            own.first > holders.first && is_telling(count_between(&holders, holders.first, own.first).max(2) - 1);
        let went = is_telling(holders.count_from(own.last + 1));
        Window::Between(if came { own.first } else { i64::MIN }, if went { own.last } else { i64::MAX })
    }

    fn start(&self) -> i64 {
        self.variant.first.max(self.log.start)
    }

    fn has_retained(&self, path: &Path) -> bool {
        let own = self.contents.fields.get(path);
        own.is_some_and(|own| self.start().max(own.first) <= self.variant.last.min(own.last))
    }

    /// An offset in each retained era. Between two extents there may be no message at all, so their ends are used.
    fn probes(&self, windows: impl Iterator<Item = Window>) -> BTreeSet<i64> {
        let ends = windows
            .flat_map(|window| if let Window::Between(first, last) = window { vec![first, last] } else { vec![] });
        let retained = self.start()..=self.variant.last;
        let ends: BTreeSet<i64> =
            ends.chain([self.start(), self.variant.last]).filter(|at| retained.contains(at)).collect();
        let has_messages = |(from, to): &(&i64, &i64)| {
            let counted = self.contents.counted.count_within(**from + 1..**to).max(0) as u64;
            counted.min(count_between(self.variant, **from + 1, **to - 1)) >= SHORTEST_ERA
        };
        let between: Vec<i64> =
            ends.iter().zip(ends.iter().skip(1)).filter(has_messages).map(|(from, _)| from + 1).collect();
        ends.into_iter().chain(between).collect()
    }
}

impl<'a> Layout<'a> {
    pub(super) fn new(holdings: &Holdings<'a>, variant: &'a Variant, census: &'a VariantCensus) -> Self {
        let stretch = |&(log, contents): &(&'a Log, &'a Contents)| {
            Some(Stretch { log, contents, variant: contents.variants.get(variant)? })
        };
        let stretches: Vec<Stretch> = holdings.logs.iter().filter_map(stretch).collect();
        let retained = |stretch: &&Stretch| stretch.variant.last >= stretch.log.start;
        let has_forgotten = stretches.iter().map(|stretch| stretch.variant.count).sum::<u64>() < census.seen.count;
        let (holders, is_intact) = (census.holders(), holdings.is_intact(variant));

        let in_log = stretches.iter().map(|stretch| stretch.variant.count_from(stretch.log.start)).sum();

        let (mut presence, mut uneven) = (BTreeMap::new(), Vec::new());
        for (path, field) in &census.fields {
            let parent = path.parent().unwrap_or_default();
            let has_parent = parent.is_root() || presence.contains_key(&parent);
            if has_parent && field.seen.count >= holders[&parent] {
                presence.insert(path, Presence::Always);
            } else if has_parent && stretches.iter().any(|stretch| stretch.has_retained(path)) {
                presence.insert(path, Presence::Sometimes);
                uneven.push((std::cmp::Reverse(field.seen.count), path));
            }
        }
        uneven.sort_unstable();

        let (mut optional, mut dividers) = (BTreeSet::new(), Vec::new());
        for (_, path) in uneven {
            let density = holdings.densities[path];
            let has_edge = stretches.iter().any(|stretch| stretch.window(path, density) != Window::EVERYWHERE);
            let divides = has_edge && dividers.len() < MAX_DIVIDERS;
            dividers.extend(divides.then_some((path, density)));
            if divides && density >= SOLID || !has_edge && has_forgotten && density >= 1.0 {
                presence.insert(path, if is_intact { Presence::Partly } else { Presence::Lately });
            } else {
                optional.insert(path);
                let parent_is_constant = path.parent().is_some_and(|own| holders[&own] == census.seen.count);
                if parent_is_constant && has_edge_in_time(census, &census.fields[path].seen, in_log) {
                    presence.insert(path, Presence::Partly);
                }
            }
        }

        let mut eras = BTreeSet::new();
        for stretch in stretches.iter().filter(retained) {
            let windows: Vec<_> =
                dividers.iter().map(|&(path, density)| (path, stretch.window(path, density))).collect();
            for offset in stretch.probes(windows.iter().map(|(_, window)| *window)) {
                eras.insert(
                    windows.iter().filter(|(_, window)| !window.holds(offset)).map(|(path, _)| *path).collect(),
                );
            }
        }
        presence.extend(eras.iter().flatten().map(|path: &&Path| (*path, Presence::Partly)));
        Self { variant, census, presence, optional, eras }
    }

    /// Whether `path` and all above it can be found in an era that lacks `absent`.
    pub fn has_in(&self, path: &Path, absent: &BTreeSet<&Path>) -> bool {
        self.presence.contains_key(path)
            && !(1..=path.segments().len()).any(|length| absent.contains(&path.prefix(length)))
    }

    /// The optional field beside `path` that is there exactly as often as `path` is not, as when two producers differ.
    pub fn alternative(&self, path: &Path) -> Option<&'a Path> {
        let count = |path: &Path| self.census.fields.get(path).map_or(self.census.seen.count, |field| field.seen.count);
        let holders = count(&path.parent()?);
        let mut beside =
            self.optional.iter().copied().filter(|other| *other != path && other.parent() == path.parent());
        beside.find(|other| count(other) + count(path) == holders)
    }
}
