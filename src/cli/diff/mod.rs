//! `diff`: the changes between two schemas, and with a topic, the producer's gate.

mod render;
mod sides;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use self::sides::{LIVE, Side};
use super::arguments::Remote;
use super::{Outcome, output};
use crate::api::InCluster;
use crate::app::pipeline::{Gate, Live};
use crate::domain::census::Census;
use crate::domain::change::gate::Ruling;
use crate::domain::change::{Change, Comparison, Drafts};
use crate::domain::path::Path;
use crate::domain::reason::Step;
use crate::domain::words;

#[derive(Args)]
pub struct Arguments {
    /// A JSON Schema (.json), .avsc, .proto, example messages (.jsonl), registry:latest or topic:live
    old: String,
    /// The same, after the change
    new: String,
    /// Ask the server whether this topic's deprecations clear what is removed
    #[arg(long, value_name = "TOPIC")]
    topic: Option<String>,
    /// stop-writing for the producer's own schema, remove for one that consumers share
    #[arg(long, default_value = "stop-writing", value_name = "STEP", requires = "topic")]
    step: Step,
    /// The event type that is compared, on a topic or in examples with several
    #[arg(long, value_name = "TYPE")]
    in_event: Option<String>,
    /// The message of a .proto file to compare [default: every one that no other holds]
    #[arg(long, value_name = "NAME")]
    message: Option<String>,
    /// An Avro file that defines types which the schemas name
    #[arg(long, value_name = "FILE")]
    reference: Vec<PathBuf>,
    /// A path under which anything may change [default: draftedAttributes, or the topic's setting]
    #[arg(long, value_name = "PATH", conflicts_with = "topic")]
    draft: Vec<Path>,
    /// The subject that registry:latest means [default: TOPIC-value]
    #[arg(long, value_name = "SUBJECT")]
    subject: Option<String>,
    /// The schema registry
    #[arg(long, value_name = "URL")]
    registry: Option<String>,
    /// The settings file that names the registry [default: lastreader.toml, if it exists]
    #[arg(long, env = "LASTREADER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// For a pull request's comment or a job's summary
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Serialize)]
struct Report {
    /// Every breaking change is cleared, or there is none.
    passes: bool,
    backward: bool,
    forward: bool,
    old: String,
    new: String,
    topic: Option<String>,
    step: Option<Step>,
    changes: Vec<Entry>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    change: Change,
    /// It is breaking, and its deprecations are safe.
    cleared: bool,
    gate: Vec<Ruling>,
    /// Where it is declared in OLD.
    old: Option<Place>,
    /// Where it is declared in NEW, or else the nearest field around it.
    new: Option<Place>,
}

#[derive(Serialize)]
struct Place {
    file: String,
    line: Option<usize>,
}

impl Entry {
    fn fails(&self) -> bool {
        self.change.breaking && !self.cleared
    }
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let query = InCluster { cluster: remote.cluster.clone() };
    let live = arguments.topic.as_ref().map(|topic| remote.client()?.get::<Live>(&["topics", topic, "live"], &query));
    let live = live.transpose()?;
    let read =
        |name: &str| Side::read(name, arguments, live.as_ref(), remote).with_context(|| format!("cannot use {name}"));
    let (old, new) = (read(&arguments.old)?, read(&arguments.new)?);

    let census = live.as_ref().map(|live| &live.census).or(old.census()).or(new.census());
    if let Some((event, census)) = arguments.in_event.as_ref().zip(census).filter(|(_, own)| !own.events().is_empty()) {
        // A slip would leave the topic's messages out, and so pass anything.
        let hint = words::did_you_mean(event, census.events().keys());
        ensure!(census.event_called(event).is_some(), "--in-event: no message has the type `{event}`.{hint}");
    }
    let in_event = arguments.in_event.clone().or_else(|| {
        let census = census?;
        // A schema that turns into another event type's is about both.
        let events: BTreeSet<_> = [&old, &new].into_iter().filter_map(|side| side.event_in(census)).collect();
        events.first().filter(|_| events.len() == 1).cloned()
    });
    let Comparison { backward, forward, changes } = compare(&old, &new, in_event.as_deref(), live.as_ref(), arguments);
    let mut changes: Vec<Entry> = changes.into_iter().map(|change| place(change, &old, &new)).collect();
    if let Some((topic, live)) = arguments.topic.as_ref().zip(live.as_ref()) {
        let gate =
            Gate { cluster: remote.cluster.clone(), topic: topic.clone(), step: arguments.step, removals: Vec::new() };
        ask_gate(gate, &mut changes, &new, in_event.as_deref(), &live.census, remote)?;
    }
    changes.sort_by_key(|entry| !entry.fails());

