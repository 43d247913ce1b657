//! What the tests share: a broker, a running server, and waiting on conditions.

#[allow(dead_code)]
mod broker;
pub mod browser;
mod kafka;
mod postgres;
mod server;

use std::fmt::Debug;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub use broker::{Broker, free_port, kafka_script};
pub use kafka::{Kafka, Message, block_on};
pub use postgres::Postgres;
pub use server::{Engine, Output, Server, lastreader};

/// Generous, since it is only ever waited out by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run these tests with ./scripts/test"))
}

/// The folder of outside data. Without one, the test says that it is skipped.
pub fn outside_data() -> Option<std::path::PathBuf> {
    let folder = std::env::var_os("TEST_DATA_DIR").map(Into::into);
    if folder.is_none() {
        // Written past the test harness's capture, so that the skip is seen.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped {test}: TEST_DATA_DIR is not set\n").as_bytes(),
        )
        .unwrap();
    }
    folder
}

pub fn unique(name: &str) -> String {
    format!("{name}-{:08x}", fastrand::u32(..))
}

/// Sends a signal such as `TERM` to a process that this test started.
pub fn signal(process: &Child, name: &str) {
    let id = process.id().to_string();
    assert!(Command::new("sh").args(["-c", "kill -s \"$0\" \"$1\"", name, &id]).status().unwrap().success());
}

/// Looks again and again until `holds`, and returns what it saw then.
#[track_caller]
pub fn until<T: Debug>(what: &str, mut look: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look();
        if holds(&seen) {
            return seen;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}; last saw {seen:?}");
        std::thread::sleep((started.elapsed() / 5).clamp(Duration::from_millis(20), Duration::from_millis(250)));
    }
}
