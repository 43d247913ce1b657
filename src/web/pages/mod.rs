//! The dashboard. Each page is an askama struct beside its handler, with a [`Page`] in its field `page`.

mod actions;
mod alerts;
mod assets;
mod chart;
mod deprecate;
mod deprecation;
mod drift;
mod export;
pub mod filters;
mod form;
mod groups;
mod home;
mod listing;
mod page;
mod teams;
mod topics;
mod wording;

/// What handlers and the macros of `parts.html` use.
mod prelude {
    pub(super) use actix_web::web;
    pub(super) use askama::Template;

    pub(super) use super::listing::{Paged, Tab};
    pub(super) use super::{Page, Shown, filters, show, show_as, wording};
    pub(super) use crate::app::App;
    pub(super) use crate::app::views::links;
    pub(super) use crate::domain::words;
}

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::error::InternalError;
use actix_web::http::StatusCode;
use actix_web::middleware::{DefaultHeaders, Next};
use actix_web::{HttpRequest, web};
use askama::Template;
pub use form::{go_to, is_local};
pub use page::{Page, Shown, show, show_as};

use super::error::Failure;
use crate::api::PREFIX;

pub fn routes(config: &mut web::ServiceConfig) {
    drift::routes(config);
    alerts::routes(config);
    config
        .route("/", web::get().to(home::home))
        .route("/deprecations.csv", web::get().to(home::csv))
        .route("/deprecations/{id}", web::get().to(deprecation::deprecation))
        .service(web::resource("/deprecate").get(deprecate::new).post(deprecate::create))
        .service(web::resource("/deprecations/{id}/edit").get(deprecate::edit).post(deprecate::update))
        .service(
            web::resource("/deprecations/{id}/{action:answer|waive|close|reopen|withdraw}")
                .get(actions::ask)
                .post(actions::act),
        )
        .service(web::resource("/retire").get(actions::ask_to_retire).post(actions::retire))
        .route("/topics", web::get().to(topics::list))
        .route("/topics/{cluster}/{topic}", web::get().to(topics::topic))
        .route("/topics/{cluster}/{topic}/fields.csv", web::get().to(topics::csv))
        .route("/groups", web::get().to(groups::list))
        .route("/group", web::get().to(groups::group))
        .route("/teams", web::get().to(teams::list))
        .route("/team", web::get().to(teams::team));
    config.route("/assets/{name}", web::get().to(assets::serve)).default_service(web::to(no_such_page));
}

/// No inline script or style runs, so markup that slipped into a page could do nothing.
pub fn headers() -> DefaultHeaders {
    let policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
        form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
    DefaultHeaders::new()
        .add(("Content-Security-Policy", policy))
        .add(("X-Content-Type-Options", "nosniff"))
        .add(("Referrer-Policy", "same-origin"))
        .add(("Cache-Control", "private, no-cache"))
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    page: Page,
    status: StatusCode,
    message: String,
}

/// Outside the API, shows a [`Failure`] as a page.
pub async fn failures_as_pages(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let page = Page::of(request.request())?;
    let is_api = request.path().starts_with(PREFIX);
    let as_page = |error: &actix_web::Error, page| {
        let Failure { status, message, .. } = error.as_error().filter(|_| !is_api)?;
        show_as(*status, &ErrorPage { page, status: *status, message: message.clone() }).ok()
    };
    match next.call(request).await {
        Ok(response) => {
            match response.response().error().and_then(|error| as_page(error, Page::of(response.request()).ok()?)) {
                Some(shown) => Ok(response.into_response(shown)),
                None => Ok(response.map_into_boxed_body()),
            }
        }
        Err(error) => Err(match as_page(&error, page) {
            Some(shown) => InternalError::from_response(error, shown).into(),
            None => error,
        }),
    }
}

async fn no_such_page(request: HttpRequest) -> Shown {
    Err(Failure::new(StatusCode::NOT_FOUND, format!("there is no page at `{}`", request.path())))
}
