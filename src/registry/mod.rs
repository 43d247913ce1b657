//! The schema registry client. Above all it tells a schema that is gone from one that cannot be had just now.

mod apicurio;
mod confluent;
mod http;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::StatusCode;
use serde::de::IgnoredAny;

use self::http::{Failure, Http, locate};
use crate::config::{RegistryAuth, Secret};
use crate::domain::schema_id::SchemaId;

/// While the registry is down, it is left alone for this long at first, and then for twice as long each time.
const FIRST_REST: Duration = Duration::from_millis(500);
const LONGEST_REST: Duration = Duration::from_secs(15);
/// How long a topic waits for a schema that the registry refuses while it answers other requests.
const PATIENCE: Duration = Duration::from_secs(3600);
/// A replica may not know of a schema that was registered a moment ago.
const REPLICA_LAG: Duration = Duration::from_millis(500);
/// Registries count ids up from 1 or 100,000. One past this is most likely a stray message's bytes.
const LARGEST_LIKELY_ID: u32 = 1 << 24;
/// Unframed binary often starts like a frame. A topic may ask for this many such ids in vain in each period.
const MAX_STRAYS: usize = 50;
const STRAY_PERIOD: Duration = Duration::from_secs(3600);
const MAX_REFERENCES: usize = 1000;

#[derive(Debug)]
pub struct Registered {
    /// `AVRO`, `PROTOBUF` or `JSON`.
    pub format: String,
    pub text: String,
    /// Name and text, of indirect references too.
    pub references: Vec<(String, String)>,
    /// Subject and version, oldest first.
    versions: Vec<(String, String)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Miss {
    Gone,
    /// The registry works, but will not give this schema, and waiting for it has been given up.
    Refused,
    /// For now, and why.
    Unavailable(String),
}

pub struct Registry {
    http: Http,
    patience: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outage: Option<Outage>,
    /// By topic: the first and the latest of a run of refusals.
    refusals: HashMap<String, (Instant, Instant)>,
    /// By topic: when the period began, and how many ids have been asked for since the last that existed.
    strays: HashMap<String, (Instant, usize)>,
    last_waited_for_replica: Option<Instant>,
}

struct Outage {
    problem: String,
    since: Instant,
    rest: Duration,
}

impl Registry {
    /// Makes no request. The files in `auth` are sought from `folder`.
    pub fn new(url: &Secret, auth: &RegistryAuth, folder: &Path) -> anyhow::Result<Self> {
        Ok(Self { http: Http::new(url, auth, folder)?, patience: PATIENCE, state: Mutex::default() })
    }

    /// Sets how long a refused schema is waited for.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Without user or password.
    pub fn url(&self) -> &str {
        self.http.base.as_str().trim_end_matches('/')
    }

    /// Whether the registry answers this account.
    pub fn check(&self) -> Result<(), String> {
        let subjects = self.http.json::<Vec<IgnoredAny>>(&locate(&self.http.base, &["subjects"], &[("limit", "1")]));
        subjects.map(drop).map_err(|failure| self.explain(&failure))
    }

    pub fn schema(&self, id: SchemaId, topic: &str) -> Result<Registered, Miss> {
        if is_likely(id) && !matches!(id, SchemaId::Guid(_)) {
            return self.ask(id, topic);
        }
        if *self.state.lock().strays_of(topic) >= MAX_STRAYS {
            return Err(Miss::Gone);
        }
        let answer = self.ask(id, topic);
        match answer {
            Ok(_) => *self.state.lock().strays_of(topic) = 0,
            Err(Miss::Gone | Miss::Refused) => *self.state.lock().strays_of(topic) += 1,
            Err(Miss::Unavailable(_)) => {}
        }
        answer
    }

    fn ask(&self, id: SchemaId, topic: &str) -> Result<Registered, Miss> {
        if let Some(outage) = self.state.lock().outage.as_ref().filter(|outage| outage.since.elapsed() < outage.rest) {
            return Err(Miss::Unavailable(outage.problem.clone()));
        }
        let mut fetched = self.fetch(id, topic);
        if matches!(fetched, Err(Failure::NotFound)) && is_likely(id) && self.waits_for_replica() {
            fetched = self.fetch(id, topic);
        }
        let outage = match &fetched {
            Err(failure @ Failure::Down(_)) => Some(self.explain(failure)),
            Err(Failure::Refused(_)) => self.check().err(),
            _ => None,
        };
        let mut state = self.state.lock();
        let rest = state.outage.take().map_or(FIRST_REST, |last| LONGEST_REST.min(last.rest * 2));
        if let Some(problem) = outage {
            state.outage = Some(Outage { problem: problem.clone(), since: Instant::now(), rest });
            state.refusals.clear();
            return Err(Miss::Unavailable(problem));
        }
        fetched.map_err(|failure| match (&failure, id) {
            // A registry with no such call has given out no GUID.
            (Failure::NotFound, _) | (Failure::Refused(StatusCode::NOT_FOUND), SchemaId::Guid(_)) => Miss::Gone,
            _ if !is_likely(id) || state.refused_for(topic) >= self.patience => Miss::Refused,
            _ => Miss::Unavailable(format!("for schema {id}, {}", self.explain(&failure))),
        })
    }

