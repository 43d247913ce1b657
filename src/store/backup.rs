//! Backups, which are SQLite files whatever they were taken from. Tables are found in the schema, so none can be missed.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use diesel::connection::{DefaultLoadingMode, SimpleConnection};
use diesel::dsl::sql;
use diesel::pg::PgRowByRowLoadingMode;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use diesel_migrations::MigrationHarness;
use tempfile::NamedTempFile;

use super::location::{Location, connect, peek_sqlite};
use super::loss::{self, SinceBackup};
use super::release::{self, Release};
use super::{Result, Store};

/// These describe running processes, which a restored database does not have.
const TRANSIENT: [&str; 2] = ["instances", "leases"];
const BATCH_BYTES: usize = 4 << 20;

/// Writes one moment of `database` to a new file. It may be in use, and is not changed or migrated.
pub fn back_up(database: &str, file: &Path) -> Result<()> {
    ensure!(!file.exists(), "{} exists; name a new file", file.display());
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = NamedTempFile::new_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    match Location::parse(database)? {
        Location::Sqlite(source) => copy_sqlite(&source, draft.path())?,
        Location::Postgres(url) => copy_postgres(&url, draft.path())?,
    }
    loss::mark_as_backup(&mut connect(&draft.path().to_string_lossy())?)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(file).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(())
}

/// Fills an empty `database` from a backup or a SQLite database, all or nothing. Returns the number of rows.
pub fn restore(file: &Path, database: &str, since: SinceBackup) -> Result<usize> {
    // The file may be an older release's, and only a copy may be migrated.
    let copy = NamedTempFile::new()?;
    copy_sqlite(file, copy.path())?;
    let mut source: SqliteConnection = connect(&copy.path().to_string_lossy())?;
    source
        .run_pending_migrations(release::MIGRATIONS)
        .map_err(|error| anyhow!("cannot migrate the backup: {error}"))?;
    let tables = create_tables(&mut connect(":memory:")?, None)?;
    Store::open(database)?.write(|db| {
        db.lock("migrations")?;
        for table in &tables {
            let has_rows = diesel::select(sql::<Bool>(&format!("EXISTS (SELECT 1 FROM \"{}\")", table.name)));
            let has_rows: bool = on_engine!(db, |connection| has_rows.get_result(connection))?;
            ensure!(!has_rows, "the database is not empty (see its table `{}`); restore into a new one", table.name);
        }
        let rows = on_engine!(db, |connection| copy_rows(&tables, &mut source, connection))?;
        if since == SinceBackup::MayBeLost {
            db.record_loss()?;
        }
        Ok(rows)
    })
}

fn migrations_of(connection: &mut impl Release) -> Result<BTreeSet<String>> {
    let applied = connection.known_migrations()?;
    ensure!(!applied.is_empty(), "it is not a database of lastreader's");
    Ok(applied)
}

fn copy_sqlite(file: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mut source = peek_sqlite(file)?;
        migrations_of(&mut source)?;
        diesel::sql_query("VACUUM INTO ?").bind::<Text, _>(to.to_string_lossy()).execute(&mut source)?;
        anyhow::Ok(())
    };
    copy().with_context(|| format!("cannot copy the database {}", file.display()))
}

fn copy_postgres(url: &str, to: &Path) -> Result<()> {
    let mut source: PgConnection = connect(url).context("cannot connect to PostgreSQL")?;
    source.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
    let applied = migrations_of(&mut source).context("cannot copy the database")?;
    connect::<SqliteConnection>(&to.to_string_lossy())?.transaction(|target| {
        let tables = create_tables(target, Some(&applied))?;
        copy_rows(&tables, &mut source, target).map(drop)
    })
}

struct Table {
    name: String,
    columns: Vec<Column>,
}

#[derive(QueryableByName)]
struct Column {
    #[diesel(sql_type = Text)]
    owner: String,
    #[diesel(sql_type = Text)]
    name: String,
    #[diesel(sql_type = Text)]
    declared: String,
}

