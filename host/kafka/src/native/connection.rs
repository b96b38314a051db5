//! One connection to a broker: framing and version negotiation. Several requests can use it at once.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use foldhash::HashMap;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader};
use kafka_protocol::protocol::{Encodable, StrBytes};
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use tokio::net::TcpStream;
use tokio::time::Instant;

use super::pipeline::{Expected, Pipeline};
use super::transport;
use super::wire::{self, Api, to_str_bytes};
use crate::address::Address;
use crate::errors;
use crate::security::TlsSetup;
use crate::settings::{Settings, Traffic};

/// A real ApiVersions response has under 1 KiB. The first bytes from a web server read as a size of 1.2 GB.
const MAX_HANDSHAKE_BYTES: u64 = 64 * 1024;
/// A connection is replaced after this fraction of its SASL session. Unlike re-authentication, a new connection can
/// also take up a new principal.
const SESSION_RENEWAL_FRACTION: f64 = 0.75;
const FRAME_SIZE_BYTES: usize = size_of::<u32>();

/// The outer error is the connection's, and the inner one is an error code in the response. Only the outer one gets
/// the broker's address added, so an error code that every broker returns is logged once.
pub type Responded<T> = Result<Result<T, KafkaError>, KafkaError>;

pub struct Connection {
    pipeline: Pipeline,
    settings: Arc<Settings>,
    client_id: StrBytes,
    /// The versions that the broker offers, by API key.
    offered_versions: HashMap<i16, RangeInclusive<i16>>,
    max_response_bytes: u64,
    next_correlation_id: AtomicI32,
    last_used: Mutex<Instant>,
    /// True while SASL is off and the broker has responded only to ApiVersions, which needs no authentication.
    may_require_sasl: AtomicBool,
    tls_setup_at_open: Option<Arc<TlsSetup>>,
    rebootstraps_at_open: u64,
    renew_session_at: Option<Instant>,
}

impl Connection {
    /// Connects and negotiates versions, but does not authenticate.
    ///
    /// `timeout` is only divided among the IP addresses of the broker's name. The caller enforces it.
    pub async fn open(address: &Address, settings: Arc<Settings>, timeout: Duration) -> Result<Self, KafkaError> {
        let ip_addresses = transport::resolve(address).await?;
        let handshake = |stream| Self::handshake(stream, address, settings.clone());
        transport::connect_to_any(ip_addresses, timeout, handshake).await
    }

    /// Runs the TLS handshake if TLS is on, and then sends ApiVersions.
    async fn handshake(stream: TcpStream, address: &Address, settings: Arc<Settings>) -> Result<Self, KafkaError> {
        let uses_tls = settings.security.tls.is_some();
        let (stream, tls_setup) = transport::start_tls(stream, address, settings.security.tls.as_ref()).await?;
        let mut connection = Self {
            pipeline: Pipeline::new(stream),
            client_id: to_str_bytes(&settings.client_id),
            offered_versions: HashMap::default(),
            max_response_bytes: MAX_HANDSHAKE_BYTES,
            next_correlation_id: AtomicI32::new(1),
            last_used: Instant::now().into(),
            may_require_sasl: false.into(),
            tls_setup_at_open: tls_setup,
            rebootstraps_at_open: settings.rebootstraps.load(Ordering::Relaxed),
            renew_session_at: None,
            settings,
        };
        let response = connection.send_version(0, ApiVersionsRequest::default()).await;
        let response = response.map_err(|error| handshake_error(error, uses_tls))?;
        errors::check(response.error_code)?;
        for api in &response.api_keys {
            connection.offered_versions.insert(api.api_key, api.min_version..=api.max_version);
        }
        Ok(connection)
    }

    /// Schedules the connection's replacement before its SASL session ends.
    pub fn set_session_lifetime(&mut self, started: Instant, lifetime: Duration) {
        self.renew_session_at = started.checked_add(lifetime.mul_f64(SESSION_RENEWAL_FRACTION));
    }

    /// Allows full-size responses, once any authentication is done.
    pub fn finish_setup(&mut self) {
        self.may_require_sasl = self.settings.security.sasl.is_none().into();
        self.max_response_bytes = self.settings.max_response_bytes;
    }

    /// Whether the SASL session is near its end, the certificates have changed, or the cluster requires a rebootstrap.
    pub fn needs_replacing(&self) -> bool {
        self.renew_session_at.is_some_and(|time| Instant::now() >= time)
            || self.certificates_have_changed()
            || self.rebootstraps_at_open != self.settings.rebootstraps.load(Ordering::Relaxed)
    }

    fn certificates_have_changed(&self) -> bool {
        match (&self.settings.security.tls, &self.tls_setup_at_open) {
            (Some(tls), Some(setup_at_open)) => !Arc::ptr_eq(&tls.setup.current(), setup_at_open),
            _ => false,
        }
    }

    /// Makes every client replace its connections to the cluster, and look up the brokers again.
    pub fn request_rebootstrap(&self) {
        self.settings.rebootstraps.fetch_add(1, Ordering::Relaxed);
    }

    pub fn idle_time(&self) -> Duration {
        if self.pipeline.is_busy() {
            return Duration::ZERO;
        }
        self.last_used.lock().unwrap_or_else(PoisonError::into_inner).elapsed()
    }

    /// Sends ApiVersions, which is the cheapest request for a broker.
    pub async fn check_health(&self) -> Result<(), KafkaError> {
        self.send_version(0, ApiVersionsRequest::default()).await.map(drop)
    }

