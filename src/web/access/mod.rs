//! Signing in, and the gate in front of every route.

mod cookies;
mod guard;
mod oidc;
mod scrapers;
mod sign_in;
mod tokens;

use actix_web::web;
pub use guard::{Reach, SignedIn, guard};
pub use scrapers::Scrapers;

pub fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/sign-in", web::get().to(sign_in::page))
        .route("/sign-in", web::post().to(sign_in::with_token))
        .route("/sign-in/start", web::get().to(sign_in::start))
        .route("/sign-in/callback", web::get().to(sign_in::callback))
        .route("/sign-out", web::post().to(sign_in::sign_out))
        .route("/tokens", web::get().to(tokens::list))
        .route("/tokens", web::post().to(tokens::create))
        .route("/tokens/revoke", web::post().to(tokens::revoke));
}
