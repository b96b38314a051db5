//! A request for a partition's last stable offset, and what it found.

use crate::model::{Leader, Name, Transaction};

/// A consumer may stop short of the last stable offset by this many transaction markers that lagline has not read.
const UNREAD_MARKERS: u64 = 2;

#[derive(Clone, Debug)]
pub(crate) struct StableOffsetRead {
    pub topic: Name,
    pub number: i32,
    pub leader: Leader,
    /// The commit that stands still, moved past the known transaction markers.
    pub oldest_unread: u64,
    /// The high watermark when the read was planned.
    pub end: u64,
    /// What the last read of this partition found.
    pub earlier: Option<StableOffset>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StableOffset {
    /// `None` if the read failed.
    pub offset: Option<u64>,
    /// A transaction is open at `offset`.
    pub is_held: bool,
    /// The transaction has been looked for, whether or not it was found.
    pub is_described: bool,
    pub transaction: Option<Transaction>,
}

impl StableOffset {
    /// Whether a `read_committed` consumer at this offset can read no further.
    pub fn blocks(&self, oldest_unread: u64) -> bool {
        self.is_held && self.offset >= Some(oldest_unread) && !self.is_well_past(oldest_unread)
    }

    /// A last stable offset never goes back, so then it need not be read again for this commit.
    pub fn is_well_past(&self, oldest_unread: u64) -> bool {
        self.offset > Some(oldest_unread.saturating_add(UNREAD_MARKERS))
    }
}
