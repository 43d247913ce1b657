use clap::{Args, Subcommand, ValueEnum};

use super::Outcome;
use super::arguments::Remote;
use super::output::{self, BAD, DOUBT, GOOD, plain, styled};
use crate::api::Client;
use crate::app::alerts::{AlertsView, LetterPreview, OfTeam, OutboxQuery};
use crate::domain::alert::delivery::{Delivery, Status};
use crate::domain::words::{self, shell};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// List only what was given up
    #[arg(long)]
    failed: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print the digest that a team would get now; nothing is sent
    Preview {
        /// As in [teams.NAME]
        team: String,
        #[arg(long, value_enum, default_value_t = Format::Text)]
        format: Format,
    },
    /// Send a test to each of a team's contacts; exits 1 if any fails
    Test {
        /// As in [teams.NAME]
        team: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Html,
    Json,
    Slack,
}

pub fn run(arguments: Arguments, remote: &Remote) -> anyhow::Result<Outcome> {
    let (client, json) = (remote.client()?, arguments.json);
    match arguments.action {
        None => list(&client, arguments.failed.then_some(Status::Failed), json),
        Some(Action::Preview { team, format }) => preview(&client, team, if json { Format::Json } else { format }),
        Some(Action::Test { team }) => test(&client, team, json),
    }
}

fn result(delivery: &Delivery) -> String {
    let status = styled([DOUBT, GOOD, BAD][delivery.status as usize], delivery.status.name());
    delivery.problem.as_ref().map(|problem| format!("{status}: {}", plain(problem))).unwrap_or(status)
}

fn list(client: &Client, status: Option<Status>, json: bool) -> anyhow::Result<Outcome> {
    let view: AlertsView = client.get(&["alerts"], &OutboxQuery { status, before: None })?;
    if json {
        return output::json(&view).map(|()| Outcome::Yes);
    }
    let [sent, pending, failed] = [view.sent, view.pending, view.failed].map(words::number);
    output::sentence(format_args!("Alerts: {sent} sent, {pending} pending, {failed} failed."));
    if !view.deliveries.is_empty() {
        let rows = view.deliveries.iter().rev().map(|own| {
            let at = own.created_at.format("%F %R").to_string();
            [at, plain(&own.team), plain(own.recipient()), plain(&own.subject), result(own)]
        });
        output::table(["WHEN (UTC)", "TEAM", "TO", "SUBJECT", "RESULT"], rows);
    }
    if !view.unheard.is_empty() {
        let titles = words::list(view.unheard.iter().map(|heading| &heading.title));
        output::line(format_args!("\nNobody is told of the verdicts on {}.", plain(titles)));
    }
    if !view.unowned.is_empty() {
        let names = words::list(view.unowned.iter().map(|group| format!("`{}`", group.name)));
        output::line(format_args!("\nNo team owns {}.", plain(names)));
    }
    match view.teams.iter().find(|contacts| contacts.reachable) {
        Some(contacts) => {
            output::next(format_args!("`lastreader alerts test {}` sends a test.", shell(&contacts.team)))
        }
        None => output::next("give a [teams.NAME] in the settings a `webhook`, or `emails` and an `[email] url`."),
    }
    Ok(Outcome::Yes)
}

fn preview(client: &Client, team: String, format: Format) -> anyhow::Result<Outcome> {
    let request = OfTeam { team };
    match (client.get::<Option<LetterPreview>>(&["alerts", "preview"], &request)?, format) {
        (None, Format::Json | Format::Slack) => output::json(&())?,
        (None, _) => output::sentence(format_args!("`{}` has no open items, so it would get no digest.", request.team)),
        (Some(letter), Format::Text) => output::line(format_args!("Subject: {}\n\n{}", letter.subject, letter.text)),
        (Some(letter), Format::Html) => output::line(letter.html),
        (Some(letter), Format::Json) => output::json(&letter.json)?,
        (Some(letter), Format::Slack) => output::json(&letter.slack)?,
    }
    Ok(Outcome::Yes)
}

fn test(client: &Client, team: String, json: bool) -> anyhow::Result<Outcome> {
    let request = OfTeam { team };
    let deliveries: Vec<Delivery> = client.post(&["alerts", "test"], &request)?;
    let all_sent = deliveries.iter().all(|delivery| delivery.status == Status::Sent);
    if json {
        output::json(&deliveries)?;
    } else {
        output::sentence(format_args!("The test for `{}`:", request.team));
        output::table(["TO", "RESULT"], deliveries.iter().map(|own| [plain(own.recipient()), result(own)]));
        match all_sent {
            true => {
                output::next(format_args!("`lastreader alerts preview {}` shows its digest.", shell(&request.team)))
            }
            false => output::next("correct the settings, restart `lastreader serve`, and test again."),
        }
    }
    Ok(all_sent.into())
}
