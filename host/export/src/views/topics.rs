//! Topics and their partitions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use lagline_engine::Name;
use lagline_engine::snapshot::Labels;
use schemars::JsonSchema;
use serde::Serialize;

use super::figures::finite;
use super::{Subscription, Views, Window};

#[derive(Serialize, JsonSchema)]
pub struct Topic<'a> {
    pub topic: &'a str,
    /// What stands for it in a URL, ready to use.
    pub path: Cow<'a, str>,
    pub labels: &'a Labels,
    pub internal: bool,
    pub partition_count: u32,
    pub replication_factor: u32,
    pub offline_partitions: u32,
    pub under_min_isr_partitions: Option<u32>,
    /// End less start, over all partitions.
    pub retained_offsets: Option<u64>,
    pub produced_per_second: Option<f64>,
    /// Of all replicas. It needs --sizes.interval.
    pub size_bytes: Option<u64>,
    pub group_count: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct TopicDetail<'a> {
    #[serde(flatten)]
    pub topic: Topic<'a>,
    pub settings: Option<&'a BTreeMap<Name, Name>>,
    pub partitions: Vec<Partition>,
    pub groups: Vec<Subscription<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Partition {
    pub partition: i32,
    pub leader: Option<i32>,
    pub replicas: u32,
    pub in_sync: u32,
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub produced_per_second: Option<f64>,
}

impl<'a> Views<'a> {
    pub fn topic(&self, index: u32) -> Topic<'a> {
        let it = &self.snapshot.topics[index as usize];
        Topic {
            topic: &it.name,
            path: self.topic_paths.to(it),
            labels: &it.labels,
            internal: it.internal,
            partition_count: it.partition_count,
            replication_factor: it.totals.replicas,
            offline_partitions: it.totals.offline,
            under_min_isr_partitions: it.totals.under_min_in_sync,
            retained_offsets: it.totals.retained_offsets(),
            produced_per_second: finite(it.produce_rate),
            size_bytes: it.size_bytes,
            group_count: it.totals.groups,
        }
    }

    /// Its rows are its partitions, and then its groups.
    pub fn topic_detail(&self, index: u32, window: &mut Window) -> TopicDetail<'a> {
        let partitions = self.snapshot.partitions_of(index);
        let partitions = partitions[window.take(partitions.len())].iter().map(|it| Partition {
            partition: it.number,
            leader: it.leader.map(|it| it.broker),
            replicas: it.replicas,
            in_sync: it.in_sync,
            start: it.bounds.start,
            end: it.bounds.end,
            produced_per_second: finite(it.produce_rate),
        });
        let subscriptions = self.snapshot.subscriptions.iter().enumerate().filter(|(_, it)| it.topic == index);
        let on_page = window.take(subscriptions.clone().count());
        TopicDetail {
            topic: self.topic(index),
            settings: self.snapshot.topics[index as usize].settings.as_ref().map(|it| &it.0),
            partitions: partitions.collect(),
            groups: subscriptions
                .skip(on_page.start)
                .take(on_page.len())
                .map(|(at, _)| self.subscription(at))
                .collect(),
        }
    }
}
