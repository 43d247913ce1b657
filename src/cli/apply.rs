use std::ops::Range;
use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, DIM, DOUBT, GOOD, plain, styled};
use crate::api::{ManifestResult, Refusal};
use crate::app::requests::{Deprecate, Effect, Manifest, UsageReport};
use crate::config;
use crate::domain::words;

#[derive(Args)]
pub struct Arguments {
    /// A TOML file of [[deprecations]] and [[declarations]]
    file: PathBuf,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    deprecations: Vec<Deprecate>,
    declarations: Vec<UsageReport>,
}

impl File {
    fn manifest(self, cluster: &Option<String>, dry_run: bool) -> Manifest {
        let mut manifest = Manifest { deprecations: self.deprecations, declarations: self.declarations, dry_run };
        let clusters = manifest.deprecations.iter_mut().map(|entry| &mut entry.cluster);
        clusters
            .chain(manifest.declarations.iter_mut().map(|entry| &mut entry.cluster))
            .filter(|own| own.is_none())
            .for_each(|own| own.clone_from(cluster));
        manifest
    }
}

/// Where the key that `problem` is about stands in an entry such as `deprecations[2]`, or else where the entry starts.
fn place(text: &str, entry: &str, problem: &str) -> Option<Range<usize>> {
    let (section, index) = entry.strip_suffix(']')?.split_once('[')?;
    let file = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let entry = file.get(section)?.get_ref().get(index.parse::<usize>().ok()?)?;
    let key = problem.split([':', ' ']).next()?;
    Some(entry.get_ref().get(key).unwrap_or(entry).span())
}

/// serde lists every key that it knows, where the nearest is more use.
fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match names
        .next()
        .filter(|_| message.starts_with("unknown field"))
        .and_then(|key| Some((key, words::nearest(key, names)?)))
    {
        Some((key, nearest)) => format!("unknown key `{key}`. Did you mean `{nearest}`?"),
        None => message.to_owned(),
    }
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let (name, text) = (arguments.file.display().to_string(), config::read_text(&arguments.file)?);
    let file: File = toml::from_str(&text)
        .map_err(|error| anyhow!(config::located(&name, &text, error.span(), &with_suggestion(error.message()))))?;
    let result: ManifestResult =
        remote.client()?.post(&["apply"], &file.manifest(&remote.cluster, arguments.dry_run)).map_err(|error| {
            let entry = error.downcast_ref::<Refusal>().and_then(|refusal| refusal.problem.entry.as_ref());
            match entry.and_then(|entry| place(&text, entry, &error.to_string())) {
                Some(span) => {
                    anyhow!("{}\nNothing was applied.", config::located(&name, &text, Some(span), &error.to_string()))
                }
                None => error,
            }
        })?;
    if arguments.json {
        output::json(&result)?;
        return Ok(Outcome::Yes);
    }
    let changes = result.entries.iter().filter(|entry| entry.effect != Effect::Unchanged).count();
    let verb = if arguments.dry_run { "would make" } else { "made" };
    output::sentence(format_args!("{name} {verb} {}.", words::count(changes, "change")));
    if !result.entries.is_empty() {
        let word = |effect: Effect| {
            [(GOOD, "created"), (DOUBT, "changed"), (DIM, "unchanged")].map(|(style, word)| styled(style, word))
                [effect as usize]
                .clone()
        };
        output::table([""; 2], result.entries.iter().map(|entry| [word(entry.effect), plain(&entry.what)]));
    }
    output::next(if arguments.dry_run {
        "run it without --dry-run."
    } else {
        "`lastreader deprecations` shows the verdicts."
    });
    Ok(Outcome::Yes)
}
