//! Who depends on a field or an event type, whether or not it is deprecated.

use serde::{Deserialize, Serialize};

use super::census::Census;
use super::cluster::Timing;
use super::group::Reader;
use super::label::same_event_loosely;
use super::stance::{Field, Stance, stance};
use super::subject::Subject;
use super::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Dependents {
    /// The groups whose usage needs it.
    pub read_by: Vec<String>,
    pub fallback_of: Vec<String>,
    /// Groups that count, and whose usage does not rule it out.
    pub unknown_to: Vec<String>,
}

impl Dependents {
    pub fn of(
        subject: &Subject,
        in_event: Option<&str>,
        readers: &[Reader],
        census: &Census,
        timing: &Timing,
        now: Time,
    ) -> Self {
        let applies =
            |event: Option<&str>| event.zip(in_event).is_none_or(|(own, wanted)| same_event_loosely(own, wanted));
        let (mut dependents, field) = (Self::default(), Field::of(subject, census));
        for reader in readers.iter().filter(|reader| reader.counts()) {
            let needs = reader.usages().flat_map(|usage| usage.current(timing, now)).map(|statement| &statement.needs);
            let stances: Vec<_> = needs
                .filter(|needs| applies(needs.event.as_deref()))
                .map(|needs| stance(subject, needs, census))
                .collect();
            let mut touches = reader.usages().flat_map(|usage| usage.touches(timing, now));
            let touched =
                touches.any(|(event, used, _)| applies(event) && field.is_some_and(|own| own.is_read_by(used)));
            let list = match () {
                () if touched || stances.contains(&Stance::Reads) || stances.contains(&Stance::Requires) => {
                    &mut dependents.read_by
                }
                () if stances.contains(&Stance::PassesOn) || stances.iter().all(|stance| *stance == Stance::Silent) => {
                    &mut dependents.unknown_to
                }
                () if stances.contains(&Stance::Fallback) => &mut dependents.fallback_of,
                () => continue,
            };
            list.push(reader.name.to_owned());
        }
        dependents
    }
}
