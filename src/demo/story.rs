//! What the shop's teams do, and when. They act on the verdicts that lastreader really gives.

use std::time::Instant;

use serde_json::{Value, json};

use super::consumers::Consumers;
use super::producers::{OrderShape, Producers};
use crate::api::{Accepted, Client};
use crate::app::requests::UsageReport;
use crate::app::views::CheckResult;
use crate::domain::label::Version;
use crate::domain::reason::{Code, Level};
use crate::domain::words;

/// Each team's next move, and how many seconds after the last one it comes.
const MOVES: [(u64, Move); 6] = [
    (15, Move::Expand),
    (15, Move::Migrate("reporting", "id,placed_at,money")),
    (15, Move::Migrate("sms", "id,customer.id,money.value,money.currency")),
    (15, Move::Migrate("accounting", "id,money")),
    (20, Move::StopWriting),
    (15, Move::DropFallbacks),
];

#[derive(Clone, Copy)]
enum Move {
    Expand,
    Migrate(&'static str, &'static str),
    StopWriting,
    DropFallbacks,
}

pub struct Story {
    moves_made: usize,
    since: Instant,
    verdict: Option<(Level, Vec<String>)>,
}

fn declare(client: &Client, declaration: &UsageReport) -> anyhow::Result<()> {
    client.post::<Accepted>(&["usage"], declaration).map(drop)
}

impl Story {
    pub fn begin(client: &Client, consumers: &mut Consumers, tell: &mut impl FnMut(&str)) -> anyhow::Result<Self> {
        declare(client, &consumers.deploy("reporting", "4.2", "id,placed_at,amount", "")?)?;
        declare(client, &consumers.deploy("warehouse", "9.0", "id,items[].sku,items[].quantity", "")?)?;
        declare(client, &consumers.deploy("data-lake", "1.0", "*", "")?)?;
        declare(client, &consumers.deploy("fraud-check", "3.3", "id,cents,card.brand", "")?)?;
        let versions = Some(["1", "2"].map(Version::new).into());
        declare(client, &UsageReport { versions, ..consumers.deploy("tracking", "2.6", "id,route", "")? })?;
        // This declaration is out of date, which only the running code's reports show.
        declare(client, &consumers.deploy("sms", "1.6", "id,customer.id", "")?)?;
        consumers.deploy("sms", "1.7", "id,customer.id,amount", "")?;
        consumers.deploy("crm", "5.1", "id,country,fax", "")?;
        consumers.deploy("accounting", "7.4", "id,amount", "")?;
        for deprecation in [
            json!({"topic": "orders", "field": "amount", "replacement": "money", "quiet": "10s", "note": "Prices need a currency. Read `money.value` and `money.currency`."}),
            json!({"topic": "customers", "field": "fax", "not_before": "in 30 days", "note": "Fax numbers are no longer collected."}),
            json!({"topic": "shipments", "version": 1, "replacement": "2", "quiet": "1d", "note": "Version 2 moves `carrier` into `route`."}),
            json!({"topic": "payments", "require": "client_tier"}),
            json!({"topic": "payments", "field": "card.issuer_code"}),
            json!({"topic": "invoices-v1", "whole_topic": true, "quiet": "10s"}),
        ] {
            client.post::<Value>(&["deprecations"], &deprecation)?;
        }
        tell("checkout deprecates `amount` on `orders`, to be replaced by `money`.");
        Ok(Self { moves_made: 0, since: Instant::now(), verdict: None })
    }

    pub fn tick(
        &mut self,
        client: &Client,
        producers: &mut Producers,
        consumers: &mut Consumers,
        tell: &mut impl FnMut(&str),
    ) -> anyhow::Result<()> {
        let check: CheckResult = client.get(&["check"], &[("topic", "orders"), ("field", "amount")])?;
        let verdict = (check.result.verdict, reasons(&check));
        if self.verdict.as_ref() != Some(&verdict) {
            let because = if verdict.1.is_empty() { String::new() } else { format!(": {}", words::list(&verdict.1)) };
            tell(&format!("  removing `amount` is {}{because}", verdict.0));
            self.verdict = Some(verdict);
        }
        let Some((wait, next)) = MOVES.get(self.moves_made).copied() else { return Ok(()) };
        if matches!(next, Move::StopWriting | Move::DropFallbacks) && !check.is_safe() {
            self.since = Instant::now();
        }
        if self.since.elapsed().as_secs() >= wait {
            tell(&next.make(client, producers, consumers)?);
            (self.moves_made, self.since) = (self.moves_made + 1, Instant::now());
        }
        Ok(())
    }
}

/// The reasons at the verdict's own level, in a few words each.
fn reasons(check: &CheckResult) -> Vec<String> {
    let worst = check.result.reasons.iter().filter(|reason| reason.level == check.result.verdict);
    let brief = worst.map(|reason| match (reason.code, &reason.group) {
        (Code::GroupReads, Some(group)) => format!("{group} reads it"),
        (Code::GroupUnknown, Some(group)) => format!("{group} has said nothing"),
        (Code::GroupsSettling, Some(group)) => format!("{group} could still roll back"),
        (Code::StillWritten, _) => "orders without `money` are still written".to_owned(),
        (Code::InLog, _) => "orders without `money` are still in the log".to_owned(),
        (code, _) => code.to_string(),
    });
    brief.collect()
}

impl Move {
    /// Returns what happened.
    fn make(self, client: &Client, producers: &mut Producers, consumers: &mut Consumers) -> anyhow::Result<String> {
        Ok(match self {
            Self::Expand => {
                producers.orders = OrderShape::Both;
                "checkout starts writing `money` beside `amount`.".to_owned()
            }
            Self::Migrate(group, reads) => {
                declare(client, &consumers.deploy(group, "10.0", reads, "amount")?)?;
                format!("{group} deploys a release that reads `money`, and falls back on `amount`.")
            }
            Self::StopWriting => {
                producers.orders = OrderShape::Money;
                "checkout stops writing `amount`.".to_owned()
            }
            Self::DropFallbacks => {
                for (_, earlier) in MOVES {
                    if let Self::Migrate(group, reads) = earlier {
                        declare(client, &consumers.deploy(group, "10.1", reads, "")?)?;
                    }
                }
                "The teams delete their fallbacks. The other removals are yours to try on the dashboard.".to_owned()
            }
        })
    }
}
