//! The slow questions, on connections of their own, so that they never hold up a cycle.

use std::time::Duration;

use lagline_engine::cluster::{Batch, PartitionRef};
use lagline_engine::extras::{Extras, Peek, Peeked, Probe, Stamped, TopicSettings};
use lagline_engine::snapshot::Broker;
use lagline_engine::{BrokerId, Fault, FaultKind, Name};

use crate::librdkafka::{LibrdkafkaClient, RecordReader};
use crate::native::NativeClient;
use crate::{ClientKind, Settings};

/// Reading records blocks, so it needs a thread of its own.
pub struct ExtrasClient {
    kind: ClientKind,
    /// Neither connects unless it is asked.
    native: NativeClient,
    librdkafka: LibrdkafkaClient,
    records: RecordReader,
}

impl ExtrasClient {
    /// Its client id gets a suffix, so that brokers can give it a quota of its own.
    pub fn new(mut settings: Settings, read_committed: bool) -> Self {
        settings.client_id += "-extras";
        Self {
            kind: settings.kind,
            native: NativeClient::new(settings.clone()),
            librdkafka: LibrdkafkaClient::new(settings.clone()),
            records: RecordReader::new(settings, read_committed),
        }
    }
}

impl Extras for ExtrasClient {
    fn use_brokers(&self, brokers: &[Broker]) {
        self.native.use_brokers(brokers);
    }

    async fn topic_settings(&self, broker: BrokerId, topics: &[Name], within: Duration) -> Batch<TopicSettings> {
        match self.kind {
            ClientKind::Native => self.native.topic_settings(broker, topics, within).await,
            ClientKind::Librdkafka => {
                Err(FaultKind::Unsupported.because("retention headroom is off: it needs --kafka.client=native"))
            }
        }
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
