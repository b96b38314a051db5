//! koffset's names, with lagline's definitions.

use lagline_engine::snapshot::{Position, Snapshot};

use super::points::{Level, Value, float, int};
use super::{Rows, SnapshotMetric, metric};

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    vec![
        metric("koffset_number_of_groups", None, "Groups.", Rows::Shard(|it| int(it.groups.len() as u64))),
        metric(
            "koffset_number_of_group_partitions",
            None,
            "Partitions on which some group has a commit.",
            Rows::Shard(|it| int(it.partitions.iter().filter(|partition| partition.consumed).count() as u64)),
        ),
        metric(
            "koffset_group_info",
            None,
            "1 for each group, with its state and coordinator.",
            Rows::GroupInfo(|_| int(true)),
        ),
        metric("koffset_group_members", None, "Members of the group.", Rows::Group(|it| int(it.member_count?))),
        metric(
            "koffset_group_members_assigned",
            None,
            "Members that hold a partition.",
            Rows::Group(|it| int(it.assigned_member_count?)),
        ),
        metric(
            "koffset_latest_offset",
            None,
            "End offset of a consumed partition.",
            Rows::Partition(|it| int(it.bounds.end.filter(|_| it.consumed)?)),
        ),
        metric(
            "koffset_latest_offset_ts",
            None,
            "Newest stamp in a consumed partition, in Unix seconds.",
            Rows::Partition(|it| float(it.newest_stamp_ms.filter(|_| it.consumed)? as f64 / 1e3)),
        ),
        metric("koffset_group_offset", None, "The group's committed offset.", Rows::Offsets(|commit, _| commit)),
        metric(
            "koffset_group_offset_interpolated_ts",
            None,
            "When the oldest unread record arrived, or the newest stamp when there is none, in Unix seconds.",
            Rows::Position(time_of_the_commit),
        ),
        metric(
            "koffset_group_offset_observed_ts",
            None,
            "When the commit was last seen to change, in Unix seconds.",
            Rows::Position(|snapshot, it| seconds_before(snapshot, it.seconds_since_move?.into())),
        ),
        metric(
            "koffset_group_lag",
            None,
            "Offsets from the commit to the end, which can be more than records.",
            Rows::Offsets(|_, lag| lag.offsets()),
        ),
        metric(
            "koffset_group_lag_seconds",
            None,
            "How long the oldest unread record has waited.",
            Rows::Figure(Level::Position, |_, trend| float(trend.time_lag?.seconds)),
        ),
        metric(
            "koffset_group_offset_stale_seconds",
            None,
            "How long records have waited with the commit standing still.",
            Rows::Figure(Level::Position, |_, trend| float(trend.stalled?)),
        ),
        metric(
            "koffset_group_velocity_records_per_sec",
            None,
            "Offsets consumed a second, over the rate window.",
            Rows::Figure(Level::Position, |_, trend| float(trend.consume_rate?)),
        ),
        metric(
            "koffset_group_catchup_eta_seconds",
            None,
            "Time until the group has caught up, while it is behind and gaining.",
            Rows::Figure(Level::Position, |_, trend| {
                float(trend.catch_up.filter(|&time| time > 0.0 && time.is_finite())?)
            }),
        ),
    ]
}

fn time_of_the_commit(snapshot: &Snapshot, position: &Position) -> Option<Value> {
    match position.trend.time_lag?.seconds {
        0.0 => float(snapshot.partitions[position.partition as usize].newest_stamp_ms? as f64 / 1e3),
        lag => seconds_before(snapshot, lag),
    }
}

fn seconds_before(snapshot: &Snapshot, seconds: f64) -> Option<Value> {
    float((snapshot.taken_at_unix_ms + snapshot.collected_in_ms) as f64 / 1e3 - seconds)
}
