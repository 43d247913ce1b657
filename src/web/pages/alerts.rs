//! What was sent and what failed, and who can be reached.

use actix_web::web;
use askama::Template;

use super::{Page, Shown, filters, show};
use crate::app::Actor;
use crate::app::alerts::{AlertsView, OfTeam, OutboxQuery};
use crate::domain::alert::delivery::Status;
use crate::domain::words;
use crate::web::extract::{Form, Query};

/// How many deprecations or groups a warning names.
const NAMED: usize = 20;

pub fn routes(config: &mut web::ServiceConfig) {
    config.route("/alerts", web::get().to(alerts)).route("/alerts/test", web::post().to(test));
}

#[derive(Template)]
#[template(path = "alerts.html")]
struct AlertsPage {
    page: Page,
    query: OutboxQuery,
    view: AlertsView,
}

impl AlertsPage {
    fn counts(&self) -> [(Status, i64); 3] {
        let view = &self.view;
        [(Status::Sent, view.sent), (Status::Pending, view.pending), (Status::Failed, view.failed)]
    }

    fn reaches_anyone(&self) -> bool {
        self.view.teams.iter().any(|contacts| contacts.reachable)
    }

    fn tone(status: Status) -> &'static str {
        ["waiting", "good", "bad"][status as usize]
    }
}

async fn alerts(page: Page, Query(query): Query<OutboxQuery>) -> Shown {
    let asked = query.clone();
    let view = page.ask(move |app| app.alerts_view(&asked)).await?;
    show(&AlertsPage { page, query, view })
}

async fn test(page: Page, actor: Actor, Form(request): Form<OfTeam>) -> Shown {
    page.ask(move |app| app.send_test(&request.team, &actor)).await?;
    Ok(actix_web::HttpResponse::SeeOther().insert_header(("Location", "/alerts")).finish())
}
