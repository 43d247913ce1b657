//! Teams: how their groups' migrations stand.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Burden, Overview};
use crate::app::App;
use crate::domain::assessment::{Assessment, GroupVerdict};
use crate::domain::words;

#[derive(Clone, Default)]
pub struct TeamTotals {
    pub groups: usize,
    pub burden: Burden,
    /// Open deprecations that it owns.
    pub owns: usize,
}

impl TeamTotals {
    pub(super) fn of_each(app: &App, overview: &Overview) -> BTreeMap<String, Self> {
        let mut teams: BTreeMap<_, _> = app.settings.teams.keys().map(|name| (name.clone(), Self::default())).collect();
        for outline in overview.deprecations().map(|judged| &judged.outline) {
            let new_owner = outline.deprecation.terms.owner.as_ref();
            let new_owner = new_owner.filter(|_| !teams.keys().any(|name| outline.is_owned_by(name)));
            teams.extend(new_owner.map(|name| (name.clone(), Self::default())));
            let owners = teams.iter_mut().filter(|(name, _)| outline.is_open() && outline.is_owned_by(name));
            owners.for_each(|(_, totals)| totals.owns += 1);
        }
        for (team, row) in overview.groups().flat_map(|row| row.teams.iter().map(move |team| (team, row))) {
            if let Some(totals) = teams.get_mut(team) {
                totals.groups += 1;
                totals.burden.holds_up += row.burden.holds_up;
                totals.burden.endangered += row.burden.endangered;
            }
        }
        teams
    }
}

impl App {
    pub(super) fn team_has_group(&self, team: &str, group: &str) -> bool {
        self.settings.teams.get(team).is_some_and(|team| words::matches_any(&team.groups, group))
    }

    /// Each of a team's groups with each deprecation that concerns it, the most urgent first.
    pub fn team_migrations<'a>(&self, overview: &'a Overview, team: &str) -> Vec<(&'a Assessment, &'a GroupVerdict)> {
        let mut all = Vec::new();
        for assessment in overview.deprecations().map(|judged| &judged.assessment) {
            let concerned = assessment.groups.iter().filter(|group| {
                let is_own = group.matches.iter().chain([&group.name]).any(|name| self.team_has_group(team, name));
                is_own && group.counts() && (assessment.deprecation.closed_at.is_none() || group.needs_action())
            });
            all.extend(concerned.map(|group| (assessment, group)));
        }
        all.sort_by_key(|(_, group)| Reverse((group.broken, group.at_risk, group.holds_up, group.state)));
        all
    }
}
