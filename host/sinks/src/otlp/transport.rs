//! Sends requests to the collector, retries them, and replaces the client after a failure or when its TLS files change.

use std::cell::Cell;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use lagline_files::http_client::{build_with_certificates, cause_without_url, causes, client_builder};
use lagline_files::{FileError, Pems, WarningLog};
use opentelemetry_sdk::error::OTelSdkError;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::protocols::{self, MAX_RESPONSE_BYTES, PartialSuccess, Refusal, RefusalKind, Response};
use super::settings::{Protocol, Settings};
use crate::named_timeout::NamedTimeout;

const RETRY_DELAYS: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(200), Duration::from_millis(400)];
/// A collector that asks for a longer pause is tried again after this long.
const MAX_PAUSE: Duration = Duration::from_secs(3600);
const MAX_REASON_BYTES: usize = 500;
/// A shorter word in a header, such as `Bearer`, is not taken for a secret.
const MIN_SECRET_BYTES: usize = 7;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PushError {
    #[error("no response within {0}")]
    RequestTimeout(NamedTimeout),
    #[error("the push took more than {:?}: raise {}", .0.duration, .0.setting)]
    PushTimeout(NamedTimeout),
    #[error("the collector has asked for a pause, and gets no request until that is over")]
    Paused,
    /// The collector could not be reached, or it would refuse any other request too.
    #[error("{0}")]
    Unavailable(String),
    #[error("the collector refused a request with {0}")]
    Refused(String),
    #[error("the collector rejected part of a request: {0}")]
    Rejected(String),
    #[error(transparent)]
    Sdk(#[from] OTelSdkError),
}

pub(crate) struct Transport {
    settings: Settings,
    client: reqwest::Client,
    /// The content of the TLS files that the client was built from.
    pems: Pems,
    needs_reconnect: Cell<bool>,
    paused_until: Cell<Instant>,
    tls_warnings: WarningLog,
}

impl Transport {
    /// Reads the TLS files, but does not connect yet.
    pub fn new(settings: Settings) -> Result<Self, FileError> {
        let pems = settings.tls.read()?;
        Ok(Self {
            client: build_client(&settings, &pems)?,
            settings,
            pems,
            needs_reconnect: false.into(),
            paused_until: Instant::now().into(),
            tls_warnings: WarningLog::new("the OTLP TLS files are valid again"),
        })
    }

    /// Call this after a timeout: the connection may be dead although the client has not noticed.
    pub fn reconnect_at_next_refresh(&self) {
        self.needs_reconnect.set(true);
    }

    /// Call this before each push. If a TLS file has become invalid, the old ones stay in use.
    pub fn refresh(&mut self) {
        let result = self.reload_tls_files();
        self.tls_warnings.report(result.map_err(|error| format!("OTLP keeps its old TLS files: {error}")));
        if self.needs_reconnect.take()
            && let Ok(client) = build_client(&self.settings, &self.pems)
        {
            self.client = client;
        }
    }

    fn reload_tls_files(&mut self) -> Result<(), FileError> {
        let pems = self.settings.tls.read()?;
        if pems != self.pems {
            self.client = build_client(&self.settings, &pems)?;
            self.pems = pems;
            tracing::info!("OTLP uses the new TLS files");
        }
        Ok(())
    }

    /// `message` is an encoded export request.
    pub async fn send(&self, message: Bytes) -> Result<PartialSuccess, PushError> {
        if self.paused_until.get() > Instant::now() + self.longest_wait() {
            return Err(PushError::Paused);
        }
        let body =
            protocols::body(&self.settings, &message).map_err(|error| PushError::Unavailable(error.to_string()))?;
        drop(message);
        let limit = &self.settings.request_timeout;
        timeout(limit.duration, self.send_with_retries(body)).await.unwrap_or_else(|_| {
            self.reconnect_at_next_refresh();
            Err(PushError::RequestTimeout(limit.clone()))
        })
    }

    /// A longer pause than this fails the push, since a newer snapshot will be ready by its end.
    fn longest_wait(&self) -> Duration {
        (self.settings.request_timeout.duration / 2).min(Duration::from_secs(5))
    }

    async fn send_with_retries(&self, body: Bytes) -> Result<PartialSuccess, PushError> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            if self.paused_until.get() > Instant::now() {
                sleep_until(self.paused_until.get()).await;
            }
            let outcome = match self.exchange(body.clone()).await {
                Ok(response) => response.outcome(self.settings.protocol),
                Err(reason) => Err(Refusal { kind: RefusalKind::Temporary, reason, retry_after: None }),
            };
            let Refusal { kind, reason, retry_after } = match outcome {
                Ok(accepted) => return Ok(PartialSuccess { reason: self.loggable(accepted.reason), ..accepted }),
                Err(refusal) => refusal,
            };
            let reason = self.loggable(reason);
            match kind {
                RefusalKind::OfThisRequest => return Err(PushError::Refused(reason)),
                RefusalKind::OfEveryRequest => return Err(PushError::Unavailable(reason)),
                RefusalKind::Temporary => {}
            }
            let pause = retry_after.unwrap_or_default().min(MAX_PAUSE);
            self.paused_until.set(self.paused_until.get().max(Instant::now() + pause));
            match delays.next() {
                // The jitter keeps replicas from retrying in step.
                Some(delay) if pause <= self.longest_wait() => sleep(delay.mul_f64(0.5 + fastrand::f64())).await,
                _ => return Err(PushError::Unavailable(reason)),
            }
        }
    }

    async fn exchange(&self, body: Bytes) -> Result<Response, String> {
        let request = self.client.post(protocols::url(&self.settings)).headers(protocols::headers(&self.settings));
        let response = request.body(body).send().await.map_err(|error| cause_without_url(&error))?;
        let (head, body) = http::Response::from(response).into_parts();
        let collected = Limited::new(body, MAX_RESPONSE_BYTES).collect().await;
        let collected = collected.map_err(|error| format!("cannot read the response: {}", causes(&*error)))?;
        let mut headers = head.headers;
        headers.extend(collected.trailers().cloned().unwrap_or_default());
        Ok(Response { status: head.status, headers, body: collected.to_bytes() })
    }

    /// A receiver may quote the request's credentials in its reason.
    fn loggable(&self, mut reason: String) -> String {
        let header_values = self.settings.headers.values().filter_map(|value| value.to_str().ok());
        let query_values = self.settings.endpoint.query().into_iter().flat_map(|query| query.split(['&', '=']));
        for secret in header_values.flat_map(str::split_whitespace).chain(query_values) {
            if secret.len() >= MIN_SECRET_BYTES {
                reason = reason.replace(secret, "[hidden]");
            }
        }
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        reason
    }
}

/// All the other settings have been checked before, so an error here is about the TLS files.
fn build_client(settings: &Settings, pems: &Pems) -> Result<reqwest::Client, FileError> {
    let builder = client_builder(settings.uses_tls());
    let builder = match settings.protocol {
        Protocol::Grpc => builder.http2_prior_knowledge().no_proxy(),
        Protocol::HttpProtobuf => builder,
    };
    build_with_certificates(builder, pems).map_err(|error| FileError::new("the OTLP TLS files", causes(&error)))
}
