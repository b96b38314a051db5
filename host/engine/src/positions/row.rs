//! What is stored of a position: all but what follows from its partition.

use std::num::NonZeroU64;

use super::Position;
use crate::packed::{Rows, code_of, number_of};
use crate::snapshot::{Bounds, CommitHistory, Lag, Partition, Status, TimeLag, Trend};

pub(super) const COLUMNS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<N = [u64; COLUMNS]>(pub(super) N);

/// A row's, unpacked or not.
pub(crate) trait Numbers {
    fn get(&self, column: usize) -> u64;
}

impl Numbers for [u64; COLUMNS] {
    #[inline(always)]
    fn get(&self, column: usize) -> u64 {
        self[column]
    }
}

impl Numbers for (&Rows<'_, COLUMNS>, usize) {
    #[inline(always)]
    fn get(&self, column: usize) -> u64 {
        self.0.get(self.1, column)
    }
}

const PARTITION: usize = 0;
const MEMBER: usize = 1;
const HELD: usize = 2;
const COMMIT: usize = 3;
const LAG: usize = 4;
const COMMIT_COUNT: usize = 5;
const LAST_COMMIT: usize = 6;
const MARKERS: usize = 7;
const STATUS: usize = 8;
/// Three columns: the likeliest, the least and the most.
const TIME_LAG: usize = 9;
const STALLED: usize = 12;
const CONSUME_RATE: usize = 13;
const RETENTION_HEADROOM: usize = 14;
const SINCE_MOVE: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LagKind {
    Unknown,
    Uncommitted,
    ToTheEnd,
    /// By the broker, for a share group.
    Told(u64),
}

/// In milliseconds. Infinity becomes none.
fn age_code(seconds: f64) -> u64 {
    code_of(Some((seconds * 1e3 + 0.5) as u64))
}

#[inline(always)]
fn age(code: u64) -> f64 {
    number_of(code).map_or(f64::INFINITY, |millis| millis as f64 / 1e3)
}

fn float_code(value: Option<f32>) -> u64 {
    value.filter(|it| !it.is_nan()).map_or(0, |it| u64::from(it.to_bits()) + 1)
}

#[inline(always)]
fn float(code: u64) -> Option<f32> {
    number_of(code).map(|bits| f32::from_bits(bits as u32))
}

impl Row {
    pub fn new(partition: u32, lag: LagKind) -> Self {
        let mut row = Self([0; COLUMNS]);
        row.0[STATUS] = Status::default() as u64;
        row.set_partition(partition);
        row.set_lag(lag);
        row
    }

    /// Its produce rate and its time to catch up are not kept, but worked out again.
    pub(super) fn of(position: &Position, bounds: &Bounds) -> Self {
        let lag = match position.lag {
            Lag::Unknown => LagKind::Unknown,
            Lag::Uncommitted => LagKind::Uncommitted,
            lag if position.commit.is_some_and(|commit| bounds.lag(commit) == lag) => LagKind::ToTheEnd,
            Lag::Offsets(told) => LagKind::Told(told),
        };
        let mut row = Self::new(position.partition, lag);
        row.0[HELD] = position.held.into();
        row.set_member(position.member);
        row.set_commit(position.commit);
        row.set_trend(position);
        position.commit_history.into_iter().for_each(|history| row.set_history(history));
        row
    }

    pub fn set_partition(&mut self, partition: u32) {
        self.0[PARTITION] = partition.into();
    }

    pub fn set_member(&mut self, member: Option<u32>) {
        self.0[MEMBER] = code_of(member.map(u64::from));
    }

    pub fn set_held(&mut self) {
        self.0[HELD] = 1;
    }

    pub fn set_commit(&mut self, commit: Option<u64>) {
        self.0[COMMIT] = code_of(commit);
    }

    pub fn set_lag(&mut self, lag: LagKind) {
        self.0[LAG] = match lag {
            LagKind::Unknown => 0,
            LagKind::Uncommitted => 1,
            LagKind::ToTheEnd => 2,
            LagKind::Told(lag) => lag.saturating_add(3),
        };
    }

