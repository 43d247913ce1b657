//! Where each group stands on one deprecation.

mod restore;

use serde::{Deserialize, Serialize};

use super::deprecation::{Answer, Excused};
use super::evidence::{Evidence, Trail};
use super::group::{Group, Reader};
use super::label::same_event_loosely;
use super::stance::{self, Field, Stance};
use super::subject::Subject;
use super::time::Time;
use super::usage::{Statement, Usage, UsageSource};

/// Later is worse, apart from `Waived`, which only stands in for the others in what is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Waived,
    Clear,
    Fallback,
    Unknown,
    Reading,
}

impl State {
    pub fn name(self) -> &'static str {
        ["waived", "clear", "fallback", "unknown", "reading"][self as usize]
    }

    pub fn holds(self) -> bool {
        self >= Self::Unknown
    }
}

/// What a state rests on.
#[derive(Clone, Debug, PartialEq)]
pub enum Basis<'a> {
    Statement(Stance, &'a Statement),
    /// Traced code touched the field at this time.
    Touched(Time),
    Answered(&'a Answer),
    /// It comes from a backup, and whatever replaced it is lost.
    StatedBeforeRestore(&'a Statement),
    AnsweredBeforeRestore(&'a Answer),
    NoUsage,
    /// Its usage covers some event types, but not this one.
    EventLeftOut(String),
    /// A list of fields does not show whether an Avro reader's schema still has the field.
    OnlyFieldList,
    /// Tracing has not run long enough for silence to count; it will have by this time.
    TracedBriefly(Time),
    Unreported {
        partition: i32,
    },
    /// For a whole topic: it is active here, and does or does not commit on the replacement.
    Active {
        on_replacement: bool,
    },
    /// For a whole topic: it has left this one, for the replacement or not.
    Left {
        on_replacement: bool,
    },
    /// Nobody reads the absence of a field.
    Unaffected,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Standing<'a> {
    /// Before any waiver.
    pub state: State,
    pub basis: Basis<'a>,
    pub waived: bool,
    pub strict: bool,
    /// It reads only the replacement, and an old message is still ahead of it.
    pub at_risk: bool,
    /// It reads something that messages no longer have.
    pub broken: bool,
    /// When it last stopped being `reading` or `unknown`.
    pub released_at: Option<Time>,
    /// It answered "not affected", and then read the thing.
    pub answer_void: bool,
}

impl<'a> Standing<'a> {
    pub fn of(reader: &Reader<'a>, evidence: &Evidence<'a>, now: Time) -> Self {
        let Evidence { deprecation, timing, census, .. } = *evidence;
        let subject = &deprecation.subject;
        let answer = deprecation.answers.get(reader.name);
        let cases =
            reader.groups().into_iter().map(|(name, group)| Case::new(name, group, reader, answer, evidence, now));
        let cases: Vec<Case> = cases.collect();
        let states = cases.iter().map(Case::state);
        let (state, basis) = states.max_by_key(|(state, _)| *state).unwrap_or((State::Unknown, Basis::NoUsage));
        let statements = || cases.iter().flat_map(|case| &case.statements);
        let strict = statements().any(|statement| statement.needs.strict);
        let waived = deprecation.waivers_in_force(now).any(|waiver| {
            matches!(&waiver.excuses, Excused::Group { group, state: known, strict: was_strict }
                if group == reader.name && state <= (*known).max(State::Fallback) && strict <= *was_strict)
        });
        // One migrated release is at risk even while another still holds the group's state back.
        let only_new = |statement: &&Statement| {
            let stance = stance::stance(subject, &statement.needs, census);
            matches!(stance, Stance::Clear | Stance::Silent)
                && stance::relies_on_successor(subject, &statement.needs, census)
        };
        let migrated = matches!(basis, Basis::Left { on_replacement: true }) || statements().any(only_new);
        let released_at = match deprecation.tracks.get(reader.name) {
            _ if state.holds() || basis == Basis::Unaffected => None,
            Some(track) if !track.state.holds() => track.released_at,
            None if !matches!(subject, Subject::WholeTopic { .. }) => reader
                .usages()
                .filter_map(|usage| usage.last_change(timing, now))
                .chain(answer.map(|answer| answer.at))
                .max(),
            _ => Some(now),
        };
        Self {
            at_risk: migrated && evidence.ahead_of(reader, Trail::Old).is_some(),
            broken: state == State::Reading && evidence.no_longer_sent(now),
            answer_void: state == State::Reading
                && answer.is_some_and(|answer| answer.migrating_by.is_none() && basis.is_after(answer)),
            state,
            basis,
            waived,
            strict,
            released_at,
        }
    }

    /// The state to show.
    pub fn shown(&self) -> State {
        if self.waived && self.state.holds() { State::Waived } else { self.state }
    }
}

impl Basis<'_> {
    /// When the evidence was given.
    pub fn at(&self) -> Option<Time> {
        match self {
            Self::Statement(_, statement) | Self::StatedBeforeRestore(statement) => Some(statement.at),
            Self::Touched(at) => Some(*at),
            Self::Answered(answer) | Self::AnsweredBeforeRestore(answer) => Some(answer.at),
            _ => None,
        }
    }

    fn is_after(&self, answer: &Answer) -> bool {
        self.at().is_none_or(|at| at > answer.at)
    }
}

/// One group, with the usage that bears on the deprecation: its own and its pattern's.
#[derive(Clone)]
struct Case<'a, 'e> {
    name: &'a str,
    group: &'a Group,
    usages: Vec<&'a Usage>,
    statements: Vec<&'a Statement>,
    answer: Option<&'a Answer>,
    evidence: &'e Evidence<'a>,
    now: Time,
}

impl<'a, 'e> Case<'a, 'e> {
    fn new(
        name: &'a str,
        group: &'a Group,
        reader: &Reader<'a>,
        answer: Option<&'a Answer>,
        evidence: &'e Evidence<'a>,
        now: Time,
    ) -> Self {
        let usages: Vec<_> =
            [&group.usage].into_iter().chain((name != reader.name).then_some(&reader.own.usage)).collect();
        // What one of a pattern's groups said of its own migration stands until the pattern answers anew.
        let own = evidence.deprecation.answers.get(name).filter(|own| own.migrating_by.is_some());
        let answer = own.into_iter().chain(answer).max_by_key(|answer| answer.at);
        let mut case = Self { name, group, usages, statements: Vec::new(), answer, evidence, now };
        case.statements = case.current().filter(|statement| case.concerns(statement.needs.event.as_deref())).collect();
        case
    }

    fn current(&self) -> impl Iterator<Item = &'a Statement> + use<'a, '_, 'e> {
        self.usages.iter().flat_map(|usage| usage.current(self.evidence.timing, self.now))
    }

    fn concerns(&self, event: Option<&str>) -> bool {
        event
            .zip(self.evidence.deprecation.in_event.as_deref())
            .is_none_or(|(own, wanted)| same_event_loosely(own, wanted))
    }

    fn not_affected(&self) -> Option<&'a Answer> {
        self.answer.filter(|answer| answer.migrating_by.is_none())
    }

    /// "Not affected" overrides what is older, and nothing newer.
    fn is_overridden(&self, at: Time) -> bool {
        self.not_affected().is_some_and(|answer| at < answer.at)
    }

    fn state(&self) -> (State, Basis<'a>) {
        match self.state_on_record() {
            (state, basis) if state.holds() || basis == Basis::Unaffected => (state, basis),
            released => self.state_after_restore().unwrap_or(released),
        }
    }

    fn state_on_record(&self) -> (State, Basis<'a>) {
        let (state, basis) = match &self.evidence.deprecation.subject {
            Subject::Require { .. } => return (State::Clear, Basis::Unaffected),
            Subject::WholeTopic { .. } => self.topic_state(),
            _ => self.usage_state(),
        };
        match self.answer {
            _ if state == State::Reading => (state, basis),
            Some(answer) if answer.migrating_by.is_none() && state == State::Fallback => (state, basis),
            Some(answer) if answer.migrating_by.is_none() => (State::Clear, Basis::Answered(answer)),
            // A team that is migrating has said that it reads the thing, until it says otherwise.
            Some(answer) if state == State::Unknown || !self.has_moved_since(answer, &basis) => {
                (State::Reading, Basis::Answered(answer))
            }
            _ => (state, basis),
        }
    }

    /// Running code repeats its report all day, so only a declaration or a change is news.
    fn has_moved_since(&self, answer: &Answer, basis: &Basis) -> bool {
        let declared = |said: &&Statement| said.source == UsageSource::Declared && said.at > answer.at;
        !matches!(basis, Basis::Statement(..))
            || self.statements.iter().any(declared)
            || (basis.is_after(answer) && self.usages.iter().any(|usage| usage.changed_at > Some(answer.at)))
    }

    fn topic_state(&self) -> (State, Basis<'a>) {
        let on_replacement = self.evidence.on_replacement.contains(self.name);
        let presence = self.group.presence.as_ref().filter(|presence| presence.is_in_kafka());
        let last_commit = presence.and_then(|presence| presence.last_commit_at());
        // A group that assigns itself partitions has no members while it runs.
        let consuming = presence.is_some_and(|presence| presence.members > 0)
            || last_commit.is_some_and(|at| at + self.evidence.timing.stale_after > self.now);
        let signs = presence
            .map(|presence| presence.active_at)
            .into_iter()
            .chain(self.statements.iter().map(|statement| statement.at));
        let active = signs.max().is_some_and(|at| !self.is_overridden(at));
        match (on_replacement, consuming, active) {
            (true, true, _) => (State::Fallback, Basis::Active { on_replacement }),
            (true, false, _) => (State::Clear, Basis::Left { on_replacement }),
            (false, _, true) => (State::Reading, Basis::Active { on_replacement }),
            (false, _, false) => (State::Unknown, Basis::Left { on_replacement }),
        }
    }

    fn field(&self) -> Option<Field<'a>> {
        Field::of(&self.evidence.deprecation.subject, self.evidence.census)
    }

    fn touches(&self) -> impl Iterator<Item = (&'a super::path::Path, Time)> + use<'a, '_, 'e> {
        let touches = self.usages.iter().flat_map(|usage| usage.touches(self.evidence.timing, self.now));
        touches.filter(|(event, ..)| self.concerns(*event)).map(|(_, path, at)| (path, at))
    }

    fn stance(&self, statement: &Statement) -> Stance {
        let Evidence { deprecation, census, .. } = *self.evidence;
        let needs = &statement.needs;
        let skips_event = needs.events.as_ref().is_some_and(|events| {
            deprecation.in_event.is_some() && !events.iter().chain(&needs.event).any(|event| self.concerns(Some(event)))
        });
        match (stance::stance(&deprecation.subject, needs, census), self.field()) {
            // Its decoder may run before it looks at the type.
            (Stance::Requires, _) => Stance::Requires,
            _ if skips_event => Stance::Clear,
            // A traced instance's reads count from when each was made, which `touches` has.
            (Stance::Reads, Some(field))
                if statement.source == UsageSource::Traced && needs.firm_reads().any(|used| field.is_read_by(used)) =>
            {
                Stance::Clear
            }
            // An instance that has just started has touched nothing yet, not even the replacement.
            (Stance::Reads, Some(field))
                if statement.source == UsageSource::Traced
                    && self.touches().any(|(path, _)| field.is_replaced_by(path)) =>
            {
                Stance::Fallback
            }
            (Stance::Reads, _) if self.handles_new_event_apart(statement) => Stance::Fallback,
            (stance, _) => stance,
        }
    }

    /// A consumer with one handler for each event type makes one statement for each.
    fn handles_new_event_apart(&self, statement: &Statement) -> bool {
        let Evidence { deprecation, census, .. } = *self.evidence;
        let mut siblings = self.statements.iter().filter(|other| statement.has_same_author(other));
        matches!(deprecation.subject, Subject::Event { .. })
            && siblings.any(|other| stance::relies_on_successor(&deprecation.subject, &other.needs, census))
    }

    fn usage_state(&self) -> (State, Basis<'a>) {
        let mut stances: Vec<_> =
            self.statements.iter().map(|statement| (self.stance(statement), *statement)).collect();
        stances.retain(|(stance, statement)| *stance == Stance::Requires || !self.is_overridden(statement.at));
        let newest = |wanted: Stance| {
            let matching = stances.iter().filter(|(stance, _)| *stance == wanted);
            matching
                .max_by_key(|(_, statement)| statement.at)
                .map(|(stance, statement)| Basis::Statement(*stance, statement))
        };
        let touched = || {
            let field = self.field()?;
            let reads = self.touches().filter(|(path, at)| !self.is_overridden(*at) && field.is_read_by(path));
            reads.map(|(_, at)| at).max().map(Basis::Touched)
        };
        if let Some(basis) = newest(Stance::Requires).or_else(|| newest(Stance::Reads)).or_else(touched) {
            return (State::Reading, basis);
        }
        if let Some(basis) = newest(Stance::PassesOn).or_else(|| self.doubt(&stances, None)) {
            return (State::Unknown, basis);
        }
        match (newest(Stance::Fallback), newest(Stance::Clear)) {
            (Some(basis), _) => (State::Fallback, basis),
            (None, Some(basis)) => (State::Clear, basis),
            (None, None) => (State::Unknown, newest(Stance::Silent).unwrap_or(Basis::NoUsage)),
        }
    }

    /// Why the absence of a read proves nothing. Reads traced before `lost_until` may be missing.
    fn doubt(&self, stances: &[(Stance, &'a Statement)], lost_until: Option<Time>) -> Option<Basis<'a>> {
        let timing = self.evidence.timing;
        let speaking =
            || stances.iter().filter(|(stance, _)| *stance != Stance::Silent).map(|(_, statement)| *statement);
        let field = self.field();
        let reports = || stances.iter().filter(|(_, statement)| statement.source != UsageSource::Declared);
        if field.is_some() && self.touches().any(|(path, _)| stance::means_whole(path, self.evidence.census)) {
            let traced = reports().find(|(_, statement)| statement.source == UsageSource::Traced);
            return Some(traced.map_or(Basis::NoUsage, |(_, statement)| Basis::Statement(Stance::PassesOn, statement)));
        }
        // A declaration speaks for the whole group; a report only for its own instance.
        if !speaking().any(|statement| statement.source == UsageSource::Declared) {
            let silent = |(stance, own): &&(Stance, &Statement)| {
                *stance == Stance::Silent && !speaking().any(|other| own.has_same_author(other))
            };
            if let Some((stance, statement)) = reports().find(silent) {
                return Some(Basis::Statement(*stance, statement));
            }
            let traced_since = self.usages.iter().filter_map(|usage| usage.traced_since).chain(lost_until).max();
            let matures = traced_since.map(|since| since + timing.longest_idle).filter(|at| self.now < *at);
            if field.is_some()
                && matures.is_some()
                && speaking().any(|statement| statement.source == UsageSource::Traced)
            {
                return matures.map(Basis::TracedBriefly);
            }
        }
        speaking().next()?;
        if field.is_some_and(|field| field.has_no_default())
            && speaking().all(|statement| statement.needs.requires.is_none())
        {
            return Some(Basis::OnlyFieldList);
        }
        self.event_left_out(&speaking().collect::<Vec<_>>()).map(Basis::EventLeftOut).or_else(|| self.unreported())
    }

    /// Statements about single event types speak only if, between them, they cover each type that the group handles.
    fn event_left_out(&self, speaking: &[&Statement]) -> Option<String> {
        let deprecation = self.evidence.deprecation;
        let covered: Vec<&String> =
            speaking.iter().map(|statement| statement.needs.event.as_ref()).collect::<Option<_>>()?;
        if deprecation.in_event.is_some() || matches!(deprecation.subject, Subject::Event { .. }) {
            return None;
        }
        let mut handled: Vec<String> =
            self.current().flat_map(|statement| statement.needs.events.iter().flatten().cloned()).collect();
        if handled.is_empty() {
            handled.extend(self.evidence.census.events().into_keys());
        }
        handled.into_iter().find(|event| !covered.iter().any(|known| same_event_loosely(known, event)))
    }

    fn unreported(&self) -> Option<Basis<'a>> {
        let (usage, Evidence { topic, timing, .. }) = (&self.group.usage, self.evidence);
        // No report will name a partition that a topic made again no longer has, so any later one stands in.
        let made_up_for =
            |partition, at| topic.log(partition).is_none() && usage.named.values().any(|named| *named > at);
        let mut commits = self.group.presence.as_ref()?.commit_times();
        let unnamed = commits
            .find(|(partition, at)| usage.misses_commit(*partition, *at, timing) && !made_up_for(*partition, *at));
        unnamed.map(|(partition, _)| Basis::Unreported { partition })
    }
}
