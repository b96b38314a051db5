//! The sink that keeps the state file and the trends file up to date. When the disk is slow, it skips to the newest.

use std::error::Error;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_export::Feed;
use lagline_export::instruments::{Definition, Instruments};
use lagline_files::{NamedFile, WarningLog};
use lagline_store::is_out_of_space;
use lagline_store::state::SavedState;
use lagline_store::state::trends::{self, EncodedTrends};
use tokio::sync::watch;

use crate::notification_queue::Queue;
use crate::shared_count::SharedCount;
use crate::sink::{CycleOutcome, Sink};

pub(crate) static FAILED_WRITES: Definition = Definition::counter(
    "lagline_state_write_failures_total",
    "Failed attempts to write the state that outlasts a restart.",
)
.otlp("lagline.state.write_failures", "{write}");

pub struct StateFile {
    file: NamedFile,
    /// The queues of the alert receivers, whose undelivered notifications are saved too.
    queues: Vec<Queue>,
    work: watch::Sender<Work>,
    writes: Mutex<PastWrites>,
    failed_writes: SharedCount,
}

struct Work {
    /// The newest alerts and plugin state.
    state: Arc<SavedState>,
    /// The newest trends, until the attempt to write them begins.
    trends: Option<EncodedTrends>,
    /// Each request for a write has a number.
    last_requested: u64,
    last_attempted: u64,
}

struct PastWrites {
    /// What the state file holds. `None` until a write has succeeded.
    last_written: Option<SavedState>,
    /// Whether the last attempt to write the trends failed, and with which error.
    trends_error: Option<String>,
    warnings: WarningLog,
}

#[derive(Debug, thiserror::Error)]
#[error("{} {}: the file's folder must exist and be writable: {cause}", file.setting, file.path.display())]
struct OpenError {
    file: NamedFile,
    cause: io::Error,
}

impl StateFile {
    /// `state` is what the file held. Its undelivered notifications must already be in `queues`.
    pub fn new(file: NamedFile, state: SavedState, queues: Vec<Queue>) -> Self {
        let warnings = WarningLog::new(format!("{} {}: the file is written again", file.setting, file.path.display()));
        Self {
            file,
            queues,
            work: watch::Sender::new(Work {
                state: Arc::new(state),
                trends: None,
                last_requested: 0,
                last_attempted: 0,
            }),
            writes: Mutex::new(PastWrites { last_written: None, trends_error: None, warnings }),
            failed_writes: SharedCount::default(),
        }
    }

    pub fn save_trends(&self, trends: EncodedTrends) {
        self.request_write(|work| work.trends = Some(trends));
    }

    /// Returns the request's number.
    fn request_write(&self, change: impl FnOnce(&mut Work)) -> u64 {
        let mut number = 0;
        self.work.send_modify(|work| {
            change(work);
            work.last_requested += 1;
            number = work.last_requested;
        });
        number
    }

    fn past_writes(&self) -> MutexGuard<'_, PastWrites> {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_state_if_changed(&self) -> io::Result<()> {
        // The alerts are taken before the queues, so an alert that the file shows as fired has its notification there too.
        let state = self.work.borrow().state.clone();
        let undelivered = self.queues.iter().map(|queue| (queue.receiver().clone(), queue.undelivered()));
        let undelivered = undelivered.filter(|(_, events)| !events.is_empty()).collect();
        let state = SavedState { undelivered, ..SavedState::clone(&state) };

        let mut writes = self.past_writes();
        if writes.last_written.as_ref() != Some(&state) {
            state.write(&self.file.path)?;
        }
        // An equal state is kept too, so that the older copy is freed.
        writes.last_written = Some(state);
        Ok(())
    }

    fn write_all(&self) {
        let mut request = 0;
        let mut new_trends = None;
        self.work.send_modify(|work| {
            request = work.last_requested;
            new_trends = work.trends.take();
        });
        let state_result = self.write_state_if_changed();
        let trends_result = new_trends.map(|new| new.write(&trends::path_beside(&self.file.path)));
        self.count_and_log(state_result, trends_result);
        self.work.send_modify(|work| work.last_attempted = request);
    }

    /// `trends_result` is `None` if there were no new trends to write.
    fn count_and_log(&self, state_result: io::Result<()>, trends_result: Option<io::Result<()>>) {
        if state_result.is_err() || matches!(trends_result, Some(Err(_))) {
            self.failed_writes.add(1);
        }
        let mut writes = self.past_writes();
        if let Some(result) = trends_result {
            writes.trends_error = result.err().map(|error| error.to_string());
        }
        let error = state_result.err().map(|error| error.to_string()).or(writes.trends_error.clone());
        let NamedFile { setting, path } = &self.file;
        writes.warnings.update(error.map(|error| {
            format!("{setting} {}: cannot write the file, and will try again after each cycle: {error}", path.display())
        }));
    }
}

