//! The figures that a gauge can aggregate, and how each is read from a row.

use common::Row;
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Figure {
    Offsets,
    Lost,
    Seconds,
    Stalled,
    CatchUp,
    Headroom,
    ConsumeRate,
    ProduceRate,
    Members,
    Count,
}

/// What one row contributes to a total.
pub enum Contribution {
    Value(f64),
    /// The row's value is unknown, which makes the total unknown.
    Unknown,
    /// The row has no such figure, and does not affect the total.
    Nothing,
}

impl Figure {
    /// The figure's name in a gauge's default help text.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Offsets => "offsets",
            Self::Lost => "lost",
            Self::Seconds => "seconds",
            Self::Stalled => "stalled",
            Self::CatchUp => "catch up",
            Self::Headroom => "headroom",
            Self::ConsumeRate => "consume rate",
            Self::ProduceRate => "produce rate",
            Self::Members => "members",
            Self::Count => "count",
        }
    }

    pub fn read(self, row: Row) -> Contribution {
        let Some(backlog) = row.backlog() else { return Contribution::Nothing };
        let value = match self {
            Self::Count => Some(1.0),
            Self::Members => row.group().and_then(|group| group.member_count()).map(f64::from),
            _ if !backlog.complete() => {
                // A group without lag, such as a share group before Kafka 4.2, is never complete. If such a group
                // counted as unknown, its total would be absent forever.
                let has_lag = row.group().is_some_and(|group| group.has_lag());
                return if has_lag { Contribution::Unknown } else { Contribution::Nothing };
            }
            // The row has no committed offset.
            _ if backlog.offsets().is_none() => return Contribution::Nothing,
            Self::Offsets => backlog.offsets().map(|offsets| offsets as f64),
            Self::Lost => backlog.lost().map(|lost| lost as f64),
            Self::Seconds => backlog.seconds(),
            Self::Stalled => backlog.stalled_seconds(),
            Self::CatchUp => backlog.catch_up_seconds(),
            Self::Headroom => backlog.retention_headroom_seconds(),
            Self::ConsumeRate => backlog.consume_rate(),
            Self::ProduceRate => backlog.produce_rate(),
        };
        value.map_or(Contribution::Unknown, Contribution::Value)
    }
}
