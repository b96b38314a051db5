//! What arrives on each partition of a topic, which all groups on the topic share.

use std::sync::Arc;

use crate::model::{Name, Partition, Topic};

#[derive(Debug, Default)]
pub(super) struct TopicLoad {
    pub name: Name,
    pub partitions: u32,
    /// How many offsets a consumer would read if it began at the start of every partition.
    pub visible_offsets: Option<u64>,
    pub produce_rate: Option<f32>,
    /// The produce rate of each partition. `None` unless all are known.
    pub inputs: Option<Arc<[f32]>>,
    /// How many times the produce rate both of the last two cycles saw, and at least 1. A rate takes its whole window
    /// to show a surge.
    pub recent_rise: f32,
    end_sum: Option<u64>,
    last_cycle_rate: f32,
}

impl TopicLoad {
    /// `earlier` is the same topic's load in the last cycle, which was `elapsed_seconds` ago.
    pub fn new(topic: &Topic, partitions: &[Partition], earlier: Option<&Self>, elapsed_seconds: f32) -> Self {
        let end_sum = topic.totals.ends;
        let produced =
            end_sum.zip(earlier.and_then(|earlier| earlier.end_sum)).map(|(now, was)| now.saturating_sub(was));
        let last_cycle_rate =
            produced.filter(|_| elapsed_seconds > 0.0).map_or(0.0, |count| count as f32 / elapsed_seconds);
        let recent_rate = earlier.map_or(0.0, |earlier| earlier.last_cycle_rate.min(last_cycle_rate));
        let inputs = || partitions.iter().map(|partition| partition.produce_rate.unwrap_or(0.0)).collect();
        Self {
            name: topic.name.clone(),
            partitions: topic.partition_count,
            visible_offsets: sum_visible_offsets(partitions),
            produce_rate: topic.produce_rate,
            inputs: topic.produce_rate.map(|_| inputs()),
            recent_rise: topic
                .produce_rate
                .filter(|&rate| rate > 0.0)
                .map_or(1.0, |rate| (recent_rate / rate).max(1.0)),
            end_sum,
            last_cycle_rate,
        }
    }

    pub fn named(name: Name) -> Self {
        Self { name, ..Self::default() }
    }
}

fn sum_visible_offsets(partitions: &[Partition]) -> Option<u64> {
    partitions.iter().try_fold(0u64, |sum, partition| Some(sum.saturating_add(partition.bounds.visible_offsets()?)))
}
