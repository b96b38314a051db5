//! The settings of the Kafka client, apart from TLS and authentication.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use bytesize::ByteSize;
use clap::{ArgAction, Args, ValueEnum};
use lagline_kafka::{Address, ClientKind};

use crate::values::{self, SecretPair, duration};

const JAVA_ONLY_PREFIXES: [&str; 5] = ["sasl.jaas.", "sasl.login.", "sasl.client.", "ssl.truststore.", "ssl.keystore."];

#[derive(Args)]
pub struct Kafka {
    /// A bootstrap server. Repeat the flag, or separate servers with commas
    #[arg(long = "kafka.server", value_name = "HOST:PORT", default_value = "kafka:9092", value_delimiter = ',')]
    pub servers: Vec<Address>,
    /// A Kafka client's properties file, in Java's or librdkafka's form, for the bootstrap servers, TLS and SASL. Flags override it. Also written --command-config
    #[arg(long = "kafka.config-file", visible_alias = "command-config", value_name = "FILE")]
    _properties_file: Option<PathBuf>,
    /// The Kafka client to use: native, librdkafka or auto. auto means native, unless -X needs librdkafka
    #[arg(long = "kafka.client", value_name = "CLIENT", default_value = "auto")]
    #[arg(ignore_case = true, hide_possible_values = true)]
    client: ClientChoice,
    /// A librdkafka property, such as socket.timeout.ms=30000, which overrides any value derived from other flags. Repeatable, and also written -X
    #[arg(short = 'X', long = "kafka.property", value_name = "KEY=VALUE")]
    pub properties: Vec<SecretPair>,
    /// The client id that lagline sends to the brokers
    #[arg(long = "kafka.client-id", value_name = "ID", default_value = "lagline", value_parser = values::identifier)]
    pub client_id: String,
    /// The timeout of a whole collection cycle. Each request to a broker gets a third of this time
    #[arg(id = "kafka.timeout", long = "kafka.timeout", value_name = "DURATION", default_value = "15s")]
    #[arg(value_parser = duration)]
    pub timeout: Duration,
    /// The isolation level. read_uncommitted measures lag to the high watermark, and read_committed to the last stable offset
    #[arg(long = "kafka.isolation", value_name = "LEVEL", default_value = "read_uncommitted", ignore_case = true)]
    isolation: Isolation,
    /// The largest response that lagline accepts from a broker
    #[arg(long = "kafka.max-response-size", value_name = "SIZE", default_value = "128MiB", value_parser = values::size)]
    pub max_response_size: ByteSize,
    /// Fetch the batch headers at a committed offset, on topics with the Read ACL, to tell transaction markers from records and to check timestamps. With false, lagline fetches no records
    #[arg(long = "kafka.read-records", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    pub read_records: bool,
    /// The time that the fetches of --kafka.read-records may take after each cycle
    #[arg(long = "kafka.read-records-budget", value_name = "DURATION", default_value = "2s", value_parser = duration)]
    pub read_records_budget: Duration,
    /// The bytes that --kafka.read-records may fetch after each cycle, from all brokers together. The last batch is always fetched whole
    #[arg(long = "kafka.read-records-bytes", value_name = "SIZE", default_value = "4MiB", value_parser = values::size)]
    pub read_records_bytes: ByteSize,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ClientChoice {
    Auto,
    Native,
    Librdkafka,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Isolation {
    ReadUncommitted,
    ReadCommitted,
}

impl Kafka {
    pub fn read_committed(&self) -> bool {
        self.isolation == Isolation::ReadCommitted
    }

    pub(super) fn librdkafka_properties(&self) -> Vec<(String, String)> {
        self.properties.iter().map(|pair| (pair.key.clone(), pair.value.clone())).collect()
    }

    /// Returns an error for each `-X` that librdkafka rejects.
    pub(crate) fn property_errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for SecretPair { key, value } in &self.properties {
            let Err(error) = lagline_kafka::check_librdkafka_property(key, value) else { continue };
            errors.push(if JAVA_ONLY_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
                format!("-X {key}: this is a Java client's property: give its file in --kafka.config-file")
            } else {
                format!("-X: {}", error.message)
            });
        }
        errors
    }

    /// The offsets topic and the end-to-end probe always use librdkafka, so `-X` has a use beside the native client then.
    pub(super) fn client_kind(&self, has_other_librdkafka_use: bool) -> anyhow::Result<ClientKind> {
        match self.client {
            ClientChoice::Auto if self.properties.is_empty() => Ok(ClientKind::Native),
            ClientChoice::Auto | ClientChoice::Librdkafka => Ok(ClientKind::Librdkafka),
            ClientChoice::Native => {
                ensure!(
                    self.properties.is_empty() || has_other_librdkafka_use,
                    "--kafka.client=native takes no -X properties: leave out one of the two flags"
                );
                Ok(ClientKind::Native)
            }
        }
    }
}