    /// Whether a request was interrupted. Its response may still arrive, so the connection cannot be used again.
    pub fn is_interrupted(&self) -> bool {
        self.pipeline.is_interrupted()
    }

    /// Whether the broker has neither started its response to an interrupted request nor closed the connection.
    pub fn is_still_silent(&self) -> bool {
        self.pipeline.is_still_silent()
    }

    /// Whether the broker offers `min_version` or a later version of an API.
    pub fn offers(&self, api_key: i16, min_version: i16) -> bool {
        self.offered_versions.get(&api_key).is_some_and(|offered| *offered.end() >= min_version)
    }

    /// The newest version of an API that both sides support.
    pub fn version<R: Api>(&self) -> Result<i16, KafkaError> {
        if let Some(offered) = self.offered_versions.get(&R::KEY)
            && let Some(version) = R::VERSIONS.rev().find(|version| offered.contains(version))
        {
            return Ok(version);
        }
        let (first, last) = R::VERSIONS.into_inner();
        let message = format!("the broker offers none of {} versions {first} to {last}", R::NAME);
        Err(KafkaErrorKind::Unsupported.because(message))
    }

    pub async fn send<R: Api>(&self, request: R) -> Result<R::Response, KafkaError> {
        self.send_version(self.version::<R>()?, request).await
    }

    async fn send_version<R: Api>(&self, version: i16, request: R) -> Result<R::Response, KafkaError> {
        let mut received = R::Response::default();
        self.send_all(version, [request], |_, response| received = response).await?;
        Ok(received)
    }

    /// Pipelines `requests`, and calls `on_response` with each request's index and its response as that arrives.
    pub async fn send_all<R: Api>(
        &self,
        version: i16,
        requests: impl IntoIterator<Item = R>,
        mut on_response: impl FnMut(usize, R::Response),
    ) -> Result<(), KafkaError> {
        let mut frames = BytesMut::new();
        let mut correlation_ids = Vec::new();
        for request in requests {
            correlation_ids.push(self.append_frame(version, &request, &mut frames)?);
        }
        if correlation_ids.is_empty() {
            return Ok(());
        }

        let expected = Expected { api: R::NAME, count: correlation_ids.len(), max_bytes: self.max_response_bytes };
        let decode = |index: usize, frame| {
            on_response(index, decode_frame::<R>(frame, version, correlation_ids[index], &self.settings)?);
            Ok(())
        };
        if let Err(error) = self.pipeline.exchange(frames.freeze(), expected, decode).await {
            if self.may_require_sasl.load(Ordering::Relaxed) && error.has_cause(ErrorCause::ConnectionClosed) {
                return Err(error.with_cause(ErrorCause::SaslRequired));
            }
            return Err(error);
        }

        // A SASL listener responds to ApiVersions without authentication too.
        if R::KEY != ApiVersionsRequest::KEY {
            self.may_require_sasl.store(false, Ordering::Relaxed);
        }
        *self.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        Ok(())
    }

    /// Returns the request's correlation id.
    fn append_frame<R: Api>(&self, version: i16, request: &R, frames: &mut BytesMut) -> Result<i32, KafkaError> {
        let cannot_encode =
            |error: String| KafkaErrorKind::Refused.because(format!("cannot encode the {} request: {error}", R::NAME));
        let correlation_id = self.next_correlation_id.fetch_add(1, Ordering::Relaxed);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(correlation_id)
            .with_client_id(Some(self.client_id.clone()));

        let frame_start = frames.len();
        frames.put_u32(0);
        header.encode(frames, R::request_header_version(version)).map_err(|error| cannot_encode(error.to_string()))?;
        request.encode_body(frames, version).map_err(cannot_encode)?;

        let frame = &mut frames[frame_start..];
        let size = (frame.len() - FRAME_SIZE_BYTES) as u32;
        frame[..FRAME_SIZE_BYTES].copy_from_slice(&size.to_be_bytes());
        (self.settings.on_traffic)(Traffic::Request { api: R::NAME, bytes: frame.len() as u64 });
        Ok(correlation_id)
    }
}

/// Adds the likely cause to the error of a connection's first request.
fn handshake_error(mut error: KafkaError, uses_tls: bool) -> KafkaError {
    if error.kind != KafkaErrorKind::Unreachable {
        error = KafkaErrorKind::Unreachable.because("the response is not in Kafka's protocol");
    }
    if !uses_tls {
        error.with_cause(ErrorCause::TlsRequired)
    } else if error.has_cause(ErrorCause::ConnectionClosed) {
        // In TLS 1.3, the broker checks the client's certificate after the client has finished its handshake.
        error.with_cause(ErrorCause::ClientCertificateRejected)
    } else {
        error
    }
}

/// Decodes a response, and reports its size and throttle time.
fn decode_frame<R: Api>(
    frame: Bytes,
    version: i16,
    correlation_id: i32,
    settings: &Settings,
) -> Result<R::Response, KafkaError> {
    let throttle_time = wire::throttle_time::<R>(frame.clone(), version).unwrap_or_default();
    (settings.on_traffic)(Traffic::Response { bytes: (FRAME_SIZE_BYTES + frame.len()) as u64, throttle_time });
    wire::decode_response::<R>(frame, version, correlation_id)
        .map_err(|error| KafkaErrorKind::Refused.because(format!("the {} response is malformed: {error}", R::NAME)))
}
