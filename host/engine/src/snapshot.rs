//! One cluster at one moment, as flat tables whose rows refer to each other by index.
//!
//! Topics and groups are ordered by their names in Kafka, partitions by topic and number, members by group,
//! subscriptions by group and topic, and positions by subscription and partition.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use crate::cluster::{BrokerLayout, GroupKind, Leader, TopicId};
use crate::decisions::Table;
pub use crate::lag::{Bounds, Lag, Sums, Totals};
pub use crate::positions::{Position, Positions};
pub use crate::topic_settings::{Retention, TopicSettings};
pub use crate::topic_totals::TopicTotals;
pub use crate::trend::{Status, TimeLag, Trend};
use crate::{BrokerId, Name, Shard};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub cluster_id: Option<Name>,
    /// `None` until the cluster has been described.
    pub cluster: Option<ClusterFacts>,
    pub shard: Shard,
    /// When the cycle began: nothing here is older.
    pub taken_at_unix_ms: u64,
    /// How long its three phases took.
    pub collected_in_ms: u64,
    pub summary: Summary,
    pub brokers: Vec<Broker>,
    pub topics: Vec<Topic>,
    pub partitions: Vec<Partition>,
    pub groups: Vec<Group>,
    pub members: Vec<Member>,
    pub subscriptions: Vec<Subscription>,
    pub positions: Positions,
    /// Derived by plugins.
    pub gauges: Vec<Gauge>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterFacts {
    /// The newest release whose requests a broker offers, such as `4.2`.
    pub version: Option<Name>,
    /// The active one, which need not be a broker.
    pub controller: Option<BrokerId>,
}

/// Figures for the whole cluster. Like all totals, they still count rows that a plugin dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub brokers: u32,
    /// Every coordinator listed all its groups, so none can be missing.
    pub listing_complete: bool,
    pub unknown_groups: u32,
    /// Groups whose members or lag the client has no way to read.
    pub unsupported_groups: u32,
    /// Positions whose lag in seconds is unknown, or less certain than the tolerance.
    pub imprecise_positions: u32,
}

/// Labels added by plugins, by name. No value is empty, except on a derived gauge, where an empty one keeps off
/// the constant label of that name.
pub type Labels = BTreeMap<Name, Name>;

#[derive(Clone, Debug, PartialEq)]
pub struct Broker {
    pub id: BrokerId,
    pub address: Name,
    pub rack: Option<Name>,
    pub answering: bool,
    /// It is registered, but the controller keeps it out of the cluster.
    pub fenced: bool,
    /// Ordered by path. Empty when they were not read.
    pub directories: Vec<LogDirectory>,
    /// Its default for topics. Negative is no limit.
    pub retention_ms: Option<i64>,
    pub round_trips: Option<RoundTrips>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogDirectory {
    pub path: Name,
    /// Of the partitions in it. `None` when it is offline.
    pub size_bytes: Option<u64>,
    /// Of its volume, which other directories may share.
    pub free_bytes: Option<u64>,
    pub capacity_bytes: Option<u64>,
}

/// The end-to-end probe's messages through one broker, since lagline started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RoundTrips {
    pub failed: u64,
    pub received: u64,
    pub lost: u64,
    /// `None` after a failure or a loss.
    pub last_seconds: Option<f32>,
}

/// What the offsets topic showed. A commit on several partitions counts for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitHistory {
    pub count: NonZeroU64,
    pub last_unix_ms: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub name: Name,
    /// What `name` was before any plugin changed it.
    pub kafka_name: Name,
    pub labels: Labels,
    pub id: TopicId,
    pub internal: bool,
    pub partition_count: u32,
    pub produce_rate: Option<f32>,
    /// Of all its replicas.
    pub size_bytes: Option<u64>,
    pub settings: Option<Arc<TopicSettings>>,
    pub totals: TopicTotals,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub topic: u32,
    pub number: i32,
    pub leader: Option<Leader>,
    pub replicas: u32,
    pub in_sync: u32,
    pub bounds: Bounds,
    /// Some group has a commit on it. Shards cannot tell, so for them it is whether the topic is their own.
    pub consumed: bool,
    pub produce_rate: Option<f32>,
    /// As the last probe found it, which is up to an interval ago.
    pub newest_stamp_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: Name,
    /// What `name` was before any plugin changed it.
    pub kafka_name: Name,
    pub labels: Labels,
    pub kind: GroupKind,
    pub state: Option<Name>,
    pub protocol_type: Option<Name>,
    /// The assignor.
    pub protocol: Option<Name>,
    pub coordinator: Option<BrokerId>,
    /// Those seen since lagline first described it.
    pub rebalances: Option<u32>,
    pub member_count: Option<u32>,
    /// Members that hold a partition. `None` also when an assignment cannot be read.
    pub assigned_member_count: Option<u32>,
    /// False when its commits could not be read. Its positions are then those last seen, all unknown.
    pub commits_read: bool,
    /// False when its broker has no way to tell, as for a share group before Kafka 4.2.
    pub has_lag: bool,
    pub commit_history: Option<CommitHistory>,
    pub totals: Totals,
    pub trend: Trend,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub group: u32,
    pub id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    /// How many it is assigned, on topics that are filtered out too.
    pub partition_count: Option<u32>,
    pub session_timeout_ms: Option<u32>,
    pub totals: Totals,
    pub trend: Trend,
}

