//! The part of a snapshot that autoscalers need, with what earlier snapshots have shown about each group's consumers.

use std::ops::Range;
use std::sync::Arc;

use super::busy_members::ScalingClock;
use super::consumer_watch::ConsumerWatch;
use super::situation::{Sharing, Situation, TopicWork};
use super::subscription_load::SubscriptionLoad;
use super::topic_load::TopicLoad;
use crate::model::{HiddenGroups, Name};

/// This is taken before the plugins run, so that none can stop an autoscaler. It is small enough to keep beside the
/// snapshot that they leave.
#[derive(Debug, Default)]
pub struct ScalingSnapshot {
    pub(super) clock: ScalingClock,
    pub(super) listing_complete: bool,
    pub(super) hidden_groups: HiddenGroups,
    /// The topics are ordered by name.
    pub(super) topics: Vec<TopicLoad>,
    /// The groups are ordered by name.
    pub(super) groups: Vec<GroupLoad>,
    /// The subscriptions are ordered by group, then by topic.
    pub(super) subscriptions: Vec<SubscriptionLoad>,
}

#[derive(Debug, Default)]
pub(super) struct GroupLoad {
    pub name: Name,
    /// The group's commits were read, and its broker can report its lag.
    pub is_readable: bool,
    pub is_complete: bool,
    pub sharing: Sharing,
    pub members: Option<u32>,
    pub assigned_members: Option<u32>,
    pub rebalances: Option<u32>,
    /// When the group last rebalanced, or when lagline began to watch it. `None` for a group that was only restored.
    pub changed_at_unix_ms: Option<u64>,
    pub hold: Option<Hold>,
    pub watch: ConsumerWatch,
    pub subscriptions: Range<usize>,
}

/// While a group rebalances, its members and its backlog say nothing about the size that it needs. So the last situation
/// before the rebalance goes on deciding.
#[derive(Clone, Debug)]
pub(super) struct Hold {
    pub began_unix_ms: u64,
    /// The group's total time spent rebalancing when the hold began.
    pub rebalancing_seconds_before: f64,
    /// A member has joined since, so the rebalance is not just that of a step down.
    pub has_grown: bool,
    pub situations: Arc<HeldSituations>,
}

#[derive(Debug)]
pub(super) struct HeldSituations {
    pub whole_group: Situation,
    /// Records waited or arrived.
    pub had_work: bool,
    /// This is empty for a group with one topic.
    pub by_topic: Vec<(Name, Situation)>,
}

impl ScalingSnapshot {
    pub fn taken_at_unix_ms(&self) -> u64 {
        self.clock.now_unix_ms
    }

    pub(super) fn loads_of(&self, group: &GroupLoad) -> &[SubscriptionLoad] {
        &self.subscriptions[group.subscriptions.clone()]
    }

    /// A group does not consume the topics that it has abandoned.
    pub(super) fn active_loads_of(&self, group: &GroupLoad) -> impl Iterator<Item = &SubscriptionLoad> + Clone {
        self.loads_of(group).iter().filter(|load| !load.is_abandoned)
    }

    pub(super) fn topic_of(&self, load: &SubscriptionLoad) -> &TopicLoad {
        &self.topics[load.topic as usize]
    }

    pub(super) fn find_subscription(&self, group: &GroupLoad, topic: &str) -> Option<&SubscriptionLoad> {
        let loads = self.loads_of(group);
        Some(&loads[loads.binary_search_by(|load| (*self.topic_of(load).name).cmp(topic)).ok()?])
    }

    pub(super) fn has_work(&self, group: &GroupLoad) -> bool {
        self.active_loads_of(group).any(|load| load.unread > 0 || self.topic_of(load).produce_rate != Some(0.0))
    }

    pub(super) fn situation_of_group(&self, group: &GroupLoad) -> Situation {
        self.situation(group, &group.watch, self.active_loads_of(group))
    }

    pub(super) fn situation_on_topic(&self, group: &GroupLoad, load: &SubscriptionLoad) -> Situation {
        let is_only_topic = matches!(self.loads_of(group), [only] if only.topic == load.topic);
        self.situation(group, if is_only_topic { &group.watch } else { &load.watch }, [load].into_iter())
    }

    fn situation<'a>(
        &self,
        group: &GroupLoad,
        watch: &ConsumerWatch,
        loads: impl Iterator<Item = &'a SubscriptionLoad> + Clone,
    ) -> Situation {
        let clock = self.clock;
        let topics = loads.clone().map(|load| {
            let TopicLoad { inputs, recent_rise, partitions, .. } = self.topic_of(load);
            TopicWork {
                inputs: inputs.clone(),
                recent_rise: *recent_rise,
                backlogs: load.backlogs_or_estimate(*partitions),
            }
        });
        let throughput = watch.throughput().assumed(clock);
        Situation {
            topics: topics.collect(),
            sharing: group.sharing,
            members: watch.members,
            activity: watch.activity(),
            throughput: throughput.map(|throughput| throughput.per_second),
            is_throughput_recent: throughput.is_some_and(|throughput| throughput.is_recent(clock)),
            failed: watch.failed(),
            steady_windows: group.changed_at_unix_ms.map_or(0.0, |time| clock.windows_since(time)),
            windows_kept_up: clock.windows_since(watch.busy_at_unix_ms),
            lag_seconds: loads.filter_map(|load| load.lag_seconds).reduce(f64::max),
        }
    }
}
