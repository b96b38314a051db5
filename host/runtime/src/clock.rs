//! The real clocks, behind the engine's `Clock` trait.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use lagline_engine::collect::Clock;

static FIRST_USE: LazyLock<Instant> = LazyLock::new(Instant::now);

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        let origin = *FIRST_USE;
        // tokio's clock is the system's, except in tests, which can pause it.
        tokio::time::Instant::now().into_std().saturating_duration_since(origin)
    }

    fn unix_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
    }

    async fn sleep(&self, length: Duration) {
        tokio::time::sleep(length).await;
    }
}
