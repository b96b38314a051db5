//! The trait through which background requests reach Kafka, with its request and response types.

use std::time::Duration;

use super::batch_header::BatchHeader;
use super::budget::Budget;
use crate::collect::cluster_client::{Batch, PartitionRef};
use crate::collect::responses::BrokerMetadata;
use crate::model::{Broker, BrokerId, KafkaError, Leader, LogDirectory, Millis, Name, TopicConfigs, Transaction};

/// Every request only reads, and fails after its `timeout`.
pub trait BackgroundClient {
    /// Tells the client where the brokers are, as the last cycle found them.
    fn use_brokers(&self, brokers: &[Broker]);

    fn topic_configs(
        &self,
        broker: BrokerId,
        topics: &[Name],
        timeout: Duration,
    ) -> impl Future<Output = Batch<TopicConfigs>>;

    /// Whether the broker's version has tiered storage. Fails if this client cannot safely look up timestamps in that
    /// broker's tiered topics.
    fn supports_tiering(&self, broker: BrokerId, timeout: Duration) -> impl Future<Output = Result<bool, KafkaError>>;

    /// Sends one lookup for each partition. `partitions` is ordered by topic, then by number.
    ///
    /// The native client fails the request while the broker has yet to respond to an earlier one that timed out.
    fn look_up_timestamps(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        lookups: &[TimestampLookup],
        timeout: Duration,
    ) -> impl Future<Output = Batch<Option<OffsetAndTimestamp>>>;

    /// Finds the first record of each read. Returns a result for each, which is `None` if the budget ran out first, and
    /// an error if any read failed. The most urgent read is first.
    fn read_records(
        &self,
        reads: &[RecordRead],
        budget: Budget,
    ) -> impl Future<Output = (Vec<Option<FirstRecord>>, Option<KafkaError>)>;

    /// `partitions` is ordered by topic, then by number.
    fn last_stable_offsets(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> impl Future<Output = Batch<u64>>;

    /// Finds the open transaction that begins at `first_offset`, and asks the `coordinators` for its transactional id.
    /// Returns `None` if the client or the principal's ACLs do not allow that.
    fn open_transaction(
        &self,
        leader: BrokerId,
        partition: PartitionRef<'_>,
        first_offset: u64,
        coordinators: &[BrokerId],
        timeout: Duration,
    ) -> impl Future<Output = Result<Option<Transaction>, KafkaError>>;

    fn describe_cluster(
        &self,
        broker: BrokerId,
        timeout: Duration,
    ) -> impl Future<Output = Result<ClusterDescription, KafkaError>>;

    /// Returns `None` when there is no active controller at the moment, or the cluster does not report it.
    fn controller(
        &self,
        broker: BrokerId,
        timeout: Duration,
    ) -> impl Future<Output = Result<Option<BrokerId>, KafkaError>>;

    fn directories(
        &self,
        broker: BrokerId,
        timeout: Duration,
    ) -> impl Future<Output = Result<Vec<DirectoryUsage>, KafkaError>>;

    /// The broker's default retention for topics. A negative value means no limit.
    fn retention_ms(&self, broker: BrokerId, timeout: Duration) -> impl Future<Output = Result<i64, KafkaError>>;
}

/// A ListOffsets lookup by timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampLookup {
    /// Finds the first record whose timestamp is this Unix millisecond or later.
    From(i64),
    /// Finds the record with the newest timestamp. Brokers before version 3.0 do not support this lookup.
    Newest,
}

/// The record that a timestamp lookup found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetAndTimestamp {
    pub offset: u64,
    pub timestamp: i64,
}

/// The partition that a background request is about.
#[derive(Clone, Debug)]
pub struct LogRef {
    pub topic: Name,
    pub number: i32,
    pub leader: Leader,
    /// The partition's index among its topic's partitions.
    pub(crate) index_in_topic: usize,
    /// When the analyzer's history of the log began. A result is dropped if the log has been replaced since.
    pub(crate) history_since: Millis,
}

/// A fetch that finds the first record that a consumer at `commit` has yet to read.
#[derive(Clone, Debug)]
pub struct RecordRead {
    pub log: LogRef,
    pub commit: u64,
    /// Where the fetch starts. Earlier reads have found no record from the commit up to here.
    pub from: u64,
    /// The partition's high watermark.
    pub end: u64,
    /// The commit stands still, so the read decides its status.
    pub is_at_rest: bool,
    pub may_be_tiered: bool,
}

impl RecordRead {
    /// A read of a log's last offset that is no part of any plan, for checking that reading works.
    pub fn trial(topic: Name, number: i32, leader: Leader, end: u64, may_be_tiered: bool) -> Self {
        let log = LogRef { topic, number, leader, index_in_topic: 0, history_since: 0 };
        let last = end.saturating_sub(1);
        Self { log, commit: last, from: last, end, is_at_rest: true, may_be_tiered }
    }
}

/// What a [`RecordRead`] found. Only transaction markers and aborted records lie before the offset that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstRecord {
    At {
        offset: u64,
        batch: BatchHeader,
    },
    /// The log ended at this offset, or the budget did.
    NoneBefore(u64),
    /// This offset is not yet stable, because a transaction is open.
    InOpenTransaction(u64),
    /// The offset was not read, because it is only in the remote tier.
    Remote {
        local_start: u64,
    },
    /// The principal may not read the topic, or the read failed in a way that a quick retry would not mend.
    Unreadable,
}

#[derive(Clone, Debug, Default)]
pub struct ClusterDescription {
    pub version: Option<Name>,
    pub fenced: Vec<BrokerMetadata>,
}

/// One log directory, and how much of it each topic uses.
#[derive(Clone, Debug)]
pub struct DirectoryUsage {
    pub directory: LogDirectory,
    pub topics: Vec<TopicUsage>,
}

#[derive(Clone, Debug)]
pub struct TopicUsage {
    pub topic: Name,
    pub bytes: u64,
    /// The count leaves out future replicas, which are being copied in a move between directories.
    pub replicas: u64,
}
