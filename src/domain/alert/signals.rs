//! The conditions that each team should know of, read off the verdicts.

use std::collections::{BTreeMap, BTreeSet};

use super::ledger::{News, Signal, Signals};
use super::{Alert, Audience, Occasion, wording};
use crate::domain::assessment::{Assessment, GroupVerdict, StepVerdict};
use crate::domain::cluster::Timing;
use crate::domain::reason::{Code, Level};
use crate::domain::standing::State;
use crate::domain::time::{Span, Time};

/// Days before the promised date, the nearest first.
const REMINDERS: [i64; 3] = [1, 7, 14];
/// How long lastreader may be behind before that is news.
const PATIENCE: Span = Span::minutes(60);
/// A reopening is not news to a team that takes the deprecation over later than this.
const REOPENING_IS_NEWS: Span = Span::days(7);

/// Finds the teams that can be reached.
pub trait Directory {
    fn team_for(&self, audience: Audience) -> Option<&str>;

    /// The team that owns the group, whether or not it can be reached.
    fn team_owning(&self, group: &str) -> Option<&str>;
}

/// The team that hears of a deprecation's verdicts.
pub fn owner<'a>(directory: &'a impl Directory, assessment: &Assessment) -> Option<&'a str> {
    directory.team_for(audience(assessment, None))
}

fn audience<'a>(assessment: &'a Assessment, group: Option<&'a str>) -> Audience<'a> {
    let heading = &assessment.deprecation;
    Audience { group, owner: heading.terms.owner.as_deref(), topic: &heading.topic }
}

/// The teams that hear of a group, each with why, if the group is not its own.
pub fn hearers<'a>(
    directory: &'a impl Directory,
    assessment: &Assessment,
    group: &GroupVerdict,
) -> BTreeMap<&'a str, Option<String>> {
    // A pattern that no team owns stands for the groups that match it.
    let by_matches = !group.matches.is_empty() && directory.team_owning(&group.name).is_none();
    let names = if by_matches { group.matches.as_slice() } else { std::slice::from_ref(&group.name) };
    let hearer = |name: &String| {
        let (team, own) = (directory.team_for(audience(assessment, Some(name)))?, directory.team_owning(name));
        Some((team, (own != Some(team)).then(|| wording::passed_on(name, own))))
    };
    names.iter().filter_map(hearer).collect()
}

/// By team.
pub fn signals<'a>(
    assessments: &[Assessment],
    directory: &'a impl Directory,
    timing: &Timing,
    now: Time,
) -> BTreeMap<&'a str, Signals> {
    let mut all: BTreeMap<_, Signals> = BTreeMap::new();
    for assessment in assessments {
        let heading = &assessment.deprecation;
        // A deprecation that is withdrawn and opened again keeps its id, but is news again.
        let key = format!("{}/{:x}", heading.id, heading.opened_at.timestamp_millis());
        if let Some(team) = owner(directory, assessment) {
            let own = all.entry(team).or_default();
            for step in assessment.steps() {
                own.insert(format!("{key}/{}", step.step), safety(assessment, step));
            }
            if let Some(at) = heading.reopened_at.filter(|at| now < *at + REOPENING_IS_NEWS && is_open(assessment)) {
                let signal = Signal::Holds(wording::reopened(assessment, at, now).into());
                own.insert(format!("{key}/reopened/{:x}", at.timestamp_millis()), signal);
            }
            if let Some(signal) = staleness(assessment, timing, now) {
                let known = own.entry(format!("stale/{}/{}", heading.cluster, heading.topic));
                let known = known.or_insert(Signal::Unclear);
                if *known == Signal::Unclear {
                    *known = signal;
                }
            }
        }
        for group in &assessment.groups {
            for (team, why) in hearers(directory, assessment, group) {
                let news = |kind| Signal::Holds(wording::for_group(kind, assessment, group, why.clone(), now).into());
                let conditions = conditions(assessment, group, now).into_iter();
                all.entry(team).or_default().extend(
                    conditions.map(|(name, kind)| {
                        (format!("{key}/{name}/{}", group.name), kind.map_or(Signal::Unclear, news))
                    }),
                );
            }
        }
    }
    all
}

fn is_open(assessment: &Assessment) -> bool {
    assessment.deprecation.closed_at.is_none()
}

pub fn is_stale(assessment: &Assessment) -> bool {
    assessment.remove.reasons.iter().any(|reason| reason.code == Code::Stale)
}

