//! Runs one cycle after another against Kafka: collect, then work out trends.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::FaultKind;
use lagline_engine::cycle::{Clock, Collected, Collector, CycleError, PhaseTimes};
use lagline_engine::extras::Errands;
use lagline_engine::trends::{Timing, Tracker};
use lagline_export::Board;
use lagline_kafka::Client;
use lagline_store::recording::Entry;

use crate::cli::Watch;
use crate::clock::SystemClock;
use crate::errands::Errander;
use crate::pace::Pace;

/// One cycle, before the plugins.
pub struct Cycle {
    pub began: Instant,
    pub entry: Entry,
    /// `None` for one that failed or is replayed.
    pub phases: Option<PhaseTimes>,
    pub trends: Duration,
    pub troubles: Vec<String>,
}

pub struct Schedule {
    client: Client,
    collector: Collector,
    tracker: Tracker,
    errander: Errander,
    pace: Arc<Pace>,
    initial_delay: Duration,
    /// When the last cycle began, and what it wants done.
    last: Option<(Duration, Option<Errands>)>,
    snapshots: u64,
}

impl Schedule {
    pub fn start(
        watch: &Watch,
        kafka: lagline_kafka::Settings,
        newest_stamps: bool,
        pace: Arc<Pace>,
        board: Arc<Board>,
    ) -> std::io::Result<Self> {
        Ok(Self {
            client: Client::new(kafka.clone()),
            collector: Collector::new(watch.cycle_settings()),
            tracker: Tracker::new(watch.trend_settings(newest_stamps)),
            errander: Errander::start(watch, kafka, board)?,
            pace,
            initial_delay: watch.collect.initial_delay,
            last: None,
            snapshots: 0,
        })
    }

    /// Call it as soon as the last cycle is published. It fails only if a thread that it needs has crashed.
    pub async fn next(&mut self) -> anyhow::Result<Cycle> {
        self.until_due().await;
        let (began, began_by_clock, interval) = (Instant::now(), SystemClock.now(), self.pace.interval());
        self.errander.take_findings()?.into_iter().for_each(|findings| self.tracker.learn(findings));
        let collected = match self.collector.collect(&self.client, &SystemClock).await {
            Ok(collected) => collected,
            Err(error) => {
                self.last = Some((began_by_clock, None));
                let some_broker_answered =
                    !matches!(&error, CycleError::Kafka(it) if it.kind == FaultKind::Unreachable);
                let entry = Entry::Failure { at_unix_ms: SystemClock.unix_ms(), some_broker_answered };
                let troubles = vec![format!("no snapshot: {error}")];
                return Ok(Cycle { began, entry, phases: None, trends: Duration::ZERO, troubles });
            }
        };
        let troubles = troubles_of(&collected);
        let (Collected { mut snapshot, phases, .. }, ended) = (collected, SystemClock.now());
        let errands = self.tracker.update(&mut snapshot, Timing { began: began_by_clock, ended, interval });
        (self.last, self.snapshots) = (Some((began_by_clock, Some(errands))), self.snapshots + 1);
        let entry = Entry::Snapshot(Arc::new(snapshot));
        Ok(Cycle { began, entry, phases: Some(phases), trends: SystemClock.now() - ended, troubles })
    }

    async fn until_due(&mut self) {
        let Some((began, errands)) = self.last.take() else { return SystemClock.pause(self.initial_delay).await };
        let was_first_snapshot = errands.is_some() && self.snapshots == 1;
        // Only now, so that they do not compete with the plugins for a core.
        errands.into_iter().for_each(|errands| self.errander.offer(errands, self.pace.interval()));
        self.pace.note_cycle(SystemClock.now() - began);
        tokio::select! {
            () = self.pace.until_next_cycle(began) => {}
            // The first snapshot has no lag in seconds yet, so the second does not wait for its turn.
            () = self.errander.until_probes_have_answered(), if was_first_snapshot => {}
        }
    }
}

fn troubles_of(collected: &Collected) -> Vec<String> {
    // Kafka answers a principal that lacks a right with an empty list, not an error.
    let blind = [(collected.saw_no_topics, "topics"), (collected.saw_no_groups, "groups")];
    let blind = blind.into_iter().filter(|&(blind, _)| blind);
    let blind =
        blind.map(|(_, what)| format!("Kafka shows no {what}: if there are some, allow lagline Describe on them"));
    collected.problems.iter().map(ToString::to_string).chain(blind).collect()
}
