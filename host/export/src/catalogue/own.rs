//! lagline's own names.

use super::points::{FigureValue, Level, float, int};
use super::{Detail, OFFSET, Rows, SnapshotMetric, gauge, metric};

const RATE: &str = "{offset}/s";

/// What follows `lagline_` and `lagline.` in a figure's names at each level.
pub(super) const LEVELS: [(Level, &str, &str, Detail); 4] = [
    (Level::Subscription, "", "", Detail::Subscription),
    (Level::Group, "group_", "group.", Detail::Subscription),
    (Level::Member, "member_", "member.", Detail::Member),
    (Level::Position, "partition_", "partition.", Detail::Partition),
];

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    LEVELS.into_iter().flat_map(figures).chain(others()).collect()
}

/// The figures that every level has.
pub(super) fn figures((level, infix, otlp_infix, detail): (Level, &str, &str, Detail)) -> Vec<SnapshotMetric> {
    // The catalogue is built once and lives as long as the process.
    let named = |name: &str, otlp: &str, unit, help, rows| {
        let (name, otlp) = (format!("lagline_{infix}{name}").leak(), format!("lagline.{otlp_infix}{otlp}").leak());
        metric(name, gauge(otlp, unit), help, rows).only_from(detail)
    };
    let figure = |name, otlp, unit, help, value: FigureValue| named(name, otlp, unit, help, Rows::Figure(level, value));
    vec![
        figure("lag_offsets", "lag_offsets", OFFSET, "Lag in offsets, not records.", |totals, _| int(totals.lag()?)),
        figure("ahead_offsets", "ahead_offsets", OFFSET, "Offsets by which commits lie past the end.", |totals, _| {
            int(totals.ahead()?)
        }),
        figure(
            "lost_offsets",
            "lost_offsets",
            OFFSET,
            "Offsets by which commits lie before the log start: deleted unread.",
            |totals, _| int(totals.lost()?),
        ),
        figure("lag_seconds", "lag", "s", "How long the oldest unread record has waited.", |_, trend| {
            float(trend.time_lag?.seconds)
        }),
        figure(
            "lag_uncertainty_seconds",
            "lag_uncertainty",
            "s",
            "Width of the bracket that holds the lag in seconds. +Inf when that lag is only a lower bound.",
            |_, trend| float(trend.time_lag?.uncertainty()),
        ),
        figure(
            "stalled_seconds",
            "stalled",
            "s",
            "How long records have waited with the commit standing still.",
            |_, trend| float(trend.stalled?),
        ),
        figure(
            "consumed_offsets_per_second",
            "consumed_offsets",
            RATE,
            "Offsets consumed a second, over the rate window.",
            |_, trend| float(trend.consume_rate?),
        ),
        figure(
            "produced_offsets_per_second",
            "produced_offsets",
            RATE,
            "Offsets produced a second on the partitions that have a commit, over the rate window.",
            |_, trend| float(trend.produce_rate?),
        ),
        figure(
            "catch_up_seconds",
            "catch_up",
            "s",
            "Time until the lag is 0 at the present rates. +Inf when it is not gaining.",
            |_, trend| float(trend.catch_up?),
        ),
        figure(
            "retention_headroom_seconds",
            "retention_headroom",
            "s",
            "Time until retention may delete the oldest unread record. Absent when that is unknown or never.",
            |_, trend| float(trend.retention_headroom.filter(|it| it.is_finite())?),
        ),
        named("status", "status", "", "1, labelled with the worst status of its positions.", Rows::Status(level)),
    ]
}

pub(super) fn others() -> Vec<SnapshotMetric> {
    let newest_stamp = metric(
        "lagline_newest_record_timestamp_seconds",
        gauge("lagline.newest_record_timestamp", "s"),
        "Newest stamp in the partition, as of the cycle before. Only with --metrics.detail=partition.",
        Rows::Partition(|it| float(it.newest_stamp_ms? as f64 / 1e3)),
    );
    vec![
        metric(
            "lagline_uncommitted_partitions",
            gauge("lagline.uncommitted_partitions", "{partition}"),
            "Partitions of the topic on which the group has no commit. They have no lag.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.uncommitted_partitions())),
        ),
        metric(
            "lagline_unknown_partitions",
            gauge("lagline.unknown_partitions", "{partition}"),
            "Partitions of the topic whose lag could not be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.unknown_partitions())),
        ),
        metric(
            "lagline_topic_produced_offsets_per_second",
            gauge("lagline.topic.produced_offsets", RATE),
            "Offsets produced to the topic a second, over the rate window.",
            Rows::Topic(|it| float(it.produce_rate?)),
        ),
        newest_stamp.only_from(Detail::Partition),
        metric(
            "lagline_unknown_groups",
            gauge("lagline.unknown_groups", "{group}"),
            "Groups whose commits could not be read.",
            Rows::Shard(|it| int(it.summary.unknown_groups)),
        ),
        metric(
            "lagline_unsupported_groups",
            gauge("lagline.unsupported_groups", "{group}"),
            "Groups whose members or lag their broker, or lagline, has no way to tell.",
            Rows::Shard(|it| int(it.summary.unsupported_groups)),
        ),
        metric(
            "lagline_imprecise_positions",
            gauge("lagline.imprecise_positions", "{position}"),
            "Positions whose lag in seconds is not yet, or cannot be, within the tolerance.",
            Rows::Shard(|it| int(it.summary.imprecise_positions)),
        ),
        metric(
            "lagline_group_listing_complete",
            gauge("lagline.group_listing_complete", ""),
            "1 if every coordinator listed all its groups, and no failing plugin left rows out. At 0, groups may be missing.",
            Rows::Shard(|it| int(it.summary.listing_complete)),
        ),
    ]
}
