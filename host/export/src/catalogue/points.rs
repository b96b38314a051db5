//! Turns a snapshot's rows into points, the same way for every output.

use lagline_engine::model::{
    Broker, Group, Lag, LogDirectory, Member, Partition, Position, Snapshot, Subscription, Table, Topic, Totals, Trend,
};

use super::labels::Owner;

/// The value that kafka_exporter reports for a partition without a commit.
const MARKER: i64 = -1;

#[derive(Clone, Copy)]
pub enum Value {
    Int(i64),
    Float(f64),
}

impl Value {
    pub fn as_i64(self) -> i64 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i64,
        }
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

pub(super) fn int(value: impl Into<i128>) -> Option<Value> {
    Some(Value::Int(value.into().try_into().unwrap_or(i64::MAX)))
}

pub(super) fn one_if(condition: bool) -> Option<Value> {
    condition.then_some(Value::Int(1))
}

/// Rounds to thousandths, since lagline measures no time more precisely than that. A smaller value keeps nine decimals,
/// so that a very slow rate does not become 0.
pub fn rounded(value: impl Into<f64>) -> f64 {
    let value = value.into();
    let scale = if value < 0.001 { 1e9 } else { 1e3 };
    (value * scale).round() / scale
}

pub(super) fn float(value: impl Into<f64>) -> Option<Value> {
    Some(Value::Float(rounded(value)))
}

/// The kinds of row that have totals and a trend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Group,
    Member,
    Subscription,
    Position,
}

pub(super) type FigureValue = fn(&Totals, &Trend) -> Option<Value>;
type OffsetsValue = fn(Option<u64>, Lag) -> Option<u64>;

/// Says for which rows of a snapshot a metric has points, and how to get a row's value. A value of `None` gives no point.
///
/// The points of the `…Info` variants carry descriptive labels, such as a broker's rack or a group's state.
#[derive(Clone, Copy)]
pub enum Rows {
    /// One point, which only the first shard exports.
    Cluster(fn(&Snapshot) -> Option<Value>),
    /// One point, which every shard exports with its own value.
    Shard(fn(&Snapshot) -> Option<Value>),
    ClusterInfo(fn(&Snapshot) -> Option<Value>),
    Broker(fn(&Broker) -> Option<Value>),
    BrokerInfo(fn(&Broker) -> Option<Value>),
    /// Like `Broker`, but in OTLP the points have the OpenTelemetry Collector's `broker` attribute.
    BrokerConfig(fn(&Broker) -> Option<Value>),
    Directory(fn(&LogDirectory) -> Option<Value>),
    Topic(fn(&Topic) -> Option<Value>),
    TopicInfo(fn(&Topic) -> Option<Value>),
    Partition(fn(&Partition) -> Option<Value>),
    /// The partitions of all topics except Kafka's internal ones.
    NonInternalPartition(fn(&Partition) -> Option<Value>),
    /// The last stable offset of each partition that blocks a group of this shard, whichever shard owns the topic.
    BlockedPartition,
    Group(fn(&Group) -> Option<Value>),
    /// A 1 for each group that has a cause, labelled with its kind.
    GroupCause,
    GroupInfo(fn(&Group) -> Option<Value>),
    Member(fn(&Member) -> Option<Value>),
    Subscription(fn(&Subscription) -> Option<Value>),
    /// A 1 for each position that a member owns, labelled with that member.
    Ownership,
    Figure(Level, FigureValue),
    /// A 1 for each row, labelled with the row's status.
    Status(Level),
    Position(fn(&Snapshot, &Position) -> Option<Value>),
    /// Positions, each labelled with the member that it is assigned to.
    PositionWithMember(fn(&Position) -> Option<Value>),
    /// Positions, for a value that needs only the commit and the lag. These two are quicker to unpack than a whole row.
    Offsets(OffsetsValue),
    /// Like `Offsets`, but when markers are on, a position without a commit has the value -1.
    MarkedOffsets(OffsetsValue),
    /// Each subscription's sum of commits. When markers are on, each position without a commit adds -1.
    MarkedCommitSum,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub owner: Owner,
    pub partition: Option<i32>,
    pub value: Value,
}

