//! How one position's commit moves, and the status that follows from it.

use super::Millis;
use super::rate::{Rate, seconds};
use super::rhythm::{Beat, Membership};
use super::small::Small;
use crate::snapshot::{Status, Trend};

/// The status window has this many spans, and lag must grow in each.
pub(super) const SPANS: u8 = 4;

/// What one cycle read of a position.
pub(super) struct Sample {
    pub commit: u64,
    pub start: Option<u64>,
    pub end: u64,
    pub unread: u64,
    /// More than what may be a transaction marker.
    pub records_wait: bool,
    pub records_lost: bool,
    pub has_member: bool,
    pub topic_has_member: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Progress {
    pub commit: u64,
    moved_at: Small,
    sampled_at: Small,
    waiting_since: Small,
    /// The commit before it went back, and when.
    rewind: Option<Box<(u64, Millis)>>,
    went_back_once: bool,
    was_ahead: bool,
    has_member: bool,
    abandoned: bool,
    rate: Rate,
    growth: Growth,
}

/// What a commit did in one cycle.
pub(super) struct Step {
    /// It is where the last cycle found it, or this is the first.
    pub at_rest: bool,
    pub length: u64,
}

impl Progress {
    pub fn new(sample: &Sample, now: Millis) -> Self {
        Self {
            commit: sample.commit,
            moved_at: Small::of_time(None),
            sampled_at: Small::of_time(Some(now)),
            waiting_since: Small::of_time(None),
            rewind: None,
            went_back_once: false,
            was_ahead: false,
            has_member: true,
            abandoned: false,
            rate: Rate::default(),
            growth: Growth::new(sample.unread),
        }
    }

    pub fn moved_at(&self) -> Option<Millis> {
        self.moved_at.time()
    }

    /// The figures that need nothing but commits and ends.
    pub fn update(&mut self, sample: &Sample, beat: &Beat) -> (Trend, Step) {
        // The first sample is the baseline of growth, not a part of it.
        if Some(beat.now) > self.sampled_at.time() {
            self.growth.add(sample.unread, beat.span_ended);
        }
        let step = self.follow_commit(sample, beat);
        let waiting_since =
            sample.records_wait.then(|| self.waiting_since.time().filter(|_| step.at_rest).unwrap_or(beat.now));
        self.waiting_since = Small::of_time(waiting_since);
        match beat.membership {
            Membership::Stable => {
                self.has_member = sample.has_member;
                self.abandoned = !sample.topic_has_member && !self.moved_within(beat.status_window, beat.now);
            }
            Membership::Empty => (self.has_member, self.abandoned) = (false, false),
            // A rebalance or a failed description changes no verdict, but a group that was empty has members again.
            Membership::Unsettled => {
                self.abandoned &= step.at_rest;
                self.has_member |= beat.was_empty;
            }
        }

        let stalled = waiting_since.map_or(0, |since| beat.now - since);
        let is_ahead = sample.commit > sample.end;
        let was_ahead = std::mem::replace(&mut self.was_ahead, is_ahead);
        let status = if sample.records_lost && !self.abandoned {
            Status::LosingData
        } else if self.rewind.is_some() || (is_ahead && was_ahead) {
            Status::Rewound
        } else if self.abandoned {
            Status::Abandoned
        } else if stalled >= beat.status_window {
            if self.has_member { Status::Stalled } else { Status::Stopped }
        } else if self.growth.is_steady() {
            Status::FallingBehind
        } else if is_ahead {
            Status::Unknown
        } else {
            Status::Ok
        };
        let consume_rate = self.rate.per_second(beat.rate_window);
        (Trend { status, stalled: Some(seconds(stalled)), consume_rate, ..Trend::default() }, step)
    }

    fn follow_commit(&mut self, sample: &Sample, beat: &Beat) -> Step {
        let went_back = sample.commit < self.commit;
        // After its coordinator has moved, Kafka briefly serves a group's older commit.
        self.went_back_once = went_back && !self.went_back_once;
        let at_rest = sample.commit == self.commit || self.went_back_once;
        let step = Step { at_rest, length: sample.commit.saturating_sub(self.commit) };
        if self.went_back_once {
            return step;
        }
        if went_back {
            self.rewind = Some(Box::new((self.commit, beat.now)));
        }
        self.rewind.take_if(|from_at| sample.commit >= from_at.0 || beat.now - from_at.1 >= beat.status_window);

        // Offsets are reset while a group is empty. A job without members shows itself by committing again and again.
        let has_been_empty = beat.was_empty || beat.membership == Membership::Empty;
        let may_be_a_reset =
            has_been_empty && (beat.has_had_members || !self.moved_within(beat.status_window, beat.now));
        if at_rest || !(went_back || may_be_a_reset || sample.commit > sample.end) {
            let consumed = sample.commit.saturating_sub(self.commit.max(sample.start.unwrap_or(0)));
            self.rate.add(consumed, beat.now - self.sampled_at.time().unwrap_or(beat.now), beat.rate_window);
        }
        (self.commit, self.sampled_at) = (sample.commit, Small::of_time(Some(beat.now)));
        if !at_rest {
            self.moved_at = self.sampled_at;
        }
        step
    }

    fn moved_within(&self, window: Millis, now: Millis) -> bool {
        self.moved_at().is_some_and(|at| now - at < window)
    }
}

/// Follows the least lag in each span, since lag saws up and down between commits.
#[derive(Clone, Debug)]
struct Growth {
    least: Small,
    most: Small,
    least_in_last_span: Small,
    /// The most lag in the first span of the run. Growth that stays under it may be noise.
    ceiling: Small,
    spans_grown: u8,
}

impl Growth {
    fn new(lag: u64) -> Self {
        Self {
            least: Small::MAX,
            most: Small::of(0),
            least_in_last_span: Small::of(lag),
            ceiling: Small::of(0),
            spans_grown: 0,
        }
    }

    fn add(&mut self, lag: u64, span_ended: bool) {
        (self.least, self.most) = (Small::of(self.least.get().min(lag)), Small::of(self.most.get().max(lag)));
        if span_ended {
            let has_grown = self.least.get() > self.least_in_last_span.get();
            self.spans_grown = if has_grown { self.spans_grown.saturating_add(1) } else { 0 };
            if self.spans_grown == 1 {
                self.ceiling = self.most;
            }
            (self.least_in_last_span, self.least, self.most) = (self.least, Small::MAX, Small::of(0));
        }
    }

    fn is_steady(&self) -> bool {
        let last = self.least_in_last_span.get();
        self.spans_grown >= SPANS && last > self.ceiling.get() && self.least.get() >= last
    }
}

#[test]
fn what_is_remembered_of_a_position_is_small() {
    assert_eq!(size_of::<Option<Progress>>(), 88);
}
