//! Consumer lag in time, as an estimate with its bounds.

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
    #[inline]
    pub fn uncertainty(&self) -> f64 {
        self.at_most - self.at_least
    }

    #[inline]
    pub(super) fn worst(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.max(other.seconds),
            at_least: self.at_least.max(other.at_least),
            at_most: self.at_most.max(other.at_most),
        }
    }
}
