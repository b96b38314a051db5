//! Between the engine's snapshot and the recording's.

use std::sync::Arc;

use lagline_engine::snapshot::{self as own, Labels};
use lagline_engine::{Shard, cluster};

use super::format::*;

/// For the types whose fields are the same on both sides.
macro_rules! alike {
    ($($stored:ident = $own:path { $($field:ident),* })*) => {$(
        impl From<&$own> for $stored {
            fn from(it: &$own) -> Self {
                Self { $($field: Clone::clone(&it.$field)),* }
            }
        }

        impl From<$stored> for $own {
            fn from(it: $stored) -> Self {
                Self { $($field: it.$field),* }
            }
        }
    )*};
}

alike! {
    Assigned = own::Assigned { members, partitions }
    ClusterFacts = own::ClusterFacts { version, controller }
    CommitHistory = own::CommitHistory { count, last_unix_ms }
    Leader = cluster::Leader { broker, epoch, preferred }
    LogDirectory = own::LogDirectory { path, size_bytes, free_bytes, capacity_bytes }
    RoundTrips = own::RoundTrips { failed, received, lost, last_seconds }
    Summary = own::Summary { brokers, listing_complete, unknown_groups, unsupported_groups, imprecise_positions }
    Totals = own::Sums { lag, worst_lag, ahead, lost, commits, with_commit, with_lag, without_start, uncommitted, unknown }
}

impl From<&own::Snapshot> for Snapshot {
    fn from(it: &own::Snapshot) -> Self {
        Self {
            cluster_id: it.cluster_id.clone(),
            cluster: it.cluster.as_ref().map(Into::into),
            taken_at_unix_ms: it.taken_at_unix_ms,
            collected_in_ms: it.collected_in_ms,
            summary: (&it.summary).into(),
            brokers: it.brokers.iter().map(Into::into).collect(),
            topics: it.topics.iter().map(Into::into).collect(),
            partitions: it.partitions.iter().map(Into::into).collect(),
            groups: it.groups.iter().map(Into::into).collect(),
            members: it.members.iter().map(Into::into).collect(),
            subscriptions: it.subscriptions.iter().map(Into::into).collect(),
            positions: it.positions().map(|it| (&it).into()).collect(),
            shard: (!it.shard.is_whole()).then(|| (it.shard.index(), it.shard.count())),
        }
    }
}

/// The error is the part that is unsound.
impl TryFrom<Snapshot> for own::Snapshot {
    type Error = &'static str;

    fn try_from(it: Snapshot) -> Result<Self, &'static str> {
        let partitions: Vec<own::Partition> = it.partitions.into_iter().map(Into::into).collect();
        let positions =
            own::Positions::new(it.positions.into_iter().map(Into::into), &partitions).ok_or("positions")?;
        Ok(Self {
            shard: it.shard.map_or(Some(Shard::default()), |(index, count)| Shard::new(index, count)).ok_or("shard")?,
            cluster_id: it.cluster_id,
            cluster: it.cluster.map(Into::into),
            taken_at_unix_ms: it.taken_at_unix_ms,
            collected_in_ms: it.collected_in_ms,
            summary: it.summary.into(),
            brokers: it.brokers.into_iter().map(Into::into).collect(),
            topics: it.topics.into_iter().map(Into::into).collect(),
            partitions,
            groups: it.groups.into_iter().map(Into::into).collect(),
            members: it.members.into_iter().map(Into::into).collect(),
            subscriptions: it.subscriptions.into_iter().map(Into::into).collect(),
            positions,
            gauges: Vec::new(),
        })
    }
}

impl From<&own::Broker> for Broker {
    fn from(it: &own::Broker) -> Self {
        Self {
            id: it.id,
            address: it.address.clone(),
            rack: it.rack.clone(),
            answering: it.answering,
            fenced: it.fenced,
            directories: it.directories.iter().map(Into::into).collect(),
            retention_ms: it.retention_ms,
            round_trips: it.round_trips.as_ref().map(Into::into),
        }
    }
}

