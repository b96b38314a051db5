//! Keeps the cluster's slowly changing facts, copies them into each snapshot, and plans to read each when it is due.

use std::time::Duration;

use foldhash::HashMap;

use super::cycle_times::CycleTiming;
use super::settings::FactIntervals;
use crate::collect::background::{DescribedCluster, FactRequests, FactResults, Sizes, TopicReplicas};
use crate::model::{Broker, BrokerId, Snapshot, Topic};

/// A fact is kept at least this long, however short its interval.
const MIN_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(super) struct FactCache {
    cluster: Cached<DescribedCluster>,
    sizes: Cached<Sizes>,
    retention_ms: Cached<HashMap<BrokerId, i64>>,
}

/// The last result of one request.
#[derive(Debug, Default)]
struct Cached<T> {
    value: Option<T>,
    /// When the request was planned, on the monotonic clock.
    planned_at: Duration,
}

impl<T> Cached<T> {
    /// Keeps the old value if there is no new one.
    fn update(&mut self, value: Option<T>, planned_at: Duration) {
        if value.is_some() {
            *self = Self { value, planned_at };
        }
    }

    /// Also forgets a value that two further requests should have replaced by now, as after an outage.
    fn check_due(&mut self, interval: Option<Duration>, timing: CycleTiming) -> bool {
        let Some(interval) = interval else { return false };
        let age = timing.began.saturating_sub(self.planned_at);
        if age > MIN_LIFETIME.max(3 * interval.max(timing.interval)) {
            self.value = None;
        }
        // The request goes with the cycle that is nearest to its due time.
        self.value.is_none() || age + timing.interval / 2 >= interval
    }
}

impl FactCache {
    /// Call this before [`Self::fill`], which must not show facts that have expired.
    pub fn plan(
        &mut self,
        snapshot: &Snapshot,
        intervals: FactIntervals,
        headroom_needs_sizes: bool,
        timing: CycleTiming,
    ) -> FactRequests {
        let cluster_is_due = self.cluster.check_due(intervals.cluster, timing);
        // A broker that has just gone may now be fenced, and may have been the controller.
        let brokers_changed = self
            .cluster
            .value
            .as_ref()
            .is_some_and(|cluster| !snapshot.brokers.iter().map(|broker| &broker.id).eq(&cluster.live_brokers));
        let sizes_interval = intervals.sizes.or(intervals.sizes_for_headroom.filter(|_| headroom_needs_sizes));
        let sizes_are_due = self.sizes.check_due(sizes_interval, timing);
        FactRequests {
            cluster_id: snapshot.cluster_id.clone(),
            planned_at: timing.began,
            describe_cluster: cluster_is_due || brokers_changed,
            sizes: sizes_are_due.then(|| count_replicas(snapshot)),
            broker_configs: self.retention_ms.check_due(intervals.broker_configs, timing),
        }
    }

    pub fn apply(&mut self, results: FactResults) {
        self.cluster.update(results.cluster, results.planned_at);
        self.sizes.update(results.sizes, results.planned_at);
        self.retention_ms.update(results.retention_ms, results.planned_at);
    }

    pub fn bytes_per_offset(&self, topic: &Topic) -> Option<f32> {
        let size = self.sizes.value.as_ref()?.topics.get(&topic.name).filter(|size| size.id == topic.id)?;
        let offsets = size.offsets.filter(|&offsets| offsets > 0 && size.bytes > 0)?;
        Some(size.bytes as f32 / offsets as f32)
    }

    pub fn fill(&self, snapshot: &mut Snapshot, intervals: FactIntervals) {
        if let Some(sizes) = &self.sizes.value
            && intervals.sizes.is_some()
        {
            fill_sizes(snapshot, sizes);
        }
        if let Some(retention_ms) = &self.retention_ms.value {
            for broker in &mut snapshot.brokers {
                broker.retention_ms = retention_ms.get(&broker.id).copied();
            }
        }
        if let Some(cluster) = &self.cluster.value {
            snapshot.cluster = cluster.facts.clone();
            for fenced in &cluster.fenced_brokers {
                if let Err(index) = snapshot.brokers.binary_search_by_key(&fenced.id, |broker| broker.id) {
                    snapshot.brokers.insert(index, Broker { fenced: true, ..fenced.to_row(false) });
                }
            }
        }
    }
}

fn fill_sizes(snapshot: &mut Snapshot, sizes: &Sizes) {
    for broker in &mut snapshot.brokers {
        broker.directories = sizes.directories.get(&broker.id).cloned().unwrap_or_default();
    }
    for topic in &mut snapshot.topics {
        topic.size_bytes = match sizes.topics.get(&topic.name) {
            Some(size) if size.id == topic.id => Some(size.bytes),
            _ => None,
        };
    }
}

fn count_replicas(snapshot: &Snapshot) -> Vec<TopicReplicas> {
    let mut topics = Vec::new();
    for partitions in snapshot.partitions.chunk_by(|left, right| left.topic == right.topic) {
        let topic = &snapshot.topics[partitions[0].topic as usize];
        let replicas = partitions.iter().map(|partition| u64::from(partition.replicas)).sum();
        let offsets = partitions.iter().try_fold(0u64, |sum, partition| {
            let retained = partition.bounds.end?.saturating_sub(partition.bounds.start?);
            Some(sum.saturating_add(retained.saturating_mul(partition.replicas.into())))
        });
        topics.push(TopicReplicas { name: topic.name.clone(), id: topic.id, replicas, offsets });
    }
    topics
}
