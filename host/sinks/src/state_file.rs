//! The sink that keeps the state file up to date. When the disk is slow, it skips to the newest state.

use std::error::Error;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagline_export::Feed;
use lagline_export::instruments::{Definition, Instruments};
use lagline_files::{NamedFile, WarningLog};
use lagline_store::is_out_of_space;
use lagline_store::state::{SavedState, StateError};
use tokio::sync::watch;

use crate::shared_count::SharedCount;
use crate::sink::{CycleOutcome, Sink};

pub(crate) static FAILED_WRITES: Definition =
    Definition::counter("lagline_state_write_failures_total", "Failed attempts to write the state file.")
        .otlp("lagline.state.write_failures", "{write}");

pub struct StateFile {
    file: NamedFile,
    /// The newest state, until the attempt to write it has ended.
    pending: watch::Sender<Option<Arc<SavedState>>>,
    writes: Mutex<PastWrites>,
    failed_writes: SharedCount,
}

struct PastWrites {
    /// What the file holds. `None` until a write has succeeded.
    last_written: Option<Arc<SavedState>>,
    warnings: WarningLog,
}

#[derive(Debug, thiserror::Error)]
enum OpenError {
    #[error("{} {}: {cause}", file.setting, file.path.display())]
    Read { file: NamedFile, cause: StateError },
    #[error("{} {}: the file's folder must exist and be writable: {cause}", file.setting, file.path.display())]
    Write { file: NamedFile, cause: io::Error },
}

impl StateFile {
    pub fn new(file: NamedFile) -> Self {
        let warnings = WarningLog::new(format!("{} {}: the file is written again", file.setting, file.path.display()));
        Self {
            file,
            pending: watch::Sender::new(None),
            writes: Mutex::new(PastWrites { last_written: None, warnings }),
            failed_writes: SharedCount::default(),
        }
    }

    fn past_writes(&self) -> MutexGuard<'_, PastWrites> {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_if_changed(&self, state: &Arc<SavedState>) -> io::Result<()> {
        let mut writes = self.past_writes();
        if writes.last_written.as_ref() != Some(state) {
            state.write(&self.file.path)?;
        }
        // An equal state is kept too, so that the older copy is freed.
        writes.last_written = Some(state.clone());
        Ok(())
    }

    fn count_and_log(&self, result: io::Result<()>) {
        if result.is_err() {
            self.failed_writes.add(1);
        }
        let NamedFile { setting, path } = &self.file;
        self.past_writes().warnings.report(result.map_err(|error| {
            format!("{setting} {}: cannot write the file, and will try again after each cycle: {error}", path.display())
        }));
    }

    async fn next_pending(&self) -> Option<Arc<SavedState>> {
        self.pending.subscribe().wait_for(Option::is_some).await.ok()?.clone()
    }

    /// A newer state, which arrived during the write, stays pending.
    fn clear_pending(&self, attempted: &Arc<SavedState>) {
        self.pending.send_if_modified(|pending| pending.take_if(|state| Arc::ptr_eq(state, attempted)).is_some());
    }
}

#[async_trait::async_trait(?Send)]
impl Sink for StateFile {
    fn name(&self) -> &'static str {
        "state"
    }

    /// Writes back what the file holds, so that a missing folder or permission shows at the start.
    /// A full disk does not stop lagline: each cycle tries the write again.
    fn open(&self) -> Result<(), Box<dyn Error + Send + Sync>> {
        let state =
            SavedState::read(&self.file.path).map_err(|cause| OpenError::Read { file: self.file.clone(), cause })?;
        match self.write_if_changed(&Arc::new(state)) {
            Err(cause) if !is_out_of_space(&cause) => {
                return Err(OpenError::Write { file: self.file.clone(), cause }.into());
            }
            result => self.count_and_log(result),
        }
        Ok(())
    }

    fn on_published(&self, outcome: &CycleOutcome<'_>) {
        self.pending.send_replace(Some(Arc::new((outcome.saved_state)())));
    }

    async fn run(&self, _feed: Feed, instruments: Instruments) {
        self.failed_writes.observe(&instruments, &FAILED_WRITES, None);
        while let Some(state) = self.next_pending().await {
            let result = self.write_if_changed(&state);
            self.count_and_log(result);
            self.clear_pending(&state);
        }
    }

    async fn flush(&self) {
        _ = self.pending.subscribe().wait_for(Option::is_none).await;
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::testing::Harness;

    fn state_file(path: &Path) -> StateFile {
        StateFile::new(NamedFile::new("--state", path))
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

        std::fs::write(&path, "another program's file").unwrap();
        assert!(state_file(&path).open().is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "another program's file");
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
