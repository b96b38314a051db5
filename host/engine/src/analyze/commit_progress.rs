//! Follows how one position's commit moves, and works out its status, stalled time and consume rate.

use super::commit_cadence::{GroupWindows, Membership};
use super::lag_growth::LagGrowth;
use super::rate::Rate;
use crate::model::packed::{decode_option, encode_option};
use crate::model::{Millis, Status, Trend, seconds};

/// Between cycles, a [`CommitProgress`] is stored as a packed row of this many numbers.
pub(super) const COLUMNS: usize = 19;

const SAMPLED_AT: usize = 0;
const COMMIT: usize = 1;
const MOVED_AT: usize = 2;
const WAITING_SINCE: usize = 3;
const REWOUND_FROM: usize = 4;
const REWOUND_AT: usize = 5;
const FLAGS: usize = 6;
const LOWEST_LAG: usize = 7;
const HIGHEST_LAG: usize = 8;
const LOWEST_LAG_IN_LAST_SPAN: usize = 9;
const NOISE_CEILING: usize = 10;
/// The consume rate takes all the remaining columns, two for each of its buckets.
const CONSUME_RATE: usize = 11;

const WENT_BACK_ONCE_BIT: u32 = 0;
const WAS_AHEAD_BIT: u32 = 1;
const HAS_MEMBER_BIT: u32 = 2;
const IS_ABANDONED_BIT: u32 = 3;
/// The flags column holds the number of grown spans above its four flags.
const SPANS_GROWN_SHIFT: u32 = 4;

/// What one cycle read of a position.
pub(super) struct Sample {
    pub commit: u64,
    pub start: Option<u64>,
    pub end: u64,
    pub unread: u64,
    /// More is unread than what may be a transaction marker.
    pub records_wait: bool,
    /// Retention has deleted unread records.
    pub records_lost: bool,
    /// Some member is assigned the partition.
    pub has_member: bool,
    /// Some member is assigned a partition of the topic.
    pub topic_has_member: bool,
}

/// What is remembered of one position.
#[derive(Clone, Debug)]
pub(super) struct CommitProgress {
    pub commit: u64,
    pub moved_at: Option<Millis>,
    sampled_at: Millis,
    /// Since when records have waited while the commit stood still.
    waiting_since: Option<Millis>,
    rewind: Option<Rewind>,
    /// The last sample's commit was lower than `commit`, and was ignored.
    went_back_once: bool,
    /// The last sample's commit lay past the end.
    was_ahead: bool,
    has_member: bool,
    is_abandoned: bool,
    consume_rate: Rate,
    growth: LagGrowth,
}

#[derive(Clone, Copy, Debug)]
struct Rewind {
    /// The commit before it went back.
    from: u64,
    time: Millis,
}

/// What a commit did in one cycle.
pub(super) struct CommitStep {
    /// The commit is where the last cycle found it, or this is its first cycle.
    pub is_at_rest: bool,
    /// How many offsets the commit advanced.
    pub length: u64,
}

