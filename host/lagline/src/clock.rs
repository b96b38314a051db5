use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use lagline_engine::cycle::Clock;

static FIRST_USE: LazyLock<Instant> = LazyLock::new(Instant::now);

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        FIRST_USE.elapsed()
    }

    fn unix_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
    }

    async fn pause(&self, length: Duration) {
        tokio::time::sleep(length).await;
    }
}
