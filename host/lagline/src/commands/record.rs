//! `lagline record`: writes cycles to a new recording, until a signal or a limit.

use anyhow::{Context, anyhow, bail};
use lagline_config::{Record, Settings};
use lagline_files::WarningLog;
use lagline_runtime::shutdown::StopSignals;
use lagline_runtime::{CommandCycles, Cycle};
use lagline_store::is_out_of_space;
use lagline_store::recording::{Entry, Writer};

pub async fn run(Record { file, duration, snapshots: wanted }: Record, settings: Settings) -> anyhow::Result<()> {
    let mut signals = StopSignals::listen()?;
    // The newest timestamps are recorded too, so that a replay can serve every naming scheme and level of detail.
    let mut cycles = CommandCycles::start(&settings, true).await?;
    let mut writer = Writer::create(&file).map_err(|error| {
        let advice = if is_out_of_space(&error) { "whose disk needs free space" } else { "which must be a new file" };
        anyhow!("cannot record to {}, {advice}: {error}", file.display())
    })?;

    let mut warnings = WarningLog::default();
    let mut snapshots = 0;
    let mut time_is_up = std::pin::pin!(tokio::time::sleep(duration.unwrap_or(std::time::Duration::MAX)));
    while Some(snapshots) != wanted {
        let Cycle { entry, errors, .. } = tokio::select! {
            cycle = cycles.next_cycle() => cycle?,
            () = &mut time_is_up => break,
            () = signals.until_one() => break,
        };
        warnings.update(errors);
        writer.append(&entry).with_context(|| format!("cannot write to {}", file.display()))?;
        if let Entry::Snapshot(snapshot) = entry {
            snapshots += 1;
            tracing::info!(snapshots, positions = snapshot.positions.len(), "snapshot recorded");
        }
    }
    if snapshots == 0 {
        _ = std::fs::remove_file(&file);
        bail!("no snapshot could be collected from Kafka, so nothing was recorded: check --kafka.server");
    }
    tracing::info!("the recording is complete: `lagline replay {}` serves it", file.display());
    Ok(())
}
