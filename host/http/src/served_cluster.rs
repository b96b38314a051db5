//! What the runtime gives the routes for each Kafka cluster.

use std::sync::Arc;
use std::time::Duration;

use lagline_engine::collect::{CollectorSettings, Scrape};
use lagline_export::Feed;
use lagline_export::catalogue::Selection;
use lagline_export::instruments::Instruments;

#[derive(Clone)]
pub struct ServedCluster {
    pub name: String,
    pub feed: Feed,
    pub instruments: Instruments,
    pub selection: Arc<Selection>,
    /// The shard and the filters, from which the API explains why a group or a topic is missing.
    pub cycle_settings: CollectorSettings,
    /// The default drain time of the scaling routes. `None` turns those routes off.
    pub drain_time: Option<Duration>,
    pub hints: Arc<dyn SchedulerHints>,
}

/// The only way in which a request influences the cycles.
pub trait SchedulerHints: Send + Sync {
    /// Reports a scrape, to which the cycles can be aligned.
    fn note_scrape(&self, scrape: Scrape);

    /// Requests that the cycles also read a topic of another shard. Returns for how long the topic has been requested.
    fn request_topic(&self, topic: &str) -> Duration;
}
