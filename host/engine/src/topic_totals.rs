//! What a topic's partitions and groups add up to.

use crate::snapshot::{ClusterFacts, Group, Partition, Snapshot, Topic};

/// Like all totals, they still count rows that a plugin dropped. One that lacks a part is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TopicTotals {
    pub starts: Option<u64>,
    pub ends: Option<u64>,
    /// Partitions without a leader.
    pub offline: u32,
    /// Partitions that refuse writes with `acks=all`: they have no leader, or too few replicas in sync.
    pub under_min_in_sync: Option<u32>,
    /// Of the first partition.
    pub replicas: u32,
    /// Those with a commit or an assignment on it.
    pub groups: Option<u32>,
}

impl TopicTotals {
    fn of(topic: &Topic, partitions: &[Partition], groups: Option<u32>, caps_minimum: Option<bool>) -> Self {
        let sum = |mark: fn(&Partition) -> Option<u64>| {
            partitions.iter().try_fold(0u64, |sum, partition| Some(sum.saturating_add(mark(partition)?)))
        };
        let configured = topic.settings.as_ref().and_then(|settings| settings.min_in_sync());
        let count_under = |minimum: u32| {
            partitions.iter().try_fold(0, |count, partition| {
                Some(count + u32::from(is_under_minimum(partition, minimum, caps_minimum)?))
            })
        };
        Self {
            starts: sum(|it| it.bounds.start),
            ends: sum(|it| it.bounds.end),
            offline: partitions.iter().filter(|partition| partition.leader.is_none()).count() as u32,
            under_min_in_sync: configured.and_then(count_under),
            replicas: partitions.first().map_or(0, |it| it.replicas),
            groups,
        }
    }

    /// From the starts to the ends. Compaction and transactions leave fewer records than that.
    pub fn retained_offsets(&self) -> Option<u64> {
        self.ends?.checked_sub(self.starts?)
    }
}

/// `None` when that depends on whether Kafka caps the minimum, which is not known.
fn is_under_minimum(partition: &Partition, minimum: u32, caps_minimum: Option<bool>) -> Option<bool> {
    if partition.leader.is_none() || partition.in_sync < minimum.min(partition.replicas) {
        Some(true)
    } else if partition.in_sync >= minimum {
        Some(false)
    } else {
        caps_minimum.map(|caps| !caps)
    }
}

/// From 3.7 on, Kafka caps `min.insync.replicas` at a partition's number of replicas.
fn caps_minimum(cluster: &ClusterFacts) -> Option<bool> {
    let (major, minor) = cluster.version.as_ref()?.split_once('.')?;
    Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?) >= (3, 7))
}

impl Snapshot {
    /// Call it once the cluster's facts are filled in, and before any row is dropped.
    pub fn add_up_topics(&mut self) {
        let (mut groups_on, mut topics_of) = (vec![0; self.topics.len()], vec![0; self.groups.len()]);
        for subscription in &self.subscriptions {
            groups_on[subscription.topic as usize] += 1;
            topics_of[subscription.group as usize] += 1;
        }
        let may_be_on_any = |(group, topics): (&Group, u32)| !group.commits_read && group.has_lag && topics == 0;
        let all_are_placed = self.shard.is_whole()
            && self.summary.listing_complete
            && !self.groups.iter().zip(topics_of).any(may_be_on_any);
        let caps_minimum = self.cluster.as_ref().and_then(caps_minimum);
        for partitions in self.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let at = partitions[0].topic as usize;
            self.topics[at].totals =
                TopicTotals::of(&self.topics[at], partitions, all_are_placed.then(|| groups_on[at]), caps_minimum);
        }
    }
}
