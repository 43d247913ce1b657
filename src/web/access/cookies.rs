//! The two cookies, and their flags.

use actix_web::HttpRequest;
use actix_web::cookie::time::Duration;
use actix_web::cookie::{Cookie, SameSite};

use crate::config::Settings;
use crate::domain::time::Span;

pub const SESSION: &str = "lastreader-session";
/// Holds a sign-in's state, nonce and PKCE verifier while the person is at the provider.
pub const ATTEMPT: &str = "lastreader-sign-in";

pub struct Jar<'a> {
    request: &'a HttpRequest,
    is_https: bool,
}

impl<'a> Jar<'a> {
    pub fn of(request: &'a HttpRequest, settings: &Settings) -> Self {
        let is_https = match &settings.public_url {
            Some(url) => url.scheme() == "https",
            None => request.connection_info().scheme() == "https",
        };
        Self { request, is_https }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.request.cookie(&self.full_name(name)).map(|cookie| cookie.value().to_owned())
    }

    /// `Lax`, since a link in an email and the provider's redirect must both arrive with it.
    pub fn set(&self, name: &str, value: String, lasts: Span) -> Cookie<'static> {
        Cookie::build(self.full_name(name), value)
            .path("/")
            .http_only(true)
            .secure(self.is_https)
            .same_site(SameSite::Lax)
            .max_age(Duration::milliseconds(lasts.as_millis()))
            .finish()
    }

    pub fn clear(&self, name: &str) -> Cookie<'static> {
        self.set(name, String::new(), Span::millis(0))
    }

    /// With this prefix, a neighbouring subdomain cannot plant a cookie of its own.
    fn full_name(&self, name: &str) -> String {
        if self.is_https { format!("__Host-{name}") } else { name.to_owned() }
    }
}
