//! The page on which an admin makes and revokes tokens.

use actix_web::http::{StatusCode, header};
use askama::Template;
use serde::Deserialize;

use crate::app::{Actor, IssuedToken, NewToken, RevokeToken};
use crate::domain::access::{Token, TokenRole};
use crate::domain::words;
use crate::web::error::Failure;
use crate::web::extract::Form;
use crate::web::pages::{Page, Shown, filters, go_to, show_as};

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens {
    page: Page,
    tokens: Vec<Token>,
    typed: Typed,
    outcome: Option<Result<IssuedToken, Failure>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Typed {
    name: String,
    role: Option<TokenRole>,
    team: String,
    expires: String,
}

impl Tokens {
    fn roles(&self) -> impl Iterator<Item = (TokenRole, bool)> {
        <TokenRole as clap::ValueEnum>::value_variants().iter().map(|role| (*role, self.typed.role == Some(*role)))
    }
}

async fn render(page: Page, actor: Actor, typed: Typed, outcome: Option<Result<IssuedToken, Failure>>) -> Shown {
    let tokens = page.ask(move |app| app.tokens(&actor)).await?;
    let status =
        outcome.as_ref().and_then(|outcome| outcome.as_ref().err()).map_or(StatusCode::OK, |failure| failure.status);
    let mut response = show_as(status, &Tokens { page, tokens, typed, outcome })?;
    response.headers_mut().insert(header::CACHE_CONTROL, header::HeaderValue::from_static("no-store"));
    Ok(response)
}

pub async fn list(page: Page, actor: Actor) -> Shown {
    render(page, actor, Typed::default(), None).await
}

pub async fn create(page: Page, actor: Actor, Form(typed): Form<Typed>) -> Shown {
    let filled = |text: &String| Some(text.clone()).filter(|text| !text.trim().is_empty());
    let request = NewToken {
        name: typed.name.clone(),
        role: typed.role.unwrap_or(TokenRole::Read),
        teams: filled(&typed.team).into_iter().collect(),
        expires: filled(&typed.expires),
    };
    let maker = actor.clone();
    let outcome = page.ask(move |app| app.create_token(&request, &maker)).await;
    render(page, actor, if outcome.is_ok() { Typed::default() } else { typed }, Some(outcome)).await
}

pub async fn revoke(page: Page, actor: Actor, Form(request): Form<RevokeToken>) -> Shown {
    page.ask(move |app| app.revoke_token(&request, &actor)).await?;
    go_to("/tokens")
}
