//! lagline's metrics about the cluster, its brokers and its topics.
//!
//! In OTLP, the metrics about retention and replicas have the names of the OpenTelemetry Collector's optional metrics.

use super::labels::controller;
use super::names::{OFFSET, gauge};
use super::points::{Rows, Value, int, one_if};
use super::scheme::Detail;
use super::snapshot_metric::{SnapshotMetric, metric};

const PARTITION: &str = "{partition}";

/// Keeps Kafka's own -1, which means no limit.
fn whole_seconds(millis: i64) -> Option<Value> {
    int(if millis < 0 { -1 } else { millis / 1_000 })
}

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "lagline_cluster_info",
            gauge("lagline.cluster.info", ""),
            "Always 1, labelled with the cluster's id and the newest Kafka version whose requests a broker supports.",
            Rows::ClusterInfo(|snapshot| one_if(snapshot.cluster.is_some())),
        ),
        metric(
            "lagline_controller_id",
            gauge("lagline.controller_id", ""),
            "Node id of the active controller, which need not be a broker.",
            Rows::Cluster(|snapshot| int(controller(snapshot)?)),
        ),
        metric(
            "lagline_broker_info",
            gauge("lagline.broker.info", ""),
            "1 for each broker, fenced or not, labelled with the broker's rack.",
            Rows::BrokerInfo(|_| int(true)),
        ),
        metric(
            "lagline_broker_up",
            gauge("lagline.broker.up", ""),
            "1 if the broker responded throughout the last cycle, else 0.",
            Rows::Broker(|broker| int(broker.responding)),
        ),
        metric(
            "lagline_broker_fenced",
            gauge("lagline.broker.fenced", ""),
            "1 if the broker is registered but fenced, else 0. Before Kafka 4.0, a fenced broker has no series.",
            Rows::Broker(|broker| int(broker.fenced)),
        ),
        metric(
            "lagline_broker_retention_seconds",
            gauge("kafka.broker.log_retention_period", "s"),
            "The broker's default retention time, or -1 for no limit. In OTLP the only attribute is broker.",
            Rows::BrokerConfig(|broker| whole_seconds(broker.retention_ms?)),
        ),
        metric(
            "lagline_broker_size_bytes",
            gauge("lagline.broker.size", "By"),
            "Size of all partitions on the broker, including those of topics that are filtered out.",
            Rows::Broker(|broker| int(broker.size_bytes()?)),
        ),
        metric(
            "lagline_log_dir_up",
            gauge("lagline.log_dir.up", ""),
            "1 if the log directory is online, else 0.",
            Rows::Directory(|directory| int(directory.size_bytes.is_some())),
        ),
        metric(
            "lagline_log_dir_size_bytes",
            gauge("lagline.log_dir.size", "By"),
            "Size of the partitions in the log directory.",
            Rows::Directory(|directory| int(directory.size_bytes?)),
        ),
        metric(
            "lagline_log_dir_free_bytes",
            gauge("lagline.log_dir.free", "By"),
            "Usable space on the log directory's volume, which other directories may share. Needs Kafka 3.3 or later.",
            Rows::Directory(|directory| int(directory.free_bytes?)),
        ),
        metric(
            "lagline_log_dir_capacity_bytes",
            gauge("lagline.log_dir.capacity", "By"),
            "Total size of the log directory's volume. Needs Kafka 3.3 or later.",
            Rows::Directory(|directory| int(directory.capacity_bytes?)),
        ),
        metric(
            "lagline_topic_size_bytes",
            gauge("lagline.topic.size", "By"),
            "Size of all the topic's replicas on the brokers' disks. Absent unless every replica was found.",
            Rows::Topic(|topic| int(topic.size_bytes?)),
        ),
        metric(
            "lagline_topic_info",
            gauge("lagline.topic.info", ""),
            "Always 1, with a label for each topic config in --topic-settings.keys, such as cleanup_policy.",
            Rows::TopicInfo(|topic| one_if(topic.configs.is_some())),
        ),
        metric(
            "lagline_topic_retention_seconds",
            gauge("kafka.topic.log_retention_period", "s"),
            "The topic's retention.ms in whole seconds, or -1 for no limit.",
            Rows::Topic(|topic| whole_seconds(topic.configs.as_ref()?.retention_ms()?)),
        ),
        metric(
            "lagline_topic_retention_bytes",
            gauge("kafka.topic.log_retention_size", "By"),
            "The topic's retention.bytes, which applies to each partition, or -1 for no limit.",
            Rows::Topic(|topic| int(topic.configs.as_ref()?.retention_bytes()?.max(-1))),
        ),
        metric(
            "lagline_topic_min_insync_replicas",
            gauge("kafka.topic.min_insync_replicas", "{replicas}"),
            "The topic's min.insync.replicas.",
            Rows::Topic(|topic| int(topic.configs.as_ref()?.min_in_sync()?)),
        ),
        metric(
            "lagline_topic_replication_factor",
            gauge("kafka.topic.replication_factor", "{replicas}"),
            "Number of replicas of the topic's first partition.",
            Rows::Topic(|topic| int(topic.totals.replicas)),
        ),
        metric(
            "lagline_topic_offline_partitions",
            gauge("lagline.topic.offline_partitions", PARTITION),
            "Partitions of the topic that have no leader.",
            Rows::Topic(|topic| int(topic.totals.offline)),
        ),
        metric(
            "lagline_topic_under_min_isr_partitions",
            gauge("lagline.topic.under_min_isr_partitions", PARTITION),
            "Partitions of the topic that reject writes with acks=all, because they have no leader or fewer in-sync \
             replicas than min.insync.replicas. Kafka 3.7 and later cap that minimum at the number of replicas.",
            Rows::Topic(|topic| int(topic.totals.under_min_in_sync?)),
        ),
        metric(
            "lagline_topic_retained_offsets",
            gauge("lagline.topic.retained_offsets", OFFSET),
            "End offset minus log start offset, summed over the topic's partitions. This is the number of records, \
             unless the topic is compacted or transactional.",
            Rows::Topic(|topic| int(topic.totals.retained_offsets()?)),
        ),
        metric(
            "lagline_partition_retained_offsets",
            gauge("lagline.partition.retained_offsets", OFFSET),
            "End offset minus log start offset of the partition. Needs --metrics.detail=partition.",
            Rows::Partition(|partition| int(partition.bounds.end?.checked_sub(partition.bounds.start?)?)),
        )
        .only_from(Detail::Partition),
        metric(
            "lagline_topic_groups",
            gauge("lagline.topic.groups", "{group}"),
            "Monitored groups that have a commit or an assignment on the topic. Absent while groups may be missing, \
             and when lagline is sharded.",
            Rows::Topic(|topic| int(topic.totals.groups?)),
        ),
    ]
}
