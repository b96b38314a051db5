//! Ends each cycle: passes it through the plugins, publishes the result, and hands it to the sinks and the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::alerts::Event;
use lagline_engine::model::{HiddenGroups, Snapshot, escape_controls};
use lagline_engine::scaling::{ScalingMemory, ScalingSnapshot};
use lagline_export::incidents::Incidents;
use lagline_export::{History, PluginStatus, Published, PublishedAlerts, PublishedScaling, PublishedSnapshot};
use lagline_files::WarningLog;
use lagline_inputs::Inputs;
use lagline_sandbox::FailureKind;
use lagline_sinks::{CycleOutcome, Sink};
use lagline_store::recording::Entry;
use tokio::sync::watch;

use crate::cycle_result::Cycle;
use crate::metrics::{ReloadCounters, TrafficMeter};
use crate::outside_data::OutsideData;
use crate::plugins::{self, Candidates, InvocationReport, Pipeline, PipelineOutput, PluginWarning};

/// The most alert events that one cycle logs. The rest are only counted.
const MAX_EVENTS_LOGGED: usize = 1_000;

/// A quota throttles only now and then. Its warning stays for this long, so that it is not logged again each time.
const THROTTLING_WARNED_FOR: Duration = Duration::from_secs(300);

/// The only writer of a cluster's [`Published`] value.
pub struct Publisher {
    pipeline: Pipeline,
    candidates: Candidates,
    reloads: ReloadCounters,
    traffic: TrafficMeter,
    outputs: Outputs,
    /// The value that is published next.
    next: Published,
    /// The last scaling snapshot, stale or not, from which the next one takes what it has learned.
    last_scaling: Arc<ScalingSnapshot>,
    warnings: WarningLog,
}

/// Where a cycle's result goes.
pub struct Outputs {
    pub channel: watch::Sender<Arc<Published>>,
    pub sinks: Vec<Arc<dyn Sink>>,
    /// The window of the rates. `None` when the scaling routes are off.
    pub scaling_rate_window: Option<Duration>,
}

impl Publisher {
    pub fn new(
        pipeline: Pipeline,
        candidates: Candidates,
        reloads: ReloadCounters,
        traffic: TrafficMeter,
        outputs: Outputs,
    ) -> Self {
        let mut next = Published::clone(&outputs.channel.borrow());
        for name in pipeline.names() {
            // The counters start at 0, so that the first failure shows as an increase.
            let failures_by_reason = FailureKind::ALL.map(|kind| (kind.as_str(), 0)).into();
            next.status.plugins.push(PluginStatus { name: name.clone(), failures_by_reason, ..Default::default() });
        }
        let warnings = WarningLog::default();
        let publisher =
            Self { pipeline, candidates, reloads, traffic, outputs, next, last_scaling: Arc::default(), warnings };
        publisher.send();
        publisher
    }

    pub fn history(&self) -> &History {
        &self.next.history
    }

    pub fn incidents(&self) -> &Incidents {
        &self.next.incidents
    }

    pub fn scaling_memory(&self) -> ScalingMemory {
        self.last_scaling.memory()
    }

    pub fn restore_scaling(&mut self, memory: ScalingMemory) {
        self.last_scaling = Arc::new(ScalingSnapshot::from_memory(memory));
    }

    pub fn forget_saved_state(&mut self) {
        self.last_scaling = Arc::default();
        self.pipeline.forget_saved_state();
    }

    pub async fn gather_outside_data(&mut self, inputs: &Inputs) -> OutsideData {
        self.pipeline.accept(self.candidates.take());
        let (data, reports) = OutsideData::gather(inputs, &mut self.pipeline).await;
        for report in &reports {
            self.record_invocation(report);
        }
        data
    }

