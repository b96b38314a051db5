//! The groups whose offsets come from source plugins instead of a coordinator.

use super::settings::CollectorSettings;
use crate::model::{GroupType, Name};

/// What all the sources gave before a cycle began. Any end offset of that cycle is therefore newer than these offsets.
#[derive(Clone, Debug, Default)]
pub struct ExternalGroups {
    pub read: Vec<ExternalGroup>,
    /// The last known groups of the sources that have failed or are stale.
    pub unreadable: Vec<Name>,
    /// Some source has yet to give fresh offsets, so a group from before a restart may still be one of its groups.
    pub is_provisional: bool,
    /// Some source may have groups that lagline has never seen.
    pub may_lack_groups: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalGroup {
    pub name: Name,
    pub topics: Vec<ExternalTopic>,
    /// A partition without an offset is read from its start.
    pub starts_at_earliest: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalTopic {
    pub name: Name,
    /// Partition numbers, each with the next offset to read.
    pub offsets: Vec<(u32, u64)>,
}

/// Counts the external groups that a cycle has left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOutGroups {
    /// Kafka or an earlier source has a group of that name.
    pub with_taken_names: usize,
    /// None of the group's topics is among those that lagline reads.
    pub without_topics: usize,
}

impl ExternalGroups {
    /// The groups that were read, and that the filters and the shard keep.
    pub(super) fn watched(&self, settings: &CollectorSettings) -> impl Iterator<Item = &ExternalGroup> {
        let is_excluded = settings.excluded_types.contains(&GroupType::External);
        self.read.iter().filter(move |group| !is_excluded && settings.watches_group(&group.name))
    }
}
