//! Which topics are watched, and how each is read.

use serde::Deserialize;

use super::{ApicurioId, SchemaSetting, Settings};
use crate::domain::change::Drafts;
use crate::domain::label::Source;
use crate::domain::time::Span;
use crate::domain::topic::Retention;
use crate::domain::{path, words};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicSettings {
    /// Where the event type is.
    pub event: Option<Source>,
    pub version: Option<Source>,
    /// False keeps envelopes in paths.
    pub unwrap: Option<bool>,
    /// For messages whose schemas no registry gives.
    pub schemas: Vec<SchemaSetting>,
    pub apicurio_id: Option<ApicurioId>,
    /// Objects that are keyed by data.
    pub maps: Vec<path::Path>,
    /// Paths under which anything may change.
    pub drafts: Drafts,
    /// Stands in for the topic's own settings, where the account may not describe them.
    pub retention: Option<StatedRetention>,
    pub segment: Option<Span>,
}

impl TopicSettings {
    pub fn stated_retention(&self) -> Option<Retention> {
        let StatedRetention(time) = self.retention?;
        Some(Retention {
            time,
            bytes: None,
            segment: self.segment.unwrap_or(Span::days(7)),
            compacts: false,
            stated: true,
        })
    }
}

/// A duration, or `forever`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct StatedRetention(pub Option<Span>);

impl TryFrom<String> for StatedRetention {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("forever") { Ok(Self(None)) } else { text.parse().map(Some).map(Self) }
    }
}

impl Settings {
    /// The section with the topic's name, or else the longest pattern that matches. A cluster's own come first.
    pub fn topic(&self, cluster: &str, topic: &str) -> TopicSettings {
        let sections = self.clusters.get(cluster).map(|cluster| &cluster.topics).into_iter().chain([&self.topics]);
        let mut found = sections.filter_map(|sections| {
            let matching = sections.iter().filter(|(pattern, _)| words::matches_pattern(pattern, topic));
            matching.max_by_key(|(pattern, _)| (*pattern == topic, pattern.len()))
        });
        found.next().map(|(_, settings)| settings.clone()).unwrap_or_default()
    }

    pub fn watches(&self, cluster: &str, topic: &str) -> bool {
        let only = self.clusters.get(cluster).and_then(|cluster| cluster.only_topics.as_ref());
        !words::matches_any(&self.ignore_topics, topic)
            && only.is_none_or(|patterns| words::matches_any(patterns, topic))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_takes_its_closest_section() {
        let settings = Settings::parse(
            "[topics.'*']\nsegment = '1d'\n[topics.'orders*']\nsegment = '2d'\n[topics.orders]\nsegment = '3d'",
        )
        .unwrap();
        let days = ["x", "orders.v2", "orders"].map(|topic| settings.topic("any", topic).segment);
        assert_eq!(days, [1, 2, 3].map(|days| Some(Span::days(days))));
    }
}
