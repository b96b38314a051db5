//! The settings that say what a cycle reads.

use std::time::Duration;

use crate::model::{GroupType, Name, NameFilter, Shard};

#[derive(Clone, Debug)]
pub struct CollectorSettings {
    pub topics: NameFilter,
    pub groups: NameFilter,
    /// These groups are read even when no broker lists them, whatever the filter says.
    pub named_groups: Vec<Name>,
    pub excluded_types: Vec<GroupType>,
    /// If a group is assigned any topic, leave out its commits on the other topics.
    pub only_assigned_topics: bool,
    /// Measure lag to the last stable offset.
    pub read_committed: bool,
    /// The timeout of a whole cycle. One request to one broker gets a third of it.
    pub timeout: Duration,
    pub max_positions: u32,
    pub shard: Shard,
}

impl CollectorSettings {
    pub fn watches_group(&self, name: &str) -> bool {
        self.shard.owns(name) && (self.groups.keeps(name) || self.named_groups.iter().any(|named| **named == *name))
    }
}
