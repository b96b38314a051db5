//! Where the listener tells the cycle about primary scrapes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lagline_engine::cadence::{Cadence, Settings};
use lagline_engine::cycle::Clock;
use lagline_export::Board;
use tokio::sync::Notify;

use crate::clock::SystemClock;

pub struct Pace {
    cadence: Mutex<Cadence>,
    align: bool,
    scraped: Notify,
    board: Arc<Board>,
}

impl Pace {
    pub fn new(settings: Settings, align: bool, board: Arc<Board>) -> Self {
        Self { cadence: Mutex::new(Cadence::new(settings)), align, scraped: Notify::new(), board }
    }

    fn cadence(&self) -> MutexGuard<'_, Cadence> {
        self.cadence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_primary_scrape(&self) {
        if self.align {
            self.cadence().note_scrape(SystemClock.now());
            self.scraped.notify_one();
        }
    }

    pub fn note_cycle(&self, took: Duration) {
        self.cadence().note_cycle(took);
    }

    pub fn interval(&self) -> Duration {
        self.cadence().interval(SystemClock.now())
    }

    pub async fn until_next_cycle(&self, last_start: Duration) {
        loop {
            let now = SystemClock.now();
            let period = self.cadence().period(now);
            self.board.record(|health| health.scrape_period = period);
            let start = self.cadence().next_start(last_start, now);
            tokio::select! {
                // First, so that a flood of scrapes cannot put a cycle off.
                biased;
                () = SystemClock.pause(start.saturating_sub(now)) => return,
                () = self.scraped.notified(), if start > now => {}
            }
        }
    }
}
