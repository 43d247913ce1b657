//! Opening a database, and transactions on it.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, anyhow};
use diesel::connection::{AnsiTransactionManager, SimpleConnection, TransactionManager};
use diesel::r2d2::{ConnectionManager, CustomizeConnection, Pool, PooledConnection, R2D2Connection};
use diesel::sql_types::Text;
use diesel::{PgConnection, RunQueryDsl, SqliteConnection};
use diesel_migrations::MigrationHarness;
use parking_lot::FairMutex;

use super::Result;
use super::census::CensusCache;
use super::location::{Location, connect, create_private, peek_sqlite};
use super::release::{MIGRATIONS, Newer, Release};

pub struct Store {
    engine: Engine,
    censuses: CensusCache,
    /// A migration that a newer release has applied since this one started.
    outgrown_by: OnceLock<String>,
}

enum Engine {
    /// SQLite has one writer. Queueing for it here is fairer and quicker than its own retries.
    Sqlite(Pool<ConnectionManager<SqliteConnection>>, FairMutex<()>),
    Postgres(Pool<ConnectionManager<PgConnection>>),
}

pub(super) enum Connection {
    Sqlite(PooledConnection<ConnectionManager<SqliteConnection>>),
    Postgres(PooledConnection<ConnectionManager<PgConnection>>),
}

/// A connection inside a transaction.
pub struct Db<'a> {
    pub(super) connection: Connection,
    pub(super) censuses: &'a CensusCache,
}

#[derive(Debug)]
struct OnConnect(&'static str);

impl<C: SimpleConnection> CustomizeConnection<C, diesel::r2d2::Error> for OnConnect {
    fn on_acquire(&self, connection: &mut C) -> std::result::Result<(), diesel::r2d2::Error> {
        connection.batch_execute(self.0).map_err(diesel::r2d2::Error::QueryError)
    }
}

fn pool<C: R2D2Connection + 'static>(url: &str, setup: &'static str) -> Result<Pool<ConnectionManager<C>>> {
    // The pool would retry in silence, so the first connection is made by hand for its error.
    connect::<C>(url)?.batch_execute(setup)?;
    let builder = Pool::builder().max_size(12).min_idle(Some(1)).connection_timeout(Duration::from_secs(5));
    // Whoever waits for a connection gets the error. The pool would also log every try.
    let builder = builder.error_handler(Box::new(diesel::r2d2::NopErrorHandler));
    Ok(builder.connection_customizer(Box::new(OnConnect(setup))).build_unchecked(ConnectionManager::new(url)))
}

impl Store {
    /// Opens a `postgres://` URL or a SQLite file, and brings its tables up to date.
    pub fn open(url: &str) -> Result<Self> {
        let engine = match Location::parse(url)? {
            Location::Postgres(url) => {
                // An instance that freezes inside a transaction must not hold its locks for ever.
                let setup = "SET idle_in_transaction_session_timeout = '60s'; SET client_min_messages = warning";
                Engine::Postgres(pool(&url, setup).context("cannot connect to PostgreSQL")?)
            }
            Location::Sqlite(file) => {
                // Keys that prove to be data are erased, and must not linger in free pages.
                let setup = "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; \
                             PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = ON";
                let open = || {
                    // First, since even choosing the journal's mode writes to the file.
                    if file.exists() {
                        peek_sqlite(&file)?.known_migrations()?;
                    } else {
                        create_private(&file)?;
                    }
                    pool(&file.to_string_lossy(), setup)
                };
                let pool = open().with_context(|| format!("cannot open the database {}", file.display()))?;
                Engine::Sqlite(pool, FairMutex::new(()))
            }
        };
        let store = Self { engine, censuses: CensusCache::default(), outgrown_by: OnceLock::new() };
        store.write(|db| {
            db.lock("migrations")?;
            on_engine!(db, |connection| connection.known_migrations())?;
            on_engine!(db, |connection| connection.run_pending_migrations(MIGRATIONS).map(drop))
                .map_err(|error| anyhow!("cannot migrate the database: {error}"))?;
            db.record_loss_if_backup()
        })?;
        Ok(store)
    }

