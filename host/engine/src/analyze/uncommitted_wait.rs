//! Works out the status of a partition that a member holds, but on which its group has no commit.

use super::commit_cadence::GroupWindows;
use super::cycle_times::CycleClock;
use crate::model::{Course, Millis, Status, Trend, seconds};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct UncommittedWait {
    pub sampled_at: Millis,
    /// The end offset when the member was first seen to hold the partition.
    pub first_end: u64,
    /// The log held records then. The member may have skipped them, by `auto.offset.reset=latest`.
    pub had_records: bool,
    /// The last time at which the log still ended at `first_end`.
    pub unchanged_until: Millis,
    /// How long lagline has watched the new records wait, or the old ones while there are no new ones.
    pub waited: Millis,
}

impl UncommittedWait {
    pub fn new(start: u64, end: u64, now: Millis) -> Self {
        Self { sampled_at: now, first_end: end, had_records: start < end, unchanged_until: now, waited: 0 }
    }

    pub fn update(&mut self, start: u64, end: u64, windows: &GroupWindows, clock: &CycleClock) -> Trend {
        let now = windows.now;
        if start >= end || end < self.first_end {
            *self = Self::new(start, end, now);
        }
        let has_new_records = end > self.first_end;
        if has_new_records && self.unchanged_until == self.sampled_at {
            self.waited = 0;
        } else {
            self.waited += clock.watched_time(self.sampled_at).unwrap_or(0);
        }
        if !has_new_records {
            self.unchanged_until = now;
        }
        self.sampled_at = now;

        if self.waited < windows.status_window {
            let all_records_are_young = !self.had_records && now - self.unchanged_until < windows.status_window;
            let status = if all_records_are_young { Status::Ok } else { Status::Unknown };
            return Trend { status, ..Trend::default() };
        }
        // A group that has never committed anywhere may keep its offsets outside Kafka.
        let is_stalled = has_new_records && windows.has_commits;
        Trend {
            status: if is_stalled { Status::Stalled } else { Status::Unknown },
            course: if is_stalled { Course::Growing } else { Course::Unknown },
            stalled: Some(seconds(self.waited)),
            stalled_uncertainty: Some(f32::INFINITY),
            ..Trend::default()
        }
    }
}
