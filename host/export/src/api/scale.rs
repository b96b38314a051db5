//! The scaling routes. They use Kafka's names, and nothing that a plugin does reaches them.

use lagline_engine::demand::{Need, Reset, Unanswerable};
use schemars::JsonSchema;
use serde::Serialize;

use super::request::Request;
use super::{Outcome, Refusal};
use crate::catalogue::rounded;

#[derive(Serialize, JsonSchema)]
pub(super) struct Scaling {
    /// Offsets that its consumers have yet to read. It is never null or a part of the whole.
    lag: u64,
    /// How long the oldest of them has waited.
    lag_seconds: Option<f64>,
    /// It takes so many to work off the lag, and all that is produced meanwhile, in `drain_seconds`. At most `partitions`.
    replicas: u32,
    drain_seconds: f64,
    partitions: u32,
    uncommitted_partitions: u32,
    /// Those that hold a partition.
    members: Option<u32>,
}

pub(super) fn answer(request: &Request) -> Outcome {
    let source = request.source;
    let usual_time =
        source.drain_time.ok_or_else(|| Refusal::not_found("the scaling routes are off: see --scale.enabled"))?;
    let drain_time = request.argument("time").map_or(Some(usual_time), lagline_files::parse_duration);
    let drain_time =
        drain_time.filter(|it| !it.is_zero()).ok_or_else(|| Refusal::bad("expected a time such as 90s or 5m"))?;
    let reset = match request.argument("reset") {
        None => None,
        Some("earliest") => Some(Reset::Earliest),
        Some("latest") => Some(Reset::Latest),
        Some(_) => return Err(Refusal::bad("expected earliest or latest as the reset policy")),
    };
    let (group, topic) = (request.argument("group").unwrap_or_default(), request.argument("topic"));
    request.check_shard(group)?;
    if !source.watched.watches_group(group) || topic.is_some_and(|it| !source.watched.topics.keeps(it)) {
        return Err(Refusal::not_found("lagline's filters leave that out: see --group.filter and --topic.filter"));
    }

    let foreign = topic.filter(|it| !source.watched.shard.owns(it));
    let wished_for = foreign.map(|topic| source.board.wish_for(topic));
    let (demand, age) = source.board.demand().ok_or_else(Refusal::stale)?;
    let need = |reset| match topic {
        Some(topic) => demand.on_topic(group, topic, reset, drain_time),
        None => demand.of_group(group, drain_time),
    };
    if !source.watched.excluded_kinds.is_empty() && need(None) == Err(Unanswerable::NoGroup) {
        return Err(Refusal::not_found(format!("there is no group {group:?}, or --group.exclude-types leaves it out")));
    }
    let advice = "to count from a reset policy, ask for scale/{group}/{topic}/earliest or latest";
    let Need { lag, lag_seconds, partitions, uncommitted_partitions, members, replicas } =
        need(reset).map_err(|why| match why {
            Unanswerable::NoGroup => Refusal::not_found(format!("there is no group {group:?}; {advice}")),
            Unanswerable::NoCommit => Refusal::not_found(format!("the group has no commit there; {advice}")),
            Unanswerable::NoTopic if wished_for.is_some_and(|time| time <= age) => {
                Refusal::unavailable("this shard has yet to read that topic: ask again after its next cycle")
            }
            Unanswerable::NoTopic => Refusal::not_found(format!("there is no topic {:?}", topic.unwrap_or_default())),
            Unanswerable::Incomplete => {
                Refusal::unavailable("a part of it could not be read: /api/v1/clusters says why")
            }
        })?;
    let (lag_seconds, drain_seconds) = (lag_seconds.map(rounded), drain_time.as_secs_f64());
    request.dater(demand.taken_at_unix_ms, age).date(Scaling {
        lag,
        lag_seconds,
        replicas,
        drain_seconds,
        partitions,
        uncommitted_partitions,
        members,
    })
}
