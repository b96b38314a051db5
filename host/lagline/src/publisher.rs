//! Ends each cycle: records it, passes it through the plugins, and hands what came of it to the outputs and the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::alerts::Event;
use lagline_engine::demand::Demand;
use lagline_engine::escape_controls;
use lagline_export::alerts::Outbox;
use lagline_export::{Board, PluginHealth};
use lagline_sandbox::FailureKind;
use lagline_store::recording::Entry;

use crate::journal::Journal;
use crate::plugins::{self, Candidates, Passage, Pipeline, Report};
use crate::recorder::Recorder;
use crate::schedule::Cycle;
use crate::state_file::StateFile;

/// In one cycle. The rest are counted.
const MAX_EVENTS_LOGGED: usize = 1_000;

/// A quota throttles now and then. Its warning stands this long, so that it is not logged anew each time.
const THROTTLING_WARNED_FOR: Duration = Duration::from_secs(300);

/// Where a cycle's outcome goes beside the board.
#[derive(Clone)]
pub struct Sinks {
    pub outbox: Outbox,
    pub state_file: Option<StateFile>,
    pub recorder: Option<Recorder>,
}

pub struct Publisher {
    pipeline: Pipeline,
    candidates: Candidates,
    sinks: Sinks,
    board: Arc<Board>,
    journal: Journal,
    /// When the last cycle began, if it gave a snapshot.
    last_snapshot_began: Option<Instant>,
    /// With the rate window. `None` when the scaling routes are off.
    demand: Option<(Arc<Demand>, Duration)>,
}

impl Sinks {
    pub async fn until_done(&self) {
        let state_file =
            futures_util::future::OptionFuture::from(self.state_file.as_ref().map(StateFile::until_written));
        tokio::join!(self.outbox.until_empty(), state_file);
    }
}

impl Publisher {
    pub fn new(
        pipeline: Pipeline,
        candidates: Candidates,
        sinks: Sinks,
        board: Arc<Board>,
        scaling_rate_window: Option<Duration>,
    ) -> Self {
        // Counters start at 0, so that the first failure shows as an increase.
        let failures_by_reason = FailureKind::ALL.map(|kind| (kind.as_str(), 0)).into();
        let unused = PluginHealth { failures_by_reason, ..PluginHealth::default() };
        let plugins =
            pipeline.names().enumerate().map(|(place, it)| (it.to_string(), PluginHealth { place, ..unused.clone() }));
        board.record(|health| health.plugins = plugins.collect());
        let demand = scaling_rate_window.map(|window| (Arc::default(), window));
        Self { pipeline, candidates, sinks, board, journal: Journal::default(), last_snapshot_began: None, demand }
    }

    pub async fn publish(&mut self, Cycle { began, entry, phases, trends, mut troubles }: Cycle) {
        self.sinks.recorder.iter().for_each(|recorder| recorder.offer(entry.clone()));
        let some_broker_answered = !matches!(entry, Entry::Failure { some_broker_answered: false, .. });
        let has_failed = matches!(entry, Entry::Failure { .. });
        if let (Entry::Snapshot(snapshot), Some((demand, rate_window))) = (&entry, &mut self.demand) {
            *demand = Arc::new(Demand::of(snapshot, demand, *rate_window));
            self.board.set_demand(Some((demand.clone(), began)));
        }
        let plugins_began = Instant::now();
        self.pipeline.accept(&self.candidates);
        let Passage { snapshot, is_stale, reports, events, warnings } = self.pipeline.pass(entry).await;
        let plugins_ms = millis(plugins_began.elapsed());

        reports.iter().for_each(|report| self.note(report));
        troubles.extend(self.throttling_warning());
        troubles.extend(snapshot.as_ref().and_then(|_| self.slowness_warning(began)));
        self.last_snapshot_began = snapshot.as_ref().map(|_| began);
        self.journal.update(troubles.iter().chain(warnings.iter().map(|warning| &warning.for_the_log)).cloned());
        let troubles: Arc<[_]> =
            troubles.into_iter().chain(warnings.into_iter().map(|warning| warning.public)).collect();
        let alerts = self.pipeline.alerts().cloned().collect();
        self.board.record(|health| (health.alerts, health.troubles, health.trends_time) = (alerts, troubles, trends));
        self.sinks.outbox.send(&events);
        self.sinks.state_file.iter().for_each(|file| file.offer(self.pipeline.saved()));
        log_events(&events);

        let Some(snapshot) = snapshot else {
            if is_stale {
                self.board.withdraw();
            }
            if is_stale && has_failed {
                self.board.set_demand(None);
            }
            return self.board.fail(began, some_broker_answered);
        };
        let positions = snapshot.positions.len();
        let total_ms = millis(self.board.publish(began, snapshot, phases));
        let [offsets_ms, groups_ms, refresh_ms, trends_ms] =
            phases.map_or([None; 4], |it| [it.offsets, it.groups, it.refresh, trends].map(|time| Some(millis(time))));
        tracing::info!(total_ms, offsets_ms, groups_ms, refresh_ms, trends_ms, plugins_ms, positions, "cycle done");
    }

