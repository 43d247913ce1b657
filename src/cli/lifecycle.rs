//! `close`, `reopen` and `withdraw`.

use clap::Args;

use super::arguments::{Remote, Which};
use super::{Outcome, output};
use crate::api::Accepted;
use crate::app::requests::Named;
use crate::domain::assessment::Assessment;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
}

pub fn close(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let assessment: Assessment = remote.client()?.post(&["close"], &arguments.which.request::<Named>(remote))?;
    output::sentence(format_args!(
        "Closed the deprecation of {}. It reopens if it shows up again.",
        assessment.deprecation.title
    ));
    output::next("`lastreader deprecations` lists those still open.");
    Ok(Outcome::Yes)
}

pub fn reopen(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let assessment: Assessment = remote.client()?.post(&["reopen"], &arguments.which.request::<Named>(remote))?;
    output::sentence(format_args!("The deprecation of {} is open.", assessment.deprecation.title));
    output::after_change(&assessment);
    Ok(Outcome::Yes)
}

pub fn withdraw(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    remote.client()?.post::<Accepted>(&["withdraw"], &arguments.which.request::<Named>(remote))?;
    output::sentence("Withdrew the deprecation, with its answers and waivers.");
    output::next("take it out of any file that `lastreader apply` reads, or it will come back.");
    Ok(Outcome::Yes)
}
