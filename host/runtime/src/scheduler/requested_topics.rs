//! The topics of other shards that autoscalers have asked this shard about. The cycle reads their offsets too.

use std::collections::BTreeMap;
use std::time::Duration;

use lagline_engine::Name;
use tokio::time::Instant;

const MAX_TOPICS: usize = 1_000;
/// Kafka's limit on a topic's name.
const MAX_NAME_BYTES: usize = 249;
/// A topic is forgotten this long after the last request for it.
const KEPT_FOR: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct RequestedTopics(BTreeMap<Name, Requests>);

struct Requests {
    first: Instant,
    last: Instant,
}

impl RequestedTopics {
    /// Returns the time since the first request for the topic. That is zero for a topic that does not fit the limits.
    pub fn add(&mut self, topic: &str) -> Duration {
        if !self.0.contains_key(topic) && (self.0.len() >= MAX_TOPICS || topic.len() > MAX_NAME_BYTES) {
            return Duration::ZERO;
        }
        let now = Instant::now();
        let requests = self.0.entry(topic.into()).or_insert(Requests { first: now, last: now });
        requests.last = now;
        now - requests.first
    }

    pub fn current(&mut self) -> Vec<Name> {
        self.0.retain(|_, requests| requests.last.elapsed() < KEPT_FOR);
        self.0.keys().cloned().collect()
    }
}
