//! The list of groups, and one group with its migrations and usage.

use super::listing::Filter;
use super::prelude::*;
use crate::app::views::{GroupRow, GroupStatus, Migration, Readership, Release};
use crate::domain::label::Variant;

const FILTERS: [Filter<GroupRow>; 4] = [
    ("", "All", |_| true),
    ("holding", "Holding something up", |row| row.burden.holds_up > 0),
    ("at-risk", "At risk", |row| row.burden.endangered > 0),
    ("unowned", "With no team", GroupRow::is_unowned),
];

#[derive(Template)]
#[template(path = "groups.html")]
struct GroupsPage<'a> {
    has_any: bool,
    tabs: Vec<Tab>,
    list: Paged<&'a GroupRow>,
    page: Page,
}

pub async fn list(page: Page) -> Shown {
    let overview = page.ask(App::overview).await?;
    let mut rows = Vec::from_iter(overview.groups());
    let has_any = !rows.is_empty();
    page.search(&mut rows, |GroupRow { group, .. }| {
        [&group.name, &group.cluster].into_iter().chain(&group.team).chain(&group.topics)
    });
    if page.is_sorted_by("name") {
        rows.sort_by(|a, b| a.group.name.cmp(&b.group.name));
    }
    let tabs = page.filter(&mut rows, &FILTERS);
    show(&GroupsPage { has_any, tabs, list: page.paged("page", 50, rows), page })
}

impl Page {
    /// Offered only for a group that has gone quiet, since one that commits again is back at once.
    pub(super) fn may_retire(&self, reader: &Readership) -> bool {
        let is_quiet = reader.last_commit_at.is_none_or(|at| at + self.app.settings.stale_after < self.now);
        reader.counts() && reader.members == 0 && is_quiet && self.may_act_for(&reader.group)
    }
}

#[derive(Template)]
#[template(path = "group.html")]
struct GroupPage<'a> {
    status: &'a GroupStatus,
    to_do: usize,
    migrations: Paged<&'a Migration>,
    topics: Paged<&'a Readership>,
    releases: Paged<&'a Release>,
    page: Page,
}

impl GroupPage<'_> {
    /// The versions and fields that it has received lately, then those still ahead of it.
    fn deliveries(&self, own: &Readership) -> [(&'static str, Vec<String>); 2] {
        let labels = |variants: Vec<&Variant>, fields: Vec<String>| {
            let labelled = variants.into_iter().filter(|variant| **variant != Variant::default());
            labelled.map(Variant::to_string).chain(fields).collect()
        };
        let received = own.received_fields.iter().map(ToString::to_string).collect();
        let ahead = own.fields_ahead.iter().map(|field| field.name.to_string()).collect();
        [
            ("Received lately", labels(own.received_versions.iter().collect(), received)),
            ("Still ahead", labels(own.versions_ahead.iter().map(|ahead| &ahead.name).collect(), ahead)),
        ]
    }

    /// Each list that it gave, under its verb.
    fn needs(&self, Release { needs, .. }: &Release) -> Vec<(&'static str, Vec<String>)> {
        fn names<T: ToString>(list: impl IntoIterator<Item = T>) -> Vec<String> {
            list.into_iter().map(|name| name.to_string()).collect()
        }
        let filled = |list: &Vec<String>| !list.is_empty();
        let lists = [
            ("In event", needs.event.as_ref().map(|event| vec![event.clone()])),
            ("Reads", needs.reads.as_ref().map(|_| names(needs.firm_reads()))),
            ("Falls back on", Some(names(&needs.fallbacks)).filter(filled)),
            ("Requires", needs.requires.as_ref().map(names).filter(filled)),
            ("Versions", needs.versions.as_ref().map(names)),
            ("Events", needs.events.as_ref().map(names)),
        ];
        lists.into_iter().filter_map(|(verb, list)| Some((verb, list?))).collect()
    }
}

pub async fn group(page: Page) -> Shown {
    let (cluster, name) = (Some(page.parameter("cluster")).filter(|name| !name.is_empty()), page.parameter("name"));
    let status = page.ask(move |app| app.group_status(cluster.as_deref(), &name)).await?;
    show(&GroupPage {
        status: &status,
        to_do: status.deprecations.iter().filter(|migration| migration.needs_action()).count(),
        migrations: page.paged("migrations", 12, &status.deprecations),
        topics: page.paged("topics", 10, &status.topics),
        releases: page.paged("usage", 15, &status.releases),
        page,
    })
}
