//! kafka_exporter's flags that have nothing left to do. They are accepted, so that its command line works as it is.

use clap::{ArgAction, Args};

use super::values;

pub const HEADING: &str = "Accepted from kafka_exporter, with no effect";

#[derive(Args)]
pub struct Idle {
    /// Versions are agreed with each broker
    #[arg(long = "kafka.version", value_name = "TEXT")]
    kafka_version: Option<String>,
    /// Watching never creates a topic
    #[arg(long = "kafka.allow-auto-topic-creation")]
    allow_auto_topic_creation: bool,
    /// Every cycle reads the metadata
    #[arg(long = "refresh.metadata", value_name = "TEXT")]
    refresh_metadata: Option<String>,
    /// Scrapes come from memory
    #[arg(long = "concurrent.enable")]
    concurrent: bool,
    /// Requests are batched by broker
    #[arg(long = "topic.workers", value_name = "TEXT")]
    topic_workers: Option<String>,
    /// Requests are batched by broker
    #[arg(long = "group.workers", value_name = "TEXT")]
    group_workers: Option<String>,
    /// See --kafka.timeout
    #[arg(long = "group.metrics.timeout", value_name = "TEXT")]
    group_metrics_timeout: Option<String>,
    /// Every supported broker needs the handshake
    #[arg(long = "sasl.handshake", value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = values::flag)]
    sasl_handshake: bool,
    /// Kerberos's library uses FAST only when it is set up for it
    #[arg(long = "sasl.disable-PA-FX-FAST")]
    disable_fast: bool,
    /// There is no Sarama. librdkafka's lines show at --log.level=debug
    #[arg(long = "log.enable-sarama")]
    enable_sarama: bool,
    /// lagline never talks to ZooKeeper
    #[arg(long = "zookeeper.server", value_name = "TEXT")]
    zookeeper_servers: Vec<String>,
    /// Refused when it is on: offsets kept in ZooKeeper are not read
    #[arg(long = "use.consumelag.zookeeper", value_name = "BOOL", default_value = "false", action = ArgAction::Set, value_parser = no_zookeeper)]
    use_zookeeper: bool,
}

fn no_zookeeper(text: &str) -> Result<bool, &'static str> {
    let refusal =
        "lagline does not read offsets kept in ZooKeeper: leave this out, and keep kafka_exporter for such groups";
    if values::flag(text)? { Err(refusal) } else { Ok(false) }
}
