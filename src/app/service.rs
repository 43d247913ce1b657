//! The background threads: for each cluster one polls, one reads in full and one samples.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Context;

use super::App;
use super::alerts::{Announcer, Courier};
use super::bell::Bell;
use super::peers::{Divider, Heartbeat};
use super::poll::Poller;
use super::prune::Pruner;
use super::read::{FullReader, Sampler};
use crate::domain::alert::delivery::Channel;
use crate::kafka::{Connection, Inspector};

/// A thread may be inside a call to a dead broker. Every save is one transaction, so it can be left behind.
const STOP_PATIENCE: Duration = Duration::from_secs(3);
/// How often a pass that runs elsewhere looks whether the service is stopping.
const STANDBY: Duration = Duration::from_millis(100);

/// Work that is done over and over.
pub(super) trait Pass: Send + 'static {
    /// Runs on one instance at a time.
    const LEASED: bool = false;

    /// Returns whether there is more to do at once.
    fn run(&mut self, app: &App) -> anyhow::Result<bool>;

    fn bell<'a>(&self, app: &'a App) -> &'a Bell;

    /// From the start of one round to the next, unless the bell rings.
    fn interval(&self, app: &App) -> Duration {
        app.settings.refresh.duration()
    }

    /// Runs once, when the service stops.
    fn finish(&mut self, _: &App) {}
}

/// Stops the threads when dropped.
pub struct Service {
    app: Arc<App>,
    threads: Vec<JoinHandle<()>>,
    bells: Vec<Bell>,
}

impl Service {
    pub fn start(app: &Arc<App>) -> anyhow::Result<Self> {
        ensure_somewhere_to_start(app)?;
        let mut service = Self { app: Arc::clone(app), threads: Vec::new(), bells: Vec::new() };
        for (name, settings) in &app.settings.clusters {
            let connection = Connection::new(settings).with_context(|| format!("cluster {name}"))?;
            service.spawn(format!("poll {name}"), Poller::new(name, &connection)?)?;
            service.spawn(
                format!("read {name}"),
                FullReader::new(name, &connection.paced_for(app.settings.read_rate.0)),
            )?;
            service.spawn(format!("sample {name}"), Sampler::new(name, &connection))?;
            if app.store.is_shared() {
                service.spawn(format!("divide {name}"), Divider::new(name, &connection))?;
            }
        }
        service.spawn("overview".to_owned(), super::views::OverviewPass)?;
        service.spawn("prune".to_owned(), Pruner::new(app))?;
        if app.store.is_shared() {
            service.spawn("heartbeat".to_owned(), Heartbeat::new(app))?;
        }
        service.spawn("alerts".to_owned(), Announcer::default())?;
        for channel in [Channel::Email, Channel::Webhook] {
            service.spawn(channel.name().to_owned(), Courier::new(channel))?;
        }
        Ok(service)
    }

    fn spawn<P: Pass>(&mut self, name: String, mut pass: P) -> anyhow::Result<()> {
        let app = Arc::clone(&self.app);
        pass.bell(&app).attend(true);
        self.bells.push(pass.bell(&app).clone());
        if P::LEASED {
            app.peers.lease(&name, pass.bell(&app));
        }
        let thread = std::thread::Builder::new().name(name.clone()).stack_size(8 << 20).spawn(move || {
            let mut last_problem = None;
            while !app.is_stopping() {
                if !app.peers.may_run(&name, STANDBY) {
                    continue;
                }
                let started = Instant::now();
                let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| pass.run(&app)));
                let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("the pass panicked")));
                let problem = outcome.as_ref().err().map(|error| format!("{error:#}"));
                match (&problem, problem == last_problem) {
                    (Some(problem), false) => tracing::warn!(pass = name, "{problem}"),
                    (None, false) => tracing::info!(pass = name, "working again"),
                    (_, true) => {}
                }
                app.peers.note_outcome(&name, problem.is_none());
                last_problem = problem;
                let pause = if outcome.is_ok_and(|more| more) { Duration::ZERO } else { pass.interval(&app) };
                pass.bell(&app).rest(started + pause);
            }
            pass.bell(&app).attend(false);
            pass.finish(&app);
        });
        self.threads.push(thread?);
        Ok(())
    }
}

/// A cluster that has answered before is only down. If none ever has, and none does now, the settings are wrong.
fn ensure_somewhere_to_start(app: &App) -> anyhow::Result<()> {
    if app.clusters()?.iter().any(|cluster| cluster.state.observed_at.is_some()) {
        return Ok(());
    }
    let mut outcome = Ok(());
    for settings in app.settings.clusters.values() {
        match Inspector::new(&Connection::new(settings)?)?.cluster() {
            Ok(_) => return Ok(()),
            Err(error) => outcome = Err(error.into()),
        }
    }
    outcome
}

impl Drop for Service {
    fn drop(&mut self) {
        self.app.stopping.store(true, Ordering::Relaxed);
        for bell in &self.bells {
            bell.ring();
        }
        let deadline = Instant::now() + STOP_PATIENCE;
        while self.threads.iter().any(|thread| !thread.is_finished()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
