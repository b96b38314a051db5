//! `lagline record`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use lagline_export::Board;
use lagline_store::is_out_of_space;
use lagline_store::recording::{Entry, Writer};

use crate::StopSignals;
use crate::cli::Record;
use crate::journal::Journal;
use crate::pace::Pace;
use crate::schedule::{Cycle, Needs, Schedule};

pub async fn run(Record { file, duration, snapshots: wanted, watch, .. }: Record) -> anyhow::Result<()> {
    let (board, mut signals) = (Arc::new(Board::new(Duration::MAX)), StopSignals::listen()?);
    let pace = Arc::new(Pace::new(watch.cadence()?, false, board.clone()));
    // With newest stamps, so that a replay can serve any names and detail.
    let mut schedule = Schedule::start(
        &watch,
        watch.connection(None, false)?,
        Needs { newest_stamps: true, sizes: false },
        pace,
        board,
    )?;
    let mut writer = Writer::create(&file).map_err(|error| {
        let advice = if is_out_of_space(&error) { "whose disk needs free space" } else { "which must be a new file" };
        anyhow!("cannot record to {}, {advice}: {error}", file.display())
    })?;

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
