//! The background requests that are due.

use std::collections::BTreeMap;
use std::time::Duration;

use super::arrival_span::Tolerance;
use super::client::RecordRead;
use super::stable_offset::StableOffsetRead;
use super::timestamp_search::Search;
use crate::model::{Broker, BrokerId, Name, TopicId};

/// The kinds of plan. Each kind needs a worker of its own, so that it never waits for a slower kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PlanKind {
    /// Topic configs, timestamp lookups that need no remote reader, records at commits, and last stable offsets.
    Lookups,
    /// Timestamp lookups on topics that may be tiered. Such a plan is the follow-up of a `Lookups` plan.
    TieredLookups,
    /// The cluster's version and controller, fenced brokers, sizes, and broker configs.
    ClusterFacts,
}

impl PlanKind {
    /// A kind's index in this list is `kind as usize`.
    pub const ALL: [Self; 3] = [Self::Lookups, Self::TieredLookups, Self::ClusterFacts];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lookups => "lookups",
            Self::TieredLookups => "tiered lookups",
            Self::ClusterFacts => "cluster facts",
        }
    }
}

/// Background requests of one kind. A plan may be dropped without running, because the next cycle plans again whatever
/// is still missing.
#[derive(Debug)]
pub struct Plan {
    /// The brokers as the cycle found them.
    pub(crate) brokers: Vec<Broker>,
    pub(crate) requests: Requests,
}

impl Plan {
    pub fn kind(&self) -> PlanKind {
        match self.requests {
            Requests::Lookups(_) => PlanKind::Lookups,
            Requests::TieredLookups(_) => PlanKind::TieredLookups,
            Requests::ClusterFacts(_) => PlanKind::ClusterFacts,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Requests {
    Lookups(LookupRequests),
    TieredLookups(TieredLookupRequests),
    ClusterFacts(FactRequests),
}

#[derive(Debug)]
pub(crate) struct LookupRequests {
    /// The topics whose configs are to be read.
    pub topic_configs: Vec<Name>,
    /// The searches are ordered by topic name.
    pub searches: Vec<Search>,
    /// The most urgent read is first.
    pub record_reads: Vec<RecordRead>,
    /// The reads are ordered by topic name, and then by partition.
    pub stable_offsets: Vec<StableOffsetRead>,
    pub tolerance: Tolerance,
    /// Once the plan has run for this long, each broker gets no lookup request beyond its first.
    pub lookup_time: Duration,
}

impl LookupRequests {
    pub fn is_empty(&self) -> bool {
        self.topic_configs.is_empty()
            && self.searches.is_empty()
            && self.record_reads.is_empty()
            && self.stable_offsets.is_empty()
    }
}

#[derive(Debug)]
pub(crate) struct TieredLookupRequests {
    pub searches_by_leader: BTreeMap<BrokerId, Vec<Search>>,
    pub tolerance: Tolerance,
    /// Past this time on the monotonic clock, each broker gets no request beyond its first.
    pub deadline: Duration,
}

#[derive(Debug)]
pub(crate) struct FactRequests {
    pub cluster_id: Option<Name>,
    pub planned_at: Duration,
    pub describe_cluster: bool,
    /// The topics to add up sizes for. `None` when sizes are not due.
    pub sizes: Option<Vec<TopicReplicas>>,
    pub broker_configs: bool,
}

impl FactRequests {
    pub fn is_empty(&self) -> bool {
        !self.describe_cluster && self.sizes.is_none() && !self.broker_configs
    }
}

#[derive(Debug)]
pub(crate) struct TopicReplicas {
    pub name: Name,
    pub id: TopicId,
    /// How many replicas all the topic's partitions have together.
    pub replicas: u64,
    /// How many offsets all those replicas hold together. `None` if a partition could not be read.
    pub offsets: Option<u64>,
}
