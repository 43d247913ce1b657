//! What people say about one deprecation: a team's answer, and its owner's waivers.

use super::dossier::Dossier;
use super::requests::{self, Waive};
use super::{Actor, App, Edit, Error, Owned, Result};
use crate::domain::assessment::Assessment;
use crate::domain::deprecation::{Answer, Deprecation, Excused, Waiver};
use crate::domain::reason::{Code, Step};
use crate::domain::standing::State;
use crate::domain::time;
use crate::domain::words;

impl App {
    pub fn answer(&self, request: &requests::Answer, actor: &Actor) -> Result<Assessment> {
        if [request.not_affected, request.migrating_by.is_some(), request.retract]
            .into_iter()
            .filter(|given| *given)
            .count()
            != 1
        {
            return Err(Error::Invalid("give exactly one of not_affected, migrating_by and retract".to_owned()));
        }
        self.edit_deprecation(Owned::Group(&request.group), &request.target(), actor, |edit, mut deprecation| {
            let (group, ..) = edit.standing(&deprecation, &request.group)?;
            let migrating_by = request
                .migrating_by
                .as_deref()
                .map(|date| requests::moment("migrating_by", date, edit.now))
                .transpose()?;
            deprecation.answers.insert(group.clone(), Answer { migrating_by, by: actor.name.clone(), at: edit.now });
            let change = match migrating_by {
                _ if request.retract => {
                    deprecation.answers.remove(&group);
                    format!("took back the answer of `{group}`")
                }
                Some(date) => format!("answered that `{group}` is migrating by {}", time::date(date, edit.now)),
                None => format!("answered that `{group}` is not affected"),
            };
            edit.save(&deprecation, Some(&group), change)
        })
    }

    pub fn waive(&self, request: &Waive, actor: &Actor) -> Result<Assessment> {
        self.edit_deprecation(Owned::Topic(&request.topic), &request.target(), actor, |edit, mut deprecation| {
            let excuses = match (&request.group, &request.reason) {
                (Some(group), None) => {
                    let (group, state, strict) = edit.standing(&deprecation, group)?;
                    Excused::Group { group, state, strict }
                }
                (None, Some(code)) => {
                    let code = Code::waivable(code).map_err(Error::Invalid)?;
                    if !request.revoke {
                        edit.ensure_holds(&deprecation, code)?;
                    }
                    let blind_spots = if code == Code::GroupsHidden {
                        edit.db.cluster(&deprecation.cluster)?.blind_spots
                    } else {
                        Default::default()
                    };
                    Excused::Reason { code, blind_spots }
                }
                _ => return Err(Error::Invalid("give exactly one of group and reason".to_owned())),
            };
            let name = excuses.name().to_owned();
            let had_one = deprecation.waivers.iter().any(|waiver| waiver.excuses.has_same_target(&excuses));
            deprecation.waivers.retain(|waiver| !waiver.excuses.has_same_target(&excuses) && edit.now < waiver.until);
            let change = match (request.revoke, had_one) {
                (true, true) => format!("ended the waiver of `{name}`"),
                (true, false) => return Err(Error::NotFound(format!("`{name}` is not waived"))),
                (false, _) => {
                    let (because, until) = (
                        requests::prose("because", &request.because)?,
                        requests::moment("until", &request.until, edit.now)?,
                    );
                    if until <= edit.now {
                        return Err(Error::Invalid(format!(
                            "until: {} has already passed",
                            time::date(until, edit.now)
                        )));
                    }
                    let change = format!("waived `{name}` until {}: {because}", time::date(until, edit.now));
                    deprecation.waivers.push(Waiver { excuses, because, until, by: actor.name.clone(), at: edit.now });
                    change
                }
            };
            edit.save(&deprecation, request.group.as_ref().map(|_| name.as_str()), change)
        })
    }
}

impl Edit<'_, '_> {
    /// A group's name as the verdict has it, its state, and whether it is strict.
    fn standing(&mut self, deprecation: &Deprecation, group: &str) -> Result<(String, State, bool)> {
        let dossier = Dossier::load(self.db, &deprecation.cluster, &deprecation.topic)?;
        dossier.judge(self.app, self.db, deprecation.clone(), self.now, |judgement| {
            let readers = judgement.evidence.readers;
            if let Some((reader, standing)) =
                readers.iter().zip(&judgement.standings).find(|(reader, _)| reader.name == group)
            {
                return Ok((reader.name.to_owned(), standing.state, standing.strict));
            }
            Err(match readers.iter().find(|reader| reader.names().contains(group)) {
                Some(pattern) => Error::Invalid(format!(
                    "`{group}` shares its state with every group that matches `{}`; name that pattern",
                    pattern.name
                )),
                None => {
                    let hint = words::did_you_mean(group, readers.iter().map(|reader| reader.name));
                    Error::NotFound(format!("group `{group}` is not known to read `{}`.{hint}", deprecation.topic))
                }
            })
        })?
    }

    /// A waiver covers only what is known when it is given, so there must be something to cover.
    fn ensure_holds(&mut self, deprecation: &Deprecation, code: Code) -> Result<()> {
        let dossier = Dossier::load(self.db, &deprecation.cluster, &deprecation.topic)?;
        let holds = dossier
            .judge(self.app, self.db, deprecation.clone(), self.now, |judgement| judgement.holds(Step::Remove))?;
        if holds.iter().any(|hold| hold.cause.code() == code) {
            return Ok(());
        }
        Err(Error::Refused(format!("`{code}` does not hold this deprecation up, so there is nothing to waive")))
    }
}
