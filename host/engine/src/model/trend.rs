//! Adds up the trends (status, lag in seconds and rates) of positions, and works out the time to catch up.

use super::figure_definition::merge_known;
use super::figures::Trend;
use super::status::Status;
use super::time_lag::TimeLag;

impl Trend {
    /// The trend where there is no commit to follow.
    #[inline]
    pub(crate) fn without_commits() -> Self {
        Self { status: Status::Ok, ..Self::default() }
    }

    #[inline]
    pub(crate) fn time_to_catch_up(&self, unread: u64) -> Option<f32> {
        // A position without a stalled time has no commit or could not be read.
        self.stalled?;
        if unread == 0 {
            return Some(0.0);
        }
        let consumed = self.consume_rate?;
        let produced = self.produce_rate?;
        Some(if consumed > produced { unread as f32 / (consumed - produced) } else { f32::INFINITY })
    }
}

/// Adds up the trends of positions. The status and the time lag take the worst. Each figure has its own rule.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TrendSum {
    /// `None` until a position is added.
    trend: Option<Trend>,
    unread: u64,
}

impl TrendSum {
    /// `unread` is the position's lag without the offsets that are known to hold no record.
    #[inline]
    pub fn add(&mut self, trend: Trend, unread: u64) {
        self.unread = self.unread.saturating_add(unread);
        self.trend = Some(match self.trend {
            None => trend,
            Some(sum) => Trend {
                status: sum.status.max(trend.status),
                time_lag: merge_known(sum.time_lag, trend.time_lag, TimeLag::worst),
                ..sum.roll_up_figures(&trend)
            },
        });
    }

    pub fn finish(self) -> Trend {
        match self.trend {
            Some(trend) => Trend { catch_up: trend.time_to_catch_up(self.unread), ..trend },
            None => Trend::without_commits(),
        }
    }
}
