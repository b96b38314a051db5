//! The OTLP resource: the attributes that say which lagline and which cluster a request comes from.

use lagline_engine::Name;
use lagline_engine::model::Labels;
use lagline_export::catalogue::Selection;
use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};

/// `OTEL_RESOURCE_ATTRIBUTES` overrides lagline's own attributes, and `OTEL_SERVICE_NAME` overrides both.
pub(crate) fn resource(
    instance_id: &str,
    cluster_id: Option<Name>,
    selection: &Selection,
    constant_labels: &Labels,
) -> Resource {
    let mut attributes = vec![
        KeyValue::new("service.name", "lagline"),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", instance_id.to_owned()),
    ];
    if let Some(cluster_id) = cluster_id {
        attributes.push(KeyValue::new("kafka.cluster.id", cluster_id));
    }
    for (name, value) in constant_labels {
        attributes.push(KeyValue::new(name.clone(), value.clone()));
    }
    if !selection.shard.is_whole() {
        attributes.push(KeyValue::new("lagline.shard", i64::from(selection.shard.index())));
    }
    let mut builder = Resource::builder_empty()
        .with_attributes(attributes)
        .with_detectors(&[Box::new(TelemetryResourceDetector), Box::new(EnvResourceDetector::new())]);
    if let Ok(service_name) = std::env::var("OTEL_SERVICE_NAME")
        && !service_name.is_empty()
    {
        builder = builder.with_attribute(KeyValue::new("service.name", service_name));
    }
    builder.build()
}
