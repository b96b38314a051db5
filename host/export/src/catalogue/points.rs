//! Turns a snapshot's rows into points, the same way for every output.

use lagline_engine::decisions::Table;
use lagline_engine::snapshot::{
    Broker, Group, Lag, LogDirectory, Member, Partition, Position, Snapshot, Subscription, Topic, Totals, Trend,
};

use super::Owner;

/// kafka_exporter's stand-in for "no commit".
const MARKER: i64 = -1;

#[derive(Clone, Copy)]
pub(crate) enum Value {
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

pub(super) fn one_if(holds: bool) -> Option<Value> {
    int(true).filter(|_| holds)
}

/// To a thousandth, which is all that a time here is good for. A slower rate keeps its digits, so it is never 0.
pub(crate) fn rounded(value: impl Into<f64>) -> f64 {
    let value = value.into();
    let scale = if value < 0.001 { 1e9 } else { 1e3 };
    (value * scale).round() / scale
}

pub(super) fn float(value: impl Into<f64>) -> Option<Value> {
    Some(Value::Float(rounded(value)))
}

/// The rows that have totals and a trend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Group,
    Member,
    Subscription,
    Position,
}

pub(super) type FigureValue = fn(&Totals, &Trend) -> Option<Value>;
type OffsetsValue = fn(Option<u64>, Lag) -> Option<u64>;

/// The table that a metric has a point for each row of, and the row's value. `None` gives no point.
#[derive(Clone, Copy)]
pub(crate) enum Rows {
    Cluster(fn(&Snapshot) -> Option<Value>),
    /// Each shard has a point of its own.
    Shard(fn(&Snapshot) -> Option<Value>),
    /// Those of the kinds `…Info` are labelled with what there is to say of the row.
    ClusterInfo(fn(&Snapshot) -> Option<Value>),
    Broker(fn(&Broker) -> Option<Value>),
    BrokerInfo(fn(&Broker) -> Option<Value>),
    /// In OTLP it has the Collector's attribute.
    BrokerSetting(fn(&Broker) -> Option<Value>),
    Directory(fn(&LogDirectory) -> Option<Value>),
    Topic(fn(&Topic) -> Option<Value>),
    TopicInfo(fn(&Topic) -> Option<Value>),
    Partition(fn(&Partition) -> Option<Value>),
    /// Not of Kafka's internal topics.
    UsersPartition(fn(&Partition) -> Option<Value>),
    Group(fn(&Group) -> Option<Value>),
    GroupInfo(fn(&Group) -> Option<Value>),
    Member(fn(&Member) -> Option<Value>),
    Subscription(fn(&Subscription) -> Option<Value>),
    /// 1 for each position that has an owner, labelled with it.
    Ownership,
    Figure(Level, FigureValue),
    /// 1 for each row, labelled with its status.
    Status(Level),
    Position(fn(&Snapshot, &Position) -> Option<Value>),
    /// Labelled with the member that holds it.
    HeldPosition(fn(&Position) -> Option<Value>),
    /// These two get a position's commit and lag, which are quicker to unpack than all of it.
    Offsets(OffsetsValue),
    /// Gives a marker for an uncommitted position when they are on.
    MarkedOffsets(OffsetsValue),
    /// Takes in the markers when they are on.
    MarkedCommitSum,
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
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

fn each_partition<'a>(snapshot: &'a Snapshot, value: impl Fn(&Partition) -> Option<Value> + 'a) -> Points<'a> {
    Box::new(snapshot.partitions.iter().filter(|row| snapshot.owns(&snapshot.topics[row.topic as usize])).filter_map(
        move |row| Some(Point { owner: Owner::Topic(row.topic), partition: Some(row.number), value: value(row)? }),
    ))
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

fn each_at<'a>(
    level: Level,
    snapshot: &'a Snapshot,
    point: impl Fn(Owner, &Totals, &Trend) -> Option<(Owner, Value)> + 'a,
) -> Points<'a> {
    let whole = |(owner, value)| Point { owner, partition: None, value };
    match level {
        Level::Group => Box::new(
            (0..)
                .zip(&snapshot.groups)
                .filter_map(move |(at, it)| point(Owner::Group(at), &it.totals, &it.trend))
                .map(whole),
        ),
        Level::Member => Box::new(
            (0..)
                .zip(&snapshot.members)
                .filter_map(move |(at, it)| point(Owner::Member(at), &it.totals, &it.trend))
                .map(whole),
        ),
        Level::Subscription => {
            let rows = (0..).zip(&snapshot.subscriptions);
            Box::new(rows.filter_map(move |(at, it)| point(Owner::Subscription(at), &it.totals, &it.trend)).map(whole))
        }
        Level::Position => each_position(snapshot, move |owner, it| {
            (it.lag != Lag::Uncommitted).then(|| point(owner, &snapshot.totals_of(it), &it.trend))?
        }),
    }
}

