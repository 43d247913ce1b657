//! A consumer whose true needs are known, and what it lets Kafka and the service see of them.

use lastreader::domain::group::Sighting;
use lastreader::domain::subject::Subject;
use lastreader::domain::time::{Span, Time};
use lastreader::domain::usage::UsageSource;

use crate::simulation::{World, needs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    NeedsOld,
    HandlesBoth,
    OnlyNew,
}

/// How its team makes its usage known. No team lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    Tells(UsageSource),
    Answers,
    SaysNothing,
    /// It has no group and declares nothing.
    Invisible,
}

#[derive(Clone, Debug)]
pub struct Consumer {
    pub name: &'static str,
    pub habit: Habit,
    pub release: Release,
    pub strict: bool,
    pub running: bool,
    /// It has members, and commits nothing.
    pub stuck: bool,
    /// It was rolled back to a release from before it had a reporter.
    pub mute: bool,
    /// Nothing that the service could see has yet betrayed its rollback.
    pub disguised: bool,
    /// Kafka or its team has shown it to the service.
    pub shown: bool,
    pub ran_at: Option<Time>,
    pub ran_on_replacement_at: Option<Time>,
    /// The last time that it was shown and needed the old thing.
    pub needed_old_at: Option<Time>,
    pub deploys: u32,
}

impl Consumer {
    pub fn new(name: &'static str, habit: Habit, strict: bool) -> Self {
        Self {
            name,
            habit,
            release: Release::NeedsOld,
            strict,
            running: false,
            stuck: false,
            mute: false,
            disguised: false,
            shown: false,
            ran_at: None,
            ran_on_replacement_at: None,
            needed_old_at: None,
            deploys: 0,
        }
    }

    pub fn reports(&self) -> bool {
        matches!(self.habit, Habit::Tells(UsageSource::Typed | UsageSource::Traced))
    }

    pub fn deploy(&mut self, release: Release, mute: bool, world: &mut World) {
        self.mute = mute && self.reports() && release == Release::NeedsOld;
        let already_plain = self.release == Release::NeedsOld && !self.disguised;
        self.disguised = release == Release::NeedsOld && (self.mute || (moves_topic(world) && !already_plain));
        (self.release, self.running, self.deploys) = (release, true, self.deploys + 1);
        match self.habit {
            Habit::Tells(_) => self.tell(world),
            Habit::Answers => world.answer(self.name, (release == Release::NeedsOld).then_some(world.now)),
            Habit::SaysNothing | Habit::Invisible => {}
        }
    }

    /// Declares or reports what its release needs.
    pub fn tell(&mut self, world: &mut World) {
        let (Habit::Tells(source), false) = (self.habit, self.mute) else { return };
        let mut needs = needs(match (&world.deprecation.subject, self.release) {
            (Subject::Field { replacement: None, .. }, Release::NeedsOld) => "reads=fax",
            (Subject::Field { replacement: None, .. }, Release::HandlesBoth) => "reads=id fallbacks=fax",
            (Subject::Field { .. }, Release::NeedsOld) => "reads=amount",
            (Subject::Field { .. }, Release::HandlesBoth) => "reads=money fallbacks=amount",
            (Subject::Field { .. }, Release::OnlyNew) => "reads=money",
            (_, Release::NeedsOld) => "versions=1 events=Legacy",
            (_, Release::HandlesBoth) => "versions=1,2 events=Legacy,New",
            (_, Release::OnlyNew) => "versions=2 events=New",
        });
        needs.strict = self.strict;
        let pod = if self.reports() { ["pod-a", "pod-b", "pod-c"][self.deploys as usize % 3] } else { "ci" };
        let partitions = if self.reports() { &[0, 1, 2][..] } else { &[] };
        world.accept(self.name, source, pod, partitions, needs);
        self.shown = true;
    }

    /// Consumes up to now, or lies idle until Kafka forgets it.
    pub fn run(&mut self, world: &mut World) {
        if self.habit == Habit::Invisible {
            return;
        }
        let (now, moves) = (world.now, moves_topic(world));
        let mut sighting = world.kafka.caught_up();
        if self.stuck {
            sighting.offsets = world.kafka.groups.get(self.name).map(|own| own.offsets.clone()).unwrap_or_default();
        }
        let here = self.running && !(moves && self.release == Release::OnlyNew);
        let there = self.running && moves && self.release != Release::NeedsOld;
        let on_replacement = there.then(|| Sighting { members: 1, offsets: [(0, now.timestamp())].into() });
        let topics = [
            (&mut world.kafka.groups, &mut self.ran_at, here.then_some(sighting)),
            (&mut world.kafka.moved, &mut self.ran_on_replacement_at, on_replacement),
        ];
        for (groups, ran_at, sighting) in topics {
            if let Some(sighting) = sighting {
                *ran_at = Some(now);
                groups.insert(self.name, sighting);
            } else if ran_at.is_none_or(|at| at + Span::days(7) < now) {
                groups.remove(self.name);
            } else if let Some(idle) = groups.get_mut(self.name) {
                idle.members = 0;
            }
        }
        if self.running && self.reports() {
            self.tell(world);
        }
    }

    /// Notes what a pass that could list groups is about to see.
    pub fn be_listed(&mut self, world: &World) {
        let Some(sighting) = world.kafka.groups.get(self.name) else { return };
        let known = world.groups.get(self.name).and_then(|group| group.presence.as_ref());
        let is_new = |(partition, offset): (&i32, &i64)| {
            known.and_then(|known| known.commits.get(partition)).is_none_or(|commit| commit.offset != *offset)
        };
        self.shown = true;
        self.disguised &= !if moves_topic(world) { self.running } else { sighting.offsets.iter().any(is_new) };
    }
}

pub fn moves_topic(world: &World) -> bool {
    matches!(world.deprecation.subject, Subject::WholeTopic { .. })
}
