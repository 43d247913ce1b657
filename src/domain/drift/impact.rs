//! Which groups a change hits, by what they have said that they need.

use serde::{Deserialize, Serialize};

use super::finding::{Drift, Sign};
use crate::domain::census::Census;
use crate::domain::cluster::Timing;
use crate::domain::group::Reader;
use crate::domain::label::same_event_loosely;
use crate::domain::stance::{Field, Stance};
use crate::domain::time::Time;
use crate::domain::usage::Needs;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Impact {
    /// Groups whose usage needs what changed.
    pub hits: Vec<String>,
    /// Groups that have said nothing on it, or pass whole messages on.
    pub unknown: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Unsaid,
    Spared,
    PassedOn,
    Hit,
}

impl Impact {
    pub fn of(sign: &Sign, readers: &[Reader], census: &Census, timing: &Timing, now: Time) -> Self {
        let mut impact = Self::default();
        for reader in readers.iter().filter(|reader| reader.counts()) {
            let statements = reader.usages().flat_map(|usage| usage.current(timing, now));
            let needs: Vec<&Needs> = statements.map(|statement| &statement.needs).collect();
            let mut touches = reader.usages().flat_map(|usage| usage.touches(timing, now));
            let touched = breaking_field(sign, census).is_some_and(|field| {
                touches
                    .any(|(event, path, _)| event.is_none_or(|event| is_about(sign, event)) && field.is_read_by(path))
            });
            let effects = needs.iter().map(|own| effect(sign, own, census));
            let handles_it_apart = sign.drift == Drift::NewEvent && effects.clone().any(|own| own == Effect::Spared);
            match effects.chain(touched.then_some(Effect::Hit)).max() {
                _ if handles_it_apart => {}
                Some(Effect::Hit) => impact.hits.push(reader.name.to_owned()),
                Some(Effect::Spared) => {}
                _ => impact.unknown.push(reader.name.to_owned()),
            }
        }
        impact
    }
}

fn is_about(sign: &Sign, event: &str) -> bool {
    sign.scope.event.as_ref().is_none_or(|own| same_event_loosely(own, event))
}

/// The field whose readers the change breaks.
fn breaking_field<'a>(sign: &'a Sign, census: &'a Census) -> Option<Field<'a>> {
    let path = sign.drift.path().filter(|_| !matches!(sign.drift, Drift::NewField { .. }))?;
    Some(Field { path, replacement: sign.drift.successor(), census })
}

fn effect(sign: &Sign, needs: &Needs, census: &Census) -> Effect {
    let hit_if = |is_hit| if is_hit { Effect::Hit } else { Effect::Spared };
    let is_for_it = needs.event.as_ref().map(|event| is_about(sign, event));
    let lists_it = needs.events.as_ref().map(|events| events.iter().any(|event| is_about(sign, event)));
    match &sign.drift {
        Drift::NewEvent if is_for_it == Some(true) => Effect::Spared,
        Drift::NewEvent => lists_it.map_or(Effect::Unsaid, |lists_it| hit_if(!lists_it)),
        _ if is_for_it == Some(false) => Effect::Unsaid,
        _ if lists_it == Some(false) => Effect::Spared,
        Drift::UnhandledVersion { version } => {
            needs.versions.as_ref().map_or(Effect::Unsaid, |handled| hit_if(!handled.contains(version)))
        }
        Drift::NewField { path } => {
            let mut named = needs.reads.iter().chain(&needs.requires).flatten().chain(&needs.fallbacks);
            hit_if(needs.strict && !named.any(|used| used.overlaps(path) && used.depth() >= path.depth()))
        }
        _ => match breaking_field(sign, census).map(|field| field.stance(needs)) {
            Some(Stance::Requires | Stance::Reads) => Effect::Hit,
            // Nothing has replaced a field that is still sent, so a fallback to it may well be in use.
            Some(Stance::Fallback) => hit_if(sign.subject().is_none()),
            Some(Stance::PassesOn) => Effect::PassedOn,
            Some(Stance::Clear) => Effect::Spared,
            Some(Stance::Silent) | None => Effect::Unsaid,
        },
    }
}
