//! The list of topics, and one topic with its fields, versions and readers.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::chart::{Chart, Layer};
use super::export;
use super::listing::Filter;
use super::prelude::*;
use crate::app::drift::{DriftQuery, FindingView};
use crate::app::views::{ClusterView, FieldView, Outline, Readership, TopicSummary, TopicView, VariantView};
use crate::domain::label::Variant;
use crate::domain::path::Path;
use crate::domain::series::Series;
use crate::domain::usage::Statement;

const FILTERS: [Filter<TopicSummary>; 4] = [
    ("", "All", |_| true),
    ("deprecations", "With deprecations", |topic| topic.deprecations > 0),
    ("unread", "With no group", |topic| topic.groups.is_empty()),
    ("problems", "With problems", |topic| topic.problem.is_some() || topic.census.undecodable > 0),
];
/// Versions that get a colour of their own.
const COLOURS: usize = 6;

#[derive(Template)]
#[template(path = "topics.html")]
struct TopicsPage<'a> {
    clusters: &'a [ClusterView],
    has_any: bool,
    tabs: Vec<Tab>,
    list: Paged<&'a TopicSummary>,
    page: Page,
}

pub async fn list(page: Page) -> Shown {
    let overview = page.ask(App::overview).await?;
    let (clusters, mut topics) = (&overview.clusters, Vec::from_iter(&overview.topics));
    let has_any = !topics.is_empty();
    page.search(&mut topics, |topic| [&topic.name, &topic.cluster].into_iter().chain(&topic.team));
    match page.parameter("sort").as_str() {
        "messages" => topics.sort_by_key(|topic| Reverse(topic.retained)),
        "groups" => topics.sort_by_key(|topic| Reverse(topic.groups.len())),
        "deprecations" => topics.sort_by_key(|topic| Reverse(topic.deprecations)),
        _ => {}
    }
    let tabs = page.filter(&mut topics, &FILTERS);
    show(&TopicsPage { clusters, has_any, tabs, list: page.paged("page", 50, topics), page })
}

#[derive(Template)]
#[template(path = "topic.html")]
struct TopicPage<'a> {
    view: &'a TopicView,
    topic: &'a TopicSummary,
    deprecations: Paged<&'a Outline>,
    all_deprecations: &'a [Outline],
    findings: Paged<FindingView>,
    offered: Paged<&'a Path>,
    unread: Paged<&'a FieldView>,
    /// The groups that might read a field in `unread` after all.
    unknown: BTreeSet<&'a String>,
    fields: Paged<&'a FieldView>,
    variants: Paged<&'a VariantView>,
    chart: Option<Chart>,
    /// The columns of the matrix.
    columns: Paged<&'a Readership>,
    readers: Paged<&'a Readership>,
    page: Page,
}

impl TopicPage<'_> {
    /// The form that deprecates something of this topic.
    fn deprecate(&self, kind: &str, name: &str) -> String {
        let [cluster, topic, name] = [self.topic.cluster.as_str(), &self.topic.name, name].map(links::encoded);
        format!("/deprecate?cluster={cluster}&topic={topic}&kind={kind}&name={name}")
    }

    fn deprecate_field(&self, path: &Path) -> String {
        self.deprecate("field", &path.to_string())
    }

    fn deprecate_variant(&self, Variant { event, version }: &Variant) -> Option<String> {
        let event = event.as_deref();
        let in_event = links::encoded(event.unwrap_or_default());
        let of_version = version
            .as_ref()
            .map(|version| format!("{}&in_event={in_event}", self.deprecate("version", version.as_str())));
        of_version.or_else(|| Some(self.deprecate("event", event?)))
    }

    fn deprecation_of(&self, path: &Path) -> Option<&Outline> {
        self.all_deprecations.iter().find(|own| own.deprecation.kind.field.as_ref() == Some(path))
    }

    fn latest_usage<'r>(&self, reader: &'r Readership) -> Option<&'r Statement> {
        reader.usage.iter().max_by_key(|statement| statement.at)
    }

    /// A path as its parent's part and its own, with how far to indent it.
    fn branch(&self, path: &Path) -> (usize, String, String) {
        let (whole, parent) = (path.to_string(), path.parent().filter(|parent| !parent.is_root()));
        let parent = parent.map(|parent| parent.to_string()).unwrap_or_default();
        (
            path.segments().len().clamp(1, 5) - 1,
            parent.clone(),
            whole.strip_prefix(&parent).unwrap_or(&whole).to_owned(),
        )
    }
}

/// The commonest versions, and the rest as one.
fn layers(variants: &[VariantView]) -> Vec<Layer> {
    let mut variants = Vec::from_iter(variants);
    variants.sort_by_key(|own| Reverse(own.seen.count));
    let mut rest = Series::default();
    variants.drain(COLOURS.min(variants.len())..).for_each(|own| rest.merge(&own.series));
    variants.sort_by_key(|own| &own.variant);
    let layers = variants.iter().enumerate().map(|(index, own)| Layer {
        class: format!("series-{index}"),
        label: own.variant.to_string(),
        series: own.series.clone(),
    });
    layers.chain([Layer { class: "series-rest".to_owned(), label: "all others".to_owned(), series: rest }]).collect()
}

pub async fn topic(page: Page, path: web::Path<(String, String)>) -> Shown {
    let (cluster, name) = path.into_inner();
    let load = move |app: &App| {
        let drift = DriftQuery { cluster: Some(cluster.clone()), topic: Some(name.clone()), all: false };
        Ok((app.topic_view(Some(&cluster), &name)?, app.outlines_on(&cluster, &name)?, app.findings(&drift)?))
    };
    let (view, outlines, findings) = page.ask(load).await?;
    let mut fields = Vec::from_iter(&view.fields);
    page.search(&mut fields, |field| [field.path.to_string()]);
    let unread = view.unread_fields();
    show(&TopicPage {
        view: &view,
        topic: &view.summary,
        deprecations: page.paged("deprecations", 10, &outlines),
        all_deprecations: &outlines,
        unknown: unread.iter().flat_map(|field| &field.unknown_to).collect(),
        findings: page.paged("drift", 5, findings),
        offered: page.paged("offered", 40, &view.deprecated_in_schema),
        unread: page.paged("unread", 40, unread),
        fields: page.paged("fields", 60, fields),
        variants: page.paged("versions", 12, view.variants.iter().filter(|own| own.variant != Variant::default())),
        chart: Chart::of(layers(&view.variants), page.now),
        columns: page.paged("matrix", 7, view.readers.iter().filter(|reader| reader.counts())),
        readers: page.paged("groups", 25, &view.readers),
        page,
    })
}

pub async fn csv(page: Page, path: web::Path<(String, String)>) -> Shown {
    export::fields(&page.ask(move |app| app.topic_view(Some(&path.0), &path.1)).await?.fields)
}
