//! Metrics about a cluster's cycles and plugins. They are current at every scrape, and stay when the snapshot is stale.

use std::time::{Duration, Instant};

use super::scheme::Scheme;
use super::selection::Selection;
use super::self_metric::Definition;
use super::self_metric_values::{Reading, Sample, single};
use crate::health::PluginStatus;
use crate::published::Published;

pub(super) struct StatusMetric {
    pub definition: Definition,
    samples: fn(&Published, Instant) -> Vec<Sample<'_>>,
}

pub(crate) fn read_status_metrics<'a>(
    published: &'a Published,
    now: Instant,
    selection: &Selection,
) -> Vec<Reading<'a>> {
    let selected = STATUS_METRICS.iter().filter(|metric| selection.includes(&metric.definition));
    selected
        .map(|metric| Reading { definition: &metric.definition, samples: (metric.samples)(published, now) })
        .collect()
}

pub(super) static STATUS_METRICS: &[StatusMetric] = &[
    StatusMetric {
        definition: Definition::gauge(
            "lagline_up",
            "1 if a broker responded in the last cycle and that cycle began within --collect.stale-after, else 0.",
        )
        .otlp("lagline.up", ""),
        samples: |published, now| single(one_or_zero(published.is_kafka_up(now))),
    },
    StatusMetric {
        definition: Definition::gauge(
            "lagline_snapshot_age_seconds",
            "Time since the first request of the newest snapshot. Scrapes are served from that snapshot, not from Kafka.",
        )
        .otlp("lagline.snapshot.age", "s"),
        samples: |published, now| single(published.snapshot_age(now).map(seconds)),
    },
    StatusMetric {
        definition: Definition::counter(
            "lagline_cycles_total",
            "Collection cycles that have ended, including failed ones.",
        )
        .otlp("lagline.cycles", "{cycle}"),
        samples: |published, _| single(published.status.cycles as f64),
    },
    StatusMetric {
        definition: Definition::counter("lagline_cycle_failures_total", "Collection cycles that produced no snapshot.")
            .otlp("lagline.cycle.failures", "{cycle}"),
        samples: |published, _| single(published.status.failed_cycles as f64),
    },
    StatusMetric {
        definition: Definition::gauge(
            "lagline_cycle_duration_seconds",
            "Time from the first request of the newest snapshot until that snapshot was published.",
        )
        .otlp("lagline.cycle.duration", "s"),
        samples: |published, _| single(published.status.cycle_time.map(seconds)),
    },
    StatusMetric {
        definition: Definition::gauge(
            "lagline_phase_duration_seconds",
            "Time that the newest snapshot's cycle spent in each phase: offsets, groups or refresh.",
        )
        .otlp("lagline.phase.duration", "s")
        .labels(&["phase"]),
        samples: phase_durations,
    },
    StatusMetric {
        definition: Definition::gauge(
            "lagline_plugin_duration_seconds",
            "Time that the plugin took to process the last snapshot.",
        )
        .otlp("lagline.plugin.duration", "s")
        .labels(&["plugin"]),
        samples: |published, _| per_plugin(published, |plugin| plugin.last_time.map(seconds)),
    },
    StatusMetric {
        definition: Definition::counter(
            "lagline_plugin_failures_total",
            "Failed invocations of the plugin, by reason: trap, timeout, memory, error or refused.",
        )
        .otlp("lagline.plugin.failures", "{failure}")
        .labels(&["plugin", "reason"]),
        samples: plugin_failures,
    },
    StatusMetric {
        definition: Definition::gauge("lagline_plugin_up", "0 if the plugin's last invocation failed, else 1.")
            .otlp("lagline.plugin.up", "")
            .labels(&["plugin"]),
        samples: |published, _| per_plugin(published, |plugin| Some(one_or_zero(plugin.error.is_none()))),
    },
    StatusMetric {
        definition: Definition::gauge(
            "lagline_plugin_memory_bytes",
            "Size of the plugin's WebAssembly memories and tables after its last invocation.",
        )
        .otlp("lagline.plugin.memory", "By")
        .labels(&["plugin"]),
        samples: |published, _| per_plugin(published, |plugin| Some(plugin.memory_bytes as f64)),
    },
    StatusMetric {
        definition: Definition::gauge(
            "koffset_refreshed_ts",
            "Time at which the newest snapshot was collected, in Unix seconds.",
        )
        .only_in(Scheme::Koffset),
        samples: |published, _| single(published.status.collected_at_unix.map(seconds)),
    },
    StatusMetric {
        definition: Definition::gauge(
            "koffset_refreshed_duration_seconds",
            "Time from the first request of the newest snapshot until that snapshot was published.",
        )
        .only_in(Scheme::Koffset),
        samples: |published, _| single(published.status.cycle_time.map(seconds)),
    },
    StatusMetric {
        definition: Definition::gauge(
            "koffset_refreshed_age_seconds",
            "Time since the first request of the newest snapshot.",
        )
        .only_in(Scheme::Koffset),
        samples: |published, now| single(published.snapshot_age(now).map(seconds)),
    },
    StatusMetric {
        definition: Definition::gauge(
            "kminion_exporter_up",
            "1 if the last cycle read every broker, partition and group, else 0.",
        )
        .labels(&["version"])
        .only_in(Scheme::Kminion),
        samples: |published, _| {
            vec![Sample::new(one_or_zero(published.status.all_was_read), &[env!("CARGO_PKG_VERSION")])]
        },
    },
];

fn phase_durations(published: &Published, _now: Instant) -> Vec<Sample<'_>> {
    let Some(times) = &published.status.phase_times else { return Vec::new() };
    vec![
        Sample::new(seconds(times.offsets), &["offsets"]),
        Sample::new(seconds(times.groups), &["groups"]),
        Sample::new(seconds(times.refresh), &["refresh"]),
    ]
}

fn plugin_failures(published: &Published, _now: Instant) -> Vec<Sample<'_>> {
    let mut samples = Vec::new();
    for plugin in &published.status.plugins {
        for (reason, &count) in &plugin.failures_by_reason {
            samples.push(Sample::new(count as f64, &[&plugin.name, reason]));
        }
    }
    samples
}

fn per_plugin(published: &Published, value_of: fn(&PluginStatus) -> Option<f64>) -> Vec<Sample<'_>> {
    let plugins = published.status.plugins.iter();
    plugins.filter_map(|plugin| Some(Sample::new(value_of(plugin)?, &[&plugin.name]))).collect()
}

fn one_or_zero(condition: bool) -> f64 {
    u8::from(condition).into()
}

/// Converts to seconds, at a precision of one microsecond.
fn seconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e6
}
