//! kminion's metric names for the snapshot, with values as lagline defines them.
//!
//! kminion's metrics about the exporter and the end-to-end probe are defined beside lagline's equivalents.

use super::groups::{commit_count, idle_members};
use super::points::{Level, Rows, int, one_if};
use super::snapshot_metric::{self, SnapshotMetric};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    let metric = |name, help, rows| snapshot_metric::metric(name, None, help, rows);
    vec![
        metric(
            "kminion_kafka_cluster_info",
            "Always 1, labelled with facts about the cluster. The controller_id label is -1 when the controller is \
             not known.",
            Rows::ClusterInfo(|snapshot| one_if(snapshot.cluster.is_some())),
        ),
        metric(
            "kminion_kafka_broker_info",
            "1 for each broker that is not fenced, labelled with facts about the broker.",
            Rows::BrokerInfo(|broker| one_if(!broker.fenced)),
        ),
        metric(
            "kminion_kafka_broker_log_dir_size_total_bytes",
            "Size of all partitions on the broker.",
            Rows::Broker(|broker| int(broker.size_bytes()?)),
        ),
        metric(
            "kminion_kafka_topic_log_dir_size_total_bytes",
            "Size of all the topic's replicas.",
            Rows::Topic(|topic| int(topic.size_bytes?)),
        ),
        metric(
            "kminion_kafka_topic_info",
            "Always 1, labelled with facts about the topic and with each topic config in --topic-settings.keys. An \
             unknown config is N/A.",
            Rows::TopicInfo(|_| int(true)),
        ),
        metric(
            "kminion_kafka_topic_partition_low_water_mark",
            "Log start offset of the partition. Kafka's internal topics are left out.",
            Rows::NonInternalPartition(|partition| int(partition.bounds.start?)),
        ),
        metric(
            "kminion_kafka_topic_partition_high_water_mark",
            "End offset of the partition. Kafka's internal topics are left out.",
            Rows::NonInternalPartition(|partition| int(partition.bounds.end?)),
        ),
        metric(
            "kminion_kafka_topic_low_water_mark_sum",
            "Sum of the topic's log start offsets. Absent unless all were read, and for Kafka's internal topics.",
            Rows::Topic(|topic| int(topic.totals.starts.filter(|_| !topic.internal)?)),
        ),
        metric(
            "kminion_kafka_topic_high_water_mark_sum",
            "Sum of the topic's end offsets. Absent unless all were read, and for Kafka's internal topics.",
            Rows::Topic(|topic| int(topic.totals.ends.filter(|_| !topic.internal)?)),
        ),
        metric(
            "kminion_kafka_consumer_group_info",
            "1 if the group is stable, else 0. Absent when the group could not be described.",
            Rows::GroupInfo(|group| group.member_count.and(int(group.state.as_deref() == Some("Stable")))),
        ),
        metric(
            "kminion_kafka_consumer_group_members",
            "Members of the group.",
            Rows::Group(|group| int(group.member_count?)),
        ),
        metric(
            "kminion_kafka_consumer_group_empty_members",
            "Members of the group that are assigned no partition. Absent when there are none.",
            Rows::Group(|group| int(idle_members(group).filter(|&count| count > 0)?)),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_members",
            "Members of the group that are assigned a partition of the topic. Absent when there are none.",
            Rows::Subscription(|subscription| {
                int(subscription.assigned.filter(|assigned| assigned.members > 0)?.members)
            }),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_assigned_partitions",
            "Partitions of the topic that are assigned to the group's members. Absent when there are none.",
            Rows::Subscription(|subscription| {
                int(subscription.assigned.filter(|assigned| assigned.members > 0)?.partitions)
            }),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_partition_lag",
            "The group's lag on the partition in offsets, which can be more than the number of records.",
            Rows::Offsets(|_, lag| lag.offsets()),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_lag",
            "The group's lag on the topic in offsets, summed over the partitions that could be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.partial_lag()?)),
        ),
        metric(
            "kminion_kafka_consumer_group_topic_offset_sum",
            "Sum of the group's committed offsets on the topic, over the partitions that could be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.partial_commit_sum()?)),
        ),
        metric(
            "kminion_kafka_consumer_group_offset_commits_total",
            "The group's offset commits, counted once for each partition. Needs --offsets.source=topic.",
            Rows::Group(|group| commit_count(group.commit_history)),
        ),
    ]
}
