//! The accessors for facts other than lag.
//!
//! lagline reads many of these facts on schedules of their own. A fact is `None` while its schedule is turned off.

use std::collections::BTreeMap;

use crate::columns::{Float, Integer, Text};
use crate::rows::{Broker, Group, Member, Position, Subscription, Topic};

impl Broker<'_> {
    /// Whether the broker is registered, but the controller keeps it out of the cluster.
    pub fn fenced(self) -> bool {
        self.0.integer(Integer::Fenced) == 1
    }

    /// The size of all the partitions on the broker.
    pub fn size_bytes(self) -> Option<u64> {
        self.0.count(Integer::SizeBytes)
    }

    /// The free space on the broker's volume that has the least free space.
    pub fn free_bytes(self) -> Option<u64> {
        self.0.count(Integer::FreeBytes)
    }

    /// The capacity of the broker's volume that has the least free space.
    pub fn capacity_bytes(self) -> Option<u64> {
        self.0.count(Integer::CapacityBytes)
    }

    /// The broker's default retention for topics. `i64::MAX` means unlimited.
    pub fn retention_ms(self) -> Option<u64> {
        self.0.count(Integer::RetentionMs)
    }

    /// The end-to-end probe's messages that the broker did not acknowledge, since lagline started.
    pub fn failed_messages(self) -> Option<u64> {
        self.0.count(Integer::Failed)
    }

    /// The end-to-end probe's messages that came back from the broker.
    pub fn received_messages(self) -> Option<u64> {
        self.0.count(Integer::Received)
    }

    /// The end-to-end probe's messages that the broker acknowledged, but that did not come back.
    pub fn lost_messages(self) -> Option<u64> {
        self.0.count(Integer::Lost)
    }

    /// The round-trip time of the end-to-end probe's last message. `None` after a failed or lost message.
    pub fn round_trip_seconds(self) -> Option<f64> {
        self.0.float(Float::RoundTripSeconds)
    }
}

impl Topic<'_> {
    /// The size of all the topic's replicas.
    pub fn size_bytes(self) -> Option<u64> {
        self.0.count(Integer::SizeBytes)
    }

    /// The offsets from the log start to the end offset, summed over the topic's partitions.
    pub fn retained_offsets(self) -> Option<u64> {
        self.0.count(Integer::RetainedOffsets)
    }

    /// The number of replicas of the topic's first partition.
    pub fn replicas(self) -> u32 {
        self.0.integer(Integer::Replicas) as u32
    }

    /// Whether the topic belongs to another shard, and is here only because a group of this shard reads it.
    pub fn foreign(self) -> bool {
        self.0.integer(Integer::Foreign) == 1
    }

    pub fn offline_partitions(self) -> u32 {
        self.0.integer(Integer::OfflinePartitions) as u32
    }

    /// The partitions with fewer in-sync replicas than `min.insync.replicas`, including offline partitions.
    pub fn under_min_isr_partitions(self) -> Option<u32> {
        self.0.count(Integer::UnderMinIsrPartitions)
    }

    /// The groups with a commit or an assignment on the topic, including any that an earlier plugin dropped.
    pub fn group_count(self) -> Option<u32> {
        self.0.count(Integer::Groups)
    }

    /// The topic configs that lagline has read, by Kafka's keys, such as `cleanup.policy`. Each call fetches the
    /// configs from lagline again.
    pub fn settings(self) -> BTreeMap<String, String> {
        let configs = self.0.columns.source.topic_settings(self.0.index);
        configs.into_iter().map(|config| (config.name, config.value)).collect()
    }
}

impl<'a> Group<'a> {
    /// False when the broker cannot report the group's lag, as for a share group before Kafka 4.2.
    pub fn has_lag(self) -> bool {
        self.0.integer(Integer::HasLag) == 1
    }

    /// The group's protocol type, such as `consumer` or `connect`.
    pub fn protocol_type(self) -> Option<&'a str> {
        self.0.text(Text::ProtocolType)
    }

    /// The group's assignor, such as `range`.
    pub fn protocol(self) -> Option<&'a str> {
        self.0.text(Text::Protocol)
    }

    /// The id of the broker that coordinates the group.
    pub fn coordinator(self) -> Option<i32> {
        self.0.count(Integer::Coordinator).filter(|&id| id >= 0)
    }

    /// The group's rebalances that lagline has seen since it started.
    pub fn rebalances(self) -> Option<u32> {
        self.0.count(Integer::Rebalances)
    }

    /// How many of those rebalances were within the last status window.
    pub fn recent_rebalances(self) -> Option<u32> {
        self.0.count(Integer::RecentRebalances)
    }

    /// The kind of cause for which the group is behind, such as `stuck-partition`. `None` for a healthy group.
    pub fn cause(self) -> Option<&'a str> {
        self.0.text(Text::Cause)
    }

    /// Whether the cause's trouble has ended, so that the group only has to catch up.
    pub fn cause_has_ended(self) -> bool {
        self.0.integer(Integer::CauseEnded) == 1
    }

    /// The id of the broker that the cause names.
    pub fn cause_broker(self) -> Option<i32> {
        self.0.count(Integer::CauseBroker).filter(|&id| id >= 0)
    }

    /// The number of members that are assigned a partition.
    pub fn assigned_members(self) -> Option<u32> {
        self.0.count(Integer::AssignedMembers)
    }
}

impl Member<'_> {
    pub fn assigned_partitions(self) -> Option<u32> {
        self.0.count(Integer::AssignedPartitions)
    }

    /// The session timeout is known only with `--offsets.source=topic`, and only for the classic protocol.
    pub fn session_timeout_ms(self) -> Option<u32> {
        self.0.count(Integer::SessionTimeoutMs)
    }
}

impl Subscription<'_> {
    /// The number of members that are assigned a partition of the topic.
    pub fn assigned_members(self) -> Option<u32> {
        self.0.count(Integer::AssignedMembers)
    }

    /// The number of assigned partitions. In a share group, a partition counts once for each member that is assigned
    /// it.
    pub fn assigned_partitions(self) -> Option<u32> {
        self.0.count(Integer::AssignedPartitions)
    }
}

macro_rules! committers {
    ($($row:ident)*) => {$(
        impl $row<'_> {
            /// The number of commits, counting one for each partition. Known only with `--offsets.source=topic`.
            pub fn commit_count(self) -> Option<u64> {
                self.0.count(Integer::CommitCount)
            }

            /// The time of the last commit, even if it moved no offset. Known only with `--offsets.source=topic`.
            pub fn last_commit_unix_ms(self) -> Option<u64> {
                self.0.count(Integer::LastCommitUnixMs)
            }
        }
    )*};
}

committers!(Group Subscription Position);
