//! The cluster, its brokers and its topics. Those on retention and replicas are, in OTLP, the Collector's optional ones.

use super::labels::controller;
use super::points::{Value, int, one_if};
use super::{Detail, OFFSET, Rows, SnapshotMetric, gauge, metric};

const PARTITION: &str = "{partition}";

/// Kafka's own -1 stands for no limit.
fn whole_seconds(millis: i64) -> Option<Value> {
    int(if millis < 0 { -1 } else { millis / 1_000 })
}

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "lagline_cluster_info",
            gauge("lagline.cluster.info", ""),
            "1, with the cluster's id and the newest release whose requests it offers.",
            Rows::ClusterInfo(|it| one_if(it.cluster.is_some())),
        ),
        metric(
            "lagline_controller_id",
            gauge("lagline.controller_id", ""),
            "Node id of the active controller, which need not be a broker.",
            Rows::Cluster(|it| int(controller(it)?)),
        ),
        metric(
            "lagline_broker_info",
            gauge("lagline.broker.info", ""),
            "1 for each broker, fenced or not, with its rack.",
            Rows::BrokerInfo(|_| int(true)),
        ),
        metric(
            "lagline_broker_up",
            gauge("lagline.broker.up", ""),
            "1 if the broker answered throughout the cycle, else 0.",
            Rows::Broker(|it| int(it.answering)),
        ),
        metric(
            "lagline_broker_fenced",
            gauge("lagline.broker.fenced", ""),
            "1 if the broker is registered but kept out of the cluster. Before Kafka 4.0 such a one has no series.",
            Rows::Broker(|it| int(it.fenced)),
        ),
        metric(
            "lagline_broker_retention_seconds",
            gauge("kafka.broker.log_retention_period", "s"),
            "The broker's default retention time. -1 is no limit. In OTLP its one attribute is broker.",
            Rows::BrokerSetting(|it| whole_seconds(it.retention_ms?)),
        ),
        metric(
            "lagline_broker_size_bytes",
            gauge("lagline.broker.size", "By"),
            "Size of all partitions on the broker, whatever the filters.",
            Rows::Broker(|it| int(it.size_bytes()?)),
        ),
        metric(
            "lagline_log_dir_up",
            gauge("lagline.log_dir.up", ""),
            "1 unless the log directory is offline.",
            Rows::Directory(|it| int(it.size_bytes.is_some())),
        ),
        metric(
            "lagline_log_dir_size_bytes",
            gauge("lagline.log_dir.size", "By"),
            "Size of the partitions in the log directory.",
            Rows::Directory(|it| int(it.size_bytes?)),
        ),
        metric(
            "lagline_log_dir_free_bytes",
            gauge("lagline.log_dir.free", "By"),
            "Usable space on its volume, which other directories may share. From Kafka 3.3.",
            Rows::Directory(|it| int(it.free_bytes?)),
        ),
        metric(
            "lagline_log_dir_capacity_bytes",
            gauge("lagline.log_dir.capacity", "By"),
            "Size of that volume.",
            Rows::Directory(|it| int(it.capacity_bytes?)),
        ),
        metric(
            "lagline_topic_size_bytes",
            gauge("lagline.topic.size", "By"),
            "Size of all the topic's replicas on the brokers' disks. Absent unless each was found.",
            Rows::Topic(|it| int(it.size_bytes?)),
        ),
        metric(
            "lagline_topic_info",
            gauge("lagline.topic.info", ""),
            "1, with a label for each of --topic-settings.keys, such as cleanup_policy.",
            Rows::TopicInfo(|it| one_if(it.settings.is_some())),
        ),
        metric(
            "lagline_topic_retention_seconds",
            gauge("kafka.topic.log_retention_period", "s"),
            "The topic's retention.ms, in whole seconds. -1 is no limit.",
            Rows::Topic(|it| whole_seconds(it.settings.as_ref()?.retention_ms()?)),
        ),
        metric(
            "lagline_topic_retention_bytes",
            gauge("kafka.topic.log_retention_size", "By"),
            "The topic's retention.bytes, which holds for each partition. -1 is no limit.",
            Rows::Topic(|it| int(it.settings.as_ref()?.retention_bytes()?.max(-1))),
        ),
        metric(
            "lagline_topic_min_insync_replicas",
            gauge("kafka.topic.min_insync_replicas", "{replicas}"),
            "The topic's min.insync.replicas.",
            Rows::Topic(|it| int(it.settings.as_ref()?.min_in_sync()?)),
        ),
        metric(
            "lagline_topic_replication_factor",
            gauge("kafka.topic.replication_factor", "{replicas}"),
            "Replicas of the topic's first partition.",
            Rows::Topic(|it| int(it.totals.replicas)),
        ),
        metric(
            "lagline_topic_offline_partitions",
            gauge("lagline.topic.offline_partitions", PARTITION),
            "Partitions without a leader.",
            Rows::Topic(|it| int(it.totals.offline)),
        ),
        metric(
            "lagline_topic_under_min_isr_partitions",
            gauge("lagline.topic.under_min_isr_partitions", PARTITION),
            "Partitions that refuse writes with acks=all: they have no leader, or fewer replicas in sync than min.insync.replicas. Kafka 3.7 and later cap that minimum at the number of replicas.",
            Rows::Topic(|it| int(it.totals.under_min_in_sync?)),
        ),
        metric(
            "lagline_topic_retained_offsets",
            gauge("lagline.topic.retained_offsets", OFFSET),
            "End less start, over all partitions: the message count, unless it is compacted or transactional.",
            Rows::Topic(|it| int(it.totals.retained_offsets()?)),
        ),
        metric(
            "lagline_partition_retained_offsets",
            gauge("lagline.partition.retained_offsets", OFFSET),
            "The same for one partition. Only with --metrics.detail=partition.",
            Rows::Partition(|it| int(it.bounds.end?.checked_sub(it.bounds.start?)?)),
        )
        .only_from(Detail::Partition),
        metric(
            "lagline_topic_groups",
            gauge("lagline.topic.groups", "{group}"),
            "Watched groups with a commit or an assignment on the topic. Absent while some may be missing, and with shards.",
            Rows::Topic(|it| int(it.totals.groups?)),
        ),
    ]
}
