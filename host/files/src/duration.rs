//! Parses the durations that users write in settings and in API requests.

use std::time::Duration;

/// `humantime` panics on a sum that only just overflows. Such a sum needs a longer text than this.
const MAX_TEXT_BYTES: usize = 24;

/// Parses a duration such as `1m30s`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    if text.len() > MAX_TEXT_BYTES {
        return None;
    }
    humantime::parse_duration(text).ok()
}
