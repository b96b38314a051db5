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
    pub(crate) fn lag(&self, commit: u64) -> Lag {
        self.readable.map_or(Lag::Unknown, |readable| Lag::Offsets(readable.saturating_sub(commit)))
    }
}

/// Sums over positions. A figure that lacks a part is `None`, unless its name says that it covers what was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    lag: u64,
    worst_lag: u64,
    ahead: u64,
    lost: u64,
    commits: u64,
    with_commit: u32,
    with_lag: u32,
    without_start: u32,
    uncommitted: u32,
    unknown: u32,
}

impl Totals {
    pub(crate) fn count(&mut self, commit: Option<u64>, lag: Lag, bounds: &Bounds) {
        if let Some(commit) = commit {
            self.commits = self.commits.saturating_add(commit);
            self.with_commit += 1;
        }
        match (lag, commit.zip(bounds.end)) {
            (Lag::Offsets(offsets), Some((commit, end))) => {
                self.with_lag += 1;
                self.lag = self.lag.saturating_add(offsets);
                self.worst_lag = self.worst_lag.max(offsets);
                self.ahead = self.ahead.saturating_add(commit.saturating_sub(end));
                match bounds.start {
                    Some(start) => self.lost = self.lost.saturating_add(start.saturating_sub(commit)),
                    None => self.without_start += 1,
                }
            }
            (Lag::Uncommitted, _) => self.uncommitted += 1,
            _ => self.unknown += 1,
        }
    }

    /// Counts a position that has no row.
    pub(crate) fn count_unknown(&mut self) {
        self.count(None, Lag::Unknown, &Bounds::default());
    }

    /// Every position was read, though some may have no commit.
    pub fn complete(&self) -> bool {
        self.unknown == 0
    }

    pub fn lag(&self) -> Option<u64> {
        self.whole(self.lag)
    }

    /// The lag of the position that is furthest behind.
    pub fn worst_lag(&self) -> Option<u64> {
        self.whole(self.worst_lag)
    }

    /// How far commits lie past the high watermark.
    pub fn ahead(&self) -> Option<u64> {
        self.whole(self.ahead)
    }

    /// How far commits lie before the log start: offsets deleted unread.
    pub fn lost(&self) -> Option<u64> {
        self.whole(self.lost).filter(|_| self.without_start == 0)
    }

    pub fn lag_of_those_read(&self) -> Option<u64> {
        (self.with_lag > 0).then_some(self.lag)
    }

    pub fn commits_of_those_read(&self) -> Option<u64> {
        (self.with_commit > 0).then_some(self.commits)
    }

    pub fn uncommitted_partitions(&self) -> u32 {
        self.uncommitted
    }

    pub fn unknown_partitions(&self) -> u32 {
        self.unknown
    }

    fn whole(&self, sum: u64) -> Option<u64> {
        (self.complete() && self.with_lag > 0).then_some(sum)
    }
}
