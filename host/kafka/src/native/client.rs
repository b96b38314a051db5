//! Sends each of the engine's requests to the right broker.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use kafka_protocol::messages::ApiKey;
use lagline_engine::collect::background::{ClusterDescription, DirectoryUsage, OffsetAndTimestamp, TimestampLookup};
use lagline_engine::collect::{
    Batch, Cluster, GroupCommits, GroupDescription, ListedGroup, ListedGroups, Metadata, OffsetSpec, PartitionRef,
};
use lagline_engine::model::{Broker, ErrorCause, GroupType, KafkaError, KafkaErrorKind, TopicConfigs};
use lagline_engine::{BrokerId, Name};
use lagline_formats::fetch::FetchedPartition;

use super::broker_client::BrokerClient;
use super::broker_pool::BrokerPool;
use super::connection::{Connection, Responded};
use super::requests::fetch::FetchedRange;
use super::requests::metadata::Addresses;
use super::requests::{
    cluster_acl_gate, controller, describe_cluster, describe_configs, describe_groups, describe_log_dirs, fetch,
    find_coordinator, list_groups, list_offsets, metadata, offset_fetch, share_offsets, transactions,
};
use crate::acls::{AuthorizedOperations, Operation, RecentDenials};
use crate::address::Address;
use crate::list_offsets::FIRST_VERSION_WITH_TIERING;
use crate::settings::Settings;

/// A request for share group offsets gets 1/N of the request timeout. The coordinator asks other brokers for those
/// offsets and waits for any that are down, which must not hold up the lag of other groups.
const SHARE_OFFSETS_TIMEOUT_DIVISOR: u32 = 3;
/// After a request for share group offsets times out, that broker gets none for this many times the timeout.
const SHARE_OFFSETS_PAUSE_FACTOR: u32 = 20;

pub struct NativeClient {
    brokers: BrokerPool,
    share_offsets_paused_until: RefCell<BTreeMap<BrokerId, Instant>>,
    cluster_denials: RecentDenials,
}

impl NativeClient {
    pub fn new(settings: Settings) -> Self {
        Self {
            brokers: BrokerPool::new(Arc::new(settings)),
            share_offsets_paused_until: RefCell::default(),
            cluster_denials: RecentDenials::default(),
        }
    }

    /// Takes the brokers from another client's metadata, so that this client needs to request none.
    pub fn set_brokers(&self, brokers: &[Broker]) {
        let addresses = brokers.iter().filter_map(|broker| Some((broker.id, broker.address.parse().ok()?)));
        self.brokers.set_addresses(addresses.collect());
    }

    pub async fn topic_operations(
        &self,
        broker: BrokerId,
        topics: &[Name],
        timeout: Duration,
    ) -> Result<Vec<(Name, AuthorizedOperations)>, KafkaError> {
        self.send(broker, timeout, async |connection| metadata::topic_operations(connection, topics).await).await
    }

    pub async fn supports_tiering(&self, broker: BrokerId, timeout: Duration) -> Result<bool, KafkaError> {
        let list_offsets = ApiKey::ListOffsets as i16;
        self.send(broker, timeout, async |connection| Ok(connection.offers(list_offsets, FIRST_VERSION_WITH_TIERING)))
            .await
    }

    pub async fn topic_configs(
        &self,
        broker: BrokerId,
        topics: &[Name],
        keys: &[Name],
        timeout: Duration,
    ) -> Batch<TopicConfigs> {
        self.send(broker, timeout, async |connection| describe_configs::topic_configs(connection, topics, keys).await)
            .await
    }

    pub async fn retention_ms(&self, broker: BrokerId, timeout: Duration) -> Result<i64, KafkaError> {
        let request = async |connection: &Connection| describe_configs::retention_ms(connection, broker).await;
        self.send_if_allowed(broker, Operation::DescribeConfigs, timeout, request).await
    }

    pub async fn describe_cluster(
        &self,
        broker: BrokerId,
        timeout: Duration,
    ) -> Result<ClusterDescription, KafkaError> {
        self.send(broker, timeout, describe_cluster::describe).await
    }

    pub async fn controller(&self, broker: BrokerId, timeout: Duration) -> Result<Option<BrokerId>, KafkaError> {
        self.send(broker, timeout, async |connection| controller::find(connection, &self.cluster_denials).await).await?
    }

    pub async fn log_dirs(&self, broker: BrokerId, timeout: Duration) -> Result<Vec<DirectoryUsage>, KafkaError> {
        self.send_if_allowed(broker, Operation::Describe, timeout, describe_log_dirs::describe).await
    }

    pub async fn look_up_timestamps(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        lookups: &[TimestampLookup],
        timeout: Duration,
    ) -> Batch<Option<OffsetAndTimestamp>> {
        let request =
            async |connection: &Connection| list_offsets::look_up_timestamps(connection, partitions, lookups).await;
        self.brokers.get(leader)?.send_without_overlap(timeout, request).await
    }

    pub async fn find_producer(
        &self,
        leader: BrokerId,
        partition: PartitionRef<'_>,
        first_offset: u64,
        timeout: Duration,
    ) -> Result<Option<i64>, KafkaError> {
        self.send(leader, timeout, async |connection| {
            transactions::find_producer(connection, partition, first_offset).await
        })
        .await?
    }

