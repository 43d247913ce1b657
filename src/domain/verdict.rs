//! The rules: evidence and the time go in, reasons come out, and the verdict is the worst of them.

use serde::{Deserialize, Serialize};

use super::deprecation::{Deprecation, Excused, Track, Waiver};
use super::evidence::{Evidence, Trail};
use super::forecast::Forecast;
use super::marks::Mark;
use super::reason::{Cause, Code, Hold, Level, Missing, Step};
use super::standing::{Standing, State};
use super::subject::Subject;
use super::time::{Span, Time};
use super::topic::Log;
use super::usage::LIFETIME;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Expand,
    Migrate,
    Drain,
    Safe,
    Removed,
}

impl Stage {
    pub const ALL: [Self; 5] = [Self::Expand, Self::Migrate, Self::Drain, Self::Safe, Self::Removed];

    pub fn name(self) -> &'static str {
        ["expand", "migrate", "drain", "safe", "removed"][self as usize]
    }
}

pub struct Judgement<'a> {
    pub evidence: Evidence<'a>,
    pub now: Time,
    /// One for each of the evidence's readers.
    pub standings: Vec<Standing<'a>>,
}

/// The verdict on a step with these reasons.
pub fn verdict(holds: &[Hold]) -> Level {
    holds.iter().filter(|hold| !hold.waived).map(|hold| hold.cause.code().level()).max().unwrap_or(Level::Safe)
}

/// When a step with these reasons should turn safe. One that is safe has no date.
pub fn forecast(holds: &[Hold]) -> Forecast {
    holds
        .iter()
        .filter(|hold| !hold.waived)
        .map(|hold| hold.forecast)
        .reduce(Forecast::and)
        .unwrap_or(Forecast::NO_DATE)
}

fn hold(cause: Cause, forecast: Forecast) -> Hold {
    Hold { cause, forecast, waived: false }
}

impl<'a> Judgement<'a> {
    pub fn new(evidence: Evidence<'a>, now: Time) -> Self {
        let standings = evidence.readers.iter().map(|reader| Standing::of(reader, &evidence, now)).collect();
        Self { evidence, now, standings }
    }

