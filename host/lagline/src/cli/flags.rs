//! The tree of all settings, and the main ones. Each is defined once, and `docs/settings.md` is written from that.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{ArgAction, Args, ValueEnum, value_parser};
use lagline_engine::Shard;
use lagline_engine::cluster::GroupKind;
use lagline_export::catalogue::{Detail, Scheme};
use lagline_export::otlp::{Compression, Protocol};
use lagline_kafka::Address;

use super::extras::{self, EndToEnd, Facts, Offsets};
use super::idle::{self, Idle};
use super::listener::Listener;
use super::outputs::{Events, Scale};
use super::plugins::Plugins;
use super::security::{Sasl, Tls};
use super::values::{self, Pattern, duration, duration_or_zero, level, size};

#[derive(Args)]
pub struct Flags {
    #[command(flatten, next_help_heading = "General")]
    pub general: General,
    #[command(flatten)]
    pub watch: Watch,
    #[command(flatten, next_help_heading = extras::END_TO_END)]
    pub end_to_end: EndToEnd,
    #[command(flatten, next_help_heading = "Metrics")]
    pub metrics: Metrics,
    #[command(flatten, next_help_heading = "Listener")]
    pub listener: Listener,
    #[command(flatten, next_help_heading = "Scaling routes")]
    pub scale: Scale,
    #[command(flatten, next_help_heading = "Lag events")]
    pub events: Events,
    #[command(flatten, next_help_heading = "Plugins")]
    pub plugin: Plugins,
    #[command(flatten, next_help_heading = "Alerts")]
    pub alerts: Alerts,
    #[command(flatten, next_help_heading = "Files")]
    pub files: Files,
    #[command(flatten, next_help_heading = "OTLP")]
    pub otlp: Otlp,
    #[command(flatten, next_help_heading = idle::HEADING)]
    _idle: Idle,
}

#[derive(Args)]
pub struct General {
    /// A YAML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use only this one of the file's clusters
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The least severe lines to log: debug, info, warn or error
    #[arg(long = "log.level", value_name = "LEVEL", default_value = "info", value_parser = level)]
    pub level: tracing::Level,
    /// text, which is also called logfmt, or json
    #[arg(
        long = "log.format",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub format: LogFormat,
    /// From 1 up it is --log.level=debug
    #[arg(long, value_name = "NUMBER", default_value = "0")]
    pub verbosity: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    #[value(alias = "logfmt")]
    Text,
    Json,
}

#[derive(Args)]
pub struct Watch {
    #[command(flatten, next_help_heading = "Kafka")]
    pub kafka: Kafka,
    #[command(flatten, next_help_heading = "TLS to Kafka")]
    pub tls: Tls,
    #[command(flatten, next_help_heading = "Sign-in to Kafka")]
    pub sasl: Sasl,
    #[command(flatten, next_help_heading = "Collection")]
    pub collect: Collect,
    #[command(flatten, next_help_heading = "Time and status")]
    pub time: Time,
    #[command(flatten, next_help_heading = extras::FACTS)]
    pub facts: Facts,
    #[command(flatten, next_help_heading = extras::OFFSETS)]
    pub offsets: Offsets,
}

