//! Learns how fast one consumer can go, and works out how many consumers a lag takes.

use std::time::Duration;

use crate::model::Trend;

/// Consumers that have more than this many seconds of work waiting are taken to go as fast as they can.
const BUSY_SECONDS: f64 = 30.0;
/// This fraction of a replica is taken for noise in the rates, and is not rounded up.
const REPLICA_NOISE: f64 = 0.05;

/// When a snapshot was taken, and the window that its rates are taken over.
#[derive(Clone, Copy)]
pub(super) struct RateClock {
    pub now_unix_ms: u64,
    pub rate_window: Duration,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ConsumerThroughput {
    pub members: Option<u32>,
    /// When the number of members last changed.
    members_since_unix_ms: u64,
    /// The offsets a second that one consumer can read.
    rate_per_member: Option<f32>,
}

impl ConsumerThroughput {
    pub fn without_members() -> Self {
        Self { members: Some(0), ..Self::default() }
    }

    pub fn updated(mut self, members: Option<u32>, trend: &Trend, unread: u64, clock: RateClock) -> Self {
        if members != self.members {
            self.members = members;
            self.members_since_unix_ms = clock.now_unix_ms;
        }
        // Until a whole window has passed, the consume rate is partly that of a different number of members.
        let unchanged_for = Duration::from_millis(clock.now_unix_ms.saturating_sub(self.members_since_unix_ms));
        if let Some(rate) = trend.consume_rate
            && let Some(members @ 1..) = members
            && rate > 0.0
            && (unchanged_for >= clock.rate_window || self.rate_per_member.is_none())
        {
            let measured = rate / members as f32;
            let is_busy = unread as f64 > f64::from(rate) * BUSY_SECONDS;
            self.rate_per_member = Some(match self.rate_per_member {
                // Consumers that keep up show only the least that they can do, so the best rate so far is kept.
                Some(best) if !is_busy => best.max(measured),
                _ => measured,
            });
        }
        self
    }

    /// How many consumers it takes to work off `lag`, and all that is produced meanwhile, in `drain_time`. While the
    /// rates are unknown, this is the present number of members, or one to start with.
    pub fn replicas_needed(self, lag: u64, produce_rate: Option<f32>, drain_time: Duration) -> u32 {
        if lag == 0 && produce_rate == Some(0.0) {
            return 0;
        }
        let has_work = lag > 0 || produce_rate.is_some_and(|rate| rate > 0.0);
        let replicas = match (self.rate_per_member, produce_rate) {
            (Some(rate_per_member), Some(produce_rate)) => {
                let needed_rate = lag as f64 / drain_time.as_secs_f64() + f64::from(produce_rate);
                (needed_rate / f64::from(rate_per_member) - REPLICA_NOISE).ceil() as u32
            }
            _ => self.members.unwrap_or(0),
        };
        replicas.max(has_work.into())
    }
}
