//! The routes for autoscalers. They use the names in Kafka, and no plugin affects them.

use std::num::NonZeroU32;
use std::time::Duration;

use lagline_engine::scaling::{ResetPolicy, ScalingError, ScalingFigures, ScalingRequest, ScalingSnapshot};
use lagline_export::views::Scaling;

use crate::advice;
use crate::api::error::ApiError;
use crate::api::lookup::check_shard;
use crate::api::query::Parameter;
use crate::api::request::ClusterRequest;
use crate::api::response::{JsonResult, Timestamped, to_json};
use crate::served_cluster::ServedCluster;

const RESET_POLICY_HINT: &str = "to count from a reset policy, request scale/{group}/{topic}/earliest or latest";
const MAX_CONSUMERS_PER_REPLICA: u32 = 10_000;

const CONSUMERS_PER_REPLICA: Parameter =
    Parameter::integer("consumers_per_replica", "How many members of the group each replica runs: by default 1.");
const THROUGHPUT: Parameter = Parameter::number(
    "throughput",
    "The offsets per second that one consumer can read. By default lagline measures it.",
);
const MAX_LAG_SECONDS: Parameter =
    Parameter::number("max_lag_seconds", "A lag in seconds that the group should stay under.");
pub const PARAMETERS: &[Parameter] = &[CONSUMERS_PER_REPLICA, THROUGHPUT, MAX_LAG_SECONDS];

/// What an autoscaler requests in the path and the query.
#[derive(Clone, Copy)]
struct Target<'a> {
    group: &'a str,
    topic: Option<&'a str>,
    request: ScalingRequest,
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
    let body = Scaling::new(&figures, &target.request);
    to_json(&Timestamped::new(body, snapshot.taken_at_unix_ms(), age), request.max_bytes)
}

/// What `scale/{group}` would respond with. `None` if that would be an error.
pub fn of_group(request: &ClusterRequest, kafka_name: &str) -> Option<Scaling> {
    let scaling_request = ScalingRequest::new(request.cluster.drain_time?);
    let figures =
        request.published.fresh_scaling(request.now)?.snapshot.for_group(kafka_name, &scaling_request).ok()?;
    Some(Scaling::new(&figures, &scaling_request))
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
        let reset_policy = match path.reset.as_deref() {
            None => None,
            Some("earliest") => Some(ResetPolicy::Earliest),
            Some("latest") => Some(ResetPolicy::Latest),
            Some(_) => return Err(ApiError::bad_request("expected earliest or latest as the reset policy")),
        };
        let query = &request.query;
        let consumers_per_replica = match query.get(CONSUMERS_PER_REPLICA.name) {
            None => NonZeroU32::MIN,
            Some(text) => {
                text.parse().ok().filter(|count: &NonZeroU32| count.get() <= MAX_CONSUMERS_PER_REPLICA).ok_or_else(
                    || {
                        ApiError::bad_request(format!(
                            "consumers_per_replica: expected a whole number from 1 to {MAX_CONSUMERS_PER_REPLICA}"
                        ))
                    },
                )?
            }
        };
        let request = ScalingRequest {
            drain_time,
            reset_policy,
            consumers_per_replica,
            throughput: query.positive_number(THROUGHPUT.name)?,
            max_lag: query.positive_number(MAX_LAG_SECONDS.name)?.map(Duration::from_secs_f32),
        };
        Ok(Self { group: path.group().unwrap_or_default(), topic: path.topic(), request })
    }

    fn evaluate(self, snapshot: &ScalingSnapshot) -> Result<ScalingFigures, ScalingError> {
        match self.topic {
            Some(topic) => snapshot.for_topic(self.group, topic, &self.request),
            None => snapshot.for_group(self.group, &self.request),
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
    let without_reset = Target { request: ScalingRequest { reset_policy: None, ..target.request }, ..target };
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