    pub async fn publish(&mut self, cycle: Cycle) {
        let Cycle { began, entry, hidden_groups, phases, analysis_time, errors } = cycle;
        for sink in &self.outputs.sinks {
            sink.on_collected(&entry);
        }
        if let Entry::Snapshot(snapshot) = &entry {
            self.publish_scaling(snapshot, hidden_groups, began);
        }
        let has_failed = matches!(entry, Entry::Failure { .. });
        let some_broker_responded = !matches!(entry, Entry::Failure { some_broker_answered: false, .. });

        let plugins_began = Instant::now();
        // A replay has no sources to try a new version on first.
        if phases.is_none() {
            self.pipeline.accept(self.candidates.take());
        }
        let PipelineOutput { snapshot, is_stale, reports, events, warnings } = self.pipeline.process(entry).await;
        let plugins_time = plugins_began.elapsed();
        for report in &reports {
            self.record_invocation(report);
        }
        self.record_errors(errors, warnings, snapshot.is_some().then_some(began));

        let has_snapshot = snapshot.is_some();
        match snapshot {
            Some(snapshot) => {
                self.record_snapshot(snapshot, began);
                self.next.status.phase_times = phases;
            }
            None => self.record_missing_snapshot(is_stale, has_failed),
        }
        Incidents::add_alerts(&mut self.next.incidents, &events);
        self.next.alerts = PublishedAlerts::new(self.pipeline.alerts().cloned().collect());
        let status = &mut self.next.status;
        status.cycles += 1;
        status.last_cycle_began = Some(began);
        status.some_broker_responded = some_broker_responded;
        status.analysis_time = analysis_time;
        let replaced = self.send();

        // The sinks get the cycle at once, so that a stop signal right after it is published loses nothing.
        let outcome = CycleOutcome { alert_events: &events, saved_state: &|| self.pipeline.saved_state() };
        for sink in &self.outputs.sinks {
            sink.on_published(&outcome);
        }
        log_alert_events(&events);
        if has_snapshot {
            self.log_cycle(plugins_time);
        }
        drop(replaced);
    }

    /// Returns the previous value. Freeing a large snapshot takes a while, so the caller chooses when to drop it.
    fn send(&self) -> Arc<Published> {
        self.outputs.channel.send_replace(Arc::new(self.next.clone()))
    }

    /// This is published before the plugins run, so that a slow plugin does not delay an autoscaler.
    fn publish_scaling(&mut self, snapshot: &Snapshot, hidden_groups: HiddenGroups, cycle_began: Instant) {
        let Some(rate_window) = self.outputs.scaling_rate_window else { return };
        self.last_scaling = Arc::new(ScalingSnapshot::new(snapshot, hidden_groups, &self.last_scaling, rate_window));
        self.next.scaling = Some(PublishedScaling { snapshot: self.last_scaling.clone(), cycle_began });
        self.send();
    }

    fn record_snapshot(&mut self, snapshot: Arc<Snapshot>, began: Instant) {
        Arc::make_mut(&mut self.next.history).add(&snapshot);
        let previous = self.next.snapshot.as_ref().map(|published| &*published.snapshot);
        Incidents::add_snapshot(&mut self.next.incidents, &snapshot, previous);
        let status = &mut self.next.status;
        status.all_was_read = snapshot.summary.listing_complete
            && snapshot.summary.unknown_groups == 0
            && snapshot.brokers.iter().all(|broker| broker.responding || broker.fenced)
            && snapshot.partitions.iter().all(|partition| partition.bounds.end.is_some());
        status.collected_at_unix = Some(Duration::from_millis(snapshot.taken_at_unix_ms + snapshot.collected_in_ms));
        status.cycle_time = Some(began.elapsed());
        self.next.snapshot = Some(PublishedSnapshot::new(snapshot, began));
        self.next.is_withdrawn = false;
    }

    /// The previous snapshot is served until it is stale.
    fn record_missing_snapshot(&mut self, is_stale: bool, has_failed: bool) {
        Arc::make_mut(&mut self.next.history).add_gap();
        self.next.status.all_was_read = false;
        self.next.status.failed_cycles += 1;
        self.next.is_withdrawn |= is_stale;
        // If only a plugin withheld the snapshot, the scaling snapshot is still fresh.
        if is_stale && has_failed {
            self.next.scaling = None;
        }
    }

