//! Load, decide, save: the commands, the views, and the passes that run in the background.

mod access;
pub mod alerts;
mod apply;
mod bell;
mod case;
mod deprecate;
pub mod doctor;
mod dossier;
pub mod drift;
mod excuse;
mod peers;
pub mod pipeline;
mod poll;
mod prune;
mod read;
pub mod requests;
mod review;
pub mod scan;
mod schemas;
mod service;
pub mod threads;
mod throttle;
mod turn;
mod usage;
pub mod views;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

pub use access::{Actor, Credential, IssuedToken, NewToken, Owned, RevokeToken, Role};
use bell::Bell;
use peers::Peers;
use schemas::ClusterSchemas;
pub use schemas::{latest_schema, read_schema};
pub use service::Service;
use throttle::Throttle;
pub use usage::describe as describe_needs;

use crate::config::Settings;
use crate::domain::deprecation::Deprecation;
use crate::domain::time::{Span, Time};
use crate::store::{Change, Db, Store};

/// How long a command waits for a new pass over Kafka before going on with the last one.
const FRESH_LOOK: Duration = Duration::from_secs(3);

pub struct App {
    pub settings: Settings,
    pub store: Store,
    alerts: alerts::Alerts,
    bells: BTreeMap<String, Bells>,
    schemas: BTreeMap<String, ClusterSchemas>,
    overview: views::KeptOverview,
    peers: Peers,
    heartbeat: Bell,
    pruning: Bell,
    throttles: BTreeMap<String, Throttle>,
    stopping: AtomicBool,
    clock_ahead_ms: AtomicI64,
}

/// Wakes one cluster's background threads.
#[derive(Default)]
struct Bells {
    poll: Bell,
    read: Bell,
    sample: Bell,
    divide: Bell,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// There is no token or session that works.
    #[error("{0}")]
    Unidentified(String),
    /// The actor's role does not allow it.
    #[error("{0}")]
    Forbidden(String),
    /// The request is sound, but not at this moment.
    #[error("{0}")]
    Refused(String),
    /// In one entry of a manifest, such as `deprecation[2]`.
    #[error("{error}")]
    InEntry { entry: String, error: Box<Error> },
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl App {
    pub fn open(settings: Settings) -> anyhow::Result<Self> {
        let schemas = |name: &String| anyhow::Ok((name.clone(), ClusterSchemas::open(&settings, name)?));
        let schemas = settings.clusters.keys().map(schemas).collect::<anyhow::Result<_>>()?;
        let store = Store::open(settings.database.expose())?;
        Ok(Self {
            schemas,
            overview: views::KeptOverview::default(),
            peers: Peers::new(store.is_shared(), settings.takeover.duration()),
            heartbeat: Bell::default(),
            pruning: Bell::default(),
            throttles: settings.clusters.keys().map(|name| (name.clone(), Throttle::default())).collect(),
            store,
            bells: settings.clusters.keys().map(|name| (name.clone(), Bells::default())).collect(),
            alerts: alerts::Alerts::new(&settings)?,
            settings,
            stopping: AtomicBool::new(false),
            clock_ahead_ms: AtomicI64::new(0),
        })
    }

    /// The only clock that commands, views and passes read.
    pub fn now(&self) -> Time {
        chrono::Utc::now() + chrono::TimeDelta::milliseconds(self.clock_ahead_ms.load(Ordering::Relaxed))
    }

    /// Lets a test pass days without waiting for them.
    pub fn advance_clock(&self, by: Span) {
        self.clock_ahead_ms.fetch_add(by.as_millis(), Ordering::Relaxed);
    }

    /// Lets a test go back to when its database was written.
    pub fn set_clock(&self, to: Time) {
        self.clock_ahead_ms.store((to - chrono::Utc::now()).num_milliseconds(), Ordering::Relaxed);
    }

    pub fn cluster_name(&self, name: Option<&str>) -> Result<&str> {
        self.settings.cluster(name).map(|(name, _)| name).map_err(Error::Invalid)
    }

    fn bells(&self, cluster: &str) -> &Bells {
        &self.bells[cluster]
    }

    /// Has Kafka polled now and waits a little for it, so that a command sees a topic or commit made a moment ago.
    fn look_again(&self, cluster: &str) {
        self.bells(cluster).poll.ring_and_wait(FRESH_LOOK);
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

/// One write, with who makes it and when.
struct Edit<'a, 'db> {
    app: &'a App,
    db: &'a mut Db<'db>,
    actor: &'a Actor,
    now: Time,
}

impl App {
    /// Changes one topic, which the actor must own.
    fn edit_topic<T>(
        &self,
        cluster: &str,
        topic: &str,
        actor: &Actor,
        change: impl FnOnce(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        self.edit_as_owner(Owned::Topic(topic), cluster, topic, actor, change)
    }

    /// Changes one topic under its lock, then brings its deprecations' memory of each group up to date.
    fn edit_as_owner<T>(
        &self,
        of: Owned,
        cluster: &str,
        topic: &str,
        actor: &Actor,
        change: impl FnOnce(&mut Edit) -> Result<T>,
    ) -> Result<T> {
        crate::domain::words::check_name("topic", topic).map_err(Error::Invalid)?;
        self.authorize(actor, of)?;
        self.store.write(|db| {
            db.lock_topic(cluster, topic)?;
            let mut edit = Edit { app: self, db, actor, now: self.now() };
            let result = change(&mut edit)?;
            edit.review(cluster, topic)?;
            Ok(result)
        })
    }
}

impl Edit<'_, '_> {
    fn record(
        &mut self,
        cluster: &str,
        topic: &str,
        deprecation: Option<&str>,
        group: Option<&str>,
        change: String,
    ) -> Result<()> {
        Ok(self.db.record(&Change {
            at: self.now,
            actor: self.actor.name.clone(),
            cluster: cluster.to_owned(),
            topic: topic.to_owned(),
            deprecation: deprecation.map(str::to_owned),
            group: group.map(str::to_owned),
            change,
        })?)
    }

    /// Saves a deprecation and notes what was done to it.
    fn save(&mut self, deprecation: &Deprecation, group: Option<&str>, change: String) -> Result<()> {
        self.db.put_deprecation(deprecation)?;
        self.record(&deprecation.cluster, &deprecation.topic, Some(&deprecation.id), group, change)
    }
}
