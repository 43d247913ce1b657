use std::path::PathBuf;

use clap::Args;

use super::{Outcome, output};
use crate::config::{Flags, Settings};
use crate::domain::words;
use crate::store;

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

pub fn restore(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let rows = store::restore(&arguments.file, arguments.settings()?.database.expose())?;
    output::sentence(format_args!("Restored {} from {}.", words::count(rows, "row"), arguments.file.display()));
    output::next(
        "run `lastreader serve` on it, and have teams repeat what they declared or answered since the backup.",
    );
    Ok(Outcome::Yes)
}
