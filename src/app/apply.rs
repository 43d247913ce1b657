//! Applying a manifest: all of it or none.

use std::collections::{BTreeMap, BTreeSet};

use super::deprecate::Omitted;
use super::requests::{Applied, Deprecate, Manifest, UsageReport};
use super::{Actor, App, Edit, Error, Owned, Result};
use crate::domain::time::{self, Span, Time};
use crate::domain::usage::{DEFAULT_DECLARER, UsageSource};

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

/// A date such as "in 30 days" would move with each run, and never come.
fn ensure_fixed_date(entry: &Deprecate, now: Time) -> Result<()> {
    let read_at = |now| entry.not_before.as_deref().and_then(|text| time::parse_moment(text, now).ok());
    match read_at(now) {
        Some(date) if Some(date) != read_at(now + Span::days(1)) => Err(Error::Invalid(format!(
            "not_before: this would move each time the file is applied; write a date, such as {}",
            date.date_naive()
        ))),
        _ => Ok(()),
    }
}

impl Edit<'_, '_> {
    fn declarer(&self, entry: &UsageReport) -> Result<[String; 4]> {
        let cluster = self.app.cluster_name(entry.cluster.as_deref())?;
        let declarer = entry.instance.as_deref().unwrap_or(DEFAULT_DECLARER);
        Ok([cluster, &entry.topic, &entry.group, declarer].map(str::to_owned))
    }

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
            let result =
                ensure_fixed_date(entry, self.now).and_then(|()| self.deprecate(cluster, entry, Omitted::Reset));
            in_entry(
                "deprecations",
                index,
                result.and_then(|(effect, deprecation)| {
                    add(cluster, effect, format!("deprecation of {}", deprecation.title()))
                }),
            )?;
        }
        let mut events: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for entry in &manifest.declarations {
            events.entry(self.declarer(entry)?).or_default().extend(entry.event.as_deref());
        }
        for (index, entry) in manifest.declarations.iter().enumerate() {
            let beside = &events[&self.declarer(entry)?];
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
                None | Some(UsageSource::Declared) => self.take_usage(cluster, entry, UsageSource::Declared, beside),
                Some(_) => Err(Error::Invalid("source: a manifest holds only declared usage".to_owned())),
            };
            in_entry("declarations", index, result.and_then(|effect| add(cluster, effect, what)))?;
        }
        Ok(applied)
    }
}
