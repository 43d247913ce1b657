//! Has Kafka divide one cluster's fully read partitions among the instances.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use crate::app::App;
use crate::app::bell::Bell;
use crate::app::read::read_in_full;
use crate::app::service::Pass;
use crate::config::OWN_GROUP_PREFIX;
use crate::kafka::{Assignment, Connection, Membership};

const WAIT: Duration = Duration::from_millis(200);

pub struct Divider {
    cluster: String,
    connection: Connection,
    membership: Option<Membership>,
    topics: BTreeSet<String>,
    /// The reader's bell's count when `topics` was loaded.
    rings: Option<u64>,
    /// The share that the reader was last woken for.
    announced: Option<Arc<Assignment>>,
    /// Joining failed, and has not worked since.
    is_refused: bool,
}

impl Pass for Divider {
    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        let divided = self.divide(app);
        let is_member = divided.as_ref().is_ok_and(|is_member| *is_member);
        if !is_member {
            app.peers.set_share(&self.cluster, None);
        }
        let share = app.peers.share(&self.cluster);
        if share != self.announced {
            let partitions = share.as_ref().map(|share| share.values().map(BTreeSet::len).sum::<usize>());
            let partitions = partitions.map_or("all".to_owned(), |count| count.to_string());
            tracing::info!(cluster = self.cluster, partitions, "this instance's share of the reading has changed");
            self.announced = share;
            app.bells(&self.cluster).read.ring();
        }
        if !is_member {
            // Last, as leaving can wait on a broker that is down.
            self.membership = None;
        }
        divided
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.bells(&self.cluster).divide
    }

    fn interval(&self, app: &App) -> Duration {
        if self.is_refused { app.peers.takeover } else { WAIT }
    }

    fn finish(&mut self, _: &App) {
        self.membership = None;
    }
}

impl Divider {
    pub fn new(cluster: &str, connection: &Connection) -> Self {
        let (cluster, connection) = (cluster.to_owned(), connection.clone());
        Self {
            cluster,
            connection,
            membership: None,
            topics: BTreeSet::new(),
            rings: None,
            announced: None,
            is_refused: false,
        }
    }

    /// Returns whether this instance belongs in the group.
    fn divide(&mut self, app: &App) -> anyhow::Result<bool> {
        let Some(id) = app.peers.group() else { return Ok(false) };
        let group = format!("{OWN_GROUP_PREFIX}{id}-{}", self.cluster);
        let rings = Some(app.bells(&self.cluster).read.rings());
        let topics = if rings == self.rings { self.topics.clone() } else { read_in_full(app, &self.cluster)? };
        let resubscribes = topics != self.topics;
        (self.topics, self.rings) = (topics, rings);
        if self.topics.is_empty() {
            return Ok(false);
        }
        let assignment = self.serve(app, &group, resubscribes).with_context(|| {
            format!(
                "every instance reads every partition, as the group `{group}` cannot be joined (it needs Read on \
                 groups prefixed `{OWN_GROUP_PREFIX}`)"
            )
        });
        match assignment {
            Ok(Some(mut share)) => {
                for topic in &self.topics {
                    share.entry(topic.clone()).or_default();
                }
                app.peers.set_share(&self.cluster, Some(share));
                self.is_refused = false;
            }
            // The last share stands for a while, and lapses if no other comes.
            Ok(None) => {}
            Err(error) => {
                self.is_refused = true;
                return Err(error);
            }
        }
        Ok(true)
    }

    fn serve(&mut self, app: &App, group: &str, resubscribes: bool) -> crate::kafka::Result<Option<Assignment>> {
        let membership = match self.membership.take().filter(|membership| membership.group() == group) {
            Some(membership) if resubscribes => membership.subscribe(&self.topics).map(|()| membership)?,
            Some(membership) => membership,
            None => Membership::join(&self.connection, group, &self.topics, app.peers.takeover)?,
        };
        self.membership.insert(membership).assignment(WAIT)
    }
}
