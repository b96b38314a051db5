//! The part of a snapshot that autoscalers need, and the queries on it.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::subscription_load::SubscriptionLoad;
use super::throughput::{ConsumerThroughput, RateClock};
use crate::model::{Group, HiddenGroups, Name, Partition, Snapshot};

/// This is taken before the plugins run, so that none can stop an autoscaler. It is small enough to keep beside the
/// snapshot that they leave.
#[derive(Debug, Default)]
pub struct ScalingSnapshot {
    pub taken_at_unix_ms: u64,
    listing_complete: bool,
    hidden_groups: HiddenGroups,
    /// The topics are ordered by name.
    topics: Vec<TopicLoad>,
    /// The groups are ordered by name.
    groups: Vec<GroupLoad>,
    /// The subscriptions are ordered by group, then by topic.
    subscriptions: Vec<SubscriptionLoad>,
}

/// What outlasts a restart: the topics that groups have abandoned, which a group that is scaled to zero no longer shows.
/// The trends file stores this type and the types in it by the order of their fields.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ScalingMemory {
    /// The subscriptions are ordered by group, then by topic.
    abandoned: Vec<AbandonedTopic>,
}

#[derive(Debug, Serialize, Deserialize)]
struct AbandonedTopic {
    group: Name,
    topic: Name,
    commit_sum: Option<u64>,
}

#[derive(Debug)]
struct TopicLoad {
    name: Name,
    partitions: u32,
    /// How many offsets a consumer would read if it began at the start of every partition.
    visible_offsets: Option<u64>,
    produce_rate: Option<f32>,
}

#[derive(Debug)]
struct GroupLoad {
    name: Name,
    /// The group's commits were read, and its broker can report its lag.
    is_readable: bool,
    is_complete: bool,
    throughput: ConsumerThroughput,
    subscriptions: Range<usize>,
}

/// Where a consumer starts when it has no valid commit, as in `auto.offset.reset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResetPolicy {
    Earliest,
    Latest,
}

/// What an autoscaler is told about a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalingFigures {
    pub lag: u64,
    pub lag_seconds: Option<f64>,
    pub partitions: u32,
    pub uncommitted_partitions: u32,
    pub members: Option<u32>,
    /// How many consumers it takes to work off the lag in the drain time. This is at most `partitions`.
    pub replicas: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScalingError {
    #[error("the group does not exist")]
    NoGroup,
    #[error("the topic does not exist")]
    NoTopic,
    #[error("the group has no commit to count from")]
    NoCommit,
    #[error("the group or a partition of its topics could not be read")]
    Incomplete,
}

impl ScalingSnapshot {
    /// `hidden_groups` comes from the same cycle as `snapshot`, and `earlier` from the cycle before. `rate_window` is
    /// the window that the snapshot's rates are taken over.
    pub fn new(snapshot: &Snapshot, hidden_groups: HiddenGroups, earlier: &Self, rate_window: Duration) -> Self {
        let topics = (0..).zip(&snapshot.topics).map(|(index, topic)| TopicLoad {
            name: topic.name.clone(),
            partitions: topic.partition_count,
            visible_offsets: sum_visible_offsets(snapshot.partitions_of(index)),
            produce_rate: topic.produce_rate,
        });
        let mut scaling = Self {
            taken_at_unix_ms: snapshot.taken_at_unix_ms,
            listing_complete: snapshot.summary.listing_complete,
            hidden_groups,
            topics: topics.collect(),
            groups: Vec::with_capacity(snapshot.groups.len()),
            subscriptions: Vec::with_capacity(snapshot.subscriptions.len()),
        };
        let clock = RateClock { now_unix_ms: snapshot.taken_at_unix_ms, rate_window };
        // Both lists of groups are ordered by name, so one walk through them finds every pair.
        let mut earlier_groups = earlier.groups.iter().peekable();
        for group in &snapshot.groups {
            while earlier_groups.next_if(|earlier_group| earlier_group.name < group.name).is_some() {}
            let earlier_group = earlier_groups.next_if(|earlier_group| earlier_group.name == group.name);
            scaling.add_group(snapshot, group, earlier, earlier_group, clock);
        }
        scaling
    }

