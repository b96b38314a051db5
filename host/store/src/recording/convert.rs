//! Between the engine's snapshot and the recording's.

use lagline_engine::cluster;
use lagline_engine::snapshot::{self as own, Labels};

use super::format::*;

impl From<&own::Snapshot> for Snapshot {
    fn from(it: &own::Snapshot) -> Self {
        Self {
            cluster_id: it.cluster_id.clone(),
            taken_at_unix_ms: it.taken_at_unix_ms,
            collected_in_ms: it.collected_in_ms,
            summary: (&it.summary).into(),
            brokers: it.brokers.iter().map(Into::into).collect(),
            topics: it.topics.iter().map(Into::into).collect(),
            partitions: it.partitions.iter().map(Into::into).collect(),
            groups: it.groups.iter().map(Into::into).collect(),
            members: it.members.iter().map(Into::into).collect(),
            subscriptions: it.subscriptions.iter().map(Into::into).collect(),
            positions: it.positions.iter().map(Into::into).collect(),
        }
    }
}

impl From<Snapshot> for own::Snapshot {
    fn from(it: Snapshot) -> Self {
        Self {
            cluster_id: it.cluster_id,
            taken_at_unix_ms: it.taken_at_unix_ms,
            collected_in_ms: it.collected_in_ms,
            summary: it.summary.into(),
            brokers: it.brokers.into_iter().map(Into::into).collect(),
            topics: it.topics.into_iter().map(Into::into).collect(),
            partitions: it.partitions.into_iter().map(Into::into).collect(),
            groups: it.groups.into_iter().map(Into::into).collect(),
            members: it.members.into_iter().map(Into::into).collect(),
            subscriptions: it.subscriptions.into_iter().map(Into::into).collect(),
            positions: it.positions.into_iter().map(Into::into).collect(),
            gauges: Vec::new(),
        }
    }
}

impl From<&own::Summary> for Summary {
    fn from(it: &own::Summary) -> Self {
        Self {
            brokers: it.brokers,
            listing_complete: it.listing_complete,
            unknown_groups: it.unknown_groups,
            unsupported_groups: it.unsupported_groups,
            imprecise_positions: it.imprecise_positions,
        }
    }
}

impl From<Summary> for own::Summary {
    fn from(it: Summary) -> Self {
        Self {
            brokers: it.brokers,
            listing_complete: it.listing_complete,
            unknown_groups: it.unknown_groups,
            unsupported_groups: it.unsupported_groups,
            imprecise_positions: it.imprecise_positions,
        }
    }
}

impl From<&own::Broker> for Broker {
    fn from(it: &own::Broker) -> Self {
        Self { id: it.id, address: it.address.clone(), rack: it.rack.clone(), answering: it.answering }
    }
}

impl From<Broker> for own::Broker {
    fn from(it: Broker) -> Self {
        Self { id: it.id, address: it.address, rack: it.rack, answering: it.answering }
    }
}

impl From<&own::Topic> for Topic {
    fn from(it: &own::Topic) -> Self {
        Self {
            name: it.kafka_name.clone(),
            id: [(it.id >> 64) as u64, it.id as u64],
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

impl From<&cluster::Leader> for Leader {
    fn from(it: &cluster::Leader) -> Self {
        Self { broker: it.broker, epoch: it.epoch, preferred: it.preferred }
    }
}

impl From<Leader> for cluster::Leader {
    fn from(it: Leader) -> Self {
        Self { broker: it.broker, epoch: it.epoch, preferred: it.preferred }
    }
}

impl From<&own::Group> for Group {
    fn from(it: &own::Group) -> Self {
        Self {
            name: it.kafka_name.clone(),
            kind: it.kind,
            state: it.state.clone(),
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
            totals: own::Totals(it.totals.into()),
            trend: it.trend.into(),
        }
    }
}

impl From<&own::Subscription> for Subscription {
    fn from(it: &own::Subscription) -> Self {
        Self { group: it.group, topic: it.topic, totals: (&it.totals.0).into(), trend: (&it.trend).into() }
    }
}

impl From<Subscription> for own::Subscription {
    fn from(it: Subscription) -> Self {
        Self {
            group: it.group,
            topic: it.topic,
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
            lag: it.lag,
            trend: it.trend.into(),
            seconds_since_move: it.seconds_since_move,
        }
    }
}

impl From<&own::Sums> for Totals {
    fn from(it: &own::Sums) -> Self {
        Self {
            lag: it.lag,
            worst_lag: it.worst_lag,
            ahead: it.ahead,
            lost: it.lost,
            commits: it.commits,
            with_commit: it.with_commit,
            with_lag: it.with_lag,
            without_start: it.without_start,
            uncommitted: it.uncommitted,
            unknown: it.unknown,
        }
    }
}

impl From<Totals> for own::Sums {
    fn from(it: Totals) -> Self {
        Self {
            lag: it.lag,
            worst_lag: it.worst_lag,
            ahead: it.ahead,
            lost: it.lost,
            commits: it.commits,
            with_commit: it.with_commit,
            with_lag: it.with_lag,
            without_start: it.without_start,
            uncommitted: it.uncommitted,
            unknown: it.unknown,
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