impl Rows {
    pub fn table(self) -> Option<Table> {
        Some(match self {
            Self::Cluster(_) | Self::Shard(_) | Self::ClusterInfo(_) => return None,
            Self::Broker(_) | Self::BrokerInfo(_) | Self::BrokerSetting(_) | Self::Directory(_) => Table::Broker,
            Self::Topic(_) | Self::TopicInfo(_) => Table::Topic,
            Self::Partition(_) | Self::UsersPartition(_) => Table::Partition,
            Self::Group(_) | Self::GroupInfo(_) => Table::Group,
            Self::Member(_) => Table::Member,
            Self::Subscription(_) | Self::MarkedCommitSum => Table::Subscription,
            Self::Position(_) | Self::HeldPosition(_) | Self::Ownership => Table::Position,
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
        let is_of_cluster =
            matches!(self, Self::Cluster(_) | Self::ClusterInfo(_)) || self.table() == Some(Table::Broker);
        if is_of_cluster && !snapshot.shard.is_first() {
            return Box::new(std::iter::empty());
        }
        match self {
            Self::Cluster(value) | Self::Shard(value) => {
                each(std::slice::from_ref(snapshot), |_| Owner::Cluster, value)
            }
            Self::ClusterInfo(value) => each(std::slice::from_ref(snapshot), |_| Owner::ClusterInfo, value),
            Self::Broker(value) => each(&snapshot.brokers, Owner::Broker, value),
            Self::BrokerInfo(value) => each(&snapshot.brokers, Owner::BrokerInfo, value),
            Self::BrokerSetting(value) => each(&snapshot.brokers, Owner::BrokerSetting, value),
            Self::Directory(value) => Box::new((0..).zip(&snapshot.brokers).flat_map(move |(broker, row)| {
                each(&row.directories, move |index| Owner::Directory(broker, index), value)
            })),
            Self::Topic(value) => {
                each(&snapshot.topics, Owner::Topic, move |it| value(it).filter(|_| snapshot.owns(it)))
            }
            Self::TopicInfo(value) => {
                each(&snapshot.topics, Owner::TopicInfo, move |it| value(it).filter(|_| snapshot.owns(it)))
            }
            Self::Partition(value) => each_partition(snapshot, value),
            Self::UsersPartition(value) => each_partition(snapshot, move |row| {
                value(row).filter(|_| !snapshot.topics[row.topic as usize].internal)
            }),
            Self::Group(value) => each(&snapshot.groups, Owner::Group, value),
            Self::GroupInfo(value) => each(&snapshot.groups, Owner::GroupInfo, value),
            Self::Member(value) => each(&snapshot.members, Owner::Member, value),
            Self::Subscription(value) => each(&snapshot.subscriptions, Owner::Subscription, value),
            Self::Ownership => {
                each_position(snapshot, |_, row| Some((Owner::Owned(row.subscription, row.member?), int(true)?)))
            }
            Self::Figure(level, value) => {
                each_at(level, snapshot, move |owner, totals, trend| Some((owner, value(totals, trend)?)))
            }
            Self::Status(level) => {
                each_at(level, snapshot, |owner, _, trend| Some((owner.with_status(trend.status), int(true)?)))
            }
            Self::Position(value) => each_position(snapshot, move |owner, row| Some((owner, value(snapshot, row)?))),
            Self::HeldPosition(value) => {
                each_position(snapshot, move |_, row| Some((Owner::Held(row.subscription, row.member), value(row)?)))
            }
            Self::Offsets(value) => {
                each_position(snapshot, move |owner, row| Some((owner, int(value(row.commit, row.lag)?)?)))
            }
            Self::MarkedOffsets(value) => each_position(snapshot, move |owner, row| {
                // kafka_exporter says nothing of a topic on which the group has no commit at all.
                let totals = || snapshot.subscriptions[row.subscription as usize].totals;
                let marked = markers && row.lag == Lag::Uncommitted && totals().commits_of_those_read().is_some();
                Some((owner, if marked { int(MARKER)? } else { int(value(row.commit, row.lag)?)? }))
            }),
            Self::MarkedCommitSum => each(&snapshot.subscriptions, Owner::Subscription, move |row| {
                let marked = if markers { i64::from(row.totals.uncommitted_partitions()) } else { 0 };
                int(i128::from(row.totals.commits_of_those_read()?) + i128::from(marked * MARKER))
            }),
        }
    }
}
