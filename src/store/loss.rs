//! Recording that a database has gone back to a backup, so that verdicts allow for what it has lost.

use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::Bool;

use super::engine::Connection;
use super::schema::clusters;
use super::{Db, Result};
use crate::domain::cluster::Cluster;

/// What the server was told after a backup was made. The backup cannot show it, so only the operator can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinceBackup {
    MayBeLost,
    /// It was stopped first, and has not run since.
    Nothing,
}

/// A backup is a database too, and may be served with no restore.
pub(super) fn mark_as_backup(file: &mut SqliteConnection) -> Result<()> {
    Ok(file.batch_execute("PRAGMA user_version = 1")?)
}

impl Db<'_> {
    pub(super) fn record_loss(&mut self) -> Result<()> {
        let now = chrono::Utc::now();
        let names = clusters::table.select(clusters::cluster);
        for name in on_engine!(self, |connection| names.load::<String>(connection))? {
            let cluster = Cluster { restored_at: Some(now), ..self.cluster(&name)? };
            self.put_cluster(&name, &cluster)?;
            for mut deprecation in self.all_deprecations(&name)? {
                deprecation.restore(now);
                self.put_deprecation(&deprecation)?;
            }
        }
        Ok(())
    }

    /// Opening a backup in place restores it, once.
    pub(super) fn record_loss_if_backup(&mut self) -> Result<()> {
        let Connection::Sqlite(file) = &mut self.connection else { return Ok(()) };
        if !diesel::select(sql::<Bool>("user_version = 1 FROM pragma_user_version")).get_result::<bool>(file)? {
            return Ok(());
        }
        file.batch_execute("PRAGMA user_version = 0")?;
        self.record_loss()
    }
}