impl CommitProgress {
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
            is_abandoned: false,
            consume_rate: Rate::default(),
            growth: LagGrowth::new(sample.unread),
        }
    }

    /// Adds a sample. The returned trend has only the status, the stalled time and the consume rate.
    pub fn update(&mut self, sample: &Sample, windows: &GroupWindows) -> (Trend, CommitStep) {
        // The first sample is the baseline of growth, not a part of it.
        if windows.now > self.sampled_at {
            self.growth.add(sample.unread, windows.span_ended);
        }
        let step = self.follow_commit(sample, windows);
        self.follow_membership(sample, &step, windows);
        if !sample.records_wait {
            self.waiting_since = None;
        } else if self.waiting_since.is_none() || !step.is_at_rest {
            self.waiting_since = Some(windows.now);
        }

        let stalled_for = self.waiting_since.map_or(0, |since| windows.now - since);
        let status = self.status(sample, stalled_for, windows);
        self.was_ahead = sample.commit > sample.end;
        let consume_rate = self.consume_rate.per_second(windows.rate_window);
        (Trend { status, stalled: Some(seconds(stalled_for)), consume_rate, ..Trend::default() }, step)
    }

    fn follow_commit(&mut self, sample: &Sample, windows: &GroupWindows) -> CommitStep {
        let now = windows.now;
        let went_back = sample.commit < self.commit;
        // After a coordinator has moved, Kafka briefly serves an older commit. So the first step back is ignored.
        self.went_back_once = went_back && !self.went_back_once;
        if self.went_back_once {
            return CommitStep { is_at_rest: true, length: 0 };
        }
        let is_at_rest = sample.commit == self.commit;
        let step = CommitStep { is_at_rest, length: sample.commit.saturating_sub(self.commit) };

        if went_back {
            self.rewind = Some(Rewind { from: self.commit, time: now });
        }
        // A rewind ends when the commit is back where it was, or after the window, so that it cannot hide a later
        // stall.
        self.rewind.take_if(|rewind| sample.commit >= rewind.from || now - rewind.time >= windows.status_window);

        let is_a_jump = went_back || sample.commit > sample.end || self.move_may_be_a_reset(windows);
        if is_at_rest || !is_a_jump {
            let consumed = sample.commit.saturating_sub(self.commit.max(sample.start.unwrap_or(0)));
            self.consume_rate.add(consumed, now - self.sampled_at, windows.rate_window);
        }
        self.commit = sample.commit;
        self.sampled_at = now;
        if !is_at_rest {
            self.moved_at = Some(now);
        }
        step
    }

    /// Offsets are reset while a group is empty. A job that consumes without members differs from a reset in that it
    /// commits again and again.
    fn move_may_be_a_reset(&self, windows: &GroupWindows) -> bool {
        let has_been_empty = windows.was_empty || windows.membership == Membership::Empty;
        has_been_empty && (windows.has_had_members || !self.moved_in_status_window(windows))
    }

    fn follow_membership(&mut self, sample: &Sample, step: &CommitStep, windows: &GroupWindows) {
        match windows.membership {
            Membership::Stable => {
                self.has_member = sample.has_member;
                self.is_abandoned = !sample.topic_has_member && !self.moved_in_status_window(windows);
            }
            Membership::Empty => {
                self.has_member = false;
                self.is_abandoned = false;
            }
            // A rebalance or a failed description changes no status, but a group that was empty has members again.
            Membership::Unsettled => {
                self.is_abandoned &= step.is_at_rest;
                self.has_member |= windows.was_empty;
            }
        }
    }

    fn moved_in_status_window(&self, windows: &GroupWindows) -> bool {
        self.moved_at.is_some_and(|moved_at| windows.now - moved_at < windows.status_window)
    }

    fn status(&self, sample: &Sample, stalled_for: Millis, windows: &GroupWindows) -> Status {
        let is_ahead = sample.commit > sample.end;
        if sample.records_lost && !self.is_abandoned {
            Status::LosingData
        } else if self.rewind.is_some() || (is_ahead && self.was_ahead) {
            Status::Rewound
        } else if self.is_abandoned {
            Status::Abandoned
        } else if stalled_for >= windows.status_window {
            if self.has_member { Status::Stalled } else { Status::Stopped }
        } else if self.growth.is_falling_behind() {
            Status::FallingBehind
        } else if is_ahead {
            Status::Unknown
        } else {
            Status::Ok
        }
    }

    #[inline]
    pub fn encode(&self) -> [u64; COLUMNS] {
        let encode_time = |time: Option<Millis>| encode_option(time.map(|time| time as u64));
        let mut row = [0; COLUMNS];
        row[SAMPLED_AT] = encode_time(Some(self.sampled_at));
        row[COMMIT] = self.commit;
        row[MOVED_AT] = encode_time(self.moved_at);
        row[WAITING_SINCE] = encode_time(self.waiting_since);
        row[REWOUND_FROM] = self.rewind.map_or(0, |rewind| rewind.from);
        row[REWOUND_AT] = encode_time(self.rewind.map(|rewind| rewind.time));
        row[FLAGS] = u64::from(self.went_back_once) << WENT_BACK_ONCE_BIT
            | u64::from(self.was_ahead) << WAS_AHEAD_BIT
            | u64::from(self.has_member) << HAS_MEMBER_BIT
            | u64::from(self.is_abandoned) << IS_ABANDONED_BIT
            | u64::from(self.growth.spans_grown) << SPANS_GROWN_SHIFT;
        // Adding one turns the `u64::MAX` of a new span into a zero, which takes no room.
        row[LOWEST_LAG] = self.growth.lowest.wrapping_add(1);
        row[HIGHEST_LAG] = self.growth.highest;
        row[LOWEST_LAG_IN_LAST_SPAN] = self.growth.lowest_in_last_span;
        row[NOISE_CEILING] = self.growth.noise_ceiling;
        row[CONSUME_RATE..].copy_from_slice(self.consume_rate.encode().as_flattened());
        row
    }

    /// Returns `None` for a row of zeros, which means that nothing is remembered of the position.
    #[inline]
    pub fn decode(row: &[u64; COLUMNS]) -> Option<Self> {
        let decode_time = |column: usize| decode_option(row[column]).map(|time| time as Millis);
        let flag = |bit: u32| (row[FLAGS] >> bit) & 1 == 1;
        let rate_bucket = |bucket: usize| [row[CONSUME_RATE + 2 * bucket], row[CONSUME_RATE + 2 * bucket + 1]];
        Some(Self {
            commit: row[COMMIT],
            moved_at: decode_time(MOVED_AT),
            sampled_at: decode_time(SAMPLED_AT)?,
            waiting_since: decode_time(WAITING_SINCE),
            rewind: decode_time(REWOUND_AT).map(|time| Rewind { from: row[REWOUND_FROM], time }),
            went_back_once: flag(WENT_BACK_ONCE_BIT),
            was_ahead: flag(WAS_AHEAD_BIT),
            has_member: flag(HAS_MEMBER_BIT),
            is_abandoned: flag(IS_ABANDONED_BIT),
            consume_rate: Rate::decode(std::array::from_fn(rate_bucket)),
            growth: LagGrowth {
                lowest: row[LOWEST_LAG].wrapping_sub(1),
                highest: row[HIGHEST_LAG],
                lowest_in_last_span: row[LOWEST_LAG_IN_LAST_SPAN],
                noise_ceiling: row[NOISE_CEILING],
                spans_grown: (row[FLAGS] >> SPANS_GROWN_SHIFT) as u8,
            },
        })
    }
}

#[test]
fn every_column_survives_decoding_and_encoding() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let row = std::array::from_fn(|_| rng.u64(1..1 << 12));
        assert_eq!(CommitProgress::decode(&row).map(|progress| progress.encode()), Some(row));
    }
    assert!(CommitProgress::decode(&[0; COLUMNS]).is_none());
}
