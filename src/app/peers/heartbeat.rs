//! Telling the other instances that this one is alive, taking over from those that are not, and passing rings on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::app::App;
use crate::app::bell::Bell;
use crate::app::service::Pass;
use crate::store::{Db, Instance};

/// A ring crosses to another instance and back in four of these, which must fit in a command's wait for a poll.
const TICK: Duration = Duration::from_millis(150);
const TICK_ALONE: Duration = Duration::from_millis(500);
const LONGEST_BEAT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Heartbeat {
    own: Instance,
    /// What the database has of `own`, and when writing it began.
    written: Option<(Instance, Instant)>,
    others: BTreeMap<String, Other>,
    held: BTreeSet<String>,
    /// By pass and instance: the ask being served, and the ring that it became here.
    serving: BTreeMap<(String, String), (u64, u64)>,
    /// By cluster: rings that only passed on another instance's news.
    echoes: BTreeMap<String, u64>,
}

struct Other {
    said: Instance,
    changed_at: Instant,
    /// It has been seen to beat. A row that has not may be left from a crash, or copied from another database.
    is_alive: bool,
}

impl Pass for Heartbeat {
    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        let outcome = self.tick(app);
        if outcome.is_err() {
            // Their silence cannot be told from the database's.
            self.others.values_mut().for_each(|other| other.changed_at = Instant::now());
        }
        outcome.map(|()| false)
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.heartbeat
    }

    fn interval(&self, _: &App) -> Duration {
        if self.others.is_empty() { TICK_ALONE } else { TICK }
    }

    fn finish(&mut self, app: &App) {
        if let Err(error) = write(app, |db| db.delete_instance(&app.peers.id, None)) {
            tracing::warn!("cannot hand over to the other instances, which will take over by themselves: {error:#}");
        }
    }
}

/// An instance that freezes in here must not keep the others from taking over.
fn write<T>(app: &App, work: impl FnOnce(&mut Db) -> anyhow::Result<T>) -> anyhow::Result<T> {
    app.store.write(|db| {
        db.end_if_idle_for(app.peers.takeover)?;
        work(db)
    })
}

impl Heartbeat {
    pub fn new(app: &App) -> Self {
        Self { own: Instance { group: app.peers.id.clone(), ..Instance::default() }, ..Self::default() }
    }

    fn tick(&mut self, app: &App) -> anyhow::Result<()> {
        let leased = app.peers.state.lock().leased.clone();
        self.beat(app, &leased)?;
        let looked_at = Instant::now();
        let (instances, leases) = app.store.read(|db| anyhow::Ok((db.instances()?, db.leases()?)))?;
        self.hear(app, instances, looked_at)?;
        self.take_leases(app, leased.keys(), &leases)?;
        leased.iter().for_each(|(pass, bell)| self.relay(app, pass, bell));
        let mut state = app.peers.state.lock();
        let others = self.others.values().filter(|other| other.is_alive).count();
        if others != state.others {
            tracing::info!(instances = others + 1, "the number of instances has changed");
        }
        (state.others, state.group, state.held) = (others, self.own.group.clone(), self.held.clone());
        state.heard_at = self.written.as_ref().map(|(_, at)| *at);
        app.peers.changed.notify_all();
        Ok(())
    }

    fn beat(&mut self, app: &App, leased: &BTreeMap<String, Bell>) -> anyhow::Result<()> {
        let outcomes = app.peers.state.lock().outcomes.clone();
        self.own.failing = leased.keys().filter(|pass| outcomes.get(*pass) == Some(&false)).cloned().collect();
        let elsewhere = leased.iter().filter(|(pass, _)| !self.held.contains(*pass));
        self.own.asks = elsewhere.map(|(pass, bell)| (pass.clone(), bell.rings())).collect();
        for (cluster, bells) in app.bells.iter().filter(|_| !self.others.is_empty()) {
            self.own.news.insert(cluster.clone(), bells.read.rings() - self.echoes.get(cluster).unwrap_or(&0));
        }
        let period = LONGEST_BEAT.min(app.peers.takeover / 5);
        if self.written.as_ref().is_some_and(|(written, at)| *written == self.own && at.elapsed() < period) {
            return Ok(());
        }
        let began = Instant::now();
        self.own.beat += 1;
        app.store.notice_upgrade()?;
        write(app, |db| db.put_instance(&app.peers.id, &self.own))?;
        self.written = Some((self.own.clone(), began));
        Ok(())
    }

