use clap::Args;

use super::arguments::Remote;
use super::{Outcome, output};
use crate::api::Retired;
use crate::app::requests::Retire;
use crate::domain::words;

#[derive(Args)]
pub struct Arguments {
    /// The consumer group, or a declared pattern
    group: String,
    /// Only from this topic
    #[arg(long, value_name = "TOPIC")]
    topic: Option<String>,
    /// Why it will not run again
    #[arg(long, value_name = "TEXT")]
    because: String,
}

pub fn run(Arguments { group, topic, because }: Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let request = Retire { cluster: remote.cluster.clone(), group, topic, because };
    let Retired { topics } = remote.client()?.post(&["retire"], &request)?;
    let topics = words::list(topics.iter().map(|topic| format!("`{topic}`")));
    output::sentence(format_args!("Retired `{}` from {topics}. If it returns, it counts again.", request.group));
    output::next("`lastreader deprecations` shows what that has freed.");
    Ok(Outcome::Yes)
}
