//! Opening, editing, closing and withdrawing deprecations.

use super::dossier::{Dossier, known_topic};
use super::requests::{self, Deprecate, Deprecated, Effect, Target};
use super::{Actor, App, Edit, Error, Owned, Result};
use crate::domain::assessment::Assessment;
use crate::domain::deprecation::{Deprecation, Terms};
use crate::domain::subject::Subject;
use crate::domain::time::Time;
use crate::domain::verdict::Stage;
use crate::domain::words::{self, shell};
use crate::store::Db;

/// Whether the settings that a request leaves out keep their values or take their defaults.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Omitted {
    Keep,
    Reset,
}

impl App {
    pub fn deprecate(&self, request: &Deprecate, actor: &Actor) -> Result<Deprecated> {
        let cluster = self.cluster_name(request.cluster.as_deref())?;
        request.target().kind.subject(None).map_err(Error::Invalid)?;
        self.authorize(actor, Owned::Topic(&request.topic))?;
        // Messages before the log's end as seen now are dated by their timestamps, and later ones when they are read.
        self.look_again(cluster);
        let (effect, deprecation) =
            self.edit_topic(cluster, &request.topic, actor, |edit| edit.deprecate(cluster, request, Omitted::Keep))?;
        self.bells(cluster).read.ring();
        Ok(Deprecated { effect, assessment: self.assessment(&deprecation.id)? })
    }

    /// The verdict that [`Self::deprecate`] would start from. Nothing is saved.
    pub fn preview(&self, request: &Deprecate) -> Result<Assessment> {
        let cluster = self.cluster_name(request.cluster.as_deref())?;
        self.store.read(|db| {
            let (_, draft) = self.draft(db, cluster, request, Omitted::Keep, self.now())?;
            Dossier::load(db, cluster, &request.topic)?.judge(self, db, draft, self.now(), Assessment::of)
        })
    }

    pub fn close(&self, target: &Target, actor: &Actor) -> Result<Assessment> {
        self.edit_deprecation(Owned::Topic(&target.topic), target, actor, |edit, mut deprecation| {
            let dossier = Dossier::load(edit.db, &deprecation.cluster, &deprecation.topic)?;
            let assessment = dossier.judge(self, edit.db, deprecation.clone(), edit.now, Assessment::of)?;
            match (assessment.stage, deprecation.closed_at) {
                (_, Some(_)) => Ok(()),
                (Stage::Removed, None) => {
                    deprecation.closed_at = Some(edit.now);
                    edit.save(&deprecation, None, "closed it".to_owned())
                }
                (stage, None) => Err(Error::Refused(format!(
                    "it cannot be closed at the stage `{stage}`: it must be safe, and no message may have had it for {}. To give it up, run `lastreader withdraw`.",
                    deprecation.terms.quiet.max(self.settings.stale_after).roughly()
                ))),
            }
        })
    }

    pub fn reopen(&self, target: &Target, actor: &Actor) -> Result<Assessment> {
        self.edit_deprecation(Owned::Topic(&target.topic), target, actor, |edit, mut deprecation| {
            if deprecation.closed_at.take().is_none() {
                return Ok(());
            }
            deprecation.reopened_at = Some(edit.now);
            edit.save(&deprecation, None, "reopened it".to_owned())
        })
    }

    /// Drops a deprecation and its marks. Its history stays.
    pub fn withdraw(&self, target: &Target, actor: &Actor) -> Result<()> {
        let cluster = self.cluster_name(target.cluster.as_deref())?;
        self.edit_topic(cluster, &target.topic, actor, |edit| {
            let deprecation = find(edit.db, cluster, target)?;
            edit.db.delete_deprecation(&deprecation.id)?;
            edit.record(
                cluster,
                &target.topic,
                Some(&deprecation.id),
                None,
                format!("withdrew the deprecation of {}", deprecation.title()),
            )
        })
    }

    pub(super) fn edit_deprecation(
        &self,
        as_owner_of: Owned,
        target: &Target,
        actor: &Actor,
        change: impl FnOnce(&mut Edit, Deprecation) -> Result<()>,
    ) -> Result<Assessment> {
        let cluster = self.cluster_name(target.cluster.as_deref())?;
        let id = self.edit_as_owner(as_owner_of, cluster, &target.topic, actor, |edit| {
            let deprecation = find(edit.db, cluster, target)?;
            let id = deprecation.id.clone();
            change(edit, deprecation).map(|()| id)
        })?;
        self.bells(cluster).read.ring();
        self.assessment(&id)
    }

