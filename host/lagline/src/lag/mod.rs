//! `lagline lag`: lag in the terminal, straight from Kafka.

mod limits;
mod tables;

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use lagline_engine::Shard;
use lagline_engine::snapshot::{Position, Snapshot};
use lagline_export::views::{Group, Views};
use lagline_export::{Board, json};
use lagline_store::recording::Entry;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use self::limits::Limits;
pub use self::limits::OverLimit;
use crate::cli::{Lag, Pattern};
use crate::journal::Journal;
use crate::pace::Pace;
use crate::schedule::{Cycle, Needs, Schedule};
use crate::{StopSignals, log_queue};

/// So long the first table waits for probes to date the records.
const DATING_TIME: Duration = Duration::from_secs(10);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(Serialize)]
struct Groups<'a> {
    groups: Vec<Group<'a>>,
}

pub async fn run(mut lag: Lag) -> anyhow::Result<()> {
    let collect = &mut lag.kafka.collect;
    // A settings file may be a shard's.
    collect.shard = Shard::default();
    if let Some(group) = &lag.group {
        (collect.group_filter, collect.group_exclude) = (Some(Pattern::exactly(group)?), None);
        collect.named_groups.retain(|named| named == group);
    }
    lag.kafka.facts.keep_to_lag();
    let board = Arc::new(Board::new(Duration::MAX));
    let pace = Arc::new(Pace::new(lag.kafka.cadence()?, false, board.clone()));
    let (kafka, needs) = (lag.kafka.connection(None, false)?, Needs { newest_stamps: false, sizes: false });
    let mut schedule = Schedule::start(&lag.kafka, kafka, needs, pace, board)?;

    let (mut signals, deadline) = (StopSignals::listen()?, lag.wait.map(|time| Instant::now() + time));
    let (mut journal, mut dating_ends) = (Journal::default(), None);
    let (mut last, mut verdict) = (None::<Arc<Snapshot>>, Err(anyhow!("Kafka gave no snapshot in time")));
    loop {
        let Cycle { entry, troubles, .. } = tokio::select! {
            cycle = schedule.next() => cycle?,
            () = signals.until_one() => return if lag.watch { Ok(()) } else { Err(anyhow!("interrupted")) },
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
        };
        let Entry::Snapshot(snapshot) = entry else {
            (last, verdict) = (None, Err(anyhow!("{}", lagline_engine::escape_controls(&troubles.join("; ")))));
            if !lag.watch && deadline.is_none() {
                break;
            }
            journal.update(troubles);
            continue;
        };
        let dating_ends = *dating_ends.get_or_insert(Instant::now() + DATING_TIME);
        let is_undated = |it: Position| it.lag.offsets().is_some() && it.trend.time_lag.is_none();
        if last.is_none() && deadline.is_none() && Instant::now() < dating_ends && snapshot.positions().any(is_undated)
        {
            continue;
        }
        verdict = judge(&lag, &snapshot);
        if lag.watch && show(&lag, &snapshot, true).is_err() {
            return Ok(());
        }
        // A screen that is wiped needs its warnings again.
        if lag.watch && wipes_screen(&lag) {
            journal = Journal::default();
        }
        journal
            .update(troubles.into_iter().chain(verdict.as_ref().err().filter(|_| lag.watch).map(ToString::to_string)));
        last = Some(snapshot);
        match &verdict {
            _ if lag.watch => {}
            Err(why) if deadline.is_some() => log_queue::write_line(&format!("waiting: {why}")),
            _ => break,
        }
    }
    last.iter().for_each(|snapshot| _ = show(&lag, snapshot, false));
    verdict
}

fn judge(lag: &Lag, snapshot: &Snapshot) -> anyhow::Result<()> {
    let limits = Limits { offsets: lag.max_lag, seconds: lag.max_seconds };
    match &lag.group {
        Some(group) if snapshot.groups.is_empty() && snapshot.summary.listing_complete => {
            Err(anyhow!("there is no group {group:?}: `lagline lag` lists them"))
        }
        Some(group) if snapshot.groups.is_empty() => {
            limits.check(snapshot, true)?;
            Err(anyhow!("no group {group:?} is known, but a coordinator did not answer"))
        }
        group => Ok(limits.check(snapshot, group.is_some())?),
    }
}

fn wipes_screen(lag: &Lag) -> bool {
    !lag.json && std::io::stdout().is_terminal()
}

/// It fails when the reader has left.
fn show(lag: &Lag, snapshot: &Snapshot, repeats: bool) -> std::io::Result<()> {
    let views = Views::of(snapshot);
    let mut rows = Vec::from_iter(0..snapshot.groups.len() as u32);
    views.sort_groups_worst_first(&mut rows);
    let groups = || Vec::from_iter(rows.iter().map(|&at| views.group(at)));
    let text = match (lag.group.as_ref().map(|_| rows.first().map(|&at| views.group_detail(at))), lag.json) {
        (Some(None), _) => Vec::new(),
        (Some(Some(group)), true) => json::line(&group),
        (Some(Some(group)), false) => tables::one(&group).into_bytes(),
        (None, true) => json::line(&Groups { groups: groups() }),
        (None, false) => tables::all(&groups()).into_bytes(),
    };
    let gap = match repeats {
        true if wipes_screen(lag) => CLEAR_SCREEN,
        true if !lag.json => "\n",
        _ => "",
    };
    std::io::stdout().write_all(&[gap.as_bytes(), &text].concat())
}
