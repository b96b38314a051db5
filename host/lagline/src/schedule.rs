//! Runs one cycle after another: collect, pass through the plugins, publish.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use lagline_engine::FaultKind;
use lagline_engine::cycle::{Clock, Collected, Collector, CycleError};
use lagline_export::Board;
use lagline_kafka::NativeClient;
use tokio::time::MissedTickBehavior;

use crate::cli::Cli;
use crate::journal::Journal;
use crate::plugins::Pipeline;

struct SystemClock(Instant);

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }

    fn unix_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
    }

    async fn pause(&self, length: Duration) {
        tokio::time::sleep(length).await;
    }
}

pub async fn run(cli: &Cli, mut plugins: Pipeline, board: &Arc<Board>) -> ! {
    let counter = board.clone();
    let count = move |api| counter.record(|health| *health.requests_by_api.entry(api).or_default() += 1);
    let client = NativeClient::new(cli.kafka.client_settings(Box::new(count)));
    let mut collector = Collector::new(cli.cycle_settings());
    let clock = SystemClock(Instant::now());
    let mut journal = Journal::default();

    let mut ticks = tokio::time::interval(cli.collect.interval);
    // Cycles never overlap, and a slow one is not made up for.
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let began = Instant::now();
        match collector.collect(&client, &clock).await {
            Ok(collected) => {
                let mut troubles = troubles_of(&collected);
                let Collected { snapshot, phases, .. } = collected;
                let (mut snapshot, plugins_began) = (Arc::new(snapshot), Instant::now());
                troubles.extend(plugins.run(&mut snapshot).await);
                let (plugins, positions) = (plugins_began.elapsed(), snapshot.positions.len());
                journal.update(troubles);
                let total = board.publish(began, snapshot, phases);
                tracing::info!(
                    total_ms = millis(total),
                    offsets_ms = millis(phases.offsets),
                    groups_ms = millis(phases.groups),
                    refresh_ms = millis(phases.refresh),
                    plugins_ms = millis(plugins),
                    positions,
                    "cycle done"
                );
            }
            Err(error) => {
                journal.update([format!("no snapshot: {error}")]);
                board.fail(began, !matches!(error, CycleError::Kafka(fault) if fault.kind == FaultKind::Unreachable));
            }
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

fn millis(time: Duration) -> f64 {
    (time.as_micros() / 100) as f64 / 10.0
}
