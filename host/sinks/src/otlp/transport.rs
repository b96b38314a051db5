//! Sends requests to the collector, and replaces the exporter after a failure or when its TLS files change.

use lagline_files::http_client::causes;
use lagline_files::{FileError, Pems, WarningLog};
use opentelemetry_otlp::{LogExporter, MetricExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::logs::{LogBatch, LogExporter as _};
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;

use super::exporters::{Exporter, LastHttpError};
use super::settings::Settings;
use crate::named_timeout::NamedTimeout;

/// A request is full at this estimated size. Half of gRPC's default limit leaves room for the item that fills it.
pub(crate) const MAX_REQUEST_BYTES: usize = 2 << 20;
/// An upper bound on what protobuf adds to an attribute's name and value.
pub(crate) const ATTRIBUTE_OVERHEAD_BYTES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PushError {
    #[error("no response within {0}")]
    RequestTimeout(NamedTimeout),
    #[error("the push took more than {:?}: raise {}", .0.duration, .0.setting)]
    PushTimeout(NamedTimeout),
    /// The collector could not be reached, or it responded with an error.
    #[error("{0}")]
    Request(String),
    #[error(transparent)]
    Sdk(#[from] OTelSdkError),
}

pub(crate) struct Transport<E> {
    settings: Settings,
    exporter: E,
    /// The content of the TLS files that the exporter was built from.
    pems: Pems,
    last_http_error: LastHttpError,
    needs_reconnect: bool,
    tls_warnings: WarningLog,
}

impl<E: Exporter> Transport<E> {
    /// Reads the TLS files, but does not connect yet. It must be called inside a tokio runtime.
    pub fn new(settings: Settings) -> Result<Self, FileError> {
        let pems = settings.tls.read()?;
        let last_http_error = LastHttpError::default();
        let exporter = build_exporter(&settings, &pems, &last_http_error)?;
        let tls_warnings = WarningLog::new("the OTLP TLS files are valid again");
        Ok(Self { settings, exporter, pems, last_http_error, needs_reconnect: false, tls_warnings })
    }

    /// Call this after a failed push: the connection may be dead although the exporter has not noticed.
    pub fn reconnect_at_next_refresh(&mut self) {
        self.needs_reconnect = true;
    }

    /// Call this before each push. If a TLS file has become invalid, the old ones stay in use.
    pub fn refresh(&mut self) {
        let result = self.reload_tls_files();
        self.tls_warnings.report(result.map_err(|error| format!("OTLP keeps its old TLS files: {error}")));
        if self.needs_reconnect
            && let Ok(exporter) = build_exporter(&self.settings, &self.pems, &self.last_http_error)
        {
            self.exporter = exporter;
            self.needs_reconnect = false;
        }
    }

    fn reload_tls_files(&mut self) -> Result<(), FileError> {
        let pems = self.settings.tls.read()?;
        if pems != self.pems {
            self.exporter = build_exporter(&self.settings, &pems, &self.last_http_error)?;
            self.pems = pems;
            self.needs_reconnect = false;
            tracing::info!("OTLP uses the new TLS files");
        }
        Ok(())
    }

    async fn wait_for_response(&self, export: impl Future<Output = OTelSdkResult>) -> Result<(), PushError> {
        let timeout = &self.settings.request_timeout;
        let result = tokio::time::timeout(timeout.duration, export).await;
        let http_error = self.last_http_error.take();
        match result {
            Ok(Ok(())) => Ok(()),
            Ok(Err(OTelSdkError::InternalFailure(message))) => Err(PushError::Request(http_error.unwrap_or(message))),
            Ok(Err(error)) => Err(PushError::Sdk(error)),
            Err(_) => Err(PushError::RequestTimeout(timeout.clone())),
        }
    }
}

impl Transport<MetricExporter> {
    pub async fn send(&self, metrics: &ResourceMetrics) -> Result<(), PushError> {
        self.wait_for_response(self.exporter.export(metrics)).await
    }
}

impl Transport<LogExporter> {
    /// The resource lasts until [`Self::refresh`] replaces the exporter.
    pub fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }

    pub async fn send(&self, batch: LogBatch<'_>) -> Result<(), PushError> {
        self.wait_for_response(self.exporter.export(batch)).await
    }
}

/// All the other settings have been checked before, so an error here is about the TLS files.
fn build_exporter<E: Exporter>(
    settings: &Settings,
    pems: &Pems,
    last_http_error: &LastHttpError,
) -> Result<E, FileError> {
    E::build(settings, pems, last_http_error).map_err(|error| FileError::new("the OTLP TLS files", causes(&*error)))
}