impl From<Broker> for own::Broker {
    fn from(it: Broker) -> Self {
        Self {
            id: it.id,
            address: it.address,
            rack: it.rack,
            answering: it.answering,
            fenced: it.fenced,
            directories: it.directories.into_iter().map(Into::into).collect(),
            retention_ms: it.retention_ms,
            round_trips: it.round_trips.map(Into::into),
        }
    }
}

impl From<&own::Topic> for Topic {
    fn from(it: &own::Topic) -> Self {
        Self {
            name: it.kafka_name.clone(),
            id: [(it.id >> 64) as u64, it.id as u64],
            size_bytes: it.size_bytes,
            settings: it.settings.as_ref().map(|it| it.0.clone()),
            internal: it.internal,
            partition_count: it.partition_count,
            produce_rate: it.produce_rate,
        }
    }
}

impl From<Topic> for own::Topic {
    fn from(it: Topic) -> Self {
        Self {
            name: it.name.clone(),
            id: u128::from(it.id[0]) << 64 | u128::from(it.id[1]),
            internal: it.internal,
            partition_count: it.partition_count,
            produce_rate: it.produce_rate,
            size_bytes: it.size_bytes,
            settings: it.settings.map(|values| Arc::new(own::TopicSettings(values))),
            totals: own::TopicTotals::default(),
            kafka_name: it.name,
            labels: Labels::new(),
        }
    }
}

impl From<&own::Partition> for Partition {
    fn from(it: &own::Partition) -> Self {
        Self {
            topic: it.topic,
            number: it.number,
            leader: it.leader.as_ref().map(Into::into),
            replicas: it.replicas,
            in_sync: it.in_sync,
            start: it.bounds.start,
            readable: it.bounds.readable,
            end: it.bounds.end,
            consumed: it.consumed,
            produce_rate: it.produce_rate,
            newest_stamp_ms: it.newest_stamp_ms,
        }
    }
}

impl From<Partition> for own::Partition {
    fn from(it: Partition) -> Self {
        Self {
            topic: it.topic,
            number: it.number,
            leader: it.leader.map(Into::into),
            replicas: it.replicas,
            in_sync: it.in_sync,
            consumed: it.consumed,
            produce_rate: it.produce_rate,
            newest_stamp_ms: it.newest_stamp_ms,
            bounds: own::Bounds { start: it.start, readable: it.readable, end: it.end },
        }
    }
}

impl From<&own::Group> for Group {
    fn from(it: &own::Group) -> Self {
        Self {
            name: it.kafka_name.clone(),
            kind: it.kind,
            state: it.state.clone(),
            protocol_type: it.protocol_type.clone(),
            protocol: it.protocol.clone(),
            rebalances: it.rebalances,
            has_lag: Some(it.has_lag),
            commit_history: it.commit_history.as_ref().map(Into::into),
            coordinator: it.coordinator,
            member_count: it.member_count,
            assigned_member_count: it.assigned_member_count,
            commits_read: it.commits_read,
            totals: (&it.totals.0).into(),
            trend: (&it.trend).into(),
        }
    }
}

impl From<Group> for own::Group {
    fn from(it: Group) -> Self {
        Self {
            name: it.name.clone(),
            kind: it.kind,
            state: it.state,
            protocol_type: it.protocol_type,
            protocol: it.protocol,
            rebalances: it.rebalances,
            has_lag: it.has_lag.unwrap_or(it.kind != cluster::GroupKind::Share),
            commit_history: it.commit_history.map(Into::into),
            coordinator: it.coordinator,
            member_count: it.member_count,
            assigned_member_count: it.assigned_member_count,
            commits_read: it.commits_read,
            totals: own::Totals(it.totals.into()),
            trend: it.trend.into(),
            kafka_name: it.name,
            labels: Labels::new(),
        }
    }
}

