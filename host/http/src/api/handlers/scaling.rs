//! The routes for autoscalers. They use the names in Kafka, and no plugin affects them.

use std::time::Duration;

use lagline_engine::scaling::{ResetPolicy, ScalingError, ScalingFigures, ScalingSnapshot};
use lagline_export::catalogue::rounded;
use schemars::JsonSchema;
use serde::Serialize;

use crate::advice;
use crate::api::error::ApiError;
use crate::api::lookup::check_shard;
use crate::api::request::ClusterRequest;
use crate::api::response::{JsonResult, Timestamped, to_json};
use crate::served_cluster::ServedCluster;

const RESET_POLICY_HINT: &str = "to count from a reset policy, request scale/{group}/{topic}/earliest or latest";

#[derive(Serialize, JsonSchema)]
pub struct Scaling {
    /// The number of offsets that the group has yet to consume. It is never null and never a partial sum.
    lag: u64,
    /// How long the oldest unconsumed record has waited.
    lag_seconds: Option<f64>,
    /// The number of consumers needed to consume the lag, and all that is produced meanwhile, in `drain_seconds`. It
    /// is at most `partitions`.
    replicas: u32,
    drain_seconds: f64,
    partitions: u32,
    uncommitted_partitions: u32,
    /// The number of members that are assigned a partition.
    members: Option<u32>,
}

/// What an autoscaler requests in the path.
#[derive(Clone, Copy)]
struct Target<'a> {
    group: &'a str,
    topic: Option<&'a str>,
    reset: Option<ResetPolicy>,
    drain_time: Duration,
}

pub fn recommend(request: &ClusterRequest) -> JsonResult {
    let cluster = request.cluster;
    let target = Target::parse(request)?;
    check_shard(request, target.group)?;
    check_filters(cluster, target)?;
    let topic_requested_for = request_foreign_topic(cluster, target);

    let scaling = request.published.fresh_scaling(request.now).ok_or_else(ApiError::stale)?;
    let snapshot = &scaling.snapshot;
    let age = scaling.cycle_began.elapsed();
    check_excluded_types(cluster, target, snapshot)?;
    // A topic that was first requested after the snapshot's cycle began may exist although the snapshot lacks it.
    let is_topic_pending = topic_requested_for.is_some_and(|requested_for| requested_for <= age);
    let figures = target.evaluate(snapshot).map_err(|error| explain(error, target, is_topic_pending))?;
    let body = Scaling {
        lag: figures.lag,
        lag_seconds: figures.lag_seconds.map(rounded),
        replicas: figures.replicas,
        drain_seconds: target.drain_time.as_secs_f64(),
        partitions: figures.partitions,
        uncommitted_partitions: figures.uncommitted_partitions,
        members: figures.members,
    };
    to_json(&Timestamped::new(body, snapshot.taken_at_unix_ms, age), request.max_bytes)
}

impl<'a> Target<'a> {
    fn parse(request: &ClusterRequest<'a>) -> Result<Self, ApiError> {
        let Some(default_drain_time) = request.cluster.drain_time else {
            return Err(ApiError::not_found(advice::SCALING_IS_OFF));
        };
        let path = request.path;
        let drain_time = match &path.time {
            Some(text) => lagline_files::parse_duration(text),
            None => Some(default_drain_time),
        };
        let Some(drain_time) = drain_time.filter(|time| !time.is_zero()) else {
            return Err(ApiError::bad_request("expected a drain time such as 90s or 5m"));
        };
        let reset = match path.reset.as_deref() {
            None => None,
            Some("earliest") => Some(ResetPolicy::Earliest),
            Some("latest") => Some(ResetPolicy::Latest),
            Some(_) => return Err(ApiError::bad_request("expected earliest or latest as the reset policy")),
        };
        Ok(Self { group: path.group().unwrap_or_default(), topic: path.topic(), reset, drain_time })
    }

    fn evaluate(self, snapshot: &ScalingSnapshot) -> Result<ScalingFigures, ScalingError> {
        match self.topic {
            Some(topic) => snapshot.for_topic(self.group, topic, self.reset, self.drain_time),
            None => snapshot.for_group(self.group, self.drain_time),
        }
    }
}

fn check_filters(cluster: &ServedCluster, target: Target) -> Result<(), ApiError> {
    let settings = &cluster.cycle_settings;
    if !settings.watches_group(target.group) || target.topic.is_some_and(|topic| !settings.topics.keeps(topic)) {
        return Err(ApiError::not_found(advice::FILTERED_OUT));
    }
    Ok(())
}

/// If the topic belongs to another shard, has this shard read it too, and returns for how long it has been requested.
fn request_foreign_topic(cluster: &ServedCluster, target: Target) -> Option<Duration> {
    let topic = target.topic?;
    if cluster.cycle_settings.shard.owns(topic) {
        return None;
    }
    Some(cluster.hints.request_topic(topic))
}

/// A reset policy treats a missing group as a new one. That would be wrong for a group whose type is excluded.
fn check_excluded_types(cluster: &ServedCluster, target: Target, snapshot: &ScalingSnapshot) -> Result<(), ApiError> {
    let without_reset = Target { reset: None, ..target };
    if !cluster.cycle_settings.excluded_types.is_empty()
        && without_reset.evaluate(snapshot) == Err(ScalingError::NoGroup)
    {
        return Err(ApiError::not_found(advice::group_is_missing_or_excluded(target.group)));
    }
    Ok(())
}

fn explain(error: ScalingError, target: Target, is_topic_pending: bool) -> ApiError {
    let group = target.group;
    let topic = target.topic.unwrap_or_default();
    match error {
        ScalingError::NoGroup => ApiError::not_found(format!("there is no group {group:?}; {RESET_POLICY_HINT}")),
        ScalingError::NoCommit => {
            ApiError::not_found(format!("the group has no committed offset to measure from; {RESET_POLICY_HINT}"))
        }
        ScalingError::NoTopic if is_topic_pending => {
            ApiError::unavailable("this shard has not read that topic yet: retry after its next cycle")
        }
        ScalingError::NoTopic => ApiError::not_found(format!("there is no topic {topic:?}")),
        ScalingError::Incomplete => {
            ApiError::unavailable("some of the group's offsets could not be read: /api/v1/clusters says why")
        }
    }
}
