//! Follows how one position's commit moves, and works out its status, course, stalled time and consume rate.

use super::commit_cadence::{GroupWindows, Membership};
use super::cycle_times::CycleClock;
use super::lag_growth::{Direction, LagGrowth};
use super::marker_evidence::MarkerEvidence;
use super::rate::Rate;
use crate::model::{Course, Millis, Status, Trend, seconds};

/// Two rates that differ by no more than this fraction count as equal, however short the gap between commits.
const RATE_TOLERANCE: f32 = 0.05;

/// What one cycle read of a position.
pub(super) struct Sample {
    pub commit: u64,
    pub start: Option<u64>,
    pub end: u64,
    /// Some member is assigned the partition.
    pub has_member: bool,
    /// Some member is assigned a partition of the topic.
    pub topic_has_member: bool,
}

/// What follows a commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiting {
    Nothing,
    /// Some offsets follow, but they may all be transaction markers or aborted records.
    Undecided,
    Records,
}

/// What is known of the offsets between a commit and the end of the log.
pub(super) struct Backlog {
    pub waiting: Waiting,
    /// How many offsets wait, including those that an open transaction holds back.
    pub offsets: u64,
    /// No waiting record is older than this.
    pub oldest_age: Option<Millis>,
    /// Retention has deleted unread records.
    pub records_lost: bool,
    pub produce_rate: Option<f32>,
}

/// What is remembered of a position that has a commit.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct CommitProgress {
    pub commit: u64,
    pub moved_at: Option<Millis>,
    pub sampled_at: Millis,
    /// How long lagline has watched offsets wait while the commit stood still. `None` while nothing waits.
    pub waited: Option<Millis>,
    /// The wait began before lagline watched it, or went on while lagline was down.
    pub wait_is_a_lower_bound: bool,
    /// Only progress ends a stall. A status window that stretches meanwhile does not.
    pub is_stalled: bool,
    pub rewind: Option<Rewind>,
    /// The last sample's commit was lower than `commit`, and was ignored.
    pub went_back_once: bool,
    /// The last sample's commit lay past the end.
    pub was_ahead: bool,
    pub has_member: bool,
    pub is_abandoned: bool,
    pub markers: MarkerEvidence,
    pub consume_rate: Rate,
    pub growth: LagGrowth,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rewind {
    /// The commit before it went back.
    pub from: u64,
    /// How long lagline has watched the position since.
    pub age: Millis,
}

/// What a commit did in one cycle.
pub(super) struct CommitStep {
    /// The commit is where the last cycle found it, or this is its first cycle.
    pub is_at_rest: bool,
    /// How many offsets the commit advanced.
    pub length: u64,
    /// How long offsets have waited at the commit, or had waited before it moved.
    pub waited: Millis,
}

impl CommitProgress {
    pub fn new(commit: u64, now: Millis) -> Self {
        Self {
            commit,
            moved_at: None,
            sampled_at: now,
            waited: None,
            wait_is_a_lower_bound: true,
            is_stalled: false,
            rewind: None,
            went_back_once: false,
            was_ahead: false,
            has_member: true,
            is_abandoned: false,
            markers: MarkerEvidence::default(),
            consume_rate: Rate::default(),
            growth: LagGrowth::default(),
        }
    }

    /// Takes in a sample. Call [`Self::judge`] next.
    #[inline]
    pub fn follow(&mut self, sample: &Sample, windows: &GroupWindows, clock: &CycleClock) -> CommitStep {
        let watched = clock.watched_time(self.sampled_at);
        match watched {
            Some(time) => {
                self.waited = self.waited.map(|waited| waited + time);
                if let Some(rewind) = &mut self.rewind {
                    rewind.age += time;
                }
            }
            None => self.growth.skip_gap(),
        }
        let step = self.follow_commit(sample, windows, watched.is_some());
        if !step.is_at_rest {
            self.end_wait();
        }
        self.wait_is_a_lower_bound |= clock.was_away;
        self.sampled_at = windows.now;
        self.follow_membership(sample, &step, windows);
        step
    }

    fn end_wait(&mut self) {
        self.waited = None;
        self.wait_is_a_lower_bound = false;
        self.is_stalled = false;
    }

    #[inline]
    fn follow_commit(&mut self, sample: &Sample, windows: &GroupWindows, was_watched: bool) -> CommitStep {
        let now = windows.now;
        let waited = self.waited.unwrap_or(0);
        let went_back = sample.commit < self.commit;
        // After a coordinator has moved, Kafka briefly serves an older commit. So the first step back is ignored.
        self.went_back_once = went_back && !self.went_back_once;
        if self.went_back_once {
            return CommitStep { is_at_rest: true, length: 0, waited };
        }
        let is_at_rest = sample.commit == self.commit;
        let step = CommitStep { is_at_rest, length: sample.commit.saturating_sub(self.commit), waited };

        if went_back {
            self.rewind = Some(Rewind { from: self.commit, age: 0 });
        }
        // A rewind ends when the commit is back where it was, or after the window, so that it cannot hide a later
        // stall.
        self.rewind.take_if(|rewind| sample.commit >= rewind.from || rewind.age >= windows.status_window);

        let is_a_jump = went_back || sample.commit > sample.end || self.move_may_be_a_reset(windows);
        if is_at_rest || !is_a_jump {
            let consumed = sample.commit.saturating_sub(self.commit.max(sample.start.unwrap_or(0)));
            self.consume_rate.add(consumed, now - self.sampled_at, windows.rate_window);
        }
        self.commit = sample.commit;
        if !is_at_rest {
            // A commit that moved during a long gap may have stood still ever since the gap began.
            self.moved_at = Some(if was_watched { now } else { self.sampled_at });
        }
        step
    }

