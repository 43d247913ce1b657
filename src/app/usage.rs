//! Declarations, reports, and retiring a group.

use std::collections::BTreeSet;

use super::dossier::known_topic;
use super::requests::{self, Effect, Retire, UsageReport};
use super::{Actor, App, Edit, Error, Owned, Result};
use crate::domain::group::Group;
use crate::domain::time::Time;
use crate::domain::usage::{DEFAULT_DECLARER, MAX_USAGE_PATHS, Needs, Retirement, Statement, Usage, UsageSource};
use crate::domain::words;

impl App {
    pub fn report_usage(&self, report: &UsageReport, actor: &Actor) -> Result<Effect> {
        let cluster = self.cluster_name(report.cluster.as_deref())?;
        let source =
            report.source.ok_or_else(|| Error::Invalid("source: must be declared, typed or traced".to_owned()))?;
        statement(report, source, self.now())?;
        self.authorize(actor, Owned::Group(&report.group))?;
        if source == UsageSource::Declared && self.store.read(|db| db.topic(cluster, &report.topic))?.is_none() {
            self.look_again(cluster);
        }
        let effect = self.store.write(|db| {
            db.lock_topic(cluster, &report.topic)?;
            let mut edit = Edit { app: self, db, actor, now: self.now() };
            let effect = edit.take_usage(cluster, report, source, &[])?;
            // Most reports are heartbeats, which the next pass can judge.
            if effect != Effect::Unchanged || source == UsageSource::Declared {
                edit.review(cluster, &report.topic)?;
            }
            Ok::<_, Error>(effect)
        })?;
        if effect != Effect::Unchanged {
            self.overview.note_report(cluster, &report.topic);
        }
        if effect == Effect::Created
            && self.store.read(|db| db.cluster(cluster))?.blind_spots.iter().any(|spot| spot.group().is_some())
        {
            self.bells(cluster).poll.ring();
        }
        Ok(effect)
    }

    /// Stops counting a group on one topic or all. Returns the topics.
    pub fn retire(&self, request: &Retire, actor: &Actor) -> Result<Vec<String>> {
        let (cluster, name) = (self.cluster_name(request.cluster.as_deref())?, &request.group);
        words::check_name("group", name).map_err(Error::Invalid)?;
        let because = requests::prose("because", &request.because)?;
        self.authorize(actor, Owned::Group(name))?;
        // Its last commit must be seen before it is retired, or that commit would look like its return.
        self.look_again(cluster);
        self.store.write(|db| {
            let mut topics = db.topics_of(cluster, name)?;
            topics.retain(|topic| request.topic.as_ref().is_none_or(|wanted| wanted == topic));
            if topics.is_empty() {
                let on = request.topic.as_ref().map(|topic| format!(" on `{topic}`")).unwrap_or_default();
                let others = db.readerships(cluster)?.into_iter().map(|(_, group)| group).filter(|group| group != name);
                return Err(Error::NotFound(format!(
                    "group `{name}` is not known{on}.{}",
                    words::did_you_mean(name, others)
                )));
            }
            topics.iter().try_for_each(|topic| db.lock_topic(cluster, topic))?;
            let mut edit = Edit { app: self, db, actor, now: self.now() };
            for topic in &topics {
                let Group { presence, .. } = edit.db.groups(cluster, topic)?.remove(name).unwrap_or_default();
                if let Some(members) = presence.map(|presence| presence.members).filter(|members| *members > 0) {
                    return Err(Error::Refused(format!(
                        "`{name}` has {} on `{topic}` now; stop it first, or waive it",
                        words::count(members, "member")
                    )));
                }
                // If it returns, it must say again what it needs.
                let retired = Some(Retirement { because: because.clone(), by: actor.name.clone(), at: edit.now });
                edit.db.put_usage(
                    cluster,
                    topic,
                    name,
                    &Usage { retired, changed_at: Some(edit.now), ..Usage::default() },
                )?;
                edit.record(cluster, topic, None, Some(name), format!("retired `{name}` from `{topic}`: {because}"))?;
                edit.review(cluster, topic)?;
            }
            Ok(Vec::from_iter(topics))
        })
    }
}

