//! What producers' and consumers' CI pipelines ask. None of it changes anything.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::dossier::Dossier;
use super::requests::UsageReport;
use super::usage::statement;
use super::{App, Error, Result};
use crate::config::TopicSettings;
use crate::domain::census::Census;
use crate::domain::change::Drafts;
use crate::domain::change::gate::{Cover, Gatekeeper, Removal, Ruling};
use crate::domain::dependents::Dependents;
use crate::domain::holdings::Holdings;
use crate::domain::holdings::fixtures::Fixtures;
use crate::domain::holdings::readable::{Finding, Proof, Readable, Trial};
use crate::domain::label::Source;
use crate::domain::path::Path;
use crate::domain::reason::Step;
use crate::domain::subject::Subject;
use crate::domain::time::{self, Time};
use crate::domain::usage::{MAX_USAGE_PATHS, UsageSource};
use crate::domain::value::Types;
use crate::store::Db;

/// What producers may still be writing to a topic, and the settings by which it was read.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Live {
    /// In a form that only the same release of the command line reads.
    #[schema(value_type = Object)]
    pub census: Census,
    /// What the log still holds, however old.
    #[schema(value_type = Object)]
    pub in_log: Census,
    pub drafts: Drafts,
    pub event: Option<Source>,
    pub version: Option<Source>,
    pub unwrap: Option<bool>,
    /// Set when only a part of the log has been read.
    pub sampling: Option<String>,
    /// Set when the census is out of date.
    pub staleness: Option<String>,
}

impl Live {
    /// Settings by which example messages are read as the topic's are.
    pub fn settings(&self) -> TopicSettings {
        let (event, version, maps) =
            (self.event.clone(), self.version.clone(), self.census.maps.iter().cloned().collect());
        TopicSettings { event, version, unwrap: self.unwrap, maps, ..TopicSettings::default() }
    }
}

/// Asks whether deprecations clear what a change takes away.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub cluster: Option<String>,
    pub topic: String,
    pub step: Step,
    pub removals: Vec<Removal>,
}

/// Asks whether a release with this usage could read all that is retained.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DryRun {
    pub usage: UsageReport,
    /// The types that its decoder takes, by path.
    #[serde(default)]
    pub accepts: BTreeMap<Path, Types>,
    /// The other paths from which its decoder takes a field.
    #[serde(default)]
    pub aliases: BTreeMap<Path, BTreeSet<Path>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct DryRunResult {
    /// The worst finding's level.
    pub readable: Readable,
    pub findings: Vec<Finding>,
    /// The share of the log that has been read.
    pub coverage: f64,
    #[schema(value_type = Option<DateTime>)]
    pub as_of: Option<Time>,
}

impl App {
    fn with_holdings<T>(
        &self,
        cluster: Option<&str>,
        topic: &str,
        answer: impl Fn(&mut Db, &Dossier, &Holdings) -> Result<T>,
    ) -> Result<T> {
        let cluster = self.cluster_name(cluster)?;
        self.store.read(|db| {
            let (dossier, contents) = (Dossier::load(db, cluster, topic)?, db.contents(cluster, topic)?);
            answer(db, &dossier, &Holdings::new(&dossier.census, &dossier.topic, &contents))
        })
    }

    /// Why the census may no longer describe the log.
    fn staleness(&self, dossier: &Dossier) -> Option<String> {
        let (as_of, now) = (dossier.topic.observed_at(dossier.cluster.observed_at), self.now());
        let unobserved = as_of.is_none_or(|at| at + self.settings.stale_after < now).then(|| {
            format!("The topic was last observed {}.", as_of.map_or("never".to_owned(), |at| time::relative(at, now)))
        });
        unobserved.or_else(|| Some(format!("The topic cannot be read: {}.", dossier.census.problem.as_ref()?)))
    }

