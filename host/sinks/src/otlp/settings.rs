//! The settings for sending one signal, metrics or logs, to a collector.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use http::{HeaderMap, Uri};
use lagline_files::TlsFiles;
use opentelemetry_sdk::metrics::Temporality;

use crate::named_timeout::NamedTimeout;

/// This type does not implement `Debug`, because the headers and the endpoint's query can hold secrets.
#[derive(Clone)]
pub struct Settings {
    pub signal: Signal,
    /// With HTTP, the endpoint includes the signal's path.
    pub endpoint: Uri,
    pub protocol: Protocol,
    /// The least time between two pushes of metrics. With zero, a push follows every cycle.
    pub interval: Duration,
    /// The timeout of one request, retries included.
    pub request_timeout: NamedTimeout,
    /// The timeout of all the requests of one push of metrics.
    pub push_timeout: NamedTimeout,
    pub headers: HeaderMap,
    pub compression: Compression,
    pub tls: TlsFiles,
    pub temporality: Temporality,
    /// The default of `service.instance.id`, which tells replicas apart.
    pub instance_id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Metrics,
    Logs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Grpc,
    HttpProtobuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
}

impl Settings {
    pub fn uses_tls(&self) -> bool {
        self.endpoint.scheme_str() == Some("https")
    }

    /// Returns the endpoint without its query, which can hold a secret.
    pub(super) fn loggable_endpoint(&self) -> String {
        let endpoint = self.endpoint.to_string();
        match endpoint.split_once('?') {
            Some((before_query, _)) => before_query.to_owned(),
            None => endpoint,
        }
    }
}

impl FromStr for Protocol {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "grpc" => Ok(Self::Grpc),
            "http/protobuf" => Ok(Self::HttpProtobuf),
            _ => Err("expected grpc or http/protobuf"),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Grpc => "grpc",
            Self::HttpProtobuf => "http/protobuf",
        })
    }
}

impl FromStr for Compression {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "gzip" => Ok(Self::Gzip),
            _ => Err("expected gzip or none"),
        }
    }
}