type Points<'a> = Box<dyn Iterator<Item = Point> + 'a>;

fn each<'a, Row>(
    rows: &'a [Row],
    owner: impl Fn(u32) -> Owner + 'a,
    value: impl Fn(&Row) -> Option<Value> + 'a,
) -> Points<'a> {
    let point = move |(index, row)| Some(Point { owner: owner(index), partition: None, value: value(row)? });
    Box::new((0..).zip(rows).filter_map(point))
}

/// Leaves out the partitions of other shards' topics.
fn each_partition<'a>(snapshot: &'a Snapshot, value: impl Fn(&Partition) -> Option<Value> + 'a) -> Points<'a> {
    let owned = snapshot.partitions.iter().filter(|row| snapshot.owns(&snapshot.topics[row.topic as usize]));
    Box::new(owned.filter_map(move |row| {
        Some(Point { owner: Owner::Topic(row.topic), partition: Some(row.number), value: value(row)? })
    }))
}

/// Leaves out other shards' topics.
fn each_topic(snapshot: &Snapshot, owner: fn(u32) -> Owner, value: fn(&Topic) -> Option<Value>) -> Points<'_> {
    each(&snapshot.topics, owner, move |topic| if snapshot.owns(topic) { value(topic) } else { None })
}

fn each_position<'a>(
    snapshot: &'a Snapshot,
    point: impl Fn(Owner, &Position) -> Option<(Owner, Value)> + 'a,
) -> Points<'a> {
    Box::new(snapshot.positions().filter_map(move |row| {
        let (owner, value) = point(Owner::Subscription(row.subscription), &row)?;
        Some(Point { owner, partition: Some(snapshot.partitions[row.partition as usize].number), value })
    }))
}

fn each_at_level<'a>(
    level: Level,
    snapshot: &'a Snapshot,
    point: impl Fn(Owner, &Totals, &Trend) -> Option<(Owner, Value)> + 'a,
) -> Points<'a> {
    let without_partition = |(owner, value)| Point { owner, partition: None, value };
    match level {
        Level::Group => {
            let rows = (0..).zip(&snapshot.groups);
            let points = rows.filter_map(move |(index, row)| point(Owner::Group(index), &row.totals, &row.trend));
            Box::new(points.map(without_partition))
        }
        Level::Member => {
            let rows = (0..).zip(&snapshot.members);
            let points = rows.filter_map(move |(index, row)| point(Owner::Member(index), &row.totals, &row.trend));
            Box::new(points.map(without_partition))
        }
        Level::Subscription => {
            let rows = (0..).zip(&snapshot.subscriptions);
            let points =
                rows.filter_map(move |(index, row)| point(Owner::Subscription(index), &row.totals, &row.trend));
            Box::new(points.map(without_partition))
        }
        Level::Position => each_position(snapshot, move |owner, position| {
            if position.lag == Lag::Uncommitted {
                return None;
            }
            point(owner, &snapshot.totals_of(position), &position.trend)
        }),
    }
}

impl Rows {
    /// The table whose rows the metric has points for. `None` for a metric with a single point.
    pub fn table(self) -> Option<Table> {
        Some(match self {
            Self::Cluster(_) | Self::Shard(_) | Self::ClusterInfo(_) => return None,
            Self::Broker(_) | Self::BrokerInfo(_) | Self::BrokerConfig(_) | Self::Directory(_) => Table::Broker,
            Self::Topic(_) | Self::TopicInfo(_) => Table::Topic,
            Self::Partition(_) | Self::NonInternalPartition(_) | Self::BlockedPartition => Table::Partition,
            Self::Group(_) | Self::GroupInfo(_) | Self::GroupCause => Table::Group,
            Self::Member(_) => Table::Member,
            Self::Subscription(_) | Self::MarkedCommitSum => Table::Subscription,
            Self::Position(_) | Self::PositionWithMember(_) | Self::Ownership => Table::Position,
            Self::Offsets(_) | Self::MarkedOffsets(_) => Table::Position,
            Self::Figure(level, _) | Self::Status(level) => match level {
                Level::Group => Table::Group,
                Level::Member => Table::Member,
                Level::Subscription => Table::Subscription,
                Level::Position => Table::Position,
            },
        })
    }

