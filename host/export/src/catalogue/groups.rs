//! lagline's metrics about groups, other than their lag.

use lagline_engine::model::{CommitHistory, Group};

use super::names::{counter, gauge};
use super::points::{Rows, Value, float, int};
use super::scheme::Detail;
use super::snapshot_metric::{SnapshotMetric, metric};

const MEMBER: &str = "{member}";
const PARTITION: &str = "{partition}";

pub(super) fn idle_members(group: &Group) -> Option<u32> {
    group.member_count?.checked_sub(group.assigned_member_count?)
}

pub(super) fn commit_count(history: Option<CommitHistory>) -> Option<Value> {
    int(history?.count.get())
}

fn last_commit(history: Option<CommitHistory>) -> Option<Value> {
    match history?.last_unix_ms {
        0 => None,
        unix_ms => float(unix_ms as f64 / 1e3),
    }
}

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "lagline_group_info",
            gauge("lagline.group.info", ""),
            "1 for each group, even one that cannot be read, labelled with the group's type, state, assignor and \
             protocol type.",
            Rows::GroupInfo(|_| int(true)),
        ),
        metric(
            "lagline_group_coordinator_id",
            gauge("lagline.group.coordinator_id", ""),
            "Id of the broker that coordinates the group.",
            Rows::Group(|group| int(group.coordinator?)),
        ),
        metric(
            "lagline_group_assigned_members",
            gauge("lagline.group.assigned_members", MEMBER),
            "Members of the group that are assigned at least one partition. Absent when an assignment cannot be read.",
            Rows::Group(|group| int(group.assigned_member_count?)),
        ),
        metric(
            "lagline_group_idle_members",
            gauge("lagline.group.idle_members", MEMBER),
            "Members of the group that are assigned no partition.",
            Rows::Group(|group| int(idle_members(group)?)),
        ),
        metric(
            "lagline_group_rebalances_total",
            counter("lagline.group.rebalances", "{rebalance}"),
            "Rebalances of the group since lagline started. For a classic group the count is a lower bound, unless \
             --offsets.source=topic is set.",
            Rows::Group(|group| int(group.rebalances?)),
        ),
        metric(
            "lagline_group_rebalancing_seconds_total",
            counter("lagline.group.rebalancing_time", "s"),
            "Time that the group has spent rebalancing, estimated from its state in each cycle.",
            Rows::Group(|group| float(group.rebalancing_seconds?)),
        ),
        metric(
            "lagline_group_cause",
            gauge("lagline.group.cause", ""),
            "1 for each group that is further behind than the rhythm of its commits explains, labelled with the cause.",
            Rows::GroupCause,
        ),
        metric(
            "lagline_partition_last_stable_offset",
            gauge("lagline.partition.last_stable_offset", "{offset}"),
            "Last stable offset of the partition. Present only while an open transaction there blocks a group.",
            Rows::BlockedPartition,
        ),
        metric(
            "lagline_assigned_members",
            gauge("lagline.assigned_members", MEMBER),
            "Members of the group that are assigned a partition of the topic.",
            Rows::Subscription(|subscription| int(subscription.assigned?.members)),
        ),
        metric(
            "lagline_assigned_partitions",
            gauge("lagline.assigned_partitions", PARTITION),
            "Partitions of the topic that are assigned to the group's members. In a share group, a partition counts \
             once for each member that it is assigned to.",
            Rows::Subscription(|subscription| int(subscription.assigned?.partitions)),
        ),
        metric(
            "lagline_member_partitions",
            gauge("lagline.member.partitions", PARTITION),
            "Partitions that are assigned to the member. Needs --metrics.detail=member or partition.",
            Rows::Member(|member| int(member.partition_count?)),
        )
        .only_from(Detail::Member),
        metric(
            "lagline_partition_owner",
            gauge("lagline.partition.owner", ""),
            "Always 1, labelled with the group member that owns the partition. Needs --metrics.owners. Share groups \
             have no such series.",
            Rows::Ownership,
        ),
        metric(
            "lagline_group_commits_total",
            counter("lagline.group.commits", "{commit}"),
            "The group's offset commits, counted once for each partition. Needs --offsets.source=topic.",
            Rows::Group(|group| commit_count(group.commit_history)),
        ),
        metric(
            "lagline_group_last_commit_timestamp_seconds",
            gauge("lagline.group.last_commit_timestamp", "s"),
            "Time of the group's last commit, whether or not an offset moved, in Unix seconds. Needs \
             --offsets.source=topic.",
            Rows::Group(|group| last_commit(group.commit_history)),
        ),
        metric(
            "lagline_last_commit_timestamp_seconds",
            gauge("lagline.last_commit_timestamp", "s"),
            "Time of the group's last commit on the topic, in Unix seconds. Needs --offsets.source=topic.",
            Rows::Subscription(|subscription| last_commit(subscription.commit_history)),
        ),
        metric(
            "lagline_partition_last_commit_timestamp_seconds",
            gauge("lagline.partition.last_commit_timestamp", "s"),
            "Time of the group's last commit on the partition, in Unix seconds. Needs --offsets.source=topic and \
             --metrics.detail=partition.",
            Rows::Position(|_, position| last_commit(position.commit_history)),
        )
        .only_from(Detail::Partition),
        metric(
            "lagline_partition_commits_total",
            counter("lagline.partition.commits", "{commit}"),
            "The group's offset commits on the partition. Needs --offsets.source=topic and \
             --metrics.detail=partition.",
            Rows::Position(|_, position| commit_count(position.commit_history)),
        )
        .only_from(Detail::Partition),
        metric(
            "lagline_member_session_timeout_seconds",
            gauge("lagline.member.session_timeout", "s"),
            "Session timeout of a member that uses the classic protocol. Needs --offsets.source=topic, and \
             --metrics.detail=member or partition.",
            Rows::Member(|member| float(f64::from(member.session_timeout_ms?) / 1e3)),
        )
        .only_from(Detail::Member),
    ]
}
