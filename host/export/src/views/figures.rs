//! The figures that groups, subscriptions, instances and positions share.

use lagline_engine::model::{Status, Totals, Trend};
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalogue::rounded;

/// Two rates that differ by no more than this fraction count as equal, since such a difference is noise.
const RATE_TOLERANCE: f32 = 0.05;

/// The lag, rates and status of a set of partitions. A figure that is not known is null, never 0.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Figures {
    /// The worst consumer status among the partitions.
    #[schemars(extend("enum" = Status::ALL.map(Status::as_str)))]
    pub status: &'static str,
    /// The lag in offsets, summed over the partitions. Null if a partition could not be read, or if no partition has a
    /// commit.
    pub lag: Option<u64>,
    /// How long the oldest unread record has waited.
    pub lag_seconds: Option<f64>,
    /// The width of the range in which the true lag in seconds lies. If this is null and `lag_seconds` is not, then
    /// `lag_seconds` is only a lower bound.
    pub lag_uncertainty_seconds: Option<f64>,
    /// How long a committed offset has not moved while records were waiting.
    pub stalled_seconds: Option<f64>,
    /// The offsets consumed per second, averaged over the rate window.
    pub consumed_per_second: Option<f64>,
    /// The offsets produced per second to the partitions that have a commit, averaged over the rate window.
    pub produced_per_second: Option<f64>,
    /// The direction in which the lag is moving.
    pub trend: Option<Course>,
    /// The estimated time until the lag is 0 at the current rates. Null also when the lag is not shrinking.
    pub catch_up_seconds: Option<f64>,
    /// The time until retention may delete the oldest unread record. Null also when retention is unlimited.
    pub retention_headroom_seconds: Option<f64>,
    /// The offsets by which committed offsets lie beyond the end offset.
    pub ahead: Option<u64>,
    /// The offsets that were deleted before they were consumed.
    pub lost: Option<u64>,
    /// The number of partitions on which the group has no commit. Such partitions have no lag.
    pub uncommitted_partitions: u32,
    /// The number of partitions whose lag could not be read.
    pub unknown_partitions: u32,
}

/// The direction in which a lag is moving.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Course {
    CaughtUp,
    Recovering,
    Steady,
    Growing,
}

impl Course {
    fn of(trend: &Trend) -> Option<Self> {
        if trend.catch_up? == 0.0 {
            return Some(Self::CaughtUp);
        }
        let consumed = trend.consume_rate?;
        let produced = trend.produce_rate?;
        if (consumed - produced).abs() <= RATE_TOLERANCE * consumed.max(produced) {
            Some(Self::Steady)
        } else if consumed > produced {
            Some(Self::Recovering)
        } else {
            Some(Self::Growing)
        }
    }
}

/// Rounds a figure for JSON, which cannot represent infinity.
pub(super) fn finite(value: Option<impl Into<f64>>) -> Option<f64> {
    value.map(rounded).filter(|value| value.is_finite())
}

impl Figures {
    pub(super) fn of(totals: &Totals, trend: &Trend) -> Self {
        Self {
            status: trend.status.as_str(),
            lag: totals.lag(),
            lag_seconds: finite(trend.time_lag.map(|lag| lag.seconds)),
            lag_uncertainty_seconds: finite(trend.time_lag.map(|lag| lag.uncertainty())),
            stalled_seconds: finite(trend.stalled),
            consumed_per_second: finite(trend.consume_rate),
            produced_per_second: finite(trend.produce_rate),
            trend: Course::of(trend),
            catch_up_seconds: finite(trend.catch_up),
            retention_headroom_seconds: finite(trend.retention_headroom),
            ahead: totals.ahead(),
            lost: totals.lost(),
            uncommitted_partitions: totals.uncommitted_partitions(),
            unknown_partitions: totals.unknown_partitions(),
        }
    }
}
