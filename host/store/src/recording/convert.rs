//! Converts between the engine's snapshot and the recording format.

use std::sync::Arc;

use lagline_engine::model::{self, Infinity, Labels, Shard, figures};
use lagline_engine::with_figure_fields;

use super::entry::Entry;
use super::float::Float;
use super::format::*;
use super::validate::InvalidPart;

/// Implements both conversions for types whose fields are the same in the engine and in the recording format.
macro_rules! convert_field_by_field {
    ($($stored:ident = $model:path { $($field:ident),* })*) => {$(
        impl From<&$model> for $stored {
            fn from(value: &$model) -> Self {
                Self { $($field: Clone::clone(&value.$field)),* }
            }
        }

        impl From<$stored> for $model {
            fn from(value: $stored) -> Self {
                Self { $($field: value.$field),* }
            }
        }
    )*};
}

convert_field_by_field! {
    Assigned = model::Assigned { members, partitions }
    ClusterFacts = model::ClusterFacts { version, controller }
    CommitHistory = model::CommitHistory { count, last_unix_ms }
    Leader = model::Leader { broker, epoch, preferred }
    LogDirectory = model::LogDirectory { path, size_bytes, free_bytes, capacity_bytes }
    RoundTrips = model::RoundTrips { failed, received, lost, last_seconds }
    Summary = model::Summary { brokers, listing_complete, unknown_groups, unsupported_groups, imprecise_positions }
    Totals = model::Sums { lag, worst_lag, ahead, lost, commits, with_commit, with_lag, without_start, uncommitted, unknown }
}

impl From<&Entry> for Line {
    fn from(entry: &Entry) -> Self {
        match *entry {
            Entry::Snapshot(ref snapshot) => Self::Snapshot(Box::new(snapshot.as_ref().into())),
            Entry::Failure { at_unix_ms, some_broker_answered } => Self::Failure { at_unix_ms, some_broker_answered },
        }
    }
}

impl From<&model::Snapshot> for Snapshot {
    fn from(snapshot: &model::Snapshot) -> Self {
        Self {
            cluster_id: snapshot.cluster_id.clone(),
            cluster: snapshot.cluster.as_ref().map(Into::into),
            taken_at_unix_ms: snapshot.taken_at_unix_ms,
            collected_in_ms: snapshot.collected_in_ms,
            summary: (&snapshot.summary).into(),
            brokers: snapshot.brokers.iter().map(Into::into).collect(),
            topics: snapshot.topics.iter().map(Into::into).collect(),
            partitions: snapshot.partitions.iter().map(Into::into).collect(),
            groups: snapshot.groups.iter().map(Into::into).collect(),
            members: snapshot.members.iter().map(Into::into).collect(),
            subscriptions: snapshot.subscriptions.iter().map(Into::into).collect(),
            positions: snapshot.positions().map(|position| (&position).into()).collect(),
            inputs: snapshot.inputs.iter().map(Into::into).collect(),
            shard: if snapshot.shard.is_whole() {
                None
            } else {
                Some((snapshot.shard.index(), snapshot.shard.count()))
            },
        }
    }
}

impl TryFrom<Snapshot> for model::Snapshot {
    type Error = InvalidPart;

    fn try_from(stored: Snapshot) -> Result<Self, InvalidPart> {
        let partitions: Vec<model::Partition> = stored.partitions.into_iter().map(Into::into).collect();
        let positions = model::Positions::new(stored.positions.into_iter().map(Into::into), &partitions)
            .ok_or(InvalidPart("positions"))?;
        let shard = match stored.shard {
            Some((index, count)) => Shard::new(index, count).ok_or(InvalidPart("shard numbers"))?,
            None => Shard::default(),
        };
        Ok(Self {
            shard,
            cluster_id: stored.cluster_id,
            cluster: stored.cluster.map(Into::into),
            taken_at_unix_ms: stored.taken_at_unix_ms,
            collected_in_ms: stored.collected_in_ms,
            summary: stored.summary.into(),
            brokers: stored.brokers.into_iter().map(Into::into).collect(),
            topics: stored.topics.into_iter().map(Into::into).collect(),
            partitions,
            groups: stored.groups.into_iter().map(Into::into).collect(),
            members: stored.members.into_iter().map(Into::into).collect(),
            subscriptions: stored.subscriptions.into_iter().map(Into::into).collect(),
            positions,
            gauges: Vec::new(),
            inputs: stored.inputs.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
        })
    }
}

impl From<&model::Broker> for Broker {
    fn from(broker: &model::Broker) -> Self {
        Self {
            id: broker.id,
            address: broker.address.clone(),
            rack: broker.rack.clone(),
            answering: broker.responding,
            fenced: broker.fenced,
            directories: broker.directories.iter().map(Into::into).collect(),
            retention_ms: broker.retention_ms,
            round_trips: broker.round_trips.as_ref().map(Into::into),
        }
    }
}

