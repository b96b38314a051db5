//! Commits how far the probe has read, without joining its group, and times that by coordinator.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use lagline_engine::cluster::Cluster;
use lagline_engine::end_to_end::{Observation, TIMED_OUT};
use lagline_engine::{BrokerId, DENIAL_PAUSE, Fault, FaultKind, upper_snake_case};
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};
use tokio::time::sleep;

use super::Probe;
use crate::errors::no_answer;
use crate::librdkafka::blocking;

const MESSAGES_PER_COMMIT: u32 = 5;
const NO_BROKER: BrokerId = -1;

impl Probe {
    pub(super) async fn commit(&self) -> Infallible {
        let (observe, mut last_coordinator) = (&self.ledger.observe, None);
        let mut is_connected = false;
        loop {
            sleep(self.plan.interval * MESSAGES_PER_COMMIT).await;
            let read = self.ledger.readings().into_iter().filter(|(_, it)| it.since.is_some());
            let offsets: Vec<_> = read.map(|(partition, it)| (partition, it.next)).collect();
            if offsets.is_empty() {
                continue;
            }
            let outcome = match self.coordinator(last_coordinator).await {
                Err(error) if matches!(error.kind, FaultKind::Denied(_)) => Err(Code::GroupAuthorizationFailed),
                // The committer gets an interval to connect, so that this is not timed. On a new cluster its lookup of
                // the coordinator also creates the offsets topic.
                _ if !is_connected => {
                    is_connected = self.committer.current().await.is_ok();
                    continue;
                }
                Ok(coordinator) => {
                    last_coordinator = Some(coordinator);
                    self.commit_once(offsets).await
                }
                Err(_) => Err(Code::CoordinatorNotAvailable),
            };
            match (outcome, last_coordinator) {
                (Err(Code::GroupAuthorizationFailed | Code::TopicAuthorizationFailed), _) => {
                    self.warn(format_args!("commits nothing: it needs Read on the group {}", self.plan.group));
                    self.committer.discard().await;
                    is_connected = false;
                    sleep(DENIAL_PAUSE).await;
                }
                (Ok(time), Some(broker)) if time <= self.plan.timeouts.answer => {
                    observe(Observation::Committed(broker, time))
                }
                (
                    Ok(_) | Err(Code::RequestTimedOut | Code::OperationTimedOut | Code::WaitingForCoordinator),
                    Some(broker),
                ) => {
                    observe(Observation::CommitFailed(broker, TIMED_OUT.into()));
                }
                (Err(code), Some(broker)) => {
                    observe(Observation::CommitFailed(broker, upper_snake_case(&format!("{code:?}")).into()));
                }
                (Err(code), None) => self.warn(format_args!("cannot commit: {code}")),
                (Ok(_), None) => {}
            }
        }
    }

    async fn coordinator(&self, last: Option<BrokerId>) -> Result<BrokerId, Fault> {
        let group = std::slice::from_ref(&self.plan.group);
        let found = self.questions.coordinators(last.unwrap_or(NO_BROKER), group, self.plan.timeouts.answer).await?;
        found.into_iter().next().unwrap_or_else(|| Err(no_answer()))
    }

    async fn commit_once(&self, offsets: Vec<(i32, i64)>) -> Result<Duration, Code> {
        let topic = self.plan.topic.clone();
        let consumer = self.committer.current().await.map_err(|_| Code::Fail)?;
        let committed = blocking(move || -> KafkaResult<Duration> {
            let mut list = TopicPartitionList::new();
            offsets
                .into_iter()
                .try_for_each(|(at, next)| list.add_partition_offset(&topic, at, Offset::Offset(next)))?;
            let began = Instant::now();
            consumer.commit(&list, CommitMode::Sync).map(|()| began.elapsed())
        });
        committed.await.map_err(|_| Code::Fail)?.map_err(|error| error.rdkafka_error_code().unwrap_or(Code::Fail))
    }
}