fn safety(assessment: &Assessment, step: &StepVerdict) -> Signal {
    let ended = |after| Signal::Ended(News { after, ..wording::no_longer_safe(assessment, step).into() });
    match step.verdict {
        Level::Safe if is_open(assessment) => Signal::Holds(wording::safe(assessment, step).into()),
        Level::Safe => Signal::Unclear,
        Level::Blocked => ended(Span::ZERO),
        // After a restart every verdict is stale and then unread for a while, though nothing has changed.
        _ if is_stale(assessment) => Signal::Unclear,
        _ if step.reasons.iter().all(|reason| reason.code == Code::NotRead) => ended(PATIENCE),
        _ => ended(Span::ZERO),
    }
}

fn staleness(assessment: &Assessment, timing: &Timing, now: Time) -> Option<Signal> {
    let reason = assessment.remove.reasons.iter().find(|reason| reason.code == Code::Stale && is_open(assessment))?;
    let since = assessment.as_of.unwrap_or(assessment.deprecation.opened_at) + timing.stale_after;
    Some(if now < since + PATIENCE {
        Signal::Unclear
    } else {
        // A service that has just started after a long stop gets the time to catch up.
        Signal::Holds(News { after: timing.stale_after, ..wording::stale(assessment, reason).into() })
    })
}

/// Each condition of a group that is not over: its name, and what to tell, or nothing where it is unclear.
fn conditions(assessment: &Assessment, group: &GroupVerdict, now: Time) -> Vec<(String, Option<Occasion>)> {
    let live = group.counts() && is_open(assessment);
    let concerned = group.holds_up
        || group.at_risk
        || group.broken
        || matches!(group.state, State::Reading | State::Fallback | State::Waived);
    let mut conditions = vec![("concerns".to_owned(), (live && concerned).then_some(Occasion::Concerns))];
    for (name, holds, kind) in [("broken", group.broken, Occasion::Broken), ("risk", group.at_risk, Occasion::AtRisk)] {
        if is_stale(assessment) {
            conditions.push((name.to_owned(), None));
        } else if holds {
            conditions.push((name.to_owned(), Some(kind)));
        }
    }
    // Only a promised date counts. A forecast moves on with every day that a group holds it up.
    if let Some(date) = assessment.deprecation.terms.not_before.filter(|date| now < *date) {
        let reached = REMINDERS.into_iter().filter(|days| date <= now + Span::days(*days));
        conditions.extend(reached.enumerate().map(|(index, days)| {
            (format!("{days}d"), (index == 0 && live && group.holds_up).then_some(Occasion::Reminder))
        }));
    }
    conditions
}

/// The digest: by team, the deprecations that it owns and its groups that have something to do.
pub fn open_items<'a>(
    assessments: &[Assessment],
    directory: &'a impl Directory,
    now: Time,
) -> BTreeMap<&'a str, Vec<Alert>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for assessment in assessments {
        if let Some(team) = owner(directory, assessment).filter(|_| is_open(assessment)) {
            all.entry(team).or_default().push(wording::open(assessment));
        }
        for (group, kind) in assessment.groups.iter().filter_map(|group| Some((group, task(group)?))) {
            for (team, why) in hearers(directory, assessment, group) {
                all.entry(team).or_default().push(wording::for_group(kind, assessment, group, why, now));
            }
        }
    }
    all
}

fn task(group: &GroupVerdict) -> Option<Occasion> {
    let tasks =
        [(group.broken, Occasion::Broken), (group.at_risk, Occasion::AtRisk), (group.holds_up, Occasion::Reminder)];
    tasks.into_iter().find_map(|(holds, kind)| holds.then_some(kind))
}

/// The groups that have something to do and that no team owns.
pub fn unowned_groups<'a>(assessments: &'a [Assessment], directory: &impl Directory) -> BTreeSet<(&'a str, &'a str)> {
    let is_owned = |name: &String| directory.team_owning(name).is_some();
    let unowned = |assessment: &'a Assessment| {
        let groups = assessment.groups.iter().filter(|group| task(group).is_some() && !is_owned(&group.name));
        let groups = groups.filter(|group| group.matches.is_empty() || !group.matches.iter().all(is_owned));
        groups.map(|group| (assessment.deprecation.cluster.as_str(), group.name.as_str())).collect::<Vec<_>>()
    };
    assessments.iter().flat_map(unowned).collect()
}
