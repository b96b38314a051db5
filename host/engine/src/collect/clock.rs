//! The trait through which the engine gets the time.

use std::time::Duration;

pub trait Clock {
    /// The monotonic clock, as the time since some fixed moment.
    fn now(&self) -> Duration;
    /// The wall clock, which may jump. The cycle uses it only to date a snapshot.
    fn unix_ms(&self) -> u64;
    fn sleep(&self, length: Duration) -> impl Future<Output = ()>;
}
