use clap::Args;

use super::arguments::{Remote, Which};
use super::{Outcome, output};
use crate::app::requests::{Deprecate, Deprecated, Effect};
use crate::domain::reason::Code;
use crate::domain::time::Span;

#[derive(Args)]
#[command(after_help = "Run it again to change settings: those left out stay as they are, and '' clears one.")]
pub struct Arguments {
    #[command(flatten)]
    which: Which,
    /// The field, version, event type or topic that takes its place
    #[arg(long, value_name = "NAME", conflicts_with = "require")]
    replacement: Option<String>,
    /// How long all must have been well before it counts [default: 7d]
    #[arg(long, value_name = "DURATION")]
    quiet: Option<Span>,
    /// A margin after the last old message has left the log [default: 0]
    #[arg(long, value_name = "DURATION")]
    rollout: Option<Span>,
    /// The date promised to consumers
    #[arg(long, value_name = "DATE")]
    not_before: Option<String>,
    /// Nobody rereads this topic, so old messages count only until every group has passed them
    #[arg(long)]
    no_replay: bool,
    /// Undo --no-replay
    #[arg(long, conflicts_with = "no_replay")]
    replay: bool,
    /// In Avro and Protobuf, count a field that holds its default as having a value
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    default_is_value: Option<bool>,
    /// The team that plans the removal [default: the topic's team]
    #[arg(long, value_name = "TEAM")]
    owner: Option<String>,
    /// What consumers should know
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// A link to a migration guide
    #[arg(long, value_name = "URL")]
    guide: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let Arguments {
        which,
        replacement,
        quiet,
        rollout,
        not_before,
        no_replay,
        replay,
        default_is_value,
        owner,
        note,
        guide,
        json,
    } = arguments;
    let replay = (replay || no_replay).then_some(replay);
    let request = Deprecate {
        replacement,
        quiet,
        rollout,
        not_before,
        replay,
        default_is_value,
        owner,
        note,
        guide,
        ..which.request(remote)
    };
    let result: Deprecated = remote.client()?.post(&["deprecations"], &request)?;
    if json {
        output::json(&result)?;
        return Ok(Outcome::Yes);
    }
    let Deprecated { effect, assessment } = result;
    let title = &assessment.deprecation.title;
    output::sentence(match effect {
        Effect::Created => format!("Deprecated {title}."),
        Effect::Changed => format!("Changed the deprecation of {title}."),
        Effect::Unchanged => format!("The deprecation of {title} is already as asked."),
    });
    // A typo is cheapest to fix now.
    assessment
        .remove
        .reasons
        .iter()
        .filter(|reason| reason.code == Code::NeverSeen)
        .for_each(|reason| output::sentence(&reason.fact));
    output::after_change(&assessment);
    Ok(Outcome::Yes)
}
