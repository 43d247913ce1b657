//! Finding every group, what it reads, and whether any could be missing.

use std::collections::{BTreeMap, BTreeSet};

use rdkafka::TopicPartitionList;

use super::Inspector;
use super::ffi::{AnyGroup, Position};
use crate::domain::cluster::BlindSpot;
use crate::domain::group::Sighting;
use crate::domain::words::MAX_NAME_BYTES;

/// Holds the groups. No broker lists those of a partition that has no leader, and none says so.
pub(super) const OFFSETS_TOPIC: &str = "__consumer_offsets";

#[derive(Debug, Default)]
pub struct Groups {
    /// By topic, then group.
    pub sightings: BTreeMap<String, BTreeMap<String, Sighting>>,
    pub blind_spots: BTreeSet<BlindSpot>,
    /// Every consumer group that was listed.
    pub listed: BTreeSet<String>,
    /// A group's coordinator did not answer.
    pub unanswered: bool,
}

impl Groups {
    /// Whether a group that was not sighted is really gone.
    pub fn would_show(&self, group: &str) -> bool {
        let hides = |spot: &BlindSpot| match spot {
            BlindSpot::MayNotList | BlindSpot::ListFailed { .. } => !self.listed.contains(group),
            BlindSpot::GroupUnreadable { group: own, .. } => own == group,
            BlindSpot::TopicsUnknown { .. } => false,
        };
        !self.blind_spots.iter().any(hides)
    }

    fn sighting(&mut self, topic: String, group: &str) -> &mut Sighting {
        self.sightings.entry(topic).or_default().entry(group.to_owned()).or_default()
    }

    fn list_failed(&mut self, problem: impl ToString) {
        self.blind_spots.insert(BlindSpot::ListFailed { problem: problem.to_string() });
    }

    fn unreadable(&mut self, group: &str, problem: impl ToString) {
        self.blind_spots.insert(BlindSpot::GroupUnreadable { group: group.to_owned(), problem: problem.to_string() });
    }

    fn failed(&mut self, group: &str, error: &super::Error) {
        self.unanswered |= error.is_silence();
        self.unreadable(group, error);
    }

    /// Returns whether the group has committed anywhere.
    fn take_offsets(&mut self, group: &str, answer: super::Result<Vec<Position>>) -> bool {
        let mut any = false;
        for position in answer.inspect_err(|error| self.failed(group, error)).unwrap_or_default() {
            match position.offset {
                Ok(offset) if offset >= 0 => {
                    self.sighting(position.topic, group).offsets.insert(position.partition, offset);
                    any = true;
                }
                Ok(_) => {}
                Err(error) if error.is_unknown_topic() => {}
                Err(error) => self.unreadable(group, error),
            }
        }
        any
    }
}

impl Inspector {
    /// Every group that can be found. `earlier` holds the groups that the last pass listed.
    pub fn groups(&self, may_list: bool, earlier: &BTreeSet<String>) -> Groups {
        let mut groups = Groups::default();
        if !may_list {
            groups.blind_spots.insert(BlindSpot::MayNotList);
        }
        let (any_protocol, outcome) = self.admin().list_groups_of_any_protocol();
        let live = self.list(&mut groups);
        if let Err(error) = outcome {
            groups.list_failed(error);
        } else if groups.listed.intersection(earlier).any(|name| !any_protocol.contains_key(name)) {
            // The older call returns a partial list as a success when one broker fails.
            groups.list_failed("a broker left its groups out");
        }
        if self.topic(OFFSETS_TOPIC).is_ok_and(|topic| !topic.has_leaders) {
            groups.list_failed(format!("a partition of {OFFSETS_TOPIC} has no leader"));
        }
        // What only that call names, and the classic protocol does not know, is a share or streams group.
        let unlisted = any_protocol.iter().filter(|(name, group)| !group.is_classic && !groups.listed.contains(*name));
        let unlisted: BTreeSet<String> = unlisted.map(|(name, _)| name.clone()).collect();
        let mut names: Vec<String> = groups.listed.union(&unlisted).cloned().collect();
        for name in
            names.extract_if(.., |name| name.len() > MAX_NAME_BYTES || name.contains(char::REPLACEMENT_CHARACTER))
        {
            groups.unreadable(&name.chars().take(100).collect::<String>(), "its name is too long, or not UTF-8");
        }
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let offsets = self.coordinators.ask(&names, &any_protocol, |admin, groups| admin.committed(groups, None));
        for (name, answer) in names.iter().zip(offsets) {
            if !groups.take_offsets(name, answer) && unlisted.contains(*name) {
                groups.blind_spots.insert(BlindSpot::TopicsUnknown { group: (*name).to_owned() });
            }
        }
        self.add_members(names.into_iter().filter(|name| live.contains(*name)).collect(), &any_protocol, &mut groups);
        groups
    }

    /// The groups that the operator has stated, on `topics`, and any others that this account happens to see.
    pub fn stated_groups(&self, stated: &[String], topics: &[(&str, i32)]) -> Groups {
        let mut groups = Groups::default();
        let (any_protocol, _) = self.admin().list_groups_of_any_protocol();
        let live = self.list(&mut groups);
        groups.blind_spots.clear();
        groups.listed.extend(stated.iter().cloned());
        let listed = groups.listed.clone();
        let names: Vec<&str> = listed.iter().map(String::as_str).collect();
        let mut partitions = TopicPartitionList::new();
        topics.iter().for_each(|(topic, count)| partitions.add_partition_range(topic, 0, count - 1));
        if partitions.count() > 0 {
            let offsets = self
                .coordinators
                .ask(&names, &any_protocol, |admin, groups| admin.committed(groups, Some(&partitions)));
            for (name, answer) in names.iter().zip(offsets) {
                groups.take_offsets(name, answer);
            }
        }
        self.add_members(live.iter().map(String::as_str).collect(), &any_protocol, &mut groups);
        groups
    }

    /// Lists consumer groups into `groups`, and returns those that have members.
    fn list(&self, groups: &mut Groups) -> BTreeSet<String> {
        let (listings, errors) = self.admin().list_groups().unwrap_or_else(|error| (Vec::new(), vec![error]));
        errors.iter().for_each(|error| groups.list_failed(error));
        groups.listed.extend(listings.iter().map(|listing| listing.name.clone()));
        listings.into_iter().filter(|listing| !listing.is_empty).map(|listing| listing.name).collect()
    }

    fn add_members(&self, names: Vec<&str>, listed: &BTreeMap<String, AnyGroup>, groups: &mut Groups) {
        let members = self.coordinators.ask(&names, listed, |admin, groups| admin.assignments(groups));
        for (name, answer) in names.iter().zip(members) {
            for topics in answer.inspect_err(|error| groups.failed(name, error)).unwrap_or_default() {
                BTreeSet::from_iter(topics).into_iter().for_each(|topic| groups.sighting(topic, name).members += 1);
            }
        }
    }
}
