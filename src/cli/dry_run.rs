//! `declare --dry-run`.

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, BAD, DIM, DOUBT, GOOD, plain, styled};
use crate::app::pipeline::{DryRun, DryRunResult};
use crate::app::requests::UsageReport;
use crate::domain::change::model::Model;
use crate::domain::deprecation::cluster_flag;
use crate::domain::holdings::readable::Readable;
use crate::domain::words::shell;

pub fn run(
    usage: UsageReport,
    schema: Option<&Model>,
    json: bool,
    allow_likely: bool,
    remote: &Remote,
) -> anyhow::Result<Outcome> {
    let accepts = schema.map(Model::accepted_types).transpose()?.unwrap_or_default();
    let aliases = schema.map(Model::alias_paths).transpose()?.unwrap_or_default();
    let request = DryRun { usage, accepts, aliases };
    let result: DryRunResult = remote.client()?.post(&["dry-run"], &request)?;
    // A sample cannot prove that no message is against the release, and a pipeline sees only the exit code.
    let passes = result.readable <= if allow_likely { Readable::Likely } else { Readable::Yes };
    if json {
        output::json(&result)?;
    } else {
        print(&result, passes, &request.usage);
    }
    Ok(passes.into())
}

fn print(result: &DryRunResult, passes: bool, UsageReport { group, topic, cluster, .. }: &UsageReport) {
    let (style, answer, can) = match result.readable {
        Readable::Yes => (GOOD, "yes", "can"),
        Readable::Likely => (DOUBT, "likely", "can probably"),
        Readable::Unknown => (DOUBT, "unknown", "may or may not"),
        Readable::No => (BAD, "no", "cannot"),
    };
    output::line(format_args!(
        "{}: {} {}",
        styled(style, answer),
        plain(format_args!("this release of `{group}` {can} read everything still in `{topic}`")),
        styled(
            DIM,
            format_args!("({} of the log read, {})", output::percent(result.coverage), output::ago(result.as_of))
        )
    ));
    if !result.findings.is_empty() {
        output::line("");
    }
    for finding in &result.findings {
        let (style, label) =
            [(DIM, "note"), (DOUBT, "doubt"), (DOUBT, "unknown"), (BAD, "fails")][finding.level as usize];
        output::line(format_args!("  {} {}", styled(style, format_args!("{label:<8}")), plain(&finding.message)));
    }
    let fixtures =
        format!("lastreader fixtures {}{}", shell(topic), cluster.as_deref().map(cluster_flag).unwrap_or_default());
    output::next(match result.readable {
        Readable::Likely if !passes => {
            "nothing was saved; settle the doubts, or pass `--allow-likely` to go on without proof.".to_owned()
        }
        Readable::Yes | Readable::Likely => "nothing was saved; run it without `--dry-run` when you deploy.".to_owned(),
        Readable::Unknown => "nothing was saved; deal with what is unknown, and run it again.".to_owned(),
        Readable::No => format!("nothing was saved; `{fixtures}` gives messages to test the fix with."),
    });
}
