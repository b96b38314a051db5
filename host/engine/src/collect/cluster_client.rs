//! The trait through which the cycle sends its batched requests to Kafka.

use std::time::Duration;

use super::responses::{GroupCommits, GroupDescription, ListedGroup, ListedGroups, Metadata};
use crate::model::{BrokerId, KafkaError, Name};

/// One result for each item of a request, in the request's order. The outer error means that the whole request failed.
pub type Batch<T> = Result<Vec<Result<T, KafkaError>>, KafkaError>;

/// A Kafka cluster. Every request only reads, and fails after its `timeout`.
pub trait Cluster {
    /// Whether requests that are started together take one round trip, and reach each broker in their order. Only then
    /// does a cycle send requests before it has its metadata.
    fn pipelines_requests(&self) -> bool {
        false
    }

    /// Reads the brokers, topics and leaders from any broker. `timeout` applies to each broker that is tried, and
    /// `total_timeout` to all the tries together.
    fn metadata(
        &self,
        timeout: Duration,
        total_timeout: Duration,
    ) -> impl Future<Output = Result<Metadata, KafkaError>>;

    /// Returns each partition's offset for the first of `specs`, then each partition's for the second, and so on.
    /// `partitions` is ordered by topic, then by number.
    fn list_offsets(
        &self,
        leader: BrokerId,
        specs: &[OffsetSpec],
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> impl Future<Output = Batch<u64>>;

    /// Lists the groups that one broker coordinates.
    fn list_groups(
        &self,
        broker: BrokerId,
        timeout: Duration,
    ) -> impl Future<Output = Result<ListedGroups, KafkaError>>;

    /// Reads everything that each group has committed.
    fn fetch_commits(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> impl Future<Output = Batch<GroupCommits>>;

    /// Reads each share group's start offsets, which take the place of commits, and the lags that the broker reports.
    fn fetch_share_offsets(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> impl Future<Output = Batch<GroupCommits>>;

    fn describe_groups(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> impl Future<Output = Batch<GroupDescription>>;

    /// Gets each group's current coordinator from `broker`.
    fn find_coordinators(
        &self,
        broker: BrokerId,
        groups: &[Name],
        timeout: Duration,
    ) -> impl Future<Output = Batch<BrokerId>>;
}

/// A partition in a request.
#[derive(Clone, Copy, Debug)]
pub struct PartitionRef<'a> {
    pub topic: &'a str,
    pub number: i32,
    pub leader_epoch: i32,
}

/// Which offset of a partition a ListOffsets request reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetSpec {
    /// The log start offset.
    Earliest,
    /// The last stable offset, where the oldest open transaction begins.
    LastStable,
    /// The high watermark.
    Latest,
}
