//! What one group depends on in one topic, as its team has declared and its running code has reported.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::census::as_pairs;
use super::cluster::Timing;
use super::label::{Version, same_event_loosely};
use super::path::Path;
use super::renames::Numbered;
use super::time::{Span, Time};

/// A declaration or typed report that nobody renews lapses after this long.
pub const LIFETIME: Span = Span::days(90);
/// The declarer of a declaration that names none.
pub const DEFAULT_DECLARER: &str = "default";
/// Paths in one statement, and traced reads kept for one group and topic.
pub const MAX_USAGE_PATHS: usize = 10_000;
/// Declarations, and reports, kept apart for one group and topic.
pub const MAX_STATEMENTS: usize = 200;
/// Different needs kept apart among the reports that were folded together.
const MAX_FOLDED: usize = 20;
const EARLIER_INSTANCES: &str = "(earlier instances)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UsageSource {
    Declared,
    Typed,
    Traced,
}

impl UsageSource {
    pub fn name(self) -> &'static str {
        ["declared", "typed", "traced"][self as usize]
    }
}

/// A missing list is silence, which is not the same as an empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default)]
pub struct Needs {
    /// The one event type that this is about.
    pub event: Option<String>,
    pub reads: Option<BTreeSet<Path>>,
    /// Read only when their replacements are missing.
    pub fallbacks: BTreeSet<Path>,
    /// Its decoder fails without these.
    pub requires: Option<BTreeSet<Path>>,
    pub versions: Option<BTreeSet<Version>>,
    pub events: Option<BTreeSet<String>>,
    /// Its decoder fails on fields that it does not know.
    pub strict: bool,
    /// A Protobuf reader's numbers for its paths.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub numbers: BTreeMap<Path, BTreeSet<Numbered>>,
}

impl Needs {
    /// The reads that the same statement does not name as fallbacks.
    pub fn firm_reads(&self) -> impl Iterator<Item = &Path> {
        let is_fallback = |read: &Path| self.fallbacks.iter().any(|path| read.segments().starts_with(path.segments()));
        self.reads.iter().flatten().filter(move |read| !is_fallback(read))
    }

    /// Whether it lists the event types that it handles, and `event` is not one of them.
    fn leaves_out(&self, event: &str) -> bool {
        self.events
            .as_ref()
            .is_some_and(|events| !events.iter().chain(&self.event).any(|own| same_event_loosely(own, event)))
    }

    /// Code that decodes a type which its own list omits shows that such lists are not to be trusted.
    fn omits_own_event(&self) -> bool {
        self.event
            .as_ref()
            .zip(self.events.as_ref())
            .is_some_and(|(event, events)| !events.iter().any(|own| same_event_loosely(own, event)))
    }

    /// One statement that needs whatever either needed, and handles only what both handled.
    fn join(&mut self, other: &Self) {
        let reads: BTreeSet<Path> = self.firm_reads().chain(other.firm_reads()).cloned().collect();
        let silent = self.reads.is_none() || other.reads.is_none();
        self.fallbacks.extend(other.fallbacks.iter().cloned());
        self.fallbacks.retain(|fallback| !reads.iter().any(|read| read.overlaps(fallback)));
        self.reads = Some(reads.into_iter().chain(silent.then(Path::whole)).collect());
        if let Some(requires) = &other.requires {
            self.requires.get_or_insert_default().extend(requires.iter().cloned());
        }
        self.versions = self.versions.as_ref().zip(other.versions.as_ref()).map(|(a, b)| a & b);
        self.events = self.events.take().filter(|events| Some(events) == other.events.as_ref());
        self.event = self.event.take().filter(|event| Some(event) == other.event.as_ref());
        self.strict |= other.strict;
    }
}

/// One declaration, or one instance's last report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Statement {
    pub source: UsageSource,
    /// The declarer, or the instance.
    pub by: String,
    pub release: Option<String>,
    pub partitions: BTreeSet<i32>,
    #[schema(value_type = DateTime)]
    pub at: Time,
    pub needs: Needs,
}

impl Statement {
    pub fn lapses_at(&self, timing: &Timing) -> Time {
        self.at + if self.source == UsageSource::Traced { timing.longest_idle } else { LIFETIME }
    }

    fn is_report(&self) -> bool {
        self.source != UsageSource::Declared
    }

    fn is_folded(&self) -> bool {
        self.is_report() && self.by == EARLIER_INSTANCES
    }

