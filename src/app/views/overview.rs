//! The lists that span every topic, judged and in order, so that a page has only to pick its rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::team::TeamTotals;
use super::{Burden, ClusterView, GroupSummary, Outline, TopicList, TopicSummary};
use crate::app::alerts::Unreached;
use crate::app::dossier::Dossier;
use crate::app::{App, Result};
use crate::domain::assessment::Assessment;
use crate::domain::verdict::Judgement;
use crate::domain::words;

#[derive(Clone, Default)]
pub struct Overview {
    pub clusters: Vec<ClusterView>,
    /// By cluster and name.
    pub topics: Vec<TopicSummary>,
    /// By cluster and name.
    groups: Vec<GroupRow>,
    /// By cluster and topic, and then oldest first.
    deprecations: Vec<Arc<Judged>>,
    /// Places in `groups`, those with the most to do first.
    busiest: Vec<usize>,
    ranked: Vec<Arc<Judged>>,
    /// The teams in the settings, and whoever is named as a deprecation's owner.
    pub teams: BTreeMap<String, TeamTotals>,
}

/// One judgement, in each form that a list shows.
pub struct Judged {
    pub outline: Outline,
    pub assessment: Assessment,
    pub unreached: Unreached,
}

#[derive(Clone)]
pub struct GroupRow {
    pub group: GroupSummary,
    pub burden: Burden,
    /// A pattern that matches it and has something to do.
    pub pattern: Option<String>,
    /// Every team that claims it. `group.team` is the first.
    pub teams: Vec<String>,
}

impl Judged {
    fn of(app: &App, judgement: &Judgement) -> Arc<Self> {
        let assessment = Assessment::of(judgement);
        let unreached = Unreached::of(&assessment, &app.settings);
        Arc::new(Self { outline: Outline::of(judgement), assessment, unreached })
    }

    fn place(&self) -> (&str, &str) {
        (&self.outline.deprecation.cluster, &self.outline.deprecation.topic)
    }
}

impl GroupRow {
    fn new(app: &App, group: GroupSummary) -> Self {
        // Where no team comes first, none claims it.
        let teams = app.settings.teams.keys().filter(|_| group.team.is_some());
        let teams = teams.filter(|team| app.team_has_group(team, &group.name)).cloned().collect();
        Self { group, burden: Burden::default(), pattern: None, teams }
    }

    pub fn is_unowned(&self) -> bool {
        self.group.team.is_none() && !self.group.ignored
    }
}

fn place_of(groups: &[GroupRow], cluster: &str, name: &str) -> std::result::Result<usize, usize> {
    groups
        .binary_search_by(|GroupRow { group, .. }| (group.cluster.as_str(), group.name.as_str()).cmp(&(cluster, name)))
}

impl Overview {
    /// By cluster and topic, closed ones too.
    pub fn deprecations(&self) -> impl Iterator<Item = &Judged> {
        self.deprecations.iter().map(Arc::as_ref)
    }

    /// What is nearest to removal comes first.
    pub fn outlines(&self) -> impl Iterator<Item = &Outline> {
        self.ranked.iter().map(|judged| &judged.outline)
    }

    /// Those with the most to do come first.
    pub fn groups(&self) -> impl Iterator<Item = &GroupRow> {
        self.busiest.iter().map(|place| &self.groups[*place])
    }

    pub(super) fn load(app: &App) -> Result<Self> {
        let TopicList { clusters, topics } = app.topics(None)?;
        let groups = app.groups()?.into_iter().map(|group| GroupRow::new(app, group)).collect();
        let deprecations = app.judge_each(None, |judgement| Judged::of(app, judgement))?;
        let mut overview = Self { clusters, topics, groups, deprecations, ..Self::default() };
        overview.arrange(app);
        Ok(overview)
    }

    /// Loads these topics again, each given as its cluster and name, and leaves the rest as they are.
    pub(super) fn reload<'a>(&mut self, app: &App, topics: impl Iterator<Item = (&'a str, &'a str)>) -> Result<()> {
        app.store.read(|db| {
            for (cluster, name) in topics.filter(|(cluster, _)| app.settings.clusters.contains_key(*cluster)) {
                let dossier = Dossier::load(db, cluster, name)?;
                let judged = dossier.judge_all(app, db, |judgement| Judged::of(app, judgement))?;
                self.take_topic(app, &dossier, judged.len());
                self.take_groups(app, &dossier);
                let start = self.deprecations.partition_point(|own| own.place() < (cluster, name));
                let end = self.deprecations.partition_point(|own| own.place() <= (cluster, name));
                self.deprecations.splice(start..end, judged);
            }
            Result::Ok(())
        })?;
        self.arrange(app);
        Ok(())
    }

    fn take_topic(&mut self, app: &App, dossier: &Dossier, deprecations: usize) {
        let Dossier { cluster_name: cluster, name, topic, .. } = dossier;
        let found = self.topics.binary_search_by(|own| (&own.cluster, &own.name).cmp(&(cluster, name)));
        let listed = app.is_listed(cluster, name, topic, deprecations).then(|| app.summary_of(dossier, deprecations));
        self.topics.splice(found.map_or_else(|gap| gap..gap, |place| place..place + 1), listed);
    }

    /// Only pruning takes a group off a topic, which can wait for the next load.
    fn take_groups(&mut self, app: &App, Dossier { cluster_name: cluster, name: topic, groups, .. }: &Dossier) {
        for name in groups.keys() {
            let place = place_of(&self.groups, cluster, name).unwrap_or_else(|gap| {
                self.groups.insert(gap, GroupRow::new(app, app.group_summary(cluster, name.clone(), Vec::new())));
                gap
            });
            let topics = &mut self.groups[place].group.topics;
            if let Err(gap) = topics.binary_search(topic) {
                topics.insert(gap, topic.clone());
            }
        }
    }

    fn arrange(&mut self, app: &App) {
        self.ranked.clone_from(&self.deprecations);
        self.ranked.sort_by_cached_key(|judged| judged.outline.rank());
        self.lay_burdens();
        self.busiest = (0..self.groups.len()).collect();
        self.busiest.sort_by_key(|place| {
            let GroupRow { group, burden, .. } = &self.groups[*place];
            (group.ignored, Reverse((burden.endangered, burden.holds_up)))
        });
        self.teams = TeamTotals::of_each(app, self);
    }

    fn lay_burdens(&mut self) {
        self.groups.iter_mut().for_each(|row| (row.burden, row.pattern) = Default::default());
        let burdens = Burden::of_each(self.deprecations.iter().map(|judged| &judged.outline));
        for ((cluster, name), burden) in &burdens {
            if let Ok(place) = place_of(&self.groups, cluster, name) {
                self.groups[place].burden = *burden;
            }
        }
        for (cluster, pattern) in burdens.into_keys().filter(|(_, name)| words::is_pattern(name)) {
            let idle = self.groups.iter_mut().filter(|row| row.burden.is_none() && row.pattern.is_none());
            idle.filter(|row| row.group.cluster == cluster && words::matches_pattern(pattern, &row.group.name))
                .for_each(|row| row.pattern = Some(pattern.to_owned()));
        }
    }
}