    pub fn live(&self, cluster: Option<&str>, topic: &str) -> Result<Live> {
        self.with_holdings(cluster, topic, |_, dossier, holdings| {
            let TopicSettings { drafts, event, version, unwrap, .. } =
                self.settings.topic(&dossier.cluster_name, topic);
            let (census, sampling) = (holdings.live(self.settings.longest_idle), holdings.sampling());
            Ok(Live {
                census,
                in_log: holdings.in_log(),
                drafts,
                event,
                version,
                unwrap,
                sampling,
                staleness: self.staleness(dossier),
            })
        })
    }

    /// One ruling for each removal.
    pub fn gate(&self, request: &Gate) -> Result<Vec<Ruling>> {
        let (cluster, topic) = (self.cluster_name(request.cluster.as_deref())?, request.topic.as_str());
        if request.removals.len() > MAX_USAGE_PATHS {
            return Err(Error::Invalid(format!("removals: must not list more than {MAX_USAGE_PATHS}")));
        }
        self.store.read(|db| {
            let dossier = Dossier::load(db, cluster, topic)?;
            let (covers, readers) = (dossier.judge_all(self, db, Cover::of)?, dossier.readers(self));
            let (census, timing, now) = (&dossier.census, self.settings.timing(), self.now());
            let keeper = Gatekeeper { cluster, topic, step: request.step, census, covers: &covers };
            let dependents =
                |subject: &Subject, event: Option<&str>| Dependents::of(subject, event, &readers, census, &timing, now);
            Ok(request.removals.iter().map(|removal| keeper.rule(removal, dependents)).collect())
        })
    }

    pub fn fixtures(&self, cluster: Option<&str>, topic: &str) -> Result<Fixtures> {
        self.with_holdings(cluster, topic, |db, dossier, holdings| {
            if holdings.coverage <= 0.0 {
                let why = self.staleness(dossier).unwrap_or_else(|| "Try again after the next pass.".to_owned());
                return Err(Error::Refused(format!("no message in `{topic}` has been read yet. {why}")));
            }
            let deprecations = db.deprecations(&dossier.cluster_name, topic)?;
            let paths = deprecations.iter().flat_map(|deprecation| match &deprecation.subject {
                Subject::Field { path, replacement } => [Some(path), replacement.as_ref()],
                Subject::Require { path } => [Some(path), None],
                _ => [None, None],
            });
            let mut fixtures = holdings.fixtures(&Vec::from_iter(paths.flatten().collect::<BTreeSet<_>>()));
            fixtures.notes.extend(self.staleness(dossier));
            Ok(fixtures)
        })
    }

    pub fn dry_run(&self, DryRun { usage, accepts, aliases }: &DryRun) -> Result<DryRunResult> {
        let needs = statement(usage, UsageSource::Declared, self.now())?.needs;
        let draft_warning = self.draft_warning(usage)?;
        self.with_holdings(usage.cluster.as_deref(), &usage.topic, |db, dossier, holdings| {
            let proofs = dossier.judge_all(self, db, |judgement| Proof::of(&judgement.evidence))?;
            let (timing, own) = (self.settings.timing(), dossier.groups.get(&usage.group));
            let current = own.into_iter().flat_map(|group| group.usage.current(&timing, self.now()));
            let current: Vec<_> = current.map(|statement| &statement.needs).collect();
            let mut findings =
                Trial { holdings, needs: &needs, accepts, aliases, current: &current, proofs: &proofs }.findings();
            findings.extend(self.staleness(dossier).map(|message| Finding { level: Readable::Unknown, message }));
            findings.extend(draft_warning.clone().map(|message| Finding { level: Readable::Yes, message }));
            findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
            Ok(DryRunResult {
                readable: findings.first().map_or(Readable::Yes, |worst| worst.level),
                findings,
                coverage: holdings.coverage,
                as_of: dossier.topic.observed_at(dossier.cluster.observed_at),
            })
        })
    }

    pub fn draft_warning(&self, report: &UsageReport) -> Result<Option<String>> {
        let drafts = self.settings.topic(self.cluster_name(report.cluster.as_deref())?, &report.topic).drafts;
        Ok(drafts.warning([&statement(report, UsageSource::Declared, self.now()).map(|own| own.needs)?]))
    }
}
