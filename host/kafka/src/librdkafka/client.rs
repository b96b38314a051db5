//! The librdkafka client: runs librdkafka's blocking admin calls as async requests.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lagline_engine::collect::background::{OffsetAndTimestamp, TimestampLookup};
use lagline_engine::collect::{Batch, PartitionRef};
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind, TopicConfigs};
use lagline_engine::{BrokerId, Name};
use rdkafka::consumer::Consumer;

use super::context::ConsumerHandle;
use super::ffi::{self, ClusterMetadata, Creation, DescribedTopic, ListedOffset, OffsetQuery};
use super::handle::{ManagedHandle, run_blocking};
use super::properties::Role;
use crate::acls::AuthorizedOperations;
use crate::address::Address;
use crate::errors::{self, timed_out};
use crate::list_offsets::{FIRST_VERSION_WITH_TIERING, FIRST_VERSION_WITH_TIMEOUT};
use crate::result_order::BatchResults;
use crate::settings::Settings;

/// How often to check whether librdkafka has logged a broker's API versions.
const VERSION_POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct LibrdkafkaClient {
    handle: ManagedHandle,
    /// The brokers that did not list their groups in this cycle.
    pub(super) unresponsive_brokers: RefCell<BTreeSet<BrokerId>>,
}

/// A blocking call that sends one request for each group to a coordinator.
type GroupCall<T> = fn(&ConsumerHandle, BrokerId, &[Name], Instant) -> Vec<Result<T, KafkaError>>;

/// Bootstraps from `address` alone, and returns the brokers that it advertises.
pub async fn list_brokers(
    settings: &Settings,
    address: &Address,
    timeout: Duration,
) -> Result<BTreeMap<BrokerId, Address>, KafkaError> {
    let client = LibrdkafkaClient::new(Settings { bootstrap: vec![address.clone()], ..settings.clone() });
    let metadata = client.request_metadata(false, timeout).await.map_err(|error| error.context(address))?;
    Ok(metadata.brokers.into_iter().collect())
}

impl LibrdkafkaClient {
    pub fn new(settings: Settings) -> Self {
        Self::with_overrides(settings, &[])
    }

    pub fn with_overrides(settings: Settings, overrides: &[(&str, &str)]) -> Self {
        Self { handle: ManagedHandle::new(settings, Role::Admin, overrides), unresponsive_brokers: RefCell::default() }
    }

    /// A client that learns the brokers' API versions, which [`Self::supports_tiering`] needs.
    pub fn for_timestamp_lookups(settings: Settings) -> Self {
        Self::with_overrides(settings, &[("debug", "feature")])
    }

    /// Closes the connections, so that librdkafka stops refreshing the metadata of the topics that it knows.
    pub async fn disconnect(&self) {
        self.handle.discard().await;
    }

    pub async fn live_brokers(&self, timeout: Duration) -> Result<Vec<BrokerId>, KafkaError> {
        let metadata = self.request_metadata(false, timeout).await?;
        Ok(metadata.brokers.into_iter().map(|(id, _)| id).collect())
    }

    pub async fn describe_topic(&self, topic: Name, timeout: Duration) -> Result<DescribedTopic, KafkaError> {
        self.call(timeout, move |handle, deadline| {
            let mut results = handle.context().explain(ffi::describe_topics(handle, None, &[topic], deadline))?;
            let (_, described) = results.pop().ok_or_else(timed_out)?;
            described
        })
        .await
    }

    /// Leaves out the topics that could not be described.
    pub async fn topic_operations(
        &self,
        broker: BrokerId,
        topics: Vec<Name>,
        timeout: Duration,
    ) -> Result<Vec<(Name, AuthorizedOperations)>, KafkaError> {
        let results =
            self.call(timeout, move |handle, deadline| ffi::describe_topics(handle, Some(broker), &topics, deadline));
        let mut operations_by_topic = Vec::new();
        for (topic, result) in results.await? {
            if let Ok(DescribedTopic::Found { operations, .. }) = result {
                operations_by_topic.push((topic, operations));
            }
        }
        Ok(operations_by_topic)
    }

    pub async fn topic_configs(
        &self,
        broker: BrokerId,
        topics: &[Name],
        keys: &[Name],
        timeout: Duration,
    ) -> Batch<TopicConfigs> {
        let requested = topics.to_vec();
        let keys = keys.to_vec();
        let described = self.call(timeout, move |handle, deadline| {
            ffi::describe_topic_configs(handle, broker, &requested, &keys, deadline)
        });
        let mut results = BatchResults::new(topics.iter());
        for (topic, configs) in described.await? {
            results.set(&topic, configs);
        }
        results.finish()
    }

    /// `assignments` holds the replicas of each partition.
    pub async fn create_topic(
        &self,
        topic: Name,
        assignments: Vec<Vec<BrokerId>>,
        configs: &'static [(&str, &str)],
        timeout: Duration,
    ) -> Result<Creation, KafkaError> {
        self.call(timeout, move |handle, deadline| ffi::create_topic(handle, &topic, assignments, configs, deadline))
            .await
    }

    /// `assignments` holds the replicas of each new partition.
    pub async fn create_partitions(
        &self,
        topic: Name,
        existing_count: usize,
        assignments: Vec<Vec<BrokerId>>,
        timeout: Duration,
    ) -> Result<Creation, KafkaError> {
        self.call(timeout, move |handle, deadline| {
            ffi::create_partitions(handle, &topic, existing_count, assignments, deadline)
        })
        .await
    }

