//! Answers an autoscaler's request from a scaling snapshot.

use super::recommend::{Reason, Recommendation, recommend};
use super::request::{ResetPolicy, ScalingRequest};
use super::scaling_snapshot::{GroupLoad, ScalingSnapshot};
use super::situation::{Sharing, Situation};
use super::subscription_load::SubscriptionLoad;

/// What an autoscaler is told about a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalingFigures {
    pub lag: u64,
    pub lag_seconds: Option<f64>,
    pub partitions: u32,
    pub uncommitted_partitions: u32,
    pub members: Option<u32>,
    pub recommendation: Recommendation,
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
    /// The figures of a group on all its topics, except the ones that it has abandoned.
    pub fn for_group(&self, group: &str, request: &ScalingRequest) -> Result<ScalingFigures, ScalingError> {
        let group = self.find_readable_group(group)?.ok_or(ScalingError::NoGroup)?;
        if !group.is_complete {
            return Err(ScalingError::Incomplete);
        }
        let active = || self.active_loads_of(group);
        let committed = || active().filter(|load| load.commit_sum.is_some());
        if committed().next().is_none() {
            return Err(ScalingError::NoCommit);
        }

        let mut lag = active().map(|load| load.unread).fold(0, u64::saturating_add);
        if active().any(SubscriptionLoad::may_have_uncounted_records) {
            lag = lag.max(1);
        }
        let held = group.hold.as_ref().map(|hold| &hold.situations.whole_group);
        let recommendation = recommend_or_hold(group, &self.situation_of_group(group), held, request);
        let produce_rate = active().map(|load| self.topic_of(load).produce_rate).sum();
        let partitions = active().map(|load| self.topic_of(load).partitions).sum();
        Ok(ScalingFigures {
            lag,
            lag_seconds: committed().try_fold(0.0, |worst, load| Some(load.lag_seconds?.max(worst))),
            partitions,
            uncommitted_partitions: active().map(|load| load.uncommitted_partitions).sum(),
            members: group.assigned_members,
            recommendation: unless_idle(at_most(recommendation, group, partitions), lag, produce_rate, group.members),
        })
    }

    /// The figures of a group on one topic. The topic counts even if it is abandoned, because the autoscaler that names
    /// it may be the one that has to start its consumers. With a reset policy, the group need not exist yet.
    pub fn for_topic(
        &self,
        group: &str,
        topic: &str,
        request: &ScalingRequest,
    ) -> Result<ScalingFigures, ScalingError> {
        let found_group = self.find_readable_group(group)?;
        let topic_index =
            self.topics.binary_search_by(|load| (*load.name).cmp(topic)).or(Err(ScalingError::NoTopic))?;
        let topic = &self.topics[topic_index];
        let without_commits =
            SubscriptionLoad::without_commits(topic_index as u32, topic.partitions, topic.visible_offsets);
        let load = found_group.and_then(|group| self.find_subscription(group, &topic.name)).unwrap_or(&without_commits);
        if !load.is_complete {
            return Err(ScalingError::Incomplete);
        }

        let lag_without_commit = match request.reset_policy {
            Some(ResetPolicy::Earliest) => load.offsets_to_reset.ok_or(ScalingError::Incomplete)?,
            // Until a partition has a commit, every record that arrives while no consumer runs is skipped. So each such
            // partition counts as one offset, which keeps a consumer running.
            Some(ResetPolicy::Latest) => load.partitions_to_reset.into(),
            None if found_group.is_none() => return Err(ScalingError::NoGroup),
            None if load.commit_sum.is_none() => return Err(ScalingError::NoCommit),
            None => u64::from(load.unread == 0 && load.may_have_uncounted_records()),
        };
        let lag_seconds = if request.reset_policy == Some(ResetPolicy::Earliest) && lag_without_commit > 0 {
            // No time lag is worked out for a partition without a commit.
            None
        } else if load.commit_sum.is_none() {
            Some(0.0)
        } else {
            load.lag_seconds
        };
        let (lag, recommendation) = match found_group {
            Some(group) => {
                (load.unread.saturating_add(lag_without_commit), self.recommend_on_topic(group, load, request))
            }
            // The name may be misspelt. One consumer is enough to create a group that is really new.
            None => (lag_without_commit.min(1), Recommendation::for_a_new_group(request)),
        };
        Ok(ScalingFigures {
            lag,
            lag_seconds,
            partitions: topic.partitions,
            uncommitted_partitions: load.uncommitted_partitions,
            members: load.assigned_members,
            recommendation: unless_idle(recommendation, lag, topic.produce_rate, load.assigned_members),
        })
    }

    fn recommend_on_topic(
        &self,
        group: &GroupLoad,
        load: &SubscriptionLoad,
        request: &ScalingRequest,
    ) -> Recommendation {
        let held = group.hold.as_ref().and_then(|hold| match &hold.situations.by_topic[..] {
            [] => Some(&hold.situations.whole_group),
            by_topic => by_topic.iter().find(|(topic, _)| *topic == self.topic_of(load).name).map(|(_, held)| held),
        });
        let recommendation = recommend_or_hold(group, &self.situation_on_topic(group, load), held, request);
        at_most(recommendation, group, self.topic_of(load).partitions)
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
}

/// `held` is the situation before the rebalance that the group is in, if it is in one.
fn recommend_or_hold(
    group: &GroupLoad,
    now: &Situation,
    held: Option<&Situation>,
    request: &ScalingRequest,
) -> Recommendation {
    let fresh = recommend(now, request);
    let (Some(hold), Some(held)) = (&group.hold, held) else { return fresh };
    let before = recommend(held, request);
    // A step down that was on offer stays on offer only if the rebalance may be the result of following it.
    let may_have_followed = !hold.has_grown && now.members <= held.members;
    let replicas = match before.reason {
        Reason::StepDown if !may_have_followed => held.members.div_ceil(request.consumers_per_replica.get()),
        Reason::NoMembers => {
            before.replicas.max(group.members.unwrap_or(0).div_ceil(request.consumers_per_replica.get()))
        }
        _ => before.replicas,
    };
    if group.members == Some(0) {
        return Recommendation { replicas: replicas.max(fresh.replicas), reason: Reason::NoMembers, ..fresh };
    }
    Recommendation { replicas, reason: Reason::Rebalancing, throughput: before.throughput, left_out: fresh.left_out }
}

/// A size that is only held may include members that have no partition.
fn at_most(recommendation: Recommendation, group: &GroupLoad, partitions: u32) -> Recommendation {
    let most = if group.sharing == Sharing::Records { u32::MAX } else { partitions };
    Recommendation { replicas: recommendation.replicas.min(most), ..recommendation }
}

/// Until the produce rate is known, a group without lag stays as it is.
fn unless_idle(
    recommendation: Recommendation,
    lag: u64,
    produce_rate: Option<f32>,
    members: Option<u32>,
) -> Recommendation {
    let nothing_arrives = produce_rate.map_or(members.unwrap_or(0) == 0, |rate| rate == 0.0);
    if lag == 0 && nothing_arrives && recommendation.left_out.blocked_offsets == 0 {
        return Recommendation { replicas: 0, reason: Reason::Idle, ..recommendation };
    }
    recommendation
}