impl From<&own::Member> for Member {
    fn from(it: &own::Member) -> Self {
        Self {
            group: it.group,
            id: it.id.clone(),
            instance_id: it.instance_id.clone(),
            client_id: it.client_id.clone(),
            host: it.host.clone(),
            partition_count: it.partition_count,
            session_timeout_ms: it.session_timeout_ms,
            totals: (&it.totals.0).into(),
            trend: (&it.trend).into(),
        }
    }
}

impl From<Member> for own::Member {
    fn from(it: Member) -> Self {
        Self {
            group: it.group,
            id: it.id,
            instance_id: it.instance_id,
            client_id: it.client_id,
            host: it.host,
            partition_count: it.partition_count,
            session_timeout_ms: it.session_timeout_ms,
            totals: own::Totals(it.totals.into()),
            trend: it.trend.into(),
        }
    }
}

impl From<&own::Subscription> for Subscription {
    fn from(it: &own::Subscription) -> Self {
        Self {
            group: it.group,
            topic: it.topic,
            assigned: it.assigned.as_ref().map(Into::into),
            commit_history: it.commit_history.as_ref().map(Into::into),
            totals: (&it.totals.0).into(),
            trend: (&it.trend).into(),
        }
    }
}

impl From<Subscription> for own::Subscription {
    fn from(it: Subscription) -> Self {
        Self {
            group: it.group,
            topic: it.topic,
            assigned: it.assigned.map(Into::into),
            commit_history: it.commit_history.map(Into::into),
            totals: own::Totals(it.totals.into()),
            trend: it.trend.into(),
            labels: Labels::new(),
        }
    }
}

impl From<&own::Position> for Position {
    fn from(it: &own::Position) -> Self {
        Self {
            subscription: it.subscription,
            partition: it.partition,
            member: it.member,
            commit: it.commit,
            markers: it.markers.try_into().ok(),
            shared: it.held && it.member.is_none(),
            commit_history: it.commit_history.as_ref().map(Into::into),
            lag: it.lag,
            trend: (&it.trend).into(),
            seconds_since_move: it.seconds_since_move,
        }
    }
}

impl From<Position> for own::Position {
    fn from(it: Position) -> Self {
        Self {
            subscription: it.subscription,
            partition: it.partition,
            member: it.member,
            commit: it.commit,
            markers: it.markers.map_or(0, Into::into),
            held: it.shared || it.member.is_some(),
            commit_history: it.commit_history.map(Into::into),
            lag: it.lag,
            trend: it.trend.into(),
            seconds_since_move: it.seconds_since_move,
        }
    }
}

impl From<&own::Trend> for Trend {
    fn from(it: &own::Trend) -> Self {
        Self {
            status: it.status,
            time_lag: it.time_lag.as_ref().map(Into::into),
            stalled: it.stalled,
            consume_rate: it.consume_rate,
            produce_rate: it.produce_rate,
            catch_up: it.catch_up.map(Span::of),
            retention_headroom: it.retention_headroom.map(Span::of),
        }
    }
}

impl From<Trend> for own::Trend {
    fn from(it: Trend) -> Self {
        Self {
            status: it.status,
            time_lag: it.time_lag.map(Into::into),
            stalled: it.stalled,
            consume_rate: it.consume_rate,
            produce_rate: it.produce_rate,
            catch_up: it.catch_up.map(Span::value),
            retention_headroom: it.retention_headroom.map(Span::value),
        }
    }
}

impl From<&own::TimeLag> for TimeLag {
    fn from(it: &own::TimeLag) -> Self {
        Self { seconds: it.seconds, at_least: it.at_least, at_most: Span::of(it.at_most) }
    }
}

impl From<TimeLag> for own::TimeLag {
    fn from(it: TimeLag) -> Self {
        Self { seconds: it.seconds, at_least: it.at_least, at_most: it.at_most.value() }
    }
}
