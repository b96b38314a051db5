//! Gives a plugin the snapshot one column at a time.
//!
//! A list of numbers crosses into a guest as one copy. A row costs a walk over its fields, and each string in it costs
//! an allocation on both sides.

use std::collections::BTreeSet;
use std::sync::Arc;

use lagline_engine::model::{
    Broker, CommitHistory, Labels, LogDirectory, Snapshot, Status, Subscription, Table, Totals, Trend,
};
use lagline_engine::with_figures;

use crate::bindings::data::{self, TextColumn};

/// How an integer column represents a missing value.
const NONE: i64 = -1;

/// Hashes a name to 63 bits, which fit an integer column. Plugins store keys, so this function must never change.
pub(crate) fn key(kafka_name: &str) -> u64 {
    key_of(kafka_name.bytes())
}

pub(crate) fn subscription_key(snapshot: &Snapshot, row: &Subscription) -> u64 {
    let group = &snapshot.groups[row.group as usize];
    let topic = &snapshot.topics[row.topic as usize];
    // The byte 0xff never occurs in UTF-8, so it separates the two names unambiguously.
    key_of(group.kafka_name.bytes().chain([0xff]).chain(topic.kafka_name.bytes()))
}

fn key_of(bytes: impl Iterator<Item = u8>) -> u64 {
    lagline_engine::model::stable_hash(bytes) >> 1
}

fn integer(value: Option<impl Into<i128>>) -> i64 {
    value.map_or(NONE, |value| value.into().try_into().unwrap_or(i64::MAX))
}

fn always<Row, Value: Into<i128>>(
    rows: impl IntoIterator<Item = Row>,
    value: impl Fn(Row) -> Value,
) -> Option<Vec<i64>> {
    maybe(rows, |row| Some(value(row)))
}

fn maybe<Row, Value: Into<i128>>(
    rows: impl IntoIterator<Item = Row>,
    value: impl Fn(Row) -> Option<Value>,
) -> Option<Vec<i64>> {
    Some(rows.into_iter().map(|row| integer(value(row))).collect())
}

/// The log directory with the least free space. A directory whose free space is unknown counts as the fullest.
fn fullest_directory(broker: &Broker) -> Option<&LogDirectory> {
    broker.directories.iter().min_by_key(|directory| directory.free_bytes)
}

