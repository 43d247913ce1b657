//! Where a database is, and connecting to it without changing it.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use diesel::{Connection, SqliteConnection};

use super::Result;

/// Without these, libpq waits for hours on a server that has vanished without closing the connection.
const TIME_LIMITS: [(&str, &str); 5] = [
    ("connect_timeout", "5"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "5"),
    ("keepalives_count", "3"),
    ("tcp_user_timeout", "25000"),
];

pub(super) enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Location {
    /// `url` is a `postgres://` URL or a SQLite file.
    pub fn parse(url: &str) -> Result<Self> {
        match url.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                let mut url = url::Url::parse(url).context("the database URL is malformed")?;
                for (name, value) in TIME_LIMITS {
                    if !url.query_pairs().any(|(given, _)| given == name) {
                        let query = url.query().map(|query| format!("{query}&")).unwrap_or_default();
                        url.set_query(Some(&format!("{query}{name}={value}")));
                    }
                }
                Ok(Self::Postgres(url.into()))
            }
            Some((scheme, _)) if scheme != "sqlite" => {
                bail!("the database must be a file or a postgres:// URL, not {scheme}://")
            }
            _ => {
                let file = url.trim_start_matches("sqlite://").trim_start_matches("sqlite:");
                // SQLite gives these names meanings of its own, and would open something other than the file.
                let is_special = file.is_empty() || file == ":memory:" || file.starts_with("file:");
                ensure!(!is_special, "the database must be a file or a postgres:// URL");
                // Taken for a file's name, a password would be quoted in errors.
                ensure!(
                    !file.contains("password=")
                        && !file.split_once('@').is_some_and(|(before, _)| before.contains(':')),
                    "the database looks like PostgreSQL's, but must be written postgres://USER:PASSWORD@HOST/NAME"
                );
                Ok(Self::Sqlite(file.into()))
            }
        }
    }
}

pub(super) fn connect<C: Connection>(url: &str) -> Result<C> {
    C::establish(url).map_err(|error| match error.to_string().trim() {
        // libpq quotes the part of a URL that it cannot read, which may be the password.
        problem if ["URI", "percent-encoded"].iter().any(|sign| problem.contains(sign)) => {
            anyhow!("the database URL is malformed; check its parameters, and percent-encode the password")
        }
        problem => anyhow!("{problem}"),
    })
}

/// SQLite would let everyone read a new database. It gives the `-wal` and `-shm` files the database's own mode.
pub(super) fn create_private(file: &Path) -> Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(file)?;
    Ok(())
}

/// Opens a file that exists, so that closing it leaves every byte as it was.
pub(super) fn peek_sqlite(file: &Path) -> Result<SqliteConnection> {
    let file = file.canonicalize()?;
    let mut log = file.clone().into_os_string();
    log.push("-wal");
    // The last writable connection folds the log into the file. A read-only one leaves an empty log where there was none.
    let mode = if Path::new(&log).exists() { "ro" } else { "rw" };
    let url = url::Url::from_file_path(file).map_err(|()| anyhow!("its path is not absolute"))?;
    let mut connection: SqliteConnection = connect(&format!("file:{}?mode={mode}", url.path()))?;
    diesel::connection::SimpleConnection::batch_execute(&mut connection, "PRAGMA busy_timeout = 30000")?;
    Ok(connection)
}
