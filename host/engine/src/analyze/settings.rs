//! The analyzer's settings.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct AnalyzerSettings {
    /// How uncertain a time lag may be, unless 2% of the lag is more. `None` means one cycle interval.
    pub tolerance: Option<Duration>,
    /// Plan timestamp lookups.
    pub timestamp_lookups: bool,
    /// The most points on one partition's timeline. Its known timestamps are thinned out past this number too.
    pub max_history_points: usize,
    pub rate_window: Duration,
    pub status_window: Duration,
    /// Keep every partition's newest timestamp current, which takes lookups even where no group lags.
    pub newest_timestamps: bool,
    /// Plan record reads, which tell a waiting record from a transaction marker.
    pub read_records: bool,
    /// How often topic configs are read. `None` means never.
    pub topic_configs_interval: Option<Duration>,
    pub fact_intervals: FactIntervals,
    /// The fewest positions that are worth a thread of their own. This must not be 0.
    pub positions_per_thread: usize,
}

/// How often each of the cluster's facts is read. `None` means never.
#[derive(Clone, Copy, Debug, Default)]
pub struct FactIntervals {
    /// The interval for the cluster's version, its controller and its fenced brokers.
    pub cluster: Option<Duration>,
    pub sizes: Option<Duration>,
    /// The interval for sizes that no output shows, while a consumed topic has a size limit.
    pub sizes_for_headroom: Option<Duration>,
    pub broker_configs: Option<Duration>,
}