    /// Offsets are reset while a group is empty. A job that consumes without members differs from a reset in that it
    /// commits again and again. An external group is always empty, and may store its offsets only once in an hour.
    fn move_may_be_a_reset(&self, windows: &GroupWindows) -> bool {
        let has_been_empty = !windows.is_external && (windows.was_empty || windows.membership == Membership::Empty);
        has_been_empty && (windows.has_had_members || !self.moved_within(windows.status_window, windows.now))
    }

    #[inline]
    fn follow_membership(&mut self, sample: &Sample, step: &CommitStep, windows: &GroupWindows) {
        match windows.membership {
            Membership::Stable => {
                self.has_member = sample.has_member;
                self.is_abandoned = !sample.topic_has_member && !self.moved_within(windows.status_window, windows.now);
            }
            Membership::Empty => {
                self.has_member = false;
                self.is_abandoned = false;
            }
            // A rebalance or a failed description changes no status, but a group that was empty has members again.
            Membership::Unsettled => {
                self.is_abandoned &= step.is_at_rest;
                self.has_member |= windows.has_left_empty_state;
            }
        }
    }

    #[inline]
    pub fn moved_within(&self, time: Millis, now: Millis) -> bool {
        self.moved_at.is_some_and(|moved_at| now - moved_at < time)
    }

    /// The returned trend has only the status, the course, the stalled time and the consume rate.
    #[inline]
    pub fn judge(&mut self, sample: &Sample, backlog: &Backlog, windows: &GroupWindows, interval: Millis) -> Trend {
        if backlog.waiting == Waiting::Nothing {
            self.end_wait();
        } else {
            let waited = *self.waited.get_or_insert(0);
            self.is_stalled |= backlog.waiting == Waiting::Records && waited >= windows.status_window;
        }
        let noise = backlog.produce_rate.unwrap_or(0.0) * seconds(windows.commit_gap);
        self.growth.add(backlog.offsets, noise as u64, windows.span_ended);

        // An age is known to within one interval.
        let usual_wait = windows.commit_gap * 3 / 2;
        let keeps_pace = backlog.oldest_age.is_some_and(|age| age <= usual_wait + interval);
        let status = self.status(sample, backlog, keeps_pace, windows);
        self.was_ahead = sample.commit > sample.end;

        let is_undecided = backlog.waiting == Waiting::Undecided && !self.is_stalled;
        let stalled_for = if is_undecided { 0 } else { self.waited.unwrap_or(0) };
        let is_a_lower_bound = if is_undecided { status != Status::Ok } else { self.wait_is_a_lower_bound };
        let consume_rate = self.consume_rate.per_second(windows.rate_window);
        let course = if backlog.waiting == Waiting::Nothing {
            Course::CaughtUp
        } else if self.is_stalled || status == Status::FallingBehind {
            Course::Growing
        } else if keeps_pace {
            Course::KeepingPace
        } else if stalled_for > usual_wait {
            Course::Growing
        } else if is_undecided {
            Course::Unknown
        } else {
            self.course_while_behind(consume_rate, backlog.produce_rate, windows)
        };
        Trend {
            status,
            course,
            stalled: Some(seconds(stalled_for)),
            stalled_uncertainty: Some(if is_a_lower_bound { f32::INFINITY } else { 0.0 }),
            consume_rate,
            ..Trend::default()
        }
    }

    #[inline]
    fn status(&self, sample: &Sample, backlog: &Backlog, keeps_pace: bool, windows: &GroupWindows) -> Status {
        let is_ahead = sample.commit > sample.end;
        let is_shown_to_work = backlog.waiting == Waiting::Nothing
            || backlog.oldest_age.is_some_and(|age| age < windows.status_window)
            || self.moved_within(windows.status_window, windows.now);
        if backlog.records_lost && !self.is_abandoned {
            Status::LosingData
        } else if self.rewind.is_some() || (is_ahead && self.was_ahead) {
            Status::Rewound
        } else if self.is_abandoned {
            Status::Abandoned
        } else if self.is_stalled {
            if self.has_member { Status::Stalled } else { Status::Stopped }
        } else if self.growth.has_risen_for_a_window() && !keeps_pace {
            Status::FallingBehind
        } else if is_shown_to_work && !is_ahead {
            Status::Ok
        } else {
            Status::Unknown
        }
    }

    /// The rates decide if they differ by more than one commit more or less in their window would explain. A smaller
    /// difference shows only in the lag itself, and only after some time.
    fn course_while_behind(&self, consumed: Option<f32>, produced: Option<f32>, windows: &GroupWindows) -> Course {
        let (Some(consumed), Some(produced)) = (consumed, produced) else { return Course::Unknown };
        let tolerance = RATE_TOLERANCE.max(windows.commit_gap as f32 / windows.rate_window as f32).min(0.5);
        if (consumed - produced).abs() > tolerance * consumed.max(produced) {
            return if consumed > produced { Course::Recovering } else { Course::Growing };
        }
        match self.growth.direction {
            Direction::Rising => Course::Growing,
            Direction::Falling if consumed > produced => Course::Recovering,
            Direction::Level => Course::Steady,
            Direction::Falling | Direction::Unknown => Course::Unknown,
        }
    }
}
