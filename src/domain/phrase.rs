//! The sentence for each reason. It names who or what, then the next thing to do. Names are in backticks.

use super::advice;
use super::cluster::BlindSpot;
use super::deprecation::cluster_flag;
use super::evidence::Trail;
use super::marks::Mark;
use super::reason::{Cause, Hold, Missing, Step};
use super::subject::Subject;
use super::time::{self, Time};
use super::verdict::Judgement;
use super::words::{self, shell};

pub struct Phrase {
    pub fact: String,
    pub action: String,
}

fn phrase(fact: impl Into<String>, action: impl Into<String>) -> Phrase {
    Phrase { fact: fact.into(), action: action.into() }
}

pub fn reason(judgement: &Judgement, hold: &Hold, step: Step) -> Phrase {
    let Judgement { evidence, now, standings } = judgement;
    let deprecation = evidence.deprecation;
    let (quiet, timing) = (deprecation.terms.quiet, evidence.timing);
    let (ago, on) = (|at: Time| time::relative(at, *now), |at: Time| time::date(at, *now));
    let shape = shape(judgement, step);
    let place = |partition: &i32, mark: &Mark| format!("partition {partition}, offset {}", mark.offset);
    let waive = || {
        format!(
            "`lastreader waive {} --reason {} --because TEXT --until DATE`",
            deprecation.arguments(),
            hold.cause.code()
        )
    };
    match &hold.cause {
        Cause::GroupReads { group } | Cause::GroupUnknown { group } => {
            let (reader, standing) = (&evidence.readers[*group], &standings[*group]);
            phrase(
                format!("`{}` {}.", reader.name, advice::basis(judgement, standing)),
                advice::for_owner(judgement, reader, standing),
            )
        }
        Cause::StillWritten { at } => {
            phrase(format!("A message {shape} was written {}.", ago(*at)), stop_writing(judgement, step))
        }
        Cause::KeptForever { partition, mark } => phrase(
            format!("A message {shape} sits at {}, in a log that never expires.", place(partition, mark)),
            if evidence.topic.may_compact() {
                "Write each old key again in the new shape or as a tombstone, add `delete` to `cleanup.policy`, or deprecate with `--no-replay` if nobody rereads the topic."
            } else {
                "Give the topic a `retention.ms` under `cleanup.policy=delete`, delete the old records, or deprecate with `--no-replay` if nobody rereads it."
            },
        ),
        Cause::NoConsumers => phrase(
            format!("No group is known to read `{}`, and readers that never commit cannot be seen.", deprecation.topic),
            format!("Have any such reader declare its usage, or if there is none, run {}.", waive()),
        ),
        Cause::GroupsHidden { spots } => hidden(spots, &deprecation.cluster),
        Cause::NeverSeen { missing } => never_seen(judgement, *missing, &waive()),
        Cause::NotRead { unread, retained } => phrase(
            format!(
                "The log has {} still to be read, out of {} ({}% done).",
                words::count(unread, "offset"),
                words::number(retained),
                (retained - unread).max(0) * 100 / retained.max(&1)
            ),
            evidence.census.problem.as_ref().map_or("Wait for the reading to finish.".to_owned(), |problem| {
                format!("Reading is stuck: {problem}.")
            }),
        ),
        Cause::Undecodable { partition, mark } => {
            let commonest = evidence.census.faults.iter().max_by_key(|(_, count)| **count);
            let cause = commonest.map(|(cause, _)| format!(" (on this topic, usually: {cause})")).unwrap_or_default();
            phrase(
                format!("The message at {} could not be decoded{cause}, so it may be old.", place(partition, mark)),
                format!("Give lastreader its schema, wait for it to expire, or look at it and run {}.", waive()),
            )
        }
        Cause::Stale { as_of } => {
            let stall = evidence.topic.stalled.as_ref().map(|stall| &stall.problem);
            let problem = evidence.cluster.problem.as_ref().or(stall).or(evidence.census.problem.as_ref());
            let last = as_of.map_or("has never had a complete pass".to_owned(), |at| {
                format!("had its last complete pass {}", ago(at))
            });
            let cause = problem.map(|problem| format!(": {problem}")).unwrap_or_default();
            phrase(
                format!("`{}` {last}{cause}.", deprecation.topic),
                "Run `lastreader doctor` to see what cannot be reached.",
            )
        }
        Cause::ShortHistory { watched_since } => phrase(
            format!(
                "The cluster has been watched for {}, and a job that runs as seldom as every {} may not have shown itself.",
                time::Span::between(*watched_since, *now).roughly(),
                timing.longest_idle.roughly()
            ),
            format!(
                "Wait until {}, or if there is no such job, run {}.",
                on(*watched_since + timing.longest_idle),
                waive()
            ),
        ),
        Cause::Restored { at, until } => phrase(
            format!(
                "The database was restored {}, so what happened after the backup may be missing: a new or returning reader, a declaration, a \"migrating by\", or a change to this deprecation.",
                ago(*at)
            ),
            format!("Wait until {}, or check each of those and run {}.", on(*until), waive()),
        ),
        Cause::GroupsSettling { group, released_at } => phrase(
            format!(
                "`{}` became ready {}, and could still roll back.",
                evidence.readers[*group].name,
                ago(*released_at)
            ),
            format!("Wait until {}.", on(*released_at + quiet)),
        ),
        Cause::WritesSettling { at, unread } => phrase(
            if *unread {
                format!("Messages that were deleted unread may have been old, and the last may date from {}.", ago(*at))
            } else {
                format!("A message {shape} was written {}, and its producer may run again.", ago(*at))
            },
            format!("Wait until {}.", on(*at + quiet)),
        ),
        Cause::InLog { partition, mark } => phrase(
            format!("A message {shape} is still retained at {}.", place(partition, mark)),
            match (evidence.topic.retention, hold.forecast.earliest) {
                (None, _) => {
                    "Its date cannot be worked out: grant DescribeConfigs on the topic, or state its `retention`."
                        .to_owned()
                }
                (_, None) => {
                    "It leaves when newer messages push it past `retention.bytes`, which has no date.".to_owned()
                }
                (_, Some(_)) => format!(
                    "Wait for Kafka to delete it: expected {}.",
                    range(hold.forecast.earliest, hold.forecast.latest, *now)
                ),
            },
        ),
        Cause::Rollout { left_at } => phrase(
            format!(
                "The last message {shape} left the log {}, and the rollout margin is {}.",
                ago(*left_at),
                deprecation.terms.rollout
            ),
            format!("Wait until {}.", on(*left_at + deprecation.terms.rollout)),
        ),
        Cause::GroupBehind { group, partition, mark } => phrase(
            format!(
                "`{}` has yet to pass a message {shape} at {}.",
                evidence.readers[*group].name,
                place(partition, mark)
            ),
            "Wait for it to catch up, or retire it if it will not run again.",
        ),
        Cause::NotBefore { date } => {
            phrase(format!("Consumers were promised no change before {}.", on(*date)), "Wait for that date.")
        }
    }
}

