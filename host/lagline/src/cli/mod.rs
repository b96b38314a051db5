//! Every setting, defined once. `docs/settings.md` is written from these definitions.

mod listen;
#[cfg(test)]
mod reference;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use bytesize::ByteSize;
use clap::{Args, Parser, ValueEnum};
use lagline_engine::{NameFilter, cycle};
use lagline_export::otlp::{self, Compression, Protocol};
use lagline_kafka::Address;
use lagline_sandbox::Limits;

use self::listen::ListenAddress;
use self::values::{Pattern, duration, level, size};
use crate::plugins::PluginArgument;

/// A fast Kafka lag monitor. It collects in the background, passes each snapshot through WebAssembly plugins, and
/// serves Prometheus and OTLP.
#[derive(Parser)]
#[command(version, max_term_width = 120)]
pub struct Cli {
    /// The least severe lines to log: debug, info, warn or error
    #[arg(long = "log.level", value_name = "LEVEL", default_value = "info", value_parser = level)]
    pub log_level: tracing::Level,
    #[command(flatten, next_help_heading = "Kafka")]
    pub kafka: Kafka,
    #[command(flatten, next_help_heading = "Collection")]
    pub collect: Collect,
    #[command(flatten, next_help_heading = "Prometheus")]
    pub web: Web,
    #[command(flatten, next_help_heading = "Plugins")]
    pub plugin: Plugins,
    #[command(flatten, next_help_heading = "OTLP")]
    pub otlp: Otlp,
}