    /// Fails on Kafka 4, where a lookup in a tiered topic needs a timeout that librdkafka cannot set.
    pub async fn supports_tiering(&self, broker: BrokerId, timeout: Duration) -> Result<bool, KafkaError> {
        let version =
            self.call(timeout, move |handle, deadline| list_offsets_version(handle, broker, deadline)).await?;
        if version >= FIRST_VERSION_WITH_TIMEOUT {
            let message = "librdkafka cannot safely look up timestamps in a tiered topic on Kafka 4, so older records \
                           there have no lag in seconds. A topic counts as tiered unless its configs show otherwise, \
                           so allow DescribeConfigs on the topics that are not tiered";
            return Err(KafkaErrorKind::Unsupported.because(message).with_cause(ErrorCause::NeedsNativeClient));
        }
        Ok(version >= FIRST_VERSION_WITH_TIERING)
    }

    pub async fn look_up_timestamps(
        &self,
        partitions: &[PartitionRef<'_>],
        lookups: &[TimestampLookup],
        timeout: Duration,
    ) -> Batch<Option<OffsetAndTimestamp>> {
        let timestamp_of = |index: usize| match lookups[index] {
            // Kafka gives negative timestamps special meanings.
            TimestampLookup::From(timestamp) => Some(timestamp.max(0)),
            TimestampLookup::Newest => None,
        };
        let results = self.request_offsets(partitions, timestamp_of, false, timeout).await?;
        let found = results.into_iter().zip(lookups).map(|(result, &lookup)| {
            if lookup == TimestampLookup::Newest {
                let message = "librdkafka cannot look up a partition's newest timestamp";
                return Err(KafkaErrorKind::Unsupported.because(message).with_cause(ErrorCause::NeedsNativeClient));
            }
            let ListedOffset { offset, timestamp } = result?;
            Ok(u64::try_from(offset).ok().map(|offset| OffsetAndTimestamp { offset, timestamp }))
        });
        Ok(found.collect())
    }

    /// Runs a blocking call with the current handle and a deadline.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        timeout: Duration,
        call: impl FnOnce(&ConsumerHandle, Instant) -> Result<T, KafkaError> + Send + 'static,
    ) -> Result<T, KafkaError> {
        let deadline = Instant::now() + timeout;
        let handle = self.handle.current().await?;
        run_blocking(move || call(&handle, deadline)).await?
    }

    pub(super) async fn call_coordinator<T: Send + 'static>(
        &self,
        coordinator: BrokerId,
        groups: Vec<Name>,
        timeout: Duration,
        call: GroupCall<T>,
    ) -> Batch<T> {
        self.call(timeout, move |handle, deadline| into_batch(call(handle, coordinator, &groups, deadline))).await
    }

    pub(super) async fn request_metadata(
        &self,
        all_topics: bool,
        timeout: Duration,
    ) -> Result<ClusterMetadata, KafkaError> {
        self.call(timeout, move |handle, deadline| {
            handle.context().explain(ffi::metadata(handle, all_topics, deadline))
        })
        .await
    }

    /// Sends ListOffsets for each partition for whose index `timestamp_of` gives a timestamp. The others get an error.
    /// `partitions` is ordered by topic, then by number.
    pub(super) async fn request_offsets(
        &self,
        partitions: &[PartitionRef<'_>],
        timestamp_of: impl Fn(usize) -> Option<i64>,
        read_committed: bool,
        timeout: Duration,
    ) -> Batch<ListedOffset> {
        let mut queries = Vec::with_capacity(partitions.len());
        for (index, partition) in partitions.iter().enumerate() {
            if let Some(timestamp) = timestamp_of(index) {
                queries.push(OffsetQuery { topic: partition.topic.into(), partition: partition.number, timestamp });
            }
        }
        let responses =
            self.call(timeout, move |handle, deadline| ffi::list_offsets(handle, &queries, read_committed, deadline));
        let mut results = errors::all_missing(partitions.len());
        for response in responses.await? {
            let key = (&*response.topic, response.partition);
            if let Ok(index) = partitions.binary_search_by_key(&key, |partition| (partition.topic, partition.number)) {
                results[index] = response.result;
            }
        }
        into_batch(results)
    }
}

/// Connects to the broker, and waits until librdkafka has logged its API versions.
fn list_offsets_version(handle: &ConsumerHandle, broker: BrokerId, deadline: Instant) -> Result<i16, KafkaError> {
    ffi::connect(handle, broker, deadline)?;
    while Instant::now() < deadline {
        if let Some(version) = handle.context().list_offsets_version(broker) {
            return Ok(version);
        }
        std::thread::sleep(VERSION_POLL_INTERVAL);
    }
    Err(timed_out())
}

/// librdkafka reports an unreachable broker in each result, but the engine expects the whole batch to fail.
fn into_batch<T>(results: Vec<Result<T, KafkaError>>) -> Batch<T> {
    if results.iter().all(Result::is_err) {
        let mut errors = results.iter().filter_map(|result| result.as_ref().err());
        if let Some(error) = errors.find(|error| error.kind == KafkaErrorKind::Unreachable) {
            return Err(error.clone());
        }
    }
    Ok(results)
}
