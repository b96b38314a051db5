//! The table of positions. Each subscription's rows are packed together, and a row is unpacked as it is read.

use std::cmp::Ordering;

use super::row::{COLUMNS, PositionRow};
use crate::model::packed::{Packed, PackedRows};
use crate::model::row_ref::child_rows;
use crate::model::rows::{Partition, Position};

/// A snapshot's positions. Read them through the snapshot's methods, since a position needs its partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    /// One block for each subscription that has positions.
    pub(crate) blocks: Vec<Block>,
}

/// The positions of one subscription.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(super) subscription: u32,
    /// The index that the block's first row has in the whole table.
    pub(super) first_position: u32,
    pub(super) rows: Packed<COLUMNS>,
}

impl Block {
    pub fn unpack(&self) -> Vec<PositionRow> {
        self.rows.unpack().into_iter().map(PositionRow).collect()
    }

    /// The number of rows must stay the same.
    pub fn replace(&mut self, rows: &[PositionRow]) {
        self.rows = pack(rows);
    }

    fn end(&self) -> usize {
        self.first_position as usize + self.rows.len()
    }
}

fn pack(rows: &[PositionRow]) -> Packed<COLUMNS> {
    Packed::new(rows.iter().map(|row| &row.0))
}

impl Positions {
    /// Returns `None` if a position refers to a partition that is not in `partitions`.
    pub fn new(positions: impl IntoIterator<Item = Position>, partitions: &[Partition]) -> Option<Self> {
        let mut table = Self::default();
        let mut rows = Vec::new();
        let mut positions = positions.into_iter().peekable();
        while let Some(position) = positions.next() {
            let partition = partitions.get(position.partition as usize)?;
            rows.push(PositionRow::from_position(&position, &partition.bounds));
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

    pub(crate) fn get(&self, index: usize, partitions: &[Partition]) -> Position {
        let block = &self.blocks[self.blocks.partition_point(|block| block.first_position as usize <= index) - 1];
        assert!(index < block.end(), "there is no position {index}");
        let index_in_block = index - block.first_position as usize;
        PositionRow((&block.rows.rows(), index_in_block)).position(block.subscription, partitions)
    }

    #[inline]
    pub(crate) fn iter<'a>(&'a self, partitions: &'a [Partition]) -> PositionIter<'a> {
        PositionIter::new(&self.blocks, partitions)
    }

    #[inline]
    pub(crate) fn iter_subscription<'a>(&'a self, subscription: u32, partitions: &'a [Partition]) -> PositionIter<'a> {
        let blocks = self.block_of(subscription).map_or(&[][..], std::slice::from_ref);
        PositionIter::new(blocks, partitions)
    }

    #[inline]
    fn block_of(&self, subscription: u32) -> Option<&Block> {
        // A block has its subscription's index, unless a plugin has dropped earlier blocks.
        match self.blocks.get(subscription as usize) {
            Some(block) if block.subscription == subscription => Some(block),
            _ => self.blocks[child_rows(&self.blocks, |block| block.subscription, subscription)].first(),
        }
    }

    /// The index of a subscription's position on a partition.
    pub(crate) fn find(&self, subscription: u32, partition: u32) -> Option<u32> {
        let block = self.block_of(subscription)?;
        let rows = block.rows.rows();
        let mut candidates = 0..rows.len();
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            match PositionRow((&rows, middle)).partition().cmp(&partition) {
                Ordering::Less => candidates.start = middle + 1,
                Ordering::Equal => return Some(block.first_position + middle as u32),
                Ordering::Greater => candidates.end = middle,
            }
        }
        None
    }

    pub(crate) fn push(&mut self, subscription: u32, rows: &[PositionRow]) {
        if !rows.is_empty() {
            self.blocks.push(Block { subscription, first_position: self.len() as u32, rows: pack(rows) });
        }
    }

    /// `renumber` returns a subscription's new index, or `None` to drop all its positions. `keep` is called with the
    /// index and the row of each remaining position, and may change the row.
    pub(crate) fn retain(
        &mut self,
        renumber: impl Fn(u32) -> Option<u32>,
        keep: impl Fn(usize, &mut PositionRow) -> bool,
    ) {
        for block in std::mem::take(&mut self.blocks) {
            let Some(subscription) = renumber(block.subscription) else { continue };
            let mut rows = block.unpack();
            let mut index = block.first_position as usize;
            rows.retain_mut(|row| {
                let is_kept = keep(index, row);
                index += 1;
                is_kept
            });
            self.push(subscription, &rows);
        }
    }
}

/// Unpacks positions one at a time.
#[derive(Clone)]
pub(crate) struct PositionIter<'a> {
    partitions: &'a [Partition],
    blocks: std::slice::Iter<'a, Block>,
    subscription: u32,
    rows: PackedRows<'a, COLUMNS>,
    next_row: usize,
    remaining: usize,
}

impl<'a> PositionIter<'a> {
    fn new(blocks: &'a [Block], partitions: &'a [Partition]) -> Self {
        let remaining = match (blocks.first(), blocks.last()) {
            (Some(first), Some(last)) => last.end() - first.first_position as usize,
            _ => 0,
        };
        Self { partitions, blocks: blocks.iter(), subscription: 0, rows: PackedRows::EMPTY, next_row: 0, remaining }
    }

    #[inline(never)]
    fn next_block(&mut self) -> Option<()> {
        let block = self.blocks.next()?;
        self.subscription = block.subscription;
        self.rows = block.rows.rows();
        self.next_row = 0;
        Some(())
    }
}

impl Iterator for PositionIter<'_> {
    type Item = Position;

    #[inline(always)]
    fn next(&mut self) -> Option<Position> {
        if self.next_row == self.rows.len() {
            self.next_block()?;
        }
        let row = PositionRow((&self.rows, self.next_row));
        self.next_row += 1;
        self.remaining -= 1;
        Some(row.position(self.subscription, self.partitions))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for PositionIter<'_> {}

#[test]
fn a_position_is_found_after_others_were_dropped() {
    let rows = Vec::from_iter((0..9).map(|partition| PositionRow::new(partition, super::row::StoredLag::Unknown)));
    let mut positions = Positions::default();
    for subscription in 0..3 {
        positions.push(subscription, &rows);
    }
    positions.retain(|subscription| subscription.checked_sub(1), |index, _| index % 2 == 0);

    let indices = |subscription| {
        Vec::from_iter((0..10).map(|partition| positions.find(subscription, partition).map_or(-1, i64::from)))
    };
    assert_eq!(indices(0), [-1, 0, -1, 1, -1, 2, -1, 3, -1, -1]);
    assert_eq!(indices(1), [4, -1, 5, -1, 6, -1, 7, -1, 8, -1]);
    assert_eq!(indices(2), [-1; 10]);
    assert_eq!(positions.len(), 9);
}
