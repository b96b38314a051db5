//! A meter provider that is read by hand.

use std::sync::{Arc, Weak};
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::snapshot::Labels;
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::reader::MetricReader;
use opentelemetry_sdk::metrics::{
    Instrument, InstrumentKind, ManualReader, Pipeline, SdkMeterProvider, Stream, Temporality,
};
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};

use crate::catalogue::Selection;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// `OTEL_RESOURCE_ATTRIBUTES` beats lagline's own attributes, and `OTEL_SERVICE_NAME` beats both.
pub(super) fn resource(cluster_id: Option<Name>, selection: &Selection) -> Resource {
    resource_with(cluster_id, selection, &selection.labels)
}

/// As [`resource`], with `constants` in place of all the cluster's constant labels.
pub(super) fn resource_with(cluster_id: Option<Name>, selection: &Selection, constants: &Labels) -> Resource {
    let service_name = std::env::var("OTEL_SERVICE_NAME").ok().filter(|name| !name.is_empty());
    Resource::builder_empty()
        .with_attributes([KeyValue::new("service.name", "lagline"), KeyValue::new("service.version", VERSION)])
        .with_attributes(cluster_id.map(|id| KeyValue::new("kafka.cluster.id", id)))
        .with_attributes(constants.iter().map(|(name, value)| KeyValue::new(name.clone(), value.clone())))
        .with_attributes(
            (!selection.shard.is_whole()).then(|| KeyValue::new("lagline.shard", i64::from(selection.shard.index()))),
        )
        .with_detectors(&[Box::new(TelemetryResourceDetector), Box::new(EnvResourceDetector::new())])
        .with_attributes(service_name.map(|name| KeyValue::new("service.name", name)))
        .build()
}

pub(super) fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("lagline").with_version(VERSION).build()
}

pub(super) struct ManualMeter {
    pub meter: Meter,
    reader: SharedReader,
    _provider: SdkMeterProvider,
}

impl ManualMeter {
    /// Past `max_points` the SDK would fold an instrument's further points into one.
    pub fn new(resource: Resource, max_points: usize) -> Self {
        let reader = SharedReader(Arc::new(ManualReader::builder().build()));
        let provider = SdkMeterProvider::builder()
            .with_resource(resource)
            .with_reader(reader.clone())
            .with_view(move |_: &Instrument| Stream::builder().with_cardinality_limit(max_points).build().ok())
            .build();
        let meter = provider.meter_with_scope(scope());
        Self { meter, reader, _provider: provider }
    }

    pub fn collect(&self) -> Result<ResourceMetrics, String> {
        let mut metrics = ResourceMetrics::default();
        self.reader.collect(&mut metrics).map(|()| metrics).map_err(|error| error.to_string())
    }
}

/// A provider takes its reader for itself.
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
