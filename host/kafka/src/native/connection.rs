//! One connection: framing, version negotiation and pipelining.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::{BufMut, Bytes, BytesMut};
use foldhash::HashMap;
use futures_util::FutureExt;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader};
use kafka_protocol::protocol::{Encodable, StrBytes};
use lagline_engine::{Fault, FaultKind};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::stream::{self, Stream, broken, is_closed};
use super::wire::{self, Call};
use super::{Settings, errors, sasl, text};
use crate::security::TlsSetup;
use crate::{Address, Traffic};

/// A real answer to ApiVersions has under 1 KiB. The first bytes from a web server read as a size of 1.2 GB.
const MAX_HANDSHAKE_BYTES: u64 = 64 * 1024;
/// Of a session's life, after which the connection is replaced. A new one also takes up a new identity.
const SHARE_OF_SESSION: f64 = 0.75;

pub struct Connection {
    stream: Box<dyn Stream>,
    certificates: Option<Arc<TlsSetup>>,
    replace_at: Option<Instant>,
    /// [`Settings::rebootstraps`] when it was opened.
    rebootstraps: u64,
    last_used: Instant,
    /// It has answered more than ApiVersions, which needs no sign-in.
    is_admitted: bool,
    settings: Arc<Settings>,
    client_id: StrBytes,
    offered: HashMap<i16, RangeInclusive<i16>>,
    last_correlation_id: i32,
    max_response_bytes: u64,
    in_step: bool,
}

impl Connection {
    /// `timeout` is only shared out among the addresses of the broker's name. The caller enforces it.
    pub async fn open(address: &Address, settings: Arc<Settings>, timeout: Duration) -> Result<Self, Fault> {
        let handshake = |stream| Self::handshake(stream, address, settings.clone());
        let mut connection = stream::first_to_respond(stream::resolve(address).await?, timeout, handshake).await?;
        if let Some(how) = &settings.security.sign_in {
            let (began, session) = (Instant::now(), sasl::sign_in(&mut connection, how).await?);
            connection.replace_at = session.and_then(|life| began.checked_add(life.mul_f64(SHARE_OF_SESSION)));
        }
        connection.is_admitted = settings.security.sign_in.is_some();
        connection.max_response_bytes = settings.max_response_bytes;
        Ok(connection)
    }

