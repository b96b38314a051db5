//! Reads Kafka: the three-phase cycle that makes a snapshot, its timing, and the background requests beside it.

pub mod background;
mod clock;
mod cluster_client;
mod cycle;
mod cycle_cadence;
mod error;
mod external_groups;
mod responses;
mod scrape_period;
mod settings;

pub use self::clock::Clock;
pub use self::cluster_client::{Batch, Cluster, OffsetSpec, PartitionRef};
pub use self::cycle::{Collected, Collector, PhaseTimes, RememberedGroup};
pub use self::cycle_cadence::{Cadence, CadenceSettings, Scrape};
pub use self::error::{CycleError, ReadError};
pub use self::external_groups::{ExternalGroup, ExternalGroups, ExternalTopic, LeftOutGroups};
pub use self::responses::{
    BrokerMetadata, CommitDetails, DescribedMember, GroupCommits, GroupDescription, ListedGroup, ListedGroups,
    Metadata, PartitionCommit, PartitionMetadata, TopicCommits, TopicMetadata,
};
pub use self::settings::CollectorSettings;