    /// Asks all the coordinators at once, since only the transactional id tells which of them has it.
    pub async fn find_transactional_id(
        &self,
        coordinators: &[BrokerId],
        producer_id: i64,
        timeout: Duration,
    ) -> Option<Name> {
        let request =
            async |connection: &Connection| transactions::find_transactional_id(connection, producer_id).await;
        let responses = join_all(coordinators.iter().map(|&broker| self.send(broker, timeout, &request))).await;
        responses.into_iter().find_map(|response| response.ok().flatten())
    }

    pub(super) async fn local_starts(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        self.send(leader, timeout, async |connection| list_offsets::local_starts(connection, partitions).await).await
    }

    pub(super) async fn fetch(
        &self,
        leader: BrokerId,
        ranges: &[FetchedRange<'_>],
        timeout: Duration,
    ) -> Result<Vec<Option<FetchedPartition>>, KafkaError> {
        let request = async |connection: &Connection| fetch::fetch(connection, ranges).await;
        self.brokers.get(leader)?.send_without_overlap(timeout, request).await
    }

    async fn send<T>(
        &self,
        broker: BrokerId,
        timeout: Duration,
        request: impl AsyncFn(&Connection) -> Result<T, KafkaError>,
    ) -> Result<T, KafkaError> {
        self.brokers.get(broker)?.send(timeout, request).await
    }

    /// Sends a request that needs `operation` on the cluster, unless the principal is known to lack that ACL.
    async fn send_if_allowed<T>(
        &self,
        broker: BrokerId,
        operation: Operation,
        timeout: Duration,
        request: impl AsyncFn(&Connection) -> Responded<T>,
    ) -> Result<T, KafkaError> {
        let guarded = async |connection: &Connection| {
            cluster_acl_gate::send_if_allowed(connection, &self.cluster_denials, operation, &request).await
        };
        self.send(broker, timeout, guarded).await?
    }
}

impl Cluster for NativeClient {
    fn pipelines_requests(&self) -> bool {
        true
    }

    async fn metadata(&self, timeout: Duration, total_timeout: Duration) -> Result<Metadata, KafkaError> {
        self.brokers.fetch_metadata(timeout, total_timeout).await
    }

    async fn list_offsets(
        &self,
        leader: BrokerId,
        specs: &[OffsetSpec],
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        self.send(leader, timeout, async |connection| list_offsets::list(connection, specs, partitions).await).await
    }

    async fn list_groups(&self, broker: BrokerId, timeout: Duration) -> Result<ListedGroups, KafkaError> {
        self.send(broker, timeout, list_groups::list).await
    }

    async fn fetch_commits(&self, broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupCommits> {
        self.send(broker, timeout, async |connection| offset_fetch::fetch(connection, groups).await).await
    }

    async fn fetch_share_offsets(
        &self,
        broker: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupCommits> {
        let client = self.brokers.get(broker)?;
        let timeout = timeout / SHARE_OFFSETS_TIMEOUT_DIVISOR;
        let started = Instant::now();
        self.share_offsets_paused_until.borrow_mut().retain(|_, until| *until > started);
        if self.share_offsets_paused_until.borrow().contains_key(&broker) {
            return Err(share_offsets_paused());
        }
        let results = client.send(timeout, async |connection| share_offsets::describe(connection, groups).await).await;
        if results.is_err() && started.elapsed() >= timeout {
            let until = Instant::now() + timeout * SHARE_OFFSETS_PAUSE_FACTOR;
            self.share_offsets_paused_until.borrow_mut().insert(broker, until);
            return Err(share_offsets_paused());
        }
        results
    }

    /// Share and streams groups are described last and separately, so that their errors do not affect other groups.
    async fn describe_groups(
        &self,
        broker: BrokerId,
        groups: &[&ListedGroup],
        timeout: Duration,
    ) -> Batch<GroupDescription> {
        let client = self.brokers.get(broker)?;
        let is_newer_type = |group: &ListedGroup| matches!(group.group_type, GroupType::Share | GroupType::Streams);
        let (newer, older): (Vec<_>, Vec<_>) = groups.iter().partition(|group| is_newer_type(group));

        let (older_results, newer_results) =
            join(describe_each(&client, &older, timeout), describe_each(&client, &newer, timeout)).await;
        let (mut older_results, mut newer_results) = (older_results.into_iter(), newer_results.into_iter());

        let mut results = Vec::with_capacity(groups.len());
        for group in groups {
            results.extend(if is_newer_type(group) { newer_results.next() } else { older_results.next() });
        }
        Ok(results)
    }

    async fn find_coordinators(&self, broker: BrokerId, groups: &[Name], timeout: Duration) -> Batch<BrokerId> {
        self.send(broker, timeout, async |connection| find_coordinator::find(connection, groups).await).await
    }
}

/// Connects only to `address`, and returns the brokers that it advertises.
pub async fn list_brokers(settings: &Settings, address: &Address, timeout: Duration) -> Result<Addresses, KafkaError> {
    BrokerClient::new(address.clone(), Arc::new(settings.clone())).send(timeout, metadata::list_brokers).await
}

/// Returns one result for each group. If the whole request fails, each group gets its error.
async fn describe_each(
    client: &BrokerClient,
    groups: &[&ListedGroup],
    timeout: Duration,
) -> Vec<Result<GroupDescription, KafkaError>> {
    if groups.is_empty() {
        return Vec::new();
    }
    let results = client.send(timeout, async |connection| describe_groups::describe(connection, groups).await).await;
    results.unwrap_or_else(|error| vec![Err(error); groups.len()])
}

fn share_offsets_paused() -> KafkaError {
    KafkaErrorKind::Refused.because("the request timed out, so it is sent less often").with_cause(ErrorCause::Timeout)
}
