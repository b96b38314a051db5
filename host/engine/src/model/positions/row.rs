//! Converts a position to and from the row of numbers that stores it.
//!
//! Fields that can be derived from the partition are not stored.

use std::num::NonZeroU64;

use crate::model::course::Course;
use crate::model::figures::Trend;
use crate::model::lag::{Bounds, Lag};
use crate::model::packed::{PackedRows, decode_option, encode_option};
use crate::model::rows::{CommitHistory, Partition, Position};
use crate::model::status::Status;
use crate::model::time_lag::TimeLag;

/// The fixed columns of a row.
#[derive(Clone, Copy)]
enum Column {
    Partition,
    Member,
    Assigned,
    Commit,
    Lag,
    CommitCount,
    LastCommit,
    Markers,
    Status,
    Course,
    TimeLag,
    TimeLagAtLeast,
    TimeLagAtMost,
    SinceMove,
    /// The stored figures take one column each from here on, so this variant must be the last.
    FirstFigure,
}

const FIRST_FIGURE: usize = Column::FirstFigure as usize;
pub(super) const COLUMNS: usize = FIRST_FIGURE + Trend::STORED_FIGURES;

/// A position as it is stored. By default the row is unpacked, and only then can it be changed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PositionRow<N = [u64; COLUMNS]>(pub(super) N);

/// Reads the numbers of one row, whether or not the row is packed.
pub(crate) trait Numbers {
    fn get(&self, column: usize) -> u64;
}

impl Numbers for [u64; COLUMNS] {
    #[inline(always)]
    fn get(&self, column: usize) -> u64 {
        self[column]
    }
}

/// Packed rows, and the index of one of them.
impl Numbers for (&PackedRows<'_, COLUMNS>, usize) {
    #[inline(always)]
    fn get(&self, column: usize) -> u64 {
        let (rows, index) = *self;
        rows.get(index, column)
    }
}

/// How a position's [`Lag`] is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StoredLag {
    Unknown,
    Uncommitted,
    /// The lag is the distance from the commit to the partition's visible end.
    FromCommit,
    /// The broker reported the lag, as it does for a share group.
    Reported(u64),
}

/// Encodes an age in whole milliseconds. Infinity becomes zero.
fn encode_age(seconds: f64) -> u64 {
    encode_option(Some((seconds * 1e3 + 0.5) as u64))
}

#[inline(always)]
fn decode_age(encoded: u64) -> f64 {
    decode_option(encoded).map_or(f64::INFINITY, |millis| millis as f64 / 1e3)
}

fn encode_float(value: Option<f32>) -> u64 {
    match value {
        Some(value) if !value.is_nan() => u64::from(value.to_bits()) + 1,
        _ => 0,
    }
}

#[inline(always)]
fn decode_float(encoded: u64) -> Option<f32> {
    decode_option(encoded).map(|bits| f32::from_bits(bits as u32))
}

impl PositionRow {
    pub fn new(partition: u32, lag: StoredLag) -> Self {
        let mut row = Self([0; COLUMNS]);
        row.set(Column::Status, Status::default() as u64);
        row.set(Column::Course, Course::default() as u64);
        row.set_partition(partition);
        row.set_lag(lag);
        row
    }

    /// The position's derived figures are not stored. Reading the row works them out again.
    pub(super) fn from_position(position: &Position, bounds: &Bounds) -> Self {
        let lag = match position.lag {
            Lag::Unknown => StoredLag::Unknown,
            Lag::Uncommitted => StoredLag::Uncommitted,
            lag if position.commit.is_some_and(|commit| bounds.lag(commit) == lag) => StoredLag::FromCommit,
            Lag::Offsets(reported) => StoredLag::Reported(reported),
        };
        let mut row = Self::new(position.partition, lag);
        row.set(Column::Assigned, position.assigned.into());
        row.set_member(position.member);
        row.set_commit(position.commit);
        row.set_analysis(position);
        if let Some(history) = position.commit_history {
            row.set_commit_history(history);
        }
        row
    }

    #[inline(always)]
    fn set(&mut self, column: Column, number: u64) {
        self.0[column as usize] = number;
    }

    pub fn set_partition(&mut self, partition: u32) {
        self.set(Column::Partition, partition.into());
    }

    pub fn set_member(&mut self, member: Option<u32>) {
        self.set(Column::Member, encode_option(member.map(u64::from)));
    }

    pub fn set_assigned(&mut self) {
        self.set(Column::Assigned, 1);
    }

    pub fn set_commit(&mut self, commit: Option<u64>) {
        self.set(Column::Commit, encode_option(commit));
    }

