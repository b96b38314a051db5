//! Tells within a few commits whether a lag rises or falls. The status takes a whole window for that.

use serde::{Deserialize, Serialize};

use super::usual_wait::Patience;
use crate::model::{Millis, Totals};

/// One member's growth is lost in the total of many, and the worst partition changes when a member reads its partitions in
/// turns. So both are followed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct LagDirection {
    worst: Run,
    total: Run,
    span_age: Millis,
}

/// Lag rises and falls like a saw between commits, so only the lowest lag of each gap between commits counts.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Run {
    lowest: Option<u64>,
    last_lowest: Option<u64>,
    /// How many spans in a row have been higher than the one before, or lower if the number is negative.
    length: i8,
}

impl Run {
    fn add(&mut self, lag: u64, span_ended: bool) {
        let lowest = self.lowest.map_or(lag, |lowest| lowest.min(lag));
        self.lowest = (!span_ended).then_some(lowest);
        if span_ended {
            self.length = match self.last_lowest.replace(lowest) {
                Some(last) if lowest > last => self.length.max(0).saturating_add(1),
                Some(last) if lowest < last => self.length.min(0).saturating_sub(1),
                _ => 0,
            };
        }
    }
}

impl LagDirection {
    pub fn add(&mut self, Totals(sums): &Totals, elapsed: Millis, interval: Millis, patience: &Patience) {
        self.span_age += elapsed;
        let span_ended = self.span_age + interval / 2 >= patience.gap.max(patience.least / 3);
        if span_ended {
            self.span_age = 0;
        }
        self.worst.add(sums.worst_lag, span_ended);
        self.total.add(sums.lag, span_ended);
    }

    pub fn has_just_risen(&self) -> bool {
        self.worst.length > 0 || self.is_rising()
    }

    /// One rise may be one burst.
    pub fn is_rising(&self) -> bool {
        self.worst.length.max(self.total.length) >= 2
    }

    pub fn has_just_fallen(&self) -> bool {
        self.worst.length.min(self.total.length) < 0 && !self.is_rising()
    }

    pub fn total_has_just_fallen(&self) -> bool {
        self.total.length < 0
    }

    pub fn is_falling(&self) -> bool {
        self.worst.length.min(self.total.length) <= -2 && !self.is_rising()
    }
}
