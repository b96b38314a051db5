//! The batched questions that the cycle asks of Kafka.

use std::time::Duration;

use crate::snapshot::CommitHistory;
use crate::{BrokerId, Fault, Name};

/// Answers in the order asked, each of which can fail alone, unless the whole question failed.
pub type Batch<T> = Result<Vec<Result<T, Fault>>, Fault>;

/// A Kafka cluster. Every question only reads, and gives up after `within`.
pub trait Cluster {
    /// Brokers, topics and leaders, from any broker. `within` is for each broker tried, `in_all` for the search.
    fn layout(&self, within: Duration, in_all: Duration) -> impl Future<Output = Result<Layout, Fault>>;

    /// For each of `marks` in turn, one answer a partition. `partitions` is ordered by topic, then number.
    fn offsets(
        &self,
        leader: BrokerId,
        marks: &[Mark],
        partitions: &[PartitionRef<'_>],
        within: Duration,
    ) -> impl Future<Output = Batch<u64>>;

    /// The groups that one broker coordinates.
    fn list_groups(&self, broker: BrokerId, within: Duration) -> impl Future<Output = Result<Listing, Fault>>;

    /// Everything that each group has committed.
    fn commits(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        within: Duration,
    ) -> impl Future<Output = Batch<Commits>>;

    /// Each share group's start offsets, in the place of commits, with the broker's own lags.
    fn share_offsets(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        within: Duration,
    ) -> impl Future<Output = Batch<Commits>>;

    fn describe_groups(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        within: Duration,
    ) -> impl Future<Output = Batch<Description>>;

    /// Asks `broker` who coordinates each group now.
    fn coordinators(
        &self,
        broker: BrokerId,
        groups: &[Name],
        within: Duration,
    ) -> impl Future<Output = Batch<BrokerId>>;
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub cluster_id: Option<Name>,
    pub brokers: Vec<BrokerLayout>,
    pub topics: Vec<TopicLayout>,
}

#[derive(Clone, Debug)]
pub struct BrokerLayout {
    pub id: BrokerId,
    /// The advertised `host:port`.
    pub address: Name,
    pub rack: Option<Name>,
}

/// Tells a topic from an earlier one of the same name. Zero where brokers are too old to have ids.
pub type TopicId = u128;

#[derive(Clone, Debug)]
pub struct TopicLayout {
    pub name: Name,
    pub id: TopicId,
    pub internal: bool,
    /// Empty when the topic exists but could not be described.
    pub partitions: Vec<PartitionLayout>,
}

#[derive(Clone, Copy, Debug)]
pub struct PartitionLayout {
    pub number: i32,
    pub leader: Option<Leader>,
    pub replicas: u32,
    pub in_sync: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leader {
    pub broker: BrokerId,
    /// Sent back with each question, so that a deposed leader refuses it. -1 if unknown.
    pub epoch: i32,
    /// It is the first replica.
    pub preferred: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct PartitionRef<'a> {
    pub topic: &'a str,
    pub number: i32,
    pub leader_epoch: i32,
}

/// A point in a partition's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// The log start offset.
    Start,
    /// The last stable offset: where the oldest open transaction begins.
    Stable,
    /// The high watermark.
    End,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub groups: Vec<ListedGroup>,
    /// Why some groups may be missing, as when the coordinator is loading.
    pub partial: Option<Fault>,
}

#[derive(Clone, Debug)]
pub struct ListedGroup {
    pub name: Name,
    pub kind: GroupKind,
    /// Kafka's own word, such as `Stable`. Brokers before 2.6 list none.
    pub state: Option<Name>,
    /// Such as `consumer` or `connect`. `None` for a group that nobody has joined.
    pub protocol_type: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupKind {
    Classic,
    /// KIP-848.
    Consumer,
    Share,
    Streams,
    /// A type newer than lagline.
    Other,
}

impl GroupKind {
    /// In any case of letters. `None` for a type that lagline does not know.
    pub fn named(name: &str) -> Option<Self> {
        let known = [Self::Classic, Self::Consumer, Self::Share, Self::Streams];
        known.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(name))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Commits {
    pub topics: Vec<TopicCommits>,
    /// Of the whole group, with the commits that have since been deleted.
    pub history: Option<CommitHistory>,
}

impl FromIterator<TopicCommits> for Commits {
    fn from_iter<Topics: IntoIterator<Item = TopicCommits>>(topics: Topics) -> Self {
        Self { topics: topics.into_iter().collect(), history: None }
    }
}

#[derive(Clone, Debug)]
pub struct TopicCommits {
    pub topic: Name,
    pub partitions: Vec<PartitionCommit>,
    /// One for each of those, or none at all.
    pub notes: Vec<CommitNote>,
}

impl TopicCommits {
    pub fn new(topic: Name, partitions: Vec<PartitionCommit>) -> Self {
        Self { topic, partitions, notes: Vec::new() }
    }

    pub fn with_notes(topic: Name, commits: impl IntoIterator<Item = (PartitionCommit, CommitNote)>) -> Self {
        let (partitions, notes) = commits.into_iter().unzip();
        Self { topic, partitions, notes }
    }
}

/// A cycle holds all of these at once, so it has no `Option`.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct PartitionCommit {
    pub number: i32,
    offset: i64,
}

impl PartitionCommit {
    const UNREAD: i64 = i64::MIN;

    #[inline]
    pub fn new(number: i32, offset: Option<i64>) -> Self {
        Self { number, offset: offset.unwrap_or(Self::UNREAD) }
    }

    /// As Kafka gives it, negative or not. `None` when it could not be read.
    pub fn offset(&self) -> Option<i64> {
        Some(self.offset).filter(|&it| it != Self::UNREAD)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CommitNote {
    /// Only of a share group, and only where the broker can tell.
    pub share_lag: Option<u64>,
    pub history: Option<CommitHistory>,
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub state: Name,
    /// The assignor, such as `range`.
    pub protocol: Option<Name>,
    /// Of the assignment. A classic group has none.
    pub epoch: Option<i32>,
    pub members: Vec<DescribedMember>,
    /// False when a member may hold partitions that its assignment does not show.
    pub assignments_known: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DescribedMember {
    pub id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    /// Only the offsets topic tells.
    pub session_timeout_ms: Option<u32>,
    /// Partition numbers by topic. Empty unless the member speaks a consumer protocol.
    pub assignment: Vec<(Name, Vec<i32>)>,
}

impl DescribedMember {
    pub fn holds_a_partition(&self) -> bool {
        self.assignment.iter().any(|(_, numbers)| !numbers.is_empty())
    }
}
