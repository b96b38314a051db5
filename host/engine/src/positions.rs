//! The largest table. It is stored packed, without what follows from its partitions, and a row is unpacked as it is read.

use std::ops::Range;

use crate::snapshot::{Bounds, CommitHistory, Lag, Partition, Snapshot, Status, TimeLag, Totals, Trend};

/// One group on one partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub subscription: u32,
    pub partition: u32,
    /// Its owner. In a share group there is none.
    pub member: Option<u32>,
    /// Some member is assigned it.
    pub held: bool,
    /// In a share group, the start offset: the first that has yet to be acknowledged.
    pub commit: Option<u64>,
    /// Offsets from the commit on that were read, and proved to hold no record.
    pub markers: u8,
    pub commit_history: Option<CommitHistory>,
    pub lag: Lag,
    pub trend: Trend,
    /// `None` until lagline has seen the commit change.
    pub seconds_since_move: Option<f32>,
}

impl Position {
    /// Its lag without what was deleted, and without proven transaction markers.
    #[inline]
    pub fn unread(&self, bounds: &Bounds) -> Option<u64> {
        let oldest_unread = self.commit?.saturating_add(self.markers.into()).max(bounds.start.unwrap_or(0));
        // Less than what lies between the two in a share group, which acknowledges out of order.
        Some(bounds.readable?.saturating_sub(oldest_unread).min(self.lag.offsets()?))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Positions {
    pub(crate) rows: Vec<Row>,
    /// These two stay empty until some row has a value.
    told_lags: Vec<u64>,
    histories: Vec<Option<CommitHistory>>,
}

/// The largest value of a field stands for none, as NaN does.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub(crate) struct Row {
    pub subscription: u32,
    pub partition: u32,
    member: u32,
    commit: u64,
    pub lag: LagKind,
    pub held: bool,
    markers: u8,
    status: Status,
    /// The likeliest, the least and the most.
    time_lag: [Age; 3],
    stalled: f32,
    consume_rate: f32,
    retention_headroom: f32,
    seconds_since_move: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LagKind {
    Unknown,
    Uncommitted,
    ToTheEnd,
    /// By the broker, for a share group.
    Told,
}

/// Milliseconds up to 24 days, and whole seconds from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Age(u32);

impl Age {
    const IN_SECONDS: u32 = 1 << 31;
    const NONE: Self = Self(u32::MAX);

    fn of(seconds: f64, round: fn(f64) -> f64) -> Self {
        match (seconds * 1e3 + 0.5) as u32 {
            millis @ ..Self::IN_SECONDS => Self(millis),
            _ if seconds.is_infinite() => Self::NONE,
            _ => Self(Self::IN_SECONDS | (round(seconds) as u32).min(Self::IN_SECONDS - 2)),
        }
    }

    fn seconds(self) -> f64 {
        match self {
            Self::NONE => f64::INFINITY,
            Self(millis @ ..Self::IN_SECONDS) => f64::from(millis) / 1e3,
            Self(seconds) => f64::from(seconds - Self::IN_SECONDS),
        }
    }
}

impl Row {
    pub fn new(subscription: u32, partition: u32, lag: LagKind) -> Self {
        Self {
            subscription,
            partition,
            member: u32::MAX,
            commit: u64::MAX,
            lag,
            held: false,
            markers: 0,
            status: Status::default(),
            time_lag: [Age::NONE; 3],
            stalled: f32::NAN,
            consume_rate: f32::NAN,
            retention_headroom: f32::NAN,
            seconds_since_move: f32::NAN,
        }
    }

    pub fn member(&self) -> Option<u32> {
        Some(self.member).filter(|&it| it != u32::MAX)
    }

    pub fn set_member(&mut self, member: Option<u32>) {
        self.member = member.unwrap_or(u32::MAX);
    }

    pub fn commit(&self) -> Option<u64> {
        Some(self.commit).filter(|&it| it != u64::MAX)
    }

    pub fn set_commit(&mut self, commit: Option<u64>) {
        self.commit = commit.unwrap_or(u64::MAX);
    }

    /// Takes all that the trends work out.
    pub fn set_trend(&mut self, Position { markers, trend, seconds_since_move, .. }: &Position) {
        let float = |value: Option<f32>| value.unwrap_or(f32::NAN);
        let ages = |it: TimeLag| {
            [Age::of(it.seconds, f64::round), Age::of(it.at_least, f64::floor), Age::of(it.at_most, f64::ceil)]
        };
        (self.markers, self.status) = (*markers, trend.status);
        self.time_lag = trend.time_lag.map_or([Age::NONE; 3], ages);
        (self.stalled, self.consume_rate) = (float(trend.stalled), float(trend.consume_rate));
        (self.retention_headroom, self.seconds_since_move) =
            (float(trend.retention_headroom), float(*seconds_since_move));
    }
}

impl Positions {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// `partition` is the position's. Its produce rate and its time to catch up are not kept, but worked out again.
    pub fn push(&mut self, position: &Position, partition: &Partition) {
        let kind = match position.lag {
            Lag::Unknown => LagKind::Unknown,
            Lag::Uncommitted => LagKind::Uncommitted,
            Lag::Offsets(_) => LagKind::ToTheEnd,
        };
        let (at, mut row) =
            (self.rows.len(), Row { held: position.held, ..Row::new(position.subscription, position.partition, kind) });
        row.set_member(position.member);
        row.set_commit(position.commit);
        row.set_trend(position);
        self.rows.push(row);
        if let Some(lag) = position.lag.offsets().filter(|_| self.lag(at, &partition.bounds) != position.lag) {
            self.tell_lag(at, lag);
        }
        position.commit_history.into_iter().for_each(|history| self.set_history(at, history));
    }

    pub(crate) fn tell_lag(&mut self, at: usize, lag: u64) {
        self.told_lags.resize(self.told_lags.len().max(at + 1), 0);
        (self.rows[at].lag, self.told_lags[at]) = (LagKind::Told, lag);
    }

    pub(crate) fn set_history(&mut self, at: usize, history: CommitHistory) {
        self.histories.resize(self.histories.len().max(at + 1), None);
        self.histories[at] = Some(history);
    }

    #[inline]
    pub(crate) fn lag(&self, at: usize, bounds: &Bounds) -> Lag {
        match self.rows[at].lag {
            LagKind::Unknown => Lag::Unknown,
            LagKind::Uncommitted => Lag::Uncommitted,
            LagKind::ToTheEnd => self.rows[at].commit().map_or(Lag::Unknown, |commit| bounds.lag(commit)),
            LagKind::Told => Lag::Offsets(self.told_lags[at]),
        }
    }

    /// Inlined, so that a caller pays only for the fields that it uses.
    #[inline(always)]
    pub(crate) fn get(&self, at: usize, partitions: &[Partition]) -> Position {
        let (row, known) = (self.rows[at], |value: f32| Some(value).filter(|it| !it.is_nan()));
        let (partition, ages) = (&partitions[row.partition as usize], row.time_lag);
        let [seconds, at_least, at_most] = ages.map(Age::seconds);
        let mut position = Position {
            subscription: row.subscription,
            partition: row.partition,
            member: row.member(),
            held: row.held,
            commit: row.commit(),
            markers: row.markers,
            commit_history: self.histories.get(at).copied().flatten(),
            lag: self.lag(at, &partition.bounds),
            trend: Trend {
                status: row.status,
                time_lag: (ages[0] != Age::NONE).then_some(TimeLag { seconds, at_least, at_most }),
                stalled: known(row.stalled),
                consume_rate: known(row.consume_rate),
                // Only a position that could not be read has no stalled time.
                produce_rate: known(row.stalled).and(partition.produce_rate),
                catch_up: None,
                retention_headroom: known(row.retention_headroom),
            },
            seconds_since_move: known(row.seconds_since_move),
        };
        position.trend.catch_up = position.trend.time_to_catch_up(position.unread(&partition.bounds).unwrap_or(0));
        position
    }

    /// `stays` may change a row's links.
    pub(crate) fn retain(&mut self, mut stays: impl FnMut(&mut Row) -> bool) {
        let mut kept = 0;
        for at in 0..self.rows.len() {
            if stays(&mut self.rows[at]) {
                self.rows[kept] = self.rows[at];
                move_up(&mut self.told_lags, at, kept);
                move_up(&mut self.histories, at, kept);
                kept += 1;
            }
        }
        self.rows.truncate(kept);
        self.told_lags.truncate(kept);
        self.histories.truncate(kept);
    }

    pub(crate) fn of(&self, subscription: u32) -> Range<usize> {
        crate::snapshot::rows_of(&self.rows, |row| row.subscription, subscription)
    }
}

/// The column may end before the table does.
fn move_up<T: Copy + Default>(column: &mut [T], from: usize, to: usize) {
    let value = column.get(from).copied().unwrap_or_default();
    column.get_mut(to).into_iter().for_each(|place| *place = value);
}

/// By what is stored, so NaN equals NaN.
impl PartialEq for Positions {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl Snapshot {
    #[inline(always)]
    pub fn position(&self, at: usize) -> Position {
        self.positions.get(at, &self.partitions)
    }

    #[inline]
    pub fn positions(&self) -> impl ExactSizeIterator<Item = Position> + Clone {
        (0..self.positions.len()).map(|at| self.position(at))
    }

    pub fn positions_of(&self, subscription: u32) -> impl ExactSizeIterator<Item = Position> + Clone {
        self.positions.of(subscription).map(|at| self.position(at))
    }

    /// The totals of one position alone.
    #[inline]
    pub fn totals_of(&self, position: &Position) -> Totals {
        let mut totals = Totals::default();
        totals.count(position.commit, position.lag, &self.partitions[position.partition as usize].bounds);
        totals
    }
}

#[test]
fn a_row_is_small_and_an_age_keeps_its_bracket() {
    assert_eq!(size_of::<Row>(), 52);
    for seconds in [0.0, 0.001, 7_200.123, 2_147_483.647, f64::INFINITY] {
        assert_eq!(Age::of(seconds, f64::round).seconds(), seconds);
    }
    assert_eq!(
        [f64::floor, f64::ceil].map(|round| Age::of(31_536_000.4, round).seconds()),
        [31_536_000.0, 31_536_001.0]
    );
}
