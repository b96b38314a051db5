//! koffset's metric names, with values as lagline defines them.

use lagline_engine::model::{Position, Snapshot};

use super::points::{Level, Rows, Value, float, int};
use super::snapshot_metric::{SnapshotMetric, metric};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric(
            "koffset_number_of_groups",
            None,
            "Consumer groups that lagline monitors.",
            Rows::Shard(|snapshot| int(snapshot.groups.len() as u64)),
        ),
        metric(
            "koffset_number_of_group_partitions",
            None,
            "Partitions on which some group has a commit.",
            Rows::Shard(|snapshot| {
                int(snapshot.partitions.iter().filter(|partition| partition.consumed).count() as u64)
            }),
        ),
        metric(
            "koffset_group_info",
            None,
            "1 for each group, labelled with the group's state and coordinator.",
            Rows::GroupInfo(|_| int(true)),
        ),
        metric("koffset_group_members", None, "Members of the group.", Rows::Group(|group| int(group.member_count?))),
        metric(
            "koffset_group_members_assigned",
            None,
            "Members of the group that are assigned at least one partition.",
            Rows::Group(|group| int(group.assigned_member_count?)),
        ),
        metric(
            "koffset_latest_offset",
            None,
            "End offset of a partition on which some group has a commit.",
            Rows::Partition(|partition| int(partition.bounds.end.filter(|_| partition.consumed)?)),
        ),
        metric(
            "koffset_latest_offset_ts",
            None,
            "Newest record timestamp in a partition on which some group has a commit, in Unix seconds.",
            Rows::Partition(|partition| {
                float(partition.newest_timestamp_ms.filter(|_| partition.consumed)? as f64 / 1e3)
            }),
        ),
        metric(
            "koffset_group_offset",
            None,
            "The group's committed offset on the partition.",
            Rows::Offsets(|commit, _| commit),
        ),
        metric(
            "koffset_group_offset_interpolated_ts",
            None,
            "Time at which the group's oldest unread record on the partition arrived, in Unix seconds. Without unread \
             records, this is the partition's newest record timestamp.",
            Rows::Position(timestamp_at_commit),
        ),
        metric(
            "koffset_group_offset_observed_ts",
            None,
            "Time at which lagline last saw the group's committed offset on the partition change, in Unix seconds.",
            Rows::Position(|snapshot, position| {
                seconds_before_collection(snapshot, position.seconds_since_move?.into())
            }),
        ),
        metric(
            "koffset_group_lag",
            None,
            "The group's lag on the partition in offsets, which can be more than the number of records.",
            Rows::Offsets(|_, lag| lag.offsets()),
        ),
        metric(
            "koffset_group_lag_seconds",
            None,
            "How long the group's oldest unread record on the partition has waited.",
            Rows::Figure(Level::Position, |_, trend| float(trend.time_lag?.seconds)),
        ),
        metric(
            "koffset_group_offset_stale_seconds",
            None,
            "How long the group's committed offset on the partition has not moved while records were waiting.",
            Rows::Figure(Level::Position, |_, trend| float(trend.stalled?)),
        ),
        metric(
            "koffset_group_velocity_records_per_sec",
            None,
            "Offsets that the group consumes per second on the partition, averaged over the rate window.",
            Rows::Figure(Level::Position, |_, trend| float(trend.consume_rate?)),
        ),
        metric(
            "koffset_group_catchup_eta_seconds",
            None,
            "Estimated time until the group has caught up on the partition. Absent unless the group has lag and that \
             lag is shrinking.",
            Rows::Figure(Level::Position, |_, trend| {
                float(trend.catch_up.filter(|&time| time > 0.0 && time.is_finite())?)
            }),
        ),
    ]
}

fn timestamp_at_commit(snapshot: &Snapshot, position: &Position) -> Option<Value> {
    match position.trend.time_lag?.seconds {
        0.0 => float(snapshot.partitions[position.partition as usize].newest_timestamp_ms? as f64 / 1e3),
        lag => seconds_before_collection(snapshot, lag),
    }
}

fn seconds_before_collection(snapshot: &Snapshot, seconds: f64) -> Option<Value> {
    float((snapshot.taken_at_unix_ms + snapshot.collected_in_ms) as f64 / 1e3 - seconds)
}