/// One group on one topic.
#[derive(Clone, Debug, PartialEq)]
pub struct Subscription {
    pub group: u32,
    pub topic: u32,
    pub labels: Labels,
    /// `None` when the group's assignments are not known.
    pub assigned: Option<Assigned>,
    pub commit_history: Option<CommitHistory>,
    pub totals: Totals,
    pub trend: Trend,
}

/// What a group's members hold of one topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assigned {
    pub members: u32,
    /// In a share group, one counts for each member that holds it.
    pub partitions: u32,
}

/// A family of series that is not in the catalogue. No two points have the same labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Gauge {
    pub name: Name,
    pub help: Name,
    pub points: Vec<(Labels, f64)>,
}

impl Broker {
    pub fn new(BrokerLayout { id, address, rack }: BrokerLayout, answering: bool) -> Self {
        Self {
            id,
            address,
            rack,
            answering,
            fenced: false,
            directories: Vec::new(),
            retention_ms: None,
            round_trips: None,
        }
    }

    /// Of all its partitions, on topics that are filtered out too.
    pub fn size_bytes(&self) -> Option<u64> {
        let sum = self.directories.iter().try_fold(0u64, |sum, it| Some(sum.saturating_add(it.size_bytes?)));
        sum.filter(|_| !self.directories.is_empty())
    }
}

impl CommitHistory {
    pub fn add_to(self, sum: &mut Option<Self>) {
        *sum = Some(sum.map_or(self, |sum| Self {
            count: sum.count.saturating_add(self.count.get()),
            last_unix_ms: sum.last_unix_ms.max(self.last_unix_ms),
        }));
    }
}

impl Group {
    /// All its commits and their partitions were read.
    pub fn complete(&self) -> bool {
        self.commits_read && self.totals.complete()
    }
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
        rows_of(&self.members, |it| it.group, group)
    }

    pub fn subscriptions_of(&self, group: u32) -> Range<usize> {
        rows_of(&self.subscriptions, |it| it.group, group)
    }

    pub fn partitions_of(&self, topic: u32) -> &[Partition] {
        &self.partitions[rows_of(&self.partitions, |it| it.topic, topic)]
    }

    /// Its series and its place in lists are this shard's. Any other is here for the groups that read it.
    pub fn owns(&self, topic: &Topic) -> bool {
        self.shard.owns(&topic.kafka_name)
    }

    /// The labels on a subscription's series.
    pub fn inherited_labels<'a>(&'a self, subscription: &'a Subscription) -> BTreeMap<&'a str, &'a str> {
        let topic = &self.topics[subscription.topic as usize];
        let group = &self.groups[subscription.group as usize];
        inherit([&topic.labels, &group.labels, &subscription.labels])
    }
}

pub(crate) fn rows_of<Row>(rows: &[Row], owner_of: impl Fn(&Row) -> u32, owner: u32) -> Range<usize> {
    rows.partition_point(|row| owner_of(row) < owner)..rows.partition_point(|row| owner_of(row) <= owner)
}

/// Merges a topic's, a group's and a subscription's labels, in that order: the later wins.
pub(crate) fn inherit(owners: [&Labels; 3]) -> BTreeMap<&str, &str> {
    let mut merged = BTreeMap::new();
    for labels in owners.into_iter().filter(|labels| !labels.is_empty()) {
        merged.extend(labels.iter().map(|(name, value)| (&**name, &**value)));
    }
    merged
}
