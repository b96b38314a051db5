//! The cycle's requests, sent through librdkafka. Each group takes a request of its own.

use std::time::{Duration, Instant};

use lagline_engine::collect::{
    Batch, BrokerMetadata, Cluster, GroupCommits, GroupDescription, ListedGroup, ListedGroups, Metadata, OffsetSpec,
    PartitionRef,
};
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use lagline_engine::{BrokerId, Name};

use super::client::LibrdkafkaClient;
use super::coordinator_search;
use super::ffi::{self, ClusterMetadata};
use crate::errors;
use crate::list_offsets::timestamp_for;

impl Cluster for LibrdkafkaClient {
    async fn metadata(&self, timeout: Duration, _total_timeout: Duration) -> Result<Metadata, KafkaError> {
        let ClusterMetadata { cluster_id, brokers, topics } =
            self.request_metadata(true, timeout).await.map_err(|error| errors::no_usable_broker(&[error]))?;
        self.unresponsive_brokers.borrow_mut().clear();
        let brokers = brokers.into_iter().map(|(id, address)| BrokerMetadata {
            id,
            address: address.to_string().into(),
            rack: None,
        });
        Ok(Metadata { cluster_id, brokers: brokers.collect(), topics })
    }

    async fn list_offsets(
        &self,
        _leader: BrokerId,
        specs: &[OffsetSpec],
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        let started_at = Instant::now();
        let mut offsets = Vec::new();
        for &spec in specs {
            let read_committed = spec == OffsetSpec::LastStable;
            let time_left = timeout.saturating_sub(started_at.elapsed());
            let results = self.request_offsets(partitions, |_| Some(timestamp_for(spec)), read_committed, time_left);
            offsets.extend(results.await?.into_iter().map(|result| errors::offset(result?.offset)));
        }
        Ok(offsets)
    }

    async fn list_groups(&self, broker: BrokerId, timeout: Duration) -> Result<ListedGroups, KafkaError> {
        // The broker counts as unresponsive until it responds, which covers every early return.
        self.unresponsive_brokers.borrow_mut().insert(broker);
        let listed = self.call(timeout, move |handle, deadline| ffi::list_groups(handle, broker, deadline)).await?;
        // librdkafka reports a failed request as an empty list with an error.
        if let Some(error) = &listed.partial_error
            && error.kind == KafkaErrorKind::Unreachable
        {
            return Err(error.clone());
        }
        self.unresponsive_brokers.borrow_mut().remove(&broker);
        Ok(listed)
    }

    async fn fetch_commits(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupCommits> {
        self.call_coordinator(coordinator, names(groups), timeout, ffi::fetch_commits).await
    }

    async fn fetch_share_offsets(&self, _: BrokerId, _: &[&ListedGroup], _: Duration) -> Batch<GroupCommits> {
        let error = KafkaErrorKind::Unsupported.because("librdkafka cannot read a share group's offsets");
        Err(error.with_cause(ErrorCause::NeedsNativeClient))
    }

    async fn describe_groups(
        &self,
        coordinator: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupDescription> {
        let mut results = self.call_coordinator(coordinator, names(groups), timeout, ffi::describe_groups).await?;
        for result in &mut results {
            if result.as_ref().is_ok_and(|description| &*description.state == "Dead") {
                *result = Err(errors::group_not_found());
            }
        }
        Ok(results)
    }

    async fn find_coordinators(&self, broker: BrokerId, groups: &[Name], timeout: Duration) -> Batch<BrokerId> {
        coordinator_search::find_coordinators(self, broker, groups, timeout).await
    }
}

fn names(groups: &[&ListedGroup]) -> Vec<Name> {
    groups.iter().map(|group| group.name.clone()).collect()
}
