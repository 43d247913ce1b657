//! Whether a consumer's new release could read everything that is still in the log.

mod gaps;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Holdings, Layout};
use crate::domain::envelope;
use crate::domain::evidence::{Evidence, Trail};
use crate::domain::label::{Variant, same_event_loosely};
use crate::domain::path::Path;
use crate::domain::renames::Numbered;
use crate::domain::stance::{self, Stance};
use crate::domain::subject::Subject;
use crate::domain::usage::Needs;
use crate::domain::value::{Types, ValueType};
use crate::domain::words;

/// Up to this share of messages may be undecodable by accident. More are a format that is not being read.
const STRAYS: f64 = 0.01;

/// An answer, or what one finding makes of it. Later is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Readable {
    Yes,
    /// Nothing against it was found, in evidence that falls short of proof.
    Likely,
    Unknown,
    No,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = DryRunFinding)]
pub struct Finding {
    pub level: Readable,
    pub message: String,
}

/// What reading the log in full has shown for one deprecation. It overrules the census.
pub struct Proof {
    subject: Subject,
    in_event: Option<String>,
    title: String,
    /// The partition and offset of an old message that is still retained.
    old: Option<(i32, i64)>,
    is_read: bool,
}

impl Proof {
    pub fn of(evidence: &Evidence) -> Self {
        let deprecation = evidence.deprecation;
        let is_clear = evidence.unread() == 0 && evidence.retained(Trail::Undecodable).next().is_none();
        Self {
            subject: deprecation.subject.clone(),
            in_event: deprecation.in_event.clone(),
            title: deprecation.title(),
            old: evidence.retained(Trail::Old).next().map(|(partition, _, mark)| (partition, mark.offset)),
            is_read: is_clear || !deprecation.is_open(),
        }
    }

    fn rules_out_old(&self) -> bool {
        self.is_read && self.old.is_none()
    }
}

pub struct Trial<'a> {
    pub holdings: &'a Holdings<'a>,
    /// What the new release needs. Each of `requires` stands for that key alone, wherever its parent is.
    pub needs: &'a Needs,
    /// The types that its decoder takes, where that is known.
    pub accepts: &'a BTreeMap<Path, Types>,
    /// The other paths from which its decoder takes a field.
    pub aliases: &'a BTreeMap<Path, BTreeSet<Path>>,
    /// What the group needs today.
    pub current: &'a [&'a Needs],
    pub proofs: &'a [Proof],
}

fn finding(level: Readable, message: String) -> Finding {
    Finding { level, message }
}

/// "messages of `Order version 1`"
fn messages_of<'a>(variants: impl IntoIterator<Item = &'a Variant>) -> String {
    let named = variants.into_iter().filter(|variant| **variant != Variant::default());
    let names = words::list(named.map(|variant| format!("`{variant}`")));
    if names.is_empty() { "retained messages".to_owned() } else { format!("retained messages of {names}") }
}

impl Holdings<'_> {
    /// A warning, unless the whole log has been read.
    pub fn sampling(&self) -> Option<String> {
        let percent = (self.coverage * 1000.0).floor() / 10.0;
        let share = if percent < 0.1 { "under 0.1".to_owned() } else { percent.to_string() };
        (self.coverage < 1.0)
            .then(|| format!("This rests on a sample, {share}% of the log, which may have missed a rare shape."))
    }
}

