//! What every page needs of its request, and turning a template into a response.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::http::header::ContentType;
use actix_web::http::{Method, StatusCode, Uri};
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse, web};
use askama::Template;
use askama::filters::Safe;

use crate::app::{self, Actor, App, Owned};
use crate::domain::time::{self, Time};
use crate::web::access::SignedIn;
use crate::web::error::Failure;

pub type Shown = Result<HttpResponse, Failure>;

/// The navigation: each entry's label, its link, and how the paths beneath it start.
const SECTIONS: &[(&str, &str, &str)] = &[
    ("Deprecations", "/", "/deprecat"),
    ("Topics", "/topics", "/topic"),
    ("Drift", "/drift", "/drift"),
    ("Groups", "/groups", "/group"),
    ("Teams", "/teams", "/team"),
    ("Alerts", "/alerts", "/alerts"),
];

pub struct Page {
    pub app: web::Data<App>,
    pub now: Time,
    /// Missing on a page that needs no sign-in.
    pub actor: Option<Actor>,
    has_session: bool,
    method: Method,
    uri: Uri,
}

impl Page {
    pub fn of(request: &HttpRequest) -> Result<Self, Failure> {
        let app = request.app_data::<web::Data<App>>().ok_or_else(|| internal(anyhow::anyhow!("no application")))?;
        Ok(Self {
            app: app.clone(),
            now: app.now(),
            actor: request.extensions().get().cloned(),
            has_session: request.extensions().contains::<SignedIn>(),
            method: request.method().clone(),
            uri: request.uri().clone(),
        })
    }

    /// Asks the application, off the event loop.
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> app::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        crate::web::blocking(self.app.clone(), work).await
    }

    /// Each entry's label and link, and whether this page is in it.
    pub fn sections(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        let path = self.uri.path();
        SECTIONS.iter().map(move |(label, link, beneath)| (*label, *link, path == *link || path.starts_with(beneath)))
    }

    /// Whoever has signed this browser in.
    pub fn visitor(&self) -> Option<&Actor> {
        self.actor.as_ref().filter(|_| self.has_session)
    }

    /// Seconds between refreshes. The answer to a form cannot be fetched again.
    pub fn refresh_seconds(&self) -> Option<u64> {
        (self.method == Method::GET).then(|| self.app.settings.refresh.duration().as_secs().clamp(2, 30))
    }

    pub(super) fn parameters(&self) -> url::form_urlencoded::Parse<'_> {
        url::form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes())
    }

    /// This page's path and query, for a form to come back to.
    pub fn here(&self) -> &str {
        self.uri.path_and_query().map_or("/", |here| here.as_str())
    }

    pub fn has_clusters(&self) -> bool {
        self.app.settings.clusters.len() > 1
    }

    pub fn may_change_topic(&self, topic: &str) -> bool {
        self.actor.as_ref().is_some_and(|actor| self.app.may_change(actor, Owned::Topic(topic)))
    }

    pub fn may_act_for(&self, group: &str) -> bool {
        self.actor.as_ref().is_some_and(|actor| self.app.may_change(actor, Owned::Group(group)))
    }

    pub fn date(&self, moment: &Time) -> String {
        time::date(*moment, self.now)
    }

    pub fn asset(&self, name: &str) -> String {
        super::assets::link(name)
    }

    /// `3 days ago`, with the exact moment as its tooltip.
    pub fn ago(&self, moment: &Time) -> Safe<String> {
        let (exact, text) = (moment.format("%-d %b %Y %H:%M:%S UTC"), time::relative(*moment, self.now));
        Safe(format!(r#"<time datetime="{}" title="{exact}">{text}</time>"#, moment.format("%FT%TZ")))
    }
}

impl FromRequest for Page {
    type Error = Failure;
    type Future = Ready<Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::of(request))
    }
}

pub fn show(template: &impl Template) -> Shown {
    show_as(StatusCode::OK, template)
}

pub fn show_as(status: StatusCode, template: &impl Template) -> Shown {
    Ok(HttpResponse::build(status).content_type(ContentType::html()).body(template.render().map_err(internal)?))
}

pub(super) fn internal(cause: impl Into<anyhow::Error>) -> Failure {
    app::Error::Internal(cause.into()).into()
}
