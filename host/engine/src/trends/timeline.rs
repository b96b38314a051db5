//! When lagline itself saw a partition's end pass each offset. Its times are monotonic.

use super::Millis;

#[derive(Clone, Copy, Debug)]
struct Point {
    end: u64,
    /// Every record below `end` had arrived by then.
    reached_by: Millis,
    /// No record from `end` on had arrived by then.
    stood_until: Millis,
}

/// Ordered by offset.
#[derive(Debug, Default)]
pub(super) struct Timeline(Vec<Point>);

/// When a record arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bracket {
    /// `None` for a record that was there when lagline first looked.
    pub earliest: Option<Millis>,
    pub likeliest: Millis,
    pub latest: Millis,
}

impl Bracket {
    pub fn shifted(self, by: Millis) -> Self {
        Self { earliest: self.earliest.map(|it| it + by), likeliest: self.likeliest + by, latest: self.latest + by }
    }
}

impl Timeline {
    /// `end` was read at some time from `began` to `ended`, and is no lower than the last.
    pub fn record(&mut self, end: u64, began: Millis, ended: Millis) {
        match self.0.last_mut() {
            Some(last) if last.end == end => last.stood_until = began,
            _ => {
                // Doubling would leave a quarter of all partitions' points unused.
                self.0.reserve_exact(1);
                self.0.push(Point { end, reached_by: ended, stood_until: began });
            }
        }
    }

    /// `None` unless `offset` is below the last end.
    pub fn bracket(&self, offset: u64) -> Option<Bracket> {
        let at = self.0.partition_point(|point| point.end <= offset);
        let latest = self.0.get(at)?.reached_by;
        let Some(before) = at.checked_sub(1).map(|at| self.0[at]) else {
            return Some(Bracket { earliest: None, likeliest: latest, latest });
        };
        let share = ((offset - before.end) as f64 + 0.5) / (self.0[at].end - before.end) as f64;
        let likeliest = before.stood_until + ((latest - before.stood_until) as f64 * share) as Millis;
        Some(Bracket { earliest: Some(before.stood_until), likeliest, latest })
    }

    /// Records from this offset on were seen to arrive.
    pub fn first_end(&self) -> Option<u64> {
        self.0.first().map(|point| point.end)
    }

    /// Forgets the points that all `commits` (in order) have passed, and thins the rest to `limit`.
    pub fn prune(&mut self, commits: &[u64], limit: usize, now: Millis) {
        let passed = self.0.partition_point(|point| commits.first().is_none_or(|&lowest| point.end <= lowest));
        self.0.drain(..passed.saturating_sub(1));
        while self.0.len() > limit.max(2) {
            // The tolerance grows with age, so the point that matters least has the shortest span for its age.
            let cost = |around: &[Point]| {
                let next_commit = commits.get(commits.partition_point(|&commit| commit < around[0].end));
                let in_use = next_commit.is_some_and(|&commit| commit < around[2].end);
                let span = (around[2].reached_by - around[0].stood_until) as f64;
                (in_use, span / (now - around[2].reached_by + 1) as f64)
            };
            let costs = self.0.windows(3).map(cost).enumerate();
            let Some((at, _)) = costs.min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))) else { break };
            self.0.remove(at + 1);
        }
        if self.0.capacity() > 4 * self.0.len().max(1) {
            self.0.shrink_to_fit();
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
