//! The list of teams, and everything that one team has to do.

use super::prelude::*;
use crate::app::Error;
use crate::app::views::{GroupRow, Outline, TeamTotals};
use crate::domain::assessment::{Assessment, GroupVerdict};

#[derive(Template)]
#[template(path = "teams.html")]
struct TeamsPage<'a> {
    teams: Paged<(&'a String, &'a TeamTotals)>,
    unowned: Paged<&'a GroupRow>,
    page: Page,
}

pub async fn list(page: Page) -> Shown {
    let overview = page.ask(App::overview).await?;
    let unowned = page.paged("unowned", 25, overview.groups().filter(|row| row.is_unowned()));
    show(&TeamsPage { teams: page.paged("teams", 50, &overview.teams), unowned, page })
}

#[derive(Template)]
#[template(path = "team.html")]
struct TeamPage<'a> {
    name: &'a String,
    to_do: usize,
    migrations: Paged<(&'a Assessment, &'a GroupVerdict)>,
    owned: Paged<&'a Outline>,
    groups: Paged<&'a GroupRow>,
    page: Page,
}

pub async fn team(page: Page) -> Shown {
    let (overview, wanted) = (page.ask(App::overview).await?, page.parameter("name"));
    let name = overview.teams.keys().find(|team| team.eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
        let hint = words::did_you_mean(&wanted, overview.teams.keys());
        Error::NotFound(format!("there is no team `{wanted}`.{hint}"))
    })?;
    let migrations = page.app.team_migrations(&overview, name);
    show(&TeamPage {
        name,
        to_do: migrations.iter().filter(|(_, group)| group.needs_action()).count(),
        migrations: page.paged("migrations", 12, migrations),
        owned: page.paged("owned", 15, overview.outlines().filter(|outline| outline.is_owned_by(name))),
        groups: page.paged("groups", 25, overview.groups().filter(|row| row.teams.contains(name))),
        page,
    })
}