#[async_trait::async_trait(?Send)]
impl Sink for StateFile {
    fn name(&self) -> &'static str {
        "state"
    }

    /// Writes back what the file held, so that a missing folder or permission shows at the start.
    /// A full disk does not stop lagline: each cycle tries the write again.
    fn open(&self) -> Result<(), Box<dyn Error + Send + Sync>> {
        match self.write_state_if_changed() {
            Err(cause) if !is_out_of_space(&cause) => return Err(OpenError { file: self.file.clone(), cause }.into()),
            result => self.count_and_log(result, None),
        }
        Ok(())
    }

    fn on_published(&self, outcome: &CycleOutcome<'_>) {
        let state = Arc::new((outcome.saved_state)());
        self.request_write(|work| work.state = state);
    }

    async fn run(&self, _feed: Feed, instruments: Instruments) {
        self.failed_writes.observe(&instruments, &FAILED_WRITES, None);
        let mut work = self.work.subscribe();
        let watch_queues = || FuturesUnordered::from_iter(self.queues.iter().map(Queue::next_change));
        let mut queue_changes = watch_queues();
        loop {
            // A delivered notification leaves the file at once, so that a crash does not have it delivered again.
            tokio::select! {
                _ = async { work.wait_for(|work| work.last_requested > work.last_attempted).await.is_ok() } => {}
                Some(()) = queue_changes.next() => {}
            }
            queue_changes = watch_queues();
            self.write_all();
        }
    }

    async fn flush(&self) {
        let request = self.request_write(|_| {});
        _ = self.work.subscribe().wait_for(|work| work.last_attempted >= request).await;
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::testing::Harness;

    fn state_file(path: &Path) -> StateFile {
        StateFile::new(NamedFile::new("--state", path), SavedState::read(path).unwrap(), Vec::new())
    }

    fn state(cluster_id: &str) -> SavedState {
        SavedState { cluster_id: Some(cluster_id.into()), ..SavedState::default() }
    }

    fn end_cycle(sink: &StateFile, cluster_id: &str) {
        sink.on_published(&CycleOutcome { alert_events: &[], saved_state: &|| state(cluster_id) });
    }

    #[test]
    fn only_opening_creates_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        let sink = state_file(&path);
        assert!(!path.exists());
        sink.open().unwrap();
        assert!(path.exists());
    }

    #[test]
    fn opening_keeps_what_the_file_holds() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        state("saved").write(&path).unwrap();
        state_file(&path).open().unwrap();
        assert_eq!(SavedState::read(&path).unwrap(), state("saved"));
    }

    #[test]
    fn a_missing_folder_is_an_error_that_names_the_setting() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("missing/state");
        let error = state_file(&path).open().unwrap_err().to_string();
        assert!(error.starts_with(&format!("--state {}: the file's folder must exist", path.display())), "{error}");
    }

    #[tokio::test]
    async fn the_newest_state_is_in_the_file_after_a_flush() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        let sink = state_file(&path);
        sink.open().unwrap();
        end_cycle(&sink, "older");
        end_cycle(&sink, "newest");
        let harness = Harness::new();
        harness.run(&sink, sink.flush()).await;
        assert_eq!(SavedState::read(&path).unwrap(), state("newest"));
        assert_eq!(harness.metric("lagline_state_write_failures_total").await, Some(0.0));
    }

    #[tokio::test]
    async fn an_unchanged_state_is_not_written_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        state("same").write(&path).unwrap();
        let sink = state_file(&path);
        sink.open().unwrap();
        std::fs::remove_file(&path).unwrap();
        end_cycle(&sink, "same");
        Harness::new().run(&sink, sink.flush()).await;
        assert!(!path.exists());
    }

    #[tokio::test]
    async fn a_failed_write_is_counted_and_tried_again_after_the_next_cycle() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        let sink = state_file(&path);
        sink.open().unwrap();
        let harness = Harness::new();
        let test = async {
            std::fs::remove_dir_all(&folder).unwrap();
            end_cycle(&sink, "new");
            sink.flush().await;
            assert_eq!(harness.metric("lagline_state_write_failures_total").await, Some(1.0));

            std::fs::create_dir(&folder).unwrap();
            end_cycle(&sink, "new");
            sink.flush().await;
        };
        harness.run(&sink, test).await;
        assert_eq!(SavedState::read(&path).unwrap(), state("new"));
        assert_eq!(harness.metric("lagline_state_write_failures_total").await, Some(1.0));
    }
}
