//! kafka-lag-exporter's metric names, with values as lagline defines them.

use super::points::{Level, Rows, float, int};
use super::snapshot_metric::{SnapshotMetric, metric};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "kafka_partition_latest_offset",
            None,
            "End offset of a partition on which some group has a commit.",
            Rows::Partition(|partition| int(partition.bounds.end.filter(|_| partition.consumed)?)),
        ),
        metric(
            "kafka_partition_earliest_offset",
            None,
            "Log start offset of a partition on which some group has a commit.",
            Rows::Partition(|partition| int(partition.bounds.start.filter(|_| partition.consumed)?)),
        ),
        metric(
            "kafka_consumergroup_group_offset",
            None,
            "The group's committed offset on the partition.",
            Rows::PositionWithMember(|position| int(position.commit?)),
        ),
        metric(
            "kafka_consumergroup_group_lag",
            None,
            "The group's lag on the partition in offsets, which can be more than the number of records.",
            Rows::PositionWithMember(|position| int(position.lag.offsets()?)),
        ),
        metric(
            "kafka_consumergroup_group_lag_seconds",
            None,
            "How long the group's oldest unread record on the partition has waited.",
            Rows::PositionWithMember(|position| float(position.trend.time_lag?.seconds)),
        ),
        metric(
            "kafka_consumergroup_group_max_lag",
            None,
            "The group's largest lag on any partition, in offsets, not records.",
            Rows::Figure(Level::Group, |totals, _| int(totals.worst_lag()?)),
        ),
        metric(
            "kafka_consumergroup_group_max_lag_seconds",
            None,
            "The group's largest lag on any partition, in seconds.",
            Rows::Figure(Level::Group, |_, trend| float(trend.time_lag?.seconds)),
        ),
        metric(
            "kafka_consumergroup_group_sum_lag",
            None,
            "The group's lag on all its topics, in offsets, not records.",
            Rows::Figure(Level::Group, |totals, _| int(totals.lag()?)),
        ),
        metric(
            "kafka_consumergroup_group_topic_sum_lag",
            None,
            "The group's lag on the topic, in offsets, not records.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.lag()?)),
        ),
        metric(
            "kafka_consumergroup_poll_time_ms",
            None,
            "Time that collecting the newest snapshot took, in milliseconds.",
            Rows::Shard(|snapshot| int(snapshot.collected_in_ms)),
        ),
    ]
}
