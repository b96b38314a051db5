//! Why a group is behind. `docs/causes.md` describes each kind.
//!
//! Recordings store these types by the names of their fields, and the trends file by the order of their fields. So no
//! field or variant is ever renamed, and a new field goes last and has `#[serde(default)]`.

use serde::{Deserialize, Serialize};

use super::ids::{BrokerId, Name};

const MAX_MEASURES: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LagCause {
    pub kind: CauseKind,
    /// The trouble had begun by this time.
    pub since_unix_ms: u64,
    /// Set when the trouble has ended, but the group has yet to catch up.
    pub ended_unix_ms: Option<u64>,
    pub subject: CauseSubject,
    pub evidence: Vec<(Measure, f64)>,
}

impl LagCause {
    pub fn new(kind: CauseKind, since_unix_ms: u64) -> Self {
        Self { kind, since_unix_ms, ended_unix_ms: None, subject: CauseSubject::default(), evidence: Vec::new() }
    }

    /// Adds a figure to the evidence, unless the figure is unknown.
    pub fn with(mut self, measure: Measure, value: impl Into<Option<f32>>) -> Self {
        self.evidence.extend(value.into().filter(|value| value.is_finite()).map(|value| (measure, value.into())));
        self
    }

    /// Check this for a cause that was read from a file.
    pub fn is_within_limits(&self) -> bool {
        self.subject.instances.len() <= CauseSubject::MAX_INSTANCES && self.evidence.len() <= MAX_MEASURES
    }

    /// Returns `None` once the trouble has ended.
    pub fn active_kind(&self) -> Option<CauseKind> {
        self.ended_unix_ms.is_none().then_some(self.kind)
    }

    pub fn measured(&self, wanted: Measure) -> Option<f64> {
        self.evidence.iter().find(|&&(measure, _)| measure == wanted).map(|&(_, value)| value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseKind {
    StuckPartition,
    StuckMember,
    SlowMember,
    HotPartition,
    TrafficSurge,
    SlowGroup,
    Rebalancing,
    OpenTransaction,
    NoConsumers,
    Broker,
    OffsetReset,
    Undetermined,
}

impl CauseKind {
    pub const ALL: [Self; 12] = [
        Self::StuckPartition,
        Self::StuckMember,
        Self::SlowMember,
        Self::HotPartition,
        Self::TrafficSurge,
        Self::SlowGroup,
        Self::Rebalancing,
        Self::OpenTransaction,
        Self::NoConsumers,
        Self::Broker,
        Self::OffsetReset,
        Self::Undetermined,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::StuckPartition => "stuck-partition",
            Self::StuckMember => "stuck-member",
            Self::SlowMember => "slow-member",
            Self::HotPartition => "hot-partition",
            Self::TrafficSurge => "traffic-surge",
            Self::SlowGroup => "slow-group",
            Self::Rebalancing => "rebalancing",
            Self::OpenTransaction => "open-transaction",
            Self::NoConsumers => "no-consumers",
            Self::Broker => "broker",
            Self::OffsetReset => "offset-reset",
            Self::Undetermined => "undetermined",
        }
    }
}

/// What a cause is about. Each kind sets only some of the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CauseSubject {
    /// The topic's name in Kafka.
    pub topic: Option<Name>,
    pub partition: Option<i32>,
    pub offset: Option<u64>,
    /// The committed offset before a reset.
    pub from_offset: Option<u64>,
    /// At most [`CauseSubject::MAX_INSTANCES`] members, the most affected first.
    pub instances: Vec<Instance>,
    pub broker: Option<BrokerId>,
    pub transaction: Option<Transaction>,
}

impl CauseSubject {
    pub const MAX_INSTANCES: usize = 3;
}

/// A member, by the names that outlast its restart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    /// The member's `group.instance.id`, which is usually the name of its pod, or else its `client.id`.
    pub name: Name,
    pub host: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transaction {
    pub producer_id: i64,
    /// `None` if the principal may not describe the id, or no coordinator knows the transaction.
    pub transactional_id: Option<Name>,
}

/// A figure in a cause's evidence. Its serialized name is also its name in the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// How long the committed offset has stood still while records waited.
    StalledSeconds,
    /// How long the oldest unread record has waited.
    LagSeconds,
    /// How many partitions are affected.
    Partitions,
    /// How many partitions the group was seen to work on meanwhile.
    WorkingPartitions,
    /// How many members have owned the partition while its committed offset stood still.
    Owners,
    /// How many other groups have stopped at the same offset, or on the same broker.
    OtherGroups,
    /// How many members are affected.
    Members,
    ConsumedPerSecond,
    ProducedPerSecond,
    /// The group's input while it last kept pace.
    UsualPerSecond,
    /// What the fastest member that keeps pace consumes.
    PeerPerSecond,
    /// The median input of the topic's other partitions.
    SiblingPerSecond,
    ConsumersNeeded,
    /// The most members that can have a partition.
    ConsumersPossible,
    Rebalances,
    /// How long the current rebalance has been going on.
    RebalancingSeconds,
    /// How often the named member was seen to leave.
    Departures,
    /// How long the broker has been offline.
    OfflineSeconds,
}
