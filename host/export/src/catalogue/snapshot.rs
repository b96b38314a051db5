//! Metrics about Kafka: kafka_exporter's names, which in OTLP are the Collector's, and then lagline's own.

use lagline_engine::snapshot::Totals;

use super::{Names, OtlpName, Rows, gauge, sum};

pub(crate) struct SnapshotMetric {
    pub names: Names,
    pub rows: Rows,
}

const fn metric(prometheus: &'static str, otlp: Option<OtlpName>, help: &'static str, rows: Rows) -> SnapshotMetric {
    SnapshotMetric { names: Names { prometheus, otlp, help }, rows }
}

const OFFSET: &str = "{offset}";

pub(crate) static SNAPSHOT: &[SnapshotMetric] = &[
    metric(
        "kafka_brokers",
        sum("kafka.brokers", "{brokers}"),
        "Brokers in the cluster's metadata, answering or not.",
        Rows::Cluster(|it| it.brokers.into()),
    ),
    metric("kafka_broker_info", None, "1 for each broker, with its advertised address.", Rows::Broker(|_| 1)),
    metric(
        "kafka_topic_partitions",
        sum("kafka.topic.partitions", "{partitions}"),
        "Partitions of the topic, with or without a leader.",
        Rows::Topic(|it| it.partition_count.into()),
    ),
    metric(
        "kafka_topic_partition_current_offset",
        gauge("kafka.partition.current_offset", OFFSET),
        "End offset: the high watermark.",
        Rows::Partition(|it| it.bounds.end),
    ),
    metric(
        "kafka_topic_partition_oldest_offset",
        gauge("kafka.partition.oldest_offset", OFFSET),
        "Log start offset.",
        Rows::Partition(|it| it.bounds.start),
    ),
    metric(
        "kafka_topic_partition_leader",
        None,
        "Id of the leading broker. Absent without a leader.",
        Rows::Partition(|it| it.leader?.broker.try_into().ok()),
    ),
    metric(
        "kafka_topic_partition_replicas",
        sum("kafka.partition.replicas", "{replicas}"),
        "Replicas assigned.",
        Rows::Partition(|it| Some(it.replicas.into())),
    ),
    metric(
        "kafka_topic_partition_in_sync_replica",
        sum("kafka.partition.replicas_in_sync", "{replicas}"),
        "Replicas in sync.",
        Rows::Partition(|it| Some(it.in_sync.into())),
    ),
    metric(
        "kafka_topic_partition_leader_is_preferred",
        None,
        "1 if the first replica leads, else 0.",
        Rows::Partition(|it| Some(it.leader.is_some_and(|leader| leader.preferred).into())),
    ),
    metric(
        "kafka_topic_partition_under_replicated_partition",
        None,
        "1 if fewer replicas are in sync than assigned, else 0.",
        Rows::Partition(|it| Some((it.in_sync < it.replicas).into())),
    ),
    metric(
        "kafka_consumergroup_members",
        sum("kafka.consumer_group.members", "{members}"),
        "Members of the group. Absent when it could not be described.",
        Rows::Group(|it| it.member_count.map(u64::from)),
    ),
    metric(
        "kafka_consumergroup_current_offset",
        gauge("kafka.consumer_group.offset", OFFSET),
        "The group's committed offset.",
        Rows::Position(|it| it.commit),
    ),
    metric(
        "kafka_consumergroup_current_offset_sum",
        gauge("kafka.consumer_group.offset_sum", OFFSET),
        "Sum of the committed offsets that could be read.",
        Rows::MarkedSum(Totals::commits_of_those_read),
    ),
    metric(
        "kafka_consumergroup_lag",
        gauge("kafka.consumer_group.lag", OFFSET),
        "Offsets from the commit to the end, never below 0. Compaction and transactions leave fewer records than \
         offsets.",
        Rows::Position(|it| it.lag.offsets()),
    ),
    metric(
        "kafka_consumergroup_lag_sum",
        gauge("kafka.consumer_group.lag_sum", OFFSET),
        "Sum of the lags that could be read, in offsets, not records.",
        Rows::Subscription(Totals::lag_of_those_read),
    ),
    metric(
        "lagline_lag_offsets",
        gauge("lagline.lag_offsets", OFFSET),
        "Lag of the group on the topic, in offsets, not records. Absent unless every partition was read.",
        Rows::Subscription(Totals::lag),
    ),
    metric(
        "lagline_ahead_offsets",
        gauge("lagline.ahead_offsets", OFFSET),
        "Offsets by which commits lie past the end. Absent unless every partition was read.",
        Rows::Subscription(Totals::ahead),
    ),
    metric(
        "lagline_lost_offsets",
        gauge("lagline.lost_offsets", OFFSET),
        "Offsets by which commits lie before the log start: deleted unread. Absent unless every partition was read.",
        Rows::Subscription(Totals::lost),
    ),
    metric(
        "lagline_uncommitted_partitions",
        gauge("lagline.uncommitted_partitions", "{partition}"),
        "Partitions of the topic on which the group has no commit. They have no lag.",
        Rows::Subscription(|it| Some(it.uncommitted_partitions().into())),
    ),
    metric(
        "lagline_unknown_partitions",
        gauge("lagline.unknown_partitions", "{partition}"),
        "Partitions of the topic whose lag could not be read.",
        Rows::Subscription(|it| Some(it.unknown_partitions().into())),
    ),
    metric(
        "lagline_group_lag_offsets",
        gauge("lagline.group.lag_offsets", OFFSET),
        "Lag of the group on all its topics, in offsets, not records. Absent unless every partition was read.",
        Rows::Group(|it| it.totals.lag()),
    ),
    metric(
        "lagline_group_info",
        gauge("lagline.group.info", ""),
        "1 for each group, readable or not, with its type and state.",
        Rows::GroupInfo,
    ),
    metric(
        "lagline_unknown_groups",
        gauge("lagline.unknown_groups", "{group}"),
        "Groups whose commits could not be read.",
        Rows::Cluster(|it| it.unknown_groups.into()),
    ),
    metric(
        "lagline_unsupported_groups",
        gauge("lagline.unsupported_groups", "{group}"),
        "Groups of a type whose members or lag lagline cannot read.",
        Rows::Cluster(|it| it.unsupported_groups.into()),
    ),
    metric(
        "lagline_group_listing_complete",
        gauge("lagline.group_listing_complete", ""),
        "1 if every coordinator listed all its groups. At 0, groups that lagline has never seen may be missing.",
        Rows::Cluster(|it| it.listing_complete.into()),
    ),
    metric(
        "lagline_broker_up",
        gauge("lagline.broker.up", ""),
        "1 if the broker answered throughout the cycle, else 0.",
        Rows::Broker(|it| it.answering.into()),
    ),
];
