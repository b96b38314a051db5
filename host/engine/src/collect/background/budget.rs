//! The limits on running one plan of background requests.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The most timestamp lookups for one partition.
    pub lookups: u32,
    /// After this long, no further record read of the plan begins.
    pub record_read_time: Duration,
    /// How many bytes the plan's record reads may fetch from all brokers together.
    pub record_read_bytes: u64,
    /// The timeout of one request to one broker.
    pub request_timeout: Duration,
}
