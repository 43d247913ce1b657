//! Teams: how their groups' migrations stand.

use crate::app::dossier::Dossier;
use crate::app::{App, Result};
use crate::domain::assessment::Assessment;
use crate::domain::words;

impl App {
    pub fn team_has_group(&self, team: &str, group: &str) -> bool {
        self.settings.teams.get(team).is_some_and(|team| words::matches_any(&team.groups, group))
    }

    /// The deprecations that concern a team's groups, each with only those groups.
    pub fn team_migrations(&self, team: &str) -> Result<Vec<Assessment>> {
        let overview = self.overview()?;
        let groups = overview.groups.iter().filter(|group| self.team_has_group(team, &group.name));
        let read: std::collections::BTreeSet<_> =
            groups.flat_map(|group| group.topics.iter().map(|topic| (&group.cluster, topic))).collect();
        let deprecated = overview.outlines.iter().map(|own| (&own.deprecation.cluster, &own.deprecation.topic));
        let topics = &read & &deprecated.collect();
        self.store.read(|db| {
            let mut all = Vec::new();
            for (cluster, topic) in topics {
                let dossier = Dossier::load(db, cluster, topic)?;
                all.extend(self.assess_topic(db, &dossier, cluster, topic)?);
            }
            for Assessment { deprecation, groups, .. } in &mut all {
                groups.retain(|group| {
                    let is_own = group.matches.iter().chain([&group.name]).any(|name| self.team_has_group(team, name));
                    is_own && group.counts() && (deprecation.closed_at.is_none() || group.needs_action())
                });
            }
            Ok(all)
        })
    }
}