/// Runs all migrations, or `only` some. Returns the tables to copy, each after those that it refers to.
fn create_tables(connection: &mut SqliteConnection, only: Option<&BTreeSet<String>>) -> Result<Vec<Table>> {
    // This creates the table in which migrations are noted.
    connection.applied_migrations().map_err(|error| anyhow!(error))?;
    for migration in release::migrations()? {
        if only.is_none_or(|only| only.contains(&migration.name().version().to_string())) {
            connection.run_migration(&*migration).map_err(|error| anyhow!(error))?;
        }
    }
    let columns = "SELECT t.name AS owner, c.name, c.type AS declared FROM sqlite_schema t, pragma_table_info(t.name) c \
                   WHERE t.type = 'table' AND t.name != '__diesel_schema_migrations' ORDER BY t.rowid, c.cid";
    let mut tables: Vec<Table> = Vec::new();
    for column in diesel::sql_query(columns).load::<Column>(connection)? {
        match tables.last_mut().filter(|table| table.name == column.owner) {
            Some(table) => table.columns.push(column),
            None => tables.push(Table { name: column.owner.clone(), columns: vec![column] }),
        }
    }
    tables.retain(|table| !TRANSIENT.contains(&table.name.as_str()));
    Ok(tables)
}

fn copy_rows(tables: &[Table], from: &mut impl Rows, to: &mut impl Rows) -> Result<usize> {
    let mut copied = 0;
    for table in tables {
        let mut rows = from.rows(table)?.peekable();
        while rows.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.next_if(|_| bytes < BATCH_BYTES).transpose()? {
                bytes += row.json.len();
                batch.push(row.json);
            }
            let array = format!("[{}]", batch.join(","));
            copied += to.insert(table, &array).with_context(|| format!("cannot fill the table `{}`", table.name))?;
        }
    }
    Ok(copied)
}

#[derive(QueryableByName)]
struct Row {
    #[diesel(sql_type = Text)]
    json: String,
}

/// Rows travel as JSON objects, which both engines can make and take apart whatever the columns are.
trait Rows {
    fn rows(&mut self, table: &Table) -> QueryResult<impl Iterator<Item = QueryResult<Row>>>;

    fn insert(&mut self, table: &Table, array: &str) -> QueryResult<usize>;
}

impl Table {
    fn each(&self, expression: impl Fn(&Column) -> String) -> String {
        Vec::from_iter(self.columns.iter().map(expression)).join(", ")
    }
}

impl Rows for SqliteConnection {
    fn rows(&mut self, table: &Table) -> QueryResult<impl Iterator<Item = QueryResult<Row>>> {
        let pairs = table.each(|Column { name, .. }| format!("'{name}', \"{name}\""));
        diesel::sql_query(format!("SELECT json_object({pairs}) AS json FROM \"{}\"", table.name))
            .load_iter::<Row, DefaultLoadingMode>(self)
    }

    fn insert(&mut self, table: &Table, array: &str) -> QueryResult<usize> {
        let values = table.each(|Column { name, declared, .. }| match declared.as_str() {
            // SQLite compares times as text, so all must be spelt alike.
            "TIMESTAMP" => format!("replace(value ->> '{name}', 'T', ' ')"),
            _ => format!("value ->> '{name}'"),
        });
        let insert = format!("INSERT INTO \"{}\" SELECT {values} FROM json_each(?)", table.name);
        diesel::sql_query(insert).bind::<Text, _>(array).execute(self)
    }
}

impl Rows for PgConnection {
    fn rows(&mut self, table: &Table) -> QueryResult<impl Iterator<Item = QueryResult<Row>>> {
        diesel::sql_query(format!("SELECT row_to_json(whole_row)::text AS json FROM \"{}\" whole_row", table.name))
            .load_iter::<Row, PgRowByRowLoadingMode>(self)
    }

    fn insert(&mut self, Table { name, .. }: &Table, array: &str) -> QueryResult<usize> {
        let insert =
            format!("INSERT INTO \"{name}\" SELECT * FROM json_populate_recordset(NULL::\"{name}\", $1::json)");
        diesel::sql_query(insert).bind::<Text, _>(array).execute(self)
    }
}
