//! The flags of kafka_exporter that have no effect here. lagline accepts them so that its command lines still work.

use clap::builder::{BoolValueParser, TypedValueParser};
use clap::{ArgAction, Args};

#[derive(Args)]
pub struct IgnoredFlags {
    /// Ignored, because lagline negotiates API versions with each broker
    #[arg(long = "kafka.version", value_name = "TEXT")]
    kafka_version: Option<String>,
    /// Ignored, because lagline's metadata requests never create a topic
    #[arg(long = "kafka.allow-auto-topic-creation")]
    allow_auto_topic_creation: bool,
    /// Ignored, because every cycle refreshes the metadata
    #[arg(long = "refresh.metadata", value_name = "TEXT")]
    refresh_metadata: Option<String>,
    /// Ignored, because scrapes are served from memory
    #[arg(long = "concurrent.enable")]
    concurrent: bool,
    /// Ignored, because requests about topics are batched for each broker
    #[arg(long = "topic.workers", value_name = "TEXT")]
    topic_workers: Option<String>,
    /// Ignored, because requests about groups are batched for each broker
    #[arg(long = "group.workers", value_name = "TEXT")]
    group_workers: Option<String>,
    /// Ignored, because --kafka.timeout limits the whole cycle
    #[arg(long = "group.metrics.timeout", value_name = "TEXT")]
    group_metrics_timeout: Option<String>,
    /// Ignored, because every supported broker needs the SASL handshake
    #[arg(long = "sasl.handshake", value_name = "BOOL", default_value = "true", action = ArgAction::Set)]
    #[arg(hide_possible_values = true)]
    sasl_handshake: bool,
    /// Ignored, because the Kerberos library uses FAST only when it is configured to
    #[arg(long = "sasl.disable-PA-FX-FAST")]
    disable_fast: bool,
    /// Ignored, because lagline does not use Sarama. --log.level=debug shows librdkafka's log
    #[arg(long = "log.enable-sarama")]
    enable_sarama: bool,
    /// Ignored, because lagline never connects to ZooKeeper
    #[arg(long = "zookeeper.server", value_name = "TEXT")]
    zookeeper_servers: Vec<String>,
    /// Accepted only as false, because lagline does not read offsets that are stored in ZooKeeper
    #[arg(long = "use.consumelag.zookeeper", value_name = "BOOL", default_value = "false", action = ArgAction::Set)]
    #[arg(hide_possible_values = true, value_parser = BoolValueParser::new().try_map(reject_zookeeper))]
    use_zookeeper: bool,
}

fn reject_zookeeper(is_on: bool) -> Result<bool, &'static str> {
    if is_on {
        return Err(
            "lagline does not read offsets kept in ZooKeeper: remove this flag, and keep kafka_exporter for such groups",
        );
    }
    Ok(false)
}
