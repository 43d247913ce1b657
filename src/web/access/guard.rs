//! The gate that every request passes. A route that is not named here needs a sign-in, and more than `read` to change anything.

use std::future::{Ready, ready};

use actix_web::body::MessageBody;
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::{Method, StatusCode, header};
use actix_web::middleware::Next;
use actix_web::{FromRequest, HttpMessage, HttpRequest, web};
use url::Url;

use super::cookies::{Jar, SESSION};
use super::scrapers::Scrapers;
use crate::api::{ACTOR_HEADER, PREFIX};
use crate::app::{Actor, App, Credential, Role};
use crate::config::{Settings, is_loopback};
use crate::domain::access::TokenRole;
use crate::web::error::Failure;
use crate::web::pages::Page;

/// Who can connect to the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Loopback,
    Network,
}

/// Marks a request that came with a browser's session.
pub struct SignedIn;

enum Need {
    Nothing,
    Read,
    /// Its callers cannot send a header, so a token with this role may stand in the link instead.
    ReadOrLink(TokenRole),
    /// The command then checks what the actor owns.
    Write,
}

fn need(method: &Method, path: &str) -> Need {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    match (method.as_str(), segments.as_slice()) {
        ("GET" | "HEAD", ["healthz" | "readyz" | "sign-in"] | ["sign-in", "start" | "callback"] | ["assets", _])
        | ("POST", ["sign-in" | "sign-out"]) => Need::Nothing,
        ("GET" | "HEAD", ["calendar.ics"]) => Need::ReadOrLink(TokenRole::Calendar),
        ("GET" | "HEAD", ["deprecations", _, "badge.svg"]) => Need::ReadOrLink(TokenRole::Badge),
        ("GET" | "HEAD", _) => Need::Read,
        // These are questions too long for a query string.
        ("POST", ["api", "v1", "gate" | "dry-run"]) => Need::Read,
        _ => Need::Write,
    }
}

pub async fn guard(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    match admit(request.request()).await {
        Ok(()) => Ok(next.call(request).await?.map_into_boxed_body()),
        Err(failure) if failure.status == StatusCode::UNAUTHORIZED && is_for_a_page(request.request()) => {
            let wanted = request.uri().path_and_query().map_or("/", |wanted| wanted.as_str());
            let response = super::sign_in::invite(wanted);
            Ok(request.into_response(response))
        }
        Err(failure) => Ok(request.error_response(failure)),
    }
}

async fn admit(request: &HttpRequest) -> Result<(), Failure> {
    let app = Page::of(request)?.app;
    let on_loopback = request.app_data::<Reach>() == Some(&Reach::Loopback);
    if on_loopback && !is_named(request, is_loopback) && !is_named_publicly(request, &app.settings) {
        return Err(misdirected("on loopback, lastreader answers only to `localhost` and to its `public_url`"));
    }
    if !request.method().is_safe() && is_cross_site(request) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "this form was sent from another site, so nothing was changed",
        ));
    }
    let need = need(request.method(), request.path());
    if matches!(need, Need::Nothing) {
        return Ok(());
    }
    let credential = credential(request, &app, &need);
    let has_session = matches!(credential, Some(Credential::Session(_)));
    let fingerprint = credential.as_ref().map(Credential::fingerprint);
    let identified = crate::web::blocking(app, move |app| match credential {
        _ if on_loopback && !app.requires_sign_in()? => Ok(None),
        Some(credential) => app.identify(&credential).map(Some),
        None => Err(crate::app::Error::Unidentified(
            "this server needs a token: set LASTREADER_TOKEN, or send `Authorization: Bearer TOKEN`".to_owned(),
        )),
    });
    let identified = match request.app_data::<web::Data<Scrapers>>() {
        Some(scrapers) if request.path() == "/metrics" => scrapers.identify(fingerprint, identified).await,
        _ => identified.await,
    };
    let actor = match identified? {
        Some(actor) if has_session => {
            request.extensions_mut().insert(SignedIn);
            actor
        }
        Some(actor) => actor,
        None if is_named(request, is_loopback) && !is_forwarded(request) => local_user(request),
        // A proxy has brought this from another machine.
        None => {
            return Err(misdirected(
                "nobody has to sign in yet, so lastreader answers only to `localhost`, and through no proxy",
            ));
        }
    };
    if matches!(need, Need::Write) && actor.role == Role::Read {
        let message = format!("`{}` has the role read, and may not change anything", actor.name);
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    }
    request.extensions_mut().insert(actor);
    Ok(())
}

fn misdirected(message: &str) -> Failure {
    Failure::new(StatusCode::MISDIRECTED_REQUEST, message)
}

/// Another site can point its own name at 127.0.0.1, but cannot hide that name from `Host`, as it could from `Forwarded`.
fn is_named(request: &HttpRequest, accept: impl Fn(&Url) -> bool) -> bool {
    let url = header_text(request, header::HOST).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    url.is_some_and(|url| accept(&url))
}

/// Many proxies put `127.0.0.1` in `Host`, and say only here that the caller is elsewhere.
fn is_forwarded(request: &HttpRequest) -> bool {
    let signs = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];
    signs.into_iter().any(|name| request.headers().contains_key(name))
}

fn is_named_publicly(request: &HttpRequest, settings: &Settings) -> bool {
    settings.public_url.as_ref().is_some_and(|public| is_named(request, |url| url.host() == public.host()))
}

/// Browsers send `Sec-Fetch-Site` over HTTPS and to loopback, and `Origin` with every POST. A page can forge neither.
fn is_cross_site(request: &HttpRequest) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_none_or(|(_, host)| host != request.connection_info().host())
        }
        (None, None) => false,
    }
}

fn header_text(request: &HttpRequest, name: header::HeaderName) -> Option<&str> {
    request.headers().get(name)?.to_str().ok()
}

fn credential(request: &HttpRequest, app: &web::Data<App>, need: &Need) -> Option<Credential> {
    let authorization = header_text(request, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let in_link = url::form_urlencoded::parse(request.query_string().as_bytes()).find(|(name, _)| name == "token");
    match (bearer, in_link, need) {
        (Some((_, secret)), ..) => Some(Credential::Token(secret.to_owned())),
        (None, Some((_, secret)), Need::ReadOrLink(role)) => Some(Credential::InLink(secret.into_owned(), *role)),
        _ => Jar::of(request, &app.settings).get(SESSION).map(Credential::Session),
    }
}

fn is_for_a_page(request: &HttpRequest) -> bool {
    let wants_html = header_text(request, header::ACCEPT).is_some_and(|types| types.contains("text/html"));
    let is_plain_get = request.method() == Method::GET && matches!(need(&Method::GET, request.path()), Need::Read);
    wants_html && is_plain_get && !request.path().starts_with(PREFIX)
}

/// Where nobody signs in, a caller may do anything and says who they are.
fn local_user(request: &HttpRequest) -> Actor {
    let given = request
        .headers()
        .get(ACTOR_HEADER)
        .map(|value| percent_encoding::percent_decode(value.as_bytes()).decode_utf8_lossy());
    let name = given.filter(|name| crate::domain::words::check_name("actor", name).is_ok());
    Actor::named(name.as_deref().unwrap_or("a local user"))
}

impl FromRequest for Actor {
    type Error = Failure;
    type Future = Ready<Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let actor = request.extensions().get::<Self>().cloned();
        ready(actor.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, "sign in first")))
    }
}
