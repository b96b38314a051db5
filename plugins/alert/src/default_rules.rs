//! The rules that apply unless the settings give others. `docs/bundled-plugins.md` lists them.

use serde_json::{Value, json};

pub fn default_rules() -> Value {
    // Kafka's console consumer leaves a group behind at each run.
    let not_console = json!({ "except": { "group": "^console-consumer-" } });
    json!([
        // One rule covers `stalled` and `stopped`. With two, a consumer in a crash loop would page at every restart.
        {
            "name": "KafkaConsumerStuck",
            "match": not_console,
            "status": ["stalled", "stopped"],
            "except-cause": "broker",
            "uncommitted": "exclude",
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
            "annotations": { "summary": "${group} is ${status} on ${topic}: no commit for ${stalled} on ${stuck} of ${partitions} partitions, and ${offsets} offsets wait" },
        },
        {
            "name": "KafkaConsumerLosingData",
            "match": not_console,
            "status": "losing-data",
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
            "annotations": { "summary": "${group} is losing data on ${topic}: ${lost} offsets were deleted unread" },
        },
        {
            "name": "KafkaBrokerBlocksConsumers",
            "per": "broker",
            "for": "2m",
            "match": not_console,
            "only-seen-at-work": true,
            "labels": { "severity": "critical" },
        },
        {
            "name": "KafkaConsumerFallingBehind",
            "match": not_console,
            "status": "falling-behind",
            "except-cause": "broker",
            "labels": { "severity": "warning" },
            "annotations": { "summary": "${group} keeps falling behind on ${topic}: it is ${time} behind, and consumes ${consumed} of ${produced}" },
        },
        {
            "name": "KafkaTopicSilent",
            "per": "topic",
            "silent-after": "1h",
            "for": "10m",
            "labels": { "severity": "warning" },
            "annotations": { "summary": "${topic} has gone silent, after at least an hour of traffic without a break" },
        },
        // A sink that flushes each partition by size, or that keeps its offsets elsewhere, looks the same.
        {
            "name": "KafkaConsumerNeverCommitted",
            "match": not_console,
            "uncommitted": "only",
            "labels": { "severity": "warning" },
            "annotations": { "summary": "${group} holds a partition of ${topic} that has records, and has never committed on it" },
        },
        // A dead service and a nightly job look alike until lagline has seen the group at work.
        {
            "name": "KafkaConsumerInactive",
            "match": not_console,
            "status": "stopped",
            "younger-than": "1d",
            "only-never-seen-at-work": true,
            "labels": { "severity": "warning" },
            "annotations": { "summary": "${group} has no members, and its oldest unread record on ${topic} has waited for ${time}" },
        },
        {
            "name": "KafkaConsumerUndecided",
            "match": not_console,
            "status": "unknown",
            "uncommitted": "exclude",
            "only-readable": true,
            "only-seen-at-work": true,
            "for": "15m",
            "labels": { "severity": "warning" },
            "annotations": { "summary": "lagline cannot tell whether ${group} is stuck on ${topic}: records may be waiting" },
        },
    ])
}
