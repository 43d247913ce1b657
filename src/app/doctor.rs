//! What this account cannot see, and the ACL that would fix it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::schemas::ClusterSchemas;
use crate::config::Settings;
use crate::domain::cluster::BlindSpot;
use crate::domain::words::{self, shell};
use crate::kafka::{Connection, Inspector};

#[derive(Debug, Serialize)]
pub struct Finding {
    pub health: Health,
    pub message: String,
    /// A command that would put it right.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Verdicts are still sound, but say less.
    Note,
    Problem,
}

struct Examination {
    findings: Vec<Finding>,
    /// The start of a `kafka-acls.sh` command for this account.
    grant: String,
}

impl Examination {
    fn say(&mut self, health: Health, message: String) {
        self.findings.push(Finding { health, message, fix: None });
    }

    fn lacks(&mut self, health: Health, message: String, acl: &str) {
        self.findings.push(Finding { health, message, fix: Some(format!("{} {acl}", self.grant)) });
    }
}

/// `--topic a --topic b`, or every topic when there are many.
fn topic_flags(names: &[&str]) -> String {
    if names.len() > 5 {
        "--topic '*'".to_owned()
    } else {
        names.iter().map(|name| format!("--topic {}", shell(name))).collect::<Vec<_>>().join(" ")
    }
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a &'a str>) -> String {
    words::list(names.into_iter().map(|name| format!("`{name}`")))
}

pub fn examine(settings: &Settings, cluster: Option<&str>) -> anyhow::Result<Vec<Finding>> {
    let (name, own) = settings.cluster(cluster).map_err(anyhow::Error::msg)?;
    let connection = Connection::new(own)?;
    let inspector = Inspector::new(&connection)?;
    let description = inspector.cluster()?;
    let principal = format!("User:{}", own.properties().get("sasl.username").map_or("NAME", String::as_str));
    let secured = own.properties().get("security.protocol").is_some_and(|name| !name.eq_ignore_ascii_case("plaintext"));
    let as_administrator = if secured { " --command-config admin.properties" } else { "" };
    let grant = format!(
        "kafka-acls.sh --bootstrap-server {}{as_administrator} --add --allow-principal {}",
        shell(connection.brokers()),
        shell(principal)
    );
    let mut exam = Examination { findings: Vec::new(), grant };
    exam.say(Health::Ok, format!("Kafka answers at {}.", connection.brokers()));
    let topics = examine_topics(&mut exam, &inspector, settings, name)?;
    let sizes: Vec<(&str, i32)> = topics.iter().map(|(name, partitions)| (name.as_str(), *partitions)).collect();
    let groups = match &own.groups {
        Some(stated) => {
            exam.say(
                Health::Note,
                "Verdicts rely on the `groups` stated in the settings being all that there are.".to_owned(),
            );
            inspector.stated_groups(stated, &sizes)
        }
        None => inspector.groups(description.may_describe, &BTreeSet::new()),
    };
    let counts =
        |spot: &&BlindSpot| !spot.group().is_some_and(|group| words::matches_any(&settings.ignore_groups, group));
    examine_groups(&mut exam, groups.listed.len(), &groups.blind_spots.iter().filter(counts).collect::<Vec<_>>());
    if own.retention_check.is_none()
        && description.broker.is_some_and(|broker| inspector.broker_settings(broker).is_err())
    {
        let message = "The brokers' settings cannot be read, so Kafka's defaults are assumed for its retention sweep and for how long it remembers a group.";
        exam.lacks(Health::Note, message.to_owned(), "--operation DescribeConfigs --cluster");
    }
    if let Some(registry) = ClusterSchemas::open(settings, name)?.registry {
        match registry.check() {
            Ok(()) => exam.say(Health::Ok, format!("The registry answers at {}.", registry.url())),
            Err(problem) => exam.say(Health::Problem, format!("Messages with a schema id will wait: {problem}.")),
        }
    }
    Ok(exam.findings)
}

