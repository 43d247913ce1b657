//! What taking a step would really do. Nothing here looks at the service's evidence.

use lastreader::domain::reason::Step;
use lastreader::domain::subject::Subject;
use lastreader::domain::time::{Span, Time};

use crate::consumer::{Consumer, Habit, Release};
use crate::simulation::kafka::Shape;
use crate::timeline::Timeline;

impl Timeline {
    /// Why `step` must not be taken now.
    pub fn harm(&self, step: Step) -> Option<&'static str> {
        let deprecation = &self.world.deprecation;
        let at_stake = self.can_be_received() && !matches!(deprecation.subject, Subject::Require { .. });
        let needs_old = |consumer: &Consumer| consumer.release == Release::NeedsOld && !consumer.disguised;
        let any = |test: &dyn Fn(&Consumer) -> bool| at_stake && self.consumers.iter().any(test);
        let nobody_shown = self.consumers.iter().all(|consumer| !consumer.shown);
        let strict = step == Step::Remove && self.consumers.iter().any(|it| it.strict && it.shown && !it.mute);
        let written_at = if strict { self.carried_at } else { self.old_written_at };
        let minds_writes = step == Step::Remove || deprecation.subject.is_field_with_replacement();
        let harms = [
            (any(&|it| needs_old(it) && it.shown), "a known consumer needs it"),
            (any(&|it| needs_old(it) && self.within(it.ran_at, Span::days(35))), "a job that ran lately needs it"),
            (any(&|it| needs_old(it) && it.habit == Habit::Invisible && nobody_shown), "its only reader needs it"),
            (any(&|it| self.within(it.needed_old_at, deprecation.terms.quiet)), "a consumer may yet roll back"),
            (minds_writes && self.within(written_at, deprecation.terms.quiet), "a producer may write it again"),
            (step == Step::Remove && self.would_be_read(strict), "an old message would be read"),
            (deprecation.terms.not_before.is_some_and(|date| self.world.now < date), "a promise would be broken"),
        ];
        harms.into_iter().find(|(real, _)| *real).map(|(_, harm)| harm)
    }

    pub fn can_be_received(&self) -> bool {
        let mut messages = self.world.kafka.partitions.iter().flat_map(|partition| &partition.messages);
        messages.any(|message| message.shape != Shape::New)
            || self.within(self.carried_at, self.world.deprecation.terms.quiet)
    }

    fn would_be_read(&self, strict: bool) -> bool {
        let kafka = &self.world.kafka;
        (0..).zip(&kafka.partitions).any(|(number, partition)| {
            let mut old =
                partition.messages.iter().filter(|it| it.shape != Shape::New && (strict || it.shape != Shape::Both));
            let position = |consumer: &Consumer| kafka.groups.get(consumer.name)?.offsets.get(&number).copied();
            let is_ahead =
                |offset| self.consumers.iter().any(|it| it.shown && position(it).is_none_or(|at| at <= offset));
            old.next_back().is_some_and(|message| self.world.deprecation.terms.replay || is_ahead(message.offset))
        })
    }

    fn within(&self, at: Option<Time>, span: Span) -> bool {
        at.is_some_and(|at| self.world.now < at + span)
    }
}
