//! Sends the background requests, on connections of their own, so that they never delay a cycle.

use std::collections::BTreeSet;
use std::time::Duration;

use lagline_engine::collect::background::{
    BackgroundClient, ClusterDescription, DirectoryUsage, FirstRecord, OffsetAndTimestamp, RecordRead, TimestampLookup,
};
use lagline_engine::collect::{Batch, PartitionRef};
use lagline_engine::model::{Broker, Cause, KafkaError, KafkaErrorKind, Resource, TopicConfigs};
use lagline_engine::{BrokerId, Name};

use crate::acls::{Operation, RecentDenials};
use crate::librdkafka::{LibrdkafkaClient, RecordReader};
use crate::native::NativeClient;
use crate::result_order::BatchResults;
use crate::settings::{ClientKind, Settings};

/// Reading records blocks, so this client needs a thread of its own. Each of its parts connects on first use.
pub struct KafkaBackgroundClient {
    kind: ClientKind,
    topic_config_keys: Vec<Name>,
    native: NativeClient,
    librdkafka: LibrdkafkaClient,
    /// Records are read through librdkafka, whichever client sends the other requests.
    record_reader: RecordReader,
    topic_denials: RecentDenials,
}

impl KafkaBackgroundClient {
    /// `topic_config_keys` are read besides the keys that lagline needs itself.
    pub fn new(settings: &Settings, read_committed: bool, topic_config_keys: &[Name]) -> Self {
        let settings = settings.with_client_id_suffix("extras");
        let mut keys = BTreeSet::from(TopicConfigs::KEYS.map(Name::from));
        keys.extend(topic_config_keys.iter().cloned());
        Self {
            kind: settings.kind,
            topic_config_keys: keys.into_iter().collect(),
            native: NativeClient::new(settings.clone()),
            librdkafka: LibrdkafkaClient::for_timestamp_lookups(settings.clone()),
            record_reader: RecordReader::new(settings, read_committed),
            topic_denials: RecentDenials::default(),
        }
    }

    /// Leaves out the topics on which the principal is known to lack `operation`, so that they cause no denials.
    async fn allowed_topics<'a>(
        &self,
        broker: BrokerId,
        topics: impl Iterator<Item = &'a Name>,
        operation: Operation,
        timeout: Duration,
    ) -> Result<BTreeSet<Name>, KafkaError> {
        let mut allowed =
            BTreeSet::from_iter(topics.filter(|topic| !self.topic_denials.contains(topic, operation)).cloned());
        if allowed.is_empty() {
            return Ok(allowed);
        }
        let topics = Vec::from_iter(allowed.iter().cloned());
        let reported = match self.kind {
            ClientKind::Native => self.native.topic_operations(broker, &topics, timeout).await?,
            ClientKind::Librdkafka => self.librdkafka.topic_operations(broker, topics, timeout).await?,
        };
        for (topic, operations) in reported {
            if operations.rule_out(operation) {
                allowed.remove(&topic);
            }
        }
        Ok(allowed)
    }
}

impl BackgroundClient for KafkaBackgroundClient {
    fn use_brokers(&self, brokers: &[Broker]) {
        self.native.set_brokers(brokers);
    }

    async fn topic_configs(&self, broker: BrokerId, topics: &[Name], timeout: Duration) -> Batch<TopicConfigs> {
        let operation = Operation::DescribeConfigs;
        let allowed = Vec::from_iter(self.allowed_topics(broker, topics.iter(), operation, timeout).await?);
        let keys = &self.topic_config_keys;
        let responses = match self.kind {
            _ if allowed.is_empty() => Vec::new(),
            ClientKind::Native => self.native.topic_configs(broker, &allowed, keys, timeout).await?,
            ClientKind::Librdkafka => self.librdkafka.topic_configs(broker, &allowed, keys, timeout).await?,
        };
        let mut results = BatchResults::with_default_error(topics.iter(), operation.denied_on(Resource::Topic));
        let mut denied = Vec::new();
        for (topic, response) in allowed.iter().zip(responses) {
            match response {
                Err(error) if error.kind == KafkaErrorKind::Denied(Resource::Topic) => denied.push(topic),
                response => results.set(topic, response),
            }
        }
        self.topic_denials.record(denied, operation);
        results.finish()
    }

