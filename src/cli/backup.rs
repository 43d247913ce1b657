use std::path::PathBuf;

use clap::Args;

use super::{Outcome, output};
use crate::config::{Flags, Settings};
use crate::domain::words;
use crate::store::{self, SinceBackup};

#[derive(Args)]
pub struct Arguments {
    /// The backup, which is a SQLite database
    file: PathBuf,
    /// A SQLite file or a postgres:// URL [default: the one in the settings]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// The settings file [default: lastreader.toml, if it exists]
    #[arg(long, env = "LASTREADER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    backup: Arguments,
    /// The server was stopped before FILE was made and has not run since, so verdicts carry on as they were
    #[arg(long)]
    nothing_lost: bool,
}

impl Arguments {
    fn settings(&self) -> anyhow::Result<Settings> {
        let settings = self.database.iter().map(|url| ("database", url.clone())).collect();
        Settings::load(&Flags { file: self.config.clone(), settings, ..Flags::default() })
    }
}

pub fn back_up(arguments: &Arguments) -> anyhow::Result<Outcome> {
    store::back_up(arguments.settings()?.database.expose(), &arguments.file)?;
    let file = arguments.file.display().to_string();
    output::sentence(format_args!("Wrote {file}."));
    output::next(format_args!(
        "`lastreader restore {} --database URL` fills a new database from it.",
        words::shell(&file)
    ));
    Ok(Outcome::Yes)
}

pub fn restore(Restore { backup, nothing_lost }: &Restore) -> anyhow::Result<Outcome> {
    let since = if *nothing_lost { SinceBackup::Nothing } else { SinceBackup::MayBeLost };
    let rows = store::restore(&backup.file, backup.settings()?.database.expose(), since)?;
    output::sentence(format_args!("Restored {} from {}.", words::count(rows, "row"), backup.file.display()));
    if since == SinceBackup::Nothing {
        output::next("run `lastreader serve` on it.");
    } else {
        output::sentence(
            "What was said after the backup is lost, so waivers have ended, and verdicts wait until teams declare, report or answer again.",
        );
        output::next(
            "run `lastreader serve` on it, and revoke again any token revoked since. If the server was stopped before the backup, restore into another new database with `--nothing-lost` instead.",
        );
    }
    Ok(Outcome::Yes)
}
