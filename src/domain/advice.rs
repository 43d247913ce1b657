//! What is said about one group, and to its team. Names are in backticks.

use super::deprecation::cluster_flag;
use super::evidence::Trail;
use super::group::Reader;
use super::stance::{Field, Stance};
use super::standing::{Basis, Standing, State};
use super::subject::Subject;
use super::time;
use super::usage::{DEFAULT_DECLARER, UsageSource};
use super::verdict::Judgement;
use super::words::shell;

/// What a state rests on, to follow the group's name.
pub fn basis(judgement: &Judgement, standing: &Standing) -> String {
    let deprecation = judgement.evidence.deprecation;
    let subject = &deprecation.subject;
    let ago = |at| time::relative(at, judgement.now);
    let successor = subject.successor().unwrap_or_else(|| "a replacement".to_owned());
    let (kind, _) = usage_flag(subject);
    let before_restore = |said: &str, at| {
        let restored = ago(judgement.evidence.cluster.restored_at.unwrap_or(judgement.now));
        format!(
            "{said} {}, but the database was restored {restored}, and what it said after the backup is lost",
            ago(at)
        )
    };
    match &standing.basis {
        Basis::Statement(stance, statement) => {
            let what = match (stance, subject) {
                (Stance::Requires, _) => format!("has a decoder that requires {subject}"),
                (Stance::Reads, Subject::Version { .. }) => format!("does not handle {successor}"),
                (Stance::Reads, Subject::Event { .. }) => format!("handles {subject}"),
                (Stance::Reads, _) => format!("reads {subject}"),
                (Stance::PassesOn, _) => "passes whole messages on".to_owned(),
                (Stance::Silent, _) => format!("has not said which {kind} it needs"),
                (Stance::Fallback, _) => format!("uses {subject} only as a fallback"),
                (Stance::Clear, _) => format!("does not need {subject}"),
            };
            let release =
                statement.release.as_ref().map(|release| format!(", release `{release}`")).unwrap_or_default();
            let report = if statement.source == UsageSource::Declared { "" } else { " report" };
            format!("{what} ({}{report} {}{release})", statement.source, ago(statement.at))
        }
        Basis::Touched(at) => format!("read {subject} {} (traced)", ago(*at)),
        Basis::Answered(answer) => match answer.migrating_by {
            Some(date) => format!("is migrating by {} (answered {})", time::date(date, judgement.now), ago(answer.at)),
            None => format!("is not affected (answered {})", ago(answer.at)),
        },
        Basis::StatedBeforeRestore(statement) => before_restore(
            if statement.source == UsageSource::Declared { "declared" } else { "reported" },
            statement.at,
        ),
        Basis::AnsweredBeforeRestore(answer) => before_restore("answered", answer.at),
        Basis::NoUsage => format!("has not said which {kind} it needs"),
        Basis::EventLeftOut(event) => format!("has said what it needs of some event types, but not of `{event}`"),
        Basis::OnlyFieldList => {
            format!("gave only a list of fields, and an Avro reader fails without {subject} if its schema has it")
        }
        Basis::TracedBriefly(until) => {
            format!("has not read {subject} while traced, which counts only from {}", time::date(*until, judgement.now))
        }
        Basis::Unreported { partition } => {
            format!("commits on partition {partition} from an instance that sends no reports")
        }
        Basis::Active { on_replacement: true } => format!("commits on both `{}` and {successor}", deprecation.topic),
        Basis::Active { on_replacement: false } => format!("is still active on `{}`", deprecation.topic),
        Basis::Left { on_replacement: true } => format!("has moved to {successor}"),
        Basis::Left { on_replacement: false } => {
            format!("has gone quiet on `{}`, but may come back", deprecation.topic)
        }
        Basis::Unaffected => "need not be asked, as nothing is taken away".to_owned(),
    }
}

/// The next step for whoever waits on a group that is `reading` or `unknown`.
pub fn for_owner(judgement: &Judgement, reader: &Reader, standing: &Standing) -> String {
    format!("Ask its team to {}.", task(judgement, reader, standing))
}

