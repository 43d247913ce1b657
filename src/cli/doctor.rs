use clap::Args;

use super::Outcome;
use super::arguments::{Kafka, Remote};
use super::output::{self, BAD, DOUBT, GOOD, plain, styled};
use crate::app::doctor::{self, Health};
use crate::config::Settings;

#[derive(Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    kafka: Kafka,
}

pub fn run(arguments: &Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let settings = Settings::load(&arguments.kafka.flags([])?)?;
    let findings = doctor::examine(&settings, remote.cluster.as_deref())?;
    let healthy = findings.iter().all(|finding| finding.health != Health::Problem);
    if arguments.json {
        output::json(&serde_json::json!({"ok": healthy, "findings": findings}))?;
        return Ok(healthy.into());
    }
    for finding in &findings {
        let (style, word) = [(GOOD, "ok     "), (DOUBT, "note   "), (BAD, "problem")][finding.health as usize];
        output::line(format_args!("{}  {}", styled(style, word), plain(&finding.message)));
        finding.fix.iter().for_each(|fix| output::sentence(format_args!("           {fix}")));
    }
    output::next(if healthy {
        "run `lastreader serve` with the same settings."
    } else if findings.iter().all(|finding| finding.health != Health::Problem || finding.fix.is_none()) {
        "put those problems right, then run this again."
    } else {
        "have a Kafka administrator run the commands above, then run this again."
    });
    Ok(healthy.into())
}
