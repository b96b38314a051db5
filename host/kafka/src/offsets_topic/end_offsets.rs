//! Keeps requesting the end offsets of the offsets topic's partitions, which show how far behind the reader is.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lagline_engine::BrokerId;
use lagline_engine::collect::{Cluster, OffsetSpec, PartitionRef};
use lagline_engine::model::offsets_topic::NAME;
use lagline_engine::model::{ErrorCause, KafkaError};
use tokio::time::sleep;

use super::state::SharedState;
use super::stop_reason::StopReason;
use crate::acls::Operation;
use crate::librdkafka::{DescribedPartition, DescribedTopic, LibrdkafkaClient};
use crate::settings::Settings;

const MAX_PAUSE: Duration = Duration::from_secs(1);
/// A request gets 1/N of the allowed delay, so that a broker that hangs does not make the others' partitions fall
/// behind.
const TIMEOUTS_PER_DELAY: u32 = 5;

pub struct EndOffsetWatcher {
    state: Arc<SharedState>,
    client: LibrdkafkaClient,
    timeout: Duration,
    settings: Settings,
}

impl EndOffsetWatcher {
    pub fn new(state: Arc<SharedState>, settings: Settings) -> Self {
        let timeout = state.max_delay / TIMEOUTS_PER_DELAY;
        Self { state, client: LibrdkafkaClient::new(settings.clone()), timeout, settings }
    }

    pub async fn disconnect(&self) {
        self.client.disconnect().await;
    }

    pub async fn run(&self) -> StopReason {
        let mut partitions = Vec::new();
        loop {
            if let Err(reason) = self.refresh_partitions(&mut partitions).await {
                return reason;
            }
            let mut by_leader = BTreeMap::<Option<BrokerId>, Vec<i32>>::new();
            for partition in &partitions {
                by_leader.entry(partition.leader).or_default().push(partition.number);
            }
            join_all(by_leader.iter().map(|(&leader, numbers)| self.update_end_offsets(leader, numbers))).await;
            sleep(self.timeout.min(MAX_PAUSE)).await;
        }
    }

    /// Leaves `known` ordered by partition number. After a failed request, the last known leaders stay in use.
    async fn refresh_partitions(&self, known: &mut Vec<DescribedPartition>) -> Result<(), StopReason> {
        match self.client.describe_topic(NAME.into(), self.timeout).await {
            Ok(DescribedTopic::Found { mut partitions, operations }) => {
                if operations.rule_out(Operation::Read) {
                    return Err(StopReason::ReadNotAuthorized);
                }
                if known.is_empty() {
                    self.state.reset(partitions.len());
                } else if partitions.len() != known.len() {
                    return Err(StopReason::LogChanged);
                }
                partitions.sort_unstable_by_key(|partition| partition.number);
                *known = partitions;
            }
            Ok(DescribedTopic::Missing) => return Err(StopReason::TopicMissing),
            Ok(DescribedTopic::Denied) => return Err(StopReason::Denied),
            Err(error) => self.warn(error.context(format!("cannot describe {NAME}"))),
        }
        Ok(())
    }

    async fn update_end_offsets(&self, leader: Option<BrokerId>, numbers: &[i32]) {
        let specs: &[OffsetSpec] = if self.lacks_catch_up_target(numbers) {
            &[OffsetSpec::Latest, OffsetSpec::LastStable]
        } else {
            &[OffsetSpec::Latest]
        };
        let requested_at = Instant::now();
        let offsets = match leader {
            Some(leader) => self.list_offsets(leader, specs, numbers).await,
            None => Vec::new(),
        };
        let mut state = self.state.lock();
        for (index, &number) in numbers.iter().enumerate() {
            let Some(partition) = state.partition_mut(number) else { continue };
            let high_watermark = offsets.get(index).copied().flatten();
            let last_stable_offset = offsets.get(numbers.len() + index).copied().flatten();
            partition.is_unreachable = high_watermark.is_none();
            if let Some(high_watermark) = high_watermark {
                partition.record_high_watermark(high_watermark, requested_at, self.state.max_delay);
            }
            if let Some(last_stable_offset) = last_stable_offset {
                partition.set_catch_up_target(last_stable_offset);
            }
        }
    }

    fn lacks_catch_up_target(&self, numbers: &[i32]) -> bool {
        let mut state = self.state.lock();
        numbers.iter().any(|&number| state.partition_mut(number).is_some_and(|known| !known.has_catch_up_target()))
    }

    /// Like [`Cluster::list_offsets`], but warns of the first error, and gives no offset where there was an error.
    async fn list_offsets(&self, leader: BrokerId, specs: &[OffsetSpec], numbers: &[i32]) -> Vec<Option<u64>> {
        let partitions =
            Vec::from_iter(numbers.iter().map(|&number| PartitionRef { topic: NAME, number, leader_epoch: -1 }));
        let results = self.client.list_offsets(leader, specs, &partitions, self.timeout).await;
        let results = results.unwrap_or_else(|error| vec![Err(error)]);
        if let Some(error) = results.iter().find_map(|result| result.as_ref().err()) {
            let action =
                format!("cannot read the end offsets of {NAME} in 1/{TIMEOUTS_PER_DELAY} of the allowed delay");
            self.warn(error.clone().context(action).with_cause(ErrorCause::OffsetsTopicBehind));
        }
        results.into_iter().map(Result::ok).collect()
    }

    fn warn(&self, error: KafkaError) {
        (self.settings.on_warning)(&error.with_cause(ErrorCause::OffsetsTopic));
    }
}
