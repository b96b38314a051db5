//! The table of the figures that every position, subscription, member and group has.
//!
//! An entry gives a figure its field on [`Trend`], its roll-up, its packed column, its metrics at all four levels, its
//! field in the API and in recordings, its plugin column, and its accessor in the plugin SDK. [`Figure`] explains the
//! keys, and `docs/development.md` shows how to add a figure.
//!
//! A figure's value comes from one of three sources:
//!
//! - `stored` names a field that the analyzer sets. The field takes a column in each packed position.
//! - `derived` names a field that takes no column, because `PositionRow::position` works it out on each read.
//! - `computed` is an expression over the other fields of the trend. Such a figure has no field and is not recorded.
//!
//! The names are released, and the API and recordings keep the order of the entries, so a new entry goes last.

use super::course::Course;
use super::figure_definition::{Figure, Infinity, RollUp, define_figures};
use super::status::Status;
use super::time_lag::TimeLag;

define_figures! {
    LAG_SECONDS {
        description: "Consumer lag in time: how long the oldest unread record has waited.",
        computed: |trend| trend.time_lag.map(|lag| lag.seconds),
        unit: "s",
        roll_up: Max,
        infinity: Never,
        prometheus: "lag_seconds",
        otlp: "lag",
        api_field: lag_seconds,
        plugin_column: "seconds",
        sdk_accessor: seconds,
    }

    LAG_UNCERTAINTY {
        description: "Width of the range in which the true lag in seconds lies.",
        computed: |trend| trend.time_lag.map(|lag| lag.uncertainty()),
        unit: "s",
        roll_up: Recomputed,
        infinity: ExportedWhen("the reported lag is only a lower bound"),
        prometheus: "lag_uncertainty_seconds",
        otlp: "lag_uncertainty",
        api_field: lag_uncertainty_seconds,
        plugin_column: "uncertainty-seconds",
        sdk_accessor: uncertainty_seconds,
    }

    STALLED {
        description: "How long a committed offset has not moved while records were waiting.",
        stored: stalled,
        recording_key: "stalled",
        unit: "s",
        roll_up: Max,
        infinity: Never,
        prometheus: "stalled_seconds",
        otlp: "stalled",
        api_field: stalled_seconds,
        plugin_column: "stalled-seconds",
        sdk_accessor: stalled_seconds,
    }

    CONSUME_RATE {
        description: "Offsets consumed per second, averaged over the rate window.",
        stored: consume_rate,
        recording_key: "consume_rate",
        unit: "{offset}/s",
        roll_up: Sum,
        infinity: Never,
        prometheus: "consumed_offsets_per_second",
        otlp: "consumed_offsets",
        api_field: consumed_per_second,
        plugin_column: "consume-rate",
        sdk_accessor: consume_rate,
    }

    PRODUCE_RATE {
        description: "Offsets produced per second to the partitions on which the group has a commit, \
            averaged over the rate window.",
        derived: produce_rate,
        recording_key: "produce_rate",
        unit: "{offset}/s",
        roll_up: Sum,
        infinity: Never,
        prometheus: "produced_offsets_per_second",
        otlp: "produced_offsets",
        api_field: produced_per_second,
        plugin_column: "produce-rate",
        sdk_accessor: produce_rate,
    }

    CATCH_UP {
        description: "Estimated time until the slowest partition has caught up, at the current rates.",
        derived: catch_up,
        recording_key: "catch_up",
        unit: "s",
        roll_up: Max,
        infinity: ExportedWhen("the lag is not shrinking"),
        prometheus: "catch_up_seconds",
        otlp: "catch_up",
        api_field: catch_up_seconds,
        plugin_column: "catch-up-seconds",
        sdk_accessor: catch_up_seconds,
    }

    RETENTION_HEADROOM {
        description: "Time until retention, by time or by size, may delete the oldest unread record.",
        stored: retention_headroom,
        recording_key: "retention_headroom",
        unit: "s",
        roll_up: Min,
        infinity: OmittedWhen("retention is unlimited, or is by size and nothing is produced"),
        prometheus: "retention_headroom_seconds",
        otlp: "retention_headroom",
        api_field: retention_headroom_seconds,
        plugin_column: "retention-headroom-seconds",
        sdk_accessor: retention_headroom_seconds,
    }

    STALLED_UNCERTAINTY {
        description: "How much longer than reported a committed offset may have stood still, which is usually 0.",
        stored: stalled_uncertainty,
        recording_key: "stalled_uncertainty",
        unit: "s",
        roll_up: Max,
        infinity: ExportedWhen("the stalled time is only a lower bound"),
        prometheus: "stalled_uncertainty_seconds",
        otlp: "stalled_uncertainty",
        api_field: stalled_uncertainty_seconds,
        plugin_column: "stalled-uncertainty-seconds",
        sdk_accessor: stalled_uncertainty_seconds,
    }

    STUCK_PARTITIONS {
        description: "Partitions that have a committed offset, and are known to be stalled or stopped.",
        derived: stuck_partitions,
        recording_key: "stuck_partitions",
        unit: "{partition}",
        roll_up: Sum,
        infinity: Never,
        prometheus: "stuck_partitions",
        otlp: "stuck_partitions",
        api_field: stuck_partitions,
        plugin_column: "stuck-partitions",
        sdk_accessor: stuck_partitions,
    }

    UNCHECKED_PARTITIONS {
        description: "Partitions whose lag in seconds assumes that timestamps are in order, because the waiting \
            record's own timestamp could not be checked.",
        stored: unchecked_partitions,
        recording_key: "unchecked_partitions",
        unit: "{partition}",
        roll_up: Sum,
        infinity: Never,
        prometheus: "unchecked_partitions",
        otlp: "unchecked_partitions",
        api_field: unchecked_partitions,
        plugin_column: "unchecked-partitions",
        sdk_accessor: unchecked_partitions,
    }
}
