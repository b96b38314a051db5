//! What a restart keeps of a scaling snapshot.
//!
//! The trends file stores these types and the types in them by the order of their fields. So a new field goes last and
//! has `#[serde(default)]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::consumer_watch::{ConsumerWatch, FailedSize};
use super::scaling_snapshot::{GroupLoad, ScalingSnapshot};
use super::subscription_load::SubscriptionLoad;
use super::throughput::MeasuredThroughput;
use super::topic_load::TopicLoad;
use crate::model::Name;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ScalingMemory {
    /// A group that is scaled to zero no longer shows which topics it has abandoned.
    abandoned: Vec<AbandonedTopic>,
    #[serde(default)]
    learned: Vec<Learned>,
}

#[derive(Debug, Serialize, Deserialize)]
struct AbandonedTopic {
    group: Name,
    topic: Name,
    commit_sum: Option<u64>,
}

/// What is known of a group's consumers, on one topic or on all.
#[derive(Debug, Serialize, Deserialize)]
struct Learned {
    group: Name,
    topic: Option<Name>,
    throughput: Option<MeasuredThroughput>,
    failed: Option<FailedSize>,
}

impl ScalingSnapshot {
    pub fn memory(&self) -> ScalingMemory {
        let mut memory = ScalingMemory::default();
        for group in &self.groups {
            memory.learned.extend(self.learned(group, None, &group.watch));
            for load in self.loads_of(group) {
                let topic = &self.topic_of(load).name;
                memory.learned.extend(self.learned(group, Some(topic), &load.watch));
                if load.is_abandoned {
                    let (group, topic) = (group.name.clone(), topic.clone());
                    memory.abandoned.push(AbandonedTopic { group, topic, commit_sum: load.commit_sum });
                }
            }
        }
        memory
    }

    fn learned(&self, group: &GroupLoad, topic: Option<&Name>, watch: &ConsumerWatch) -> Option<Learned> {
        let (throughput, failed) = (watch.throughput().to_keep(self.clock), watch.failed());
        (throughput.is_some() || failed.is_some()).then(|| Learned {
            group: group.name.clone(),
            topic: topic.cloned(),
            throughput,
            failed,
        })
    }

    /// The result is only good as the `earlier` snapshot of the first cycle after a restart.
    pub fn from_memory(memory: ScalingMemory) -> Self {
        let mut groups = BTreeMap::<Name, (ConsumerWatch, BTreeMap<Name, SubscriptionLoad>)>::new();
        for AbandonedTopic { group, topic, commit_sum } in memory.abandoned {
            let load = SubscriptionLoad { is_abandoned: true, commit_sum, ..SubscriptionLoad::default() };
            groups.entry(group).or_default().1.insert(topic, load);
        }
        for Learned { group, topic, throughput, failed } in memory.learned {
            let (group_watch, loads) = groups.entry(group).or_default();
            let watch = topic.map_or(group_watch, |topic| &mut loads.entry(topic).or_default().watch);
            *watch = ConsumerWatch::restored(throughput.filter(|throughput| throughput.per_second > 0.0), failed);
        }

        let mut scaling = Self::default();
        for (name, (watch, loads)) in groups {
            let first = scaling.subscriptions.len();
            for (topic, load) in loads {
                scaling.subscriptions.push(SubscriptionLoad { topic: scaling.topics.len() as u32, ..load });
                scaling.topics.push(TopicLoad::named(topic));
            }
            let subscriptions = first..scaling.subscriptions.len();
            scaling.groups.push(GroupLoad { name, watch, subscriptions, ..GroupLoad::default() });
        }
        scaling
    }
}
