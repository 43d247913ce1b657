//! Loading a topic's evidence.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::case::Case;
use super::{App, Error, Result};
use crate::domain::census::Census;
use crate::domain::cluster::Cluster;
use crate::domain::deprecation::Deprecation;
use crate::domain::group::{Group, Reader};
use crate::domain::renames::Names;
use crate::domain::time::Time;
use crate::domain::topic::Topic;
use crate::domain::verdict::Judgement;
use crate::domain::words;
use crate::store::Db;

/// What is stored about one topic.
pub struct Dossier {
    pub cluster_name: String,
    pub cluster: Cluster,
    pub name: String,
    pub topic: Topic,
    pub census: Arc<Census>,
    /// Their usage is in the writers' names as well as their own, so it must not be stored again.
    pub groups: BTreeMap<String, Group>,
}

/// The topic, or an error that says why it is not known.
pub fn known_topic(db: &mut Db, cluster: &str, name: &str) -> Result<Topic> {
    words::check_name("topic", name).map_err(Error::Invalid)?;
    if let Some(topic) = db.topic(cluster, name)? {
        return Ok(topic);
    }
    let state = db.cluster(cluster)?;
    let hint = match (state.problem, state.observed_at) {
        (Some(problem), _) => format!(" The last pass failed: {problem}."),
        (None, None) => " The first pass over Kafka has not finished.".to_owned(),
        (None, Some(_)) => words::did_you_mean(name, db.topic_names(cluster)?),
    };
    Err(Error::NotFound(format!("topic `{name}` is not known.{hint}")))
}

impl Dossier {
    pub fn load(db: &mut Db, cluster: &str, name: &str) -> Result<Self> {
        let topic = known_topic(db, cluster, name)?;
        Ok(Self::new(cluster, db.cluster(cluster)?, name, topic, db.census(cluster, name)?, db.groups(cluster, name)?))
    }

    /// By name, in as many queries as one alone takes. No name may be given twice.
    pub fn load_each(db: &mut Db, cluster: &str, names: &[&str]) -> Result<BTreeMap<String, Self>> {
        let (state, mut topics) = (db.cluster(cluster)?, db.topics_named(cluster, names)?);
        let parts = db.censuses_on(cluster, names)?.into_iter().zip(db.groups_on(cluster, names)?);
        let dossier = |(name, (census, groups)): (&&str, _)| {
            let topic = topics.remove(*name).map_or_else(|| known_topic(db, cluster, name), Ok)?;
            Ok(((*name).to_owned(), Self::new(cluster, state.clone(), name, topic, census, groups)))
        };
        names.iter().zip(parts).map(dossier).collect()
    }

    fn new(
        cluster_name: &str,
        cluster: Cluster,
        name: &str,
        topic: Topic,
        census: Arc<Census>,
        mut groups: BTreeMap<String, Group>,
    ) -> Self {
        let names = Names::of(&census);
        let statements = groups.values_mut().flat_map(|group| &mut group.usage.statements);
        statements.for_each(|statement| names.add_to(&mut statement.needs));
        Self { cluster_name: cluster_name.to_owned(), cluster, name: name.to_owned(), topic, census, groups }
    }

    pub fn readers<'a>(&'a self, app: &App) -> Vec<Reader<'a>> {
        Reader::all(&self.groups, &app.settings.ignore_groups)
    }

    pub fn judge<T>(
        &self,
        app: &App,
        db: &mut Db,
        deprecation: Deprecation,
        now: Time,
        take: impl FnOnce(&Judgement) -> T,
    ) -> Result<T> {
        Case::load(db, self, deprecation)?.judge(app, db, now, take)
    }

    /// Each of the topic's deprecations, closed ones too, oldest first.
    pub fn judge_all<T>(&self, app: &App, db: &mut Db, take: impl Fn(&Judgement) -> T) -> Result<Vec<T>> {
        let deprecations = db.deprecations(&self.cluster_name, &self.name)?.into_iter();
        deprecations.map(|deprecation| self.judge(app, db, deprecation, app.now(), &take)).collect()
    }
}
