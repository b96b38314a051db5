//! Writes recordings: a rolling one beside serving, or a whole one as `lagline record`.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use lagline_export::Board;
use lagline_store::recording::{Entry, Writer};

use crate::StopSignals;
use crate::cli::Record;
use crate::journal::Journal;
use crate::pace::Pace;
use crate::schedule::{Cycle, Needs, Schedule};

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

pub async fn record(Record { file, duration, snapshots: wanted, watch, .. }: Record) -> anyhow::Result<()> {
    let (board, mut signals) = (Arc::new(Board::new(Duration::MAX)), StopSignals::listen()?);
    let pace = Arc::new(Pace::new(watch.collect.cadence()?, false, board.clone()));
    // With newest stamps, so that a replay can serve any names and detail.
    let mut schedule = Schedule::start(
        &watch,
        watch.connection(None, false)?,
        Needs { newest_stamps: true, sizes: false },
        pace,
        board,
    )?;
    let cannot_write = || format!("cannot record to {}, which must be a new file", file.display());
    let mut writer = Writer::create(&file).with_context(cannot_write)?;

    let (mut journal, mut snapshots) = (Journal::default(), 0);
    let mut time_is_up = std::pin::pin!(tokio::time::sleep(duration.unwrap_or(Duration::MAX)));
    while Some(snapshots) != wanted {
        let Cycle { entry, troubles, .. } = tokio::select! {
            cycle = schedule.next() => cycle?,
            () = &mut time_is_up => break,
            () = signals.until_one() => break,
        };
        journal.update(troubles);
        writer.append(&entry).with_context(|| format!("cannot write to {}", file.display()))?;
        if let Entry::Snapshot(snapshot) = entry {
            snapshots += 1;
            tracing::info!(snapshots, positions = snapshot.positions.len(), "recorded");
        }
    }
    if snapshots == 0 {
        _ = std::fs::remove_file(&file);
    }
    ensure!(snapshots > 0, "Kafka gave no snapshot, so nothing was recorded: check --kafka.server");
    tracing::info!("done: `lagline replay {}` serves it", file.display());
    Ok(())
}
