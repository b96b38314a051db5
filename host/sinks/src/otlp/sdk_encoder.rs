//! Has OpenTelemetry's exporters encode the SDK's metrics and logs, and takes each request off their hands.
//!
//! The exporters tell neither why a request was refused, nor how long to stay away, nor what was rejected. So all
//! requests leave through lagline's own transport.

use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use http::{Request, Response};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{LogExporter, MetricExporter, Protocol, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::logs::{LogBatch, LogExporter as _};
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;

/// Nothing connects to this. Without an endpoint, an exporter would read and check the `OTEL_*` variables itself.
const UNUSED_ENDPOINT: &str = "http://lagline.invalid";

/// The exporters' HTTP client, which keeps the body of the last request.
#[derive(Clone, Debug, Default)]
pub(crate) struct SdkEncoder(Arc<Mutex<Bytes>>);

impl SdkEncoder {
    pub async fn metrics(metrics: &ResourceMetrics) -> Result<Bytes, OTelSdkError> {
        let encoder = Self::default();
        let exporter = encoder.configure(MetricExporter::builder().with_http()).build().map_err(internal)?;
        exporter.export(metrics).await?;
        Ok(encoder.replace_body(Bytes::new()))
    }

    pub async fn logs(batch: LogBatch<'_>, resource: &Resource) -> Result<Bytes, OTelSdkError> {
        let encoder = Self::default();
        let mut exporter = encoder.configure(LogExporter::builder().with_http()).build().map_err(internal)?;
        exporter.set_resource(resource);
        exporter.export(batch).await?;
        Ok(encoder.replace_body(Bytes::new()))
    }

    fn configure<Builder: WithExportConfig + WithHttpConfig>(&self, builder: Builder) -> Builder {
        builder.with_protocol(Protocol::HttpBinary).with_endpoint(UNUSED_ENDPOINT).with_http_client(self.clone())
    }

    fn replace_body(&self, body: Bytes) -> Bytes {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), body)
    }
}

fn internal(error: impl ToString) -> OTelSdkError {
    OTelSdkError::InternalFailure(error.to_string())
}

#[async_trait::async_trait]
impl HttpClient for SdkEncoder {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.replace_body(request.into_body());
        Ok(Response::default())
    }
}
