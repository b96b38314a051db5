//! Adds the groups of source plugins to the listing of phase 2, where their offsets count as commits.

use foldhash::HashSet;

use super::denied_groups::DeniedGroups;
use super::group_listing::{FetchedGroup, GroupListing, empty_description};
use super::known_groups::KnownGroups;
use super::topic_tables::TopicTables;
use crate::collect::external_groups::{ExternalGroup, ExternalGroups, ExternalTopic, LeftOutGroups};
use crate::collect::responses::{ListedGroup, PartitionCommit, TopicCommits};
use crate::collect::settings::CollectorSettings;
use crate::model::{BrokerId, GroupType};

/// No broker has this id.
const NO_COORDINATOR: BrokerId = -1;

pub(super) struct ExternalGroupAdder<'a> {
    pub external: &'a ExternalGroups,
    pub settings: &'a CollectorSettings,
    pub known_groups: &'a KnownGroups,
    pub denied_groups: &'a DeniedGroups,
    pub tables: &'a TopicTables,
}

impl ExternalGroupAdder<'_> {
    pub fn add_to(&self, listing: &mut GroupListing) -> LeftOutGroups {
        let mut left_out = LeftOutGroups::default();
        for group in self.external.watched(self.settings) {
            // A group of Kafka's keeps its name even while its coordinator is down, or its ACL is missing.
            let is_taken = listing.groups.contains_key(&group.name)
                || self.denied_groups.contains(&group.name)
                || self.known_groups.type_of(&group.name).is_some_and(|known| known != GroupType::External);
            let exists = |topic: &ExternalTopic| {
                self.tables.find_topic(&topic.name).is_some() || self.tables.undescribed.contains(&topic.name)
            };
            if is_taken {
                left_out.with_taken_names += 1;
            } else if !group.topics.iter().any(exists) {
                // Such a group would look caught up, although its source may be about another cluster.
                left_out.without_topics += 1;
            } else {
                listing.groups.insert(group.name.clone(), self.as_fetched(group));
            }
        }

        // A known group that is neither listed nor gone is unknown.
        let unreadable = HashSet::from_iter(&self.external.unreadable);
        for (name, group_type) in self.known_groups.types() {
            let may_exist = self.external.is_provisional || unreadable.contains(name);
            if group_type == GroupType::External && !may_exist && !listing.groups.contains_key(name) {
                listing.gone.push(name.clone());
            }
        }
        listing.complete &= !self.external.may_lack_groups;
        left_out
    }

    fn as_fetched(&self, group: &ExternalGroup) -> FetchedGroup {
        FetchedGroup {
            listed: ListedGroup {
                name: group.name.clone(),
                group_type: GroupType::External,
                state: None,
                protocol_type: None,
            },
            coordinator: NO_COORDINATOR,
            commits: Ok(group.topics.iter().map(|topic| self.commits_on(topic, group.starts_at_earliest)).collect()),
            description: Ok(empty_description()),
        }
    }

    fn commits_on(&self, topic: &ExternalTopic, starts_at_earliest: bool) -> TopicCommits {
        let commit = |number, offset: Option<u64>| PartitionCommit::new(number, offset.map(|offset| offset as i64));
        let mut commits =
            Vec::from_iter(topic.offsets.iter().map(|&(number, offset)| commit(number as i32, Some(offset))));
        if starts_at_earliest && let Some(index) = self.tables.find_topic(&topic.name) {
            let with_offset = HashSet::from_iter(topic.offsets.iter().map(|&(number, _)| number as i32));
            let partitions = self.tables.partitions[self.tables.partitions_of(index)].iter();
            let without_offset = partitions.filter(|partition| !with_offset.contains(&partition.number));
            commits.extend(without_offset.map(|partition| commit(partition.number, partition.bounds.start)));
        }
        TopicCommits::new(topic.name.clone(), commits)
    }
}
