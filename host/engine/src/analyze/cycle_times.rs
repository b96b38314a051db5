//! The times of the cycle that is being analyzed.

use std::time::Duration;

use super::settings::AnalyzerSettings;
use crate::collect::background::Tolerance;
use crate::model::{Millis, millis};

/// When a cycle begins this much later than two intervals after the last, lagline was paused or was not running.
const LONGEST_DELAY: Millis = 30_000;

/// When a snapshot was collected, on the monotonic clock.
#[derive(Clone, Copy, Debug)]
pub struct CycleTiming {
    pub began: Duration,
    pub ended: Duration,
    /// The usual time from one cycle to the next.
    pub interval: Duration,
}

/// What happened between the last snapshot and this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interruption {
    None,
    /// A cycle failed.
    Outage,
    Restart,
}

/// A cycle's timing in milliseconds on the analyzer's clock, which is monotonic and runs on across a restart.
pub(super) struct CycleClock {
    pub began: Millis,
    pub ended: Millis,
    /// The interval is at least 1.
    pub interval: Millis,
    /// When the last cycle ended, if lagline has watched Kafka without a break since.
    watched_since: Option<Millis>,
    /// lagline was paused or down for a long time before this cycle, so it missed what consumers did.
    pub was_away: bool,
    /// Adding this to a time of this clock gives Unix time, as the wall clock stood in this cycle.
    pub unix_offset: Millis,
    pub tolerance: Tolerance,
    /// How long this cycle's timestamp lookups may go on.
    pub lookup_time: Duration,
}

impl CycleClock {
    /// `shift` turns a time on the monotonic clock into one on the analyzer's clock.
    pub fn new(
        timing: CycleTiming,
        shift: Millis,
        began_unix_ms: u64,
        last_ended: Millis,
        interruption: Interruption,
        settings: &AnalyzerSettings,
    ) -> Self {
        let began = millis(timing.began) + shift;
        let ended = millis(timing.ended) + shift;
        let interval = millis(timing.interval).max(1);
        let is_late = began - last_ended > 2 * interval + LONGEST_DELAY;
        let unix_offset = began_unix_ms as Millis - began;
        Self {
            began,
            ended,
            interval,
            watched_since: (interruption == Interruption::None && !is_late).then_some(last_ended),
            was_away: is_late && interruption != Interruption::Outage,
            unix_offset,
            tolerance: Tolerance {
                now: ended + unix_offset,
                min_width: settings.tolerance.map_or(interval, millis).max(1),
                cycle_slack: 2 * (ended - began) + interval / 10,
            },
            // The lookups get less than an interval, so that their results are usually in before the next cycle.
            lookup_time: timing.interval * 3 / 4,
        }
    }

    /// The time since the last cycle, or 0 if there was a gap.
    pub fn watched_since_last_cycle(&self) -> Millis {
        self.watched_since.map_or(0, |last_ended| self.ended - last_ended)
    }

    pub fn unix_ms_before(&self, time: Millis) -> u64 {
        (self.ended + self.unix_offset - time).max(0) as u64
    }

    /// The time since something was last read at `sampled_at`. It is `None` if there was a gap, in which Kafka may not
    /// have been there to commit to. Such a gap counts toward no stall and no growth.
    #[inline]
    pub fn watched_time(&self, sampled_at: Millis) -> Option<Millis> {
        (self.watched_since == Some(sampled_at) || sampled_at == self.ended).then_some(self.ended - sampled_at)
    }
}
