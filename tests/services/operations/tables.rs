//! A SQLite database's tables, whichever there are.

use std::collections::BTreeMap;
use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sql_types::Text;
use serde_json::Value;

#[derive(QueryableByName)]
struct Row {
    #[diesel(sql_type = Text)]
    json: String,
}

pub fn connect(file: &Path) -> SqliteConnection {
    SqliteConnection::establish(file.to_str().unwrap()).unwrap()
}

fn query<T: serde::de::DeserializeOwned>(connection: &mut SqliteConnection, json: &str, rest: &str) -> Vec<T> {
    let rows: Vec<Row> = diesel::sql_query(format!("SELECT {json} AS json FROM {rest}")).load(connection).unwrap();
    rows.iter().map(|row| serde_json::from_str(&row.json).unwrap()).collect()
}

/// Each table that a backup must hold, with its columns' names and types.
fn schema(connection: &mut SqliteConnection) -> Vec<(String, Vec<(String, String)>)> {
    let columns = "SELECT json_group_array(json_array(name, type)) FROM pragma_table_info(t.name)";
    let lasting = "t.name NOT IN ('__diesel_schema_migrations', 'instances', 'leases')";
    let tables = format!("sqlite_schema t WHERE t.type = 'table' AND {lasting} ORDER BY t.rowid");
    query(connection, &format!("json_array(t.name, json(({columns})))"), &tables)
}

/// Every row, as an object, by table.
pub fn dump(file: &Path) -> BTreeMap<String, Vec<Value>> {
    let connection = &mut connect(file);
    let rows = |(table, columns): (String, Vec<(String, String)>)| {
        let pairs = Vec::from_iter(columns.iter().map(|(name, _)| format!("'{name}', \"{name}\""))).join(", ");
        let rows = query(connection, &format!("json_object({pairs})"), &format!("{table} ORDER BY json"));
        (table, rows)
    };
    schema(&mut connect(file)).into_iter().map(rows).collect()
}

/// Puts awkward values in every column of every table, and in the first enough to need several batches.
pub fn fill(file: &Path) {
    let connection = &mut connect(file);
    for (index, (table, columns)) in schema(connection).into_iter().enumerate() {
        let value = |(name, kind): &(String, String)| match kind.as_str() {
            "TEXT" if index == 0 && name == "body" => "hex(randomblob(2000000))",
            "TEXT" => r#"n || ' {"a": "\u0000é"} '' T' || char(10, 128512)"#,
            "INTEGER" => "-n",
            "BIGINT" => "9223372036854775807 - n",
            "BOOLEAN" => "n % 2",
            "TIMESTAMP" => "'2027-01-0' || n || ' 03:04:05.678901'",
            other => panic!("backups are not known to carry {other}, the type of {table}.{name}"),
        };
        let values = Vec::from_iter(columns.iter().map(value)).join(", ");
        let numbers = "(SELECT value AS n FROM json_each('[1, 2, 3]'))";
        connection.batch_execute(&format!("INSERT INTO {table} SELECT {values} FROM {numbers}")).unwrap();
    }
}
