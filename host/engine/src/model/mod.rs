//! The lowest layer: the snapshot, and the types that every crate shares.

mod backoff;
mod course;
pub mod end_to_end;
mod error;
mod error_cause;
mod figure_definition;
pub mod figures;
mod hidden_groups;
mod ids;
mod input;
mod labels;
mod lag;
mod lag_cause;
mod name_filter;
pub mod offsets_topic;
pub(crate) mod packed;
pub(crate) mod positions;
mod row_ref;
mod rows;
mod shard;
mod snapshot;
mod status;
mod text;
mod time;
mod time_lag;
mod topic_configs;
mod topic_totals;
mod trend;

pub use self::backoff::Backoff;
pub use self::course::Course;
pub use self::error::{DENIAL_PAUSE, KafkaError, KafkaErrorKind, Resource};
pub use self::error_cause::ErrorCause;
pub use self::figure_definition::{Figure, Infinity, RollUp};
pub use self::figures::Trend;
pub use self::hidden_groups::HiddenGroups;
pub use self::ids::{BrokerId, Name, TopicId};
pub use self::input::{Input, InputContent, InputEntry};
pub use self::labels::{Labels, show_labels};
pub(crate) use self::labels::{label_bytes, merge_labels};
pub use self::lag::{Bounds, Lag, Sums, Totals};
pub use self::lag_cause::{CauseKind, CauseSubject, Instance, LagCause, Measure, Transaction};
pub use self::name_filter::NameFilter;
pub use self::positions::Positions;
pub(crate) use self::row_ref::child_rows;
pub use self::row_ref::{Row, Table};
pub use self::rows::{
    Assigned, Broker, CommitHistory, Gauge, Group, GroupType, Leader, LogDirectory, Member, Partition, Position,
    RoundTrips, Subscription, Topic, TopicTotals,
};
pub use self::shard::Shard;
pub use self::snapshot::{ClusterFacts, Snapshot, Summary};
pub use self::status::Status;
pub use self::text::{escape_controls, is_control, stable_hash, upper_snake_case};
pub use self::time::MAX_UNIX_MS;
pub(crate) use self::time::{Millis, millis, seconds};
pub use self::time_lag::TimeLag;
pub use self::topic_configs::{Retention, TopicConfigs};
pub(crate) use self::trend::TrendSum;
