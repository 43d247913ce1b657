//! The instances that share the database, and their leases.

use std::collections::{BTreeMap, BTreeSet};

use diesel::prelude::*;
use serde::{Deserialize, Serialize};

use super::schema::{instances, leases};
use super::{Db, Result, from_optional, from_rows, to_body};

/// What one instance tells the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Instance {
    /// Counts its writes. Others watch it move, so no two clocks are ever compared.
    pub beat: u64,
    /// Ends the name of the consumer group that it would join.
    pub group: String,
    /// How often it has wanted a round of each pass that runs elsewhere.
    pub asks: BTreeMap<String, u64>,
    /// The last ask that it has served, by pass and then instance.
    pub answers: BTreeMap<String, BTreeMap<String, u64>>,
    /// How often it has learnt of something new to read, by cluster.
    pub news: BTreeMap<String, u64>,
    /// The passes whose last round failed here.
    pub failing: BTreeSet<String>,
}

impl Db<'_> {
    pub fn instances(&mut self) -> Result<BTreeMap<String, Instance>> {
        from_rows(on_engine!(self, |connection| instances::table.load(connection))?)
    }

    pub fn put_instance(&mut self, id: &str, instance: &Instance) -> Result<()> {
        let rows = [(instances::id.eq(id), instances::body.eq(to_body(instance)?))];
        Ok(upsert!(self, instances, rows, body)?)
    }

    /// Ends its leases too. With `silent_at`, it stays if it has written since that beat.
    pub fn delete_instance(&mut self, id: &str, silent_at: Option<u64>) -> Result<()> {
        self.lock("leases")?;
        let delete = diesel::delete(instances::table.find(id)).returning(instances::body);
        let deleted = on_engine!(self, |connection| delete.get_result(connection)).optional()?;
        if let Some(alive) =
            from_optional::<Instance>(deleted)?.filter(|own| silent_at.is_some_and(|at| own.beat != at))
        {
            return self.put_instance(id, &alive);
        }
        on_engine!(self, |connection| diesel::delete(leases::table.filter(leases::holder.eq(id))).execute(connection))?;
        Ok(())
    }

    /// Each pass's holder.
    pub fn leases(&mut self) -> Result<BTreeMap<String, String>> {
        Ok(on_engine!(self, |connection| leases::table.load::<(String, String)>(connection))?.into_iter().collect())
    }

    /// Returns false, and changes nothing, if the lease is no longer `from`'s.
    pub fn take_lease(&mut self, pass: &str, from: Option<&String>, to: &str) -> Result<bool> {
        self.lock("leases")?;
        let unchanged = self.leases()?.get(pass) == from;
        if unchanged {
            let rows = [(leases::pass.eq(pass), leases::holder.eq(to))];
            upsert!(self, leases, rows, holder)?;
        }
        Ok(unchanged)
    }
}