    pub fn memory(&self) -> ScalingMemory {
        let mut abandoned = Vec::new();
        for group in &self.groups {
            for load in self.subscriptions[group.subscriptions.clone()].iter().filter(|load| load.is_abandoned) {
                let topic = self.topics[load.topic as usize].name.clone();
                abandoned.push(AbandonedTopic { group: group.name.clone(), topic, commit_sum: load.commit_sum });
            }
        }
        ScalingMemory { abandoned }
    }

    /// The result is only good as the `earlier` snapshot of the first cycle after a restart.
    pub fn from_memory(memory: ScalingMemory) -> Self {
        let mut scaling = Self::default();
        for of_one_group in memory.abandoned.chunk_by(|left, right| left.group == right.group) {
            let first = scaling.subscriptions.len();
            for AbandonedTopic { topic, commit_sum, .. } in of_one_group {
                let index = scaling.topics.len() as u32;
                let load = SubscriptionLoad {
                    topic: index,
                    is_abandoned: true,
                    commit_sum: *commit_sum,
                    ..Default::default()
                };
                scaling.subscriptions.push(load);
                scaling.topics.push(TopicLoad {
                    name: topic.clone(),
                    partitions: 0,
                    visible_offsets: None,
                    produce_rate: None,
                });
            }
            scaling.groups.push(GroupLoad {
                name: of_one_group[0].group.clone(),
                is_readable: false,
                is_complete: false,
                throughput: ConsumerThroughput::default(),
                subscriptions: first..scaling.subscriptions.len(),
            });
        }
        scaling
    }

    /// Groups must be added in the snapshot's order, so that their rows get the same indices here.
    fn add_group(
        &mut self,
        snapshot: &Snapshot,
        group: &Group,
        earlier: &Self,
        earlier_group: Option<&GroupLoad>,
        clock: RateClock,
    ) {
        let first = self.subscriptions.len();
        for (index, subscription) in snapshot.subscriptions.iter().enumerate().skip(first) {
            if subscription.group as usize != self.groups.len() {
                break;
            }
            let topic = &snapshot.topics[subscription.topic as usize].name;
            let earlier_load = earlier_group.and_then(|group| earlier.find_subscription(group, topic));
            let earlier_load = earlier_load.copied().unwrap_or_default();
            self.subscriptions.push(SubscriptionLoad::new(snapshot, index as u32, &earlier_load, clock));
        }

        let active = self.subscriptions[first..].iter().filter(|load| !load.is_abandoned);
        let unread = active.map(|load| load.unread).fold(0, u64::saturating_add);
        let members = group.assigned_member_count.or(group.member_count);
        let earlier_throughput = earlier_group.map(|group| group.throughput).unwrap_or_default();
        self.groups.push(GroupLoad {
            name: group.name.clone(),
            is_readable: group.commits_read && group.has_lag,
            is_complete: group.complete(),
            throughput: earlier_throughput.updated(members, &group.trend, unread, clock),
            subscriptions: first..self.subscriptions.len(),
        });
    }

    /// The figures of a group on all its topics, except the ones that it has abandoned.
    pub fn for_group(&self, group: &str, drain_time: Duration) -> Result<ScalingFigures, ScalingError> {
        let group = self.find_readable_group(group)?.ok_or(ScalingError::NoGroup)?;
        if !group.is_complete {
            return Err(ScalingError::Incomplete);
        }
        let active = || self.subscriptions[group.subscriptions.clone()].iter().filter(|load| !load.is_abandoned);
        let committed = || active().filter(|load| load.commit_sum.is_some());
        let topics = || active().map(|load| &self.topics[load.topic as usize]);
        if committed().next().is_none() {
            return Err(ScalingError::NoCommit);
        }

        let mut lag = active().map(|load| load.unread).fold(0, u64::saturating_add);
        if active().any(SubscriptionLoad::may_have_uncounted_records) {
            lag = lag.max(1);
        }
        let partitions = topics().map(|topic| topic.partitions).sum();
        let produce_rate = topics().map(|topic| topic.produce_rate).sum();
        Ok(ScalingFigures {
            lag,
            lag_seconds: committed().try_fold(0.0, |worst, load| Some(load.lag_seconds?.max(worst))),
            partitions,
            uncommitted_partitions: active().map(|load| load.uncommitted_partitions).sum(),
            members: group.throughput.members,
            replicas: group.throughput.replicas_needed(lag, produce_rate, drain_time).min(partitions),
        })
    }

