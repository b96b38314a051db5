//! How fast one consumer can go, and so how many it takes.

use std::time::Duration;

use crate::snapshot::Trend;

/// Consumers with more than this much work before them go as fast as they can.
const BUSY_SECONDS: f64 = 30.0;
/// So much of a replica is taken for noise in the rates.
const SLACK: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    pub members: Option<u32>,
    members_since_unix_ms: u64,
    /// Offsets a second.
    of_one: Option<f32>,
}

impl Pace {
    pub fn of_nobody() -> Self {
        Self { members: Some(0), ..Self::default() }
    }

    /// Consumers that keep up show only the least that they can do, so then the best pace seen stands.
    pub fn after(self, members: Option<u32>, trend: &Trend, unread: u64, (now, rate_window): (u64, Duration)) -> Self {
        let members_since_unix_ms = if members == self.members { self.members_since_unix_ms } else { now };
        let is_steady = Duration::from_millis(now.saturating_sub(members_since_unix_ms)) >= rate_window;
        let of_one = match trend.consume_rate.zip(members) {
            Some((rate, members @ 1..)) if rate > 0.0 && (is_steady || self.of_one.is_none()) => {
                let is_busy = unread as f64 > f64::from(rate) * BUSY_SECONDS;
                Some(self.of_one.filter(|_| !is_busy).unwrap_or(0.0).max(rate / members as f32))
            }
            _ => self.of_one,
        };
        Self { members, members_since_unix_ms, of_one }
    }

    /// To work off `lag`, and all that is produced meanwhile. Without the rates, as many as there are, or one to start.
    pub fn replicas(self, lag: u64, produce_rate: Option<f32>, drain_time: Duration) -> u32 {
        let least = u32::from(lag > 0 || produce_rate > Some(0.0));
        match self.of_one.zip(produce_rate) {
            _ if lag == 0 && produce_rate == Some(0.0) => 0,
            Some((of_one, produced)) => {
                let needed = (lag as f64 / drain_time.as_secs_f64() + f64::from(produced)) / f64::from(of_one);
                least.max((needed - SLACK).ceil() as u32)
            }
            None => least.max(self.members.unwrap_or(0)),
        }
    }
}
