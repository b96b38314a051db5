//! The slow facts about the cluster and its brokers, each on a schedule of its own.
//!
//! A [`Survey`] and its [`Results`] are plain data, so that the binary can run one beside the cycle.

mod questions;

use std::time::Duration;

use foldhash::HashMap;

pub use self::questions::{ClusterDescription, DirectoryUsage, Results, Survey, Surveys, TopicUsage};
use crate::cluster::{BrokerLayout, TopicId};
use crate::snapshot::{Broker, ClusterFacts, LogDirectory, Snapshot};
use crate::{BrokerId, Name};

/// How often each part is read. `None` is never.
#[derive(Clone, Copy, Debug, Default)]
pub struct Intervals {
    pub cluster: Option<Duration>,
    pub sizes: Option<Duration>,
    pub broker_settings: Option<Duration>,
}

#[derive(Debug, Default)]
struct Cluster {
    facts: Option<ClusterFacts>,
    fenced: Vec<BrokerLayout>,
}

#[derive(Debug, Default)]
struct Sizes {
    directories: HashMap<BrokerId, Vec<LogDirectory>>,
    topics: HashMap<Name, (TopicId, u64)>,
}

/// The last answer, and when it was asked for.
#[derive(Debug, Default)]
struct Part<T>(Option<(Duration, T)>);

impl<T> Part<T> {
    /// Forgets an answer that two more readings should have replaced, as after an outage.
    fn is_due(&mut self, interval: Option<Duration>, now: Duration, cycle_interval: Duration) -> bool {
        let Some(interval) = interval else { return false };
        self.0.take_if(|(at, _)| now - *at > (3 * interval.max(cycle_interval)).max(Duration::from_secs(60)));
        self.0.as_ref().is_none_or(|(at, _)| now - *at + cycle_interval / 2 >= interval)
    }

    fn value(&self) -> Option<&T> {
        self.0.as_ref().map(|(_, value)| value)
    }

    fn replace(&mut self, at: Duration, value: Option<T>) {
        if let Some(value) = value {
            self.0 = Some((at, value));
        }
    }
}

/// Holds the last answers, and puts them into each snapshot.
#[derive(Debug, Default)]
pub struct Surveyor {
    intervals: Intervals,
    cluster_id: Option<Name>,
    /// The live brokers when the cluster was last described.
    described_with: Vec<BrokerId>,
    cluster: Part<Cluster>,
    sizes: Part<Sizes>,
    retention_ms: Part<HashMap<BrokerId, i64>>,
}

impl Surveyor {
    pub fn new(intervals: Intervals) -> Self {
        Self { intervals, ..Self::default() }
    }

    /// Fills in a snapshot that has its trends, adds up its topics, and returns what is due. `now` is monotonic.
    pub fn update(&mut self, snapshot: &mut Snapshot, now: Duration, cycle_interval: Duration) -> Option<Survey> {
        if snapshot.cluster_id != self.cluster_id {
            *self = Self { cluster_id: snapshot.cluster_id.clone(), ..Self::new(self.intervals) };
        }
        let Intervals { cluster, sizes, broker_settings } = self.intervals;
        // A broker that has just gone may now be fenced, and may have been the controller.
        let brokers_changed = !snapshot.brokers.iter().map(|broker| &broker.id).eq(&self.described_with);
        let survey = Survey {
            cluster_id: self.cluster_id.clone(),
            asked_at: now,
            brokers: snapshot.brokers.clone(),
            cluster: self.cluster.is_due(cluster, now, cycle_interval) || (cluster.is_some() && brokers_changed),
            sizes: self.sizes.is_due(sizes, now, cycle_interval).then(|| replicas_by_topic(snapshot)),
            broker_settings: self.retention_ms.is_due(broker_settings, now, cycle_interval),
        };
        self.fill(snapshot);
        snapshot.add_up_topics();
        (survey.cluster || survey.sizes.is_some() || survey.broker_settings).then_some(survey)
    }

    pub fn learn(&mut self, results: Results) {
        if results.cluster_id == self.cluster_id {
            if results.cluster.is_some() {
                self.described_with = results.brokers;
            }
            self.cluster.replace(results.asked_at, results.cluster);
            self.sizes.replace(results.asked_at, results.sizes);
            self.retention_ms.replace(results.asked_at, results.retention_ms);
        }
    }

    fn fill(&self, snapshot: &mut Snapshot) {
        let sizes = self.sizes.value();
        for broker in &mut snapshot.brokers {
            broker.directories = sizes.and_then(|it| it.directories.get(&broker.id)).cloned().unwrap_or_default();
            broker.retention_ms = self.retention_ms.value().and_then(|it| it.get(&broker.id)).copied();
        }
        for topic in &mut snapshot.topics {
            let size = sizes.and_then(|it| it.topics.get(&topic.name));
            topic.size_bytes = size.filter(|&&(id, _)| id == topic.id).map(|&(_, bytes)| bytes);
        }
        let Some(Cluster { facts, fenced }) = self.cluster.value() else { return };
        snapshot.cluster = facts.clone();
        for layout in fenced {
            if let Err(at) = snapshot.brokers.binary_search_by_key(&layout.id, |broker| broker.id) {
                snapshot.brokers.insert(at, Broker { fenced: true, ..Broker::new(layout.clone(), false) });
            }
        }
    }
}

fn replicas_by_topic(snapshot: &Snapshot) -> Vec<(Name, TopicId, u64)> {
    let replicas = snapshot.partitions.chunk_by(|a, b| a.topic == b.topic).map(|partitions| {
        let topic = &snapshot.topics[partitions[0].topic as usize];
        (topic.name.clone(), topic.id, partitions.iter().map(|it| u64::from(it.replicas)).sum())
    });
    replicas.collect()
}