/// What the group's own team should do. `remove` says when the old thing may go, as in "now" or "on 3 Mar 2027".
pub fn for_team(judgement: &Judgement, reader: &Reader, standing: &Standing, remove: &str) -> String {
    let subject = &judgement.evidence.deprecation.subject;
    let risk = format!("It does not handle a message {}, and one is still ahead of it: ", subject.old_shape());
    match standing.state {
        _ if reader.ignored => "It is in `ignore_groups`, and never counts.".to_owned(),
        _ if !reader.counts() => "It is retired, and counts again if it returns.".to_owned(),
        _ if standing.broken => {
            format!("Messages no longer have {subject}. Now {}.", task(judgement, reader, standing))
        }
        _ if standing.at_risk && matches!(subject, Subject::WholeTopic { .. }) => {
            "It left unread messages behind: finish the old topic, or retire the group from it.".to_owned()
        }
        _ if standing.at_risk => format!("{risk}keep a fallback until it has passed that message."),
        State::Reading | State::Unknown => format!("Please {}.", task(judgement, reader, standing)),
        State::Fallback if matches!(subject, Subject::WholeTopic { .. }) => {
            format!("It may stop reading the old topic {remove}.")
        }
        State::Fallback => format!("Its fallback may be deleted {remove}."),
        _ if standing.strict => format!("Its decoder is strict, so it may stop accepting {subject} {remove}."),
        _ => "Nothing to do.".to_owned(),
    }
}

fn task(judgement: &Judgement, reader: &Reader, standing: &Standing) -> String {
    let deprecation = judgement.evidence.deprecation;
    let subject = &deprecation.subject;
    let (group, topic, cluster) = (shell(reader.name), shell(&deprecation.topic), cluster_flag(&deprecation.cluster));
    let declare = |flags: &str| format!("`lastreader declare {group} {topic} {flags}{cluster}`");
    let not_affected = format!("`lastreader answer {} --group {group} --not-affected`", deprecation.arguments());
    let retire = format!("`lastreader retire {group} --topic {topic} --because TEXT{cluster}`");
    let needs_schema = Field::of(subject, judgement.evidence.census).is_some_and(|field| field.has_no_default());
    let flag = if needs_schema { "--schema READER.avsc" } else { usage_flag(subject).1 };
    match (&standing.basis, subject.successor()) {
        (Basis::Active { .. }, Some(successor)) => format!("move to {successor}"),
        (Basis::Active { .. }, None) => format!("stop reading the topic, then run {retire}"),
        (Basis::Left { .. }, _) => format!("run {retire} if it is gone for good"),
        (Basis::Statement(Stance::Requires, _), _) => format!("make {subject} optional in its decoder, or drop it"),
        (Basis::Statement(Stance::PassesOn, _), _) => format!("check what lies downstream, then run {not_affected}"),
        (Basis::AnsweredBeforeRestore(_), _) => format!("run {not_affected} again, if that is still so"),
        (Basis::StatedBeforeRestore(statement), _) => match (statement.source, statement.by.as_str()) {
            (UsageSource::Declared, DEFAULT_DECLARER) => format!("run {} again, or {not_affected}", declare(flag)),
            (UsageSource::Declared, by) => {
                format!("run {} again, or {not_affected}", declare(&format!("{flag} --as {}", shell(by))))
            }
            _ => format!("have every instance report again, or run {} or {not_affected}", declare(flag)),
        },
        (Basis::OnlyFieldList, _) => format!("run {}", declare(flag)),
        (Basis::Unreported { .. }, _) => "add the reporter to every instance, or finish rolling it out".to_owned(),
        (Basis::TracedBriefly(_), _) => format!("wait, or run {not_affected}"),
        (Basis::EventLeftOut(_), _) => format!("list the event types that it handles, or run {not_affected}"),
        (basis, successor) if standing.state == State::Reading => {
            // Dropping the old code while old messages remain would put the group at risk.
            let keeps_fallback = successor.is_some() && judgement.evidence.retained(Trail::Old).next().is_some();
            let change = match successor {
                Some(successor) if keeps_fallback => format!("switch to {successor} with {subject} as a fallback"),
                Some(successor) => format!("switch to {successor}"),
                None => format!("stop using {subject}"),
            };
            let flags = match subject {
                Subject::Field { path, .. } if keeps_fallback => format!("{flag} --fallbacks {}", shell(path)),
                _ => flag.to_owned(),
            };
            match basis {
                Basis::Statement(_, statement) if statement.source != UsageSource::Declared => {
                    format!("{change} and deploy")
                }
                Basis::Touched(_) => format!("{change} and deploy, then run {not_affected}"),
                _ => format!("{change}, then run {}", declare(&flags)),
            }
        }
        _ => format!("run {}, or {not_affected}", declare(flag)),
    }
}

/// What usage must list to speak on `subject`, and the flag of `declare` that lists it.
fn usage_flag(subject: &Subject) -> (&'static str, &'static str) {
    match subject {
        Subject::Version { .. } => ("versions", "--versions VERSIONS"),
        Subject::Event { .. } => ("event types", "--events TYPES"),
        _ => ("fields", "--reads FIELDS"),
    }
}