#[derive(Args)]
pub struct Kafka {
    /// A bootstrap address. Repeat the flag, or separate addresses with commas
    #[arg(long = "kafka.server", value_name = "HOST:PORT", default_value = "kafka:9092", value_delimiter = ',')]
    servers: Vec<Address>,
    /// The client id that brokers see
    #[arg(long = "kafka.client-id", value_name = "ID", default_value = "lagline", value_parser = values::client_id)]
    client_id: String,
    /// The deadline for a whole cycle. One broker gets a third of it for each question
    #[arg(id = "kafka.timeout", long = "kafka.timeout", value_name = "DURATION", default_value = "15s", value_parser = duration)]
    timeout: Duration,
    /// Measure lag to the high watermark (read_uncommitted) or to the last stable offset (read_committed)
    #[arg(long = "kafka.isolation", value_name = "LEVEL", default_value = "read_uncommitted", ignore_case = true)]
    isolation: Isolation,
    /// The largest answer accepted from a broker
    #[arg(long = "kafka.max-response-size", value_name = "SIZE", default_value = "128MiB", value_parser = size)]
    max_response_size: ByteSize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

#[derive(Args)]
pub struct Collect {
    /// From the start of one cycle to the start of the next
    #[arg(id = "collect.interval", long = "collect.interval", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub interval: Duration,
    /// The age at which a snapshot is no longer served. By default the longer of 60s and three intervals
    #[arg(long = "collect.stale-after", value_name = "DURATION", value_parser = duration)]
    stale_after: Option<Duration>,
    /// With more positions (pairs of a group and a partition) than this, a cycle fails
    #[arg(long = "collect.max-positions", value_name = "COUNT", default_value = "5000000", value_parser = values::count)]
    max_positions: u32,
    /// Keep only topics whose name matches, anywhere in it
    #[arg(long = "topic.filter", value_name = "REGEX")]
    topic_filter: Option<Pattern>,
    /// Leave out topics whose name matches
    #[arg(long = "topic.exclude", value_name = "REGEX")]
    topic_exclude: Option<Pattern>,
    /// Keep only groups whose id matches, anywhere in it
    #[arg(long = "group.filter", value_name = "REGEX")]
    group_filter: Option<Pattern>,
    /// Leave out groups whose id matches
    #[arg(long = "group.exclude", value_name = "REGEX")]
    group_exclude: Option<Pattern>,
}

#[derive(Args)]
pub struct Web {
    /// Where to serve HTTP. An empty host means every interface
    #[arg(long = "web.listen-address", value_name = "[HOST]:PORT", default_value = ":9308")]
    pub listen_address: ListenAddress,
    /// Give a partition without a commit kafka_exporter's offset and lag of -1, instead of no series
    #[arg(long = "compat.uncommitted-markers")]
    pub uncommitted_markers: bool,
}

#[derive(Args)]
pub struct Plugins {
    /// A bundled plugin (relabel) or a .wasm file, with its settings in YAML or JSON. Repeat it to run several in order
    #[arg(long = "plugin", value_name = "NAME_OR_PATH[=SETTINGS_FILE]")]
    pub plugins: Vec<PluginArgument>,
    /// How long each plugin may take on one snapshot
    #[arg(long = "plugin.timeout", value_name = "DURATION", default_value = "5s", value_parser = duration)]
    time: Duration,
    /// How much memory each plugin may have in all
    #[arg(long = "plugin.max-memory", value_name = "SIZE", default_value = "256MiB", value_parser = size)]
    memory: ByteSize,
    /// How much of lagline's memory one answer from a plugin may take
    #[arg(long = "plugin.max-answer-size", value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    answer: ByteSize,
}

#[derive(Args)]
pub struct Otlp {
    /// The collector's http:// or https:// URL. It turns the push on
    #[arg(long = "otlp.endpoint", value_name = "URL")]
    endpoint: Option<String>,
    /// grpc or http/protobuf. By default grpc for port 4317, else http/protobuf
    #[arg(long = "otlp.protocol", value_name = "PROTOCOL")]
    protocol: Option<Protocol>,
    /// The least time between pushes. By default one follows every cycle
    #[arg(long = "otlp.interval", value_name = "DURATION", value_parser = duration)]
    interval: Option<Duration>,
    /// The deadline for one request, retries included. By default 10s
    #[arg(long = "otlp.timeout", value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// A header for every request. Repeatable. For a secret, prefer OTEL_EXPORTER_OTLP_HEADERS
    #[arg(long = "otlp.header", value_name = "NAME=VALUE")]
    headers: Vec<String>,
    /// gzip or none. By default none
    #[arg(long = "otlp.compression", value_name = "METHOD")]
    compression: Option<Compression>,
    /// PEM certificates to trust instead of the system's
    #[arg(long = "otlp.tls.ca-file", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// A PEM client certificate, for mutual TLS
    #[arg(long = "otlp.tls.cert-file", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// The client certificate's PEM key
    #[arg(long = "otlp.tls.key-file", value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Cli {
    pub fn cycle_settings(&self) -> cycle::Settings {
        let regex = |pattern: &Option<Pattern>| pattern.as_ref().and_then(|pattern| pattern.0.clone());
        let filter = |include, exclude| NameFilter { include: regex(include), exclude: regex(exclude) };
        cycle::Settings {
            topics: filter(&self.collect.topic_filter, &self.collect.topic_exclude),
            groups: filter(&self.collect.group_filter, &self.collect.group_exclude),
            read_committed: self.kafka.isolation == Isolation::ReadCommitted,
            timeout: self.kafka.timeout,
            max_positions: self.collect.max_positions,
        }
    }
}

impl Kafka {
    pub fn client_settings(&self, on_request: Box<dyn Fn(&'static str) + Send + Sync>) -> lagline_kafka::Settings {
        lagline_kafka::Settings {
            bootstrap: self.servers.clone(),
            client_id: self.client_id.clone(),
            max_response_bytes: self.max_response_size.0,
            on_request,
        }
    }
}

impl Collect {
    pub fn stale_after(&self) -> anyhow::Result<Duration> {
        let stale_after = self.stale_after.unwrap_or(Duration::from_secs(60).max(self.interval * 3));
        ensure!(
            stale_after > self.interval,
            "--collect.stale-after must be longer than --collect.interval ({:?}), or series would vanish between cycles",
            self.interval
        );
        Ok(stale_after)
    }
}

impl Plugins {
    pub fn limits(&self) -> Limits {
        Limits { time: self.time, memory: self.memory, answer: self.answer }
    }
}

impl Otlp {
    pub fn options(&self) -> otlp::Options {
        otlp::Options {
            endpoint: self.endpoint.clone(),
            protocol: self.protocol,
            interval: self.interval,
            timeout: self.timeout,
            headers: self.headers.clone(),
            compression: self.compression,
            ca_file: self.ca_file.clone(),
            cert_file: self.cert_file.clone(),
            key_file: self.key_file.clone(),
        }
    }
}
