use clap::Args;

use super::Outcome;
use super::arguments::{Remote, Which};
use super::output::{self, BAD, BOLD, DIM, plain, styled};
use crate::app::requests::Check;
use crate::app::views::CheckResult;
use crate::domain::assessment::GroupVerdict;
use crate::domain::reason::Step;
use crate::domain::verdict::Stage;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
    /// stop-writing: may the producer drop it? remove: may everyone?
    #[arg(long, default_value = "remove", value_name = "STEP")]
    step: Step,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let check: CheckResult =
        remote.client()?.get(&["check"], &Check { step: arguments.step, ..arguments.which.request(remote) })?;
    if arguments.json {
        output::json(&check)?;
    } else {
        print(&check);
    }
    Ok(check.is_safe().into())
}

fn print(check: &CheckResult) {
    let result = &check.result;
    let age = styled(DIM, format_args!("(stage {}, evidence from {})", check.stage, output::ago(check.as_of)));
    output::line(format_args!(
        "{}: {} {} {age}",
        output::level(result.verdict),
        result.step,
        styled(BOLD, &check.deprecation.title)
    ));
    let mut steps: Vec<_> = check.other_step.iter().chain([result]).collect();
    steps.sort_by_key(|step| step.step);
    output::steps(steps);
    for reason in &result.reasons {
        output::line(format_args!(
            "\n  {}  {}\n    {}",
            output::in_colour_of(reason.level, reason.code),
            plain(&reason.fact),
            plain(&reason.action)
        ));
    }
    if !result.arithmetic.is_empty() {
        output::line("");
        result.arithmetic.iter().for_each(|line| output::line(format_args!("  {}", styled(DIM, line))));
    }
    if !check.groups.is_empty() {
        output::table(
            ["GROUP", "STATE", "EVIDENCE"],
            check.groups.iter().map(|group| [plain(&group.name), state(group), plain(&group.evidence)]),
        );
    }
    check.notes.iter().for_each(|note| output::line(format_args!("\n{} {}", styled(DIM, "Note:"), plain(note))));
    output::next(match (result.reasons.first(), result.step, check.stage) {
        (Some(reason), ..) => {
            reason.group.as_ref().map(|group| format!("`{group}` comes first. ")).unwrap_or_default() + &reason.action
        }
        (None, Step::StopWriting, _) => "have the producers stop writing it.".to_owned(),
        (None, ..) if check.deprecation.closed_at.is_some() => "nothing; it is closed.".to_owned(),
        (None, _, Stage::Removed) => format!(
            "remove it from every schema and consumer, then run `lastreader close {}`.",
            check.deprecation.arguments
        ),
        (None, ..) => "remove it from the producers, the shared schema and every consumer.".to_owned(),
    });
}

/// A group's state, with whatever it is flagged as.
pub(super) fn state(group: &GroupVerdict) -> String {
    let flags = [
        (group.at_risk, BAD, "at risk"),
        (group.broken, BAD, "broken"),
        (group.ignored, DIM, "ignored"),
        (group.retired, DIM, "retired"),
    ];
    let flags = flags.into_iter().filter(|(is, ..)| *is).map(|(_, style, word)| format!(", {}", styled(style, word)));
    [output::state(group.state)].into_iter().chain(flags).collect()
}