    /// A subject's newest schema, or why it cannot be had.
    pub fn latest(&self, subject: &str) -> Result<Registered, String> {
        confluent::latest(&self.http, subject).map_err(|failure| match failure {
            Failure::NotFound => format!("the registry at {} has no subject `{subject}`", self.url()),
            other => self.explain(&other),
        })
    }

    fn fetch(&self, id: SchemaId, topic: &str) -> Result<Registered, Failure> {
        match id {
            SchemaId::Number(id) if id.cast_signed() > 0 => confluent::by_id(&self.http, id, topic),
            SchemaId::Guid(_) => confluent::by_guid(&self.http, &id.to_string()),
            SchemaId::Global(id) if id.cast_signed() > 0 => apicurio::by_global_id(&self.http, id, topic),
            _ => Err(Failure::NotFound),
        }
    }

    /// Pauses once for a whole run of missing schemas.
    fn waits_for_replica(&self) -> bool {
        let mut state = self.state.lock();
        let waits = state.last_waited_for_replica.is_none_or(|last| last.elapsed() > 10 * REPLICA_LAG);
        if waits {
            state.last_waited_for_replica = Some(Instant::now());
            drop(state);
            std::thread::sleep(REPLICA_LAG);
        }
        waits
    }

    fn explain(&self, failure: &Failure) -> String {
        format!("the registry at {} {failure}", self.url())
    }
}

impl State {
    fn strays_of(&mut self, topic: &str) -> &mut usize {
        let (since, count) = self.strays.entry(topic.to_owned()).or_insert((Instant::now(), 0));
        if since.elapsed() > STRAY_PERIOD {
            (*since, *count) = (Instant::now(), 0);
        }
        count
    }

    /// Notes a refusal, and returns how long the topic has been meeting them.
    fn refused_for(&mut self, topic: &str) -> Duration {
        let now = Instant::now();
        self.refusals.retain(|_, (_, latest)| now - *latest < PATIENCE / 2);
        let (first, latest) = self.refusals.entry(topic.to_owned()).or_insert((now, now));
        *latest = now;
        now - *first
    }
}

fn is_likely(id: SchemaId) -> bool {
    !matches!(id, SchemaId::Number(LARGEST_LIKELY_ID..))
}

/// Follows each link once. `fetch` gives a reference's name and text, and its own links.
fn gather_references<Link: Clone + Eq + Hash>(
    mut pending: Vec<Link>,
    fetch: impl Fn(&Link) -> Result<((String, String), Vec<Link>), Failure>,
) -> Result<Vec<(String, String)>, Failure> {
    let (mut followed, mut references, mut next) = (HashSet::new(), Vec::<(String, String)>::new(), 0);
    // Nearest first: where two versions go by one name, the one that the schema itself names is meant.
    while let Some(link) = pending.get(next).cloned().filter(|_| followed.len() < MAX_REFERENCES) {
        next += 1;
        if followed.insert(link.clone()) {
            let (reference, links) = fetch(&link)?;
            if references.iter().all(|(name, _)| *name != reference.0) {
                references.push(reference);
                pending.extend(links);
            }
        }
    }
    Ok(references)
}

impl Registered {
    /// Its version under the subject that a producer to `topic` would have used for a record called `name`.
    ///
    /// A schema that was deleted and registered again keeps its first version, so that a message's never changes.
    pub fn version(&self, topic: &str, name: Option<&str>) -> Option<&str> {
        let mut by_subject = BTreeMap::new();
        for (subject, version) in &self.versions {
            by_subject.entry(subject.as_str()).or_insert(version.as_str());
        }
        let closeness = |subject: &str| {
            // A subject in a context is spelled `:.context:subject`.
            let subject =
                subject.strip_prefix(":.").and_then(|rest| rest.split_once(':')).map_or(subject, |(_, own)| own);
            match subject.strip_prefix(topic).and_then(|rest| rest.strip_prefix('-')) {
                Some("value") => 3,
                Some(rest) if rest != "key" && !rest.ends_with("-key") && !rest.ends_with("-value") => 2,
                _ => u8::from(Some(subject) == name),
            }
        };
        let best = by_subject.keys().map(|subject| closeness(subject)).max()?;
        let mut versions = by_subject.into_iter().filter(|(subject, _)| closeness(subject) == best);
        let (_, first) = versions.next()?;
        versions.all(|(_, other)| other == first).then_some(first)
    }
}
