//! Commits how far the probe has consumed, without joining its group, and times each commit by coordinator.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use lagline_engine::BrokerId;
use lagline_engine::collect::Cluster;
use lagline_engine::model::end_to_end::{Observation, TIMED_OUT};
use lagline_engine::model::{DENIAL_PAUSE, KafkaError, KafkaErrorKind, Resource, upper_snake_case};
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as ErrorCode};
use rdkafka::{Offset, TopicPartitionList};
use tokio::time::sleep;

use super::probe::Probe;
use crate::errors::timed_out;
use crate::librdkafka::run_blocking;

const MESSAGES_PER_COMMIT: u32 = 5;
const NO_BROKER: BrokerId = -1;

pub async fn run(probe: &Probe) -> Infallible {
    let mut last_coordinator = None;
    let mut is_connected = false;
    loop {
        sleep(probe.plan.interval * MESSAGES_PER_COMMIT).await;
        let offsets = consumed_offsets(probe);
        if offsets.is_empty() {
            continue;
        }
        let result = match find_coordinator(probe, last_coordinator).await {
            Err(error) if matches!(error.kind, KafkaErrorKind::Denied(_)) => Err(ErrorCode::GroupAuthorizationFailed),
            // The committer connects one pause ahead of its first commit, so that connecting is not timed. On a new
            // cluster, its lookup of the coordinator also creates the offsets topic.
            _ if !is_connected => {
                is_connected = probe.committer.current().await.is_ok();
                continue;
            }
            Ok(coordinator) => {
                last_coordinator = Some(coordinator);
                commit(probe, offsets).await
            }
            Err(_) => Err(ErrorCode::CoordinatorNotAvailable),
        };
        if let Err(ErrorCode::GroupAuthorizationFailed | ErrorCode::TopicAuthorizationFailed) = result {
            let message = format!("it needs Read on the group {}", probe.plan.group);
            probe.warn("cannot commit", KafkaErrorKind::Denied(Resource::Group).because(message));
            probe.committer.discard().await;
            is_connected = false;
            sleep(DENIAL_PAUSE).await;
        } else if let Some(coordinator) = last_coordinator {
            probe.tracker.observe(observation(coordinator, result, probe.plan.timeouts.response));
        } else if let Err(code) = result {
            probe.warn("cannot commit", KafkaErrorKind::Refused.because(code.to_string()));
        }
    }
}

/// The next offset of each partition from which a message has arrived.
fn consumed_offsets(probe: &Probe) -> Vec<(i32, i64)> {
    let mut offsets = Vec::new();
    for (partition, cursor) in probe.tracker.cursors() {
        if cursor.first_receipt_at.is_some() {
            offsets.push((partition, cursor.next_offset));
        }
    }
    offsets
}

async fn find_coordinator(probe: &Probe, last_coordinator: Option<BrokerId>) -> Result<BrokerId, KafkaError> {
    let groups = std::slice::from_ref(&probe.plan.group);
    let first_to_try = last_coordinator.unwrap_or(NO_BROKER);
    let mut results = probe.admin.find_coordinators(first_to_try, groups, probe.plan.timeouts.response).await?;
    results.pop().ok_or_else(timed_out)?
}

/// Returns how long the commit took.
async fn commit(probe: &Probe, offsets: Vec<(i32, i64)>) -> Result<Duration, ErrorCode> {
    let topic = probe.plan.topic.clone();
    let committer = probe.committer.current().await.map_err(|_| ErrorCode::Fail)?;
    let timed_commit = move || -> KafkaResult<Duration> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition_offset(&topic, partition, Offset::Offset(offset))?;
        }
        let started_at = Instant::now();
        committer.commit(&list, CommitMode::Sync)?;
        Ok(started_at.elapsed())
    };
    let result = run_blocking(timed_commit).await.map_err(|_| ErrorCode::Fail)?;
    result.map_err(|error| error.rdkafka_error_code().unwrap_or(ErrorCode::Fail))
}

fn observation(coordinator: BrokerId, result: Result<Duration, ErrorCode>, timeout: Duration) -> Observation {
    match result {
        Ok(duration) if duration <= timeout => Observation::Committed(coordinator, duration),
        Ok(_) | Err(ErrorCode::RequestTimedOut | ErrorCode::OperationTimedOut | ErrorCode::WaitingForCoordinator) => {
            Observation::CommitFailed(coordinator, TIMED_OUT.into())
        }
        Err(code) => Observation::CommitFailed(coordinator, upper_snake_case(&format!("{code:?}")).into()),
    }
}

#[test]
fn a_late_commit_counts_as_timed_out_and_another_failure_has_the_name_of_its_error() {
    let timeout = Duration::from_secs(5);
    let failed = |reason: &str| Observation::CommitFailed(1, reason.into());
    assert_eq!(observation(1, Ok(timeout), timeout), Observation::Committed(1, timeout));
    assert_eq!(observation(1, Ok(timeout * 2), timeout), failed("TIMED_OUT"));
    assert_eq!(observation(1, Err(ErrorCode::NotCoordinator), timeout), failed("NOT_COORDINATOR"));
}
