//! How one position's commit moves, and the status that follows from it.

use super::Millis;
use super::rate::{Rate, seconds};
use super::rhythm::{Beat, Membership};
use crate::packed::{code_of, number_of};
use crate::snapshot::{Status, Trend};

/// The status window has this many spans, and lag must grow in each.
pub(super) const SPANS: u8 = 4;
/// Between cycles it is kept as so many numbers.
pub(super) const COLUMNS: usize = 19;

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
    pub moved_at: Option<Millis>,
    sampled_at: Millis,
    waiting_since: Option<Millis>,
    /// The commit before it went back, and when.
    rewind: Option<(u64, Millis)>,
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
            moved_at: None,
            sampled_at: now,
            waiting_since: None,
            rewind: None,
            went_back_once: false,
            was_ahead: false,
            has_member: true,
            abandoned: false,
            rate: Rate::default(),
            growth: Growth::new(sample.unread),
        }
    }

    /// The figures that need nothing but commits and ends.
    pub fn update(&mut self, sample: &Sample, beat: &Beat) -> (Trend, Step) {
        // The first sample is the baseline of growth, not a part of it.
        if beat.now > self.sampled_at {
            self.growth.add(sample.unread, beat.span_ended);
        }
        let step = self.follow_commit(sample, beat);
        self.waiting_since =
            sample.records_wait.then(|| self.waiting_since.filter(|_| step.at_rest).unwrap_or(beat.now));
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

        let stalled = self.waiting_since.map_or(0, |since| beat.now - since);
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
            self.rewind = Some((self.commit, beat.now));
        }
        self.rewind.take_if(|&mut (from, at)| sample.commit >= from || beat.now - at >= beat.status_window);

        // Offsets are reset while a group is empty. A job without members shows itself by committing again and again.
        let has_been_empty = beat.was_empty || beat.membership == Membership::Empty;
        let may_be_a_reset =
            has_been_empty && (beat.has_had_members || !self.moved_within(beat.status_window, beat.now));
        if at_rest || !(went_back || may_be_a_reset || sample.commit > sample.end) {
            let consumed = sample.commit.saturating_sub(self.commit.max(sample.start.unwrap_or(0)));
            self.rate.add(consumed, beat.now - self.sampled_at, beat.rate_window);
        }
        (self.commit, self.sampled_at) = (sample.commit, beat.now);
        if !at_rest {
            self.moved_at = Some(beat.now);
        }
        step
    }

    fn moved_within(&self, window: Millis, now: Millis) -> bool {
        self.moved_at.is_some_and(|at| now - at < window)
    }

    /// All are zero for a position of which nothing is remembered.
    #[inline]
    pub fn numbers(&self) -> [u64; COLUMNS] {
        let time = |it: Option<Millis>| code_of(it.map(|it| it as u64));
        let Growth { least, most, least_in_last_span, ceiling, spans_grown } = self.growth;
        let flags = [self.went_back_once, self.was_ahead, self.has_member, self.abandoned];
        let flags = flags.into_iter().rev().fold(u64::from(spans_grown), |bits, flag| bits << 1 | u64::from(flag));
        let (rewound_from, rewound_at) = self.rewind.unzip();
        let (sampled, moved, waiting) = (time(Some(self.sampled_at)), time(self.moved_at), time(self.waiting_since));
        let own = [sampled, self.commit, moved, waiting, rewound_from.unwrap_or(0), time(rewound_at), flags];
        let growth = [least.wrapping_add(1), most, least_in_last_span, ceiling];
        let mut numbers = [0; COLUMNS];
        numbers[..7].copy_from_slice(&own);
        numbers[7..11].copy_from_slice(&growth);
        numbers[11..].copy_from_slice(self.rate.numbers().as_flattened());
        numbers
    }

    #[inline]
    pub fn from_numbers(numbers: &[u64; COLUMNS]) -> Option<Self> {
        let &[sampled, commit, moved, waiting, rewound_from, rewound_at, flags, ref rest @ ..] = numbers;
        let &[least, most, least_in_last_span, ceiling, ref rate @ ..] = rest;
        let time = |code| number_of(code).map(|it| it as Millis);
        let [went_back_once, was_ahead, has_member, abandoned] = [0, 1, 2, 3].map(|bit| flags >> bit & 1 == 1);
        let (least, spans_grown) = (least.wrapping_sub(1), (flags >> 4) as u8);
        Some(Self {
            commit,
            moved_at: time(moved),
            sampled_at: time(sampled)?,
            waiting_since: time(waiting),
            rewind: time(rewound_at).map(|at| (rewound_from, at)),
            went_back_once,
            was_ahead,
            has_member,
            abandoned,
            rate: Rate::from_numbers(std::array::from_fn(|bucket| [rate[2 * bucket], rate[2 * bucket + 1]])),
            growth: Growth { least, most, least_in_last_span, ceiling, spans_grown },
        })
    }
}

/// Follows the least lag in each span, since lag saws up and down between commits.
#[derive(Clone, Debug)]
struct Growth {
    least: u64,
    most: u64,
    least_in_last_span: u64,
    /// The most lag in the first span of the run. Growth that stays under it may be noise.
    ceiling: u64,
    spans_grown: u8,
}

impl Growth {
    fn new(lag: u64) -> Self {
        Self { least: u64::MAX, most: 0, least_in_last_span: lag, ceiling: 0, spans_grown: 0 }
    }

    fn add(&mut self, lag: u64, span_ended: bool) {
        (self.least, self.most) = (self.least.min(lag), self.most.max(lag));
        if span_ended {
            let has_grown = self.least > self.least_in_last_span;
            self.spans_grown = if has_grown { self.spans_grown.saturating_add(1) } else { 0 };
            if self.spans_grown == 1 {
                self.ceiling = self.most;
            }
            (self.least_in_last_span, self.least, self.most) = (self.least, u64::MAX, 0);
        }
    }

    fn is_steady(&self) -> bool {
        self.spans_grown >= SPANS && self.least_in_last_span > self.ceiling && self.least >= self.least_in_last_span
    }
}

#[test]
fn every_column_comes_back_as_it_was() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let numbers = [(); COLUMNS].map(|()| rng.u64(1..1 << 12));
        assert_eq!(Progress::from_numbers(&numbers).map(|it| it.numbers()), Some(numbers));
    }
    assert!(Progress::from_numbers(&[0; COLUMNS]).is_none());
}
