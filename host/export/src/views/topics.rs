//! The JSON views of topics and their partitions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use lagline_engine::Name;
use lagline_engine::model::Labels;
use schemars::JsonSchema;
use serde::Serialize;

use super::figures::finite;
use super::groups::Subscription;
use super::pagination::Window;
use super::snapshot_views::Views;

/// A topic, with totals over its partitions.
#[derive(Serialize, JsonSchema)]
pub struct Topic<'a> {
    /// The topic's name.
    pub topic: &'a str,
    /// The topic's segment in API URLs, already percent-encoded.
    pub path: Cow<'a, str>,
    /// The labels that plugins added to the topic.
    pub labels: &'a Labels,
    /// True for Kafka's internal topics, such as `__consumer_offsets`.
    pub internal: bool,
    /// The number of partitions, with or without a leader.
    pub partition_count: u32,
    /// The number of replicas of the topic's first partition.
    pub replication_factor: u32,
    /// The number of partitions that have no leader.
    pub offline_partitions: u32,
    /// The number of partitions that reject writes with `acks=all`, because they have no leader or too few in-sync
    /// replicas.
    pub under_min_isr_partitions: Option<u32>,
    /// The end offset minus the log start offset, summed over the partitions.
    pub retained_offsets: Option<u64>,
    /// The offsets produced to the topic per second, averaged over the rate window.
    pub produced_per_second: Option<f64>,
    /// The size of all the topic's replicas on the brokers' disks. Null unless lagline reads sizes: see
    /// `--sizes.interval`.
    pub size_bytes: Option<u64>,
    /// The number of monitored groups that have a commit or an assignment on the topic. Null while groups may be
    /// missing, and when lagline is sharded.
    pub group_count: Option<u32>,
}

/// A topic with its configs, its partitions and the groups that consume it.
#[derive(Serialize, JsonSchema)]
pub struct TopicDetail<'a> {
    #[serde(flatten)]
    pub topic: Topic<'a>,
    /// The topic configs that lagline reads, by key. Null when they have not been read.
    pub settings: Option<&'a BTreeMap<Name, Name>>,
    /// The topic's partitions, ordered by number.
    pub partitions: Vec<Partition>,
    /// The figures of each group on this topic.
    pub groups: Vec<Subscription<'a>>,
}

/// One partition of a topic.
#[derive(Serialize, JsonSchema)]
pub struct Partition {
    /// The partition's number.
    pub partition: i32,
    /// The id of the broker that leads the partition. Null when the partition has no leader.
    pub leader: Option<i32>,
    /// The number of assigned replicas.
    pub replicas: u32,
    /// The number of in-sync replicas.
    pub in_sync: u32,
    /// The log start offset.
    pub start: Option<u64>,
    /// The end offset, which is the high watermark.
    pub end: Option<u64>,
    /// The offsets produced to the partition per second, averaged over the rate window.
    pub produced_per_second: Option<f64>,
}

impl<'a> Views<'a> {
    pub fn topic(&self, index: u32) -> Topic<'a> {
        let topic = &self.snapshot.topics[index as usize];
        Topic {
            topic: &topic.name,
            path: self.topic_paths.segment_of(topic),
            labels: &topic.labels,
            internal: topic.internal,
            partition_count: topic.partition_count,
            replication_factor: topic.totals.replicas,
            offline_partitions: topic.totals.offline,
            under_min_isr_partitions: topic.totals.under_min_in_sync,
            retained_offsets: topic.totals.retained_offsets(),
            produced_per_second: finite(topic.produce_rate),
            size_bytes: topic.size_bytes,
            group_count: topic.totals.groups,
        }
    }

    /// Pages through the topic's partitions, and then through its groups.
    pub fn topic_detail(&self, index: u32, window: &mut Window) -> TopicDetail<'a> {
        let partitions = self.snapshot.partitions_of(index);
        let partitions = partitions[window.take(partitions.len())].iter().map(|partition| Partition {
            partition: partition.number,
            leader: partition.leader.map(|leader| leader.broker),
            replicas: partition.replicas,
            in_sync: partition.in_sync,
            start: partition.bounds.start,
            end: partition.bounds.end,
            produced_per_second: finite(partition.produce_rate),
        });
        let all_subscriptions = &self.snapshot.subscriptions;
        let subscriptions: Vec<usize> = (0..all_subscriptions.len())
            .filter(|&subscription| all_subscriptions[subscription].topic == index)
            .collect();
        let subscriptions_on_page = &subscriptions[window.take(subscriptions.len())];
        TopicDetail {
            topic: self.topic(index),
            settings: self.snapshot.topics[index as usize].configs.as_ref().map(|configs| &configs.0),
            partitions: partitions.collect(),
            groups: subscriptions_on_page.iter().map(|&subscription| self.subscription(subscription)).collect(),
        }
    }
}
