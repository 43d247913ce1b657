//! Which deprecation can clear a breaking change, and whether it does. Whatever is in doubt stays uncleared.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Change, ChangeKind};
use crate::domain::assessment::Assessment;
use crate::domain::census::Census;
use crate::domain::dependents::Dependents;
use crate::domain::deprecation::cluster_flag;
use crate::domain::envelope;
use crate::domain::evidence::Trail;
use crate::domain::label::{Source, Version};
use crate::domain::path::Path;
use crate::domain::reason::{Level, Step};
use crate::domain::subject::Subject;
use crate::domain::verdict::Judgement;
use crate::domain::words::{self, shell};

/// What a change takes away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    pub subject: Subject,
    pub in_event: Option<String>,
    /// The new schema refuses a message that still has the field.
    #[serde(default)]
    pub refused: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Ruling {
    pub cleared: bool,
    /// Its deprecation's verdict. Missing when there is none.
    pub verdict: Option<Level>,
    pub message: String,
    pub reasons: Vec<String>,
    #[serde(flatten)]
    pub dependents: Dependents,
    /// What to run next.
    pub command: Option<String>,
}

impl Change {
    /// What must all be cleared for this change to pass; nothing if no deprecation can clear it.
    ///
    /// `is_required` says whether the new schema requires a path.
    pub fn removals(
        &self,
        in_event: Option<&str>,
        census: &Census,
        is_required: impl Fn(&Path) -> bool,
    ) -> Vec<Removal> {
        let event = self.event.clone().or(in_event.map(str::to_owned));
        let removal = |subject| Removal { subject, in_event: event.clone(), refused: false };
        let (path, replacement) = (self.path.clone(), self.replacement.clone());
        match self.kind {
            _ if !self.breaking => Vec::new(),
            ChangeKind::EventRemoved => {
                let subject = self.event.clone().map(|name| Subject::Event { name, replacement: None });
                let in_event = in_event.map(str::to_owned);
                subject.map(|subject| Removal { subject, in_event, refused: false }).into_iter().collect()
            }
            _ if path.is_root() || path.is_whole() => Vec::new(),
            ChangeKind::SymbolAdded | ChangeKind::SymbolRemoved if holds_version(&path, census) => {
                self.as_versions.iter().cloned().map(removal).collect()
            }
            ChangeKind::NewlyRequired | ChangeKind::AddedWithoutDefault => vec![removal(Subject::Require { path })],
            kind if kind.removes_path() => {
                // A rename may also bring a required field, which old messages lack.
                let refused = self.unreadable.new_readers;
                let required = replacement.clone().filter(|new| refused && is_required(new));
                let gone = Removal { refused, ..removal(Subject::Field { path, replacement }) };
                [gone].into_iter().chain(required.map(|path| removal(Subject::Require { path }))).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn holds_version(path: &Path, census: &Census) -> bool {
    let mut meanings = envelope::meanings(path, &census.envelopes).into_iter();
    meanings.any(|own| census.version_sources.contains(&Source::Field(own)))
}

/// One deprecation, as the gate needs it.
pub struct Cover {
    subject: Subject,
    assessment: Assessment,
    /// A message that a consumer may still meet has the thing.
    is_carried: bool,
}

impl Cover {
    pub fn of(judgement: &Judgement) -> Self {
        let evidence = &judgement.evidence;
        let mut readers = evidence.readers.iter().filter(|reader| reader.counts());
        let is_carried = match evidence.deprecation.terms.replay {
            true => evidence.retained(Trail::Carries).next().is_some(),
            false => readers.any(|reader| evidence.ahead_of(reader, Trail::Carries).is_some()),
        };
        Self { subject: evidence.deprecation.subject.clone(), assessment: Assessment::of(judgement), is_carried }
    }

    /// How closely it fits, if it applies.
    fn fit(&self, subject: &Subject, event: Option<&str>) -> Option<(usize, bool)> {
        let scope = self.assessment.deprecation.kind.in_event.as_deref();
        let depth = match (&self.subject, subject) {
            (Subject::Field { path: own, .. }, Subject::Field { path, .. }) if own.covers(path) => own.segments().len(),
            (Subject::Require { path: own }, Subject::Require { path }) if own == path => 0,
            (Subject::Event { name: own, .. }, Subject::Event { name, .. }) if own == name => 0,
            (Subject::Version { version: own, replacement: named }, Subject::Version { version, replacement })
                if own == version && (replacement.is_none() || named == replacement) =>
            {
                0
            }
            _ => return None,
        };
        (scope.is_none() || scope == event).then_some((depth, scope.is_some()))
    }

    /// Whether its field goes with `subject`, as a part of it.
    fn lies_beneath(&self, subject: &Subject, event: Option<&str>) -> bool {
        let (Subject::Field { path: own, .. }, Subject::Field { path, .. }) = (&self.subject, subject) else {
            return false;
        };
        let scope = self.assessment.deprecation.kind.in_event.as_deref();
        path.contains(own) && !own.covers(path) && scope.zip(event).is_none_or(|(scope, event)| scope == event)
    }

    fn rule(&self, step: Step, refused: bool) -> Ruling {
        let heading = &self.assessment.deprecation;
        let result = self.assessment.step(step).unwrap_or(&self.assessment.remove);
        let mut reasons: Vec<String> = result.reasons.iter().map(|reason| reason.message.clone()).collect();
        let mut message = format!("`{}` is {} for {}.", result.step, result.verdict, heading.title);
        if reasons.is_empty() && refused && step == Step::Remove && self.is_carried {
            message = format!("The new schema refuses messages with {}, and the log still has some.", self.subject);
            reasons.push("Keep it in the schema, as optional, until they have left the log.".to_owned());
        } else if result.verdict != Level::Safe {
            message = format!("{message} {}", result.summary);
        }
        let cleared = result.verdict == Level::Safe && reasons.is_empty();
        let command = (!cleared).then(|| format!("lastreader check {} --step {}", heading.arguments, result.step));
        Ruling { cleared, verdict: Some(result.verdict), message, reasons, dependents: Dependents::default(), command }
    }
}

pub struct Gatekeeper<'a> {
    pub cluster: &'a str,
    pub topic: &'a str,
    pub step: Step,
    pub census: &'a Census,
    pub covers: &'a [Cover],
}

impl Gatekeeper<'_> {
    /// `dependents` finds the groups that need a thing, in one event type or all.
    pub fn rule(&self, removal: &Removal, dependents: impl Fn(&Subject, Option<&str>) -> Dependents) -> Ruling {
        let subject = self.as_counted(&removal.subject);
        let narrows = |name: &&str| !matches!(subject, Subject::Event { .. }) && self.version(name).is_none();
        let in_event = removal.in_event.as_deref().filter(narrows).map(|name| self.event(name));
        let closest = |event: Option<&str>| {
            let fitting = self.covers.iter().filter_map(|cover| Some((cover.fit(&subject, event)?, cover)));
            fitting.max_by_key(|(fit, _)| *fit).map(|(_, cover)| cover)
        };
        let events = in_event.clone().map_or_else(|| self.all_events(), |event| [Some(event)].into());
        let rulings = events.iter().map(|event| Some(closest(event.as_deref())?.rule(self.step, removal.refused)));
        let beneath = self.covers.iter().filter(|cover| cover.lies_beneath(&subject, in_event.as_deref()));
        let beneath = beneath.map(|cover| Some(cover.rule(self.step, removal.refused)));
        let worst = rulings
            .chain(beneath)
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.into_iter().min_by_key(|own| own.cleared));
        let dependents = match subject {
            Subject::Require { .. } => Dependents::default(),
            _ => dependents(&subject, in_event.as_deref()),
        };
        let ruling = worst.unwrap_or_else(|| self.undeprecated(&subject, in_event.as_deref(), &dependents));
        Ruling { dependents, ..ruling }
    }

    fn event(&self, name: &str) -> String {
        self.census.event_called(name).unwrap_or_else(|| name.to_owned())
    }

    /// A union's branches are taken for event types, but the constant that tells them apart may be the version.
    fn version(&self, tag: &str) -> Option<Version> {
        let version = Version::new(tag);
        (self.census.event_called(tag).is_none() && self.census.versions().contains_key(&version)).then_some(version)
    }

    /// Without the envelope that a schema may include, and with the event type's full name.
    fn as_counted(&self, subject: &Subject) -> Subject {
        let inner = |path: &Path| {
            let is_counted = |path: &Path| self.census.variants.values().any(|own| own.fields.contains_key(path));
            let mut meanings = envelope::meanings(path, &self.census.envelopes);
            meanings.retain(|own| !own.is_whole());
            meanings.iter().find(|own| is_counted(own)).or(meanings.last()).unwrap_or(path).clone()
        };
        match subject {
            Subject::Field { path, replacement } => {
                Subject::Field { path: inner(path), replacement: replacement.as_ref().map(inner) }
            }
            Subject::Require { path } => Subject::Require { path: inner(path) },
            Subject::Event { name, .. } => match self.version(name) {
                Some(version) => Subject::Version { version, replacement: None },
                None => Subject::Event { name: self.event(name), replacement: None },
            },
            other => other.clone(),
        }
    }

    /// A change that names no event type touches them all. `None` calls for a deprecation that names none either.
    fn all_events(&self) -> BTreeSet<Option<String>> {
        let events = self.census.variants.keys().map(|variant| variant.event.clone());
        events.chain(self.census.variants.is_empty().then_some(None)).collect()
    }

    fn undeprecated(&self, subject: &Subject, in_event: Option<&str>, dependents: &Dependents) -> Ruling {
        let in_event = in_event.filter(|_| self.census.events().len() > 1);
        let replacement = subject.replacement().map(|new| format!(" --replacement {}", shell(new))).unwrap_or_default();
        let flags = subject.kind(in_event).flags();
        let command =
            format!("lastreader deprecate {} {flags}{replacement}{}", shell(self.topic), cluster_flag(self.cluster));
        let groups = [
            ("Read by", &dependents.read_by),
            ("A fallback of", &dependents.fallback_of),
            ("Not ruled out for", &dependents.unknown_to),
        ];
        let groups = groups.into_iter().filter(|(_, names)| !names.is_empty());
        let reasons =
            groups.map(|(how, names)| format!("{how} {}.", words::list(names.iter().map(|name| format!("`{name}`")))));
        Ruling {
            cleared: false,
            verdict: None,
            message: format!("No deprecation on `{}` covers {subject}.", self.topic),
            reasons: reasons.collect(),
            dependents: Dependents::default(),
            command: Some(command),
        }
    }
}
