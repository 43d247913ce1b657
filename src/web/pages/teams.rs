//! The list of teams, and everything that one team has to do.

use std::collections::{BTreeMap, BTreeSet};

use super::groups::Row;
use super::home;
use super::prelude::*;
use crate::app::Error;
use crate::app::views::{Burden, Outline};
use crate::domain::assessment::{Assessment, GroupVerdict};

#[derive(Default)]
struct Totals {
    groups: usize,
    burden: Burden,
    /// Open deprecations that it owns.
    owns: usize,
}

#[derive(Template)]
#[template(path = "teams.html")]
struct TeamsPage {
    teams: Paged<(String, Totals)>,
    unowned: Paged<Row>,
    page: Page,
}

/// The teams in the settings, and whoever is named as a deprecation's owner.
fn team_names(app: &App, outlines: &[Outline]) -> BTreeSet<String> {
    let mut names: BTreeSet<_> = app.settings.teams.keys().cloned().collect();
    for owner in outlines.iter().filter_map(|outline| outline.deprecation.terms.owner.as_ref()) {
        if !names.iter().any(|name| name.eq_ignore_ascii_case(owner)) {
            names.insert(owner.clone());
        }
    }
    names
}

fn totals(app: &App, outlines: &[Outline], rows: &[Row]) -> BTreeMap<String, Totals> {
    let total = |team: String| {
        let mut totals = Totals::default();
        for row in rows.iter().filter(|row| row.group.team.is_some() && app.team_has_group(&team, &row.group.name)) {
            totals.groups += 1;
            totals.burden.holds_up += row.burden.holds_up;
            totals.burden.endangered += row.burden.endangered;
        }
        totals.owns = outlines.iter().filter(|outline| outline.is_open() && is_owner(&team, outline)).count();
        (team, totals)
    };
    team_names(app, outlines).into_iter().map(total).collect()
}

fn is_owner(team: &str, outline: &Outline) -> bool {
    outline.deprecation.terms.owner.as_ref().is_some_and(|owner| owner.eq_ignore_ascii_case(team))
}

pub async fn list(page: Page) -> Shown {
    let load = |app: &App| {
        let overview = app.overview()?;
        let rows = Row::all(&overview, |_| true);
        Ok((totals(app, &overview.outlines, &rows), rows))
    };
    let (teams, rows) = page.ask(load).await?;
    let unowned = page.paged("unowned", 25, rows.into_iter().filter(Row::is_unowned));
    show(&TeamsPage { teams: page.paged("teams", 50, teams), unowned, page })
}

#[derive(Template)]
#[template(path = "team.html")]
struct TeamPage<'a> {
    name: String,
    to_do: usize,
    migrations: Paged<(&'a Assessment, &'a GroupVerdict)>,
    owned: Paged<Outline>,
    groups: Paged<Row>,
    page: Page,
}

pub async fn team(page: Page) -> Shown {
    let name = page.parameter("name");
    let load = move |app: &App| {
        let overview = app.overview()?;
        let known = team_names(app, &overview.outlines);
        let Some(name) = known.iter().find(|team| team.eq_ignore_ascii_case(&name)).cloned() else {
            return Err(Error::NotFound(format!("there is no team `{name}`.{}", words::did_you_mean(&name, known))));
        };
        let groups = Row::all(&overview, |group| app.team_has_group(&name, &group.name));
        let mut outlines: Vec<_> = overview.outlines.iter().filter(|own| is_owner(&name, own)).cloned().collect();
        home::rank(&mut outlines);
        Ok((app.team_migrations(&name)?, outlines, groups, name))
    };
    let (assessments, owned, groups, name) = page.ask(load).await?;
    let mut migrations: Vec<_> =
        assessments.iter().flat_map(|own| own.groups.iter().map(move |group| (own, group))).collect();
    migrations.sort_by_key(|(_, group)| std::cmp::Reverse((group.broken, group.at_risk, group.holds_up, group.state)));
    show(&TeamPage {
        name,
        to_do: migrations.iter().filter(|(_, group)| group.needs_action()).count(),
        migrations: page.paged("migrations", 12, migrations),
        owned: page.paged("owned", 15, owned),
        groups: page.paged("groups", 25, groups),
        page,
    })
}