impl Trial<'_> {
    /// The worst first.
    pub fn findings(&self) -> Vec<Finding> {
        let mut layouts = self.holdings.layouts();
        layouts.retain(|layout| !self.is_proved_gone(layout.variant) && self.is_in_scope(layout.variant));
        let mut findings = self.events(&layouts);
        layouts.retain(|layout| handles_event(self.needs, layout.variant));
        findings.extend(self.versions(&layouts));
        layouts.retain(|layout| self.handles_version(layout.variant));
        findings.extend(self.proofs.iter().filter_map(|proof| self.against(proof)));
        let covered = self.covered_by_fallbacks(&layouts);
        let required = self.needs.requires.iter().flatten().map(|path| (path, true));
        for (path, is_required) in required.chain(self.needs.firm_reads().map(|path| (path, false))) {
            findings.extend(
                self.meaning(path).into_iter().flat_map(|path| self.lacking(&path, is_required, &layouts, &covered)),
            );
        }
        findings.extend(self.wrong_types(&layouts));
        findings.extend(self.unknown_fields(&layouts));
        findings.extend(self.limits(&layouts));
        findings.sort_by(|a, b| b.level.cmp(&a.level).then(a.message.cmp(&b.message)));
        findings.dedup();
        findings
    }

    fn is_in_scope(&self, variant: &Variant) -> bool {
        variant
            .event
            .as_ref()
            .zip(self.needs.event.as_ref())
            .is_none_or(|(own, wanted)| same_event_loosely(own, wanted))
    }

    /// Compaction takes messages from within an extent, which only a full read shows.
    fn is_proved_gone(&self, variant: &Variant) -> bool {
        let applies = |proof: &&Proof| proof.rules_out_old() && variant.is_in(proof.in_event.as_deref());
        self.proofs.iter().filter(applies).any(|proof| match &proof.subject {
            Subject::Version { version, .. } => variant.version.as_ref() == Some(version),
            Subject::Event { name, .. } => variant.event.as_ref() == Some(name),
            _ => false,
        })
    }

    fn events(&self, layouts: &[Layout]) -> Vec<Finding> {
        let unhandled = layouts.iter().map(|layout| layout.variant).filter(|own| !handles_event(self.needs, own));
        let judge = |variant: &Variant| {
            let event = variant.event.as_deref().unwrap_or_default();
            let listed = || self.current.iter().filter(|needs| needs.events.is_some());
            if listed().next().is_some() && !listed().any(|needs| handles_event(needs, variant)) {
                return finding(Readable::Yes, format!("It passes over `{event}`, as the group does today."));
            }
            let advice = "If it passes over them on purpose, declare that once without `--dry-run`.";
            finding(Readable::No, format!("It does not handle `{event}`, which retained messages have. {advice}"))
        };
        unhandled.map(judge).collect()
    }

    /// A message with no version counts as the lowest version seen for its event type.
    fn handles_version(&self, variant: &Variant) -> bool {
        let siblings = self.holdings.census.variants.keys().filter(|other| other.is_in(variant.event.as_deref()));
        let lowest = || siblings.filter_map(|other| other.version.as_ref()).min();
        let version = variant.version.as_ref().or_else(lowest);
        self.needs.versions.as_ref().zip(version).is_none_or(|(handled, version)| handled.contains(version))
    }

    fn versions(&self, layouts: &[Layout]) -> Vec<Finding> {
        let unhandled = layouts.iter().map(|layout| layout.variant).filter(|own| !self.handles_version(own));
        let message = |variant: &Variant| match variant.version {
            Some(_) => format!("It does not handle `{variant}`, which is still in the log."),
            None => format!(
                "It does not handle the lowest version, which {} with no version count as.",
                messages_of([variant])
            ),
        };
        unhandled.map(|variant| finding(Readable::No, message(variant))).collect()
    }

    /// Whether it counts on a deprecation's new shape, and cannot take the old one.
    fn depends_on(&self, proof: &Proof) -> bool {
        let (subject, census) = (&proof.subject, self.holdings.census);
        let variant = Variant { event: proof.in_event.clone(), version: None };
        let takes_old =
            matches!(stance::stance(subject, self.needs, census), Stance::Fallback | Stance::Reads | Stance::Requires);
        let needs_new = match subject {
            Subject::Field { .. } | Subject::Require { .. } => {
                stance::relies_on_successor(subject, self.needs, census) && !takes_old
            }
            Subject::Version { version, .. } => self.needs.versions.as_ref().is_some_and(|own| !own.contains(version)),
            Subject::Event { .. } | Subject::WholeTopic { .. } => false,
        };
        needs_new && self.is_in_scope(&variant) && handles_event(self.needs, &variant)
    }

    fn against(&self, proof: &Proof) -> Option<Finding> {
        let shape = proof.subject.old_shape();
        let advice = match &proof.subject {
            Subject::Field { path, .. } => format!("Keep its fallback on `{path}`, and name that in `--fallbacks`."),
            Subject::Version { .. } => "Keep handling it, until that message has left the log.".to_owned(),
            _ => "Let it do without, until that message has left the log.".to_owned(),
        };
        let found = match proof.old {
            Some((partition, offset)) => finding(
                Readable::No,
                format!("A message {shape} is still in the log, at partition {partition}, offset {offset}. {advice}"),
            ),
            None => finding(
                Readable::Unknown,
                format!("A message {shape} may be in the log: not all of it has been read for {}.", proof.title),
            ),
        };
        (self.depends_on(proof) && !proof.rules_out_old()).then_some(found)
    }

    /// The census's name for a consumer's path. The whole message and an envelope's own keys have none.
    fn meaning(&self, used: &Path) -> Option<Path> {
        let census = self.holdings.census;
        let meanings = envelope::meanings(used, &census.envelopes);
        let is_known = |path: &&Path| census.variants.values().any(|own| own.fields.contains_key(&path.prefix(1)));
        let is_inside = |path: &&Path| !envelope::is_attribute(path, &census.envelopes);
        meanings.iter().find(is_known).or(meanings.last().filter(is_inside)).filter(|path| !path.is_whole()).cloned()
    }

    fn knows(&self, path: &Path) -> bool {
        let needs = self.needs;
        let used = needs.reads.iter().chain(&needs.requires).flatten().chain(&needs.fallbacks);
        used.flat_map(|used| envelope::meanings(used, &self.holdings.census.envelopes)).any(|used| used.overlaps(path))
    }

    fn unknown_fields(&self, layouts: &[Layout]) -> Option<Finding> {
        let is_strict = self.needs.strict && self.needs.reads.is_some();
        let fields: BTreeSet<&Path> =
            layouts.iter().filter(|_| is_strict).flat_map(|own| own.presence.keys().copied()).collect();
        let unknown: BTreeSet<&Path> = fields.into_iter().filter(|path| !self.knows(path)).collect();
        let topmost = unknown.iter().filter(|path| path.parent().is_none_or(|parent| !unknown.contains(&parent)));
        let names = words::list(topmost.map(|path| format!("`{path}`")));
        let message = format!("It is strict, and does not know {names}, which retained messages have.");
        (!unknown.is_empty()).then(|| finding(Readable::No, message))
    }

    /// Where no schema allows it, a required object around a required key must not be null.
    fn accepted(&self) -> BTreeMap<Path, Types> {
        let is_required = |path: &Path| self.needs.requires.as_ref().is_some_and(|own| own.contains(path));
        let holders = self.needs.requires.iter().flatten().filter_map(Path::parent).filter(is_required);
        let container = Types::from(vec![ValueType::Object, ValueType::Array]);
        let mut accepted = self.accepts.clone();
        for (path, other) in self.other_names() {
            if let Some(types) = self.accepts.get(path) {
                accepted.entry(other.clone()).or_insert(*types);
            }
        }
        for path in holders {
            accepted.entry(path).or_insert(container);
        }
        accepted
    }

    /// Each of its paths with a name that writers may have for it: an Avro alias, or a Protobuf field of that number.
    fn other_names(&self) -> Vec<(&Path, &Path)> {
        let mut written: BTreeMap<&Numbered, Vec<&Path>> = BTreeMap::new();
        for (name, field) in &self.holdings.census.schema_fields {
            for number in &field.numbers {
                written.entry(number).or_default().push(name);
            }
        }
        let mut pairs = Vec::new();
        for (path, numbers) in &self.needs.numbers {
            let names = numbers.iter().filter_map(|number| written.get(number)).flatten();
            pairs.extend(names.map(|name| (path, *name)));
        }
        for (path, aliases) in self.aliases {
            pairs.extend(aliases.iter().map(|alias| (path, alias)));
        }
        pairs
    }

    fn wrong_types(&self, layouts: &[Layout]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (path, accepted) in self.accepted().iter().filter_map(|(path, types)| Some((self.meaning(path)?, *types))) {
            for layout in layouts.iter().filter(|layout| layout.presence.contains_key(&path)) {
                let seen = layout.census.fields[&path].types;
                let refused = Types::from(seen.iter().filter(|own| !accepted.contains(*own)).collect::<Vec<_>>());
                let (it, messages) =
                    (format!("Its decoder does not allow {refused} at `{path}`"), messages_of([layout.variant]));
                // Types are not dated, so one that is mixed with others may have left the log.
                findings.extend(match refused == seen || self.holdings.is_intact(layout.variant) {
                    _ if refused == Types::default() => None,
                    true => Some(finding(Readable::No, format!("{it}, which {messages} have."))),
                    false => {
                        Some(finding(Readable::Likely, format!("{it}, which has been seen, and {messages} may have.")))
                    }
                });
            }
        }
        findings
    }

    /// What the answer cannot speak for.
    fn limits(&self, layouts: &[Layout]) -> Vec<Finding> {
        let (holdings, needs) = (self.holdings, self.needs);
        let census = holdings.census;
        if holdings.retained == 0 {
            return vec![finding(Readable::Yes, "The log is empty, so there is nothing to read.".to_owned())];
        }
        let unread = holdings.coverage <= 0.0;
        let are_strays = census.undecodable as f64 <= STRAYS * census.messages as f64;
        let says_nothing =
            needs.reads.is_none() && needs.requires.is_none() && needs.versions.is_none() && needs.events.is_none();
        let undecodable = words::count(census.undecodable, "message");
        // A type that nothing resembles may just not have been sent yet.
        let unseen = needs.event.as_deref().filter(|_| !census.variants.keys().any(|own| self.is_in_scope(own)));
        let meant = unseen.and_then(|typed| census.events().into_keys().find(|known| is_slip(typed, known)));
        let limits = [
            (
                meant.is_some(),
                Readable::Unknown,
                format!("No message has the type given in `--in-event`. Did you mean `{}`?", meant.unwrap_or_default()),
            ),
            (unread, Readable::Unknown, "No message in the log has been read yet.".to_owned()),
            (says_nothing, Readable::Unknown, "It names no fields, versions or event types to try.".to_owned()),
            (!unread && holdings.coverage < 1.0, Readable::Likely, holdings.sampling().unwrap_or_default()),
            (
                census.undecodable > 0,
                if are_strays { Readable::Likely } else { Readable::Unknown },
                format!("{undecodable} could not be decoded, and may still be in the log."),
            ),
            (
                !unread && layouts.is_empty(),
                Readable::Likely,
                "No retained message that was read is one that it handles.".to_owned(),
            ),
        ];
        limits.into_iter().filter(|(holds, ..)| *holds).map(|(_, level, message)| finding(level, message)).collect()
    }
}

fn handles_event(needs: &Needs, variant: &Variant) -> bool {
    let listed = needs.events.as_ref().zip(variant.event.as_ref());
    listed.is_none_or(|(handled, event)| handled.iter().chain(&needs.event).any(|own| same_event_loosely(own, event)))
}

/// Stricter than a hint, since event types often share most of a name.
fn is_slip(typed: &str, known: &str) -> bool {
    let short = |name: &str| name.rsplit('.').next().unwrap_or_default().to_lowercase();
    strsim::damerau_levenshtein(&short(typed), &short(known)) <= 2
}
