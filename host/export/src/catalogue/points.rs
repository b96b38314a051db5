//! Turns a snapshot's rows into points, the same way for every output.

use std::borrow::Cow;

use lagline_engine::snapshot::{Broker, Group, Labels, Lag, Partition, Position, Snapshot, Summary, Topic, Totals};

/// kafka_exporter's stand-in for "no commit".
const MARKER: i64 = -1;

/// The table that a metric has a point for each row of, and the row's value. `None` gives no point.
#[derive(Clone, Copy)]
pub(crate) enum Rows {
    Cluster(fn(&Summary) -> u64),
    Broker(fn(&Broker) -> u64),
    Topic(fn(&Topic) -> u64),
    Partition(fn(&Partition) -> Option<u64>),
    Group(fn(&Group) -> Option<u64>),
    /// 1 for each group, labelled with its type and state.
    GroupInfo,
    Subscription(fn(&Totals) -> Option<u64>),
    /// A subscription's sum, which takes in the markers when they are on.
    MarkedSum(fn(&Totals) -> Option<u64>),
    /// Gives a marker for an uncommitted position when they are on.
    Position(fn(&Position) -> Option<u64>),
}

/// The row whose labels a point carries. Points of one owner are adjacent, so its labels are worked out once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Cluster,
    Broker(u32),
    Topic(u32),
    Group(u32),
    GroupInfo(u32),
    Subscription(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub owner: Owner,
    pub partition: Option<i32>,
    pub value: i64,
}

type Points<'a> = Box<dyn Iterator<Item = Point> + 'a>;

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

fn each<'a, Row>(rows: &'a [Row], owner: fn(u32) -> Owner, value: impl Fn(&Row) -> Option<i64> + 'a) -> Points<'a> {
    let point = move |(index, row)| Some(Point { owner: owner(index), partition: None, value: value(row)? });
    Box::new((0..).zip(rows).filter_map(point))
}

impl Rows {
    pub fn points(self, snapshot: &Snapshot, markers: bool) -> Points<'_> {
        match self {
            Self::Cluster(value) => {
                each(std::slice::from_ref(&snapshot.summary), |_| Owner::Cluster, move |row| Some(signed(value(row))))
            }
            Self::Broker(value) => each(&snapshot.brokers, Owner::Broker, move |row| Some(signed(value(row)))),
            Self::Topic(value) => each(&snapshot.topics, Owner::Topic, move |row| Some(signed(value(row)))),
            Self::Group(value) => each(&snapshot.groups, Owner::Group, move |row| value(row).map(signed)),
            Self::GroupInfo => each(&snapshot.groups, Owner::GroupInfo, |_| Some(1)),
            Self::Subscription(value) => {
                each(&snapshot.subscriptions, Owner::Subscription, move |row| value(&row.totals).map(signed))
            }
            Self::MarkedSum(value) => each(&snapshot.subscriptions, Owner::Subscription, move |row| {
                let marked = if markers { i64::from(row.totals.uncommitted_partitions()) } else { 0 };
                Some(signed(value(&row.totals)?) + marked * MARKER)
            }),
            Self::Partition(value) => Box::new(snapshot.partitions.iter().filter_map(move |row| {
                Some(Point { owner: Owner::Topic(row.topic), partition: Some(row.number), value: signed(value(row)?) })
            })),
            Self::Position(value) => Box::new(snapshot.positions.iter().filter_map(move |row| {
                // kafka_exporter says nothing of a topic on which the group has no commit at all.
                let totals = || snapshot.subscriptions[row.subscription as usize].totals;
                let marked = markers && row.lag == Lag::Uncommitted && totals().commits_of_those_read().is_some();
                Some(Point {
                    owner: Owner::Subscription(row.subscription),
                    partition: Some(snapshot.partitions[row.partition as usize].number),
                    value: if marked { MARKER } else { signed(value(row)?) },
                })
            })),
        }
    }

    /// In Prometheus, without those that plugins add.
    pub fn label_names(self) -> &'static [&'static str] {
        match self {
            Self::Cluster(_) => &[],
            Self::Broker(_) => &["address", "id"],
            Self::Topic(_) => &["topic"],
            Self::Partition(_) => &["topic", "partition"],
            Self::Group(_) => &["consumergroup"],
            Self::GroupInfo => &["consumergroup", "group_state", "group_type"],
            Self::Subscription(_) | Self::MarkedSum(_) => &["consumergroup", "topic"],
            Self::Position(_) => &["consumergroup", "topic", "partition"],
        }
    }
}

impl Owner {
    /// Its labels, in order of name. `group_label` is what the output calls a group.
    pub fn labels<'a>(self, snapshot: &'a Snapshot, group_label: &'static str) -> Vec<(&'a str, Cow<'a, str>)> {
        let added = |labels: &'a Labels| labels.iter().map(|(name, value)| (&**name, Cow::from(&**value)));
        let mut labels = Vec::new();
        match self {
            Self::Cluster => {}
            Self::Broker(index) => {
                let broker = &snapshot.brokers[index as usize];
                labels.extend([("address", Cow::from(&*broker.address)), ("id", broker.id.to_string().into())]);
            }
            Self::Topic(index) => {
                let topic = &snapshot.topics[index as usize];
                labels.extend(added(&topic.labels).chain([("topic", Cow::from(&*topic.name))]));
            }
            Self::Group(index) | Self::GroupInfo(index) => {
                let group = &snapshot.groups[index as usize];
                labels.extend(added(&group.labels).chain([(group_label, Cow::from(&*group.name))]));
                if self == Self::GroupInfo(index) {
                    labels.push(("group_state", group.state.as_deref().unwrap_or("Unknown").into()));
                    labels.push(("group_type", group.kind.as_str().into()));
                }
            }
            Self::Subscription(index) => {
                let subscription = &snapshot.subscriptions[index as usize];
                labels.push((group_label, Cow::from(&*snapshot.groups[subscription.group as usize].name)));
                labels.push(("topic", Cow::from(&*snapshot.topics[subscription.topic as usize].name)));
                labels.extend(
                    snapshot.inherited_labels(subscription).into_iter().map(|(name, value)| (name, value.into())),
                );
            }
        }
        labels.sort_unstable_by_key(|&(name, _)| name);
        labels
    }
}
