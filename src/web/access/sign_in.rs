//! Signing a browser in, through the identity provider or with a token, and out again.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder};
use askama::Template;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;

use super::cookies::{ATTEMPT, Jar, SESSION};
use super::oidc::{Attempt, Provider};
use crate::app::{self, App};
use crate::domain::time::Span;
use crate::web::error::Failure;
use crate::web::extract::{Form, Query};
use crate::web::pages::{Page, Shown, filters, is_local, show, show_as};

/// How long a person may take at the provider.
const ATTEMPT_LENGTH: Span = Span::minutes(15);
/// It travels in a cookie, of which a browser keeps 4 KB.
const MAX_NEXT_BYTES: usize = 2000;

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    page: Page,
    next: String,
    problem: Option<String>,
}

impl SignIn {
    /// It starts at `public_url`, since the cookie must be there when the provider sends the browser back.
    fn provider_link(&self) -> Option<String> {
        let settings = &self.page.app.settings;
        let start = settings.oidc.as_ref().and(settings.public_url.as_ref())?.join("/sign-in/start").ok()?;
        Some(with_next(start.as_str(), &self.next))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Given {
    next: String,
    token: String,
}

#[derive(Deserialize)]
pub struct Callback {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

/// Sends a browser to sign in, and afterwards to `next`.
pub fn invite(next: &str) -> HttpResponse {
    see(&with_next("/sign-in", next)).finish()
}

pub async fn page(page: Page, Query(given): Query<Given>) -> Shown {
    let next = on_this_site(given.next);
    if !page.ask(App::requires_sign_in).await? {
        return Ok(see(&next).finish());
    }
    show(&SignIn { page, next, problem: None })
}

pub async fn with_token(page: Page, request: HttpRequest, Form(Given { next, token }): Form<Given>) -> Shown {
    let session = page.ask(move |app| app.sign_in_with_token(&token)).await;
    conclude(page, &request, next, session)
}

pub async fn start(page: Page, request: HttpRequest, Query(given): Query<Given>) -> Shown {
    let next = on_this_site(given.next);
    let wanted = next.clone();
    match page.ask(move |app| Ok(Provider::discover(&app.settings).map_err(provider_failed)?.begin(wanted))).await {
        Ok((url, attempt)) => {
            let attempt = BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(attempt).to_string());
            let cookie = Jar::of(&request, &page.app.settings).set(ATTEMPT, attempt, ATTEMPT_LENGTH);
            Ok(see(url.as_str()).cookie(cookie).finish())
        }
        Err(failure) => conclude(page, &request, next, Err(failure)),
    }
}

pub async fn callback(page: Page, request: HttpRequest, Query(answer): Query<Callback>) -> Shown {
    let kept = Jar::of(&request, &page.app.settings).get(ATTEMPT);
    let attempt =
        kept.and_then(|text| serde_json::from_slice::<Attempt>(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok());
    let Some(attempt) = attempt.filter(|attempt| answer.state.as_ref() == Some(&attempt.state)) else {
        let problem = "this browser did not start that sign-in, or it took too long; try again";
        return conclude(page, &request, String::new(), Err(Failure::new(StatusCode::BAD_REQUEST, problem)));
    };
    let next = attempt.next.clone();
    let finish = move |app: &App| {
        let code = answer.code.ok_or_else(|| anyhow::anyhow!("it answered `{}`", answer.error.unwrap_or_default()));
        let person = code.and_then(|code| Provider::discover(&app.settings)?.finish(attempt, code));
        app.sign_in(person.map_err(provider_failed)?)
    };
    let session = page.ask(finish).await;
    conclude(page, &request, next, session)
}

pub async fn sign_out(page: Page, request: HttpRequest, _: Form<Given>) -> Shown {
    let jar = Jar::of(&request, &page.app.settings);
    if let Some(session) = jar.get(SESSION) {
        page.ask(move |app| app.sign_out(&session)).await?;
    }
    Ok(see("/sign-in").cookie(jar.clear(SESSION)).finish())
}

/// Goes on to `next` with the new session, or shows the form again with the cause.
fn conclude(page: Page, request: &HttpRequest, next: String, session: Result<String, Failure>) -> Shown {
    let (jar, next) = (Jar::of(request, &page.app.settings), on_this_site(next));
    match session {
        Ok(secret) => {
            let session = jar.set(SESSION, secret, page.app.settings.session_length);
            Ok(see(&next).cookie(session).cookie(jar.clear(ATTEMPT)).finish())
        }
        Err(Failure { status, message, .. }) => show_as(status, &SignIn { page, next, problem: Some(message) }),
    }
}

fn provider_failed(cause: anyhow::Error) -> app::Error {
    let message = format!("signing in through the identity provider failed: {cause:#}");
    tracing::warn!("{}", message.escape_debug());
    app::Error::Unidentified(message)
}

fn see(location: &str) -> HttpResponseBuilder {
    let mut response = HttpResponse::SeeOther();
    response.insert_header((header::LOCATION, location));
    response
}

fn with_next(path: &str, next: &str) -> String {
    url::form_urlencoded::Serializer::for_suffix(format!("{path}?"), path.len() + 1).append_pair("next", next).finish()
}

fn on_this_site(next: String) -> String {
    if next.len() <= MAX_NEXT_BYTES && is_local(&next) { next } else { "/".to_owned() }
}
