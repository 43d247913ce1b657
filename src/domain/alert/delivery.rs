//! One letter on its way to one recipient, and when it is tried again.

use serde::{Deserialize, Serialize};

use super::{Letter, Purpose};
use crate::domain::time::{Span, Time};

const FIRST_RETRY: Span = Span::seconds(10);
const LONGEST_PAUSE: Span = Span::minutes(15);
/// Outlasts a weekend's outage.
const GIVE_UP_AFTER: Span = Span::days(7);
/// How long an attempt keeps other instances off. It is well beyond the senders' timeouts.
const CLAIM: Span = Span::minutes(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Email,
    Webhook,
}

impl Channel {
    pub fn name(self) -> &'static str {
        ["email", "webhook"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pending,
    Sent,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["pending", "sent", "failed"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Delivery {
    /// Sorts by time. It is the Message-ID or `webhook-id` of every attempt.
    pub id: String,
    pub team: String,
    pub channel: Channel,
    /// Missing for a webhook, whose URL is a secret and is never stored.
    pub address: Option<String>,
    pub purpose: Purpose,
    pub subject: String,
    #[schema(value_type = DateTime)]
    pub created_at: Time,
    pub status: Status,
    pub attempts: u32,
    /// While pending, the next attempt; after that, when it was sent or given up.
    #[schema(value_type = DateTime)]
    pub at: Time,
    /// Why the last attempt failed.
    pub problem: Option<String>,
}

/// Why an attempt failed. It holds no password and no webhook's URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// An outage, or a setting that someone can correct.
    Passing(String),
    /// The receiver will not take this letter.
    Refused(String),
}

impl Delivery {
    pub fn new(letter: &Letter, channel: Channel, address: Option<String>, unique: u64) -> Self {
        Self {
            id: format!("{:014x}{unique:016x}", letter.written_at.timestamp_micros()),
            team: letter.team.clone(),
            channel,
            address,
            purpose: letter.purpose,
            subject: letter.subject(),
            created_at: letter.written_at,
            status: Status::Pending,
            attempts: 0,
            at: letter.written_at,
            problem: None,
        }
    }

    /// An attempt begins. If its outcome is never recorded, the next follows when the claim runs out.
    pub fn claimed(&self, now: Time) -> Self {
        Self { attempts: self.attempts + 1, at: now + CLAIM, ..self.clone() }
    }

    pub fn after(&self, outcome: Result<(), Setback>, now: Time) -> Self {
        let may_retry = self.purpose != Purpose::Test && now < self.created_at + GIVE_UP_AFTER;
        let (status, at, problem) = match outcome {
            Ok(()) => (Status::Sent, now, None),
            Err(Setback::Passing(problem)) if may_retry => (Status::Pending, now + self.pause(), Some(problem)),
            Err(Setback::Passing(problem) | Setback::Refused(problem)) => (Status::Failed, now, Some(problem)),
        };
        Self { status, at, problem, ..self.clone() }
    }

    fn pause(&self) -> Span {
        Span::millis(FIRST_RETRY.as_millis() << self.attempts.saturating_sub(1).min(16)).min(LONGEST_PAUSE)
    }

    pub fn recipient(&self) -> &str {
        self.address.as_deref().unwrap_or(self.channel.name())
    }
}
