//! What rows tell beside lag. Much of it is read on a schedule of its own, and is `None` while that is off.

use std::collections::BTreeMap;

use crate::columns::{Float, Integer, Text};
use crate::{Broker, Group, Member, Position, Subscription, Topic};

impl Broker<'_> {
    /// It is registered, but the controller keeps it out of the cluster.
    pub fn fenced(self) -> bool {
        self.0.integer(Integer::Fenced) == 1
    }

    /// Of all its partitions.
    pub fn size_bytes(self) -> Option<u64> {
        self.0.count(Integer::SizeBytes)
    }

    /// On the volume that has the least.
    pub fn free_bytes(self) -> Option<u64> {
        self.0.count(Integer::FreeBytes)
    }

    /// Of that volume.
    pub fn capacity_bytes(self) -> Option<u64> {
        self.0.count(Integer::CapacityBytes)
    }

    /// Its default for topics. `i64::MAX` is no limit.
    pub fn retention_ms(self) -> Option<u64> {
        self.0.count(Integer::RetentionMs)
    }

    /// The end-to-end probe's writes that it did not acknowledge, since lagline started.
    pub fn failed_messages(self) -> Option<u64> {
        self.0.count(Integer::Failed)
    }

    pub fn received_messages(self) -> Option<u64> {
        self.0.count(Integer::Received)
    }

    /// Those that it acknowledged, and that did not come back.
    pub fn lost_messages(self) -> Option<u64> {
        self.0.count(Integer::Lost)
    }

    /// Of the last message. `None` after a failure or a loss.
    pub fn round_trip_seconds(self) -> Option<f64> {
        self.0.float(Float::RoundTripSeconds)
    }
}

impl Topic<'_> {
    /// Of all its replicas.
    pub fn size_bytes(self) -> Option<u64> {
        self.0.count(Integer::SizeBytes)
    }

    /// From the start to the end, over all partitions.
    pub fn retained_offsets(self) -> Option<u64> {
        self.0.count(Integer::RetainedOffsets)
    }

    /// Of its first partition.
    pub fn replicas(self) -> u32 {
        self.0.integer(Integer::Replicas) as u32
    }

    /// It is another shard's, and is here because a group of this one reads it.
    pub fn foreign(self) -> bool {
        self.0.integer(Integer::Foreign) == 1
    }

    pub fn offline_partitions(self) -> u32 {
        self.0.integer(Integer::OfflinePartitions) as u32
    }

    /// With the offline ones.
    pub fn under_min_isr_partitions(self) -> Option<u32> {
        self.0.count(Integer::UnderMinIsrPartitions)
    }

    /// Those with a commit or an assignment on it, whatever an earlier plugin dropped.
    pub fn group_count(self) -> Option<u32> {
        self.0.count(Integer::Groups)
    }

    /// Those that lagline has read, by Kafka's keys, such as `cleanup.policy`. Each call fetches them anew.
    pub fn settings(self) -> BTreeMap<String, String> {
        self.0.columns.source.topic_settings(self.0.index).into_iter().map(|it| (it.name, it.value)).collect()
    }
}

impl<'a> Group<'a> {
    /// False when its broker has no way to tell, as for a share group before Kafka 4.2.
    pub fn has_lag(self) -> bool {
        self.0.integer(Integer::HasLag) == 1
    }

    /// Such as `consumer` or `connect`.
    pub fn protocol_type(self) -> Option<&'a str> {
        self.0.text(Text::ProtocolType)
    }

    /// The assignor, such as `range`.
    pub fn protocol(self) -> Option<&'a str> {
        self.0.text(Text::Protocol)
    }

    /// A broker's id.
    pub fn coordinator(self) -> Option<i32> {
        self.0.count(Integer::Coordinator).filter(|&id| id >= 0)
    }

    /// Those that lagline has seen since it started.
    pub fn rebalances(self) -> Option<u32> {
        self.0.count(Integer::Rebalances)
    }

    /// Those that hold a partition.
    pub fn assigned_members(self) -> Option<u32> {
        self.0.count(Integer::AssignedMembers)
    }
}

impl Member<'_> {
    pub fn assigned_partitions(self) -> Option<u32> {
        self.0.count(Integer::AssignedPartitions)
    }

    /// Only with `--offsets.source=topic`, and for the classic protocol.
    pub fn session_timeout_ms(self) -> Option<u32> {
        self.0.count(Integer::SessionTimeoutMs)
    }
}

impl Subscription<'_> {
    /// Those that hold a partition of the topic.
    pub fn assigned_members(self) -> Option<u32> {
        self.0.count(Integer::AssignedMembers)
    }

    /// In a share group, one counts for each member that holds it.
    pub fn assigned_partitions(self) -> Option<u32> {
        self.0.count(Integer::AssignedPartitions)
    }
}

macro_rules! committers {
    ($($row:ident)*) => {$(
        impl $row<'_> {
            /// One for each partition. Only with `--offsets.source=topic`.
            pub fn commit_count(self) -> Option<u64> {
                self.0.count(Integer::CommitCount)
            }

            /// Whether or not an offset moved. Only with `--offsets.source=topic`.
            pub fn last_commit_unix_ms(self) -> Option<u64> {
                self.0.count(Integer::LastCommitUnixMs)
            }
        }
    )*};
}

committers!(Group Subscription Position);