    pub fn points(self, snapshot: &Snapshot, markers: bool) -> Points<'_> {
        let is_cluster_wide =
            matches!(self, Self::Cluster(_) | Self::ClusterInfo(_)) || self.table() == Some(Table::Broker);
        if is_cluster_wide && !snapshot.shard.is_first() {
            return Box::new(std::iter::empty());
        }
        match self {
            Self::Cluster(value) | Self::Shard(value) => {
                each(std::slice::from_ref(snapshot), |_| Owner::Cluster, value)
            }
            Self::ClusterInfo(value) => each(std::slice::from_ref(snapshot), |_| Owner::ClusterInfo, value),
            Self::Broker(value) => each(&snapshot.brokers, Owner::Broker, value),
            Self::BrokerInfo(value) => each(&snapshot.brokers, Owner::BrokerInfo, value),
            Self::BrokerConfig(value) => each(&snapshot.brokers, Owner::BrokerConfig, value),
            Self::Directory(value) => Box::new((0..).zip(&snapshot.brokers).flat_map(move |(broker, row)| {
                each(&row.directories, move |index| Owner::Directory(broker, index), value)
            })),
            Self::Topic(value) => each_topic(snapshot, Owner::Topic, value),
            Self::TopicInfo(value) => each_topic(snapshot, Owner::TopicInfo, value),
            Self::Partition(value) => each_partition(snapshot, value),
            Self::NonInternalPartition(value) => {
                each_partition(
                    snapshot,
                    move |row| {
                        if snapshot.topics[row.topic as usize].internal { None } else { value(row) }
                    },
                )
            }
            Self::BlockedPartition => Box::new(snapshot.partitions.iter().filter_map(|row| {
                Some(Point {
                    owner: Owner::Topic(row.topic),
                    partition: Some(row.number),
                    value: int(row.blocked_at?)?,
                })
            })),
            Self::GroupCause => each(&snapshot.groups, Owner::GroupCause, |group| one_if(group.cause.is_some())),
            Self::Group(value) => each(&snapshot.groups, Owner::Group, value),
            Self::GroupInfo(value) => each(&snapshot.groups, Owner::GroupInfo, value),
            Self::Member(value) => each(&snapshot.members, Owner::Member, value),
            Self::Subscription(value) => each(&snapshot.subscriptions, Owner::Subscription, value),
            Self::Ownership => each_position(snapshot, |_, row| {
                Some((Owner::SubscriptionAndOwner(row.subscription, row.member?), int(true)?))
            }),
            Self::Figure(level, value) => {
                each_at_level(level, snapshot, move |owner, totals, trend| Some((owner, value(totals, trend)?)))
            }
            Self::Status(level) => {
                each_at_level(level, snapshot, |owner, _, trend| Some((owner.with_status(trend.status), int(true)?)))
            }
            Self::Position(value) => each_position(snapshot, move |owner, row| Some((owner, value(snapshot, row)?))),
            Self::PositionWithMember(value) => each_position(snapshot, move |_, row| {
                Some((Owner::SubscriptionAndMember(row.subscription, row.member), value(row)?))
            }),
            Self::Offsets(value) => {
                each_position(snapshot, move |owner, row| Some((owner, int(value(row.commit, row.lag)?)?)))
            }
            Self::MarkedOffsets(value) => each_position(snapshot, move |owner, row| {
                // kafka_exporter has no series for a topic on which the group has no commit at all.
                let totals = || snapshot.subscriptions[row.subscription as usize].totals;
                let marked = markers && row.lag == Lag::Uncommitted && totals().partial_commit_sum().is_some();
                Some((owner, if marked { int(MARKER)? } else { int(value(row.commit, row.lag)?)? }))
            }),
            Self::MarkedCommitSum => each(&snapshot.subscriptions, Owner::Subscription, move |row| {
                let marked = if markers { i64::from(row.totals.uncommitted_partitions()) } else { 0 };
                int(i128::from(row.totals.partial_commit_sum()?) + i128::from(marked * MARKER))
            }),
        }
    }
}
