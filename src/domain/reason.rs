//! Why a step is not safe yet.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::cluster::BlindSpot;
use super::forecast::Forecast;
use super::marks::Mark;
use super::time::Time;
use super::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// The producer may stop sending it, and drop it from its own schema.
    StopWriting,
    /// It may leave the shared schema and every consumer's code.
    #[default]
    Remove,
}

impl Step {
    pub fn name(self) -> &'static str {
        ["stop-writing", "remove"][self as usize]
    }
}

impl FromStr for Step {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let step = [Self::StopWriting, Self::Remove].into_iter().find(|step| step.name().eq_ignore_ascii_case(text));
        step.ok_or_else(|| format!("{text:?} is not a step; write stop-writing or remove"))
    }
}

/// A verdict, or a reason's level. Later is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Safe,
    Waiting,
    Unknown,
    Blocked,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["safe", "waiting", "unknown", "blocked"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    GroupReads,
    StillWritten,
    KeptForever,
    GroupUnknown,
    NoConsumers,
    GroupsHidden,
    NeverSeen,
    NotRead,
    Undecodable,
    Stale,
    ShortHistory,
    GroupsSettling,
    WritesSettling,
    InLog,
    GroupBehind,
    NotBefore,
}

impl Code {
    pub const WAIVABLE: [Self; 5] =
        [Self::NoConsumers, Self::GroupsHidden, Self::NeverSeen, Self::Undecodable, Self::ShortHistory];

    pub fn name(self) -> &'static str {
        match self {
            Self::GroupReads => "group-reads",
            Self::StillWritten => "still-written",
            Self::KeptForever => "kept-forever",
            Self::GroupUnknown => "group-unknown",
            Self::NoConsumers => "no-consumers",
            Self::GroupsHidden => "groups-hidden",
            Self::NeverSeen => "never-seen",
            Self::NotRead => "not-read",
            Self::Undecodable => "undecodable",
            Self::Stale => "stale",
            Self::ShortHistory => "short-history",
            Self::GroupsSettling => "groups-settling",
            Self::WritesSettling => "writes-settling",
            Self::InLog => "in-log",
            Self::GroupBehind => "group-behind",
            Self::NotBefore => "not-before",
        }
    }

    pub fn level(self) -> Level {
        match self {
            Self::GroupReads | Self::StillWritten | Self::KeptForever => Level::Blocked,
            Self::GroupUnknown
            | Self::NoConsumers
            | Self::GroupsHidden
            | Self::NeverSeen
            | Self::NotRead
            | Self::Undecodable
            | Self::Stale => Level::Unknown,
            Self::ShortHistory
            | Self::GroupsSettling
            | Self::WritesSettling
            | Self::InLog
            | Self::GroupBehind
            | Self::NotBefore => Level::Waiting,
        }
    }

    pub fn waivable(text: &str) -> Result<Self, String> {
        let code = Self::WAIVABLE.into_iter().find(|code| code.name().eq_ignore_ascii_case(text.trim()));
        code.ok_or_else(|| {
            format!("{text:?} cannot be waived; only a group, or one of {}", words::list(Self::WAIVABLE))
        })
    }
}

macro_rules! display_by_name {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    )*};
}
display_by_name!(Step, Level, Code, super::standing::State, super::verdict::Stage, super::usage::UsageSource);

/// A reason with the facts that its sentence needs. `group` indexes the evidence's readers.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    GroupReads { group: usize },
    StillWritten { at: Time },
    KeptForever { partition: i32, mark: Mark },
    GroupUnknown { group: usize },
    NoConsumers,
    GroupsHidden { spots: Vec<BlindSpot> },
    NeverSeen { missing: Missing },
    NotRead { unread: i64, retained: i64 },
    Undecodable { partition: i32, mark: Mark },
    Stale { as_of: Option<Time> },
    ShortHistory { watched_since: Time },
    Restored { at: Time, until: Time },
    GroupsSettling { group: usize, released_at: Time },
    WritesSettling { at: Time, unread: bool },
    InLog { partition: i32, mark: Mark },
    Rollout { left_at: Time },
    GroupBehind { group: usize, partition: i32, mark: Mark },
    NotBefore { date: Time },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Subject,
    Replacement,
}

impl Cause {
    pub fn code(&self) -> Code {
        match self {
            Self::GroupReads { .. } => Code::GroupReads,
            Self::StillWritten { .. } => Code::StillWritten,
            Self::KeptForever { .. } => Code::KeptForever,
            Self::GroupUnknown { .. } => Code::GroupUnknown,
            Self::NoConsumers => Code::NoConsumers,
            Self::GroupsHidden { .. } => Code::GroupsHidden,
            Self::NeverSeen { .. } => Code::NeverSeen,
            Self::NotRead { .. } => Code::NotRead,
            Self::Undecodable { .. } => Code::Undecodable,
            Self::Stale { .. } => Code::Stale,
            Self::ShortHistory { .. } | Self::Restored { .. } => Code::ShortHistory,
            Self::GroupsSettling { .. } => Code::GroupsSettling,
            Self::WritesSettling { .. } => Code::WritesSettling,
            Self::InLog { .. } | Self::Rollout { .. } => Code::InLog,
            Self::GroupBehind { .. } => Code::GroupBehind,
            Self::NotBefore { .. } => Code::NotBefore,
        }
    }

    pub fn group(&self) -> Option<usize> {
        match self {
            Self::GroupReads { group }
            | Self::GroupUnknown { group }
            | Self::GroupsSettling { group, .. }
            | Self::GroupBehind { group, .. } => Some(*group),
            _ => None,
        }
    }
}

/// A cause, and when it is expected to end.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub cause: Cause,
    pub forecast: Forecast,
    /// It stays in the answer, flagged, but does not count.
    pub waived: bool,
}
