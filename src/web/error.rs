//! One failure type for every route.

use actix_web::http::StatusCode;
use actix_web::{HttpResponse, ResponseError};

use crate::api::Problem;
use crate::app::Error;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
    entry: Option<String>,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), entry: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => Self::new(StatusCode::BAD_REQUEST, message),
            Error::NotFound(message) => Self::new(StatusCode::NOT_FOUND, message),
            Error::Unidentified(message) => Self::new(StatusCode::UNAUTHORIZED, message),
            Error::Forbidden(message) => Self::new(StatusCode::FORBIDDEN, message),
            Error::Refused(message) => Self::new(StatusCode::CONFLICT, message),
            Error::InEntry { entry, error } => Self { entry: Some(entry), ..Self::from(*error) },
            Error::Internal(cause) => {
                tracing::error!("a request failed: {cause:#}");
                Self::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "the server could not do that, and nothing was changed; its log has the cause",
                )
            }
        }
    }
}

impl ResponseError for Failure {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        if self.status == StatusCode::UNAUTHORIZED {
            response.insert_header(("WWW-Authenticate", "Bearer"));
        }
        response.json(Problem { error: self.message.clone(), entry: self.entry.clone() })
    }
}
