//! From a token or a session to an actor.

use std::collections::BTreeSet;

use super::{Actor, Role, hash, new_secret};
use crate::app::{App, Error, Result};
use crate::config::Oidc;
use crate::domain::access::{Holder, Person, Token, TokenRole};

/// A secret, and how it was presented.
pub enum Credential {
    Token(String),
    /// In the link to something that a token with this role opens.
    InLink(String, TokenRole),
    Session(String),
}

impl Credential {
    /// Tells secrets apart without holding one.
    pub fn fingerprint(&self) -> String {
        let (Self::Token(secret) | Self::InLink(secret, _) | Self::Session(secret)) = self;
        hash(secret)
    }
}

impl App {
    /// Revoked and expired tokens count, so ending the last one never opens a server up.
    pub fn requires_sign_in(&self) -> Result<bool> {
        let settings = &self.settings;
        Ok(settings.admin_token.is_some() || settings.oidc.is_some() || self.store.read(|db| db.has_had_a_token())?)
    }

    pub fn identify(&self, credential: &Credential) -> Result<Actor> {
        match credential {
            Credential::Token(secret) => self.actor_of(&Holder::Token { hash: hash(secret) }),
            Credential::InLink(secret, role) => match self.active_token(&hash(secret))? {
                token if token.role == *role => Ok(Actor::token(&token.name, Role::Read)),
                _ => Err(Error::Forbidden(format!("this link takes only a token with the role {role}"))),
            },
            Credential::Session(secret) => {
                let holder = self.store.read(|db| db.session(&hash(secret), self.now()))?;
                self.actor_of(&holder.ok_or_else(|| Error::Unidentified("the session has ended".to_owned()))?)
            }
        }
    }

    /// Returns the new session's secret.
    pub fn sign_in_with_token(&self, secret: &str) -> Result<String> {
        self.start_session(&Holder::Token { hash: hash(secret) })
    }

    /// Returns the new session's secret.
    pub fn sign_in(&self, person: Person) -> Result<String> {
        self.start_session(&Holder::Person(person))
    }

    pub fn sign_out(&self, session: &str) -> Result<()> {
        Ok(self.store.write(|db| db.delete_session(&hash(session)))?)
    }

    fn start_session(&self, holder: &Holder) -> Result<String> {
        let (actor, secret, now) = (self.actor_of(holder)?, new_secret()?, self.now());
        self.store.write(|db| {
            db.delete_expired_sessions(now)?;
            db.add_session(&hash(&secret), holder, now + self.settings.session_length)
        })?;
        tracing::info!(actor = ?actor.name, role = %actor.role, "signed in");
        Ok(secret)
    }

    fn actor_of(&self, holder: &Holder) -> Result<Actor> {
        let is_admin_token = |given: &str| self.settings.admin_token.iter().any(|own| hash(own.expose()) == given);
        match holder {
            Holder::Token { hash } if is_admin_token(hash) => Ok(Actor::admin_token()),
            Holder::Token { hash } => {
                let token = self.active_token(hash)?;
                let role = match token.role {
                    TokenRole::Read => Role::Read,
                    TokenRole::Team => Role::Team(token.teams.clone()),
                    TokenRole::Admin => Role::Admin,
                    role @ (TokenRole::Calendar | TokenRole::Badge) => {
                        return Err(Error::Forbidden(format!("this token works only as `?token=` in a {role} link")));
                    }
                };
                Ok(Actor::token(&token.name, role))
            }
            Holder::Person(Person { issuer, name, groups }) => {
                let oidc = self.settings.oidc.as_ref().filter(|oidc| oidc.issuer == *issuer);
                let role = oidc.and_then(|oidc| role_of(oidc, groups)).ok_or_else(|| {
                    Error::Unidentified(format!(
                        "`{name}` is in no group that has a role here; ask whoever runs lastreader"
                    ))
                })?;
                Ok(Actor::person(name, role))
            }
        }
    }

    fn active_token(&self, hash: &str) -> Result<Token> {
        let token = self.store.read(|db| db.token(hash))?;
        let token = token.ok_or_else(|| Error::Unidentified("this server does not know that token".to_owned()))?;
        match token.ended(self.now()) {
            Some(how) => Err(Error::Unidentified(format!("the token `{}` is {how}", token.name))),
            None => Ok(token),
        }
    }
}

fn role_of(oidc: &Oidc, groups: &BTreeSet<String>) -> Option<Role> {
    let is_in = |named: &[String]| named.iter().any(|group| groups.contains(group));
    let teams: BTreeSet<_> =
        oidc.teams.iter().filter(|(_, named)| is_in(named)).map(|(team, _)| team.clone()).collect();
    if is_in(&oidc.admins) {
        Some(Role::Admin)
    } else if !teams.is_empty() {
        Some(Role::Team(teams))
    } else {
        (oidc.everyone_reads || is_in(&oidc.readers)).then_some(Role::Read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nobody_gets_more_than_the_settings_give() {
        let oidc: Oidc =
            toml::from_str("admins = ['ops']\nreaders = ['staff']\nteams = { sms = ['texts'], shop = ['web', 'app'] }")
                .unwrap();
        let role = |oidc: &Oidc, groups: &str| {
            role_of(oidc, &groups.split(' ').map(String::from).collect()).map(|role| role.to_string())
        };
        for (groups, expected) in [
            ("ops texts", Some("admin")),
            ("staff texts app", Some("team (shop and sms)")),
            ("staff sms admin", Some("read")),
            ("sms OPS ops2 * admins", None),
            ("", None),
        ] {
            assert_eq!(role(&oidc, groups).as_deref(), expected, "{groups}");
        }
        assert_eq!(role(&Oidc { everyone_reads: true, ..oidc }, "").as_deref(), Some("read"));
    }
}
