use clap::Args;

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, names, plain};
use crate::api::InCluster;
use crate::domain::assessment::Assessment;
use crate::domain::time;

#[derive(Args)]
pub struct Arguments {
    /// Include closed ones
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let mut all: Vec<Assessment> =
        remote.client()?.get(&["deprecations"], &InCluster { cluster: remote.cluster.clone() })?;
    all.retain(|own| arguments.all || own.deprecation.closed_at.is_none());
    all.sort_by_key(|own| (own.remove.verdict, own.remove.earliest));
    if arguments.json {
        output::json(&all)?;
    } else if all.is_empty() {
        output::sentence("No removal is planned.");
        output::next("`lastreader deprecate TOPIC --field PATH` plans one.");
    } else {
        let rows = all.iter().map(|own| {
            [
                plain(&own.deprecation.arguments),
                if own.deprecation.closed_at.is_some() { "closed".to_owned() } else { own.stage.to_string() },
                own.stop_writing.as_ref().map_or("-".to_owned(), |step| output::level(step.verdict)),
                output::level(own.remove.verdict),
                own.remove.earliest.map_or("-".to_owned(), |at| time::date(at, chrono::Utc::now())),
                names(own.groups.iter().filter(|group| group.holds_up).map(|group| &group.name)),
            ]
        });
        output::table(["DEPRECATION", "STAGE", "STOP-WRITING", "REMOVE", "EARLIEST", "HELD UP BY"], rows);
        output::next("`lastreader check DEPRECATION` gives the reasons.");
    }
    Ok(Outcome::Yes)
}