    /// `snapshot_began` is `None` if this cycle publishes no snapshot.
    fn record_errors(&mut self, mut errors: Vec<String>, plugins: Vec<PluginWarning>, snapshot_began: Option<Instant>) {
        if self.traffic.last_throttled_at().is_some_and(|time| time.elapsed() < THROTTLING_WARNED_FOR) {
            errors.push(
                "brokers throttle lagline's requests: raise the request_percentage quota of its user or client id, or \
                 raise --collect.interval"
                    .to_owned(),
            );
        }
        if snapshot_began.is_some_and(|began| self.went_stale_between_snapshots(began)) {
            errors.push(format!(
                "cycles take so long that each snapshot goes stale before the next is ready, and scrapes in between \
                 have no lag: raise --collect.stale-after ({}) to three times lagline_cycle_duration_seconds",
                humantime::format_duration(self.next.stale_after)
            ));
        }
        let mut logged = errors.clone();
        for PluginWarning { public, for_the_log } in plugins {
            errors.push(public);
            logged.push(for_the_log);
        }
        self.warnings.update(logged);
        self.next.status.errors = errors;
    }

    /// Whether scrapes found no snapshot only because the cycles take so long.
    fn went_stale_between_snapshots(&self, began: Instant) -> bool {
        let previous_began = self.next.last_cycle_snapshot().and(self.next.status.last_cycle_began);
        previous_began.unwrap_or(began).elapsed() > self.next.stale_after
    }

    fn record_invocation(&mut self, InvocationReport { plugin, is_trial, invocation }: &InvocationReport) {
        plugins::log_invocation(plugin, invocation);
        let failure = invocation.outcome.as_ref().err();
        if *is_trial {
            if let Some(failure) = failure {
                let reason = format!("the new version failed its trial: {}", plugins::describe_failure(failure));
                // The old version goes on, so the plugin's status is not affected.
                return plugins::refuse_reload(plugin, &reason, &self.reloads);
            }
            tracing::info!(plugin = &**plugin, "plugin reloaded");
            self.reloads.succeeded(plugin);
        }
        let Some(status) = self.next.status.plugins.iter_mut().find(|status| status.name == *plugin) else { return };
        status.last_time = Some(invocation.time);
        status.memory_bytes = invocation.memory.0;
        status.error = failure.map(plugins::public_cause);
        if let Some(failure) = failure {
            *status.failures_by_reason.entry(failure.kind.as_str()).or_default() += 1;
        }
    }

    fn log_cycle(&self, plugins_time: Duration) {
        let status = &self.next.status;
        let phases = status.phase_times;
        tracing::info!(
            total_ms = status.cycle_time.map(millis),
            offsets_ms = phases.map(|phases| millis(phases.offsets)),
            groups_ms = phases.map(|phases| millis(phases.groups)),
            refresh_ms = phases.map(|phases| millis(phases.refresh)),
            trends_ms = phases.map(|_| millis(status.analysis_time)),
            plugins_ms = millis(plugins_time),
            positions = self.next.snapshot.as_ref().map(|published| published.snapshot.positions.len()),
            "cycle done"
        );
    }
}

fn log_alert_events(events: &[Event]) {
    for Event { alert, resolved_at_unix_ms } in events.iter().take(MAX_EVENTS_LOGGED) {
        let line = escape_controls(&alert.to_string());
        // The event's own time is logged, because in a replay it differs from the log line's.
        let unix_ms = resolved_at_unix_ms.or(alert.fired_at_unix_ms).unwrap_or(0);
        let time = lagline_export::json::time_to_the_second(unix_ms);
        if resolved_at_unix_ms.is_some() {
            tracing::info!(key = &*alert.key, at = %time, "alert resolved: {line}");
        } else {
            tracing::warn!(key = &*alert.key, at = %time, "alert firing: {line}");
        }
    }
    if events.len() > MAX_EVENTS_LOGGED {
        tracing::warn!("{} more alerts fired or were resolved", events.len() - MAX_EVENTS_LOGGED);
    }
}

/// Rounds down to a tenth of a millisecond.
fn millis(time: Duration) -> f64 {
    (time.as_micros() / 100) as f64 / 10.0
}