    pub fn set_lag(&mut self, lag: StoredLag) {
        let encoded = match lag {
            StoredLag::Unknown => 0,
            StoredLag::Uncommitted => 1,
            StoredLag::FromCommit => 2,
            StoredLag::Reported(lag) => lag.saturating_add(3),
        };
        self.set(Column::Lag, encoded);
    }

    pub fn set_commit_history(&mut self, history: CommitHistory) {
        self.set(Column::CommitCount, history.count.get());
        self.set(Column::LastCommit, history.last_unix_ms);
    }

    /// Stores the fields that the analyzer works out.
    #[inline]
    pub fn set_analysis(&mut self, Position { markers, trend, seconds_since_move, .. }: &Position) {
        let [estimate, at_least, at_most] =
            trend.time_lag.map_or([0; 3], |lag| [lag.seconds, lag.at_least, lag.at_most].map(encode_age));
        self.set(Column::TimeLag, estimate);
        self.set(Column::TimeLagAtLeast, at_least);
        self.set(Column::TimeLagAtMost, at_most);
        self.set(Column::Markers, *markers);
        self.set(Column::Status, trend.status as u64);
        self.set(Column::Course, trend.course as u64);
        self.set(Column::SinceMove, encode_float(*seconds_since_move));
        trend.write_stored_figures(|index, value| self.0[FIRST_FIGURE + index] = encode_float(value));
    }
}

impl<N: Numbers> PositionRow<N> {
    #[inline(always)]
    fn get(&self, column: Column) -> u64 {
        self.0.get(column as usize)
    }

    #[inline(always)]
    pub fn partition(&self) -> u32 {
        self.get(Column::Partition) as u32
    }

    #[inline(always)]
    pub fn member(&self) -> Option<u32> {
        decode_option(self.get(Column::Member)).map(|member| member as u32)
    }

    #[inline(always)]
    pub fn is_assigned(&self) -> bool {
        self.get(Column::Assigned) != 0
    }

    #[inline(always)]
    pub fn commit(&self) -> Option<u64> {
        decode_option(self.get(Column::Commit))
    }

    #[inline(always)]
    pub fn lag(&self, bounds: &Bounds) -> Lag {
        match self.get(Column::Lag) {
            0 => Lag::Unknown,
            1 => Lag::Uncommitted,
            2 => self.commit().map_or(Lag::Unknown, |commit| bounds.lag(commit)),
            reported => Lag::Offsets(reported - 3),
        }
    }

    /// This function is always inlined, so that a caller pays only for the fields that it uses.
    #[inline(always)]
    pub fn position(&self, subscription: u32, partitions: &[Partition]) -> Position {
        let partition = &partitions[self.partition() as usize];
        let time_lag = TimeLag {
            seconds: decode_age(self.get(Column::TimeLag)),
            at_least: decode_age(self.get(Column::TimeLagAtLeast)),
            at_most: decode_age(self.get(Column::TimeLagAtMost)),
        };
        let stored = Trend::read_stored_figures(
            #[inline(always)]
            |index| decode_float(self.0.get(FIRST_FIGURE + index)),
        );
        let mut position = Position {
            subscription,
            partition: self.partition(),
            member: self.member(),
            assigned: self.is_assigned(),
            commit: self.commit(),
            markers: self.get(Column::Markers),
            commit_history: NonZeroU64::new(self.get(Column::CommitCount))
                .map(|count| CommitHistory { count, last_unix_ms: self.get(Column::LastCommit) }),
            lag: self.lag(&partition.bounds),
            trend: Trend {
                status: Status::ALL.get(self.get(Column::Status) as usize).copied().unwrap_or_default(),
                course: Course::ALL.get(self.get(Column::Course) as usize).copied().unwrap_or_default(),
                time_lag: (self.get(Column::TimeLag) != 0).then_some(time_lag),
                ..stored
            },
            seconds_since_move: decode_float(self.get(Column::SinceMove)),
        };
        // A position that could not be read has no stalled time.
        if position.commit.is_some() && stored.stalled.is_some() {
            let unread = position.unread(&partition.bounds).unwrap_or(0);
            position.trend.derive_figures(unread, partition.produce_rate);
        }
        position
    }
}

#[test]
fn an_encoded_age_keeps_its_milliseconds() {
    for seconds in [0.0, 0.001, 7_200.123, 31_536_000.4, f64::INFINITY] {
        assert_eq!(decode_age(encode_age(seconds)), seconds);
    }
}

#[test]
fn a_status_and_a_course_are_stored_as_their_index_among_all() {
    for (index, status) in Status::ALL.into_iter().enumerate() {
        assert_eq!(status as usize, index);
    }
    for (index, course) in Course::ALL.into_iter().enumerate() {
        assert_eq!(course as usize, index);
    }
}
