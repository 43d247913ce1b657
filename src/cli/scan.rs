use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::Outcome;
use super::arguments::{Kafka, Remote};
use super::output::{self, BOLD, plain, styled};
use crate::app::scan::{self, Progress, Scan, ScanReport};
use crate::config::{Settings, TopicSettings};
use crate::domain::deprecation::DEFAULT_CLUSTER;
use crate::domain::words::{self, shell};

#[derive(Args)]
pub struct Arguments {
    /// The topic; with --file, the topic whose settings apply
    #[arg(required_unless_present = "file")]
    topic: Option<String>,
    /// A file with one JSON message a line, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "brokers")]
    file: Option<PathBuf>,
    /// Read about this many messages, spread over the log, instead of all
    #[arg(long, value_name = "MESSAGES", num_args = 0..=1, default_missing_value = "10000", conflicts_with = "file", value_parser = clap::value_parser!(i64).range(1..))]
    sample: Option<i64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    kafka: Kafka,
}

impl Progress for ProgressBar {
    fn total(&self, amount: u64) {
        self.set_length(amount);
    }

    fn advance(&self, amount: u64) {
        self.inc(amount);
    }
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let settings = Settings::load(&arguments.kafka.flags([])?)?;
    let topic = arguments.topic.as_deref().unwrap_or_default();
    let counts = if arguments.file.is_some() {
        "{bytes}/{total_bytes}, {bytes_per_sec}"
    } else {
        "{human_pos}/{human_len} messages"
    };
    let style = ProgressStyle::with_template(&format!("{{wide_bar:.cyan}} {counts}, {{eta}} left"))?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
    let scan = match &arguments.file {
        Some(file) => {
            let cluster = settings.cluster(remote.cluster.as_deref()).map_or(DEFAULT_CLUSTER, |(name, _)| name);
            read_file(file, &settings.topic(cluster, topic), &bar)
                .with_context(|| format!("cannot read {}", file.display()))?
        }
        None => scan::topic(&settings, remote.cluster.as_deref(), topic, arguments.sample, &bar)?,
    };
    drop(bar);
    if arguments.json {
        output::json(&scan.report())?;
    } else {
        print(&scan.report(), arguments.topic.as_deref());
    }
    Ok(Outcome::Yes)
}

fn read_file(file: &Path, settings: &TopicSettings, bar: &ProgressBar) -> anyhow::Result<Scan> {
    if file == Path::new("-") {
        return scan::file(std::io::stdin(), settings, bar);
    }
    let file = std::fs::File::open(file)?;
    bar.set_length(file.metadata()?.len());
    scan::file(file, settings, bar)
}

fn print(report: &ScanReport, topic: Option<&str>) {
    let decoded = report.messages - report.tombstones - report.undecodable;
    let share = |count: u64| output::percent(count as f64 / decoded.max(1) as f64);
    let number = |count: u64| match report.sampled_from {
        Some(offsets) => {
            format!("~{}", words::number((count as f64 * offsets as f64 / report.messages.max(1) as f64).round()))
        }
        None => words::number(count),
    };
    let sampled =
        report.sampled_from.map(|offsets| format!(", sampled from {}", words::number(offsets))).unwrap_or_default();
    let (messages, tombstones) =
        (words::count(report.messages, "message"), words::count(report.tombstones, "tombstone"));
    output::line(format_args!(
        "{}{sampled}; {tombstones}, {} undecodable",
        styled(BOLD, messages),
        words::number(report.undecodable)
    ));
    report
        .faults
        .iter()
        .for_each(|(cause, count)| output::sentence(format_args!("  {cause}: {}", words::number(count))));
    if !report.envelopes.is_empty() {
        output::sentence(format_args!(
            "Paths are inside the envelope ({}).",
            words::list(report.envelopes.iter().map(|envelope| envelope.name()))
        ));
    }
    if !report.events.is_empty() {
        output::table(
            ["EVENT TYPE", ">MESSAGES", ">SHARE"],
            report.events.iter().map(|own| [plain(&own.event), number(own.count), share(own.count)]),
        );
    }
    if !report.versions.is_empty() {
        output::table(
            ["VERSION", ">MESSAGES", ">SHARE"],
            report.versions.iter().map(|own| [plain(&own.version), number(own.count), share(own.count)]),
        );
    }
    if report.fields.is_empty() {
        return output::next(match report.undecodable {
            0 => "scan again once there are messages with fields.",
            _ => {
                "a file needs one JSON message a line, uncompressed; an Avro or Protobuf topic needs --registry, or `schemas` in its settings."
            }
        });
    }
    let rows = report
        .fields
        .iter()
        .map(|field| [plain(&field.path), field.types.to_string(), number(field.count), share(field.count)]);
    output::table(["FIELD", "TYPES", ">MESSAGES", ">SHARE"], rows);
    output::next(format_args!(
        "with `lastreader serve` running, `lastreader deprecate {} --field PATH` plans a removal.",
        topic.map_or("TOPIC".to_owned(), shell)
    ));
}
