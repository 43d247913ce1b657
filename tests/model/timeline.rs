//! A seeded history of one deprecation: producers, consumers, operators and outages.

use fastrand::Rng;
use lastreader::domain::cluster::BlindSpot;
use lastreader::domain::reason::{Hold, Step};
use lastreader::domain::subject::Subject;
use lastreader::domain::time::{Span, Time};
use lastreader::domain::usage::UsageSource;

use crate::consumer::{Consumer, Habit, Release, moves_topic};
use crate::simulation::kafka::{Partition, Shape};
use crate::simulation::{World, path, subjects};

const HOUR: Span = Span::minutes(60);
/// Each is longer than `stale_after`, within which a verdict may trail the truth.
const GAPS: [Span; 6] =
    [Span::minutes(10), Span::minutes(180), Span::days(1), Span::days(3), Span::days(6), Span::days(6)];

pub struct Timeline {
    pub world: World,
    pub rng: Rng,
    pub consumers: Vec<Consumer>,
    /// When a message that may need the old code was last written, and one that carries the thing.
    pub old_written_at: Option<Time>,
    pub carried_at: Option<Time>,
    /// What happened, to show when a property fails.
    pub story: Vec<(Time, &'static str)>,
    producing: Option<Shape>,
    opened: bool,
    down: bool,
    finished: bool,
}

impl Timeline {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = World::new(pick(&mut rng, &subjects()), rng.usize(1..=2));
        if let (Subject::Field { path: name, .. }, 0) = (&mut world.deprecation.subject, rng.u8(..12)) {
            (*name, world.misspelt) = (path("amuont"), true);
        }
        let terms = &mut world.deprecation.terms;
        terms.quiet = pick(&mut rng, &[HOUR, Span::days(2), Span::days(7)]);
        terms.rollout = pick(&mut rng, &[Span::ZERO, Span::ZERO, Span::days(2)]);
        terms.replay = rng.u8(..3) > 0;
        terms.not_before = (rng.u8(..8) == 0).then(|| world.now + Span::days(rng.i64(0..40)));
        world.kafka.retention.segment = pick(&mut rng, &[HOUR, Span::days(1), Span::days(7)]);
        world.kafka.retention.compacts = rng.u8(..4) == 0;
        let mut timeline = Self {
            world,
            rng,
            consumers: Vec::new(),
            old_written_at: None,
            carried_at: None,
            story: Vec::new(),
            producing: Some(Shape::Old),
            opened: false,
            down: false,
            finished: false,
        };
        timeline.change_retention();
        match timeline.rng.u8(..10) {
            0 => timeline.world.kafka.blind_spots.extend([BlindSpot::MayNotList]),
            1 | 2 => timeline.world.budget = 2,
            _ => {}
        }
        timeline.add_consumers();
        for _ in 0..timeline.rng.u8(..4) {
            timeline.step();
        }
        timeline.world.open();
        timeline.opened = true;
        timeline.story.push((timeline.world.now, "the deprecation opens"));
        timeline
    }

    fn add_consumers(&mut self) {
        let sources = [UsageSource::Declared, UsageSource::Declared, UsageSource::Typed, UsageSource::Traced];
        let newly_watched = self.rng.u8(..5) == 0;
        if newly_watched {
            self.world.cluster.watched_since = Some(self.world.now);
        }
        for name in ["reporting", "sms", "warehouse"].into_iter().take(self.rng.usize(1..=3)) {
            let tells = Habit::Tells(pick(&mut self.rng, &sources));
            let habit = match self.rng.u8(..10) {
                0 => Habit::Invisible,
                1 | 2 => Habit::SaysNothing,
                _ if moves_topic(&self.world) => Habit::SaysNothing,
                3 => Habit::Answers,
                _ => tells,
            };
            let mut consumer = Consumer::new(name, habit, habit == tells && self.rng.u8(..6) == 0);
            match self.rng.u8(..6) {
                // A monthly job, which Kafka forgot before watching began.
                0 if newly_watched && habit != Habit::Invisible => {
                    consumer.ran_at = Some(self.world.now - Span::days(8))
                }
                1 => {}
                _ => consumer.deploy(self.any_release(), false, &mut self.world),
            }
            self.consumers.push(consumer);
        }
    }

    fn any_release(&mut self) -> Release {
        pick(&mut self.rng, &[Release::NeedsOld, Release::HandlesBoth, Release::HandlesBoth, Release::OnlyNew])
    }

    fn change_retention(&mut self) {
        let times = [Some(HOUR), Some(HOUR), Some(Span::days(2)), Some(Span::days(7)), None];
        self.world.kafka.retention.time = pick(&mut self.rng, &times);
    }

    /// Something happens, then time goes by. Returns the reasons that then hold each step.
    pub fn step(&mut self) -> Vec<(Step, Vec<Hold>)> {
        for _ in 0..2 {
            let event = self.happen();
            self.story.push((self.world.now, event));
        }
        let gap = pick(&mut self.rng, &GAPS);
        self.advance(gap)
    }

