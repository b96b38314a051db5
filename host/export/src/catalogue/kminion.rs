//! kminion's names, with lagline's definitions. Those of its probe are with lagline's own.

use std::sync::atomic::Ordering;

use super::groups::{commit_count, idle_members};
use super::health::{self, HealthMetric, Points, VERSION, of_process, one, only_in};
use super::points::{Level, int, one_if};
use super::{Rows, Scheme, SnapshotMetric};
use crate::Health;
use crate::health::LOG_LINES;

/// Their names lack the usual suffix.
pub(super) const COUNTERS_OF_BYTES: [&str; 2] = ["kminion_kafka_sent_bytes", "kminion_kafka_received_bytes"];

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    let metric = |name, help, rows| super::metric(name, None, help, rows);
    vec![
        metric(
            "kminion_kafka_cluster_info",
            "1. The controller's id is -1 when it is not known.",
            Rows::ClusterInfo(|it| one_if(it.cluster.is_some())),
        ),
        metric(
            "kminion_kafka_broker_info",
            "1 for each broker that is not fenced.",
            Rows::BrokerInfo(|it| one_if(!it.fenced)),
        ),
        metric(
            "kminion_kafka_broker_log_dir_size_total_bytes",
            "Size of all partitions on the broker.",
            Rows::Broker(|it| int(it.size_bytes()?)),
        ),
        metric(
            "kminion_kafka_topic_log_dir_size_total_bytes",
            "Size of all the topic's replicas.",
            Rows::Topic(|it| int(it.size_bytes?)),
        ),
        metric(
            "kminion_kafka_topic_info",
            "1, also with a label for each of --topic-settings.keys, which is N/A when it is not known.",
            Rows::TopicInfo(|_| int(true)),
        ),
        metric(
            "kminion_kafka_topic_partition_low_water_mark",
            "Log start offset. This and the next three leave out Kafka's internal topics.",
            Rows::UsersPartition(|it| int(it.bounds.start?)),
        ),
        metric(
            "kminion_kafka_topic_partition_high_water_mark",
            "End offset.",
            Rows::UsersPartition(|it| int(it.bounds.end?)),
        ),
        metric(
            "kminion_kafka_topic_low_water_mark_sum",
            "Sum of the log start offsets, if all were read.",
            Rows::Topic(|it| int(it.totals.starts.filter(|_| !it.internal)?)),
        ),
        metric(
            "kminion_kafka_topic_high_water_mark_sum",
            "Sum of the end offsets, if all were read.",
            Rows::Topic(|it| int(it.totals.ends.filter(|_| !it.internal)?)),
        ),
        metric(
            "kminion_kafka_consumer_group_info",
            "1 if the group is stable, else 0. Absent when it could not be described.",
            Rows::GroupInfo(|it| it.member_count.and(int(it.state.as_deref() == Some("Stable")))),
        ),
        metric(
            "kminion_kafka_consumer_group_members",
            "Members of the group.",
            Rows::Group(|it| int(it.member_count?)),
        ),
        metric(
            "kminion_kafka_consumer_group_empty_members",
            "Members that hold no partition, if there are any.",
            Rows::Group(|it| int(idle_members(it).filter(|&count| count > 0)?)),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_members",
            "Members that hold a partition of the topic, if there are any.",
            Rows::Subscription(|it| int(it.assigned.filter(|it| it.members > 0)?.members)),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_assigned_partitions",
            "Partitions of the topic that they hold.",
            Rows::Subscription(|it| int(it.assigned.filter(|it| it.members > 0)?.partitions)),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_partition_lag",
            "Offsets from the commit to the end, which can be more than records.",
            Rows::Offsets(|_, lag| lag.offsets()),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_lag",
            "Sum of the lags that could be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.lag_of_those_read()?)),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_offset_sum",
            "Sum of the commits that could be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.commits_of_those_read()?)),
        ),
        metric(
            "kminion_kafka_consumer_group_offset_commits_total",
            "Commits, one for each partition. Only with --offsets.source=topic.",
            Rows::Group(|it| commit_count(it.commit_history)),
        ),
    ]
}

pub(super) const fn health_metric(
    name: &'static str,
    help: &'static str,
    labels: &'static [&'static str],
    points: fn(&Health) -> Points<'_>,
) -> HealthMetric {
    only_in(Scheme::Kminion, health::metric(name, None, help, labels, points))
}

pub(super) static HEALTH: &[HealthMetric] = &[
    health_metric(
        "kminion_exporter_up",
        "1 if the last cycle read every partition and group, else 0.",
        &["version"],
        |it| vec![(vec![VERSION.into()], u8::from(it.all_was_read).into())],
    ),
    health_metric(
        "kminion_exporter_offset_consumer_records_consumed_total",
        "Records read from the offsets topic.",
        &[],
        |it| one(Some(it.offsets_topic.iter().flat_map(|it| it.records).sum::<u64>() as f64)),
    ),
    health_metric("kminion_kafka_requests_sent_total", "The native client's requests.", &[], |it| {
        one(Some(it.requests_by_api.values().sum::<u64>() as f64))
    }),
    health_metric("kminion_kafka_requests_received_total", "Their answers.", &[], |it| one(Some(it.answers as f64))),
    health_metric(COUNTERS_OF_BYTES[0], "Bytes in those requests.", &[], |it| one(Some(it.sent_bytes as f64))),
    health_metric(COUNTERS_OF_BYTES[1], "Bytes in those answers.", &[], |it| one(Some(it.received_bytes as f64))),
    only_in(
        Scheme::Kminion,
        of_process("kminion_log_messages_total", "Lines in the log.", &["level"], |_| {
            LOG_LINES
                .iter()
                .map(|(level, count)| (vec![(*level).into()], count.load(Ordering::Relaxed) as f64))
                .collect()
        }),
    ),
];
