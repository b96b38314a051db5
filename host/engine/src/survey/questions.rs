//! Asks what is due, and adds up the answers.

use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::join_all;

use super::{Cluster, Sizes};
use crate::cluster::{BrokerLayout, TopicId};
use crate::cycle::Problem;
use crate::snapshot::{Broker, ClusterFacts, LogDirectory};
use crate::{BrokerId, Fault, Name};

pub trait Surveys {
    /// Where the brokers are, as the last cycle found them.
    fn use_brokers(&self, brokers: &[Broker]);

    fn describe_cluster(
        &self,
        broker: BrokerId,
        within: Duration,
    ) -> impl Future<Output = Result<ClusterDescription, Fault>>;

    /// `None` when there is none just now, or the cluster has no way to tell.
    fn controller(&self, broker: BrokerId, within: Duration) -> impl Future<Output = Result<Option<BrokerId>, Fault>>;

    fn directories(
        &self,
        broker: BrokerId,
        within: Duration,
    ) -> impl Future<Output = Result<Vec<DirectoryUsage>, Fault>>;

    /// The broker's default for its topics. Negative is no limit.
    fn retention_ms(&self, broker: BrokerId, within: Duration) -> impl Future<Output = Result<i64, Fault>>;
}

#[derive(Clone, Debug, Default)]
pub struct ClusterDescription {
    pub version: Option<Name>,
    pub fenced: Vec<BrokerLayout>,
}

#[derive(Clone, Debug)]
pub struct DirectoryUsage {
    pub directory: LogDirectory,
    pub topics: Vec<TopicUsage>,
}

#[derive(Clone, Debug)]
pub struct TopicUsage {
    pub topic: Name,
    pub bytes: u64,
    /// Without the copies that are being made in a move between directories.
    pub replicas: u64,
}

/// What one cycle found due.
#[derive(Debug)]
pub struct Survey {
    pub(super) cluster_id: Option<Name>,
    pub(super) asked_at: Duration,
    pub(super) brokers: Vec<Broker>,
    pub(super) cluster: bool,
    /// With how many replicas each topic has in all.
    pub(super) sizes: Option<Vec<(Name, TopicId, u64)>>,
    pub(super) broker_settings: bool,
}

#[derive(Debug, Default)]
pub struct Results {
    pub(super) cluster_id: Option<Name>,
    pub(super) asked_at: Duration,
    pub(super) brokers: Vec<BrokerId>,
    pub(super) cluster: Option<Cluster>,
    pub(super) sizes: Option<Sizes>,
    pub(super) retention_ms: Option<HashMap<BrokerId, i64>>,
    pub problems: Vec<Problem>,
}

impl Survey {
    /// `within` is for one question to one broker.
    pub async fn run(self, kafka: &impl Surveys, within: Duration) -> Results {
        kafka.use_brokers(&self.brokers);
        let answering: Vec<_> = self.brokers.iter().filter(|it| it.answering).map(|it| it.id).collect();
        let mut results = Results {
            cluster_id: self.cluster_id,
            asked_at: self.asked_at,
            brokers: self.brokers.iter().map(|it| it.id).collect(),
            ..Results::default()
        };
        if self.cluster {
            results.cluster = Some(results.describe(kafka, &answering, within).await);
        }
        if self.broker_settings {
            let answers = results.ask_all(&answering, "brokers' settings", |it| kafka.retention_ms(it, within)).await;
            results.retention_ms = Some(answers.into_iter().collect());
        }
        if let Some(topics) = self.sizes {
            let answers = results.ask_all(&answering, "sizes", |it| kafka.directories(it, within)).await;
            results.sizes = Some(add_up(answers, topics));
        }
        results
    }
}

impl Results {
    fn note<T>(&mut self, broker: BrokerId, subject: &'static str, answer: Result<T, Fault>) -> Option<T> {
        answer.map_err(|fault| self.problems.push(Problem { broker, subject, fault })).ok()
    }

    /// Any broker can tell, so a second stands in for one that fails.
    async fn describe(&mut self, kafka: &impl Surveys, brokers: &[BrokerId], within: Duration) -> Cluster {
        for &broker in brokers.iter().take(2) {
            let description = self.note(broker, "the cluster", kafka.describe_cluster(broker, within).await);
            if let Some(ClusterDescription { version, fenced }) = description {
                let controller = self.note(broker, "the controller", kafka.controller(broker, within).await).flatten();
                return Cluster { facts: Some(ClusterFacts { version, controller }), fenced };
            }
        }
        Cluster::default()
    }

    async fn ask_all<T, Answer: Future<Output = Result<T, Fault>>>(
        &mut self,
        brokers: &[BrokerId],
        subject: &'static str,
        question: impl Fn(BrokerId) -> Answer,
    ) -> Vec<(BrokerId, T)> {
        // One broker goes first, so that the client learns of a missing ACL from one denial and not from one a broker.
        let (first, others) = brokers.split_at(brokers.len().min(1));
        let mut answers = join_all(first.iter().copied().map(&question)).await;
        answers.extend(join_all(others.iter().copied().map(&question)).await);
        let answers = brokers.iter().zip(answers);
        answers.filter_map(|(&broker, answer)| Some((broker, self.note(broker, subject, answer)?))).collect()
    }
}

/// A topic has a size only if all its replicas were found.
fn add_up(answers: Vec<(BrokerId, Vec<DirectoryUsage>)>, topics: Vec<(Name, TopicId, u64)>) -> Sizes {
    let (mut sizes, mut found) = (Sizes::default(), HashMap::<Name, (u64, u64)>::default());
    for (broker, usages) in answers {
        let directories = sizes.directories.entry(broker).or_default();
        for DirectoryUsage { directory, topics } in usages {
            directories.push(directory);
            for usage in topics {
                let (bytes, replicas) = found.entry(usage.topic).or_default();
                (*bytes, *replicas) = (bytes.saturating_add(usage.bytes), *replicas + usage.replicas);
            }
        }
        directories.sort_by(|a, b| a.path.cmp(&b.path));
        directories.dedup_by(|a, b| a.path == b.path);
    }
    sizes.topics.extend(topics.into_iter().filter_map(|(name, id, wanted)| {
        let &(bytes, replicas) = found.get(&name)?;
        (replicas >= wanted).then_some((name, (id, bytes)))
    }));
    sizes
}
