//! Pauses a partition's timestamp lookups after they have failed, because a broker logs an error for each failure.

/// At the default interval this is about ten minutes.
const MAX_DOUBLINGS: u8 = 6;

/// The pause is counted in cycles, and doubles with each failure.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backoff {
    failures: u8,
    cycles_left: u8,
}

impl Backoff {
    /// A success takes back only one failure, so that a partition which fails every other time is not asked at full pace.
    pub fn record(&mut self, succeeded: bool) {
        if succeeded {
            self.failures = self.failures.saturating_sub(1);
        } else {
            self.failures = MAX_DOUBLINGS.min(self.failures + 1);
            self.cycles_left = 1 << self.failures;
        }
    }

    pub fn count_cycle(&mut self) {
        self.cycles_left = self.cycles_left.saturating_sub(1);
    }

    pub fn is_paused(self) -> bool {
        self.cycles_left > 0
    }

    pub fn failures(self) -> u8 {
        self.failures
    }
}
