//! A PostgreSQL of one test's own, to stop and start.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use diesel::{Connection, PgConnection};
use tempfile::TempDir;

use super::broker::free_port;
use super::{Output, signal, until, variable};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub url: String,
    port: u16,
    folder: TempDir,
    process: Option<Child>,
}

impl Postgres {
    pub fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        if folder.path().metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut postgres =
            Self { url: format!("postgres://postgres@127.0.0.1:{port}/postgres"), port, folder, process: None };
        Output::of(postgres.program("initdb").args(["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]))
            .succeeds();
        postgres.resume();
        postgres
    }

    fn program(&self, name: &str) -> Command {
        use std::os::unix::process::CommandExt;
        let owner = self.folder.path().metadata().unwrap();
        let mut command = Command::new(Path::new(&variable("TEST_POSTGRES_BIN")).join(name));
        command.uid(owner.uid()).gid(owner.gid()).current_dir(&self.folder).env("LC_ALL", "C").args(["-D", "data"]);
        command
    }

    pub fn resume(&mut self) {
        let mut command = self.program("postgres");
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-k", "", "-c", "fsync=off"]);
        self.process = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        until("PostgreSQL to start", || PgConnection::establish(&self.url).map(drop), Result::is_ok).unwrap();
    }

    /// Ends it as a crash would: connections are cut, and the next start replays the log.
    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take() {
            signal(&process, "QUIT");
            process.wait().unwrap();
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
