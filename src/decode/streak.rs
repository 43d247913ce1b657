//! Adding a run of messages with the same answers to the findings in one step.

use super::probes::Answers;
use crate::domain::probe::{Finding, Hit};
use crate::domain::series::Series;

/// For one bank of probes.
#[derive(Clone, Default)]
pub struct Streak {
    answers: Answers,
    /// The newest message, with the largest timestamp of any.
    newest: Hit,
    count: u64,
}

impl Streak {
    #[inline]
    pub fn add(&mut self, answers: Answers, hit: Hit, findings: &mut [Finding]) {
        if answers != self.answers || !Series::never_parts(hit.timestamp, self.newest.timestamp) {
            self.end(findings);
            (self.answers, self.newest) = (answers, hit);
        }
        self.newest = Hit { timestamp: hit.timestamp.max(self.newest.timestamp), ..hit };
        self.count += 1;
    }

    pub fn end(&mut self, findings: &mut [Finding]) {
        let count @ 1.. = std::mem::take(&mut self.count) else { return };
        for (probe, finding) in findings.iter_mut().enumerate() {
            if let Some(outcome) = self.answers.outcome(probe) {
                finding.add(outcome, self.newest, count);
            } else if self.answers.is_undecodable(probe) {
                finding.add_undecodable(self.newest);
            }
        }
    }
}
