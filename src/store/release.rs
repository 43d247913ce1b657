//! Which release a database is from, as its migrations tell.

use std::collections::BTreeSet;

use anyhow::{anyhow, bail};
use diesel::dsl::sql;
use diesel::migration::{Migration, MigrationSource};
use diesel::prelude::*;
use diesel::sql_types::Bool;
use diesel::sqlite::Sqlite;
use diesel_migrations::{EmbeddedMigrations, embed_migrations};

use super::Result;

pub(super) const MIGRATIONS: EmbeddedMigrations = embed_migrations!();

diesel::table! {
    #[sql_name = "__diesel_schema_migrations"]
    applied (version) {
        version -> Text,
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the database was written by a newer release of lastreader, or by another program: it has migration {0}, which \
     release {release} does not know. Upgrade lastreader, or restore a backup from before the upgrade",
    release = env!("CARGO_PKG_VERSION")
)]
pub(super) struct Newer(pub String);

pub(super) trait Release {
    /// diesel's own call for this creates its table, and so writes.
    fn applied(&mut self) -> QueryResult<Vec<String>>;

    /// The migrations that the database has had, if this release knows them all.
    fn known_migrations(&mut self) -> Result<BTreeSet<String>> {
        let known: BTreeSet<_> = migrations()?.iter().map(|own| own.name().version().to_string()).collect();
        let applied = BTreeSet::from_iter(self.applied()?);
        if let Some(unknown) = applied.difference(&known).last() {
            bail!(Newer(unknown.clone()));
        }
        Ok(applied)
    }
}

/// Oldest first.
pub(super) fn migrations() -> Result<Vec<Box<dyn Migration<Sqlite>>>> {
    let mut all = MigrationSource::<Sqlite>::migrations(&MIGRATIONS).map_err(|error| anyhow!(error))?;
    all.sort_by_key(|own| own.name().version().to_string());
    Ok(all)
}

macro_rules! release {
    ($connection:ty, $has_table:literal) => {
        impl Release for $connection {
            fn applied(&mut self) -> QueryResult<Vec<String>> {
                let has_table = diesel::select(sql::<Bool>($has_table)).get_result(self)?;
                if has_table { applied::table.select(applied::version).load(self) } else { Ok(Vec::new()) }
            }
        }
    };
}

release!(SqliteConnection, "EXISTS (SELECT 1 FROM sqlite_schema WHERE name = '__diesel_schema_migrations')");
release!(PgConnection, "to_regclass('__diesel_schema_migrations') IS NOT NULL");
