//! Tokens and sessions, each under the hash of its secret.

use diesel::prelude::*;

use super::schema::{sessions, tokens};
use super::{Db, Result, from_optional, from_rows, to_body};
use crate::domain::access::{Holder, Token};
use crate::domain::time::Time;

impl Db<'_> {
    pub fn token(&mut self, hash: &str) -> Result<Option<Token>> {
        let query = tokens::table.find(hash).select(tokens::body);
        from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)
    }

    /// Each with its hash, revoked and expired ones too.
    pub fn tokens(&mut self) -> Result<Vec<(String, Token)>> {
        from_rows(on_engine!(self, |connection| tokens::table.load(connection))?)
    }

    pub fn has_had_a_token(&mut self) -> Result<bool> {
        let query = tokens::table.select(tokens::hash);
        Ok(on_engine!(self, |connection| query.first::<String>(connection)).optional()?.is_some())
    }

    pub fn put_token(&mut self, hash: &str, token: &Token) -> Result<()> {
        let rows = [(tokens::hash.eq(hash), tokens::body.eq(to_body(token)?))];
        Ok(upsert!(self, tokens, rows, body)?)
    }

    pub fn session(&mut self, hash: &str, now: Time) -> Result<Option<Holder>> {
        let query = sessions::table.find(hash).filter(sessions::expires_at.gt(now.naive_utc())).select(sessions::body);
        from_optional(on_engine!(self, |connection| query.first(connection)).optional()?)
    }

    pub fn add_session(&mut self, hash: &str, holder: &Holder, expires_at: Time) -> Result<()> {
        let row = (
            sessions::hash.eq(hash),
            sessions::expires_at.eq(expires_at.naive_utc()),
            sessions::body.eq(to_body(holder)?),
        );
        on_engine!(self, |connection| diesel::insert_into(sessions::table).values(row).execute(connection))?;
        Ok(())
    }

    pub fn delete_session(&mut self, hash: &str) -> Result<()> {
        on_engine!(self, |connection| diesel::delete(sessions::table.find(hash)).execute(connection))?;
        Ok(())
    }

    pub fn delete_expired_sessions(&mut self, now: Time) -> Result<()> {
        let expired = sessions::table.filter(sessions::expires_at.le(now.naive_utc()));
        on_engine!(self, |connection| diesel::delete(expired).execute(connection))?;
        Ok(())
    }
}
