//! The topic in which Kafka keeps commits.

/// Whoever leads one of its partitions coordinates a share of the groups.
pub const NAME: &str = "__consumer_offsets";

/// What came of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordType {
    Commit,
    /// A group's members, or their assignments.
    Group,
    Tombstone,
    /// Of a known type that says nothing lagline needs.
    Other,
    /// Of a type or version newer than lagline.
    Unknown,
    Garbled,
}

impl RecordType {
    pub const ALL: [Self; 6] = [Self::Commit, Self::Group, Self::Tombstone, Self::Other, Self::Unknown, Self::Garbled];

    pub fn as_str(self) -> &'static str {
        ["commit", "group", "tombstone", "other", "unknown", "garbled"][self as usize]
    }
}

/// How following it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Commits come from it: it has caught up, and was not refused.
    pub in_use: bool,
    /// By [`RecordType`].
    pub records: [u64; RecordType::ALL.len()],
    pub partitions_behind: u32,
    pub unread_offsets: u64,
    /// Commits and members held.
    pub keys: u64,
}
