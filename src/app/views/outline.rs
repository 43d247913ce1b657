//! Verdicts without their sentences, which is all that a list of thousands needs.

use std::collections::{BTreeMap, BTreeSet};

use crate::app::dossier::Dossier;
use crate::app::{App, Result};
use crate::domain::assessment::Heading;
use crate::domain::forecast::Forecast;
use crate::domain::reason::{Code, Hold, Level, Step};
use crate::domain::verdict::{self, Judgement, Stage};
use crate::store::Db;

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
    fn of(judgement: &Judgement) -> Self {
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
}

impl Burden {
    /// By cluster and group. A group with nothing to do is left out.
    pub fn of_each(outlines: &[Outline]) -> BTreeMap<(String, String), Self> {
        let mut burdens = BTreeMap::<_, Self>::new();
        for outline in outlines {
            let key = |group: &String| (outline.deprecation.cluster.clone(), group.clone());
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
    /// Every deprecation, closed ones too.
    pub(super) fn outlines(&self) -> Result<Vec<Outline>> {
        self.store.read(|db| {
            let mut all = Vec::new();
            for cluster in self.settings.clusters.keys() {
                for topic in db.deprecated_topics(cluster)?.keys() {
                    all.extend(self.outline_topic(db, cluster, topic)?);
                }
            }
            Ok(all)
        })
    }

    pub fn outlines_on(&self, cluster: &str, topic: &str) -> Result<Vec<Outline>> {
        self.store.read(|db| self.outline_topic(db, cluster, topic))
    }

    fn outline_topic(&self, db: &mut Db, cluster: &str, topic: &str) -> Result<Vec<Outline>> {
        let dossier = Dossier::load(db, cluster, topic)?;
        let deprecations = db.deprecations(cluster, topic)?.into_iter();
        deprecations.map(|deprecation| dossier.judge(self, db, deprecation, self.now(), Outline::of)).collect()
    }
}