    /// Silence is measured up to `looked_at`, as this instance may itself have been frozen since.
    fn hear(&mut self, app: &App, mut instances: BTreeMap<String, Instance>, looked_at: Instant) -> anyhow::Result<()> {
        instances.remove(&app.peers.id);
        self.others.retain(|id, _| instances.contains_key(id));
        for (id, said) in instances {
            let known = self.others.get(&id);
            if let Some(known) = known.filter(|known| known.said.beat == said.beat) {
                if looked_at.duration_since(known.changed_at) > app.peers.takeover {
                    tracing::warn!(instance = id, "an instance has gone silent; taking over its work");
                    write(app, |db| db.delete_instance(&id, Some(said.beat)))?;
                }
                continue;
            }
            for (cluster, bells) in &app.bells {
                if known.and_then(|known| known.said.news.get(cluster)) != said.news.get(cluster) {
                    bells.read.ring();
                    *self.echoes.entry(cluster.clone()).or_default() += 1;
                }
            }
            let is_alive = known.is_some();
            if is_alive && said.group < self.own.group {
                self.own.group.clone_from(&said.group);
            }
            self.others.insert(id, Other { said, changed_at: Instant::now(), is_alive });
        }
        Ok(())
    }

    /// Takes each lease that is free, or whose pass fails where it runs and has not failed here.
    fn take_leases<'a>(
        &mut self,
        app: &App,
        passes: impl Iterator<Item = &'a String>,
        leases: &BTreeMap<String, String>,
    ) -> anyhow::Result<()> {
        let id = &app.peers.id;
        for pass in passes {
            let holder = leases.get(pass);
            let fails_there = holder.and_then(|id| self.others.get(id)).map(|other| other.said.failing.contains(pass));
            if fails_there == Some(false) {
                // It works again, so an old failure here says nothing about the next try.
                app.peers.state.lock().outcomes.remove(pass);
            }
            let is_wanted = fails_there.is_none_or(|fails| fails && !self.own.failing.contains(pass));
            let holds = holder == Some(id) || (is_wanted && write(app, |db| db.take_lease(pass, holder, id))?);
            if holds && self.held.insert(pass.clone()) {
                tracing::info!(pass, "now runs on this instance");
            } else if !holds && self.held.remove(pass) {
                tracing::info!(pass, "now runs on another instance");
            }
        }
        Ok(())
    }

    /// Rings `bell` for those that ask, if the pass runs here, or else takes in the answers to this instance's rings.
    fn relay(&mut self, app: &App, pass: &str, bell: &Bell) {
        if !self.held.contains(pass) {
            let answers = self.others.values().filter_map(|other| other.said.answers.get(pass)?.get(&app.peers.id));
            return bell.answer(answers.max().copied().unwrap_or(0));
        }
        let answers = self.own.answers.entry(pass.to_owned()).or_default();
        answers.retain(|id, _| self.others.contains_key(id));
        self.serving.retain(|(_, id), _| self.others.contains_key(id));
        for (id, other) in &self.others {
            let key = (pass.to_owned(), id.clone());
            if let Some((ask, _)) = self.serving.get(&key).filter(|(_, ring)| bell.has_answered(*ring)).copied() {
                answers.insert(id.clone(), ask);
                self.serving.remove(&key);
            }
            if let Some(ask) = other.said.asks.get(pass).filter(|ask| *ask > answers.get(id).unwrap_or(&0)) {
                self.serving.entry(key).or_insert_with(|| (*ask, bell.ring()));
            }
        }
    }
}
