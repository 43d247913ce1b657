//! Tokens, and whom a browser's session stands for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::time::Time;

/// All that is known of a token but its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Token {
    pub name: String,
    pub role: TokenRole,
    pub teams: BTreeSet<String>,
    pub created_by: String,
    #[schema(value_type = DateTime)]
    pub created_at: Time,
    #[schema(value_type = Option<DateTime>)]
    pub expires_at: Option<Time>,
    pub revoked_by: Option<String>,
    #[schema(value_type = Option<DateTime>)]
    pub revoked_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TokenRole {
    /// Sees everything and changes nothing
    Read,
    /// Also acts for its teams' groups and topics
    Team,
    /// Does anything
    Admin,
    /// Goes in a link, and opens only calendar feeds
    Calendar,
    /// Goes in a link, and opens only badges
    Badge,
}

impl std::fmt::Display for TokenRole {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Token {
    /// Why it no longer works: `revoked` or `expired`.
    pub fn ended(&self, now: Time) -> Option<&'static str> {
        let expired = self.expires_at.is_some_and(|at| at <= now);
        self.revoked_at.map(|_| "revoked").or(expired.then_some("expired"))
    }
}

/// A session holds no role, so that a change of settings or a revocation counts at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Token { hash: String },
    Person(Person),
}

/// Someone whom an identity provider has vouched for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub issuer: String,
    pub name: String,
    pub groups: BTreeSet<String>,
}
