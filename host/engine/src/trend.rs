//! The figures that take more than one moment to know, and how they add up.

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    #[default]
    Unknown,
    Abandoned,
    FallingBehind,
    Stalled,
    Stopped,
    Rewound,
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
    pub seconds: f64,
    pub at_least: f64,
    /// Infinite when all that is known is how long lagline itself has seen the record wait.
    pub at_most: f64,
}

impl TimeLag {
    pub fn uncertainty(&self) -> f64 {
        self.at_most - self.at_least
    }
}

/// Of a position, or of all those under a row. `None` is unknown. Times are seconds, and rates offsets a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trend {
    pub status: Status,
    pub time_lag: Option<TimeLag>,
    pub stalled: Option<f32>,
    pub consume_rate: Option<f32>,
    pub produce_rate: Option<f32>,
    /// Infinite when it is not gaining.
    pub catch_up: Option<f32>,
    /// Infinite when retention is unlimited.
    pub retention_headroom: Option<f32>,
}

/// A trend while positions are added to it. Times take the worst, and rates the sum.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TrendSum(Option<(Trend, u64)>);

impl TrendSum {
    /// `unread` leaves out offsets that are known to hold no record.
    #[inline]
    pub fn add(&mut self, trend: Trend, unread: u64) {
        fn both<T>(a: Option<T>, b: Option<T>, merge: impl FnOnce(T, T) -> T) -> Option<T> {
            Some(merge(a?, b?))
        }
        let worse = |a: TimeLag, b: TimeLag| TimeLag {
            seconds: a.seconds.max(b.seconds),
            at_least: a.at_least.max(b.at_least),
            at_most: a.at_most.max(b.at_most),
        };
        self.0 = Some(self.0.map_or((trend, unread), |(sum, unread_so_far)| {
            let merged = Trend {
                status: sum.status.max(trend.status),
                time_lag: both(sum.time_lag, trend.time_lag, worse),
                stalled: both(sum.stalled, trend.stalled, f32::max),
                consume_rate: both(sum.consume_rate, trend.consume_rate, |a, b| a + b),
                produce_rate: both(sum.produce_rate, trend.produce_rate, |a, b| a + b),
                catch_up: None,
                retention_headroom: both(sum.retention_headroom, trend.retention_headroom, f32::min),
            };
            (merged, unread_so_far.saturating_add(unread))
        }));
    }

    pub fn finish(self) -> Trend {
        let Some((trend, unread)) = self.0 else { return Trend { status: Status::Ok, ..Trend::default() } };
        Trend { catch_up: trend.time_to_catch_up(unread), ..trend }
    }
}

impl Trend {
    #[inline]
    pub(crate) fn time_to_catch_up(&self, unread: u64) -> Option<f32> {
        match self.consume_rate.zip(self.produce_rate) {
            // Only a position that could not be read has no stalled time.
            _ if self.stalled.is_none() => None,
            _ if unread == 0 => Some(0.0),
            Some((consumed, produced)) if consumed > produced => Some(unread as f32 / (consumed - produced)),
            rates => rates.map(|_| f32::INFINITY),
        }
    }
}