    /// TLS and ApiVersions.
    async fn handshake(stream: TcpStream, address: &Address, settings: Arc<Settings>) -> Result<Self, Fault> {
        let security = settings.security.clone();
        let (stream, certificates) = stream::secure(stream, address, security.tls.as_ref()).await?;
        let mut connection = Self {
            stream,
            certificates,
            replace_at: None,
            rebootstraps: settings.rebootstraps.load(Ordering::Relaxed),
            last_used: Instant::now(),
            is_admitted: true,
            client_id: text(&settings.client_id),
            offered: HashMap::default(),
            last_correlation_id: 0,
            max_response_bytes: MAX_HANDSHAKE_BYTES,
            in_step: true,
            settings,
        };
        let not_kafka = |fault: Fault| {
            let cause = if fault.kind == FaultKind::Unreachable { &*fault.reason } else { "the answer is not Kafka's" };
            FaultKind::Unreachable.because(match security.tls {
                None => format!("{cause}; is this a plaintext Kafka listener? For TLS, add --tls.enabled"),
                Some(_) if is_closed(&fault) => format!("{cause}; does it need --tls.cert-file, or another?"),
                Some(_) => cause.to_owned(),
            })
        };
        let versions = connection.call_at(0, ApiVersionsRequest::default()).await.map_err(not_kafka)?;
        errors::check(versions.error_code)?;
        connection.offered =
            versions.api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version)).collect();
        Ok(connection)
    }

    /// False when its session is near its end, the certificates have changed, or the cluster wants new connections.
    pub fn is_current(&self) -> bool {
        let tls = self.settings.security.tls.as_ref().zip(self.certificates.as_ref());
        self.replace_at.is_none_or(|at| Instant::now() < at)
            && tls.is_none_or(|(tls, used)| Arc::ptr_eq(&tls.setup.current(), used))
            && self.rebootstraps == self.settings.rebootstraps.load(Ordering::Relaxed)
    }

    /// Has all connections to the cluster replaced, and the brokers looked up anew.
    pub fn rebootstrap(&self) {
        self.settings.rebootstraps.fetch_add(1, Ordering::Relaxed);
    }

    pub fn idle_time(&self) -> Duration {
        self.last_used.elapsed()
    }

    /// The cheapest request that a broker answers.
    pub async fn ping(&mut self) -> Result<(), Fault> {
        // A broker answers it without authentication too, so it does not show that the connection is admitted.
        let was_admitted = self.is_admitted;
        self.call_at(0, ApiVersionsRequest::default()).await?;
        self.is_admitted = was_admitted;
        Ok(())
    }

    /// For an exchange that was cut short: whether the broker has yet to start its response, or to close the connection.
    pub fn is_still_silent(&mut self) -> bool {
        self.stream.read_u8().now_or_never().is_none()
    }

    /// False once an exchange was cut short: answers may then be left on the wire.
    pub fn in_step(&self) -> bool {
        self.in_step
    }

    pub fn offers(&self, key: i16, least_version: i16) -> bool {
        self.offered.get(&key).is_some_and(|offered| *offered.end() >= least_version)
    }

    /// The newest version that both sides speak.
    pub fn version<R: Call>(&self) -> Result<i16, Fault> {
        let offered = self.offered.get(&R::KEY);
        R::SPOKEN.rev().find(|version| offered.is_some_and(|offered| offered.contains(version))).ok_or_else(|| {
            let (name, first, last) = (R::NAME, *R::SPOKEN.start(), *R::SPOKEN.end());
            FaultKind::Unsupported.because(format!("the broker offers none of {name} versions {first} to {last}"))
        })
    }

    pub async fn call<R: Call>(&mut self, request: R) -> Result<R::Answer, Fault> {
        self.call_at(self.version::<R>()?, request).await
    }

    async fn call_at<R: Call>(&mut self, version: i16, request: R) -> Result<R::Answer, Fault> {
        let mut answer = R::Answer::default();
        self.exchange(version, [request], |_, response| answer = response).await?;
        Ok(answer)
    }

    /// Sends all `requests` without waiting, and hands over each answer with its request's index as it arrives.
    pub async fn exchange<R: Call>(
        &mut self,
        version: i16,
        requests: impl IntoIterator<Item = R>,
        mut on_answer: impl FnMut(usize, R::Answer),
    ) -> Result<(), Fault> {
        let first_id = self.last_correlation_id.wrapping_add(1);
        let (mut frames, mut count) = (BytesMut::new(), 0);
        for request in requests {
            let before = frames.len();
            self.encode(version, &request, &mut frames)?;
            (self.settings.on_traffic)(Traffic::Request { api: R::NAME, bytes: (frames.len() - before) as u64 });
            count += 1;
        }

        self.in_step = false;
        let (limit, on_traffic) = (self.max_response_bytes, &self.settings.on_traffic);
        let (mut reader, mut writer) = tokio::io::split(&mut self.stream);
        let send = async { writer.write_all(&frames).await.and(writer.flush().await).map_err(broken) };
        // Reading while sending: a broker stops reading requests when nobody takes its answers.
        let receive = async {
            for index in 0..count {
                let frame = read_frame(&mut reader, R::NAME, limit).await?;
                let throttled = wire::throttle_time::<R>(frame.clone(), version).unwrap_or_default();
                on_traffic(Traffic::Answer { bytes: (size_of::<u32>() + frame.len()) as u64, throttled });
                let response = wire::decode_response::<R>(frame, version, first_id.wrapping_add(index as i32))
                    .map_err(|garbled| {
                        FaultKind::Refused.because(format!("its {} answer is garbled: {garbled}", R::NAME))
                    })?;
                on_answer(index, response);
            }
            Ok(())
        };
        tokio::try_join!(send, receive).map_err(|fault: Fault| match self.is_admitted || !is_closed(&fault) {
            true => fault,
            false => fault.kind.because(format!("{fault}; if this listener has SASL, add --sasl.enabled")),
        })?;
        (self.in_step, self.is_admitted) = (true, self.is_admitted || count > 0);
        if count > 0 {
            self.last_used = Instant::now();
        }
        Ok(())
    }

    fn encode<R: Call>(&mut self, version: i16, request: &R, frames: &mut BytesMut) -> Result<(), Fault> {
        self.last_correlation_id = self.last_correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.last_correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let size_at = frames.len();
        frames.put_u32(0);
        header
            .encode(frames, R::header_versions(version).0)
            .map_err(|error| error.to_string())
            .and_then(|()| request.write(frames, version))
            .map_err(|error| FaultKind::Refused.because(format!("cannot write the {} request: {error}", R::NAME)))?;
        let size = (frames.len() - size_at - 4) as u32;
        frames[size_at..size_at + 4].copy_from_slice(&size.to_be_bytes());
        Ok(())
    }
}

async fn read_frame(reader: &mut (impl AsyncRead + Unpin), api: &str, limit: u64) -> Result<Bytes, Fault> {
    let size = reader.read_u32().await.map_err(broken)?;
    if u64::from(size) > limit {
        let reason = format!("its {api} answer is over the limit of {limit} bytes: raise --kafka.max-response-size");
        return Err(FaultKind::Refused.because(reason));
    }
    let mut frame = vec![0; size as usize];
    reader.read_exact(&mut frame).await.map_err(broken)?;
    Ok(frame.into())
}