impl From<Broker> for model::Broker {
    fn from(stored: Broker) -> Self {
        Self {
            id: stored.id,
            address: stored.address,
            rack: stored.rack,
            responding: stored.answering,
            fenced: stored.fenced,
            directories: stored.directories.into_iter().map(Into::into).collect(),
            retention_ms: stored.retention_ms,
            round_trips: stored.round_trips.map(Into::into),
        }
    }
}

impl From<&model::Topic> for Topic {
    fn from(topic: &model::Topic) -> Self {
        Self {
            name: topic.kafka_name.clone(),
            id: [(topic.id >> 64) as u64, topic.id as u64],
            size_bytes: topic.size_bytes,
            settings: topic.configs.as_ref().map(|configs| configs.0.clone()),
            internal: topic.internal,
            partition_count: topic.partition_count,
            produce_rate: topic.produce_rate,
        }
    }
}

impl From<Topic> for model::Topic {
    fn from(stored: Topic) -> Self {
        Self {
            name: stored.name.clone(),
            id: u128::from(stored.id[0]) << 64 | u128::from(stored.id[1]),
            internal: stored.internal,
            partition_count: stored.partition_count,
            produce_rate: stored.produce_rate,
            size_bytes: stored.size_bytes,
            configs: stored.settings.map(|values| Arc::new(model::TopicConfigs(values))),
            totals: model::TopicTotals::default(),
            kafka_name: stored.name,
            labels: Labels::new(),
        }
    }
}

impl From<&model::Partition> for Partition {
    fn from(partition: &model::Partition) -> Self {
        Self {
            topic: partition.topic,
            number: partition.number,
            leader: partition.leader.as_ref().map(Into::into),
            replicas: partition.replicas,
            in_sync: partition.in_sync,
            start: partition.bounds.start,
            readable: partition.bounds.visible_end,
            end: partition.bounds.end,
            consumed: partition.consumed,
            produce_rate: partition.produce_rate,
            newest_stamp_ms: partition.newest_timestamp_ms,
            blocked_at: partition.blocked_at,
        }
    }
}

impl From<Partition> for model::Partition {
    fn from(stored: Partition) -> Self {
        Self {
            topic: stored.topic,
            number: stored.number,
            leader: stored.leader.map(Into::into),
            replicas: stored.replicas,
            in_sync: stored.in_sync,
            consumed: stored.consumed,
            produce_rate: stored.produce_rate,
            newest_timestamp_ms: stored.newest_stamp_ms,
            blocked_at: stored.blocked_at,
            bounds: model::Bounds { start: stored.start, visible_end: stored.readable, end: stored.end },
        }
    }
}

impl From<&model::Group> for Group {
    fn from(group: &model::Group) -> Self {
        Self {
            name: group.kafka_name.clone(),
            kind: group.group_type,
            state: group.state.clone(),
            protocol_type: group.protocol_type.clone(),
            protocol: group.protocol.clone(),
            rebalances: group.rebalances,
            recent_rebalances: group.recent_rebalances,
            rebalancing_seconds: group.rebalancing_seconds,
            cause: group.cause.clone(),
            has_lag: group.has_lag,
            commit_history: group.commit_history.as_ref().map(Into::into),
            coordinator: group.coordinator,
            member_count: group.member_count,
            assigned_member_count: group.assigned_member_count,
            commits_read: group.commits_read,
            totals: (&group.totals.0).into(),
            trend: (&group.trend).into(),
        }
    }
}

impl From<Group> for model::Group {
    fn from(stored: Group) -> Self {
        Self {
            name: stored.name.clone(),
            group_type: stored.kind,
            state: stored.state,
            protocol_type: stored.protocol_type,
            protocol: stored.protocol,
            rebalances: stored.rebalances,
            recent_rebalances: stored.recent_rebalances,
            rebalancing_seconds: stored.rebalancing_seconds,
            cause: stored.cause,
            has_lag: stored.has_lag,
            commit_history: stored.commit_history.map(Into::into),
            coordinator: stored.coordinator,
            member_count: stored.member_count,
            assigned_member_count: stored.assigned_member_count,
            commits_read: stored.commits_read,
            totals: model::Totals(stored.totals.into()),
            trend: stored.trend.into(),
            kafka_name: stored.name,
            labels: Labels::new(),
        }
    }
}

impl From<&model::Member> for Member {
    fn from(member: &model::Member) -> Self {
        Self {
            group: member.group,
            id: member.id.clone(),
            instance_id: member.instance_id.clone(),
            client_id: member.client_id.clone(),
            host: member.host.clone(),
            partition_count: member.partition_count,
            session_timeout_ms: member.session_timeout_ms,
            totals: (&member.totals.0).into(),
            trend: (&member.trend).into(),
        }
    }
}

