//! The figures that every position, subscription, member and group has.
//!
//! This file is generated from lagline's table of figures, by `UPDATE_DOCS=1 cargo test` in lagline's repository.

#[derive(Clone, Copy)]
pub(crate) enum Figure {
    Seconds,
    UncertaintySeconds,
    StalledSeconds,
    ConsumeRate,
    ProduceRate,
    CatchUpSeconds,
    RetentionHeadroomSeconds,
    StalledUncertaintySeconds,
    StuckPartitions,
    UncheckedPartitions,
}

impl Figure {
    /// The names of the columns, in the order of the variants.
    pub const NAMES: &[&str] = &[
        "seconds",
        "uncertainty-seconds",
        "stalled-seconds",
        "consume-rate",
        "produce-rate",
        "catch-up-seconds",
        "retention-headroom-seconds",
        "stalled-uncertainty-seconds",
        "stuck-partitions",
        "unchecked-partitions",
    ];
}

/// How a test's sample combines a figure of two positions. Returns `None` if the column is not a figure.
pub(crate) fn sample_roll_up(column: &str) -> Option<fn(f64, f64) -> f64> {
    match column {
        "seconds" => Some(f64::max),
        "uncertainty-seconds" => Some(f64::max),
        "stalled-seconds" => Some(f64::max),
        "consume-rate" => Some(std::ops::Add::add),
        "produce-rate" => Some(std::ops::Add::add),
        "catch-up-seconds" => Some(f64::max),
        "retention-headroom-seconds" => Some(f64::min),
        "stalled-uncertainty-seconds" => Some(f64::max),
        "stuck-partitions" => Some(std::ops::Add::add),
        "unchecked-partitions" => Some(std::ops::Add::add),
        _ => None,
    }
}

/// Expands to a method of `Backlog` for each figure.
macro_rules! figure_accessors {
    () => {
        /// Consumer lag in time: how long the oldest unread record has waited.
        pub fn seconds(self) -> Option<f64> {
            self.0.figure(Figure::Seconds)
        }

        /// Width of the range in which the true lag in seconds lies.
        /// The figure is infinite when the reported lag is only a lower bound.
        pub fn uncertainty_seconds(self) -> Option<f64> {
            self.0.figure(Figure::UncertaintySeconds)
        }

        /// How long a committed offset has not moved while records were waiting.
        pub fn stalled_seconds(self) -> Option<f64> {
            self.0.figure(Figure::StalledSeconds)
        }

        /// Offsets consumed per second, averaged over the rate window.
        pub fn consume_rate(self) -> Option<f64> {
            self.0.figure(Figure::ConsumeRate)
        }

        /// Offsets produced per second to the partitions on which the group has a commit, averaged over the rate window.
        pub fn produce_rate(self) -> Option<f64> {
            self.0.figure(Figure::ProduceRate)
        }

        /// Estimated time until the slowest partition has caught up, at the current rates.
        /// The figure is infinite when the lag is not shrinking.
        pub fn catch_up_seconds(self) -> Option<f64> {
            self.0.figure(Figure::CatchUpSeconds)
        }

        /// Time until retention, by time or by size, may delete the oldest unread record.
        /// The figure is infinite when retention is unlimited, or is by size and nothing is produced.
        pub fn retention_headroom_seconds(self) -> Option<f64> {
            self.0.figure(Figure::RetentionHeadroomSeconds)
        }

        /// How much longer than reported a committed offset may have stood still, which is usually 0.
        /// The figure is infinite when the stalled time is only a lower bound.
        pub fn stalled_uncertainty_seconds(self) -> Option<f64> {
            self.0.figure(Figure::StalledUncertaintySeconds)
        }

        /// Partitions that have a committed offset, and are known to be stalled or stopped.
        pub fn stuck_partitions(self) -> Option<f64> {
            self.0.figure(Figure::StuckPartitions)
        }

        /// Partitions whose lag in seconds assumes that timestamps are in order, because the waiting record's own timestamp could not be checked.
        pub fn unchecked_partitions(self) -> Option<f64> {
            self.0.figure(Figure::UncheckedPartitions)
        }
    };
}
pub(crate) use figure_accessors;
