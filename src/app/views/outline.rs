//! Verdicts without their sentences, which is all that a list of thousands needs.

use std::collections::{BTreeMap, BTreeSet};

use crate::app::dossier::Dossier;
use crate::app::{App, Result};
use crate::domain::assessment::Heading;
use crate::domain::forecast::Forecast;
use crate::domain::reason::{Code, Hold, Level, Step};
use crate::domain::verdict::{self, Judgement, Stage};

#[derive(Clone, Debug)]
pub struct Outline {
    pub deprecation: Heading,
    pub stage: Stage,
    pub stop_writing: Option<Outlook>,
    pub remove: Outlook,
    /// The groups whose teams can do something about a reason.
    pub blockers: BTreeSet<String>,
    /// The groups that are at risk or broken.
    pub endangered: BTreeSet<String>,
    /// The reasons that no blocker accounts for, worst first.
    pub other_reasons: BTreeSet<Code>,
}

#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    pub verdict: Level,
    pub forecast: Forecast,
}

/// How many deprecations a group holds up, and on how many it is at risk or broken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Burden {
    pub holds_up: usize,
    pub endangered: usize,
}

impl Outlook {
    fn of(holds: &[Hold]) -> Self {
        Self { verdict: verdict::verdict(holds), forecast: verdict::forecast(holds) }
    }
}

impl Outline {
    pub(super) fn of(judgement: &Judgement) -> Self {
        let (readers, holds) = (judgement.evidence.readers, judgement.holds(Step::Remove));
        let (mut blockers, mut other_reasons) = (BTreeSet::new(), BTreeSet::new());
        for cause in holds.iter().filter(|hold| !hold.waived).map(|hold| &hold.cause) {
            match cause.group().filter(|_| cause.code() != Code::GroupsSettling) {
                Some(group) => blockers.insert(readers[group].name.to_owned()),
                None => other_reasons.insert(cause.code()),
            };
        }
        let standings = readers.iter().zip(&judgement.standings);
        let endangered = standings.filter(|(reader, own)| reader.counts() && (own.at_risk || own.broken));
        let has_first_step = judgement.steps().contains(&Step::StopWriting);
        Self {
            deprecation: Heading::of(judgement.evidence.deprecation),
            stage: judgement.stage(&holds),
            stop_writing: has_first_step.then(|| Outlook::of(&judgement.holds(Step::StopWriting))),
            remove: Outlook::of(&holds),
            blockers,
            endangered: endangered.map(|(reader, _)| reader.name.to_owned()).collect(),
            other_reasons,
        }
    }

    pub fn is_open(&self) -> bool {
        self.deprecation.closed_at.is_none()
    }

    pub fn is_owned_by(&self, team: &str) -> bool {
        self.deprecation.terms.owner.as_ref().is_some_and(|owner| owner.eq_ignore_ascii_case(team))
    }

    /// What is nearest to removal sorts first.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        (!self.is_open(), self.remove.verdict, self.stage == Stage::Removed, self.removal_minute())
    }

    /// To the minute, so that rows do not swap places as the clock runs. No date comes last.
    pub fn removal_minute(&self) -> i64 {
        let undated = if self.remove.verdict == Level::Safe { i64::MIN } else { i64::MAX };
        self.remove.forecast.earliest.map_or(undated, |at| at.timestamp() / 60)
    }
}

impl Burden {
    /// By cluster and group. A group with nothing to do is left out.
    pub(super) fn of_each<'a>(outlines: impl Iterator<Item = &'a Outline>) -> BTreeMap<(&'a str, &'a str), Self> {
        let mut burdens = BTreeMap::<_, Self>::new();
        for outline in outlines {
            let key = |group: &'a String| (outline.deprecation.cluster.as_str(), group.as_str());
            outline.blockers.iter().for_each(|group| burdens.entry(key(group)).or_default().holds_up += 1);
            outline.endangered.iter().for_each(|group| burdens.entry(key(group)).or_default().endangered += 1);
        }
        burdens
    }

    pub fn is_none(self) -> bool {
        self.holds_up + self.endangered == 0
    }
}

impl App {
    /// Every deprecation as it stands this moment, closed ones too.
    pub fn outlines(&self) -> Result<Vec<Outline>> {
        self.judge_each(None, Outline::of).map(ranked)
    }

    pub fn outlines_on(&self, cluster: &str, topic: &str) -> Result<Vec<Outline>> {
        self.store.read(|db| Dossier::load(db, cluster, topic)?.judge_all(self, db, Outline::of)).map(ranked)
    }
}

fn ranked(mut outlines: Vec<Outline>) -> Vec<Outline> {
    outlines.sort_by_key(Outline::rank);
    outlines
}
