//! Changes in the live stream: listing them, and closing them.

mod notice;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use super::dossier::{Dossier, known_topic};
use super::requests::{Deprecate, Target};
use super::{Actor, App, Error, Result};
use crate::domain::deprecation::Deprecation;
use crate::domain::drift::{Closing, Finding, Impact};
use crate::domain::words;
use crate::store::{Db, FindingsOf};

/// The most findings in one list.
pub const MAX_LISTED: usize = 500;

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
            let mut dossiers = BTreeMap::new();
            let mut views = Vec::new();
            let findings = db.findings(of, MAX_LISTED)?.into_iter();
            for finding in findings.filter(|own| self.settings.clusters.contains_key(&own.cluster)) {
                let dossier = match dossiers.entry((finding.cluster.clone(), finding.topic.clone())) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Dossier::load(db, &finding.cluster, &finding.topic)?),
                };
                views.push(self.finding_view(db, dossier, finding)?);
            }
            Ok(views)
        })
    }

    pub fn count_open_findings(&self) -> Result<i64> {
        let clusters: Vec<&str> = self.settings.clusters.keys().map(String::as_str).collect();
        Ok(self.store.read(|db| db.count_open_findings(&clusters))?)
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
            let dossier = Dossier::load(edit.db, cluster, topic)?;
            self.finding_view(edit.db, &dossier, current)
        })
    }

    fn finding_view(&self, db: &mut Db, dossier: &Dossier, finding: Finding) -> Result<FindingView> {
        let Finding { cluster, topic, sign, .. } = &finding;
        let mut deprecation = None;
        for in_event in [None, sign.scope.event.as_deref()] {
            if let Some(subject) = sign.subject() {
                let found = db.deprecation(&Deprecation::id_for(cluster, topic, &subject.kind(in_event)))?;
                deprecation = found.map(|own| own.id).or(deprecation);
            }
        }
        Ok(FindingView {
            title: sign.title(),
            impact: Impact::of(sign, &dossier.readers(self), &dossier.census, &self.settings.timing(), self.now()),
            can_be_deprecated: deprecation.is_none() && sign.subject().is_some(),
            deprecation,
            finding,
        })
    }
}