    /// The deprecation as it is stored, if it is, and as `request` would leave it.
    fn draft(
        &self,
        db: &mut Db,
        cluster: &str,
        request: &Deprecate,
        omitted: Omitted,
        now: Time,
    ) -> Result<(Option<Deprecation>, Deprecation)> {
        let Target { topic: name, kind, .. } = request.target();
        let topic = known_topic(db, cluster, &name)?;
        let stored = db.deprecation(&Deprecation::id_for(cluster, &name, &kind))?;
        let kept = stored.as_ref().filter(|_| omitted == Omitted::Keep);
        let replacement = text(&request.replacement, kept.and_then(|kept| kept.subject.replacement()));
        let subject = kind.subject(replacement.as_deref()).map_err(Error::Invalid)?;
        if subject == (Subject::WholeTopic { replacement: Some(name.clone()) }) {
            return Err(Error::Invalid("a topic cannot replace itself".to_owned()));
        }
        let mut terms = terms(request, kept.map(|kept| kept.terms.clone()).unwrap_or_default(), now)?;
        terms.owner = terms.owner.or_else(|| self.settings.team_of_topic(&name).map(str::to_owned));
        let draft = match stored.clone() {
            Some(stored) => Deprecation { subject, terms, ..stored },
            None => {
                let census = db.census(cluster, &name)?;
                let sources =
                    census.sources_in_use(super::turn::setup(&self.settings.topic(cluster, &name), &census).sources);
                Deprecation { terms, sources, ..Deprecation::open(cluster, &name, &topic, subject, kind.in_event, now) }
            }
        };
        Ok((stored, draft))
    }
}

impl Edit<'_, '_> {
    pub(super) fn deprecate(
        &mut self,
        cluster: &str,
        request: &Deprecate,
        omitted: Omitted,
    ) -> Result<(Effect, Deprecation)> {
        let (stored, draft) = self.app.draft(self.db, cluster, request, omitted, self.now)?;
        let (effect, change) = match stored {
            None => {
                let successor =
                    draft.subject.replacement().map(|name| format!(", to be replaced by `{name}`")).unwrap_or_default();
                (Effect::Created, format!("deprecated {}{successor}", draft.title()))
            }
            Some(stored) if stored == draft => return Ok((Effect::Unchanged, draft)),
            Some(stored) => (Effect::Changed, format!("changed {}", differences(&stored, &draft))),
        };
        self.save(&draft, None, change)?;
        Ok((effect, draft))
    }
}

/// The deprecation, or an error that says what the topic has instead.
pub(super) fn find(db: &mut Db, cluster: &str, target: &Target) -> Result<Deprecation> {
    target.kind.subject(None).map_err(Error::Invalid)?;
    if let Some(deprecation) = db.deprecation(&Deprecation::id_for(cluster, &target.topic, &target.kind))? {
        return Ok(deprecation);
    }
    known_topic(db, cluster, &target.topic)?;
    let flags = target.kind.flags();
    let others =
        words::list(db.deprecations(cluster, &target.topic)?.iter().map(|other| format!("`{}`", other.kind().flags())));
    let others = if others.is_empty() { others } else { format!(" It has {others}.") };
    let open = format!(
        "lastreader deprecate {} {flags}{}",
        shell(&target.topic),
        crate::domain::deprecation::cluster_flag(cluster)
    );
    Err(Error::NotFound(format!("`{}` has no deprecation `{flags}`.{others} To open it, run `{open}`.", target.topic)))
}

/// Missing text keeps `kept`, and empty text clears it.
fn text(given: &Option<String>, kept: Option<String>) -> Option<String> {
    given.as_ref().map_or(kept, |text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
}

fn terms(request: &Deprecate, kept: Terms, now: Time) -> Result<Terms> {
    let not_before = match request.not_before.as_deref().map(str::trim) {
        None => kept.not_before,
        Some("" | "none") => None,
        Some(date) => Some(requests::moment("not_before", date, now)?),
    };
    let owner = text(&request.owner, kept.owner);
    owner.as_deref().map(|owner| words::check_name("owner", owner)).transpose().map_err(Error::Invalid)?;
    let guide = text(&request.guide, kept.guide).map(|link| requests::prose("guide", &link)).transpose()?;
    if guide
        .as_ref()
        .is_some_and(|link| !url::Url::parse(link).is_ok_and(|url| matches!(url.scheme(), "http" | "https")))
    {
        return Err(Error::Invalid("guide: must be a link that starts with http:// or https://".to_owned()));
    }
    Ok(Terms {
        quiet: request.quiet.unwrap_or(kept.quiet),
        rollout: request.rollout.unwrap_or(kept.rollout),
        not_before,
        replay: request.replay.unwrap_or(kept.replay),
        default_is_value: request.default_is_value.unwrap_or(kept.default_is_value),
        owner,
        note: text(&request.note, kept.note).map(|note| requests::prose("note", &note)).transpose()?,
        guide,
    })
}

/// `quiet` from 7d to 1d, and so on.
fn differences(before: &Deprecation, after: &Deprecation) -> String {
    let settings = |deprecation: &Deprecation| {
        let mut settings = serde_json::json!(deprecation.terms);
        settings["replacement"] = deprecation.subject.replacement().into();
        settings.as_object().cloned().unwrap_or_default()
    };
    let show = |value: &serde_json::Value| match value {
        serde_json::Value::Null => "nothing".to_owned(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let (before, after) = (settings(before), settings(after));
    let changed = before.iter().zip(after.values()).filter(|((_, old), new)| old != new);
    words::list(changed.map(|((name, old), new)| format!("`{name}` from {} to {}", show(old), show(new))))
}
