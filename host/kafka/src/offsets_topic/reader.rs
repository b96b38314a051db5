//! Fetches the records of the offsets topic, and applies them to the table.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::model::offsets_topic::{NAME, Progress};
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use lagline_formats::offsets_topic::decode;
use rdkafka::error::{KafkaError as RdKafkaError, RDKafkaErrorCode};
use rdkafka::{Message, Offset};
use tokio::time::sleep;

use super::state::SharedState;
use super::stop_reason::StopReason;
use crate::librdkafka::{Fetcher, ManagedHandle, Role, poll_until};
use crate::settings::Settings;

/// How long one blocking poll lasts.
const POLL_DURATION: Duration = Duration::from_millis(100);
/// How often to check whether the end offset watcher has found a partition to read.
const IDLE_PAUSE: Duration = Duration::from_millis(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);
const PROGRESS_LOG_INTERVAL: Duration = Duration::from_secs(5);
const PROPERTIES: &[(&str, &str)] = &[
    ("isolation.level", "read_committed"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
    ("queued.min.messages", "20000"),
    ("queued.max.messages.kbytes", "8192"),
    ("fetch.max.bytes", "4194304"),
    // By default, a full queue stops fetching for a second.
    ("fetch.queue.backoff.ms", "5"),
    ("reconnect.backoff.max.ms", "1000"),
    ("socket.timeout.ms", "15000"),
];

pub struct Reader {
    state: Arc<SharedState>,
    consumer: ManagedHandle,
    settings: Settings,
}

enum PollOutcome {
    Continue,
    /// librdkafka reported an error that it recovers from by itself.
    Warn(RdKafkaError),
    Stop(StopReason),
}

impl Reader {
    pub fn new(state: Arc<SharedState>, settings: Settings) -> Self {
        Self { state, consumer: ManagedHandle::new(settings.clone(), Role::Reader, PROPERTIES), settings }
    }

    pub async fn disconnect(&self) {
        self.consumer.discard().await;
    }

    /// Reads until there is a reason to stop. `stop_request` is checked, and `report` is called, after each poll.
    pub async fn run(&self, stop_request: &Cell<Option<StopReason>>, report: impl Fn(Progress)) -> StopReason {
        let mut log = CatchUpLog::new(self.state.progress());
        let mut fetcher = None;
        loop {
            match self.poll(&mut fetcher).await {
                Ok(PollOutcome::Continue) => {}
                Ok(PollOutcome::Warn(error)) => self.warn(KafkaErrorKind::Refused.because(error.to_string())),
                Ok(PollOutcome::Stop(reason)) => return reason,
                Err(error) => {
                    self.warn(error);
                    sleep(PAUSE_AFTER_ERROR).await;
                }
            }
            if let Some(reason) = stop_request.get() {
                return reason;
            }
            let progress = self.state.progress();
            if !progress.in_use {
                if self.state.has_caught_up() {
                    log.caught_up(progress);
                    self.state.set_in_use(true);
                } else {
                    log.catching_up(progress);
                }
            }
            report(self.state.progress());
        }
    }

    async fn poll(&self, fetcher: &mut Option<Fetcher>) -> Result<PollOutcome, KafkaError> {
        let partitions = self.fetch_offsets();
        if partitions.is_empty() {
            sleep(IDLE_PAUSE).await;
            return Ok(PollOutcome::Continue);
        }
        let state = self.state.clone();
        self.consumer.fetch(fetcher, NAME.into(), partitions, move |fetcher| apply_records(fetcher, &state)).await
    }

    /// The partitions that are ready to be fetched, each with the offset to start from.
    fn fetch_offsets(&self) -> Vec<(i32, Offset)> {
        let mut offsets = Vec::new();
        for (number, partition) in (0..).zip(&self.state.lock().partitions) {
            match partition.fetch_offset() {
                Some(0) => offsets.push((number, Offset::Beginning)),
                Some(offset) => offsets.push((number, Offset::Offset(offset as i64))),
                None => {}
            }
        }
        offsets
    }

    fn warn(&self, error: KafkaError) {
        (self.settings.on_warning)(&error.context(format!("cannot read {NAME}")).with_cause(ErrorCause::OffsetsTopic));
    }
}

/// Applies the records that arrive within [`POLL_DURATION`]. This blocks the thread.
fn apply_records(fetcher: &Fetcher, shared: &SharedState) -> PollOutcome {
    let deadline = Instant::now() + POLL_DURATION;
    let mut outcome = PollOutcome::Continue;
    while let Some(polled) = poll_until(fetcher.handle(), deadline) {
        let mut state = shared.lock();
        match polled {
            Ok(message) => {
                let record = decode(message.key(), message.payload());
                state.progress.records[record.record_type() as usize] += 1;
                state.table.apply(message.partition() as usize, record);
            }
            Err(RdKafkaError::PartitionEOF(number)) => {
                if let Some(partition) = state.partition_mut(number) {
                    partition.record_end_of_partition();
                }
            }
            Err(error) => match error.rdkafka_error_code() {
                Some(RDKafkaErrorCode::TopicAuthorizationFailed) => return PollOutcome::Stop(StopReason::Denied),
                Some(RDKafkaErrorCode::AutoOffsetReset | RDKafkaErrorCode::LogTruncation) => {
                    return PollOutcome::Stop(StopReason::LogChanged);
                }
                _ => outcome = PollOutcome::Warn(error),
            },
        }
    }

    let next_offsets = fetcher.next_offsets();
    let mut state = shared.lock();
    for (_, number, next_offset) in next_offsets {
        if let Some(partition) = state.partition_mut(number) {
            partition.advance_to(next_offset);
        }
    }
    if state.table.has_misplaced_group() {
        return PollOutcome::Stop(StopReason::MisplacedGroup);
    }
    if state.table.keys() > shared.max_keys {
        return PollOutcome::Stop(StopReason::TooManyKeys);
    }
    outcome
}

/// Logs the progress of one pass from the start of the topic to its end.
struct CatchUpLog {
    started_at: Instant,
    /// The record counts in [`Progress`] include earlier passes.
    earlier_records: u64,
    logged_at: Option<Instant>,
}

impl CatchUpLog {
    fn new(progress: Progress) -> Self {
        Self { started_at: Instant::now(), earlier_records: progress.records.iter().sum(), logged_at: None }
    }

    fn catching_up(&mut self, progress: Progress) {
        let is_due = self.logged_at.is_none_or(|logged_at| logged_at.elapsed() >= PROGRESS_LOG_INTERVAL);
        let unread_offsets = progress.unread_offsets;
        if is_due && unread_offsets > 0 {
            tracing::info!(records = self.records(progress), unread_offsets, "catching up with {NAME}");
            self.logged_at = Some(Instant::now());
        }
    }

    fn caught_up(&self, progress: Progress) {
        let seconds = self.started_at.elapsed().as_millis() as f64 / 1e3;
        tracing::info!(records = self.records(progress), keys = progress.keys, seconds, "caught up with {NAME}");
    }

    fn records(&self, progress: Progress) -> u64 {
        progress.records.iter().sum::<u64>() - self.earlier_records
    }
}
