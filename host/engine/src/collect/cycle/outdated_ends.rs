//! Withholds end offsets that a former leader may have returned.
//!
//! A broker that wakes from a long pause acts as the leader for a moment, with its old end offsets and its old metadata.
//! The sign of that is a commit which has just moved past such an end. A consumer can also really commit there, so an end
//! is withheld for one cycle only.

use foldhash::HashSet;

use super::topic_tables::TopicTables;
use crate::model::{Bounds, Name};

#[derive(Debug, Default)]
pub(super) struct OutdatedEnds {
    /// The topics and numbers of the partitions on which a commit was past the end in the last cycle.
    overtaken: HashSet<(Name, i32)>,
}

/// A commit that was past the end offset of phase 1.
pub(super) struct CommitPastEnd {
    pub partition: u32,
    pub offset: u64,
    /// Whether the last cycle saw another commit of the same group on this partition.
    pub has_moved: bool,
}

impl OutdatedEnds {
    /// Call this after the refresh, which normally finds an end that is not behind any commit.
    pub fn withhold(&mut self, tables: &mut TopicTables, commits: &[CommitPastEnd]) {
        let overtaken_before = std::mem::take(&mut self.overtaken);
        for commit in commits {
            let partition = &mut tables.partitions[commit.partition as usize];
            if partition.bounds.end.is_some_and(|end| commit.offset > end) {
                let key = (tables.topics[partition.topic as usize].name.clone(), partition.number);
                if commit.has_moved && !overtaken_before.contains(&key) {
                    partition.bounds = Bounds::default();
                }
                self.overtaken.insert(key);
            }
        }
    }
}
