//! Waits until the next cycle is due: after the interval, or in step with the scrapes.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lagline_engine::collect::{Cadence, CadenceSettings, Clock, Scrape};
use tokio::sync::Notify;

use crate::clock::SystemClock;

pub(super) struct CycleTimer {
    cadence: Mutex<Cadence>,
    aligns_to_scrapes: bool,
    scraped: Notify,
}

impl CycleTimer {
    pub fn new(settings: CadenceSettings, aligns_to_scrapes: bool) -> Self {
        Self { cadence: Mutex::new(Cadence::new(settings)), aligns_to_scrapes, scraped: Notify::new() }
    }

    fn cadence(&self) -> MutexGuard<'_, Cadence> {
        self.cadence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_scrape(&self, scrape: Scrape) {
        if self.aligns_to_scrapes {
            self.cadence().record_scrape(scrape, SystemClock.now());
            self.scraped.notify_one();
        }
    }

    pub fn record_cycle(&self, length: Duration) {
        self.cadence().record_cycle(length);
    }

    /// The time between the starts of two cycles.
    pub fn interval(&self) -> Duration {
        self.cadence().interval(SystemClock.now())
    }

    /// `None` unless cycles are aligned to scrapes.
    pub fn scrape_period(&self) -> Option<Duration> {
        self.cadence().period(SystemClock.now())
    }

    /// `last_start` is on the monotonic clock. Each scrape may move the start of the next cycle.
    pub async fn until_next_cycle(&self, last_start: Duration) {
        loop {
            let now = SystemClock.now();
            let start = self.cadence().next_start(last_start, now);
            tokio::select! {
                // The timer is checked first, so that a flood of scrapes cannot put a cycle off.
                biased;
                () = SystemClock.sleep(start.saturating_sub(now)) => return,
                () = self.scraped.notified(), if start > now => {}
            }
        }
    }
}
