//! Builds the OpenTelemetry exporter for a signal, over gRPC or HTTP.

use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use lagline_files::Pems;
use lagline_files::http_client::{cause_without_url, client_builder};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{LogExporter, MetricExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use tonic::metadata::MetadataMap;
use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use super::settings::{Compression, Protocol, Settings};

type BuildResult<T> = Result<T, Box<dyn Error>>;

/// The library's exporters for metrics and for logs have no trait in common.
pub(crate) trait Exporter: Sized {
    fn build(settings: &Settings, pems: &Pems, last_http_error: &LastHttpError) -> BuildResult<Self>;
}

impl Exporter for MetricExporter {
    fn build(settings: &Settings, pems: &Pems, last_http_error: &LastHttpError) -> BuildResult<Self> {
        Ok(match settings.protocol {
            Protocol::Grpc => configure_grpc(Self::builder().with_tonic(), settings, pems).build()?,
            Protocol::HttpProtobuf => {
                configure_http(Self::builder().with_http(), settings, pems, last_http_error)?.build()?
            }
        })
    }
}

impl Exporter for LogExporter {
    fn build(settings: &Settings, pems: &Pems, last_http_error: &LastHttpError) -> BuildResult<Self> {
        Ok(match settings.protocol {
            Protocol::Grpc => configure_grpc(Self::builder().with_tonic(), settings, pems).build()?,
            Protocol::HttpProtobuf => {
                configure_http(Self::builder().with_http(), settings, pems, last_http_error)?.build()?
            }
        })
    }
}

/// Why the last HTTP request got no response. The exporter itself says only "network error".
#[derive(Clone, Debug, Default)]
pub(crate) struct LastHttpError(Arc<Mutex<Option<String>>>);

impl LastHttpError {
    fn set(&self, cause: Option<String>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = cause;
    }

    pub fn take(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

fn configure_grpc<B: WithExportConfig + WithTonicConfig>(builder: B, settings: &Settings, pems: &Pems) -> B {
    let headers = settings.headers.clone();
    // An interceptor adds the headers, because the exporter lets its variables override the headers that it is given.
    let add_headers = move |mut request: tonic::Request<()>| {
        let mut all_headers = std::mem::take(request.metadata_mut()).into_headers();
        all_headers.extend(headers.clone());
        *request.metadata_mut() = MetadataMap::from_headers(all_headers);
        Ok(request)
    };
    let mut builder = builder
        .with_endpoint(settings.endpoint.to_string())
        .with_timeout(settings.request_timeout.duration)
        .with_interceptor(add_headers);
    if settings.uses_tls() {
        builder = builder.with_tls_config(grpc_tls_config(pems));
    }
    if settings.compression == Compression::Gzip {
        builder = WithTonicConfig::with_compression(builder, opentelemetry_otlp::Compression::Gzip);
    }
    builder
}

fn grpc_tls_config(pems: &Pems) -> ClientTlsConfig {
    let mut config = match &pems.ca {
        Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some((certificate, key)) = &pems.identity {
        config = config.identity(Identity::from_pem(certificate, key));
    }
    config
}

fn configure_http<B: WithExportConfig + WithHttpConfig>(
    builder: B,
    settings: &Settings,
    pems: &Pems,
    last_http_error: &LastHttpError,
) -> BuildResult<B> {
    let client = CollectorClient {
        client: http_client(settings, pems)?,
        headers: settings.headers.clone(),
        last_error: last_http_error.clone(),
    };
    let mut builder = builder
        .with_protocol(opentelemetry_otlp::Protocol::HttpBinary)
        .with_endpoint(settings.endpoint.to_string())
        .with_timeout(settings.request_timeout.duration)
        .with_http_client(client);
    if settings.compression == Compression::Gzip {
        builder = WithHttpConfig::with_compression(builder, opentelemetry_otlp::Compression::Gzip);
    }
    Ok(builder)
}

fn http_client(settings: &Settings, pems: &Pems) -> reqwest::Result<reqwest::Client> {
    let mut builder = client_builder(settings.uses_tls());
    if let Some(ca) = &pems.ca {
        builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(ca.as_bytes())?);
    }
    if let Some((certificate, key)) = &pems.identity {
        builder = builder.identity(reqwest::Identity::from_pem(format!("{certificate}\n{key}").as_bytes())?);
    }
    builder.build()
}

/// The exporter's HTTP client. It adds the headers to each request, and keeps the cause of a failure.
#[derive(Debug)]
struct CollectorClient {
    client: reqwest::Client,
    headers: HeaderMap,
    last_error: LastHttpError,
}

#[async_trait::async_trait]
impl HttpClient for CollectorClient {
    async fn send_bytes(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        request.headers_mut().extend(self.headers.clone());
        let result = self.client.send_bytes(request).await;
        self.last_error.set(result.as_ref().err().map(|error| cause_without_url(&**error)));
        result
    }
}
