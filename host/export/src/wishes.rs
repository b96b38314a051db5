//! Other shards' topics that autoscalers ask about. The cycle reads those too.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lagline_engine::Name;

const MAX_TOPICS: usize = 1_000;
const MAX_NAME_BYTES: usize = 249;
const KEPT_FOR: Duration = Duration::from_secs(3600);

/// With when each was first and last asked for.
#[derive(Default)]
pub(crate) struct Wishes(BTreeMap<Name, (Instant, Instant)>);

impl Wishes {
    /// Returns for how long it has been wished for. One that does not fit has not been.
    pub fn add(&mut self, topic: &str) -> Duration {
        let now = Instant::now();
        if !self.0.contains_key(topic) && (self.0.len() >= MAX_TOPICS || topic.len() > MAX_NAME_BYTES) {
            return Duration::ZERO;
        }
        let (first, last) = self.0.entry(topic.into()).or_insert((now, now));
        *last = now;
        now - *first
    }

    pub fn current(&mut self) -> Vec<Name> {
        self.0.retain(|_, (_, last)| last.elapsed() < KEPT_FOR);
        self.0.keys().cloned().collect()
    }
}
