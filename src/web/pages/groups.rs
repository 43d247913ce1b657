//! The list of groups, and one group with its migrations and usage.

use std::cmp::Reverse;

use super::listing::Filter;
use super::prelude::*;
use crate::app::views::{Burden, GroupStatus, GroupSummary, Migration, Overview, Readership, Release};
use crate::domain::label::Variant;

const FILTERS: [Filter<Row>; 4] = [
    ("", "All", |_| true),
    ("holding", "Holding something up", |row| row.burden.holds_up > 0),
    ("at-risk", "At risk", |row| row.burden.endangered > 0),
    ("unowned", "With no team", Row::is_unowned),
];

pub struct Row {
    pub group: GroupSummary,
    pub burden: Burden,
    /// A pattern that matches it and has something to do.
    pub pattern: Option<String>,
}

impl Row {
    /// The groups that are `wanted`, those with the most to do first.
    pub fn all(overview: &Overview, wanted: impl Fn(&GroupSummary) -> bool) -> Vec<Self> {
        let burdens = Burden::of_each(&overview.outlines);
        let patterns: Vec<_> = burdens.keys().filter(|(_, name)| words::is_pattern(name)).collect();
        let row = |group: GroupSummary| {
            let burden = burdens.get(&(group.cluster.clone(), group.name.clone())).copied().unwrap_or_default();
            let is_own = |(cluster, pattern): &&&(String, String)| {
                burden.is_none() && *cluster == group.cluster && words::matches_pattern(pattern, &group.name)
            };
            Self { pattern: patterns.iter().find(is_own).map(|(_, pattern)| pattern.clone()), group, burden }
        };
        let mut rows: Vec<_> = overview.groups.iter().filter(|group| wanted(group)).cloned().map(row).collect();
        rows.sort_by_key(|row| (row.group.ignored, Reverse((row.burden.endangered, row.burden.holds_up))));
        rows
    }

    pub fn is_unowned(&self) -> bool {
        self.group.team.is_none() && !self.group.ignored
    }
}

#[derive(Template)]
#[template(path = "groups.html")]
struct GroupsPage {
    has_any: bool,
    tabs: Vec<Tab>,
    list: Paged<Row>,
    page: Page,
}

pub async fn list(page: Page) -> Shown {
    let mut rows = Row::all(&*page.ask(App::overview).await?, |_| true);
    let has_any = !rows.is_empty();
    page.search(&mut rows, |Row { group, .. }| {
        format!(
            "{} {} {} {}",
            group.name,
            group.cluster,
            group.team.as_deref().unwrap_or_default(),
            group.topics.join(" ")
        )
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