/// Returns each visible topic with its number of partitions.
fn examine_topics(
    exam: &mut Examination,
    inspector: &Inspector,
    settings: &Settings,
    cluster: &str,
) -> anyhow::Result<Vec<(String, i32)>> {
    const BOTH: &str = "--operation Read --operation DescribeConfigs --topic '*'";
    let all = inspector.topic_names()?;
    let names: Vec<&str> = all.iter().map(String::as_str).filter(|name| settings.watches(cluster, name)).collect();
    // Brokers leave hidden topics out in silence, but refuse a name that nobody has unless the account may see every topic.
    let some_hidden = inspector.topic("lastreader.doctor.no-such-topic").is_err_and(|error| error.is_denied());
    match (names.len(), some_hidden) {
        (0, true) => exam.lacks(Health::Problem, "This account sees no topic.".to_owned(), BOTH),
        (count, true) => exam.lacks(
            Health::Note,
            format!("This account sees {}; ACLs may hide others.", words::count(count, "topic")),
            BOTH,
        ),
        (count, false) => exam.say(Health::Ok, format!("This account sees every topic ({count}).")),
    }
    let described = inspector.topics_with_rights(&names)?;
    let leaderless = described.iter().filter(|(_, topic)| topic.as_ref().is_ok_and(|topic| !topic.has_leaders));
    let leaderless: Vec<&str> = leaderless.map(|(name, _)| name.as_str()).collect();
    if !leaderless.is_empty() {
        let message = format!("A partition has no leader in {}, so verdicts there turn `stale`.", quoted(&leaderless));
        exam.say(Health::Problem, message);
    }
    let unreadable: Vec<&str> = described
        .iter()
        .filter(|(_, topic)| topic.as_ref().is_ok_and(|topic| topic.may_read == Some(false)))
        .map(|(name, _)| name.as_str())
        .collect();
    if !unreadable.is_empty() {
        let message =
            format!("Messages cannot be read from {}, so verdicts there stay `not-read`.", quoted(&unreadable));
        exam.lacks(Health::Problem, message, &format!("--operation Read {}", topic_flags(&unreadable)));
    }
    let to_ask: Vec<&str> =
        names.iter().copied().filter(|name| settings.topic(cluster, name).retention.is_none()).collect();
    let retention = inspector.retention(&to_ask);
    let undated: Vec<&str> = retention
        .iter()
        .filter(|(_, answer)| answer.as_ref().is_err_and(|error| !error.is_unknown_topic()))
        .map(|(name, _)| name.as_str())
        .collect();
    if !undated.is_empty() {
        let message = format!("The settings of {} cannot be read, so removals there have no date.", quoted(&undated));
        exam.lacks(Health::Problem, message, &format!("--operation DescribeConfigs {}", topic_flags(&undated)));
    }
    if unreadable.is_empty() && undated.is_empty() && !names.is_empty() {
        exam.say(Health::Ok, "Their messages and retention can be read.".to_owned());
    }
    if inspector.topic("__consumer_offsets").is_err_and(|error| error.is_denied()) {
        let message = "`__consumer_offsets` cannot be described, so groups that go missing with an offline partition of it would not be noticed.";
        exam.lacks(Health::Note, message.to_owned(), "--operation Describe --topic __consumer_offsets");
    }
    Ok(described.into_iter().filter_map(|(name, topic)| Some((name, topic.ok()?.partitions))).collect())
}

fn examine_groups(exam: &mut Examination, listed: usize, spots: &[&BlindSpot]) {
    const GROUPS: &str = "--operation Describe --group '*'";
    let (mut unreadable, mut unplaced) = (Vec::new(), Vec::new());
    for spot in spots {
        match spot {
            BlindSpot::MayNotList => {
                let message = "This account may not describe the cluster, so brokers leave groups out in silence, and verdicts say `groups-hidden`.";
                exam.lacks(Health::Problem, message.to_owned(), "--operation Describe --cluster");
                exam.lacks(
                    Health::Problem,
                    "Reading the offsets of the groups that appear then needs a right of its own.".to_owned(),
                    GROUPS,
                );
            }
            BlindSpot::ListFailed { problem } => {
                exam.say(Health::Problem, format!("Listing groups failed: {problem}."))
            }
            BlindSpot::GroupUnreadable { group, problem } => unreadable.push((group.as_str(), problem)),
            BlindSpot::TopicsUnknown { group } => unplaced.push(group.as_str()),
        }
    }
    if let Some((_, problem)) = unreadable.first() {
        let names: BTreeSet<&str> = unreadable.iter().map(|(name, _)| *name).collect();
        let acl = if problem.to_lowercase().contains("topic") { "--operation Describe --topic '*'" } else { GROUPS };
        exam.lacks(
            Health::Problem,
            format!(
                "The offsets or members of {} cannot be read ({problem}), so verdicts say `groups-hidden`.",
                quoted(&names)
            ),
            acl,
        );
    }
    if !unplaced.is_empty() {
        let message = format!(
            "No ACL can show the topics of share groups, or of streams groups with no commits: {}. Each must declare its usage.",
            quoted(&unplaced)
        );
        exam.say(Health::Note, message);
    }
    if spots.len() == unplaced.len() {
        exam.say(Health::Ok, format!("The offsets and members of every group ({listed}) can be read."));
    }
}