#[derive(Args)]
pub struct Kafka {
    /// A bootstrap address. Repeat the flag, or separate addresses with commas
    #[arg(long = "kafka.server", value_name = "HOST:PORT", default_value = "kafka:9092", value_delimiter = ',')]
    pub servers: Vec<Address>,
    /// native, librdkafka, or auto, which is librdkafka for Kerberos or with any -X
    #[arg(
        long = "kafka.client",
        value_name = "CLIENT",
        default_value = "auto",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub client: ClientChoice,
    /// A property for librdkafka, also as -X. Repeatable. It beats what other flags come to
    #[arg(short = 'X', long = "kafka.property", value_name = "KEY=VALUE", value_parser = values::property)]
    pub properties: Vec<(String, String)>,
    /// The client id that brokers see
    #[arg(long = "kafka.client-id", value_name = "ID", default_value = "lagline", value_parser = values::client_id)]
    pub client_id: String,
    /// The deadline for a whole cycle. One broker gets a third of it for each question
    #[arg(id = "kafka.timeout", long = "kafka.timeout", value_name = "DURATION", default_value = "15s", value_parser = duration)]
    pub timeout: Duration,
    /// Measure lag to the high watermark (read_uncommitted) or to the last stable offset (read_committed)
    #[arg(long = "kafka.isolation", value_name = "LEVEL", default_value = "read_uncommitted", ignore_case = true)]
    pub isolation: Isolation,
    /// The largest answer accepted from a broker
    #[arg(long = "kafka.max-response-size", value_name = "SIZE", default_value = "128MiB", value_parser = size)]
    pub max_response_size: ByteSize,
    /// Read at a commit with a small lag, to tell a transaction marker from a record. It needs Read on the topics
    #[arg(long = "kafka.read-records")]
    pub read_records: bool,
    /// How long that reading may take after each cycle
    #[arg(long = "kafka.read-records-budget", value_name = "DURATION", default_value = "2s", value_parser = duration)]
    pub read_records_budget: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ClientChoice {
    Auto,
    Native,
    Librdkafka,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

#[derive(Args)]
pub struct Collect {
    /// From the start of one cycle to the start of the next, unless cycles are aligned to scrapes
    #[arg(id = "collect.interval", long = "collect.interval", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub interval: Duration,
    /// Learn the period of scrapes with ?primary=true, and end each cycle just before one
    #[arg(long = "collect.align", value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = values::flag)]
    pub align: bool,
    /// How many primary scrapes in a row must fit a period
    #[arg(long = "collect.align-samples", value_name = "COUNT", default_value = "4", value_parser = value_parser!(u8).range(2..=16))]
    pub align_samples: u8,
    /// How far a primary scrape may stray, as a share of the period
    #[arg(long = "collect.align-tolerance", value_name = "SHARE", default_value = "0.1", value_parser = values::share)]
    pub align_tolerance: f64,
    /// The least time between the starts of aligned cycles, up to half of --collect.stale-after
    #[arg(long = "collect.min-interval", value_name = "DURATION", default_value = "2s", value_parser = duration)]
    pub min_interval: Duration,
    /// The time before the first cycle
    #[arg(long = "collect.initial-delay", value_name = "DURATION", default_value = "0s", value_parser = duration_or_zero)]
    pub initial_delay: Duration,
    /// The age at which a snapshot is no longer served. By default three times the longest of --collect.interval, --collect.min-interval and --kafka.timeout, and at least 60s
    #[arg(long = "collect.stale-after", value_name = "DURATION", value_parser = duration)]
    pub stale_after: Option<Duration>,
    /// With more positions (pairs of a group and a partition) than this, a cycle fails
    #[arg(long = "collect.max-positions", value_name = "COUNT", default_value = "5000000", value_parser = values::count)]
    pub max_positions: u32,
    /// Watch only part I of N, from 0. I may be a StatefulSet's pod name, as in lagline-2/4
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    pub shard: Shard,
    /// Keep only topics whose name matches, anywhere in it
    #[arg(long = "topic.filter", value_name = "REGEX")]
    pub topic_filter: Option<Pattern>,
    /// Leave out topics whose name matches
    #[arg(long = "topic.exclude", value_name = "REGEX")]
    pub topic_exclude: Option<Pattern>,
    /// Keep only groups whose id matches, anywhere in it
    #[arg(long = "group.filter", value_name = "REGEX")]
    pub group_filter: Option<Pattern>,
    /// Leave out groups whose id matches
    #[arg(long = "group.exclude", value_name = "REGEX")]
    pub group_exclude: Option<Pattern>,
    /// Leave out groups of these types, out of classic, consumer, share and streams
    #[arg(long = "group.exclude-types", value_name = "LIST", value_delimiter = ',', value_parser = values::group_type)]
    pub excluded_types: Vec<GroupKind>,
    /// Watch this group even when no broker lists it, whatever the filters. Repeatable
    #[arg(long = "group.name", value_name = "ID")]
    pub named_groups: Vec<String>,
    /// When false, a group with assignments shows only the topics that it is assigned
    #[arg(long = "offset.show-all", value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = values::flag)]
    pub show_all: bool,
}

#[derive(Args)]
pub struct Time {
    /// How uncertain a lag in seconds may be before probes narrow it, unless 2% of it is more. By default one interval
    #[arg(long = "time-lag.tolerance", value_name = "DURATION", value_parser = duration)]
    pub tolerance: Option<Duration>,
    /// The most timestamp lookups on one partition in one interval. 0 turns the lookups off
    #[arg(long = "time-lag.probes", value_name = "COUNT", default_value = "100")]
    pub probes: u32,
    /// Points kept on each partition's timeline
    #[arg(long = "time-lag.history", value_name = "COUNT", default_value = "64", value_parser = value_parser!(u16).range(2..))]
    pub history: u16,
    /// The sliding window for rates
    #[arg(long = "rate.window", value_name = "DURATION", default_value = "1m", value_parser = duration)]
    pub rate_window: Duration,
    /// How long lag must grow, or a commit stand still, before the status says so
    #[arg(long = "status.window", value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub status_window: Duration,
}

#[derive(Args)]
pub struct Metrics {
    /// Labels for every series about the cluster, and for its alerts. Commas separate them, except inside a YAML map or list
    #[arg(id = "kafka.labels", long = "kafka.labels", value_name = "NAME=VALUE", value_parser = values::constant_label)]
    pub labels: Vec<(String, String)>,
    /// The naming schemes to serve, out of kafka_exporter, lagline, kminion, koffset and kafka-lag-exporter
    #[arg(
        long = "metrics.names",
        value_name = "LIST",
        default_value = "kafka_exporter,lagline",
        value_delimiter = ','
    )]
    pub names: Vec<Scheme>,
    /// How far down lagline's own figures go: subscription, member or partition
    #[arg(long = "metrics.detail", value_name = "LEVEL", default_value = "subscription")]
    pub detail: Detail,
    /// Add a series for each position that names the member that owns it
    #[arg(long = "metrics.owners")]
    pub owners: bool,
    /// Leave out metrics whose Prometheus name matches, in OTLP too
    #[arg(long = "metrics.exclude", value_name = "REGEX")]
    pub exclude: Option<Pattern>,
    /// The cluster label of alerts, and the cluster_name label of the kafka-lag-exporter scheme. By default the cluster's id
    #[arg(long = "metrics.cluster-name", value_name = "NAME")]
    pub cluster_name: Option<String>,
    /// Give a partition without a commit kafka_exporter's offset and lag of -1, instead of no series
    #[arg(long = "compat.uncommitted-markers")]
    pub uncommitted_markers: bool,
}