    fn throttling_warning(&self) -> Option<String> {
        let is_throttled = self.board.view().health.last_throttled_at?.elapsed() < THROTTLING_WARNED_FOR;
        let warning = "brokers throttle lagline's requests: raise the request_percentage quota of its user or client \
                       id, or raise --collect.interval";
        is_throttled.then(|| warning.to_owned())
    }

    /// Warns if scrapes found no snapshot only because the cycles take so long.
    fn slowness_warning(&self, began: Instant) -> Option<String> {
        let stale_after = self.board.stale_after();
        (self.last_snapshot_began.unwrap_or(began).elapsed() > stale_after).then(|| {
            format!(
                "cycles take so long that each snapshot goes stale before the next is ready, and scrapes in between \
                 have no lag: raise --collect.stale-after ({}) to three times lagline_cycle_duration_seconds",
                humantime::format_duration(stale_after)
            )
        })
    }

    fn note(&self, Report { plugin, is_trial, turn }: &Report) {
        let plugin = &**plugin;
        plugins::log(plugin, &turn.log);
        if let Err(failure) = &turn.outcome {
            failure.backtrace.iter().for_each(|function| tracing::debug!(plugin, "in {function}"));
            if *is_trial {
                return plugins::refuse_reload(
                    plugin,
                    &format!("the new version failed its trial: {failure}"),
                    &self.board,
                );
            }
        } else if *is_trial {
            tracing::info!(plugin, "plugin reloaded");
        }
        self.board.record(|health| {
            let health = health.plugins.entry(plugin.to_owned()).or_default();
            (health.last_time, health.memory_bytes) = (Some(turn.time), turn.memory.0);
            health.failure = turn.outcome.as_ref().err().map(|failure| plugins::public_cause(failure).into());
            health.reloads += u64::from(*is_trial);
            if let Err(failure) = &turn.outcome {
                *health.failures_by_reason.entry(failure.kind.as_str()).or_default() += 1;
            }
        });
    }
}

fn log_events(events: &[Event]) {
    for event in events.iter().take(MAX_EVENTS_LOGGED) {
        let (alert, line) = (&event.alert, escape_controls(&event.alert.to_string()));
        match event.resolved_at_unix_ms {
            None => tracing::warn!(key = &*alert.key, at = %time(alert.fired_at_unix_ms), "alert firing: {line}"),
            resolved => tracing::info!(key = &*alert.key, at = %time(resolved), "alert resolved: {line}"),
        }
    }
    if events.len() > MAX_EVENTS_LOGGED {
        tracing::warn!("{} more alerts fired or were resolved", events.len() - MAX_EVENTS_LOGGED);
    }
}

/// In a replay it is the recorded one, unlike the log line's own.
fn time(unix_ms: Option<u64>) -> impl std::fmt::Display {
    humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + Duration::from_millis(unix_ms.unwrap_or(0)))
}

fn millis(time: Duration) -> f64 {
    (time.as_micros() / 100) as f64 / 10.0
}
