//! What a topic's messages hold: event types, versions, fields and types.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::envelope::Envelope;
use super::label::{self, MAX_LABELS, Source, Sources, Variant, Version};
use super::maps::{self, MAX_PATHS};
use super::path::Path;
use super::renames::Numbered;
use super::series::Series;
use super::time::Time;
use super::value::{Profile, Types};

/// No schema has this many versions in a field named just `version`; a row's update counter does.
const COUNTER_VALUES: usize = 25;
/// Pairs of event type and version kept for one topic.
pub const MAX_VARIANTS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Census {
    /// Every message read, tombstones and undecodable ones included.
    pub messages: u64,
    pub tombstones: u64,
    pub undecodable: u64,
    /// Undecodable messages by cause.
    pub faults: BTreeMap<String, u64>,
    #[serde(with = "as_pairs")]
    pub variants: BTreeMap<Variant, VariantCensus>,
    /// Objects that are keyed by data.
    #[serde(with = "with_root")]
    pub maps: BTreeSet<Path>,
    pub event_sources: BTreeSet<Source>,
    pub version_sources: BTreeSet<Source>,
    /// The field `version` turned out to count updates.
    pub version_is_counter: bool,
    pub envelopes: BTreeSet<Envelope>,
    /// `JSON`, `Avro` and so on.
    pub formats: BTreeSet<String>,
    /// What the writers' schemas say, whether or not a message had the field.
    pub schema_fields: BTreeMap<Path, SchemaField>,
    /// Names the settings under which it was last added to.
    pub decoding: String,
    /// Why the last attempt to read the topic failed.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SchemaField {
    /// An Avro field with no default: a reader whose schema has it fails once it is gone, used or not.
    pub no_default: bool,
    pub deprecated: bool,
    /// In Protobuf.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub numbers: BTreeSet<Numbered>,
    /// In Avro: the names that it had before.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub aliases: BTreeSet<String>,
}

/// How many messages, and the timestamps of the first and last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Sightings {
    pub count: u64,
    #[schema(value_type = DateTime)]
    pub first_seen: Time,
    #[schema(value_type = DateTime)]
    pub last_seen: Time,
}

