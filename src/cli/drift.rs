use clap::Args;

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, BOLD, names, plain};
use crate::app::drift::{DriftQuery, FindingView, OfFinding};

#[derive(Args)]
pub struct Arguments {
    /// Only on this topic
    topic: Option<String>,
    /// Include closed findings
    #[arg(long)]
    all: bool,
    /// Close a finding; it does not come back for the same change
    #[arg(long, value_name = "ID", conflicts_with_all = ["topic", "all", "deprecate"])]
    dismiss: Option<String>,
    /// Turn a finding into a deprecation of the field that went
    #[arg(long, value_name = "ID", conflicts_with_all = ["topic", "all"])]
    deprecate: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { topic, all, dismiss, deprecate, json }: Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let client = remote.client()?;
    if let Some((action, id)) = dismiss.map(|id| ("dismiss", id)).or(deprecate.map(|id| ("deprecate", id))) {
        let view: FindingView = client.post(&["drift", action], &OfFinding { id })?;
        if json {
            output::json(&view)?;
        } else {
            show(&view);
            output::next(match view.deprecation {
                Some(_) => "`lastreader deprecations` shows who holds it up.",
                None => "`lastreader drift` lists what is still open.",
            });
        }
        return Ok(Outcome::Yes);
    }
    let views: Vec<FindingView> =
        client.get(&["drift"], &DriftQuery { cluster: remote.cluster.clone(), topic, all })?;
    let open = views.iter().find(|view| view.finding.closed.is_none());
    if json {
        output::json(&views)?;
        return Ok(open.is_none().into());
    }
    for view in &views {
        show(view);
        output::line("");
    }
    match open {
        Some(view) => {
            output::sentence("If a change was not meant, roll its producer back.");
            output::next(format_args!("`lastreader drift --dismiss {}` closes one that was.", view.finding.id));
        }
        None => {
            output::sentence("No change in the live stream is open.");
            output::next("`lastreader diff OLD NEW` catches one before it is deployed.");
        }
    }
    Ok(open.is_none().into())
}

fn show(FindingView { finding, title, impact, .. }: &FindingView) {
    output::line(output::styled(BOLD, format_args!("{}: {title}", finding.topic)));
    let state = finding.closed.as_ref().map_or("open".to_owned(), ToString::to_string);
    let rows = [
        ("Id", finding.id.clone()),
        ("Found", format!("{}; {}", output::ago(Some(finding.found_at)), plain(state))),
        ("First seen", finding.sign.first.to_string()),
        ("Hits", names(&impact.hits)),
        ("Not known", names(&impact.unknown)),
    ];
    output::table([""; 2], rows.map(|(label, value)| [label.to_owned(), value]));
}
