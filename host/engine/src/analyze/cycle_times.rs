//! The times of the cycle that is being analyzed.

use std::time::Duration;

use super::settings::AnalyzerSettings;
use crate::collect::background::Tolerance;
use crate::model::{Millis, millis};

/// When a snapshot was collected, on the monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct CycleTiming {
    pub began: Duration,
    pub ended: Duration,
    /// The usual time from one cycle to the next.
    pub interval: Duration,
}

/// A cycle's timing in milliseconds, with what follows from it.
pub(super) struct CycleClock {
    pub began: Millis,
    pub ended: Millis,
    /// The interval is at least 1.
    pub interval: Millis,
    /// Adding this to a monotonic time gives Unix time, as the wall clock stood in this cycle.
    pub unix_offset: Millis,
    pub tolerance: Tolerance,
    /// How long this cycle's timestamp lookups may go on.
    pub lookup_time: Duration,
}

impl CycleClock {
    pub fn new(timing: CycleTiming, began_unix_ms: u64, settings: &AnalyzerSettings) -> Self {
        let began = millis(timing.began);
        let ended = millis(timing.ended);
        let interval = millis(timing.interval).max(1);
        let unix_offset = began_unix_ms as Millis - began;
        let tolerance = Tolerance {
            now: ended + unix_offset,
            min_width: settings.tolerance.map_or(interval, millis).max(1),
            cycle_slack: 2 * (ended - began) + interval / 10,
        };
        // The lookups get less than an interval, so that their results are usually in before the next cycle.
        let lookup_time = timing.interval * 3 / 4;
        Self { began, ended, interval, unix_offset, tolerance, lookup_time }
    }
}
