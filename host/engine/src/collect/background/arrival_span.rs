//! The span of time in which a record arrived, and how narrow that span must be.

use crate::model::Millis;

/// A bracket may span this fraction of its time lag.
const RELATIVE_TOLERANCE: f64 = 0.02;

/// When a record arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bracket {
    /// `None` for a record that was already there when lagline first looked.
    pub earliest: Option<Millis>,
    pub likeliest: Millis,
    pub latest: Millis,
}

impl Bracket {
    pub fn shifted(self, shift: Millis) -> Self {
        Self {
            earliest: self.earliest.map(|earliest| earliest + shift),
            likeliest: self.likeliest + shift,
            latest: self.latest + shift,
        }
    }
}

/// How narrow a bracket must be. Its times are Unix milliseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance {
    pub now: Millis,
    /// A bracket may always be this wide, however recent it is.
    pub min_width: Millis,
    /// Two cycles in a row are a little over one interval apart. A bracket that lagline saw itself may be wider by this
    /// much, so that the excess causes no lookups.
    pub cycle_slack: Millis,
}

impl Tolerance {
    pub fn allows(&self, earliest: Millis, latest: Millis) -> bool {
        latest.saturating_sub(earliest) <= self.width_at(latest)
    }

    /// Whether a bracket that lagline saw itself is narrow enough.
    #[inline]
    pub fn allows_seen(&self, seen: Bracket) -> bool {
        seen.earliest.is_some_and(|earliest| self.allows(earliest + self.cycle_slack, seen.latest))
    }

    /// How wide a bracket that ends at `latest` may be.
    pub(super) fn width_at(&self, latest: Millis) -> Millis {
        let relative = self.now.saturating_sub(latest) as f64 * RELATIVE_TOLERANCE;
        self.min_width.max(relative as Millis)
    }

    /// The time that halves a span as measured in tolerances. Recent spans are split evenly, and old ones by the
    /// logarithm of their age.
    pub(super) fn middle(&self, earliest: Millis, latest: Millis) -> Millis {
        // Past this age, the relative tolerance is wider than the minimum.
        let knee = self.min_width as f64 / RELATIVE_TOLERANCE;
        let shifted_age = |time: Millis| self.now.saturating_sub(time).max(0) as f64 + knee;
        self.now - ((shifted_age(earliest) * shifted_age(latest)).sqrt() - knee) as Millis
    }
}
