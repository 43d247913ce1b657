//! Who is asking, and what they may change.

use std::collections::BTreeSet;

use crate::app::{App, Error, Result};
use crate::config::Team;
use crate::domain::words;

// The first word of a name says what kind of actor it is. Any other word begins a person's.
const SERVICE: &str = "lastreader";
const ADMIN_TOKEN: &str = "admin_token";
const TOKEN: &str = "token";
const USER: &str = "user";

#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// Sees everything and changes nothing.
    Read,
    /// Also acts for these teams' groups and topics.
    Team(BTreeSet<String>),
    Admin,
}

/// What a change needs its maker to own.
#[derive(Clone, Copy)]
pub enum Owned<'a> {
    /// A group, or every group that a pattern could match.
    Group(&'a str),
    Topic(&'a str),
    /// What belongs to no team, such as tokens.
    Everything,
}

impl Actor {
    /// A person who is an admin.
    pub fn named(name: &str) -> Self {
        Self::person(name, Role::Admin)
    }

    /// People choose their own names, and the history tells actors apart by name alone.
    pub(super) fn person(name: &str, role: Role) -> Self {
        let first_word = name.split_whitespace().next().unwrap_or_default();
        let is_taken = [SERVICE, ADMIN_TOKEN, TOKEN, USER].iter().any(|own| own.eq_ignore_ascii_case(first_word));
        Self { name: if is_taken { format!("{USER} {name}") } else { name.to_owned() }, role }
    }

    pub(super) fn token(name: &str, role: Role) -> Self {
        Self { name: format!("{TOKEN} {name}"), role }
    }

    pub(super) fn admin_token() -> Self {
        Self { name: ADMIN_TOKEN.to_owned(), role: Role::Admin }
    }

    pub(in crate::app) fn service() -> Self {
        Self { name: SERVICE.to_owned(), role: Role::Admin }
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Read => f.write_str("read"),
            Self::Team(teams) => write!(f, "team ({})", words::list(teams)),
            Self::Admin => f.write_str("admin"),
        }
    }
}

impl Owned<'_> {
    /// A `*` in a name is matched only by a `*` of the team's, so a pattern passes exactly when all that it matches would.
    fn belongs_to(self, team: &Team) -> bool {
        match self {
            Self::Group(group) => words::matches_any(&team.groups, group),
            Self::Topic(topic) => words::matches_any(&team.topics, topic),
            Self::Everything => false,
        }
    }
}

impl App {
    pub fn may_change(&self, actor: &Actor, what: Owned) -> bool {
        match &actor.role {
            Role::Read => false,
            Role::Team(teams) => {
                teams.iter().filter_map(|name| self.settings.teams.get(name)).any(|team| what.belongs_to(team))
            }
            Role::Admin => true,
        }
    }

    /// Every command calls this before it changes or waits for anything.
    pub fn authorize(&self, actor: &Actor, what: Owned) -> Result<()> {
        if self.may_change(actor, what) {
            return Ok(());
        }
        let action = match what {
            Owned::Group(group) if words::is_pattern(group) => format!("act for every group that matches `{group}`"),
            Owned::Group(group) => format!("act for group `{group}`"),
            Owned::Topic(topic) => format!("change topic `{topic}`"),
            Owned::Everything => "do that".to_owned(),
        };
        let owners = self.settings.teams.iter().filter(|(_, team)| what.belongs_to(team));
        let owners: String = owners.map(|(name, _)| format!("team `{name}` or ")).collect();
        Err(Error::Forbidden(format!(
            "`{}` has the role {}, and may not {action}; {owners}an admin may",
            actor.name, actor.role
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_person_cannot_take_another_actors_name() {
        let others =
            [Actor::service(), Actor::admin_token(), Actor::token("ci", Role::Read), Actor::named("lastreader")];
        assert_eq!(
            others.map(|other| Actor::named(&other.name).name),
            ["user lastreader", "user admin_token", "user token ci", "user user lastreader"]
        );
        assert_eq!(Actor::named(" LastReader").name, "user  LastReader");
        for own in ["ada", "lastreader@example.com", "tokenizer", "a local user"] {
            assert_eq!(Actor::named(own).name, own);
        }
    }

    #[test]
    fn a_pattern_must_lie_wholly_within_the_teams() {
        let team = Team { groups: ["sms", "cache-*", "*-eu", "a*b"].map(String::from).into(), ..Team::default() };
        for own in ["sms", "cache-1", "cache-*", "cache-a*", "cache-**", "*-eu", "x*-eu", "a*x*b"] {
            assert!(Owned::Group(own).belongs_to(&team), "{own}");
        }
        for wider in ["sms*", "s*s", "cache*", "*cache-1", "c*-1", "*eu", "*-eu*", "a*", "*", "SMS"] {
            assert!(!Owned::Group(wider).belongs_to(&team), "{wider}");
        }
    }
}