    /// Whether other instances may be using the database.
    pub fn is_shared(&self) -> bool {
        matches!(self.engine, Engine::Postgres(_))
    }

    /// Fails if a newer release has migrated the database, and from then on so does every transaction.
    pub fn notice_upgrade(&self) -> Result<()> {
        let known = self.read(|db| on_engine!(db, |connection| connection.known_migrations()));
        if let Some(Newer(migration)) = known.as_ref().err().and_then(anyhow::Error::downcast_ref) {
            self.outgrown_by.get_or_init(|| migration.clone());
        }
        known.map(drop)
    }

    /// Runs `work` on one snapshot of the database.
    pub fn read<T, E: From<anyhow::Error>>(
        &self,
        work: impl FnOnce(&mut Db) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        match &self.engine {
            Engine::Sqlite(..) => self.transaction("BEGIN", work),
            Engine::Postgres(_) => self.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", work),
        }
    }

    /// Runs `work` in a transaction, which is undone if it fails. Take [`Db::lock`] before reading what will be changed.
    pub fn write<T, E: From<anyhow::Error>>(
        &self,
        work: impl FnOnce(&mut Db) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        match &self.engine {
            Engine::Sqlite(_, writer) => {
                let _turn = writer.lock();
                self.transaction("BEGIN IMMEDIATE", work)
            }
            Engine::Postgres(_) => self.transaction("BEGIN ISOLATION LEVEL READ COMMITTED", work),
        }
    }

    fn transaction<T, E: From<anyhow::Error>>(
        &self,
        begin: &str,
        work: impl FnOnce(&mut Db) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        if let Some(migration) = self.outgrown_by.get() {
            return Err(anyhow!(Newer(migration.clone())).into());
        }
        let connection = match &self.engine {
            Engine::Sqlite(pool, _) => pool.get().map(Connection::Sqlite),
            Engine::Postgres(pool) => pool.get().map(Connection::Postgres),
        };
        // libpq adds a line of advice, which would break a line of the log in two.
        let connection =
            connection.map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()));
        let mut db = Db { connection: connection.context("cannot reach the database")?, censuses: &self.censuses };
        on_engine!(db, |connection| AnsiTransactionManager::begin_transaction_sql(connection, begin))
            .context("cannot use the database")?;
        let result = work(&mut db);
        if result.is_ok() {
            on_engine!(db, |connection| AnsiTransactionManager::commit_transaction(connection))
                .context("cannot save to the database")?;
        } else {
            // The first error is the one worth reporting, and the pool drops a connection that is left mid-transaction.
            on_engine!(db, |connection| AnsiTransactionManager::rollback_transaction(connection)).ok();
        }
        result
    }
}

impl Db<'_> {
    /// Keeps other writers that take the same `name` out until this transaction ends.
    pub fn lock(&mut self, name: &str) -> Result<()> {
        if let Connection::Postgres(connection) = &mut self.connection {
            diesel::sql_query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))")
                .bind::<Text, _>(name)
                .execute(connection)?;
        }
        Ok(())
    }

    /// Has PostgreSQL undo this transaction, and free its locks, if it is left waiting for `limit`.
    pub fn end_if_idle_for(&mut self, limit: Duration) -> Result<()> {
        if let Connection::Postgres(connection) = &mut self.connection {
            connection
                .batch_execute(&format!("SET LOCAL idle_in_transaction_session_timeout = {}", limit.as_millis()))?;
        }
        Ok(())
    }

    /// Guards a topic's census, contents, marks, usage and deprecations. Take several in the order of their names.
    pub fn lock_topic(&mut self, cluster: &str, topic: &str) -> Result<()> {
        self.lock(&format!("topic {cluster} {topic}"))
    }
}
