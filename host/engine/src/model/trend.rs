//! Works out a position's derived figures, and adds up the trends (status, lag in seconds and rates) of positions.

use super::course::Course;
use super::figure_definition::merge_known;
use super::figures::Trend;
use super::lag::Lag;
use super::rows::Position;
use super::status::Status;
use super::time_lag::TimeLag;

impl Trend {
    /// The trend where there is no commit to follow, and no member to expect one from.
    #[inline]
    pub(crate) fn without_commits() -> Self {
        Self { status: Status::Ok, ..Self::default() }
    }

    /// Fills in the derived figures of a position that has a commit and could be read.
    #[inline(always)]
    pub(crate) fn derive_figures(&mut self, unread: u64, produce_rate: Option<f32>) {
        self.produce_rate = produce_rate;
        self.catch_up = self.time_to_catch_up(unread);
        self.stuck_partitions = Some(matches!(self.status, Status::Stalled | Status::Stopped).into());
    }

    #[inline(always)]
    fn time_to_catch_up(&self, unread: u64) -> Option<f32> {
        match self.course {
            Course::CaughtUp | Course::KeepingPace => Some(0.0),
            Course::Unknown => None,
            Course::Growing => Some(f32::INFINITY),
            Course::Recovering | Course::Steady => {
                let gain = self.consume_rate? - self.produce_rate?;
                Some(if gain > 0.0 { unread as f32 / gain } else { f32::INFINITY })
            }
        }
    }
}

/// Adds up the trends of positions. The status, the course and the time lag take the worst. Each figure has its own rule.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TrendSum {
    /// `None` until a position is added that has a commit, or could not be read.
    committed: Option<Trend>,
    /// The worst status among the partitions without a commit.
    uncommitted_status: Option<Status>,
    /// The longest stalled time among those partitions.
    uncommitted_stalled: Option<f32>,
    /// The partitions that are known to be stuck, even if others could not be read.
    stuck_partitions: f32,
}

impl TrendSum {
    #[inline]
    pub fn add(&mut self, trend: &Trend) {
        self.committed = Some(match &self.committed {
            None => *trend,
            Some(sum) => Trend {
                status: sum.status.max(trend.status),
                course: sum.course.max(trend.course),
                time_lag: merge_known(sum.time_lag, trend.time_lag, TimeLag::worst),
                ..sum.roll_up_figures(trend)
            },
        });
    }

    /// A partition without a commit has no lag and no rates, so it leaves those of the others as they are.
    #[inline]
    pub fn add_position(&mut self, position: &Position) {
        if position.lag == Lag::Uncommitted {
            self.add_uncommitted(Some(position.trend.status), position.trend.stalled);
        } else {
            self.stuck_partitions += position.trend.stuck_partitions.unwrap_or(0.0);
            self.add(&position.trend);
        }
    }

    pub fn add_sum(&mut self, other: &Self) {
        if let Some(trend) = &other.committed {
            self.add(trend);
        }
        self.stuck_partitions += other.stuck_partitions;
        self.add_uncommitted(other.uncommitted_status, other.uncommitted_stalled);
    }

    fn add_uncommitted(&mut self, status: Option<Status>, stalled: Option<f32>) {
        self.uncommitted_status = self.uncommitted_status.max(status);
        if stalled > self.uncommitted_stalled {
            self.uncommitted_stalled = stalled;
        }
    }

    pub fn finish(self) -> Trend {
        let mut trend = self.committed.unwrap_or_else(Trend::without_commits);
        if let Some(status) = self.uncommitted_status
            && status != Status::Ok
        {
            trend.status = trend.status.max(status);
            trend.course = trend.course.max(if status == Status::Stalled { Course::Growing } else { Course::Unknown });
        }
        let some_could_not_be_read = self.committed.is_some() && trend.stalled.is_none();
        if self.uncommitted_stalled > trend.stalled && !some_could_not_be_read {
            trend.stalled = self.uncommitted_stalled;
            trend.stalled_uncertainty = Some(f32::INFINITY);
            trend.stuck_partitions.get_or_insert(0.0);
        }
        if self.stuck_partitions > 0.0 {
            trend.stuck_partitions = Some(self.stuck_partitions);
        }
        match trend.course {
            Course::Growing => trend.catch_up = Some(f32::INFINITY),
            Course::Unknown => trend.catch_up = None,
            _ => {}
        }
        trend
    }
}
