use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use lagline_engine::alerts::Alert;
use lagline_engine::cycle::PhaseTimes;
use lagline_engine::{end_to_end, offsets_topic};

use crate::process::ProcessFigures;
use crate::prometheus::AlertCache;

/// lagline's own figures. Every map is keyed by a closed set, so it stays small.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Some broker answered in the last cycle. In a [`View`](crate::View), that cycle is also recent.
    pub up: bool,
    pub all_was_read: bool,
    pub cycles: u64,
    pub failed_cycles: u64,
    /// Of the last cycle that gave a snapshot.
    pub cycle_time: Option<Duration>,
    pub phase_times: Option<PhaseTimes>,
    pub trends_time: Duration,
    /// Those of the last cycle.
    pub troubles: Arc<[String]>,
    pub collected_at_unix: Option<Duration>,
    /// While cycles are aligned to scrapes.
    pub scrape_period: Option<Duration>,
    pub probes: u64,
    /// Set in a [`View`](crate::View).
    pub snapshot_age: Option<Duration>,
    /// Set for a scrape.
    pub process: ProcessFigures,
    pub requests_by_api: BTreeMap<&'static str, u64>,
    pub answers: u64,
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// The sum of the throttle times in the brokers' responses.
    pub throttled: Duration,
    pub last_throttled_at: Option<Instant>,
    /// `None` unless it is followed.
    pub offsets_topic: Option<offsets_topic::Progress>,
    /// `None` when the probe is off.
    pub end_to_end: Option<Arc<end_to_end::Figures>>,
    pub plugins: BTreeMap<String, PluginHealth>,
    /// `None` when OTLP is off.
    pub otlp: Option<OtlpHealth>,
    /// Pending and firing.
    pub alerts: Arc<[Arc<Alert>]>,
    /// The series of `alerts`, which all scrapes share.
    pub rendered_alerts: AlertCache,
    /// By output.
    pub events: BTreeMap<String, EventHealth>,
    pub receivers: BTreeMap<String, DeliveryHealth>,
    /// `None` when nothing is recorded.
    pub unrecorded_cycles: Option<u64>,
    /// `None` without a state file.
    pub failed_state_writes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct PluginHealth {
    /// In the pipeline.
    pub place: usize,
    pub last_time: Option<Duration>,
    pub failures_by_reason: BTreeMap<&'static str, u64>,
    /// Of its last turn.
    pub failure: Option<Arc<str>>,
    pub memory_bytes: u64,
    pub reloads: u64,
    pub refused_reloads: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DeliveryHealth {
    pub delivered: u64,
    pub failed_requests: u64,
    pub dropped: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct EventHealth {
    pub sent: u64,
    pub failures: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct OtlpHealth {
    pub pushes: u64,
    pub failed_pushes: u64,
    pub rejected_points: u64,
}

/// Of the whole process.
pub(crate) static LOG_LINES: [(&str, AtomicU64); 4] = [
    ("debug", AtomicU64::new(0)),
    ("info", AtomicU64::new(0)),
    ("warn", AtomicU64::new(0)),
    ("error", AtomicU64::new(0)),
];

pub fn count_log_line(level: &str) {
    let counts = LOG_LINES.iter().filter(|(name, _)| name.eq_ignore_ascii_case(level));
    counts.for_each(|(_, count)| _ = count.fetch_add(1, Ordering::Relaxed));
}

pub(crate) static DROPPED_LOG_LINES: AtomicU64 = AtomicU64::new(0);

pub fn count_dropped_log_line() {
    DROPPED_LOG_LINES.fetch_add(1, Ordering::Relaxed);
}

/// The limit for which the HTTP listener closed a client's connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpLimit {
    Connections,
    ResponseMemory,
}

/// In the order of [`HttpLimit`].
pub(crate) static EVICTED_CONNECTIONS: [(&str, AtomicU64); 2] =
    [("connections", AtomicU64::new(0)), ("response_memory", AtomicU64::new(0))];

pub fn count_evicted_connection(limit: HttpLimit) {
    EVICTED_CONNECTIONS[limit as usize].1.fetch_add(1, Ordering::Relaxed);
}
