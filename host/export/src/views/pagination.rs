//! Cuts one page out of a response whose rows are in several lists.

use std::ops::Range;

/// Counts through the lists in their order, and says which rows of each list are on the page.
#[derive(Clone, Copy)]
pub struct Window {
    to_skip: usize,
    to_take: usize,
    total: usize,
    is_whole: bool,
}

impl Window {
    pub const WHOLE: Self = Self { to_skip: 0, to_take: usize::MAX, total: 0, is_whole: true };

    pub fn page(offset: usize, limit: usize) -> Self {
        Self { to_skip: offset, to_take: limit, total: 0, is_whole: false }
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The number of rows in all lists so far, whether or not they are on the page.
    pub fn total(&self) -> usize {
        self.total
    }

    /// Moves past a list of `length` rows, and returns the range of the rows that are on the page.
    pub fn take(&mut self, length: usize) -> Range<usize> {
        let skipped = self.to_skip.min(length);
        let taken = self.to_take.min(length - skipped);
        self.to_skip -= skipped;
        self.to_take -= taken;
        self.total += length;
        skipped..skipped + taken
    }

    /// Moves past a topic or an instance with its partitions. Returns `None` if none of that is on the page.
    /// A topic or instance without partitions counts as one row, so that some page shows it.
    pub fn take_nested(&mut self, partitions: usize) -> Option<Range<usize>> {
        let rows = self.take(partitions.max(1));
        (!rows.is_empty()).then(|| rows.start..rows.end.min(partitions))
    }
}