    /// Whether both come from one declarer, or one release of one process.
    pub fn has_same_author(&self, other: &Self) -> bool {
        !self.is_folded() && self.process() == other.process() && self.release == other.release
    }

    /// A process with several reporters numbers them: `host-12-ab (reporter 2)`.
    fn process(&self) -> &str {
        self.by.rsplit_once(" (reporter ").map_or(&self.by, |(process, _)| process)
    }

    fn fold_in(&mut self, other: Self) {
        if self.needs != other.needs {
            self.needs.join(&other.needs);
        }
        self.partitions.extend(other.partitions);
        self.at = self.at.max(other.at);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Retirement {
    pub because: String,
    pub by: String,
    #[schema(value_type = DateTime)]
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub statements: Vec<Statement>,
    /// When traced code last touched each path, by event type. These outlive the instance that reported them.
    #[serde(with = "as_pairs")]
    pub touched: BTreeMap<(Option<String>, Path), Time>,
    pub traced_since: Option<Time>,
    /// The first report since the last declaration.
    pub reporting_since: Option<Time>,
    /// When a report last named each partition.
    pub named: BTreeMap<i32, Time>,
    /// When what the group needs last changed.
    pub changed_at: Option<Time>,
    pub retired: Option<Retirement>,
}

impl Usage {
    pub fn current(&self, timing: &Timing, now: Time) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(move |statement| now < statement.lapses_at(timing))
    }

    /// Event type, path and time of each traced read that still counts.
    pub fn touches(&self, timing: &Timing, now: Time) -> impl Iterator<Item = (Option<&str>, &Path, Time)> {
        let recent = self.touched.iter().filter(move |(_, at)| now < **at + timing.longest_idle);
        recent.map(|((event, path), at)| (event.as_deref(), path, *at))
    }

    /// The last time that what counts changed, by a new statement or by an old one lapsing.
    pub fn last_change(&self, timing: &Timing, now: Time) -> Option<Time> {
        let lapses = self.statements.iter().map(|statement| statement.lapses_at(timing));
        let matures = self.touched.values().chain(&self.traced_since).map(|at| *at + timing.longest_idle);
        lapses.chain(matures).filter(|at| *at <= now).chain(self.changed_at).max()
    }

    /// Takes in a statement made at `statement.at`. Returns whether what the group needs has changed.
    ///
    /// After a refusal it is half changed, and must not be stored.
    pub fn accept(&mut self, statement: Statement, timing: &Timing) -> Result<bool, String> {
        self.accept_beside(statement, &[], timing)
    }

    /// Like [`Self::accept`], but a declaration about every event type leaves those about the types in `beside`.
    pub fn accept_beside(&mut self, statement: Statement, beside: &[&str], timing: &Timing) -> Result<bool, String> {
        let now = statement.at;
        self.changed_at = self.last_change(timing, now);
        self.statements.retain(|known| now < known.lapses_at(timing));
        self.touched.retain(|_, at| now < *at + timing.longest_idle);
        let before = self.summary();
        self.retired = None;
        if statement.is_report() {
            self.report(statement, timing)?;
        } else {
            self.declare(statement, beside)?;
        }
        let changed = before != self.summary();
        if changed {
            self.changed_at = Some(now);
        }
        Ok(changed)
    }

    /// What the group needs, whoever said it and whenever.
    fn summary(&self) -> (BTreeSet<(UsageSource, Needs)>, usize) {
        (
            self.statements.iter().map(|statement| (statement.source, statement.needs.clone())).collect(),
            self.touched.len(),
        )
    }

    fn declare(&mut self, new: Statement, beside: &[&str]) -> Result<(), String> {
        let replaced = |old: &Statement| {
            let stays = old.needs.event.as_deref().is_some_and(|event| beside.contains(&event));
            let covered = old.needs.event == new.needs.event || (new.needs.event.is_none() && !stays);
            !old.is_report() && old.by == new.by && covered
        };
        self.statements.retain(|old| !replaced(old));
        if self.statements.iter().filter(|old| !old.is_report()).count() >= MAX_STATEMENTS {
            return Err(format!(
                "instance: the group already has {MAX_STATEMENTS} declarers on this topic; reuse one name for each service"
            ));
        }
        self.statements.push(new);
        self.reporting_since = None;
        Ok(())
    }

    fn report(&mut self, mut new: Statement, timing: &Timing) -> Result<(), String> {
        let is_own =
            |old: &Statement| old.source == new.source && old.by == new.by && old.needs.event == new.needs.event;
        let own = self.statements.iter().position(is_own).map(|index| self.statements.remove(index));
        if new.source == UsageSource::Traced {
            self.trace(&mut new, own.as_ref())?;
        }
        self.reporting_since.get_or_insert(new.at);
        self.named.extend(new.partitions.iter().map(|partition| (*partition, new.at)));
        self.statements.retain_mut(|old| !take_over(old, &new, timing));
        if let Some(own) = own.filter(|_| new.partitions.is_empty()) {
            // An idle reporter may not know its assignment, so it keeps what nobody has taken over.
            new.partitions = own.partitions;
        }
        self.statements.push(new);
        if self.statements.iter().filter(|old| old.is_report() && !old.is_folded()).count() > MAX_STATEMENTS {
            self.fold_oldest_report();
        }
        Ok(())
    }

    fn trace(&mut self, new: &mut Statement, own: Option<&Statement>) -> Result<(), String> {
        if own.is_none() && !self.statements.iter().any(|old| old.source == UsageSource::Traced) {
            self.traced_since = Some(new.at);
        }
        self.touched.extend(new.needs.firm_reads().map(|path| ((new.needs.event.clone(), path.clone()), new.at)));
        // Each report lists only what was touched since the last, so the instance's own list adds up.
        if let Some(earlier) = own.filter(|own| own.release == new.release).and_then(|own| own.needs.reads.as_ref()) {
            let still_counts = |path: &&Path| self.touched.contains_key(&(new.needs.event.clone(), (*path).clone()));
            let earlier: Vec<Path> = earlier.iter().filter(still_counts).cloned().collect();
            new.needs.reads.get_or_insert_default().extend(earlier);
        }
        if self.touched.len() > MAX_USAGE_PATHS {
            return Err(format!(
                "reads: more than {MAX_USAGE_PATHS} distinct paths traced for this group; report * for keys that are data"
            ));
        }
        Ok(())
    }

    /// Bounds storage however many instances come and go, without losing a read.
    ///
    /// Equal needs fold together, so that later instances do not keep renewing what only an old release read.
    fn fold_oldest_report(&mut self) {
        let Some(index) = self.statements.iter().position(|old| old.is_report() && !old.is_folded()) else { return };
        let oldest = self.statements.remove(index);
        let folded = self.statements.iter_mut().filter(|old| old.is_folded() && old.source == oldest.source);
        let folded: Vec<_> = folded.collect();
        let full = folded.len() >= MAX_FOLDED;
        let fitting = folded.into_iter().filter(|old| full || old.needs == oldest.needs);
        match fitting.max_by_key(|old| (old.needs == oldest.needs, old.at)) {
            Some(folded) => folded.fold_in(oldest),
            None => self.statements.insert(0, Statement { by: EARLIER_INSTANCES.to_owned(), release: None, ..oldest }),
        }
    }

    /// Whether a commit at `moved_at` came from an instance that does not report.
    pub fn misses_commit(&self, partition: i32, moved_at: Time, timing: &Timing) -> bool {
        self.reporting_since.is_some_and(|since| since <= moved_at)
            && self.named.get(&partition).is_none_or(|at| *at + timing.stale_after < moved_at)
    }
}

/// Hands `old`'s partitions to `new`, and says whether nothing is left of `old`.
fn take_over(old: &mut Statement, new: &Statement, timing: &Timing) -> bool {
    let other_event = old.needs.event.as_ref().zip(new.needs.event.as_ref()).is_some_and(|(a, b)| a != b);
    let dropped =
        old.needs.event.as_ref().is_some_and(|event| new.needs.leaves_out(event) && !old.needs.omits_own_event());
    let lapsed = old.at + timing.stale_after < new.at;
    // One instance makes a report for each event type, so its own go only once it has stopped renewing them.
    let stands = if old.has_same_author(new) { !(dropped && lapsed) } else { other_event && !dropped };
    if !old.is_report() || stands || new.partitions.is_empty() {
        return false;
    }
    if old.partitions.is_empty() {
        // A standby owns nothing to take over, so it lasts while it keeps reporting.
        return lapsed;
    }
    old.partitions.retain(|partition| !new.partitions.contains(partition));
    old.partitions.is_empty()
}
