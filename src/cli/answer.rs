use clap::{ArgGroup, Args};

use super::arguments::{Remote, Which};
use super::{Outcome, output};
use crate::app::requests::Answer;
use crate::domain::assessment::Assessment;

#[derive(Args)]
#[command(group = ArgGroup::new("answer").required(true))]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
    /// The consumer group
    #[arg(long, value_name = "GROUP")]
    group: String,
    /// It does not need the old thing; a later read of it voids this
    #[arg(long, group = "answer")]
    not_affected: bool,
    /// It needs the old thing, and will not by this date
    #[arg(long, value_name = "DATE", group = "answer")]
    migrating_by: Option<String>,
    /// Take an earlier answer back
    #[arg(long, group = "answer")]
    retract: bool,
}

pub fn run(
    Arguments { which, group, not_affected, migrating_by, retract }: Arguments,
    remote: &Remote,
) -> anyhow::Result<Outcome> {
    let request = Answer { group, not_affected, migrating_by, retract, ..which.request(remote) };
    let assessment: Assessment = remote.client()?.post(&["answer"], &request)?;
    let verb = if retract { "Took back" } else { "Recorded" };
    output::sentence(format_args!("{verb} the answer of `{}`.", request.group));
    for group in assessment.groups.iter().filter(|group| group.name == request.group) {
        output::line(format_args!(
            "{}: {}",
            super::check::state(group),
            output::plain(format_args!("`{}` {}.", group.name, group.evidence))
        ));
    }
    output::after_change(&assessment);
    Ok(Outcome::Yes)
}
