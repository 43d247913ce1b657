//! Applying a manifest: all of it or none.

use std::collections::{BTreeMap, BTreeSet};

use super::deprecate::Omitted;
use super::requests::{Applied, Manifest};
use super::{Actor, App, Edit, Error, Owned, Result};
use crate::domain::usage::UsageSource;

/// Ends the transaction without saving.
enum Undo {
    DryRun(Vec<Applied>),
    Failed(Error),
}

impl From<anyhow::Error> for Undo {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error.into())
    }
}

fn in_entry<T>(section: &str, index: usize, result: Result<T>) -> Result<T> {
    result.map_err(|error| match error {
        Error::Internal(_) => error,
        error => Error::InEntry { entry: format!("{section}[{index}]"), error: Box::new(error) },
    })
}

impl App {
    pub fn apply(&self, manifest: &Manifest, actor: &Actor) -> Result<Vec<Applied>> {
        let deprecations =
            manifest.deprecations.iter().enumerate().map(|(index, entry)| {
                ("deprecations", index, &entry.cluster, &entry.topic, Owned::Topic(&entry.topic))
            });
        let declarations =
            manifest.declarations.iter().enumerate().map(|(index, entry)| {
                ("declarations", index, &entry.cluster, &entry.topic, Owned::Group(&entry.group))
            });
        let mut topics: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (section, index, cluster, topic, owned) in deprecations.chain(declarations) {
            in_entry(section, index, crate::domain::words::check_name("topic", topic).map_err(Error::Invalid))?;
            in_entry(section, index, self.authorize(actor, owned))?;
            topics.entry(in_entry(section, index, self.cluster_name(cluster.as_deref()))?).or_default().insert(topic);
        }
        topics.keys().for_each(|cluster| self.look_again(cluster));
        let topics: Vec<(&str, &str)> =
            topics.iter().flat_map(|(cluster, topics)| topics.iter().map(|topic| (*cluster, *topic))).collect();
        let outcome = self.store.write(|db| {
            topics.iter().try_for_each(|(cluster, topic)| db.lock_topic(cluster, topic))?;
            let mut edit = Edit { app: self, db, actor, now: self.now() };
            let applied = edit.apply(manifest).map_err(Undo::Failed)?;
            topics.iter().try_for_each(|(cluster, topic)| edit.review(cluster, topic)).map_err(Undo::Failed)?;
            if manifest.dry_run { Err(Undo::DryRun(applied)) } else { Ok(applied) }
        });
        for (cluster, _) in topics {
            self.bells(cluster).read.ring();
        }
        match outcome {
            Ok(applied) | Err(Undo::DryRun(applied)) => Ok(applied),
            Err(Undo::Failed(error)) => Err(error),
        }
    }
}

impl Edit<'_, '_> {
    fn apply(&mut self, manifest: &Manifest) -> Result<Vec<Applied>> {
        let mut applied: Vec<Applied> = Vec::new();
        let mut seen = BTreeSet::new();
        // The second of two entries for one thing would silently undo the first.
        let mut add = |cluster: &str, effect, what: String| {
            if !seen.insert((cluster.to_owned(), what.clone())) {
                return Err(Error::Invalid(format!("the {what} is given twice")));
            }
            applied.push(Applied { effect, what });
            Ok(())
        };
        for (index, entry) in manifest.deprecations.iter().enumerate() {
            let cluster = self.app.cluster_name(entry.cluster.as_deref())?;
            let result = self.deprecate(cluster, entry, Omitted::Reset);
            in_entry(
                "deprecations",
                index,
                result.and_then(|(effect, deprecation)| {
                    add(cluster, effect, format!("deprecation of {}", deprecation.title()))
                }),
            )?;
        }
        // One about every event type replaces the declarer's others, so those about single types come after it.
        let mut declarations: Vec<_> = manifest.declarations.iter().enumerate().collect();
        declarations.sort_by_key(|(_, entry)| entry.event.is_some());
        for (index, entry) in declarations {
            let cluster = self.app.cluster_name(entry.cluster.as_deref())?;
            let clause = |word: &str, name: &Option<String>| {
                name.as_ref().map(|name| format!(" {word} `{name}`")).unwrap_or_default()
            };
            let what = format!(
                "declaration of `{}` on `{}`{}{}",
                entry.group,
                entry.topic,
                clause("in", &entry.event),
                clause("as", &entry.instance)
            );
            let result = match entry.source {
                None | Some(UsageSource::Declared) => self.take_usage(cluster, entry, UsageSource::Declared),
                Some(_) => Err(Error::Invalid("source: a manifest holds only declared usage".to_owned())),
            };
            in_entry("declarations", index, result.and_then(|effect| add(cluster, effect, what)))?;
        }
        Ok(applied)
    }
}
