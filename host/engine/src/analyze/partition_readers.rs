//! Gathers all groups' commits on one partition, to decide which history to keep and which timestamps to look up.

use super::topic_history::{LogHistory, TopicHistory};
use crate::collect::background::WantedOffset;
use crate::model::Millis;

/// The groups on one partition in one cycle.
#[derive(Default)]
pub(super) struct PartitionReaders {
    /// The lowest of the groups' oldest unread offsets.
    lowest_unread: Option<u64>,
    /// Each group's oldest unread offset. These are gathered only if the partition's history has to be thinned out.
    all_unread: Option<Vec<u64>>,
    /// The offsets whose brackets a timestamp lookup can narrow, in ascending order once finished.
    pub wanted: Vec<WantedOffset>,
}

impl PartitionReaders {
    /// The result is in the order of the snapshot's partitions.
    pub fn for_each_partition(topics: &[TopicHistory], max_history_points: usize) -> Vec<Self> {
        let logs = topics.iter().flat_map(|topic| &topic.logs);
        logs.map(|log| Self { all_unread: log.exceeds(max_history_points).then(Vec::new), ..Self::default() }).collect()
    }

    #[inline]
    pub fn add(&mut self, oldest_unread: u64, wanted: Option<WantedOffset>) {
        self.lowest_unread = Some(self.lowest_unread.map_or(oldest_unread, |lowest| lowest.min(oldest_unread)));
        if let Some(all_unread) = &mut self.all_unread {
            all_unread.push(oldest_unread);
        }
        self.wanted.extend(wanted);
    }

    /// Call this once all groups on the partition have been added.
    pub fn finish(&mut self) {
        // Where several groups want one offset, the entry of the group that needs it most is kept.
        self.wanted.sort_unstable_by_key(|wanted| (wanted.offset, wanted.will_soon_be_seen, !wanted.is_active));
        self.wanted.dedup_by_key(|wanted| wanted.offset);
        // Just after a start every position wants a lookup, so spare capacity would cost much memory.
        self.wanted.shrink_to_fit();
    }

    /// Prunes the partition's history to what these groups still need.
    pub fn prune(&mut self, log: &mut LogHistory, start: u64, max_history_points: usize, now: Millis) {
        if let Some(all_unread) = &mut self.all_unread {
            all_unread.sort_unstable();
        }
        let oldest_unread = self.all_unread.as_deref().unwrap_or(self.lowest_unread.as_slice());
        log.prune(start, oldest_unread, max_history_points, now);
    }
}
