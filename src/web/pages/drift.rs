//! Changes in the live stream.

use serde::Deserialize;

use super::form::go_to;
use super::prelude::*;
use crate::app::Actor;
use crate::app::drift::FindingView;
use crate::domain::drift::Finding;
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
    open: Paged<FindingView>,
    closed: Paged<(Finding, Option<String>)>,
}

/// Which page a form was on.
#[derive(Deserialize)]
struct Origin {
    #[serde(default)]
    on_topic: bool,
}

async fn list(page: Page) -> Shown {
    let totals = page.ask(|app| Ok((app.count_findings(true)?, app.count_findings(false)?))).await?;
    let (open, closed) = (page.pager("open", 20, totals.0), page.pager("closed", 25, totals.1));
    let shown = (open.shown.clone(), closed.shown.clone());
    let items = page.ask(|app| Ok((app.open_findings(shown.0)?, app.closed_findings(shown.1)?))).await?;
    let (open, closed) = (Paged { items: items.0, pager: open }, Paged { items: items.1, pager: closed });
    show(&DriftPage { open, closed, page })
}

async fn dismiss(page: Page, actor: Actor, id: web::Path<String>, Query(origin): Query<Origin>) -> Shown {
    let FindingView { finding, .. } = page.ask(move |app| app.dismiss_finding(&id, &actor)).await?;
    go_to(&if origin.on_topic { links::topic(&finding.cluster, &finding.topic) } else { "/drift".to_owned() })
}

async fn deprecate(page: Page, actor: Actor, id: web::Path<String>) -> Shown {
    let view = page.ask(move |app| app.deprecate_finding(&id, &actor)).await?;
    go_to(&view.deprecation.map_or("/drift".to_owned(), |id| links::deprecation(&id)))
}
