//! Exponential backoff without a clock, so that a pause can be a time or a number of cycles.

use std::time::Duration;

/// Counts failures, and says how long to pause after each. The caller does the waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backoff {
    failures: u8,
}

impl Backoff {
    /// The most doublings that a `u32` can hold.
    pub const MAX_DOUBLINGS: u8 = 31;

    /// Counts a failure, and returns the factor for the pause after it: 1, 2, 4 and so on, up to 2 to the power of
    /// `max_doublings`.
    pub fn record_failure(&mut self, max_doublings: u8) -> u32 {
        let factor = 1 << self.failures;
        self.failures = (self.failures + 1).min(max_doublings).min(Self::MAX_DOUBLINGS);
        factor
    }

    /// Counts a failure, and returns the pause after it: `first`, then twice that and so on, up to `longest`.
    pub fn pause_after_failure(&mut self, first: Duration, longest: Duration) -> Duration {
        first.saturating_mul(self.record_failure(Self::MAX_DOUBLINGS)).min(longest)
    }

    /// Takes back one failure. Unlike [`Self::reset`], this keeps the pauses long for something that fails every other
    /// time.
    pub fn forgive_one_failure(&mut self) {
        self.failures = self.failures.saturating_sub(1);
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }

    /// The count stops where the pause stops doubling.
    pub fn failures(self) -> u8 {
        self.failures
    }
}

#[test]
fn pauses_double_up_to_the_longest_and_start_again_after_a_reset() {
    let next_pause =
        |backoff: &mut Backoff| backoff.pause_after_failure(Duration::from_secs(1), Duration::from_secs(60)).as_secs();
    let mut backoff = Backoff::default();
    let pauses = Vec::from_iter((0..300).map(|_| next_pause(&mut backoff)));
    assert_eq!(pauses[..6], [1, 2, 4, 8, 16, 32]);
    assert_eq!(pauses[6..], [60; 294]);

    backoff.reset();
    assert_eq!(next_pause(&mut backoff), 1);
}

#[test]
fn forgiving_a_failure_halves_the_longest_pause_however_many_failures_came_before() {
    let mut backoff = Backoff::default();
    assert_eq!([(); 6].map(|()| backoff.record_failure(3)), [1, 2, 4, 8, 8, 8]);
    backoff.forgive_one_failure();
    assert_eq!(backoff.record_failure(3), 4);
}
