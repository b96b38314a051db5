//! The JSON of a recording's lines.
//!
//! Released files hold these names, so a field is never renamed, and a new one is optional. The engine's types of the
//! same names document the fields.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use lagline_engine::{Name, model, with_figure_fields};
use serde::{Deserialize, Serialize};

use super::float::Float;
use super::inputs::Input;
use super::limits::{configs, rows};

pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    /// The header, which is the first line of a recording.
    LaglineRecording {
        version: u32,
    },
    Snapshot(Box<Snapshot>),
    Failure {
        at_unix_ms: u64,
        some_broker_answered: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub cluster_id: Option<Name>,
    pub cluster: Option<ClusterFacts>,
    /// The shard's index and the number of shards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<(u32, u32)>,
    pub taken_at_unix_ms: u64,
    pub collected_in_ms: u64,
    pub summary: Summary,
    #[serde(deserialize_with = "rows")]
    pub brokers: Vec<Broker>,
    #[serde(deserialize_with = "rows")]
    pub topics: Vec<Topic>,
    #[serde(deserialize_with = "rows")]
    pub partitions: Vec<Partition>,
    #[serde(deserialize_with = "rows")]
    pub groups: Vec<Group>,
    #[serde(deserialize_with = "rows")]
    pub members: Vec<Member>,
    #[serde(deserialize_with = "rows")]
    pub subscriptions: Vec<Subscription>,
    #[serde(deserialize_with = "rows")]
    pub positions: Vec<Position>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "rows")]
    pub inputs: Vec<Input>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    pub brokers: u32,
    pub listing_complete: bool,
    pub unknown_groups: u32,
    pub unsupported_groups: u32,
    pub imprecise_positions: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Broker {
    pub id: i32,
    pub address: Name,
    pub rack: Option<Name>,
    pub answering: bool,
    #[serde(default)]
    pub fenced: bool,
    #[serde(default, deserialize_with = "rows")]
    pub directories: Vec<LogDirectory>,
    pub retention_ms: Option<i64>,
    pub round_trips: Option<RoundTrips>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ClusterFacts {
    pub version: Option<Name>,
    pub controller: Option<i32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LogDirectory {
    pub path: Name,
    pub size_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    pub capacity_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RoundTrips {
    pub failed: u64,
    pub received: u64,
    pub lost: u64,
    pub last_seconds: Option<f32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CommitHistory {
    pub count: NonZeroU64,
    pub last_unix_ms: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Assigned {
    pub members: u32,
    pub partitions: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Topic {
    pub name: Name,
    pub id: [u64; 2],
    pub internal: bool,
    pub partition_count: u32,
    pub produce_rate: Option<f32>,
    pub size_bytes: Option<u64>,
    /// The topic configs.
    #[serde(default, deserialize_with = "configs")]
    pub settings: Option<BTreeMap<Name, Name>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Partition {
    pub topic: u32,
    pub number: i32,
    pub leader: Option<Leader>,
    pub replicas: u32,
    pub in_sync: u32,
    pub start: Option<u64>,
    /// The engine's `visible_end`.
    pub readable: Option<u64>,
    pub end: Option<u64>,
    pub consumed: bool,
    pub produce_rate: Option<f32>,
    pub newest_stamp_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_at: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Leader {
    pub broker: i32,
    pub epoch: i32,
    pub preferred: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Group {
    pub name: Name,
    #[serde(with = "GroupType")]
    pub kind: model::GroupType,
    pub state: Option<Name>,
    pub protocol_type: Option<Name>,
    pub protocol: Option<Name>,
    pub coordinator: Option<i32>,
    pub rebalances: Option<u32>,
    pub recent_rebalances: Option<u32>,
    pub rebalancing_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Arc<model::LagCause>>,
    pub member_count: Option<u32>,
    pub assigned_member_count: Option<u32>,
    pub commits_read: bool,
    pub has_lag: bool,
    pub commit_history: Option<CommitHistory>,
    pub totals: Totals,
    pub trend: Trend,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Member {
    pub group: u32,
    pub id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub host: Name,
    pub partition_count: Option<u32>,
    pub session_timeout_ms: Option<u32>,
    pub totals: Totals,
    pub trend: Trend,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Subscription {
    pub group: u32,
    pub topic: u32,
    pub assigned: Option<Assigned>,
    pub commit_history: Option<CommitHistory>,
    pub totals: Totals,
    pub trend: Trend,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Position {
    pub subscription: u32,
    pub partition: u32,
    pub member: Option<u32>,
    /// The partition is assigned, but no single member owns it, as in a share group.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    pub commit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markers: Option<NonZeroU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_history: Option<CommitHistory>,
    #[serde(with = "Lag")]
    pub lag: model::Lag,
    pub trend: Trend,
    pub seconds_since_move: Option<f32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Totals {
    pub lag: u64,
    pub worst_lag: u64,
    pub ahead: u64,
    pub lost: u64,
    pub commits: u64,
    pub with_commit: u32,
    pub with_lag: u32,
    pub without_start: u32,
    pub uncommitted: u32,
    pub unknown: u32,
}

macro_rules! define_trend {
    ($([$name:ident, $field:ident, $recording_key:literal])*) => {
        /// A figure that an older recording lacks reads as unknown.
        #[derive(Serialize, Deserialize)]
        pub(super) struct Trend {
            #[serde(with = "Status")]
            pub status: model::Status,
            pub course: Option<StoredCourse>,
            pub time_lag: Option<TimeLag>,
            $(
                #[serde(rename = $recording_key)]
                pub $field: Option<Float<f32>>,
            )*
        }
    };
}

with_figure_fields!(define_trend);

#[derive(Serialize, Deserialize)]
pub(super) struct TimeLag {
    pub seconds: f64,
    pub at_least: f64,
    pub at_most: Float<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "model::GroupType", rename_all = "kebab-case")]
enum GroupType {
    Classic,
    Consumer,
    Share,
    Streams,
    Other,
    External,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "model::Lag", rename_all = "kebab-case")]
enum Lag {
    Unknown,
    Uncommitted,
    Offsets(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredCourse(#[serde(with = "Course")] pub model::Course);

#[derive(Serialize, Deserialize)]
#[serde(remote = "model::Course", rename_all = "kebab-case")]
enum Course {
    CaughtUp,
    KeepingPace,
    Recovering,
    Steady,
    Unknown,
    Growing,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "model::Status", rename_all = "kebab-case")]
enum Status {
    Ok,
    Unknown,
    Abandoned,
    FallingBehind,
    Stalled,
    Stopped,
    Rewound,
    LosingData,
}
