//! A client that takes commits from the follower's table, and sends every other request to Kafka.
//!
//! The commits are copied when the cycle requests them, so the end offsets that it reads next are never older.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::collect::{
    Batch, Cluster, GroupCommits, GroupDescription, ListedGroup, ListedGroups, Metadata, OffsetSpec, PartitionRef,
};
use lagline_engine::model::offsets_topic::NAME;
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind, Resource, TopicId};
use lagline_engine::{BrokerId, Name};
use lagline_formats::offsets_topic::{Group, partition_for};

use super::follower::Follower;
use super::group_descriptions::{add_recorded_fields, describe_from_records};
use crate::client::Client;

/// Without a follower, this client sends every request to Kafka.
pub struct FollowingClient {
    client: Client,
    follower: Option<Follower>,
    /// The topics of the last metadata response. The records of KIP-848 groups give only topic ids.
    topic_names: RefCell<HashMap<TopicId, Name>>,
}

impl FollowingClient {
    pub fn new(client: Client, follower: Option<Follower>) -> Self {
        Self { client, follower, topic_names: RefCell::default() }
    }

    /// Calls `read` with the index and the records of each group. A group that the table lacks has no records. A group
    /// on a partition where the follower is behind gets an error instead.
    ///
    /// Returns `None` while the table is not in use.
    fn read_table<T>(
        &self,
        groups: &[&ListedGroup],
        mut read: impl FnMut(usize, &Group) -> T,
    ) -> Option<Vec<Result<T, KafkaError>>> {
        let shared = &self.follower.as_ref()?.state;
        let state = shared.lock();
        if !state.progress.in_use {
            return None;
        }
        let now = Instant::now();
        let no_records = Group::default();
        let too_far_behind = too_far_behind();
        let mut results = Vec::with_capacity(groups.len());
        for (index, group) in groups.iter().enumerate() {
            if let Some(partition) = partition_for(&group.name, state.partitions.len())
                && state.partitions[partition].is_current(now, shared.max_delay)
            {
                results.push(Ok(read(index, state.table.group(partition, &group.name).unwrap_or(&no_records))));
            } else {
                results.push(Err(too_far_behind.clone()));
            }
        }
        Some(results)
    }
}

fn too_far_behind() -> KafkaError {
    let message = format!(
        "lagline is more than the allowed delay behind on {NAME}, as happens when a transaction stays open there"
    );
    KafkaErrorKind::Refused.because(message).with_cause(ErrorCause::OffsetsTopicBehind)
}

impl Cluster for FollowingClient {
    /// With a follower, the responses about groups depend on the same cycle's metadata.
    fn pipelines_requests(&self) -> bool {
        self.follower.is_none() && self.client.pipelines_requests()
    }

    async fn metadata(&self, timeout: Duration, total_timeout: Duration) -> Result<Metadata, KafkaError> {
        let metadata = self.client.metadata(timeout, total_timeout).await?;
        if let Some(follower) = &self.follower {
            if !follower.state.lock().is_ready {
                return Err(KafkaErrorKind::Refused.because(format!("lagline has yet to catch up with {NAME}")));
            }
            self.topic_names.replace(metadata.topics.iter().map(|topic| (topic.id, topic.name.clone())).collect());
        }
        Ok(metadata)
    }

    async fn fetch_commits(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupCommits> {
        match self.read_table(groups, |_, records| records.commits()) {
            Some(results) => Ok(results),
            None => self.client.fetch_commits(coordinator, groups, timeout).await,
        }
    }

    async fn describe_groups(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupDescription> {
        let results = self.client.describe_groups(coordinator, groups, timeout).await;
        let mut results = results.unwrap_or_else(|error| vec![Err(error); groups.len()]);
        let topic_names = self.topic_names.borrow();
        self.read_table(groups, |index, records| {
            let Some(result) = results.get_mut(index) else { return };
            match result {
                Ok(description) => add_recorded_fields(description, records),
                // The cycle must see a denial, or it would repeat the request and cause another in each cycle.
                Err(error) if error.kind == KafkaErrorKind::Denied(Resource::Group) => {}
                Err(_) => {
                    if let Some(description) = describe_from_records(groups[index], records, &topic_names) {
                        *result = Ok(description);
                    }
                }
            }
        });
        Ok(results)
    }

    async fn list_offsets(
        &self,
        leader: BrokerId,
        specs: &[OffsetSpec],
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        self.client.list_offsets(leader, specs, partitions, timeout).await
    }

    async fn list_groups(&self, broker: BrokerId, timeout: Duration) -> Result<ListedGroups, KafkaError> {
        self.client.list_groups(broker, timeout).await
    }

    async fn fetch_share_offsets(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupCommits> {
        self.client.fetch_share_offsets(coordinator, groups, timeout).await
    }

    async fn find_coordinators(&self, broker: BrokerId, groups: &[Name], timeout: Duration) -> Batch<BrokerId> {
        self.client.find_coordinators(broker, groups, timeout).await
    }
}
