//! Metrics about lagline itself. They are current at every scrape, and stay when the snapshot is stale.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use lagline_engine::offsets_topic::RecordType;

use super::{Names, OtlpName, Scheme, counter, end_to_end, gauge, kminion};
use crate::Health;
use crate::health::{DROPPED_LOG_LINES, EVICTED_CONNECTIONS};

/// Each point's label values and value.
pub(super) type Points<'a> = Vec<(Vec<Cow<'a, str>>, f64)>;

pub(crate) struct HealthMetric {
    pub names: Names,
    /// `None` for one that every scheme has.
    pub scheme: Option<Scheme>,
    /// It is the same for every cluster.
    pub is_of_process: bool,
    pub labels: &'static [&'static str],
    pub points: fn(&Health) -> Points<'_>,
}

pub(super) const fn metric(
    prometheus: &'static str,
    otlp: Option<OtlpName>,
    help: &'static str,
    labels: &'static [&'static str],
    points: fn(&Health) -> Points<'_>,
) -> HealthMetric {
    HealthMetric { names: Names { prometheus, otlp, help }, scheme: None, is_of_process: false, labels, points }
}

pub(super) const fn only_in(scheme: Scheme, metric: HealthMetric) -> HealthMetric {
    HealthMetric { scheme: Some(scheme), ..metric }
}

pub(super) const fn of_process(
    prometheus: &'static str,
    help: &'static str,
    labels: &'static [&'static str],
    points: fn(&Health) -> Points<'_>,
) -> HealthMetric {
    HealthMetric { is_of_process: true, ..metric(prometheus, None, help, labels, points) }
}

pub(super) fn one(value: Option<f64>) -> Points<'static> {
    value.map(|value| (Vec::new(), value)).into_iter().collect()
}

fn each<T>(by_name: &BTreeMap<String, T>, value: fn(&T) -> u64) -> Points<'_> {
    by_name.iter().map(|(name, it)| (vec![name.into()], value(it) as f64)).collect()
}

fn seconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e6
}

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn all() -> impl Iterator<Item = &'static HealthMetric> {
    [HEALTH, end_to_end::COUNTERS, kminion::HEALTH].into_iter().flatten()
}

