//! The exporter for either protocol, made anew when its certificates change on disk.

use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use lagline_files::Pems;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{LogExporter, MetricExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use super::settings::{Compression, Protocol, Settings, SettingsError};
use crate::http::{cause_without_url, causes, client_builder};

/// Why the last HTTP request got no answer. The exporter says only "network error".
pub(super) type LastCause = Arc<Mutex<Option<String>>>;

type Built<T> = Result<T, Box<dyn Error>>;

/// The library's exporters for the two signals share no trait.
pub(super) trait Exporter: Sized {
    fn build(settings: &Settings, pems: &Pems, last_cause: &LastCause) -> Built<Self>;
}

impl Exporter for MetricExporter {
    fn build(settings: &Settings, pems: &Pems, last_cause: &LastCause) -> Built<Self> {
        Ok(match settings.protocol {
            Protocol::Grpc => grpc(Self::builder().with_tonic(), settings, pems).build()?,
            Protocol::HttpProtobuf => http(Self::builder().with_http(), settings, pems, last_cause)?.build()?,
        })
    }
}

impl Exporter for LogExporter {
    fn build(settings: &Settings, pems: &Pems, last_cause: &LastCause) -> Built<Self> {
        Ok(match settings.protocol {
            Protocol::Grpc => grpc(Self::builder().with_tonic(), settings, pems).build()?,
            Protocol::HttpProtobuf => http(Self::builder().with_http(), settings, pems, last_cause)?.build()?,
        })
    }
}

pub(super) struct Transport<E> {
    pub exporter: E,
    pems: Pems,
    timeout: Duration,
    last_cause: LastCause,
    reconnect: bool,
    last_refusal: Option<SettingsError>,
}

impl<E: Exporter> Transport<E> {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let (pems, last_cause) = (settings.tls.read()?, LastCause::default());
        let exporter = exporter(settings, &pems, &last_cause)?;
        Ok(Self { exporter, pems, timeout: settings.timeout, last_cause, reconnect: false, last_refusal: None })
    }

    pub fn reconnect_if(&mut self, reconnect: bool) {
        self.reconnect = reconnect;
    }

    /// Takes up replaced TLS files. A bad one leaves the old ones in use.
    pub fn refresh(&mut self, settings: &Settings) {
        let reloaded = settings.tls.read().and_then(|pems| {
            if pems != self.pems {
                self.exporter = exporter(settings, &pems, &self.last_cause)?;
                (self.pems, self.reconnect) = (pems, false);
                tracing::info!("OTLP uses the new TLS files");
            }
            Ok(())
        });
        let refusal = reloaded.err();
        if let Some(refusal) = refusal.as_ref().filter(|_| refusal != self.last_refusal) {
            tracing::warn!("OTLP keeps its old TLS files: {refusal}");
        }
        self.last_refusal = refusal;
        if self.reconnect
            && let Ok(fresh) = exporter(settings, &self.pems, &self.last_cause)
        {
            self.exporter = fresh;
        }
    }

    pub async fn finish(&self, export: impl Future<Output = OTelSdkResult>) -> Result<(), String> {
        let outcome = tokio::time::timeout(self.timeout, export).await;
        let cause = self.last_cause.lock().unwrap_or_else(PoisonError::into_inner).take();
        match outcome {
            Ok(Ok(())) => Ok(()),
            Ok(Err(OTelSdkError::InternalFailure(message))) => Err(cause.unwrap_or(message)),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err(format!("no answer within {:?}, the limit of --otlp.timeout", self.timeout)),
        }
    }
}

impl Transport<MetricExporter> {
    pub async fn send(&self, metrics: &ResourceMetrics) -> Result<(), String> {
        self.finish(self.exporter.export(metrics)).await
    }
}

fn exporter<E: Exporter>(settings: &Settings, pems: &Pems, last_cause: &LastCause) -> Result<E, SettingsError> {
    E::build(settings, pems, last_cause).map_err(|error| SettingsError::new("the OTLP TLS files", causes(&*error)))
}

fn grpc<B: WithExportConfig + WithTonicConfig>(builder: B, settings: &Settings, pems: &Pems) -> B {
    let headers = settings.headers.clone();
    // Set last, because the exporter lets headers from variables beat those that it is given.
    let add_headers = move |mut request: tonic::Request<()>| {
        let mut all = std::mem::take(request.metadata_mut()).into_headers();
        all.extend(headers.clone());
        *request.metadata_mut() = MetadataMap::from_headers(all);
        Ok(request)
    };
    let mut builder = builder
        .with_endpoint(settings.endpoint.to_string())
        .with_timeout(settings.timeout)
        .with_interceptor(add_headers);
    if settings.uses_tls() {
        let mut tls = match &pems.ca {
            Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some((certificate, key)) = &pems.identity {
            tls = tls.identity(Identity::from_pem(certificate, key));
        }
        builder = builder.with_tls_config(tls);
    }
    if settings.compression == Compression::Gzip {
        builder = WithTonicConfig::with_compression(builder, opentelemetry_otlp::Compression::Gzip);
    }
    builder
}

fn http<B: WithExportConfig + WithHttpConfig>(
    builder: B,
    settings: &Settings,
    pems: &Pems,
    last_cause: &LastCause,
) -> Built<B> {
    let mut client = client_builder(settings.uses_tls());
    if let Some(ca) = &pems.ca {
        client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(ca.as_bytes())?);
    }
    if let Some((certificate, key)) = &pems.identity {
        client = client.identity(reqwest::Identity::from_pem(format!("{certificate}\n{key}").as_bytes())?);
    }
    let client = Client { inner: client.build()?, headers: settings.headers.clone(), last_cause: last_cause.clone() };
    let mut builder = builder
        .with_protocol(opentelemetry_otlp::Protocol::HttpBinary)
        .with_endpoint(settings.endpoint.to_string())
        .with_timeout(settings.timeout)
        .with_http_client(client);
    if settings.compression == Compression::Gzip {
        builder = WithHttpConfig::with_compression(builder, opentelemetry_otlp::Compression::Gzip);
    }
    Ok(builder)
}

#[derive(Debug)]
struct Client {
    inner: reqwest::Client,
    headers: HeaderMap,
    last_cause: LastCause,
}

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        request.headers_mut().extend(self.headers.clone());
        let outcome = self.inner.send_bytes(request).await;
        let cause = outcome.as_ref().err().map(|error| cause_without_url(&**error));
        *self.last_cause.lock().unwrap_or_else(PoisonError::into_inner) = cause;
        outcome
    }
}
