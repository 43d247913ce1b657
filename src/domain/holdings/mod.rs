//! What a topic's log still holds, as far as the census and each partition's extents show.

pub mod fixtures;
mod layout;
mod made_up;
pub mod readable;

use std::collections::BTreeMap;

pub use self::layout::{Layout, Presence};
use super::census::{Census, Sightings};
use super::contents::{Contents, Extent, LATELY};
use super::label::Variant;
use super::path::Path;
use super::time::Span;
use super::topic::{Log, Topic};

pub struct Holdings<'a> {
    pub census: &'a Census,
    /// The partitions of which something has been read.
    logs: Vec<(&'a Log, &'a Contents)>,
    /// Offsets in the log.
    pub retained: i64,
    pub coverage: f64,
    /// For each path, the share of the messages within its extents that have it.
    densities: BTreeMap<&'a Path, f64>,
}

fn read_logs<'a>(topic: &'a Topic, contents: &'a BTreeMap<i32, Contents>) -> Vec<(&'a Log, &'a Contents)> {
    let read = |(partition, log)| Some((log, contents.get(&partition).filter(|own| own.topic_id == topic.id)?));
    topic.partitions().filter_map(read).collect()
}

/// The share of a topic's log that has been read.
pub fn coverage(topic: &Topic, contents: &BTreeMap<i32, Contents>) -> f64 {
    let counted = read_logs(topic, contents).into_iter().map(|(log, own)| own.counted.count_within(log.start..log.end));
    if topic.retained() == 0 { 1.0 } else { counted.sum::<i64>() as f64 / topic.retained() as f64 }
}

impl<'a> Holdings<'a> {
    pub fn new(census: &'a Census, topic: &'a Topic, contents: &'a BTreeMap<i32, Contents>) -> Self {
        let (logs, coverage) = (read_logs(topic, contents), coverage(topic, contents));
        Self { census, densities: layout::densities(census, &logs), logs, coverage, retained: topic.retained() }
    }

    pub fn has_variant(&self, variant: &Variant) -> bool {
        self.retains(|contents| contents.variants.get(variant))
    }

    pub fn has_field(&self, path: &Path) -> bool {
        self.retains(|contents| contents.fields.get(path))
    }

    fn retains(&self, extent: impl Fn(&Contents) -> Option<&Extent>) -> bool {
        self.logs.iter().any(|(log, contents)| extent(contents).is_some_and(|extent| extent.last >= log.start))
    }

    /// Whether every message ever counted is still in the log, so that the census's counts and types are the log's.
    fn is_intact(&self, variant: &Variant) -> bool {
        let extents = self.logs.iter().filter_map(|(log, contents)| Some((log, contents.variants.get(variant)?)));
        let whole = extents.filter(|(log, extent)| extent.first >= log.start).map(|(_, extent)| extent.count);
        self.census.variants.get(variant).is_some_and(|census| whole.sum::<u64>() >= census.seen.count)
    }

    /// One for each event type and version that is still in the log.
    pub fn layouts(&self) -> Vec<Layout<'a>> {
        let retained = self.census.variants.iter().filter(|(variant, _)| self.has_variant(variant));
        retained.map(|(variant, census)| Layout::new(self, variant, census)).collect()
    }

    /// The census of what producers may still be writing.
    ///
    /// A field or version is gone once the topic has gone on without it for `longest_idle`, since a monthly job may
    /// write it. Age is counted from the newest message, so a quiet topic forgets nothing.
    pub fn live(&self, longest_idle: Span) -> Census {
        let newest = self.census.variants.values().map(|census| census.seen.last_seen).max().unwrap_or_default();
        self.census_of(|seen, in_log| {
            newest < seen.last_seen + if in_log { longest_idle.max(LATELY) } else { longest_idle }
        })
    }

    /// The census of what is still in the log.
    pub fn in_log(&self) -> Census {
        self.census_of(|_, in_log| in_log)
    }

    /// `lasts` is told when a version or field was seen, and whether the log still has it.
    fn census_of(&self, lasts: impl Fn(&Sightings, bool) -> bool) -> Census {
        let mut kept = self.census.clone();
        for layout in self.layouts() {
            let Some(census) = kept.variants.get_mut(layout.variant) else { continue };
            // Messages that have left the log must not make a field look optional for ever.
            let mut counts = BTreeMap::from([(Path::root(), census.seen.count)]);
            for (path, field) in &mut census.fields {
                if matches!(layout.presence.get(path), Some(Presence::Always | Presence::Lately)) {
                    let above = path.parent().and_then(|parent| counts.get(&parent).copied());
                    field.seen.count = above.unwrap_or(field.seen.count);
                }
                counts.insert(path.clone(), field.seen.count);
            }
        }
        kept.variants.retain(|variant, census| lasts(&census.seen, self.has_variant(variant)));
        for census in kept.variants.values_mut() {
            census.fields.retain(|path, field| lasts(&field.seen, self.has_field(path)));
        }
        kept
    }
}
