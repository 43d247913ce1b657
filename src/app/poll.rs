//! One pass over a cluster: its topics, their logs and retention, and every group's position.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::App;
use super::bell::Bell;
use super::service::Pass;
use crate::domain::cluster::{BlindSpot, Cluster};
use crate::domain::group::Presence;
use crate::domain::time::Time;
use crate::domain::topic::{Retention, Stall, Topic};
use crate::domain::words;
use crate::kafka::{self, BrokerSettings, Connection, Groups, Inspector};

/// How often the settings of brokers, and of topics with no deprecation, are read again.
const SETTINGS_INTERVAL: Duration = Duration::from_secs(600);

pub struct Poller {
    name: String,
    connection: Connection,
    inspector: Inspector,
    /// What the database holds, so that only changes are written. Dropped whenever that is in doubt.
    stored: Option<Stored>,
    listed: BTreeSet<String>,
    settings_read_at: Option<Instant>,
}

struct Stored {
    cluster: Cluster,
    topics: BTreeMap<String, Topic>,
    presences: BTreeMap<String, BTreeMap<String, Presence>>,
}

/// What Kafka answered.
struct Look {
    at: Time,
    cluster_id: Option<String>,
    broker: BrokerSettings,
    groups: Groups,
    topics: BTreeMap<String, TopicLook>,
    retention: BTreeMap<String, Option<Retention>>,
}

enum TopicLook {
    Logs { id: String, bounds: Vec<(i64, i64)> },
    Deleted,
    Failed(String),
}

impl Pass for Poller {
    const LEASED: bool = true;

    fn run(&mut self, app: &App) -> anyhow::Result<bool> {
        let polled = self.poll(app);
        let bells = app.bells(&self.name);
        bells.read.ring();
        bells.sample.ring();
        // Verdicts change with time too, and above all when Kafka cannot be reached.
        app.review_cluster(&self.name)?;
        app.overview.bell.ring();
        // What was seen could not be saved over another instance's newer picture, so look again at once.
        polled.map(|saved| !saved)
    }

    fn bell<'a>(&self, app: &'a App) -> &'a Bell {
        &app.bells(&self.name).poll
    }
}

impl Poller {
    pub fn new(name: &str, connection: &Connection) -> kafka::Result<Self> {
        let inspector = Inspector::new(connection)?;
        Ok(Self {
            name: name.to_owned(),
            connection: connection.clone(),
            inspector,
            stored: None,
            listed: BTreeSet::new(),
            settings_read_at: None,
        })
    }

    fn poll(&mut self, app: &App) -> anyhow::Result<bool> {
        let name = &self.name.clone();
        let load = |db: &mut crate::store::Db| {
            anyhow::Ok(Stored {
                cluster: db.cluster(name)?,
                topics: db.topics(name)?,
                presences: db.all_presences(name)?,
            })
        };
        // Loaded afresh now and then, so that what has been pruned leaves memory too.
        let is_recent = self.settings_read_at.is_some_and(|at| at.elapsed() <= SETTINGS_INTERVAL);
        let mut stored = self.stored.take().filter(|_| is_recent).map_or_else(|| app.store.read(load), Ok)?;
        let deprecated = app.store.read(|db| db.deprecated_topics(name))?;
        let before = stored.cluster.clone();
        let look = self.look(app, &stored, &deprecated);
        // librdkafka can go on asking a broker through a connection that it has given up for good.
        if look.as_ref().map_or(true, |look| look.groups.unanswered) {
            self.inspector = Inspector::new(&self.connection)?;
        }
        let (mut topics, mut presences) = (Vec::new(), Vec::new());
        match &look {
            Ok(look) => {
                topics = stored.take_topics(look);
                presences = stored.take_groups(look);
                self.take_cluster(app, &mut stored.cluster, look)?;
            }
            Err(error) => stored.cluster.problem = Some(error.to_string()),
        }
        let saved = app.store.write(|db| {
            db.lock(&format!("cluster {name}"))?;
            // Another instance has polled since, so this picture is the older one.
            if db.cluster(name)?.observed_at != before.observed_at {
                return anyhow::Ok(false);
            }
            db.put_topics(name, topics.iter().map(|topic| (topic.as_str(), &stored.topics[topic])))?;
            db.put_presences(
                name,
                presences
                    .iter()
                    .map(|(topic, group)| (topic.as_str(), group.as_str(), &stored.presences[topic][group])),
            )?;
            if stored.cluster != before {
                db.put_cluster(name, &stored.cluster)?;
            }
            Ok(true)
        })?;
        self.stored = saved.then_some(stored);
        Ok(look.map(|_| saved)?)
    }

