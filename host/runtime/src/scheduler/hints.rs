//! What HTTP requests tell the scheduler. This is the only data that flows from an output back to the cycle.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::collect::{CadenceSettings, Scrape};
use lagline_http::SchedulerHints;

use super::cycle_timer::CycleTimer;
use super::requested_topics::RequestedTopics;

pub struct Hints {
    pub(super) timer: CycleTimer,
    requested_topics: Mutex<RequestedTopics>,
}

impl Hints {
    pub fn new(cadence: CadenceSettings, aligns_to_scrapes: bool) -> Self {
        Self { timer: CycleTimer::new(cadence, aligns_to_scrapes), requested_topics: Mutex::default() }
    }

    pub(super) fn requested_topics(&self) -> Vec<Name> {
        self.requested_topics.lock().unwrap_or_else(PoisonError::into_inner).current()
    }
}

impl SchedulerHints for Hints {
    fn note_scrape(&self, scrape: Scrape) {
        self.timer.record_scrape(scrape);
    }

    fn request_topic(&self, topic: &str) -> Duration {
        self.requested_topics.lock().unwrap_or_else(PoisonError::into_inner).add(topic)
    }
}
