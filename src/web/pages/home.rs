//! What can be removed now, what is next, and who holds up the rest.

use std::cmp::Reverse;

use super::chart::Axis;
use super::export;
use super::listing::Filter;
use super::prelude::*;
use crate::app::views::{Burden, ClusterView, Outline};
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
struct Home {
    clusters: Vec<ClusterView>,
    has_any: bool,
    open_findings: i64,
    safe: Leading<Outline>,
    waiting: Leading<Outline>,
    /// Deprecations that are blocked or unknown.
    held: Leading<Outline>,
    blockers: Leading<((String, String), Burden)>,
    endangered: Leading<((String, String), Burden)>,
    tabs: Vec<Tab>,
    list: Paged<Outline>,
    axis: Axis,
    page: Page,
}

/// The first few of many.
struct Leading<T> {
    first: Vec<T>,
    total: usize,
}

impl<T: Clone> Leading<T> {
    fn of(all: &[T], test: impl Fn(&T) -> bool) -> Self {
        let passing = || all.iter().filter(|item| test(item));
        Self { first: passing().take(LEADING).cloned().collect(), total: passing().count() }
    }

    fn more(&self) -> usize {
        self.total - self.first.len()
    }
}

fn is_at(outline: &Outline, verdict: Level) -> bool {
    outline.is_open() && outline.remove.verdict == verdict
}

/// What is nearest to removal comes first.
pub fn rank(outlines: &mut [Outline]) {
    outlines.sort_by_key(|own| (!own.is_open(), own.remove.verdict, own.stage == Stage::Removed, date(own)));
}

/// To the minute, so that rows do not swap places as the clock runs. No date comes last.
fn date(outline: &Outline) -> i64 {
    let undated = if outline.remove.verdict == Level::Safe { i64::MIN } else { i64::MAX };
    outline.remove.forecast.earliest.map_or(undated, |at| at.timestamp() / 60)
}

/// Applies the search, filter and order that the URL asks for.
fn choose(page: &Page, outlines: &mut Vec<Outline>) -> Vec<Tab> {
    page.search(outlines, |outline| {
        let deprecation = &outline.deprecation;
        let groups = outline.blockers.iter().chain(&outline.endangered);
        let names = groups.chain(&deprecation.terms.owner).chain([&deprecation.cluster]);
        names.fold(format!("{} {}", wording::title(deprecation), outline.stage), |text, name| text + " " + name)
    });
    match page.parameter("sort").as_str() {
        "topic" => outlines.sort_by_cached_key(|own| (own.deprecation.topic.clone(), own.deprecation.title.clone())),
        "date" => outlines.sort_by_key(date),
        "stage" => outlines.sort_by_key(|own| own.stage),
        "blockers" => outlines.sort_by_key(|own| Reverse(own.blockers.len())),
        _ => {}
    }
    page.filter(outlines, &FILTERS)
}

pub async fn home(page: Page) -> Shown {
    let overview = page.ask(App::overview).await?;
    let (mut outlines, clusters) = (overview.outlines.clone(), overview.topics.clusters.clone());
    rank(&mut outlines);
    let mut burdens = Vec::from_iter(Burden::of_each(&outlines));
    burdens.sort_by_key(|(_, burden)| Reverse(burden.holds_up));
    let has_any = !outlines.is_empty();
    let safe = Leading::of(&outlines, |outline| is_at(outline, Level::Safe));
    let waiting = Leading::of(&outlines, |outline| is_at(outline, Level::Waiting));
    let held = Leading::of(&outlines, |outline| outline.is_open() && outline.remove.verdict > Level::Waiting);
    let tabs = choose(&page, &mut outlines);
    let list = page.paged("page", 25, outlines);
    show(&Home {
        blockers: Leading::of(&burdens, |(_, burden)| burden.holds_up > 0),
        endangered: Leading::of(&burdens, |(_, burden)| burden.endangered > 0),
        axis: Axis::ahead(&list.items, page.now),
        clusters,
        has_any,
        open_findings: page.ask(App::count_open_findings).await?,
        safe,
        waiting,
        held,
        tabs,
        list,
        page,
    })
}

pub async fn csv(page: Page) -> Shown {
    let mut outlines = page.ask(App::overview).await?.outlines.clone();
    rank(&mut outlines);
    choose(&page, &mut outlines);
    export::deprecations(&outlines)
}