impl Sightings {
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.first_seen = self.first_seen.min(other.first_seen);
        self.last_seen = self.last_seen.max(other.last_seen);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantCensus {
    pub seen: Sightings,
    pub series: Series,
    pub fields: BTreeMap<Path, FieldCensus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldCensus {
    /// Messages that have the path, null or not.
    pub seen: Sightings,
    pub types: Types,
    pub profile: Profile,
}

/// Two tallies of the same thing that can become one.
pub trait Merge: Clone {
    fn merge(&mut self, other: &Self);
}

pub fn merge_into<K: Ord + Clone, V: Merge>(map: &mut BTreeMap<K, V>, key: &K, value: &V) {
    match map.get_mut(key) {
        Some(known) => known.merge(value),
        None => drop(map.insert(key.clone(), value.clone())),
    }
}

/// Renames every key, merging the entries that now share one.
pub fn rekey<K: Ord + Clone, V: Merge>(map: &mut BTreeMap<K, V>, rename: impl Fn(&K) -> K) {
    for (key, value) in std::mem::take(map) {
        merge_into(map, &rename(&key), &value);
    }
}

impl Merge for FieldCensus {
    fn merge(&mut self, other: &Self) {
        self.seen.merge(&other.seen);
        self.types |= other.types;
        self.profile.merge(&other.profile);
    }
}

impl Merge for VariantCensus {
    fn merge(&mut self, other: &Self) {
        self.seen.merge(&other.seen);
        self.series.merge(&other.series);
        other.fields.iter().for_each(|(path, field)| merge_into(&mut self.fields, path, field));
    }
}

impl Merge for SchemaField {
    fn merge(&mut self, other: &Self) {
        self.no_default |= other.no_default;
        self.deprecated |= other.deprecated;
        self.numbers.extend(other.numbers.iter().cloned());
        self.aliases.extend(other.aliases.iter().cloned());
    }
}

impl Census {
    /// Adds `other`, then applies the limits.
    pub fn absorb(&mut self, other: &Self, guessed_version: bool) {
        self.add(other);
        self.settle(guessed_version);
    }

    /// Whether new settings may decode a share of the log that is worth losing the counts for.
    pub fn needs_recount(&self, decoding: &str) -> bool {
        self.decoding != decoding && self.undecodable * 100 > self.messages
    }

    /// With nothing counted, but still knowing which paths there have been.
    pub fn emptied(&self) -> Self {
        let seen = self.fields().into_keys().map(|path| (path, SchemaField::default()));
        Self {
            maps: self.maps.clone(),
            version_is_counter: self.version_is_counter,
            schema_fields: seen.chain(self.schema_fields.clone()).collect(),
            ..Self::default()
        }
    }

    /// The result must go through [`Self::settle`] before it is stored or shown.
    pub fn add(&mut self, other: &Self) {
        self.messages += other.messages;
        self.tombstones += other.tombstones;
        self.undecodable += other.undecodable;
        other.faults.iter().for_each(|(cause, count)| *self.faults.entry(cause.clone()).or_default() += count);
        other.variants.iter().for_each(|(variant, census)| merge_into(&mut self.variants, variant, census));
        other.schema_fields.iter().for_each(|(path, field)| merge_into(&mut self.schema_fields, path, field));
        self.maps.extend(other.maps.iter().cloned());
        self.event_sources.extend(other.event_sources.iter().cloned());
        self.version_sources.extend(other.version_sources.iter().cloned());
        self.envelopes.extend(&other.envelopes);
        self.formats.extend(other.formats.iter().cloned());
        self.version_is_counter |= other.version_is_counter;
    }

    /// Applies the limits. Set `guessed_version` unless the topic's settings name its source.
    pub fn settle(&mut self, guessed_version: bool) {
        if guessed_version {
            self.forget_counter();
        }
        self.limit_variants();
        self.collapse_maps();
    }

    fn forget_counter(&mut self) {
        let counter = Source::bare_version();
        if self.version_sources.contains(&counter)
            && (self.version_is_counter || self.versions().len() > COUNTER_VALUES)
        {
            self.version_is_counter = true;
            self.version_sources.remove(&counter);
            rekey(&mut self.variants, |variant| Variant { event: variant.event.clone(), version: None });
        }
    }

    /// Keeps the commonest labels, and counts the rest together.
    fn limit_variants(&mut self) {
        fn commonest<K: Ord>(counts: impl IntoIterator<Item = (K, u64)>, limit: usize) -> BTreeSet<K> {
            let mut counts: Vec<_> = counts.into_iter().collect();
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            counts.into_iter().take(limit).map(|(key, _)| key).collect()
        }
        if self.variants.len() <= MAX_LABELS {
            return;
        }
        let events = commonest(self.events().into_iter().filter(|(event, _)| event != label::OTHER), MAX_LABELS);
        let versions = self.versions().into_iter().filter(|(version, _)| version.as_str() != label::OTHER);
        let versions = commonest(versions, MAX_LABELS);
        let pairs =
            commonest(self.variants.iter().map(|(variant, census)| (variant.clone(), census.seen.count)), MAX_VARIANTS);
        rekey(&mut self.variants, |variant| Variant {
            event: variant
                .event
                .clone()
                .map(|event| if events.contains(&event) { event } else { label::OTHER.to_owned() }),
            version: variant.version.clone().map(|version| {
                if versions.contains(&version) && pairs.contains(variant) {
                    version
                } else {
                    Version::new(label::OTHER)
                }
            }),
        });
    }

    fn collapse_maps(&mut self) {
        loop {
            if !self.maps.is_empty() {
                self.maps = self.maps.iter().map(|map| maps::collapse(map, &self.maps)).collect();
                self.variants.values_mut().for_each(|variant| variant.collapse(&self.maps));
            }
            let mut counts = BTreeMap::new();
            for (path, field) in self.variants.values().flat_map(|variant| &variant.fields) {
                *counts.entry(path).or_default() += field.seen.count;
            }
            match maps::find_map(&counts, self.decoded()) {
                Some(map) => self.maps.insert(map),
                None if counts.len() > MAX_PATHS => return self.drop_rarest_paths(),
                None => return,
            };
        }
    }

    /// Marks do not depend on the census, so this costs only a row on a page.
    fn drop_rarest_paths(&mut self) {
        let mut fields: Vec<_> = self.fields().into_iter().collect();
        fields.sort_by_key(|(_, field)| std::cmp::Reverse(field.seen.count));
        let kept: BTreeSet<Path> = fields.into_iter().take(MAX_PATHS).map(|(path, _)| path).collect();
        self.variants.values_mut().for_each(|variant| variant.fields.retain(|path, _| kept.contains(path)));
    }

    pub fn decoded(&self) -> u64 {
        self.messages - self.tombstones - self.undecodable
    }

    /// Every path, over all event types and versions.
    pub fn fields(&self) -> BTreeMap<Path, FieldCensus> {
        let mut fields = BTreeMap::new();
        for (path, field) in self.variants.values().flat_map(|variant| &variant.fields) {
            merge_into(&mut fields, path, field);
        }
        fields
    }

    pub fn versions(&self) -> BTreeMap<Version, u64> {
        self.count_by(|variant| variant.version.clone())
    }

    pub fn events(&self) -> BTreeMap<String, u64> {
        self.count_by(|variant| variant.event.clone())
    }

    fn count_by<K: Ord>(&self, label: impl Fn(&Variant) -> Option<K>) -> BTreeMap<K, u64> {
        let mut counts = BTreeMap::new();
        for (variant, census) in &self.variants {
            if let Some(key) = label(variant) {
                *counts.entry(key).or_default() += census.seen.count;
            }
        }
        counts
    }

    /// The paths that messages of one event type, or their schemas, have had.
    pub fn paths_in(&self, in_event: Option<&str>) -> impl Iterator<Item = &Path> {
        let variants = self.variants.iter().filter(move |(variant, _)| variant.is_in(in_event));
        variants.flat_map(|(_, census)| census.fields.keys()).chain(self.schema_fields.keys())
    }

    /// The sources to try on this topic: those in its settings, or else the usual ones.
    pub fn sources(&self, event: Option<&Source>, version: Option<&Source>) -> Sources {
        let mut sources = Sources::usual();
        sources.version.retain(|source| !(self.version_is_counter && *source == Source::bare_version()));
        Sources {
            event: event.map_or(sources.event, |source| vec![source.clone()]),
            version: version.map_or(sources.version, |source| vec![source.clone()]),
        }
    }

    /// Of `candidates`, those that messages have used; all of them while none has.
    pub fn sources_in_use(&self, candidates: Sources) -> Sources {
        let narrow = |mut sources: Vec<Source>, used: &BTreeSet<Source>| {
            if sources.iter().any(|source| used.contains(source)) {
                sources.retain(|source| used.contains(source));
            }
            sources
        };
        Sources {
            event: narrow(candidates.event, &self.event_sources),
            version: narrow(candidates.version, &self.version_sources),
        }
    }
}

impl VariantCensus {
    fn collapse(&mut self, maps: &BTreeSet<Path>) {
        rekey(&mut self.fields, |path| maps::collapse(path, maps));
        // One message may have held several of the keys that are now one, but no more than held their parent.
        let mut ancestors: Vec<(&Path, u64)> = Vec::new();
        for (path, field) in &mut self.fields {
            ancestors.retain(|(ancestor, _)| path.segments().starts_with(ancestor.segments()));
            field.seen.count = field.seen.count.min(ancestors.last().map_or(self.seen.count, |parent| parent.1));
            ancestors.push((path, field.seen.count));
        }
    }
}

/// JSON keys can only be text, so a map with other keys is stored as a list.
pub mod as_pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(map: &BTreeMap<impl Serialize, impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, D, K, V>(from: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        D: Deserializer<'de>,
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
    {
        Vec::<(K, V)>::deserialize(from).map(BTreeMap::from_iter)
    }
}

/// The root has no spelling, so it is stored as null.
mod with_root {
    use std::collections::BTreeSet;

    use serde::{Deserialize, Deserializer, Serializer};

    use super::Path;

    pub fn serialize<S: Serializer>(paths: &BTreeSet<Path>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(paths.iter().map(|path| (!path.is_root()).then_some(path)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeSet<Path>, D::Error> {
        Vec::<Option<Path>>::deserialize(from).map(|paths| paths.into_iter().map(Option::unwrap_or_default).collect())
    }
}