    fn look(&mut self, app: &App, stored: &Stored, deprecated: &BTreeMap<String, i64>) -> kafka::Result<Look> {
        let (at, settings) = (app.now(), &app.settings.clusters[&self.name]);
        let cluster = self.inspector.cluster()?;
        // A known topic that is not listed is asked for by name, which tells "deleted" from "hidden by an ACL".
        let known = stored.topics.iter().filter(|(_, topic)| topic.deleted_at.is_none()).map(|(name, _)| name.clone());
        let mut topics: BTreeMap<_, _> =
            known.map(|name| (name, TopicLook::Failed("the settings no longer watch it".to_owned()))).collect();
        let listed = self.inspector.topic_names()?;
        let names: BTreeSet<&str> = listed
            .iter()
            .chain(topics.keys())
            .map(String::as_str)
            .filter(|name| app.settings.watches(&self.name, name))
            .collect();
        let described = self.inspector.topics(&Vec::from_iter(names))?;
        let sizes: Vec<_> = described
            .iter()
            .filter_map(|(name, topic)| Some((name.as_str(), topic.as_ref().ok()?.partitions)))
            .collect();
        // Commits come before log ends, or a healthy group could appear to be past the end.
        let groups = match &settings.groups {
            Some(stated) => self.inspector.stated_groups(stated, &sizes),
            None => self.inspector.groups(cluster.may_describe, &self.listed),
        };
        self.listed.clone_from(&groups.listed);
        let led: Vec<_> = sizes
            .iter()
            .copied()
            .filter(|(name, _)| described[*name].as_ref().is_ok_and(|topic| topic.has_leaders))
            .collect();
        let mut bounds = self.inspector.bounds(&led);
        for (name, topic) in &described {
            let look = match (topic, bounds.remove(name.as_str())) {
                (Ok(topic), Some(Ok(bounds))) => TopicLook::Logs { id: topic.id.clone(), bounds },
                (Ok(_), Some(Err(error))) => TopicLook::Failed(error.to_string()),
                (Ok(_), None) => TopicLook::Failed("a partition has no leader".to_owned()),
                (Err(error), _) if error.is_unknown_topic() => TopicLook::Deleted,
                (Err(error), _) => TopicLook::Failed(error.to_string()),
            };
            topics.insert(name.clone(), look);
        }
        let all_due = self.settings_read_at.is_none_or(|at| at.elapsed() > SETTINGS_INTERVAL);
        let is_new = |name: &str| {
            described[name].as_ref().is_ok_and(|topic| stored.topics.get(name).is_none_or(|known| known.id != topic.id))
        };
        let due = sizes
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| all_due || deprecated.contains_key(*name) || is_new(name));
        let retention = self.retention(app, due);
        let broker = cluster.broker.filter(|_| all_due && settings.retention_check.is_none());
        let broker = broker.and_then(|broker| self.inspector.broker_settings(broker).ok()).unwrap_or_default();
        if all_due {
            self.settings_read_at = Some(Instant::now());
        }
        Ok(Look { at, cluster_id: cluster.id, broker, groups, topics, retention })
    }

    /// A passing failure leaves a topic out, so that what was known of it stands.
    fn retention<'a>(&self, app: &App, names: impl Iterator<Item = &'a str>) -> BTreeMap<String, Option<Retention>> {
        let stated = |name: &str| app.settings.topic(&self.name, name).stated_retention();
        let (to_ask, known): (Vec<_>, Vec<_>) = names.partition(|name| stated(name).is_none());
        let asked = self.inspector.retention(&to_ask).into_iter().filter_map(|(name, answer)| match answer {
            Ok(retention) => Some((name, retention)),
            Err(error) => error.is_denied().then_some((name, None)),
        });
        asked.chain(known.into_iter().map(|name| (name.to_owned(), stated(name)))).collect()
    }

    fn take_cluster(&self, app: &App, cluster: &mut Cluster, look: &Look) -> anyhow::Result<()> {
        let settings = &app.settings.clusters[&self.name];
        let mut spots = BTreeSet::new();
        for spot in &look.groups.blind_spots {
            let explained = match spot {
                _ if spot.group().is_some_and(|group| words::matches_any(&app.settings.ignore_groups, group)) => true,
                // Its team has said which topics it reads, and it counts there like any other declared reader.
                BlindSpot::TopicsUnknown { group } => {
                    !app.store.read(|db| super::views::topics_read_by(db, &self.name, group))?.is_empty()
                }
                _ => false,
            };
            spots.extend((!explained).then(|| spot.clone()));
        }
        cluster.stated_groups = settings.groups.is_some();
        cluster.retention_check =
            settings.retention_check.or(look.broker.retention_check).unwrap_or(cluster.retention_check);
        cluster.offsets_retention = look.broker.offsets_retention.unwrap_or(cluster.offsets_retention);
        cluster.observe(look.cluster_id.clone(), spots, look.at);
        Ok(())
    }
}