    fn happen(&mut self) -> &'static str {
        let (who, release) = (self.rng.usize(..self.consumers.len()), self.any_release());
        let Self { world, rng, .. } = self;
        let consumer = &mut self.consumers[who];
        match rng.u8(..32) {
            0..6 => {
                consumer.deploy(release, rng.bool(), world);
                "a consumer deploys or rolls back"
            }
            6..9 => {
                consumer.running = false;
                "a consumer stops"
            }
            9 | 10 => {
                consumer.stuck ^= true;
                "a consumer sticks or comes unstuck"
            }
            11 => {
                world
                    .kafka
                    .groups
                    .entry(consumer.name)
                    .and_modify(|group| group.offsets.values_mut().for_each(|at| *at = 0));
                "a group is rewound"
            }
            12..19 => {
                self.producing =
                    pick(rng, &[Some(Shape::Old), Some(Shape::Both), Some(Shape::New), Some(Shape::New), None]);
                "the producer deploys or rolls back"
            }
            19 | 20 => {
                let shape = pick(rng, &[Shape::Old, Shape::Undecodable]);
                self.write(shape);
                "a forgotten producer writes"
            }
            21 => {
                self.change_retention();
                "retention changes"
            }
            22 => {
                let partition = &mut world.kafka.partitions[0];
                partition.delete_records(rng.i64(0..=partition.end));
                "records are deleted"
            }
            23 if rng.bool() => {
                self.recreate();
                "the topic is made again"
            }
            23 if world.kafka.partitions.len() < 3 => {
                world.kafka.partitions.push(Partition::default());
                "a partition is added"
            }
            24 => {
                self.down = true;
                "an outage begins"
            }
            25 => {
                world.kafka.blind_spots.insert(BlindSpot::MayNotList);
                "groups are hidden"
            }
            26 => {
                world.budget = rng.i64(0..2);
                "reading slows"
            }
            27 => {
                world.probe.push('x');
                "the deprecation is edited"
            }
            _ => {
                self.repair();
                "all is repaired"
            }
        }
    }

    /// What only the deleted topic could have shown is beyond anyone's knowing.
    fn recreate(&mut self) {
        self.world.kafka.recreate(self.rng.usize(1..=2));
        self.consumers.iter_mut().filter(|consumer| !consumer.shown).for_each(|consumer| consumer.ran_at = None);
        if !self.opened {
            (self.old_written_at, self.carried_at) = (None, None);
        }
    }

    fn repair(&mut self) {
        self.world.kafka.blind_spots.clear();
        (self.down, self.world.budget) = (false, i64::MAX);
    }

    fn write(&mut self, shape: Shape) {
        let shape = match shape {
            Shape::New if moves_topic(&self.world) => return,
            Shape::Both if !self.world.deprecation.subject.is_field_with_replacement() => Shape::Old,
            shape => shape,
        };
        let (partition, now) = (self.rng.usize(..self.world.kafka.partitions.len()), self.world.now);
        self.world.kafka.append(partition, shape, Some(self.rng.u8(..3)), now);
        self.old_written_at = matches!(shape, Shape::Old | Shape::Undecodable).then_some(now).or(self.old_written_at);
        self.carried_at = (shape != Shape::New).then_some(now).or(self.carried_at);
    }

    fn produce(&mut self) {
        if let Some(shape) = self.producing {
            (0..self.rng.u8(1..=2)).for_each(|_| self.write(shape));
        }
    }

    pub fn advance(&mut self, gap: Span) -> Vec<(Step, Vec<Hold>)> {
        // What is written at the start of a gap between passes may expire unread.
        if !self.finished && self.rng.u8(..4) == 0 {
            self.produce();
        }
        self.world.outage(gap);
        self.produce();
        let listing = !self.down && self.world.kafka.blind_spots.is_empty();
        for consumer in &mut self.consumers {
            consumer.run(&mut self.world);
            if listing {
                consumer.be_listed(&self.world);
            }
            if self.opened && consumer.shown && !consumer.disguised && consumer.release == Release::NeedsOld {
                consumer.needed_old_at = Some(self.world.now);
            }
        }
        if !self.down {
            self.world.observe();
        }
        if !self.opened {
            return Vec::new();
        }
        if !self.down {
            self.world.read();
        }
        let (holds, remembered) = self.world.judge(|judgement| {
            (judgement.steps().iter().map(|step| (*step, judgement.holds(*step))).collect(), judgement.remembered())
        });
        self.world.deprecation = remembered;
        holds
    }

    /// Every team does what it is asked to, and nothing goes wrong again.
    pub fn finish_migration(&mut self) {
        self.story.push((self.world.now, "everyone migrates"));
        self.finished = true;
        self.repair();
        let retention = &mut self.world.kafka.retention;
        retention.time = retention.time.or(Some(Span::days(7)));
        for consumer in &mut self.consumers {
            if !consumer.reports() && !moves_topic(&self.world) {
                consumer.habit = Habit::Tells(UsageSource::Declared);
            }
            consumer.stuck = false;
            // An answer is overtaken only by what is said after it.
            self.world.outage(Span::seconds(1));
            consumer.deploy(Release::HandlesBoth, false, &mut self.world);
        }
        let lenient = self.consumers.iter().all(|it| !it.strict && it.habit != Habit::Tells(UsageSource::Traced));
        let both = self.world.deprecation.subject.is_field_with_replacement() && lenient;
        self.producing = Some(if both { Shape::Both } else { Shape::New });
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