    /// The figures of a group on one topic. The topic counts even if it is abandoned, because the autoscaler that names
    /// it may be the one that has to start its consumers. With a reset policy, the group need not exist yet.
    pub fn for_topic(
        &self,
        group: &str,
        topic: &str,
        reset_policy: Option<ResetPolicy>,
        drain_time: Duration,
    ) -> Result<ScalingFigures, ScalingError> {
        let group = self.find_readable_group(group)?;
        let topic = self.find_topic(topic).ok_or(ScalingError::NoTopic)?;
        let load = match group.and_then(|group| self.find_subscription(group, &topic.name)) {
            Some(load) => *load,
            None => SubscriptionLoad::without_commits(topic.partitions, topic.visible_offsets),
        };
        if !load.is_complete {
            return Err(ScalingError::Incomplete);
        }

        let lag_without_commit = match reset_policy {
            Some(ResetPolicy::Earliest) => load.offsets_to_reset.ok_or(ScalingError::Incomplete)?,
            // Until a partition has a commit, every record that arrives while no consumer runs is skipped. So each such
            // partition counts as one offset, which keeps a consumer running.
            Some(ResetPolicy::Latest) => load.partitions_to_reset.into(),
            None if group.is_none() => return Err(ScalingError::NoGroup),
            None if load.commit_sum.is_none() => return Err(ScalingError::NoCommit),
            None => u64::from(load.unread == 0 && load.may_have_uncounted_records()),
        };
        let lag = load.unread.saturating_add(lag_without_commit);
        let lag_seconds = if reset_policy == Some(ResetPolicy::Earliest) && lag_without_commit > 0 {
            // No time lag is worked out for a partition without a commit.
            None
        } else if load.commit_sum.is_none() {
            Some(0.0)
        } else {
            load.lag_seconds
        };
        Ok(ScalingFigures {
            lag,
            lag_seconds,
            partitions: topic.partitions,
            uncommitted_partitions: load.uncommitted_partitions,
            members: load.throughput.members,
            replicas: load.throughput.replicas_needed(lag, topic.produce_rate, drain_time).min(topic.partitions),
        })
    }

    /// Returns `Ok(None)` only if it is certain that there is no such group.
    fn find_readable_group(&self, name: &str) -> Result<Option<&GroupLoad>, ScalingError> {
        match self.groups.binary_search_by(|group| (*group.name).cmp(name)) {
            Ok(index) if self.groups[index].is_readable => Ok(Some(&self.groups[index])),
            // A hidden group exists and may have commits, so it must not be sized as a new one by its reset policy.
            Err(_) if self.listing_complete && !self.hidden_groups.may_contain(name) => Ok(None),
            _ => Err(ScalingError::Incomplete),
        }
    }

    fn find_topic(&self, name: &str) -> Option<&TopicLoad> {
        let index = self.topics.binary_search_by(|topic| (*topic.name).cmp(name)).ok()?;
        Some(&self.topics[index])
    }

    fn find_subscription(&self, group: &GroupLoad, topic: &str) -> Option<&SubscriptionLoad> {
        let loads = &self.subscriptions[group.subscriptions.clone()];
        let index = loads.binary_search_by(|load| (*self.topics[load.topic as usize].name).cmp(topic)).ok()?;
        Some(&loads[index])
    }
}

fn sum_visible_offsets(partitions: &[Partition]) -> Option<u64> {
    partitions.iter().try_fold(0u64, |sum, partition| Some(sum.saturating_add(partition.bounds.visible_offsets()?)))
}
