//! The slow questions, on connections of their own, so that they never hold up a cycle.

use std::collections::BTreeSet;
use std::time::Duration;

use lagline_engine::cluster::{Batch, PartitionRef};
use lagline_engine::extras::{Extras, Peek, Peeked, Probe, Stamped};
use lagline_engine::snapshot::{Broker, TopicSettings};
use lagline_engine::survey::{ClusterDescription, DirectoryUsage, Surveys};
use lagline_engine::{BrokerId, Fault, FaultKind, Name, Resource};

use crate::acls::{Denials, Operation};
use crate::answers::Answers;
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
    topic_denials: Denials,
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
            librdkafka: LibrdkafkaClient::for_lookups(settings.clone()),
            records: RecordReader::new(settings, read_committed),
            topic_denials: Denials::default(),
        }
    }

    /// Those of `topics` on which the principal is not known to lack `operation`.
    async fn allowed_topics<'a>(
        &self,
        broker: BrokerId,
        topics: impl Iterator<Item = &'a Name>,
        operation: Operation,
        within: Duration,
    ) -> Result<BTreeSet<Name>, Fault> {
        let mut allowed =
            BTreeSet::from_iter(topics.filter(|topic| !self.topic_denials.has(topic, operation)).cloned());
        if allowed.is_empty() {
            return Ok(allowed);
        }
        let topics = Vec::from_iter(allowed.iter().cloned());
        let reported = match self.kind {
            ClientKind::Native => self.native.topic_operations(broker, &topics, within).await?,
            ClientKind::Librdkafka => self.librdkafka.topic_operations(broker, topics, within).await?,
        };
        for (topic, operations) in reported {
            if operations.rule_out(operation) {
                allowed.remove(&topic);
            }
        }
        Ok(allowed)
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
        let operation = Operation::DescribeConfigs;
        let allowed = Vec::from_iter(self.allowed_topics(broker, topics.iter(), operation, within).await?);
        let responses = match self.kind {
            _ if allowed.is_empty() => Vec::new(),
            ClientKind::Native => self.native.topic_settings(broker, &allowed, &self.topic_keys, within).await?,
            ClientKind::Librdkafka => {
                self.librdkafka.topic_settings(broker, &allowed, &self.topic_keys, within).await?
            }
        };
        let mut answers = Answers::or(topics.iter(), operation.denied_on(Resource::Topic));
        let mut denied = Vec::new();
        for (topic, response) in allowed.iter().zip(responses) {
            match response {
                Err(error) if error.kind == FaultKind::Denied(Resource::Topic) => denied.push(topic),
                response => answers.set(topic, response),
            }
        }
        self.topic_denials.add(denied, operation);
        answers.finish()
    }

    async fn supports_tiering(&self, broker: BrokerId, within: Duration) -> Result<bool, Fault> {
        match self.kind {
            ClientKind::Native => self.native.supports_tiering(broker, within).await,
            ClientKind::Librdkafka => self.librdkafka.supports_tiering(broker, within).await,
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
        let Some(first) = peeks.first() else { return (Vec::new(), None) };
        let topics = peeks.iter().map(|peek| &peek.log.topic);
        let allowed = match self.allowed_topics(first.log.leader.broker, topics, Operation::Read, within).await {
            Ok(allowed) => allowed,
            Err(error) => return (vec![None; peeks.len()], Some(error)),
        };
        let is_allowed = |peek: &Peek| allowed.contains(&peek.log.topic);
        let mut outcomes = Vec::from_iter(peeks.iter().map(|peek| (!is_allowed(peek)).then_some(Peeked::Refused)));
        let error = self.records.peek(peeks, within, &mut outcomes).await.err();

        let refused = Vec::from_iter(peeks.iter().zip(&outcomes).filter(|(_, it)| **it == Some(Peeked::Refused)));
        let denied = refused.iter().filter(|(peek, _)| is_allowed(peek)).map(|(peek, _)| &peek.log.topic);
        self.topic_denials.add(denied, Operation::Read);
        let error = error.or((!refused.is_empty()).then(|| Operation::Read.denied_on(Resource::Topic)));
        (outcomes, error)
    }
}
