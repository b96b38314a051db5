//! The figures that groups, subscriptions, instances and positions share.

use lagline_engine::snapshot::{Status, Totals, Trend};
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalogue::rounded;

/// Rates that differ by less than this share are the same but for noise.
const EVEN_WITHIN: f32 = 0.05;

/// What is not known is null, never 0.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Figures {
    /// The worst of its partitions'.
    #[schemars(extend("enum" = Status::ALL.map(Status::as_str)))]
    pub status: &'static str,
    /// In offsets. Null if a partition could not be read, or none has a commit.
    pub lag: Option<u64>,
    /// How long the oldest unread record has waited.
    pub lag_seconds: Option<f64>,
    /// Width of the bracket that holds `lag_seconds`. Null beside a `lag_seconds` means that it is only a lower bound.
    pub lag_uncertainty_seconds: Option<f64>,
    /// How long records have waited with a commit standing still.
    pub stalled_seconds: Option<f64>,
    pub consumed_per_second: Option<f64>,
    pub produced_per_second: Option<f64>,
    pub trend: Option<Course>,
    /// Until the lag is 0 at the present rates. Null also when it is not gaining.
    pub catch_up_seconds: Option<f64>,
    /// Until retention may delete the oldest unread record. Null also when it never will.
    pub retention_headroom_seconds: Option<f64>,
    /// Offsets by which commits lie past the end.
    pub ahead: Option<u64>,
    /// Offsets that were deleted unread.
    pub lost: Option<u64>,
    /// They have no lag.
    pub uncommitted_partitions: u32,
    pub unknown_partitions: u32,
}

/// Where the lag is going.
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
        Some(match trend.consume_rate.zip(trend.produce_rate)? {
            (consumed, produced) if (consumed - produced).abs() <= EVEN_WITHIN * consumed.max(produced) => Self::Steady,
            (consumed, produced) if consumed > produced => Self::Recovering,
            _ => Self::Growing,
        })
    }
}

pub(super) fn finite(value: Option<impl Into<f64>>) -> Option<f64> {
    value.map(rounded).filter(|it| it.is_finite())
}

impl Figures {
    pub(super) fn of(totals: &Totals, trend: &Trend) -> Self {
        Self {
            status: trend.status.as_str(),
            lag: totals.lag(),
            lag_seconds: finite(trend.time_lag.map(|it| it.seconds)),
            lag_uncertainty_seconds: finite(trend.time_lag.map(|it| it.uncertainty())),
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
