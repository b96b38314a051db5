//! What there is to say of groups beside their lag.
//!
//! In OTLP the counts are gauges: a counter needs a start time, which a chunk of a snapshot does not keep.

use lagline_engine::snapshot::{CommitHistory, Group};

use super::points::{Value, float, int};
use super::{Detail, Rows, SnapshotMetric, gauge, metric};

const MEMBER: &str = "{member}";
const PARTITION: &str = "{partition}";

pub(super) fn idle_members(group: &Group) -> Option<u32> {
    group.member_count?.checked_sub(group.assigned_member_count?)
}

pub(super) fn commit_count(history: Option<CommitHistory>) -> Option<Value> {
    int(history?.count.get())
}

fn last_commit(history: Option<CommitHistory>) -> Option<Value> {
    float(Some(history?.last_unix_ms).filter(|&at| at > 0)? as f64 / 1e3)
}

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "lagline_group_info",
            gauge("lagline.group.info", ""),
            "1 for each group, readable or not, with its type, state, assignor and protocol type.",
            Rows::GroupInfo(|_| int(true)),
        ),
        metric(
            "lagline_group_coordinator_id",
            gauge("lagline.group.coordinator_id", ""),
            "Id of the broker that coordinates the group.",
            Rows::Group(|it| int(it.coordinator?)),
        ),
        metric(
            "lagline_group_assigned_members",
            gauge("lagline.group.assigned_members", MEMBER),
            "Members that hold a partition. Absent when an assignment cannot be read.",
            Rows::Group(|it| int(it.assigned_member_count?)),
        ),
        metric(
            "lagline_group_idle_members",
            gauge("lagline.group.idle_members", MEMBER),
            "Members that hold none.",
            Rows::Group(|it| int(idle_members(it)?)),
        ),
        metric(
            "lagline_group_rebalances_total",
            gauge("lagline.group.rebalances", "{rebalance}"),
            "Rebalances that lagline has seen. Several between two cycles count as one.",
            Rows::Group(|it| int(it.rebalances?)),
        ),
        metric(
            "lagline_assigned_members",
            gauge("lagline.assigned_members", MEMBER),
            "Members that hold a partition of the topic.",
            Rows::Subscription(|it| int(it.assigned?.members)),
        ),
        metric(
            "lagline_assigned_partitions",
            gauge("lagline.assigned_partitions", PARTITION),
            "Partitions of the topic that they hold. In a share group one counts for each holder.",
            Rows::Subscription(|it| int(it.assigned?.partitions)),
        ),
        metric(
            "lagline_member_partitions",
            gauge("lagline.member.partitions", PARTITION),
            "Partitions that the member holds. From --metrics.detail=member.",
            Rows::Member(|it| int(it.partition_count?)),
        )
        .only_from(Detail::Member),
        metric(
            "lagline_partition_owner",
            gauge("lagline.partition.owner", ""),
            "1, with the member that owns the partition. Only with --metrics.owners, and not in share groups.",
            Rows::Ownership,
        ),
        metric(
            "lagline_group_commits_total",
            gauge("lagline.group.commits", "{commit}"),
            "Commits read from the offsets topic, one for each partition. This and the rest need --offsets.source=topic.",
            Rows::Group(|it| commit_count(it.commit_history)),
        ),
        metric(
            "lagline_group_last_commit_timestamp_seconds",
            gauge("lagline.group.last_commit_timestamp", "s"),
            "When the group last committed, whether or not an offset moved, in Unix seconds.",
            Rows::Group(|it| last_commit(it.commit_history)),
        ),
        metric(
            "lagline_last_commit_timestamp_seconds",
            gauge("lagline.last_commit_timestamp", "s"),
            "The same on one topic.",
            Rows::Subscription(|it| last_commit(it.commit_history)),
        ),
        metric(
            "lagline_partition_last_commit_timestamp_seconds",
            gauge("lagline.partition.last_commit_timestamp", "s"),
            "The same on one partition. Only with --metrics.detail=partition.",
            Rows::Position(|_, it| last_commit(it.commit_history)),
        )
        .only_from(Detail::Partition),
        metric(
            "lagline_partition_commits_total",
            gauge("lagline.partition.commits", "{commit}"),
            "Commits on one partition. Only with --metrics.detail=partition.",
            Rows::Position(|_, it| commit_count(it.commit_history)),
        )
        .only_from(Detail::Partition),
        metric(
            "lagline_member_session_timeout_seconds",
            gauge("lagline.member.session_timeout", "s"),
            "Session timeout of a member that speaks the classic protocol. From --metrics.detail=member.",
            Rows::Member(|it| float(f64::from(it.session_timeout_ms?) / 1e3)),
        )
        .only_from(Detail::Member),
    ]
}
