//! The arithmetic of offset lag.

/// How far one group is behind on one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lag {
    /// The commit, or an end offset newer than the commit, could not be read.
    Unknown,
    /// The group has committed nothing on the partition.
    Uncommitted,
    Offsets(u64),
}

impl Lag {
    pub fn offsets(self) -> Option<u64> {
        match self {
            Self::Offsets(offsets) => Some(offsets),
            Self::Unknown | Self::Uncommitted => None,
        }
    }
}

/// Where one partition's log starts and ends. An offset that could not be read is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// The log start offset.
    pub start: Option<u64>,
    /// How far a consumer may read: `end`, or the last stable offset under `read_committed`.
    pub visible_end: Option<u64>,
    /// The high watermark.
    pub end: Option<u64>,
}

impl Bounds {
    /// How many offsets a consumer would read if it began at the log start.
    pub fn visible_offsets(&self) -> Option<u64> {
        Some(self.visible_end?.saturating_sub(self.start?))
    }

    #[inline]
    pub(crate) fn lag(&self, commit: u64) -> Lag {
        self.visible_end.map_or(Lag::Unknown, |visible_end| Lag::Offsets(visible_end.saturating_sub(commit)))
    }
}

/// Sums over positions. A sum that lacks an unreadable position is `None`, unless its name starts with `partial`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals(pub Sums);

/// The raw fields of [`Totals`], for storing them. These sums are partial whenever a position could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub lag: u64,
    pub worst_lag: u64,
    pub ahead: u64,
    pub lost: u64,
    /// The sum of the committed offsets.
    pub commits: u64,
    /// This field and the ones below count positions.
    pub with_commit: u32,
    pub with_lag: u32,
    pub without_start: u32,
    pub uncommitted: u32,
    pub unknown: u32,
}

impl Totals {
    #[inline]
    pub(crate) fn add_position(&mut self, commit: Option<u64>, lag: Lag, bounds: &Bounds) {
        let Self(sums) = self;
        if let Some(commit) = commit {
            sums.commits = sums.commits.saturating_add(commit);
            sums.with_commit += 1;
        }
        match (lag, commit, bounds.end) {
            (Lag::Offsets(offsets), Some(commit), Some(end)) => {
                sums.with_lag += 1;
                sums.lag = sums.lag.saturating_add(offsets);
                sums.worst_lag = sums.worst_lag.max(offsets);
                sums.ahead = sums.ahead.saturating_add(commit.saturating_sub(end));
                match bounds.start {
                    Some(start) => sums.lost = sums.lost.saturating_add(start.saturating_sub(commit)),
                    None => sums.without_start += 1,
                }
            }
            (Lag::Uncommitted, ..) => sums.uncommitted += 1,
            _ => sums.unknown += 1,
        }
    }

    /// Counts positions that have no row in the snapshot.
    pub(crate) fn add_unknown_positions(&mut self, count: u32) {
        self.0.unknown += count;
    }

    /// These totals without the positions of `part`. The worst lag is still that of all the positions.
    pub fn without(self, Self(part): Self) -> Self {
        let whole = self.0;
        Self(Sums {
            lag: whole.lag.saturating_sub(part.lag),
            worst_lag: whole.worst_lag,
            ahead: whole.ahead.saturating_sub(part.ahead),
            lost: whole.lost.saturating_sub(part.lost),
            commits: whole.commits.saturating_sub(part.commits),
            with_commit: whole.with_commit.saturating_sub(part.with_commit),
            with_lag: whole.with_lag.saturating_sub(part.with_lag),
            without_start: whole.without_start.saturating_sub(part.without_start),
            uncommitted: whole.uncommitted.saturating_sub(part.uncommitted),
            unknown: whole.unknown.saturating_sub(part.unknown),
        })
    }

    /// Whether every position was read. Some may still have no commit.
    pub fn complete(&self) -> bool {
        self.0.unknown == 0
    }

    pub fn lag(&self) -> Option<u64> {
        self.if_complete(self.0.lag)
    }

    /// The lag of the position that is furthest behind.
    pub fn worst_lag(&self) -> Option<u64> {
        self.if_complete(self.0.worst_lag)
    }

    /// How far commits lie past the high watermark.
    pub fn ahead(&self) -> Option<u64> {
        self.if_complete(self.0.ahead)
    }

    /// How far commits lie before the log start, which is how many offsets were deleted unread.
    pub fn lost(&self) -> Option<u64> {
        if self.0.without_start > 0 { None } else { self.if_complete(self.0.lost) }
    }

    /// The lag of the positions that could be read.
    pub fn partial_lag(&self) -> Option<u64> {
        (self.0.with_lag > 0).then_some(self.0.lag)
    }

    /// The sum of the committed offsets that could be read.
    pub fn partial_commit_sum(&self) -> Option<u64> {
        (self.0.with_commit > 0).then_some(self.0.commits)
    }

    pub fn uncommitted_partitions(&self) -> u32 {
        self.0.uncommitted
    }

    pub fn unknown_partitions(&self) -> u32 {
        self.0.unknown
    }

    fn if_complete(&self, sum: u64) -> Option<u64> {
        (self.complete() && self.0.with_lag > 0).then_some(sum)
    }
}
