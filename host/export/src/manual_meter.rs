//! An OpenTelemetry meter that is read on demand, not on a timer.

use std::sync::{Arc, Weak};
use std::time::Duration;

use opentelemetry::InstrumentationScope;
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::reader::MetricReader;
use opentelemetry_sdk::metrics::{
    Instrument, InstrumentKind, ManualReader, Pipeline, SdkMeterProvider, Stream, Temporality,
};

/// The instrumentation scope of all that lagline sends over OTLP.
pub fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("lagline").with_version(env!("CARGO_PKG_VERSION")).build()
}

pub struct ManualMeter {
    pub meter: Meter,
    reader: SharedReader,
    /// Dropping the provider would shut the reader down.
    _provider: SdkMeterProvider,
}

impl ManualMeter {
    /// `max_points` is each instrument's cardinality limit. The SDK merges all points beyond that limit into one.
    pub fn new(resource: Resource, temporality: Temporality, max_points: usize) -> Self {
        let reader = SharedReader(Arc::new(ManualReader::builder().with_temporality(temporality).build()));
        let provider = SdkMeterProvider::builder()
            .with_resource(resource)
            .with_reader(reader.clone())
            .with_view(move |_: &Instrument| Stream::builder().with_cardinality_limit(max_points).build().ok())
            .build();
        let meter = provider.meter_with_scope(scope());
        Self { meter, reader, _provider: provider }
    }

    pub fn collect(&self) -> Result<ResourceMetrics, OTelSdkError> {
        let mut metrics = ResourceMetrics::default();
        self.reader.collect(&mut metrics)?;
        Ok(metrics)
    }
}

/// A provider takes ownership of its reader, so this wrapper keeps a second handle to the reader.
#[derive(Clone, Debug)]
struct SharedReader(Arc<ManualReader>);

impl MetricReader for SharedReader {
    fn register_pipeline(&self, pipeline: Weak<Pipeline>) {
        self.0.register_pipeline(pipeline);
    }

    fn collect(&self, metrics: &mut ResourceMetrics) -> OTelSdkResult {
        self.0.collect(metrics)
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.0.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn temporality(&self, kind: InstrumentKind) -> Temporality {
        self.0.temporality(kind)
    }
}
