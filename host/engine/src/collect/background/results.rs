//! What running a plan returns.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::client::{FirstRecord, RecordRead};
use super::plan::Plan;
use super::stable_offset::StableOffset;
use super::timestamp_search::Search;
use crate::collect::error::ReadError;
use crate::collect::responses::BrokerMetadata;
use crate::model::{BrokerId, ClusterFacts, KafkaError, LogDirectory, Name, TopicConfigs, TopicId};

/// The results of a plan of any kind. The public fields are for the caller, and the others for the analyzer.
#[derive(Debug, Default)]
pub struct Results {
    /// The requests that the plan has left for another worker. Take this plan out and run it, and apply its results
    /// after these.
    pub follow_up: Option<Plan>,
    /// How many requests with timestamp lookups were sent.
    pub lookup_requests: u64,
    /// The first error for each subject and broker.
    pub errors: Vec<ReadError>,
    /// Why some records could not be read. This error belongs to no single broker, and is not among `errors`.
    pub record_read_error: Option<KafkaError>,

    /// A topic's configs are `None` if the broker refused to give them.
    pub(crate) topic_configs: Vec<(Name, Option<Arc<TopicConfigs>>)>,
    pub(crate) searches: Vec<Search>,
    pub(crate) record_reads: Vec<(RecordRead, FirstRecord)>,
    /// Each partition by its topic and number.
    pub(crate) stable_offsets: Vec<(Name, i32, StableOffset)>,
    pub(crate) facts: Option<FactResults>,
}

impl Results {
    /// Whether the next snapshot's time lags gain from these results, without waiting for the follow-up. Call this
    /// before the follow-up is taken out.
    pub fn improve_time_lags(&self) -> bool {
        let found_a_timestamp = self.searches.iter().any(|search| search.has_succeeded);
        let lookups_have_ended = self.lookup_requests > 0 && self.follow_up.is_none();
        let found_markers = self.record_reads.iter().any(|(_, found)| matches!(found, FirstRecord::NoneBefore(_)));
        found_a_timestamp || lookups_have_ended || found_markers
    }
}

/// A part is `None` if it was not due.
#[derive(Debug)]
pub(crate) struct FactResults {
    pub cluster_id: Option<Name>,
    pub planned_at: Duration,
    pub cluster: Option<DescribedCluster>,
    pub sizes: Option<Sizes>,
    pub retention_ms: Option<HashMap<BrokerId, i64>>,
}

#[derive(Debug, Default)]
pub(crate) struct DescribedCluster {
    /// `None` if no broker described the cluster.
    pub facts: Option<ClusterFacts>,
    pub fenced_brokers: Vec<BrokerMetadata>,
    /// The brokers that were in the metadata when the description was planned.
    pub live_brokers: Vec<BrokerId>,
}

#[derive(Debug, Default)]
pub(crate) struct Sizes {
    pub directories: HashMap<BrokerId, Vec<LogDirectory>>,
    pub topics: HashMap<Name, TopicSize>,
}

/// The size of all of a topic's replicas together.
#[derive(Debug)]
pub(crate) struct TopicSize {
    pub id: TopicId,
    pub bytes: u64,
    /// How many offsets the replicas held when the request was planned.
    pub offsets: Option<u64>,
}