#[derive(Args)]
pub struct Alerts {
    /// An Alertmanager to send alerts to. Repeat it for each one of a cluster. Each URL here may be @FILE, to keep a secret off the command line
    #[arg(long = "alerts.alertmanager", value_name = "URL")]
    pub alertmanagers: Vec<String>,
    /// Where to post each alert as JSON, when it fires and when it is resolved. Repeatable
    #[arg(long = "alerts.webhook", value_name = "URL")]
    pub webhooks: Vec<String>,
    /// The same as text, for a Slack-compatible incoming webhook. Repeatable
    #[arg(long = "alerts.slack", value_name = "URL")]
    pub slack: Vec<String>,
    /// A label for every alert that lacks it. Repeatable
    #[arg(long = "alerts.label", value_name = "NAME=VALUE", value_parser = values::label)]
    pub labels: Vec<(String, String)>,
    /// How often firing alerts are sent to Alertmanager again
    #[arg(long = "alerts.resend-interval", value_name = "DURATION", default_value = "1m", value_parser = duration)]
    pub resend_interval: Duration,
    /// The deadline for one request to a receiver
    #[arg(id = "alerts.timeout", long = "alerts.timeout", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub timeout: Duration,
}

#[derive(Args)]
pub struct Files {
    /// Where to keep alerts and plugins' state over a restart
    #[arg(long = "state.file", value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Where to keep a rolling recording of the snapshots from before the plugins
    #[arg(long = "record.file", value_name = "FILE")]
    pub recording: Option<PathBuf>,
    /// When the recording would pass this size, its older half goes
    #[arg(long = "record.max-size", value_name = "SIZE", default_value = "1GiB", value_parser = size)]
    pub max_recording_size: ByteSize,
}

#[derive(Args)]
pub struct Otlp {
    /// The collector's http:// or https:// URL. It turns the push on
    #[arg(long = "otlp.endpoint", value_name = "URL")]
    pub endpoint: Option<String>,
    /// grpc or http/protobuf. By default grpc for port 4317, else http/protobuf
    #[arg(long = "otlp.protocol", value_name = "PROTOCOL")]
    pub protocol: Option<Protocol>,
    /// The least time between pushes. By default one follows every cycle
    #[arg(long = "otlp.interval", value_name = "DURATION", value_parser = duration)]
    pub interval: Option<Duration>,
    /// The deadline for one request, retries included. By default 10s
    #[arg(long = "otlp.timeout", value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// A header for every request. Repeatable. For a secret, prefer OTEL_EXPORTER_OTLP_HEADERS
    #[arg(long = "otlp.header", value_name = "NAME=VALUE")]
    pub headers: Vec<String>,
    /// gzip or none. By default none
    #[arg(long = "otlp.compression", value_name = "METHOD")]
    pub compression: Option<Compression>,
    /// PEM certificates to trust instead of the system's
    #[arg(long = "otlp.tls.ca-file", value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// A PEM client certificate, for mutual TLS
    #[arg(long = "otlp.tls.cert-file", value_name = "FILE")]
    pub cert_file: Option<PathBuf>,
    /// The client certificate's PEM key
    #[arg(long = "otlp.tls.key-file", value_name = "FILE")]
    pub key_file: Option<PathBuf>,
}
