//! The counters and histograms that the runtime keeps about lagline itself.

mod end_to_end;
mod kafka_traffic;
mod log_lines;
mod offsets_topic;
mod plugin_inputs;
mod plugin_reloads;
mod scrape_period;
mod shards;

use lagline_export::instruments::Definition;

pub use self::end_to_end::EndToEndMeter;
pub use self::kafka_traffic::{TrafficMeter, timestamp_lookups};
pub use self::log_lines::{count_dropped_log_line, count_log_line, register_log_metrics};
pub use self::offsets_topic::OffsetsTopicMeter;
pub use self::plugin_inputs::observe_inputs;
pub use self::plugin_reloads::ReloadCounters;
pub use self::scrape_period::observe_scrape_period;
pub use self::shards::observe_shards;

/// The runtime's metrics, for the metrics reference.
pub static METRICS: &[&Definition] = &[
    &scrape_period::SCRAPE_PERIOD,
    &shards::SHARDS,
    &kafka_traffic::REQUESTS,
    &kafka_traffic::THROTTLE_TIME,
    &kafka_traffic::TIMESTAMP_LOOKUPS,
    &kafka_traffic::KMINION_REQUESTS,
    &kafka_traffic::KMINION_RESPONSES,
    &kafka_traffic::KMINION_SENT_BYTES,
    &kafka_traffic::KMINION_RECEIVED_BYTES,
    &offsets_topic::IN_USE,
    &offsets_topic::RECORDS,
    &offsets_topic::UNREAD_OFFSETS,
    &offsets_topic::PARTITIONS_BEHIND,
    &offsets_topic::KEYS,
    &offsets_topic::KMINION_RECORDS,
    &plugin_inputs::AGE,
    &plugin_inputs::STALE,
    &plugin_reloads::RELOADS,
    &plugin_reloads::RELOAD_FAILURES,
    &end_to_end::WRITES,
    &end_to_end::WRITE_FAILURES,
    &end_to_end::RECEIVED,
    &end_to_end::LOST,
    &end_to_end::COMMIT_FAILURES,
    &end_to_end::WRITE_TIME,
    &end_to_end::ROUND_TRIP_TIME,
    &end_to_end::COMMIT_TIME,
    &end_to_end::KMINION_IN_FLIGHT,
    &end_to_end::KMINION_WRITES,
    &end_to_end::KMINION_WRITE_FAILURES,
    &end_to_end::KMINION_RECEIVED,
    &end_to_end::KMINION_LOST,
    &end_to_end::KMINION_COMMITS,
    &end_to_end::KMINION_COMMIT_FAILURES,
    &end_to_end::KMINION_WRITE_TIME,
    &end_to_end::KMINION_ROUND_TRIP_TIME,
    &end_to_end::KMINION_COMMIT_TIME,
    &log_lines::DROPPED_LINES,
    &log_lines::KMINION_LINES,
];