    let is_live = [&arguments.old, &arguments.new].iter().any(|name| *name == LIVE);
    let narrowed = in_event.filter(|_| census.is_some_and(|census| census.events().len() > 1));
    let notes = [
        narrowed.map(|event| format!("This is about the event type `{event}`.")),
        live.as_ref().filter(|_| is_live).and_then(|live| live.sampling.clone()),
    ];
    let report = Report {
        passes: !changes.iter().any(Entry::fails),
        backward,
        forward,
        old: arguments.old.clone(),
        new: arguments.new.clone(),
        topic: arguments.topic.clone(),
        step: arguments.topic.as_ref().map(|_| arguments.step),
        changes,
        notes: notes.into_iter().flatten().collect(),
    };
    match if arguments.json { Format::Json } else { arguments.format } {
        Format::Text => render::text(&report),
        Format::Json => output::json(&report)?,
        Format::Markdown => render::markdown(&report),
        Format::Github => render::annotations(&report),
    }
    Ok(report.passes.into())
}

fn compare(old: &Side, new: &Side, in_event: Option<&str>, live: Option<&Live>, arguments: &Arguments) -> Comparison {
    let typed = (!arguments.draft.is_empty()).then(|| Drafts(arguments.draft.clone()));
    let drafts = live.map(|live| live.drafts.clone()).or(typed).unwrap_or_default();
    let comparison = old.compare(new, in_event, &drafts);
    match (live, old.schema(), new.schema()) {
        (Some(Live { in_log, .. }), Some(old), Some(new)) if !in_log.variants.is_empty() => {
            let [old, new] = [old, new].map(|schema| schema.clone().inside(&in_log.envelopes));
            comparison.checked_against(&in_log.model_beside(&new, in_event), &old, &new, &drafts)
        }
        _ => comparison,
    }
}

fn place(change: Change, old: &Side, new: &Side) -> Entry {
    let find = |side: &Side, paths: Vec<Path>| {
        let found = paths.into_iter().find(|path| side.schema().is_some_and(|schema| schema.has(path)));
        let line = side.lines.as_ref().zip(found).and_then(|(lines, path)| lines.find(&path, change.event.as_deref()));
        side.file.clone().map(|file| Place { file, line })
    };
    let upward = std::iter::successors(Some(change.path.clone()), Path::parent);
    let old = find(old, vec![change.path.clone()]);
    let new = find(new, change.replacement.clone().into_iter().chain(upward).collect());
    Entry { change, cleared: false, gate: Vec::new(), old, new }
}

fn ask_gate(
    mut gate: Gate,
    entries: &mut [Entry],
    new: &Side,
    in_event: Option<&str>,
    census: &Census,
    remote: &Remote,
) -> anyhow::Result<()> {
    let outline = new.schema().and_then(|schema| schema.outline().ok());
    let is_required = |path: &Path| {
        let entry = outline.iter().flatten().find(|entry| entry.path == *path);
        entry.is_none_or(|entry| entry.required)
    };
    let removals: Vec<_> = entries.iter().map(|entry| entry.change.removals(in_event, census, is_required)).collect();
    gate.removals = removals.concat();
    let rulings: Vec<Ruling> = remote.client()?.post(&["gate"], &gate)?;
    ensure!(rulings.len() == gate.removals.len(), "the server did not rule on every change");
    let mut rulings = rulings.into_iter();
    for (entry, removals) in entries.iter_mut().zip(removals) {
        entry.gate = rulings.by_ref().take(removals.len()).collect();
        entry.cleared = !entry.gate.is_empty() && entry.gate.iter().all(|ruling| ruling.cleared);
    }
    Ok(())
}
