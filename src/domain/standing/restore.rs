//! What a group said before a backup does not release it after a restore, since it may have said otherwise in between.

use super::{Basis, Case, State};
use crate::domain::stance::Stance;
use crate::domain::subject::Subject;
use crate::domain::usage::{Statement, UsageSource};

impl<'a> Case<'a, '_> {
    /// The state of a group that the record releases, where a restore changes it.
    pub(super) fn state_after_restore(&self) -> Option<(State, Basis<'a>)> {
        let cluster = self.evidence.cluster;
        cluster.restored_at?;
        match self.not_affected() {
            Some(answer) if cluster.predates_restore(answer.at) => {
                let (state, basis) = Self { answer: None, ..self.clone() }.state();
                Some(if state.holds() {
                    (State::Unknown, Basis::AnsweredBeforeRestore(answer))
                } else {
                    (state, basis)
                })
            }
            Some(_) => None,
            // Kafka itself shows who has left a topic.
            None if matches!(self.evidence.deprecation.subject, Subject::WholeTopic { .. }) => None,
            None => self.doubt_after_restore().map(|basis| (State::Unknown, basis)),
        }
    }

    /// What has been said since must stand in for each older statement, and be enough by itself.
    fn doubt_after_restore(&self) -> Option<Basis<'a>> {
        let cluster = self.evidence.cluster;
        let stances = self.statements.iter().map(|statement| (self.stance(statement), *statement));
        let (before, since): (Vec<_>, Vec<_>) = stances.partition(|(_, own)| cluster.predates_restore(own.at));
        let is_stood_in_for =
            |old: &Statement| since.iter().any(|(stance, new)| *stance != Stance::Silent && stands_in_for(new, old));
        let unconfirmed = before.iter().map(|(_, old)| *old).find(|old| !is_stood_in_for(old));
        unconfirmed.map(Basis::StatedBeforeRestore).or_else(|| self.doubt(&since, cluster.restored_at))
    }
}

/// `old` is still there, so neither its own author has replaced it, nor another instance taken over its partitions.
fn stands_in_for(new: &Statement, old: &Statement) -> bool {
    match old.source {
        // Another declarer speaks for other code, and a report only for the code that is running.
        UsageSource::Declared => false,
        UsageSource::Typed | UsageSource::Traced => new.source == UsageSource::Declared || old.partitions.is_empty(),
    }
}
