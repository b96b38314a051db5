//! Runs one cycle after another: collect, work out trends, pass through the plugins, publish.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::FaultKind;
use lagline_engine::cycle::{Clock, Collected, Collector, CycleError};
use lagline_engine::trends::{Timing, Tracker};
use lagline_export::Board;
use lagline_kafka::NativeClient;

use crate::cli::Cli;
use crate::clock::SystemClock;
use crate::errands::Errander;
use crate::journal::Journal;
use crate::pace::Pace;
use crate::plugins::Pipeline;

struct Cycles {
    client: NativeClient,
    collector: Collector,
    tracker: Tracker,
    errander: Errander,
    plugins: Pipeline,
    journal: Journal,
    board: Arc<Board>,
}

/// Returns only if a thread that it needs has crashed.
pub async fn run(cli: &Cli, plugins: Pipeline, pace: &Pace, board: Arc<Board>) -> anyhow::Result<()> {
    let mut cycles = Cycles {
        client: NativeClient::new(cli.kafka.client_settings(board.clone())),
        collector: Collector::new(cli.cycle_settings()),
        tracker: Tracker::new(cli.trend_settings()),
        errander: Errander::start(cli, board.clone())?,
        plugins,
        journal: Journal::default(),
        board,
    };
    SystemClock.pause(cli.collect.initial_delay).await;
    let mut first_snapshot_is_out = false;
    loop {
        let began = SystemClock.now();
        cycles.errander.take_findings()?.into_iter().for_each(|findings| cycles.tracker.learn(findings));
        let published = cycles.run_one(pace.interval()).await;
        pace.note_cycle(SystemClock.now() - began);
        let is_first = published && !std::mem::replace(&mut first_snapshot_is_out, true);
        tokio::select! {
            () = pace.until_next_cycle(began) => {}
            // The first snapshot has no lag in seconds yet, so the second does not wait for its turn.
            () = cycles.errander.until_probes_have_answered(), if is_first => {}
        }
    }
}

impl Cycles {
    /// Tells whether it published a snapshot.
    async fn run_one(&mut self, interval: Duration) -> bool {
        let (began, began_by_clock) = (Instant::now(), SystemClock.now());
        let collected = match self.collector.collect(&self.client, &SystemClock).await {
            Ok(collected) => collected,
            Err(error) => {
                self.journal.update([format!("no snapshot: {error}")]);
                self.board
                    .fail(began, !matches!(error, CycleError::Kafka(fault) if fault.kind == FaultKind::Unreachable));
                return false;
            }
        };
        let mut troubles = troubles_of(&collected);
        let Collected { mut snapshot, phases, .. } = collected;

        let collected_at = SystemClock.now();
        let errands =
            self.tracker.update(&mut snapshot, Timing { began: began_by_clock, ended: collected_at, interval });
        let tracked_at = SystemClock.now();
        let mut snapshot = Arc::new(snapshot);
        troubles.extend(self.plugins.run(&mut snapshot).await);
        let (plugins, positions) = (SystemClock.now() - tracked_at, snapshot.positions.len());

        self.journal.update(troubles);
        let total = self.board.publish(began, snapshot, phases);
        // Only now, so that they do not compete with the plugins for a core.
        self.errander.offer(errands, interval);
        tracing::info!(
            total_ms = millis(total),
            offsets_ms = millis(phases.offsets),
            groups_ms = millis(phases.groups),
            refresh_ms = millis(phases.refresh),
            trends_ms = millis(tracked_at - collected_at),
            plugins_ms = millis(plugins),
            positions,
            "cycle done"
        );
        true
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

fn millis(time: Duration) -> f64 {
    (time.as_micros() / 100) as f64 / 10.0
}