static HEALTH: &[HealthMetric] = &[
    metric(
        "lagline_up",
        gauge("lagline.up", ""),
        "1 if some broker answered in the last cycle, and that cycle began within --collect.stale-after. Else 0.",
        &[],
        |it| one(Some(u8::from(it.up).into())),
    ),
    metric(
        "lagline_snapshot_age_seconds",
        gauge("lagline.snapshot.age", "s"),
        "Time since the last snapshot's first request. Scrapes are served from that snapshot, not from Kafka.",
        &[],
        |it| one(it.snapshot_age.map(seconds)),
    ),
    metric(
        "lagline_cycles_total",
        counter("lagline.cycles", "{cycle}"),
        "Cycles ended, failed ones included.",
        &[],
        |it| one(Some(it.cycles as f64)),
    ),
    metric(
        "lagline_cycle_failures_total",
        counter("lagline.cycle.failures", "{cycle}"),
        "Cycles that gave no snapshot.",
        &[],
        |it| one(Some(it.failed_cycles as f64)),
    ),
    metric(
        "lagline_cycle_duration_seconds",
        gauge("lagline.cycle.duration", "s"),
        "Time from the last snapshot's first request until it was published.",
        &[],
        |it| one(it.cycle_time.map(seconds)),
    ),
    metric(
        "lagline_phase_duration_seconds",
        gauge("lagline.phase.duration", "s"),
        "Time that the last snapshot spent in the phase: offsets, groups or refresh.",
        &["phase"],
        |it| {
            let phases = it
                .phase_times
                .iter()
                .flat_map(|it| [("offsets", it.offsets), ("groups", it.groups), ("refresh", it.refresh)]);
            phases.map(|(phase, time)| (vec![phase.into()], seconds(time))).collect()
        },
    ),
    metric(
        "lagline_kafka_requests_total",
        counter("lagline.kafka.requests", "{request}"),
        "Requests sent to Kafka.",
        &["api"],
        |it| it.requests_by_api.iter().map(|(&api, &count)| (vec![api.into()], count as f64)).collect(),
    ),
    metric(
        "lagline_kafka_throttled_seconds_total",
        counter("lagline.kafka.throttled", "s"),
        "Time for which a client quota made brokers hold back lagline's requests. Absent with librdkafka.",
        &[],
        // Only the native client counts responses.
        |it| one((it.answers > 0).then(|| seconds(it.throttled))),
    ),
    metric(
        "lagline_probes_total",
        counter("lagline.probes", "{request}"),
        "Those of the requests that were probes by timestamp.",
        &[],
        |it| one(Some(it.probes as f64)),
    ),
    metric(
        "lagline_scrape_period_seconds",
        gauge("lagline.scrape_period", "s"),
        "The period of the primary scrapes. Absent unless cycles are aligned to them.",
        &[],
        |it| one(it.scrape_period.map(seconds)),
    ),
    metric(
        "lagline_offsets_topic_in_use",
        gauge("lagline.offsets_topic.in_use", ""),
        "1 while commits come from the offsets topic. 0 while lagline catches up with it, or is refused.",
        &[],
        |it| one(it.offsets_topic.map(|it| u8::from(it.in_use).into())),
    ),
    metric(
        "lagline_offsets_topic_records_total",
        counter("lagline.offsets_topic.records", "{record}"),
        "Records read from it: commit, group, tombstone, other, unknown or garbled.",
        &["type"],
        |it| {
            let counts = it.offsets_topic.iter().flat_map(|it| RecordType::ALL.into_iter().zip(it.records));
            counts.map(|(kind, count)| (vec![kind.as_str().into()], count as f64)).collect()
        },
    ),
    metric(
        "lagline_offsets_topic_unread_offsets",
        gauge("lagline.offsets_topic.unread_offsets", "{offset}"),
        "Offsets that lagline has yet to read there.",
        &[],
        |it| one(it.offsets_topic.map(|it| it.unread_offsets as f64)),
    ),
    metric(
        "lagline_offsets_topic_partitions_behind",
        gauge("lagline.offsets_topic.partitions_behind", "{partition}"),
        "Its partitions on which lagline is more than --offsets.max-delay behind. Their groups are unknown.",
        &[],
        |it| one(it.offsets_topic.map(|it| it.partitions_behind.into())),
    ),
    metric(
        "lagline_offsets_topic_keys",
        gauge("lagline.offsets_topic.keys", "{key}"),
        "Its live keys that lagline holds.",
        &[],
        |it| one(it.offsets_topic.map(|it| it.keys as f64)),
    ),
    metric("lagline_events_total", counter("lagline.events", "{event}"), "Lag events sent.", &["output"], |it| {
        each(&it.events, |it| it.sent)
    }),
    metric(
        "lagline_event_failures_total",
        counter("lagline.event_failures", "{failure}"),
        "Snapshots whose lag events could not all be sent.",
        &["output"],
        |it| each(&it.events, |it| it.failures),
    ),
    metric(
        "lagline_plugin_duration_seconds",
        gauge("lagline.plugin.duration", "s"),
        "Time that the plugin took on the last snapshot.",
        &["plugin"],
        |it| it.plugins.iter().filter_map(|(name, it)| Some((vec![name.into()], seconds(it.last_time?)))).collect(),
    ),
    metric(
        "lagline_plugin_failures_total",
        counter("lagline.plugin.failures", "{failure}"),
        "Turns in which the plugin failed: trap, timeout, memory, error or refused.",
        &["plugin", "reason"],
        |it| {
            let failures =
                it.plugins.iter().flat_map(|(name, it)| it.failures_by_reason.iter().map(move |it| (name, it)));
            failures.map(|(name, (&reason, &count))| (vec![name.into(), reason.into()], count as f64)).collect()
        },
    ),
    metric("lagline_plugin_up", gauge("lagline.plugin.up", ""), "1 unless the plugin is failing.", &["plugin"], |it| {
        each(&it.plugins, |it| it.failure.is_none().into())
    }),
    metric(
        "lagline_plugin_memory_bytes",
        gauge("lagline.plugin.memory", "By"),
        "The plugin's memories and tables after its last turn.",
        &["plugin"],
        |it| each(&it.plugins, |it| it.memory_bytes),
    ),
    metric(
        "lagline_plugin_reloads_total",
        counter("lagline.plugin.reloads", "{reload}"),
        "Reloads that replaced the plugin.",
        &["plugin"],
        |it| each(&it.plugins, |it| it.reloads),
    ),
    metric(
        "lagline_plugin_reload_failures_total",
        counter("lagline.plugin.reload_failures", "{reload}"),
        "Reloads that were refused, so that the plugin went on as it was.",
        &["plugin"],
        |it| each(&it.plugins, |it| it.refused_reloads),
    ),
    metric(
        "lagline_alert_notifications_total",
        counter("lagline.alert.notifications", "{notification}"),
        "Notifications that the receiver accepted.",
        &["receiver"],
        |it| each(&it.receivers, |it| it.delivered),
    ),
    metric(
        "lagline_alert_delivery_failures_total",
        counter("lagline.alert.delivery_failures", "{request}"),
        "Requests to the receiver that failed.",
        &["receiver"],
        |it| each(&it.receivers, |it| it.failed_requests),
    ),
    metric(
        "lagline_alert_notifications_dropped_total",
        counter("lagline.alert.notifications_dropped", "{notification}"),
        "Notifications given up: the queue was full, or the receiver refused them.",
        &["receiver"],
        |it| each(&it.receivers, |it| it.dropped),
    ),
    metric(
        "lagline_state_write_failures_total",
        counter("lagline.state.write_failures", "{write}"),
        "Times that the state file could not be written.",
        &[],
        |it| one(it.failed_state_writes.map(|count| count as f64)),
    ),
    metric(
        "lagline_unrecorded_cycles_total",
        counter("lagline.unrecorded_cycles", "{cycle}"),
        "Cycles missing from the recording, because writing failed or fell behind.",
        &[],
        |it| one(it.unrecorded_cycles.map(|count| count as f64)),
    ),
    metric(
        "lagline_otlp_pushes_total",
        counter("lagline.otlp.pushes", "{push}"),
        "OTLP pushes ended, failed ones included.",
        &[],
        |it| one(it.otlp.map(|otlp| otlp.pushes as f64)),
    ),
    metric(
        "lagline_otlp_failures_total",
        counter("lagline.otlp.failures", "{push}"),
        "OTLP pushes that were not delivered in full.",
        &[],
        |it| one(it.otlp.map(|otlp| otlp.failed_pushes as f64)),
    ),
    metric(
        "lagline_otlp_rejected_points_total",
        counter("lagline.otlp.rejected_points", "{point}"),
        "Points that the collector reported as rejected in requests that it accepted.",
        &[],
        |it| one(it.otlp.map(|otlp| otlp.rejected_points as f64)),
    ),
    of_process(
        "lagline_log_lines_dropped_total",
        "Log lines that were lost, because standard error was not read for too long or could not be written to.",
        &[],
        |_| one(Some(DROPPED_LOG_LINES.load(Ordering::Relaxed) as f64)),
    ),
    of_process(
        "lagline_http_connections_evicted_total",
        "Idle or slow HTTP connections that lagline closed to stay within a limit: connections or response_memory.",
        &["limit"],
        |_| {
            let counts = EVICTED_CONNECTIONS.iter();
            counts.map(|(limit, count)| (vec![(*limit).into()], count.load(Ordering::Relaxed) as f64)).collect()
        },
    ),
    of_process("process_cpu_seconds_total", "User and system CPU time.", &[], |it| one(it.process.cpu_seconds)),
    of_process("process_resident_memory_bytes", "Resident memory.", &[], |it| one(it.process.resident_bytes)),
    of_process(
        "process_virtual_memory_bytes",
        "Address space in use, most of it only reserved for plugins.",
        &[],
        |it| one(it.process.virtual_bytes),
    ),
    of_process("process_virtual_memory_max_bytes", "The limit on address space.", &[], |it| {
        one(it.process.max_virtual_bytes)
    }),
    of_process("process_open_fds", "Open file descriptors.", &[], |it| one(it.process.open_files)),
    of_process("process_max_fds", "The limit on file descriptors.", &[], |it| one(it.process.max_open_files)),
    of_process("process_start_time_seconds", "When the process started, in Unix seconds.", &[], |it| {
        one(it.process.start_unix_seconds)
    }),
    of_process("process_network_receive_bytes_total", "Bytes received in its network namespace.", &[], |it| {
        one(it.process.received_bytes)
    }),
    of_process("process_network_transmit_bytes_total", "Bytes sent in its network namespace.", &[], |it| {
        one(it.process.sent_bytes)
    }),
    of_process("lagline_build_info", "1, with lagline's version.", &["version"], |_| vec![(vec![VERSION.into()], 1.0)]),
    only_in(
        Scheme::KafkaExporter,
        of_process(
            "kafka_exporter_build_info",
            "1, with lagline's version, for queries that look for kafka_exporter.",
            &["version"],
            |_| vec![(vec![VERSION.into()], 1.0)],
        ),
    ),
    only_in(
        Scheme::Koffset,
        metric("koffset_refreshed_ts", None, "When the last snapshot was collected, in Unix seconds.", &[], |it| {
            one(it.collected_at_unix.map(seconds))
        }),
    ),
    only_in(
        Scheme::Koffset,
        metric("koffset_refreshed_duration_seconds", None, "Time that the last snapshot took.", &[], |it| {
            one(it.cycle_time.map(seconds))
        }),
    ),
    only_in(
        Scheme::Koffset,
        metric("koffset_refreshed_age_seconds", None, "Time since the last snapshot's first request.", &[], |it| {
            one(it.snapshot_age.map(seconds))
        }),
    ),
];