pub(crate) fn integers(snapshot: &Snapshot, table: Table, column: &str) -> Option<Vec<i64>> {
    let Snapshot { brokers, topics, partitions, groups, members, subscriptions, .. } = snapshot;
    let of_totals = |value: fn(&Totals) -> Option<u64>| match table {
        Table::Group => maybe(groups, |row| value(&row.totals)),
        Table::Member => maybe(members, |row| value(&row.totals)),
        Table::Subscription => maybe(subscriptions, |row| value(&row.totals)),
        Table::Position => maybe(snapshot.positions(), |row| value(&snapshot.totals_of(&row))),
        Table::Broker | Table::Topic | Table::Partition => None,
    };
    let of_history = |value: fn(CommitHistory) -> u64| match table {
        Table::Group => maybe(groups, |row| row.commit_history.map(value)),
        Table::Subscription => maybe(subscriptions, |row| row.commit_history.map(value)),
        Table::Position => maybe(snapshot.positions(), |row| row.commit_history.map(value)),
        Table::Broker | Table::Topic | Table::Partition | Table::Member => None,
    };
    match (table, column) {
        (Table::Broker, "id") => always(brokers, |row| row.id),
        (Table::Broker, "answering") => always(brokers, |row| row.responding),
        (Table::Broker, "fenced") => always(brokers, |row| row.fenced),
        (Table::Broker, "size-bytes") => maybe(brokers, Broker::size_bytes),
        (Table::Broker, "free-bytes") => maybe(brokers, |row| fullest_directory(row)?.free_bytes),
        (Table::Broker, "capacity-bytes") => maybe(brokers, |row| fullest_directory(row)?.capacity_bytes),
        (Table::Broker, "retention-ms") => {
            maybe(brokers, |row| row.retention_ms.map(|millis| if millis < 0 { i64::MAX } else { millis }))
        }
        (Table::Broker, "failed") => maybe(brokers, |row| Some(row.round_trips?.failed)),
        (Table::Broker, "received") => maybe(brokers, |row| Some(row.round_trips?.received)),
        (Table::Broker, "lost") => maybe(brokers, |row| Some(row.round_trips?.lost)),
        (Table::Topic, "key") => always(topics, |row| key(&row.kafka_name)),
        (Table::Topic, "internal") => always(topics, |row| row.internal),
        (Table::Topic, "foreign") => always(topics, |row| !snapshot.owns(row)),
        (Table::Topic, "partitions") => always(topics, |row| row.partition_count),
        (Table::Topic, "size-bytes") => maybe(topics, |row| row.size_bytes),
        (Table::Topic, "retained-offsets") => maybe(topics, |row| row.totals.retained_offsets()),
        (Table::Topic, "replicas") => always(topics, |row| row.totals.replicas),
        (Table::Topic, "offline-partitions") => always(topics, |row| row.totals.offline),
        (Table::Topic, "under-min-isr-partitions") => maybe(topics, |row| row.totals.under_min_in_sync),
        (Table::Topic, "groups") => maybe(topics, |row| row.totals.groups),
        (Table::Partition, "topic") => always(partitions, |row| row.topic),
        (Table::Partition, "number") => always(partitions, |row| row.number),
        (Table::Partition, "leader") => maybe(partitions, |row| Some(row.leader?.broker)),
        (Table::Partition, "replicas") => always(partitions, |row| row.replicas),
        (Table::Partition, "in-sync") => always(partitions, |row| row.in_sync),
        (Table::Partition, "start") => maybe(partitions, |row| row.bounds.start),
        (Table::Partition, "end") => maybe(partitions, |row| row.bounds.end),
        (Table::Partition, "newest-stamp-unix-ms") => maybe(partitions, |row| row.newest_timestamp_ms),
        (Table::Group, "key") => always(groups, |row| key(&row.kafka_name)),
        (Table::Group, "members") => maybe(groups, |row| row.member_count),
        (Table::Group, "complete") => always(groups, |row| row.complete()),
        (Table::Group, "has-lag") => always(groups, |row| row.has_lag),
        (Table::Group, "coordinator") => maybe(groups, |row| row.coordinator),
        (Table::Group, "rebalances") => maybe(groups, |row| row.rebalances),
        (Table::Group, "recent-rebalances") => maybe(groups, |row| row.recent_rebalances),
        (Table::Group, "cause-broker") => maybe(groups, |row| row.cause.as_ref()?.subject.broker),
        (Table::Group, "cause-ended") => maybe(groups, |row| Some(row.cause.as_ref()?.ended_unix_ms.is_some())),
        (Table::Group, "assigned-members") => maybe(groups, |row| row.assigned_member_count),
        (Table::Member, "group") => always(members, |row| row.group),
        (Table::Member, "assigned-partitions") => maybe(members, |row| row.partition_count),
        (Table::Member, "session-timeout-ms") => maybe(members, |row| row.session_timeout_ms),
        (Table::Subscription, "key") => always(subscriptions, |row| subscription_key(snapshot, row)),
        (Table::Subscription, "group") => always(subscriptions, |row| row.group),
        (Table::Subscription, "topic") => always(subscriptions, |row| row.topic),
        (Table::Subscription, "assigned-members") => maybe(subscriptions, |row| Some(row.assigned?.members)),
        (Table::Subscription, "assigned-partitions") => maybe(subscriptions, |row| Some(row.assigned?.partitions)),
        (Table::Position, "subscription") => always(snapshot.positions(), |row| row.subscription),
        (Table::Position, "partition") => always(snapshot.positions(), |row| row.partition),
        (Table::Position, "member") => maybe(snapshot.positions(), |row| row.member),
        (Table::Position, "commit") => maybe(snapshot.positions(), |row| row.commit),
        (_, "commit-count") => of_history(|history| history.count.get()),
        (_, "last-commit-unix-ms") => of_history(|history| history.last_unix_ms),
        (_, "status") => of_trends(snapshot, table, |trend| status(trend.status) as i64),
        (_, "complete") => of_totals(|totals| Some(totals.complete().into())),
        (_, "offsets") => of_totals(Totals::partial_lag),
        (_, "lost") => of_totals(Totals::lost),
        (_, "ahead") => of_totals(Totals::ahead),
        (_, "commits") => of_totals(Totals::partial_commit_sum),
        _ => None,
    }
}

pub(crate) fn floats(snapshot: &Snapshot, table: Table, column: &str) -> Option<Vec<f64>> {
    let float = |value: Option<f32>| value.map_or(f64::NAN, f64::from);
    match (table, column) {
        (Table::Broker, "round-trip-seconds") => Some(
            snapshot.brokers.iter().map(|row| float(row.round_trips.and_then(|trips| trips.last_seconds))).collect(),
        ),
        (Table::Topic, "produce-rate") => Some(snapshot.topics.iter().map(|row| float(row.produce_rate)).collect()),
        (Table::Partition, "produce-rate") => {
            Some(snapshot.partitions.iter().map(|row| float(row.produce_rate)).collect())
        }
        _ => figure_column(snapshot, table, column),
    }
}

