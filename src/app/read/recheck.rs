//! Looking again at offsets that were read, since compaction and unclean elections change a log in place.

use std::collections::BTreeSet;
use std::time::Instant;

use super::{FullReader, Reading};
use crate::app::App;
use crate::app::turn::Turn;
use crate::domain::marks::Marks;
use crate::domain::plan::Window;
use crate::kafka;

impl FullReader {
    /// Compaction takes messages from the middle of a log, which only fetching them again shows.
    pub(super) fn refetch_marks(&mut self, app: &App, turn: &mut Turn) -> kafka::Result<()> {
        let marked = turn.topic.partitions().flat_map(|(partition, log)| {
            let offsets = turn.marks(partition).into_iter().flat_map(|marks| marks.marked_offsets(log));
            offsets.map(move |offset| (partition, offset))
        });
        let windows: Vec<Window> =
            BTreeSet::from_iter(marked).into_iter().map(|(partition, at)| (partition, at..at + 1)).collect();
        for ((partition, offsets), found) in windows.iter().zip(self.worker.find(app, turn, &windows, |_, _| true)?) {
            if found == Some(false) {
                turn.marks_mut(*partition).for_each(|marks| marks.compacted(offsets.start, app.now()));
            }
        }
        Ok(())
    }

    /// An unclean election can cut a log and reuse its offsets, which then hold messages of a later leader.
    ///
    /// So the last message read is fetched again when the next has another leader. A log may also be rewritten to
    /// just its old length, so an idle one is looked at once in `stale_after`.
    pub(super) fn check_for_truncation(
        &mut self,
        app: &App,
        turn: &mut Turn,
        reading: &mut Reading,
    ) -> kafka::Result<()> {
        let interval = app.settings.stale_after.duration();
        let idle_due = self.rechecked.get(&turn.name).is_none_or(|at| at.elapsed() >= interval);
        let mut doubts = BTreeSet::new();
        for (partition, log) in turn.topic.partitions() {
            let stretches = reading.surveys.iter().filter(|(own, _)| *own == partition).map(|(_, own)| &own.stretch);
            let doubt = |marks: &Marks| {
                let (offset, known) = marks.epoch?;
                let continued = stretches.clone().find(|stretch| stretch.offsets.start == marks.next);
                let doubtful = match continued {
                    Some(stretch) => stretch.epoch.is_none_or(|(_, epoch)| epoch != known),
                    None => idle_due && marks.next == log.end,
                };
                doubtful.then_some((partition, offset.max(log.start), marks.next, known))
            };
            doubts.extend(turn.marks(partition).into_iter().filter_map(doubt));
        }
        let doubts = Vec::from_iter(doubts);
        let windows: Vec<Window> = doubts.iter().map(|(partition, from, to, _)| (*partition, *from..*to)).collect();
        let rewritten =
            self.worker.find(app, turn, &windows, |index, record| record.leader_epoch > Some(doubts[index].3))?;
        for ((partition, _, next, _), rewritten) in doubts.iter().zip(rewritten) {
            match (rewritten, turn.topic.log(*partition).copied()) {
                (Some(true), Some(log)) => turn
                    .marks_mut(*partition)
                    .filter(|marks| marks.next == *next)
                    .for_each(|marks| marks.truncated(&log, app.now())),
                // Going on would lose the doubt, so the same stretch is read again next time.
                (None, _) => reading.surveys.retain(|(own, _)| own != partition),
                _ => {}
            }
        }
        if idle_due {
            self.rechecked.insert(turn.name.clone(), Instant::now());
        }
        Ok(())
    }
}