impl Stored {
    /// Returns the names of those that changed.
    fn take_topics(&mut self, look: &Look) -> Vec<String> {
        let mut changed = Vec::new();
        for (name, seen) in &look.topics {
            let known = self.topics.get(name);
            let before = known.and_then(|known| known.observed_at(self.cluster.observed_at));
            let mut topic = known.cloned().unwrap_or_default();
            match seen {
                TopicLook::Logs { id, bounds } => topic.observe(id, bounds, before, look.at),
                TopicLook::Deleted | TopicLook::Failed(_) if known.is_none() => continue,
                TopicLook::Failed(problem) => {
                    topic.stalled = Some(Stall { observed_at: before, problem: problem.clone() })
                }
                TopicLook::Deleted => topic.deleted(look.at),
            }
            topic.retention = look.retention.get(name).copied().unwrap_or(topic.retention);
            if known != Some(&topic) {
                self.topics.insert(name.clone(), topic);
                changed.push(name.clone());
            }
        }
        changed
    }

    /// Returns the topic and group of each presence that changed.
    fn take_groups(&mut self, look: &Look) -> Vec<(String, String)> {
        let (first_pass, nobody) = (self.cluster.observed_at.is_none(), BTreeMap::new());
        let mut changed = Vec::new();
        // An ACL that hides a topic also hides the groups' offsets on it.
        for topic in look.topics.iter().filter(|(_, seen)| !matches!(seen, TopicLook::Failed(_))).map(|(name, _)| name)
        {
            let sightings = look.groups.sightings.get(topic).unwrap_or(&nobody);
            let known = self.presences.entry(topic.clone()).or_default();
            let seen = sightings
                .iter()
                .map(|(group, sighting)| (group, Presence::observe(known.get(group), sighting, first_pass, look.at)));
            let gone = known.iter().filter(|(group, presence)| {
                presence.is_in_kafka() && !sightings.contains_key(*group) && look.groups.would_show(group)
            });
            let all = seen.chain(gone.map(|(group, presence)| (group, presence.forgotten(look.at))));
            let updates: Vec<_> = all
                .filter(|(group, presence)| known.get(*group) != Some(presence))
                .map(|(group, presence)| (group.clone(), presence))
                .collect();
            changed.extend(updates.iter().map(|(group, _)| (topic.clone(), group.clone())));
            known.extend(updates);
        }
        changed
    }
}
