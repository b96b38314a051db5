//! The sink that writes a rolling recording of what each cycle collected.

use std::error::Error;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytesize::ByteSize;
use lagline_export::Feed;
use lagline_export::instruments::{Definition, Instruments};
use lagline_files::{NamedFile, WarningLog};
use lagline_store::is_out_of_space;
use lagline_store::recording::{Entry, Writer};
use tokio::sync::mpsc;

use crate::shared_count::SharedCount;
use crate::sink::Sink;

pub(crate) static UNRECORDED_CYCLES: Definition = Definition::counter(
    "lagline_unrecorded_cycles_total",
    "Cycles that are missing from the recording, because writing to it failed or fell behind.",
)
.otlp("lagline.unrecorded_cycles", "{cycle}");

/// The queue is short because each entry holds a whole snapshot.
const MAX_QUEUED_CYCLES: usize = 2;

/// When the disk is slow, the recorder leaves cycles out instead of delaying them.
pub struct Recorder {
    file: NamedFile,
    max_size: ByteSize,
    sender: mpsc::Sender<Entry>,
    receiver: tokio::sync::Mutex<mpsc::Receiver<Entry>>,
    /// `None` until the recording has been opened, which a full disk can delay.
    writer: Mutex<Option<Writer>>,
    unrecorded_cycles: SharedCount,
}

#[derive(Debug, thiserror::Error)]
#[error("{} {}: {cause}", file.setting, file.path.display())]
struct OpenError {
    file: NamedFile,
    cause: io::Error,
}

impl Recorder {
    pub fn new(file: NamedFile, max_size: ByteSize) -> Self {
        let (sender, receiver) = mpsc::channel(MAX_QUEUED_CYCLES);
        Self {
            file,
            max_size,
            sender,
            receiver: tokio::sync::Mutex::new(receiver),
            writer: Mutex::new(None),
            unrecorded_cycles: SharedCount::default(),
        }
    }

    fn lock_writer(&self) -> MutexGuard<'_, Option<Writer>> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn append(&self, entry: &Entry) -> io::Result<()> {
        match &mut *self.lock_writer() {
            Some(writer) => writer.append(entry),
            unopened => unopened.insert(Writer::rolling(&self.file.path, self.max_size)?).append(entry),
        }
    }
}

#[async_trait::async_trait(?Send)]
impl Sink for Recorder {
    fn name(&self) -> &'static str {
        "recorder"
    }

    /// A full disk does not stop lagline: cycles are left out, with a warning, until there is space.
    fn open(&self) -> Result<(), Box<dyn Error + Send + Sync>> {
        match Writer::rolling(&self.file.path, self.max_size) {
            Ok(writer) => *self.lock_writer() = Some(writer),
            Err(error) if is_out_of_space(&error) => {}
            Err(cause) => return Err(OpenError { file: self.file.clone(), cause }.into()),
        }
        Ok(())
    }

    fn on_collected(&self, entry: &Entry) {
        if self.sender.try_send(entry.clone()).is_err() {
            self.unrecorded_cycles.add(1);
        }
    }

    async fn run(&self, _feed: Feed, instruments: Instruments) {
        self.unrecorded_cycles.observe(&instruments, &UNRECORDED_CYCLES, None);
        let file = format!("{} {}", self.file.setting, self.file.path.display());
        let mut warnings = WarningLog::new(format!("{file}: cycles are recorded again"));
        let health = instruments.output_health().register("Recording".to_owned());
        let mut receiver = self.receiver.lock().await;
        while let Some(entry) = receiver.recv().await {
            let result = self.append(&entry);
            if result.is_err() {
                self.unrecorded_cycles.add(1);
            }
            health.record_attempt(result.is_err());
            warnings.report(result.map_err(|error| format!("{file}: cycles are left out of the recording: {error}")));
        }
    }
}