    /// A newly required field has only the second step.
    pub fn steps(&self) -> &'static [Step] {
        if self.is_requirement() { &[Step::Remove] } else { &[Step::StopWriting, Step::Remove] }
    }

    /// Every reason that holds `step` up, worst first.
    pub fn holds(&self, step: Step) -> Vec<Hold> {
        let deprecation = self.evidence.deprecation;
        let mut holds = Vec::new();
        self.readers(&mut holds);
        self.freshness(&mut holds);
        // A closed deprecation's topic is only sampled; it reopens if the thing comes back.
        if deprecation.is_open() {
            self.opening(&mut holds);
            if !self.is_requirement() && !self.cannot_be_received() {
                let (first, out_of_reach) = (holds.len(), self.out_of_reach());
                self.unknown_readers(&mut holds);
                holds[first..].iter_mut().for_each(|hold| hold.forecast = hold.forecast.or(out_of_reach));
            }
            if step == Step::Remove || deprecation.subject.is_field_with_replacement() {
                self.writes(self.trail(step), &mut holds);
            }
            if step == Step::Remove {
                self.log(self.trail(step), &mut holds);
            }
        }
        // A closed one too, since it may have been reopened after the backup.
        holds.extend(self.restored());
        holds.sort_by_key(|hold| hold.cause.code());
        holds
    }

    pub fn stage(&self, remove: &[Hold]) -> Stage {
        let evidence = &self.evidence;
        let any = |test: &dyn Fn(&Cause) -> bool| remove.iter().any(|hold| !hold.waived && test(&hold.cause));
        let expands = evidence.deprecation.subject.is_field_with_replacement() || self.is_requirement();
        let lacking = self.is_recent(evidence.written_at(Trail::Old), evidence.still_written_within())
            || any(&|cause| *cause == Cause::NeverSeen { missing: Missing::Replacement });
        let silence = evidence.deprecation.terms.quiet.max(evidence.timing.stale_after);
        match verdict(remove) {
            _ if !evidence.deprecation.is_open() => Stage::Removed,
            Level::Safe if self.is_recent(evidence.written_at(Trail::Carries), silence) => Stage::Safe,
            Level::Safe => Stage::Removed,
            _ if expands && lacking => Stage::Expand,
            _ if any(&|cause| {
                matches!(cause.code(), Code::GroupReads | Code::GroupUnknown | Code::NoConsumers | Code::GroupsHidden)
            }) =>
            {
                Stage::Migrate
            }
            _ => Stage::Drain,
        }
    }

    /// The deprecation with each group's state written down, which is how `groups-settling` knows the past.
    pub fn remembered(&self) -> Deprecation {
        let mut deprecation = self.evidence.deprecation.clone();
        deprecation.tracks.clear();
        for (reader, standing) in
            self.evidence.readers.iter().zip(&self.standings).filter(|(reader, _)| !reader.ignored)
        {
            deprecation
                .tracks
                .insert(reader.name.to_owned(), Track { state: standing.state, released_at: standing.released_at });
            if standing.answer_void {
                deprecation.answers.remove(reader.name);
            }
        }
        deprecation
    }

    /// A strict group fails on fields that it does not know, so it can drop one only when no message has it.
    pub fn trail(&self, step: Step) -> Trail {
        let strict = self.unwaived().any(|(_, standing)| standing.strict);
        if step == Step::Remove && strict { Trail::Carries } else { Trail::Old }
    }

    fn is_requirement(&self) -> bool {
        matches!(self.evidence.deprecation.subject, Subject::Require { .. })
    }

    fn is_recent(&self, at: Option<Time>, within: Span) -> bool {
        at.is_some_and(|at| self.now < at + within)
    }

    fn quiet(&self) -> Span {
        self.evidence.deprecation.terms.quiet
    }

    /// How long a write goes on counting.
    fn lately(&self) -> Span {
        self.quiet().max(self.evidence.still_written_within())
    }

    fn counted(&self) -> impl Iterator<Item = (usize, &Standing<'a>)> {
        self.standings.iter().enumerate().filter(|(index, _)| self.evidence.readers[*index].counts())
    }

    fn unwaived(&self) -> impl Iterator<Item = (usize, &Standing<'a>)> {
        self.counted().filter(|(_, standing)| !standing.waived)
    }

    /// A reason that the owner may waive. `covers` says whether a waiver was given knowing what is known now.
    fn waivable(&self, cause: Cause, forecast: Forecast, covers: impl Fn(&Waiver) -> bool) -> Hold {
        let mut waivers = self.evidence.deprecation.waivers_in_force(self.now);
        let names_it = |waiver: &Waiver| matches!(waiver.excuses, Excused::Reason { code, .. } if code == cause.code());
        Hold { waived: waivers.any(|waiver| names_it(waiver) && covers(waiver)), cause, forecast }
    }

    fn readers(&self, holds: &mut Vec<Hold>) {
        for (group, standing) in self.counted().filter(|(_, standing)| standing.state == State::Reading) {
            let forecast = Forecast::not_before(self.now + self.quiet());
            holds.push(Hold { cause: Cause::GroupReads { group }, forecast, waived: standing.waived });
        }
    }

    fn freshness(&self, holds: &mut Vec<Hold>) {
        let as_of = self.evidence.as_of();
        if as_of.is_none_or(|as_of| as_of + self.evidence.timing.stale_after < self.now) {
            holds.push(hold(Cause::Stale { as_of }, Forecast::not_before(self.now)));
        }
    }

    fn opening(&self, holds: &mut Vec<Hold>) {
        if let Some(missing) = self.evidence.missing() {
            holds.push(self.waivable(Cause::NeverSeen { missing }, Forecast::not_before(self.now), |_| true));
        }
        if let Some(date) = self.evidence.deprecation.terms.not_before.filter(|date| self.now < *date) {
            holds.push(hold(Cause::NotBefore { date }, Forecast::at(date)));
        }
    }

    /// The whole log is read and decoded, and nothing in it or written within `quiet` carries the thing.
    fn cannot_be_received(&self) -> bool {
        let evidence = &self.evidence;
        let lately = self.lately();
        let absent =
            |trail| evidence.retained(trail).next().is_none() && !self.is_recent(evidence.written_at(trail), lately);
        absent(Trail::Carries)
            && absent(Trail::Undecodable)
            && !self.is_recent(evidence.unread_until(), self.quiet())
            && evidence.unread() == 0
    }

    /// When [`Self::cannot_be_received`] will come true by itself, if the thing has stopped being written.
    fn out_of_reach(&self) -> Forecast {
        let evidence = &self.evidence;
        if self.is_recent(evidence.written_at(Trail::Carries), evidence.still_written_within()) || evidence.unread() > 0
        {
            return Forecast::NO_DATE;
        }
        let marks = || [Trail::Carries, Trail::Undecodable].into_iter().flat_map(|trail| evidence.marks_of(trail));
        let retained = marks().filter(|(_, log, mark)| mark.is_in(log));
        let retention = evidence.topic.retention.as_ref();
        let expiries = retained.map(|(_, _, mark)| Forecast::expiry(&mark, retention, evidence.noticing(), self.now));
        let silences = marks().map(|(_, _, mark)| mark.written_at + self.lately());
        let silences = silences.chain(evidence.unread_until().map(|at| at + self.quiet()));
        expiries.chain(silences.map(Forecast::at)).fold(Forecast::at(self.now), Forecast::and)
    }

    /// Readers that may exist without our knowing, or may not have migrated for good.
    fn unknown_readers(&self, holds: &mut Vec<Hold>) {
        let Evidence { cluster, timing, .. } = self.evidence;
        let if_answered_now = Forecast::not_before(self.now + self.quiet());
        for (group, standing) in self.counted() {
            if standing.state == State::Unknown {
                holds.push(Hold {
                    cause: Cause::GroupUnknown { group },
                    forecast: if_answered_now,
                    waived: standing.waived,
                });
            }
            if let Some(released_at) =
                standing.released_at.filter(|at| !standing.waived && self.now < *at + self.quiet())
            {
                holds
                    .push(hold(Cause::GroupsSettling { group, released_at }, Forecast::at(released_at + self.quiet())));
            }
        }
        if self.counted().next().is_none() {
            holds.push(self.waivable(Cause::NoConsumers, Forecast::not_before(self.now), |_| true));
        }
        holds.extend(self.hidden_groups());
        let watched_since = cluster.watched_since.unwrap_or(self.now);
        if self.now < watched_since + timing.longest_idle {
            let forecast = Forecast::at(watched_since + timing.longest_idle);
            holds.push(
                self.waivable(Cause::ShortHistory { watched_since }, forecast, |waiver| waiver.at >= watched_since),
            );
        }
    }

    /// A restore loses readers, what they said, and changes to the terms. Every live reader runs within `longest_idle`, and one that
    /// never commits shows itself only when its declaration is due again.
    fn restored(&self) -> Option<Hold> {
        let Evidence { cluster, deprecation, timing, .. } = self.evidence;
        let at = cluster.restored_at?;
        let until = Some(at + LIFETIME.max(timing.longest_idle)).filter(|until| self.now < *until)?;
        let forecast = match () {
            () if cluster.predates_restore(deprecation.opened_at) => Forecast::at(until),
            () if !deprecation.is_open() || !self.missing_reader_matters() => return None,
            () => Forecast::at(until).or(self.out_of_reach()),
        };
        // The restore has ended every earlier waiver.
        Some(self.waivable(Cause::Restored { at, until }, forecast, |_| true))
    }

    fn missing_reader_matters(&self) -> bool {
        if self.is_requirement() {
            !self.evidence.deprecation.terms.replay && self.evidence.retained(Trail::Old).next().is_some()
        } else {
            !self.cannot_be_received()
        }
    }

    fn hidden_groups(&self) -> Option<Hold> {
        let spots = &self.evidence.cluster.blind_spots;
        let covers = |waiver: &Waiver| match &waiver.excuses {
            Excused::Reason { blind_spots, .. } => {
                spots.iter().all(|spot| blind_spots.iter().any(|known| known.is_same_gap(spot)))
            }
            Excused::Group { .. } => false,
        };
        let cause = (!spots.is_empty()).then(|| Cause::GroupsHidden { spots: spots.iter().cloned().collect() })?;
        Some(self.waivable(cause, Forecast::not_before(self.now), covers))
    }

    /// Whether old messages have stopped being written.
    fn writes(&self, trail: Trail, holds: &mut Vec<Hold>) {
        let evidence = &self.evidence;
        let within = evidence.still_written_within();
        let written_at = evidence.written_at(trail);
        if let Some(at) = written_at.filter(|at| self.now < *at + within) {
            holds.push(hold(Cause::StillWritten { at }, Forecast::not_before(at + within.max(self.quiet()))));
        }
        let settling = [(written_at.filter(|at| self.now >= *at + within), false), (evidence.unread_until(), true)];
        let settling = settling.into_iter().filter_map(|(at, unread)| Some((at?, unread))).max();
        if let Some((at, unread)) = settling.filter(|(at, _)| self.now < *at + self.quiet()) {
            holds.push(hold(Cause::WritesSettling { at, unread }, Forecast::at(at + self.quiet())));
        }
        let unread = evidence.unread();
        if unread > 0 {
            holds.push(hold(
                Cause::NotRead { unread, retained: evidence.topic.retained() },
                Forecast::not_before(self.now),
            ));
        }
        let undecodable: Vec<_> =
            evidence.marks_of(Trail::Undecodable).filter(|found| self.could_be_old(found)).collect();
        if let Some((partition, _, mark)) = undecodable.iter().copied().max_by_key(|(_, _, mark)| mark.found_at) {
            let cause = Cause::Undecodable { partition, mark };
            holds.push(self.waivable(cause, Forecast::not_before(self.now), |waiver| mark.found_at < waiver.at));
        }
    }

    /// An undecodable message matters wherever an old one in its place would.
    fn could_be_old(&self, (partition, log, mark): &(i32, &Log, Mark)) -> bool {
        let evidence = &self.evidence;
        let mut readers = self.unwaived().map(|(group, _)| &evidence.readers[group]);
        let reachable =
            evidence.deprecation.terms.replay || readers.any(|reader| reader.position(*partition, log) <= mark.offset);
        (mark.is_in(log) && reachable) || self.now < mark.written_at + self.lately()
    }

    /// Whether old messages can still be read.
    fn log(&self, trail: Trail, holds: &mut Vec<Hold>) {
        let evidence = &self.evidence;
        let terms = &evidence.deprecation.terms;
        let retention = evidence.topic.retention.as_ref();
        let newest = evidence.retained(trail).max_by_key(|(_, _, mark)| mark.expires_from);
        if !terms.replay {
            for (group, _) in self.unwaived() {
                if let Some((partition, mark)) = evidence.ahead_of(&evidence.readers[group], trail) {
                    let latest = Forecast::expiry(&mark, retention, evidence.noticing(), self.now).latest;
                    holds.push(hold(
                        Cause::GroupBehind { group, partition, mark },
                        Forecast { earliest: Some(self.now), latest },
                    ));
                }
            }
            // "Every group has passed it" cannot be known while some are hidden, whatever the kind.
            holds.extend(self.hidden_groups().filter(|_| self.is_requirement() && newest.is_some()));
        } else if let Some((partition, _, mark)) = newest {
            holds.push(if retention.is_some_and(|retention| retention.keeps_forever()) {
                hold(Cause::KeptForever { partition, mark }, Forecast::NO_DATE)
            } else {
                let expiry = Forecast::expiry(&mark, retention, evidence.noticing(), self.now);
                hold(Cause::InLog { partition, mark }, expiry.after(terms.rollout))
            });
        } else {
            let left_at = evidence.marks_of(trail).map(|(_, _, mark)| mark.left_at.unwrap_or(self.now)).max();
            if let Some(left_at) = left_at.filter(|at| self.now < *at + terms.rollout) {
                holds.push(hold(Cause::Rollout { left_at }, Forecast::at(left_at + terms.rollout)));
            }
        }
    }
}
