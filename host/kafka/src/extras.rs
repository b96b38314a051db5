//! The slow questions, on connections of their own, so that they never hold up a cycle.

use std::collections::BTreeSet;
use std::time::Duration;

use lagline_engine::cluster::{Batch, PartitionRef};
use lagline_engine::extras::{Extras, Peek, Peeked, Probe, Stamped};
use lagline_engine::snapshot::{Broker, TopicSettings};
use lagline_engine::survey::{ClusterDescription, DirectoryUsage, Surveys};
use lagline_engine::{BrokerId, Fault, FaultKind, Name};

use crate::librdkafka::{LibrdkafkaClient, RecordReader};
use crate::native::NativeClient;
use crate::{ClientKind, Settings};

/// Reading records blocks, so it needs a thread of its own.
pub struct ExtrasClient {
    kind: ClientKind,
    topic_keys: Vec<Name>,
    /// Neither connects unless it is asked.
    native: NativeClient,
    librdkafka: LibrdkafkaClient,
    records: RecordReader,
}

impl ExtrasClient {
    /// `topic_keys` are read beside those that lagline needs itself.
    pub fn new(settings: &Settings, read_committed: bool, topic_keys: &[Name]) -> Self {
        let settings = settings.for_part("extras");
        let topic_keys = BTreeSet::from_iter(topic_keys.iter().cloned().chain(TopicSettings::KEYS.map(Name::from)));
        Self {
            kind: settings.kind,
            topic_keys: topic_keys.into_iter().collect(),
            native: NativeClient::new(settings.clone()),
            librdkafka: LibrdkafkaClient::new(settings.clone()),
            records: RecordReader::new(settings, read_committed),
        }
    }

    fn native(&self) -> Result<&NativeClient, Fault> {
        match self.kind {
            ClientKind::Native => Ok(&self.native),
            ClientKind::Librdkafka => Err(FaultKind::Unsupported.because("that needs --kafka.client=native")),
        }
    }
}

impl Surveys for ExtrasClient {
    fn use_brokers(&self, brokers: &[Broker]) {
        self.native.use_brokers(brokers);
    }

    /// With librdkafka these two tell nothing. That is no fault, since they are on by default.
    async fn describe_cluster(&self, broker: BrokerId, within: Duration) -> Result<ClusterDescription, Fault> {
        let Ok(native) = self.native() else { return Ok(ClusterDescription::default()) };
        native.describe_cluster(broker, within).await
    }

    async fn controller(&self, broker: BrokerId, within: Duration) -> Result<Option<BrokerId>, Fault> {
        let Ok(native) = self.native() else { return Ok(None) };
        native.controller(broker, within).await
    }

    async fn directories(&self, broker: BrokerId, within: Duration) -> Result<Vec<DirectoryUsage>, Fault> {
        self.native()?.directories(broker, within).await
    }

    async fn retention_ms(&self, broker: BrokerId, within: Duration) -> Result<i64, Fault> {
        self.native()?.retention_ms(broker, within).await
    }
}

impl Extras for ExtrasClient {
    fn use_brokers(&self, brokers: &[Broker]) {
        self.native.use_brokers(brokers);
    }

    async fn topic_settings(&self, broker: BrokerId, topics: &[Name], within: Duration) -> Batch<TopicSettings> {
        self.native()?.topic_settings(broker, topics, &self.topic_keys, within).await
    }

    async fn probe(
        &self,
        leader: BrokerId,
        asked: &[PartitionRef<'_>],
        probes: &[Probe],
        within: Duration,
    ) -> Batch<Option<Stamped>> {
        match self.kind {
            ClientKind::Native => self.native.probe(leader, asked, probes, within).await,
            ClientKind::Librdkafka => self.librdkafka.probe(asked, probes, within).await,
        }
    }

    async fn peek(&self, peeks: &[Peek], within: Duration) -> (Vec<Option<Peeked>>, Option<Fault>) {
        self.records.peek(peeks, within).await
    }
}