impl From<Member> for model::Member {
    fn from(stored: Member) -> Self {
        Self {
            group: stored.group,
            id: stored.id,
            instance_id: stored.instance_id,
            client_id: stored.client_id,
            host: stored.host,
            partition_count: stored.partition_count,
            session_timeout_ms: stored.session_timeout_ms,
            totals: model::Totals(stored.totals.into()),
            trend: stored.trend.into(),
        }
    }
}

impl From<&model::Subscription> for Subscription {
    fn from(subscription: &model::Subscription) -> Self {
        Self {
            group: subscription.group,
            topic: subscription.topic,
            assigned: subscription.assigned.as_ref().map(Into::into),
            commit_history: subscription.commit_history.as_ref().map(Into::into),
            totals: (&subscription.totals.0).into(),
            trend: (&subscription.trend).into(),
        }
    }
}

impl From<Subscription> for model::Subscription {
    fn from(stored: Subscription) -> Self {
        Self {
            group: stored.group,
            topic: stored.topic,
            assigned: stored.assigned.map(Into::into),
            commit_history: stored.commit_history.map(Into::into),
            totals: model::Totals(stored.totals.into()),
            trend: stored.trend.into(),
            labels: Labels::new(),
        }
    }
}

impl From<&model::Position> for Position {
    fn from(position: &model::Position) -> Self {
        Self {
            subscription: position.subscription,
            partition: position.partition,
            member: position.member,
            commit: position.commit,
            markers: position.markers.try_into().ok(),
            shared: position.assigned && position.member.is_none(),
            commit_history: position.commit_history.as_ref().map(Into::into),
            lag: position.lag,
            trend: (&position.trend).into(),
            seconds_since_move: position.seconds_since_move,
        }
    }
}

impl From<Position> for model::Position {
    fn from(stored: Position) -> Self {
        Self {
            subscription: stored.subscription,
            partition: stored.partition,
            member: stored.member,
            commit: stored.commit,
            markers: stored.markers.map_or(0, Into::into),
            assigned: stored.shared || stored.member.is_some(),
            commit_history: stored.commit_history.map(Into::into),
            lag: stored.lag,
            trend: stored.trend.into(),
            seconds_since_move: stored.seconds_since_move,
        }
    }
}

macro_rules! convert_trend {
    ($([$name:ident, $field:ident, $recording_key:literal])*) => {
        impl From<&model::Trend> for Trend {
            fn from(trend: &model::Trend) -> Self {
                Self {
                    status: trend.status,
                    course: Some(StoredCourse(trend.course)),
                    time_lag: trend.time_lag.as_ref().map(Into::into),
                    $($field: recorded_figure(trend.$field, figures::$name.infinity),)*
                }
            }
        }

        impl From<Trend> for model::Trend {
            fn from(stored: Trend) -> Self {
                let mut trend = Self {
                    status: stored.status,
                    course: model::Course::Unknown,
                    time_lag: stored.time_lag.map(Into::into),
                    $($field: stored.$field.map(Float::value),)*
                };
                trend.course = stored.course.map_or_else(|| course_from_rates(&trend), |StoredCourse(course)| course);
                trend
            }
        }
    };
}

with_figure_fields!(convert_trend);

/// Recordings of 0.1.0 have no course. That release showed one from the rates, which it took for equal within 5%.
fn course_from_rates(trend: &model::Trend) -> model::Course {
    match (trend.catch_up, trend.consume_rate, trend.produce_rate) {
        (Some(0.0), ..) => model::Course::CaughtUp,
        (Some(_), Some(consumed), Some(produced)) => {
            if (consumed - produced).abs() <= 0.05 * consumed.max(produced) {
                model::Course::Steady
            } else if consumed > produced {
                model::Course::Recovering
            } else {
                model::Course::Growing
            }
        }
        _ => model::Course::Unknown,
    }
}

/// Released versions accept only a number or null for a figure that is never infinite.
fn recorded_figure(value: Option<f32>, infinity: Infinity) -> Option<Float<f32>> {
    let value = value?;
    if !value.is_finite() && infinity == Infinity::Never {
        return None;
    }
    Some(Float::new(value))
}

impl From<&model::TimeLag> for TimeLag {
    fn from(time_lag: &model::TimeLag) -> Self {
        Self { seconds: time_lag.seconds, at_least: time_lag.at_least, at_most: Float::new(time_lag.at_most) }
    }
}

impl From<TimeLag> for model::TimeLag {
    fn from(stored: TimeLag) -> Self {
        Self { seconds: stored.seconds, at_least: stored.at_least, at_most: stored.at_most.value() }
    }
}
