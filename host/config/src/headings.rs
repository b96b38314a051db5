//! The headings that group the settings in `--help` and in `docs/settings.md`. The outputs name their own.

pub const GENERAL: &str = "General";
pub const KAFKA: &str = "Kafka";
pub const TLS: &str = "TLS to Kafka";
pub const SASL: &str = "Authentication to Kafka";
pub const COLLECTION: &str = "Collection";
pub const ANALYSIS: &str = "Time lag, rates and status";
pub const BACKGROUND: &str = "Cluster, brokers and topics";
pub const OFFSETS: &str = "Source of committed offsets";
pub const END_TO_END: &str = "End-to-end probe";
pub const METRICS: &str = "Metrics";
pub const LISTENER: &str = "Listener";
pub const SCALING: &str = "Scaling routes";
pub const PLUGINS: &str = "Plugins";
pub const IGNORED: &str = "Accepted from kafka_exporter, with no effect";

/// The settings under these headings apply to the whole process, so clusters cannot differ in them.
pub const PROCESS_WIDE: [&str; 2] = [GENERAL, LISTENER];
