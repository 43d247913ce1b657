//! What each alert says. Names are in backticks.

use super::{About, Alert, Occasion};
use crate::domain::assessment::{Assessment, GroupVerdict, Heading, Reason, StepVerdict};
use crate::domain::reason::{Level, Step};
use crate::domain::time::{self, Time};
use crate::domain::verdict::Stage;
use crate::domain::words;

const REASONS_SHOWN: usize = 4;

fn about(heading: &Heading) -> About {
    About { deprecation: Some(heading.id.clone()), ..About::topic(&heading.cluster, &heading.topic) }
}

/// What taking `step` means, as in "it is safe to …".
pub fn deed(heading: &Heading, step: Step) -> String {
    let verb = match step {
        Step::StopWriting if heading.kind.whole_topic => "stop writing to",
        Step::StopWriting => "stop writing",
        Step::Remove => match &heading.kind.require {
            Some(path) => return format!("require `{path}` on `{}`", heading.topic),
            None => "remove",
        },
    };
    format!("{verb} {}", heading.title)
}

fn facts(step: &StepVerdict) -> impl Iterator<Item = String> {
    let more = step.reasons.len().checked_sub(REASONS_SHOWN).filter(|more| *more > 0);
    let shown = step.reasons.iter().take(REASONS_SHOWN).map(|reason| reason.fact.clone());
    shown.chain(more.map(|more| format!("And {}.", words::count(more, "more reason"))))
}

/// The action for the worst reason.
fn next_action(step: &StepVerdict) -> String {
    step.reasons.first().map_or_else(String::new, |reason| match &reason.group {
        Some(group) => format!("For `{group}`: {}", reason.action),
        None => reason.action.clone(),
    })
}

fn go_ahead(heading: &Heading, step: Step) -> String {
    format!("Go ahead. Just before you ship, confirm with `lastreader check {} --step {step}`.", heading.arguments)
}

pub fn safe(assessment: &Assessment, step: &StepVerdict) -> Alert {
    let heading = &assessment.deprecation;
    let other_step = assessment.steps().filter(|other| other.step != step.step && other.verdict != Level::Safe);
    let summaries = [step].into_iter().chain(other_step).map(|step| step.summary.clone());
    Alert {
        kind: Occasion::Safe,
        headline: format!("It is safe to {}", deed(heading, step.step)),
        details: summaries.chain(assessment.notes.iter().cloned()).collect(),
        action: go_ahead(heading, step.step),
        about: About { step: Some(step.step), ..about(heading) },
    }
}

pub fn no_longer_safe(assessment: &Assessment, step: &StepVerdict) -> Alert {
    let heading = &assessment.deprecation;
    Alert {
        kind: Occasion::NoLongerSafe,
        headline: format!("It is no longer safe to {}", deed(heading, step.step)),
        details: facts(step).collect(),
        action: format!("Hold the change back. {}", next_action(step)),
        about: About { step: Some(step.step), ..about(heading) },
    }
}

pub fn reopened(assessment: &Assessment, at: Time, now: Time) -> Alert {
    let heading = &assessment.deprecation;
    let opening = format!("It had been closed, and reopened on {}.", time::date(at, now));
    Alert {
        kind: Occasion::Reopened,
        headline: format!("The plan to {} has reopened", deed(heading, Step::Remove)),
        details: [opening].into_iter().chain(facts(&assessment.remove)).collect(),
        action: format!("Run `lastreader history {}` to see what reopened it.", heading.arguments),
        about: about(heading),
    }
}

pub fn stale(assessment: &Assessment, reason: &Reason) -> Alert {
    let heading = &assessment.deprecation;
    Alert {
        kind: Occasion::Stale,
        headline: format!("The evidence on `{}` has been stale for over an hour", heading.topic),
        details: vec![
            reason.fact.clone(),
            "Until it is read again, no step on this topic is safe, whatever an earlier alert said.".to_owned(),
        ],
        action: reason.action.clone(),
        about: About::topic(&heading.cluster, &heading.topic),
    }
}

/// A deprecation in its owner's digest.
pub fn open(assessment: &Assessment) -> Alert {
    let (heading, remove) = (&assessment.deprecation, &assessment.remove);
    Alert {
        kind: if remove.verdict == Level::Safe { Occasion::Safe } else { Occasion::Open },
        headline: format!("Your plan to {} is {}", deed(heading, Step::Remove), remove.verdict),
        details: assessment.steps().map(|step| step.summary.clone()).chain(facts(remove)).collect(),
        action: match assessment.stage {
            Stage::Removed => format!("Once it is done, run `lastreader close {}`.", heading.arguments),
            Stage::Safe => go_ahead(heading, Step::Remove),
            _ => next_action(remove),
        },
        about: About { step: Some(Step::Remove), ..about(heading) },
    }
}

/// `passed_on` says why a team hears of a group that is not its own.
pub fn for_group(
    kind: Occasion,
    assessment: &Assessment,
    group: &GroupVerdict,
    passed_on: Option<String>,
    now: Time,
) -> Alert {
    let (heading, name) = (&assessment.deprecation, &group.name);
    let plan = format!("the plan to {}", deed(heading, Step::Remove));
    let promised = heading.terms.not_before;
    let headline = match (kind, promised.filter(|date| now < *date)) {
        (Occasion::Broken, _) => format!("`{name}` needs {}, which messages no longer have", heading.title),
        (Occasion::AtRisk, _) => format!("`{name}` is at risk from {plan}"),
        (Occasion::Reminder, Some(date)) => format!("`{name}` holds up {plan}, due {}", time::relative(date, now)),
        (Occasion::Reminder, None) => format!("`{name}` holds up {plan}"),
        _ => format!("`{name}` is affected by {plan}"),
    };
    let details = [
        Some(format!("`{name}` {}.", group.evidence)),
        heading.replacement.as_ref().map(|replacement| format!("The replacement is `{replacement}`.")),
        promised.map(|date| format!("The promised date is {} ({}).", time::date(date, now), time::relative(date, now))),
        heading.terms.owner.as_ref().map(|owner| format!("The plan's owner is `{owner}`.")),
        heading.terms.note.as_ref().map(|note| format!("Note: {note}")),
        passed_on,
    ];
    Alert {
        kind,
        headline,
        details: details.into_iter().flatten().collect(),
        action: group.advice.clone(),
        about: About { group: Some(name.clone()), guide: heading.terms.guide.clone(), ..about(heading) },
    }
}

pub fn passed_on(group: &str, team: Option<&str>) -> String {
    match team {
        Some(team) => format!("This comes to you because `{team}`, which owns `{group}`, has no contact."),
        None => format!("This comes to you because no team owns `{group}`."),
    }
}

pub fn test(team: &str, asked_by: &str) -> Alert {
    Alert {
        kind: Occasion::Test,
        headline: format!("A test of the alerts for `{team}`"),
        details: vec![format!("`{asked_by}` asked for this test. The team's alerts will arrive the same way.")],
        action: "Nothing, if the link below opens lastreader. If it does not, set `public_url`.".to_owned(),
        about: About::default(),
    }
}
