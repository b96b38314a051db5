//! The responses to the cycle's requests, reduced to what lagline uses.

use crate::model::{Broker, BrokerId, CommitHistory, GroupType, KafkaError, Leader, Name, TopicId};

#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub cluster_id: Option<Name>,
    pub brokers: Vec<BrokerMetadata>,
    pub topics: Vec<TopicMetadata>,
}

#[derive(Clone, Debug)]
pub struct BrokerMetadata {
    pub id: BrokerId,
    /// The advertised `host:port`.
    pub address: Name,
    pub rack: Option<Name>,
}

impl BrokerMetadata {
    /// The broker's row in a snapshot, without the facts that background requests add.
    pub(crate) fn to_row(&self, responding: bool) -> Broker {
        Broker {
            id: self.id,
            address: self.address.clone(),
            rack: self.rack.clone(),
            responding,
            fenced: false,
            directories: Vec::new(),
            retention_ms: None,
            round_trips: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct TopicMetadata {
    pub name: Name,
    pub id: TopicId,
    pub internal: bool,
    /// The list is empty when the topic exists but could not be described.
    pub partitions: Vec<PartitionMetadata>,
}

#[derive(Clone, Copy, Debug)]
pub struct PartitionMetadata {
    pub number: i32,
    pub leader: Option<Leader>,
    pub replicas: u32,
    pub in_sync: u32,
}

/// One broker's response to ListGroups.
#[derive(Clone, Debug, Default)]
pub struct ListedGroups {
    pub groups: Vec<ListedGroup>,
    /// Why some groups may be missing, as they are while the coordinator is loading.
    pub partial_error: Option<KafkaError>,
}

#[derive(Clone, Debug)]
pub struct ListedGroup {
    pub name: Name,
    pub group_type: GroupType,
    /// The state as Kafka spells it, such as `Stable`. Brokers before version 2.6 list no state.
    pub state: Option<Name>,
    /// The protocol type, such as `consumer` or `connect`. A group that nobody has joined has none.
    pub protocol_type: Option<Name>,
}

impl ListedGroup {
    /// A group that is listed as empty has no members to describe.
    pub fn is_empty(&self) -> bool {
        self.state.as_deref() == Some("Empty")
    }
}

#[derive(Clone, Debug, Default)]
pub struct GroupCommits {
    pub topics: Vec<TopicCommits>,
    /// The history of the whole group, which still counts commits that have since been deleted.
    pub history: Option<CommitHistory>,
}

impl FromIterator<TopicCommits> for GroupCommits {
    fn from_iter<Topics: IntoIterator<Item = TopicCommits>>(topics: Topics) -> Self {
        Self { topics: topics.into_iter().collect(), history: None }
    }
}

#[derive(Clone, Debug)]
pub struct TopicCommits {
    pub topic: Name,
    pub partitions: Vec<PartitionCommit>,
    /// This list is either empty, or has an entry for each of `partitions`.
    pub details: Vec<CommitDetails>,
}

impl TopicCommits {
    pub fn new(topic: Name, partitions: Vec<PartitionCommit>) -> Self {
        Self { topic, partitions, details: Vec::new() }
    }

    pub fn with_details(topic: Name, commits: impl IntoIterator<Item = (PartitionCommit, CommitDetails)>) -> Self {
        let (partitions, details) = commits.into_iter().unzip();
        Self { topic, partitions, details }
    }
}

/// A cycle holds every commit of the cluster at once, so this type is packed and has no `Option`.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct PartitionCommit {
    pub number: i32,
    offset: i64,
}

impl PartitionCommit {
    const UNREADABLE: i64 = i64::MIN;

    #[inline]
    pub fn new(number: i32, offset: Option<i64>) -> Self {
        Self { number, offset: offset.unwrap_or(Self::UNREADABLE) }
    }

    /// The offset as Kafka gave it, which may be negative. `None` when the commit could not be read.
    pub fn offset(&self) -> Option<i64> {
        let offset = self.offset;
        (offset != Self::UNREADABLE).then_some(offset)
    }
}

/// What only some sources know about a commit.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommitDetails {
    /// A share group's lag, if the broker reports it.
    pub share_lag: Option<u64>,
    /// Only the offsets topic gives a history.
    pub history: Option<CommitHistory>,
}

#[derive(Clone, Debug, Default)]
pub struct GroupDescription {
    pub state: Name,
    /// The assignor, such as `range`.
    pub protocol: Option<Name>,
    /// The group's epoch, which rises by one with each rebalance. Only the offsets topic gives a classic group's generation.
    pub epoch: Option<i32>,
    /// A hash of what a classic group's members sent to join it, or 0. Newer clients put their generation into that.
    pub join_metadata_hash: u64,
    pub members: Vec<DescribedMember>,
    /// False when a member may own partitions that its `assignment` does not show.
    pub assignments_known: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DescribedMember {
    pub id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    /// Only the offsets topic gives the session timeout.
    pub session_timeout_ms: Option<u32>,
    /// Partition numbers by topic. The list is empty unless the member uses a consumer protocol.
    pub assignment: Vec<(Name, Vec<i32>)>,
}

impl DescribedMember {
    pub fn has_partitions(&self) -> bool {
        self.assignment.iter().any(|(_, numbers)| !numbers.is_empty())
    }
}
