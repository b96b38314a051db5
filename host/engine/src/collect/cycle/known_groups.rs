//! Remembers each group and its commits from one cycle to the next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::group_listing::{FetchedGroup, GroupListing};
use super::rebalances::RebalanceCounter;
use crate::model::packed::Packed;
use crate::model::{GroupType, Name, Topic, TopicId};

/// Every group that Kafka has, or had when lagline could last tell.
#[derive(Debug, Default)]
pub(super) struct KnownGroups(BTreeMap<Name, KnownGroup>);

#[derive(Debug)]
pub(super) struct KnownGroup {
    pub group_type: GroupType,
    /// The commits that were last read, ordered by topic name.
    pub commits: Vec<KnownCommits>,
    pub rebalances: RebalanceCounter,
}

/// What outlasts a restart of a known group, so that the group is not taken for deleted if Kafka fails to list it.
#[derive(Debug, Serialize, Deserialize)]
pub struct RememberedGroup {
    pub(super) name: Name,
    pub(super) group_type: GroupType,
    topics: Vec<(Name, TopicId)>,
}

impl RememberedGroup {
    pub(super) fn without_topics(name: Name, group_type: GroupType) -> Self {
        Self { name, group_type, topics: Vec::new() }
    }
}

/// A group's commits on one topic.
#[derive(Debug)]
pub(super) struct KnownCommits {
    pub topic: Name,
    pub topic_id: TopicId,
    /// The [encoded](crate::model::packed::encode_option) commit of each partition, in the partitions' order.
    pub offsets: Packed<1>,
}

impl KnownGroups {
    pub fn remember(&self) -> Vec<RememberedGroup> {
        let remember = |(name, group): (&Name, &KnownGroup)| RememberedGroup {
            name: name.clone(),
            group_type: group.group_type,
            topics: group.commits.iter().map(|commits| (commits.topic.clone(), commits.topic_id)).collect(),
        };
        self.0.iter().map(remember).collect()
    }

    pub fn restore(&mut self, RememberedGroup { name, group_type, topics }: RememberedGroup) {
        let without_offsets = |(topic, topic_id)| KnownCommits { topic, topic_id, offsets: Packed::default() };
        let commits = topics.into_iter().map(without_offsets).collect();
        self.0.insert(name, KnownGroup { group_type, commits, rebalances: RebalanceCounter::default() });
    }

    pub fn types(&self) -> impl Iterator<Item = (&Name, GroupType)> {
        self.0.iter().map(|(name, group)| (name, group.group_type))
    }

    pub fn type_of(&self, name: &str) -> Option<GroupType> {
        Some(self.0.get(name)?.group_type)
    }

    pub fn has_commits_of(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|group| !group.commits.is_empty())
    }

    /// Returns the group's type if the group was known.
    pub fn remove(&mut self, name: &str) -> Option<GroupType> {
        Some(self.0.remove(name)?.group_type)
    }

    /// Adds the groups that are new, and forgets the ones that are gone.
    pub fn update(&mut self, listing: &GroupListing) {
        let mut already_known = 0;
        for (name, group) in &mut self.0 {
            if let Some(fetched) = listing.groups.get(name) {
                group.update(fetched);
                already_known += 1;
            }
        }
        // Searching the tree for each name costs more than the walk above, so it is done only when some group is new.
        if already_known < listing.groups.len() {
            for (name, fetched) in &listing.groups {
                self.0.entry(name.clone()).or_insert_with(|| KnownGroup::new(fetched));
            }
        }
        for name in &listing.gone {
            self.0.remove(name);
        }
    }

    /// The topics that some group was on. A topic may appear several times.
    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.0.values().flat_map(|group| &group.commits).map(|commits| &commits.topic)
    }

    /// The groups are ordered by name.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Name, &mut KnownGroup)> {
        self.0.iter_mut()
    }
}

impl KnownGroup {
    fn new(fetched: &FetchedGroup) -> Self {
        let mut group = Self {
            group_type: fetched.listed.group_type,
            commits: Vec::new(),
            rebalances: RebalanceCounter::default(),
        };
        group.update(fetched);
        group
    }

    fn update(&mut self, fetched: &FetchedGroup) {
        self.group_type = fetched.listed.group_type;
        if let Ok(description) = &fetched.description {
            self.rebalances.observe(description);
        }
    }

    /// The last commit on each of the topic's partitions. A topic that was created again under its name has no commits.
    pub fn encoded_commits_on(&self, topic: &Topic) -> Vec<[u64; 1]> {
        let mut offsets = match self.commits.binary_search_by(|commits| commits.topic.cmp(&topic.name)) {
            Ok(index) if self.commits[index].topic_id == topic.id => self.commits[index].offsets.unpack(),
            _ => Vec::new(),
        };
        offsets.resize(topic.partition_count as usize, [0]);
        offsets
    }
}
