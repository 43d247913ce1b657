//! The gate that every request passes. A route that is not named here needs a sign-in, and more than `read` to change anything.

use std::future::{Ready, ready};

use actix_web::body::MessageBody;
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::{Method, StatusCode};
use actix_web::middleware::Next;
use actix_web::{FromRequest, HttpMessage, HttpRequest};

use super::error::Failure;
use crate::api::ACTOR_HEADER;
use crate::app::{Actor, Role};

/// Paths that anyone may fetch.
const PUBLIC: [&str; 2] = ["/healthz", "/readyz"];

pub async fn guard(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let only_reads = [Method::GET, Method::HEAD].contains(request.method());
    if !(only_reads && (PUBLIC.contains(&request.path()) || request.path().starts_with("/assets/"))) {
        let actor = local_user(request.request());
        if !only_reads && actor.role == Role::Read {
            let message = format!("`{}` has the role read, and may not change anything", actor.name);
            return Err(Failure::new(StatusCode::FORBIDDEN, message).into());
        }
        request.extensions_mut().insert(actor);
    }
    next.call(request).await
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
