//! The rows of a snapshot's tables. A `u32` field that is named after a table is an index into that table.

use std::num::NonZeroU64;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::figures::Trend;
use super::ids::{BrokerId, Name, TopicId};
use super::labels::Labels;
use super::lag::{Bounds, Lag, Totals};
use super::lag_cause::{Instance, LagCause};
use super::topic_configs::TopicConfigs;

#[derive(Clone, Debug, PartialEq)]
pub struct Broker {
    pub id: BrokerId,
    /// The advertised `host:port`.
    pub address: Name,
    pub rack: Option<Name>,
    pub responding: bool,
    /// The broker is registered, but the controller keeps it out of the cluster.
    pub fenced: bool,
    /// The log directories, ordered by path. The list is empty when they were not read.
    pub directories: Vec<LogDirectory>,
    /// The broker's default retention for topics. A negative value means no limit.
    pub retention_ms: Option<i64>,
    pub round_trips: Option<RoundTrips>,
}

impl Broker {
    /// The size of all the broker's partitions, including those of topics that are filtered out.
    pub fn size_bytes(&self) -> Option<u64> {
        if self.directories.is_empty() {
            return None;
        }
        self.directories.iter().try_fold(0u64, |sum, directory| Some(sum.saturating_add(directory.size_bytes?)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogDirectory {
    pub path: Name,
    /// The size of the partitions in the directory. `None` when the directory is offline.
    pub size_bytes: Option<u64>,
    /// The free space of the directory's volume, which other directories may share.
    pub free_bytes: Option<u64>,
    pub capacity_bytes: Option<u64>,
}

/// Counts the end-to-end probe's messages through one broker since lagline started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RoundTrips {
    pub failed: u64,
    pub received: u64,
    pub lost: u64,
    /// The time of the last round trip. `None` after a failure or a loss.
    pub last_seconds: Option<f32>,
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
    /// The size of all the topic's replicas.
    pub size_bytes: Option<u64>,
    pub configs: Option<Arc<TopicConfigs>>,
    pub totals: TopicTotals,
}

/// Sums over a topic's partitions and groups. Like all totals, they still count rows that a plugin dropped. A sum that
/// lacks an unreadable part is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TopicTotals {
    /// The sum of the log start offsets.
    pub starts: Option<u64>,
    /// The sum of the high watermarks.
    pub ends: Option<u64>,
    /// How many partitions have no leader.
    pub offline: u32,
    /// How many partitions reject writes with `acks=all`, because they have no leader or too few replicas in sync.
    pub under_min_in_sync: Option<u32>,
    /// The number of replicas of the first partition.
    pub replicas: u32,
    /// How many groups have a commit or an assignment on the topic.
    pub groups: Option<u32>,
}

impl TopicTotals {
    /// The offsets between the logs' starts and ends. Compaction and transactions leave fewer records than that.
    pub fn retained_offsets(&self) -> Option<u64> {
        self.ends?.checked_sub(self.starts?)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    pub topic: u32,
    pub number: i32,
    pub leader: Option<Leader>,
    pub replicas: u32,
    pub in_sync: u32,
    pub bounds: Bounds,
    /// Some group has a commit on the partition. A shard cannot tell, so it sets this on the topics that it owns.
    pub consumed: bool,
    pub produce_rate: Option<f32>,
    /// The largest record timestamp, as the last timestamp lookup found it up to an interval ago.
    pub newest_timestamp_ms: Option<u64>,
    /// The last stable offset, while an open transaction there blocks a group.
    pub blocked_at: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leader {
    pub broker: BrokerId,
    /// Each request carries the leader epoch, so that a deposed leader rejects it. The epoch is -1 if it is unknown.
    pub epoch: i32,
    /// The leader is the partition's first replica.
    pub preferred: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: Name,
    /// What `name` was before any plugin changed it.
    pub kafka_name: Name,
    pub labels: Labels,
    pub group_type: GroupType,
    pub state: Option<Name>,
    pub protocol_type: Option<Name>,
    /// The assignor, such as `range`.
    pub protocol: Option<Name>,
    pub coordinator: Option<BrokerId>,
    /// How many rebalances there have been since lagline first described the group. Without an epoch to count by, it
    /// is a lower bound.
    pub rebalances: Option<u32>,
    /// How many of those rebalances were within the last status window.
    pub recent_rebalances: Option<u32>,
    /// The total length of the intervals at whose end lagline found the group rebalancing.
    pub rebalancing_seconds: Option<f64>,
    pub member_count: Option<u32>,
    /// How many members are assigned a partition. `None` also when an assignment cannot be decoded.
    pub assigned_member_count: Option<u32>,
    /// False when the group's commits could not be read. Its positions are then the ones last seen, all unknown.
    pub commits_read: bool,
    /// False when the broker cannot report the group's lag, as for a share group before Kafka 4.2.
    pub has_lag: bool,
    pub commit_history: Option<CommitHistory>,
    pub totals: Totals,
    pub trend: Trend,
    /// `None` unless the group is further behind than the rhythm of its commits explains.
    pub cause: Option<Arc<LagCause>>,
}

impl Group {
    pub fn is_rebalancing(&self) -> bool {
        let state = self.state.as_deref();
        matches!(state, Some("PreparingRebalance" | "CompletingRebalance" | "Assigning" | "Reconciling"))
    }

    /// Whether all the group's commits, and the offsets of their partitions, were read.
    pub fn complete(&self) -> bool {
        self.commits_read && self.totals.complete()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GroupType {
    Classic,
    /// A group that uses the consumer protocol of KIP-848.
    Consumer,
    Share,
    Streams,
    /// A type that is newer than lagline.
    Other,
    /// A consumer whose offsets come from a source plugin.
    External,
}

impl GroupType {
    /// Parses a type's name, ignoring case. Returns `None` for a type that lagline does not know.
    pub fn named(name: &str) -> Option<Self> {
        let known = [Self::Classic, Self::Consumer, Self::Share, Self::Streams, Self::External];
        known.into_iter().find(|group_type| group_type.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
            Self::Other => "other",
            Self::External => "external",
        }
    }
}

/// The commits that the offsets topic showed. A commit on several partitions counts once for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommitHistory {
    pub count: NonZeroU64,
    pub last_unix_ms: u64,
}

impl CommitHistory {
    pub fn add_to(self, sum: &mut Option<Self>) {
        *sum = Some(sum.map_or(self, |sum| Self {
            count: sum.count.saturating_add(self.count.get()),
            last_unix_ms: sum.last_unix_ms.max(self.last_unix_ms),
        }));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub group: u32,
    pub id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    /// How many partitions the member is assigned, including those of topics that are filtered out.
    pub partition_count: Option<u32>,
    pub session_timeout_ms: Option<u32>,
    pub totals: Totals,
    pub trend: Trend,
}

impl Member {
    pub fn instance(&self) -> Instance {
        Instance { name: self.instance_id.as_ref().unwrap_or(&self.client_id).clone(), host: self.host.clone() }
    }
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

/// Counts a group's assignments on one topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assigned {
    pub members: u32,
    /// In a share group, a partition counts once for each member that it is assigned to.
    pub partitions: u32,
}

/// One group on one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub subscription: u32,
    pub partition: u32,
    /// The member that owns the partition. In a share group no single member does.
    pub member: Option<u32>,
    /// The partition is assigned to some member.
    pub assigned: bool,
    /// The committed offset. A share group has its start offset here, the first that has yet to be acknowledged.
    pub commit: Option<u64>,
    /// How many offsets from the commit on are known to hold only transaction markers or aborted records.
    pub markers: u64,
    pub commit_history: Option<CommitHistory>,
    pub lag: Lag,
    pub trend: Trend,
    /// The time since the commit last changed. `None` until lagline has seen it change.
    pub seconds_since_move: Option<f32>,
}

impl Position {
    /// The lag without the offsets that retention deleted, and without those known to be transaction markers.
    #[inline]
    pub fn unread(&self, bounds: &Bounds) -> Option<u64> {
        let oldest_unread = self.commit?.saturating_add(self.markers).max(bounds.start.unwrap_or(0));
        let up_to_the_end = bounds.visible_end?.saturating_sub(oldest_unread);
        // A share group acknowledges out of order, so its lag can be less than that.
        Some(up_to_the_end.min(self.lag.offsets()?))
    }
}

/// A metric family that a plugin derived. No two of its points have the same labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Gauge {
    pub name: Name,
    pub help: Name,
    /// The values are totals that only rise.
    pub is_counter: bool,
    pub points: Vec<(Labels, f64)>,
}
