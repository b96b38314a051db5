//! The largest table. It is stored packed, a subscription at a time, and a row is unpacked as it is read.

mod row;
mod runs;

use std::cmp::Ordering;

use self::row::COLUMNS;
pub(crate) use self::row::{LagKind, Row};
pub(crate) use self::runs::PositionRun;
use crate::packed::{Packed, Rows};
use crate::snapshot::{Bounds, CommitHistory, Lag, Partition, Snapshot, Totals, Trend, rows_of};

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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    /// One for each subscription that has positions.
    pub(crate) blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub subscription: u32,
    /// The index of its first position.
    first: u32,
    rows: Packed<COLUMNS>,
}

impl Block {
    pub fn unpack(&self) -> Vec<Row> {
        self.rows.unpack().into_iter().map(Row).collect()
    }

    /// There must be as many as before.
    pub fn replace(&mut self, rows: &[Row]) {
        self.rows = pack(rows);
    }

    fn end(&self) -> usize {
        self.first as usize + self.rows.len()
    }
}

fn pack(rows: &[Row]) -> Packed<COLUMNS> {
    Packed::of(rows.iter().map(|row| &row.0))
}

impl Positions {
    /// `None` if one is on none of the `partitions`.
    pub fn new(positions: impl IntoIterator<Item = Position>, partitions: &[Partition]) -> Option<Self> {
        let (mut table, mut rows, mut positions) = (Self::default(), Vec::new(), positions.into_iter().peekable());
        while let Some(position) = positions.next() {
            rows.push(Row::of(&position, &partitions.get(position.partition as usize)?.bounds));
            if positions.peek().is_none_or(|next| next.subscription != position.subscription) {
                table.push(position.subscription, &rows);
                rows.clear();
            }
        }
        Some(table)
    }

    pub fn len(&self) -> usize {
        self.blocks.last().map_or(0, Block::end)
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    #[inline]
    fn block_of(&self, subscription: u32) -> Option<&Block> {
        // It is at its own index, unless a plugin has dropped some.
        let in_place = self.blocks.get(subscription as usize).filter(|block| block.subscription == subscription);
        in_place.or_else(|| self.blocks[rows_of(&self.blocks, |block| block.subscription, subscription)].first())
    }

    pub(crate) fn find(&self, subscription: u32, partition: u32) -> Option<u32> {
        let block = self.block_of(subscription)?;
        let (rows, mut ranks) = (block.rows.rows(), 0..block.rows.len());
        while !ranks.is_empty() {
            let middle = ranks.start.midpoint(ranks.end);
            match Row((&rows, middle)).partition().cmp(&partition) {
                Ordering::Less => ranks.start = middle + 1,
                Ordering::Equal => return Some(block.first + middle as u32),
                Ordering::Greater => ranks.end = middle,
            }
        }
        None
    }

    pub(crate) fn push(&mut self, subscription: u32, rows: &[Row]) {
        if !rows.is_empty() {
            self.blocks.push(Block { subscription, first: self.len() as u32, rows: pack(rows) });
        }
    }

    /// `renumber` gives a subscription's new index, if it keeps any. `stays` is given each such row with its index,
    /// and may change its links.
    pub(crate) fn retain(&mut self, renumber: impl Fn(u32) -> Option<u32>, stays: impl Fn(usize, &mut Row) -> bool) {
        for block in std::mem::take(&mut self.blocks) {
            let Some(subscription) = renumber(block.subscription) else { continue };
            let (mut rows, mut indices) = (block.unpack(), block.first as usize..);
            rows.retain_mut(|row| indices.next().is_some_and(|at| stays(at, row)));
            self.push(subscription, &rows);
        }
    }
}

#[derive(Clone)]
struct Unpacking<'a> {
    partitions: &'a [Partition],
    blocks: std::slice::Iter<'a, Block>,
    subscription: u32,
    rows: Rows<'a, COLUMNS>,
    rank: usize,
    left: usize,
}

impl<'a> Unpacking<'a> {
    fn new(blocks: &'a [Block], partitions: &'a [Partition]) -> Self {
        let left = blocks.first().zip(blocks.last()).map_or(0, |(first, last)| last.end() - first.first as usize);
        Self { partitions, blocks: blocks.iter(), subscription: 0, rows: Rows::NONE, rank: 0, left }
    }

    #[inline(never)]
    fn next_block(&mut self) -> Option<()> {
        let block = self.blocks.next()?;
        (self.subscription, self.rows, self.rank) = (block.subscription, block.rows.rows(), 0);
        Some(())
    }
}

impl Iterator for Unpacking<'_> {
    type Item = Position;

    #[inline(always)]
    fn next(&mut self) -> Option<Position> {
        if self.rank == self.rows.len() {
            self.next_block()?;
        }
        let row = Row((&self.rows, self.rank));
        (self.rank, self.left) = (self.rank + 1, self.left - 1);
        Some(row.position(self.subscription, self.partitions))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Unpacking<'_> {}

impl Snapshot {
    /// It searches. To read many, use [`Self::positions`].
    pub fn position(&self, at: usize) -> Position {
        let blocks = &self.positions.blocks;
        let block = &blocks[blocks.partition_point(|block| block.first as usize <= at) - 1];
        assert!(at < block.end(), "there is no position {at}");
        Row((&block.rows.rows(), at - block.first as usize)).position(block.subscription, &self.partitions)
    }

    #[inline]
    pub fn positions(&self) -> impl ExactSizeIterator<Item = Position> + Clone {
        Unpacking::new(&self.positions.blocks, &self.partitions)
    }

    #[inline]
    pub fn positions_of(&self, subscription: u32) -> impl ExactSizeIterator<Item = Position> + Clone {
        let own = self.positions.block_of(subscription).map_or(&[][..], std::slice::from_ref);
        Unpacking::new(own, &self.partitions)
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
fn a_position_is_found_after_others_were_dropped() {
    let mut positions = Positions::default();
    let rows = Vec::from_iter((0..9).map(|partition| Row::new(partition, LagKind::Unknown)));
    (0..3).for_each(|subscription| positions.push(subscription, &rows));
    positions.retain(|subscription| subscription.checked_sub(1), |at, _| at % 2 == 0);
    let found = |subscription| Vec::from_iter((0..10).map(|it| positions.find(subscription, it).map_or(-1, i64::from)));
    assert_eq!(found(0), [-1, 0, -1, 1, -1, 2, -1, 3, -1, -1]);
    assert_eq!(found(1), [4, -1, 5, -1, 6, -1, 7, -1, 8, -1]);
    assert_eq!((found(2), positions.len()), (vec![-1; 10], 9));
}
