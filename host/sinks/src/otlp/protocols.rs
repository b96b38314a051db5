//! How OTLP wraps a request and its response, over HTTP and over gRPC.

use std::io::{self, Read, Write};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use bytes::Bytes;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER, TE, USER_AGENT};
use http::{HeaderMap, HeaderValue, StatusCode};
use percent_encoding::percent_decode;
use prost::Message;

use super::settings::{Compression, Protocol, Settings, Signal};

pub(super) const MAX_RESPONSE_BYTES: usize = 1 << 20;
/// A gRPC message starts with a byte that says whether it is compressed, and with its length.
const GRPC_PREFIX_BYTES: usize = 5;
const PROTOBUF: &str = "application/x-protobuf";

/// The whole of a response. `headers` includes the trailers.
pub(super) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// What a receiver left out of a request that it accepted. Metrics and logs use the same fields.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct PartialSuccess {
    #[prost(int64, tag = "1")]
    pub rejected: i64,
    #[prost(string, tag = "2")]
    pub reason: String,
}

pub(super) struct Refusal {
    pub kind: RefusalKind,
    /// The status, and the receiver's own words.
    pub reason: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RefusalKind {
    Temporary,
    /// Another request may still be accepted.
    OfThisRequest,
    /// The credentials or the endpoint are wrong.
    OfEveryRequest,
}

#[derive(Clone, PartialEq, Message)]
struct ExportResponse {
    #[prost(message, optional, tag = "1")]
    partial_success: Option<PartialSuccess>,
}

/// `google.rpc.Status`
#[derive(Clone, PartialEq, Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Detail>,
}

/// `google.protobuf.Any`
#[derive(Clone, PartialEq, Message)]
struct Detail {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    delay: Option<Delay>,
}

#[derive(Clone, PartialEq, Message)]
struct Delay {
    #[prost(uint64, tag = "1")]
    seconds: u64,
    #[prost(uint32, tag = "2")]
    nanos: u32,
}

pub(super) fn url(settings: &Settings) -> String {
    let service = match (settings.protocol, settings.signal) {
        (Protocol::HttpProtobuf, _) => return settings.endpoint.to_string(),
        (Protocol::Grpc, Signal::Metrics) => "metrics.v1.MetricsService",
        (Protocol::Grpc, Signal::Logs) => "logs.v1.LogsService",
    };
    format!("{}/opentelemetry.proto.collector.{service}/Export", settings.loggable_endpoint().trim_end_matches('/'))
}

pub(super) fn headers(settings: &Settings) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(USER_AGENT, HeaderValue::from_static(concat!("lagline/", env!("CARGO_PKG_VERSION"))));
    headers.extend(settings.headers.clone());
    let is_grpc = settings.protocol == Protocol::Grpc;
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(if is_grpc { "application/grpc" } else { PROTOBUF }));
    if is_grpc {
        headers.insert(TE, HeaderValue::from_static("trailers"));
    }
    if settings.compression == Compression::Gzip {
        let name = if is_grpc { http::HeaderName::from_static("grpc-encoding") } else { CONTENT_ENCODING };
        headers.insert(name, HeaderValue::from_static("gzip"));
    }
    headers
}

pub(super) fn body(settings: &Settings, message: &[u8]) -> io::Result<Bytes> {
    let is_grpc = settings.protocol == Protocol::Grpc;
    let is_compressed = settings.compression == Compression::Gzip;
    let mut body = vec![0; if is_grpc { GRPC_PREFIX_BYTES } else { 0 }];
    if is_compressed {
        let mut encoder = GzEncoder::new(body, flate2::Compression::fast());
        encoder.write_all(message)?;
        body = encoder.finish()?;
    } else {
        body.extend_from_slice(message);
    }
    if is_grpc {
        let length = (body.len() - GRPC_PREFIX_BYTES) as u32;
        body[0] = is_compressed.into();
        body[1..GRPC_PREFIX_BYTES].copy_from_slice(&length.to_be_bytes());
    }
    Ok(body.into())
}

impl Response {
    pub fn outcome(&self, protocol: Protocol) -> Result<PartialSuccess, Refusal> {
        if !self.status.is_success() {
            return Err(self.http_refusal());
        }
        let message = match protocol {
            Protocol::HttpProtobuf => self.body.clone(),
            Protocol::Grpc => self.grpc_message()?,
        };
        // A receiver need not say more than that it has accepted the request.
        Ok(ExportResponse::decode(message).unwrap_or_default().partial_success.unwrap_or_default())
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn http_refusal(&self) -> Refusal {
        let kind = match self.status.as_u16() {
            429 | 502..=504 => RefusalKind::Temporary,
            300..=399 | 401 | 403..=405 | 415 => RefusalKind::OfEveryRequest,
            _ => RefusalKind::OfThisRequest,
        };
        let words = match Status::decode(self.body.clone()) {
            Ok(status) if self.header(CONTENT_TYPE.as_str()) == Some(PROTOBUF) => status.message,
            _ => String::from_utf8_lossy(&self.body).into_owned(),
        };
        let retry_after = self.header(RETRY_AFTER.as_str()).and_then(|text| match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
        });
        Refusal { kind, reason: format!("HTTP status {}: {}", self.status, words.trim()), retry_after }
    }

    fn grpc_message(&self) -> Result<Bytes, Refusal> {
        let Some(code) = self.header("grpc-status").and_then(|code| code.parse::<u8>().ok()) else {
            let reason = "the response is not gRPC".to_owned();
            return Err(Refusal { kind: RefusalKind::OfEveryRequest, reason, retry_after: None });
        };
        if code != 0 {
            return Err(self.grpc_refusal(code));
        }
        let message = self.body.slice(GRPC_PREFIX_BYTES.min(self.body.len())..);
        if self.body.first() != Some(&1) {
            return Ok(message);
        }
        let mut expanded = Vec::new();
        _ = GzDecoder::new(&message[..]).take(MAX_RESPONSE_BYTES as u64).read_to_end(&mut expanded);
        Ok(expanded.into())
    }

    fn grpc_refusal(&self, code: u8) -> Refusal {
        const RESOURCE_EXHAUSTED: u8 = 8;
        let retry_after = self.grpc_retry_delay();
        let kind = match code {
            // Cancelled, deadline exceeded, aborted, out of range, unavailable and data loss.
            1 | 4 | 10 | 11 | 14 | 15 => RefusalKind::Temporary,
            RESOURCE_EXHAUSTED if retry_after.is_some() => RefusalKind::Temporary,
            // Permission denied, unimplemented and unauthenticated.
            7 | 12 | 16 => RefusalKind::OfEveryRequest,
            _ => RefusalKind::OfThisRequest,
        };
        let words = percent_decode(self.header("grpc-message").unwrap_or_default().as_bytes()).decode_utf8_lossy();
        Refusal { kind, reason: format!("gRPC status {code}: {words}"), retry_after }
    }

    fn grpc_retry_delay(&self) -> Option<Duration> {
        let encoded = self.header("grpc-status-details-bin")?.trim_end_matches('=');
        let status = Status::decode(&BASE64_STANDARD_NO_PAD.decode(encoded).ok()?[..]).ok()?;
        let detail = status.details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
        let Delay { seconds, nanos } = RetryInfo::decode(&detail.value[..]).ok()?.delay?;
        Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanos.into()))
    }
}
