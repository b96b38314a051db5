//! Sends the background requests, on connections of their own, so that they never delay a cycle.

use std::collections::BTreeSet;
use std::time::Duration;

use lagline_engine::collect::background::{
    BackgroundClient, Budget, ClusterDescription, DirectoryUsage, FirstRecord, OffsetAndTimestamp, RecordRead,
    TimestampLookup,
};
use lagline_engine::collect::{Batch, Cluster, OffsetSpec, PartitionRef};
use lagline_engine::model::{Broker, ErrorCause, KafkaError, KafkaErrorKind, Resource, TopicConfigs, Transaction};
use lagline_engine::{BrokerId, Name};

use crate::acls::{Operation, RecentDenials};
use crate::librdkafka::{LibrdkafkaClient, RecordReader};
use crate::native::{NativeClient, read_headers};
use crate::result_order::BatchResults;
use crate::settings::{ClientKind, Settings};

/// Reading records through librdkafka blocks, so this client needs a thread of its own. Each of its parts connects on first use.
pub struct KafkaBackgroundClient {
    kind: ClientKind,
    topic_config_keys: Vec<Name>,
    native: NativeClient,
    librdkafka: LibrdkafkaClient,
    librdkafka_reader: RecordReader,
    topic_denials: RecentDenials,
    /// The producers whose transactional id was not found. Kafka logs a denial if the reason is a missing ACL.
    producer_denials: RecentDenials,
}

impl KafkaBackgroundClient {
    /// `topic_config_keys` are read besides the keys that lagline needs itself.
    pub fn new(settings: &Settings, topic_config_keys: &[Name]) -> Self {
        let settings = settings.with_client_id_suffix("extras");
        let mut keys = BTreeSet::from(TopicConfigs::KEYS.map(Name::from));
        keys.extend(topic_config_keys.iter().cloned());
        Self {
            kind: settings.kind,
            topic_config_keys: keys.into_iter().collect(),
            native: NativeClient::new(settings.clone()),
            librdkafka: LibrdkafkaClient::for_timestamp_lookups(settings.clone()),
            librdkafka_reader: RecordReader::new(settings),
            topic_denials: RecentDenials::default(),
            producer_denials: RecentDenials::default(),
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
        budget: Budget,
    ) -> (Vec<Option<FirstRecord>>, Option<KafkaError>) {
        let Some(first) = reads.first() else { return (Vec::new(), None) };
        let broker = first.log.leader.broker;
        let timeout = budget.request_timeout;
        let topics = reads.iter().map(|read| &read.log.topic);
        let allowed = match self.allowed_topics(broker, topics, Operation::Read, timeout).await {
            Ok(allowed) => allowed,
            Err(error) => return (vec![None; reads.len()], Some(error)),
        };
        let result_if_denied =
            |read: &RecordRead| (!allowed.contains(&read.log.topic)).then_some(FirstRecord::Unreadable);
        let mut results = Vec::from_iter(reads.iter().map(result_if_denied));
        let some_are_ruled_out = results.iter().any(Option::is_some);

        let (denied_topics, error) = match self.kind {
            ClientKind::Native => read_headers(&self.native, reads, budget, &mut results).await,
            ClientKind::Librdkafka => {
                // librdkafka cannot ask where the remote tier ends, so it reads no topic that may have one.
                if reads.iter().any(|read| read.may_be_tiered)
                    && self.supports_tiering(broker, timeout).await != Ok(false)
                {
                    for (_, result) in reads.iter().zip(&mut results).filter(|(read, _)| read.may_be_tiered) {
                        *result = Some(FirstRecord::Unreadable);
                    }
                }
                match self.librdkafka_reader.read(reads, budget, &mut results).await {
                    Ok(denied_topics) => (denied_topics, None),
                    Err(error) => (Vec::new(), Some(error)),
                }
            }
        };
        self.topic_denials.record(&denied_topics, Operation::Read);
        let is_denied = some_are_ruled_out || !denied_topics.is_empty();
        (results, error.or_else(|| is_denied.then(|| Operation::Read.denied_on(Resource::Topic))))
    }

    async fn last_stable_offsets(
        &self,
        leader: BrokerId,
        partitions: &[PartitionRef<'_>],
        timeout: Duration,
    ) -> Batch<u64> {
        let specs = &[OffsetSpec::LastStable];
        match self.kind {
            ClientKind::Native => self.native.list_offsets(leader, specs, partitions, timeout).await,
            ClientKind::Librdkafka => self.librdkafka.list_offsets(leader, specs, partitions, timeout).await,
        }
    }

    async fn open_transaction(
        &self,
        leader: BrokerId,
        partition: PartitionRef<'_>,
        first_offset: u64,
        coordinators: &[BrokerId],
        timeout: Duration,
    ) -> Result<Option<Transaction>, KafkaError> {
        let topic = Name::from(partition.topic);
        // librdkafka has no call for either request.
        if self.kind == ClientKind::Librdkafka
            || self.allowed_topics(leader, [&topic].into_iter(), Operation::Read, timeout).await?.is_empty()
        {
            return Ok(None);
        }
        let producer_id = match self.native.find_producer(leader, partition, first_offset, timeout).await {
            Err(error) if error.kind == KafkaErrorKind::Denied(Resource::Topic) => {
                self.topic_denials.record([&topic], Operation::Read);
                None
            }
            result => result?,
        };
        let Some(producer_id) = producer_id else { return Ok(None) };

        let producer = Name::from(producer_id.to_string());
        let mut transactional_id = None;
        if !self.producer_denials.contains(&producer, Operation::Describe) {
            transactional_id = self.native.find_transactional_id(coordinators, producer_id, timeout).await;
            if transactional_id.is_none() {
                self.producer_denials.record([&producer], Operation::Describe);
            }
        }
        Ok(Some(Transaction { producer_id, transactional_id }))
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
    KafkaErrorKind::Unsupported.because(message).with_cause(ErrorCause::NeedsNativeClient)
}
