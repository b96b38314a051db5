//! One cluster at one moment, as flat tables whose rows refer to each other by index.
//!
//! Topics and groups are ordered by their names in Kafka, partitions by topic and number, members by group,
//! subscriptions by group and topic, and positions by subscription and partition.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ids::{BrokerId, Name};
use super::input::Input;
use super::labels::merge_labels;
use super::lag::Totals;
use super::positions::Positions;
use super::row_ref::{Table, child_rows};
use super::rows::{Broker, Gauge, Group, Member, Partition, Position, Subscription, Topic};
use super::shard::Shard;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub cluster_id: Option<Name>,
    /// `None` until the cluster has been described.
    pub cluster: Option<ClusterFacts>,
    pub shard: Shard,
    /// When the cycle began. No offset or commit in the snapshot is older.
    pub taken_at_unix_ms: u64,
    /// How long the cycle's three phases took.
    pub collected_in_ms: u64,
    pub summary: Summary,
    pub brokers: Vec<Broker>,
    pub topics: Vec<Topic>,
    pub partitions: Vec<Partition>,
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    pub subscriptions: Vec<Subscription>,
    pub positions: Positions,
    /// The gauges and counters of the plugins.
    pub gauges: Vec<Gauge>,
    /// The inputs of all plugins. Only plugins and recordings read them.
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterFacts {
    /// The newest Kafka version whose requests a broker supports, such as `4.2`.
    pub version: Option<Name>,
    /// The active controller, which need not be a broker.
    pub controller: Option<BrokerId>,
}

/// Figures for the whole cluster. Like all totals, they still count rows that a plugin dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub brokers: u32,
    /// Every coordinator listed all its groups, so no group can be missing.
    pub listing_complete: bool,
    /// How many groups have commits that could not be read.
    pub unknown_groups: u32,
    /// How many groups have members or lag that the client has no way to read.
    pub unsupported_groups: u32,
    /// How many positions have a time lag that is unknown, or less certain than the tolerance.
    pub imprecise_positions: u32,
}

impl Snapshot {
    pub fn count(&self, table: Table) -> usize {
        match table {
            Table::Broker => self.brokers.len(),
            Table::Topic => self.topics.len(),
            Table::Partition => self.partitions.len(),
            Table::Group => self.groups.len(),
            Table::Member => self.members.len(),
            Table::Subscription => self.subscriptions.len(),
            Table::Position => self.positions.len(),
        }
    }

    pub fn members_of(&self, group: u32) -> Range<usize> {
        child_rows(&self.members, |member| member.group, group)
    }

    pub fn subscriptions_of(&self, group: u32) -> Range<usize> {
        child_rows(&self.subscriptions, |subscription| subscription.group, group)
    }

    pub fn partitions_of(&self, topic: u32) -> &[Partition] {
        &self.partitions[child_rows(&self.partitions, |partition| partition.topic, topic)]
    }

    /// Each call searches the table. To read many positions, use [`Self::positions`].
    pub fn position(&self, index: usize) -> Position {
        self.positions.get(index, &self.partitions)
    }

    #[inline]
    pub fn positions(&self) -> impl ExactSizeIterator<Item = Position> + Clone {
        self.positions.iter(&self.partitions)
    }

    #[inline]
    pub fn positions_of(&self, subscription: u32) -> impl ExactSizeIterator<Item = Position> + Clone {
        self.positions.iter_subscription(subscription, &self.partitions)
    }

    pub fn find_group(&self, kafka_name: &str) -> Option<u32> {
        let index = self.groups.binary_search_by(|group| (*group.kafka_name).cmp(kafka_name)).ok()?;
        Some(index as u32)
    }

    pub fn find_topic(&self, kafka_name: &str) -> Option<u32> {
        let index = self.topics.binary_search_by(|topic| (*topic.kafka_name).cmp(kafka_name)).ok()?;
        Some(index as u32)
    }

    /// The group's subscription to the topic that has this name in Kafka.
    pub fn subscription_to(&self, group: u32, kafka_name: &str) -> Option<&Subscription> {
        let subscriptions = &self.subscriptions[self.subscriptions_of(group)];
        subscriptions.iter().find(|subscription| &*self.topics[subscription.topic as usize].kafka_name == kafka_name)
    }

    /// The totals of one position alone.
    #[inline]
    pub fn totals_of(&self, position: &Position) -> Totals {
        let mut totals = Totals::default();
        totals.add_position(position.commit, position.lag, &self.partitions[position.partition as usize].bounds);
        totals
    }

    /// Whether this shard exports and lists the topic. Other shards' topics are here only for the groups that read
    /// them.
    pub fn owns(&self, topic: &Topic) -> bool {
        self.shard.owns(&topic.kafka_name)
    }

    /// The labels on a subscription's series, with those that it inherits from its group and its topic.
    pub fn inherited_labels<'a>(&'a self, subscription: &'a Subscription) -> BTreeMap<&'a str, &'a str> {
        let topic = &self.topics[subscription.topic as usize];
        let group = &self.groups[subscription.group as usize];
        merge_labels(&topic.labels, &group.labels, &subscription.labels)
    }
}
