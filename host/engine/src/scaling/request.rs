//! What an autoscaler asks for.

use std::num::NonZeroU32;
use std::time::Duration;

/// Where a consumer starts when it has no valid commit, as in `auto.offset.reset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResetPolicy {
    Earliest,
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScalingRequest {
    pub drain_time: Duration,
    /// Only a request for one topic uses this.
    pub reset_policy: Option<ResetPolicy>,
    pub consumers_per_replica: NonZeroU32,
    /// The offsets a second that one consumer can read, if the user knows that. It must be above 0.
    pub throughput: Option<f32>,
    /// No record should wait for longer than this.
    pub max_lag: Option<Duration>,
}

impl ScalingRequest {
    pub const fn new(drain_time: Duration) -> Self {
        Self { drain_time, reset_policy: None, consumers_per_replica: NonZeroU32::MIN, throughput: None, max_lag: None }
    }

    /// The newest waiting record is read last, so it stays under `max_lag` if the backlog drains in that time.
    pub fn effective_drain_time(&self) -> Duration {
        self.max_lag.map_or(self.drain_time, |max_lag| max_lag.min(self.drain_time))
    }
}
