//! `lagline lag`: shows lag in the terminal, straight from Kafka, or waits until it is within limits.

mod tables;
mod thresholds;

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail};
use lagline_config::{Lag, Settings};
use lagline_engine::model::{Snapshot, escape_controls};
use lagline_export::json;
use lagline_export::views::{Group, Views};
use lagline_files::WarningLog;
use lagline_runtime::shutdown::StopSignals;
use lagline_runtime::{CommandCycles, Cycle, logging};
use lagline_store::recording::Entry;
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use self::thresholds::Limits;
pub use self::thresholds::OverLimit;

/// How long the first table waits for timestamp lookups to give every lag in seconds.
const TIME_LAG_WAIT: Duration = Duration::from_secs(10);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Serialize)]
struct Groups<'a> {
    groups: Vec<Group<'a>>,
}

pub async fn run(lag: Lag, mut settings: Settings) -> anyhow::Result<()> {
    settings.monitoring.restrict_to_lag(lag.group.as_deref())?;
    let all = CommandCycles::start(&settings, false).await?;
    let is_single_table = !lag.watch && !lag.json && lag.max_lag.is_none() && lag.max_seconds.is_none();
    let mut rate_wait = Duration::ZERO;
    if is_single_table && !lag.quick {
        rate_wait = settings.monitoring.time_to_first_rates();
        if io::stderr().is_terminal() {
            logging::queue::write_line(&format!("measuring the rates for up to {rate_wait:.0?}; --quick skips that"));
        }
    }
    let mut cycles = Cycles { all, first_snapshot_at: None, is_warming_up: lag.wait.is_none(), rate_wait };
    let mut signals = StopSignals::listen()?;
    let command = async {
        match lag.wait {
            _ if lag.watch => watch(&lag, &mut cycles).await,
            Some(timeout) => wait_for_limits(&lag, &mut cycles, Instant::now() + timeout).await,
            None => show_once(&lag, &mut cycles).await,
        }
    };
    tokio::select! {
        result = command => result,
        () = signals.until_one() => if lag.watch { Ok(()) } else { Err(anyhow!("interrupted")) },
    }
}

/// The cycles, without those at the start whose lags in seconds or rates are not known yet.
struct Cycles {
    all: CommandCycles,
    is_warming_up: bool,
    rate_wait: Duration,
    first_snapshot_at: Option<Instant>,
}

impl Cycles {
    async fn next(&mut self) -> anyhow::Result<Cycle> {
        loop {
            let cycle = self.all.next_cycle().await?;
            if let Entry::Snapshot(snapshot) = &cycle.entry {
                let waited = self.first_snapshot_at.get_or_insert_with(Instant::now).elapsed();
                self.is_warming_up &= (waited < TIME_LAG_WAIT && lacks_time_lags(snapshot))
                    || (waited < self.rate_wait && lacks_rates(snapshot));
                if self.is_warming_up {
                    continue;
                }
            }
            return Ok(cycle);
        }
    }
}

fn lacks_rates(snapshot: &Snapshot) -> bool {
    snapshot.positions().any(|position| position.lag.offsets().is_some() && position.trend.consume_rate.is_none())
}

fn lacks_time_lags(snapshot: &Snapshot) -> bool {
    snapshot.positions().any(|position| position.lag.offsets().is_some() && position.trend.time_lag.is_none())
}

fn cycle_error(cycle: &Cycle) -> anyhow::Error {
    anyhow!(escape_controls(&cycle.errors.join("; ")))
}

async fn show_once(lag: &Lag, cycles: &mut Cycles) -> anyhow::Result<()> {
    let cycle = cycles.next().await?;
    let Entry::Snapshot(snapshot) = &cycle.entry else { return Err(cycle_error(&cycle)) };
    WarningLog::default().update(cycle.errors.clone());
    _ = show(lag, snapshot, "");
    judge(lag, snapshot)
}

async fn wait_for_limits(lag: &Lag, cycles: &mut Cycles, deadline: Instant) -> anyhow::Result<()> {
    let mut warnings = WarningLog::default();
    let mut last_snapshot: Option<Arc<Snapshot>> = None;
    let mut verdict = Err(anyhow!("no snapshot could be collected from Kafka in time"));
    while let Ok(cycle) = timeout_at(deadline, cycles.next()).await {
        let cycle = cycle?;
        warnings.update(cycle.errors.clone());
        let Entry::Snapshot(snapshot) = cycle.entry else {
            last_snapshot = None;
            verdict = Err(cycle_error(&cycle));
            continue;
        };
        verdict = judge(lag, &snapshot);
        last_snapshot = Some(snapshot);
        match &verdict {
            Ok(()) => break,
            Err(reason) => logging::queue::write_line(&format!("waiting: {reason}")),
        }
    }
    if let Some(snapshot) = last_snapshot {
        _ = show(lag, &snapshot, "");
    }
    verdict
}

/// Returns when the reader of standard output has left.
async fn watch(lag: &Lag, cycles: &mut Cycles) -> anyhow::Result<()> {
    let clears_screen = !lag.json && io::stdout().is_terminal();
    let separator = match (clears_screen, lag.json) {
        (true, _) => CLEAR_SCREEN,
        (false, false) => "\n",
        (false, true) => "",
    };
    let mut warnings = WarningLog::default();
    loop {
        let Cycle { entry, mut errors, .. } = cycles.next().await?;
        if let Entry::Snapshot(snapshot) = entry {
            if show(lag, &snapshot, separator).is_err() {
                return Ok(());
            }
            // A screen that was cleared needs its warnings again.
            if clears_screen {
                warnings = WarningLog::default();
            }
            if let Err(error) = judge(lag, &snapshot) {
                errors.push(error.to_string());
            }
        }
        warnings.update(errors);
    }
}

fn judge(lag: &Lag, snapshot: &Snapshot) -> anyhow::Result<()> {
    let limits = Limits { offsets: lag.max_lag, seconds: lag.max_seconds };
    if let Some(group) = &lag.group
        && snapshot.groups.is_empty()
    {
        if snapshot.summary.listing_complete {
            bail!("there is no group {group:?}: `lagline lag` lists them");
        }
        limits.check(snapshot, true)?;
        bail!("no group {group:?} is known, but a coordinator or a source plugin did not respond");
    }
    Ok(limits.check(snapshot, lag.group.is_some())?)
}

/// Prints `separator` and then the tables or the JSON. It fails when the reader of standard output has left.
fn show(lag: &Lag, snapshot: &Snapshot, separator: &str) -> io::Result<()> {
    let views = Views::of(snapshot);
    let mut rows = Vec::from_iter(0..snapshot.groups.len() as u32);
    views.sort_groups_worst_first(&mut rows);
    let text = if lag.group.is_none() {
        let groups = Vec::from_iter(rows.iter().map(|&index| views.group(index)));
        if lag.json { json::line(&Groups { groups }) } else { tables::groups(&groups).into_bytes() }
    } else if let Some(&index) = rows.first() {
        let group = views.group_detail(index);
        if lag.json { json::line(&group) } else { tables::group_detail(&group).into_bytes() }
    } else {
        Vec::new()
    };
    io::stdout().write_all(&[separator.as_bytes(), &text].concat())
}
