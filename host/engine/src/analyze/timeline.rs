//! Remembers when lagline itself saw a partition's end pass each offset. All times here are on the analyzer's clock.

use serde::{Deserialize, Serialize};

use crate::collect::background::Bracket;
use crate::model::Millis;

/// One end offset that was seen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Point {
    end: u64,
    /// Every record below `end` had arrived by this time.
    reached_by: Millis,
    /// No record from `end` on had arrived by this time.
    unchanged_until: Millis,
}

/// The points are ordered by offset.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Timeline(Vec<Point>);

impl Timeline {
    /// `end` was read at some time from `began` to `ended`, and must be no lower than the last end.
    pub fn record(&mut self, end: u64, began: Millis, ended: Millis) {
        match self.0.last_mut() {
            Some(last) if last.end == end => last.unchanged_until = began,
            _ => {
                // Doubling the capacity would leave a quarter of all partitions' points unused.
                self.0.reserve_exact(1);
                self.0.push(Point { end, reached_by: ended, unchanged_until: began });
            }
        }
    }

    /// When the record at `offset` arrived. Returns `None` unless `offset` is below the last end.
    pub fn bracket(&self, offset: u64) -> Option<Bracket> {
        let (below, above) = self.0.split_at(self.0.partition_point(|point| point.end <= offset));
        let after = above.first()?;
        let latest = after.reached_by;
        let Some(before) = below.last() else { return Some(Bracket { earliest: None, likeliest: latest, latest }) };
        let earliest = before.unchanged_until;
        let fraction = ((offset - before.end) as f64 + 0.5) / (after.end - before.end) as f64;
        let likeliest = earliest + ((latest - earliest) as f64 * fraction) as Millis;
        Some(Bracket { earliest: Some(earliest), likeliest, latest })
    }

    /// Records from this offset on were seen to arrive.
    pub fn first_end(&self) -> Option<u64> {
        self.0.first().map(|point| point.end)
    }

    /// Forgets the points that all `commits` have passed, and thins the rest out to `max_points`. `commits` must be in
    /// ascending order.
    pub fn prune(&mut self, commits: &[u64], max_points: usize, now: Millis) {
        let passed = self.0.partition_point(|point| commits.first().is_none_or(|&lowest| point.end <= lowest));
        self.0.drain(..passed.saturating_sub(1));
        while self.0.len() > max_points
            && let Some(index) = self.least_useful_point(commits, now)
        {
            self.0.remove(index);
        }
        if self.0.capacity() > 4 * self.0.len().max(1) {
            self.0.shrink_to_fit();
        }
    }

    /// The tolerance grows with age, so the least useful point is the one whose removal leaves the shortest span for
    /// its age. A point that brackets a commit goes last, and the first and last points never go.
    fn least_useful_point(&self, commits: &[u64], now: Millis) -> Option<usize> {
        let mut least: Option<(usize, (bool, f64))> = None;
        for index in 1..self.0.len().saturating_sub(1) {
            let before = self.0[index - 1];
            let after = self.0[index + 1];
            let next_commit = commits.get(commits.partition_point(|&commit| commit < before.end));
            let brackets_a_commit = next_commit.is_some_and(|&commit| commit < after.end);
            let span = (after.reached_by - before.unchanged_until) as f64;
            let age = (now - after.reached_by + 1) as f64;
            let usefulness = (brackets_a_commit, span / age);
            if least.is_none_or(|(_, least)| usefulness < least) {
                least = Some((index, usefulness));
            }
        }
        least.map(|(index, _)| index)
    }

    /// Reads a point in each cache line.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        self.0.iter().step_by(2).fold(0, |all, point| all ^ point.end)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
