//! Making, listing and revoking tokens.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Actor, Owned, hash, new_secret};
use crate::app::{App, Error, Result, requests};
use crate::domain::access::{Token, TokenRole};
use crate::domain::time::{self, Time};
use crate::domain::words;

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// What the history calls it.
    pub name: String,
    pub role: TokenRole,
    /// For the role `team`.
    #[serde(default)]
    pub teams: BTreeSet<String>,
    /// A date, or a duration from now. Without one, it lasts until it is revoked.
    pub expires: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    pub name: String,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct IssuedToken {
    /// Shown this once.
    pub secret: String,
    pub token: Token,
}

impl App {
    pub fn create_token(&self, request: &NewToken, actor: &Actor) -> Result<IssuedToken> {
        self.authorize(actor, Owned::Everything)?;
        let (token, secret) = (self.draft_token(request, actor)?, new_secret()?);
        if token.role != TokenRole::Admin && !self.requires_sign_in()? {
            return Err(Error::Refused(
                "once there is a token, everyone must sign in, so the first must have the role admin".to_owned(),
            ));
        }
        self.store.write(|db| {
            db.lock("tokens")?;
            if db.tokens()?.iter().any(|(_, other)| other.name == token.name && other.ended(self.now()).is_none()) {
                return Err(Error::Refused(format!(
                    "there is a token `{}` already; revoke it, or take another name",
                    token.name
                )));
            }
            Ok(db.put_token(&hash(&secret), &token)?)
        })?;
        tracing::info!(actor = ?actor.name, name = ?token.name, role = %token.role, "made a token");
        Ok(IssuedToken { secret, token })
    }

    /// Those that work come first.
    pub fn tokens(&self, actor: &Actor) -> Result<Vec<Token>> {
        self.authorize(actor, Owned::Everything)?;
        let mut tokens: Vec<Token> = self.store.read(|db| db.tokens())?.into_iter().map(|(_, token)| token).collect();
        let now = self.now();
        tokens.sort_by_cached_key(|token| (token.ended(now).is_some(), token.name.clone(), token.created_at));
        Ok(tokens)
    }

    pub fn revoke_token(&self, RevokeToken { name }: &RevokeToken, actor: &Actor) -> Result<Token> {
        self.authorize(actor, Owned::Everything)?;
        let token = self.store.write(|db| {
            db.lock("tokens")?;
            let (mut active, now) = (db.tokens()?, self.now());
            active.retain(|(_, token)| token.ended(now).is_none());
            let Some((hash, token)) = active.iter().find(|(_, token)| token.name == *name) else {
                // The name is not quoted back, since it may be the secret, pasted by mistake.
                let hint = words::did_you_mean(name, active.iter().map(|(_, token)| &token.name));
                return Err(Error::NotFound(format!("no active token has that name.{hint}")));
            };
            let token = Token { revoked_by: Some(actor.name.clone()), revoked_at: Some(now), ..token.clone() };
            db.put_token(hash, &token)?;
            Ok(token)
        })?;
        tracing::info!(actor = ?actor.name, name = ?token.name, "revoked a token");
        Ok(token)
    }

    fn draft_token(&self, request: &NewToken, actor: &Actor) -> Result<Token> {
        let (NewToken { name, role, teams, expires }, now) = (request.clone(), self.now());
        words::check_name("name", &name).map_err(Error::Invalid)?;
        if teams.is_empty() == (role == TokenRole::Team) {
            return Err(Error::Invalid(
                "teams: the role team needs at least one, and no other role takes any".to_owned(),
            ));
        }
        teams.iter().try_for_each(|team| self.settings.check_team(team)).map_err(Error::Invalid)?;
        Ok(Token {
            name: name.trim().to_owned(),
            role,
            teams,
            created_by: actor.name.clone(),
            created_at: now,
            expires_at: expires.map(|text| expiry(&text, now)).transpose()?,
            revoked_by: None,
            revoked_at: None,
        })
    }
}

fn expiry(text: &str, now: Time) -> Result<Time> {
    match requests::moment("expires", text, now)? {
        at if at <= now => Err(Error::Invalid(format!("expires: {} has already passed", time::date(at, now)))),
        at => Ok(at),
    }
}
