//! Steps to tell a timeline in, and the checks on it. After each step the service makes a pass.

use lastreader::domain::assessment::{Assessment, GroupVerdict};
use lastreader::domain::deprecation::{Excused, Waiver};
use lastreader::domain::group::Sighting;
use lastreader::domain::reason::{Code, Level, Step};
use lastreader::domain::standing::State;
use lastreader::domain::time::Span;
use lastreader::domain::usage::{Retirement, UsageSource};

use crate::simulation::kafka::Shape;
use crate::simulation::{World, needs, subjects};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Amount,
    Fax,
    Version,
    Event,
    Topic,
    Require,
}

pub fn span(text: &str) -> Span {
    text.parse().expect("a duration")
}

/// An empty topic with one partition, default retention and no groups.
pub fn empty(kind: Kind) -> World {
    World::new(subjects()[kind as usize].clone(), 1)
}

/// `amount` is written beside `money`, in a log that keeps everything. No group is known yet.
pub fn expanded() -> World {
    let mut world = empty(Kind::Amount);
    world.kafka.retention.time = None;
    world.write(Shape::Both);
    world
}

/// Only messages can hold it up: its one group, `sms`, needs nothing old and has said so for over a week.
pub fn migrated(kind: Kind) -> World {
    let mut world = empty(kind);
    world.kafka.moved.insert("sms", Sighting { members: 1, offsets: [(0, 0)].into() });
    world.declare("sms", "reads=money versions=2 events=New").wait("8d");
    world
}

impl World {
    pub fn pass(&mut self) -> &mut Self {
        self.observe();
        self.read();
        self.remember();
        self
    }

    /// Time goes by, with a pass at least each day.
    pub fn wait(&mut self, text: &str) -> &mut Self {
        let until = self.now + span(text);
        while self.now < until {
            self.outage(Span::between(self.now, until).min(Span::days(1)));
            self.pass();
        }
        self
    }

    pub fn write(&mut self, shape: Shape) -> &mut Self {
        self.kafka.append(0, shape, None, self.now);
        self.pass()
    }

    pub fn declare(&mut self, group: &str, usage: &str) -> &mut Self {
        self.accept(group, UsageSource::Declared, "ci", &[], needs(usage));
        self.pass()
    }

    pub fn typed(&mut self, group: &str, pod: &str, partitions: &[i32], usage: &str) -> &mut Self {
        self.accept(group, UsageSource::Typed, pod, partitions, needs(usage));
        self.pass()
    }

    pub fn traced(&mut self, group: &str, pod: &str, usage: &str) -> &mut Self {
        self.accept(group, UsageSource::Traced, pod, &[0], needs(usage));
        self.pass()
    }

    pub fn not_affected(&mut self, group: &str) -> &mut Self {
        self.wait("1s").answer(group, None);
        self.wait("1s")
    }

    pub fn migrating(&mut self, group: &str) -> &mut Self {
        let date = self.now + Span::days(30);
        self.wait("1s").answer(group, Some(date));
        self.wait("1s")
    }

    pub fn show(&mut self, group: &'static str, members: usize, committed: Option<i64>) -> &mut Self {
        let offsets = committed.map(|offset| (0, offset)).into_iter().collect();
        self.kafka.groups.insert(group, Sighting { members, offsets });
        self.pass()
    }

    pub fn consume(&mut self, group: &'static str) -> &mut Self {
        self.kafka.groups.insert(group, self.kafka.caught_up());
        self.pass()
    }

    pub fn forget(&mut self, group: &str) -> &mut Self {
        self.kafka.groups.remove(group);
        self.pass()
    }

    pub fn retire(&mut self, group: &str) -> &mut Self {
        let retirement = Retirement { because: "shut down".to_owned(), by: "owner".to_owned(), at: self.now };
        self.groups.get_mut(group).expect("a known group").usage.retired = Some(retirement);
        self.wait("1s")
    }

    /// This world is the backup, and whatever happened in the day after it is lost.
    pub fn restore(&mut self) -> &mut Self {
        self.outage(Span::days(1));
        self.cluster.restored_at = Some(self.now);
        self.deprecation.restore(self.now);
        self.outage(Span::seconds(1));
        self.pass()
    }

    pub fn waive_group(&mut self, name: &str) -> &mut Self {
        let GroupVerdict { state, strict, .. } = self.group(name);
        self.waive(Excused::Group { group: name.to_owned(), state, strict })
    }

    pub fn waive_reason(&mut self, code: Code) -> &mut Self {
        self.waive(Excused::Reason { code, blind_spots: self.cluster.blind_spots.clone() })
    }

    /// For 30 days.
    fn waive(&mut self, excuses: Excused) -> &mut Self {
        let (at, because, by) = (self.wait("1s").now, "checked".to_owned(), "owner".to_owned());
        self.deprecation.waivers.push(Waiver { excuses, because, until: at + Span::days(30), by, at });
        self.pass()
    }

    pub fn assess(&self) -> Assessment {
        self.judge(Assessment::of)
    }

    pub fn group(&self, name: &str) -> GroupVerdict {
        self.assess().groups.into_iter().find(|group| group.name == name).expect("a listed group")
    }

    /// Checks the codes that hold `step`, worst first, and that the verdict is the worst one's level.
    #[track_caller]
    pub fn check(&mut self, step: Step, expected: &str) -> &mut Self {
        let assessment = self.assess();
        let verdict = assessment.step(step).expect("a step of this kind");
        let codes: Vec<_> = verdict.reasons.iter().map(|reason| reason.code.name()).collect();
        assert_eq!(codes.join(" "), expected, "{} on {}", step, assessment.deprecation.title);
        assert_eq!(verdict.verdict, verdict.reasons.first().map_or(Level::Safe, |reason| reason.level));
        self
    }

    #[track_caller]
    pub fn remove(&mut self, expected: &str) -> &mut Self {
        self.check(Step::Remove, expected)
    }

    #[track_caller]
    pub fn both(&mut self, expected: &str) -> &mut Self {
        self.check(Step::StopWriting, expected).remove(expected)
    }

    #[track_caller]
    pub fn is(&mut self, name: &str, state: State) -> &mut Self {
        let group = self.group(name);
        assert_eq!(group.state, state, "{name} {}", group.evidence);
        self
    }
}
