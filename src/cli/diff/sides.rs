//! OLD and NEW: reading each, and comparing one with the other.

use std::path::Path as FilePath;

use anyhow::{Context, bail, ensure};

use super::Arguments;
use crate::app::pipeline::Live;
use crate::app::{latest_schema, read_schema, scan};
use crate::cli::arguments::Remote;
use crate::config::{self, Flags, Settings};
use crate::decode::schema::{Lines, MessageChoice, Schema};
use crate::domain::census::Census;
use crate::domain::change::model::Model;
use crate::domain::change::{Comparison, Drafts, compare};
use crate::domain::words;

pub const LIVE: &str = "topic:live";
const LATEST: &str = "registry:latest";

pub struct Side {
    content: Content,
    /// As it was typed, if it is a file.
    pub file: Option<String>,
    pub lines: Option<Lines>,
}

enum Content {
    Schema { schema: Box<Schema>, model: Model },
    Messages(Box<Census>),
}

impl Side {
    pub fn read(name: &str, arguments: &Arguments, live: Option<&Live>, remote: &Remote) -> anyhow::Result<Self> {
        let file = FilePath::new(name);
        let is_examples =
            file.extension().is_some_and(|own| ["jsonl", "ndjson"].iter().any(|known| own.eq_ignore_ascii_case(known)));
        let (content, lines) = match name {
            LIVE => (Content::Messages(seen(live)?.into()), None),
            LATEST => (Content::of(chosen(latest(arguments, remote)?, arguments)?, arguments)?, None),
            _ if !file.exists() && ["topic:", "registry:"].iter().any(|prefix| name.starts_with(prefix)) => {
                bail!("write {LIVE} with --topic TOPIC, or {LATEST} with --topic TOPIC or --subject SUBJECT")
            }
            _ if is_examples => (Content::Messages(examples(file, live)?.into()), None),
            _ => {
                let schema = chosen(read_schema(file, &arguments.reference)?, arguments)?;
                let lines = Lines::of(&schema, config::read_text(file)?);
                (Content::of(schema, arguments)?, Some(lines))
            }
        };
        Ok(Self { content, lines, file: (name != LIVE && name != LATEST).then(|| name.to_owned()) })
    }

    /// The one event type in `census` that it describes.
    pub fn event_in(&self, census: &Census) -> Option<String> {
        match &self.content {
            Content::Schema { schema, model } => model.event_in(schema.name(), census),
            Content::Messages(_) => None,
        }
    }

    pub fn census(&self) -> Option<&Census> {
        if let Content::Messages(census) = &self.content { Some(census) } else { None }
    }

    pub fn schema(&self) -> Option<&Model> {
        if let Content::Schema { model, .. } = &self.content { Some(model) } else { None }
    }

    pub fn compare(&self, new: &Self, in_event: Option<&str>, drafts: &Drafts) -> Comparison {
        match (&self.content, &new.content) {
            (Content::Schema { schema: old, .. }, Content::Schema { schema: new, .. }) => old.compare(new, drafts),
            (Content::Messages(old), Content::Messages(new)) => {
                compare(&old.model(in_event), &new.model(in_event), drafts)
            }
            (Content::Messages(old), Content::Schema { model, .. }) => {
                let new = model.clone().inside(&old.envelopes);
                compare(&old.model_beside(&new, in_event), &new, drafts)
            }
            (Content::Schema { model, .. }, Content::Messages(new)) => {
                let old = model.clone().inside(&new.envelopes);
                compare(&old, &new.model_beside(&old, in_event), drafts)
            }
        }
    }
}

impl Content {
    fn of(schema: Schema, arguments: &Arguments) -> anyhow::Result<Self> {
        Ok(Self::Schema { model: schema.of_messages(arguments.message.as_slice())?, schema: schema.into() })
    }
}

fn chosen(schema: Schema, arguments: &Arguments) -> anyhow::Result<Schema> {
    let Some(name) = &arguments.message else { return Ok(schema) };
    Ok(schema.with_message(MessageChoice::Name(name))?)
}

fn seen(live: Option<&Live>) -> anyhow::Result<Census> {
    let live = live.context("name the topic with --topic")?;
    ensure!(live.staleness.is_none(), "{}", live.staleness.as_deref().unwrap_or_default());
    ensure!(!live.census.variants.is_empty(), "no message of the topic has been read and decoded lately");
    Ok(live.census.clone())
}

fn latest(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Schema> {
    let subject = arguments.subject.clone().or_else(|| Some(format!("{}-value", arguments.topic.as_ref()?)));
    let subject = subject.context("name the subject with --subject, or its topic with --topic")?;
    let settings = arguments.registry.iter().map(|url| ("registry", url.clone())).collect();
    let settings = Settings::load(&Flags { file: arguments.config.clone(), settings, ..Flags::default() })?;
    latest_schema(&settings, remote.cluster.as_deref(), &subject)
}

/// A line that cannot be decoded would hide its fields, and with them a change.
fn examples(file: &FilePath, live: Option<&Live>) -> anyhow::Result<Census> {
    let census = scan::examples(std::fs::File::open(file)?, &live.map(Live::settings).unwrap_or_default())?;
    let lines = words::count(census.undecodable, "line");
    ensure!(census.undecodable == 0, "{lines} could not be decoded: {}", words::list(census.faults.keys()));
    ensure!(census.decoded() > 0, "it holds no messages");
    Ok(census)
}
