//! One connection to a broker: framing, version negotiation and pipelining.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use foldhash::HashMap;
use futures_util::FutureExt;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader};
use kafka_protocol::protocol::{Encodable, StrBytes};
use lagline_engine::model::{Cause, KafkaError, KafkaErrorKind};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::Instant;

use super::transport::{self, Stream, io_error};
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
    stream: Box<dyn Stream>,
    settings: Arc<Settings>,
    client_id: StrBytes,
    /// The versions that the broker offers, by API key.
    offered_versions: HashMap<i16, RangeInclusive<i16>>,
    max_response_bytes: u64,
    last_correlation_id: i32,
    last_used: Instant,
    /// True from sending requests until all of their responses are read, so it stays true if that is interrupted.
    has_pending_responses: bool,
    /// True while SASL is off and the broker has responded only to ApiVersions, which needs no authentication.
    may_require_sasl: bool,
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
            stream,
            client_id: to_str_bytes(&settings.client_id),
            offered_versions: HashMap::default(),
            max_response_bytes: MAX_HANDSHAKE_BYTES,
            last_correlation_id: 0,
            last_used: Instant::now(),
            has_pending_responses: false,
            may_require_sasl: false,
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
        self.may_require_sasl = self.settings.security.sasl.is_none();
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
        self.last_used.elapsed()
    }

    /// Sends ApiVersions, which is the cheapest request for a broker.
    pub async fn check_health(&mut self) -> Result<(), KafkaError> {
        // A SASL listener responds to ApiVersions without authentication too.
        let may_require_sasl = self.may_require_sasl;
        self.send_version(0, ApiVersionsRequest::default()).await?;
        self.may_require_sasl = may_require_sasl;
        Ok(())
    }

    /// Whether a request was interrupted. Its response may still arrive, so the connection cannot be used again.
    pub fn has_pending_responses(&self) -> bool {
        self.has_pending_responses
    }

    /// Whether the broker has neither started its response to an interrupted request nor closed the connection.
    pub fn is_still_silent(&mut self) -> bool {
        self.stream.read_u8().now_or_never().is_none()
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

    pub async fn send<R: Api>(&mut self, request: R) -> Result<R::Response, KafkaError> {
        self.send_version(self.version::<R>()?, request).await
    }

    async fn send_version<R: Api>(&mut self, version: i16, request: R) -> Result<R::Response, KafkaError> {
        let mut received = R::Response::default();
        self.send_all(version, [request], |_, response| received = response).await?;
        Ok(received)
    }

    /// Pipelines `requests`, and calls `on_response` with each request's index and its response as that arrives.
    pub async fn send_all<R: Api>(
        &mut self,
        version: i16,
        requests: impl IntoIterator<Item = R>,
        mut on_response: impl FnMut(usize, R::Response),
    ) -> Result<(), KafkaError> {
        let first_correlation_id = self.last_correlation_id.wrapping_add(1);
        let mut frames = BytesMut::new();
        let mut count = 0;
        for request in requests {
            self.append_frame(version, &request, &mut frames)?;
            count += 1;
        }

        self.has_pending_responses = true;
        let (mut reader, mut writer) = tokio::io::split(&mut self.stream);
        let write = async {
            writer.write_all(&frames).await.map_err(io_error)?;
            writer.flush().await.map_err(io_error)
        };
        let read = async {
            for index in 0..count {
                let frame = read_frame(&mut reader, R::NAME, self.max_response_bytes).await?;
                let correlation_id = first_correlation_id.wrapping_add(index as i32);
                on_response(index, decode_frame::<R>(frame, version, correlation_id, &self.settings)?);
            }
            Ok(())
        };
        // Reading and writing overlap, because a broker stops reading requests while its responses go unread.
        if let Err(error) = tokio::try_join!(write, read) {
            if self.may_require_sasl && error.has_cause(Cause::ConnectionClosed) {
                return Err(error.with_cause(Cause::SaslRequired));
            }
            return Err(error);
        }

        self.has_pending_responses = false;
        if count > 0 {
            self.may_require_sasl = false;
            self.last_used = Instant::now();
        }
        Ok(())
    }

    fn append_frame<R: Api>(&mut self, version: i16, request: &R, frames: &mut BytesMut) -> Result<(), KafkaError> {
        let cannot_encode =
            |error: String| KafkaErrorKind::Refused.because(format!("cannot encode the {} request: {error}", R::NAME));
        self.last_correlation_id = self.last_correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.last_correlation_id)
            .with_client_id(Some(self.client_id.clone()));

        let frame_start = frames.len();
        frames.put_u32(0);
        header.encode(frames, R::request_header_version(version)).map_err(|error| cannot_encode(error.to_string()))?;
        request.encode_body(frames, version).map_err(cannot_encode)?;

        let frame = &mut frames[frame_start..];
        let size = (frame.len() - FRAME_SIZE_BYTES) as u32;
        frame[..FRAME_SIZE_BYTES].copy_from_slice(&size.to_be_bytes());
        (self.settings.on_traffic)(Traffic::Request { api: R::NAME, bytes: frame.len() as u64 });
        Ok(())
    }
}

/// Adds the likely cause to the error of a connection's first request.
fn handshake_error(mut error: KafkaError, uses_tls: bool) -> KafkaError {
    if error.kind != KafkaErrorKind::Unreachable {
        error = KafkaErrorKind::Unreachable.because("the response is not in Kafka's protocol");
    }
    if !uses_tls {
        error.with_cause(Cause::TlsRequired)
    } else if error.has_cause(Cause::ConnectionClosed) {
        // In TLS 1.3, the broker checks the client's certificate after the client has finished its handshake.
        error.with_cause(Cause::ClientCertificateRejected)
    } else {
        error
    }
}

async fn read_frame(reader: &mut (impl AsyncRead + Unpin), api: &str, limit: u64) -> Result<Bytes, KafkaError> {
    let size = reader.read_u32().await.map_err(io_error)?;
    if u64::from(size) > limit {
        let message = format!("the {api} response is over the limit of {limit} bytes");
        return Err(KafkaErrorKind::Refused.because(message).with_cause(Cause::ResponseTooLarge));
    }
    let mut frame = vec![0; size as usize];
    reader.read_exact(&mut frame).await.map_err(io_error)?;
    Ok(frame.into())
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
