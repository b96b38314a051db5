//! Watches Kafka until a group has a cause, or is seen to need none.

use anyhow::{anyhow, bail};
use lagline_config::{Settings, Why};
use lagline_engine::model::{Course, Group, Status, escape_controls};
use lagline_export::views::Views;
use lagline_files::WarningLog;
use lagline_runtime::{CommandCycles, logging};
use lagline_store::recording::Entry;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

/// Returns the group as a row of the API. All groups are read, because some causes show only beside other groups.
pub async fn until_explained(why: &Why, mut settings: Settings) -> anyhow::Result<Value> {
    settings.monitoring.restrict_to_lag(None)?;
    let mut cycles = CommandCycles::start(&settings, false).await?;
    let deadline = Instant::now() + why.wait;
    let mut warnings = WarningLog::default();
    let mut last_row = None;
    let mut snapshots = 0;
    while let Ok(cycle) = timeout_at(deadline, cycles.next_cycle()).await {
        let cycle = cycle?;
        let snapshot = match &cycle.entry {
            Entry::Snapshot(snapshot) => snapshot,
            Entry::Failure { .. } if snapshots == 0 => bail!(escape_controls(&cycle.errors.join("; "))),
            Entry::Failure { .. } => {
                warnings.update(cycle.errors);
                last_row = None;
                continue;
            }
        };
        warnings.update(cycle.errors.clone());
        let Some(index) = snapshot.find_group(&why.group) else {
            let advice = if snapshot.summary.listing_complete {
                "`lagline lag` lists them"
            } else {
                "a coordinator or a source plugin did not respond"
            };
            bail!("no group {:?} is known: {advice}", why.group);
        };
        last_row = Some(serde_json::to_value(Views::of(snapshot).group(index))?);
        if is_explained(&snapshot.groups[index as usize]) {
            break;
        }
        snapshots += 1;
        if snapshots == 3 {
            logging::queue::write_line(
                "watching the group to learn why it is behind; --url asks a running lagline instead",
            );
        }
    }
    last_row.ok_or_else(|| anyhow!("no snapshot could be collected from Kafka in time"))
}

fn is_explained(group: &Group) -> bool {
    let is_working = matches!(group.trend.course, Course::CaughtUp | Course::KeepingPace | Course::Recovering);
    group.cause.is_some() || (is_working && group.trend.status == Status::Ok)
}
