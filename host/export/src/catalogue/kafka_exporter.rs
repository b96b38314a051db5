//! kafka_exporter's names, which in OTLP are those of the Collector's kafkametrics receiver.

use super::points::{Level, int, one_if};
use super::{OFFSET, Rows, SnapshotMetric, gauge, metric, sum};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "kafka_brokers",
            sum("kafka.brokers", "{brokers}"),
            "Brokers in the cluster's metadata, answering or not.",
            Rows::Cluster(|it| int(it.summary.brokers)),
        ),
        metric(
            "kafka_broker_info",
            None,
            "1 for each broker, with its advertised address.",
            Rows::Broker(|it| one_if(!it.fenced)),
        ),
        metric(
            "kafka_topic_partitions",
            sum("kafka.topic.partitions", "{partitions}"),
            "Partitions of the topic, with or without a leader.",
            Rows::Topic(|it| int(it.partition_count)),
        ),
        metric(
            "kafka_topic_partition_current_offset",
            gauge("kafka.partition.current_offset", OFFSET),
            "End offset: the high watermark.",
            Rows::Partition(|it| int(it.bounds.end?)),
        ),
        metric(
            "kafka_topic_partition_oldest_offset",
            gauge("kafka.partition.oldest_offset", OFFSET),
            "Log start offset.",
            Rows::Partition(|it| int(it.bounds.start?)),
        ),
        metric(
            "kafka_topic_partition_leader",
            None,
            "Id of the leading broker. Absent without a leader.",
            Rows::Partition(|it| int(it.leader?.broker)),
        ),
        metric(
            "kafka_topic_partition_replicas",
            sum("kafka.partition.replicas", "{replicas}"),
            "Replicas assigned.",
            Rows::Partition(|it| int(it.replicas)),
        ),
        metric(
            "kafka_topic_partition_in_sync_replica",
            sum("kafka.partition.replicas_in_sync", "{replicas}"),
            "Replicas in sync.",
            Rows::Partition(|it| int(it.in_sync)),
        ),
        metric(
            "kafka_topic_partition_leader_is_preferred",
            None,
            "1 if the first replica leads, else 0.",
            Rows::Partition(|it| int(it.leader.is_some_and(|leader| leader.preferred))),
        ),
        metric(
            "kafka_topic_partition_under_replicated_partition",
            None,
            "1 if fewer replicas are in sync than assigned, else 0.",
            Rows::Partition(|it| int(it.in_sync < it.replicas)),
        ),
        metric(
            "kafka_consumergroup_members",
            sum("kafka.consumer_group.members", "{members}"),
            "Members of the group. Absent when it could not be described.",
            Rows::Group(|it| int(it.member_count?)),
        ),
        metric(
            "kafka_consumergroup_current_offset",
            gauge("kafka.consumer_group.offset", OFFSET),
            "The group's committed offset.",
            Rows::MarkedOffsets(|commit, _| commit),
        ),
        metric(
            "kafka_consumergroup_current_offset_sum",
            gauge("kafka.consumer_group.offset_sum", OFFSET),
            "Sum of the committed offsets that could be read.",
            Rows::MarkedCommitSum,
        ),
        metric(
            "kafka_consumergroup_lag",
            gauge("kafka.consumer_group.lag", OFFSET),
            "Offsets from the commit to the end, never below 0. Compaction and transactions leave fewer records \
             than offsets.",
            Rows::MarkedOffsets(|_, lag| lag.offsets()),
        ),
        metric(
            "kafka_consumergroup_lag_sum",
            gauge("kafka.consumer_group.lag_sum", OFFSET),
            "Sum of the lags that could be read, in offsets, not records.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.lag_of_those_read()?)),
        ),
    ]
}