    pub fn set_history(&mut self, history: CommitHistory) {
        (self.0[COMMIT_COUNT], self.0[LAST_COMMIT]) = (history.count.get(), history.last_unix_ms);
    }

    /// Takes all that the trends work out.
    #[inline]
    pub fn set_trend(&mut self, Position { markers, trend, seconds_since_move, .. }: &Position) {
        let ages = trend.time_lag.map_or([0; 3], |it| [it.seconds, it.at_least, it.at_most].map(age_code));
        self.0[TIME_LAG..TIME_LAG + 3].copy_from_slice(&ages);
        (self.0[MARKERS], self.0[STATUS]) = (u64::from(*markers), trend.status as u64);
        self.0[STALLED] = float_code(trend.stalled);
        self.0[CONSUME_RATE] = float_code(trend.consume_rate);
        self.0[RETENTION_HEADROOM] = float_code(trend.retention_headroom);
        self.0[SINCE_MOVE] = float_code(*seconds_since_move);
    }
}

impl<N: Numbers> Row<N> {
    #[inline(always)]
    pub fn partition(&self) -> u32 {
        self.0.get(PARTITION) as u32
    }

    #[inline(always)]
    pub fn member(&self) -> Option<u32> {
        number_of(self.0.get(MEMBER)).map(|it| it as u32)
    }

    #[inline(always)]
    pub fn is_held(&self) -> bool {
        self.0.get(HELD) != 0
    }

    #[inline(always)]
    pub fn commit(&self) -> Option<u64> {
        number_of(self.0.get(COMMIT))
    }

    #[inline(always)]
    pub fn lag(&self, bounds: &Bounds) -> Lag {
        match self.0.get(LAG) {
            0 => Lag::Unknown,
            1 => Lag::Uncommitted,
            2 => self.commit().map_or(Lag::Unknown, |commit| bounds.lag(commit)),
            told => Lag::Offsets(told - 3),
        }
    }

    /// Inlined, so that a caller pays only for the fields that it uses.
    #[inline(always)]
    pub fn position(&self, subscription: u32, partitions: &[Partition]) -> Position {
        let (Self(row), partition) = (self, &partitions[self.partition() as usize]);
        let (seconds, at_least, at_most) =
            (age(row.get(TIME_LAG)), age(row.get(TIME_LAG + 1)), age(row.get(TIME_LAG + 2)));
        let mut position = Position {
            subscription,
            partition: self.partition(),
            member: self.member(),
            held: self.is_held(),
            commit: self.commit(),
            markers: row.get(MARKERS) as u8,
            commit_history: NonZeroU64::new(row.get(COMMIT_COUNT))
                .map(|count| CommitHistory { count, last_unix_ms: row.get(LAST_COMMIT) }),
            lag: self.lag(&partition.bounds),
            trend: Trend {
                status: Status::ALL.get(row.get(STATUS) as usize).copied().unwrap_or_default(),
                time_lag: (row.get(TIME_LAG) != 0).then_some(TimeLag { seconds, at_least, at_most }),
                stalled: float(row.get(STALLED)),
                consume_rate: float(row.get(CONSUME_RATE)),
                // Only a position that could not be read has no stalled time.
                produce_rate: float(row.get(STALLED)).and(partition.produce_rate),
                catch_up: None,
                retention_headroom: float(row.get(RETENTION_HEADROOM)),
            },
            seconds_since_move: float(row.get(SINCE_MOVE)),
        };
        position.trend.catch_up = position.trend.time_to_catch_up(position.unread(&partition.bounds).unwrap_or(0));
        position
    }
}

#[test]
fn an_age_keeps_its_milliseconds_and_a_status_its_place() {
    for seconds in [0.0, 0.001, 7_200.123, 31_536_000.4, f64::INFINITY] {
        assert_eq!(age(age_code(seconds)), seconds);
    }
    assert!(Status::ALL.into_iter().enumerate().all(|(at, status)| status as usize == at));
}
