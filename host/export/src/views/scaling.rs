//! The JSON view of what an autoscaler is told.

use lagline_engine::scaling::{Reason, ScalingFigures, ScalingRequest};
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalogue::rounded;

/// A group's lag, and the replicas that it needs.
#[derive(Serialize, JsonSchema)]
pub struct Scaling {
    /// The number of offsets that the group has yet to consume. It is never null and never a partial sum.
    lag: u64,
    /// How long the oldest unconsumed record has waited.
    lag_seconds: Option<f64>,
    /// The fewest replicas that consume the lag, and all that is produced meanwhile, in `drain_seconds`. It is at most
    /// `partitions`, except for a share group.
    replicas: u32,
    /// Why `replicas` has this value.
    #[schemars(extend("enum" = Reason::ALL.map(Reason::as_str)))]
    reason: &'static str,
    /// The reason as a sentence.
    explanation: &'static str,
    /// The offsets per second that one consumer is taken to read. Null until a member has been seen busy.
    throughput: Option<f64>,
    left_out: LeftOut,
    drain_seconds: f64,
    partitions: u32,
    uncommitted_partitions: u32,
    /// The number of members that are assigned a partition.
    members: Option<u32>,
}

/// Work that adds no replica, because none would help with it.
#[derive(Serialize, JsonSchema)]
struct LeftOut {
    /// The lag on partitions whose committed offset stands still, although their consumer has time to spare.
    stuck_offsets: u64,
    /// The offsets that an open transaction holds back.
    blocked_offsets: u64,
    /// How many partitions get more than one consumer can read.
    hot_partitions: u32,
}

impl Scaling {
    pub fn new(figures: &ScalingFigures, request: &ScalingRequest) -> Self {
        let recommendation = figures.recommendation;
        let left_out = recommendation.left_out;
        Self {
            lag: figures.lag,
            lag_seconds: figures.lag_seconds.map(rounded),
            replicas: recommendation.replicas,
            reason: recommendation.reason.as_str(),
            explanation: explain(recommendation.reason),
            throughput: recommendation.throughput.map(rounded),
            left_out: LeftOut {
                stuck_offsets: left_out.stuck_offsets,
                blocked_offsets: left_out.blocked_offsets,
                hot_partitions: left_out.hot_partitions,
            },
            drain_seconds: request.effective_drain_time().as_secs_f64(),
            partitions: figures.partitions,
            uncommitted_partitions: figures.uncommitted_partitions,
            members: figures.members,
        }
    }
}

fn explain(reason: Reason) -> &'static str {
    match reason {
        Reason::Idle => "No record waits, and none has arrived lately.",
        Reason::NewGroup => "Kafka has no such group. One consumer is enough to create it, if the name is right.",
        Reason::NoMembers => "The group has work to do, and no members.",
        Reason::Rebalancing => "The group's members are changing, so the number from before the rebalance is held.",
        Reason::Measuring => "The rates are not known yet, so the present number is held.",
        Reason::KeepsUp => "The consumers keep up.",
        Reason::Draining => "The consumers are behind, and will drain the backlog in time.",
        Reason::MoreNeeded => "With fewer replicas, the busiest consumer would not drain its backlog in time.",
        Reason::MoreWouldNotHelp => "The group is behind, but more consumers would not drain its backlog sooner.",
        Reason::StepDown => "The group can probably do with fewer consumers.",
        Reason::StepBack => "The group fell behind after it was made smaller, so it goes back to its earlier size.",
    }
}
