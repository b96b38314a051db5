//! The settings for time lag, rates and status.

use std::time::Duration;

use clap::{Args, value_parser};

use crate::values::duration;

#[derive(Args)]
pub struct Analysis {
    /// The uncertainty in a time lag above which lagline makes timestamp lookups, or 2% of the time lag if that is more. By default one collection interval
    #[arg(long = "time-lag.tolerance", value_name = "DURATION", value_parser = duration)]
    pub tolerance: Option<Duration>,
    /// The most timestamp lookups for one partition in one collection interval. 0 turns the lookups off
    #[arg(long = "time-lag.probes", value_name = "COUNT", default_value = "100")]
    pub max_lookups: u32,
    /// How many pairs of an offset and a time lagline keeps for each partition, to estimate time lag
    #[arg(long = "time-lag.history", value_name = "COUNT", default_value = "64")]
    #[arg(value_parser = value_parser!(u16).range(2..))]
    pub history: u16,
    /// The sliding window over which produce and consume rates are measured
    #[arg(long = "rate.window", value_name = "DURATION", default_value = "1m", value_parser = duration)]
    pub rate_window: Duration,
    /// How long lag must grow, or a committed offset must stay unchanged, before a group's status shows that
    #[arg(long = "status.window", value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub status_window: Duration,
}
