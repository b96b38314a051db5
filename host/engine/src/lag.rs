//! The arithmetic of offset lag.

/// How far one group is behind on one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lag {
    /// The commit, or an end offset newer than the commit, could not be read.
    Unknown,
    /// The group has committed nothing here.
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

/// What was read of one partition's log. `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub start: Option<u64>,
    /// How far a consumer may read: `end`, or the last stable offset under `read_committed`.
    pub readable: Option<u64>,
    /// The high watermark.
    pub end: Option<u64>,
}

impl Bounds {
    /// What a consumer that begins at the start would get through.
    pub fn readable_offsets(&self) -> Option<u64> {
        Some(self.readable?.saturating_sub(self.start?))
    }

    #[inline]
    pub(crate) fn lag(&self, commit: u64) -> Lag {
        self.readable.map_or(Lag::Unknown, |readable| Lag::Offsets(readable.saturating_sub(commit)))
    }
}

/// Sums over positions. A figure that lacks a part is `None`, unless its name says that it covers what was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals(pub Sums);

/// What [`Totals`] are made of, for storing them. Alone, these say nothing of what is missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub lag: u64,
    pub worst_lag: u64,
    pub ahead: u64,
    pub lost: u64,
    pub commits: u64,
    pub with_commit: u32,
    pub with_lag: u32,
    pub without_start: u32,
    pub uncommitted: u32,
    pub unknown: u32,
}

impl Totals {
    #[inline]
    pub(crate) fn count(&mut self, commit: Option<u64>, lag: Lag, bounds: &Bounds) {
        if let Some(commit) = commit {
            self.0.commits = self.0.commits.saturating_add(commit);
            self.0.with_commit += 1;
        }
        match (lag, commit.zip(bounds.end)) {
            (Lag::Offsets(offsets), Some((commit, end))) => {
                self.0.with_lag += 1;
                self.0.lag = self.0.lag.saturating_add(offsets);
                self.0.worst_lag = self.0.worst_lag.max(offsets);
                self.0.ahead = self.0.ahead.saturating_add(commit.saturating_sub(end));
                match bounds.start {
                    Some(start) => self.0.lost = self.0.lost.saturating_add(start.saturating_sub(commit)),
                    None => self.0.without_start += 1,
                }
            }
            (Lag::Uncommitted, _) => self.0.uncommitted += 1,
            _ => self.0.unknown += 1,
        }
    }

    /// Counts a position that has no row.
    pub(crate) fn count_unknown(&mut self) {
        self.count(None, Lag::Unknown, &Bounds::default());
    }

    /// Without the positions of a part. Its worst lag is still that of the whole.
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

    /// Every position was read, though some may have no commit.
    pub fn complete(&self) -> bool {
        self.0.unknown == 0
    }

    pub fn lag(&self) -> Option<u64> {
        self.whole(self.0.lag)
    }

    /// The lag of the position that is furthest behind.
    pub fn worst_lag(&self) -> Option<u64> {
        self.whole(self.0.worst_lag)
    }

    /// How far commits lie past the high watermark.
    pub fn ahead(&self) -> Option<u64> {
        self.whole(self.0.ahead)
    }

    /// How far commits lie before the log start: offsets deleted unread.
    pub fn lost(&self) -> Option<u64> {
        self.whole(self.0.lost).filter(|_| self.0.without_start == 0)
    }

    pub fn lag_of_those_read(&self) -> Option<u64> {
        (self.0.with_lag > 0).then_some(self.0.lag)
    }

    pub fn commits_of_those_read(&self) -> Option<u64> {
        (self.0.with_commit > 0).then_some(self.0.commits)
    }

    pub fn uncommitted_partitions(&self) -> u32 {
        self.0.uncommitted
    }

    pub fn unknown_partitions(&self) -> u32 {
        self.0.unknown
    }

    fn whole(&self, sum: u64) -> Option<u64> {
        (self.complete() && self.0.with_lag > 0).then_some(sum)
    }
}
