//! Changes in the live stream: listing them, and closing them.

mod notice;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::dossier::{Dossier, known_topic};
use super::requests::{Deprecate, Target};
use super::{Actor, App, Error, Result};
use crate::domain::deprecation::Deprecation;
use crate::domain::drift::{Closing, Finding, Impact};
use crate::domain::words;
use crate::store::{Db, FindingsOf};

/// The most findings in one list.
const MAX_LISTED: usize = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct DriftQuery {
    pub cluster: Option<String>,
    pub topic: Option<String>,
    /// Closed findings too.
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OfFinding {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FindingView {
    #[serde(flatten)]
    pub finding: Finding,
    /// Names are in backticks.
    pub title: String,
    /// By the groups' usage as it is now.
    #[serde(flatten)]
    pub impact: Impact,
    pub can_be_deprecated: bool,
    /// The id of the field's deprecation, if it has one.
    pub deprecation: Option<String>,
}

impl App {
    /// Open ones first, then the newest.
    pub fn findings(&self, query: &DriftQuery) -> Result<Vec<FindingView>> {
        let is_narrowed = query.cluster.is_some() || query.topic.is_some();
        let cluster = is_narrowed.then(|| self.cluster_name(query.cluster.as_deref())).transpose()?;
        self.store.read(|db| {
            cluster.zip(query.topic.as_deref()).map(|(cluster, topic)| known_topic(db, cluster, topic)).transpose()?;
            let of = FindingsOf { cluster, topic: query.topic.as_deref(), only_open: !query.all };
            let mut findings = db.findings(of, MAX_LISTED)?;
            findings.retain(|own| self.settings.clusters.contains_key(&own.cluster));
            self.finding_views(db, findings)
        })
    }

    pub fn count_findings(&self, are_open: bool) -> Result<usize> {
        Ok(self.store.read(|db| db.count_findings(&self.cluster_names(), are_open))? as usize)
    }

    /// Those at `places` among all that are open, newest first.
    pub fn open_findings(&self, places: Range<usize>) -> Result<Vec<FindingView>> {
        self.store.read(|db| {
            let findings = db.findings_page(&self.cluster_names(), true, places)?;
            self.finding_views(db, findings)
        })
    }

    /// Those at `places` among all that are closed, newest first, each with the id of its field's deprecation.
    pub fn closed_findings(&self, places: Range<usize>) -> Result<Vec<(Finding, Option<String>)>> {
        self.store.read(|db| {
            let findings = db.findings_page(&self.cluster_names(), false, places)?;
            with_deprecations(db, findings)
        })
    }

    fn cluster_names(&self) -> Vec<&str> {
        self.settings.clusters.keys().map(String::as_str).collect()
    }

    pub fn dismiss_finding(&self, id: &str, actor: &Actor) -> Result<FindingView> {
        let closing = Closing::Dismissed { at: self.now(), by: actor.name.clone() };
        self.close_finding(&self.finding(id)?, closing, actor)
    }

    /// Opens a deprecation of the field that went, which then follows who still reads it.
    pub fn deprecate_finding(&self, id: &str, actor: &Actor) -> Result<FindingView> {
        let finding = self.finding(id)?;
        let subject = finding.sign.subject().ok_or_else(|| {
            Error::Refused("only a field that is gone, renamed or emptied can be turned into a deprecation".to_owned())
        })?;
        let target = Target {
            cluster: Some(finding.cluster.clone()),
            topic: finding.topic.clone(),
            kind: subject.kind(finding.sign.scope.event.as_deref()),
        };
        self.deprecate(&Deprecate { replacement: subject.replacement(), ..target.into() }, actor)?;
        self.close_finding(&finding, Closing::Deprecated { at: self.now(), by: actor.name.clone() }, actor)
    }

    fn finding(&self, id: &str) -> Result<Finding> {
        words::check_name("id", id).map_err(Error::Invalid)?;
        let found = self.store.read(|db| db.finding(&id.trim().to_lowercase()))?;
        found.ok_or_else(|| Error::NotFound(format!("there is no finding `{id}`; `lastreader drift --all` lists them")))
    }

    fn close_finding(&self, finding: &Finding, closing: Closing, actor: &Actor) -> Result<FindingView> {
        let Finding { id, cluster, topic, .. } = finding;
        self.edit_topic(cluster, topic, actor, |edit| {
            let mut current = edit.db.finding(id)?.unwrap_or_else(|| finding.clone());
            if current.closed.is_none() {
                edit.record(cluster, topic, None, None, format!("closed the finding that {}", current.sign.title()))?;
                current.closed = Some(closing);
                edit.db.put_finding(&current)?;
            }
            Ok(self.finding_views(edit.db, vec![current])?.remove(0))
        })
    }

    fn finding_views(&self, db: &mut Db, findings: Vec<Finding>) -> Result<Vec<FindingView>> {
        let mut dossiers = BTreeMap::new();
        for cluster in BTreeSet::from_iter(findings.iter().map(|own| &own.cluster)) {
            let topics = findings.iter().filter(|own| own.cluster == *cluster).map(|own| own.topic.as_str());
            let topics = Vec::from_iter(BTreeSet::from_iter(topics));
            dossiers.insert(cluster.clone(), Dossier::load_each(db, cluster, &topics)?);
        }
        let view = |(finding, deprecation): (Finding, Option<String>)| {
            let (dossier, sign) = (&dossiers[&finding.cluster][&finding.topic], &finding.sign);
            FindingView {
                title: sign.title(),
                impact: Impact::of(sign, &dossier.readers(self), &dossier.census, &self.settings.timing(), self.now()),
                can_be_deprecated: deprecation.is_none() && sign.subject().is_some(),
                deprecation,
                finding,
            }
        };
        Ok(with_deprecations(db, findings)?.into_iter().map(view).collect())
    }
}

/// Each finding with the id of its field's deprecation: the one for its event type, or else the one for all.
fn with_deprecations(db: &mut Db, findings: Vec<Finding>) -> Result<Vec<(Finding, Option<String>)>> {
    let possible_ids = |Finding { cluster, topic, sign, .. }: &Finding| {
        let events = sign.scope.event.as_deref().map(Some).into_iter().chain([None]);
        let kinds = events.filter_map(|event| Some(sign.subject()?.kind(event)));
        Vec::from_iter(kinds.map(|kind| Deprecation::id_for(cluster, topic, &kind)))
    };
    let possible = Vec::from_iter(findings.iter().map(possible_ids));
    let stored = db.deprecations_among(&Vec::from_iter(possible.iter().flatten().map(String::as_str)))?;
    let ids = possible.into_iter().map(|ids| ids.into_iter().find(|id| stored.contains(id)));
    Ok(findings.into_iter().zip(ids).collect())
}
