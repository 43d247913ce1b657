//! All use of diesel. Each query is written once, for SQLite and PostgreSQL.

/// Expands one expression for each engine. diesel's `MultiConnection` cannot do batch inserts or upserts.
macro_rules! on_engine {
    ($db:expr, |$connection:ident| $query:expr) => {
        match &mut $db.connection {
            $crate::store::engine::Connection::Sqlite(pooled) => {
                let $connection = &mut **pooled;
                $query
            }
            $crate::store::engine::Connection::Postgres(pooled) => {
                let $connection = &mut **pooled;
                $query
            }
        }
    };
}

/// Inserts `$rows`, replacing the listed columns of those that exist.
macro_rules! upsert {
    ($db:expr, $table:ident, $rows:expr, $($column:ident),+) => {
        // 10,000 rows in one statement pass both engines' limits on parameters.
        $rows.chunks(500).try_for_each(|rows| {
            let changes = ($($table::$column.eq(diesel::upsert::excluded($table::$column)),)+);
            on_engine!($db, |connection| {
                diesel::insert_into($table::table).values(rows).on_conflict($table::table.primary_key()).do_update().set(changes).execute(connection)
            })
            .map(drop)
        })
    };
}

mod access;
mod alerts;
mod backup;
mod census;
mod deprecations;
mod drift;
mod engine;
mod groups;
mod history;
mod instances;
mod location;
mod loss;
mod prune;
mod release;
mod schema;
mod topics;

use std::collections::BTreeMap;

pub use alerts::Notice;
use anyhow::Context;
pub use backup::{back_up, restore};
pub use census::CensusSummary;
pub use drift::{FindingsOf, MAX_FINDINGS};
pub use engine::{Db, Store};
pub use history::{Change, HistoryOf, Touch};
pub use instances::Instance;
pub use loss::SinceBackup;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub type Result<T> = anyhow::Result<T>;

fn to_body(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

fn from_body<T: DeserializeOwned>(body: &str) -> Result<T> {
    serde_json::from_str(body).with_context(|| format!("a stored {} cannot be read", std::any::type_name::<T>()))
}

fn from_rows<K, T: DeserializeOwned, C: FromIterator<(K, T)>>(rows: Vec<(K, String)>) -> Result<C> {
    rows.into_iter().map(|(key, body)| Ok((key, from_body(&body)?))).collect()
}

/// By the first key, then the second.
fn from_nested_rows<K: Ord, T: DeserializeOwned>(
    rows: Vec<(String, K, String)>,
) -> Result<BTreeMap<String, BTreeMap<K, T>>> {
    let mut all: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (outer, inner, body) in rows {
        all.entry(outer).or_default().insert(inner, from_body(&body)?);
    }
    Ok(all)
}

fn from_optional<T: DeserializeOwned>(body: Option<String>) -> Result<Option<T>> {
    body.as_deref().map(from_body).transpose()
}