/// Each entry of the table of figures gets a loop of its own, which unpacks only that figure from the positions.
fn figure_column(snapshot: &Snapshot, table: Table, column: &str) -> Option<Vec<f64>> {
    macro_rules! match_column {
        ($([$name:ident, $accessor:ident, $plugin_column:literal])*) => {
            match column {
                $($plugin_column => of_trends(snapshot, table, |trend| trend.$accessor().unwrap_or(f64::NAN)),)*
                _ => None,
            }
        };
    }
    with_figures!(match_column)
}

fn of_trends<T>(snapshot: &Snapshot, table: Table, value: impl Fn(&Trend) -> T) -> Option<Vec<T>> {
    Some(match table {
        Table::Group => snapshot.groups.iter().map(|row| value(&row.trend)).collect(),
        Table::Member => snapshot.members.iter().map(|row| value(&row.trend)).collect(),
        Table::Subscription => snapshot.subscriptions.iter().map(|row| value(&row.trend)).collect(),
        Table::Position => snapshot.positions().map(|row| value(&row.trend)).collect(),
        Table::Broker | Table::Topic | Table::Partition => return None,
    })
}

pub(crate) fn texts(snapshot: &Snapshot, table: Table, column: &str) -> Option<TextColumn> {
    let Snapshot { brokers, topics, groups, members, .. } = snapshot;
    Some(match (table, column) {
        (Table::Broker, "address") => text_column(brokers.iter().map(|row| Some(&*row.address))),
        (Table::Broker, "rack") => text_column(brokers.iter().map(|row| row.rack.as_deref())),
        (Table::Topic, "name") => text_column(topics.iter().map(|row| Some(&*row.name))),
        (Table::Group, "name") => text_column(groups.iter().map(|row| Some(&*row.name))),
        (Table::Group, "kind") => text_column(groups.iter().map(|row| Some(row.group_type.as_str()))),
        (Table::Group, "state") => text_column(groups.iter().map(|row| row.state.as_deref())),
        (Table::Group, "protocol") => text_column(groups.iter().map(|row| row.protocol.as_deref())),
        (Table::Group, "protocol-type") => text_column(groups.iter().map(|row| row.protocol_type.as_deref())),
        (Table::Group, "cause") => text_column(groups.iter().map(|row| Some(row.cause.as_ref()?.kind.as_str()))),
        (Table::Member, "id") => text_column(members.iter().map(|row| Some(&*row.id))),
        (Table::Member, "instance-id") => text_column(members.iter().map(|row| row.instance_id.as_deref())),
        (Table::Member, "client-id") => text_column(members.iter().map(|row| Some(&*row.client_id))),
        (Table::Member, "host") => text_column(members.iter().map(|row| Some(&*row.host))),
        _ => return None,
    })
}

pub(crate) fn label_names(snapshot: &Snapshot, table: Table) -> Vec<String> {
    let mut names = BTreeSet::new();
    let mut previous = &Labels::new();
    for labels in own_labels(snapshot, table).flatten() {
        // Neighbouring rows usually share the allocations of their label names, and comparing pointers is cheap.
        if !labels.keys().map(Arc::as_ptr).eq(previous.keys().map(Arc::as_ptr)) {
            names.extend(labels.keys());
            previous = labels;
        }
    }
    names.into_iter().map(|name| name.to_string()).collect()
}

pub(crate) fn label_values(snapshot: &Snapshot, table: Table, name: &str) -> TextColumn {
    text_column(own_labels(snapshot, table).map(|labels| Some(&**labels?.get(name)?)))
}

fn own_labels(snapshot: &Snapshot, table: Table) -> impl Iterator<Item = Option<&Labels>> {
    (0..snapshot.count(table)).map(move |index| match table {
        Table::Topic => Some(&snapshot.topics[index].labels),
        Table::Group => Some(&snapshot.groups[index].labels),
        Table::Subscription => Some(&snapshot.subscriptions[index].labels),
        Table::Broker | Table::Partition | Table::Member | Table::Position => None,
    })
}

fn text_column<'a>(texts: impl Iterator<Item = Option<&'a str>>) -> TextColumn {
    let mut utf8 = Vec::new();
    let append = |text: Option<&str>| {
        utf8.extend_from_slice(text.unwrap_or_default().as_bytes());
        // A column over 4 GiB cannot fit in a guest, so the saturated value is never read.
        utf8.len().try_into().unwrap_or(u32::MAX)
    };
    let ends = texts.map(append).collect();
    TextColumn { utf8, ends }
}

pub(crate) fn status(status: Status) -> data::Status {
    match status {
        Status::Ok => data::Status::Ok,
        Status::Unknown => data::Status::Unknown,
        Status::Abandoned => data::Status::Abandoned,
        Status::FallingBehind => data::Status::FallingBehind,
        Status::Stalled => data::Status::Stalled,
        Status::Stopped => data::Status::Stopped,
        Status::Rewound => data::Status::Rewound,
        Status::LosingData => data::Status::LosingData,
    }
}
