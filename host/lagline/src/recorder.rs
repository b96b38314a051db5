//! Writes a rolling recording beside serving.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::Context;
use bytesize::ByteSize;
use lagline_export::Board;
use lagline_store::is_out_of_space;
use lagline_store::recording::{Entry, Writer};

/// Each holds a whole snapshot.
const MAX_WAITING_CYCLES: usize = 2;

/// Writes on a thread of its own, and leaves out cycles rather than delay one.
#[derive(Clone)]
pub struct Recorder {
    entries: SyncSender<Entry>,
    board: Arc<Board>,
}

impl Recorder {
    /// A full disk is no error: cycles are left out, with a warning, until there is space.
    pub fn start(path: &Path, max_size: ByteSize, board: Arc<Board>) -> anyhow::Result<Self> {
        let flag = format!("--record.file {}", path.display());
        let writer = match Writer::rolling(path, max_size) {
            Ok(writer) => Some(writer),
            Err(error) if is_out_of_space(&error) => None,
            Err(error) => return Err(error).context(flag),
        };
        let mut file = RollingFile { path: path.to_owned(), max_size, writer };
        board.record(|health| health.unrecorded_cycles = Some(0));
        let (entries, waiting) = sync_channel(MAX_WAITING_CYCLES);
        let (recorder, span) = (Self { entries, board: board.clone() }, tracing::Span::current());
        std::thread::Builder::new().name("recorder".to_owned()).spawn(move || {
            let (_about_its_cluster, mut was_failing) = (span.entered(), false);
            for outcome in waiting.into_iter().map(|entry| file.append(&entry)) {
                if let Err(error) = &outcome {
                    count_unrecorded(&board);
                    if !was_failing {
                        tracing::warn!("{flag}: cycles are left out: {error}");
                    }
                }
                was_failing = outcome.is_err();
            }
        })?;
        Ok(recorder)
    }

    pub fn offer(&self, entry: Entry) {
        if self.entries.try_send(entry).is_err() {
            count_unrecorded(&self.board);
        }
    }
}

struct RollingFile {
    path: PathBuf,
    max_size: ByteSize,
    /// `None` while the disk has had no space to begin the recording.
    writer: Option<Writer>,
}

impl RollingFile {
    fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            unopened => unopened.insert(Writer::rolling(&self.path, self.max_size)?),
        };
        writer.append(entry)
    }
}

fn count_unrecorded(board: &Board) {
    board.record(|health| *health.unrecorded_cycles.get_or_insert(0) += 1);
}