/// Whether `step` waits for messages that merely have the field, because of a strict group.
fn waits_on_carried(judgement: &Judgement, step: Step) -> bool {
    judgement.trail(step) == Trail::Carries && judgement.evidence.deprecation.subject.is_field_with_replacement()
}

fn shape(judgement: &Judgement, step: Step) -> String {
    let subject = &judgement.evidence.deprecation.subject;
    if waits_on_carried(judgement, step) {
        format!("with {subject}, which a strict group will refuse once it drops the field,")
    } else {
        subject.old_shape()
    }
}

fn stop_writing(judgement: &Judgement, step: Step) -> String {
    match &judgement.evidence.deprecation.subject {
        Subject::Field { replacement: Some(path), .. } | Subject::Require { path }
            if !waits_on_carried(judgement, step) =>
        {
            format!("Have every producer write `{path}`.")
        }
        Subject::WholeTopic { .. } => "Have its producers stop, once `stop-writing` is safe.".to_owned(),
        subject => format!("Have the producers stop writing {subject}, once `stop-writing` is safe."),
    }
}

fn hidden(spots: &[BlindSpot], cluster: &str) -> Phrase {
    let describe = |spot: &BlindSpot| match spot {
        BlindSpot::MayNotList => "this account may not list every group".to_owned(),
        BlindSpot::ListFailed { problem } => format!("listing groups failed ({problem})"),
        BlindSpot::GroupUnreadable { group, problem } => format!("`{group}` cannot be inspected ({problem})"),
        BlindSpot::TopicsUnknown { group } => {
            format!("`{group}` is a share or streams group whose topics Kafka's client cannot ask for")
        }
    };
    let action = match spots.first() {
        Some(BlindSpot::TopicsUnknown { group }) => {
            format!(
                "Have its team run `lastreader declare {} TOPIC --reads FIELDS{}` for each topic that it reads, or delete the group if it is gone for good.",
                shell(group),
                cluster_flag(cluster)
            )
        }
        Some(BlindSpot::MayNotList) => "Run `lastreader doctor` for the ACL to add.".to_owned(),
        _ => "Run `lastreader doctor` for the cause, and any ACL to add.".to_owned(),
    };
    phrase(format!("A reader may be missing: {}.", words::list(spots.iter().map(describe))), action)
}

fn never_seen(judgement: &Judgement, missing: Missing, waive: &str) -> Phrase {
    let (deprecation, census) = (judgement.evidence.deprecation, judgement.evidence.census);
    let events = census.events();
    let near_path = |path: &super::path::Path| {
        words::did_you_mean(&path.to_string(), census.paths_in(None).filter(|known| *known != path))
    };
    let (thing, hint) = match (&deprecation.subject, missing) {
        (Subject::Field { replacement: Some(path), .. }, Missing::Replacement) => {
            (format!("the replacement `{path}`"), near_path(path))
        }
        (Subject::Field { path, .. } | Subject::Require { path }, _) => (format!("`{path}`"), near_path(path)),
        (subject @ Subject::Event { name, .. }, _) => (subject.to_string(), words::did_you_mean(name, events.keys())),
        (subject, _) => {
            let seen = words::list(census.versions().keys());
            (subject.to_string(), if seen.is_empty() { String::new() } else { format!(" Versions seen: {seen}.") })
        }
    };
    let (scope, hint) = match &deprecation.in_event {
        Some(event) if !events.contains_key(event) => {
            (format!(" of type `{event}`"), words::did_you_mean(event, events.keys()))
        }
        Some(event) => (format!(" of type `{event}`"), hint),
        None => (String::new(), hint),
    };
    let action = match missing {
        Missing::Replacement => "Have the producers start writing it, or correct the name.".to_owned(),
        Missing::Subject => format!("Correct the name, or if it is right and long gone, run {waive}."),
    };
    phrase(format!("No message{scope} read so far, and no schema, has had {thing}.{hint}"), action)
}

/// `between A and B`, `on A` or `no sooner than A`.
pub fn range(earliest: Option<Time>, latest: Option<Time>, now: Time) -> String {
    match (earliest.map(|at| time::date(at, now)), latest.map(|at| time::date(at, now))) {
        (Some(earliest), Some(latest)) if earliest == latest => format!("on {earliest}"),
        (Some(earliest), Some(latest)) => format!("between {earliest} and {latest}"),
        (Some(earliest), None) => format!("no sooner than {earliest}"),
        (None, _) => "on no date that can be forecast".to_owned(),
    }
}
