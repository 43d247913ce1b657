//! Changes in the live stream.

use serde::Deserialize;

use super::form::go_to;
use super::prelude::*;
use crate::app::Actor;
use crate::app::drift::{DriftQuery, FindingView, MAX_LISTED};
use crate::web::extract::Query;

pub fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/drift", web::get().to(list))
        .route("/drift/{id}/dismiss", web::post().to(dismiss))
        .route("/drift/{id}/deprecate", web::post().to(deprecate));
}

#[derive(Template)]
#[template(path = "drift.html")]
struct DriftPage {
    page: Page,
    is_cut_short: bool,
    open: Paged<FindingView>,
    closed: Paged<FindingView>,
}

/// Which page a form was on.
#[derive(Deserialize)]
struct Origin {
    #[serde(default)]
    on_topic: bool,
}

async fn list(page: Page) -> Shown {
    let all = page.ask(|app| app.findings(&DriftQuery { all: true, ..DriftQuery::default() })).await?;
    let (open, closed): (Vec<_>, Vec<_>) = all.into_iter().partition(|view| view.finding.closed.is_none());
    let is_cut_short = open.len() >= MAX_LISTED;
    show(&DriftPage {
        is_cut_short,
        open: page.paged("open", 20, open),
        closed: page.paged("closed", 25, closed),
        page,
    })
}

async fn dismiss(page: Page, actor: Actor, id: web::Path<String>, Query(origin): Query<Origin>) -> Shown {
    let FindingView { finding, .. } = page.ask(move |app| app.dismiss_finding(&id, &actor)).await?;
    go_to(&if origin.on_topic { links::topic(&finding.cluster, &finding.topic) } else { "/drift".to_owned() })
}

async fn deprecate(page: Page, actor: Actor, id: web::Path<String>) -> Shown {
    let view = page.ask(move |app| app.deprecate_finding(&id, &actor)).await?;
    go_to(&view.deprecation.map_or("/drift".to_owned(), |id| links::deprecation(&id)))
}
