//! kafka-lag-exporter's names, with lagline's definitions.

use super::points::{Level, float, int};
use super::{Rows, SnapshotMetric, metric};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "kafka_partition_latest_offset",
            None,
            "End offset of a consumed partition.",
            Rows::Partition(|it| int(it.bounds.end.filter(|_| it.consumed)?)),
        ),
        metric(
            "kafka_partition_earliest_offset",
            None,
            "Log start offset of a consumed partition.",
            Rows::Partition(|it| int(it.bounds.start.filter(|_| it.consumed)?)),
        ),
        metric(
            "kafka_consumergroup_group_offset",
            None,
            "The group's committed offset.",
            Rows::HeldPosition(|it| int(it.commit?)),
        ),
        metric(
            "kafka_consumergroup_group_lag",
            None,
            "Offsets from the commit to the end, which can be more than records.",
            Rows::HeldPosition(|it| int(it.lag.offsets()?)),
        ),
        metric(
            "kafka_consumergroup_group_lag_seconds",
            None,
            "How long the oldest unread record has waited.",
            Rows::HeldPosition(|it| float(it.trend.time_lag?.seconds)),
        ),
        metric(
            "kafka_consumergroup_group_max_lag",
            None,
            "The group's largest lag, in offsets, not records.",
            Rows::Figure(Level::Group, |totals, _| int(totals.worst_lag()?)),
        ),
        metric(
            "kafka_consumergroup_group_max_lag_seconds",
            None,
            "The group's largest lag in seconds.",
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
            "Time that the last snapshot took to collect, in milliseconds.",
            Rows::Shard(|it| int(it.collected_in_ms)),
        ),
    ]
}
