//! The command line: one file a command.

mod alerts;
mod answer;
mod apply;
mod arguments;
mod backup;
mod check;
mod completions;
mod declare;
mod demo;
mod deprecate;
mod deprecations;
mod diff;
mod doctor;
mod drift;
mod dry_run;
mod fixtures;
mod history;
mod lifecycle;
mod logging;
mod output;
mod retire;
mod scan;
mod serve;
mod status;
mod token;
mod topics;
mod waive;

use std::process::ExitCode;

use arguments::Remote;
use clap::{Parser, Subcommand};

/// Tells you when an old field, version or topic can be removed from your Kafka events.
#[derive(Parser)]
#[command(
    name = "lastreader",
    version,
    after_help = "Exit codes: 0 safe or done, 1 not safe or breaking, 2 could not answer."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Command {
    /// Run an example shop and its dashboard; needs no Kafka
    Demo(demo::Arguments),
    /// Watch Kafka, and serve the dashboard and the API
    Serve(serve::Arguments),
    /// Say what this Kafka account cannot see, and the ACL to add
    Doctor(doctor::Arguments),
    /// Count the fields and versions in a topic or a file; needs no server
    Scan(scan::Arguments),
    /// List topics, or show one with its fields and readers
    Topics(topics::Arguments),
    /// Plan a removal, or change the settings of one
    Deprecate(deprecate::Arguments),
    /// List planned removals with their verdicts
    Deprecations(deprecations::Arguments),
    /// Say whether a removal is safe; exits 1 if not
    Check(check::Arguments),
    /// List unplanned changes in the live stream, or close one; exits 1 while any is open
    Drift(drift::Arguments),
    /// Say what a consumer group needs from a topic
    Declare(declare::Arguments),
    /// Answer for a group on one removal
    Answer(answer::Arguments),
    /// Show what a group must change; exits 1 while it holds a removal up or is at risk
    Status(status::Arguments),
    /// Excuse a group or a reason, until a date
    Waive(waive::Arguments),
    /// Stop counting a group that is gone for good
    Retire(retire::Arguments),
    /// Close a removal that is done; it reopens if the thing comes back
    Close(lifecycle::Arguments),
    /// Open a closed removal again
    Reopen(lifecycle::Arguments),
    /// Drop a planned removal
    Withdraw(lifecycle::Arguments),
    /// Show who changed what on a removal
    History(history::Arguments),
    /// Apply a file of deprecations and declarations, all or nothing
    Apply(apply::Arguments),
    /// Make, list and revoke tokens
    Token(token::Arguments),
    /// Copy the database to a new file, while it is in use
    Backup(backup::Arguments),
    /// Fill an empty database from a backup, or from a SQLite database
    Restore(backup::Restore),
    /// Print a shell's completion script
    Completions(completions::Arguments),
    /// List the alerts that were sent, preview a digest, or send a test
    Alerts(alerts::Arguments),
    /// Find the breaking changes between two schemas; with --topic, pass those whose deprecations are safe
    Diff(diff::Arguments),
    /// Write a made-up message for each version and shape still in a topic
    Fixtures(fixtures::Arguments),
}

/// What a command that ran to its end has to say.
#[derive(Clone, Copy)]
enum Outcome {
    Yes,
    No,
}

impl From<bool> for Outcome {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

pub fn run() -> ExitCode {
    let Cli { command, remote } = Cli::parse();
    let outcome = match command {
        Command::Demo(arguments) => demo::run(&arguments, &remote),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Doctor(arguments) => doctor::run(&arguments, &remote),
        Command::Scan(arguments) => scan::run(&arguments, &remote),
        Command::Topics(arguments) => topics::run(&arguments, &remote),
        Command::Deprecate(arguments) => deprecate::run(arguments, &remote),
        Command::Deprecations(arguments) => deprecations::run(&arguments, &remote),
        Command::Check(arguments) => check::run(&arguments, &remote),
        Command::Drift(arguments) => drift::run(arguments, &remote),
        Command::Declare(arguments) => declare::run(arguments, &remote),
        Command::Answer(arguments) => answer::run(arguments, &remote),
        Command::Status(arguments) => status::run(&arguments, &remote),
        Command::Waive(arguments) => waive::run(arguments, &remote),
        Command::Retire(arguments) => retire::run(arguments, &remote),
        Command::Close(arguments) => lifecycle::close(&arguments, &remote),
        Command::Reopen(arguments) => lifecycle::reopen(&arguments, &remote),
        Command::Withdraw(arguments) => lifecycle::withdraw(&arguments, &remote),
        Command::History(arguments) => history::run(&arguments, &remote),
        Command::Token(arguments) => token::run(arguments, &remote),
        Command::Alerts(arguments) => alerts::run(arguments, &remote),
        Command::Diff(arguments) => diff::run(&arguments, &remote),
        Command::Fixtures(arguments) => fixtures::run(&arguments, &remote),
        Command::Apply(arguments) => apply::run(&arguments, &remote),
        Command::Backup(arguments) => backup::back_up(&arguments),
        Command::Restore(arguments) => backup::restore(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    };
    match outcome {
        Ok(Outcome::Yes) => ExitCode::SUCCESS,
        Ok(Outcome::No) => ExitCode::from(1),
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}
