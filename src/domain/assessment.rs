//! A judgement in words and dates, as every surface shows it.

use serde::{Deserialize, Serialize};

use super::deprecation::{Answer, Deprecation, Terms, Waiver};
use super::group::Reader;
use super::label::Sources;
use super::reason::{Cause, Code, Hold, Level, Step};
use super::standing::{Basis, Standing, State};
use super::subject::{Kind, Subject};
use super::time::{self, Time};
use super::verdict::{self, Judgement, Stage};
use super::{advice, phrase};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Assessment {
    pub deprecation: Heading,
    pub stage: Stage,
    /// When groups, offsets and messages had last all been read.
    #[schema(value_type = Option<DateTime>)]
    pub as_of: Option<Time>,
    /// Missing for a newly required field.
    pub stop_writing: Option<StepVerdict>,
    pub remove: StepVerdict,
    pub groups: Vec<GroupVerdict>,
    /// What the verdict relies on, or was told to overlook.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Heading {
    pub id: String,
    pub cluster: String,
    pub topic: String,
    pub kind: Kind,
    pub replacement: Option<String>,
    /// Names in this and every other sentence are in backticks.
    pub title: String,
    /// `TOPIC KIND`, for a command.
    pub arguments: String,
    pub terms: Terms,
    pub sources: Sources,
    #[schema(value_type = DateTime)]
    pub opened_at: Time,
    #[schema(value_type = Option<DateTime>)]
    pub closed_at: Option<Time>,
    #[schema(value_type = Option<DateTime>)]
    pub reopened_at: Option<Time>,
    pub waivers: Vec<Waiver>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct StepVerdict {
    pub verdict: Level,
    pub step: Step,
    /// One sentence: whether the step may be taken, or when.
    pub summary: String,
    /// While blocked or unknown, the date if everyone acted today.
    #[schema(value_type = Option<DateTime>)]
    pub earliest: Option<Time>,
    #[schema(value_type = Option<DateTime>)]
    pub latest: Option<Time>,
    pub reasons: Vec<Reason>,
    /// Reasons that would hold but for a waiver.
    pub waived: Vec<Reason>,
    /// How the dates follow from retention.
    pub arithmetic: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Reason {
    pub code: Code,
    pub level: Level,
    /// `fact`, then `action`.
    pub message: String,
    pub fact: String,
    pub action: String,
    pub group: Option<String>,
    #[schema(value_type = Option<DateTime>)]
    pub earliest: Option<Time>,
    #[schema(value_type = Option<DateTime>)]
    pub latest: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct GroupVerdict {
    pub name: String,
    pub state: State,
    pub at_risk: bool,
    pub broken: bool,
    /// A reason names it that its team can act on.
    pub holds_up: bool,
    pub strict: bool,
    pub ignored: bool,
    pub retired: bool,
    /// For a pattern, the groups that match.
    pub matches: Vec<String>,
    /// What the state rests on, to follow the name.
    pub evidence: String,
    #[schema(value_type = Option<DateTime>)]
    pub evidence_at: Option<Time>,
    /// What its team should do.
    pub advice: String,
    pub answer: Option<Answer>,
}

impl Assessment {
    pub fn of(judgement: &Judgement) -> Self {
        let evidence = &judgement.evidence;
        let holds = judgement.holds(Step::Remove);
        let remove = StepVerdict::of(judgement, Step::Remove, &holds);
        let stop_writing = judgement
            .steps()
            .contains(&Step::StopWriting)
            .then(|| StepVerdict::of(judgement, Step::StopWriting, &judgement.holds(Step::StopWriting)));
        let readers = evidence.readers.iter().zip(&judgement.standings);
        let mut groups: Vec<_> =
            readers.map(|(reader, standing)| GroupVerdict::of(judgement, reader, standing, &remove)).collect();
        groups.sort_by_key(|group| std::cmp::Reverse((group.counts(), group.state)));
        Self {
            deprecation: Heading::of(evidence.deprecation),
            stage: judgement.stage(&holds),
            as_of: evidence.as_of(),
            notes: notes(judgement),
            stop_writing,
            remove,
            groups,
        }
    }

    pub fn step(&self, step: Step) -> Option<&StepVerdict> {
        match step {
            Step::StopWriting => self.stop_writing.as_ref(),
            Step::Remove => Some(&self.remove),
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = &StepVerdict> {
        self.stop_writing.iter().chain([&self.remove])
    }
}

impl Heading {
    pub fn of(deprecation: &Deprecation) -> Self {
        Self {
            id: deprecation.id.clone(),
            cluster: deprecation.cluster.clone(),
            topic: deprecation.topic.clone(),
            kind: deprecation.kind(),
            replacement: deprecation.subject.replacement(),
            title: deprecation.title(),
            arguments: deprecation.arguments(),
            terms: deprecation.terms.clone(),
            sources: deprecation.sources.clone(),
            opened_at: deprecation.opened_at,
            closed_at: deprecation.closed_at,
            reopened_at: deprecation.reopened_at,
            waivers: deprecation.waivers.clone(),
        }
    }
}

impl StepVerdict {
    fn of(judgement: &Judgement, step: Step, holds: &[Hold]) -> Self {
        let forecast = verdict::forecast(holds);
        let reasons = |waived| {
            holds.iter().filter(|hold| hold.waived == waived).map(|hold| Reason::of(judgement, hold, step)).collect()
        };
        let mut own = Self {
            verdict: verdict::verdict(holds),
            step,
            summary: String::new(),
            earliest: forecast.earliest,
            latest: forecast.latest,
            reasons: reasons(false),
            waived: reasons(true),
            arithmetic: arithmetic(judgement, holds),
        };
        let act = match (step, &judgement.evidence.deprecation.subject) {
            (Step::StopWriting, Subject::WholeTopic { .. }) => "Producers may stop writing to the topic".to_owned(),
            (Step::StopWriting, subject) => format!("The producer may stop writing {subject}"),
            (Step::Remove, Subject::WholeTopic { .. }) => "The topic may be deleted".to_owned(),
            (Step::Remove, Subject::Require { path }) => format!("Everyone may require `{path}`"),
            (Step::Remove, subject @ Subject::Field { .. }) => format!("Everyone may delete {subject}"),
            (Step::Remove, subject) => format!("Everyone may stop handling {subject}"),
        };
        own.summary = format!("{act} {}.", own.when(judgement.now));
        own
    }

    /// `now`, or a forecast, to follow "may be done".
    pub fn when(&self, now: Time) -> String {
        match (self.verdict, self.earliest) {
            (Level::Safe, _) => "now".to_owned(),
            (Level::Waiting, Some(_)) => phrase::range(self.earliest, self.latest, now),
            (_, Some(earliest)) if earliest > now => {
                format!("no sooner than {}, if everyone acts today", time::date(earliest, now))
            }
            (_, Some(_)) => "as soon as its reasons are dealt with".to_owned(),
            (_, None) => "only once the old messages are gone, which has no date".to_owned(),
        }
    }
}

impl Reason {
    fn of(judgement: &Judgement, hold: &Hold, step: Step) -> Self {
        let phrase::Phrase { fact, action } = phrase::reason(judgement, hold, step);
        let code = hold.cause.code();
        Self {
            code,
            level: code.level(),
            message: format!("{fact} {action}"),
            fact,
            action,
            group: hold.cause.group().map(|group| judgement.evidence.readers[group].name.to_owned()),
            earliest: hold.forecast.earliest,
            latest: hold.forecast.latest,
        }
    }
}

impl GroupVerdict {
    fn of(judgement: &Judgement, reader: &Reader, standing: &Standing, remove: &StepVerdict) -> Self {
        let own =
            |reason: &&Reason| reason.group.as_deref() == Some(reader.name) && reason.code != Code::GroupsSettling;
        let reason = remove.reasons.iter().find(own);
        let advice = match reason {
            Some(reason) if reason.code == Code::GroupBehind && !standing.at_risk => {
                format!("{} Let it catch up.", reason.fact)
            }
            None if standing.state == State::Unknown && !standing.waived && reader.counts() => {
                "Nothing to do: no message that it could receive has it.".to_owned()
            }
            _ => advice::for_team(judgement, reader, standing, &remove.when(judgement.now)),
        };
        let last_active = || reader.own.presence.as_ref().map(|presence| presence.active_at);
        Self {
            name: reader.name.to_owned(),
            state: standing.shown(),
            at_risk: standing.at_risk && reader.counts(),
            broken: standing.broken && reader.counts(),
            holds_up: reason.is_some(),
            strict: standing.strict,
            ignored: reader.ignored,
            retired: reader.own.retirement().is_some(),
            matches: reader.matched.iter().map(|(name, _)| (*name).to_owned()).collect(),
            evidence: advice::basis(judgement, standing),
            evidence_at: if matches!(standing.basis, Basis::Active { .. } | Basis::Left { .. }) {
                last_active()
            } else {
                standing.basis.at()
            },
            advice,
            answer: judgement.evidence.deprecation.answers.get(reader.name).cloned(),
        }
    }

    pub fn counts(&self) -> bool {
        !self.ignored && !self.retired
    }

    pub fn needs_action(&self) -> bool {
        self.holds_up || self.at_risk || self.broken
    }
}

fn arithmetic(judgement: &Judgement, holds: &[Hold]) -> Vec<String> {
    let evidence = &judgement.evidence;
    let mark = holds
        .iter()
        .find_map(|hold| if let Cause::InLog { mark, .. } = hold.cause { Some((mark, hold.forecast)) } else { None });
    let Some(((mark, forecast), retention)) = mark.zip(evidence.topic.retention) else { return Vec::new() };
    let Some((time, earliest)) = retention.time.zip(forecast.earliest) else { return Vec::new() };
    let at = |moment: Time| moment.format("%-d %b %Y %H:%M:%S UTC");
    let rollout = evidence.deprecation.terms.rollout;
    let margin = if rollout == time::Span::ZERO { String::new() } else { format!(" + rollout {rollout}") };
    let overdue = if mark.expires_from + time < judgement.now { ", which has passed, so any time from" } else { " =" };
    let mut lines = vec![
        format!("Retention counts from {}, the largest timestamp up to the newest old message.", at(mark.expires_from)),
        format!("Earliest: that + retention {time}{margin}{overdue} {}.", at(earliest)),
    ];
    lines.push(match forecast.latest {
        Some(latest) => format!(
            "Latest: Kafka deletes whole segments, so add up to {} for its segment to close and {} to see it go = {}.",
            retention.segment,
            evidence.noticing(),
            at(latest)
        ),
        None => "Latest: none, because compaction merges segments. It may also remove the message sooner.".to_owned(),
    });
    lines.extend(retention.bytes.map(|_| "`retention.bytes` may remove it sooner.".to_owned()));
    lines
}

fn notes(judgement: &Judgement) -> Vec<String> {
    let (evidence, now) = (&judgement.evidence, judgement.now);
    let deprecation = evidence.deprecation;
    let mut notes = Vec::new();
    notes.extend(
        deprecation
            .closed_at
            .map(|at| format!("It was closed on {}, and reopens if it shows up again.", time::date(at, now))),
    );
    notes.extend(evidence.topic.deleted_at.map(|at| format!("The topic was deleted {}.", time::relative(at, now))));
    if evidence.cluster.stated_groups {
        notes.push("This relies on the `groups` stated in the settings being all that there are.".to_owned());
    }
    if evidence.topic.retention.is_some_and(|retention| retention.stated) {
        notes.push("Dates rely on the `retention` stated in the settings.".to_owned());
    }
    for waiver in deprecation.waivers_in_force(now) {
        let until = time::date(waiver.until, now);
        notes.push(format!("`{}` is waived by {} until {until}: {}", waiver.excuses.name(), waiver.by, waiver.because));
    }
    for waiver in deprecation.waivers.iter().filter(|waiver| Some(waiver.until) == evidence.cluster.restored_at) {
        let (name, on) = (waiver.excuses.name(), time::date(waiver.until, now));
        notes.push(format!(
            "The restore on {on} ended the waiver of `{name}`, which may have been revoked after the backup."
        ));
    }
    notes
}
