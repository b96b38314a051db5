//! The figures that groups, subscriptions, instances and positions share.

use lagline_engine::model::{self, Figure, Status, Totals, Trend, figures};
use lagline_engine::with_figures;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalogue::rounded;

/// Defines [`Figures`] with a field for each entry of the table of figures.
macro_rules! define_view {
    (
        before_trend: [$([$early_name:ident, $early_field:ident, $early_column:literal])*],
        after_trend: [$([$late_name:ident, $late_field:ident, $late_column:literal])*],
    ) => {
        /// The lag, rates and status of a set of partitions. A figure that is not known is null, never 0.
        #[derive(Clone, Serialize, JsonSchema)]
        pub struct Figures {
            /// The worst consumer status among the partitions.
            #[schemars(extend("enum" = Status::ALL.map(Status::as_str)))]
            pub status: &'static str,
            /// The lag in offsets, summed over the partitions. Null if a partition could not be read, or if no
            /// partition has a commit.
            pub lag: Option<u64>,
            $(
                #[schemars(description = schema_description(&figures::$early_name))]
                pub $early_field: Option<f64>,
            )*
            /// The direction in which the lag is moving. It is `growing` if the lag grows on any partition, or a
            /// commit stands still while records wait.
            pub trend: Option<Course>,
            $(
                #[schemars(description = schema_description(&figures::$late_name))]
                pub $late_field: Option<f64>,
            )*
            /// The offsets by which committed offsets lie beyond the end offset.
            pub ahead: Option<u64>,
            /// The offsets that were deleted before they were consumed.
            pub lost: Option<u64>,
            /// The number of partitions on which the group has no commit. Such partitions have no lag.
            pub uncommitted_partitions: u32,
            /// The number of partitions whose lag could not be read.
            pub unknown_partitions: u32,
        }

        impl Figures {
            pub(super) fn of(totals: &Totals, trend: &Trend) -> Self {
                Self {
                    status: trend.status.as_str(),
                    lag: totals.lag(),
                    $($early_field: finite(trend.$early_field()),)*
                    trend: Course::of(trend),
                    $($late_field: finite(trend.$late_field()),)*
                    ahead: totals.ahead(),
                    lost: totals.lost(),
                    uncommitted_partitions: totals.uncommitted_partitions(),
                    unknown_partitions: totals.unknown_partitions(),
                }
            }
        }
    };
}

/// In the released order of the JSON fields, `trend` follows the first five figures of the table.
macro_rules! place_trend_field {
    ($first:tt $second:tt $third:tt $fourth:tt $fifth:tt $($rest:tt)*) => {
        define_view! { before_trend: [$first $second $third $fourth $fifth], after_trend: [$($rest)*], }
    };
}

with_figures!(place_trend_field);

fn schema_description(figure: &Figure) -> String {
    match figure.infinity.condition() {
        Some(condition) => format!("{} Null also when {condition}.", figure.description),
        None => figure.description.to_owned(),
    }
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
        match trend.course {
            model::Course::CaughtUp => Some(Self::CaughtUp),
            model::Course::KeepingPace | model::Course::Steady => Some(Self::Steady),
            model::Course::Recovering => Some(Self::Recovering),
            model::Course::Growing => Some(Self::Growing),
            model::Course::Unknown => None,
        }
    }
}

/// Rounds a figure for JSON, which cannot represent infinity.
pub(super) fn finite(value: Option<impl Into<f64>>) -> Option<f64> {
    value.map(rounded).filter(|value| value.is_finite())
}