impl Edit<'_, '_> {
    /// `beside` holds the event types that are declared along with this.
    pub(super) fn take_usage(
        &mut self,
        cluster: &str,
        report: &UsageReport,
        source: UsageSource,
        beside: &[&str],
    ) -> Result<Effect> {
        let UsageReport { group, topic, .. } = report;
        let statement = statement(report, source, self.now)?;
        known_topic(self.db, cluster, topic)?;
        let mut usage = self.db.usage(cluster, topic, group)?;
        let first = usage.statements.is_empty();
        let declarer =
            if statement.by == DEFAULT_DECLARER { String::new() } else { format!(", as `{}`", statement.by) };
        let change = format!("declared that `{group}` {} on `{topic}`{declarer}", describe(&statement.needs));
        let changed = usage.accept_beside(statement, beside, &self.app.settings.timing()).map_err(Error::Invalid)?;
        self.db.put_usage(cluster, topic, group, &usage)?;
        if changed && source == UsageSource::Declared {
            self.record(cluster, topic, None, Some(group), change)?;
        }
        Ok(match (first, changed) {
            (true, _) => Effect::Created,
            (false, true) => Effect::Changed,
            (false, false) => Effect::Unchanged,
        })
    }
}

pub(super) fn statement(report: &UsageReport, source: UsageSource, now: Time) -> Result<Statement> {
    check(report, source).map_err(Error::Invalid)?;
    let UsageReport {
        event, instance, release, partitions, reads, fallbacks, requires, versions, events, strict, ..
    } = report.clone();
    let partitions = partitions.unwrap_or_default();
    let by = instance.unwrap_or_else(|| match source {
        UsageSource::Declared => DEFAULT_DECLARER.to_owned(),
        // Instances that give no name must not replace one another's reports.
        _ => format!("unnamed {}", crate::domain::deprecation::digest(&partitions)),
    });
    let needs = Needs {
        event,
        reads,
        fallbacks: fallbacks.unwrap_or_default(),
        requires,
        versions,
        events,
        strict: strict.unwrap_or(false),
        numbers: report.numbers.clone(),
    };
    Ok(Statement { source, by, release, partitions, at: now, needs })
}

fn check(report: &UsageReport, source: UsageSource) -> std::result::Result<(), String> {
    let names = [("event", &report.event), ("instance", &report.instance), ("release", &report.release)];
    let names = names.into_iter().filter_map(|(what, name)| Some((what, name.as_ref()?)));
    let events = report.events.iter().flatten().map(|event| ("events", event));
    [("group", &report.group), ("topic", &report.topic)]
        .into_iter()
        .chain(names)
        .chain(events)
        .try_for_each(|(what, name)| words::check_name(what, name))?;
    let sizes = [
        ("reads", report.reads.as_ref().map(BTreeSet::len)),
        ("fallbacks", report.fallbacks.as_ref().map(BTreeSet::len)),
        ("requires", report.requires.as_ref().map(BTreeSet::len)),
        ("numbers", Some(report.numbers.values().map(BTreeSet::len).sum())),
        ("versions", report.versions.as_ref().map(BTreeSet::len)),
        ("events", report.events.as_ref().map(BTreeSet::len)),
        ("partitions", report.partitions.as_ref().map(BTreeSet::len)),
    ];
    if let Some((what, _)) = sizes.iter().find(|(_, size)| *size > Some(MAX_USAGE_PATHS)) {
        return Err(format!("{what}: must not list more than {MAX_USAGE_PATHS}"));
    }
    if report.partitions.iter().flatten().any(|partition| !(0..100_000).contains(partition)) {
        return Err("partitions: each must be from 0 to 99999".to_owned());
    }
    if source != UsageSource::Declared && !report.numbers.is_empty() {
        return Err("numbers: only a declaration may give them".to_owned());
    }
    if report.group.chars().all(|c| c == '*') {
        return Err("group: a pattern needs some text beside the *, or it would vouch for every group".to_owned());
    }
    if source != UsageSource::Declared && words::is_pattern(&report.group) {
        return Err("group: a report is about one group, not a pattern".to_owned());
    }
    Ok(())
}

/// To follow a group's name.
pub fn describe(needs: &Needs) -> String {
    fn part<T: std::fmt::Display>(verb: &str, items: Option<&BTreeSet<T>>) -> Option<String> {
        let items = words::list(items?.iter().map(|item| format!("`{item}`")));
        Some(format!("{verb} {}", if items.is_empty() { "nothing" } else { &items }))
    }
    let parts = [
        part("reads", needs.reads.as_ref()),
        part("falls back on", Some(&needs.fallbacks).filter(|paths| !paths.is_empty())),
        part("requires", needs.requires.as_ref().filter(|paths| !paths.is_empty())),
        part("handles versions", needs.versions.as_ref()),
        part("handles", needs.events.as_ref()),
        needs.strict.then(|| "is strict".to_owned()),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { "is a reader".to_owned() } else { parts.join("; ") }
}