    async fn supports_tiering(&self, broker: BrokerId, timeout: Duration) -> Result<bool, KafkaError> {
        match self.kind {
            ClientKind::Native => self.native.supports_tiering(broker, timeout).await,
            ClientKind::Librdkafka => self.librdkafka.supports_tiering(broker, timeout).await,
        }
    }

    async fn look_up_timestamps(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        lookups: &[TimestampLookup],
        timeout: Duration,
    ) -> Batch<Option<OffsetAndTimestamp>> {
        match self.kind {
            ClientKind::Native => self.native.look_up_timestamps(leader, partitions, lookups, timeout).await,
            ClientKind::Librdkafka => self.librdkafka.look_up_timestamps(partitions, lookups, timeout).await,
        }
    }

    async fn read_records(
        &self,
        reads: &[RecordRead],
        timeout: Duration,
    ) -> (Vec<Option<FirstRecord>>, Option<KafkaError>) {
        let Some(first) = reads.first() else { return (Vec::new(), None) };
        let topics = reads.iter().map(|read| &read.log.topic);
        let allowed = match self.allowed_topics(first.log.leader.broker, topics, Operation::Read, timeout).await {
            Ok(allowed) => allowed,
            Err(error) => return (vec![None; reads.len()], Some(error)),
        };
        let is_allowed = |read: &RecordRead| allowed.contains(&read.log.topic);
        let mut results = Vec::from_iter(reads.iter().map(|read| (!is_allowed(read)).then_some(FirstRecord::Denied)));
        let mut error = self.record_reader.read(reads, timeout, &mut results).await.err();

        let mut newly_denied = Vec::new();
        for (read, result) in reads.iter().zip(&results) {
            if *result == Some(FirstRecord::Denied) {
                error.get_or_insert_with(|| Operation::Read.denied_on(Resource::Topic));
                if is_allowed(read) {
                    newly_denied.push(&read.log.topic);
                }
            }
        }
        self.topic_denials.record(newly_denied, Operation::Read);
        (results, error)
    }

    async fn describe_cluster(&self, broker: BrokerId, timeout: Duration) -> Result<ClusterDescription, KafkaError> {
        match self.kind {
            ClientKind::Native => self.native.describe_cluster(broker, timeout).await,
            // This request is on by default, so a client that cannot send it is no reason for a warning.
            ClientKind::Librdkafka => Ok(ClusterDescription::default()),
        }
    }

    async fn controller(&self, broker: BrokerId, timeout: Duration) -> Result<Option<BrokerId>, KafkaError> {
        match self.kind {
            ClientKind::Native => self.native.controller(broker, timeout).await,
            // This request is on by default, so a client that cannot send it is no reason for a warning.
            ClientKind::Librdkafka => Ok(None),
        }
    }

    async fn directories(&self, broker: BrokerId, timeout: Duration) -> Result<Vec<DirectoryUsage>, KafkaError> {
        match self.kind {
            ClientKind::Native => self.native.log_dirs(broker, timeout).await,
            ClientKind::Librdkafka => Err(needs_native_client("the librdkafka client cannot describe log directories")),
        }
    }

    async fn retention_ms(&self, broker: BrokerId, timeout: Duration) -> Result<i64, KafkaError> {
        match self.kind {
            ClientKind::Native => self.native.retention_ms(broker, timeout).await,
            ClientKind::Librdkafka => Err(needs_native_client("the librdkafka client cannot read broker configs")),
        }
    }
}

fn needs_native_client(message: &str) -> KafkaError {
    KafkaErrorKind::Unsupported.because(message).with_cause(Cause::NeedsNativeClient)
}
