//! Writes a rolling recording beside serving.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::Context;
use bytesize::ByteSize;
use lagline_export::Board;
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
    pub fn start(path: &Path, max_size: ByteSize, board: Arc<Board>) -> anyhow::Result<Self> {
        let flag = format!("--record.file {}", path.display());
        let mut writer = Writer::rolling(path, max_size).context(flag.clone())?;
        board.record(|health| health.unrecorded_cycles = Some(0));
        let (entries, waiting) = sync_channel(MAX_WAITING_CYCLES);
        let (recorder, span) = (Self { entries, board: board.clone() }, tracing::Span::current());
        std::thread::Builder::new().name("recorder".to_owned()).spawn(move || {
            let (_about_its_cluster, mut was_failing) = (span.entered(), false);
            for outcome in waiting.into_iter().map(|entry| writer.append(&entry)) {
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

fn count_unrecorded(board: &Board) {
    board.record(|health| *health.unrecorded_cycles.get_or_insert(0) += 1);
}
