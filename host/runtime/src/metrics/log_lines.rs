//! Counts the log's lines.
//!
//! The counts are atomics that the process's instruments observe. The OpenTelemetry SDK writes log lines itself, so
//! calling the SDK for each line could recurse or deadlock.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use lagline_export::catalogue::Scheme;
use lagline_export::instruments::{Definition, Instruments};
use tracing::Level;

pub(super) static DROPPED_LINES: Definition = Definition::counter(
    "lagline_log_lines_dropped_total",
    "Log lines that were lost because standard error was not read for too long, or could not be written to.",
);
pub(super) static KMINION_LINES: Definition =
    Definition::counter("kminion_log_messages_total", "Lines that lagline has logged, by level.")
        .labels(&["level"])
        .only_in(Scheme::Kminion);

static DROPPED_COUNT: AtomicU64 = AtomicU64::new(0);
/// Each level, with its label value and its count.
static COUNTS_BY_LEVEL: [(Level, &str, AtomicU64); 4] = [
    (Level::DEBUG, "debug", AtomicU64::new(0)),
    (Level::INFO, "info", AtomicU64::new(0)),
    (Level::WARN, "warn", AtomicU64::new(0)),
    (Level::ERROR, "error", AtomicU64::new(0)),
];

/// Adds the counts to the process's instruments. Only the first call has an effect.
pub fn register_log_metrics() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        let instruments = Instruments::of_process();
        instruments.observe(&DROPPED_LINES, |report| report(DROPPED_COUNT.load(Ordering::Relaxed) as f64, &[]));
        instruments.observe(&KMINION_LINES, |report| {
            for (_, label_value, count) in &COUNTS_BY_LEVEL {
                report(count.load(Ordering::Relaxed) as f64, &[label_value]);
            }
        });
    });
}

pub fn count_log_line(level: Level) {
    if let Some((_, _, count)) = COUNTS_BY_LEVEL.iter().find(|(counted_level, ..)| *counted_level == level) {
        count.fetch_add(1, Ordering::Relaxed);
    }
}

pub fn count_dropped_log_line() {
    DROPPED_COUNT.fetch_add(1, Ordering::Relaxed);
}
