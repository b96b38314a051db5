//! The slow requests that run beside the cycle, on connections of their own.
//!
//! 1. After each cycle, the analyzer returns a [`Plan`] for each kind of request that is due.
//! 2. A [`Runner`] sends a plan's requests through a [`BackgroundClient`], and returns their [`Results`].
//! 3. The analyzer applies the results, and later snapshots show them.
//!
//! Plans and results are plain data, so they can move between threads. Run each [`PlanKind`] on a worker of its own,
//! so that slow requests of one kind never delay another kind.

mod arrival_span;
mod batch_header;
mod budget;
mod client;
mod cluster_facts;
mod known_timestamps;
mod lookups;
mod open_transactions;
mod plan;
mod results;
mod runner;
mod stable_offset;
mod tiered_lookups;
mod timestamp_search;
mod topic_configs;

pub(crate) use self::arrival_span::{Bracket, Tolerance};
pub use self::batch_header::BatchHeader;
pub use self::budget::Budget;
pub use self::client::{
    BackgroundClient, ClusterDescription, DirectoryUsage, FirstRecord, LogRef, OffsetAndTimestamp, RecordRead,
    TimestampLookup, TopicUsage,
};
pub(crate) use self::known_timestamps::{KnownTimestamps, Resolution, UnreadOffset, WantedOffset};
pub(crate) use self::plan::{FactRequests, LookupRequests, Requests, TopicReplicas};
pub use self::plan::{Plan, PlanKind};
pub use self::results::Results;
pub(crate) use self::results::{DescribedCluster, FactResults, Sizes};
pub use self::runner::Runner;
pub(crate) use self::stable_offset::{StableOffset, StableOffsetRead};
pub(crate) use self::timestamp_search::Search;
