//! Runs the follower's two tasks, the reader and the end offset watcher, and starts them again after a stop.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::collect::CollectorSettings;
use lagline_engine::model::offsets_topic::{NAME, Progress};
use lagline_engine::model::{DENIAL_PAUSE, ErrorCause, KafkaError, KafkaErrorKind};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::end_offsets::EndOffsetWatcher;
use super::reader::Reader;
use super::state::SharedState;
use super::stop_reason::StopReason;
use crate::settings::Settings;

/// Keeps a table of the commits and groups in the offsets topic, while it is [run](Self::run). Clones share the table.
#[derive(Clone)]
pub struct Follower {
    pub(super) state: Arc<SharedState>,
}

impl Follower {
    /// A partition's groups are unknown while the follower is more than `max_delay` behind on it.
    pub fn new(settings: CollectorSettings, max_delay: Duration) -> Self {
        Self { state: Arc::new(SharedState::new(settings, max_delay)) }
    }

    /// Waits until the first snapshot can be taken. Only one call ever returns.
    pub async fn until_ready(&self) {
        self.state.until_ready().await;
    }

    /// Calls `report` about ten times a second.
    pub async fn run(&self, settings: &Settings, report: impl Fn(Progress)) -> Infallible {
        let (reader, watcher) = self.tasks(settings);
        loop {
            let reason = follow(&reader, &watcher, &report).await;
            (settings.on_warning)(&reason.to_error().context("commits are read with OffsetFetch requests instead"));
            self.state.set_in_use(false);
            self.state.reset(0);
            reader.disconnect().await;
            // librdkafka would keep refreshing the topic's metadata, with a denial each time.
            if reason.pause() >= DENIAL_PAUSE {
                watcher.disconnect().await;
            }
            report(self.state.progress());
            sleep(reason.pause()).await;
        }
    }

    /// Checks that the topic can be read, by reading until the first record or the end.
    pub async fn try_reading(&self, settings: &Settings, timeout: Duration) -> Result<(), KafkaError> {
        let has_read = Notify::new();
        let report = |progress: Progress| {
            if progress.in_use || progress.records.iter().any(|&count| count > 0) {
                has_read.notify_one();
            }
        };
        let (reader, watcher) = self.tasks(settings);
        tokio::select! {
            () = has_read.notified() => Ok(()),
            reason = follow(&reader, &watcher, &report) => Err(reason.to_error()),
            () = sleep(timeout) => {
                let error = KafkaErrorKind::Unreachable.because(format!("no record of {NAME} arrived in time"));
                Err(error.with_cause(ErrorCause::OffsetsTopic).with_cause(ErrorCause::SeeDebugLog))
            }
        }
    }

    fn tasks(&self, settings: &Settings) -> (Reader, EndOffsetWatcher) {
        let settings = settings.with_client_id_suffix("offsets");
        (Reader::new(self.state.clone(), settings.clone()), EndOffsetWatcher::new(self.state.clone(), settings))
    }
}

/// Runs both tasks until one of them has a reason to stop.
///
/// The reader is never cancelled, because its blocking poll would go on writing to the table. When the watcher stops,
/// it leaves its reason for the reader to find between two polls.
async fn follow(reader: &Reader, watcher: &EndOffsetWatcher, report: &impl Fn(Progress)) -> StopReason {
    let stop_request = Cell::new(None);
    let watch = async {
        stop_request.set(Some(watcher.run().await));
        std::future::pending::<Infallible>().await
    };
    tokio::select! {
        never = watch => match never {},
        reason = reader.run(&stop_request, report) => reason,
    }
}
