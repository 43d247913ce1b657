use clap::Args;

use super::Outcome;
use super::arguments::{Remote, Which};
use super::output::{self, plain};
use crate::app::requests::Check;
use crate::app::views::{CheckResult, DeprecationView};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let client = remote.client()?;
    let CheckResult { deprecation, .. } = client.get(&["check"], &arguments.which.request::<Check>(remote))?;
    let DeprecationView { history, .. } = client.get(&["deprecations", &deprecation.id], &())?;
    if arguments.json {
        output::json(&history)?;
        return Ok(Outcome::Yes);
    }
    output::sentence(format_args!("The history of {}:", deprecation.title));
    let rows = history
        .iter()
        .rev()
        .map(|change| [change.at.format("%F %T").to_string(), plain(&change.actor), plain(&change.change)]);
    output::table(["WHEN (UTC)", "WHO", "WHAT"], rows);
    output::next(format_args!("`lastreader check {}` gives its verdict now.", deprecation.arguments));
    Ok(Outcome::Yes)
}
