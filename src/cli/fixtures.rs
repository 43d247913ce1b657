use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;

use super::arguments::Remote;
use super::{Outcome, output};
use crate::api::InCluster;
use crate::domain::holdings::fixtures::{Fixture, Fixtures};
use crate::domain::label::same_event_loosely;
use crate::domain::words;

#[derive(Args)]
#[command(after_help = "Every value is made up. With no option, it prints one message a line.")]
pub struct Arguments {
    /// The topic
    topic: String,
    /// Only messages of these event types
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    events: Vec<String>,
    /// Write a file for each message into this folder, which must be new or empty
    #[arg(long, value_name = "FOLDER", conflicts_with = "json")]
    out: Option<PathBuf>,
    /// Print each message with its event type, version, shape and headers
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let (topic, query) = (&arguments.topic, InCluster { cluster: remote.cluster.clone() });
    let mut all: Fixtures = remote.client()?.get(&["topics", topic, "fixtures"], &query)?;
    let is_wanted = |event: &String| arguments.events.iter().any(|wanted| same_event_loosely(wanted.trim(), event));
    all.fixtures.retain(|fixture| arguments.events.is_empty() || fixture.variant.event.as_ref().is_none_or(is_wanted));
    // Tests that run over no fixtures would pass.
    let of_types = if arguments.events.is_empty() { "" } else { " of those types" };
    ensure!(!all.fixtures.is_empty(), "`{topic}` holds no decoded message{of_types}. {}", all.notes.join(" "));
    if arguments.json {
        return output::json(&all).map(|()| Outcome::Yes);
    }
    if let Some(folder) = &arguments.out {
        write(folder, &all.fixtures).with_context(|| format!("cannot write to {}", folder.display()))?;
    } else {
        all.fixtures.iter().for_each(|fixture| output::data(&fixture.value));
        if all.fixtures.iter().any(|fixture| !fixture.headers.is_empty()) {
            all.notes.push("The messages also have headers, which --json and --out give.".to_owned());
        }
    }
    output::aside(format_args!("Made up {} for `{topic}`.", words::count(all.fixtures.len(), "message")));
    all.notes.iter().for_each(output::aside);
    Ok(Outcome::Yes)
}

fn write(folder: &Path, fixtures: &[Fixture]) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)?;
    // An earlier run's files would stand for shapes that have left the log.
    ensure!(std::fs::read_dir(folder)?.next().is_none(), "it is not empty; delete it first");
    for (number, fixture) in (1..).zip(fixtures) {
        let file = folder.join(format!("{number:03}-{}.json", file_name(fixture)));
        std::fs::write(&file, format!("{:#}\n", fixture.value))?;
        if !fixture.headers.is_empty() {
            std::fs::write(file.with_extension("headers"), serde_json::to_string_pretty(&fixture.headers)? + "\n")?;
        }
        output::sentence(file.display());
    }
    Ok(())
}

/// Event types and keys come from messages, so only their letters and digits are used.
fn file_name(Fixture { variant, shape, .. }: &Fixture) -> String {
    let version = variant.version.as_ref().map(|version| format!("v{version}")).unwrap_or_default();
    let about = format!("{} {version} {shape}", variant.event.as_deref().unwrap_or_default());
    let words: Vec<&str> = about.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(80).collect()
}
