//! A planned removal, with its settings and what people have said about it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::cluster::BlindSpot;
use super::label::Sources;
use super::reason::{Code, Level, Step};
use super::standing::State;
use super::subject::{Kind, Subject};
use super::time::{Span, Time};
use super::topic::Topic;
use super::words::shell;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deprecation {
    pub id: String,
    pub cluster: String,
    pub topic: String,
    pub subject: Subject,
    pub in_event: Option<String>,
    pub terms: Terms,
    /// Where the event type and version were read from when it was opened.
    pub sources: Sources,
    pub opened_at: Time,
    /// The topic's id and each log's end at that moment: reading goes forward and backward from there.
    pub opened_on: (String, Vec<i64>),
    pub closed_at: Option<Time>,
    pub reopened_at: Option<Time>,
    pub waivers: Vec<Waiver>,
    pub answers: BTreeMap<String, Answer>,
    /// What each group's state has been.
    pub tracks: BTreeMap<String, Track>,
    /// Each step's verdict as last written to the history.
    pub verdicts: BTreeMap<Step, Level>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Terms {
    /// How long all must have been well before it counts.
    pub quiet: Span,
    /// A margin after the last old message has left the log.
    pub rollout: Span,
    /// The date promised to consumers.
    #[schema(value_type = Option<DateTime>)]
    pub not_before: Option<Time>,
    /// False when nobody rereads the topic, so old messages count only until every group has passed them.
    pub replay: bool,
    /// In Avro and Protobuf, a field that holds its default counts as having a value.
    pub default_is_value: bool,
    pub owner: Option<String>,
    pub note: Option<String>,
    /// A link to a migration guide.
    pub guide: Option<String>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            quiet: Span::days(7),
            rollout: Span::ZERO,
            not_before: None,
            replay: true,
            default_is_value: false,
            owner: None,
            note: None,
            guide: None,
        }
    }
}

/// A team's word on one deprecation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = GivenAnswer)]
pub struct Answer {
    /// Missing for "not affected".
    #[schema(value_type = Option<DateTime>)]
    pub migrating_by: Option<Time>,
    pub by: String,
    #[schema(value_type = DateTime)]
    pub at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Waiver {
    pub excuses: Excused,
    pub because: String,
    #[schema(value_type = DateTime)]
    pub until: Time,
    pub by: String,
    #[schema(value_type = DateTime)]
    pub at: Time,
}

/// What a waiver covers: only what was known when it was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Excused {
    Group { group: String, state: State, strict: bool },
    Reason { code: Code, blind_spots: BTreeSet<BlindSpot> },
}

impl Excused {
    /// The group's name or the reason's code.
    pub fn name(&self) -> &str {
        match self {
            Self::Group { group, .. } => group,
            Self::Reason { code, .. } => code.name(),
        }
    }

    pub fn has_same_target(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.name() == other.name()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Track {
    /// Before any waiver.
    pub state: State,
    /// When it last stopped being `reading` or `unknown`.
    pub released_at: Option<Time>,
}

impl Deprecation {
    pub fn open(
        cluster: &str,
        name: &str,
        topic: &Topic,
        subject: Subject,
        in_event: Option<String>,
        now: Time,
    ) -> Self {
        Self {
            id: Self::id_for(cluster, name, &subject.kind(in_event.as_deref())),
            cluster: cluster.to_owned(),
            topic: name.to_owned(),
            subject,
            in_event,
            terms: Terms::default(),
            sources: Sources::usual(),
            opened_at: now,
            opened_on: (topic.id.clone(), topic.logs.iter().map(|log| log.end).collect()),
            closed_at: None,
            reopened_at: None,
            waivers: Vec::new(),
            answers: BTreeMap::new(),
            tracks: BTreeMap::new(),
            verdicts: BTreeMap::new(),
        }
    }

    /// Derived from what is deprecated, so links and badges stay the same wherever the database is rebuilt.
    pub fn id_for(cluster: &str, topic: &str, kind: &Kind) -> String {
        digest(&(cluster, topic, kind))
    }

    pub fn kind(&self) -> Kind {
        self.subject.kind(self.in_event.as_deref())
    }

    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    /// `TOPIC KIND`, to put in a command.
    pub fn arguments(&self) -> String {
        format!("{} {}{}", shell(&self.topic), self.kind().flags(), cluster_flag(&self.cluster))
    }

    /// For a sentence, with names in backticks.
    pub fn title(&self) -> String {
        let in_event = self.in_event.as_ref().map(|event| format!(" in `{event}`")).unwrap_or_default();
        match &self.subject {
            Subject::WholeTopic { .. } => format!("topic `{}`", self.topic),
            subject => format!("{subject}{in_event} on `{}`", self.topic),
        }
    }

    pub fn waivers_in_force(&self, now: Time) -> impl Iterator<Item = &Waiver> {
        self.waivers.iter().filter(move |waiver| now < waiver.until)
    }

    /// It has come back from a backup, after which any waiver may have been revoked and any group rolled back.
    pub fn restore(&mut self, now: Time) {
        self.waivers.iter_mut().for_each(|waiver| waiver.until = waiver.until.min(now));
        self.tracks.values_mut().for_each(|track| *track = Track { state: State::Unknown, released_at: None });
    }
}

/// The name of the cluster that `--brokers` gives.
pub const DEFAULT_CLUSTER: &str = "default";

/// What a suggested command needs to reach `cluster`.
pub fn cluster_flag(cluster: &str) -> String {
    if cluster == DEFAULT_CLUSTER { String::new() } else { format!(" --cluster {}", shell(cluster)) }
}

/// A short, stable name for a value.
pub fn digest(value: &impl Serialize) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).unwrap_or_default())[..8])
}
