//! Times as milliseconds.

use std::time::Duration;

/// The last time that RFC 3339 can write.
pub const MAX_UNIX_MS: u64 = 253_402_300_799_000;

/// A length of time, or a point on the monotonic or the wall clock.
pub(crate) type Millis = i64;

pub(crate) fn millis(time: Duration) -> Millis {
    time.as_millis() as Millis
}

#[inline]
pub(crate) fn seconds(time: Millis) -> f32 {
    time as f32 / 1e3
}
