//! Reading requests, with errors that name the field at fault.

use std::future::{Ready, ready};
use std::pin::Pin;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpMessage, HttpRequest, web};
use serde::de::DeserializeOwned;

use super::error::Failure;
use crate::api::MAX_REQUEST_BYTES;

fn malformed<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Failure {
    let (path, problem) = (error.path().to_string(), error.into_inner());
    let message = if matches!(path.as_str(), "." | "?") { problem.to_string() } else { format!("{path}: {problem}") };
    Failure::new(StatusCode::BAD_REQUEST, message)
}

async fn read_body(payload: actix_web::Result<web::Payload>) -> Result<web::Bytes, Failure> {
    let unreadable = |error| Failure::new(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}"));
    let too_large = |_| {
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", MAX_REQUEST_BYTES >> 20))
    };
    payload.map_err(unreadable)?.to_bytes_limited(MAX_REQUEST_BYTES).await.map_err(too_large)?.map_err(unreadable)
}

fn from_pairs<T: DeserializeOwned>(encoded: &[u8]) -> Result<T, Failure> {
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(encoded)))
        .map_err(malformed)
}

pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Json<T> {
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<Self, Failure>>>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        // Another site's form cannot send this type, which is what keeps it from calling the API.
        let is_json = request.content_type().eq_ignore_ascii_case("application/json");
        let payload = web::Payload::from_request(request, payload);
        Box::pin(async move {
            if !is_json {
                return Err(Failure::new(
                    StatusCode::UNSUPPORTED_MEDIA_TYPE,
                    "send the header Content-Type: application/json",
                ));
            }
            let body = read_body(payload.await).await?;
            let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body);
            // serde would take an array as the fields in order.
            if !body.trim_ascii_start().starts_with(b"{") {
                return Err(Failure::new(StatusCode::BAD_REQUEST, "the body must be a JSON object"));
            }
            let mut json = serde_json::Deserializer::from_slice(body);
            let value = serde_path_to_error::deserialize(&mut json).map_err(malformed)?;
            json.end().map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error.to_string()))?;
            Ok(Self(value))
        })
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Query<T> {
    type Error = Failure;
    type Future = Ready<Result<Self, Failure>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(from_pairs(request.query_string().as_bytes()).map(Self))
    }
}

/// A posted form. The guard has seen to it that it came from one of this server's own pages.
pub struct Form<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Form<T> {
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<Self, Failure>>>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let payload = web::Payload::from_request(request, payload);
        Box::pin(async move { from_pairs(&read_body(payload.await).await?).map(Self) })
    }
}
