//! What can be removed now, what is next, and who holds up the rest.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::chart::Axis;
use super::export;
use super::listing::Filter;
use super::prelude::*;
use crate::app::views::{ClusterView, GroupRow, Outline};
use crate::domain::reason::Level;
use crate::domain::verdict::Stage;

/// Entries in each of the three summaries.
const LEADING: usize = 4;

const FILTERS: [Filter<Outline>; 6] = [
    ("", "Open", Outline::is_open),
    ("safe", "Safe", |outline| is_at(outline, Level::Safe)),
    ("waiting", "Waiting", |outline| is_at(outline, Level::Waiting)),
    ("unknown", "Unknown", |outline| is_at(outline, Level::Unknown)),
    ("blocked", "Blocked", |outline| is_at(outline, Level::Blocked)),
    ("closed", "Closed", |outline| !outline.is_open()),
];

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    clusters: &'a [ClusterView],
    has_any: bool,
    open_findings: usize,
    safe: Leading<&'a Outline>,
    waiting: Leading<&'a Outline>,
    /// Deprecations that are blocked or unknown.
    held: Leading<&'a Outline>,
    blockers: Leading<&'a GroupRow>,
    endangered: Leading<&'a GroupRow>,
    tabs: Vec<Tab>,
    list: Paged<&'a Outline>,
    axis: Axis,
    page: Page,
}

/// The first few of many.
struct Leading<T> {
    first: Vec<T>,
    total: usize,
}

impl<T: Copy> Leading<T> {
    fn of(all: &[T], test: impl Fn(T) -> bool) -> Self {
        let passing = || all.iter().copied().filter(|item| test(*item));
        Self { first: passing().take(LEADING).collect(), total: passing().count() }
    }

    fn more(&self) -> usize {
        self.total - self.first.len()
    }
}

fn is_at(outline: &Outline, verdict: Level) -> bool {
    outline.is_open() && outline.remove.verdict == verdict
}

/// Applies the search, filter and order that the URL asks for.
fn choose(page: &Page, outlines: &mut Vec<&Outline>) -> Vec<Tab> {
    page.search(outlines, |outline| {
        let deprecation = &outline.deprecation;
        let groups = outline.blockers.iter().chain(&outline.endangered);
        let names = groups.chain(&deprecation.terms.owner).chain([&deprecation.cluster]);
        [wording::title(deprecation).into(), outline.stage.name().into()].into_iter().chain(names.map(Cow::from))
    });
    match page.parameter("sort").as_str() {
        "topic" => outlines.sort_by_key(|own| (&own.deprecation.topic, &own.deprecation.title)),
        "date" => outlines.sort_by_key(|own| own.removal_minute()),
        "stage" => outlines.sort_by_key(|own| own.stage),
        "blockers" => outlines.sort_by_key(|own| Reverse(own.blockers.len())),
        _ => {}
    }
    page.filter(outlines, &FILTERS)
}

pub async fn home(page: Page) -> Shown {
    let (overview, open_findings) = page.ask(|app| Ok((app.overview()?, app.count_findings(true)?))).await?;
    let mut outlines = Vec::from_iter(overview.outlines());
    let mut burdened = Vec::from_iter(overview.groups().take_while(|row| !row.burden.is_none()));
    burdened.sort_by_key(|row| Reverse(row.burden.holds_up));
    let has_any = !outlines.is_empty();
    let safe = Leading::of(&outlines, |outline| is_at(outline, Level::Safe));
    let waiting = Leading::of(&outlines, |outline| is_at(outline, Level::Waiting));
    let held = Leading::of(&outlines, |outline| outline.is_open() && outline.remove.verdict > Level::Waiting);
    let tabs = choose(&page, &mut outlines);
    let list = page.paged("page", 25, outlines);
    show(&Home {
        blockers: Leading::of(&burdened, |row| row.burden.holds_up > 0),
        endangered: Leading::of(&burdened, |row| row.burden.endangered > 0),
        axis: Axis::ahead(&list.items, page.now),
        clusters: &overview.clusters,
        has_any,
        open_findings,
        safe,
        waiting,
        held,
        tabs,
        list,
        page,
    })
}

/// Judged afresh, since a program may act on it.
pub async fn csv(page: Page) -> Shown {
    let all = page.ask(App::outlines).await?;
    let mut outlines = Vec::from_iter(&all);
    choose(&page, &mut outlines);
    export::deprecations(&outlines)
}
