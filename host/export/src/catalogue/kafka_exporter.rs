//! kafka_exporter's metrics. In OTLP they have the names of the OpenTelemetry Collector's kafkametrics receiver.

use super::names::{OFFSET, gauge, sum};
use super::points::{Level, Rows, int, one_if};
use super::snapshot_metric::{SnapshotMetric, metric};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "kafka_brokers",
            sum("kafka.brokers", "{brokers}"),
            "Brokers in the cluster's metadata, whether or not they respond.",
            Rows::Cluster(|snapshot| int(snapshot.summary.brokers)),
        ),
        metric(
            "kafka_broker_info",
            None,
            "1 for each broker that is not fenced, labelled with the broker's advertised address.",
            Rows::Broker(|broker| one_if(!broker.fenced)),
        ),
        metric(
            "kafka_topic_partitions",
            sum("kafka.topic.partitions", "{partitions}"),
            "Partitions of the topic, with or without a leader.",
            Rows::Topic(|topic| int(topic.partition_count)),
        ),
        metric(
            "kafka_topic_partition_current_offset",
            gauge("kafka.partition.current_offset", OFFSET),
            "End offset of the partition, which is its high watermark.",
            Rows::Partition(|partition| int(partition.bounds.end?)),
        ),
        metric(
            "kafka_topic_partition_oldest_offset",
            gauge("kafka.partition.oldest_offset", OFFSET),
            "Log start offset of the partition.",
            Rows::Partition(|partition| int(partition.bounds.start?)),
        ),
        metric(
            "kafka_topic_partition_leader",
            None,
            "Id of the broker that leads the partition. Absent when the partition has no leader.",
            Rows::Partition(|partition| int(partition.leader?.broker)),
        ),
        metric(
            "kafka_topic_partition_replicas",
            sum("kafka.partition.replicas", "{replicas}"),
            "Replicas that are assigned to the partition.",
            Rows::Partition(|partition| int(partition.replicas)),
        ),
        metric(
            "kafka_topic_partition_in_sync_replica",
            sum("kafka.partition.replicas_in_sync", "{replicas}"),
            "In-sync replicas of the partition.",
            Rows::Partition(|partition| int(partition.in_sync)),
        ),
        metric(
            "kafka_topic_partition_leader_is_preferred",
            None,
            "1 if the partition's leader is its preferred replica, else 0.",
            Rows::Partition(|partition| int(partition.leader.is_some_and(|leader| leader.preferred))),
        ),
        metric(
            "kafka_topic_partition_under_replicated_partition",
            None,
            "1 if the partition has fewer in-sync replicas than assigned replicas, else 0.",
            Rows::Partition(|partition| int(partition.in_sync < partition.replicas)),
        ),
        metric(
            "kafka_consumergroup_members",
            sum("kafka.consumer_group.members", "{members}"),
            "Members of the group. Absent when the group could not be described.",
            Rows::Group(|group| int(group.member_count?)),
        ),
        metric(
            "kafka_consumergroup_current_offset",
            gauge("kafka.consumer_group.offset", OFFSET),
            "The group's committed offset on the partition.",
            Rows::MarkedOffsets(|commit, _| commit),
        ),
        metric(
            "kafka_consumergroup_current_offset_sum",
            gauge("kafka.consumer_group.offset_sum", OFFSET),
            "Sum of the group's committed offsets on the topic, over the partitions that could be read.",
            Rows::MarkedCommitSum,
        ),
        metric(
            "kafka_consumergroup_lag",
            gauge("kafka.consumer_group.lag", OFFSET),
            "The group's lag on the partition: the end offset minus the committed offset, never below 0. Compaction \
             and transactions leave fewer records than offsets.",
            Rows::MarkedOffsets(|_, lag| lag.offsets()),
        ),
        metric(
            "kafka_consumergroup_lag_sum",
            gauge("kafka.consumer_group.lag_sum", OFFSET),
            "The group's lag on the topic in offsets, not records, summed over the partitions that could be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.partial_lag()?)),
        ),
    ]
}
