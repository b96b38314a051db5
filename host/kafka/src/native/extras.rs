//! The slow questions, on connections of their own, so that they never hold up a cycle.

use std::sync::Arc;
use std::time::Duration;

use lagline_engine::cluster::{Batch, PartitionRef};
use lagline_engine::extras::{Extras, Peek, Peeked, Probe, Stamped, TopicSettings};
use lagline_engine::snapshot::Broker;
use lagline_engine::{BrokerId, Fault, Name};

use super::directory::Directory;
use super::{Settings, offsets, topic_settings};
use crate::records::RecordReader;

/// Reading records blocks, so it needs a thread of its own.
pub struct ExtrasClient {
    directory: Directory,
    records: RecordReader,
}

impl ExtrasClient {
    /// Its client id gets a suffix, so that brokers can give it a quota of its own.
    pub fn new(mut settings: Settings, read_committed: bool) -> Self {
        settings.client_id += "-extras";
        Self { records: RecordReader::new(&settings, read_committed), directory: Directory::new(Arc::new(settings)) }
    }
}

impl Extras for ExtrasClient {
    fn use_brokers(&self, brokers: &[Broker]) {
        let addresses = brokers.iter().filter_map(|broker| Some((broker.id, broker.address.parse().ok()?)));
        self.directory.adopt(addresses.collect());
    }

    async fn topic_settings(&self, broker: BrokerId, topics: &[Name], within: Duration) -> Batch<TopicSettings> {
        self.directory
            .link(broker)?
            .with(within, async |connection| topic_settings::read(connection, topics).await)
            .await
    }

    async fn probe(
        &self,
        leader: BrokerId,
        asked: &[PartitionRef<'_>],
        probes: &[Probe],
        within: Duration,
    ) -> Batch<Option<Stamped>> {
        self.directory
            .link(leader)?
            .with(within, async |connection| offsets::probe(connection, asked, probes, within).await)
            .await
    }

    async fn peek(&self, peeks: &[Peek], within: Duration) -> (Vec<Option<Peeked>>, Option<Fault>) {
        self.records.peek(peeks, within)
    }
}
