//! The figures that take more than one snapshot to know (status, time lag and rates), and how they add up.

/// The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    /// The position could not be read, or its status cannot be told yet.
    #[default]
    Unknown,
    /// The group is stable, none of its members is assigned the topic, and its commits there stand still.
    Abandoned,
    /// Lag grew over the whole status window.
    FallingBehind,
    /// A member is assigned the partition, records wait, and the commit has not moved over the status window.
    Stalled,
    /// No member is assigned the partition, records wait, and the commit has not moved over the status window.
    Stopped,
    /// The commit went back, or lies past the end, for two cycles running.
    Rewound,
    /// The commit lies before the log start.
    LosingData,
}

impl Status {
    pub const ALL: [Self; 8] = [
        Self::Ok,
        Self::Unknown,
        Self::Abandoned,
        Self::FallingBehind,
        Self::Stalled,
        Self::Stopped,
        Self::Rewound,
        Self::LosingData,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unknown => "unknown",
            Self::Abandoned => "abandoned",
            Self::FallingBehind => "falling-behind",
            Self::Stalled => "stalled",
            Self::Stopped => "stopped",
            Self::Rewound => "rewound",
            Self::LosingData => "losing-data",
        }
    }
}

/// How long the oldest unread record has waited, in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeLag {
    /// The best estimate.
    pub seconds: f64,
    pub at_least: f64,
    /// The upper bound is infinite when lagline knows only how long it has itself seen the record wait.
    pub at_most: f64,
}

impl TimeLag {
    pub fn uncertainty(&self) -> f64 {
        self.at_most - self.at_least
    }

    #[inline]
    fn worst(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.max(other.seconds),
            at_least: self.at_least.max(other.at_least),
            at_most: self.at_most.max(other.at_most),
        }
    }
}

/// The trend of one position, or of all the positions of a subscription, member or group.
///
/// An unknown figure is `None`. Times are in seconds, and rates in offsets a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trend {
    pub status: Status,
    pub time_lag: Option<TimeLag>,
    /// How long records have waited while the commit stood still.
    pub stalled: Option<f32>,
    pub consume_rate: Option<f32>,
    pub produce_rate: Option<f32>,
    /// The time until the lag is zero. It is infinite while the consumers are no faster than the producers.
    pub catch_up: Option<f32>,
    /// The time until retention deletes the oldest unread record. It is infinite when retention is unlimited.
    pub retention_headroom: Option<f32>,
}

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

/// Adds up the trends of positions. Statuses and times take the worst, and rates take the sum.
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
                stalled: merge_known(sum.stalled, trend.stalled, f32::max),
                consume_rate: merge_known(sum.consume_rate, trend.consume_rate, std::ops::Add::add),
                produce_rate: merge_known(sum.produce_rate, trend.produce_rate, std::ops::Add::add),
                catch_up: None,
                retention_headroom: merge_known(sum.retention_headroom, trend.retention_headroom, f32::min),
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

/// The result is unknown if either figure is.
#[inline]
fn merge_known<T>(left: Option<T>, right: Option<T>, merge: impl FnOnce(T, T) -> T) -> Option<T> {
    Some(merge(left?, right?))
}
