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
        _ => None,
    }
}
