//! What a topic's partitions and groups add up to.

use crate::snapshot::{Group, Partition, Snapshot, Topic};

/// Like all totals, they still count rows that a plugin dropped. One that lacks a part is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TopicTotals {
    pub starts: Option<u64>,
    pub ends: Option<u64>,
    /// Partitions without a leader.
    pub offline: u32,
    /// Partitions without a leader, or with fewer replicas in sync than `min.insync.replicas`.
    pub under_min_in_sync: Option<u32>,
    /// Of the first partition.
    pub replicas: u32,
    /// Those with a commit or an assignment on it.
    pub groups: Option<u32>,
}

impl TopicTotals {
    fn of(topic: &Topic, partitions: &[Partition], groups: Option<u32>) -> Self {
        let sum = |mark: fn(&Partition) -> Option<u64>| {
            partitions.iter().try_fold(0u64, |sum, partition| Some(sum.saturating_add(mark(partition)?)))
        };
        let failing = |min: u32| partitions.iter().filter(|it| it.leader.is_none() || it.in_sync < min).count() as u32;
        Self {
            starts: sum(|it| it.bounds.start),
            ends: sum(|it| it.bounds.end),
            offline: failing(0),
            under_min_in_sync: topic.settings.as_ref().and_then(|it| it.min_in_sync()).map(failing),
            replicas: partitions.first().map_or(0, |it| it.replicas),
            groups,
        }
    }

    /// From the starts to the ends. Compaction and transactions leave fewer records than that.
    pub fn retained_offsets(&self) -> Option<u64> {
        self.ends?.checked_sub(self.starts?)
    }
}

impl Snapshot {
    /// Call it before any row is dropped.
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
        for partitions in self.partitions.chunk_by(|a, b| a.topic == b.topic) {
            let at = partitions[0].topic as usize;
            self.topics[at].totals =
                TopicTotals::of(&self.topics[at], partitions, all_are_placed.then(|| groups_on[at]));
        }
    }
}
