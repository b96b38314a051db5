//! Adds up each topic's partitions and groups.

use super::rows::{Partition, Topic, TopicTotals};
use super::snapshot::{ClusterFacts, Snapshot};

impl Snapshot {
    /// Fills in each topic's totals. Call this after the cluster's facts are filled in, and before any row is dropped.
    pub fn add_up_topics(&mut self) {
        let group_counts = self.count_groups_by_topic();
        let caps_min_in_sync = self.cluster.as_ref().and_then(caps_min_in_sync);
        for partitions in self.partitions.chunk_by(|left, right| left.topic == right.topic) {
            let index = partitions[0].topic as usize;
            let topic = &mut self.topics[index];
            topic.totals = TopicTotals {
                starts: sum_offsets(partitions, |partition| partition.bounds.start),
                ends: sum_offsets(partitions, |partition| partition.bounds.end),
                offline: partitions.iter().filter(|partition| partition.leader.is_none()).count() as u32,
                under_min_in_sync: count_under_min_in_sync(topic, partitions, caps_min_in_sync),
                replicas: partitions[0].replicas,
                groups: group_counts.as_ref().map(|counts| counts[index]),
            };
        }
    }

    /// Returns `None` if some group may be on a topic without this snapshot showing it.
    fn count_groups_by_topic(&self) -> Option<Vec<u32>> {
        if !self.shard.is_whole() || !self.summary.listing_complete {
            return None;
        }
        let mut group_counts = vec![0; self.topics.len()];
        let mut has_subscription = vec![false; self.groups.len()];
        for subscription in &self.subscriptions {
            group_counts[subscription.topic as usize] += 1;
            has_subscription[subscription.group as usize] = true;
        }
        for (group, has_subscription) in self.groups.iter().zip(has_subscription) {
            if !group.commits_read && group.has_lag && !has_subscription {
                return None;
            }
        }
        Some(group_counts)
    }
}

fn sum_offsets(partitions: &[Partition], offset_of: impl Fn(&Partition) -> Option<u64>) -> Option<u64> {
    partitions.iter().try_fold(0u64, |sum, partition| Some(sum.saturating_add(offset_of(partition)?)))
}

/// Returns `None` if the topic's minimum is unknown, or if the count depends on a Kafka version that is unknown.
fn count_under_min_in_sync(topic: &Topic, partitions: &[Partition], caps_min_in_sync: Option<bool>) -> Option<u32> {
    let minimum = topic.configs.as_ref()?.min_in_sync()?;
    let mut count = 0;
    for partition in partitions {
        let is_under = if partition.leader.is_none() || partition.in_sync < minimum.min(partition.replicas) {
            true
        } else if partition.in_sync >= minimum {
            false
        } else {
            !caps_min_in_sync?
        };
        count += u32::from(is_under);
    }
    Some(count)
}

/// From version 3.7 on, Kafka caps `min.insync.replicas` at a partition's number of replicas.
fn caps_min_in_sync(cluster: &ClusterFacts) -> Option<bool> {
    let (major, minor) = cluster.version.as_ref()?.split_once('.')?;
    let version: (u32, u32) = (major.parse().ok()?, minor.parse().ok()?);
    Some(version >= (3, 7))
}
