//! lagline's metrics about lag, rates and consumer status, and about how complete these figures are.

use lagline_engine::model::{Figure, Infinity, figures};
use lagline_engine::with_figures;

use super::names::{OFFSET, gauge};
use super::points::{FigureValue, Level, Rows, Value, float, int};
use super::scheme::Detail;
use super::snapshot_metric::{SnapshotMetric, metric};

const RATE: &str = "{offset}/s";

/// For each level: what follows `lagline_` in Prometheus, what follows `lagline.` in OTLP, and the detail that it needs.
pub(super) const LEVELS: [(Level, &str, &str, Detail); 4] = [
    (Level::Subscription, "", "", Detail::Subscription),
    (Level::Group, "group_", "group.", Detail::Subscription),
    (Level::Member, "member_", "member.", Detail::Member),
    (Level::Position, "partition_", "partition.", Detail::Partition),
];

pub(super) fn metrics() -> Vec<SnapshotMetric> {
    LEVELS.into_iter().flat_map(figures).chain(others()).collect()
}

/// Pairs each entry of the table of figures with a function that reads the figure.
macro_rules! figure_values {
    ($([$name:ident, $accessor:ident, $plugin_column:literal])*) => {
        [$((&figures::$name, (|_, trend| point_value(figures::$name.infinity, trend.$accessor()?)) as FigureValue)),*]
    };
}

/// The figures that every level has: the offset figures, those of the table of figures, and the status.
pub(super) fn figures((level, infix, otlp_infix, detail): (Level, &str, &str, Detail)) -> Vec<SnapshotMetric> {
    // The catalogue is built once and lives as long as the process, so its names can be leaked.
    let named = |name: &str, otlp: &str, unit, help, rows| {
        let name = format!("lagline_{infix}{name}").leak();
        let otlp = format!("lagline.{otlp_infix}{otlp}").leak();
        metric(name, gauge(otlp, unit), help, rows).only_from(detail)
    };
    let figure = |name, otlp, unit, help, value: FigureValue| named(name, otlp, unit, help, Rows::Figure(level, value));
    let mut metrics = vec![
        figure(
            "lag_offsets",
            "lag_offsets",
            OFFSET,
            "Consumer lag: the end offset minus the committed offset, summed over partitions. The lag counts offsets, \
             not records.",
            |totals, _| int(totals.lag()?),
        ),
        figure(
            "ahead_offsets",
            "ahead_offsets",
            OFFSET,
            "Offsets by which committed offsets lie beyond the end offset, summed over partitions.",
            |totals, _| int(totals.ahead()?),
        ),
        figure(
            "lost_offsets",
            "lost_offsets",
            OFFSET,
            "Offsets that were deleted before they were consumed: the log start offset minus a lower committed \
             offset, summed over partitions.",
            |totals, _| int(totals.lost()?),
        ),
    ];
    for (definition, value) in with_figures!(figure_values) {
        metrics.push(figure(definition.prometheus, definition.otlp, definition.unit, help(definition), value));
    }
    metrics.push(named(
        "status",
        "status",
        "",
        "Always 1, labelled with the worst consumer status among the partitions that the series covers.",
        Rows::Status(level),
    ));
    metrics
}

fn help(figure: &Figure) -> &'static str {
    let description = figure.description;
    match figure.infinity {
        Infinity::Never => description,
        Infinity::ExportedWhen(condition) => format!("{description} +Inf when {condition}.").leak(),
        Infinity::OmittedWhen(condition) => format!("{description} Absent when unknown, or when {condition}.").leak(),
    }
}

#[inline(always)]
fn point_value(infinity: Infinity, value: f64) -> Option<Value> {
    if matches!(infinity, Infinity::OmittedWhen(_)) && !value.is_finite() {
        return None;
    }
    float(value)
}

/// The metrics that exist at only one level.
pub(super) fn others() -> Vec<SnapshotMetric> {
    let newest_timestamp = metric(
        "lagline_newest_record_timestamp_seconds",
        gauge("lagline.newest_record_timestamp", "s"),
        "Newest record timestamp in the partition as of the previous cycle, in Unix seconds. Needs \
             --metrics.detail=partition.",
        Rows::Partition(|partition| float(partition.newest_timestamp_ms? as f64 / 1e3)),
    );
    vec![
        metric(
            "lagline_uncommitted_partitions",
            gauge("lagline.uncommitted_partitions", "{partition}"),
            "Partitions of the topic on which the group has no commit. Such partitions have no lag.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.uncommitted_partitions())),
        ),
        metric(
            "lagline_unknown_partitions",
            gauge("lagline.unknown_partitions", "{partition}"),
            "Partitions of the topic on which the group's lag could not be read.",
            Rows::Figure(Level::Subscription, |totals, _| int(totals.unknown_partitions())),
        ),
        metric(
            "lagline_topic_produced_offsets_per_second",
            gauge("lagline.topic.produced_offsets", RATE),
            "Offsets produced to the topic per second, averaged over the rate window.",
            Rows::Topic(|topic| float(topic.produce_rate?)),
        ),
        newest_timestamp.only_from(Detail::Partition),
        metric(
            "lagline_unknown_groups",
            gauge("lagline.unknown_groups", "{group}"),
            "Groups whose committed offsets could not be read.",
            Rows::Shard(|snapshot| int(snapshot.summary.unknown_groups)),
        ),
        metric(
            "lagline_unsupported_groups",
            gauge("lagline.unsupported_groups", "{group}"),
            "Groups whose members or lag cannot be read, because the broker or lagline's Kafka client does not \
             support that.",
            Rows::Shard(|snapshot| int(snapshot.summary.unsupported_groups)),
        ),
        metric(
            "lagline_imprecise_positions",
            gauge("lagline.imprecise_positions", "{position}"),
            "Positions (one group on one partition) whose lag in seconds is unknown, or less certain than the \
             tolerance.",
            Rows::Shard(|snapshot| int(snapshot.summary.imprecise_positions)),
        ),
        metric(
            "lagline_group_listing_complete",
            gauge("lagline.group_listing_complete", ""),
            "1 if every coordinator listed all its groups and no failing plugin caused rows to be left out. At 0, \
             groups may be missing.",
            Rows::Shard(|snapshot| int(snapshot.summary.listing_complete)),
        ),
    ]
}
