use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use super::arguments::Remote;
use super::{Outcome, dry_run, output};
use crate::api::UsageAccepted;
use crate::app::read_schema;
use crate::app::requests::{Effect, UsageReport};
use crate::domain::change::model::Model;
use crate::domain::change::outline::ReaderUsage;
use crate::domain::deprecation::cluster_flag;
use crate::domain::label::Version;
use crate::domain::path::{self, Path};
use crate::domain::usage::{LIFETIME, UsageSource};
use crate::domain::words::shell;

#[derive(Args)]
#[command(after_help = "It replaces the same declarer's last declaration, and lasts 90 days: run it on each deploy.")]
pub struct Arguments {
    /// The consumer group, or a pattern such as 'cache-*'
    group: String,
    /// The topic
    topic: String,
    /// The fields that it reads; '*' if it passes whole messages on, '' if none
    #[arg(long, value_name = "PATHS")]
    reads: Option<Vec<String>>,
    /// The schema that it decodes with (.avsc, .proto or JSON Schema), which gives what it reads and requires
    #[arg(long, value_name = "FILE", conflicts_with = "reads")]
    schema: Option<PathBuf>,
    /// The message of a .proto file that it decodes [default: every one that no other holds]
    #[arg(long, value_name = "NAME", requires = "schema")]
    message: Vec<String>,
    /// An Avro file that defines types which the schema names
    #[arg(long, value_name = "FILE", requires = "schema")]
    reference: Vec<PathBuf>,
    /// Fields that it reads only when their replacements are missing
    #[arg(long, value_name = "PATHS")]
    fallbacks: Option<Vec<String>>,
    /// Fields without which its decoder fails
    #[arg(long, value_name = "PATHS")]
    requires: Option<Vec<String>>,
    /// The versions that it handles
    #[arg(long, value_name = "VERSIONS", value_delimiter = ',')]
    versions: Option<Vec<String>>,
    /// The event types that it handles
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    events: Option<Vec<String>>,
    /// All of this is about one event type
    #[arg(long, value_name = "TYPE")]
    in_event: Option<String>,
    /// Its decoder fails on fields that it does not know
    #[arg(long)]
    strict: bool,
    /// Who declares, where several services share the group
    #[arg(long = "as", value_name = "DECLARER")]
    declarer: Option<String>,
    /// Save nothing; say whether this release could read all that is still retained, and exit 1 if not
    #[arg(long)]
    dry_run: bool,
    /// Print the dry run's answer as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    /// Let the dry run pass on evidence that falls short of proof, such as a sample of the log
    #[arg(long, requires = "dry_run")]
    allow_likely: bool,
}

fn paths(lists: Option<Vec<String>>) -> anyhow::Result<Option<BTreeSet<Path>>> {
    Ok(lists.map(|lists| path::parse_list(&lists.join(","))).transpose()?.map(BTreeSet::from_iter))
}

fn items<T: Ord>(items: Option<Vec<String>>, parse: impl Fn(&str) -> T) -> Option<BTreeSet<T>> {
    items.map(|items| items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).map(parse).collect())
}

pub fn run(arguments: Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let derive = |file: &PathBuf| -> anyhow::Result<(ReaderUsage, Model)> {
        let derived = read_schema(file, &arguments.reference).and_then(|schema| {
            let model = schema.of_messages(&arguments.message)?;
            Ok((model.reader_usage()?, model))
        });
        derived.with_context(|| format!("cannot declare with {}", file.display()))
    };
    let (derived, model) = arguments.schema.as_ref().map(derive).transpose()?.unzip();
    let mut report = UsageReport {
        group: arguments.group,
        topic: arguments.topic,
        source: Some(UsageSource::Declared),
        cluster: remote.cluster.clone(),
        event: arguments.in_event,
        instance: arguments.declarer,
        reads: paths(arguments.reads)?,
        fallbacks: paths(arguments.fallbacks)?,
        requires: paths(arguments.requires)?,
        versions: items(arguments.versions, Version::new),
        events: items(arguments.events, str::to_owned),
        strict: Some(arguments.strict),
        ..UsageReport::default()
    };
    if arguments.dry_run {
        // A schema says which of a required key's parents are optional. Of a typed path, none is.
        let prefixes = |path: Path| (1..=path.segments().len()).map(move |length| path.prefix(length));
        report.requires = report.requires.map(|typed| typed.into_iter().flat_map(prefixes).collect());
    }
    if let Some(ReaderUsage { reads, requires, strict, numbers }) = derived {
        report.numbers = numbers;
        report.reads = Some(reads.into_iter().collect());
        report.requires.get_or_insert_default().extend(requires);
        report.strict = Some(strict || arguments.strict);
    }
    if arguments.dry_run {
        return dry_run::run(report, model.as_ref(), arguments.json, arguments.allow_likely, remote);
    }
    let UsageAccepted { effect, warning } = remote.client()?.post(&["usage"], &report)?;
    let verb = if effect == Effect::Unchanged { "Renewed" } else { "Declared" };
    output::sentence(format_args!(
        "{verb} what `{}` needs from `{}`. It lasts {}.",
        report.group,
        report.topic,
        LIFETIME.roughly()
    ));
    warning.iter().for_each(output::warning);
    let cluster = remote.cluster.as_deref().map(cluster_flag).unwrap_or_default();
    output::next(format_args!(
        "`lastreader status {}{cluster}` shows whether it must change anything.",
        shell(&report.group)
    ));
    Ok(Outcome::Yes)
}
