//! The name of the topic in which Kafka keeps commits, and lagline's progress in following that topic.

/// The leader of each of this topic's partitions coordinates the groups that hash to that partition.
pub const NAME: &str = "__consumer_offsets";

/// How a record of the offsets topic was classified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordType {
    Commit,
    /// A group's members, or their assignments.
    Group,
    Tombstone,
    /// A record of a known type that holds nothing that lagline needs.
    Other,
    /// A record whose type or version is newer than lagline.
    Unknown,
    Garbled,
}

impl RecordType {
    pub const ALL: [Self; 6] = [Self::Commit, Self::Group, Self::Tombstone, Self::Other, Self::Unknown, Self::Garbled];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::Group => "group",
            Self::Tombstone => "tombstone",
            Self::Other => "other",
            Self::Unknown => "unknown",
            Self::Garbled => "garbled",
        }
    }
}

/// How far lagline has come in following the offsets topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Commits come from the topic, because lagline may read it and has caught up.
    pub in_use: bool,
    /// How many records were read, indexed by [`RecordType`].
    pub records: [u64; RecordType::ALL.len()],
    pub partitions_behind: u32,
    pub unread_offsets: u64,
    /// How many commits and members are held in memory.
    pub keys: u64,
}
