use clap::{ArgGroup, Args};

use super::arguments::{Remote, Which};
use super::{Outcome, output};
use crate::app::requests::Waive;
use crate::domain::assessment::Assessment;

#[derive(Args)]
#[command(group = ArgGroup::new("excused").required(true))]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
    /// The group to excuse, in its present state
    #[arg(long, value_name = "GROUP", group = "excused")]
    group: Option<String>,
    /// no-consumers, groups-hidden, never-seen, undecodable or short-history
    #[arg(long, value_name = "CODE", group = "excused")]
    reason: Option<String>,
    /// Why that is safe
    #[arg(long, value_name = "TEXT", required_unless_present = "revoke")]
    because: Option<String>,
    /// When the waiver ends
    #[arg(long, value_name = "DATE", required_unless_present = "revoke")]
    until: Option<String>,
    /// End the waiver now
    #[arg(long, conflicts_with_all = ["because", "until"])]
    revoke: bool,
}

pub fn run(
    Arguments { which, group, reason, because, until, revoke }: Arguments,
    remote: &Remote,
) -> anyhow::Result<Outcome> {
    let name = group.clone().or(reason.clone()).unwrap_or_default();
    let request = Waive {
        group,
        reason,
        because: because.unwrap_or_default(),
        until: until.unwrap_or_default(),
        revoke,
        ..which.request(remote)
    };
    let assessment: Assessment = remote.client()?.post(&["waive"], &request)?;
    output::sentence(if revoke {
        format!("`{name}` is no longer waived.")
    } else {
        format!("Waived `{name}`, as it is now. Anything new or worse holds the verdict again.")
    });
    output::after_change(&assessment);
    Ok(Outcome::Yes)
}
