//! Comparing what a turn has read with the topic's baseline, and raising what has changed.

use crate::app::dossier::Dossier;
use crate::app::{Edit, Result};
use crate::domain::alert::{About, Alert, Audience, Occasion};
use crate::domain::census::Census;
use crate::domain::drift::{Baseline, Closing, Finding, Impact, Sample, Sign};
use crate::domain::{maps, words};
use crate::store::{FindingsOf, MAX_FINDINGS};

impl Edit<'_, '_> {
    /// The topic must be locked, and its census saved. `before` is that census without `samples`.
    pub(in crate::app) fn notice_drift(
        &mut self,
        cluster: &str,
        topic: &str,
        samples: &[Sample],
        before: &Census,
    ) -> Result<()> {
        if samples.is_empty() {
            return Ok(());
        }
        let census = self.db.census(cluster, topic)?;
        // A census that starts again reads the same bytes another way.
        let mut baseline = if before.messages == 0 { Baseline::default() } else { self.db.baseline(cluster, topic)? };
        let deprecations = self.db.deprecations(cluster, topic)?;
        baseline.note_verdicts(&deprecations);
        let mut signs = baseline.observe(samples, before, &census, self.now);
        self.db.put_baseline(cluster, topic, &baseline)?;
        let cleared = || deprecations.iter().filter(|own| baseline.has_cleared(own));
        signs.retain(|sign| !cleared().any(|own| sign.is_planned_by(own, &census)));
        if signs.is_empty() && census.maps == before.maps {
            return Ok(());
        }
        let dossier = Dossier::load(self.db, cluster, topic)?;
        let (readers, settings) = (dossier.readers(self.app), &self.app.settings);
        let (drafts, timing) = (settings.topic(cluster, topic).drafts, settings.timing());
        let mut raised = 0;
        for sign in signs {
            let (change, impact) = (sign.change(&drafts), Impact::of(&sign, &readers, &census, &timing, self.now));
            if change.draft {
                let advice = "It lies under a draft path, which may change at any time. Do not rely on it.";
                self.tell_groups(
                    topic,
                    &impact,
                    &sign.id(cluster, topic),
                    &alert(cluster, topic, &sign, &impact, advice),
                )?;
            } else if raised < MAX_FINDINGS && (change.breaking || !impact.hits.is_empty()) {
                raised += usize::from(self.raise(cluster, topic, sign, &impact)?);
            }
        }
        if raised > 0 || census.maps != before.maps {
            self.tidy_findings(cluster, topic, &census)?;
        }
        Ok(())
    }

    /// Returns whether it is a new finding.
    fn raise(&mut self, cluster: &str, topic: &str, sign: Sign, impact: &Impact) -> Result<bool> {
        let reverse = sign.reverse().map(|reverse| self.db.finding(&reverse.id(cluster, topic))).transpose()?;
        if let Some(undone) = reverse.flatten().filter(|earlier| earlier.closed.is_none()) {
            self.db.put_finding(&Finding { closed: Some(Closing::Undone { at: self.now }), ..undone })?;
            return Ok(false);
        }
        let id = sign.id(cluster, topic);
        // A change that was rolled back and is made again is news again.
        let key = match self.db.finding(&id)?.map(|known| known.closed) {
            None => id.clone(),
            Some(Some(Closing::Undone { at })) => format!("{id} after {at}"),
            Some(_) => return Ok(false),
        };
        let owners = "If it was not meant, roll the producer back. If it was, dismiss it on the topic's page.";
        let alert = alert(cluster, topic, &sign, impact, owners);
        self.app.tell_once(self.db, Audience::owner_of(topic), &key, &alert)?;
        let readers = "Check what your consumer has done with the messages since, and talk to the topic's owner.";
        self.tell_groups(topic, impact, &key, &Alert { action: readers.to_owned(), ..alert })?;
        let (cluster, topic) = (cluster.to_owned(), topic.to_owned());
        self.db.put_finding(&Finding { id, cluster, topic, sign, found_at: self.now, closed: None })?;
        Ok(true)
    }

    fn tell_groups(&mut self, topic: &str, impact: &Impact, key: &str, alert: &Alert) -> Result<()> {
        for group in &impact.hits {
            self.app.tell_once(self.db, Audience::team_of(group, topic), key, alert)?;
        }
        Ok(())
    }

    /// Drops findings past the limit, and those that name a key which has proved to be data.
    fn tidy_findings(&mut self, cluster: &str, topic: &str, census: &Census) -> Result<()> {
        let of = FindingsOf { cluster: Some(cluster), topic: Some(topic), only_open: false };
        for (place, Finding { id, sign, .. }) in self.db.findings(of, 2 * MAX_FINDINGS)?.iter().enumerate() {
            let mut paths = sign.drift.path().into_iter().chain(sign.drift.successor());
            if place >= MAX_FINDINGS || paths.any(|path| maps::collapse(path, &census.maps) != *path) {
                self.db.delete_finding(id)?;
            }
        }
        Ok(())
    }
}

fn alert(cluster: &str, topic: &str, sign: &Sign, impact: &Impact, action: &str) -> Alert {
    let named = |groups: &[String]| words::list(groups.iter().map(|group| format!("`{group}`")));
    let details = [
        Some(format!("It was first seen at {}.", sign.first)),
        (!impact.hits.is_empty()).then(|| format!("It hits {}.", named(&impact.hits))),
        (!impact.unknown.is_empty()).then(|| format!("Whether it hits {} is not known.", named(&impact.unknown))),
    ];
    Alert {
        kind: Occasion::Drift,
        headline: format!("On `{topic}`: {}", sign.title()),
        details: details.into_iter().flatten().collect(),
        action: action.to_owned(),
        about: About::topic(cluster, topic),
    }
}
